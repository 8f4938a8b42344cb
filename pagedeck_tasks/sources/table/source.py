"""Reads rows from a file or from a function."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO, TextIO

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, not_utf8, os_errors
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.workers import progress
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.sources.table.rows import Rows, too_many_rows

if TYPE_CHECKING:
    from pagedeck_tasks.pages.model import Pages

_ATTEMPTS = 3


class FileSource:
    def __init__(self, config: Config, store: Store) -> None:
        self._config = config
        self._file = config.routes or ""
        self._store = store
        self._digest = ""

    def fingerprint(self) -> str:
        self._digest = self._digest or self._digest_now()
        return self._digest

    def has_changed(self) -> bool:
        """Check whether the file was written since its fingerprint was taken."""
        return self.fingerprint() != self._digest_now()

    def read(self, declared: bool) -> dict[str, "Pages"]:
        for _ in range(_ATTEMPTS):
            before = self.fingerprint()
            rows = self._rows()
            self._digest = self._digest_now()
            if self._digest == before:
                return _pages(self._config, rows, declared)
        remedy = "Run again when it is written, or name the task that writes it in `after`."
        raise InputError(Diagnostic(self._file, "keeps changing while it is read", remedy))

    def _digest_now(self) -> str:
        with os_errors("read", self._file):
            _check_size(self._config.at(self._file), self._file)
            return self._store.digest_of("table-digest", self._file)

    def _rows(self) -> Rows:
        from pagedeck_tasks.sources.table.delimited import read_delimited
        from pagedeck_tasks.sources.table.objects import read_json_lines

        read = read_json_lines if self._file.lower().endswith(".jsonl") else read_delimited
        with (
            os_errors("read", self._file),
            _gathering(self._config, self._file, "line") as rows,
            _open_table(self._config.at(self._file), self._file) as text,
        ):
            read(rows, text)
        return rows


class FunctionSource:
    def __init__(self, config: Config, function: Callable[[], Iterable[Any]], run: str) -> None:
        self._config = config
        self._function = function
        self._run = run

    def fingerprint(self) -> str:
        """Nothing shows whether a function's rows have changed, so they are cached for one run."""
        return self._run

    def read(self, declared: bool) -> dict[str, "Pages"]:
        from pagedeck_tasks.sources.table.objects import read_function

        name = getattr(self._function, "__name__", "routes")
        with _gathering(self._config, f"{name}()", "row") as rows:
            read_function(rows, self._function)
        return _pages(self._config, rows, declared)


@contextmanager
def _gathering(config: Config, source: str, unit: str) -> Iterator[Rows]:
    with progress("Reading routes", None, "row") as advance:
        rows = Rows(config, source, unit, advance)
        yield rows
    rows.finish()


def _pages(config: Config, rows: Rows, declared: bool) -> dict[str, "Pages"]:
    from pagedeck_tasks.sources.table.pages import day_first_in, pages_of

    return pages_of(config, rows, declared, day_first_in(rows, declared))


def _check_size(path: str, file: str) -> None:
    if not os.path.isfile(path):
        remedy = "Correct `build.routes`, or name the task that makes the table in `after`."
        raise InputError(Diagnostic(file, "is missing, or is not a file", remedy))
    if os.path.getsize(path) > limits.TABLE_BYTES:
        problem = f"is over the limit of {limits.TABLE_BYTES // limits.MIB:,} MiB"
        raise InputError(Diagnostic(file, problem, "Export only the columns that sitemaps need."))


@contextmanager
def _open_table(path: str, file: str) -> Iterator[TextIO]:
    with open(path, "rb") as raw:
        check_lines(raw, file)
    try:
        with open(path, encoding="utf-8-sig", newline="") as text:
            yield text
    except UnicodeDecodeError:
        raise InputError(not_utf8(f"{file}, line {_first_bad_line(path)}")) from None


def check_lines(raw: BinaryIO, file: str) -> None:
    """Look at the lines' number and length before any line is held in memory."""
    feeds = returns = unbroken = 0
    while chunk := raw.read(limits.MIB):
        feeds += chunk.count(b"\n")
        returns += 0 if feeds else chunk.count(b"\r")
        breaks = [at for at in (chunk.find(b"\n"), chunk.find(b"\r")) if at >= 0]
        if unbroken + min(breaks, default=len(chunk)) > limits.TABLE_LINE_BYTES:
            problem = f"has a line over the limit of {limits.TABLE_LINE_BYTES // limits.MIB} MiB"
            raise InputError(
                Diagnostic(file, problem, "Check that it is a table, with one row to a line.")
            )
        if breaks:
            unbroken = len(chunk) - 1 - max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
        else:
            unbroken += len(chunk)
        if (feeds or returns) > limits.TABLE_ROWS + limits.TITLE_ROWS:
            raise too_many_rows(file)


def _first_bad_line(path: str) -> int:
    with open(path, encoding="utf-8", errors="replace") as text:
        return next((number for number, line in enumerate(text, 1) if "\ufffd" in line), 1)
