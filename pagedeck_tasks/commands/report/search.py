"""Matches the URLs of Search Console's exports with the listed ones."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from pagedeck_tasks.base.text import count
from pagedeck_tasks.commands.search_console.exports import Crawl, Export, Status

MOST_ROWS = 1000
"""Search Console exports no more rows of a table than this."""

Cells = tuple[str, str, int | None, int | None]
"""A URL's status, last crawl, clicks and impressions."""


class Known(NamedTuple):
    """What all exports together say about one URL."""

    url: str
    status: Status
    reason: str = ""
    last_crawled: str = ""
    clicks: int | None = None
    impressions: int | None = None

    @property
    def cells(self) -> Cells:
        return self.reason or self.status.value, self.last_crawled, self.clicks, self.impressions


_UNKNOWN = Known("", Status.UNKNOWN)


class SearchData:
    """Google gives each spelling of an address its own status, so only equal URLs match."""

    def __init__(self, exports: list[Export]) -> None:
        self.exports = exports
        self._known = {key: Known(*crawl) for key, crawl in _latest_crawls(exports).items()}
        self._listed: set[str] = set()
        for export in exports:
            self._add_traffic(export)

    def cells(self, url: str) -> Cells:
        """Return the columns of a listed URL, and remember that it is listed."""
        if (key := _key(url)) in self._known:
            self._listed.add(key)
        return self._known.get(key, _UNKNOWN).cells

    def status(self, url: str) -> Status:
        return self._known.get(_key(url), _UNKNOWN).status

    def unlisted(self) -> list[Known]:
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
            elif len(urls) == MOST_ROWS and not export.total:
                extent += ", the most that an export holds"
            yield export, f"It names {extent}, of which the sitemaps list {listed:,}."

    def _add_traffic(self, export: Export) -> None:
        """Add links to parts of a page to that page. A later export replaces an earlier one."""
        totals: dict[str, Counter[str]] = defaultdict(Counter)
        for url, clicks, impressions in export.traffic:
            totals[url.partition("#")[0]].update(clicks=clicks, impressions=impressions)
        for url, total in totals.items():
            known = self._known.get(_key(url), Known(url, Status.UNSTATED))
            if known.status is Status.UNSTATED and total["impressions"]:
                known = known._replace(status=Status.SEEN)
            known = known._replace(clicks=total["clicks"], impressions=total["impressions"])
            self._known[_key(url)] = known


def _latest_crawls(exports: list[Export]) -> dict[str, Crawl]:
    """Where exports disagree, the later crawl wins, and then the later export."""
    dated = [(crawl, export.day) for export in exports for crawl in export.crawls]
    dated.sort(
        key=lambda each: (each[0].status is not Status.UNSTATED, each[0].last_crawled, each[1])
    )
    return {_key(crawl.url): crawl for crawl, _ in dated}


def _key(url: str) -> str:
    """An export may have decoded its URLs, and a sitemap may give a bare origin."""
    if url.count("/") == 2:
        return f"{url}/"
    return unquote(url, errors="surrogateescape") if "%" in url else url
