"""Joins each listed URL with its translations, links and search figures, and ranks what to do."""

import sys
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from urllib.parse import unquote

from pagedeck_tasks.base.diagnostics import count, few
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
        self, config: Config, listings: Listings, graph: LinkGraph | None, search: SearchData | None
    ) -> None:
        if graph:
            listings = _with_copies_marked(config, listings, graph)
        self.config, self.listings, self.graph, self.search = config, listings, graph, search
        self.sections = Sections(config, (p for e in listings.values() for p in e.paths.values()))
        self._locales = sorted(config.locales.values(), key=lambda locale: locale.position)
        self.versions = _versions(config, self._locales, self.listings)
        self.unbuilt: list[str] = []
        """The locales that have no sitemap yet, whose rows come from the source."""
        self.unreadable: list[str] = []
        self.outdated_locales: list[str] = []
        """The locales whose sitemaps do not list exactly the source's URLs."""

    def __iter__(self) -> Iterator[PageRow]:
        names = names_in_trees(self.config, self.config.locales)
        graph, search = self.graph, self.search
        for locale in self._locales:
            code, listing = locale.code, self.listings.get(locale.code, Pages({}))
            keys, copies = {path: key for key, path in listing.paths.items()}, listing.fallback_from
            all_versions, rows, known = {} if locale.is_neutral else self.versions, 0, 0
            for sitemap, entries in self._files(locale, listing, names[code]):
                paths = [url.removeprefix(locale.base_url) for url, _ in entries]
                sections = self.sections.of(paths)
                rows, known = rows + len(paths), known + sum(map(keys.__contains__, paths))
                for (url, lastmod), path, section in zip(entries, paths, sections, strict=True):
                    key = keys.get(path, "")
                    original, date, missing = all_versions.get(key, _NO_VERSIONS)
                    is_translation = original != code and path not in copies
                    outdated = "yes" if is_translation and _is_before(lastmod, date) else ""
                    built = url, code, section, sitemap, key, lastmod, missing, outdated
                    links = graph.measure(url) if graph else (None, None)
                    found = search.cells(url) if search else ("", "", None, None)
                    yield PageRow._make(built + links + found)
            if self.listings and not rows == known == len(keys):
                self.outdated_locales.append(code)

    def _files(
        self, locale: Locale, listing: Pages, names: list[str]
    ) -> Iterator[tuple[str, list[tuple[str, str]]]]:
        """Yield each sitemap's name, with its URLs and their dates."""
        names = [name for name in names if not is_news_file(name)]
        for name in names:
            file = file_in(locale.folder, name)
            try:
                yield name, urls_and_dates(Document.on_disk(file, self.config.at(file)).data())
            except UnreadableFile:
                self.unreadable.append(file)
        if not names:
            self.unbuilt.append(locale.code)
            yield "", [(locale.url(p), listing.lastmod(p)) for p in sorted(listing.paths.values())]


def _is_before(one: str, other: str) -> bool:
    """Compare two dates of a sitemap. If either has no time, only the days are compared."""
    return one[: len(other)] < other[: len(one)]


def _with_copies_marked(config: Config, listings: Listings, graph: LinkGraph) -> Listings:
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
    translated = {code: set(_own_keys(listings[code])) for code in codes}
    found: dict[str, Versions] = {}
    for code in sorted(codes, key=lambda code: code != config.x_default):
        listing = listings[code]
        for key in translated[code].difference(found):
            missing = " ".join([other for other in codes if key not in translated[other]])
            found[key] = Versions(code, listing.lastmod(listing.paths[key]), sys.intern(missing))
    return found


def _own_keys(listing: Pages) -> Iterator[str]:
    return (key for key, path in listing.paths.items() if path not in listing.fallback_from)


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
        own = Counter(map(section_of.__getitem__, _own_keys(listing)))
        cells = zip(columns(own), columns(listed - own), columns(totals), strict=True)
        rows[code] = [CoverageCell(*cell) for cell in cells]
    names = ["All pages", *named, count(others, "more section")]
    return Coverage(
        list(zip(names, columns(totals), strict=False)),
        dict(sorted(rows.items(), key=lambda row: -row[1][0].own)),
    )


KEPT = 50
"""The page shows this many URLs of a list, so that its size does not follow the site's."""
DEEP = 3
"""A page that takes more clicks than this is hard to find."""
_TOP = 10

Rank = tuple[int, int, int]
"""A URL's clicks, impressions and inbound links."""


class TodoItem(NamedTuple):
    url: str
    rank: Rank
    remark: str
    pages: Sequence[str]
    """For the target of a broken link, the first pages that hold it."""


@dataclass
class Todo:
    """Counts the URLs that need one thing done, and keeps those of the highest rank."""

    noun: str
    rest: str = ""
    """The words of the heading that follow the number and the noun."""
    caveat: str = ""
    is_widespread: bool = False
    """Whether it holds most pages, as for a locale that has only begun. That has one cause."""
    number: int = 0
    items: list[TodoItem] = field(default_factory=list)

    def add(self, url: str, rank: Rank, remark: str = "", pages: Sequence[str] = ()) -> None:
        self.number += 1
        if self.number <= KEPT or rank > self.items[-1].rank:
            insort(self.items, TodoItem(url, rank, remark, pages), key=_descending)
            del self.items[KEPT:]

    @property
    def heading(self) -> str:
        return f"{count(self.number, self.noun)} {self.rest}".rstrip()


class Tally:
    """Fills the lists while the rows are written, since there may be millions."""

    def __init__(self, rows: PageRows) -> None:
        self._rows, self._graph, self._search = rows, rows.graph, rows.search
        self.rows = self.originals = self.unmeasured = 0
        self.lists = {
            "removed": Todo("removed URL", "that no redirect covers"),
            "broken": Todo("broken link target"),
            "not-indexed": Todo("page", "not indexed"),
            "outdated": Todo("outdated translation"),
            "orphans": Todo("orphan"),
            "deep": Todo("page", f"over {DEEP} clicks deep"),
            "undated": Todo("page", "without a date"),
        }
        """The keys are the lists' names in `report.html`, which has the advice for each."""
        self.missing = {code: Todo("page", f"missing in {code}") for code in rows.config.locales}
        self.depths: Counter[int] = Counter()
        self._is_reached: dict[str, bool] = {}
        self.in_exports = 0
        self._statuses: dict[str, dict[str, Counter[IndexStatus]]] = {
            heading: defaultdict(Counter) for heading in ("Locale", "Sitemap", "Section")
        }

    def rank_of(self, url: str, inbound: int | None = None) -> Rank:
        if inbound is None and self._graph:
            inbound = self._graph.measure(url)[1]
        facts = self._search and self._search.about(url)
        clicks, impressions = (facts.clicks, facts.impressions) if facts else (0, 0)
        return clicks or 0, impressions or 0, inbound or 0

    def counting(self) -> Iterator[PageRow]:
        lists, has_depths = self.lists, self._graph and self._graph.has_start
        # A history dates a page when it is next edited, so there is nothing to do about that.
        config, all_versions = self._rows.config, self._rows.versions
        needs_dates = config.lastmod and not (config.lastmod == "content" and config.history)
        for row in self._rows:
            versions = all_versions.get(row.key, _NO_VERSIONS)
            self.rows += 1
            rank = row.clicks or 0, row.impressions or 0, row.inbound or 0
            if row.locale == versions.original:
                self.originals += 1
                for code in row.missing.split():
                    self._add_missing(code, row, rank)
            if row.outdated:
                lists["outdated"].add(row.url, rank, _both_dates(row, versions))
            if needs_dates and not row.lastmod:
                lists["undated"].add(row.url, rank)
            if has_depths:
                self._add_depth(row, rank)
            if self._search:
                status = self._search.about(row.url).status
                self.in_exports += status is not IndexStatus.UNKNOWN
                self._statuses["Locale"][row.locale][status] += 1
                self._statuses["Sitemap"][row.sitemap][status] += 1
                self._statuses["Section"][row.section][status] += 1
                if status is IndexStatus.NOT_INDEXED:
                    lists["not-indexed"].add(row.url, rank, row.search_status)
            yield row
        self._settle()

    def top(self) -> list[dict[str, TodoItem]]:
        """Return the most valuable URLs of all lists. Each has its items, by list or by locale.

        Without clicks or impressions the lists take turns, or the menu's pages would fill it.
        """
        entries = []
        for name, todo in (self.lists | self.missing).items():
            for at, item in enumerate(todo.items):
                # A widespread list would bury the others, and a date does nothing for a visitor.
                must_wait = name == "undated" or (todo.is_widespread and at > 0)
                *traffic, links = _descending(item)
                entries.append(((must_wait, traffic, at, links), name, item))
        found: dict[str, dict[str, TodoItem]] = {}
        for _, name, item in sorted(entries, key=lambda entry: entry[0]):
            if item.url in found or len(found) < _TOP:
                found.setdefault(item.url, {})[name] = item
        return sorted(found.values(), key=lambda items: min(map(_descending, items.values())))

    def statuses(self) -> dict[str, list[tuple[str, Counter[IndexStatus]]]]:
        """Count the statuses by locale, sitemap and section, with the most problems first."""
        self._statuses["Sitemap"].pop("", None)
        tables = {name: sorted(own.items(), key=_urgency) for name, own in self._statuses.items()}
        if len(tables["Sitemap"]) <= len(tables["Locale"]):
            del tables["Sitemap"]
        if len(tables["Section"]) == 1:
            del tables["Section"]
        return tables

    def _add_missing(self, code: str, original: PageRow, rank: Rank) -> None:
        """A gap has its original's rank, unless a copy fills it and gets more visitors."""
        url, remark, listing = original.url, "", self._rows.listings[code]
        if (path := listing.paths.get(original.key)) is not None:
            copy, source = self._rows.config.locales[code].url(path), listing.fallback_from[path]
            remark = "has an untranslated copy"
            if self._search and self.rank_of(copy)[:2] > rank[:2]:
                url, rank, remark = copy, self.rank_of(copy), f"is a copy of the page in {source}"
        self.missing[code].add(url, rank, remark)

    def _add_depth(self, row: PageRow, rank: Rank) -> None:
        if row.inbound is None:
            self.unmeasured += 1
        elif row.depth is None:
            self._is_reached.setdefault(row.locale, False)
            remark = "linked only from other orphans" if row.inbound else ""
            self.lists["orphans"].add(row.url, rank, remark)
        else:
            self._is_reached[row.locale] = True
            self.depths[row.depth] += 1
            if row.depth > DEEP:
                self.lists["deep"].add(row.url, rank, f"at depth {row.depth}")

    def _settle(self) -> None:
        gaps = sorted(self.missing.items(), key=lambda each: each[1].number)
        self.missing = {code: todo for code, todo in gaps if todo.number}
        for todo in self.missing.values():
            todo.is_widespread = 2 * todo.number > self.originals
        orphans, causes = self.lists["orphans"], []
        if orphans.number > self.depths.total():
            causes.append("Most pages cannot be reached from the home page.")
        if codes := sorted(code for code, is_reached in self._is_reached.items() if not is_reached):
            causes.append(f"No link leads to any page in {few(codes, 6)}.")
        if causes:
            causes.append("Links that a script makes, as in some menus, are not seen.")
        orphans.is_widespread, orphans.caveat = bool(causes), " ".join(causes)


def _descending(item: TodoItem) -> list[int]:
    return [-number for number in item.rank]


def _both_dates(row: PageRow, versions: Versions) -> str:
    end = 10 if row.lastmod[:10] != versions.date[:10] else None
    return f"{row.lastmod[:end]}; {versions.original} has {versions.date[:end]}"


def _urgency(group: tuple[str, Counter[IndexStatus]]) -> tuple[int, int, int]:
    _, counts = group
    unknown, total = counts[IndexStatus.UNKNOWN], counts.total()
    return -counts[IndexStatus.NOT_INDEXED], unknown - total, -total
