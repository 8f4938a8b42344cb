"""This sorts the URLs in which two sides differ into kinds of change."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.commands.diff.listed import Listed, links_by_tag
from pagedeck_tasks.judge.values import moment_of


@dataclass
class Difference:
    old: dict[str, Listed]
    new: dict[str, Listed]
    moved: dict[str, str] = field(default_factory=dict)
    """A URL that has moved is in no other list."""
    urls: dict[str, list[str]] = field(default_factory=dict)
    """The URLs of each other kind of change are under its name."""


def compare(
    old: dict[str, Listed], new: dict[str, Listed], redirect: Callable[[str], str | None]
) -> Difference:
    """`redirect` says where a rule sends a URL."""
    moves = _Moves(old, new)
    if moves.added and moves.removed:
        spellings = {_spelling(url): url for url in sorted(moves.added, reverse=True)}
        for url in sorted(moves.removed):
            moves.add(url, spellings.get(_spelling(url)))
        for url in sorted(moves.removed):
            moves.add(url, (target := redirect(url)) and spellings.get(_spelling(target)))
    both = sorted(old.keys() & new.keys())
    moves.follow_links([*((url, url) for url in both), *moves.found.items()])
    urls = {
        "added": sorted(moves.added),
        "removed": sorted(moves.removed),
        "redated": [url for url in both if not _is_same_time(old[url].lastmod, new[url].lastmod)],
        "relinked": [url for url in both if old[url].links != new[url].links],
        "media": [url for url in both if old[url].media != new[url].media],
    }
    return Difference(old, new, dict(sorted(moves.found.items())), urls)


class _Moves:
    def __init__(self, old: dict[str, Listed], new: dict[str, Listed]) -> None:
        self.added, self.removed = new.keys() - old.keys(), old.keys() - new.keys()
        self.found: dict[str, str] = {}
        self._old, self._new = old, new

    def add(self, source: str, target: str | None) -> None:
        if target is not None and source in self.removed and target in self.added:
            self.found[source] = target
            self.removed.remove(source)
            self.added.remove(target)

    def follow_links(self, pages: list[tuple[str, str]]) -> None:
        """A page has moved if a translation's link to it now leads to a new URL."""
        for was, now in pages:
            if self.added and self.removed:
                after = links_by_tag(self._new[now].links)
                for tag, href in links_by_tag(self._old[was].links).items():
                    self.add(href, after.get(tag) if tag != X_DEFAULT else None)


def _spelling(url: str) -> int:
    """Hash what the spellings of one address share. The scheme and `www.` are spelling too."""
    address, mark, query = re.sub(r"^https?://(?:www\.)?", "", url).partition("?")
    return hash(stem(address) + mark + query)


def _is_same_time(one: str, other: str) -> bool:
    """Two tools write one moment differently, and ours drops fractions of a second."""
    first, second = moment_of(one), moment_of(other)
    if first is None or second is None:
        return one == other
    return first.replace(microsecond=0) == second.replace(microsecond=0)
