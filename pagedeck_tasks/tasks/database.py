"""doit's database, which is a cache like the rest of the state: its troubles must not be ours."""

import json
import os
import sqlite3
import sys
from collections.abc import Callable
from contextlib import closing
from typing import Any

from pagedeck_tasks.store.lock import take_turn
from pagedeck_tasks.store.state import FOLDER, State

NAME = "doit.sqlite3"

_TABLE = "create table if not exists doit (task_id text not null primary key, task_data json)"
_OUTSIDE_CAUSES = ("BUSY", "FULL", "CANTOPEN", "READONLY", "IOERR", "PERM")


def vet_database(state: State) -> None:
    """Before doit opens the database, see that it exists and is sound."""
    if not _is_sound(state.path(NAME)):
        with take_turn(state):
            if not _is_sound(state.path(NAME)):
                state.forget(f"{NAME}-journal")
                state.forget(NAME)
                _is_sound(state.path(NAME))


def _is_sound(path: str) -> bool:
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            # The table is doit's. Making it here turns a full disk into our message.
            database.execute(_TABLE)
            if database.execute("pragma integrity_check").fetchall() != [("ok",)]:
                return False
            rows = database.execute("select task_id, task_data from doit")
            return all(_is_row(json.loads(data)) for _, data in rows)
    except (ValueError, TypeError):
        return False
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
        # A damaged header can also say "read-only", of a file that is not.
        if name.startswith(_OUTSIDE_CAUSES) and not (
            name == "READONLY" and os.access(path, os.W_OK)
        ):
            raise OSError(str(error)) from None
        return False


def _is_row(data: Any) -> bool:
    return isinstance(data, dict) and isinstance(data.get("_values_:", {}), dict)


def guard_database(dependencies: Any) -> None:
    """Make doit's writes commit at once, wait for other runs, and fail without a traceback."""
    connection = getattr(dependencies.backend, "_conn", None)
    if connection is None:
        return  # the user chose another backend
    connection.execute("pragma busy_timeout = 60000")
    remove = dependencies.remove

    def remove_now(task: str) -> None:
        remove(task)
        connection.commit()  # or the file stays locked until this run ends

    dependencies.remove = _tolerant(remove_now)
    dependencies.close = _tolerant(dependencies.close)


def _tolerant(write: Callable[..., None]) -> Callable[..., None]:
    def attempt(*args: Any) -> None:
        try:
            write(*args)
        except sqlite3.OperationalError as error:
            message = f"{FOLDER}/{NAME}: cannot be written: {error}. Tasks may run again."
            print(message, file=sys.stderr)

    return attempt
