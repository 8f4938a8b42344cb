"""The files that the pages call for, set against each locale's record."""

import os
from collections.abc import Iterator

from pagedeck_tasks.config.model import Locale, shelved
from pagedeck_tasks.faults import Fault, count
from pagedeck_tasks.files.blocks import blocks_of
from pagedeck_tasks.files.shards import Shard, shards_by_locale
from pagedeck_tasks.pages.listing import list_pages
from pagedeck_tasks.pages.shrink import shrink_fault
from pagedeck_tasks.project import Project
from pagedeck_tasks.publish.job import Job
from pagedeck_tasks.publish.marks import obstacle
from pagedeck_tasks.publish.records import Basis, Child, Record
from pagedeck_tasks.publish.standing import last_good
from pagedeck_tasks.reasons.pages import Changes, Snapshot, snapshot_of
from pagedeck_tasks.reasons.settings import (
    SHARDING,
    Settings,
    changed_settings,
    reach_of,
    settings_of,
    shaping_settings,
)
from pagedeck_tasks.reasons.signature import locale_signature, shard_signature


class Plan:
    def __init__(self, project: Project, may_shrink: bool) -> None:
        self._config = config = project.config
        self._state = project.state
        self._may_shrink = may_shrink
        self._listings = list_pages(config, project.routes())
        self._inputs = project.fingerprint()
        blocks = list(blocks_of(config, self._listings))
        self._snapshot = snapshot_of(blocks, self._listings)
        self._settings = settings_of(config)
        self._snapshot_name = self._state.cache_by_digest(
            "snapshots", [self._settings, self._snapshot]
        )
        self._shards = shards_by_locale(config, blocks, self._listings)
        self._pasts: dict[str, tuple[Settings, Changes] | None] = {}

    def job(self, code: str, record: Record | None, sound: list[Child]) -> Job:
        config, locale, shards = self._config, self._config.locales[code], self._shards[code]
        signature = list(locale_signature(config, code, shards))
        basis = Basis(self._inputs, signature, self._snapshot_name, reach_of(config, code, shards))
        recorded = {child.name for child in record.children_for(locale)} if record else set()
        usable = {(child.name, child.signature): child for child in sound}
        wanted = [(shard, shard_signature(shard)) for shard in shards]
        stale = [(shard, sign) for shard, sign in wanted if (shard.name, sign) not in usable]
        obstacles = (obstacle(config, locale.folder, s.name, s.name in recorded) for s, _ in stale)
        faults = self._listings[code].faults or self._shrinkage(locale, record, shards)
        damaged = (recorded & {shard.name for shard in shards}) - {child.name for child in sound}
        return Job(
            code,
            record,
            basis,
            kept=[
                usable[shard.name, sign] for shard, sign in wanted if (shard.name, sign) in usable
            ],
            stale=stale,
            causes=self._causes(code, record, basis),
            damage=[self._damage(locale, name) for name in sorted(damaged)],
            faults=[*faults, *filter(None, obstacles)],
        )

    def _shrinkage(self, locale: Locale, record: Record | None, shards: list[Shard]) -> list[Fault]:
        if self._may_shrink:
            return []
        before = record.children if record else last_good(self._config, locale, None)
        was, now = sum(child.entries for child in before), sum(shard.entries for shard in shards)
        return shrink_fault(locale.code, was, now, "sitemap")

    def _damage(self, locale: Locale, name: str) -> str:
        there = os.path.exists(self._config.at(locale.folder, name))
        return f"{shelved(locale.folder, name)} {'was edited' if there else 'is missing'}"

    def _causes(self, code: str, record: Record | None, basis: Basis) -> list[str]:
        if record is None:
            return ["no record of an earlier build"]
        if record.basis.signature == basis.signature:
            return []
        past = self._past(record.basis.snapshot)
        if past is None:
            return ["its pages or settings changed, and the record of the earlier ones is lost"]
        causes = list(self._differences(code, record, basis, *past))
        return causes or ["pages changed their keys, and so their files"]

    def _differences(
        self, code: str, record: Record, basis: Basis, settings: Settings, changes: Changes
    ) -> Iterator[str]:
        pages = changes.of(code)
        before = {(child.name, child.entries) for child in record.children}
        after = {(shard.name, shard.entries) for shard in self._shards[code]}
        names = {*record.basis.reach, *basis.reach}
        yield from changed_settings(
            settings, self._settings, names | SHARDING if before != after else names
        )
        yield from map(str, pages)
        yield from shaping_settings(self._config, settings, self._settings, pages)
        if len(before) != len(after):
            yield f"it takes {count(len(after), 'file')} instead of {len(before):,}"

    def _past(self, name: str) -> tuple[Settings, Changes] | None:
        if name not in self._pasts:
            note = self._state.load(name)
            self._pasts[name] = note and (
                note[0],
                Changes(Snapshot(*note[1]), self._snapshot, self._listings),
            )
        return self._pasts[name]
