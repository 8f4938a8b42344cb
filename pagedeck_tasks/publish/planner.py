"""The planner sets the files that the pages call for beside those that are published."""

import os

from pagedeck_tasks.base.faults import Fault, Reason, count
from pagedeck_tasks.config.model import Locale, file_in
from pagedeck_tasks.model.listing import list_pages
from pagedeck_tasks.model.shrink import shrink_fault
from pagedeck_tasks.plan.changes import Changes
from pagedeck_tasks.plan.inputs import Inputs, Snapshot
from pagedeck_tasks.plan.reasons import reasons_for
from pagedeck_tasks.publish.job import Job
from pagedeck_tasks.publish.ownership import last_good, obstacle
from pagedeck_tasks.publish.records import LocaleRecord, PublishedFile
from pagedeck_tasks.sources.project import Project


class Planner:
    def __init__(self, project: Project, may_shrink: bool) -> None:
        self._project, self._config = project, project.config
        self._may_shrink = may_shrink
        self._listings = list_pages(self._config, project.pages())
        self._inputs = Inputs(self._config, self._listings)
        self._signatures = {code: self._inputs.signature(code) for code in self._listings}
        self._snapshot = project.state.try_save("snapshots/", self._inputs.snapshot)
        self._changes: dict[str, Changes | None] = {}

    def jobs(
        self, records: dict[str, LocaleRecord | None], intact: dict[str, list[PublishedFile]]
    ) -> dict[str, Job]:
        jobs = {code: self._job(code, record, intact[code]) for code, record in records.items()}
        fingerprint = self._project.fingerprint()
        if fingerprint and not any(job.faults for job in jobs.values()):
            memo = self._snapshot, self._signatures
            self._project.state.remember("signatures", memo, fingerprint)
        return jobs

    def _job(self, code: str, record: LocaleRecord | None, intact: list[PublishedFile]) -> Job:
        config, locale = self._config, self._config.locales[code]
        routes, co_routed, settings, wanted = self._signatures[code]
        recorded = {each.name for each in record.files_for(locale)} if record else set()
        kept = {each.name: each for each in intact if wanted.get(each.name) == each.signature}
        stale = [shard for shard in self._inputs.shards[code] if shard.name not in kept]
        obstacles = (obstacle(config, locale.folder, s.name, s.name in recorded) for s in stale)
        faults = self._listings[code].faults or self._shrinkage(locale, record)
        damaged = (recorded & wanted.keys()) - {each.name for each in intact}
        return Job(
            code,
            record,
            [routes, co_routed, settings],
            self._snapshot,
            kept=list(kept.values()),
            stale=[(shard, wanted[shard.name]) for shard in stale],
            causes=self._causes(code, record),
            damage=[self._damage(file_in(locale.folder, name)) for name in sorted(damaged)],
            faults=[*faults, *filter(None, obstacles)],
        )

    def _shrinkage(self, locale: Locale, record: LocaleRecord | None) -> list[Fault]:
        if self._may_shrink:
            return []
        before = record.files if record else last_good(self._config, locale, None)
        was, now = sum(each.entries for each in before), len(self._listings[locale.code].paths)
        return shrink_fault(locale.code, was, now, "sitemap")

    def _damage(self, file: str) -> Reason:
        there = os.path.exists(self._config.at(file))
        return Reason(f"{file} {'was edited' if there else 'is missing'}")

    def _causes(self, code: str, record: LocaleRecord | None) -> list[Reason]:
        if record is None:
            return [Reason("no record of an earlier build")]
        if {each.name: each.signature for each in record.files} == self._signatures[code].shards:
            return []
        if (changes := self._changes_since(record.snapshot)) is None:
            return [Reason("its pages or settings changed", "the earlier ones are not on record")]
        before = {(each.name, each.entries) for each in record.files}
        after = {(shard.name, shard.entries) for shard in self._inputs.shards[code]}
        reasons = reasons_for(changes, code, self._listings, resharded=before != after)
        if len(before) != len(after):
            reasons.append(
                Reason(f"it takes {count(len(after), 'file')} instead of {len(before):,}")
            )
        return reasons or [Reason("pages changed their keys, and so their files")]

    def _changes_since(self, snapshot: str) -> Changes | None:
        if snapshot not in self._changes:
            note = self._project.state.load(snapshot)
            self._changes[snapshot] = note and Changes(
                Snapshot.from_json(note), self._inputs.snapshot
            )
        return self._changes[snapshot]
