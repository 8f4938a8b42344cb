"""Shows progress bars, and escapes text that the terminal cannot display."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper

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

    # tqdm's default lock is a semaphore, which a killed run would leak.
    tqdm.set_lock(RLock())
    with tqdm(
        desc=label, total=total, unit=unit, unit_scale=True, delay=0.5, leave=False, file=terminal
    ) as bar:
        yield bar.update


def escape_unshowable() -> None:
    """Make stdout escape what it cannot encode, so that printing a page's name never fails."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
