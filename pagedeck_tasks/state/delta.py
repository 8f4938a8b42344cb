"""Defines `Delta`, the difference between two states, and finds the pages that have moved."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

from pagedeck_tasks.base.dates import moment_of
from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.base.urls import stem
from pagedeck_tasks.state.model import Entries, Entry, State

TEXT_DIGITS = 8
"""A built page's digest starts with this many digits that stand for its own text alone."""

Successor = Callable[[str], str | None]
"""Gives the URL to which an old one now leads, by a redirect or a canonical."""


class Delta:
    def __init__(
        self, before: State, old: Entries, new: Entries, successor: Successor | None = None
    ) -> None:
        """`old` and `new` hold every entry that differs, and may hold equal ones too."""
        self.before, self.old, self.new = before, old, new
        self.added, self.removed = new.keys() - old.keys(), old.keys() - new.keys()
        self.moved: dict[str, str] = {}
        """The new URL of each page that has moved. Neither counts as added or removed."""
        if self.added and self.removed:
            self._find_moves(successor)

    @cached_property
    def kept(self) -> set[str]:
        return self.old.keys() & self.new.keys()

    def now(self, url: str) -> Entry | None:
        """Return the entry that an old one has become."""
        return self.new.get(self.moved.get(url, url))

    def edited(self) -> Iterator[str]:
        """Yield the URLs whose content or date has changed. A change of template is no edit."""
        for url in self.kept:
            old, new = self.old[url], self.new[url]
            is_redated = new.lastmod and not is_same_time(old.lastmod, new.lastmod)
            if old.change != new.change if new.change else is_redated:
                yield url

    @cached_property
    def same_content(self) -> dict[str, str]:
        """Pair removed and added URLs by their content. Nothing leads from one to the other."""
        pairs: dict[str, str] = {}
        # The links of a built page may have moved with it, so its text alone is tried too.
        for digits in (None, TEXT_DIGITS):
            removed, added = (
                {url: entries[url] for url in sorted(urls) if entries[url].digest}
                for urls, entries in (
                    (self.removed - pairs.keys(), self.old),
                    (self.added - set(pairs.values()), self.new),
                )
            )
            pairs |= self._pair_by_content(removed, added, slice(digits))
        return pairs

    def _pair_by_content(self, removed: Entries, added: Entries, part: slice) -> dict[str, str]:
        pairs = _pairs(removed, added, lambda _, entry: (entry.locale, entry.digest[part]))
        # A digest that several pages had, such as a version's number, identifies none of them.
        times = Counter((c, d[part]) for c, d in self.before.digests()) if pairs else Counter()
        marks = {url: (removed[url].locale, removed[url].digest[part]) for url in pairs}
        pairs = {was: now for was, now in pairs.items() if times[marks[was]] == 1}
        # A new locale code or prefix gives a page another locale, or another first folder.
        for was, now in ((stem, stem), (stem, _inner), (_inner, stem)):
            taken = set(pairs.values())
            old = {(e.digest[part], was(e.path)): u for u, e in removed.items() if u not in pairs}
            for url, entry in added.items():
                mark = entry.digest[part], now(entry.path)
                if url not in taken and (source := old.pop(mark, None)):
                    pairs[source] = url
        return pairs

    def urls(self) -> dict[str, list[str]]:
        """Return the sorted URLs of each kind of change. For a move, that is the old one."""
        pairs = [(url, self.old[url], self.new[url]) for url in sorted(self.kept)]
        return {
            "added": sorted(self.added),
            "removed": sorted(self.removed),
            "moved": sorted(self.moved),
            "redated": [url for url, a, b in pairs if not is_same_time(a.lastmod, b.lastmod)],
            "relinked": [url for url, a, b in pairs if a.links != b.links],
            "media": [url for url, a, b in pairs if (a.images, a.videos) != (b.images, b.videos)],
        }

    def has_losses(self) -> bool:
        """Check whether any URL, or any entry's links, date or media, are gone."""
        return any(url not in self.new or self.new[url].has_less(self.old[url]) for url in self.old)

    def undo_move(self, source: str) -> None:
        self.removed.add(source)
        self.added.add(self.moved.pop(source))

    def _move(self, source: str, target: str | None) -> None:
        if target is not None and source in self.removed and target in self.added:
            self.moved[source] = target
            self.removed.remove(source)
            self.added.remove(target)

    def _find_moves(self, successor: Successor | None) -> None:
        """A page has moved if it keeps its key, is only respelled, or leads to its new URL."""
        old, new = self.old, self.new
        by_key = {(new[u].locale, new[u].key): u for u in self.added if new[u].key is not None}
        for url in sorted(self.removed) if by_key else ():
            self._move(url, by_key.get((old[url].locale, old[url].key)))
        by_spelling = {spelling(url): url for url in sorted(self.added, reverse=True)}
        for url in sorted(self.removed):
            self._move(url, by_spelling.get(spelling(url)))
        for url in sorted(self.removed) if self.added else ():
            if successor and (target := successor(url)):
                self._move(url, by_spelling.get(spelling(target)))
        # It has also moved if a translation's link to it now leads to a new URL.
        for was, now in [*((url, url) for url in sorted(self.kept)), *self.moved.items()]:
            if self.added and self.removed and old[was].links != new[now].links:
                after = new[now].links_by_tag
                for tag, href in old[was].links_by_tag.items():
                    self._move(href, after.get(tag) if tag != X_DEFAULT else None)


def compare(old: State, new: State, successor: Successor | None = None) -> Delta:
    return Delta(old, *old.differing(new), successor)


def _pairs(old: Entries, new: Entries, mark: Callable[[str, Entry], Hashable]) -> dict[str, str]:
    by_mark = {mark(url, entry): url for url, entry in sorted(new.items(), reverse=True)}
    return {url: by_mark[m] for url, entry in old.items() if (m := mark(url, entry)) in by_mark}


def _inner(path: str) -> str:
    """Return a path's stem without its first folder."""
    return "".join(stem(path)[1:].partition("/")[1:])


class LinkChange(NamedTuple):
    hreflang: str
    old: str | None
    new: str | None


def changed_links(old: Entry, new: Entry) -> list[LinkChange]:
    """Return the links that were added, removed or changed. Another tool may repeat a tag."""
    before, after = set(old.links.splitlines()), set(new.links.splitlines())
    hrefs: dict[str, tuple[list[str], list[str]]] = {}
    for line in sorted(before ^ after):
        tag, _, href = line.partition(" ")
        hrefs.setdefault(tag, ([], []))[line in after].append(href)
    return [LinkChange(tag, *pair) for tag, both in hrefs.items() for pair in zip_longest(*both)]


def is_same_time(one: str, other: str) -> bool:
    """Compare two times to the second: tools format them differently, and we drop fractions."""
    if one == other or (first := moment_of(one)) is None or (second := moment_of(other)) is None:
        return one == other
    return first.replace(microsecond=0) == second.replace(microsecond=0)


def spelling(url: str) -> int:
    """Hash a URL so that its spellings are equal, ignoring scheme, `www.` and case as well."""
    address, mark, query = re.sub(r"^https?://(?:www\.)?", "", url).partition("?")
    return hash(stem(address).lower() + mark + query)
