"""Compares two inventories, and sorts the URLs in which they differ by kind of change."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from pagedeck_tasks.base.dates import moment_of
from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.inventory.inventory import Entries, Entry, Inventory

Redirect = Callable[[str], str | None]


@dataclass(eq=False)
class Difference:
    before: Inventory
    old: Entries
    new: Entries
    """`old` and `new` hold every entry that differs, and may hold equal ones too."""
    added: set[str]
    removed: set[str]
    moved: dict[str, str] = field(default_factory=dict)
    """A URL that has moved is neither added nor removed."""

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

    @property
    def kept(self) -> set[str]:
        return self.old.keys() & self.new.keys()

    def has_losses(self) -> bool:
        """Check whether any URL, or any entry's links, date or media, are gone."""
        return any(url not in self.new or self.new[url].has_less(self.old[url]) for url in self.old)

    def move(self, source: str, target: str | None) -> None:
        if target is not None and source in self.removed and target in self.added:
            self.moved[source] = target
            self.removed.remove(source)
            self.added.remove(target)

    def undo_move(self, source: str) -> None:
        self.removed.add(source)
        self.added.add(self.moved.pop(source))


def compare(
    old: Inventory, new: Inventory, redirect: Redirect | None = None, losses_only: bool = False
) -> Difference:
    """`redirect` gives the URL to which an old one now leads."""
    before, after = old.differing(new, losses_only)
    found = Difference(
        old, before, after, after.keys() - before.keys(), before.keys() - after.keys()
    )
    if found.added and found.removed:
        _find_moves(found, redirect)
    return found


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


def _find_moves(found: Difference, redirect: Redirect | None) -> None:
    old, new = found.old, found.new
    if by_key := {(new[u].locale, new[u].key): u for u in found.added if new[u].key is not None}:
        for url in sorted(found.removed):
            found.move(url, by_key.get((old[url].locale, old[url].key)))
    by_spelling = {spelling(url): url for url in sorted(found.added, reverse=True)}
    for url in sorted(found.removed):
        found.move(url, by_spelling.get(spelling(url)))
    if redirect and found.added:
        for url in sorted(found.removed):
            found.move(url, (target := redirect(url)) and by_spelling.get(spelling(target)))
    _follow_links(found, [*((url, url) for url in sorted(found.kept)), *found.moved.items()])


def _follow_links(found: Difference, pages: Iterable[tuple[str, str]]) -> None:
    """A page has moved if a translation's link to it now leads to a new URL."""
    for was, now in pages:
        if found.added and found.removed:
            after = found.new[now].links_by_tag
            for tag, href in found.old[was].links_by_tag.items():
                found.move(href, after.get(tag) if tag != X_DEFAULT else None)
