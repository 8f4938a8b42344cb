"""Counts the rows as they are written, and keeps the first few of each kind for the page."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pagedeck_tasks.base.text import count
from pagedeck_tasks.commands.report.rows import PageRow, Versions
from pagedeck_tasks.commands.report.search import SearchData
from pagedeck_tasks.commands.search_console.exports import Status

SAMPLES = 20
DEEP = 3
"""A page that takes more clicks than this is hard to find."""


@dataclass
class Sample:
    """A number of URLs, with the first few and a remark on each."""

    number: int = 0
    urls: list[tuple[str, str]] = field(default_factory=list)

    def add(self, url: str, remark: str = "") -> None:
        self.number += 1
        if len(self.urls) < SAMPLES:
            self.urls.append((url, remark))


class Tally:
    def __init__(self, search: SearchData | None, has_depths: bool) -> None:
        self._search, self._has_depths = search, has_depths
        self.rows = self.unmeasured = 0
        self.missing, self.outdated, self.undated = Sample(), Sample(), Sample()
        self.orphans, self.deep, self.not_indexed = Sample(), Sample(), Sample()
        self.depths: Counter[int] = Counter()
        self.reached_locales: set[str] = set()
        self.locales: set[str] = set()
        self._statuses: Counter[tuple[str, str, str, Status]] = Counter()

    def counting(self, rows: Iterable[tuple[PageRow, Versions]]) -> Iterator[PageRow]:
        for row, versions in rows:
            self.rows += 1
            if row.missing and row.locale == versions.original:
                self.missing.add(row.url, f"not in {row.missing}")
            if row.outdated:
                self.outdated.add(row.url, _both_dates(row, versions))
            if not row.lastmod:
                self.undated.add(row.url)
            if self._has_depths:
                self._count_depth(row)
            if self._search:
                status = self._search.status(row.url)
                self._statuses[row.sitemap, row.section, row.locale, status] += 1
                if status is Status.NOT_INDEXED:
                    self.not_indexed.add(row.url, row.search_status)
            yield row

    def statuses(self) -> dict[str, list[tuple[str, Counter[Status]]]]:
        """Count the statuses by sitemap, section and locale, with the most problems first."""
        tables = {}
        for at, heading in enumerate(("Sitemap", "Section", "Locale")):
            groups: dict[str, Counter[Status]] = defaultdict(Counter)
            for (*names, status), number in self._statuses.items():
                groups[str(names[at])][Status(status)] += number
            groups.pop("", None)
            tables[heading] = sorted(groups.items(), key=lambda group: _urgency(group[1]))
        return tables

    @property
    def in_exports(self) -> int:
        return sum(n for (*_, status), n in self._statuses.items() if status is not Status.UNKNOWN)

    def _count_depth(self, row: PageRow) -> None:
        if row.inbound is None:
            self.unmeasured += 1
            return
        self.locales.add(row.locale)
        if row.depth is None:
            remark = f"linked only from {count(row.inbound, 'other orphan')}" if row.inbound else ""
            self.orphans.add(row.url, remark)
            return
        self.depths[row.depth] += 1
        self.reached_locales.add(row.locale)
        if row.depth > DEEP:
            self.deep.add(row.url, f"{row.depth} clicks")


def _both_dates(row: PageRow, versions: Versions) -> str:
    end = 10 if row.lastmod[:10] != versions.date[:10] else None
    return f"{row.lastmod[:end]}; {versions.original} has {versions.date[:end]}"


def _urgency(counts: Counter[Status]) -> tuple[int, int, int]:
    return -counts[Status.NOT_INDEXED], counts[Status.UNKNOWN] - counts.total(), -counts.total()
