"""Reads the sitemap that is being replaced, which can show what the pages themselves do not."""

import os
import re
from collections import defaultdict
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.languages import language_of
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.base.urls import bare_host, origin_in, resolve
from pagedeck_tasks.commands.init.evidence import Files, by_folder, same_language
from pagedeck_tasks.commands.init.mounts import Mount, mount_of
from pagedeck_tasks.config.model import fold
from pagedeck_tasks.inventory.inventory import Entries, Entry, links_text, merged
from pagedeck_tasks.read.discovery import Discovery, sitemaps_in
from pagedeck_tasks.sources.html.files import address_of
from pagedeck_tasks.sources.html.tags import PageTags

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
        old_base = _base_of(_files_at([url for url, _ in found], pages))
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


def _files_at(urls: Collection[str], files: Files) -> dict[str, str]:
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


def with_old_tags(files: Files, old: OldSitemap) -> Files:
    """Fill in missing canonicals and links from the old sitemap, and drop leftovers."""
    listed = _files_at(old.entries, files)
    left_over = () if old.unread else _former_folders(files, listed)
    filled = {name: tags for name, tags in files.items() if not name.startswith(left_over)}
    for name, url in listed.items():
        links = "".join(f"{tag}\t{href}\n" for tag, href in old.entries[url].links_by_tag.items())
        tags = files[name]
        filled[name] = tags._replace(
            canonical=tags.canonical or url, hreflangs=tags.hreflangs or links
        )
    return filled


def _former_folders(files: Files, listed: Collection[str]) -> tuple[str, ...]:
    """A language that has moved to the root may have left its folder behind, with old pages."""
    language = files["index.html"].lang if "index.html" in listed else ""
    return tuple(
        f"{folder}/"
        for folder, inside in by_folder(files)[0].items()
        if same_language(language, folder) and folder == language_of(folder)
        if any(name in listed for name in inside)
        if not any(f"{folder}/{name}" in listed for name in inside)
    )
