"""Plans one bucket of rows with the same code as a whole table, and sums up the result."""

import json
from array import array
from itertools import chain
from typing import NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.diagnostics import InputError
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.workers import gc_disabled
from pagedeck_tasks.buckets.blobs import StoredBlobs, facts_in
from pagedeck_tasks.buckets.chunks import Share
from pagedeck_tasks.buckets.rows import unpacked
from pagedeck_tasks.buckets.urls import UrlHashes, hash_urls
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.listing import Remarks, list_pages, remarks_on
from pagedeck_tasks.pages.model import Pages
from pagedeck_tasks.pages.patterns import without_prefix
from pagedeck_tasks.plan.blobs import Blob
from pagedeck_tasks.plan.parts import Part, plan_part
from pagedeck_tasks.sources.sources import Sources
from pagedeck_tasks.sources.table.pages import day_first_in, pages_of


class Bucket(NamedTuple):
    digit: str
    shares: list[tuple[Share, int]]
    """Its share of each chunk, with the number of the lines in earlier chunks."""

    @property
    def digest(self) -> str:
        return blake3("".join(share.cells.digest for share, _ in self.shares).encode()).hexdigest()

    @property
    def lines_digest(self) -> str:
        names = [(share.numbers.digest, at) for share, at in self.shares]
        return blake3(repr(names).encode()).hexdigest()


class Planned(NamedTuple):
    cells: str
    """The digest of the bucket's raw cells."""
    lines: str
    """The digest of its line numbers, if a finding names one."""
    part: Part
    urls: UrlHashes
    omissions: Blob
    remarks: Remarks
    unmatched: list[str]
    """The routing rules that need a page, and have none here."""
    day_first: bool | None
    valid_until: str

    def is_of(self, bucket: Bucket) -> bool:
        return self.cells == bucket.digest and self.lines in ("", bucket.lines_digest)

    @property
    def facts(self) -> list[Blob]:
        """The blobs that are not the plan's, and are kept in `facts_in`."""
        return [self.urls.blob, self.omissions]


@gc_disabled()
def plan_bucket(config: Config, store: Store, bucket: Bucket) -> Planned | None:
    """Return None if the bucket has a fault, or cannot be planned by itself."""
    facts, declared = facts_in(store), config.lastmod == "declared"
    batches = (
        (facts.get(share.cells), [before + n for n in array("I", facts.get(share.numbers))])
        for share, before in bucket.shares
    )
    try:
        rows = unpacked(config, batches)
    except InputError:
        return None
    has_keys = any("key" in own.columns for own in rows.by_locale.values())
    pages = pages_of(config, rows, declared, day_first := day_first_in(rows, declared))
    Sources(config, store, None, "", parallel=False).add_hosts(pages)
    listings = list_pages(config, pages)
    needing_pages = {rule.place for rule in config.rules}
    faults = [fault for own in listings.values() for fault in own.faults]
    if any(fault.place not in needing_pages for fault in faults):
        return None
    if any(_has_ambiguous_rule(config, code, own) for code, own in listings.items()):
        return None
    remarks = remarks_on(config, listings)
    omissions = [
        (code, path, each.kind.name, each.original_locale, each.place)
        for code, own in listings.items()
        for path, each in own.omissions.items()
    ]
    return Planned(
        bucket.digest,
        bucket.lines_digest if remarks.findings else "",
        plan_part(config, bucket.digit, listings, StoredBlobs(store), is_news=False),
        hash_urls(config, listings, facts, has_keys),
        facts.put(json.dumps(omissions).encode()),
        remarks,
        [f"{fault.place} {fault.problem}" for fault in faults],
        day_first,
        min(filter(None, (own.valid_until for own in listings.values())), default=""),
    )


def _has_ambiguous_rule(config: Config, code: str, listing: Pages) -> bool:
    """A rule's `/de/a` means the page `/a` only if no bucket has a page `/de/a`."""
    written = (path for rule in config.rules for path in (rule.path, rule.target))
    prefixed = {_bare(p) for p in written if without_prefix(config, config.locales[code], p)}
    paths = chain(listing.paths.values(), listing.omissions)
    return bool(prefixed) and not prefixed.isdisjoint(map(_bare, paths))


def _bare(path: str) -> str:
    return path.partition("?")[0].rstrip("/")
