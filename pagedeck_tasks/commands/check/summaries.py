"""A sitemap is parsed once. Its summary then stands for it, for as long as it keeps its digest."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.digests import FileDigest, examine, stat_key, still_holds
from pagedeck_tasks.base.kinds import Kind
from pagedeck_tasks.base.robots import RobotsTxt
from pagedeck_tasks.base.state import State
from pagedeck_tasks.base.terminal import progress
from pagedeck_tasks.base.workers import in_processes, in_threads, without_collector
from pagedeck_tasks.config.names import shard_in
from pagedeck_tasks.judge.entries import EntryJudge, Host
from pagedeck_tasks.judge.findings import Findings, Saved
from pagedeck_tasks.judge.links import LinkSet, LinkSets, Listing
from pagedeck_tasks.read.crawl import Folder, SitemapFile, read_sitemap
from pagedeck_tasks.read.parser import Parser, Problem, Unreadable

_WORTH_PROCESSES = 16 << 20


class Child(NamedTuple):
    """This is a sitemap that an index names, with all else that its findings depend on."""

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


class Summary(NamedTuple):
    stat_key: int
    entries: int
    size: int
    digests: list[str]
    error: tuple[str, str] | None
    findings: Saved
    balance: int
    """The balances of all files add up to 0 if every link is returned: see `_balance`."""
    listed: str
    """This names the note that holds its URLs: those of pages, and those of news articles."""

    def as_file(self, url: str) -> SitemapFile:
        error = Unreadable(Problem[self.error[0]], self.error[1]) if self.error else None
        return SitemapFile(
            url,
            complete=not error,
            error=error,
            count=self.entries,
            size=self.size,
            digests=self.digests,
        )


def summaries_of(state: State, children: list[Child], parallel: bool) -> dict[Child, Summary]:
    robots = {each: blake3(each).hexdigest() for each in {child.robots for child in children}}
    keys = {child: f"{child.url} {child.name} {robots[child.robots]}" for child in children}
    memo = state.recall("summaries") or {}
    found = _unchanged({c: Summary(*memo[key]) for c, key in keys.items() if key in memo})
    groups = _groups([child for child in children if child not in found])
    sizes = (_status(child.path) for group in groups for child in group)
    spread = parallel and sum(each.st_size for each in sizes if each) > _WORTH_PROCESSES
    with progress("Reading sitemaps", len(children) - len(found), "file") as advance:
        results = (in_processes if spread else map)(partial(_summarize, state), groups)
        for group, summaries in zip(groups, results, strict=True):
            found.update(zip(group, summaries, strict=True))
            advance(len(group))
    # A date that lies ahead is a finding only until it comes.
    lasting = (c for c in children if Kind.BAD_LASTMOD.name not in found[c].findings)
    state.remember("summaries", {keys[child]: found[child] for child in lasting})
    with suppress(OSError):
        for name in set(state.names("listed")) - {each.listed for each in found.values()}:
            state.forget(name)
    return {child: found[child] for child in children}


class Reader:
    """This parses and judges files, and works out only once what they have in common."""

    def __init__(self) -> None:
        self._parser, self._link_sets = Parser(memory=48 << 20), LinkSets()
        self._robots = cache(RobotsTxt)

    def read(self, child: Child, findings: Findings) -> tuple[SitemapFile, list[Listing]]:
        file = read_sitemap(child.url, child.folder.open_all([child.url])[0], self._parser)
        judge = EntryJudge(
            findings, Host(child.origin, self._robots(child.robots)), self._link_sets
        )
        return file, judge.judge(file, child.name)


def urls_in(listings: list[Listing]) -> tuple[list[str], list[str]]:
    """Return the URLs of a file's pages and articles. Only a file of nothing but news has those."""
    urls = [url for url, _, _ in listings]
    is_news = all(is_news and not links.urls for _, links, is_news in listings)
    return ([], urls) if is_news else (urls, [])


def _unchanged(known: dict[Child, Summary]) -> dict[Child, Summary]:
    def rehashed(child: Child) -> Summary | None:
        with suppress(OSError):
            now = os.path.isfile(child.path) and examine(child.path)
            if now and now.digest == known[child].digests[0]:
                return known[child]._replace(stat_key=now.stat_key)
        return None

    known = {child: each for child, each in known.items() if not each.error}
    found = {c: s for c, s in known.items() if still_holds(c.path, FileDigest("", s.stat_key))}
    doubtful = [child for child in known if child not in found]
    hashed = zip(doubtful, in_threads("Verifying sitemaps", rehashed, doubtful), strict=True)
    return found | {child: each for child, each in hashed if each}


def _groups(children: list[Child]) -> list[list[Child]]:
    """The same shard of each locale has the same links, so one reader should take them all."""
    by_shard = defaultdict(list)
    for child in children:
        by_shard[shard_in(child.url.removeprefix(f"{child.folder.base_url}/"))].append(child)
    parts = 1 if len(by_shard) >= (cores := os.cpu_count() or 1) else cores
    return [own[at::parts] for own in by_shard.values() for at in range(min(parts, len(own)))]


@without_collector()
def _summarize(state: State, children: list[Child]) -> list[Summary]:
    reader, weigh, summaries = Reader(), cache(_weight), []
    for child in children:
        findings, now = Findings(), time.time_ns()
        key = stat_key(status, now) if (status := _status(child.path)) else 0
        file, listings = reader.read(child, findings)
        error = (file.error.problem.name, file.error.detail) if file.error else None
        listed = state.try_save("listed/", list(map("\n".join, urls_in(listings))))
        facts = file.count, file.size, file.digests, error, findings.saved()
        summaries.append(Summary(key, *facts, sum(_balance(listings, weigh)), listed))
    return summaries


def _balance(
    listings: Sequence[Listing], weigh: Callable[[LinkSet], tuple[int, str, int]]
) -> Iterator[int]:
    """Yield each entry's share of a checksum, by which the links between files are judged.

    A set of links has a weight, which is its digest. The first of its pages adds that weight once
    for each other page, and those each take it away. So if no URL is repeated, the sum is 0 only
    where every page of every set is listed with that very set.
    """
    for url, links, _ in listings:
        if links.urls:
            weight, first, others = weigh(links)
            yield weight * others if url == first else -weight


def _weight(links: LinkSet) -> tuple[int, str, int]:
    urls = sorted(set(links.urls))
    return int.from_bytes(blake3("\n".join(urls).encode()).digest(16)), urls[0], len(urls) - 1


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except (OSError, ValueError):
        return None
