"""Threads and processes work on many files at once."""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from multiprocessing import parent_process
from threading import Thread
from typing import Any, TypeVar

from pagedeck_tasks.base.terminal import progress

A = TypeVar("A")
B = TypeVar("B")

# A thread may hold a whole file in memory, and past a few the GIL is the limit anyway.
_MOST_THREADS = 4
_MOST_PROCESSES = 8


def in_threads(label: str, work: Callable[[A], B], files: Sequence[A]) -> list[B]:
    """Map work that hashes, compresses or writes. However it ends, no thread is left at work."""
    with progress(label, len(files), "file") as advance:

        def counted(file: A) -> B:
            result = work(file)
            advance(1)
            return result

        if len(files) < 2:
            return list(map(counted, files))
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1))
        try:
            return list(pool.map(counted, files))
        finally:
            pool.shutdown(cancel_futures=True)


def in_processes(work: Callable[[A], B], items: Sequence[A]) -> Iterator[B]:
    """Map work that holds the GIL."""
    from concurrent.futures import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        min(_MOST_PROCESSES, os.cpu_count() or 1), initializer=die_with_parent
    )
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def without_collector() -> Iterator[None]:
    """Pages and entries are many small objects without cycles, which it would visit in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def die_with_parent() -> None:
    """A worker of a killed run must stop: the run's lock died with the run."""
    _watch_parent(os.getpid())


@cache
def _watch_parent(_own_id: int) -> None:
    def watch(parent: Any, parent_id: int) -> None:
        while parent.is_alive() and os.getppid() == parent_id:
            parent.join(0.05)
        os._exit(1)

    if parent := parent_process():
        Thread(target=watch, args=(parent, os.getppid()), daemon=True).start()
