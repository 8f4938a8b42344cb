"""Reads Search Console's exports. A file is recognised by its cells, not by its header."""

import csv
import os
import re
import zipfile
import zlib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from io import StringIO
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from pagedeck_tasks.base.dates import any_date, puts_day_first
from pagedeck_tasks.base.diagnostics import (
    InputError,
    InvalidValue,
    few,
    not_utf8,
    os_errors,
    shown,
)
from pagedeck_tasks.base.files import read_file
from pagedeck_tasks.base.urls import exact_url
from pagedeck_tasks.protocol import limits

_EXPECTED = (
    "Give an export of Search Console's Page indexing or Performance report (Export, then "
    "Download CSV): the zip, its unpacked folder, or its table of URLs."
)

_Test = Callable[[str], object]

_is_url: _Test = re.compile(r"https?://", re.IGNORECASE).match
_is_count: _Test = re.compile(r"\d{1,15}(?:[.,]00?)?|\d{1,3}(?:[.,'\u2019\s]\d{3}){1,4}").fullmatch
_looks_like_date: _Test = re.compile(r"\d+[-/.] ?\w+[-/.] ?\d+|.*\b[^\W\d]{3}.*\b\d{4}\b").match
_is_number: _Test = re.compile(r"%?[\d.,'\u2019\s]+%?").fullmatch

_OTHER_DATES = re.compile("lastmod|modif|updated|publish|created", re.IGNORECASE)
"""Other lists of URLs, such as a sitemap's, have the shape of a table of crawls."""
_SAMPLE = 50


class TableShape(Enum):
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


class ExportRow(NamedTuple):
    place: str
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def url(self) -> str:
        """Normalize the URL, which may be decoded. Its fragment is kept."""
        address, mark, fragment = self.cells[0].partition("#")
        if not _is_url(address):
            raise self._bad(0, "is not a full URL")
        return (exact_url(address) or address) + mark + fragment

    def number(self, column: int) -> int:
        """A spreadsheet may have grouped the digits, or added `.0`."""
        if not _is_count(self.cell(column)):
            raise self._bad(column, "is not a whole number")
        return int(re.sub(r"[.,]00?$|\D", "", self.cell(column)))

    def day(self, day_first: bool | None) -> str:
        try:
            return any_date(self.cell(1), day_first)[:10] if re.search(r"\d", self.cell(1)) else ""
        except InvalidValue as bad:
            raise self._bad(1, bad.fault.problem) from None

    def _bad(self, column: int, problem: str) -> InputError:
        remedy = "Download the export again, and give it as it is."
        return InputError(self.place, f"{shown(self.cell(column))} {problem}", remedy)


class ExportTable(NamedTuple):
    name: str
    shape: TableShape
    header: list[str]
    rows: list[ExportRow]

    @property
    def impressions_column(self) -> int:
        """An export that compares two periods has each column twice, with the later one first."""
        if len(self.header) < 5 or not _holds(self.rows, 3, _is_count):
            return 2
        one, other = self.header[1:3]
        return 3 if one[:3] == other[:3] or one[-3:] == other[-3:] else 2


def _read_table(name: str, data: bytes) -> ExportTable:
    is_utf16 = data.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        raise not_utf8(name) from None
    if "\0" in text:
        raise not_utf8(name)
    try:
        delimiter = max(",;\t", key=lambda each: _full_rows(text, each))
        rows = _rows(name, text, delimiter)
    except csv.Error:
        problem = "has a quote that is never closed, or a very long cell"
        raise InputError(name, problem, "Download it again.") from None
    # A title may have been added above the header, which is the row before the first URL.
    first = next((at for at, row in enumerate(rows) if _is_url(row.cells[0])), None)
    if first is None or first > limits.TITLE_ROWS:
        first = next((at + 1 for at, row in enumerate(rows) if len(row.cells) > 1), 1)
    header = rows[first - 1].cells if first and rows else []
    table = ExportTable(
        name, TableShape.OTHER, header, [r for r in rows[first:] if r.cells != header]
    )
    return table._replace(shape=_shape(table))


def _full_rows(text: str, delimiter: str) -> int:
    """Count the first rows that this delimiter splits. Only the right one splits the header."""
    rows = csv.reader(StringIO(text[: 1 << 16], newline=""), delimiter=delimiter)
    return sum(len(row) > 1 for row in islice(rows, _SAMPLE))


def _rows(name: str, text: str, delimiter: str) -> list[ExportRow]:
    """Return the rows that are not empty, without empty columns at either side."""
    reader = csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows = []
    for raw in reader:
        # Search Console wraps a long URL at a space.
        cells = [re.sub(r"\r\n?|\n", " ", each).strip() for each in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not cells[0].startswith("sep="):
            rows.append(ExportRow(f"{name}, line {reader.line_num}", cells))
    margin = min((next(at for at, text in enumerate(r.cells) if text) for r in rows), default=0)
    return [ExportRow(row.place, row.cells[margin:]) for row in rows] if margin else rows


def _holds(rows: list[ExportRow], column: int, test: _Test) -> bool:
    """Check whether most of the first rows pass a test. The reader reports those that fail."""
    return 2 * sum(bool(test(row.cell(column))) for row in rows[:_SAMPLE]) > len(rows[:_SAMPLE])


def _is_text(text: str) -> bool:
    return not (_is_number(text) or _is_url(text) or re.match(r"\d+[-/.]", text))


def _shape(table: ExportTable) -> TableShape:
    rows = table.rows
    width = len(table.header) or max((len(row.cells) for row in rows), default=0)
    if not rows:
        is_crawled = width in (2, 3) and table.header[0].upper() == "URL"
        return TableShape.CRAWLED if is_crawled else TableShape.OTHER
    if _holds(rows, 0, _is_url):
        if _has_crawl_dates(rows) and not _OTHER_DATES.search("".join(table.header[1:2])):
            return TableShape.CRAWLED
        return TableShape.PERFORMANCE if _has_clicks(table) else TableShape.OTHER
    if _holds(rows, 0, _looks_like_date) and not _holds(rows, 1, lambda t: t and not _is_count(t)):
        return TableShape.CHART
    if width == 4 and all(_holds(rows, at, _is_text) for at in range(3)):
        return TableShape.REASONS if _holds(rows, 3, _is_count) else TableShape.OTHER
    is_short = width == 2 and len(rows) <= 3
    return (
        TableShape.PROPERTIES if is_short and not _holds(rows, 1, _is_number) else TableShape.OTHER
    )


def _has_crawl_dates(rows: list[ExportRow]) -> bool:
    """A page that was never crawled has a day in 1970, or a word such as "N/A" in every row."""
    # The reports on videos and rich results have a video's URL, or a name before the date.
    if _holds(rows, 2, _is_url) or _holds(rows, 2, _looks_like_date):
        return False
    texts = {row.cell(1) for row in rows}
    others = {text for text in texts if not _looks_like_date(text)}
    is_mixed = len(others) == 1 and len(texts) > 1
    return is_mixed or texts == {"N/A"} or _holds(rows, 1, _looks_like_date)


def _has_clicks(table: ExportTable) -> bool:
    """Other reports have two counts for each URL too, but clicks rarely exceed impressions."""
    column, rows = table.impressions_column, table.rows
    if not (_holds(rows, 1, _is_count) and _holds(rows, column, _is_count)):
        return False
    counted = (row for row in rows if _is_count(row.cell(1)) and _is_count(row.cell(column)))
    excess = [row.number(1) > row.number(column) for row in counted]
    return sum(excess) * 20 <= len(excess)


_TABLES = (".csv", ".tsv")
_WORKBOOK_PARTS = ("[Content_Types].xml", "content.xml", "Index/Document.iwa")
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_COPY_NUMBER = re.compile(r" ?\(\d+\)$| \d+$")
_MOST_SIBLINGS = 10


class _DownloadReader:
    """Reads what one `--search-console` names, within the limits of size and number."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._bytes = self._entries = 0

    def downloads(self) -> dict[str, list[ExportTable]]:
        """Return the tables that were exported together, by the name of their download."""
        with os_errors("read", self._path):
            if os.path.isdir(self._path):
                return _by_download(self._folder())
            if not os.path.isfile(self._path):
                problem = "is not a file or folder" if self._path else "is empty"
                raise InputError(self._path or "--search-console", problem, _EXPECTED)
            start = read_file(self._path, 4) or b""
            if start == _OLD_WORKBOOK:
                raise _workbook(self._path)
            if start.startswith(b"PK") and not start.isalpha():
                return _by_download(self._zip(self._path))
            return {self._path: [self._file(self._path)]}

    def siblings(self) -> Iterator[ExportTable]:
        """Yield the other tables of a single CSV's download, unless its folder holds much else."""
        path = Path(self._path)
        with os_errors("read", str(path.parent)):
            files = [each for each in sorted(path.parent.iterdir()) if _is_table(each.name)]
            for file in files if len(files) <= _MOST_SIBLINGS else ():
                is_sibling = file != path and _copy_number(file.name) == _copy_number(path.name)
                if is_sibling and file.is_file() and file.stat().st_size < limits.MIB:
                    with suppress(InputError):
                        yield self._file(str(file))

    def _folder(self) -> Iterator[ExportTable]:
        for folder, inner, names in os.walk(self._path):
            inner[:] = sorted(filter(_is_visible, inner))
            self._count(len(inner) + len(names))
            for name in sorted(filter(_is_visible, names)):
                path = os.path.join(folder, name)
                if os.path.isfile(path) and name.lower().endswith(".zip"):
                    yield from self._zip(path)
                elif os.path.isfile(path) and _is_table(name):
                    yield self._file(path)

    def _zip(self, path: str) -> Iterator[ExportTable]:
        try:
            with zipfile.ZipFile(path) as archive:
                names = archive.namelist()
                self._count(len(names))
                if any(part in names for part in _WORKBOOK_PARTS):
                    raise _workbook(path)
                for member in filter(lambda each: _is_table(each.filename), archive.infolist()):
                    # Only this method's output can be limited while it is being unpacked.
                    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                        raise zipfile.BadZipFile("it has an unusual compression")
                    with archive.open(member) as stream:
                        yield self._read(f"{path}/{member.filename}", stream)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
            problem = "has a password" if "password" in str(error) else f"is damaged ({error})"
            remedy = "Download it again, or unpack it and give the folder."
            raise InputError(path, f"is a zip that {problem}", remedy) from None

    def _file(self, path: str) -> ExportTable:
        with open(path, "rb") as stream:
            return self._read(path, stream)

    def _read(self, name: str, stream: IO[bytes]) -> ExportTable:
        data = stream.read(limits.EXPORT_BYTES - self._bytes + 1)
        self._bytes += len(data)
        if self._bytes > limits.EXPORT_BYTES:
            problem = f"holds over the limit of {limits.EXPORT_BYTES // limits.MIB} MiB of CSV"
            raise InputError(self._path, problem, _EXPECTED)
        return _read_table(name, data)

    def _count(self, entries: int) -> None:
        self._entries += entries
        if self._entries > limits.EXPORT_FILES:
            problem = f"holds over the limit of {limits.EXPORT_FILES:,} files"
            raise InputError(self._path, problem, _EXPECTED)


def _by_download(tables: Iterable[ExportTable]) -> dict[str, list[ExportTable]]:
    """Downloads that were unpacked into one folder differ by a number, as in `Table (2).csv`."""
    groups = defaultdict(list)
    for table in tables:
        groups[os.path.dirname(table.name) + _copy_number(table.name)].append(table)
    return groups


def _copy_number(name: str) -> str:
    found = _COPY_NUMBER.search(Path(name).stem)
    return found[0] if found else ""


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "__MACOSX", "~$"))


def _is_table(name: str) -> bool:
    return name.lower().endswith(_TABLES) and all(map(_is_visible, PurePosixPath(name).parts))


def _workbook(path: str) -> InputError:
    return InputError(path, "is a spreadsheet workbook, not CSV", _EXPECTED)


_SITEMAP = re.compile(
    "sitemap|site ?harita|mapa (?:witryny|del sitio|do site)|plan d[eu] site|webbplatskarta"
    "|peta situs|サイトマップ|사이트맵|站点地图",
    re.IGNORECASE,
)
_ISSUE = re.compile(
    "issue|probl[eèé]m|проблем|incidencia|sorun|masalah|問題|问题|문제", re.IGNORECASE
)
# Two issues are warnings about indexed pages: "Indexed, though blocked by robots.txt" and "Page
# indexed without content". No other issue names the index together with robots.txt or content.
_INDEX = re.compile(
    "ind[eé][xk]|indiciz|dizin|[иі]ндекс|インデックス|索引|색인|chỉ mục", re.IGNORECASE
)
_CONTENT = re.compile(
    "[ck]onte[nú]|inhalt|inhoud|treści|zawartoś|içerik|контент|содерж|вміст"
    "|コンテンツ|[内內]容|콘텐츠|nội dung",
    re.IGNORECASE,
)
_BLOCKED = re.compile("blo[ckq]|engel|блок|ブロック|屏蔽|封鎖|차단|chặn", re.IGNORECASE)
_PASSED = ("passed", "bestanden")


class IndexStatus(Enum):
    """What the exports say about a URL, in the order in which the report shows it."""

    INDEXED = "indexed"
    SEEN = "seen in search"
    NOT_INDEXED = "not indexed"
    UNSTATED = "known to Google"
    UNKNOWN = "unknown"


class SearchFacts(NamedTuple):
    """What one export, or all of them together, say about a URL."""

    url: str
    status: IndexStatus = IndexStatus.UNSTATED
    reason: str = ""
    last_crawled: str = ""
    clicks: int | None = None
    impressions: int | None = None

    @property
    def cells(self) -> tuple[str, str, int | None, int | None]:
        return self.reason or self.status.value, self.last_crawled, self.clicks, self.impressions


class Export(NamedTuple):
    name: str
    subject: str
    crawls: Sequence[SearchFacts] = ()
    traffic: Sequence[SearchFacts] = ()
    reasons: Sequence[tuple[str, int]] = ()
    """An overview has the number of pages that are not indexed for each reason, and no URL."""
    total: int | None = None
    """The number of pages of which `crawls` are examples."""
    day: str = ""
    """The last day that it covers."""
    lacks_reason: bool = False
    """Whether it is a table without the metadata that says what its URLs are examples of."""

    @property
    def urls(self) -> list[str]:
        return [each.url for each in (*self.crawls, *self.traffic)]


def read_exports(paths: Sequence[str]) -> list[Export]:
    return [export for path in dict.fromkeys(paths) for export in _exports_at(path)]


def _exports_at(path: str) -> list[Export]:
    reader, found, seen = _DownloadReader(path), list[Export](), list[ExportTable]()
    for name, tables in reader.downloads().items():
        seen += tables
        siblings = []
        if tables[0].name == path and tables[0].shape is TableShape.CRAWLED:
            # The reason for a table's URLs is only in another file of its download. Any file with
            # two columns has the shape of that metadata.
            siblings = [
                t
                for t in reader.siblings()
                if t.shape is not TableShape.PROPERTIES or _is_metadata(t)
            ]
        found += [
            _indexing(name, t, tables + siblings) for t in _of_shape(tables, TableShape.CRAWLED)
        ]
        found += map(_performance, _of_shape(tables, TableShape.PERFORMANCE))
        if overviews := _of_shape(tables, TableShape.REASONS):
            reasons = [(row.cells[0], row.number(3)) for table in overviews for row in table.rows]
            found.append(Export(name, "Page indexing: overview", reasons=reasons))
    if found:
        return found
    headers = few([shown(",".join(table.header)) for table in seen if table.header])
    detail = f"found only {headers}" if headers else "it has no CSV rows"
    problem = (
        f"has no table of URLs with last crawl dates, or with clicks and impressions: {detail}"
    )
    raise InputError(path, problem, _EXPECTED)


def _performance(table: ExportTable) -> Export:
    """The figures for links to parts of a page are added to that page."""
    totals: dict[str, tuple[int, int]] = {}
    column = table.impressions_column
    for row in table.rows:
        clicks, impressions = totals.get(url := row.url().partition("#")[0], (0, 0))
        totals[url] = clicks + row.number(1), impressions + row.number(column)
    traffic = [SearchFacts(url, clicks=a, impressions=b) for url, (a, b) in totals.items()]
    return Export(table.name, "Performance", traffic=traffic)


def _of_shape(tables: list[ExportTable], shape: TableShape) -> list[ExportTable]:
    return [table for table in tables if table.shape is shape]


def _indexing(name: str, table: ExportTable, context: list[ExportTable]) -> Export:
    is_alone = len(_of_shape(context, TableShape.CRAWLED)) == 1
    status, reason = _status(name, context) if is_alone else (IndexStatus.UNSTATED, "")
    charts = [each for each in _of_shape(context, TableShape.CHART) if len(each.header) == 2]
    chart = charts[0] if is_alone and len(charts) == 1 else None
    chart_days = [row.cells[0] for row in chart.rows] if chart else []
    day_first = puts_day_first([*chart_days, *(row.cell(1) for row in table.rows)])
    crawls = []
    for row in table.rows:
        # A URL that has passed validation no longer has the issue, and may be indexed or not.
        state = (IndexStatus.UNSTATED, "") if row.cell(2).lower() in _PASSED else (status, reason)
        crawls.append(SearchFacts(row.url(), *state, row.day(day_first)))
    lacks_reason = status is IndexStatus.UNSTATED and not reason
    subject = "reason not given" if lacks_reason else reason or status.value
    export = Export(table.name, f"Page indexing: {subject}", crawls, lacks_reason=lacks_reason)
    if chart:
        with suppress(InputError, InvalidValue):
            total, day = chart.rows[-1].number(1), any_date(chart_days[-1], day_first)
            return export._replace(total=max(total, len(crawls)), day=day)
    return export


def _status(name: str, tables: list[ExportTable]) -> tuple[IndexStatus, str]:
    """The metadata has a row for the sitemap and, except for indexed pages, one for the issue."""
    candidates = _of_shape(tables, TableShape.PROPERTIES)
    # The Performance report's filters have the same shape, and may be in the same folder.
    if len(candidates) > 1 or _of_shape(tables, TableShape.PERFORMANCE):
        candidates = list(filter(_is_metadata, candidates))
    if len(candidates) != 1:
        is_valid = not candidates and "-Coverage-Valid-" in name
        return IndexStatus.INDEXED if is_valid else IndexStatus.UNSTATED, ""
    rows = candidates[0].rows
    others = [row for row in rows if not _is_sitemap(row)]
    # Where neither name is known, the rows are taken to be in their usual order.
    issues = list(filter(_is_issue, rows)) or (others if len(others) < len(rows) else rows[1:])
    if issues:
        reason = issues[0].cell(1)
        return _status_for(reason), reason
    # An overview's metadata has no issue either, and unpacking it may have replaced the table's.
    is_sure = any(map(_is_sitemap, rows)) and not _of_shape(tables, TableShape.REASONS)
    return IndexStatus.INDEXED if is_sure else IndexStatus.UNSTATED, ""


def _status_for(reason: str) -> IndexStatus:
    is_about_robots = "robots.txt" in reason.lower()
    if _INDEX.search(reason) and (is_about_robots or _CONTENT.search(reason)):
        return IndexStatus.INDEXED
    # In another language, this may be either of the two issues that name robots.txt.
    if is_about_robots and not _BLOCKED.search(reason):
        return IndexStatus.UNSTATED
    # Older exports gave indexed pages a reason too.
    is_indexed = reason.lower().startswith(("indexed", "submitted and indexed"))
    return IndexStatus.INDEXED if is_indexed else IndexStatus.NOT_INDEXED


def _is_metadata(table: ExportTable) -> bool:
    return any(_is_sitemap(row) or _is_issue(row) for row in table.rows)


def _is_sitemap(row: ExportRow) -> bool:
    return bool(_SITEMAP.search(row.cells[0]) or _is_url(row.cell(1)))


def _is_issue(row: ExportRow) -> bool:
    return bool(_ISSUE.search(row.cells[0]))
