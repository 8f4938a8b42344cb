"""Reserves stdout for `--json` or `--markdown`, and sends all other output to stderr."""

import atexit
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pagedeck_tasks.tasks.doit_internals import Task, attached, is_ours


def reserve_stdout(tasks: Iterable[Task]) -> None:
    ours = (task for task in tasks if is_ours(task) and task.options)
    if asking := [
        task for task in ours if task.options.get("json") or task.options.get("markdown")
    ]:
        reserved = os.dup(1)
        os.dup2(2, 1)
        # The main process must print it, and doit has no hook there that follows a failed task.
        atexit.register(_print, asking, reserved)


def _print(tasks: list[Task], descriptor: int) -> None:
    with suppress(BrokenPipeError), open(descriptor, "w", encoding="utf-8") as stdout:
        for result in map(attached, tasks):
            if isinstance(result, dict):
                json.dump(result, stdout, indent=2)
                print(file=stdout)
            elif isinstance(result, str):
                print(result, file=stdout)
            elif isinstance(result, Path):
                # A result that is too large for memory waits in a file.
                with result.open() as stream:
                    stdout.writelines(stream)
                result.unlink()
