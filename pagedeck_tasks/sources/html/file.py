"""One built file, and how it is assigned to the locale of its prefix or the one it declares."""

import re
from collections.abc import Container
from dataclasses import dataclass
from functools import cache

from pagedeck_tasks.base.languages import X_DEFAULT, language_of
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.base.urls import resolve
from pagedeck_tasks.config.model import Locale, Tree, fold
from pagedeck_tasks.pages.model import Omit
from pagedeck_tasks.pages.patterns import Prefixes
from pagedeck_tasks.sources.html.tags import PageTags


@dataclass(eq=False, slots=True)
class HtmlFile:
    file: str
    tree: Tree
    locale: Locale | None
    tags: PageTags
    address: str
    """The file's name gives this URL, against which its links are resolved."""
    identity: str
    """By this path it is paired with its translations."""
    path: str
    """Its URL is this after its locale's base URL, or after its tree's if it has no locale."""
    omit: Omit | None = None
    is_document: bool = False

    @property
    def url(self) -> str:
        return (self.locale or self.tree).base_url + self.path

    @property
    def base(self) -> str:
        return (self.tags.base and resolve(self.tags.base, self.address)) or self.address

    @property
    def redirect(self) -> str | None:
        return self.resolve(self.tags.refresh) if self.omit is Omit.REFRESH else None

    @property
    def name(self) -> str:
        """The file's name within its tree."""
        return self.file.removeprefix(self.tree.file(""))

    def resolve(self, href: str) -> str | None:
        return resolve(href, self.base)


def place(
    prefixes: Prefixes, base_url: str, address: str, tags: PageTags, languages: Container[str]
) -> tuple[Locale | None, str]:
    """Return a file's locale, and the path by which it is paired with its translations.

    `languages` are those that any page of the tree gives in `lang`.
    """
    if not (sharing := prefixes.at(address)):
        return None, address
    locale = _choose(sharing, base_url, address, tags, languages) if sharing[1:] else sharing[0]
    path = address.removeprefix(locale.prefix)
    # A file such as `de.html` is the home page of `/de`.
    return locale, "/" if path == ".html" else without_code(locale, path) if sharing[1:] else path


def _choose(
    sharing: list[Locale], base_url: str, address: str, tags: PageTags, languages: Container[str]
) -> Locale:
    """Of locales that share a prefix, go by the page's own link, its `lang`, then its path."""
    url = base_url + address
    base = (tags.base and resolve(tags.base, url)) or url
    own = {
        fold(tag) for tag, href in tags.alternates if stem(resolve(href, base) or "") == stem(url)
    }
    # The default version links to itself as x-default too, without being the neutral page.
    for named in (own - {X_DEFAULT}, own):
        if found := [each for each in sharing if named.intersection(map(fold, each.tags))]:
            return found[0]
    lang = fold(tags.lang)
    exact = [each for each in sharing if lang in _names(each)]
    related = [
        each for each in sharing if lang and language_of(lang) in map(language_of, each.tags)
    ]
    # Where a template has a fixed `lang`, only their paths mark the pages of the other locales.
    unnamed = [each for each in sharing if language_of(each.tags[0]) not in languages]
    sharing = (exact or related or sharing) + unnamed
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
