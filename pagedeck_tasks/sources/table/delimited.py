"""Reads CSV and TSV, as databases export them and spreadsheets save them."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from io import StringIO
from itertools import chain, islice
from typing import NamedTuple, TextIO

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, not_utf8, shown
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.sources.table.rows import Rows, column_name, find_columns

_BATCH = 1 << 16
_QUOTED = '"(?:[^"]++|"")*+"'


class _Header(NamedTuple):
    line: int
    delimiter: str
    headings: list[str]


@dataclass
class _Widths:
    """A short last row is a sign of a cut only in a table whose other rows are all full."""

    full: bool = False
    short: list[int] = field(default_factory=list)
    """The lines of the first two short rows."""


def header_of(text: TextIO, file: str) -> str:
    """Return the table's lines up to and including the header."""
    with _long_cells():
        lines = _find_header(text, file).line
    text.seek(0)
    return "".join(islice(text, lines))


def read_delimited(rows: Rows, text: TextIO) -> bool:
    """Return whether the text was read as TSV without quoting."""
    with _long_cells():
        header = _find_header(text, rows.source)
        at = find_columns(header.headings, rows.wanted, rows.place(header.line))
        unquoted = header.delimiter == "\t" and _one_row_to_a_line(text, header)
        number, widths = header.line + 1, _Widths()
        while batch := text.read(_BATCH) + text.readline():
            if plain := _split_plain(batch, header, at):
                lines, widths.full = len(plain["path"]), True
                rows.take(plain, range(number, number + lines))
            else:
                batch = _requote(batch) if unquoted else batch
                lines = _parse(rows, batch, text, header, at, number, widths)
            number += lines
            if widths.full and widths.short == [number - 1] and not batch.endswith(("\n", "\r")):
                problem = "is cut short: the table ends in the middle of this row"
                remedy = "Export it again. If the row is meant as it is, end it with a line break."
                raise InputError(Diagnostic(rows.place(number - 1), problem, remedy))
    return unquoted


@contextmanager
def _long_cells() -> Iterator[None]:
    before = csv.field_size_limit(limits.TABLE_LINE_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _find_header(text: TextIO, file: str) -> _Header:
    """Leave `text` just after the header, which may take several lines if a cell is quoted."""
    lines: list[str] = []

    def lines_from(start: int) -> Iterator[str]:
        for at in range(start, start + limits.TITLE_ROWS):
            lines.extend(islice(text, at + 1 - len(lines)) if at >= len(lines) else ())
            yield from lines[at : at + 1]

    for start in range(limits.TITLE_ROWS + 1):
        for delimiter in ",;\t":
            reader = csv.reader(lines_from(start), delimiter=delimiter, skipinitialspace=True)
            with suppress(csv.Error):
                headings = next(reader, [])
                if {"locale", "path"} <= set(map(column_name, headings)):
                    text.seek(0)
                    deque(islice(text, start + reader.line_num), maxlen=0)
                    return _Header(start + reader.line_num, delimiter, headings)
        if "\0" in "".join(lines[start : start + 1]):
            raise InputError(not_utf8(file))
    first = next(filter(None, map(str.strip, lines)), "")
    found = f"it starts with {shown(first)}" if first else "it is empty"
    if len(lines) > limits.TITLE_ROWS:
        found += f", and the limit is {limits.TITLE_ROWS} lines above the header"
    remedy = "Put a header such as 'locale,path' above the rows, divided by comma, ';' or tab."
    raise InputError(Diagnostic(file, f"has no `locale` and `path` columns: {found}", remedy))


def _one_row_to_a_line(text: TextIO, header: _Header) -> bool:
    """Databases write TSV without quoting, so a title may start with a quote of its own."""
    tabs = len(header.headings) - 1
    regular = all(line.count("\t") == tabs or line.isspace() for line in text)
    text.seek(0)
    deque(islice(text, header.line), maxlen=0)
    return regular


def _requote(batch: str) -> str:
    """Quote each TSV cell that starts with a quote and is not a whole quoted cell already."""

    def quoted(cell: re.Match[str]) -> str:
        whole = re.fullmatch(f" *{_QUOTED} *", cell[0])
        return cell[0] if whole else '"{}"'.format(cell[0].replace('"', '""'))

    return re.sub('(?<![^\t\r\n]) *"[^\t\r\n]*', quoted, batch)


def _unpad(batch: str, delimiter: str) -> str:
    """`csv` takes no padding around a quoted cell, but for spaces before it."""
    pad, edge = "[ \xa0]" if delimiter == "\t" else "[ \xa0\t]", f"[^{delimiter}\r\n]"
    if not re.search(f'"{pad}', batch) and not any(f'{each}"' in batch for each in "\t\xa0"):
        return batch
    return re.sub(f"(?<!{edge}){pad}*+({_QUOTED}){pad}*+(?!{edge})", r"\1", batch)


def _split_plain(batch: str, header: _Header, at: dict[str, int]) -> dict[str, list[str]] | None:
    """Split lines that are unquoted and all of full width into columns, more quickly than `csv`."""
    if "\r" in batch:
        batch = batch.replace("\r\n", "\n")
    if '"' in batch or "\r" in batch or not batch.endswith("\n"):
        return None
    # Each line's end becomes a cell of its own, so that a short or long row shows.
    cells = batch.replace("\n", f"{header.delimiter}\n{header.delimiter}").split(header.delimiter)
    cells.pop()
    lines, step = batch.count("\n"), len(header.headings) + 1
    if len(cells) != lines * step or cells[step - 1 :: step].count("\n") != lines:
        return None
    return {name: cells[position::step] for name, position in at.items()}


def _parse(
    rows: Rows,
    batch: str,
    rest: TextIO,
    header: _Header,
    at: dict[str, int],
    first: int,
    widths: _Widths,
) -> int:
    """Take any other lines, with those of `rest` that end the last row, and count them."""
    lines = StringIO(_unpad(batch, header.delimiter), newline="").readlines()
    reader = csv.reader(
        chain(lines, rest), delimiter=header.delimiter, skipinitialspace=True, strict=True
    )
    taken, numbers, done = [], [], 0
    try:
        for row in reader:
            if len(row) >= len(header.headings):
                widths.full = True
            elif len(widths.short) < 2 and "".join(row).strip():
                widths.short.append(first + reader.line_num - 1)
            if len(row) == len(header.headings) or _fit(rows, row, header, at, first + done):
                taken.append(row)
                numbers.append(first + done)
            if (done := reader.line_num) >= len(lines):
                break
    except csv.Error as error:
        problem = "opens a quote that is never closed, or has text after a closing quote"
        if "field limit" in str(error):
            limit = f"the limit of {limits.TABLE_LINE_BYTES // limits.MIB} MiB"
            problem = f"opens a quote that is never closed, or has a cell over {limit}"
        remedy = 'Close the quote; within a quoted cell, write a quote twice: "".'
        raise InputError(Diagnostic(rows.place(first + done), problem, remedy)) from None
    if taken:
        rows.take({name: [row[i] for row in taken] for name, i in at.items()}, numbers)
    return done


def _fit(rows: Rows, row: list[str], header: _Header, at: dict[str, int], number: int) -> bool:
    """Fill up a short row. A long one has a stray delimiter, so no cell of it can be trusted."""
    width = len(header.headings)
    row += [""] * (width - len(row))
    if not "".join(row[width:]).strip():
        return True
    if own := rows.of_locale(row[at["locale"]], number):
        problem = f"has more cells than the header, from {shown(row[width])} on"
        remedy = f"Put quotes around a cell that holds {header.delimiter!r}."
        own.faults.append(Diagnostic(rows.place(number), problem, remedy))
    return False
