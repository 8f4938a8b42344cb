"""Computes one part of the next state: lists its pages, dates them and plans their entries."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import stringzilla

from pagedeck_tasks.base.blobs import Blob, packed_hashes
from pagedeck_tasks.base.dates import earliest
from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.store import Store, StoredBlobs
from pagedeck_tasks.base.workers import gc_disabled
from pagedeck_tasks.build.revision import Move, Revision
from pagedeck_tasks.build.table import RawRow, TablePart
from pagedeck_tasks.config.model import Config, Locale
from pagedeck_tasks.pages.listing import Remarks, remarks_on
from pagedeck_tasks.pages.model import Listings
from pagedeck_tasks.pages.patterns import without_prefix
from pagedeck_tasks.plan.parts import Part, plan_part
from pagedeck_tasks.sources.sources import Sources
from pagedeck_tasks.sources.table.pages import Conventions, Evidence, TablePages
from pagedeck_tasks.state.dating import dated_listings
from pagedeck_tasks.state.history import Revised
from pagedeck_tasks.state.lastmod import StoredDates
from pagedeck_tasks.state.model import Row


class Decisions(NamedTuple):
    """What was settled across the parts, and affects this one."""

    skipped_keys: list[str]
    """Its rows with these keys give joint pages."""
    joint: Listings
    """The joint pages that have its digits. They are already listed and dated."""
    joint_rows: dict[str, list[Row]]
    """Their rows in the next history, by the folders of their trees."""
    moves: list[Move]
    conventions: Conventions | None


class Built(NamedTuple):
    """All that is kept of a part once its pages are out of memory."""

    plan: Part
    history: Revised
    faults: dict[str, list[Diagnostic]]
    remarks: Remarks
    omissions: Blob
    articles: list[tuple[str, str, str, str]]
    """The locale, path, date and title of each. News files are split by path, not by key."""
    valid_until: str
    evidence: Evidence | None = None
    urls: Blob | None = None
    """Sorted hashes of its URLs, listed or not, if another part could have the same."""

    def blobs(self) -> list[Blob]:
        history = [part.packed for own in self.history.parts.values() for part in own]
        return [
            *self.plan.blobs(),
            *history,
            self.omissions,
            *filter(None, [self.urls, self.history.changes]),
        ]


class PartBuilder(NamedTuple):
    """Holds what every part needs. It can be sent to a worker process."""

    config: Config
    store: Store
    stored: StoredDates
    revision: Revision | None

    @gc_disabled()
    def of_rows(self, task: tuple[TablePart, Decisions]) -> Built:
        part, decisions = task
        rows = part.rows(self.config, self.store, set(decisions.skipped_keys))
        table = TablePages(self.config, rows, decisions.conventions)
        pages = table.pages
        # A small site's part has no rows, and need not read the hosts' rules again.
        if part.batches:
            pages = Sources(self.config, self.store, None, "", parallel=False).completed(pages)
        listings = dated = dated_listings(self.config, self.stored, pages)
        history = Revised()
        if self.revision:
            dated, history = self.revision.revise(
                part.digits, listings, decisions.joint_rows, decisions.moves
            )
        dated = dated | {code: dated[code].merged(own) for code, own in decisions.joint.items()}
        # Without keys, equal paths are in one part, and only nested prefixes can give equal URLs.
        bases = sorted({locale.base_url for locale in self.config.locales.values()})
        may_meet = part.has_keys or self.config.rules or any(map(str.startswith, bases[1:], bases))
        urls = self.url_hashes(listings) if may_meet else None
        built = self.built(part.digits, listings, dated, history)
        return built._replace(evidence=table.evidence, urls=urls)

    def built(self, digits: str, own: Listings, planned: Listings, history: Revised) -> Built:
        """Record what was found in the `own` pages, and cut the `planned` ones into pieces."""
        config, blobs = self.config, StoredBlobs(self.store)
        omissions = [
            (code, path, each.kind.name, each.original_locale, each.place)
            for code, listing in own.items()
            for path, each in listing.omissions.items()
        ]
        articles = [
            (code, path, each.published, each.title)
            for code, listing in (planned.items() if config.media.news else ())
            for path, each in listing.extras.items()
            if each.published
        ]
        return Built(
            plan_part(config, digits, planned, blobs),
            history,
            {code: listing.faults for code, listing in own.items() if listing.faults},
            remarks_on(config, own),
            blobs.put(json.dumps(omissions).encode()),
            articles,
            earliest(history.valid_until, *(listing.valid_until for listing in own.values())),
        )

    def url_hashes(self, listings: Listings) -> Blob:
        config = self.config
        hashes = (
            _url_hashes(config, config.locales[code], chain(own.paths.values(), own.omissions))
            for code, own in listings.items()
        )
        return StoredBlobs(self.store).put(packed_hashes(chain(*hashes)))

    @gc_disabled()
    def rows_at(self, task: tuple[TablePart, Conventions, set[int]]) -> list[RawRow]:
        """Return the rows of each key that has a page whose URL has one of these hashes."""
        part, conventions, hashes = task
        pages = TablePages(self.config, part.rows(self.config, self.store), conventions).pages
        keys = set[str]()
        for locale in self.config.locales.values():
            # A fallback copy is at the path of its original.
            for own in (pages[code] for code in (locale.code, *locale.fallbacks)):
                paths = map(locale.local, own.paths.values())
                urls = _url_hashes(self.config, locale, paths)
                keys.update(key for key, url in zip(own.paths, urls, strict=True) if url in hashes)
        return part.select(self.config, self.store, keys)


def _url_hashes(config: Config, locale: Locale, paths: Iterator[str]) -> Iterator[int]:
    """A routing rule finds a page with or without a slash or a prefix, so those may interact."""
    urls: Iterator[str] = map(locale.base_url.__add__, paths)
    if config.rules:
        plain = (without_prefix(config, locale, path) or path for path in paths)
        urls = (locale.url(path).replace("/?", "?").rstrip("/") for path in plain)
    return map(stringzilla.hash, urls)
