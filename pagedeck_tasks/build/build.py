"""Builds the next state: splits the source into parts, computes those that have changed, and
settles what spans them.

A large table has 16 or 256 parts, and any other site has one. Pages that depend on pages of other
parts are called joint. They are listed and dated together, and then handed to their parts.
"""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, compress
from typing import NamedTuple, TypeVar
from urllib.parse import unquote

from blake3 import blake3

from pagedeck_tasks.base.blobs import Blob, shared_hashes
from pagedeck_tasks.base.dates import earliest, has_passed
from pagedeck_tasks.base.diagnostics import Diagnostic, by_row
from pagedeck_tasks.base.grouping import grouped
from pagedeck_tasks.base.store import Cache, StoredBlobs
from pagedeck_tasks.base.urls import INDEX_FILES, stem
from pagedeck_tasks.base.workers import map_with_progress
from pagedeck_tasks.build.part import Built, Decisions, PartBuilder
from pagedeck_tasks.build.revision import Move, Revision, moves_in
from pagedeck_tasks.build.table import RawRow, TablePart, as_rows, split_table
from pagedeck_tasks.pages.listing import Lookup, Remarks
from pagedeck_tasks.pages.model import Extras, Listings, Omission, Omit, Pages
from pagedeck_tasks.plan.parts import digits_of, plan_part
from pagedeck_tasks.plan.plan import Plan, Snapshot
from pagedeck_tasks.plan.settings import settings_of
from pagedeck_tasks.sources.sources import Sources
from pagedeck_tasks.sources.table.pages import Conventions, Evidence, TablePages, conventions_of
from pagedeck_tasks.state.dating import Earlier, dated_listings, stamped_lines
from pagedeck_tasks.state.delta import Delta
from pagedeck_tasks.state.history import (
    REMOVED,
    Deployed,
    Histories,
    NextHistory,
    Revised,
    blobs_of,
)
from pagedeck_tasks.state.lastmod import StoredDates
from pagedeck_tasks.state.model import Row
from pagedeck_tasks.state.snapshot import SnapshotState

_A = TypeVar("_A")
_B = TypeVar("_B")


class _CachedPart(NamedTuple):
    rows: str
    lines: str
    """The digest of its line numbers, if a finding names one."""
    decisions: str
    bases: list[str]
    """The histories against which it comes out so."""
    built: Built


_PARTS = Cache("parts", dict[str, _CachedPart], version=2)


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
        self._built = built = [parts.joint, *parts.built.values()]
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
        """A lookup of the pages that are left out. Of the listed ones, it has only the joint."""
        listings = {c: replace(e, omissions={**e.omissions}) for c, e in self._parts.pages.items()}
        for built in self._parts.built.values():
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
        self._config, self._sources, self._stored = config, sources, stored
        self.blobs = StoredBlobs(store)
        self._is_usable = StoredBlobs.exist if trusts_cache else StoredBlobs.are_intact
        self._is_split = config.has_rows and sources.table.is_large
        self._rows = {"": TablePart("", "", "", [], {}, False)}
        self._joint_rows: dict[str, list[RawRow]] = {}
        self._conventions: Conventions | None = None
        self._overruled: set[str] = set()
        """The parts whose own rows suggest other conventions."""
        self._moves: list[Move] = []
        if self._is_split:
            self._rows = split_table(
                config, store, sources.table, sources.parallel, self._is_usable
            )
            self._select_rows_of_files()
        self._list_joint()
        self.revision = deployed and Revision(
            config, store, deployed, stored, self._digest(), redate
        )
        self._builder = PartBuilder(config, store, stored, self.revision)
        self.built: dict[str, Built] = {}
        self._decided: dict[str, str] = {}
        """The digest of the decisions from which each part was built."""
        self.histories: Histories = {}
        self.delta: Delta | None = None
        inputs = [config.digest, *sources.context_fingerprint(), stored.fingerprint()]
        store.update(_PARTS, inputs, self._update)

    def _update(self, cached: dict[str, _CachedPart] | None) -> dict[str, _CachedPart]:
        for digits, each in (cached or {}).items():
            if built := self._reused(digits, each):
                self.built[digits], self._decided[digits] = built, each.decisions
        known = self._decided.copy()
        self._compute()
        first = self._decided.copy()
        if self._is_split:
            conventions = self._settle_conventions()
            self._settle_shared_urls(
                {d for d, _ in known.items() & self._decided.items()}, conventions
            )
        if self.revision:
            self._settle_moves(self.revision)
        rules, entries = {rule.place for rule in self._config.rules}, {}
        for digits, built in self.built.items():
            faults = (fault for own in built.faults.values() for fault in own)
            if self._decided[digits] == first[digits] and all(f.place in rules for f in faults):
                rows = self._rows[digits]
                bases = self.revision.bases(digits, self.histories) if self.revision else []
                lines = rows.lines_digest if built.remarks.findings else ""
                entries[digits] = _CachedPart(rows.digest, lines, first[digits], bases, built)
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

    def _select_rows_of_files(self) -> None:
        """A row is joint if it has a built page's key, or any spelling of that page's address."""
        sources = self._sources
        files = sources.html.read().values() if sources.has_files else ()
        stems = {stem(unquote(path)).lower() for own in files for path in own.paths.values()}
        endings = "", "/", ".html", *(f"/{name}" for name in INDEX_FILES)
        select = partial(
            TablePart.select,
            config=self._config,
            store=sources.store,
            keys={key for own in files for key in own.paths},
            paths={each + ending for each in stems for ending in endings},
        )
        parts = list(self._rows.values()) if stems else []
        found = map_with_progress("Reading routes", select, parts, sources.parallel)
        self._joint_rows = {part.digits: rows for part, rows in zip(parts, found, strict=True)}

    def _list_joint(self) -> None:
        """Built pages are joint, and so are all the rows of a small table."""
        sources, config = self._sources, self._config
        self._evidence: Evidence | None = None
        if self._is_split:
            rows = as_rows(config, sources.table, chain(*self._joint_rows.values()))
            table = TablePages(config, rows, self._conventions)
            pages, self._evidence = sources.with_files(table.pages), table.evidence
        else:
            pages = sources.pages
        self.pages = dated_listings(config, self._stored, pages)

    def _decisions(self) -> Iterator[tuple[str, Decisions]]:
        """Date the joint pages, and divide them and the moves among the parts."""
        dated, rows, history = self.pages, dict[str, list[Row]](), Revised()
        if revision := self.revision:
            dated, rows, history = revision.date(dated, revision.earlier(dated, self._moves))
        self.joint = self._builder.built("", self.pages, {}, history)
        depth = len(next(iter(self._rows)))
        pages = {
            code: grouped((digits_of(key)[:depth] for key in own.paths), own.paths.items())
            for code, own in dated.items()
        }
        next_rows = {f: grouped((row[0][:depth] for row in own), own) for f, own in rows.items()}
        moves = defaultdict(list)
        for move in self._moves:
            for digits in {(entry.key or "")[:depth] for entry in move[1::2]}:
                moves[digits].append(move)
        for digits in self._rows:
            decisions = Decisions(
                sorted({row.key for row in self._joint_rows.get(digits, ())}),
                {c: dated[c].only(dict(own[digits])) for c, own in pages.items() if digits in own},
                {folder: own[digits] for folder, own in next_rows.items()},
                moves[digits],
                self._conventions if digits in self._overruled else None,
            )
            yield digits, decisions

    def _compute(self) -> None:
        """Compute the parts that were not built from the present decisions."""
        tasks = []
        for digits, decisions in self._decisions():
            digest = blake3(ascii(decisions).encode()).hexdigest()
            if digest != self._decided.get(digits):
                tasks.append((self._rows[digits], decisions))
                self._decided[digits] = digest
        results = list(self._map("Planning", self._builder.of_rows, tasks))
        self.built = dict(sorted((self.built | {e.plan.digits: e for e in results}).items()))
        self.blobs.verified.update(blob.digest for each in results for blob in each.blobs())

    def _map(self, label: str, work: Callable[[_A], _B], tasks: list[_A]) -> Iterator[_B]:
        """Dates from a store without keys cannot be split, so the parts then share one process."""
        revision = self.revision
        is_unsplit = revision.has_unsplit_inputs if revision else self._config.lastmod == "content"
        return map_with_progress(label, work, tasks, self._sources.parallel and not is_unsplit)

    def _settle_conventions(self) -> Conventions:
        """The order of day and month, and a repeated prefix, are judged over the whole table."""
        evidence = {digits: each.evidence for digits, each in self.built.items()}
        known = {d: own for d, own in (evidence | {"joint": self._evidence}).items() if own}
        agreed = self._conventions = conventions_of(known.values())
        self._overruled = {d for d, own in known.items() if conventions_of([own]) != agreed}
        if self._overruled:
            self._list_joint()
            self._compute()
        return agreed

    def _settle_shared_urls(self, known: set[str], conventions: Conventions) -> None:
        """Pages of several parts that meet at one URL become joint."""
        urls = {digits: each.urls for digits, each in self.built.items() if each.urls}
        urls["joint"] = self._builder.url_hashes(self.pages)
        if shared := shared_hashes(urls, known, self.blobs):
            tasks = [(self._rows[d], conventions, shared[d]) for d in self._rows if d in shared]
            found = self._map("Comparing", self._builder.rows_at, tasks)
            for (part, *_), rows in zip(tasks, found, strict=True):
                own = self._joint_rows.setdefault(part.digits, [])
                taken = {row.key for row in own}
                own += [row for row in rows if row.key not in taken]
            self._list_joint()
            self._compute()

    def _settle_moves(self, revision: Revision) -> None:
        """A page that has moved was dated as a new one, and gets its earlier date back."""
        self._compare_histories(revision)
        if self.delta and (moves := moves_in(self.delta)):
            self._moves = moves
            self._compute()
            self._compare_histories(revision)

    def _compare_histories(self, revision: Revision) -> None:
        revised = [built.history for built in (self.joint, *self.built.values())]
        self.histories = revision.histories(revised)
        if revision.deployed.histories:
            self.delta = revision.delta(revised, self.histories, self._sources.successor)

    def _digest(self) -> str:
        """Return a digest that changes when the pages may give other changes."""
        hasher = blake3("".join(part.digest for part in self._rows.values()).encode())
        for own in self.pages.values():
            extras = map("".join, own.extras.values())
            texts = [*sorted(own.paths.values()), *sorted(own.digests.values()), *sorted(extras)]
            hasher.update("\n".join(texts).encode("utf-8", "surrogatepass"))
        return hasher.hexdigest()
