"""A table's cells, sorted by locale but not yet understood."""

import re
from array import array
from collections.abc import Iterable, Sequence

from pagedeck_tasks import limits
from pagedeck_tasks.config.model import Config, fold
from pagedeck_tasks.faults import Fault, Refusal, nearest, shown

NULL = "\\N"

Shelf = tuple[list[str], "array[int]"]
"""One locale's cells, row after row, and the number of each row's line."""


class Rows:
    def __init__(self, config: Config, source: str, unit: str, columns: Sequence[str]) -> None:
        self.source = source
        self.unit = unit
        self.columns = columns
        self.shelves: dict[str, Shelf] = {code: ([], array("I")) for code in config.locales}
        self.by_cell = dict(self.shelves)
        """The shelf for each spelling of a locale met so far."""
        self.faults: dict[str, list[Fault]] = {code: [] for code in config.locales}
        self._codes = {fold(code): code for code in config.locales}
        self._undeclared: dict[str, Fault] = {}

    def place(self, number: int) -> str:
        return f"{self.source}, {self.unit} {number}"

    def code(self, cell: str, number: int) -> str | None:
        """The declared locale that a cell names. If it names none, `finish` will refuse."""
        code = self._codes.get(fold(cell))
        if code is not None:
            self.by_cell[cell] = self.shelves[code]
        elif cell not in self._undeclared:
            self._undeclared[cell] = self._not_declared(cell, number)
            if len(self._undeclared) > limits.LOCALES:
                self.finish()
        return code

    def finish(self) -> "Rows":
        if self._undeclared:
            raise Refusal(*self._undeclared.values())
        return self

    def _not_declared(self, cell: str, number: int) -> Fault:
        if cell.strip() in ("", NULL):
            return Fault(self.place(number), "has no locale", "Give one, or remove the row.")
        remedy = f"{nearest(cell, self.shelves)} Or declare it under [locales] in the config."
        return Fault(self.place(number), f"locale {shown(cell)} is not declared", remedy)


def too_many_rows(source: str) -> Refusal:
    problem = f"has more than the limit of {limits.TABLE_ROWS:,} rows"
    return Refusal(Fault(source, problem, "Check the export, or split the site by host."))


def wanted_columns(config: Config) -> list[str]:
    """The columns that count under these settings, but for `locale`."""
    lastmod = config.sitemap and config.sitemap.lastmod
    dated = {"declared": ["lastmod"], "content": ["lastmod", "digest"]}.get(lastmod or "", [])
    return ["path", "key", "noindex", *dated]


def column_name(heading: object) -> str:
    return re.sub(r"[\s_\-\ufeff\u200b]", "", str(heading)).lower()


def find_columns(headings: Iterable[object], wanted: Sequence[str], place: str) -> dict[str, int]:
    """The position of `locale` and of each wanted column that is there."""
    found: dict[str, int] = {}
    for position, name in enumerate(map(column_name, headings)):
        if name in ("locale", *wanted) and found.setdefault(name, position) != position:
            raise Refusal(Fault(place, f"has two `{name}` columns", "Remove or rename one."))
    return found
