"""Matches paths against the locales' prefixes and the config's patterns."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from pagedeck_tasks.config.model import Config, Locale

if TYPE_CHECKING:
    from pagedeck_tasks.base.patterns import Patterns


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

    def unused(self) -> list[str]:
        """Return the patterns that have matched none of the paths asked about so far."""
        used = {lines[at][0] for lines, each in self._compiled.items() for at in each.used}
        return [pattern for at, pattern in enumerate(self._patterns) if at not in used]

    def _compile(self, code: str | None) -> "Patterns":
        from pagedeck_tasks.base.patterns import Patterns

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
