"""The planner sets the files that the pages call for beside those that are published."""

import os
from contextlib import suppress

from pagedeck_tasks.base import limits
from pagedeck_tasks.base.dates import present
from pagedeck_tasks.base.faults import Fault, Reason, Refusal, count
from pagedeck_tasks.config.model import file_in
from pagedeck_tasks.model.listing import list_pages
from pagedeck_tasks.model.losses import Shrink
from pagedeck_tasks.model.pages import valid_until
from pagedeck_tasks.plan import xml
from pagedeck_tasks.plan.inputs import Inputs
from pagedeck_tasks.plan.reasons import reasons_for
from pagedeck_tasks.publish.guard import Past
from pagedeck_tasks.publish.job import Job
from pagedeck_tasks.publish.ownership import Veto, obstacle
from pagedeck_tasks.publish.records import LocaleRecord, PublishedFile
from pagedeck_tasks.sources.project import Project


class Planner:
    def __init__(self, project: Project, shrink: Shrink) -> None:
        self._project, self._config = project, project.config
        self._shrink = shrink
        self._listings = list_pages(self._config, project.pages())
        self._inputs = Inputs(self._config, self._listings)
        self._signatures = {code: self._inputs.signature(code) for code in self._listings}
        self._snapshot = project.state.try_save("snapshots/", self._inputs.snapshot)
        self._past = Past(self._config, project.state, self._listings, self._inputs.snapshot)

    def prepare_check(self) -> None:
        from pagedeck_tasks.publish.remarks import remember_remarks

        with suppress(Refusal):
            remember_remarks(self._project, self._listings)

    def jobs(
        self, records: dict[str, LocaleRecord | None], intact: dict[str, list[PublishedFile]]
    ) -> dict[str, Job]:
        self._refuse_overfull_indexes()
        changed = {c: r for c, r in records.items() if not r or r.snapshot != self._snapshot}
        self._past.refuse_losses(records if changed else {}, self._shrink)
        jobs = {code: self._job(code, record, intact[code]) for code, record in records.items()}
        fingerprint = self._project.fingerprint()
        has_pages = any(listing.paths for listing in self._listings.values())
        if fingerprint and has_pages and not any(job.faults for job in jobs.values()):
            memo = self._snapshot, self._signatures, valid_until(self._listings)
            self._project.state.remember("signatures", memo, fingerprint)
        return jobs

    def _refuse_overfull_indexes(self) -> None:
        assert self._config.sitemap, "there is nothing to plan without [build.sitemap]"
        name = self._config.sitemap.index_name
        for tree in self._config.trees:
            urls = [
                tree.url(shard.name) for code in tree.codes for shard in self._inputs.shards[code]
            ]
            urls += self._config.external_of(tree)
            # The size is that with a date on every file.
            size = len(xml.index(name, dict.fromkeys(urls, present()).items()))
            if len(urls) > limits.FILE_URLS or size > limits.FILE_BYTES:
                problem = f"would name {len(urls):,} files, which is over the caps of an index"
                raise Veto(Fault(tree.file(name), problem, "Raise `build.sitemap.maxUrls`."))

    def _job(self, code: str, record: LocaleRecord | None, intact: list[PublishedFile]) -> Job:
        config, locale = self._config, self._config.locales[code]
        routes, co_routed, settings, wanted = self._signatures[code]
        recorded = {each.name for each in record.files_for(locale)} if record else set()
        kept = {each.name: each for each in intact if wanted.get(each.name) == each.signature}
        stale = [shard for shard in self._inputs.shards[code] if shard.name not in kept]
        obstacles = (obstacle(config, locale.folder, s.name, s.name in recorded) for s in stale)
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
            faults=[*self._listings[code].faults, *filter(None, obstacles)],
        )

    def _damage(self, file: str) -> Reason:
        there = os.path.exists(self._config.at(file))
        return Reason(f"{file} {'was edited' if there else 'is missing'}")

    def _causes(self, code: str, record: LocaleRecord | None) -> list[Reason]:
        if record is None:
            return [Reason("no record of an earlier build")]
        if {each.name: each.signature for each in record.files} == self._signatures[code].shards:
            return []
        if (changes := self._past.changes_since(record)) is None:
            return [Reason("its pages or settings changed", "the earlier ones are not on record")]
        before = {(each.name, each.entries) for each in record.files}
        after = {(shard.name, shard.entries) for shard in self._inputs.shards[code]}
        reasons = reasons_for(
            self._config, changes, code, self._listings, resharded=before != after
        )
        if len(before) != len(after):
            reasons.append(
                Reason(f"it takes {count(len(after), 'file')} instead of {len(before):,}")
            )
        return reasons or [Reason("pages changed their keys, and so their files")]
