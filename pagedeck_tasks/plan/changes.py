"""Finds the changes in pages and settings between two snapshots. `reasons` describes them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.patterns import PagePatterns
from pagedeck_tasks.plan import xml
from pagedeck_tasks.plan.blobs import Blobs
from pagedeck_tasks.plan.settings import HISTORY, RULES
from pagedeck_tasks.plan.snapshot import Snapshot, Versions, differing_pages

Element = Literal["lastmod", "images", "videos", "news"]

_SHARDING = ("build.sitemap.maxUrls", "build.sitemap.sections")
_SOURCES = (
    *("build.routes", "build.html", "build.documents", "build.trailingSlash"),
    *("build.cleanUrls", "build.hosting", "build.robots.allow", "build.robots.disallow"),
)
_ELEMENTS: tuple[Element, ...] = ("lastmod", "images", "videos")
_NEWS = "build.sitemap.news.name"
_BEHIND_EXTRAS = {
    "lastmod": ("lastmod", "contentSelector", "dateSelector"),
    "images": ("images", "contentSelector"),
    "videos": ("videos",),
    "news": ("news.name", "news.paths"),
}
"""These keys of `[build.sitemap]` can change each kind of optional element."""


class PageChange(NamedTuple):
    code: str
    kind: Literal["added", "removed", "moved", "paired"] | Element
    path: str
    old: str = ""
    """For a move or an optional element, this and `new` are the value before and after."""
    new: str = ""


class SettingChange(NamedTuple):
    name: str
    old: Any
    new: Any


class Changes:
    """The difference between two snapshots, computed once and then queried for each locale."""

    def __init__(self, old: Snapshot, new: Snapshot, blobs: Blobs) -> None:
        """Raises `MissingBlob` if the old snapshot is no longer whole."""
        self.old, self.new = old, new
        self.old_sets, self.new_sets = differing_pages(old.parts, new.parts, blobs)
        self.old_keys = _keys_by_path(self.old_sets)
        self.new_keys = _keys_by_path(self.new_sets)
        self._news = differing_pages(old.news, new.news, blobs)

    def pages(self, code: str) -> list[PageChange]:
        """Return what happened to a locale's pages, and to the versions that they link to."""
        return [*self._own(code), *self._co_routed(code), *self._of_extras(code)]

    def settings(self, code: str, resharded: bool) -> list[SettingChange]:
        """Return the changed settings that show in a locale's files, or did before."""
        reached = (*self.old.settings_reaching(code), *self.new.settings_reaching(code))
        names = {name for each in reached for name in each}
        names.update(_SHARDING if resharded else ())
        if any(code in part.pieces for part in self.new.news.values()):
            names |= {_NEWS, f"locales.{code}.hreflang"}
        elif None in (self.old.settings.get(_NEWS), self.new.settings[_NEWS]):
            names.add(_NEWS)
        return self._changed(names)

    def settings_behind(self, config: Config, pages: list[PageChange]) -> Iterator[SettingChange]:
        """Yield the changed settings that may have caused these page changes."""
        keys = {key for change in pages for key in _BEHIND_EXTRAS.get(change.kind, ())}
        yield from self._changed({f"build.sitemap.{key}" for key in keys})
        if "lastmod" in keys and self.new.settings["build.sitemap.lastmod"] == "content":
            yield from self._changed({HISTORY})
        if not (pages := [change for change in pages if change.kind not in _BEHIND_EXTRAS]):
            return
        codes = {each for code in {change.code for change in pages} for each in self._chain(code)}
        fallbacks = (f"locales.{code}.fallback" for code in codes)
        yield from self._changed({*_SOURCES, *fallbacks})
        for change in self._changed({"build.exclude"}):
            before, after = (PagePatterns(config, each) for each in (change.old, change.new))
            places = [(page.code, page.path) for page in pages if page.code in config.locales]
            if any(before.matches(*place) != after.matches(*place) for place in places):
                yield change
        for name, *lists in self._changed(set(RULES)):
            prefixes = {
                "",
                *(config.locales[code].prefix for code in codes & config.locales.keys()),
            }
            stems = {
                stem(each + page.path.partition("?")[0]) for page in pages for each in prefixes
            }
            old, new = (
                sorted(
                    f"{path} in {code or 'all'}"
                    for path, code in rules
                    if stem(path.partition("?")[0]) in stems and code in (None, *codes)
                )
                for rules in lists
            )
            if old != new:
                yield SettingChange(name, old, new)

    def _changed(self, names: set[str]) -> list[SettingChange]:
        old, new = self.old.settings, self.new.settings
        changed = (name for name in new if name in names and old.get(name, new[name]) != new[name])
        return [SettingChange(name, old[name], new[name]) for name in changed]

    def _chain(self, code: str | None) -> Iterator[str]:
        while code:
            yield code
            code = self.new.settings.get(f"locales.{code}.fallback")

    def _own(self, code: str) -> Iterator[PageChange]:
        old, new = self.old_keys[code], self.new_keys[code]
        gone = {key: path for path, key in old.items() if path not in new}
        for path, key in new.items():
            if path not in old:
                yield self._change(code, gone.pop(key, None), path)
        for path in gone.values():
            yield self._change(code, path, None)

    def _co_routed(self, code: str) -> Iterator[PageChange]:
        old, new = self.old_keys[code], self.new_keys[code]
        seen = set()
        for path in old.keys() & new.keys():
            before, after = _paths(self.old_sets[old[path]]), _paths(self.new_sets[new[path]])
            for other, _ in before.items() ^ after.items():
                seen.add((other, before.get(other), after.get(other)))
        return (self._change(*each) for each in seen)

    def _of_extras(self, code: str) -> Iterator[PageChange]:
        old, new = self.old_keys[code], self.new_keys[code]
        for path in old.keys() & new.keys():
            before, after = self.old_sets[old[path]][code][2], self.new_sets[new[path]][code][2]
            if before != after:
                both = zip(_ELEMENTS, xml.elements_of(before), xml.elements_of(after), strict=True)
                yield from (PageChange(code, kind, path, a, b) for kind, a, b in both if a != b)
        was, now = ({p: own[code][2] for p, own in n.items() if code in own} for n in self._news)
        for path in (was.keys() | now.keys()) - (old.keys() ^ new.keys()):
            # The publication's name and language are settings, and have reasons of their own.
            article = (
                each.get(path, "").partition("</news:publication>")[2] for each in (was, now)
            )
            if (change := PageChange(code, "news", path, *article)).old != change.new:
                yield change

    def _change(self, code: str, was: str | None, now: str | None) -> PageChange:
        if now in self.old_keys[code] or was in self.new_keys[code]:
            return PageChange(code, "paired", now or was or "")
        if was is None or now is None:
            return PageChange(code, "added" if was is None else "removed", now or was or "")
        return PageChange(code, "moved", now, was or "/", now or "/")


def _paths(versions: Versions) -> dict[str, str]:
    return {code: row[0] for code, row in versions.items()}


def _keys_by_path(sets: dict[str, Versions]) -> dict[str, dict[str, str]]:
    keys: dict[str, dict[str, str]] = defaultdict(dict)
    for key, versions in sets.items():
        for code, row in versions.items():
            keys[code][row[0]] = key
    return keys
