"""Plans the buckets of a large table that have changed, and takes the others from the cache.

Where buckets affect each other, or there is a fault, the table is read whole instead. So the
result and every message are the same either way.
"""

import json
from array import array
from functools import partial
from typing import NamedTuple

from pagedeck_tasks.base.dates import has_passed
from pagedeck_tasks.base.diagnostics import InputError
from pagedeck_tasks.base.store import Cache, Store
from pagedeck_tasks.base.terminal import progress
from pagedeck_tasks.base.workers import in_processes
from pagedeck_tasks.buckets.blobs import StoredBlobs
from pagedeck_tasks.buckets.bucket import Planned, facts_in, plan_bucket
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.model import Listings, Pages
from pagedeck_tasks.pages.omissions import Omission, Omit
from pagedeck_tasks.pages.remarks import Remarks
from pagedeck_tasks.plan.parts import Part, digits_of
from pagedeck_tasks.sources.sources import Sources
from pagedeck_tasks.sources.table.buckets import Bucket, BucketedRows, Indivisible
from pagedeck_tasks.sources.table.source import FileSource

WORTH_BUCKETS = 1 << 20
"""A table of fewer bytes is read whole."""


class Buckets(NamedTuple):
    table: str
    """The digest of the table."""
    planned: dict[str, Planned]
    """This is empty if the table must be read whole."""

    @property
    def parts(self) -> dict[str, Part]:
        return {digit: each.part for digit, each in self.planned.items() if each.part.pieces}

    def remarks(self, config: Config) -> Remarks:
        own = [each.remarks for each in self.planned.values()]
        findings = [finding for each in own for finding in each.findings]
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
    """Return None unless the pages come from a large table, and from nothing else."""
    needs_all_pages = config.media.news or config.history or config.lastmod == "content"
    if config.reads_html or config.documents or needs_all_pages or not config.sitemap:
        return None
    if not isinstance(table := sources.table, FileSource) or table.size < WORTH_BUCKETS:
        return None

    facts = facts_in(store)

    def refresh(last: Buckets | None) -> Buckets:
        known = {
            digit: each
            for digit, each in (last.planned.items() if last and reuse else ())
            if blobs.exist(each.part.blobs())
            and facts.is_whole(each.facts)
            and not has_passed(each.valid_until)
        }
        if last and last.table == table.fingerprint() and len(known) == len(last.planned):
            return last
        try:
            rows = table.rows(partial(BucketedRows, digit_of=lambda key: digits_of(key)[0]))
            planned = _plan(config, store, blobs, rows.buckets, known, parallel)
        except (Indivisible, InputError):
            planned = {}
        facts.keep_only(blob for each in planned.values() for blob in each.facts)
        return Buckets(table.fingerprint(), planned)

    found = store.update(BUCKETS, [config.digest, *sources.fingerprint()[1:]], refresh)
    return found if found.planned else None


def _plan(
    config: Config,
    store: Store,
    blobs: StoredBlobs,
    buckets: dict[str, Bucket],
    known: dict[str, Planned],
    parallel: bool,
) -> dict[str, Planned]:
    planned = {d: known[d] for d, own in buckets.items() if d in known and known[d].is_of(own)}
    changed = [(digit, buckets.pop(digit)) for digit in sorted(buckets.keys() - planned)]
    facts = facts_in(store)
    run = in_processes if parallel and len(changed) > 1 else map
    with progress("Planning", len(changed), "part") as advance:
        for (digit, _), new in zip(
            changed, run(partial(plan_bucket, config, store), changed), strict=True
        ):
            if new is None:
                raise Indivisible
            blobs.whole.update(blob.digest for blob in new.part.blobs())
            _refuse_shared_urls(new, list(planned.values()), facts)
            planned[digit] = new
            advance(1)
    own = list(planned.values())
    unmatched = set.intersection(*(set(each.unmatched) for each in own)) if own else ()
    if unmatched or len({each.day_first for each in own}) > 1:
        raise Indivisible
    return dict(sorted(planned.items()))


def _refuse_shared_urls(new: Planned, others: list[Planned], blobs: StoredBlobs) -> None:
    hashes = set(array("Q", blobs.get(new.urls)))
    if not all(hashes.isdisjoint(array("Q", blobs.get(each.urls))) for each in others):
        raise Indivisible
