"""Finds each locale's last state, in whichever store has it, and compares the build with that."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache, cached_property
from typing import TYPE_CHECKING

from pagedeck_tasks.base.dates import clock
from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, Reason
from pagedeck_tasks.build.build import Build
from pagedeck_tasks.config.model import Config, Shrink, file_in
from pagedeck_tasks.publish.ownership import names_in_trees
from pagedeck_tasks.publish.records import LocaleRecord, load_record, load_snapshot
from pagedeck_tasks.site import Site
from pagedeck_tasks.state.delta import Delta, compare
from pagedeck_tasks.state.guard import guard
from pagedeck_tasks.state.reasons import Reasons, summary
from pagedeck_tasks.state.snapshot import SnapshotState

if TYPE_CHECKING:
    from pagedeck_tasks.state.files import FileState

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
            raise InputError(*dict.fromkeys([*faults, *own]))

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
        deltas, deployed, build = dict[str, Delta](), self._site.deployed, self._build
        for tree in self._config.trees if deployed else ():
            if deployed and deployed.sitemaps.get(tree.folder):
                files = deployed.files(tree.folder, self._site.store)
                deltas |= dict.fromkeys(tree.codes, self._since_files(files, tree.codes))
            elif build.delta:
                deltas |= dict.fromkeys(tree.codes, build.delta)
        return deltas

    def _since_last_build(self, records: Records) -> dict[str, Delta]:
        known = {c: r and self._since_snapshot(r.snapshot) for c, r in records.items()}
        has_files = not all(known.values()) and any(_names(self._config, known).values())
        from_files = self._since_files(published_files(self._config)) if has_files else None
        return {code: delta for code, own in known.items() if (delta := own or from_files)}

    def _since_files(self, files: "FileState", codes: Collection[str] = ()) -> Delta:
        from pagedeck_tasks.state.files import FileState, in_site

        planned = FileState.of_plan(self._build.plan, codes or self._config.locales)
        return in_site(self._build, Delta(files, *files.differing(planned)))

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


def published_files(config: Config, codes: Iterable[str] = ()) -> "FileState":
    """Return the state of the locales' files in their trees."""
    from pagedeck_tasks.read.crawl import Document
    from pagedeck_tasks.state.files import FileState

    state = FileState()
    for code, names in _names(config, codes or config.locales).items():
        for name in names:
            file = file_in(config.locales[code].folder, name)
            state.add(Document.on_disk(file, config.at(file)), name)
    return state


def refuse_losses(site: Site, shrink: Shrink, build: Build | None = None) -> None:
    """Apply the build's guard for another command that is about to write."""
    if site.config.has_sitemap:
        records = {code: load_record(site.store, code) for code in site.config.locales}
        LastState(site, build or site.build).refuse_losses(records, shrink)


def _names(config: Config, codes: Iterable[str]) -> dict[str, list[str]]:
    return names_in_trees(config, map(config.locales.__getitem__, codes))
