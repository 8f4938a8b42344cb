"""Reads each sitemap once, and caches a summary of it for as long as its digest is the same."""

import os
from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.files import FileDigest, file_digest, is_unchanged, present_stat_key
from pagedeck_tasks.base.store import Cache, Store
from pagedeck_tasks.base.workers import gc_disabled, in_processes, in_threads, progress
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.check.listed import prune_urls, save_urls
from pagedeck_tasks.check.readers import Child, Reader
from pagedeck_tasks.config.model import shard_in
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.read.crawl import SitemapFile

_WORTH_PROCESSES = 16 << 20


class Summary(NamedTuple):
    stat_key: int
    entries: int
    size: int
    digests: list[str]
    error: Diagnostic | None
    findings: list[Diagnostic]
    balance: int
    """The balances of all files add up to 0 if every link is returned: see `check.balance`."""
    listed: str
    """The name of the records that hold its URLs: see `check.listed`."""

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


_SUMMARIES = Cache("summaries", dict[str, Summary], version=2)


def summaries_of(store: Store, children: list[Child], parallel: bool) -> dict[Child, Summary]:
    robots = {each: blake3(each).hexdigest() for each in {child.robots for child in children}}
    keys = {child: f"{child.url} {child.name} {robots[child.robots]}" for child in children}

    def refresh(last: dict[str, Summary] | None) -> dict[str, Summary]:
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


def _unchanged(known: dict[Child, Summary]) -> dict[Child, Summary]:
    def rehashed(child: Child) -> Summary | None:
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
def _summarize(store: Store, children: list[Child]) -> list[Summary]:
    from pagedeck_tasks.check.bulk import BulkReader

    in_bulk, by_entry, summaries = BulkReader(), Reader(), []
    for child in children:
        findings, key = Findings(), present_stat_key(child.path)
        contents = in_bulk.read(child, findings) or by_entry.read(child, findings)
        file = contents.file
        facts = file.count, file.size, file.digests, file.error, findings.all()
        summaries.append(Summary(key, *facts, contents.balance, save_urls(store, contents)))
    return summaries
