"""Turns a table's rows into each locale's pages. A row that cannot be used becomes a fault."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from itertools import compress, repeat
from typing import NamedTuple

from pagedeck_tasks.base.dates import date_orders
from pagedeck_tasks.base.diagnostics import SHOWN, Diagnostic, shown
from pagedeck_tasks.config.model import Config, Locale, fold
from pagedeck_tasks.pages.model import Extras, Omission, Omit, Pages, SourceLocations
from pagedeck_tasks.sources.table.cells import CellParser, cell_parsers
from pagedeck_tasks.sources.table.rows import BAD, MEDIA_COLUMNS, Rows


class Evidence(NamedTuple):
    """What some rows show of the way in which the whole table is written."""

    orders: list[bool]
    """Whether the day comes first, in the dates that leave no doubt."""
    rows: dict[str, int]
    prefixed: list[tuple[int, str, str, int, str, str]]
    """Paths that start with their locale's prefix: the first row's number, the locale, that
    start, the number of such rows, and the first one's path and place."""


class Conventions(NamedTuple):
    day_first: bool | None
    prefixed: dict[str, Diagnostic]
    """The locales in which most paths repeat the prefix, so that none can be trusted."""


def conventions_of(evidence: Iterable[Evidence]) -> Conventions:
    orders, rows, repeats = set[bool](), Counter[str](), Counter[tuple[str, str]]()
    first: dict[tuple[str, str], tuple[str, str]] = {}
    for each in (evidence := list(evidence)):
        orders.update(each.orders)
        rows.update(each.rows)
    for _, code, start, number, path, place in sorted(p for e in evidence for p in e.prefixed):
        repeats[code, start] += number
        first.setdefault((code, start), (path, place))
    faults: dict[str, Diagnostic] = {}
    for (code, start), (path, place) in sorted(first.items(), reverse=True):
        if (number := repeats[code, start]) * 2 > rows[code]:
            share = (
                f"every path of {code} starts"
                if number == rows[code]
                else f"most paths of {code} start"
            )
            problem = f"{share} with its own prefix, as {shown(path)} does"
            remedy = f"Export paths without {start!r}, which is added to each URL."
            faults[code] = Diagnostic(place, problem, remedy)
    return Conventions(orders.pop() if len(orders) == 1 else None, faults)


class TablePages:
    """Consumes `rows`. Without `conventions`, those are judged from these rows alone."""

    def __init__(self, config: Config, rows: Rows, conventions: Conventions | None = None) -> None:
        columns = (
            own.columns[n] for own in rows.by_locale.values() for n in ("published", "lastmod")
        )
        orders = date_orders(text for each in columns for text in each.texts())
        self.evidence = Evidence(sorted(orders), {}, [])
        day_first = (conventions or conventions_of([self.evidence])).day_first
        parsers = cell_parsers(config, datetime.now(UTC), day_first)
        self.pages: dict[str, Pages] = {}
        for code, locale in config.locales.items():
            table = _LocaleTable(rows, locale, parsers)
            own = table.evidence(config.base)
            self.evidence.rows.update(own.rows)
            self.evidence.prefixed.extend(own.prefixed)
            self.pages[code] = table.pages(
                (conventions or conventions_of([own])).prefixed.get(code)
            )


class _LocaleTable:
    def __init__(self, rows: Rows, locale: Locale, parsers: dict[str, CellParser]) -> None:
        self.rows = rows
        self.misdated: dict[str, Omission] = {}
        self.locale = locale
        raw, numbers, self.faults = rows.by_locale[locale.code]
        self.numbers: Sequence[int] = numbers
        self.columns: dict[str, list[str]] = {}
        bad: set[int] = set()
        for name, parser in parsers.items():
            cells = raw[name].cells()
            if name == "path" or any(cells):
                bad.update(self._parse(name, cells, parser))
        raw.clear()
        self._drop(bad)

    def pages(self, refusal: Diagnostic | None) -> Pages:
        if refusal:
            self.faults.append(refusal)
            self._drop(range(len(self.numbers)))
        if keys := self.columns.get("key"):
            pairs = zip(keys, self.columns["path"], strict=True)
            self.columns["key"] = [key or path for key, path in pairs]
        paths = self._by_key()
        if len(paths) < len(self.numbers) or (keys and len(set(paths.values())) < len(paths)):
            self._settle_repeats()
            paths = self._by_key()
        pages = Pages(
            paths,
            [
                SourceLocations(
                    self.columns["path"], self.numbers, f"{self.rows.source}, {self.rows.unit}"
                )
            ],
            omissions=self.misdated
            | dict.fromkeys(self._by_path("noindex"), Omission(Omit.NOINDEX)),
            digests=self._by_path("digest"),
            faults=self.faults,
        )
        pages.extras = self._extras(pages)
        return pages

    def _extras(self, pages: Pages) -> dict[str, Extras]:
        paths, columns = self._paths(), dict(self.columns)
        if self.misdated:
            columns["lastmod"] = ["" if date == BAD else date for date in columns["lastmod"]]
        if any(name in columns for name in MEDIA_COLUMNS):
            from pagedeck_tasks.sources.table.media import media_columns

            columns |= media_columns(columns, paths, self.locale, pages.note_left_out)
        if not (paths and any(name in columns for name in Extras._fields)):
            return {}
        rows = list(zip(*(columns.get(n) or repeat("") for n in Extras._fields), strict=False))
        # This skips the Python code in a named tuple's constructor.
        extras = map(tuple.__new__, repeat(Extras), rows)
        return dict(compress(zip(paths, extras, strict=True), map(any, rows)))

    def _parse(self, name: str, cells: list[str], parser: CellParser) -> list[int]:
        """Add a column, and return the rows whose cell in it is bad."""
        column = self.columns[name] = parser.of(cells)
        bad = [at for at, each in enumerate(column) if each == BAD] if parser.invalid else []
        if name == "lastmod":
            return self._set_aside_dates(cells, bad, parser)
        for at in bad[:SHOWN]:
            place, cell = self.rows.place(self.numbers[at]), shown(cells[at].removeprefix(BAD))
            self.faults.append(parser.invalid[cells[at]].at(place, f"{name} {cell}"))
        if len(bad) > SHOWN:
            self.faults[-1] = self.faults[-1]._replace(more=len(bad) - SHOWN)
        return bad

    def _set_aside_dates(self, cells: list[str], bad: list[int], parser: CellParser) -> list[int]:
        """A date that cannot be read is a fault only if its page comes to need it."""
        for at in bad:
            fault = parser.invalid[cells[at]].at(
                "", f"lastmod {shown(cells[at].removeprefix(BAD))}"
            )
            path = self.locale.local(self.columns["path"][at])
            self.misdated[path] = Omission(Omit.MISDATED, fault=fault)
        return []

    def evidence(self, base: str) -> Evidence:
        code, prefix, paths, found = self.locale.code, self.locale.prefix, self.columns["path"], []
        lines = fold("/\n".join(["", *paths, ""])) if prefix else ""
        for start in dict.fromkeys([prefix, base + prefix]):
            if repeats := lines.count(f"\n{fold(start)}/"):
                at = lines.count("\n", 0, lines.index(f"\n{fold(start)}/"))
                number = self.numbers[at]
                found.append((number, code, start, repeats, paths[at], self.rows.place(number)))
        return Evidence([], {code: len(paths)}, found)

    def _settle_repeats(self) -> None:
        """Keep one of rows that are the same, and none of rows that contradict each other."""
        first: dict[tuple[str, ...], int] = {}
        for at, row in enumerate(zip(*self.columns.values(), strict=True)):
            first.setdefault(row, at)
        kept = set(first.values())
        for name in filter(self.columns.__contains__, ("path", "key")):
            seen: dict[str, int] = {}
            for at in first.values():
                other = seen.setdefault(self.columns[name][at], at)
                if other != at:
                    if at in kept:
                        self._refuse_contradiction(name, at, other)
                    kept -= {at, other}
        self._drop({at for at in range(len(self.numbers)) if at not in kept})

    def _refuse_contradiction(self, same: str, at: int, other: int) -> None:
        differing = next(name for name, cells in self.columns.items() if cells[at] != cells[other])
        problem = (
            f"contradicts {self.rows.unit} {self.numbers[other]}: "
            f"both have the {same} {shown(self.columns[same][at])}, with another {differing}"
        )
        self._refuse(at, problem, "Remove one of the two; until then neither counts.")

    def _refuse(self, at: int, problem: str, remedy: str) -> None:
        self.faults.append(Diagnostic(self.rows.place(self.numbers[at]), problem, remedy))

    def _drop(self, positions: Collection[int]) -> None:
        if positions:
            keep = [at not in positions for at in range(len(self.numbers))]
            self.numbers = list(compress(self.numbers, keep))
            self.columns = {name: list(compress(each, keep)) for name, each in self.columns.items()}

    def _paths(self) -> list[str]:
        paths = self.columns["path"]
        if self.locale.home == "/" or "/" not in paths:
            return paths
        return list(map(self.locale.local, paths))

    def _by_key(self) -> dict[str, str]:
        return dict(zip(self.columns.get("key", self.columns["path"]), self._paths(), strict=True))

    def _by_path(self, name: str) -> dict[str, str]:
        column = self.columns.get(name)
        return dict(compress(zip(self._paths(), column, strict=True), column)) if column else {}
