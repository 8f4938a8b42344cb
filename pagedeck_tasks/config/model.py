"""A checked config. Folders are relative to `Config.root`, and paths are spelled."""

import os
from typing import NamedTuple

from pagedeck_tasks.paths import file_name_of


class Locale(NamedTuple):
    code: str
    tag: str
    host: str
    folder: str
    prefix: str
    root: str
    """Origin, base and prefix: a page's URL is this plus its path."""
    home: str
    """The home page's path: `/`, or nothing where the root is to stand without a slash."""
    fallbacks: tuple[str, ...]
    """The whole chain, nearest first."""

    def own(self, path: str) -> str:
        """A site-wide path as this locale writes it."""
        return self.home if path in ("", "/") else path


class Tree(NamedTuple):
    host: str
    url: str
    """Origin and base: a file's URL is this, a slash and its name."""
    folder: str
    codes: tuple[str, ...]

    def holds(self, url: str) -> bool:
        return f"{url}/".startswith(f"{self.url}/")

    def name_at(self, url: str) -> str:
        """The name within the folder that a server looks for when it is asked for a held URL."""
        return file_name_of(url[len(self.url) + 1 :])


class Sitemap(NamedTuple):
    pattern: str
    index_name: str
    overwrite: bool
    max_urls: int
    lastmod: str | None
    content_selector: str | None
    sections: dict[str, str]
    """Name to path prefix, the latter without its last slash."""
    gzip: bool


class Rule(NamedTuple):
    """A routing rule that keeps one path out of the sitemaps."""

    kind: str
    place: str
    code: str | None
    """The locale it holds in, or None for all."""
    path: str
    target: str = ""


NOT_FOUND = "a not-found page"
ARM = "an experiment arm"
REDIRECT = "a redirect source"


class Robots(NamedTuple):
    allow: tuple[str, ...]
    disallow: tuple[str, ...]


class Config(NamedTuple):
    root: str
    file: str
    digest: str
    out_dir: str
    origin: str
    base: str
    x_default: str | None
    routes: str | None
    trailing_slash: str | None
    exclude: tuple[str, ...]
    rules: tuple[Rule, ...]
    sitemap: Sitemap | None
    head: bool
    robots: Robots | None
    locales: dict[str, Locale]
    """By code, in the order of their tags, which is the order of links."""
    trees: tuple[Tree, ...]

    def at(self, *parts: str) -> str:
        """The absolute path of a file of the project."""
        return os.path.join(self.root, *parts)


def fold(code: str) -> str:
    """The form in which two spellings of a locale code are equal."""
    return code.strip().lower().replace("_", "-")


def shelved(folder: str, name: str) -> str:
    """A tree's file as messages and the manifest name it."""
    return name if folder == "." else f"{folder}/{name}"
