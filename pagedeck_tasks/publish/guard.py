"""The guard refuses a whole run that would lose much of the last good build."""

from collections.abc import Iterator
from functools import partial

from pagedeck_tasks.base.state import State
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.model.listing import faults_of
from pagedeck_tasks.model.losses import Baseline, Shrink, loss_faults
from pagedeck_tasks.model.pages import Listings
from pagedeck_tasks.plan.baseline import FileBaseline, SnapshotBaseline
from pagedeck_tasks.plan.changes import Changes
from pagedeck_tasks.plan.cohorts import cohorts_of
from pagedeck_tasks.plan.inputs import Snapshot
from pagedeck_tasks.publish.ownership import Veto, contents_in_tree
from pagedeck_tasks.publish.records import LocaleRecord, load_record
from pagedeck_tasks.sources.project import Project


class Past:
    """This sets the present pages beside each locale's last good build."""

    def __init__(self, config: Config, state: State, listings: Listings, now: Snapshot) -> None:
        self._config, self._state, self._listings, self._now = config, state, listings, now
        self._changes: dict[str, Changes | None] = {}

    def changes_since(self, record: LocaleRecord) -> Changes | None:
        if record.snapshot not in self._changes:
            note = self._state.load(record.snapshot)
            self._changes[record.snapshot] = note and Changes(Snapshot.from_json(note), self._now)
        return self._changes[record.snapshot]

    def refuse_losses(self, records: dict[str, LocaleRecord | None], shrink: Shrink) -> None:
        """Judge the locales of these records. Their own faults are told too, as likely causes."""
        baselines = {c: self._baseline(c, each) for c, each in records.items() if c not in shrink}
        if faults := loss_faults(self._config, self._listings, baselines, shrink):
            raise Veto(*dict.fromkeys([*faults, *faults_of(self._listings)]))

    def _baseline(self, code: str, record: LocaleRecord | None) -> Baseline:
        if record and (changes := self.changes_since(record)):
            return SnapshotBaseline(changes, code, self._listings)
        return FileBaseline(self._config, code, self._listings, partial(self._read, code))

    def _read(self, code: str, most: int) -> Iterator[bytes]:
        return (
            data for _, data in contents_in_tree(self._config, self._config.locales[code], most)
        )


def refuse_losses(project: Project, listings: Listings, shrink: Shrink) -> None:
    """Apply the build's guard for another command that is about to write."""
    config, state = project.config, project.state
    if config.sitemap:
        now = Snapshot.of(config, listings, list(cohorts_of(config, listings)))
        records = {code: load_record(state, code) for code in config.locales}
        Past(config, state, listings, now).refuse_losses(records, shrink)
