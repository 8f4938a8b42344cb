"""Recognises an exported CSV file by its cells, since its header may be in any language."""

import csv
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable
from enum import Enum, auto
from io import StringIO
from itertools import islice
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, not_utf8
from pagedeck_tasks.commands.search_console.files import File
from pagedeck_tasks.protocol import limits

_Test = Callable[[str], object]

is_url: _Test = re.compile(r"https?://", re.IGNORECASE).match
is_count: _Test = re.compile(r"\d{1,15}(?:[.,]00?)?|\d{1,3}(?:[.,'\u2019\s]\d{3}){1,4}").fullmatch
looks_like_date: _Test = re.compile(r"\d+[-/.] ?\w+[-/.] ?\d+|.*\b[^\W\d]{3}.*\b\d{4}\b").match
_is_number: _Test = re.compile(r"%?[\d.,'\u2019\s]+%?").fullmatch

_OTHER_DATES = re.compile("lastmod|modif|updated|publish|created", re.IGNORECASE)
"""Other lists of URLs, such as a sitemap's, have the shape of a table of crawls."""
_SAMPLE = 50


class Shape(Enum):
    CRAWLED = auto()
    """URLs, each with the day of its last crawl and perhaps the state of its validation."""
    PERFORMANCE = auto()
    """URLs, each with clicks and impressions."""
    REASONS = auto()
    """Each reason for which pages are not indexed, with a count and without URLs."""
    CHART = auto()
    """Days, each with counts."""
    PROPERTIES = auto()
    """Names and values, which say what the other files are about."""
    OTHER = auto()


class Row(NamedTuple):
    line: int
    cells: list[str]


class Table(NamedTuple):
    name: str
    shape: Shape
    header: list[str]
    rows: list[Row]

    @property
    def impressions_column(self) -> int:
        """An export that compares two periods has each column twice, with the later one first."""
        if len(self.header) < 5 or not _holds(self.rows, 3, is_count):
            return 2
        one, other = self.header[1:3]
        return 3 if one[:3] == other[:3] or one[-3:] == other[-3:] else 2


def count_in(cell: str) -> int:
    """Read a cell that `is_count`. A spreadsheet may have grouped its digits or added `.0`."""
    return int(re.sub(r"[.,]00?$|\D", "", cell))


def read_table(file: File) -> Table:
    text = _decoded(file)
    try:
        delimiter = max(",;\t", key=lambda each: _full_rows(text, each))
        rows = _rows(text, delimiter)
    except csv.Error:
        problem = "has a quote that is never closed, or a very long cell"
        raise InputError(Diagnostic(file.name, problem, "Download it again.")) from None
    # A title may have been added above the header, which is the row before the first URL.
    first = next((at for at, row in enumerate(rows) if is_url(row.cells[0])), None)
    if first is None or first > limits.TITLE_ROWS:
        first = next((at + 1 for at, row in enumerate(rows) if len(row.cells) > 1), 1)
    header = rows[first - 1].cells if first and rows else []
    table = Table(file.name, Shape.OTHER, header, [r for r in rows[first:] if r.cells != header])
    return table._replace(shape=_shape(table))


def cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def _decoded(file: File) -> str:
    is_utf16 = file.data.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    try:
        text = file.data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(not_utf8(file.name)) from None
    if "\0" in text:
        raise InputError(not_utf8(file.name))
    return text


def _full_rows(text: str, delimiter: str) -> int:
    """Count the first rows that this delimiter splits. Only the right one splits the header."""
    rows = csv.reader(StringIO(text[: 1 << 16], newline=""), delimiter=delimiter)
    return sum(len(row) > 1 for row in islice(rows, _SAMPLE))


def _rows(text: str, delimiter: str) -> list[Row]:
    """Return the rows that are not empty, without empty columns at either side."""
    reader = csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows = []
    for raw in reader:
        # Search Console wraps a long URL at a space.
        cells = [re.sub(r"\r\n?|\n", " ", each).strip() for each in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not cells[0].startswith("sep="):
            rows.append(Row(reader.line_num, cells))
    margin = min((next(at for at, text in enumerate(r.cells) if text) for r in rows), default=0)
    return [Row(row.line, row.cells[margin:]) for row in rows] if margin else rows


def _holds(rows: list[Row], column: int, test: _Test) -> bool:
    """Check whether most of the first rows pass a test. The reader reports those that fail."""
    return 2 * sum(bool(test(cell(row, column))) for row in rows[:_SAMPLE]) > len(rows[:_SAMPLE])


def _is_text(text: str) -> bool:
    return not (_is_number(text) or is_url(text) or re.match(r"\d+[-/.]", text))


def _shape(table: Table) -> Shape:
    rows = table.rows
    width = len(table.header) or max((len(row.cells) for row in rows), default=0)
    if not rows:
        is_crawled = width in (2, 3) and table.header[0].upper() == "URL"
        return Shape.CRAWLED if is_crawled else Shape.OTHER
    if _holds(rows, 0, is_url):
        if _has_crawl_dates(rows) and not _OTHER_DATES.search("".join(table.header[1:2])):
            return Shape.CRAWLED
        return Shape.PERFORMANCE if _has_clicks(table) else Shape.OTHER
    if _holds(rows, 0, looks_like_date) and not _holds(rows, 1, lambda t: t and not is_count(t)):
        return Shape.CHART
    if width == 4 and all(_holds(rows, at, _is_text) for at in range(3)):
        return Shape.REASONS if _holds(rows, 3, is_count) else Shape.OTHER
    is_short = width == 2 and len(rows) <= 3
    return Shape.PROPERTIES if is_short and not _holds(rows, 1, _is_number) else Shape.OTHER


def _has_crawl_dates(rows: list[Row]) -> bool:
    """A page that was never crawled has a day in 1970, or a word such as "N/A" in every row."""
    # The reports on videos and rich results have a video's URL, or a name before the date.
    if _holds(rows, 2, is_url) or _holds(rows, 2, looks_like_date):
        return False
    texts = {cell(row, 1) for row in rows}
    others = {text for text in texts if not looks_like_date(text)}
    is_mixed = len(others) == 1 and len(texts) > 1
    return is_mixed or texts == {"N/A"} or _holds(rows, 1, looks_like_date)


def _has_clicks(table: Table) -> bool:
    """Other reports have two counts for each URL too, but clicks rarely exceed impressions."""
    column, rows = table.impressions_column, table.rows
    if not (_holds(rows, 1, is_count) and _holds(rows, column, is_count)):
        return False
    pairs = [(cell(row, 1), cell(row, column)) for row in rows]
    excess = [count_in(a) > count_in(b) for a, b in pairs if is_count(a) and is_count(b)]
    return sum(excess) * 20 <= len(excess)
