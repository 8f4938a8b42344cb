"""Matches paths against the locales' prefixes, the config's patterns and the site's sections."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from urllib.parse import unquote

from pagedeck_tasks.base.patterns import Patterns
from pagedeck_tasks.base.urls import INDEX_FILES, sections_of
from pagedeck_tasks.config.model import Config, Locale


class Prefixes:
    """The locales of one tree, by prefix."""

    def __init__(self, locales: Iterable[Locale]) -> None:
        self._locales: dict[str, list[Locale]] = {}
        for locale in sorted(locales, key=lambda each: each.position):
            self._locales.setdefault(locale.prefix, []).append(locale)
        self._depths = sorted({prefix.count("/") for prefix in self._locales}, reverse=True)

    def at(self, address: str) -> list[Locale]:
        """Return the locales with the longest prefix that this path starts with."""
        folders = address.partition("?")[0].removesuffix(".html").split("/")
        for depth in self._depths:
            if found := self._locales.get("/".join(folders[: depth + 1])):
                return found
        return []


def without_prefix(config: Config, locale: Locale, path: str) -> str | None:
    """Return a path without the locale's prefix, or None if it does not start with that."""
    if locale.prefix:
        for start in (config.base + locale.prefix, locale.prefix):
            if path.startswith(start) and path[len(start) :][:1] in ("", "/", "?"):
                return "/" + path[len(start) :].removeprefix("/")
    return None


class PagePatterns:
    """A pattern applies to every locale, or to one if it starts with that locale's prefix."""

    def __init__(self, config: Config, patterns: Sequence[str]) -> None:
        self._config, self._patterns = config, patterns
        self._compiled: dict[tuple[tuple[int, str], ...], Patterns] = {}
        self._of = cache(self._compile)

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def matches(self, code: str | None, path: str) -> bool:
        return bool(self._patterns) and self._of(code).matches(path)

    def unused(self, pages: Iterable[tuple[str | None, str]]) -> list[str]:
        """Return the patterns that match none of these pages, each a locale's code and a path."""
        unused = set(range(len(self._patterns)))
        for code, path in pages:
            own = self._of(code)
            before = len(own.unused)
            own.mark_used(path)
            if len(own.unused) < before:
                lines = enumerate(self._lines(code))
                unused -= {at for position, (at, _) in lines if position not in own.unused}
            if not unused:
                break
        return [self._patterns[at] for at in sorted(unused)]

    def _compile(self, code: str | None) -> Patterns:
        lines = tuple(self._lines(code))
        if lines not in self._compiled:
            self._compiled[lines] = Patterns([line for _, line in lines])
        return self._compiled[lines]

    def _lines(self, code: str | None) -> Iterator[tuple[int, str]]:
        for at, pattern in enumerate(self._patterns):
            yield at, pattern
            sign, path = "!" if pattern.startswith("!") else "", pattern.removeprefix("!")
            locale = self._config.locales[code] if code else None
            rest = locale and without_prefix(self._config, locale, f"/{path.lstrip('/')}")
            if rest in ("/", "/*", "/**"):
                yield from ((at, f"{sign}/*"), (at, f"{sign}/"))
            elif rest:
                yield at, sign + rest


TOP_LEVEL = "/"


class Sections:
    def __init__(self, config: Config, paths: Iterable[str]) -> None:
        """`paths` are those of the whole site, which show what folders there are.

        A folder is a section only if it has a page other than its own index. Otherwise each post
        of a blog with addresses such as `/my-post/` would be one.
        """
        self._declared = config.sitemap.sections
        parts = (path.partition("?")[0][1:].partition("/") for path in paths)
        folders = {first for first, _, rest in parts if rest and rest not in INDEX_FILES}
        self._folders = {first: f"/{unquote(first)}/" for first in folders}

    def of(self, paths: list[str]) -> list[str]:
        """Return each path's section: a name such as `shop`, a folder such as `/blog/`, or `/`."""
        firsts = (path.partition("?")[0][1:].partition("/")[0] for path in paths)
        folders = [self._folders.get(first, TOP_LEVEL) for first in firsts]
        if not self._declared:
            return folders
        declared = sections_of(paths, self._declared)
        return [name or folder for name, folder in zip(declared, folders, strict=True)]
