"""Joins each listed URL with its translations, its links and its figures in Search Console."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

from pagedeck_tasks.base.diagnostics import count
from pagedeck_tasks.base.languages import language_of
from pagedeck_tasks.commands.report.links import LinkGraph, PageBody
from pagedeck_tasks.commands.search_console import Export, IndexStatus, SearchFacts
from pagedeck_tasks.config.model import Config, Locale, file_in, is_news_file
from pagedeck_tasks.pages.model import Listings, Pages
from pagedeck_tasks.pages.patterns import Sections
from pagedeck_tasks.protocol.kinds import UnreadableFile
from pagedeck_tasks.publish.ownership import names_in_trees
from pagedeck_tasks.read.crawl import Document
from pagedeck_tasks.read.parser import urls_and_dates

_BATCH = 10_000
_COLUMNS = 12
_MOST_ROWS = 1000
"""Search Console exports no more rows of a table than this."""

_UNKNOWN = SearchFacts("", IndexStatus.UNKNOWN)


class SearchData:
    """Google gives each spelling of an address its own status, so only equal URLs match."""

    def __init__(self, exports: list[Export]) -> None:
        self.exports = exports
        self._listed: set[str] = set()
        # Where exports disagree, the later crawl wins, and then the later export.
        dated = [(crawl, export.day) for export in exports for crawl in export.crawls]
        dated.sort(key=lambda e: (e[0].status is not IndexStatus.UNSTATED, e[0].last_crawled, e[1]))
        self._known = {_key(crawl.url): crawl for crawl, _ in dated}
        for visits in (each for export in exports for each in export.traffic):
            known = self._known.get(key := _key(visits.url), visits)
            if known.status is IndexStatus.UNSTATED and visits.impressions:
                known = known._replace(status=IndexStatus.SEEN)
            self._known[key] = known._replace(clicks=visits.clicks, impressions=visits.impressions)

    def cells(self, url: str) -> tuple[str, str, int | None, int | None]:
        """Return the columns of a listed URL, and remember that it is listed."""
        if (key := _key(url)) in self._known:
            self._listed.add(key)
        return self._known.get(key, _UNKNOWN).cells

    def about(self, url: str) -> SearchFacts:
        return self._known.get(_key(url), _UNKNOWN)

    def unlisted(self) -> list[SearchFacts]:
        """Return the URLs that `cells` was not asked for, with the most visited first."""
        others = (known for key, known in self._known.items() if key not in self._listed)
        return sorted(others, key=lambda k: (-(k.clicks or 0), -(k.impressions or 0), k.url))

    def extents(self) -> Iterator[tuple[Export, str]]:
        """Yield each export, with a sentence on how much it covers."""
        for export in self.exports:
            if export.reasons:
                pages = count(sum(number for _, number in export.reasons), "page")
                yield export, f"It counts {pages} with an issue, and names no URL."
                continue
            urls = export.urls
            listed = sum(_key(url) in self._listed for url in urls)
            extent = count(len(urls), "URL")
            if export.total and export.total > len(urls):
                extent = f"{len(urls):,} of {count(export.total, 'URL')}"
            elif len(urls) == _MOST_ROWS and not export.total:
                extent += ", the most that an export holds"
            yield export, f"It names {extent}, of which the sitemaps list {listed:,}."


def _key(url: str) -> str:
    """An export may have decoded its URLs, and a sitemap may give a bare origin."""
    if url.count("/") == 2:
        return f"{url}/"
    return unquote(url, errors="surrogateescape") if "%" in url else url


class PageRow(NamedTuple):
    """A row of `pages.csv`. The fields are its columns."""

    url: str
    locale: str
    section: str
    sitemap: str
    key: str
    lastmod: str
    missing: str
    outdated: str
    depth: int | None
    inbound: int | None
    search_status: str
    last_crawled: str
    clicks: int | None
    impressions: int | None


class Versions(NamedTuple):
    original: str
    """The locale of the page from which the others were translated."""
    date: str
    """The original's date."""
    missing: str


_NO_VERSIONS = Versions("", "", "")


class PageRows:
    """Yields the rows one sitemap at a time, since there may be millions."""

    def __init__(
        self,
        config: Config,
        listings: Listings,
        sections: Sections,
        graph: LinkGraph | None,
        search: SearchData | None,
    ) -> None:
        self._config, self._listings, self._sections = config, listings, sections
        self._graph, self._search = graph, search
        self._locales = sorted(config.locales.values(), key=lambda locale: locale.position)
        self._names = names_in_trees(config, self._locales)
        self._versions = _versions(config, self._locales, listings)
        self.unbuilt: list[str] = []
        """The locales that have no sitemap yet, whose rows come from the source."""
        self.unreadable: list[str] = []
        self.outdated_locales: list[str] = []
        """The locales whose sitemaps do not list exactly the source's URLs."""

    def __iter__(self) -> Iterator[tuple[PageRow, Versions]]:
        for locale in self._locales:
            listing = self._listings.get(locale.code, Pages({}))
            keys = {path: key for key, path in listing.paths.items()}
            rows = known = 0
            for name, entries in self._files(locale, listing):
                for row, versions in self._rows(locale, listing, keys, name, entries):
                    rows, known = rows + 1, known + bool(row.key)
                    yield row, versions
            if self._listings and not rows == known == len(keys):
                self.outdated_locales.append(locale.code)

    def _files(self, locale: Locale, listing: Pages) -> Iterator[tuple[str, list[tuple[str, str]]]]:
        """Yield each sitemap's name, with its URLs and their dates."""
        names = [name for name in self._names[locale.code] if not is_news_file(name)]
        for name in names:
            file = file_in(locale.folder, name)
            try:
                yield name, urls_and_dates(Document.on_disk(file, self._config.at(file)).data())
            except UnreadableFile:
                self.unreadable.append(file)
        if not names:
            self.unbuilt.append(locale.code)
            paths = sorted(listing.paths.values())
            for start in range(0, len(paths), _BATCH):
                yield (
                    "",
                    [(locale.url(p), _date(listing, p)) for p in paths[start : start + _BATCH]],
                )

    def _rows(
        self,
        locale: Locale,
        listing: Pages,
        keys: dict[str, str],
        sitemap: str,
        entries: list[tuple[str, str]],
    ) -> Iterator[tuple[PageRow, Versions]]:
        paths = [url.removeprefix(locale.base_url) for url, _ in entries]
        sections, graph, search = self._sections.of(paths), self._graph, self._search
        all_versions = {} if locale.is_neutral else self._versions
        for (url, lastmod), path, section in zip(entries, paths, sections, strict=True):
            key = keys.get(path, "")
            versions = all_versions.get(key, _NO_VERSIONS)
            is_translation = versions.original != locale.code and path not in listing.fallback_from
            outdated = "yes" if is_translation and is_before(lastmod, versions.date) else ""
            built = url, locale.code, section, sitemap, key, lastmod
            links = graph.measure(url) if graph else (None, None)
            found = search.cells(url) if search else ("", "", None, None)
            yield PageRow._make((*built, versions.missing, outdated, *links, *found)), versions


def is_before(one: str, other: str) -> bool:
    """Compare two dates of a sitemap. If either has no time, only the days are compared."""
    return one[: len(other)] < other[: len(one)]


def with_copies_marked(config: Config, listings: Listings, graph: LinkGraph) -> Listings:
    """Mark the built pages that are not translated, as fallback copies are marked.

    A text that two locales share is taken to belong to `xDefault`, the root's locale or English.
    """
    locales = [each for each in config.locales.values() if not each.is_neutral]
    languages = {each.code: set(map(language_of, each.tags)) for each in locales}
    locales.sort(key=lambda e: (bool(e.prefix), "en" not in languages[e.code], e.position))
    codes = sorted((each.code for each in locales), key=lambda code: code != config.x_default)
    speakers = {language: code for code in reversed(codes) for language in languages[code]}
    copies: dict[str, dict[str, str]] = {code: {} for code in listings}
    originals: dict[str, tuple[str, PageBody]] = {}
    for code in codes:
        listing, locale = listings[code], config.locales[code]
        for key, path in listing.paths.items():
            if path in listing.fallback_from or not (body := graph.body(locale.url(path))):
                continue
            declared = None if body.language in languages[code] else speakers.get(body.language)
            if declared and key in listings[declared].paths:
                copies[code][path] = declared
                continue
            first, original = originals.setdefault(key, (code, body))
            if languages[code].isdisjoint(languages[first]) and body.repeats(original):
                copies[code][path] = first
    return {
        code: replace(own, fallback_from=own.fallback_from | copies[code])
        for code, own in listings.items()
    }


def _versions(config: Config, locales: list[Locale], listings: Listings) -> dict[str, Versions]:
    """Return what each key's versions have in common. A copy is not a version."""
    codes = [each.code for each in locales if not each.is_neutral and each.code in listings]
    bits = {code: 1 << at for at, code in enumerate(codes)}
    present: dict[str, int] = {}
    originals: dict[str, str] = {}
    for code in sorted(codes, key=lambda code: code != config.x_default):
        listing = listings[code]
        for key, path in listing.paths.items():
            if path not in listing.fallback_from:
                present[key] = present.get(key, 0) | bits[code]
                originals.setdefault(key, code)
    missing = cache(lambda mask: " ".join(code for code in codes if not mask & bits[code]))
    return {
        key: Versions(code, _date(listings[code], listings[code].paths[key]), missing(present[key]))
        for key, code in originals.items()
    }


def _date(listing: Pages, path: str) -> str:
    extras = listing.extras.get(path)
    return extras.lastmod if extras else ""


class CoverageCell(NamedTuple):
    own: int
    borrowed: int
    of: int


class Coverage(NamedTuple):
    sections: list[tuple[str, int]]
    """Each section has a name and a number of pages. The first is the whole site."""
    rows: dict[str, list[CoverageCell]]


def coverage(config: Config, listings: Listings, sections: Sections) -> Coverage:
    """A page's section is that of its `xDefault` version, so that translated slugs line up."""
    listings = {code: own for code, own in listings.items() if not config.locales[code].is_neutral}
    paths: dict[str, str] = {}
    for code in sorted(
        listings, key=lambda code: (code == config.x_default, len(listings[code].paths))
    ):
        paths.update(listings[code].paths)
    section_of = dict(zip(paths, sections.of(list(paths.values())), strict=True))
    totals = Counter(section_of.values())
    named = [name for name, _ in totals.most_common(_COLUMNS)] if len(totals) > 1 else []
    others = len(totals) - len(named) if named else 0

    def columns(counts: Counter[str]) -> list[int]:
        apart = [counts[name] for name in named]
        return [counts.total(), *apart, *([counts.total() - sum(apart)] if others else [])]

    rows = {}
    for code, listing in listings.items():
        listed = Counter(map(section_of.__getitem__, listing.paths))
        borrowed = Counter(
            section_of[key] for key, path in listing.paths.items() if path in listing.fallback_from
        )
        cells = zip(columns(listed - borrowed), columns(borrowed), columns(totals), strict=True)
        rows[code] = [CoverageCell(*cell) for cell in cells]
    names = ["All pages", *named, count(others, "more section")]
    return Coverage(
        list(zip(names, columns(totals), strict=False)),
        dict(sorted(rows.items(), key=lambda row: -row[1][0].own)),
    )
