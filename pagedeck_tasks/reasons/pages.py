"""What happened to the pages between two builds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pagedeck_tasks.faults import count, few
from pagedeck_tasks.files.blocks import Block
from pagedeck_tasks.pages.model import Listing

_Sets = tuple[list[str] | None, list[str]]
"""A block's keys, or None where they are its lines, and its lines."""
_EMPTY: _Sets = (None, [])
_Versions = dict[str, str]
_Event = tuple[str, str, str, str]
"""The locale, what happened there, the page's path, and the page in words."""


class Change(NamedTuple):
    code: str
    what: str
    pages: dict[str, str]
    """Path to the page in words."""

    def __str__(self) -> str:
        names = sorted(self.pages.values())
        return f"{count(len(names), 'page')} {self.what} in {self.code}: {few(names)}"


class Snapshot(NamedTuple):
    """The listed pages at one build, in a form that JSON holds as it is."""

    blocks: dict[str, _Sets]
    """By locales and width."""
    dates: dict[str, dict[str, str]]


def snapshot_of(blocks: Iterable[Block], listings: dict[str, Listing]) -> Snapshot:
    return Snapshot(
        {
            f"{' '.join(b.codes)} {b.width}": (None if b.keys == b.lines else b.keys, b.lines)
            for b in blocks
        },
        {code: listing.dates for code, listing in listings.items()},
    )


class Changes:
    """The difference of two snapshots: found once, and told from each locale's side."""

    def __init__(self, old: Snapshot, new: Snapshot, listings: dict[str, Listing]) -> None:
        self._dates = old.dates
        self._listings = listings
        self._old: dict[str, _Versions] = {}
        self._new: dict[str, _Versions] = {}
        for label in old.blocks.keys() | new.blocks.keys():
            before, after = old.blocks.get(label, _EMPTY), new.blocks.get(label, _EMPTY)
            self._old.update(_versions(label, _only_in(before, after)))
            self._new.update(_versions(label, _only_in(after, before)))
        self._old_pages = _by_page(self._old)
        self._new_pages = _by_page(self._new)

    def of(self, code: str) -> list[Change]:
        """What gives a locale other bytes; what happened in the locale itself comes first."""
        pages: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for where, what, path, told in (
            *self._own(code),
            *self._co_routed(code),
            *self._dated(code),
        ):
            pages[where, what][path] = told
        order = sorted(pages, key=lambda event: (event[0] != code, event))
        return [Change(where, what, pages[where, what]) for where, what in order]

    def _own(self, code: str) -> Iterator[_Event]:
        old, new = self._old_pages[code], self._new_pages[code]
        gone = {key: path for path, key in old.items() if path not in new}
        for path, key in new.items():
            if path not in old:
                yield self._event(code, gone.pop(key, None), path)
        for path in gone.values():
            yield self._event(code, path, None)

    def _co_routed(self, code: str) -> Iterator[_Event]:
        old, new = self._old_pages[code], self._new_pages[code]
        seen = set()
        for path in old.keys() & new.keys():
            before, after = self._old[old[path]], self._new[new[path]]
            for other in {other for other, _ in before.items() ^ after.items()}:
                seen.add((other, before.get(other), after.get(other)))
        return (self._event(*each) for each in seen)

    def _dated(self, code: str) -> Iterator[_Event]:
        listing, old, added = self._listings[code], self._dates.get(code, {}), self._new_pages[code]
        for key in {key for key, _ in old.items() ^ listing.dates.items()} & listing.paths.keys():
            path = listing.paths[key]
            was = self._old_pages[code].get(path) if path in added else key
            if was is not None and old.get(was) != listing.dates.get(key):
                dates = f"{old.get(was, 'none')} -> {listing.dates.get(key, 'none')}"
                yield code, "with another lastmod", path, f"{path or '/'} ({dates})"

    def _event(self, code: str, was: str | None, now: str | None) -> _Event:
        path = now or was or "/"
        if now in self._old_pages[code] or was in self._new_pages[code]:
            return code, "paired differently", path, path
        if was is None:
            return code, "added", path, path
        if now is not None:
            return code, "moved", now or "/", f"{was or '/'} -> {now or '/'}"
        why = self._listings[code].left_out.get(was) if code in self._listings else None
        return code, "removed", path, path + (f" (now {why})" if why else "")


def _only_in(one: _Sets, other: _Sets) -> Iterable[tuple[str, str]]:
    """The keys and lines that one block has and the other has not."""
    (keys, lines), (other_keys, other_lines) = one, other
    if keys is None and other_keys is None:
        return [(line, line) for line in set(lines).difference(other_lines)]
    pairs = set(zip(keys or lines, lines, strict=True))
    return pairs.difference(zip(other_keys or other_lines, other_lines, strict=True))


def _versions(label: str, sets: Iterable[tuple[str, str]]) -> Iterator[tuple[str, _Versions]]:
    *codes, width = label.split()
    for key, line in sets:
        paths = [line] * len(codes) if width == "1" else line.split("\t")
        yield key, dict(zip(codes, paths, strict=True))


def _by_page(sets: dict[str, _Versions]) -> dict[str, dict[str, str]]:
    """Locale to path to key."""
    keys: dict[str, dict[str, str]] = defaultdict(dict)
    for key, versions in sets.items():
        for code, path in versions.items():
            keys[code][path] = key
    return keys
