"""Our functions as doit's actions, in the main process or in a worker."""

import sys
from collections.abc import Callable
from typing import Any

from doit.action import PythonAction
from doit.exceptions import TaskFailed

from pagedeck_tasks.faults import Refusal, refusing, report
from pagedeck_tasks.project import Project
from pagedeck_tasks.store.lock import take_turn
from pagedeck_tasks.store.state import FOLDER
from pagedeck_tasks.store.workers import die_with_parent

UNFIT = "The output is not fit to deploy."

Task = Any
"""doit has no types."""


class Failure(Exception):
    """A task has failed, and this is all there is to say."""


def acting(work: Callable[..., object], *args: object, closing: str = "") -> dict[str, Any]:
    """The part of a task that runs `work(task, *args)`. It pickles, which a closure would not."""
    return {"actions": [(_act, (work, args, closing))], "io": {"capture": False}, "verbosity": 2}


def _act(work: Callable[..., object], args: tuple[object, ...], closing: str, task: Task) -> object:
    die_with_parent()
    try:
        return work(task, *args)
    except Refusal as refusal:
        return TaskFailed(f"{report(refusal.faults)}\n{closing}".rstrip())
    except Failure as failure:
        return TaskFailed(str(failure))


class Cleaning(PythonAction):  # type: ignore[misc]
    """A task's `clean`, where `remove(config, state, *args)` names what goes."""

    def __init__(self, project: Project, remove: Callable[..., list[str]], *args: object) -> None:
        super().__init__(_clean, (project, remove, args))

    def __str__(self) -> str:
        return "remove what bears its mark"


def _clean(
    project: Project,
    remove: Callable[..., list[str]],
    args: tuple[object, ...],
    dryrun: bool,
    task: Task,
) -> None:
    state = project.state._replace(read_only=dryrun)
    try:
        with refusing("locked", FOLDER), take_turn(state):
            for file in remove(project.config, state, *args):
                print(f"{task.name} - removing {file}")
    except Refusal as refusal:
        sys.exit(str(refusal))
