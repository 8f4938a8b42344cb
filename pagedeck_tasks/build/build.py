"""Builds the next state: splits the source into parts, computes those that have changed, and
settles what spans them.

A large table has 16 or 256 parts. Any other site is one part, which takes the same steps.
"""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.blobs import Blob
from pagedeck_tasks.base.dates import has_passed
from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.store import Cache, StoredBlobs
from pagedeck_tasks.base.workers import map_with_progress
from pagedeck_tasks.build.part import Built, Decisions, PartBuilder, shared_urls
from pagedeck_tasks.pages.listing import Lookup, Remarks, by_row
from pagedeck_tasks.pages.model import Extras, Listings, Omission, Omit, Pages
from pagedeck_tasks.plan.parts import plan_part
from pagedeck_tasks.plan.plan import Plan, Snapshot
from pagedeck_tasks.plan.settings import settings_of
from pagedeck_tasks.sources.sources import Sources
from pagedeck_tasks.sources.table.pages import TablePages, conventions_of
from pagedeck_tasks.state.delta import Delta
from pagedeck_tasks.state.history import REMOVED, Histories, NextHistory
from pagedeck_tasks.state.lastmod import StoredDates
from pagedeck_tasks.state.snapshot import SnapshotState

if TYPE_CHECKING:
    from pagedeck_tasks.build.table import TablePart
    from pagedeck_tasks.state.dating import Earlier
    from pagedeck_tasks.state.deployment import Deployed


class _CachedPart(NamedTuple):
    rows: str
    lines: str
    """The digest of its line numbers, if a finding names one."""
    bases: list[str]
    """The histories against which it comes out so."""
    built: Built


_PARTS = Cache("parts", dict[str, _CachedPart])


class Build:
    def __init__(
        self,
        sources: Sources,
        stored: StoredDates,
        deployed: "Deployed | None",
        redate: bool = False,
        trusts_cache: bool = False,
    ) -> None:
        """With `trusts_cache`, cached blobs are not read until they are needed, which may then
        raise `MissingBlob`.
        """
        config, store = sources.config, sources.store
        self.config, self.sources, self.blobs = config, sources, StoredBlobs(store)
        self._is_usable = StoredBlobs.exist if trusts_cache else StoredBlobs.are_intact
        self._rows: dict[str, TablePart] = {}
        self._whole: Listings = {}
        if sources.is_large_table:
            from pagedeck_tasks.build.table import split_table

            parts = split_table(config, store, sources.table, sources.parallel, self._is_usable)
            self._rows = {part.digits: part for part in parts}
        else:
            self._whole = stored.listings(sources.pages)
        revision = None
        if deployed is not None:
            from pagedeck_tasks.build.revision import Revision

            revision = Revision(config, store, deployed, stored, self._pages_digest(), redate)
        self._builder = PartBuilder(config, store, stored, revision)
        # A store without keys cannot be split, so the parts share it in this process.
        is_unsplit = revision.has_unsplit_inputs if revision else config.lastmod == "content"
        self._parallel = sources.parallel and not is_unsplit
        self._built: dict[str, Built] = {}
        self._decisions: dict[str, Decisions] = {}
        self._shared: list[Built] = []
        self.histories: Histories = {}
        self.delta: Delta | None = None
        """The difference from the deployed history, if there is one."""
        if self._rows:
            inputs = [config.digest, *sources.fingerprint()[1:], stored.fingerprint()]
            store.update(_PARTS, inputs, self._update)
        else:
            self._update(None)
        built = [*self._built.values(), *self._shared]
        self.faults, self.remarks = self._faults(built), self._remarks(built)
        times = [revision.valid_until if revision else "", *(each.valid_until for each in built)]
        self.valid_until = min(filter(None, times), default="")
        """The time at which the result changes though no input does, if there is one."""
        self.plan = Plan(config, self._snapshot(deployed.digest if deployed else ""), self.blobs)
        self.state = SnapshotState(config, self.plan.snapshot, self.blobs)

    @property
    def has_stored_dates(self) -> bool:
        return bool(self._builder.revision) or self._builder.stored.lastmods.pages is not None

    @cached_property
    def omitted(self) -> Lookup:
        """A lookup of the pages that are left out. It may lack the listed ones."""
        if not self._rows:
            return Lookup(self.config, self._whole)
        listings = self.sources.completed({code: Pages({}) for code in self.config.locales})
        for built in (*self._built.values(), *self._shared):
            for code, path, kind, *details in json.loads(self.blobs.get(built.omissions)):
                listings[code].omissions[path] = Omission(Omit[kind], *details)
        return Lookup(self.config, listings)

    def earlier(self, listings: Listings) -> "Earlier":
        """Return the stored digests and dates, from the history or else from `lastmod.toml`."""
        from pagedeck_tasks.build.revision import moves_in

        if (revision := self._builder.revision) is None:
            return self._builder.stored.earlier(listings)
        return revision.earlier(listings, moves_in(self.delta) if self.delta else ())

    def next_history(self) -> NextHistory | None:
        if (revision := self._builder.revision) is None:
            return None
        remarks = [remark for each in self._built.values() for remark in each.history.remarks]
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

    def blobs_in_use(self) -> Iterable[Blob]:
        yield from (
            blob for each in (*self._built.values(), *self._shared) for blob in each.blobs()
        )
        yield from (part.packed for each in self.histories.values() for part in each.parts)
        yield from self.plan.snapshot.news.blobs()

    def _update(self, cached: dict[str, _CachedPart] | None) -> dict[str, _CachedPart]:
        """Compute the parts. One that a decision across parts affects is computed again."""
        self._built = {
            d: self._reused(d, c) for d, c in (cached or {}).items() if self._is_current(d, c)
        }
        known = set(self._built)
        self._compute([digits for digits in self._rows or [""] if digits not in known])
        if self._rows:
            self._settle_conventions()
            self._settle_shared_urls(known - self._decisions.keys())
        if self._builder.revision:
            self._settle_moves()
        return {
            digits: self._cached(digits, built)
            for digits, built in self._built.items()
            if digits and digits not in self._decisions and not self._has_row_faults(built)
        }

    def _compute(self, parts: list[str]) -> None:
        decisions = [self._decisions.get(digits, Decisions()) for digits in parts]
        if self._rows:
            tasks = [(self._rows[d], each) for d, each in zip(parts, decisions, strict=True)]
            results = list(
                map_with_progress("Planning", self._builder.of_rows, tasks, self._parallel)
            )
        else:
            results = [self._builder.of_listings("", self._whole, each.moves) for each in decisions]
        self._built = dict(sorted((self._built | dict(zip(parts, results, strict=True))).items()))
        self.blobs.verified.update(blob.digest for each in results for blob in each.blobs())

    def _decide(self, changes: Mapping[str, Mapping[str, Any]]) -> None:
        for digits, values in changes.items():
            self._decisions[digits] = self._decisions.get(digits, Decisions())._replace(**values)
        self._compute(list(changes))

    def _settle_conventions(self) -> None:
        """The order of day and month, and a repeated prefix, are judged over the whole table."""
        evidence = {digits: each.evidence for digits, each in self._built.items() if each.evidence}
        self._conventions = agreed = conventions_of(evidence.values())
        others = (digits for digits, own in evidence.items() if conventions_of([own]) != agreed)
        self._decide({digits: {"conventions": agreed} for digits in others})

    def _settle_shared_urls(self, known: set[str]) -> None:
        """Pages of several parts that meet at one URL are listed together, apart from the rest."""
        from pagedeck_tasks.build.table import rows_with_keys

        urls = {digits: each.urls for digits, each in self._built.items() if each.urls}
        old = [blob for digits, blob in urls.items() if digits in known]
        if not (hashes := shared_urls([urls[d] for d in urls if d not in known], old, self.blobs)):
            return
        builder, conventions = self._builder, self._conventions
        has_any = (
            d for d in urls if hashes.intersection(memoryview(self.blobs.get(urls[d])).cast("Q"))
        )
        parts = [self._rows[digits] for digits in has_any]
        tasks = [(part, conventions, hashes) for part in parts]
        keys = set[str]().union(
            *map_with_progress("Comparing", builder.keys_at, tasks, self._parallel)
        )
        rows = rows_with_keys(self.config, builder.store, parts, keys)
        shared = builder.listings(TablePages(self.config, rows, conventions).pages)
        self._shared = [builder._replace(revision=None).of_listings("", shared)]
        values = {"conventions": conventions, "shared": shared, "shared_keys": keys}
        self._decide({part.digits: values for part in parts})

    def _settle_moves(self) -> None:
        """A page that has moved was dated as a new one, and gets its earlier date back."""
        from pagedeck_tasks.build.revision import moves_in

        self._compare_histories()
        changes: dict[str, dict[str, list[object]]] = {}
        depth = len(next(iter(self._built)))
        for move in moves_in(self.delta) if self.delta else ():
            for digits in {(entry.key or "")[:depth] for entry in move[1::2]}:
                changes.setdefault(digits, {"moves": []})["moves"].append(move)
        if changes:
            self._decide(changes)
            self._compare_histories()

    def _compare_histories(self) -> None:
        revision = self._builder.revision
        assert revision, "there are no histories without build.history"
        self.histories = revision.histories((b.history for b in self._built.values()), self.blobs)
        if revision.deployed.histories:
            revised = (built.history for built in self._built.values())
            self.delta = revision.delta(revised, self.blobs, self.histories, self.sources.successor)

    def _reused(self, digits: str, cached: _CachedPart) -> Built:
        """Once a part is deployed, what it changed is no longer a change."""
        built, revision = cached.built, self._builder.revision
        if revision and revision.bases(digits)[0] != cached.bases[0]:
            return built._replace(history=built.history._replace(changes=None))
        return built

    def _is_current(self, digits: str, cached: _CachedPart) -> bool:
        rows, revision = self._rows.get(digits), self._builder.revision
        return (
            rows is not None
            and (cached.rows, cached.lines) == (rows.digest, cached.lines and rows.lines_digest)
            and (not revision or not set(revision.bases(digits)).isdisjoint(cached.bases))
            and not has_passed(cached.built.valid_until)
            and self._is_usable(self.blobs, cached.built.blobs())
        )

    def _cached(self, digits: str, built: Built) -> _CachedPart:
        rows, revision = self._rows[digits], self._builder.revision
        bases = revision.bases(digits, self.histories) if revision else []
        lines = rows.lines_digest if built.remarks.findings else ""
        return _CachedPart(rows.digest, lines, bases, built)

    def _has_row_faults(self, built: Built) -> bool:
        rules = {rule.place for rule in self.config.rules}
        return any(fault.place not in rules for own in built.faults.values() for fault in own)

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
        return Remarks(findings, unused, any(each.has_dates for each in own))

    def _snapshot(self, history: str) -> Snapshot:
        """News files are split by their paths, so those stand for the keys."""
        config = self.config
        articles = {code: Pages({}) for code, each in config.locales.items() if not each.is_neutral}
        for code, path, published, title in (a for b in self._built.values() for a in b.articles):
            if code in articles:
                articles[code].paths[path] = path
                articles[code].extras[path] = Extras(published=published, title=title)
        return Snapshot(
            settings_of(config, history),
            {code: locale.base_url for code, locale in config.locales.items()},
            [built.plan for built in self._built.values()],
            plan_part(config, "", articles, self.blobs, is_news=True),
        )

    def _pages_digest(self) -> str:
        """Return a digest that changes when the pages may give other changes."""
        hasher = blake3("".join(part.digest for part in self._rows.values()).encode())
        for own in self._whole.values():
            extras = map("".join, own.extras.values())
            texts = [*sorted(own.paths.values()), *sorted(own.digests.values()), *sorted(extras)]
            hasher.update("\n".join(texts).encode("utf-8", "surrogatepass"))
        return hasher.hexdigest()
