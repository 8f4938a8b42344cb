"""Groups many items by label, without a loop in Python."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import TypeVar

_T = TypeVar("_T")


def append_each(lists: dict[str, list[_T]], labels: Iterable[str], items: Iterable[_T]) -> None:
    """Append each item to its label's list, which `lists` makes if it is missing."""
    deque(map(list.append, map(lists.__getitem__, labels), items), maxlen=0)


def grouped(labels: Iterable[str], items: Iterable[_T]) -> dict[str, list[_T]]:
    groups: dict[str, list[_T]] = defaultdict(list)
    append_each(groups, labels, items)
    return groups
