"""A locale's digests, which change when its files do and at no other time."""

from typing import NamedTuple


class Signature(NamedTuple):
    routes: str
    """Covers the locale's own pages, their optional elements, and the file that holds each."""
    co_routed: str
    settings: str
    shards: dict[str, str]
    """The digest of each file, so that a task that runs can skip the unchanged ones."""
