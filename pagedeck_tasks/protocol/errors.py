"""The error for a sitemap that cannot be read to its end."""

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.protocol.kinds import Kind


class UnreadableFile(Exception):
    """A file cannot be read in full. The caller adds the file's name with `at`."""

    def __init__(self, kind: Kind, detail: str = "") -> None:
        super().__init__(kind, detail)
        self.finding = Diagnostic("", detail, kind=kind)

    def at(self, place: str) -> Diagnostic:
        return self.finding._replace(place=place)
