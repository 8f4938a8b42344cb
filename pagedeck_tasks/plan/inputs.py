"""One set of facts decides whether a locale is rebuilt, and says why.

`Snapshot` holds those facts as plain data. `Inputs` makes digests of them, which move when a
locale's bytes do and at no other time. `plan.changes` sets them beside an older snapshot.
"""

import json
from collections.abc import Iterable
from itertools import chain
from typing import Any, Literal, NamedTuple

import stringzilla
from blake3 import blake3

from pagedeck_tasks.config.model import Config
from pagedeck_tasks.model.pages import Extras, Listings
from pagedeck_tasks.plan.cohorts import Cohort, cohorts_of
from pagedeck_tasks.plan.settings import Settings, link_settings, own_settings, settings_of
from pagedeck_tasks.plan.shards import Shard, shards_by_locale

Element = Literal["lastmod", "images", "videos", "news"]


class CohortFacts(NamedTuple):
    codes: tuple[str, ...]
    width: int
    keys: list[str] | None
    """This is None where the keys equal the lines, which halves the snapshot of most sites."""
    lines: list[str]


class Snapshot(NamedTuple):
    settings: Settings
    cohorts: list[CohortFacts]
    extras: dict[str, dict[Element, dict[str, str]]]
    """Each locale's optional elements are here by kind, and then by path."""
    borrowed: dict[str, list[str]]
    """These paths are fallback copies. That shows in no byte, but the guard must know it."""

    @classmethod
    def of(cls, config: Config, listings: Listings, cohorts: list[Cohort]) -> "Snapshot":
        return cls(
            settings_of(config),
            [
                CohortFacts(c.codes, c.width, None if c.keys == c.lines else c.keys, c.lines)
                for c in cohorts
            ],
            {code: _by_element(listing.extras) for code, listing in listings.items()},
            {code: sorted(own.lenders.keys() - own.omissions) for code, own in listings.items()},
        )

    @classmethod
    def from_json(cls, note: Any) -> "Snapshot":
        settings, cohorts, extras, borrowed = note
        facts = [CohortFacts(tuple(codes), *rest) for codes, *rest in cohorts]
        return cls(settings, facts, extras, borrowed)

    def settings_reaching(self, code: str) -> tuple[Settings, Settings]:
        """Return the settings that show in a locale's own addresses, and those in its links."""
        own = [cohort.codes for cohort in self.cohorts if code in cohort.codes]
        linked = [codes for codes in own if len(codes) > 1]
        return own_settings(self.settings, code, bool(own)), link_settings(self.settings, linked)


class Signature(NamedTuple):
    routes: str
    """This covers the locale's own pages, their optional elements, and the file that holds each."""
    co_routed: str
    settings: str
    shards: dict[str, str]
    """Each file has a digest of its own, by which a task that runs keeps the files that stay."""


class Inputs:
    def __init__(self, config: Config, listings: Listings) -> None:
        cohorts = list(cohorts_of(config, listings))
        self.shards = shards_by_locale(config, cohorts, listings)
        self.snapshot = Snapshot.of(config, listings, cohorts)
        self._path_digests: dict[tuple[tuple[Cohort, int], ...], str] = {}

    def signature(self, code: str) -> Signature:
        own, linked = map(json.dumps, self.snapshot.settings_reaching(code))
        routes, links, shards = [], [linked], {}
        for shard in self.shards[code]:
            paths = sorted(shard.optional)
            optional = _digest(chain(paths, map(shard.optional.__getitem__, paths)))
            entries = _digest([shard.name, self._own_paths(shard), optional])
            checksum = sum(cohort.checksum for cohort in shard.cohorts if cohort.links)
            routes.append(entries)
            links += [hex(checksum)] if checksum else []
            shards[shard.name] = _digest([own, entries, hex(checksum)])
        return Signature(_digest(routes), _digest(links), _digest([own]), shards)

    def _own_paths(self, shard: Shard) -> str:
        """Locales with the same pages ask about the same columns, so the answer is kept."""
        columns = tuple((cohort, cohort.column_of(shard.locale.code)) for cohort in shard.cohorts)
        if columns not in self._path_digests:
            paths = chain.from_iterable(cohort.columns[at] for cohort, at in columns)
            self._path_digests[columns] = _digest([str(shard.entries), *sorted(paths)])
        return self._path_digests[columns]


def _by_element(extras: dict[str, Extras]) -> dict[Element, dict[str, str]]:
    """A reason says only that media differ, so a short hash can stand for their long texts."""
    pages = extras.items()
    return {
        "lastmod": {path: e.lastmod for path, e in pages if e.lastmod},
        "images": {path: hex(stringzilla.hash(e.images)) for path, e in pages if e.images},
        "videos": {path: hex(stringzilla.hash(e.videos)) for path, e in pages if e.videos},
        "news": {path: e.published + e.title for path, e in pages if e.published},
    }


def _digest(parts: Iterable[str]) -> str:
    return blake3("\n".join(parts).encode()).hexdigest()
