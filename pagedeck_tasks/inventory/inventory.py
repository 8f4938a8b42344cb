"""Defines `Inventory`: the URLs that a set of sitemaps lists, from any source."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple


class Entry(NamedTuple):
    """What an inventory has for one URL."""

    locale: str = ""
    """A locale's code or one of its tags, if the sitemap shows either."""
    file: str = ""
    lastmod: str = ""
    links: str = ""
    """One tag and URL to a line, as `links_text` writes them. A page's versions share the text."""
    images: int = 0
    """A hash of its images, or 0 if it has none."""
    videos: int = 0
    publication: str = ""
    """The name of the publication, if this is a news article."""
    key: str | None = None
    is_fallback: bool | None = None
    """This and `key` are None where they are not known, as in a sitemap file."""

    @property
    def links_by_tag(self) -> dict[str, str]:
        return dict(line.split(" ", 1) for line in self.links.splitlines())

    def has_less(self, old: "Entry") -> bool:
        parts = ("lastmod", "links", "images", "videos")
        return any(getattr(old, name) and not getattr(self, name) for name in parts)


Entries = dict[str, Entry]


class Inventory(ABC):
    """Entries are streamed, since there may be millions."""

    settings: Mapping[str, Any] | None = None
    """The settings that it was built with, if those are known."""
    base_urls: Mapping[str, str] = {}
    """Each locale's base URL, as far as that is known."""
    is_ours = True
    """Whether this product wrote all of it."""

    @abstractmethod
    def __iter__(self) -> Iterator[tuple[str, Entry]]:
        """Yield each URL with its entry."""

    def entries(self) -> Entries:
        return merged(self)

    def find(self, urls: Collection[str]) -> Entries:
        return merged((url, entry) for url, entry in self if url in urls) if urls else {}

    def differing(self, other: "Inventory", losses_only: bool) -> tuple[Entries, Entries]:
        """Return the entries of both. A subclass may leave out those that are equal.

        With `losses_only`, it may also leave out entries that only have other dates or media.
        """
        return self.entries(), other.entries()


class MemoryInventory(Inventory):
    def __init__(self, entries: Entries) -> None:
        self._entries = entries

    def __iter__(self) -> Iterator[tuple[str, Entry]]:
        return iter(self._entries.items())

    def entries(self) -> Entries:
        return self._entries


def links_text(links: Iterable[tuple[str, str]]) -> str:
    return "\n".join(sorted(f"{''.join(tag.lower().split())} {url}" for tag, url in links))


def merged(entries: Iterable[tuple[str, Entry]]) -> Entries:
    """A URL that is listed twice, as in a news sitemap, has all that either entry gives it."""
    found: Entries = {}
    for url, entry in entries:
        if (first := found.setdefault(url, entry)) is not entry:
            found[url] = Entry._make(a or b for a, b in zip(first, entry, strict=True))
    return found
