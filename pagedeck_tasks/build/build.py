"""Builds the next state: splits the source into parts, computes those that have changed, and
settles what spans them.

A large table has 16 or 256 parts. Any other site is one part, which takes the same steps.
"""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import compress
from typing import NamedTuple, TypeVar

from blake3 import blake3

from pagedeck_tasks.base.blobs import Blob, shared_hashes
from pagedeck_tasks.base.dates import earliest, has_passed
from pagedeck_tasks.base.diagnostics import Diagnostic, by_row
from pagedeck_tasks.base.store import Cache, StoredBlobs
from pagedeck_tasks.base.workers import map_with_progress
from pagedeck_tasks.build.part import Built, Decisions, PartBuilder
from pagedeck_tasks.build.revision import Revision, moves_in
from pagedeck_tasks.build.table import TablePart, rows_with_keys, split_table
from pagedeck_tasks.pages.listing import Lookup, Remarks
from pagedeck_tasks.pages.model import Extras, Listings, Omission, Omit, Pages
from pagedeck_tasks.plan.parts import plan_part
from pagedeck_tasks.plan.plan import Plan, Snapshot
from pagedeck_tasks.plan.settings import settings_of
from pagedeck_tasks.sources.sources import Sources
from pagedeck_tasks.sources.table.pages import Conventions, TablePages, conventions_of
from pagedeck_tasks.state.dating import Earlier, dated_listings, stamped_lines
from pagedeck_tasks.state.delta import Delta
from pagedeck_tasks.state.history import REMOVED, Deployed, Histories, NextHistory, blobs_of
from pagedeck_tasks.state.lastmod import StoredDates
from pagedeck_tasks.state.snapshot import SnapshotState

_A = TypeVar("_A")
_B = TypeVar("_B")


class _CachedPart(NamedTuple):
    rows: str
    lines: str
    """The digest of its line numbers, if a finding names one."""
    bases: list[str]
    """The histories against which it comes out so."""
    built: Built


_PARTS = Cache("parts", dict[str, _CachedPart])


class Build:
    """The next state, with the plan of its files and what was found on the way."""

    def __init__(
        self,
        sources: Sources,
        stored: StoredDates,
        deployed: Deployed | None,
        redate: bool = False,
        trusts_cache: bool = False,
    ) -> None:
        """With `trusts_cache`, a damaged blob raises `MissingBlob` only once it is needed."""
        self.config, self.sources, self._stored = sources.config, sources, stored
        self._parts = parts = _Parts(sources, stored, deployed, redate, trusts_cache)
        self.blobs, self.histories, self._revision = parts.blobs, parts.histories, parts.revision
        self.delta = parts.delta
        """The difference from the deployed history, if there is one."""
        self._built = built = [*parts.built.values(), *parts.shared]
        self.faults, self.remarks = self._faults(built), self._remarks(built)
        self.valid_until = earliest(*(e.valid_until for e in (self._revision, *built) if e))
        """The time at which the result changes though no input does, if there is one."""
        self.plan = Plan(
            self.config, self._snapshot(deployed.digest if deployed else ""), self.blobs
        )
        self.state = SnapshotState(self.config, self.plan.snapshot, self.blobs)

    @property
    def has_stored_dates(self) -> bool:
        return bool(self.delta) or self._stored.lastmods.pages is not None

    @cached_property
    def omitted(self) -> Lookup:
        """A lookup of the pages that are left out. It may lack the listed ones."""
        if self._parts.whole:
            return Lookup(self.config, self._parts.whole)
        listings = self.sources.completed({code: Pages({}) for code in self.config.locales})
        for built in self._built:
            for code, path, kind, *details in json.loads(self.blobs.get(built.omissions)):
                listings[code].omissions[path] = Omission(Omit[kind], *details)
        return Lookup(self.config, listings)

    def earlier(self, listings: Listings) -> Earlier:
        """Return the stored digests and dates, from the history or else from `lastmod.toml`."""
        if (revision := self._revision) is None:
            return stamped_lines(self._stored, listings)
        return revision.earlier(listings, moves_in(self.delta) if self.delta else ())

    def next_history(self) -> NextHistory | None:
        if (revision := self._revision) is None:
            return None
        remarks = [remark for each in self._built for remark in each.history.remarks]
        if os.path.lexists(self.config.at(file := self.config.lastmod_file)):
            remarks.append(
                f"The deployed history has replaced {file}, so you can delete that file."
                if revision.deployed.histories
                else f"The history has the dates of {file}. "
                "Delete that once this build is deployed."
            )
        return NextHistory(self.histories, revision.now, remarks)

    def recently_removed(self) -> Iterator[str]:
        """Yield the URLs that the history shows as removed or moved, by this build too."""
        for tree in (tree for tree in self.config.trees if tree.folder in self.histories):
            for rows in (part.load(self.blobs) for part in self.histories[tree.folder].parts):
                gone = compress(rows.address, map(REMOVED.__eq__, rows.flags))
                yield from map(tree.base_url.__add__, gone)

    def blobs_in_use(self) -> Iterator[Blob]:
        yield from (blob for each in self._built for blob in each.blobs())
        yield from blobs_of(self.histories)
        yield from self._revision.deployed.blobs() if self._revision else ()
        yield from self.plan.snapshot.news.blobs()

    def _faults(self, built: list[Built]) -> dict[str, list[Diagnostic]]:
        """A routing rule lacks its page only if every part says so."""
        rules, found = {rule.place for rule in self.config.rules}, {}
        for code in self.config.locales:
            times = Counter(
                fault for each in built for fault in dict.fromkeys(each.faults.get(code, ()))
            )
            found[code] = by_row(f for f in times if f.place not in rules or times[f] == len(built))
        return found

    def _remarks(self, built: list[Built]) -> Remarks:
        own = [each.remarks for each in built]
        unused = {
            key: [p for p in patterns if all(p in each.unused[key] for each in own)]
            for key, patterns in self.config.patterns.items()
        }
        findings = by_row(finding for each in own for finding in each.findings)
        return Remarks(findings, unused, all(each.lacks_dates for each in own))

    def _snapshot(self, history: str) -> Snapshot:
        """News files are split by their paths, so those stand for the keys."""
        config = self.config
        articles = {code: Pages({}) for code, each in config.locales.items() if not each.is_neutral}
        for code, path, published, title in (
            a for b in self._parts.built.values() for a in b.articles
        ):
            if code in articles:
                articles[code].paths[path] = path
                articles[code].extras[path] = Extras(published=published, title=title)
        return Snapshot(
            settings_of(config, history),
            {code: locale.base_url for code, locale in config.locales.items()},
            [built.plan for built in self._parts.built.values()],
            plan_part(config, "", articles, self.blobs, is_news=True),
        )


class _Parts:
    """Computes the parts. One that a decision across parts affects is computed again."""

    def __init__(
        self,
        sources: Sources,
        stored: StoredDates,
        deployed: Deployed | None,
        redate: bool,
        trusts_cache: bool,
    ) -> None:
        config, store = sources.config, sources.store
        self._config, self._sources, self.blobs = config, sources, StoredBlobs(store)
        self._is_usable = StoredBlobs.exist if trusts_cache else StoredBlobs.are_intact
        self._rows: dict[str, TablePart] = {}
        self.whole = {} if sources.is_large_table else dated_listings(config, stored, sources.pages)
        """The listings of a site that is one part."""
        if not self.whole:
            self._rows = split_table(
                config, store, sources.table, sources.parallel, self._is_usable
            )
        self.revision = deployed and Revision(
            config, store, deployed, stored, self._digest(), redate
        )
        self._builder = PartBuilder(config, store, stored, self.revision)
        self._decisions: dict[str, Decisions] = defaultdict(Decisions)
        self.built: dict[str, Built] = {}
        self.shared: list[Built] = []
        self.histories: Histories = {}
        self.delta: Delta | None = None
        if self._rows:
            inputs = [config.digest, *sources.fingerprint()[1:], stored.fingerprint()]
            store.update(_PARTS, inputs, self._update)
        else:
            self._compute([""])
            self._settle_moves()

    def _update(self, cached: dict[str, _CachedPart] | None) -> dict[str, _CachedPart]:
        self.built = {d: built for d, c in (cached or {}).items() if (built := self._reused(d, c))}
        known = set(self.built)
        self._compute([digits for digits in self._rows if digits not in known])
        conventions = self._settle_conventions()
        self._settle_shared_urls(known - self._decisions.keys(), conventions)
        self._settle_moves()
        rules, entries = {rule.place for rule in self._config.rules}, {}
        for digits, built in self.built.items():
            faults = (fault for own in built.faults.values() for fault in own)
            if digits not in self._decisions and all(fault.place in rules for fault in faults):
                rows = self._rows[digits]
                bases = self.revision.bases(digits, self.histories) if self.revision else []
                lines = rows.lines_digest if built.remarks.findings else ""
                entries[digits] = _CachedPart(rows.digest, lines, bases, built)
        return entries

    def _reused(self, digits: str, cached: _CachedPart) -> Built | None:
        rows, built = self._rows.get(digits), cached.built
        bases = self.revision.bases(digits) if self.revision else []
        if not rows or cached.rows != rows.digest or cached.lines not in ("", rows.lines_digest):
            return None
        if has_passed(built.valid_until) or not self._is_usable(self.blobs, built.blobs()):
            return None
        if bases[:1] == cached.bases[:1]:
            return built
        # Once a part is deployed, what it changed is no longer a change.
        deployed = built._replace(history=built.history._replace(changes=None))
        return deployed if bases[1:] == cached.bases[1:] else None

    def _compute(self, parts: list[str]) -> None:
        decisions = [self._decisions.get(digits, Decisions()) for digits in parts]
        if self._rows:
            tasks = [(self._rows[d], each) for d, each in zip(parts, decisions, strict=True)]
            results = list(self._map("Planning", self._builder.of_rows, tasks))
        else:
            results = [self._builder.of_listings("", self.whole, each.moves) for each in decisions]
        self.built = dict(sorted((self.built | dict(zip(parts, results, strict=True))).items()))
        self.blobs.verified.update(blob.digest for each in results for blob in each.blobs())

    def _map(self, label: str, work: Callable[[_A], _B], tasks: list[_A]) -> Iterator[_B]:
        """Dates from a store without keys cannot be split, so the parts then share one process."""
        revision = self.revision
        is_unsplit = revision.has_unsplit_inputs if revision else self._config.lastmod == "content"
        return map_with_progress(label, work, tasks, self._sources.parallel and not is_unsplit)

    def _settle_conventions(self) -> Conventions:
        """The order of day and month, and a repeated prefix, are judged over the whole table."""
        evidence = {digits: each.evidence for digits, each in self.built.items() if each.evidence}
        agreed = conventions_of(evidence.values())
        others = [digits for digits, own in evidence.items() if conventions_of([own]) != agreed]
        for digits in others:
            self._decisions[digits].conventions = agreed
        self._compute(others)
        return agreed

    def _settle_shared_urls(self, known: set[str], conventions: Conventions) -> None:
        """Pages of several parts that meet at one URL are listed together, apart from the rest."""
        urls = {digits: each.urls for digits, each in self.built.items() if each.urls}
        if not (shared_by := shared_hashes(urls, known, self.blobs)):
            return
        builder, parts = self._builder, [self._rows[digits] for digits in sorted(shared_by)]
        tasks = [(part, conventions, shared_by[part.digits]) for part in parts]
        keys = set[str]().union(*self._map("Comparing", builder.keys_at, tasks))
        rows = rows_with_keys(self._config, builder.store, parts, keys)
        shared = builder.listings(TablePages(self._config, rows, conventions).pages)
        self.shared = [builder._replace(revision=None).of_listings("", shared)]
        self._decisions |= {digits: Decisions(conventions, shared, keys) for digits in shared_by}
        self._compute(list(shared_by))

    def _settle_moves(self) -> None:
        """A page that has moved was dated as a new one, and gets its earlier date back."""
        if (revision := self.revision) is None:
            return
        self._compare_histories(revision)
        depth = len(next(iter(self.built)))
        for move in moves_in(self.delta) if self.delta else ():
            for digits in {(entry.key or "")[:depth] for entry in move[1::2]}:
                self._decisions[digits].moves.append(move)
        if affected := [digits for digits, each in self._decisions.items() if each.moves]:
            self._compute(affected)
            self._compare_histories(revision)

    def _compare_histories(self, revision: Revision) -> None:
        revised = [built.history for built in self.built.values()]
        self.histories = revision.histories(revised)
        if revision.deployed.histories:
            self.delta = revision.delta(revised, self.histories, self._sources.successor)

    def _digest(self) -> str:
        """Return a digest that changes when the pages may give other changes."""
        hasher = blake3("".join(part.digest for part in self._rows.values()).encode())
        for own in self.whole.values():
            extras = map("".join, own.extras.values())
            texts = [*sorted(own.paths.values()), *sorted(own.digests.values()), *sorted(extras)]
            hasher.update("\n".join(texts).encode("utf-8", "surrogatepass"))
        return hasher.hexdigest()
