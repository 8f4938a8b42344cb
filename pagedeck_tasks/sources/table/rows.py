"""Sorts a table's cells by locale, before they are parsed."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import compress
from operator import itemgetter
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, nearest, shown
from pagedeck_tasks.base.grouping import grouped
from pagedeck_tasks.base.workers import Advance
from pagedeck_tasks.config.model import Config, fold
from pagedeck_tasks.protocol import limits

NULLS = ("\\N", "NULL")
"""PostgreSQL and MySQL write these for an empty cell."""
MEDIA_COLUMNS = ("images", "videos", "published", "title")
"""Nothing in these can fail a locale."""

BAD = "\0"
"""Starts a cell that is not text, and stands for the meaning of any bad cell."""


class Column:
    """Cells are kept joined until they are needed.

    That takes less memory, and a locale's cells come out side by side in it however
    the rows were mixed, which speeds up all that follows.
    """

    def __init__(self) -> None:
        self.length = 0
        self._runs: list[str | Sequence[str]] = []

    def extend(self, cells: Sequence[str]) -> None:
        if cells:
            joined = "\n".join(cells)
            self._runs.append(joined if joined.count("\n") < len(cells) else cells)
            self.length += len(cells)

    def texts(self) -> Iterator[str]:
        """Yield the cells in runs, one to a line, which is quick to search."""
        return (run if isinstance(run, str) else "\n".join(run) for run in self._runs)

    def cells(self) -> list[str]:
        cells: list[str] = []
        for run in self._runs:
            cells += run.split("\n") if isinstance(run, str) else run
        return cells


class LocaleRows(NamedTuple):
    columns: defaultdict[str, Column]
    numbers: "array[int]"
    faults: list[Diagnostic]


class Rows:
    def __init__(self, config: Config, source: str, unit: str, advance: Advance) -> None:
        self.source = source
        self.unit = unit
        self.wanted = _wanted_columns(config)
        self._advance = advance
        self.by_locale = {
            code: LocaleRows(defaultdict(Column), array("I"), []) for code in config.locales
        }
        self._folded = {fold(code): rows for code, rows in self.by_locale.items()}
        self._undeclared: dict[str, Diagnostic] = {}

    def place(self, number: int) -> str:
        return f"{self.source}, {self.unit} {number}"

    def take(self, columns: Mapping[str, Sequence[str]], numbers: Sequence[int]) -> None:
        """Add a batch of rows, given as columns. Batches need not have the same columns."""
        locales = columns["locale"]
        self.count_and_check(columns, numbers)
        if locales.count(locales[0]) == len(locales):
            self._add(locales[0], columns, numbers)
            return
        for cell, own in grouped(locales, range(len(locales))).items():
            # With one position, `itemgetter` would not return a tuple.
            pick = itemgetter(*own) if own[1:] else itemgetter(slice(own[0], own[0] + 1))
            self._add(cell, {name: pick(each) for name, each in columns.items()}, pick(numbers))

    def count_and_check(self, columns: Mapping[str, Sequence[str]], numbers: Sequence[int]) -> None:
        """Note the first row of each locale that is not declared."""
        self._advance(len(numbers))
        unknown = {cell for cell in set(columns["locale"]) if fold(cell) not in self._folded}
        for at, cell in enumerate(columns["locale"] if unknown else ()):
            is_row = cell in unknown and column_name(cell) != "locale"
            if is_row and any(each[at].strip() not in ("", *NULLS) for each in columns.values()):
                self.of_locale(cell, numbers[at])

    def of_locale(self, cell: str, number: int) -> LocaleRows | None:
        """Return the rows of a cell's locale. If it names none, `finish` will refuse."""
        rows = self._folded.get(fold(cell))
        if rows is None and cell not in self._undeclared:
            self._undeclared[cell] = self._not_declared(cell, number)
            if len(self._undeclared) > limits.LOCALES:
                self.finish()
        return rows

    def _add(self, cell: str, columns: Mapping[str, Sequence[str]], numbers: Sequence[int]) -> None:
        if rows := self._folded.get(fold(cell)):
            for name in (columns.keys() | rows.columns.keys()) - {"locale"}:
                column = rows.columns[name]
                column.extend([""] * (len(rows.numbers) - column.length))
                column.extend(columns.get(name) or [""] * len(numbers))
            rows.numbers.extend(numbers)

    def finish(self) -> None:
        if self._undeclared:
            raise InputError(*self._undeclared.values())

    def _not_declared(self, cell: str, number: int) -> Diagnostic:
        if cell.strip() in ("", *NULLS):
            return Diagnostic(self.place(number), "has no locale", "Give one, or remove the row.")
        remedy = f"{nearest(cell, self.by_locale)} Or declare it under [locales] in the config."
        return Diagnostic(
            self.place(number), f"locale {shown(cell.removeprefix(BAD))} is not declared", remedy
        )


def too_many_rows(source: str) -> InputError:
    problem = f"has more than the limit of {limits.TABLE_ROWS:,} rows"
    return InputError(Diagnostic(source, problem, "Check the export, or split the site by host."))


def _wanted_columns(config: Config) -> list[str]:
    """Return the columns that count under these settings, except `locale`."""
    dated = compress(("lastmod", "digest"), (config.lastmod, config.reads_content))
    images, videos, news = config.media
    media = compress(MEDIA_COLUMNS, (images, videos, news, news))
    return ["path", "key", "noindex", *dated, *media]


@lru_cache(maxsize=1024)
def column_name(heading: object) -> str:
    return re.sub(r"[\s_\-\ufeff\u200b]", "", str(heading)).lower()


def find_columns(headings: Iterable[object], wanted: Sequence[str], place: str) -> dict[str, int]:
    """Return the position of `locale` and of each wanted column that is there."""
    found: dict[str, int] = {}
    for position, name in enumerate(map(column_name, headings)):
        if name in ("locale", *wanted) and found.setdefault(name, position) != position:
            raise InputError(
                Diagnostic(place, f"has two `{name}` columns", "Remove or rename one.")
            )
    return found
