"""Shares results between the tasks of one run, in the memory of one process.

Another task may change the trees between two of ours, so each of ours lists them again. It reuses
what an earlier task computed only if the inputs are still equal.
"""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

_last: dict[str, tuple[object, Any]] = {}


def reuse(name: str, inputs: object, compute: Callable[[], T]) -> T:
    """Return `compute()`, or the last result under this name if that was for equal `inputs`."""
    last = _last.pop(name, None)
    if last is None or last[0] != inputs:
        # The old result is released first, since it may be large.
        del last
        last = inputs, compute()
    _last[name] = last
    value: T = last[1]
    return value
