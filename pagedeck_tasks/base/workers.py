"""Runs long work in threads or processes, and shows its progress on a terminal."""

import gc
import os
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from io import TextIOWrapper
from multiprocessing import active_children, get_start_method, parent_process
from multiprocessing.process import BaseProcess
from threading import RLock, Thread
from typing import TypeVar

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError

Advance = Callable[[int], object]


@contextmanager
def progress(label: str, total: int | None, unit: str) -> Iterator[Advance]:
    """Yield a function that counts work done. Work that ends within half a second shows nothing."""
    # doit swaps `sys.stderr` for a recorder while an action runs.
    terminal = sys.__stderr__
    if total == 0 or terminal is None or not terminal.isatty():
        yield lambda _done: None
        return
    from tqdm import tqdm

    # tqdm's default lock is a semaphore, which a killed run would leak.
    tqdm.set_lock(RLock())
    with tqdm(
        desc=label, total=total, unit=unit, unit_scale=True, delay=0.5, leave=False, file=terminal
    ) as bar:
        yield bar.update


def make_printing_safe() -> None:
    """Escape what stdout cannot encode, and let a run finish after its reader has gone."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # doit holds these very objects, so they cannot be replaced by wrappers.
    for stream in (each for each in (sys.stdout, sys.stderr) if isinstance(each, TextIOWrapper)):
        for name in ("write", "flush"):
            setattr(stream, name, partial(_despite_closed_pipe, stream, name))


def _despite_closed_pipe(stream: TextIOWrapper, method: str, *text: str) -> object:
    try:
        return getattr(TextIOWrapper, method)(stream, *text)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return len("".join(text))


A = TypeVar("A")
B = TypeVar("B")

# A thread may hold a whole file in memory, and past a few the GIL is the limit anyway.
_MOST_THREADS = 4
_MOST_PROCESSES = 8
_BATCH, _MOST_BATCHES = 400, 32
WORKER_DIED = Diagnostic(
    "a worker process",
    "was killed, most likely because the machine ran out of memory",
    "Allow more memory, then run the command again.",
)


def in_threads(label: str, work: Callable[[A], B], files: Sequence[A]) -> list[B]:
    """Map work that hashes, compresses or writes. All threads are joined, even on an error."""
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
            try:
                results = pool.map(counted, files)
            except RuntimeError:
                # No thread can be started. What one has already done is done again.
                pool.shutdown(cancel_futures=True)
                results = map(counted, files)
            return list(results)
        finally:
            pool.shutdown(cancel_futures=True)


def in_processes(work: Callable[[A], B], items: Sequence[A]) -> Iterator[B]:
    """Map work that holds the GIL. It runs in this process if no other can be started."""
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    size, others = min(_MOST_PROCESSES, os.cpu_count() or 1), set(active_children())
    with ExitStack() as stack:
        try:
            try:
                pool = ProcessPoolExecutor(size, initializer=exit_with_parent)
                stack.callback(pool.shutdown, wait=False, cancel_futures=True)
                results = pool.map(work, items)
                stack.callback(pool.shutdown, cancel_futures=True)
            except BrokenProcessPool:
                raise
            except (OSError, RuntimeError, AssertionError):
                # There are no semaphores, no more processes or threads, or this is a daemon.
                for started in set(active_children()) - others:
                    started.kill()
                results = map(work, items)
            yield from results
        except BrokenProcessPool:
            raise InputError.of(WORKER_DIED) from None


def map_with_progress(
    label: str, work: Callable[[A], B], items: Sequence[A], parallel: bool
) -> Generator[B, None, None]:
    """Map work on parts of a site. For one or two, starting processes would not pay."""
    with progress(label, len(items), "part") as advance:
        for result in (in_processes if parallel and len(items) > 2 else map)(work, items):
            advance(1)
            yield result


def in_batches(
    label: str, work: Callable[[Sequence[A]], B], pages: Sequence[A], parallel: bool
) -> Iterator[B]:
    size = max(_BATCH, len(pages) // _MOST_BATCHES)
    batches = [pages[start : start + size] for start in range(0, len(pages), size)]
    return map_with_progress(label, work, batches, parallel)


@contextmanager
def gc_disabled() -> Iterator[None]:
    """Pause garbage collection: pages and entries are many small objects without cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def exit_with_parent() -> None:
    """Exit this worker when its parent dies, since the run's lock is released at that point."""
    _watch_parent(os.getpid())


@cache
def _watch_parent(_own_id: int) -> None:
    def watch(parent: BaseProcess) -> None:
        # A forked worker's siblings keep its pipe to the parent open, so that cannot be relied on.
        is_forked = get_start_method() == "fork"
        while parent.is_alive() and not (is_forked and os.getppid() != parent.pid):
            parent.join(0.05)
        os._exit(1)

    if parent := parent_process():
        Thread(target=watch, args=(parent,), daemon=True).start()
