"""What each tree's index names, and the manifest that tells it to users."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import TypedDict

import tomli_w

from pagedeck_tasks.faults import refusing
from pagedeck_tasks.store.atomic import update_file
from pagedeck_tasks.store.lock import lock
from pagedeck_tasks.store.state import FOLDER, State

MANIFEST = "manifest.toml"


class Row(TypedDict):
    url: str
    file: str
    locale: str
    entries: int
    bytes: int
    blake3: str


class Shelf(TypedDict):
    index: str
    """The name of the index that we wrote there, or nothing."""
    digest: str
    """Of that index."""
    rows: list[Row]


Ledger = dict[str, Shelf]
"""By the tree's folder."""


@contextmanager
def open_ledger(state: State) -> Iterator[Ledger]:
    """The ledger, to be changed by replacing shelves. Index tasks under `-n` take turns at it."""
    with refusing("written", f"{FOLDER}/{MANIFEST}"), lock(state, "ledger"):
        saved: Ledger = state.load("ledger") or {}
        ledger = copy(saved)
        try:
            yield ledger
        finally:
            if ledger != saved:
                state.save("ledger", ledger)
            rows = sorted((row for each in ledger.values() for row in each["rows"]), key=_url)
            tables = (f"[[sitemap]]\n{tomli_w.dumps(row)}" for row in rows)
            update_file(state.path(MANIFEST), "\n".join(tables).encode())


def _url(row: Row) -> str:
    return row["url"]
