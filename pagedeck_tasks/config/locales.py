"""This reads the `[locales]` tables, and the trees that follow from them."""

import os
from collections.abc import Collection
from typing import NamedTuple

from pagedeck_tasks.base import limits
from pagedeck_tasks.base.faults import nearest
from pagedeck_tasks.base.languages import better_tag, is_tag, normalize_tag
from pagedeck_tasks.base.urls import Origin, normalize_host
from pagedeck_tasks.config.model import Locale, Tree, fold
from pagedeck_tasks.config.toml import PLAIN_NAME, PLAIN_REMEDY, TomlTable


class Layout(NamedTuple):
    root: str
    out_dir: str
    origin: Origin
    base: str
    trailing_slash: str | None


def read_locales(
    top: TomlTable, layout: Layout, vetted: bool
) -> tuple[dict[str, Locale], tuple[Tree, ...]]:
    tables = _declared(top)
    tags = _tags(tables, vetted)
    nearest_fallback = {code: read_code(tables[code], "fallback", tables) for code in tables}
    by_host: dict[str, dict[str, TomlTable]] = {}
    for code, table in tables.items():
        by_host.setdefault(_host(table, layout), {})[code] = table

    locales: list[Locale] = []
    trees: list[Tree] = []
    taken = {layout.out_dir: layout.origin.host}
    for host, members in sorted(by_host.items()):
        origin = str(layout.origin._replace(host=host))
        url = origin + layout.base
        folder = _folder(host, members, layout, taken)
        trees.append(Tree(host, origin, url, folder, tuple(members)))
        for code, prefix in _prefixes(members).items():
            bare = layout.trailing_slash == "never" and (layout.base or prefix)
            chain = _chain(code, nearest_fallback, members[code])
            home = "" if bare else "/"
            locales.append(
                Locale(code, tags[code], host, folder, prefix, url + prefix, home, chain)
            )
    return {each.code: each for each in sorted(locales, key=lambda each: each.tag)}, tuple(trees)


def read_code(table: TomlTable, key: str, codes: Collection[str]) -> str | None:
    text = table.get(key, str)
    if text is None:
        return None
    found = next((code for code in codes if fold(code) == fold(text)), None)
    if found is None and codes:
        table.refuse(key, "is not a declared locale", nearest(text, codes))
    return found


def read_mount(table: TomlTable, key: str) -> str:
    """Read a leading part of paths. It has its first slash and not its last, or is empty."""
    text = table.get(key, str)
    mount = table.normalized(key, text or None) or ""
    if "?" in mount or ".." in (text or "").split("/") or len(mount) > limits.MOUNT_LENGTH:
        remedy = (
            f"Give folder names only, as in '/docs', in up to {limits.MOUNT_LENGTH} characters."
        )
        table.refuse(key, "is not a plain path", remedy)
    return mount.rstrip("/")


def read_file_path(table: TomlTable, key: str, root: str) -> str | None:
    text = table.text(key)
    if text is None:
        return None
    # A config written on Windows is also built in CI.
    return os.path.relpath(os.path.join(root, text.replace("\\", "/")), root).replace(os.sep, "/")


def _declared(top: TomlTable) -> dict[str, TomlTable]:
    section = top.table("locales")
    if not section.values:
        top.refuse("locales", "declares no locale", "Add a table for each, such as [locales.en].")
    if len(section.values) > limits.LOCALES:
        problem = f"declares {len(section.values):,} locales"
        top.refuse("locales", problem, f"The limit is {limits.LOCALES}.")
        return {}
    tables: dict[str, TomlTable] = {}
    first: dict[str, str] = {}
    for code in sorted(section.values):
        if not PLAIN_NAME.fullmatch(code):
            section.refuse(code, "is not a plain name", PLAIN_REMEDY)
        elif (twin := first.setdefault(fold(code), code)) != code:
            section.refuse(code, f"is another spelling of {twin!r}", "Declare it once.")
        else:
            tables[code] = section.table(code)
            tables[code].allow_only("domain", "fallback", "prefix", "hreflang", "dir")
    return tables


def _tags(tables: dict[str, TomlTable], vetted: bool) -> dict[str, str]:
    tags: dict[str, str] = {}
    first: dict[str, str] = {}
    for code, table in tables.items():
        tag = tags[code] = normalize_tag(table.text("hreflang") or code)
        subject = "" if "hreflang" in table else f"its default, {tag!r}, "
        if not vetted and not is_tag(tag):
            remedy = (
                f'Give a language and at most a region: hreflang = "{better_tag(tag) or "en"}".'
            )
            table.refuse("hreflang", f"{subject}is no language or region", remedy)
        elif (twin := first.setdefault(tag, code)) != code:
            remedy = "Give each locale a tag of its own, such as 'en-GB' and 'en-US'."
            table.refuse("hreflang", f"{subject}is also the tag of locale {twin!r}", remedy)
    return tags


def _host(table: TomlTable, layout: Layout) -> str:
    text = table.text("domain")
    host = text and normalize_host(text)
    if text and not host:
        remedy = "Leave out scheme, port and path, as in 'example.de'."
        table.refuse("domain", "is not a bare host", remedy)
    return host or layout.origin.host


def _folder(host: str, members: dict[str, TomlTable], layout: Layout, taken: dict[str, str]) -> str:
    folder = layout.out_dir if host == layout.origin.host else None
    for table in members.values():
        given = read_file_path(table, "dir", layout.root)
        if given is None or given == folder:
            continue
        if folder is not None:
            remedy = "One host has one folder: remove `dir`, or give the locale its own `domain`."
            table.refuse("dir", f"is not {folder!r}, the folder of its tree", remedy)
        else:
            folder = given
    folder = folder or os.path.normpath(f"{layout.out_dir}/{host}").replace(os.sep, "/")
    if (other := taken.setdefault(folder, host)) != host:
        table = next((each for each in members.values() if "dir" in each), table)
        table.refuse("dir", f"is also the folder of {other}", "Give each host its own folder.")
    return folder


def _prefixes(members: dict[str, TomlTable]) -> dict[str, str]:
    prefixes: dict[str, str] = {}
    first: dict[str, str] = {}
    for code, table in members.items():
        default = f"/{code}" if len(members) > 1 else ""
        prefix = prefixes[code] = read_mount(table, "prefix") if "prefix" in table else default
        if (twin := first.setdefault(prefix, code)) != code:
            remedy = "Give each locale of a host its own prefix; only one may have none."
            table.refuse("prefix", f"is also the prefix of locale {twin!r}", remedy)
    return prefixes


def _chain(code: str, nearest_fallback: dict[str, str | None], table: TomlTable) -> tuple[str, ...]:
    chain = [code]
    while (target := nearest_fallback[chain[-1]]) and target not in chain:
        chain.append(target)
    if target == code:
        cycle = " -> ".join([*chain, code])
        table.refuse("fallback", f"makes a cycle: {cycle}", "Remove one of these fallbacks.")
    return tuple(chain[1:])
