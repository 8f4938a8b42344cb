"""Joins each listed URL with its translations, its links and its status in Search Console."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from pagedeck_tasks.commands.report.graph import LinkGraph
from pagedeck_tasks.commands.report.search import SearchData
from pagedeck_tasks.config.model import Config, Locale, file_in, is_news_file
from pagedeck_tasks.inventory.own_urls import urls_and_dates
from pagedeck_tasks.pages.model import Listings, Pages
from pagedeck_tasks.pages.sections import Sections
from pagedeck_tasks.protocol.kinds import UnreadableFile
from pagedeck_tasks.publish.ownership import names_in_trees
from pagedeck_tasks.read.crawl import Document

_BATCH = 10_000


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
                yield name, urls_and_dates(Document.on_disk(file, self._config.at(file)))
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


def _versions(config: Config, locales: list[Locale], listings: Listings) -> dict[str, Versions]:
    """Return what each key's versions have in common. A fallback copy is not a version."""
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
