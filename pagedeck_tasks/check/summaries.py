"""Reads each sitemap once, and caches a summary of it for as long as its digest is the same."""

import os
from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from io import BytesIO
from itertools import chain
from operator import getitem, itemgetter
from typing import NamedTuple

from blake3 import blake3
from stringzilla import hash as stable_hash

from pagedeck_tasks.base.blobs import Blob, MissingBlob, packed_hashes, shared_hashes
from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.files import FileDigest, is_unchanged, present_stat_key, verified
from pagedeck_tasks.base.store import Cache, Record, Store, StoredBlobs
from pagedeck_tasks.base.urls import are_exact, exact_url, origin_in
from pagedeck_tasks.base.workers import gc_disabled, in_processes, progress
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.check.sitemaps import (
    LinkSets,
    Listed,
    check_entries,
    check_locations,
    is_valid_lastmod,
    tag_faults,
)
from pagedeck_tasks.config.model import shard_in
from pagedeck_tasks.network.bodies import digests_of, unpack
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import Kind, UnreadableFile
from pagedeck_tasks.protocol.robots import RobotsTxt
from pagedeck_tasks.read.crawl import Folder, SitemapFile, open_file, read_sitemap
from pagedeck_tasks.read.parser import Columns, Endings, Parser, columns_of

CACHED_BYTES = 48 * limits.MIB
"""How much of the links' text a reader keeps from one file to the next."""


class Child(NamedTuple):
    """A sitemap that an index names, with everything else that its findings depend on."""

    url: str
    folder: Folder
    robots: bytes
    written: FileDigest | None = None
    """As the build wrote it. While this stat key holds, the file is not hashed again."""

    @property
    def name(self) -> str:
        return self.folder.name_of(self.url)

    @property
    def path(self) -> str:
        return os.path.join(self.folder.root, self.name)


class FileContents(NamedTuple):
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

    def entries(self, child: Child, findings: Findings) -> tuple[SitemapFile, list[Listed]]:
        file = read_sitemap(child.url, partial(open_file, child.path), self._parser)
        robots = self._robots(child.robots)
        return file, check_entries(file, child.name, robots, self._link_sets, findings)

    def read(self, child: Child, findings: Findings) -> FileContents:
        file, entries = self.entries(child, findings)
        urls = [each.url for each in entries]
        # An entry that is not among its own links has a finding, which overrides the checksum.
        balance = sum(self._shares(each.links.urls).get(each.url, 0) for each in entries)
        if all(each.is_news and not each.links.urls for each in entries):
            return FileContents(file, [], urls, balance)
        return FileContents(file, urls, [], balance)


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

    It tests whole columns, and returns None if one may hold a fault. A new rule in `check_entries`
    needs a test here too, unless `columns_of` refuses all that the rule could find.
    """

    def __init__(self) -> None:
        self._robots, self._link_sets = cache(RobotsTxt), _LinkSetsByText()

    def read(self, child: Child, findings: Findings) -> FileContents | None:
        try:
            with open_file(child.path) as body:
                # A buffer of the limit's size would be new memory for each file, which is slow.
                size = min(os.fstat(body.stream.fileno()).st_size, limits.FILE_BYTES)
                layers = unpack(BytesIO(body.stream.read(size + 1)), limits.FILE_BYTES)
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
        check_locations(urls, child.url, child.name, findings)
        known, size = child.written, len(layers[-1])
        is_known = known and not layers[1:] and is_unchanged(child.path, known)
        digests = [known.digest] if known and is_known else digests_of(layers)
        file = SitemapFile(child.url, complete=True, count=len(urls), size=size, digests=digests)
        return FileContents(file, urls, [], balance)

    def _are_valid(self, columns: Columns, child: Child) -> bool:
        origin = origin_in(child.url)
        for group in self._robots(child.robots).closed:
            paths = [url.removeprefix(origin) for url in columns.locs]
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


_WORTH_PROCESSES = 16 << 20


class FileSummary(NamedTuple):
    stat_key: int
    entries: int
    size: int
    digests: list[str]
    error: Diagnostic | None
    findings: list[Diagnostic]
    balance: int
    """The balances of all files add up to 0 if every link is returned: see `shares_of`."""
    urls: Blob
    hashes: Blob
    """The hashes of its URLs. An article's differs from that of the same URL as a page."""
    is_unique: bool
    """Whether each entry has a valid URL that no other in the file has."""
    is_news: bool

    def has(self, kind: Kind) -> bool:
        return any(each.kind == kind for each in self.findings)

    def as_file(self, url: str) -> SitemapFile:
        file = SitemapFile(url, count=self.entries, size=self.size, digests=self.digests)
        file.complete, file.error = not self.error, self.error
        return file


_SUMMARIES = Cache("summaries", dict[str, FileSummary], version=3)
_DISJOINT = Record("cache/disjoint-files", list[str])


def summaries_of(store: Store, children: list[Child], parallel: bool) -> dict[Child, FileSummary]:
    robots = {each: blake3(each).hexdigest() for each in {child.robots for child in children}}
    keys = {child: f"{child.url} {child.name} {robots[child.robots]}" for child in children}

    def refresh(last: dict[str, FileSummary] | None) -> dict[str, FileSummary]:
        found = _unchanged({c: last[key] for c, key in keys.items() if last and key in last})
        groups = _groups([child for child in children if child not in found])
        paths = (child.path for group in groups for child in group)
        size = sum(os.path.getsize(path) for path in paths if os.path.isfile(path))
        run = in_processes if parallel and size > _WORTH_PROCESSES else map
        with progress("Reading sitemaps", len(children) - len(found), "file") as advance:
            for summaries in run(partial(_summarize, store), groups):
                found.update(summaries)
                advance(len(summaries))
        return {keys[child]: found[child] for child in children}

    # Another release of the library may compute other hashes.
    by_key = store.update(_SUMMARIES, stable_hash("https://example.com/" * 9), refresh)
    _blobs(store).keep_only(blob for each in by_key.values() for blob in (each.urls, each.hashes))
    return {child: by_key[keys[child]] for child in children}


def _unchanged(known: dict[Child, FileSummary]) -> dict[Child, FileSummary]:
    def may_hold(child: Child, last: FileSummary) -> bool:
        # A date in the future is a finding only until it comes.
        if last.error or last.has(Kind.BAD_LASTMOD) or not os.path.isfile(child.path):
            return False
        return len(last.digests) > 1 or os.path.getsize(child.path) == last.size

    known = {child: last for child, last in known.items() if may_hold(child, last)}
    files = verified([(c.path, FileDigest(s.digests[0], s.stat_key)) for c, s in known.items()])
    pairs = zip(known.items(), files, strict=True)
    return {child: last._replace(stat_key=file.stat_key) for (child, last), file in pairs if file}


def _groups(children: list[Child]) -> list[list[Child]]:
    """Group the files by shard, since the same shard of each locale has the same links."""
    by_shard = defaultdict(list)
    for child in children:
        by_shard[shard_in(child.url.removeprefix(f"{child.folder.base_url}/"))].append(child)
    parts = 1 if len(by_shard) >= (cores := os.cpu_count() or 1) else cores
    return [own[at::parts] for own in by_shard.values() for at in range(min(parts, len(own)))]


@gc_disabled()
def _summarize(store: Store, children: list[Child]) -> dict[Child, FileSummary]:
    in_bulk, by_entry, summaries = BulkReader(), Reader(), {}
    for child in children:
        findings, key = Findings(), present_stat_key(child.path)
        contents = in_bulk.read(child, findings) or by_entry.read(child, findings)
        summaries[child] = summary_of(store, contents, findings, key)
    return summaries


def summary_of(store: Store, contents: FileContents, findings: Findings, key: int) -> FileSummary:
    (file, pages, articles, balance), blobs = contents, _blobs(store)
    hashes = {*map(stable_hash, pages), *(stable_hash(url, 1) for url in articles)}
    urls = blobs.put_columns("\n".join(pages), "\n".join(articles))
    listed = urls, blobs.put(packed_hashes(hashes)), len(hashes) == file.count, bool(articles)
    facts = file.count, file.size, file.digests, file.error, findings.all(), balance
    return FileSummary(key, *facts, *listed)


def listed_urls(store: Store, child: Child, summary: FileSummary) -> list[list[str]]:
    """Return the URLs of a file's pages, and those of its news articles."""
    try:
        return [text.splitlines() for text in _blobs(store).columns(summary.urls)]
    except MissingBlob:
        return list(Reader().read(child, Findings())[1:3])


def count_if_unique(store: Store, summaries: dict[Child, FileSummary]) -> int | None:
    """Return the number of URLs, or None if one may be repeated.

    Only files with new URLs are compared with the others. Equal hashes only cause a closer look.
    """
    if not all(each.is_unique for each in summaries.values()):
        return None
    hashes = {f"{c.url} {each.hashes.digest}": each.hashes for c, each in summaries.items()}
    with suppress(MissingBlob):
        if not shared_hashes(hashes, set(store.load(_DISJOINT) or ()), _blobs(store)):
            store.try_save(_DISJOINT, list(hashes))
            if not any(each.is_news for each in summaries.values()):
                return sum(each.entries for each in summaries.values())
            # An article may also be listed as a page.
            lists = (urls for each in summaries.items() for urls in listed_urls(store, *each))
            return len(set(map(hash, chain.from_iterable(lists))))
    return None


def _blobs(store: Store) -> StoredBlobs:
    return StoredBlobs(store, "cache/listed")
