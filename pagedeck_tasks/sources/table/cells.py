"""Parses a table's cells, column by column."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import partial
from unicodedata import normalize

from pagedeck_tasks.base.dates import any_date, normalize_date, normalize_iso_dates
from pagedeck_tasks.base.diagnostics import InvalidValue
from pagedeck_tasks.base.urls import all_normalized, normalize_path, refuse_control_characters
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.sources.table.rows import BAD, MEDIA_COLUMNS, NULLS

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
            text = cell.strip()
            meaning = self._understand("" if text in NULLS else text)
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
        "digest": CellParser(str),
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
    return "yes" if text.lower() in _TRUE else ""


def _key(text: str) -> str:
    """Keys that look the same must pair, however each was typed."""
    refuse_control_characters(text)
    return normalize("NFC", text)
