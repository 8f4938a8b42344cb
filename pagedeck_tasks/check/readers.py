"""Reads and checks one sitemap of any form, entry by entry. `check.bulk` is the fast path."""

import os
from functools import cache
from typing import NamedTuple

from pagedeck_tasks.check.balance import shares_of
from pagedeck_tasks.check.entries import EntryChecks, Host
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.check.links import LinkSets, Listing
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.robots import RobotsTxt
from pagedeck_tasks.read.crawl import Folder, SitemapFile, read_sitemap
from pagedeck_tasks.read.parser import Parser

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
    """The file's part of the checksum in `check.balance`."""


class Reader:
    """Applies every rule to each entry of any file. What files share is computed once."""

    def __init__(self) -> None:
        self._parser, self._link_sets = Parser(memory=CACHED_BYTES), LinkSets()
        self._robots, self._shares = cache(RobotsTxt), cache(shares_of)

    def listings(self, child: Child, findings: Findings) -> tuple[SitemapFile, list[Listing]]:
        file = read_sitemap(child.url, child.folder.open_all([child.url])[0], self._parser)
        host = Host(child.origin, self._robots(child.robots))
        return file, EntryChecks(findings, host, self._link_sets).check(file, child.name)

    def read(self, child: Child, findings: Findings) -> Contents:
        file, listings = self.listings(child, findings)
        urls = [url for url, _, _ in listings]
        # An entry that is not among its own links has a finding, which overrides the checksum.
        balance = sum(self._shares(links.urls).get(url, 0) for url, links, _ in listings)
        if all(is_news and not links.urls for _, links, is_news in listings):
            return Contents(file, [], urls, balance)
        return Contents(file, urls, [], balance)
