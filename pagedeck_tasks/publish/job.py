"""Defines `Job`: what one locale's task has to do, and why."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.text import Reason
from pagedeck_tasks.publish.records import LocaleRecord, PublishedFile

if TYPE_CHECKING:
    from pagedeck_tasks.plan.shards import Shard


class Job(NamedTuple):
    """Holds all that writing needs, so that a worker process never reads the pages again."""

    code: str
    record: LocaleRecord | None
    digests: Sequence[str] = ()
    """The digests of its routes, links and settings. It is empty if the source has a fault."""
    snapshot: str = ""
    kept: Sequence[PublishedFile] = ()
    stale: Sequence[tuple["Shard", str]] = ()
    causes: Sequence[Reason] = ()
    """How the inputs differ from those of the last good build."""
    damage: Sequence[Reason] = ()
    """The published files that are missing or were edited."""
    faults: Sequence[Diagnostic] = ()

    @property
    def idle(self) -> bool:
        return not (self.stale or self.causes or self.faults)
