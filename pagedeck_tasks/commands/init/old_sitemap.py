"""The sitemap that is being replaced knows things of the site that its pages may not say."""

import os
from collections import Counter
from dataclasses import dataclass, field

from pagedeck_tasks.base.paths import path_of_file, stem
from pagedeck_tasks.base.urls import resolve, split_url
from pagedeck_tasks.commands.init.evidence import Files
from pagedeck_tasks.publish.ownership import first_bytes
from pagedeck_tasks.read.crawl import Folder, read_files
from pagedeck_tasks.read.parser import Parser
from pagedeck_tasks.sources.html.site import address_of

_PLACE = "folder://"
_DEEPEST_BASE = 4


@dataclass
class OldSitemap:
    entries: dict[str, dict[str, str]] = field(default_factory=dict)
    """Each URL maps to its links by tag."""
    addresses: list[str] = field(default_factory=list)
    """These files are the ones that crawlers are told of, since no index names them."""
    unread: list[str] = field(default_factory=list)


def read_old_sitemap(folder: str, names: list[str], origin: str) -> OldSitemap:
    """Read every sitemap among these files. One built for another origin is moved to ours."""
    old, named = OldSitemap(), set()
    found = [name for name in sorted(names) if _is_sitemap(os.path.join(folder, name))]
    place = Folder(_PLACE, folder, ".")
    urls = [f"{_PLACE}/{path_of_file(name)}" for name in found]
    for name, file in zip(found, read_files(place, urls, Parser(), may_be_index=True), strict=True):
        for entry in file.entries:
            links = zip(entry.links[::2], entry.links[1::2], strict=True)
            # A generator that was given no base URL writes paths alone.
            if url := entry.loc and resolve(entry.loc, origin):
                old.entries[url] = {t: resolve(href, origin) or href for t, href in links if t}
        named |= {
            each for child in file.children for each in found if child.loc.endswith(f"/{each}")
        } - {name}
        old.unread += [] if file.complete else [name]
    # A file in gzip beside its plain twin is no address of its own.
    named |= {f"{name}.gz" for name in found}
    old.addresses = [name for name in found if name not in named]
    origins = {(split_url(url) or [""])[0] for url in old.entries}
    if len(origins) == 1 and (other := origins.pop()) != origin:
        old.entries = {
            url.replace(other, origin, 1): {
                tag: href.replace(other, origin, 1) for tag, href in links.items()
            }
            for url, links in old.entries.items()
        }
    return old


def urls_by_file(old: OldSitemap, files: Files) -> dict[str, str]:
    """Find the URL under which the old sitemap lists each file, whatever its base and spelling."""
    by_stem = {stem(address_of(name)): name for name in files}
    parts = [stem(url).split("/")[3:] for url in old.entries]

    def names_below(depth: int) -> list[str | None]:
        return [by_stem.get("".join(f"/{part}" for part in each[depth:])) for each in parts]

    best = max(map(names_below, range(_DEEPEST_BASE)), key=lambda names: len(set(names) - {None}))
    return {name: url for name, url in zip(best, old.entries, strict=True) if name}


def with_old_tags(files: Files, old: OldSitemap, urls: dict[str, str]) -> Files:
    """Lend each silent page the address and the links of its old entry."""
    lent = dict(files)
    for name, url in urls.items():
        links = "".join(f"{tag}\t{href}\n" for tag, href in old.entries[url].items())
        tags = files[name]
        lent[name] = tags._replace(
            canonical=tags.canonical or url, hreflangs=tags.hreflangs or links
        )
    return lent


def spelling_of(urls: dict[str, str]) -> tuple[bool | None, str | None]:
    """Return the `cleanUrls` and `trailingSlash` that give these files these URLs."""
    plain = [
        url
        for name, url in urls.items()
        if name.endswith(".html") and not name.endswith("index.html")
    ]
    is_clean = (
        Counter(not url.endswith(".html") for url in plain).most_common(1)[0][0] if plain else None
    )
    folders = [url for name, url in urls.items() if name.endswith("/index.html")]
    if is_clean and sum(url.endswith("/") for url in plain) * 2 > len(plain):
        return True, "always"
    is_bare = sum(not url.endswith(("/", ".html")) for url in folders) * 2 > len(folders)
    return is_clean, "never" if is_bare else None


def _is_sitemap(path: str) -> bool:
    start = first_bytes(path, 4096) if path.endswith((".xml", ".xml.gz")) else b""
    return b"<urlset" in start or b"<sitemapindex" in start
