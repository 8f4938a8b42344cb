"""`pagedeck-tasks init` writes a `dodo.py` and a config for a site that is already built."""

import os
import sys
from typing import Any

import tomli_w

from pagedeck_tasks.base.faults import Fault, Refusal, count, few, refusing, shown
from pagedeck_tasks.base.files import write_file
from pagedeck_tasks.base.languages import normalize_tag
from pagedeck_tasks.base.urls import split_url
from pagedeck_tasks.commands.init.discover import (
    Found,
    Mount,
    by_folder,
    locales_in,
    mount_of,
    public,
    trees_in,
)
from pagedeck_tasks.config.load import parse_config
from pagedeck_tasks.config.model import USUAL_FILE as CONFIG
from pagedeck_tasks.config.model import Config, file_in
from pagedeck_tasks.config.names import file_name
from pagedeck_tasks.publish.ownership import obstacle
from pagedeck_tasks.sources.html.scan import read_pages
from pagedeck_tasks.sources.html.tags import PageTags, ReadOptions
from pagedeck_tasks.sources.html.walk import walk

_DODO = f'''from pagedeck_tasks import DOIT_CONFIG, SitemapRules

sitemaps = SitemapRules("{CONFIG}")
'''
_INDEX_NAMES = ("sitemap.xml", "sitemap_index.xml", "sitemaps.xml", "pagedeck.xml")
_QUESTION = """Where should each locale's sitemap go? Its address should never change.
  suffix     /sitemap-de.xml
  directory  /de/sitemap.xml
Pattern: """


def init(folder: str, address: str, pattern: str | None) -> str:
    """Write both files or neither, and say what was found."""
    if taken := [file for file in ("dodo.py", CONFIG) if os.path.lexists(file)]:
        remedy = "Nothing was written. Move it away, or run `init` in another folder."
        raise Refusal(*(Fault(file, "already exists", remedy) for file in taken))
    parts = split_url(address)
    if parts is None or "?" in address:
        raise Refusal(
            Fault("--origin", "is not a site's address", "Write it as https://example.com.")
        )
    folder = os.path.relpath(folder).replace(os.sep, "/")
    files = _read(folder)
    settings, lines = _settings(folder, files, Mount(parts[0], parts[1].rstrip("/")))

    sitemap = settings["build"]["sitemap"] = {"pattern": pattern or _ask_pattern()}
    config = parse_config(tomli_w.dumps(settings).encode(), CONFIG, os.getcwd())
    if (index := _free_index(config)) != _INDEX_NAMES[0]:
        sitemap["index"] = index
        lines.append(f"Another tool writes {_INDEX_NAMES[0]}, so the index is {index}.")
    lines += _obstacles(config)
    for file, text in ((CONFIG, tomli_w.dumps(settings)), ("dodo.py", _DODO)):
        with refusing("written", file):
            write_file(config.at(file), text.encode())
    return "\n".join([*lines, f"Wrote dodo.py and {CONFIG}. Read the config, then run `doit`."])


def _read(folder: str) -> dict[str, PageTags]:
    with refusing("read", folder):
        names = list(walk(folder, followed=_folders(folder)).stat_keys)
    files = public(dict(read_pages(folder, names, ReadOptions(), parallel=True)))
    if not files:
        remedy = "Build the site first, and name the folder that you deploy."
        raise Refusal(Fault(folder, "holds no public HTML page", remedy))
    return files


def _folders(folder: str) -> list[str]:
    """Return the folders that lead out of the tree by a link, as a locale's may."""
    top = os.path.realpath(folder) + os.sep
    targets = {n: os.path.realpath(os.path.join(folder, n)) + os.sep for n in os.listdir(folder)}
    return [n for n, to in targets.items() if not (to.startswith(top) or top.startswith(to))]


def _settings(
    folder: str, files: dict[str, PageTags], given: Mount
) -> tuple[dict[str, Any], list[str]]:
    """Return the config without its `sitemap` table, and the lines to print about it."""
    mounts = trees_in(files, given.origin)
    folders = by_folder(files)[0]
    trees = [(name, mount, folders[name]) for name, mount in mounts.items()]
    if rest := {name: tags for name, tags in files.items() if name.split("/")[0] not in mounts}:
        trees.insert(0, ("", mount_of(rest) or given, rest))
    home = next((tree for tree in trees if tree[1].origin == given.origin), trees[0])
    base = given.base or home[1].base
    lines = []
    if home[1].origin != given.origin:
        lines.append(
            f"The pages say that they are at {home[1].origin}; build them for {given.origin}."
        )

    locales: dict[str, dict[str, str]] = {}
    strays: list[str] = []
    default = ""
    for tree in trees:
        name, mount, inside = tree
        found, outside = locales_in(inside, mount.origin + mount.base, name)
        strays += outside
        for each in found:
            code = each.code if each.code not in locales else each.tag
            table = locales[code] = _locale(code, each, shared=len(found) > 1)
            if tree is not home:
                table |= {
                    "domain": mount.origin.split("//")[1].split(":")[0],
                    "dir": file_in(folder, name),
                }
            elif not each.prefix or (not default and each.tag.split("-")[0] == "en"):
                default = code
            where = f"{table.get('domain', '')}{base}{each.prefix}/"
            lines.append(f"Locale {code}: {count(each.pages, 'file')} at {where}")
    if strays:
        lines.append(f"Under no locale, so not listed: {few(strays)}. `doit check` will say so.")

    build = {"outDir": file_in(folder, home[0]).rstrip("/") or ".", "origin": given.origin}
    build |= {"base": base} if base else {}
    build |= {"xDefault": default} if default and len(locales) > 1 else {}
    return {"build": build, "locales": locales}, lines


def _locale(code: str, found: Found, shared: bool) -> dict[str, str]:
    table = {} if found.prefix == (f"/{code}" if shared else "") else {"prefix": found.prefix}
    return table if found.tag == normalize_tag(code) else table | {"hreflang": found.tag}


def _ask_pattern() -> str:
    try:
        answer = input(_QUESTION).strip().lower()
    except EOFError:
        answer = ""
        print(file=sys.stderr)
    for pattern in ("suffix", "directory"):
        if answer and pattern.startswith(answer):
            return pattern
    remedy = "Answer suffix or directory, or give it as --pattern."
    raise Refusal(Fault("pattern", f"{shown(answer)} is none" if answer else "is missing", remedy))


def _free_index(config: Config) -> str:
    free = (
        name
        for name in _INDEX_NAMES
        if not any(obstacle(config, tree.folder, name, False) for tree in config.trees)
    )
    return next(free, _INDEX_NAMES[-1])


def _obstacles(config: Config) -> list[str]:
    found = (
        obstacle(config, locale.folder, file_name(config.sitemap, code), False)
        for code, locale in config.locales.items()
        if config.sitemap
    )
    return [str(fault) for fault in found if fault]
