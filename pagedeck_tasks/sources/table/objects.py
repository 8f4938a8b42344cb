"""In JSON Lines, and in what a `routes` function yields, each row names its own columns."""

import json
import os
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, timedelta
from itertools import islice
from operator import itemgetter
from typing import Any, TextIO

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, shown
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.sources.table.rows import BAD, MEDIA_COLUMNS, Rows, find_columns, too_many_rows

_BATCH = 2048
_NO_ROW = object()


def read_json_lines(rows: Rows, text: TextIO) -> None:
    _read(rows, _decoded(text, rows.source))


def read_objects(rows: Rows, objects: Iterable[tuple[int, Any]]) -> None:
    """A row may be a mapping of the user's own, whose methods can fail too."""
    with _users_errors(rows.source):
        _read(rows, objects)


def rows_of_function(function: Callable[[], Iterable[Any]], name: str) -> Iterator[tuple[int, Any]]:
    with _users_errors(name):
        if (objects := function()) is None:
            raise InputError(
                Diagnostic(name, "returned nothing", "Have it return or yield the rows.")
            )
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
        raise InputError(Diagnostic(name, problem, "Fix the `routes` function.")) from None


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
                raise InputError(Diagnostic(f"{file}, line {number}", problem, remedy)) from None
            yield number, row
    if row is _NO_ROW:
        raise InputError(Diagnostic(file, "has no rows: it is empty", "Export the table again."))


def _read(rows: Rows, objects: Iterable[tuple[int, Any]]) -> None:
    """Rows that follow each other with the same headings are taken as a batch."""
    headings: list[Any] = []
    at: dict[str, Any] = {}
    batch: list[Any] = []
    numbers: list[int] = []

    def take() -> None:
        if batch:
            rows.take({name: _column(batch, i, name) for i, name in enumerate(at)}, numbers)
            del batch[:], numbers[:]

    pick: Callable[[Any], Any] | None = None
    for number, row in objects:
        if not hasattr(row, "keys"):
            remedy = 'Give each row as a mapping, such as {"locale": "en", "path": "/about"}.'
            raise InputError(Diagnostic(rows.place(number), f"{shown(row)} is not a row", remedy))
        if (its := list(row.keys())) != headings or len(batch) == _BATCH:
            take()
            headings, at = its, _headings(its, rows.wanted, rows.place(number))
            pick = itemgetter(*at.values()) if at else None
        if pick:
            batch.append(pick(row))
            numbers.append(number)
    take()


def _headings(headings: list[Any], wanted: list[str], place: str) -> dict[str, Any]:
    """Return what a row calls each column."""
    at = find_columns(headings, wanted, place)
    if headings and not ("locale" in at and "path" in at):
        problem = f"has no `locale` and `path` columns, only {shown(headings)}"
        raise InputError(Diagnostic(place, problem, "Give every row both."))
    return {name: headings[position] for name, position in at.items()}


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
        case bool() if column != "noindex":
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
