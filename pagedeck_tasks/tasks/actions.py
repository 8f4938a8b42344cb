"""Wraps our functions as doit actions, which run in the main process or in a worker."""

import sys
from collections.abc import Callable
from typing import Any

from doit.exceptions import TaskFailed

from pagedeck_tasks.base.diagnostics import InputError, os_errors, report
from pagedeck_tasks.base.store import FOLDER, run_lock
from pagedeck_tasks.site import Site
from pagedeck_tasks.tasks.doit_internals import CleanAction, Task

NOT_DEPLOYABLE = "The output is not fit to deploy."


def action_for(work: Callable[..., object], *args: object, closing: str = "") -> dict[str, Any]:
    """Return the part of a task that runs `work(task, *args)`. Unlike a closure, it pickles."""
    return {"actions": [(_act, (work, args, closing))], "io": {"capture": False}, "verbosity": 2}


def _act(work: Callable[..., object], args: tuple[object, ...], closing: str, task: Task) -> object:
    try:
        return work(task, *args)
    except InputError as error:
        return TaskFailed(f"{report(error.faults)}\n{closing}".rstrip())


def cleaning(site: Site, remove: Callable[..., list[str]], *args: object) -> dict[str, Any]:
    """Return a task's `clean`, in which `remove(config, store, *args)` names what it removes."""
    return {"clean": [CleanAction(_clean, (site, remove, args))]}


def _clean(
    site: Site, remove: Callable[..., list[str]], args: tuple[Any], dryrun: bool, task: Task
) -> None:
    store = site.store._replace(read_only=dryrun)
    try:
        with os_errors("locked", FOLDER), run_lock(store):
            for file in remove(site.config, store, *args):
                print(f"{task.name} - removing {file}")
    except InputError as error:
        sys.exit(str(error))
