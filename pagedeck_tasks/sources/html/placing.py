"""A built file belongs to the locale of its prefix, or else to the one that it says it is in."""

import re
from functools import cache

from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.base.urls import resolve
from pagedeck_tasks.config.model import Config, Locale, Tree, fold
from pagedeck_tasks.sources.html.tags import PageTags


class Prefixes:
    """These are the locales of one tree, by their prefixes."""

    def __init__(self, config: Config, tree: Tree) -> None:
        self._tree = tree
        self._locales: dict[str, list[Locale]] = {}
        for locale in sorted(
            map(config.locales.__getitem__, tree.codes), key=lambda each: each.position
        ):
            self._locales.setdefault(locale.prefix, []).append(locale)
        self._depths = sorted({prefix.count("/") for prefix in self._locales}, reverse=True)

    def at(self, address: str) -> list[Locale]:
        """Return the locales with the longest prefix that is this path's leading folders."""
        folders = address.partition("?")[0].removesuffix(".html").split("/")
        for depth in self._depths:
            if found := self._locales.get("/".join(folders[: depth + 1])):
                return found
        return []

    def choose(self, sharing: list[Locale], address: str, tags: PageTags) -> Locale:
        """Of locales that share a prefix, go by the page's own link, its `lang`, then its path."""
        url = self._tree.base_url + address
        base = (tags.base and resolve(tags.base, url)) or url
        own = {
            fold(tag)
            for tag, href in tags.alternates
            if stem(resolve(href, base) or "") == stem(url)
        }
        # The default version links to itself as x-default too, without being the neutral page.
        for named in (own - {X_DEFAULT}, own):
            if found := [each for each in sharing if named.intersection(map(fold, each.tags))]:
                return found[0]
        lang = fold(tags.lang)
        exact = [each for each in sharing if lang in _names(each)]
        kindred = [
            each for each in sharing if lang and _language(lang) in map(_language, each.tags)
        ]
        sharing = exact or kindred or sharing
        path = address.removeprefix(sharing[0].prefix)
        return min(sharing, key=lambda each: len(without_code(each, path)))


def without_code(locale: Locale, path: str) -> str:
    """Take a locale's code out of a path, where it is a folder or stands before the ending."""
    for pattern in _code_patterns(_names(locale)):
        plain, found = pattern.subn("", path, count=1)
        if found:
            return re.sub(r"/index\.html?$", "/", plain or "/")
    return path


@cache
def _names(locale: Locale) -> tuple[str, ...]:
    return tuple(
        sorted({fold(name) for name in (locale.code, *locale.tags)}, key=len, reverse=True)
    )


@cache
def _code_patterns(names: tuple[str, ...]) -> list[re.Pattern[str]]:
    code = "|".join(name.replace("-", "[-_]") for name in names)
    forms = rf"/(?:{code})(?=/)", rf"[._-](?:{code})(?=\.\w+$|/$)", rf"^/(?:{code})\.html$"
    return [re.compile(form, re.IGNORECASE) for form in forms]


def _language(tag: str) -> str:
    return fold(tag).partition("-")[0]
