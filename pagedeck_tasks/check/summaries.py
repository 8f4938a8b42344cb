"""Reads each sitemap once, and caches a summary of it for as long as its digest is the same."""

import os
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NamedTuple

from blake3 import blake3
from stringzilla import hash as stable_hash

from pagedeck_tasks.base.blobs import blob_digest
from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.files import FileDigest, file_digest, is_unchanged, present_stat_key
from pagedeck_tasks.base.store import Cache, Record, Store
from pagedeck_tasks.base.workers import gc_disabled, in_processes, in_threads, progress
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.check.readers import Child, Contents, Reader
from pagedeck_tasks.config.model import shard_in
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.read.crawl import SitemapFile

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
    listed: str
    """The name of the records that hold its URLs: see `save_urls`."""

    def has(self, kind: Kind) -> bool:
        return any(each.kind == kind for each in self.findings)

    def as_file(self, url: str) -> SitemapFile:
        return SitemapFile(
            url,
            complete=not self.error,
            error=self.error,
            count=self.entries,
            size=self.size,
            digests=self.digests,
        )


_SUMMARIES = Cache("summaries", dict[str, FileSummary], version=2)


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
            for group, summaries in zip(
                groups, run(partial(_summarize, store), groups), strict=True
            ):
                found.update(zip(group, summaries, strict=True))
                advance(len(group))
        return {keys[child]: found[child] for child in children}

    by_key = store.update(_SUMMARIES, (), refresh)
    prune_urls(store, {each.listed for each in by_key.values()})
    return {child: by_key[keys[child]] for child in children}


def _unchanged(known: dict[Child, FileSummary]) -> dict[Child, FileSummary]:
    def rehashed(child: Child) -> FileSummary | None:
        with suppress(OSError):
            last, is_compressed = known[child], len(known[child].digests) > 1
            if not (is_compressed or os.path.getsize(child.path) == last.size):
                return None
            now = os.path.isfile(child.path) and file_digest(child.path)
            if now and now.digest == last.digests[0]:
                return last._replace(stat_key=now.stat_key)
        return None

    # A date in the future is a finding only until it comes.
    known = {c: each for c, each in known.items() if not (each.error or each.has(Kind.BAD_LASTMOD))}
    found = {c: s for c, s in known.items() if is_unchanged(c.path, FileDigest("", s.stat_key))}
    doubtful = [child for child in known if child not in found]
    hashed = zip(doubtful, in_threads("Verifying sitemaps", rehashed, doubtful), strict=True)
    return found | {child: each for child, each in hashed if each}


def _groups(children: list[Child]) -> list[list[Child]]:
    """Group the files by shard, since the same shard of each locale has the same links."""
    by_shard = defaultdict(list)
    for child in children:
        by_shard[shard_in(child.url.removeprefix(f"{child.folder.base_url}/"))].append(child)
    parts = 1 if len(by_shard) >= (cores := os.cpu_count() or 1) else cores
    return [own[at::parts] for own in by_shard.values() for at in range(min(parts, len(own)))]


@gc_disabled()
def _summarize(store: Store, children: list[Child]) -> list[FileSummary]:
    from pagedeck_tasks.check.readers import BulkReader

    in_bulk, by_entry, summaries = BulkReader(), Reader(), []
    for child in children:
        findings, key = Findings(), present_stat_key(child.path)
        contents = in_bulk.read(child, findings) or by_entry.read(child, findings)
        file = contents.file
        facts = file.count, file.size, file.digests, file.error, findings.all()
        summaries.append(FileSummary(key, *facts, contents.balance, save_urls(store, contents)))
    return summaries


_URLS = Record("listed", list[str])
# The version changes if a release of the library computes other hashes.
_HASHES = Record("hashed", list[str], version=stable_hash("https://example.com/" * 9))
_DISJOINT = Cache("disjoint-files", list[str])


def save_urls(store: Store, contents: Contents) -> str:
    """Save a file's URLs and their hashes, and return the name of both records."""
    lists = contents.pages, contents.articles
    texts = ["\n".join(each) for each in lists]
    name = blob_digest("\0".join(texts).encode(errors="replace"))
    with suppress(OSError):
        store.save(_URLS.named(name), texts)
        store.save(_HASHES.named(name), [_hashed(each).tobytes().hex() for each in lists])
    return name


def prune_urls(store: Store, kept: set[str]) -> None:
    for record in (_URLS, _HASHES):
        store.prune(record.name, kept)


class ListedUrls:
    """The URLs of a site's files. A file whose record is lost is read again."""

    def __init__(self, store: Store, names: dict[Child, str]) -> None:
        """`names` maps each file to the name that `save_urls` returned."""
        self._store, self._names = store, names

    def of(self, child: Child) -> list[list[str]]:
        """Return the URLs of a file's pages, and those of its news articles."""
        if texts := self._store.load(_URLS.named(self._names[child])):
            return [text.splitlines() for text in texts]
        return self._read_again(child)

    def count_if_unique(self) -> int | None:
        """Return the number of URLs, or None if one may be repeated.

        Only files with new URLs are compared with the others. An article may also be a page.
        """
        count = None

        def refresh(disjoint: list[str] | None) -> list[str]:
            nonlocal count
            # Of two files with the same URLs, only the first counts as known.
            known, old, new = set(disjoint or ()), list[Child](), list[Child]()
            for child, name in self._names.items():
                (old if name in known else new).append(child)
                known.discard(name)
            count = self._count(old, new)
            return [self._names[child] for child in (old if count is None else self._names)]

        self._store.update(_DISJOINT, (), refresh)
        return count

    def _count(self, old: list[Child], new: list[Child]) -> int | None:
        """Count by hashes. Two URLs with the same hash only cause a closer look."""
        new_pages, pages, articles = set[int](), list["array[int]"](), list[int]()
        for own_pages, own_articles in self._hashes(new):
            new_pages.update(own_pages)
            pages.append(own_pages)
            articles += own_articles
        if len(new_pages) < sum(map(len, pages)):
            return None
        for own_pages, own_articles in self._hashes(old):
            if new_pages and not new_pages.isdisjoint(own_pages):
                return None
            pages.append(own_pages)
            articles += own_articles
        if len(only_articles := set(articles)) < len(articles):
            return None
        if only_articles:
            only_articles.difference_update(chain.from_iterable(pages))
        return sum(map(len, pages)) + len(only_articles)

    def _hashes(self, children: list[Child]) -> Iterator[list["array[int]"]]:
        for child in children:
            if texts := self._store.load(_HASHES.named(self._names[child])):
                yield [array("Q", bytes.fromhex(text)) for text in texts]
            else:
                yield list(map(_hashed, self._read_again(child)))

    def _read_again(self, child: Child) -> list[list[str]]:
        contents = Reader().read(child, Findings())
        save_urls(self._store, contents)
        return [contents.pages, contents.articles]


def _hashed(urls: Iterable[str]) -> "array[int]":
    return array("Q", map(stable_hash, urls))
