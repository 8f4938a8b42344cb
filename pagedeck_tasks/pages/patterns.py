"""Matches the config's patterns against pages, with or without their locale's prefix."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.prefixes import without_prefix

if TYPE_CHECKING:
    from pagedeck_tasks.base.patterns import Patterns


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
