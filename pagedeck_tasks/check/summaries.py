"""A sitemap is parsed once. Its summary then stands for it, for as long as it keeps its digest."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.digests import FileDigest, examine, is_unchanged, present_stat_key
from pagedeck_tasks.base.store import Cache, Record, Store, encode
from pagedeck_tasks.base.terminal import progress
from pagedeck_tasks.base.workers import gc_disabled, in_processes, in_threads
from pagedeck_tasks.check.entries import EntryChecks, Host
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.check.links import LinkSet, LinkSets, Listing
from pagedeck_tasks.config.names import shard_in
from pagedeck_tasks.inventory.crawl import Folder, SitemapFile, read_sitemap
from pagedeck_tasks.inventory.parser import Parser
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.protocol.robots import RobotsTxt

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
    error: Diagnostic | None
    findings: list[Diagnostic]
    balance: int
    """The balances of all files add up to 0 if every link is returned: see `_balance`."""
    listed: str
    """This names the note that holds its URLs: those of pages, and those of news articles."""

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


LISTED = Record("listed", list[str])
_SUMMARIES = Cache("summaries", dict[str, Summary])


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
    store.prune(LISTED.name, {each.listed for each in by_key.values()})
    return {child: by_key[keys[child]] for child in children}


class Reader:
    """This parses and judges files, and works out only once what they have in common."""

    def __init__(self) -> None:
        self._parser, self._link_sets = Parser(memory=48 << 20), LinkSets()
        self._robots = cache(RobotsTxt)

    def read(self, child: Child, findings: Findings) -> tuple[SitemapFile, list[Listing]]:
        file = read_sitemap(child.url, child.folder.open_all([child.url])[0], self._parser)
        checks = EntryChecks(
            findings, Host(child.origin, self._robots(child.robots)), self._link_sets
        )
        return file, checks.check(file, child.name)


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

    # A date in the future is a finding only until it comes.
    known = {c: each for c, each in known.items() if not (each.error or each.has(Kind.BAD_LASTMOD))}
    found = {c: s for c, s in known.items() if is_unchanged(c.path, FileDigest("", s.stat_key))}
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


@gc_disabled()
def _summarize(store: Store, children: list[Child]) -> list[Summary]:
    reader, weigh, summaries = Reader(), cache(_weight), []
    for child in children:
        findings, key = Findings(), present_stat_key(child.path)
        file, listings = reader.read(child, findings)
        listed = encode(LISTED, list(map("\n".join, urls_in(listings))))
        with suppress(OSError):
            store.save_encoded(LISTED.named(listed.digest).name, listed)
        facts = file.count, file.size, file.digests, file.error, findings.all()
        summaries.append(Summary(key, *facts, sum(_balance(listings, weigh)), listed.digest))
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
