"""Finds the locales that a path belongs to by their prefixes."""

from collections.abc import Iterable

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
