"""Sorts a table's cells by locale, before they are parsed."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import SHOWN, Diagnostic, InputError, nearest, shown
from pagedeck_tasks.base.grouping import grouped
from pagedeck_tasks.base.workers import Advance
from pagedeck_tasks.config.model import Config, fold
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.sources.table.shapes import (
    BAD,
    Columns,
    Converter,
    Shape,
    Shapes,
    column_name,
    locales_by_name,
    text_in,
    wanted_columns,
)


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
        self.shapes = Shapes(wanted_columns(config), locales_by_name(config).__contains__)
        self._converter = Converter(config, self.refuse)
        self._advance = advance
        self.by_locale = {
            code: LocaleRows(defaultdict(Column), array("I"), []) for code in config.locales
        }
        self._folded = {fold(code): rows for code, rows in self.by_locale.items()}
        self._undeclared: dict[str, Diagnostic] = {}
        self._faults: list[Diagnostic] = []

    def place(self, number: int) -> str:
        return f"{self.source}, {self.unit} {number}"

    def located(self, fault: Diagnostic, number: int) -> Diagnostic:
        return fault._replace(place=self.place(number), row=number)

    def read(self, shape: Shape, columns: Columns, numbers: Sequence[int]) -> None:
        """Add a batch of rows as the table has them."""
        columns, numbers = self._converter.convert(shape, columns, numbers)
        if numbers:
            self.take(columns, numbers)

    def refuse(self, locale: str, number: int, fault: Diagnostic) -> None:
        """A row's fault is its locale's. Without a locale, it is the whole table's."""
        own = self._folded.get(fold(locale))
        faults = own.faults if own else self._faults
        if len(faults) < SHOWN:
            faults.append(self.located(fault, number))
        else:
            faults[-1] = faults[-1]._replace(more=faults[-1].more + 1)

    def take(self, columns: Columns, numbers: Sequence[int]) -> None:
        """Add a batch of rows that have a locale and a path. Its other columns may vary."""
        locales = columns["locale"]
        self.count_and_check(columns, numbers)
        if locales.count(locales[0]) == len(locales):
            self._add(locales[0], columns, numbers)
            return
        for cell, own in grouped(locales, range(len(locales))).items():
            # With one position, `itemgetter` would not return a tuple.
            pick = itemgetter(*own) if own[1:] else itemgetter(slice(own[0], own[0] + 1))
            self._add(cell, {name: pick(each) for name, each in columns.items()}, pick(numbers))

    def count_and_check(self, columns: Columns, numbers: Sequence[int]) -> None:
        """Note the first row of each locale that is not declared."""
        self._advance(len(numbers))
        unknown = {cell for cell in set(columns["locale"]) if fold(cell) not in self._folded}
        for at, cell in enumerate(columns["locale"] if unknown else ()):
            is_row = cell in unknown and column_name(cell) != "locale"
            is_first = is_row and cell not in self._undeclared
            if is_first and any(text_in(each[at]) for each in columns.values()):
                self._undeclared[cell] = self._not_declared(cell, numbers[at])
                if len(self._undeclared) > limits.LOCALES:
                    self.finish()

    def _add(self, cell: str, columns: Columns, numbers: Sequence[int]) -> None:
        if rows := self._folded.get(fold(cell)):
            for name in (columns.keys() | rows.columns.keys()) - {"locale"}:
                column = rows.columns[name]
                column.extend([""] * (len(rows.numbers) - column.length))
                column.extend(columns.get(name) or [""] * len(numbers))
            rows.numbers.extend(numbers)

    def finish(self) -> None:
        if self._undeclared or self._faults:
            raise InputError.of(*self._undeclared.values(), *self._faults)

    def _not_declared(self, cell: str, number: int) -> Diagnostic:
        if not text_in(cell):
            return Diagnostic(self.place(number), "has no locale", "Give one, or remove the row.")
        remedy = f"{nearest(cell, self.by_locale)} Or declare it under [locales] in the config."
        return Diagnostic(
            self.place(number), f"locale {shown(cell.removeprefix(BAD))} is not declared", remedy
        )


def too_many_rows(source: str) -> InputError:
    problem = f"has more than the limit of {limits.TABLE_ROWS:,} rows"
    return InputError(source, problem, "Check the export, or split the site by host.")
