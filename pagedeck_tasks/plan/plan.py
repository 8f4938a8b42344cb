"""The plan: each locale's files, and the digests that decide whether they are written again."""

import json
from collections.abc import Iterable
from functools import cached_property
from itertools import chain

from blake3 import blake3

from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.model import Listings
from pagedeck_tasks.plan.cohorts import Cohort, cohorts_of
from pagedeck_tasks.plan.settings import HISTORY
from pagedeck_tasks.plan.shards import Shard, shards_by_locale
from pagedeck_tasks.plan.signature import Signature
from pagedeck_tasks.plan.snapshot import Snapshot


class Plan:
    def __init__(self, config: Config, listings: Listings, history: str = "") -> None:
        """`history` is the digest of the deployed history, if the build reads one."""
        self._config, self._listings, self._history = config, listings, history
        self._cohorts = list(cohorts_of(config, listings))
        self._path_digests: dict[tuple[tuple[Cohort, int], ...], str] = {}

    @cached_property
    def shards(self) -> dict[str, list[Shard]]:
        return shards_by_locale(self._config, self._cohorts, self._listings)

    @cached_property
    def snapshot(self) -> Snapshot:
        snapshot = Snapshot.of(self._config, self._listings, self._cohorts)
        snapshot.settings[HISTORY] = self._history[:8] or None
        return snapshot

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
        """Digest a shard's paths. It is cached, since locales with the same pages share columns."""
        columns = tuple((cohort, cohort.column_of(shard.locale.code)) for cohort in shard.cohorts)
        if columns not in self._path_digests:
            paths = chain.from_iterable(cohort.columns[at] for cohort, at in columns)
            self._path_digests[columns] = _digest([str(shard.entries), *sorted(paths)])
        return self._path_digests[columns]


def _digest(parts: Iterable[str]) -> str:
    return blake3("\n".join(parts).encode()).hexdigest()
