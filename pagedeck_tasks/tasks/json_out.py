"""With `--json`, stdout holds a task's verdict, and all else that is printed goes to stderr."""

import atexit
import json
import os
from collections.abc import Iterable
from contextlib import suppress

from pagedeck_tasks.tasks.doit_internals import Task, attached

JSON_OPTION = {
    "name": "json",
    "long": "json",
    "type": bool,
    "default": False,
    "help": "print the findings as JSON, and nothing else, on stdout",
}


def reserve_stdout(tasks: Iterable[Task]) -> None:
    if asking := [
        task for task in tasks if JSON_OPTION in task.params and (task.options or {}).get("json")
    ]:
        reserved = os.dup(1)
        os.dup2(2, 1)
        # The main process must print it, and doit has no hook there that follows a failed task.
        atexit.register(_print, asking, reserved)


def _print(tasks: list[Task], descriptor: int) -> None:
    with suppress(BrokenPipeError), open(descriptor, "w", encoding="ascii") as stdout:
        for task in tasks:
            if isinstance(verdict := attached(task), dict):
                print(json.dumps(verdict, indent=2), file=stdout)
