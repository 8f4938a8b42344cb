"""Computes one part of the next state: lists its pages, dates them and plans their entries."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import stringzilla

from pagedeck_tasks.base.blobs import Blob, packed_hashes
from pagedeck_tasks.base.dates import earliest
from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.store import Store, StoredBlobs
from pagedeck_tasks.base.workers import gc_disabled
from pagedeck_tasks.build.revision import Move, Revision
from pagedeck_tasks.build.table import TablePart
from pagedeck_tasks.config.model import Config, Locale
from pagedeck_tasks.pages.listing import Remarks, remarks_on
from pagedeck_tasks.pages.model import Listings, Pages
from pagedeck_tasks.pages.patterns import without_prefix
from pagedeck_tasks.plan.parts import Part, digits_of, plan_part
from pagedeck_tasks.sources.sources import Sources
from pagedeck_tasks.sources.table.pages import Conventions, Evidence, TablePages
from pagedeck_tasks.state.dating import built_digests, dated_listings
from pagedeck_tasks.state.history import Revised
from pagedeck_tasks.state.lastmod import StoredDates


@dataclass
class Decisions:
    """What was settled across the parts, and affects this one."""

    conventions: Conventions | None = None
    shared: Listings = field(default_factory=dict)
    """The pages that meet another part's at some URL. Those were listed together."""
    shared_keys: Collection[str] = ()
    moves: list[Move] = field(default_factory=list)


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
        rows = part.rows(self.config, self.store, decisions.shared_keys)
        table = TablePages(self.config, rows, decisions.conventions)
        listings, urls = self.listings(table.pages), None
        # Without keys, equal paths are in one part, and only nested prefixes can give equal URLs.
        bases = sorted({locale.base_url for locale in self.config.locales.values()})
        if part.has_keys or self.config.rules or any(map(str.startswith, bases[1:], bases)):
            hashes = (_url_hashes(self.config, code, own) for code, own in listings.items())
            urls = StoredBlobs(self.store).put(packed_hashes(chain(*hashes)))
        for code, shared in decisions.shared.items():
            paths = {k: p for k, p in shared.paths.items() if digits_of(k).startswith(part.digits)}
            listings[code] = listings[code].merged(shared.only(paths))
        built = self.of_listings(part.digits, listings, decisions.moves)
        return built._replace(evidence=table.evidence, urls=urls)

    def listings(self, pages: dict[str, Pages]) -> Listings:
        sources = Sources(self.config, self.store, None, "", parallel=False)
        return dated_listings(self.config, self.stored, sources.completed(pages))

    def of_listings(self, digits: str, listings: Listings, moves: Sequence[Move] = ()) -> Built:
        config, blobs, history = self.config, StoredBlobs(self.store), Revised()
        remarks = remarks_on(config, listings)
        if self.revision:
            listings, history = self.revision.revise(digits, listings, moves)
        omissions = [
            (code, path, each.kind.name, each.original_locale, each.place)
            for code, own in listings.items()
            for path, each in own.omissions.items()
        ]
        articles = [
            (code, path, each.published, each.title)
            for code, own in (listings.items() if config.media.news else ())
            for path, each in own.extras.items()
            if each.published
        ]
        digests = {c: built_digests(own) for c, own in listings.items() if config.reads_html}
        return Built(
            plan_part(config, digits, listings, blobs, digests),
            history,
            {code: own.faults for code, own in listings.items() if own.faults},
            remarks,
            blobs.put(json.dumps(omissions).encode()),
            articles,
            earliest(history.valid_until, *(own.valid_until for own in listings.values())),
        )

    @gc_disabled()
    def keys_at(self, task: tuple[TablePart, Conventions, set[int]]) -> set[str]:
        """Return the keys of a part's pages whose URLs have these hashes."""
        part, conventions, hashes = task
        pages = TablePages(self.config, part.rows(self.config, self.store), conventions).pages
        keys = set[str]()
        for locale in self.config.locales.values():
            # A fallback copy is at the path of its original.
            for own in (pages[code] for code in (locale.code, *locale.fallbacks)):
                paths = map(locale.local, own.paths.values())
                urls = _url_hashes_of(self.config, locale, paths)
                keys.update(key for key, url in zip(own.paths, urls, strict=True) if url in hashes)
        return keys


def _url_hashes(config: Config, code: str, own: Pages) -> Iterator[int]:
    return _url_hashes_of(config, config.locales[code], chain(own.paths.values(), own.omissions))


def _url_hashes_of(config: Config, locale: Locale, paths: Iterator[str]) -> Iterator[int]:
    """A routing rule finds a page with or without a slash or a prefix, so those may interact."""
    urls: Iterator[str] = map(locale.base_url.__add__, paths)
    if config.rules:
        plain = (without_prefix(config, locale, path) or path for path in paths)
        urls = (locale.url(path).replace("/?", "?").rstrip("/") for path in plain)
    return map(stringzilla.hash, urls)
