"""Reads CSV and TSV as databases and spreadsheets write them, JSON Lines, and functions' rows."""

import csv
import json
import os
import re
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from io import StringIO
from itertools import chain, islice
from operator import itemgetter
from typing import Any, NamedTuple, TextIO

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, not_utf8, shown
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.sources.table.rows import Rows, too_many_rows
from pagedeck_tasks.sources.table.shapes import BAD, MEDIA_COLUMNS, Form, Shape

_BATCH_CHARACTERS = 1 << 16
_BATCH_OBJECTS = 2048
_NO_ROW = object()
_NO_PAGES = "has no `url` column, no `locale` and `path` columns, and no column for each locale"
_QUOTED = '"(?:[^"]++|"")*+"'


class _Header(NamedTuple):
    line: int
    delimiter: str
    width: int
    shape: Shape


@dataclass
class _Widths:
    """A short last row is a sign of a cut only in a table whose other rows are all full."""

    full: bool = False
    short: list[int] = field(default_factory=list)
    """The lines of the first two short rows."""


def header_of(text: TextIO, rows: Rows) -> str:
    """Return the table's lines up to and including the header."""
    with _long_cells():
        lines = _find_header(text, rows).line
    text.seek(0)
    return "".join(islice(text, lines))


def read_delimited(rows: Rows, text: TextIO) -> bool:
    """Return whether the text was read as TSV without quoting."""
    with _long_cells():
        header = _find_header(text, rows)
        unquoted = header.delimiter == "\t" and _one_row_to_a_line(text, header)
        number, widths = header.line + 1, _Widths()
        while batch := text.read(_BATCH_CHARACTERS) + text.readline():
            if plain := _split_plain(batch, header):
                lines, widths.full = len(next(iter(plain.values()))), True
                rows.read(header.shape, plain, range(number, number + lines))
            else:
                batch = _requote(batch) if unquoted else batch
                lines = _parse(rows, batch, text, header, number, widths)
            number += lines
            if widths.full and widths.short == [number - 1] and not batch.endswith(("\n", "\r")):
                problem = "is cut short: the table ends in the middle of this row"
                remedy = "Export it again. If the row is meant as it is, end it with a line break."
                raise InputError(rows.place(number - 1), problem, remedy)
    return unquoted


@contextmanager
def _long_cells() -> Iterator[None]:
    before = csv.field_size_limit(limits.TABLE_LINE_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _find_header(text: TextIO, rows: Rows) -> _Header:
    """Leave `text` just after the header, which may take several lines if a cell is quoted."""
    lines, found = list(islice(text, 2 * limits.TITLE_ROWS)), None
    for header in _possible_headers(lines, rows):
        if header.shape.form is Form.PATHS:
            found = header
            break
        # A title such as "URL" reads as a header too, but has no addresses below it.
        if not found or (
            header.width > found.width and "/" not in "".join(lines[found.line : header.line - 1])
        ):
            found = header
    if found:
        text.seek(0)
        deque(islice(text, found.line), maxlen=0)
        return found
    if "\0" in "".join(lines):
        raise not_utf8(rows.source)
    first = next(filter(None, map(str.strip, lines)), "")
    start = f"it starts with {shown(first)}" if first else "it is empty"
    remedy = (
        "Head the column of the pages' addresses 'url', or one for each locale, as in 'en,de'. "
        "If there are no addresses, as in WooCommerce's export, add such a column. "
        f"The header must be within the first {limits.TITLE_ROWS + 1} lines."
    )
    raise InputError(rows.source, f"{_NO_PAGES}: {start}", remedy)


def _possible_headers(lines: list[str], rows: Rows) -> Iterator[_Header]:
    for start in range(min(len(lines), limits.TITLE_ROWS + 1)):
        for delimiter in ",;\t":
            reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
            with suppress(csv.Error):
                headings = next(reader)
                line = start + reader.line_num
                if shape := rows.shapes.of(headings, rows.place(line)):
                    # In a list of URLs with no other column, a comma is part of a URL.
                    yield _Header(line, delimiter if headings[1:] else "\t", len(headings), shape)


def _one_row_to_a_line(text: TextIO, header: _Header) -> bool:
    """Databases write TSV without quoting, so a title may start with a quote of its own."""
    tabs = header.width - 1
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


def _split_plain(batch: str, header: _Header) -> dict[str, list[str]] | None:
    """Split lines that are unquoted and all of full width into columns, more quickly than `csv`."""
    if "\r" in batch:
        batch = batch.replace("\r\n", "\n")
    if '"' in batch or "\r" in batch or not batch.endswith("\n"):
        return None
    # Each line's end becomes a cell of its own, so that a short or long row shows.
    cells = batch.replace("\n", f"{header.delimiter}\n{header.delimiter}").split(header.delimiter)
    cells.pop()
    lines, step = batch.count("\n"), header.width + 1
    if len(cells) != lines * step or cells[step - 1 :: step].count("\n") != lines:
        return None
    return {name: cells[position::step] for name, position in header.shape.at.items()}


def _parse(
    rows: Rows,
    batch: str,
    rest: TextIO,
    header: _Header,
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
            if len(row) >= header.width:
                widths.full = True
            elif len(widths.short) < 2 and "".join(row).strip():
                widths.short.append(first + reader.line_num - 1)
            if len(row) == header.width or _fit(rows, row, header, first + done):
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
        raise InputError(rows.place(first + done), problem, remedy) from None
    if taken:
        columns = {name: [row[at] for row in taken] for name, at in header.shape.at.items()}
        rows.read(header.shape, columns, numbers)
    return done


def _fit(rows: Rows, row: list[str], header: _Header, number: int) -> bool:
    """Fill up a short row. A long one has a stray delimiter, so no cell of it can be trusted."""
    width = header.width
    row += [""] * (width - len(row))
    if not "".join(row[width:]).strip():
        return True
    problem = f"has more cells than the header, from {shown(row[width])} on"
    remedy = f"Put quotes around a cell that holds {header.delimiter!r}."
    locale = row[header.shape.at["locale"]] if "locale" in header.shape.at else ""
    rows.refuse(locale, number, Diagnostic("", problem, remedy))
    return False


def read_json_lines(rows: Rows, text: TextIO) -> None:
    _take_objects(rows, _decoded(text, rows.source))


def read_objects(rows: Rows, objects: Iterable[tuple[int, Any]]) -> None:
    """A row may be a mapping of the user's own, whose methods can fail too."""
    with _users_errors(rows.source):
        _take_objects(rows, objects)


def rows_of_function(function: Callable[[], Iterable[Any]], name: str) -> Iterator[tuple[int, Any]]:
    with _users_errors(name):
        if (objects := function()) is None:
            raise InputError(name, "returned nothing", "Have it return or yield the rows.")
        numbered = enumerate(objects, 1)
        yield from islice(numbered, limits.TABLE_ROWS)
        if next(numbered, None):
            raise too_many_rows(name)


@contextmanager
def _users_errors(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        problem = f"raised {type(error).__name__}: {error}{_users_line(error)}"
        raise InputError(name, problem, "Fix the `routes` function.") from None


def _users_line(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename != __file__]
    return (
        f" (at {os.path.basename(frames[0].filename)}, line {frames[0].lineno})" if frames else ""
    )


def _decoded(text: TextIO, file: str) -> Iterator[tuple[int, Any]]:
    # This skips the wrappers of `json.loads`, which cost more than a short row does.
    decode = json.JSONDecoder().raw_decode
    row = _NO_ROW
    for number, padded in enumerate(text, 1):
        if line := padded.strip():
            try:
                row, end = decode(line)
                if end < len(line):
                    raise ValueError("more follows the object")
            except (ValueError, RecursionError) as error:
                problem = f"{shown(line)} is not JSON ({getattr(error, 'msg', error)})"
                remedy = "Write one whole object to a line, with no comma after it."
                raise InputError(f"{file}, line {number}", problem, remedy) from None
            yield number, row
    if row is _NO_ROW:
        raise InputError(file, "has no rows: it is empty", "Export the table again.")


def _take_objects(rows: Rows, objects: Iterable[tuple[int, Any]]) -> None:
    """Rows that follow each other with the same headings are taken as a batch."""
    headings: list[Any] = []
    shapes: dict[tuple[Any, ...], Shape] = {}
    batch: list[Any] = []
    numbers: list[int] = []

    def take() -> None:
        if batch:
            shape = shapes[tuple(headings)]
            columns = {name: _column(batch, at, name) for at, name in enumerate(shape.at)}
            rows.read(shape, columns, numbers)
            del batch[:], numbers[:]

    pick: Callable[[Any], Any] | None = None
    for number, row in objects:
        if not hasattr(row, "keys"):
            remedy = 'Give each row as a mapping, such as {"locale": "en", "path": "/about"}.'
            raise InputError(rows.place(number), f"{shown(row)} is not a row", remedy)
        if (its := list(row.keys())) != headings or len(batch) == _BATCH_OBJECTS:
            take()
            headings, pick = its, None
            if headings:
                if not (shape := shapes.get(tuple(headings))):
                    shape = shapes[tuple(headings)] = _shape_of(headings, rows, number)
                # The first heading is repeated, since `itemgetter` gives no tuple for one alone.
                pick = itemgetter(*(headings[at] for at in shape.at.values()), headings[0])
        if pick:
            batch.append(pick(row))
            numbers.append(number)
    take()


def _shape_of(headings: list[Any], rows: Rows, number: int) -> Shape:
    """An object may leave out the locales in which its page is not translated."""
    if shape := rows.shapes.of(headings, rows.place(number), least=1):
        return shape
    problem = f"{_NO_PAGES}, only {shown(headings)}"
    raise InputError(rows.place(number), problem, "Give every row its page's address.")


def _column(batch: list[Any], position: int, name: str) -> list[str]:
    values = map(itemgetter(position), batch)
    return [value if type(value) is str else _text(value, name) for value in values]


def _text(value: object, column: str) -> str:
    """Return a value as a CSV export would hold it."""
    match value:
        case None:
            return ""
        case date():
            return value.isoformat()
        case bytes() | memoryview():
            return value.hex()
        # Data frames hold a null as NaN, and 1 as 1.0.
        case float() if value != value or value.is_integer():
            return "" if value != value else str(int(value))
        case Iterable() if column in ("images", "videos") and not isinstance(value, str):
            return json.dumps(value, default=_for_json, skipkeys=True)
        case list() | dict() | tuple() | set() | bool() if column in MEDIA_COLUMNS:
            return ""
        case list() | dict() | tuple() | set():
            return f"{BAD}{value}"
        case bool() if column not in ("noindex", "visible"):
            return f"{BAD}{value}"
        case str():
            # This gives an enum's value, and not its name.
            return str.__str__(value)
        case _:
            return str(value)


def _for_json(value: object) -> object:
    """A function may give media in the types of its database driver."""
    match value:
        case timedelta():
            return value.total_seconds()
        case Mapping():
            return dict(value)
        case set() | frozenset():
            return sorted(value, key=str)
        case Iterable():
            return list(value)
        case _:
            return _text(value, "")
