"""Keeps two sets of histories in the store: the deployed ones, and those to be published."""

from typing import NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.diagnostics import os_errors
from pagedeck_tasks.base.files import read_file, write_file
from pagedeck_tasks.base.store import Record, Store

_PARTS = "history/parts"


class HistorySet(NamedTuple):
    mains: dict[str, str]
    """The text of each tree's main file, by the tree's folder."""
    parts: dict[str, str]
    """Each part's name maps to the digest of its compressed bytes."""
    basis: str
    """The places that the set was read from, or the inputs that it was made of."""
    time: str = ""
    remarks: list[str] = []  # noqa: RUF012


DEPLOYED_SET = Record("history/deployed", HistorySet)
NEXT_SET = Record("history/next", HistorySet)


class Copies:
    def __init__(self, store: Store) -> None:
        self._store = store

    def load(self, record: Record[HistorySet]) -> HistorySet | None:
        """Return a set, unless any of its parts is missing or damaged."""
        found = self._store.load(record)
        is_whole = found and all(_digest(self.packed(n)) == d for n, d in found.parts.items())
        return found if is_whole else None

    def save(self, record: Record[HistorySet], value: HistorySet) -> None:
        with os_errors("written", self._store.file(record.name)):
            self._store.save(record, value)
        sets = filter(None, map(self._store.load, (DEPLOYED_SET, NEXT_SET)))
        self._store.prune(_PARTS, {name for each in sets for name in each.parts})

    def add_part(self, name: str, packed: bytes) -> str:
        """Store a part, and return the digest that a set records for it."""
        with os_errors("written", self._store.file(_PARTS)):
            write_file(self._store.path(f"{_PARTS}/{name}"), packed)
        return _digest(packed)

    def packed(self, name: str) -> bytes:
        with os_errors("read", self._store.file(_PARTS)):
            return read_file(self._store.path(f"{_PARTS}/{name}")) or b""


def _digest(packed: bytes) -> str:
    return blake3(packed).hexdigest()
