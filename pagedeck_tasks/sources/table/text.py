"""Opening a table's file, within the limits."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, TextIO

from pagedeck_tasks import limits
from pagedeck_tasks.faults import Fault, Refusal, not_utf8
from pagedeck_tasks.sources.table.rows import too_many_rows


def check_size(path: str, file: str) -> None:
    if not os.path.isfile(path):
        remedy = "Correct `build.routes`, or name the task that makes the table in `after`."
        raise Refusal(Fault(file, "is missing, or is not a file", remedy))
    if os.path.getsize(path) > limits.TABLE_BYTES:
        problem = f"is over the limit of {limits.TABLE_BYTES // limits.MIB:,} MiB"
        raise Refusal(Fault(file, problem, "Export only the columns that sitemaps need."))


@contextmanager
def open_table(path: str, file: str) -> Iterator[TextIO]:
    with open(path, "rb") as raw:
        _check_lines(raw, file)
    try:
        with open(path, encoding="utf-8-sig", newline="") as text:
            yield text
    except UnicodeDecodeError:
        raise Refusal(not_utf8(f"{file}, line {_first_bad_line(path)}")) from None


def _check_lines(raw: BinaryIO, file: str) -> None:
    """Look at the lines' number and length before any line is held in memory."""
    feeds = returns = unbroken = 0
    while block := raw.read(limits.MIB):
        feeds += block.count(b"\n")
        returns += 0 if feeds else block.count(b"\r")
        breaks = [at for at in (block.find(b"\n"), block.find(b"\r")) if at >= 0]
        if unbroken + min(breaks, default=len(block)) > limits.TABLE_LINE_BYTES:
            problem = f"has a line over the limit of {limits.TABLE_LINE_BYTES // limits.MIB} MiB"
            raise Refusal(Fault(file, problem, "Check that it is a table, with one row to a line."))
        if breaks:
            unbroken = len(block) - 1 - max(block.rfind(b"\n"), block.rfind(b"\r"))
        else:
            unbroken += len(block)
        if (feeds or returns) > limits.TABLE_ROWS + limits.TITLE_ROWS:
            raise too_many_rows(file)


def _first_bad_line(path: str) -> int:
    with open(path, encoding="utf-8", errors="replace") as text:
        return next((number for number, line in enumerate(text, 1) if "\ufffd" in line), 1)
