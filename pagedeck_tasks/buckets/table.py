"""Plans the buckets of a large table that have changed, and takes the others from the cache.

Where buckets affect each other, or there is a fault, the table is read whole instead. So the
result and every message are the same either way.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

from pagedeck_tasks.base.dates import has_passed
from pagedeck_tasks.base.store import Cache, Store
from pagedeck_tasks.base.workers import in_processes, progress
from pagedeck_tasks.buckets.blobs import StoredBlobs, facts_in
from pagedeck_tasks.buckets.bucket import Bucket, Planned, plan_bucket
from pagedeck_tasks.buckets.chunks import Chunk, read_chunk, spans_of
from pagedeck_tasks.buckets.rows import Indivisible
from pagedeck_tasks.buckets.urls import has_repeats
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.listing import Remarks, by_row
from pagedeck_tasks.pages.model import Listings, Omission, Omit, Pages
from pagedeck_tasks.plan.blobs import Blob, MissingBlob
from pagedeck_tasks.plan.parts import Part
from pagedeck_tasks.sources.sources import Sources
from pagedeck_tasks.sources.table.source import FileSource

_A = TypeVar("_A")
_B = TypeVar("_B")


class Buckets(NamedTuple):
    table: str
    """The digest of the table."""
    chunks: dict[str, Chunk]
    planned: dict[str, Planned]
    """Empty if the table must be read whole."""

    @property
    def parts(self) -> dict[str, Part]:
        return {digit: each.part for digit, each in self.planned.items() if each.part.pieces}

    def facts(self) -> Iterator[Blob]:
        yield from (blob for each in self.chunks.values() for blob in each.blobs())
        yield from (blob for each in self.planned.values() for blob in each.facts)

    def remarks(self, config: Config) -> Remarks:
        own = [each.remarks for each in self.planned.values()]
        findings = by_row(finding for each in own for finding in each.findings)
        unused = {
            key: [p for p in patterns if all(p in each.unused[key] for each in own)]
            for key, patterns in config.patterns.items()
        }
        return Remarks(findings, unused, any(each.has_dates for each in own))

    def outline(self, config: Config, store: Store) -> Listings:
        """Return listings that have only the pages which are left out."""
        times = (each.valid_until for each in self.planned.values())
        valid_until = min(filter(None, times), default="")
        listings = {code: Pages({}, valid_until=valid_until) for code in config.locales}
        for each in self.planned.values():
            for code, path, kind, *details in json.loads(facts_in(store).get(each.omissions)):
                listings[code].omissions[path] = Omission(Omit[kind], *details)
        return listings


BUCKETS = Cache("buckets", Buckets)


def plan_in_buckets(
    config: Config, store: Store, sources: Sources, blobs: StoredBlobs, parallel: bool, reuse: bool
) -> Buckets | None:
    """Return None if the table must be read whole."""
    table = sources.table
    assert isinstance(table, FileSource), "only a file is cut into chunks"
    planner = _Planner(config, store, blobs, parallel)

    def refresh(last: Buckets | None) -> Buckets:
        known = planner.usable(last if reuse else None)
        if last and known == last and last.table == table.fingerprint():
            return last
        try:
            found = planner.update(known)._replace(table=table.fingerprint())
        except Indivisible:
            found = Buckets(table.fingerprint(), {}, {})
        found = Buckets("", {}, {}) if table.has_changed() else found
        facts_in(store).keep_only(found.facts())
        return found

    found = store.update(BUCKETS, [config.digest, *sources.fingerprint()[1:]], refresh)
    return found if found.planned else None


class _Planner:
    def __init__(self, config: Config, store: Store, blobs: StoredBlobs, parallel: bool) -> None:
        self._config, self._store, self._parallel = config, store, parallel
        self._blobs, self._facts = blobs, facts_in(store)

    def usable(self, last: Buckets | None) -> Buckets:
        """Return what the cache still has of the last result."""
        last = last or Buckets("", {}, {})
        planned = {
            digit: each
            for digit, each in last.planned.items()
            if self._blobs.exist(each.part.blobs()) and self._facts.is_whole(each.facts)
            if not has_passed(each.valid_until)
        }
        return last._replace(planned=planned)

    def update(self, known: Buckets) -> Buckets:
        try:
            return self._update(known)
        except MissingBlob:
            return self._update(known._replace(chunks={}))

    def _update(self, known: Buckets) -> Buckets:
        config, store = self._config, self._store
        header, spans = spans_of(config)
        new = list({span.name: span for span in spans if span.name not in known.chunks}.values())
        read = self._map("Reading routes", partial(read_chunk, config, store, header), new)
        chunks = known.chunks | dict(zip((span.name for span in new), read, strict=True))
        buckets = _buckets([chunks[span.name] for span in spans])
        planned = {
            each.digit: last
            for each in buckets
            if (last := known.planned.get(each.digit)) and last.is_of(each)
        }
        changed = [each for each in buckets if each.digit not in planned]
        kept = [each.urls for each in planned.values()]
        results = self._map("Planning", partial(plan_bucket, config, store), changed)
        for bucket, result in zip(changed, results, strict=True):
            self._blobs.whole.update(blob.digest for blob in result.part.blobs())
            planned[bucket.digit] = result
        if has_repeats([planned[each.digit].urls for each in changed], kept, self._facts):
            raise Indivisible
        unmatched = [set(each.unmatched) for each in planned.values()]
        if unmatched and set.intersection(*unmatched):
            raise Indivisible
        if len({each.day_first for each in planned.values()}) > 1:
            raise Indivisible
        return Buckets("", {s.name: chunks[s.name] for s in spans}, dict(sorted(planned.items())))

    def _map(self, label: str, work: Callable[[_A], _B | None], items: list[_A]) -> Iterator[_B]:
        run = in_processes if self._parallel and len(items) > 2 else map
        with progress(label, len(items), "part") as advance:
            for result in run(work, items):
                if result is None:
                    raise Indivisible
                advance(1)
                yield result


def _buckets(chunks: list[Chunk]) -> list[Bucket]:
    shares, lines = defaultdict(list), 0
    for chunk in chunks:
        for digit, share in chunk.shares.items():
            shares[digit].append((share, lines))
        lines += chunk.lines
    if len({chunk.is_unquoted for chunk in chunks}) > 1:
        raise Indivisible
    return [Bucket(digit, own) for digit, own in sorted(shares.items())]
