"""A config together with its source of pages."""

import pickle
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

from pagedeck_tasks.config.model import Config
from pagedeck_tasks.faults import Fault, Refusal
from pagedeck_tasks.sources.source import RoutesFunction, Source, source_of
from pagedeck_tasks.store.state import State

if TYPE_CHECKING:
    from pagedeck_tasks.pages.model import Routes


@dataclass
class Project:
    config: Config
    state: State
    function: RoutesFunction | None = None

    @cached_property
    def source(self) -> Source:
        return source_of(self.config, self.function, self.state)

    def fingerprint(self) -> str:
        """Stands for every input of a build; empty if there is no telling without reading."""
        pages = self.source.fingerprint()
        return pages and f"{self.config.digest} {pages}"

    def routes(self) -> dict[str, "Routes"]:
        return self.source.read(declared=False)

    def __getstate__(self) -> dict[str, Any]:
        """A spawned worker is sent every task, also those that it will not run."""
        function = self.function
        try:
            pickle.dumps(function)
        except (pickle.PicklingError, AttributeError, TypeError):
            function = _out_of_reach
        return {"config": self.config, "state": self.state, "function": function}


def _out_of_reach() -> NoReturn:
    remedy = "Define it with `def` at the top level of a module, or run without -n."
    raise Refusal(Fault("routes", "this function cannot be sent to a worker process", remedy))
