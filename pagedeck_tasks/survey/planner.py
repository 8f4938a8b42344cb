"""Compares the planned files with the published ones, and creates each locale's job."""

import os

from pagedeck_tasks.base.dates import present
from pagedeck_tasks.base.diagnostics import Diagnostic, SiteError
from pagedeck_tasks.base.text import Reason, count
from pagedeck_tasks.config.model import file_in
from pagedeck_tasks.inventory.guard import Shrink
from pagedeck_tasks.plan import xml
from pagedeck_tasks.plan.reasons import reasons_for
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.publish.job import Job
from pagedeck_tasks.publish.ownership import obstacle
from pagedeck_tasks.publish.records import LocaleRecord, PublishedFile
from pagedeck_tasks.site import Site
from pagedeck_tasks.survey.last_build import LastBuild


class Planner:
    def __init__(self, site: Site) -> None:
        self._site, self._config, self._plan = site, site.config, site.plan
        self._last_build = LastBuild(site)
        self.signatures = {code: site.plan.signature(code) for code in site.config.locales}
        self.snapshot = site.plan.snapshot.digest

    def jobs(
        self,
        records: dict[str, LocaleRecord | None],
        intact: dict[str, list[PublishedFile]],
        shrink: Shrink,
    ) -> dict[str, Job]:
        self._refuse_overfull_indexes()
        is_same = all(each and each.snapshot == self.snapshot for each in records.values())
        self._last_build.refuse_losses({} if is_same else records, shrink)
        jobs = {code: self._job(code, record, intact[code]) for code, record in records.items()}
        stale = (shard for job in jobs.values() for shard, _ in job.stale)
        self._site.blobs.verify(b for s in stale for b in (*s.links, *(p.rows for p in s.pieces)))
        return jobs

    def _refuse_overfull_indexes(self) -> None:
        assert self._config.sitemap, "there is nothing to plan without [build.sitemap]"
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
                raise SiteError(
                    Diagnostic(tree.file(name), problem, "Raise `build.sitemap.maxUrls`.")
                )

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
            faults=[*self._site.outline[code].faults, *filter(None, obstacles)],
        )

    def _damage(self, file: str) -> Reason:
        there = os.path.exists(self._config.at(file))
        return Reason(f"{file} {'was edited' if there else 'is missing'}")

    def _causes(self, code: str, record: LocaleRecord | None) -> list[Reason]:
        if record is None:
            return [Reason("no record of an earlier build")]
        if {each.name: each.signature for each in record.files} == self.signatures[code].shards:
            return []
        if (changes := self._last_build.changes_since(record)) is None:
            return [Reason("its pages or settings changed", "the earlier ones are not on record")]
        before = {(each.name, each.entries) for each in record.files}
        after = {(shard.name, shard.entries) for shard in self._plan.shards[code]}
        reasons = reasons_for(
            self._config, changes, code, self._site.outline, resharded=before != after
        )
        if len(before) != len(after):
            reasons.append(
                Reason(f"it takes {count(len(after), 'file')} instead of {len(before):,}")
            )
        return reasons or [Reason("pages changed their keys, and so their files")]
