"""Sorts what needs doing into lists, and ranks it by clicks, impressions and inbound links."""

from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import count, few
from pagedeck_tasks.commands.report.links import LinkGraph
from pagedeck_tasks.commands.report.rows import PageRow, SearchData, Versions
from pagedeck_tasks.commands.search_console import IndexStatus
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.model import Listings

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

    def __init__(
        self, config: Config, listings: Listings, graph: LinkGraph | None, search: SearchData | None
    ) -> None:
        self._config, self._listings, self._graph, self._search = config, listings, graph, search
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
        self.missing = {code: Todo("page", f"missing in {code}") for code in config.locales}
        self.depths: Counter[int] = Counter()
        self._is_reached: dict[str, bool] = {}
        self._statuses: Counter[tuple[str, str, str, IndexStatus]] = Counter()

    def rank_of(self, url: str, inbound: int | None = None) -> Rank:
        if inbound is None and self._graph:
            inbound = self._graph.measure(url)[1]
        facts = self._search and self._search.about(url)
        clicks, impressions = (facts.clicks, facts.impressions) if facts else (0, 0)
        return clicks or 0, impressions or 0, inbound or 0

    def counting(self, rows: Iterable[tuple[PageRow, Versions]]) -> Iterator[PageRow]:
        lists, has_depths = self.lists, self._graph and self._graph.has_start
        # A history dates a page when it is next edited, so there is nothing to do about that.
        lastmod = self._config.lastmod
        needs_dates = lastmod and not (lastmod == "content" and self._config.history)
        for row, versions in rows:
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
                self._statuses[row.sitemap, row.section, row.locale, status] += 1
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
        tables = {}
        for heading, at in (("Locale", 2), ("Sitemap", 0), ("Section", 1)):
            groups: dict[str, Counter[IndexStatus]] = defaultdict(Counter)
            for (*names, status), number in self._statuses.items():
                groups[str(names[at])][IndexStatus(status)] += number
            groups.pop("", None)
            tables[heading] = sorted(groups.items(), key=lambda group: _urgency(group[1]))
        if len(tables["Sitemap"]) <= len(tables["Locale"]):
            del tables["Sitemap"]
        if len(tables["Section"]) == 1:
            del tables["Section"]
        return tables

    @property
    def in_exports(self) -> int:
        return sum(n for key, n in self._statuses.items() if key[-1] is not IndexStatus.UNKNOWN)

    def _add_missing(self, code: str, original: PageRow, rank: Rank) -> None:
        """A gap has its original's rank, unless a copy fills it and gets more visitors."""
        url, remark, listing = original.url, "", self._listings[code]
        if (path := listing.paths.get(original.key)) is not None:
            copy, source = self._config.locales[code].url(path), listing.fallback_from[path]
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


def _urgency(counts: Counter[IndexStatus]) -> tuple[int, int, int]:
    unknown, total = counts[IndexStatus.UNKNOWN], counts.total()
    return -counts[IndexStatus.NOT_INDEXED], unknown - total, -total
