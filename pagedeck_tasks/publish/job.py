"""What one locale's task has to do, and why."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from pagedeck_tasks.faults import Fault
from pagedeck_tasks.publish.records import Basis, Child, Record

if TYPE_CHECKING:
    from pagedeck_tasks.files.shards import Shard


class Job(NamedTuple):
    """It holds all that writing needs, so that a worker process never reads the pages again."""

    code: str
    record: Record | None
    basis: Basis | None = None
    """None where the pages could not be read."""
    kept: Sequence[Child] = ()
    stale: Sequence[tuple["Shard", str]] = ()
    """Each file to write, with its signature."""
    causes: Sequence[str] = ()
    """How the inputs differ from the record's."""
    damage: Sequence[str] = ()
    """How the files do."""
    faults: Sequence[Fault] = ()

    @property
    def idle(self) -> bool:
        return not (self.stale or self.causes or self.faults)
