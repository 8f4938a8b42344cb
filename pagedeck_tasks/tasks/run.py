"""A run is what our tasks share during one doit command, in its main process."""

import sys
from collections.abc import Callable
from functools import partial

from doit import get_var

from pagedeck_tasks.sources.project import Project
from pagedeck_tasks.tasks.actions import UNFIT
from pagedeck_tasks.tasks.doit_internals import Status, Task, selected
from pagedeck_tasks.tasks.json_out import reserve_stdout
from pagedeck_tasks.tasks.locking import lock_for_run


class Run:
    def __init__(self, project: Project, after: list[str]) -> None:
        self.project = project
        self.after = after
        self.selected: set[str] = set()
        self._lock: object = None

    @property
    def may_shrink(self) -> bool:
        return str(get_var("shrink")).lower() in ("yes", "true", "1")

    def status(self, look: Callable[[Task], str]) -> dict[str, list[Status]]:
        """Return a task's `uptodate`, in which `look(task)` says why it must run, if it must."""
        return {"uptodate": [Status(partial(self._look, look))]}

    def _look(self, look: Callable[[Task], str], task: Task, tasks: dict[str, Task]) -> str:
        # An index's status is checked before the `after` tasks run, so the lock covers them too.
        if not self._lock:
            self.selected = selected(tasks)
            reserve_stdout(tasks.values())
            sys.excepthook = partial(_quiet_on_interrupt, sys.excepthook)
            self._lock = lock_for_run(self.project.state, tasks, self.selected)
        return look(task)


def _quiet_on_interrupt(usual: Callable[..., object], kind: type, *rest: object) -> None:
    if kind is KeyboardInterrupt:
        print(f"\nInterrupted. {UNFIT}", file=sys.stderr)
    else:
        usual(kind, *rest)
