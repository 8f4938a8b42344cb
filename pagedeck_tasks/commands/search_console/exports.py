"""Reads each download of Search Console into an `Export`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import Enum
from typing import NamedTuple

from pagedeck_tasks.base.dates import any_date, puts_day_first
from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, InvalidValue
from pagedeck_tasks.base.text import few, shown
from pagedeck_tasks.base.urls import exact_url
from pagedeck_tasks.commands.search_console.files import EXPECTED, DownloadReader
from pagedeck_tasks.commands.search_console.tables import (
    Row,
    Shape,
    Table,
    cell,
    count_in,
    is_count,
    is_url,
    read_table,
)

_SITEMAP = re.compile(
    "sitemap|site ?harita|mapa (?:witryny|del sitio|do site)|plan d[eu] site|webbplatskarta"
    "|peta situs|サイトマップ|사이트맵|站点地图",
    re.IGNORECASE,
)
_ISSUE = re.compile("issue|probl[eèé]m|incidencia|sorun|masalah|問題|问题|문제", re.IGNORECASE)
_INDEXED_ANYWAY = re.compile(
    "(?:page |submitted and )?indexed|indexiert|indexée|indexada|se ha indexado", re.IGNORECASE
)
"""A few issues are warnings about pages that are indexed, and their names start by saying so."""
_PASSED = ("passed", "bestanden")
_AGAIN = "Download the export again, and give it as it is."


class Status(Enum):
    """What the exports say about a URL, in the order in which the report shows it."""

    INDEXED = "indexed"
    SEEN = "seen in search"
    NOT_INDEXED = "not indexed"
    UNSTATED = "known to Google"
    UNKNOWN = "unknown"


class Crawl(NamedTuple):
    url: str
    status: Status
    reason: str
    last_crawled: str


class Traffic(NamedTuple):
    url: str
    clicks: int
    impressions: int


class Export(NamedTuple):
    name: str
    subject: str
    crawls: Sequence[Crawl] = ()
    traffic: Sequence[Traffic] = ()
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
        parts = (each.url.partition("#")[0] for each in self.traffic)
        return [*(each.url for each in self.crawls), *parts]


def read_exports(paths: Sequence[str]) -> list[Export]:
    return [export for path in dict.fromkeys(paths) for export in _exports_at(path)]


def _exports_at(path: str) -> list[Export]:
    reader, found, seen = DownloadReader(path), list[Export](), list[Table]()
    for download in reader.downloads():
        tables = [read_table(file) for file in download.files]
        seen += tables
        context = list(tables)
        if tables[0].name == path and tables[0].shape is Shape.CRAWLED:
            # The reason for a table's URLs is only in another file of its download.
            for file in reader.siblings():
                with suppress(InputError):
                    table = read_table(file)
                    # Any file with two columns has the metadata's shape.
                    if table.shape is not Shape.PROPERTIES or _is_metadata(table):
                        context.append(table)
        found += _exports_in(download.name, tables, context)
    if found:
        return found
    headers = few([shown(",".join(table.header)) for table in seen if table.header])
    detail = f"found only {headers}" if headers else "it has no CSV rows"
    problem = (
        f"has no table of URLs with last crawl dates, or with clicks and impressions: {detail}"
    )
    raise InputError(Diagnostic(path, problem, EXPECTED))


def _exports_in(name: str, tables: list[Table], context: list[Table]) -> Iterator[Export]:
    for table in _of_shape(tables, Shape.CRAWLED):
        yield _indexing(name, table, context)
    for table in _of_shape(tables, Shape.PERFORMANCE):
        columns = 1, table.impressions_column
        traffic = [
            Traffic(_url(table, row), *(_count(table, row, column) for column in columns))
            for row in table.rows
        ]
        yield Export(table.name, "Performance", traffic=traffic)
    if overviews := _of_shape(tables, Shape.REASONS):
        reasons = [(row.cells[0], _count(t, row, 3)) for t in overviews for row in t.rows]
        yield Export(name, "Page indexing: overview", reasons=reasons)


def _of_shape(tables: list[Table], shape: Shape) -> list[Table]:
    return [table for table in tables if table.shape is shape]


def _indexing(name: str, table: Table, context: list[Table]) -> Export:
    is_alone = len(_of_shape(context, Shape.CRAWLED)) == 1
    status, reason = _status(name, context) if is_alone else (Status.UNSTATED, "")
    charts = [each for each in _of_shape(context, Shape.CHART) if len(each.header) == 2]
    chart = charts[0] if is_alone and len(charts) == 1 else None
    chart_days = [row.cells[0] for row in chart.rows] if chart else []
    day_first = puts_day_first([*chart_days, *(cell(row, 1) for row in table.rows)])
    crawls = []
    for row in table.rows:
        # A URL that has passed validation no longer has the issue, and may be indexed or not.
        state = (Status.UNSTATED, "") if cell(row, 2).lower() in _PASSED else (status, reason)
        crawls.append(Crawl(_url(table, row), *state, _day(table, row, day_first)))
    subject = "reason not given" if status is Status.UNSTATED else reason or status.value
    export = Export(
        table.name, f"Page indexing: {subject}", crawls, lacks_reason=status is Status.UNSTATED
    )
    if chart and is_count(total := cell(chart.rows[-1], 1)):
        with suppress(InvalidValue):
            day = any_date(chart_days[-1], day_first)
            return export._replace(total=max(count_in(total), len(crawls)), day=day)
    return export


def _status(name: str, tables: list[Table]) -> tuple[Status, str]:
    """The metadata has a row for the sitemap and, except for indexed pages, one for the issue."""
    candidates = _of_shape(tables, Shape.PROPERTIES)
    # The Performance report's filters have the same shape, and may be in the same folder.
    if len(candidates) > 1 or _of_shape(tables, Shape.PERFORMANCE):
        candidates = list(filter(_is_metadata, candidates))
    if len(candidates) != 1:
        is_valid = not candidates and "-Coverage-Valid-" in name
        return Status.INDEXED if is_valid else Status.UNSTATED, ""
    rows = candidates[0].rows
    others = [row for row in rows if not _is_sitemap(row)]
    # Where neither name is known, the rows are taken to be in their usual order.
    issues = list(filter(_is_issue, rows)) or (others if len(others) < len(rows) else rows[1:])
    if issues:
        reason = cell(issues[0], 1)
        return Status.INDEXED if _INDEXED_ANYWAY.match(reason) else Status.NOT_INDEXED, reason
    # An overview's metadata has no issue either, and unpacking it may have replaced the table's.
    is_sure = any(map(_is_sitemap, rows)) and not _of_shape(tables, Shape.REASONS)
    return Status.INDEXED if is_sure else Status.UNSTATED, ""


def _is_metadata(table: Table) -> bool:
    return any(_is_sitemap(row) or _is_issue(row) for row in table.rows)


def _is_sitemap(row: Row) -> bool:
    return bool(_SITEMAP.search(row.cells[0]) or is_url(cell(row, 1)))


def _is_issue(row: Row) -> bool:
    return bool(_ISSUE.search(row.cells[0]))


def _url(table: Table, row: Row) -> str:
    """Normalize a row's URL, which may be decoded. Its fragment is kept."""
    address, mark, fragment = row.cells[0].partition("#")
    if not is_url(address):
        raise _bad_cell(table, row, 0, "is not a full URL")
    return (exact_url(address) or address) + mark + fragment


def _count(table: Table, row: Row, column: int) -> int:
    if not is_count(cell(row, column)):
        raise _bad_cell(table, row, column, "is not a whole number")
    return count_in(cell(row, column))


def _day(table: Table, row: Row, day_first: bool | None) -> str:
    text = cell(row, 1)
    try:
        return any_date(text, day_first)[:10] if re.search(r"\d", text) else ""
    except InvalidValue as bad:
        raise _bad_cell(table, row, 1, bad.fault.problem) from None


def _bad_cell(table: Table, row: Row, column: int, problem: str) -> InputError:
    place = f"{table.name}, line {row.line}"
    return InputError(Diagnostic(place, f"{shown(cell(row, column))} {problem}", _AGAIN))
