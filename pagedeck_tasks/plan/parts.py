"""Plans one part of a site: the pages whose keys' digests start with the same hex digits.

A page's versions share a key, so a part has all that its entries need. It gives each locale
pieces, each of which goes into one file. A piece's checksums are sums, which add up to those of a
file that takes pieces from several parts.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import repeat
from operator import itemgetter
from typing import NamedTuple

import stringzilla
from blake3 import blake3

from pagedeck_tasks.base.blobs import CELL, Blob, Blobs
from pagedeck_tasks.base.grouping import append_each, grouped
from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.base.urls import sections_of
from pagedeck_tasks.config.model import Config, Locale, file_name
from pagedeck_tasks.pages.media import news_language
from pagedeck_tasks.pages.model import Extras, Linking, Listings, Pages
from pagedeck_tasks.plan import xml
from pagedeck_tasks.protocol import limits

_Pages = list[tuple[str, str]]
"""Keys and their paths."""
_SIZE_BITS = 64


class PieceColumns(NamedTuple):
    """A piece's pages. Each column has its cells joined, and is empty if they all are."""

    keys: str
    paths: str
    dates: str = ""
    images: str = ""
    markup: str = ""
    """The XML of a page's videos, or in a news file that of its article."""
    articles: str = ""
    """The date and title of a page that is news."""
    copies: str = ""
    """A mark on each fallback copy."""
    digests: str = ""
    """The digest of a built page's content."""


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
    columns: Blob


class Part(NamedTuple):
    digits: str
    links: Blob
    """Columns of keys, and of the links that all of a page's entries end with."""
    pieces: dict[str, list[Piece]]
    linked: dict[str, tuple[int, bool]]
    """The locales that each one links to, as bits, and whether `xDefault` shows in its links."""

    def blobs(self) -> list[Blob]:
        return [self.links, *(piece.columns for own in self.pieces.values() for piece in own)]


class Files(NamedTuple):
    """Names and limits of a locale's files, or of its news files."""

    config: Config
    locale: Locale
    is_news: bool

    def name(self, section: str, digits: str) -> str:
        return file_name(self.config.sitemap, self.locale.code, section, digits, self.is_news)

    @property
    def most_entries(self) -> int:
        most = self.config.sitemap.max_urls
        return min(most, limits.FILE_ARTICLES) if self.is_news else most

    def size(self, name: str, pieces: Sequence[Piece]) -> int:
        start = xml.urlset_start(name, {prefix for each in pieces for prefix in each.prefixes})
        return len(start + xml.URLSET_END) + sum(each.size for each in pieces)

    def holds(self, name: str, pieces: Sequence[Piece]) -> bool:
        entries = sum(each.entries for each in pieces)
        return (
            entries <= self.most_entries and self.size(name, pieces) <= self.config.host.file_bytes
        )


def digits_of(key: str) -> str:
    return blake3(key.encode("utf-8", "surrogatepass")).hexdigest()


def plan_part(
    config: Config, digits: str, listings: Listings, blobs: Blobs, is_news: bool = False
) -> Part:
    """An article's links are in its usual entry, not in news."""
    listings = {code: own for code, own in listings.items() if own.paths}
    links, sets = ({}, set()) if is_news else _links(config, listings)
    cutter, pieces = _Cutter(digits, links, blobs), {}
    for code, own in listings.items():
        files = Files(config, config.locales[code], is_news)
        pieces[code] = list(cutter.pieces(files, own))
    keys = sorted(links)
    columns = blobs.put_columns(CELL.join(keys), CELL.join(map(links.__getitem__, keys)))
    return Part(digits, columns, pieces, _linked(config, sets))


class _Cutter:
    """Locales often have the very same pages, so what was worked out for the last one is kept."""

    def __init__(self, digits: str, links: dict[str, str], blobs: Blobs) -> None:
        self._digits, self._blobs = digits, blobs
        # One number holds the hash and the size of a page's links, so one sum gives both totals.
        self._links = {
            key: stringzilla.hash(text) << _SIZE_BITS | len(text) for key, text in links.items()
        }
        self._digits_of = cache(digits_of)
        self._contents: object = None
        self._sections: dict[str, _Pages] = {}
        self._measured: dict[tuple[str, str], Piece] = {}

    def pieces(self, files: Files, listing: Pages) -> Iterator[Piece]:
        self._listing = listing
        contents = listing.paths, listing.extras, listing.fallback_from, listing.built_digests
        if files.is_news or contents != self._contents:
            pages, sections = list(listing.paths.items()), files.config.sitemap.sections
            self._contents, self._sections, self._measured = contents, {"": pages}, {}
            if sections and not files.is_news:
                self._sections = grouped(sections_of(map(itemgetter(1), pages), sections), pages)
        for section, own in sorted(self._sections.items()):
            yield from self._fill(files, section, self._digits, own)

    def _fill(self, files: Files, section: str, digits: str, pages: _Pages) -> Iterator[Piece]:
        """Too many pages for one file are split 16 ways by their keys' next digit, and so on.

        That depends on no history, and a page stays in its file whatever happens to the others.
        """
        if len(pages) <= files.most_entries:
            if (section, digits) not in self._measured:
                self._measured[section, digits] = self._measure(files, section, digits, pages)
            piece = self._measured[section, digits]
            frame = xml.URL_START + xml.escape(files.locale.base_url) + xml.LOC_END + xml.URL_END
            piece = piece._replace(size=piece.size + len(frame) * len(pages))
            if files.holds(files.name(section, digits), [piece]):
                yield piece
                return
        labels = map(itemgetter(len(digits)), map(self._digits_of, map(itemgetter(0), pages)))
        for digit, own in sorted(grouped(labels, pages).items()):
            yield from self._fill(files, section, digits + digit, own)

    def _measure(self, files: Files, section: str, digits: str, pages: _Pages) -> Piece:
        """The size is yet without the text that every entry of a locale has."""
        keys, paths = zip(*sorted(pages, key=itemgetter(1)), strict=True)
        listing, texts = self._listing, paths
        copies, digests = listing.fallback_from, listing.built_digests
        columns = PieceColumns(
            CELL.join(keys),
            CELL.join(paths),
            copies=_column("f" if p in copies else "" for p in paths) if copies else "",
            digests=_column(map(digests.get, paths, repeat(""))) if digests else "",
        )
        if listing.extras:
            extras = list(map(listing.extras.get, paths, repeat(Extras())))
            dates, images, videos, published, titles = zip(*extras, strict=True)
            markup = _markup(files, extras) if files.is_news or any(videos) else videos
            articles = map(" ".join, zip(published, titles, strict=True))
            columns = columns._replace(
                dates=_column(dates),
                images=_column(images),
                markup=_column(markup),
                articles=_column(map(str.strip, articles)) if any(published) else "",
            )
            texts = tuple(map("".join, zip(paths, dates, images, markup, strict=True)))
        links, size = divmod(sum(map(self._links.get, keys, repeat(0))), 1 << _SIZE_BITS)
        shown = (each.encode() for each in (columns.dates, columns.images, columns.markup))
        optional = b"".join(xml.optional(*shown))
        size += len(xml.escape("".join(paths))) + len(optional) - stringzilla.count(optional, b"\0")
        routes, blob = sum(map(stringzilla.hash, texts)), self._blobs.put_columns(*columns)
        prefixes = xml.prefixes_in(optional)
        return Piece(section, digits, len(pages), size, prefixes, routes, links, blob)


def _column(cells: Iterable[str]) -> str:
    joined = CELL.join(cells)
    return joined if joined.lstrip(CELL) else ""


def _markup(files: Files, extras: list[Extras]) -> Sequence[str]:
    if files.is_news and (news := files.config.media.news):
        return [xml.article(news.name, news_language(files.locale), each) for each in extras]
    return [xml.videos(each.videos) for each in extras]


def _links(config: Config, listings: Listings) -> tuple[dict[str, str], set[tuple[str, ...]]]:
    """Render the links of each page that has several versions, and list the sets of locales."""
    linking, texts = Linking.of(config, listings), defaultdict[str, list[str]](list)
    first, *others = [own.paths for own in listings.values()] or [{}]
    if others and all(paths == first for paths in others):
        starts = [
            xml.link_start(t, config.locales[c].base_url) for t, c in linking.targets(listings)
        ]
        around = [starts[0], *(xml.LINK_END + start for start in starts[1:]), xml.LINK_END]
        return {k: xml.escape(path).join(around) for k, path in first.items()}, {tuple(listings)}
    members: dict[str, list[str]] = defaultdict(list)
    for code, own in listings.items():
        append_each(members, own.paths, repeat(code))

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
    links = {key: "".join(texts[key]) for key, codes in members.items() if len(codes) > 1}
    return links, set(map(tuple, members.values()))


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
