"""Defines `State`: the URLs that a site lists, and what is known of each, from any store."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import chain, groupby
from typing import Any, NamedTuple


class Entry(NamedTuple):
    """What a state has for one URL."""

    locale: str = ""
    """A locale's code. A sitemap file may show only one of its tags, or nothing."""
    file: str = ""
    lastmod: str = ""
    links: str = ""
    """One tag and URL to a line, as `links_text` writes them. A page's versions share the text."""
    images: int = 0
    """A hash of its images, or 0 if it has none."""
    videos: int = 0
    publication: str = ""
    """The name of the publication, if a sitemap file lists this as a news article."""
    key: str | None = None
    """This and the rest are not known of a sitemap file."""
    path: str = ""
    is_fallback: bool = False
    digest: str = ""
    date: str = ""
    """When its content last changed, even if the sitemap does not say so."""
    change: int = 0
    """The number of the history's latest change that included it."""
    article: str = ""
    """The date and title, if it is news."""

    @property
    def links_by_tag(self) -> dict[str, str]:
        return dict(line.split(" ", 1) for line in self.links.splitlines())

    def has_less(self, old: "Entry") -> bool:
        parts = ("lastmod", "links", "images", "videos")
        return any(getattr(old, name) and not getattr(self, name) for name in parts)


Entries = dict[str, Entry]


class State(ABC):
    """Entries are streamed, since there may be millions."""

    is_ours = True
    """Whether this product wrote all of it."""

    @abstractmethod
    def __iter__(self) -> Iterator[tuple[str, Entry]]:
        """Yield each URL with its entry."""

    def entries(self) -> Entries:
        return merged(self)

    def find(self, urls: Collection[str]) -> Entries:
        return merged((url, entry) for url, entry in self if url in urls) if urls else {}

    def differing(self, other: "State") -> tuple[Entries, Entries]:
        """Return the entries of both. A subclass may leave out those that are equal."""
        return self.entries(), other.entries()

    def digests(self) -> Iterable[tuple[str, str]]:
        """Yield each entry's locale and digest."""
        return ((entry.locale, entry.digest) for _, entry in self)

    def changed_settings(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Return the earlier value of each setting that is known to differ from these."""
        return {}


UNKNOWN_VALUE = object()
"""The earlier value of a setting of which the store has only a hash."""


class MemoryState(State):
    def __init__(self, entries: Entries) -> None:
        self._entries = entries

    def __iter__(self) -> Iterator[tuple[str, Entry]]:
        return iter(self._entries.items())

    def entries(self) -> Entries:
        return self._entries


Row = tuple[Any, ...]
"""An entry as a store has it. It starts with the page's key."""


class Block(NamedTuple):
    """Rows that are loaded together. Their keys' digests all start with `digits`."""

    digits: str
    name: object
    """Blocks with equal names have equal rows."""
    load: Callable[[], Iterable[Row]]


class StateInParts(State):
    """A state that knows its keys. Two are compared part by part, and equal blocks are not read."""

    blocks: list[Block]

    @abstractmethod
    def entry(self, row: Row) -> tuple[str, Entry] | None:
        """Return a row's URL and its entry without links, or None if it is not listed."""

    def tags(self, codes: Collection[str]) -> Iterable[tuple[str, str]]:
        """Return the tag and the locale of each link of a page that these locales have."""
        return [(code, code) for code in codes] if len(codes) > 1 else []

    def __iter__(self) -> Iterator[tuple[str, Entry]]:
        for blocks, _ in _by_part(self.blocks, []):
            yield from self._linked(row for block in blocks for row in block.load())

    def differing(self, other: State) -> tuple[Entries, Entries]:
        """The links of a page are left out on both sides if its versions are the same."""
        if type(other) is not type(self) or not isinstance(other, StateInParts):
            return super().differing(other)
        found: tuple[Entries, Entries] = {}, {}
        for ours, theirs in _by_part(self.blocks, other.blocks):
            equal = {block.name for block in ours} & {block.name for block in theirs}
            rows = [
                {row for block in blocks if block.name not in equal for row in block.load()}
                for blocks in (ours, theirs)
            ]
            shared = (block.load() for block in ours if block.name in equal)
            old, new = self.differing_rows(other, rows[0], rows[1], chain.from_iterable(shared))
            found[0].update(old)
            found[1].update(new)
        return found

    def differing_rows(
        self, other: "StateInParts", ours: set[Row], theirs: set[Row], shared: Iterable[Row] = ()
    ) -> tuple[Entries, Entries]:
        """`shared` has the pages' other rows, which both states have. It is read only if needed."""
        old = dict(filter(None, map(self.entry, ours - theirs)))
        new = dict(filter(None, map(other.entry, theirs - ours)))
        places = [{(url, e.key, e.locale) for url, e in own.items()} for own in (old, new)]
        if keys := {key for _, key, _ in places[0] ^ places[1]}:
            same = [row for row in shared if row[0] in keys]
            old.update(self._linked([*same, *(row for row in ours if row[0] in keys)]))
            new.update(other._linked([*same, *(row for row in theirs if row[0] in keys)]))
        return old, new

    def _linked(self, rows: Iterable[Row]) -> Iterator[tuple[str, Entry]]:
        pages = defaultdict(list)
        for url, entry in filter(None, map(self.entry, rows)):
            pages[entry.key].append((url, entry))
        for versions in pages.values():
            urls = {entry.locale: url for url, entry in versions}
            links = links_text((tag, urls[code]) for tag, code in self.tags(urls))
            yield from ((url, entry._replace(links=links)) for url, entry in versions)


def _by_part(ours: list[Block], theirs: list[Block]) -> Iterator[tuple[list[Block], list[Block]]]:
    """Group the blocks of both sides so that each key is in one group."""
    depth = min((len(block.digits) for block in (*ours, *theirs)), default=0)
    sides = [(b.digits[:depth], at, b) for at, own in enumerate((ours, theirs)) for b in own]
    for _, group in groupby(sorted(sides, key=lambda each: each[0]), lambda each: each[0]):
        both: tuple[list[Block], list[Block]] = [], []
        for _, at, block in group:
            both[at].append(block)
        yield both


def is_replaced_by_copy(old: Entry | None, new: Entry | None) -> bool:
    """Check whether a fallback copy has taken the place of a translation."""
    return bool(old and new and new.is_fallback and not old.is_fallback)


def links_text(links: Iterable[tuple[str, str]]) -> str:
    return "\n".join(sorted(f"{''.join(tag.lower().split())} {url}" for tag, url in links))


def merged(entries: Iterable[tuple[str, Entry]]) -> Entries:
    """A URL that is listed twice, as in a news sitemap, has all that either entry gives it."""
    found: Entries = {}
    for url, entry in entries:
        if (first := found.setdefault(url, entry)) is not entry:
            found[url] = Entry._make(a or b for a, b in zip(first, entry, strict=True))
    return found
