"""Cuts a locale's pages in one part into pieces, each of which goes into one file."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import repeat
from operator import add, itemgetter
from typing import NamedTuple

import stringzilla
from blake3 import blake3

from pagedeck_tasks.base.grouping import grouped
from pagedeck_tasks.base.paths import sections_of
from pagedeck_tasks.config.model import Locale, Sitemap, file_name
from pagedeck_tasks.pages.model import Pages
from pagedeck_tasks.plan import xml
from pagedeck_tasks.plan.blobs import Blob, Blobs
from pagedeck_tasks.protocol import limits

_Pages = list[tuple[str, str]]
"""Keys and their paths."""
_SIZE_BITS = 64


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


class Cutter:
    """Locales often have the very same pages, so what was worked out for the last one is kept."""

    def __init__(self, digit: str, links: dict[str, str], blobs: Blobs) -> None:
        self._digit, self._blobs = digit, blobs
        # One number holds the hash and the size of a page's links, so one sum gives both totals.
        self._links = {
            key: stringzilla.hash(text) << _SIZE_BITS | len(text) for key, text in links.items()
        }
        self._digits_of = cache(digits_of)
        self._listing = Pages({})
        self._sections: dict[str, _Pages] = {}
        self._measured: dict[tuple[str, str], Piece] = {}

    def pieces(self, files: Files, locale: Locale, listing: Pages) -> Iterator[Piece]:
        last, self._listing = self._listing, listing
        if files.is_news or _contents(listing) != _contents(last):
            pages = list(listing.paths.items())
            self._sections, self._measured = {"": pages}, {}
            if files.sitemap.sections and not files.is_news:
                labels = sections_of(map(itemgetter(1), pages), files.sitemap.sections)
                self._sections = grouped(labels, pages)
        for section, own in sorted(self._sections.items()):
            yield from self._fill(files, locale, section, self._digit, own)

    def _fill(
        self, files: Files, locale: Locale, section: str, digits: str, pages: _Pages
    ) -> Iterator[Piece]:
        """Too many pages for one file are split 16 ways by their keys' next digit, and so on.

        That depends on no history, and a page stays in its file whatever happens to the others.
        """
        if files.holds(len(pages)):
            if (section, digits) not in self._measured:
                pages = sorted(pages, key=itemgetter(1))
                optional = _optional(files, locale, self._listing, [path for _, path in pages])
                self._measured[section, digits] = self._measure(section, digits, pages, optional)
            piece = self._measured[section, digits]
            frame = xml.URL_START + xml.escape(locale.base_url) + xml.LOC_END + xml.URL_END
            piece = piece._replace(size=piece.size + len(frame) * len(pages))
            if files.size(files.name(section, digits), [piece]) <= limits.FILE_BYTES:
                yield piece
                return
        labels = map(itemgetter(len(digits)), map(self._digits_of, map(itemgetter(0), pages)))
        for digit, own in sorted(grouped(labels, pages).items()):
            yield from self._fill(files, locale, section, digits + digit, own)

    def _measure(self, section: str, digits: str, pages: _Pages, optional: list[str]) -> Piece:
        """The size is yet without the text that every entry of a locale has."""
        keys, paths = zip(*pages, strict=True)
        text, copies = "".join(optional), self._listing.fallback_from
        marks = ["f" * (path in copies) for path in paths] if copies else [""] * len(paths)
        links, size = divmod(sum(map(self._links.get, keys, repeat(0))), 1 << _SIZE_BITS)
        size += len(xml.escape("".join(paths)))
        return Piece(
            section,
            digits,
            len(pages),
            size + (len(text) if text.isascii() else len(text.encode())),
            xml.prefixes_in(text),
            routes=sum(map(stringzilla.hash, map(add, paths, optional))),
            links=links,
            rows=self._blobs.put_columns(paths, keys, optional, marks),
        )


def _contents(listing: Pages) -> tuple[object, ...]:
    return listing.paths, listing.extras, listing.fallback_from


def _optional(files: Files, locale: Locale, listing: Pages, paths: Sequence[str]) -> list[str]:
    if files.is_news and (news := files.sitemap.media.news):
        from pagedeck_tasks.pages.media import language_of

        return [xml.article(news.name, language_of(locale), listing.extras[p]) for p in paths]
    if not listing.extras:
        return [""] * len(paths)
    return [xml.optional(each) if each else "" for each in map(listing.extras.get, paths)]
