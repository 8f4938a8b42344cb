"""Reads and checks one sitemap: entry by entry, or in bulk if its form allows that."""

import os
from collections import defaultdict, deque
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from operator import getitem, itemgetter
from typing import NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.urls import are_exact, exact_url
from pagedeck_tasks.check.entries import (
    CrawledHost,
    EntryChecks,
    is_valid_lastmod,
    location_faults,
    tag_faults,
)
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.check.links import LinkSets, Listing
from pagedeck_tasks.network.bodies import digests_of, unpack
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import UnreadableFile
from pagedeck_tasks.protocol.robots import RobotsTxt
from pagedeck_tasks.read.crawl import Folder, SitemapFile, open_file, read_sitemap
from pagedeck_tasks.read.parser import Columns, Endings, Parser, columns_of

CACHED_BYTES = 48 * limits.MIB
"""How much of the links' text a reader keeps from one file to the next."""


class Child(NamedTuple):
    """A sitemap that an index names, with everything else that its findings depend on."""

    url: str
    folder: Folder
    origin: str
    robots: bytes

    @property
    def name(self) -> str:
        return self.folder.name_of(self.url)

    @property
    def path(self) -> str:
        return os.path.join(self.folder.root, self.name)


class Contents(NamedTuple):
    """What the rules between files need of one file."""

    file: SitemapFile
    pages: list[str]
    articles: list[str]
    """The URLs of a file that holds nothing but news. Such a file has no `pages`."""
    balance: int
    """The file's part of the checksum: see `shares_of`."""


class Reader:
    """Applies every rule to each entry of any file. What files share is computed once."""

    def __init__(self) -> None:
        self._parser, self._link_sets = Parser(memory=CACHED_BYTES), LinkSets()
        self._robots, self._shares = cache(RobotsTxt), cache(shares_of)

    def listings(self, child: Child, findings: Findings) -> tuple[SitemapFile, list[Listing]]:
        file = read_sitemap(child.url, child.folder.open_all([child.url])[0], self._parser)
        host = CrawledHost(child.origin, self._robots(child.robots))
        return file, EntryChecks(findings, host, self._link_sets).check(file, child.name)

    def read(self, child: Child, findings: Findings) -> Contents:
        file, listings = self.listings(child, findings)
        urls = [url for url, _, _ in listings]
        # An entry that is not among its own links has a finding, which overrides the checksum.
        balance = sum(self._shares(links.urls).get(url, 0) for url, links, _ in listings)
        if all(is_news and not links.urls for _, links, is_news in listings):
            return Contents(file, [], urls, balance)
        return Contents(file, urls, [], balance)


def shares_of(urls: Iterable[str]) -> dict[str, int]:
    """Map each URL of a set of links to what its entry adds to a checksum over all files.

    A set of links has a weight, which is its digest. The first of its pages adds that weight once
    for each other page, and each of those subtracts it. So if no URL is repeated, the sum is 0 only
    if every page of every set is listed with that same set: every link is returned.
    """
    members = sorted(set(urls))
    weight = int.from_bytes(blake3("\n".join(members).encode()).digest(16))
    shares = dict.fromkeys(members, -weight)
    if members:
        shares[members[0]] = weight * (len(members) - 1)
    return shares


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
