"""A tree's history: what it lists, when each page last changed, and the recent changes."""

from datetime import datetime, timedelta
from typing import NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.dates import format_time
from pagedeck_tasks.pages.lastmod import DatedDigest

KEY_LENGTH = 12
RECENT = timedelta(days=3)
"""A change is announced for this long."""

# These are the flags of a row.
DATED, IMAGES, VIDEOS, FALLBACK, HELD, REMOVED = "d", "i", "v", "f", "t", "x"


class Row(NamedTuple):
    key: str
    """A hash of the key that the page shares with its translations."""
    locale: str
    address: str
    """The URL without the tree's origin and base."""
    digest: str
    date: str
    flags: str
    change: int
    """The number of the latest change that included this URL, or 0."""


class Change(NamedTuple):
    """Each build that adds, removes or edits pages is one change."""

    number: int
    time: str

    def is_recent(self, now: datetime) -> bool:
        return self.time >= format_time(now - RECENT)


class History(NamedTuple):
    url: str = ""
    """The origin and base that the tree was built for."""
    prefixes: dict[str, str] = {}  # noqa: RUF012
    method: str | None = None
    """How the digests were made. It is None where the rows come from sitemaps, on a first run."""
    changes: list[Change] = []  # noqa: RUF012
    """The recent changes, oldest first."""
    sitemaps: dict[str, DatedDigest] = {}  # noqa: RUF012
    rows: list[Row] = []  # noqa: RUF012

    @property
    def is_first(self) -> bool:
        return self.method is None

    @property
    def listed(self) -> list[Row]:
        return [row for row in self.rows if row.flags != REMOVED]

    def path_of(self, row: Row) -> str:
        return row.address.removeprefix(self.prefixes.get(row.locale, ""))


def hashed_key(key: str) -> str:
    return blake3(key.encode("utf-8", "surrogatepass")).hexdigest()[:KEY_LENGTH]
