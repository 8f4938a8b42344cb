"""What every source of pages can do."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from pagedeck_tasks.pages.model import Routes

RoutesFunction = Callable[[], Iterable[Any]]


class Source(Protocol):
    def fingerprint(self) -> str:
        """Cheap, and the same only while `read` gives the same; empty if there is no telling.

        After a `read`, it is the fingerprint of what was read.
        """

    def read(self, declared: bool) -> dict[str, "Routes"]:
        """Each locale's own pages, with their `declared` dates if asked. May raise `Refusal`."""
