"""What every source of pages can do."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.model import Routes
from pagedeck_tasks.store.state import State

RoutesFunction = Callable[[], Iterable[Any]]


class Source(Protocol):
    def fingerprint(self) -> str:
        """Cheap, and the same only while `read` gives the same; empty if there is no telling.

        After a `read`, it is the fingerprint of what was read.
        """

    def read(self, declared: bool) -> dict[str, Routes]:
        """Each locale's own pages, with their `declared` dates if asked. May raise `Refusal`."""


def source_of(config: Config, function: RoutesFunction | None, state: State) -> Source:
    if function or config.routes:
        from pagedeck_tasks.sources.table.source import FileSource, FunctionSource

        return FunctionSource(config, function) if function else FileSource(config, state)
    from pagedeck_tasks.sources.html.source import HtmlSource

    return HtmlSource(config, state)
