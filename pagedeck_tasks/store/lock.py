"""Taking turns. The operating system frees these locks when a process dies."""

import sys
from typing import TYPE_CHECKING

from pagedeck_tasks.store.state import State

if TYPE_CHECKING:
    from filelock import BaseFileLock


def lock(state: State, name: str) -> "BaseFileLock":
    from filelock import FileLock

    return FileLock(state.path(f"{name}.lock"))


def take_turn(state: State) -> "BaseFileLock":
    """Wait for other runs to end. The turn lasts as long as the lock that is returned."""
    turn = lock(state, "run")
    try:
        turn.acquire(blocking=False)
    except TimeoutError:
        print("Waiting for another run in this folder to end...", file=sys.stderr, flush=True)
        turn.acquire()
    return turn
