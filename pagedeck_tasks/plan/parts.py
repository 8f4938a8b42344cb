"""Plans one part of a site: the pages whose keys' digests start with one hex digit.

A page's versions share a key, so a part has all that its entries need. Its digests are sums, which
add up to those of a file that takes entries from several parts.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from operator import add, itemgetter
from typing import NamedTuple

import stringzilla
from blake3 import blake3

from pagedeck_tasks.base.grouping import append_each, grouped
from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.base.paths import sections_of
from pagedeck_tasks.config.model import Config, Locale, Sitemap
from pagedeck_tasks.config.names import file_name
from pagedeck_tasks.pages.links import Linking
from pagedeck_tasks.pages.model import Listings, Pages
from pagedeck_tasks.plan import xml
from pagedeck_tasks.plan.blobs import Blob, Blobs
from pagedeck_tasks.protocol import limits


class Piece(NamedTuple):
    """Those of a locale's entries in one part that go into one file."""

    section: str
    digits: str
    entries: int
    size: int
    prefixes: list[str]
    """The XML namespaces that its optional elements use."""
    routes: int
    links: int
    rows: Blob
    """Columns of paths, keys, optional elements, and a mark on each fallback copy."""


class Part(NamedTuple):
    links: Blob
    """Columns of keys, and of the links that all of a page's entries end with."""
    pieces: dict[str, list[Piece]]
    linked: dict[str, tuple[int, bool]]
    """The locales that each one links to, as bits, and whether `xDefault` shows in its links."""

    def blobs(self) -> list[Blob]:
        return [self.links, *(piece.rows for own in self.pieces.values() for piece in own)]


class Files(NamedTuple):
    """Names and limits of a locale's files, or of its news files."""

    sitemap: Sitemap
    code: str
    is_news: bool

    def name(self, section: str, digits: str) -> str:
        return file_name(self.sitemap, self.code, section, digits, self.is_news)

    def holds(self, entries: int) -> bool:
        return entries <= min(
            self.sitemap.max_urls, limits.FILE_ARTICLES if self.is_news else entries
        )

    def size(self, name: str, pieces: Sequence[Piece]) -> int:
        start = xml.urlset_start(name, {prefix for each in pieces for prefix in each.prefixes})
        return len(start + xml.URLSET_END) + sum(each.size for each in pieces)


def digits_of(key: str) -> str:
    return blake3(key.encode("utf-8", "surrogatepass")).hexdigest()


def by_digit(listings: Listings) -> Iterator[tuple[str, Listings]]:
    """Split the listings' pages into parts."""
    keys = set[str]().union(*(own.paths for own in listings.values()))
    digits = {key: digits_of(key)[0] for key in keys}
    parts: dict[str, Listings] = defaultdict(dict)
    for code, own in listings.items():
        for digit, items in grouped(map(digits.__getitem__, own.paths), own.paths.items()).items():
            parts[digit][code] = replace(own, paths=dict(items))
    return iter(sorted(parts.items()))


def plan_part(config: Config, digit: str, listings: Listings, blobs: Blobs, is_news: bool) -> Part:
    """An article's links are in its usual entry, so a news part has none."""
    assert config.sitemap, "there is nothing to plan without [build.sitemap]"
    listings = {code: own for code, own in listings.items() if own.paths}
    members: dict[str, list[str]] = defaultdict(list)
    for code, own in listings.items():
        append_each(members, own.paths, repeat(code))
    links = {} if is_news else _links(config, listings, members)
    planner = _Pieces(digit, links, blobs)
    pieces = {
        code: list(planner.of(Files(config.sitemap, code, is_news), config.locales[code], own))
        for code, own in listings.items()
    }
    sets = set() if is_news else set(map(tuple, members.values()))
    keys = sorted(links)
    return Part(blobs.put_columns(keys, [links[k] for k in keys]), pieces, _linked(config, sets))


def _links(config: Config, listings: Listings, members: dict[str, list[str]]) -> dict[str, str]:
    """Render the links of each page that has several versions."""
    linking, texts = Linking.of(config, listings), defaultdict[str, list[str]](list)

    def rendered(tag: str, code: str) -> list[str]:
        start = xml.link_start(tag, config.locales[code].base_url)
        paths = xml.escape("\0".join(listings[code].paths.values()))
        return (start + paths.replace("\0", f"{xml.LINK_END}\0{start}") + xml.LINK_END).split("\0")

    for tag, code in linking.tags:
        append_each(texts, listings[code].paths, rendered(tag, code))
    defaults: dict[str, str] = {}
    for code in reversed(linking.defaults):
        if code in listings:
            defaults.update(zip(listings[code].paths, rendered(X_DEFAULT, code), strict=True))
    append_each(texts, defaults, defaults.values())
    return {key: "".join(texts[key]) for key, codes in members.items() if len(codes) > 1}


def _linked(config: Config, sets: set[tuple[str, ...]]) -> dict[str, tuple[int, bool]]:
    bits = {code: 1 << at for at, code in enumerate(config.locales)}
    neutral = {code for code, each in config.locales.items() if each.is_neutral}
    linked: dict[str, tuple[int, bool]] = {}
    for codes in (each for each in sets if len(each) > 1):
        mask = sum(map(bits.__getitem__, codes))
        has_default = config.x_default in codes and neutral.isdisjoint(codes)
        for code in codes:
            others, had_default = linked.get(code, (0, False))
            linked[code] = others | mask, had_default or has_default
    return dict(sorted(linked.items()))


class _Pieces:
    def __init__(self, digit: str, links: dict[str, str], blobs: Blobs) -> None:
        self._digit, self._blobs = digit, blobs
        self._sizes = dict(zip(links, map(len, links.values()), strict=True))
        self._hashes = dict(zip(links, map(stringzilla.hash, links.values()), strict=True))

    def of(self, files: Files, locale: Locale, listing: Pages) -> Iterator[Piece]:
        pages = sorted(listing.paths.items(), key=itemgetter(1))
        sections = {"": pages}
        if files.sitemap.sections and not files.is_news:
            labels = sections_of(map(itemgetter(1), pages), files.sitemap.sections)
            sections = grouped(labels, pages)
        for section, own in sorted(sections.items()):
            yield from self._fill(files, locale, listing, section, self._digit, own)

    def _fill(
        self,
        files: Files,
        locale: Locale,
        listing: Pages,
        section: str,
        digits: str,
        pages: list[tuple[str, str]],
    ) -> Iterator[Piece]:
        """Too many pages for one file are split 16 ways by their keys' next digit, and so on.

        That depends on no history, and a page stays in its file whatever happens to the others.
        """
        if files.holds(len(pages)):
            keys, paths = zip(*pages, strict=True)
            optional = _optional(files, locale, listing, paths)
            text = "".join(optional)
            frame = xml.URL_START + xml.escape(locale.base_url) + xml.LOC_END + xml.URL_END
            size = len(frame) * len(paths) + len(xml.escape("".join(paths)))
            size += len(text) if text.isascii() else len(text.encode())
            size += sum(map(self._sizes.get, keys, repeat(0)))
            routes = sum(map(stringzilla.hash, map(add, paths, optional)))
            links = sum(map(self._hashes.get, keys, repeat(0)))
            facts = section, digits, len(paths), size, xml.prefixes_in(text), routes, links
            if (
                files.size(files.name(section, digits), [Piece(*facts, Blob("", ""))])
                <= limits.FILE_BYTES
            ):
                copies = listing.fallback_from
                marks = ["f" * (path in copies) for path in paths] if copies else [""] * len(paths)
                yield Piece(*facts, self._blobs.put_columns(paths, keys, optional, marks))
                return
        labels = (digits_of(key)[len(digits)] for key, _ in pages)
        for digit, own in sorted(grouped(labels, pages).items()):
            yield from self._fill(files, locale, listing, section, digits + digit, own)


def _optional(files: Files, locale: Locale, listing: Pages, paths: Sequence[str]) -> list[str]:
    if files.is_news and (news := files.sitemap.media.news):
        from pagedeck_tasks.pages.news import language_of

        return [xml.article(news.name, language_of(locale), listing.extras[p]) for p in paths]
    if not listing.extras:
        return [""] * len(paths)
    return [xml.optional(each) if each else "" for each in map(listing.extras.get, paths)]
