"""The two sources of rows: a file and a function."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from pagedeck_tasks.config.model import Config
from pagedeck_tasks.faults import Fault, Refusal, refusing
from pagedeck_tasks.sources.source import RoutesFunction
from pagedeck_tasks.sources.table.rows import Rows
from pagedeck_tasks.sources.table.text import check_size, open_table
from pagedeck_tasks.store.state import State
from pagedeck_tasks.store.watched import Watched
from pagedeck_tasks.terminal import progress

if TYPE_CHECKING:
    from pagedeck_tasks.pages.model import Routes

_ATTEMPTS = 3


class FileSource:
    def __init__(self, config: Config, state: State) -> None:
        self._config = config
        self._file = config.routes or ""
        self._table = Watched(config.at(self._file), state, "table")
        self._digest = ""

    def fingerprint(self) -> str:
        self._digest = self._digest or self._digest_now()
        return self._digest

    def read(self, declared: bool) -> dict[str, "Routes"]:
        for _ in range(_ATTEMPTS):
            before = self.fingerprint()
            rows = self._rows()
            self._digest = self._digest_now()
            if self._digest == before:
                return _routes(self._config, rows, declared)
        remedy = "Run again when it is written, or name the task that writes it in `after`."
        raise Refusal(Fault(self._file, "keeps changing while it is read", remedy))

    def _digest_now(self) -> str:
        with refusing("read", self._file):
            check_size(self._table.path, self._file)
            return self._table.digest()

    def _rows(self) -> Rows:
        from pagedeck_tasks.sources.table.delimited import read_delimited
        from pagedeck_tasks.sources.table.objects import read_json_lines

        read = read_json_lines if self._file.lower().endswith(".jsonl") else read_delimited
        with (
            refusing("read", self._file),
            _gathering(self._config, self._file, "line") as rows,
            open_table(self._table.path, self._file) as text,
        ):
            read(rows, text)
        return rows


class FunctionSource:
    def __init__(self, config: Config, function: RoutesFunction) -> None:
        self._config = config
        self._function = function

    def fingerprint(self) -> str:
        return ""

    def read(self, declared: bool) -> dict[str, "Routes"]:
        from pagedeck_tasks.sources.table.objects import read_function

        name = getattr(self._function, "__name__", "routes")
        with _gathering(self._config, f"{name}()", "row") as rows:
            read_function(rows, self._function)
        return _routes(self._config, rows, declared)


@contextmanager
def _gathering(config: Config, source: str, unit: str) -> Iterator[Rows]:
    with progress("Reading routes", None, "row") as advance:
        rows = Rows(config, source, unit, advance)
        yield rows
    rows.finish()


def _routes(config: Config, rows: Rows, declared: bool) -> dict[str, "Routes"]:
    from pagedeck_tasks.sources.table.routes import routes_of

    return routes_of(config, rows, datetime.now(UTC), declared)
