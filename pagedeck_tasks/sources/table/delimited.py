"""CSV and TSV, as databases export them and spreadsheets save them."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from operator import itemgetter
from typing import NamedTuple, TextIO

from pagedeck_tasks import limits
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.faults import Fault, Refusal, not_utf8, shown
from pagedeck_tasks.sources.table.rows import Rows, column_name, find_columns, wanted_columns


class _Header(NamedTuple):
    line: int
    delimiter: str
    headings: list[str]


class _BadQuote(Refusal):
    pass


def read_delimited(config: Config, text: TextIO, file: str) -> Rows:
    with _long_cells():
        header = _find_header(text, file)
        try:
            return _read_rows(config, text, header, file)
        except _BadQuote:
            # `csv` takes padding before a quoted cell but not after it. That is rare, and too
            # slow to look for in every table.
            text.seek(0)
            padding = re.compile(f'(?<=") +(?=[{header.delimiter}\r\n]|$)')
            lines = (padding.sub("", line) for line in islice(text, header.line, None))
            return _read_rows(config, lines, header, file)


@contextmanager
def _long_cells() -> Iterator[None]:
    before = csv.field_size_limit(limits.TABLE_LINE_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _find_header(text: TextIO, file: str) -> _Header:
    first = ""
    for number, line in enumerate(islice(text, limits.TITLE_ROWS + 1), 1):
        if "\0" in line:
            raise Refusal(not_utf8(file))
        first = first or line.strip()
        for delimiter in ",;\t":
            headings = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if {"locale", "path"} <= set(map(column_name, headings)):
                return _Header(number, delimiter, headings)
    found = f"it starts with {shown(first)}" if first else "it is empty"
    remedy = "Put a header such as 'locale,path' above the rows, divided by comma, ';' or tab."
    raise Refusal(Fault(file, f"has no `locale` and `path` columns: {found}", remedy))


def _read_rows(config: Config, lines: Iterable[str], header: _Header, file: str) -> Rows:
    wanted = wanted_columns(config)
    at = find_columns(header.headings, wanted, f"{file}, line {header.line}")
    columns = ["locale", *(name for name in wanted if name in at)]
    rows = Rows(config, file, "line", columns)

    # This loop is much of a large build, so the usual row takes the shortest way through it.
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    pick = itemgetter(*(at[name] for name in columns))
    shelf_of, width, locale_at = rows.by_cell.get, len(header.headings), at["locale"]
    number = first = header.line + 1
    try:
        for row in reader:
            shelf = len(row) == width and shelf_of(row[locale_at])
            if shelf or _mend(rows, header, row, locale_at, number):
                cells, numbers = shelf or rows.by_cell[row[locale_at]]
                cells += pick(row)
                numbers.append(number)
            number = first + reader.line_num
    except csv.Error:
        problem = "opens a quote that is never closed, or has text after a closing quote"
        remedy = 'Close the quote; within a quoted cell, write a quote twice: "".'
        raise _BadQuote(Fault(rows.place(number), problem, remedy)) from None
    return rows.finish()


def _mend(rows: Rows, header: _Header, row: list[str], locale_at: int, number: int) -> bool:
    """Look closely at an unusual row. True if it is a page's, and now has all its cells."""
    width = len(header.headings)
    if not "".join(row).strip():
        return False
    row += [""] * (width - len(row))
    if column_name(row[locale_at]) == "locale" and "path" in map(column_name, row):
        return False  # the header again, where exports were joined
    code = rows.code(row[locale_at], number)
    if code and "".join(row[width:]).strip():
        problem = f"has more cells than the header, from {shown(row[width])} on"
        remedy = f"Put quotes around a cell that holds {header.delimiter!r}."
        rows.faults[code].append(Fault(rows.place(number), problem, remedy))
        return False
    return code is not None
