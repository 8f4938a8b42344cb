"""Puts a delta into words: why each locale's files change, and what the whole run changes."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from pagedeck_tasks.base.diagnostics import Reason, count, few
from pagedeck_tasks.base.urls import readable, stem
from pagedeck_tasks.build.build import Build
from pagedeck_tasks.pages.media import is_old_news
from pagedeck_tasks.pages.patterns import PagePatterns
from pagedeck_tasks.plan.plan import Snapshot
from pagedeck_tasks.plan.settings import HISTORY, RULES
from pagedeck_tasks.state.delta import Delta, is_same_time
from pagedeck_tasks.state.model import UNKNOWN_VALUE, Entries, Entry, is_replaced_by_copy

_SHARDING = ("build.sitemap.maxUrls", "build.sitemap.sections")
_SOURCES = (
    *("build.routes", "build.html", "build.documents", "build.trailingSlash"),
    *("build.cleanUrls", "build.hosting", "build.robots.allow", "build.robots.disallow"),
)
_NEWS = "build.sitemap.news.name"
_REDATED = "with another lastmod"
_BEHIND_ELEMENTS = {
    _REDATED: ("lastmod", "contentSelector", "dateSelector"),
    "with other images": ("images", "contentSelector"),
    "with other videos": ("videos",),
    **dict.fromkeys(
        ("now news", "with other news", "no longer news", "aged out of the news"),
        ("news.name", "news.paths"),
    ),
}
"""These keys of `[build.sitemap]` can change each kind of optional element."""
_SHOWN = 5


class _PageChange(NamedTuple):
    code: str
    verb: str
    path: str
    text: str


class Reasons:
    """Explains one delta, for each locale that asks."""

    def __init__(
        self, build: Build, delta: Delta, now: datetime, old: Snapshot | None = None
    ) -> None:
        """The `old` snapshot, if there is one, shows which settings reached a locale before."""
        self._build, self._delta, self._now = build, delta, now
        self._snapshots = [build.plan.snapshot, *([old] if old else [])]
        self._settings = build.plan.snapshot.settings
        self._before = delta.before.changed_settings(self._settings)
        self._old, self._new = _by_path(delta.old), _by_path(delta.new)
        self._versions = _versions(delta.old), _versions(delta.new)

    def of(self, code: str, resharded: bool) -> list[Reason]:
        pages = [*self._own(code), *self._of_kept(code)]
        groups = defaultdict(set)
        for page in pages:
            groups[page.code != code, page.code, page.verb].add(page.text)
        # What happened in the locale itself comes first.
        about_pages = (
            Reason(f"{count(len(texts), 'page')} {verb} in locale {where}", few(sorted(texts)))
            for (_, where, verb), texts in sorted(groups.items())
        )
        reasons = [*self._shown_settings(code, resharded), *about_pages, *self._behind(pages)]
        return list(dict.fromkeys(reasons))

    def _own(self, code: str) -> Iterator[_PageChange]:
        old, new, base_url = self._old[code], self._new[code], self._base_url(code)
        arrived = new.keys() - old.keys()
        for path in old.keys() - new.keys():
            now = self._delta.now(base_url + path)
            moved_to = now.path if now and now.locale == code and now.path in arrived else None
            arrived.discard(moved_to)
            yield self._change(code, path, moved_to)
        yield from (self._change(code, None, path) for path in arrived)

    def _of_kept(self, code: str) -> Iterator[_PageChange]:
        """Yield what happened to the elements of a locale's pages, and to their versions."""
        old, new, seen = self._old[code], self._new[code], set[tuple[str, str | None, str | None]]()
        for path in old.keys() & new.keys():
            was, now = old[path], new[path]
            if was.links != now.links:
                before, after = self._versions[0][was.key], self._versions[1][now.key]
                seen.update(
                    (c, before.get(c), after.get(c)) for c, _ in before.items() ^ after.items()
                )
            if not is_same_time(was.lastmod, now.lastmod):
                dates = f"{was.lastmod or 'none'} -> {now.lastmod or 'none'}"
                yield _PageChange(code, _REDATED, path, f"{path or '/'} ({dates})")
            for verb in self._other_elements(was, now):
                yield _PageChange(code, verb, path, path or "/")
        yield from (self._change(*each) for each in seen)

    def _other_elements(self, was: Entry, now: Entry) -> Iterator[str]:
        if was.images != now.images:
            yield "with other images"
        if was.videos != now.videos:
            yield "with other videos"
        if now.article and now.article != was.article:
            yield "with other news" if was.article else "now news"
        elif was.article and not now.article:
            is_old = is_old_news(was.article.partition(" ")[0], self._now)
            yield "aged out of the news" if is_old else "no longer news"

    def _change(self, code: str, was: str | None, now: str | None) -> _PageChange:
        path = now or was or ""
        if now in self._old[code] or was in self._new[code]:
            return _PageChange(code, "paired differently", path, path or "/")
        if was is not None and now is not None:
            if is_replaced_by_copy(self._old[code].get(was), self._new[code].get(now)):
                return _PageChange(code, "replaced by a fallback copy", now, was or "/")
            return _PageChange(code, "moved", now, f"{was or '/'} -> {now or '/'}")
        if was is None:
            return _PageChange(code, "added", path, path or "/")
        listing = self._build.omitted.listings.get(code)
        why = listing and listing.omissions.get(path)
        return _PageChange(
            code, "removed", path, f"{path or '/'} (now {why})" if why else path or "/"
        )

    def _shown_settings(self, code: str, resharded: bool) -> list[Reason]:
        """Return the changed settings that show in a locale's files, or did before."""
        known = (each for each in self._snapshots if code in each.base_urls)
        names = {name for each in known for own in each.settings_reaching(code) for name in own}
        names.update(_SHARDING if resharded else ())
        if code in self._snapshots[0].news.pieces:
            names |= {_NEWS, f"locales.{code}.hreflang"}
        elif None in (self._before.get(_NEWS), self._settings[_NEWS]):
            names.add(_NEWS)
        return self._changed(names)

    def _behind(self, pages: list[_PageChange]) -> Iterator[Reason]:
        """Yield the changed settings that may have caused these changes of pages."""
        config, settings = self._build.config, self._settings
        keys = {key for change in pages for key in _BEHIND_ELEMENTS.get(change.verb, ())}
        yield from self._changed({f"build.sitemap.{key}" for key in keys})
        if "lastmod" in keys and config.lastmod == "content":
            yield from self._changed({HISTORY})
        if not (pages := [change for change in pages if change.verb not in _BEHIND_ELEMENTS]):
            return
        places = [(page.code, page.path) for page in pages if page.code in config.locales]
        codes = {each for code, _ in places for each in (code, *config.locales[code].fallbacks)}
        yield from self._changed({*_SOURCES, *(f"locales.{code}.fallback" for code in codes)})
        if (patterns := self._before.get("build.exclude")) is not None:
            before, after = PagePatterns(config, patterns), PagePatterns(config, config.exclude)
            if any(before.matches(*place) != after.matches(*place) for place in places):
                yield from self._changed({"build.exclude"})
        prefixes = {"", *(config.locales[code].prefix for code in codes)}
        for name in filter(self._before.__contains__, RULES):
            stems = {_bare(prefix + page.path) for page in pages for prefix in prefixes}
            old, new = (
                sorted(
                    f"{path} in {code or 'all'}"
                    for path, code in rules
                    if ("*" in path or _bare(path) in stems) and code in (None, *codes)
                )
                for rules in (self._before[name], settings[name])
            )
            if old != new:
                yield _setting_reason(name, old, new)

    def _changed(self, names: set[str]) -> list[Reason]:
        changed = (name for name in self._before if name in names)
        return [_setting_reason(name, self._before[name], self._settings[name]) for name in changed]

    def _base_url(self, code: str) -> str:
        return self._build.config.locales[code].base_url


def summary(build: Build, delta: Delta, since: str) -> str:
    """Say what the run changes, with the first few removed pages and why each went."""
    same = delta.same_content
    replaced = {url for url in delta.moved if is_replaced_by_copy(delta.old[url], delta.now(url))}
    removed = sorted(delta.removed - same.keys() | replaced)
    numbers = {
        "added": len(delta.added) - len(same) + len(replaced),
        "removed": len(removed),
        "moved": len(delta.moved) + len(same) - len(replaced),
        "edited": sum(1 for _ in delta.edited()),
    }
    if not any(numbers.values()):
        return ""
    lines = [f"Pages since {since}: {', '.join(f'{n:,} {what}' for what, n in numbers.items())}."]
    for url in removed[:_SHOWN]:
        target = build.sources.successor(url)
        why = f"it leads to {readable(target)}" if target else build.omitted.why_gone(url)
        lines.append(f"  removed {readable(url)}: {why}")
    more = [f"  ... and {len(removed) - _SHOWN:,} more"] if removed[_SHOWN:] else []
    return "\n".join([*lines, *more])


def _setting_reason(name: str, old: Any, new: Any) -> Reason:
    if name == HISTORY:
        return Reason(f"{name} changed" if old and new else "build.history changed")
    if old is UNKNOWN_VALUE:
        return Reason(f"{name} changed")
    if isinstance(new, list):
        differences = {"added": set(new) - set(old), "removed": set(old) - set(new)}
        details = [f"{what} {few(sorted(items))}" for what, items in differences.items() if items]
        return Reason(f"{name} changed", "; ".join(details) or "its order")
    was, now = ("unset" if value is None else json.dumps(value) for value in (old, new))
    return Reason(f"{name} changed from {was} to {now}")


def _bare(path: str) -> str:
    return stem(path.partition("?")[0])


def _by_path(entries: Entries) -> dict[str, dict[str, Entry]]:
    found: dict[str, dict[str, Entry]] = defaultdict(dict)
    for entry in entries.values():
        found[entry.locale][entry.path] = entry
    return found


def _versions(entries: Entries) -> dict[str | None, dict[str, str]]:
    found: dict[str | None, dict[str, str]] = defaultdict(dict)
    for entry in entries.values():
        found[entry.key][entry.locale] = entry.path
    return found
