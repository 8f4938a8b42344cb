"""The error for a sitemap that cannot be read to its end."""

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.protocol.kinds import Kind


class UnreadableFile(Exception):
    """The caller knows the file's name, and adds that with `at`."""

    def __init__(self, kind: Kind, detail: str = "") -> None:
        super().__init__(kind, detail)
        self.finding = Diagnostic("", detail, kind=kind)

    def at(self, place: str) -> Diagnostic:
        return self.finding._replace(place=place)
