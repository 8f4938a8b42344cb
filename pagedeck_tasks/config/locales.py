"""Reads the `[locales]` tables, and derives the trees from them."""

import os
from typing import NamedTuple

from pagedeck_tasks.base.languages import X_DEFAULT, better_tag, is_tag, is_withdrawn, normalize_tag
from pagedeck_tasks.base.urls import Origin, normalize_host
from pagedeck_tasks.config.model import Locale, Tree, fold
from pagedeck_tasks.config.toml import PLAIN_NAME, PLAIN_REMEDY, TomlTable
from pagedeck_tasks.protocol import limits


class Layout(NamedTuple):
    out_dir: str
    origin: Origin
    base: str
    trailing_slash: str | None


def read_locales(top: TomlTable, layout: Layout) -> tuple[dict[str, Locale], tuple[Tree, ...]]:
    tables = _declared(top)
    tags = _tags(tables)
    positions = {code: at for at, code in enumerate(top.table("locales").values)}
    nearest_fallback = {code: tables[code].locale("fallback", tables) for code in tables}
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
        trees.append(Tree(host, origin, url, folder, tuple(members), top.lower_case))
        for code, prefix in _prefixes(members).items():
            bare = layout.trailing_slash == "never" and (layout.base or prefix)
            chain = _chain(code, nearest_fallback, members[code])
            home = "" if bare else "/"
            address = host, folder, prefix, url + prefix, home
            locales.append(
                Locale(code, tags[code], positions[code], *address, chain, top.lower_case)
            )
    by_code = {each.code: each for each in sorted(locales, key=lambda each: each.tags)}
    _refuse_copies_at_one_url(by_code, tables)
    return by_code, tuple(trees)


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


def _tags(tables: dict[str, TomlTable]) -> dict[str, tuple[str, ...]]:
    tags: dict[str, tuple[str, ...]] = {}
    first: dict[str, str] = {}
    for code, table in tables.items():
        is_list = isinstance(table.values.get("hreflang"), list)
        written = table.texts("hreflang") if is_list else [table.text("hreflang") or code]
        tags[code] = tuple(sorted(set(map(normalize_tag, written)))) or (code,)
        if not written:
            table.refuse("hreflang", "names no tag", "Give at least one, or remove the key.")
            continue
        if X_DEFAULT in tags[code] and len(tags[code]) > 1:
            remedy = f'To make it the default as well, set xDefault = "{code}" under [build].'
            table.refuse("hreflang", "has x-default beside a language", remedy)
        for tag in tags[code]:
            subject = "" if "hreflang" in table else f"its default, {tag!r}, "
            subject = f"holds {tag!r}, which " if is_list else subject
            is_trusted = table.is_validated or tag == X_DEFAULT
            if not is_trusted and (not is_tag(tag) or is_withdrawn(tag)):
                problem = "is withdrawn" if is_tag(tag) else "is not a language or region"
                table.refuse("hreflang", subject + problem, _tag_remedy(tag))
            elif (twin := first.setdefault(tag, code)) != code:
                remedy = "Give each locale a tag of its own, such as 'en-GB' and 'en-US'."
                table.refuse("hreflang", f"{subject}is also the tag of locale {twin!r}", remedy)
    return tags


def _tag_remedy(tag: str) -> str:
    if (better := better_tag(tag)) and better != tag:
        return f'Write hreflang = "{better}".'
    return "Set `hreflang` to the language's ISO 639-1 code, with a country's after it if need be."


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
        given = table.file_path("dir")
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
    default = "/{}" if len(members) > 1 else ""
    return {
        code: table.mount("prefix") if "prefix" in table else table.folded(default.format(code))
        for code, table in members.items()
    }


def _refuse_copies_at_one_url(locales: dict[str, Locale], tables: dict[str, TomlTable]) -> None:
    remedy = "Remove it, or give the locale its own prefix."
    for code, locale in locales.items():
        for other in locale.fallbacks:
            problem = f"would put copies at the very URLs of {other!r}, which has the same prefix"
            if locales[other].base_url == locale.base_url:
                tables[code].refuse("fallback", problem, remedy)


def _chain(code: str, nearest_fallback: dict[str, str | None], table: TomlTable) -> tuple[str, ...]:
    chain = [code]
    while (target := nearest_fallback[chain[-1]]) and target not in chain:
        chain.append(target)
    if target == code:
        cycle = " -> ".join([*chain, code])
        table.refuse("fallback", f"makes a cycle: {cycle}", "Remove one of these fallbacks.")
    return tuple(chain[1:])
