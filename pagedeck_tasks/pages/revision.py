"""Computes the next histories from the deployed ones and the pages as they are now."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import cache

from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.config.model import Config, Tree
from pagedeck_tasks.pages.history import (
    DATED,
    FALLBACK,
    HELD,
    IMAGES,
    REMOVED,
    VIDEOS,
    Change,
    History,
    Row,
    hashed_key,
)
from pagedeck_tasks.pages.lastmod import (
    UNKNOWN,
    Lastmods,
    Lines,
    method_of,
    short_digest,
    with_dates,
)
from pagedeck_tasks.pages.model import Extras, Listings, Pages
from pagedeck_tasks.pages.restamping import Restamping

Histories = dict[Tree, History]

_MOST_CHANGES = 1000
_SMALL_TREE = 10_000


class Revision:
    def __init__(
        self,
        config: Config,
        listings: Listings,
        deployed: Histories,
        stamped: Lastmods,
        now: str,
        redate: bool,
    ) -> None:
        """`listings` have their declared dates. `stamped` serves the trees without a history."""
        self.deployed, self.now = deployed, now
        self._config, self._hashed = config, cache(hashed_key)
        self.moved: dict[tuple[str, str], str] = {}
        """The new path of each page that has moved, by its locale and its old path."""
        self._own = {code: _with_originals_digests(own, listings) for code, own in listings.items()}
        complete = {c for tree, each in deployed.items() if not each.is_first for c in tree.codes}
        self.restamping = Restamping(
            config, self._own, self._old_lines(stamped), now, redate, self._held(), complete
        )
        if first := dict(self._first_dates()):
            self.restamping.take_first_dates(first)
        self.listings = listings
        """The listings with the dates that the sitemaps give."""
        if config.lastmod == "content":
            self.listings = {c: with_dates(own, self._dates(c)) for c, own in listings.items()}
        self.histories = {tree: self._history(tree) for tree in config.trees}
        """The dates of the sitemap files are added once those are written."""

    def _old_lines(self, stamped: Lastmods) -> Lastmods:
        method, lines = method_of(self._config), defaultdict[str, Lines](dict)
        known = [each for each in self.deployed.values() if not each.is_first]
        if not known:
            return stamped
        for history in known:
            for row in history.listed:
                digest = row.digest if history.method == method and row.digest else UNKNOWN
                lines[row.locale][history.path_of(row) or "/"] = digest, row.date
        for history in known:
            for code, was, path in self._moves(history, lines):
                lines[code][path or "/"] = lines[code].pop(was or "/")
                self.moved[code, was] = path
        return Lastmods(lines, method=method)

    def _moves(self, history: History, lines: dict[str, Lines]) -> list[tuple[str, str, str]]:
        """Pair removed and added paths that have one key, or a digest that no other page had."""
        gone = defaultdict(list)
        for row in history.listed:
            if row.locale in self._own and history.path_of(row) not in self._own[row.locale].keys:
                gone[row.locale].append(row)
        moves = []
        for code, rows in gone.items():
            own, times = self._own[code], Counter(digest for digest, _ in lines[code].values())
            by_key = {row.key: row for row in rows}
            by_digest = {row.digest: row for row in rows if times[row.digest] == 1}
            free = set(rows)
            for key, path in sorted(own.paths.items()):
                if (path or "/") not in lines[code]:
                    digest = short_digest(own.digests[path]) if path in own.digests else ""
                    if (moved := by_key.get(self._hashed(key)) or by_digest.get(digest)) in free:
                        free.remove(moved)
                        moves.append((code, history.path_of(moved), path))
        return moves

    def _held(self) -> dict[str, list[str]]:
        held = defaultdict(list)
        for history in self.deployed.values():
            for row in (row for row in history.rows if HELD in row.flags):
                held[row.locale].append(history.path_of(row))
        return held

    def _first_dates(self) -> Iterator[tuple[str, str]]:
        for tree, history in self.deployed.items():
            if history.is_first:
                yield from (
                    (stem(tree.base_url + r.address), r.date) for r in history.rows if r.date
                )

    def _dates(self, code: str) -> dict[str, str]:
        """A page without a digest has no date, and a fallback copy has that of its original."""
        own, lines = self._own[code], self.restamping.lines
        dates = {p: lines[code][p or "/"][1] for p in own.paths.values() if p in own.digests}
        for path, other, original in _originals(own, self._own):
            if path in dates:
                dates[path] = lines[other][original or "/"][1]
        return dates

    def _history(self, tree: Tree) -> History:
        old = self.deployed[tree]
        number = max([0, *(row.change for row in old.rows)]) + 1
        before = {row.address: row for row in old.listed}
        rows = {r.address: r for code in tree.codes for r in self._rows(code, before, number)}
        for row in old.rows:
            if row.address not in rows:
                change = row.change if row.flags == REMOVED else number
                rows[row.address] = row._replace(digest="", date="", flags=REMOVED, change=change)
        changes, kept = old.changes, sorted(rows.values())
        if any(row.change == number for row in kept):
            now = datetime.fromisoformat(self.now)
            recent = [each for each in changes[-_MOST_CHANGES:] if each.is_recent(now)]
            changes = [*recent, Change(number, self.now)]
            kept = _without_old_removals(kept, changes)
        prefixes = {code: self._config.locales[code].prefix for code in sorted(tree.codes)}
        return History(tree.base_url, prefixes, method_of(self._config), changes, {}, kept)

    def _rows(self, code: str, before: dict[str, Row], number: int) -> Iterator[Row]:
        listing, prefix = self.listings[code], self._config.locales[code].prefix
        lines, edited = self.restamping.lines[code], self.restamping.edited[code]
        held = self.restamping.held[code]
        is_declared, nothing = self._config.lastmod == "declared", Extras()
        for key, path in listing.paths.items():
            old, extras = before.get(prefix + path), listing.extras.get(path, nothing)
            digest, date = lines[path or "/"]
            date = extras.lastmod if is_declared else extras.lastmod or date
            is_redated = is_declared and old and old.date and date and date != old.date
            flags = (
                DATED * bool(extras.lastmod)
                + FALLBACK * (path in listing.fallback_from)
                + IMAGES * bool(extras.images)
                + HELD * (path in held)
                + VIDEOS * bool(extras.videos)
            )
            change = old.change if old and path not in edited and not is_redated else number
            digest = "" if digest == UNKNOWN else digest
            yield Row(self._hashed(key), code, prefix + path, digest, date, flags, change)


def _originals(own: Pages, listings: Listings) -> Iterator[tuple[str, str, str]]:
    """Yield the path of each listed fallback copy, and its original's locale and path."""
    for path, code in own.fallback_from.items():
        if (original := listings[code].paths.get(own.keys.get(path, "!"))) is not None:
            yield path, code, original


def _with_originals_digests(own: Pages, listings: Listings) -> Pages:
    if not own.fallback_from:
        return own
    digests, from_rows = dict(own.digests), set(own.row_digests)
    for path, code, original in _originals(own, listings):
        if original in listings[code].digests:
            digests[path] = listings[code].digests[original]
            from_rows.update([path] if original in listings[code].row_digests else [])
    return replace(own, digests=digests, row_digests=from_rows)


def _without_old_removals(rows: list[Row], changes: list[Change]) -> list[Row]:
    """In a large tree, drop them only from the parts that are written again anyway."""
    touched = {row.key[0] for row in rows if row.change == changes[-1].number}
    return [
        row
        for row in rows
        if row.flags != REMOVED
        or row.change >= changes[0].number
        or (len(rows) > _SMALL_TREE and row.key[0] not in touched)
    ]
