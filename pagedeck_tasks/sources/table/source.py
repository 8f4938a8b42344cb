"""Reads rows from a file or from a function."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, BinaryIO, TextIO, TypeVar

from pagedeck_tasks.base.diagnostics import InputError, not_utf8, os_errors
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.workers import Advance, progress
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.protocol import limits

if TYPE_CHECKING:
    from pagedeck_tasks.pages.model import Pages
    from pagedeck_tasks.sources.table.rows import Rows

LARGE_TABLE_BYTES = 1 << 20
LARGE_TABLE_ROWS = 20_000
"""A larger file, or a function with more rows, is built in parts."""
_ATTEMPTS = 3

_T = TypeVar("_T")
_R = TypeVar("_R", bound="Rows")


class _Table(ABC):
    unit: str

    def __init__(self, config: Config, name: str) -> None:
        self._config, self.name = config, name

    def read(self) -> dict[str, "Pages"]:
        from pagedeck_tasks.sources.table.pages import TablePages
        from pagedeck_tasks.sources.table.rows import Rows

        return TablePages(self._config, self.unchanged_while(lambda: self.gather(Rows))).pages

    def gather(self, make: Callable[[Config, str, str, Advance], _R]) -> _R:
        """Pass all rows to the object that `make` returns."""
        with progress("Reading routes", None, "row") as advance:
            self._fill(rows := make(self._config, self.name, self.unit, advance))
        rows.finish()
        return rows

    def unchanged_while(self, read: Callable[[], _T]) -> _T:
        return read()

    @abstractmethod
    def _fill(self, rows: "Rows") -> None: ...


class FileSource(_Table):
    unit = "line"

    def __init__(self, config: Config, store: Store) -> None:
        super().__init__(config, config.routes or "")
        self._store, self._digest = store, ""

    @property
    def is_large(self) -> bool:
        path = self._config.at(self.name)
        return os.path.isfile(path) and os.path.getsize(path) >= LARGE_TABLE_BYTES

    def fingerprint(self) -> str:
        self._digest = self._digest or self._digest_now()
        return self._digest

    def unchanged_while(self, read: Callable[[], _T]) -> _T:
        """Return `read()`, which is called again if the file is written meanwhile."""
        for _ in range(_ATTEMPTS):
            before, result = self.fingerprint(), read()
            self._digest = self._digest_now()
            if self._digest == before:
                return result
        remedy = "Run again when it is written, or name the task that writes it in `after`."
        raise InputError(self.name, "keeps changing while it is read", remedy)

    def _digest_now(self) -> str:
        with os_errors("read", self.name):
            _check_size(self._config.at(self.name), self.name)
            return self._store.digest_of("table-digest", self.name)

    def _fill(self, rows: "Rows") -> None:
        from pagedeck_tasks.sources.table.readers import read_delimited, read_json_lines

        read = read_json_lines if self.name.lower().endswith(".jsonl") else read_delimited
        with (
            os_errors("read", self.name),
            _open_table(self._config.at(self.name), self.name) as text,
        ):
            read(rows, text)


class FunctionSource(_Table):
    unit = "row"

    def __init__(self, config: Config, function: Callable[[], Iterable[Any]], run: str) -> None:
        super().__init__(config, f"{getattr(function, '__name__', 'routes')}()")
        self._function, self._run = function, run
        self._started: Iterator[tuple[int, Any]] | None = None

    @cached_property
    def is_large(self) -> bool:
        """This calls the function. The next reader goes on with the same rows."""
        from pagedeck_tasks.sources.table.readers import rows_of_function

        rest = rows_of_function(self._function, self.name)
        # A function may yield one dictionary again and again.
        first = [
            (n, r.copy() if isinstance(r, dict) else r) for n, r in islice(rest, LARGE_TABLE_ROWS)
        ]
        self._started = chain(first, rest)
        return len(first) == LARGE_TABLE_ROWS

    def fingerprint(self) -> str:
        """Nothing shows whether a function's rows have changed, so they are cached for one run."""
        return self._run

    def _fill(self, rows: "Rows") -> None:
        from pagedeck_tasks.sources.table.readers import read_objects, rows_of_function

        started, self._started = self._started, None
        read_objects(rows, started or rows_of_function(self._function, self.name))


def _check_size(path: str, file: str) -> None:
    if not os.path.isfile(path):
        remedy = "Correct `build.routes`, or name the task that makes the table in `after`."
        raise InputError(file, "is missing, or is not a file", remedy)
    if os.path.getsize(path) > limits.TABLE_BYTES:
        problem = f"is over the limit of {limits.TABLE_BYTES // limits.MIB:,} MiB"
        raise InputError(file, problem, "Export only the columns that sitemaps need.")


@contextmanager
def _open_table(path: str, file: str) -> Iterator[TextIO]:
    with open(path, "rb") as raw:
        check_lines(raw, file)
    try:
        with open(path, encoding="utf-8-sig", newline="") as text:
            yield text
    except UnicodeDecodeError:
        raise not_utf8(f"{file}, line {_first_bad_line(path)}") from None


def check_lines(raw: BinaryIO, file: str) -> None:
    """Look at the lines' number and length before any line is held in memory."""
    from pagedeck_tasks.sources.table.rows import too_many_rows

    feeds = returns = unbroken = 0
    while chunk := raw.read(limits.MIB):
        feeds += chunk.count(b"\n")
        returns += 0 if feeds else chunk.count(b"\r")
        breaks = [at for at in (chunk.find(b"\n"), chunk.find(b"\r")) if at >= 0]
        if unbroken + min(breaks, default=len(chunk)) > limits.TABLE_LINE_BYTES:
            problem = f"has a line over the limit of {limits.TABLE_LINE_BYTES // limits.MIB} MiB"
            raise InputError(file, problem, "Check that it is a table, with one row to a line.")
        if breaks:
            unbroken = len(chunk) - 1 - max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
        else:
            unbroken += len(chunk)
        if (feeds or returns) > limits.TABLE_ROWS + limits.TITLE_ROWS:
            raise too_many_rows(file)


def _first_bad_line(path: str) -> int:
    with open(path, encoding="utf-8", errors="replace") as text:
        return next((number for number, line in enumerate(text, 1) if "\ufffd" in line), 1)
