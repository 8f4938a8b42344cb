"""What our tasks share during one doit command, in its main process."""

import atexit
import sys
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from doit import get_var
from doit.dependency import UptodateCalculator
from doit.exceptions import InvalidTask

from pagedeck_tasks.faults import Fault, Refusal, refusing
from pagedeck_tasks.project import Project
from pagedeck_tasks.publish.job import Job
from pagedeck_tasks.publish.survey import survey
from pagedeck_tasks.store.lock import take_turn
from pagedeck_tasks.store.state import FOLDER
from pagedeck_tasks.tasks.actions import UNFIT, Task
from pagedeck_tasks.tasks.json_out import JSON_OPTION, reserve_stdout

if TYPE_CHECKING:
    from filelock import BaseFileLock


class Run:
    def __init__(self, project: Project, after: list[str]) -> None:
        self.project = project
        self.after = after
        self.selected: set[str] = set()
        """The tasks that this command is to run, with what they need; none under `doit info`."""
        self.behind = set(project.config.locales)
        """The locales whose files are not yet known to be right."""
        self._turn: BaseFileLock | None = None
        self._unfinished: set[str] = set()
        self._teller = ""

    def begin(self, tasks: dict[str, Task]) -> None:
        """Called at every status check of ours. The first comes before the `after` tasks run."""
        if self._turn:
            return
        # doit gives a task its options when the command line or `default_tasks` selects it.
        self.selected = _needed(tasks, [n for n, task in tasks.items() if task.options is not None])
        reserve_stdout([task for task in tasks.values() if JSON_OPTION in task.params])
        sys.excepthook = partial(_quiet_on_interrupt, sys.excepthook)
        if "sitemap" in self.selected and self.project.config.sitemap:
            atexit.register(self._tell_if_unbuilt)
        try:
            with refusing("locked", FOLDER):
                self._turn = take_turn(self.project.state)
                if self.selected:
                    self.project.state.tidy()
        except Refusal as refusal:
            raise InvalidTask(str(refusal)) from None
        self._plan_release(tasks)

    def _plan_release(self, tasks: dict[str, Task]) -> None:
        """A turn lasts until doit has saved its database, unless the user's own tasks follow ours:
        one may serve for hours, or call doit again."""
        ours = {name for name in self.selected if _is_ours(tasks[name])}
        if self.selected - _needed(tasks, ours) - {"sitemap"}:
            # An index follows its locales, which unlike it may be skipped and so never finish.
            self._unfinished = ours - {name for each in ours for name in tasks[each].setup_tasks}
            for name in self._unfinished:
                tasks[name].value_savers.append(partial(self._finish, name))

    def _finish(self, name: str) -> dict[str, Any]:
        if self._turn and self._unfinished == {name}:
            self._turn.release()
        self._unfinished.discard(name)
        return {}

    def _tell_if_unbuilt(self) -> None:
        """When an `after` task fails, doit stops before any task of ours could say this."""
        if "jobs" not in vars(self):
            print(f"No sitemap was built. {UNFIT}", file=sys.stderr)

    @property
    def may_shrink(self) -> bool:
        return str(get_var("shrink")).lower() in ("yes", "true", "1")

    @cached_property
    def jobs(self) -> dict[str, Job]:
        """Made at the first locale's status check, which follows the `after` tasks in a run."""
        return survey(self.project.anew(read_only=not self.selected), self.may_shrink)

    def told_once(self, job: Job) -> Job:
        """A fault of the whole source fails every locale, but only the first need tell it."""
        self._teller = self._teller or job.code
        if job.code == self._teller:
            return job
        remedy = f"See the failure of sitemap:{self._teller}."
        return job._replace(faults=[Fault(f"locale {job.code}", "cannot be built", remedy)])


def _is_ours(task: Task) -> bool:
    return any(isinstance(check, Status) for check, *_ in task.uptodate)


def _quiet_on_interrupt(
    usual: Callable[..., object], kind: type[BaseException], *rest: object
) -> None:
    if kind is KeyboardInterrupt:
        print(f"\nInterrupted. {UNFIT}", file=sys.stderr)
    else:
        usual(kind, *rest)


def _needed(tasks: dict[str, Task], names: Iterable[str]) -> set[str]:
    """These tasks with all that they need."""
    pending = list(names)
    selected = set()
    while pending:
        if (name := pending.pop()) not in selected and name in tasks:
            selected.add(name)
            pending += [*tasks[name].task_dep, *tasks[name].setup_tasks]
    return selected


class Status(UptodateCalculator):  # type: ignore[misc]
    """An `uptodate` entry. `judge(task, values)` gives why the task must run, or nothing."""

    def __init__(self, run: Run, judge: Callable[[Task, dict[str, Any]], str]) -> None:
        super().__init__()
        self._run = run
        self._judge = judge
        self._reason = ""

    def __call__(self, task: Task, values: dict[str, Any]) -> bool:
        self._run.begin(self.tasks_dict)
        self._reason = self._judge(task, values)
        return not self._reason

    def __repr__(self) -> str:
        return self._reason
