"""Dates a part's pages from the deployed history, and writes that part of the next history."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache
from itertools import chain, compress, repeat
from operator import contains, itemgetter
from typing import NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.blobs import Blobs
from pagedeck_tasks.base.dates import clock, format_time
from pagedeck_tasks.base.store import Cache, Store
from pagedeck_tasks.config.model import Config, Locale, Tree
from pagedeck_tasks.pages.model import Extras, Listings, Pages
from pagedeck_tasks.plan.settings import public_settings, settings_of
from pagedeck_tasks.state.dating import Dated, Dating, Earlier, Lines, method_of
from pagedeck_tasks.state.delta import Delta
from pagedeck_tasks.state.deployment import Deployed, deployed_blobs
from pagedeck_tasks.state.history import (
    DATED,
    FALLBACK,
    HELD,
    IMAGES,
    RECENT,
    REMOVED,
    VIDEOS,
    Histories,
    HistoryColumns,
    HistoryState,
    Revised,
    hashed_key,
    joined_parts,
    new_history,
    write_parts,
)
from pagedeck_tasks.state.lastmod import StoredDates
from pagedeck_tasks.state.model import Entry, Row

_TIME_KEPT_FOR = timedelta(days=1)
_MOST_CHANGES = 1000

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
        self.deployed, self._config, self._blobs = deployed, config, deployed_blobs(store)
        self._mains = {folder: each.main for folder, each in deployed.histories.items()}
        self._stored = None if deployed.histories else stored
        self._first = deployed.first_dates(config, store)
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

    def last_state(self) -> HistoryState:
        return HistoryState(self._config, self.deployed.histories, self._blobs)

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
        """Return the deployed lines of the whole site."""
        return self._earlier(listings, {f: self._rows(f, "") for f in self._mains}, moves)

    def revise(
        self, digits: str, listings: Listings, moves: Sequence[Move], blobs: Blobs
    ) -> tuple[Listings, Revised]:
        """Return the listings with the dates that the sitemaps give."""
        config, old = self._config, {folder: self._rows(folder, digits) for folder in self._mains}
        numbers = {code: self._numbers[each.folder] for code, each in config.locales.items()}
        earlier = self._earlier(listings, old, moves)
        dating = Dating(config, listings, earlier, self.now, numbers, self._redate)
        listings = dating.listings()
        parts, expiries, hashed = {}, [], cache(hashed_key)
        for tree in config.trees:
            rows: list[Row] = []
            for locale in (config.locales[code] for code in sorted(tree.codes)):
                rows += _listed_rows(
                    locale, listings[locale.code], dating.lines[locale.code], hashed
                )
            # Sorting by one column is several times quicker, and leaves the locales in order.
            rows.sort(key=itemgetter(0))
            elsewhere = [url.removeprefix(tree.base_url) for _, _, url, _ in moves]
            if removals := list(self._removals(tree, old.get(tree.folder, []), rows, elsewhere)):
                rows = sorted([*rows, *(row for row, _ in removals)])
                expiries.append(_after(min(time for _, time in removals), RECENT))
            parts[tree.folder] = list(write_parts(rows, len(digits), blobs, self._packed))
        return listings, Revised(parts, dating.remarks, min(expiries, default=""), dating.templates)

    def histories(self, revised: Iterable[Revised], blobs: Blobs) -> Histories:
        """Put the parts of each tree together. The files' dates are added once they are written."""
        config, found, revised = self._config, {}, list(revised)
        for tree in config.trees:
            parts = [part for each in revised for part in each.parts[tree.folder]]
            parts = list(joined_parts(parts, blobs, self._packed))
            main, number = self._mains.get(tree.folder), self._numbers[tree.folder]
            changes = main.changes if main else []
            if main and any(part.change == number for part in parts):
                changes = [*main.recent(clock())[-_MOST_CHANGES:], (number, self.now)]
            found[tree.folder] = new_history(
                parts,
                url=tree.base_url,
                prefixes={code: config.locales[code].prefix for code in sorted(tree.codes)},
                method=method_of(config),
                changes=changes,
                settings=public_settings(settings_of(config), sorted(tree.codes)),
                locales=sorted(config.locales),
                template={c: t for r in revised for c, t in r.templates.items() if c in tree.codes},
            )
        return found

    def _packed(self, digest: str) -> bytes | None:
        known = (part for each in self.deployed.histories.values() for part in each.parts)
        return next((self._blobs.get(p.packed) for p in known if p.digest == digest), None)

    def _rows(self, folder: str, digits: str) -> list[HistoryColumns]:
        parts = (part for part in self.deployed.histories[folder].parts if part.overlaps(digits))
        return [part.load(self._blobs).under(digits) for part in parts]

    def _earlier(
        self, listings: Listings, old: dict[str, list[HistoryColumns]], moves: Sequence[Move]
    ) -> Earlier:
        if self._stored:
            return self._stored.earlier(listings)._replace(first=self._first)
        config, lines = self._config, defaultdict[str, Lines](dict)
        for folder, own in old.items():
            main = self._mains[folder]
            for rows in own:
                paths = map(
                    str.removeprefix, rows.address, map(main.prefixes.get, rows.locale, repeat(""))
                )
                digests = rows.digest if main.method == method_of(config) else repeat("")
                values = zip(
                    digests,
                    rows.date,
                    map(contains, rows.flags, repeat(HELD)),
                    rows.change,
                    strict=False,
                )
                # This skips the Python code in a named tuple's constructor.
                pages = zip(
                    rows.locale, paths, map(tuple.__new__, repeat(Dated), values), strict=True
                )
                for code, path, line in compress(pages, map(REMOVED.__ne__, rows.flags)):
                    lines[code][path] = line
            for locale in filter(None, map(config.locales.get, main.prefixes)):
                if (locale.folder, locale.prefix) != (folder, main.prefixes[locale.code]):
                    number, own_lines = self._numbers[locale.folder], lines[locale.code].items()
                    lines[locale.code] = {p: line._replace(change=number) for p, line in own_lines}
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
        self, tree: Tree, old: list[HistoryColumns], new: list[Row], elsewhere: list[str]
    ) -> Iterator[tuple[Row, str]]:
        """Yield a row for each URL that has recently gone, with the time of that.

        A URL that has another key is `elsewhere`, since it may now be in another part.
        """
        number, addresses = self._numbers[tree.folder], list(map(itemgetter(2), new))
        if [address for rows in old for address in rows.address] in ([], addresses):
            return
        times, listed = self._recent[tree.folder] | {number: self.now}, {*addresses, *elsewhere}
        for rows in (rows for rows in old if not listed.issuperset(rows.address)):
            for key, code, address, _, _, flags, change in rows.rows():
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
    code, prefix, nothing, rows = locale.code, locale.prefix, Extras(), []
    for key, path in own.paths.items():
        digest, date, is_held, change = lines[path]
        shown, images, videos, _, _ = own.extras.get(path, nothing)
        flags = (shown and DATED) + (FALLBACK if path in own.fallback_from else "")
        flags += (images and IMAGES) + (HELD if is_held else "") + (videos and VIDEOS)
        rows.append((hashed(key), code, prefix + path, digest, date, flags, change))
    return rows


def _after(time: str, span: timedelta) -> str:
    return format_time(datetime.fromisoformat(time) + span)
