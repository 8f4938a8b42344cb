"""Compares the planned files with the published ones, and creates each locale's job."""

import os

from pagedeck_tasks.base.blobs import MissingBlob
from pagedeck_tasks.base.dates import present
from pagedeck_tasks.base.diagnostics import InputError, Reason, count
from pagedeck_tasks.base.workers import in_threads
from pagedeck_tasks.build.build import Build
from pagedeck_tasks.config.model import Shrink, file_in
from pagedeck_tasks.plan import xml
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.publish.ownership import obstacle
from pagedeck_tasks.publish.records import Job, LocaleRecord, PublishedFile
from pagedeck_tasks.site import Site
from pagedeck_tasks.state.history import NEXT_HISTORY, blobs_of
from pagedeck_tasks.survey.last_state import LastState


class Planner:
    def __init__(self, site: Site, build: Build) -> None:
        self._site, self._config, self._plan = site, site.config, build.plan
        self.build, self.last = build, LastState(site, build)
        self.signatures = {code: build.plan.signature(code) for code in site.config.locales}
        self.snapshot = build.plan.snapshot.digest

    def save_history(self) -> bool:
        """Store what the index tasks are to publish, and return whether there is a history."""
        if history := self.build.next_history():
            self._site.store.must_save(NEXT_HISTORY, history)
        return history is not None

    def jobs(
        self,
        records: dict[str, LocaleRecord | None],
        intact: dict[str, list[PublishedFile]],
        shrink: Shrink,
    ) -> dict[str, Job]:
        self._refuse_overfull_indexes()
        is_same = all(each and each.snapshot == self.snapshot for each in records.values())
        self.last.refuse_losses({} if is_same else records, shrink)
        jobs = {code: self._job(code, record, intact[code]) for code, record in records.items()}
        stale = (shard for job in jobs.values() for shard, _ in job.stale)
        needed = {b for shard in stale for b in (*shard.links, *(p.columns for p in shard.pieces))}
        needed.update(blobs_of(self.build.histories))
        # A damaged blob must show now, and not while a file is being written.
        if not all(
            in_threads("Verifying the cache", self.build.blobs.are_intact, [[b] for b in needed])
        ):
            raise MissingBlob
        return jobs

    def _refuse_overfull_indexes(self) -> None:
        name = self._config.sitemap.index_name
        for tree in self._config.trees:
            urls = [
                tree.url(shard.name) for code in tree.codes for shard in self._plan.shards[code]
            ]
            urls += self._config.external_of(tree)
            # The size is that with a date on every file.
            size = len(xml.index(name, dict.fromkeys(urls, present()).items()))
            if len(urls) > limits.FILE_URLS or size > limits.FILE_BYTES:
                problem = f"would name {len(urls):,} files, which is over the caps of an index"
                raise InputError(tree.file(name), problem, "Raise `build.sitemap.maxUrls`.")

    def _job(self, code: str, record: LocaleRecord | None, intact: list[PublishedFile]) -> Job:
        config, locale = self._config, self._config.locales[code]
        routes, co_routed, settings, wanted = self.signatures[code]
        recorded = {each.name for each in record.files_for(locale)} if record else set()
        kept = {each.name: each for each in intact if wanted.get(each.name) == each.signature}
        stale = [shard for shard in self._plan.shards[code] if shard.name not in kept]
        obstacles = (obstacle(config, locale.folder, s.name, s.name in recorded) for s in stale)
        damaged = (recorded & wanted.keys()) - {each.name for each in intact}
        return Job(
            code,
            record,
            [routes, co_routed, settings],
            self.snapshot,
            kept=list(kept.values()),
            stale=[(shard, wanted[shard.name]) for shard in stale],
            causes=self._causes(code, record),
            damage=[self._damage(file_in(locale.folder, name)) for name in sorted(damaged)],
            faults=[*self.build.faults[code], *filter(None, obstacles)],
        )

    def _damage(self, file: str) -> Reason:
        there = os.path.exists(self._config.at(file))
        return Reason(f"{file} {'was edited' if there else 'is missing'}")

    def _causes(self, code: str, record: LocaleRecord | None) -> list[Reason]:
        if record is None:
            reasons = self.last.reasons(code, None, resharded=True)
            same = Reason("its pages are as deployed", "there is no record of its files here")
            return (
                [Reason("no record of an earlier build")] if reasons is None else reasons or [same]
            )
        if {each.name: each.signature for each in record.files} == self.signatures[code].shards:
            return []
        before = {(each.name, each.entries) for each in record.files}
        after = {(shard.name, shard.entries) for shard in self._plan.shards[code]}
        if (reasons := self.last.reasons(code, record, resharded=before != after)) is None:
            return [Reason("its pages or settings changed", "the earlier ones are not on record")]
        if len(before) != len(after):
            reasons.append(
                Reason(f"it takes {count(len(after), 'file')} instead of {len(before):,}")
            )
        return reasons or [Reason("pages changed their keys, and so their files")]
