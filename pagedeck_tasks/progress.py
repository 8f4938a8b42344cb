"""A progress bar for long work, on a terminal only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int], object]


@contextmanager
def progress(label: str, total: int | None, unit: str) -> Iterator[Advance]:
    """Yield a function that counts work done. Work that ends within half a second shows nothing."""
    # doit swaps `sys.stderr` for a recorder while an action runs.
    terminal = sys.__stderr__
    if total == 0 or terminal is None or not terminal.isatty():
        yield lambda _done: None
        return
    from threading import RLock

    from tqdm import tqdm

    tqdm.set_lock(RLock())  # its default is a semaphore, which a killed run would leak
    with tqdm(
        desc=label, total=total, unit=unit, unit_scale=True, delay=0.5, leave=False, file=terminal
    ) as bar:
        yield bar.update
