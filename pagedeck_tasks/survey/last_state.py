"""Finds each locale's last state, in whichever store has it, and compares the build with that."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache, cached_property

from pagedeck_tasks.base.dates import clock
from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, Reason
from pagedeck_tasks.build.build import Build
from pagedeck_tasks.config.model import Shrink, Tree
from pagedeck_tasks.publish.ownership import names_in_trees
from pagedeck_tasks.publish.records import LocaleRecord, load_record, load_snapshot
from pagedeck_tasks.site import Site
from pagedeck_tasks.state.delta import Delta, compare
from pagedeck_tasks.state.history import Deployed
from pagedeck_tasks.state.snapshot import SnapshotState
from pagedeck_tasks.survey.guard import guard
from pagedeck_tasks.survey.reasons import Reasons, summary

Records = Mapping[str, LocaleRecord | None]


class LastState:
    """That is what is deployed, else the snapshot in `.pagedeck/`, else the files on disk."""

    def __init__(self, site: Site, build: Build) -> None:
        self._site, self._config, self._build = site, site.config, build
        self._snapshot = cache(lambda name: load_snapshot(site.store, name))
        self._since_snapshot, self._reasons = cache(self._compare_snapshot), cache(self._explain)

    def refusal(self, records: Records, shrink: Shrink) -> list[Diagnostic]:
        """Apply the guard. Without a deployment, only the locales of these records are compared."""
        if self._since_deployment and not any(shrink):
            return self._refusal_since_deployment
        return self._guard(self._since_deployment or self._since_last_build(records), shrink)

    @cached_property
    def _refusal_since_deployment(self) -> list[Diagnostic]:
        return self._guard(self._since_deployment, Shrink())

    def _guard(self, deltas: dict[str, Delta], shrink: Shrink) -> list[Diagnostic]:
        by_delta = defaultdict(list)
        for code, delta in deltas.items():
            by_delta[delta].append(code)
        return guard(self._build, by_delta.items(), shrink)

    def refuse_losses(self, records: Records, shrink: Shrink) -> None:
        """The locales' own faults are added to a refusal, as likely causes."""
        if faults := self.refusal(records, shrink):
            own = (fault for each in self._build.faults.values() for fault in each)
            raise InputError.of(*dict.fromkeys([*faults, *own]))

    def reasons(
        self, code: str, record: LocaleRecord | None, resharded: bool
    ) -> list[Reason] | None:
        """Say how a locale differs from its record, or else from the deployment, if known."""
        delta = (
            self._since_snapshot(record.snapshot) if record else self._since_deployment.get(code)
        )
        name = record.snapshot if record else ""
        return self._reasons(delta, name).of(code, resharded) if delta else None

    def summary(self, records: Records) -> str:
        if deltas := list(dict.fromkeys(self._since_deployment.values())):
            texts = (summary(self._build, delta, "the deployment") for delta in deltas)
            return "\n".join(filter(None, texts))
        names = {record.snapshot if record else "" for record in records.values()} - {""}
        delta = self._since_snapshot(*names) if len(names) == 1 else None
        return summary(self._build, delta, "the last build") if delta else ""

    @cached_property
    def _since_deployment(self) -> dict[str, Delta]:
        deltas, deployed = dict[str, Delta](), self._site.deployed or Deployed()
        for tree in self._config.trees:
            is_live = deployed.sitemaps.get(tree.folder)
            if delta := self._since_files(tree) if is_live else self._build.delta:
                deltas |= dict.fromkeys(tree.codes, delta)
        return deltas

    def _since_last_build(self, records: Records) -> dict[str, Delta]:
        known = {c: r and self._since_snapshot(r.snapshot) for c, r in records.items()}
        has_files = not all(known.values()) and any(names_in_trees(self._config, known).values())
        from_files = self._since_files(None) if has_files else None
        return {code: delta for code, own in known.items() if (delta := own or from_files)}

    def _since_files(self, live: Tree | None) -> Delta:
        """Compare with a tree's live sitemaps, or else with all that are on disk."""
        from pagedeck_tasks.state.discovery import live_files
        from pagedeck_tasks.state.files import FileState, in_site

        build, codes = self._build, live.codes if live else self._config.locales
        if live and (deployed := self._site.deployed):
            files = live_files(deployed, live.folder, build.blobs)
        else:
            files = FileState.on_disk(self._config, names_in_trees(self._config, codes))
        planned = FileState.of_plan(build.plan, codes)
        return in_site(Delta(files, *files.differing(planned)), build.sources, build.state)

    def _compare_snapshot(self, name: str) -> Delta | None:
        build = self._build
        if (snapshot := self._snapshot(name)) is None:
            return None
        # Only a fault in the new blobs can be repaired, by building them again.
        old = set(snapshot.blobs()) - set(build.plan.snapshot.blobs())
        if not build.blobs.are_intact(old):
            return None
        state = SnapshotState(self._config, snapshot, build.blobs)
        return compare(state, build.state, build.sources.successor)

    def _explain(self, delta: Delta, snapshot: str) -> Reasons:
        old = self._snapshot(snapshot) if snapshot else None
        return Reasons(self._build, delta, clock(allow_future=True), old)


def refuse_losses(site: Site, shrink: Shrink, build: Build | None = None) -> None:
    """Apply the build's guard for another command that is about to write."""
    if site.config.has_sitemap:
        records = {code: load_record(site.store, code) for code in site.config.locales}
        LastState(site, build or site.build).refuse_losses(records, shrink)
