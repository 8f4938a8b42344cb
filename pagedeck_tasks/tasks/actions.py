"""Our functions become doit's actions here, to run in the main process or in a worker."""

import sys
from collections.abc import Callable
from typing import Any

from doit.exceptions import TaskFailed

from pagedeck_tasks.base.faults import Refusal, refusing, report
from pagedeck_tasks.base.state import FOLDER, run_lock
from pagedeck_tasks.base.workers import die_with_parent
from pagedeck_tasks.sources.project import Project
from pagedeck_tasks.tasks.doit_internals import CleanAction, Task

UNFIT = "The output is not fit to deploy."


def action_for(work: Callable[..., object], *args: object, closing: str = "") -> dict[str, Any]:
    """Return the part of a task that runs `work(task, *args)`. Unlike a closure, it pickles."""
    return {"actions": [(_act, (work, args, closing))], "io": {"capture": False}, "verbosity": 2}


def _act(work: Callable[..., object], args: tuple[object, ...], closing: str, task: Task) -> object:
    die_with_parent()
    try:
        return work(task, *args)
    except Refusal as refusal:
        return TaskFailed(f"{report(refusal.faults)}\n{closing}".rstrip())


def cleaning(project: Project, remove: Callable[..., list[str]], *args: object) -> dict[str, Any]:
    """Return a task's `clean`, in which `remove(config, state, *args)` names what it removes."""
    return {"clean": [CleanAction(_clean, (project, remove, args))]}


def _clean(
    project: Project, remove: Callable[..., list[str]], args: tuple[Any], dryrun: bool, task: Task
) -> None:
    state = project.state._replace(read_only=dryrun)
    try:
        with refusing("locked", FOLDER), run_lock(state):
            for file in remove(project.config, state, *args):
                print(f"{task.name} - removing {file}")
    except Refusal as refusal:
        sys.exit(str(refusal))
