"""Dates a part's pages from the deployed history, and writes that part of the next history."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache
from itertools import chain, compress
from typing import NamedTuple

from blake3 import blake3
from msgspec.json import decode, encode

from pagedeck_tasks.base.dates import clock, format_time
from pagedeck_tasks.base.store import Cache, Store, StoredBlobs
from pagedeck_tasks.config.model import Config, Locale, Tree
from pagedeck_tasks.pages.model import NO_EXTRAS, Extras, Listings, Pages
from pagedeck_tasks.plan.settings import public_settings, settings_of
from pagedeck_tasks.state.dating import Dating, Earlier, stamped_lines, stored_digests
from pagedeck_tasks.state.delta import Delta, Successor
from pagedeck_tasks.state.history import (
    DATED,
    FALLBACK,
    HELD,
    IMAGES,
    RECENT,
    REMOVED,
    VIDEOS,
    Deployed,
    Histories,
    HistoryPart,
    HistoryState,
    Revised,
    hashed_key,
    joined_parts,
    new_history,
    write_parts,
)
from pagedeck_tasks.state.lastmod import Dated, Lines, StoredDates
from pagedeck_tasks.state.model import Entries, Entry, Row

_TIME_KEPT_FOR = timedelta(days=1)
_MOST_CHANGES = 1000
_NO_ROW: Row = ("", "", "", "", "", "", 0)

_Rows = dict[str, list[Row]]
"""By the folders of their trees."""
Move = tuple[str, Entry, str, Entry]
"""A page's old URL and entry, and its new ones."""


class _Decision(NamedTuple):
    """Until they are deployed, the same changes keep one time, so that a run can be repeated."""

    time: str
    redate: bool


_DECISION = Cache("history-decision", _Decision)


class Revision:
    def __init__(
        self,
        config: Config,
        store: Store,
        deployed: Deployed,
        stored: StoredDates,
        pages_digest: str,
        redate: bool,
    ) -> None:
        """`stored` and the live sitemaps give the dates on a first run."""
        self.deployed, self._config, self._blobs = deployed, config, StoredBlobs(store)
        self._mains = {folder: each.main for folder, each in deployed.histories.items()}
        self._known = {p.digest: p for each in deployed.histories.values() for p in each.parts}
        self._stored = None if deployed.histories else stored
        self._first: dict[str, str] = {}
        if any(deployed.sitemaps.values()):
            from pagedeck_tasks.state.discovery import live_dates

            self._first = live_dates(config, deployed, self._blobs)
        self._basis = [self._stored.digest if self._stored else "", repr(deployed.sitemaps)]

        def decide(last: _Decision | None) -> _Decision:
            if last and _after(last.time, _TIME_KEPT_FOR) > format_time(clock()):
                return last if last.redate >= redate else _Decision(format_time(clock()), redate)
            return _Decision(format_time(clock()), redate)

        inputs = (
            config.digest,
            deployed.digest,
            self._basis[0],
            pages_digest,
            os.getenv("SOURCE_DATE_EPOCH"),
        )
        self.now, self._redate = store.update(_DECISION, inputs, decide)
        self._recent = {f: dict(main.recent(clock())) for f, main in self._mains.items()}
        # A run that starts a history announces nothing.
        self._numbers = {tree.folder: 0 for tree in config.trees}
        self._numbers |= {folder: main.latest + 1 for folder, main in self._mains.items()}

    @property
    def valid_until(self) -> str:
        """When changes that are not yet deployed are dated again. A set clock stands still."""
        return "" if os.getenv("SOURCE_DATE_EPOCH") else _after(self.now, _TIME_KEPT_FOR)

    @property
    def has_unsplit_inputs(self) -> bool:
        """Whether dates come from a store without keys, which every part would need whole."""
        return bool(self._first or (self._stored and self._stored.digest))

    def bases(self, digits: str, made: Histories | None = None) -> list[str]:
        """Return digests of what `revise` reads for a part beside its pages, for a cache.

        The first includes the time. The second does not, and is that of the histories that were
        `made`: against those, a part has no change and so comes out the same.
        """

        def names(histories: Histories) -> dict[str, list[str]]:
            return {
                f: [p.digest for p in h.parts if p.overlaps(digits)] for f, h in histories.items()
            }

        deployed = self.deployed.histories
        inputs = names(deployed), self._basis, self.now, self._numbers
        return [
            blake3(repr(each).encode()).hexdigest() for each in (inputs, names(made or deployed))
        ]

    def earlier(self, listings: Listings, moves: Sequence[Move]) -> Earlier:
        """Return the deployed lines of these pages, whichever parts they are in."""
        old = _Rows()
        for folder, history in self.deployed.histories.items():
            prefixes = self._mains[folder].prefixes
            codes = prefixes.keys() & listings.keys()
            wanted = {prefixes[c] + path for c in codes for path in listings[c].paths.values()}
            old[folder] = []
            for rows in (part.load(self._blobs) for part in history.parts if wanted):
                old[folder] += compress(rows.rows(), map(wanted.__contains__, rows.address))
        return self._earlier(listings, old, moves)

    def date(self, pages: Listings, earlier: Earlier) -> tuple[Listings, _Rows, Revised]:
        """Return the pages with the dates that the sitemaps give, and their next rows."""
        config, hashed = self._config, cache(hashed_key)
        numbers = {code: self._numbers[each.folder] for code, each in config.locales.items()}
        dating = Dating(config, pages, earlier, self.now, numbers, self._redate)
        dated, rows = dating.listings(), {tree.folder: list[Row]() for tree in config.trees}
        for code, locale in config.locales.items():
            rows[locale.folder] += _listed_rows(locale, dated[code], dating.lines[code], hashed)
        return dated, rows, Revised(remarks=dating.remarks, templates=dating.templates)

    def revise(
        self, digits: str, listings: Listings, joint: _Rows, moves: Sequence[Move]
    ) -> tuple[Listings, Revised]:
        """Date a part's own pages, and write its history from their rows and the `joint` ones."""
        rows, hashed = self._rows(digits), cache(hashed_key)
        pages, old, same = listings, rows, _Rows()
        # A row's date depends only on its own page's versions, so the unchanged ones are set aside.
        if rows and self._is_comparable:
            listings, changed = self._with_deployed_dates(listings, rows, hashed)
            pages = {
                code: own.only({k: p for k, p in own.paths.items() if hashed(k) in changed})
                if changed
                else Pages({})
                for code, own in listings.items()
            }
            old = {f: [row for row in own if row[0] in changed] for f, own in rows.items()}
            same = {f: [row for row in own if row[0] not in changed] for f, own in rows.items()}
        dated, new, _ = self.date(pages, self._earlier(pages, old, moves))
        expiries = []
        for tree in self._config.trees:
            own = new[tree.folder] = new[tree.folder] + joint.get(tree.folder, [])
            for row, time in list(self._removals(tree, old.get(tree.folder, []), own, moves)):
                own.append(row)
                expiries.append(_after(time, RECENT))
        parts = {f: self._parts(f, digits, same.get(f, []), new[f], old.get(f)) for f in new}
        changes = [[*chain(*each.values())] for each in (old, new)]
        blob = self._blobs.put(encode(changes)) if rows else None
        listings = {c: replace(e, extras=e.extras | dated[c].extras) for c, e in listings.items()}
        return listings, Revised(parts, blob, valid_until=min(expiries, default=""))

    def delta(self, revised: Iterable[Revised], made: Histories, successor: Successor) -> Delta:
        """Add up the parts' changes."""
        old, new = (
            HistoryState(self._config, self.deployed.histories, self._blobs),
            HistoryState(self._config, made, self._blobs),
        )
        before, after = Entries(), Entries()
        for changes in filter(None, (each.changes for each in revised)):
            ours, theirs = map(set, decode(self._blobs.get(changes), type=list[list[Row]]))
            found = old.differing_rows(new, ours, theirs)
            before.update(found[0])
            after.update(found[1])
        return Delta(old, before, after, successor)

    def histories(self, revised: Iterable[Revised]) -> Histories:
        """Put the parts of each tree together. The files' dates are added once they are written."""
        config, found, revised = self._config, {}, list(revised)
        for tree in config.trees:
            parts = [part for each in revised for part in each.parts.get(tree.folder, ())]
            parts = list(joined_parts(parts, self._blobs, self._known))
            main, number = self._mains.get(tree.folder), self._numbers[tree.folder]
            changes = main.changes if main else []
            if main and any(part.change == number for part in parts):
                changes = [*main.recent(clock())[-_MOST_CHANGES:], (number, self.now)]
            found[tree.folder] = new_history(
                parts,
                url=tree.base_url,
                prefixes={code: config.locales[code].prefix for code in sorted(tree.codes)},
                method=config.digest_method,
                changes=changes,
                settings=public_settings(settings_of(config), sorted(tree.codes)),
                locales=sorted(config.locales),
                template={c: t for r in revised for c, t in r.templates.items() if c in tree.codes},
            )
        return found

    def _rows(self, digits: str) -> _Rows:
        """Return the deployed rows whose keys start with these digits."""
        rows = _Rows()
        for folder, history in self.deployed.histories.items():
            parts = (part.load(self._blobs) for part in history.parts if part.overlaps(digits))
            rows[folder] = [*chain.from_iterable(each.under(digits).rows() for each in parts)]
        return rows

    @property
    def _is_comparable(self) -> bool:
        return all(main.method == self._config.digest_method for main in self._mains.values())

    def _with_deployed_dates(
        self, listings: Listings, old: _Rows, hashed: Callable[[str], str]
    ) -> tuple[Listings, set[str]]:
        """Also return the hashed keys of the pages that are not just as the history has them."""
        config, dated, changed = self._config, dict(listings), set[str]()
        is_content, is_declared = config.lastmod == "content", config.lastmod == "declared"
        for tree in config.trees:
            rows = {row[2]: row for row in old.get(tree.folder, ())}
            for code in tree.codes:
                own, prefix = listings[code], config.locales[code].prefix
                digests, extras = stored_digests(own), dict(own.extras)
                for key, path in own.paths.items():
                    was, locale, _, digest, date, flags, _ = rows.pop(prefix + path, _NO_ROW)
                    shown, now = extras.get(path, NO_EXTRAS), digests.get(path, "")
                    if is_content:
                        # This skips the Python code in a named tuple's constructor.
                        shown = extras[path] = tuple.__new__(Extras, (now and date, *shown[1:]))
                    is_same = now == digest and was == hashed(key) and locale == code
                    is_same = is_same and flags == _flags(shown, path in own.fallback_from, False)
                    if not is_same or (is_declared and shown.lastmod != date):
                        changed.update((was, hashed(key)))
                dated[code] = replace(own, extras=extras)
            changed.update(row[0] for row in rows.values())
        # A changed page is dated from its source again.
        for code, own in listings.items() if changed else ():
            for path in (path for key, path in own.paths.items() if hashed(key) in changed):
                dated[code].extras[path] = own.extras.get(path, NO_EXTRAS)
        return dated, changed

    def _parts(
        self,
        folder: str,
        digits: str,
        same: list[Row],
        new: list[Row],
        old: list[Row] | None,
    ) -> list[HistoryPart]:
        """A part without a change keeps its bytes."""
        deployed = self.deployed.histories[folder].parts if folder in self._mains else []
        deployed = [part for part in deployed if part.overlaps(digits)]
        new.sort()
        if new == old and all(part.digits.startswith(digits) for part in deployed):
            return deployed
        return list(write_parts(sorted(same + new), len(digits), self._blobs, self._known))

    def _earlier(self, listings: Listings, old: _Rows, moves: Sequence[Move]) -> Earlier:
        if self._stored:
            return stamped_lines(self._stored, listings)._replace(first=self._first)
        config, lines = self._config, defaultdict[str, Lines](dict)
        for folder, rows in old.items():
            prefixes, method = self._mains[folder].prefixes, self._mains[folder].method
            is_comparable = method == config.digest_method
            # Each page of a locale that has another address is announced.
            numbers = {
                each.code: self._numbers[each.folder]
                for each in filter(None, map(config.locales.get, prefixes))
                if (each.folder, each.prefix) != (folder, prefixes[each.code])
            }
            for _, code, address, digest, date, flags, change in rows:
                if flags != REMOVED:
                    line = Dated(
                        digest if is_comparable else "",
                        date,
                        HELD in flags,
                        numbers.get(code, int(change)),
                    )
                    lines[code][address.removeprefix(prefixes.get(code, ""))] = line
        for was, before, url, now in moves:
            number = (
                before.change if was == url else self._numbers[config.locales[now.locale].folder]
            )
            lines[now.locale][now.path] = Dated(before.digest, before.date, False, number)
        known = {code for main in self._mains.values() for code in main.prefixes}
        # The history of a locale that has left its own domain is no longer read.
        listed = [main.locales for main in self._mains.values() if main.locales]
        new = config.locales.keys() - set(chain(*listed)) if listed else ()
        moved = {url: was for was, _, url, _ in moves if was != url}
        templates = {c: t for main in self._mains.values() for c, t in main.template.items()}
        return Earlier(lines, {*known, *new}, moved, self._first, templates)

    def _removals(
        self, tree: Tree, old: list[Row], new: list[Row], moves: Sequence[Move]
    ) -> Iterator[tuple[Row, str]]:
        """Yield a row for each URL that has recently gone, with the time of that."""
        number = self._numbers[tree.folder]
        times = self._recent.get(tree.folder, {}) | {number: self.now}
        # A URL that has another key may now be in another part.
        listed = {url.removeprefix(tree.base_url) for _, _, url, _ in moves}
        listed.update(row[2] for row in (new if old else ()))
        for key, code, address, _, _, flags, change in old:
            change = change if flags == REMOVED else number
            if address not in listed and change in times:
                yield (key, code, address, "", "", REMOVED, change), times[change]


def moves_in(delta: Delta) -> list[Move]:
    """Return the pages that the history has under another URL, locale or key."""
    old, new = delta.old, delta.new
    rekeyed = (u for u in delta.kept if (old[u].key, old[u].locale) != (new[u].key, new[u].locale))
    pairs = delta.moved | delta.same_content | {url: url for url in rekeyed}
    return [(was, old[was], url, new[url]) for was, url in sorted(pairs.items())]


def _listed_rows(
    locale: Locale, own: Pages, lines: Lines, hashed: Callable[[str], str]
) -> list[Row]:
    code, prefix, rows = locale.code, locale.prefix, []
    for key, path in own.paths.items():
        digest, date, is_held, change = lines[path]
        flags = _flags(own.extras.get(path, NO_EXTRAS), path in own.fallback_from, is_held)
        rows.append((hashed(key), code, prefix + path, digest, date, flags, change))
    return rows


def _flags(extras: Extras, is_copy: bool, is_held: bool) -> str:
    date, images, videos, _, _ = extras
    flags = (date and DATED) + (FALLBACK if is_copy else "") + (images and IMAGES)
    return flags + (HELD if is_held else "") + (videos and VIDEOS)


def _after(time: str, span: timedelta) -> str:
    return format_time(datetime.fromisoformat(time) + span)
