"""A locale's digests, which change when its files do and at no other time."""

from typing import NamedTuple


class Signature(NamedTuple):
    routes: str
    """This covers the locale's own pages, their optional elements, and the file that holds each."""
    co_routed: str
    settings: str
    shards: dict[str, str]
    """Each file has a digest of its own, by which a task that runs keeps the files that stay."""
