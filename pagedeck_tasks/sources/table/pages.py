"""Turns a table's rows into each locale's pages. A row that cannot be used becomes a fault."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import compress, repeat
from typing import NamedTuple
from unicodedata import normalize

from pagedeck_tasks.base.dates import any_date, date_orders, normalize_date, normalize_iso_dates
from pagedeck_tasks.base.diagnostics import SHOWN, Diagnostic, InvalidValue, counting, shown
from pagedeck_tasks.base.grouping import grouped
from pagedeck_tasks.base.urls import all_normalized, normalize_path, refuse_control_characters
from pagedeck_tasks.config.model import Config, Locale, fold
from pagedeck_tasks.pages.model import Extras, Omission, Omit, Pages, SourceLocations
from pagedeck_tasks.sources.table.rows import Rows
from pagedeck_tasks.sources.table.shapes import BAD, MEDIA_COLUMNS, NULLS, text_in

_RUN = 256
_PLAIN_KEYS = re.compile(r"[\w.:-]*+", re.ASCII)
_TRUE = ("true", "t", "yes", "1")
_FALSE = ("false", "f", "no", "0", "")


class CellParser(dict[str, str]):
    """Maps a cell to its meaning, or to `BAD`. Locales repeat most cells, so results are cached."""

    def __init__(
        self,
        understand: Callable[[str], str],
        in_bulk: Callable[[list[str]], list[str] | None] = lambda _cells: None,
    ) -> None:
        """`in_bulk` may give the meanings of many cells at once, if all are in a usual form."""
        self._understand, self._in_bulk = understand, in_bulk
        self.invalid: dict[str, InvalidValue] = {}
        self._last: tuple[list[str], list[str]] = ([], [])

    def of(self, cells: list[str]) -> list[str]:
        """Return the meanings of a column. The list may be shared, and must not be changed."""
        if cells != self._last[0]:
            meanings: list[str] = []
            for start in range(0, len(cells), _RUN):
                run = cells[start : start + _RUN]
                meanings += self._in_bulk(run) or map(self.__getitem__, run)
            self._last = cells, meanings
        return self._last[1]

    def __missing__(self, cell: str) -> str:
        try:
            if cell.startswith(BAD):
                raise InvalidValue("is not text", "Give text or a number.")
            meaning = self._understand(text_in(cell))
        except InvalidValue as bad:
            meaning, self.invalid[cell] = BAD, bad.with_traceback(None)
        self[cell] = meaning
        return meaning


def cell_parsers(config: Config, now: datetime, day_first: bool | None) -> dict[str, CellParser]:
    return {
        "path": path_parser(config.trailing_slash),
        "key": key_parser(config.trailing_slash),
        "noindex": CellParser(_noindex),
        "lastmod": CellParser(
            lambda text: text and normalize_date(text, now, day_first),
            partial(normalize_iso_dates, now=now),
        ),
        "digest": CellParser(str, _plain_texts),
        **{name: CellParser(str, lambda run: run) for name in MEDIA_COLUMNS},
        "published": CellParser(
            partial(_published, day_first), lambda run: run if day_first is None else None
        ),
    }


def path_parser(slash: str | None) -> CellParser:
    return CellParser(
        lambda text: normalize_path(text, slash),
        lambda run: run if all_normalized(run, slash) else None,
    )


def key_parser(slash: str | None) -> CellParser:
    return CellParser(
        lambda text: normalize_path(text, slash) if text.startswith("/") else _key(text),
        lambda run: run if _are_plain_keys(run) else None,
    )


def _plain_texts(cells: list[str]) -> list[str] | None:
    texts = list(map(str.strip, cells))
    return None if BAD in "".join(cells) or any(null in texts for null in NULLS) else texts


def _are_plain_keys(cells: list[str]) -> bool:
    return bool(_PLAIN_KEYS.fullmatch("".join(cells))) and NULLS[1] not in cells


def _published(day_first: bool | None, text: str) -> str:
    """Only here is the order of the column's dates known. A bad one is reported later."""
    try:
        return text and any_date(text, day_first)
    except InvalidValue:
        return text


def _noindex(text: str) -> str:
    if text.lower() not in _TRUE + _FALSE:
        raise InvalidValue(
            "is neither true nor false", "Write true, false, yes, no, 1, 0 or nothing."
        )
    return "yes" if text.lower() in _TRUE else text and "no"


def _key(text: str) -> str:
    """Keys that look the same must pair, however each was typed."""
    refuse_control_characters(text)
    return normalize("NFC", text)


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
            remedy = f"Export paths without {start!r}, which is added, or name the column `url`."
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
        paths = self._by_key()
        has_keys = "key" in self.columns
        if len(set(paths.values()) if has_keys else paths) < len(self.numbers):
            self._settle_repeats()
            paths = self._by_key()
        noindex = (path for path, value in self._by_path("noindex").items() if value == "yes")
        pages = Pages(
            paths,
            [
                SourceLocations(
                    self.columns["path"], self.numbers, f"{self.rows.source}, {self.rows.unit}"
                )
            ],
            omissions=self.misdated | dict.fromkeys(noindex, Omission(Omit.NOINDEX)),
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

        def fault(at: int) -> Diagnostic:
            cell = shown(cells[at].removeprefix(BAD))
            return parser.invalid[cells[at]].at("", f"{name} {cell}")

        if name == "lastmod":
            # A date that cannot be read is a fault only if its page comes to need it.
            for at in bad:
                path = self.locale.local(self.columns["path"][at])
                self.misdated[path] = Omission(Omit.MISDATED, fault=fault(at))
            return []
        faults = [self.rows.located(fault(at), self.numbers[at]) for at in bad[:SHOWN]]
        self.faults += counting(faults, len(bad))
        return bad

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
        """Make one row of those that give one page. Rows that contradict each other are dropped."""
        # The parsers share their results between locales.
        self.columns = {name: list(cells) for name, cells in self.columns.items()}
        # Keys come first, since a part of a large table has all the rows of its keys.
        self._merge_by(self._keys())
        self._merge_by(self.columns["path"])

    def _merge_by(self, labels: list[str]) -> None:
        dropped: set[int] = set()
        for own in grouped(labels, range(len(labels))).values():
            if own[1:]:
                dropped.update(own[1:] if self._merge(own, labels[own[0]]) else own)
        self._drop(dropped)

    def _merge(self, own: list[int], label: str) -> bool:
        """Fill the first of these rows from the others, unless two cells contradict each other."""
        for name, cells in self.columns.items():
            given = [
                at for at in own if (text_in(cells[at]) if name in MEDIA_COLUMNS else cells[at])
            ]
            values = {cells[at] for at in given}
            if len(values) > 1 and name not in ("images", "videos"):
                at = next(at for at in given if cells[at] != cells[given[0]])
                same = (
                    f"key {shown(label)}"
                    if name == "path"
                    else f"path {shown(self.columns['path'][at])}"
                )
                problem = (
                    f"contradicts {self.rows.unit} {self.numbers[given[0]]}: "
                    f"both have the {same}, with another {name}"
                )
                remedy = "Remove one of the two; until then neither counts."
                self.faults.append(
                    self.rows.located(Diagnostic("", problem, remedy), self.numbers[at])
                )
                return False
            # They are sorted, since the order of the rows must not matter.
            cells[own[0]] = BAD.join(sorted(values))
        return True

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

    def _keys(self) -> list[str]:
        keys, paths = self.columns.get("key"), self.columns["path"]
        return [key or path for key, path in zip(keys, paths, strict=True)] if keys else paths

    def _by_key(self) -> dict[str, str]:
        return dict(zip(self._keys(), self._paths(), strict=True))

    def _by_path(self, name: str) -> dict[str, str]:
        column = self.columns.get(name)
        return dict(compress(zip(self._paths(), column, strict=True), column)) if column else {}
