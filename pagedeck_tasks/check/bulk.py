"""Checks a plain sitemap by whole columns, which is faster than entry by entry."""

from collections import defaultdict, deque
from datetime import UTC, datetime
from functools import cache
from operator import getitem, itemgetter

from pagedeck_tasks.base.urls import are_exact, exact_url
from pagedeck_tasks.check.balance import shares_of
from pagedeck_tasks.check.entries import is_valid_lastmod, location_faults, tag_faults
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.check.readers import CACHED_BYTES, Child, Contents
from pagedeck_tasks.network.bodies import digests_of, unpack
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import UnreadableFile
from pagedeck_tasks.protocol.robots import RobotsTxt
from pagedeck_tasks.read.columns import Columns, Endings, columns_of
from pagedeck_tasks.read.crawl import SitemapFile, open_file


class BulkReader:
    """Gives the result of `Reader` for a plain file whose only findings are tags or locations.

    It tests whole columns, and returns None if one may hold a fault. A new rule in `EntryChecks`
    needs a test here too, unless `columns_of` refuses all that the rule could find.
    """

    def __init__(self) -> None:
        self._robots, self._link_sets = cache(RobotsTxt), _LinkSetsByText()

    def read(self, child: Child, findings: Findings) -> Contents | None:
        try:
            with open_file(child.path) as body:
                layers = unpack(body.stream, limits.FILE_BYTES)
        except UnreadableFile:
            return None
        columns = columns_of(layers[-1])
        if columns is None or not self._are_valid(columns, child):
            return None
        if self._link_sets.size > CACHED_BYTES:
            self._link_sets = _LinkSetsByText()
        urls = columns.locs
        try:
            link_sets = list(map(self._link_sets.__getitem__, columns.endings))
            balance = sum(map(getitem, map(itemgetter(1), link_sets), urls))
        except KeyError:  # The links are not plain, or an entry is not among its own.
            return None
        # The URLs that are among their own links were tested with those.
        unlinked = [url for url, (tags, _) in zip(urls, link_sets, strict=True) if not tags]
        if not _are_normalized(unlinked):
            return None
        if self._link_sets.has_tag_faults:
            for url, (tags, _) in zip(urls, link_sets, strict=True):
                for kind, detail in tag_faults(tags):
                    findings.add(kind, child.name, url, detail)
        for kind, url in location_faults(urls, child.url, child.origin):
            findings.add(kind, child.name, url)
        size, digests = len(layers[-1]), digests_of(layers)
        file = SitemapFile(child.url, complete=True, count=len(urls), size=size, digests=digests)
        return Contents(file, urls, [], balance)

    def _are_valid(self, columns: Columns, child: Child) -> bool:
        for group in self._robots(child.robots).closed:
            paths = [url.removeprefix(child.origin) for url in columns.locs]
            if not all(map(group.allows, paths)):
                return False
        are_urls = are_exact(columns.images) or all(map(exact_url, columns.images))
        return are_urls and _are_valid_dates(columns.dates)


class _LinkSetsByText(dict[bytes, tuple[tuple[str, ...], dict[str, int]]]):
    """Maps the ending of an entry to its tags, and to its URLs' shares of the checksum."""

    def __init__(self) -> None:
        self.size, self.has_tag_faults, self._endings = 0, False, Endings()

    def __missing__(self, ending: bytes) -> tuple[tuple[str, ...], dict[str, int]]:
        links = self._endings.links_in(ending)
        if links is None or not _are_normalized(links[1]):
            raise KeyError(ending)
        tags, urls = links
        self.size += len(ending)
        self.has_tag_faults |= bool(tag_faults(tags))
        found = self[ending] = tags, shares_of(urls) if urls else defaultdict(int)
        return found


def _are_normalized(urls: list[str]) -> bool:
    return are_exact(urls) or list(map(exact_url, urls)) == urls


def _are_valid_dates(dates: list[str]) -> bool:
    """Check days and times in UTC. Their texts sort by time, so the two extremes are enough."""
    try:
        deque(map(datetime.fromisoformat, dates), maxlen=0)
    except ValueError:
        return False
    now = datetime.now(UTC)
    return not dates or all(is_valid_lastmod(each, now) for each in (min(dates), max(dates)))
