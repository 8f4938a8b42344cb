"""Reads the sitemap that is being replaced, and puts the new index at the address that it had."""

import os
import re
from collections import defaultdict
from collections.abc import Collection
from functools import cache
from itertools import count
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import SHOWN, Diagnostic
from pagedeck_tasks.base.files import read_limited, write_user_files
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.base.text import few
from pagedeck_tasks.base.urls import bare_host, origin_in, resolve
from pagedeck_tasks.commands.init.draft import Draft
from pagedeck_tasks.commands.init.evidence import Files, Mount, mount_of
from pagedeck_tasks.commands.init.settings import Generator
from pagedeck_tasks.config.model import Config, file_name, fold, owner_of
from pagedeck_tasks.config.sitemap import INDEX_NAME
from pagedeck_tasks.inventory.inventory import Entries, Entry, links_text, merged
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.robots import RobotsTxt
from pagedeck_tasks.publish.ownership import obstacle
from pagedeck_tasks.read.discovery import USUAL_NAMES, Discovery, sitemaps_in
from pagedeck_tasks.sources.hosts.files import crawled_robots
from pagedeck_tasks.sources.html.files import address_of
from pagedeck_tasks.sources.html.tags import PageTags

COPIES = "config/old-sitemap"
_DEEPEST_BASE = 4


class OldSitemap(NamedTuple):
    entries: Entries
    files: list[str]
    entry_points: list[str]
    """The files that no index names, so that crawlers were given their addresses."""
    unread: list[Diagnostic]
    images: dict[str, set[str]]
    """The images of each URL, as they are written."""


def read_old_sitemap(folder: str, given: Mount, pages: Files, home_page: bytes) -> OldSitemap:
    """Read the sitemaps in a folder. URLs that were built for another address are moved to ours."""
    discovery, origin = Discovery(), given.origin
    discovery.add_folder(folder)
    found = [(_repaired(url, origin), entry) for url, entry in discovery.inventory if url]
    hosts = {bare_host(url) for url, _ in found if url}
    ours = hosts if len(hosts) == 1 else {bare_host(f"{origin}/")}
    old_base = base = ""
    if bare_host(f"{origin}/") not in ours:
        # Another host's base path is ours only if the pages' own links need it.
        old_base = _base_of(files_at([url for url, _ in found], pages))
        is_needed = re.search(rb"(?:href|src)=[\"']?%b/" % re.escape(old_base.encode()), home_page)
        base = given.base or (old_base if is_needed else "")

    def moved(href: str) -> str:
        url = _repaired(href, origin) or href
        if bare_host(url) not in ours:
            return url
        return origin + base + url.removeprefix(origin_in(url)).removeprefix(old_base)

    @cache
    def links(text: str) -> str:
        by_tag = Entry(links=text).links_by_tag
        return links_text((fold(tag), moved(href)) for tag, href in by_tag.items() if tag)

    entries = merged((moved(url), e._replace(links=links(e.links))) for url, e in found if url)
    files = sorted({*sitemaps_in(folder), *discovery.entry_points})
    # A file in gzip beside its plain twin is not an address of its own.
    entry_points = [f for f in discovery.entry_points if f not in (f"{each}.gz" for each in files)]
    names = (
        [os.path.relpath(f).replace(os.sep, "/") for f in each] for each in (files, entry_points)
    )
    images = defaultdict(set)
    if any(entry.images for entry in entries.values()):
        for url, image in discovery.inventory.images():
            images[moved(url)].add(image)
    return OldSitemap(entries, next(names), next(names), discovery.inventory.unread, images)


def _repaired(written: str, origin: str) -> str:
    """A template may write only paths, omit the scheme, or put other text before a URL."""
    address, mark, query = written.partition("?")
    address = re.sub(r"^.+(?=https?://)", "", address)
    if bare_host(f"https://{address}") == bare_host(f"{origin}/"):
        address = f"//{address}"
    return resolve(address + mark + query, origin) or ""


def files_at(urls: Collection[str], files: Files) -> dict[str, str]:
    """Find the URL under which each file is listed, whatever its base and spelling."""
    by_stem = {stem(address_of(name)): name for name in files}
    parts = [stem(url).split("/")[3:] for url in urls]

    def names_below(depth: int) -> list[str | None]:
        return [by_stem.get("".join(f"/{part}" for part in each[depth:])) for each in parts]

    best = max(map(names_below, range(_DEEPEST_BASE)), key=lambda names: len(set(names) - {None}))
    return {name: url for name, url in zip(best, urls, strict=True) if name}


def _base_of(urls: dict[str, str]) -> str:
    mount = mount_of({name: PageTags(canonical=url) for name, url in urls.items()})
    return mount.base if mount else ""


def add_index(draft: Draft, old: OldSitemap, generator: Generator | None) -> None:
    config = draft.config()
    assert config.sitemap, "init always writes [build.sitemap]"
    usable = [
        name
        for name in _named_in_robots(config)
        if INDEX_NAME.fullmatch(name) and not owner_of(config.sitemap, config.locales, name)
    ]
    index, reason = _index_name(config, old, generator, usable)
    if index != config.sitemap.index_name:
        draft.sitemap["index"], draft.comments["index"] = index, reason
    files = [(tree.folder, index) for tree in config.trees]
    files += [(e.folder, file_name(config.sitemap, c)) for c, e in config.locales.items()]
    if any(obstacle(config, folder, name, False) for folder, name in files):
        draft.sitemap["overwrite"] = True
        draft.comments["overwrite"] = "The new sitemap replaces the generator's own."


def _index_name(
    config: Config, old: OldSitemap, generator: Generator | None, named: list[str]
) -> tuple[str, str]:
    """Return the name for the index, and the reason for it. robots.txt has the `named` ones."""
    if generator and generator.reads_sitemap:
        return USUAL_NAMES[1], f"{generator.name} reads its own {USUAL_NAMES[0]} in the browser."
    if named:
        return min(named, key=lambda name: name not in USUAL_NAMES), "robots.txt names this file."
    known = {n for n in USUAL_NAMES for tree in config.trees if tree.file(n) in old.entry_points}
    if USUAL_NAMES[0] not in known and (usual := [name for name in USUAL_NAMES if name in known]):
        return usual[0], "The old index is at this address."
    return USUAL_NAMES[0], ""


def save_copies(old: OldSitemap, folder: str) -> list[str]:
    """Copy the old files, before a build replaces them. An earlier copy is never overwritten."""
    if not old.files:
        return []
    names = (COPIES + (f"-{number}" if number > 1 else "") for number in count(1))
    target = next(name for name in names if not os.path.lexists(name))
    root = os.getcwd()
    copies = (
        (f"{target}/{os.path.relpath(file, folder)}", read_limited(root, file, limits.TABLE_BYTES))
        for file in old.files
    )
    write_user_files(root, copies)
    return [f"Saved a copy of the old sitemap files in {target}/."]


def describe(config: Config, old: OldSitemap, generator: Generator | None) -> list[str]:
    """Say which of the old addresses the new index takes, and what to do about the others."""
    assert config.sitemap, "init always writes [build.sitemap]"
    index = config.sitemap.index_name
    ours = {tree.file(index) for tree in config.trees}
    how = f" ({generator.sitemap_switch})" if generator and generator.sitemap_switch else ""
    lines = [f"The old sitemap {each.place} {each.problem}." for each in old.unread[:SHOWN]]
    if old.unread[SHOWN:]:
        lines.append(f"Neither were {few([each.place for each in old.unread[SHOWN:]])}.")
    if taken := [file for file in old.files if file in ours]:
        lines.append(
            f"The new index replaces {few(taken)}. You can switch the generator's own off{how}."
        )
    named = _named_in_robots(config)
    # Crawlers know only the files that are at the top or in robots.txt.
    known = {tree.file(name) for tree in config.trees for name in (*USUAL_NAMES, *named)}
    known |= {f for f in old.entry_points if os.path.dirname(f) in map(os.path.dirname, ours)}
    if others := [file for file in old.entry_points if file in known - ours]:
        lines.append(
            f"The old sitemap at {few(others)} stays beside the new index. "
            f"Submit {config.trees[0].url(index)} to search engines before you remove it."
        )
    if stale := [name for name in named if name != index]:
        lines.append(
            f"robots.txt also names {few(stale)}. `doit check` fails once such a file is gone: "
            f"then have robots.txt name only {index}."
        )
    return lines


def _named_in_robots(config: Config) -> list[str]:
    """Return the files that robots.txt names, on the tree's host in any spelling."""
    names = []
    for tree in config.trees:
        host = re.escape(tree.origin.partition("//")[2].removeprefix("www."))
        for line in RobotsTxt(crawled_robots(config, tree)).sitemaps:
            if found := re.fullmatch(
                rf"(?:https?://(?:www\.)?{host})?/([^/].*)", line, re.IGNORECASE
            ):
                names.append(found[1])
    return list(dict.fromkeys(names))
