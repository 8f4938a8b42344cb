"""Groups pages into cohorts, so that results are computed once for all locales in each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from blake3 import blake3

from pagedeck_tasks.base.paths import sections_of
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.links import link_targets
from pagedeck_tasks.pages.model import Pages
from pagedeck_tasks.plan import xml


@dataclass(eq=False)
class Cohort:
    """A cohort's pages have versions in the same locales, and so links of one shape."""

    codes: tuple[str, ...]
    links: tuple[tuple[str, int], ...]
    """Each link has its text up to the path, and the number of the column that holds that path."""
    keys: list[str]
    lines: list[str]
    """Each key has a line of paths with tabs between, or one path if all locales have the same."""
    width: int

    def column_of(self, code: str) -> int:
        return self.codes.index(code) if self.width > 1 else 0

    @cached_property
    def columns(self) -> list[list[str]]:
        if self.width == 1:
            return [self.lines]
        cells = "\t".join(self.lines).split("\t")
        return [cells[at :: self.width] for at in range(self.width)]

    @cached_property
    def escaped(self) -> list[list[str]]:
        text = "".join(self.lines)
        if xml.escape(text) == text:
            return self.columns
        return [list(map(xml.escape, column)) for column in self.columns]

    def paths(self, code: str) -> list[str]:
        return self.columns[self.column_of(code)]

    @cached_property
    def column_bytes(self) -> list[int]:
        return [sum(map(len, column)) for column in self.escaped]

    @cached_property
    def link_bytes(self) -> int:
        """Return the size of all links in any one locale's entries."""
        fixed = sum(len(start) + len(xml.LINK_END) for start, _ in self.links)
        return fixed * len(self.keys) + sum(self.column_bytes[at] for _, at in self.links)

    @cached_property
    def checksum(self) -> int:
        """Digest the links of all entries. It is a number, so that cohorts add up in any order."""
        text = "\n".join([repr(self.links), *sorted(self.lines)])
        return int.from_bytes(blake3(text.encode()).digest())

    def by_digit(self, depth: int) -> dict[str, "Cohort"]:
        """Split this cohort by one hex digit of each key's digest."""
        if depth not in self._splits:
            keys = (key.encode("utf-8", "surrogatepass") for key in self.keys)
            self._splits[depth] = self._split([blake3(key).hexdigest()[depth] for key in keys])
        return self._splits[depth]

    def by_section(self, code: str, sections: dict[str, str]) -> dict[str, "Cohort"]:
        """Split this cohort by the section of one locale's path, where "" stands for none."""
        cache_key = f"column {self.column_of(code)}"
        if cache_key not in self._splits:
            self._splits[cache_key] = self._split(sections_of(self.paths(code), sections))
        return self._splits[cache_key]

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Pickle without the cached properties, for sending to a worker."""
        return Cohort, (self.codes, self.links, self.keys, self.lines, self.width)

    @cached_property
    def _splits(self) -> dict[int | str, dict[str, "Cohort"]]:
        return {}

    def _split(self, labels: Iterable[str]) -> dict[str, "Cohort"]:
        positions = defaultdict(list)
        for at, label in enumerate(labels):
            positions[label].append(at)
        return {
            label: replace(self, keys=[self.keys[i] for i in at], lines=[self.lines[i] for i in at])
            for label, at in positions.items()
        }


def cohorts_of(config: Config, listings: dict[str, Pages]) -> Iterator[Cohort]:
    distinct, listing_ids = _distinct(listings)
    for members, keys in _keys_by_members(distinct).items():
        codes = tuple(code for code, listing_id in listing_ids.items() if members >> listing_id & 1)
        keys.sort()
        gathered = {
            listing_id: list(map(distinct[listing_id].__getitem__, keys))
            for listing_id in {listing_ids[code] for code in codes}
        }
        first, *others = gathered.values()
        if all(column == first for column in others):
            yield _cohort(config, codes, keys, first, 1)
            continue
        alike, translated = {}, {}
        rows = zip(*(gathered[listing_ids[code]] for code in codes), strict=True)
        for key, paths in zip(keys, rows, strict=True):
            if paths.count(paths[0]) == len(paths):
                alike[key] = paths[0]
            else:
                translated[key] = "\t".join(paths)
        for lines, width in ((alike, 1), (translated, len(codes))):
            if lines:
                yield _cohort(config, codes, list(lines), list(lines.values()), width)


def _distinct(listings: dict[str, Pages]) -> tuple[list[dict[str, str]], dict[str, int]]:
    """Return the different listings, and which one each locale has. Most often they are few."""
    distinct: list[dict[str, str]] = []
    listing_ids = {}
    for code, listing in listings.items():
        try:
            listing_ids[code] = distinct.index(listing.paths)
        except ValueError:
            listing_ids[code] = len(distinct)
            distinct.append(listing.paths)
    return distinct, listing_ids


def _keys_by_members(listings: list[dict[str, str]]) -> dict[int, list[str]]:
    """Group the keys by the set of listings that hold them, which is written as bits."""
    if len(listings) == 1 and listings[0]:
        return {1: list(listings[0])}
    members: dict[str, int] = {}
    for position, paths in enumerate(listings):
        bit = 1 << position
        for key in paths:
            members[key] = members.get(key, 0) | bit
    cohorts = defaultdict(list)
    for key, bits in members.items():
        cohorts[bits].append(key)
    return cohorts


def _cohort(
    config: Config, codes: tuple[str, ...], keys: list[str], lines: list[str], width: int
) -> Cohort:
    links = tuple(
        (xml.link_start(tag, config.locales[code].base_url), codes.index(code) if width > 1 else 0)
        for tag, code in link_targets(config, codes)
    )
    return Cohort(codes, links, keys, lines, width)
