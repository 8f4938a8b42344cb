"""Writes CSV files that spreadsheets open correctly."""

import csv
import re
from collections.abc import Iterable, Sequence
from io import TextIOWrapper

from pagedeck_tasks.base.diagnostics import os_errors
from pagedeck_tasks.base.files import Draft
from pagedeck_tasks.base.store import Store

_FORMULA = re.compile("\\s*[-=+@\uff0d\uff1d\uff0b\uff20]|[\t\r\n]")


def _as_text(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would take for a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def write_csv(
    store: Store, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """Excel reads a file as UTF-8 only if it starts with a byte order mark."""
    draft = Draft(store.path(name))
    try:
        with os_errors("written", store.file(name)):
            with (
                draft.open() as stream,
                TextIOWrapper(stream, "utf-8", "replace", newline="") as text,
            ):
                text.write("\ufeff")
                writer = csv.writer(text)
                writer.writerow(header)
                writer.writerows(map(_without_formulas, rows))
            draft.publish()
    finally:
        draft.discard()


def _without_formulas(row: Sequence[object]) -> list[object]:
    return [
        _as_text(cell) if isinstance(cell, str) and cell and not cell[0].isalnum() else cell
        for cell in row
    ]
