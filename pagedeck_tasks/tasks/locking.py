"""Locks the project, so that only one run changes it at a time."""

from functools import partial

from doit.exceptions import InvalidTask

from pagedeck_tasks.base.diagnostics import InputError, os_errors
from pagedeck_tasks.base.store import FOLDER, Store, run_lock
from pagedeck_tasks.tasks.doit_internals import Task, is_ours, on_success, with_needs


def lock_for_run(store: Store, tasks: dict[str, Task], selected: set[str]) -> object:
    """Take the run lock, and return it. It is held for as long as the caller keeps it."""
    try:
        with os_errors("locked", FOLDER):
            lock = run_lock(store)
            if selected:
                store.remove_temporaries()
    except InputError as error:
        raise InvalidTask(str(error)) from None

    def finish(name: str) -> None:
        if unfinished == {name}:
            lock.release()
        unfinished.discard(name)

    # A task of the user's that follows ours may serve for hours, or call doit again, so the lock
    # is then released as soon as ours have succeeded.
    ours = {name for name in selected if is_ours(tasks[name])}
    if selected - with_needs(tasks, ours) - {"sitemap"}:
        # Wait for index tasks only: doit reports no end for a locale task that it skips.
        unfinished = ours - {name for each in ours for name in tasks[each].setup_tasks}
        for name in unfinished:
            on_success(tasks[name], partial(finish, name))
    return lock
