"""Work on several files at once. Hashing, compressing and writing all release the GIL."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")

# A thread may hold a whole file in memory, and past a few the GIL is the limit anyway.
_MOST = 4


def in_threads(work: Callable[[A], B], items: Sequence[A]) -> list[B]:
    """Like `map`. However it ends, no thread is still at work afterwards."""
    if len(items) < 2:
        return list(map(work, items))
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(min(_MOST, os.cpu_count() or 1))
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)
