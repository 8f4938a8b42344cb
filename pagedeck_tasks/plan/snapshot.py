"""A snapshot holds a plan's pages and settings as plain data, to compare a later plan with."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import compress
from typing import NamedTuple

from blake3 import blake3

from pagedeck_tasks.pages.links import Linking
from pagedeck_tasks.plan.blobs import Blob, Blobs
from pagedeck_tasks.plan.parts import Part
from pagedeck_tasks.plan.settings import Settings, link_settings, own_settings

Row = tuple[str, str, str, str]
"""A path, its key, its optional elements, and a mark if it is a fallback copy."""
Versions = dict[str, Row]
"""A page's row in each locale that has one."""


class Snapshot(NamedTuple):
    settings: Settings
    base_urls: dict[str, str]
    linking: Linking
    parts: dict[str, Part]
    news: dict[str, Part]

    @property
    def digest(self) -> str:
        """A digest that is the same wherever the blobs are kept."""
        names = [blob.digest for blob in self.blobs()]
        layout = [{c: len(own) for c, own in part.pieces.items()} for part in self._all]
        return blake3(ascii((self[:3], names, layout)).encode()).hexdigest(16)

    def blobs(self) -> Iterator[Blob]:
        return (blob for part in self._all for blob in part.blobs())

    def settings_reaching(self, code: str) -> tuple[Settings, Settings]:
        """Return the settings that show in a locale's own addresses, and those in its links."""
        mask, has_default = 0, False
        for part in self.parts.values():
            bits, shows_default = part.linked.get(code, (0, False))
            mask, has_default = mask | bits, has_default or shows_default
        linked = [each for at, each in enumerate(self.base_urls) if mask >> at & 1]
        has_entries = any(code in part.pieces for part in self.parts.values())
        own = own_settings(self.settings, code, has_entries)
        return own, link_settings(self.settings, linked, has_default)

    @property
    def _all(self) -> list[Part]:
        return [*self.parts.values(), *self.news.values()]


def rows_of(part: Part | None, code: str, blobs: Blobs) -> Iterator[Row]:
    pieces = part.pieces.get(code, []) if part else []
    for piece in pieces:
        yield from zip(*blobs.columns(piece.rows), strict=True)


def versions_in(
    part: Part | None, blobs: Blobs, wanted: Collection[str] | None = None
) -> dict[str, Versions]:
    """Return a part's pages by key: all, or the `wanted` ones."""
    pages: dict[str, Versions] = defaultdict(dict)
    if part is None or (wanted is not None and not wanted):
        return {}
    for code, own in part.pieces.items():
        for columns in (blobs.columns(piece.rows) for piece in own):
            rows: Iterator[Row] = zip(*columns, strict=True)
            if wanted is not None:
                rows = compress(rows, map(wanted.__contains__, columns[1]))
            for row in rows:
                pages[row[1]][code] = row
    return dict(pages)


def differing_pages(
    old: dict[str, Part], new: dict[str, Part], blobs: Blobs
) -> tuple[dict[str, Versions], dict[str, Versions]]:
    """Return the pages that differ in any locale, before and after. Equal pieces are not read."""
    before, after = dict[str, Versions](), dict[str, Versions]()
    for digit in sorted(old.keys() | new.keys()):
        parts, keys = (old.get(digit), new.get(digit)), set[str]()
        one, other = ({} if part is None else part.pieces for part in parts)
        for code in one.keys() | other.keys():
            names = ([piece.rows.digest for piece in each.get(code, ())] for each in (one, other))
            if next(names) != next(names):
                rows = set(rows_of(parts[0], code, blobs)) ^ set(rows_of(parts[1], code, blobs))
                keys.update(row[1] for row in rows)
        before |= versions_in(parts[0], blobs, keys)
        after |= versions_in(parts[1], blobs, keys)
    return before, after
