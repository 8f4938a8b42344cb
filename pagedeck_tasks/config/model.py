"""The types of a validated config, and the names of its files. Paths start at the project."""

import os
import re
from collections.abc import Container, Sequence
from typing import Literal, NamedTuple

from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.base.urls import file_name_of, in_lower_case
from pagedeck_tasks.config.hosts import HOSTS, Host

USUAL_FILE = "config/pagedeck.toml"
USUAL_LASTMOD_FILE = "config/lastmod.toml"
DEPLOYED = "deployed"
YES = ("yes", "true", "1")
NO = ("no", "false", "0")
# Raise this when the text that is taken from a page changes: every date is then kept.
_TEXT_REVISION = 4


class Locale(NamedTuple):
    code: str
    tags: tuple[str, ...]
    """A neutral locale, such as a language picker, has the one tag `x-default`."""
    position: int
    """Its position in the config file."""
    host: str
    folder: str
    prefix: str
    base_url: str
    """The origin, the base and the prefix. All of the locale's URLs start with it."""
    home: str
    """The home page's path: `/`, or empty if the base URL has no trailing slash."""
    fallbacks: tuple[str, ...]
    lower_case: bool = False

    @property
    def is_neutral(self) -> bool:
        return self.tags == (X_DEFAULT,)

    def url(self, path: str) -> str:
        return self.base_url + path

    def local(self, path: str) -> str:
        """Return a path as this locale writes it, which differs for the home page alone."""
        return self.home if path in ("", "/") else path

    def folded(self, path: str) -> str:
        """Return a path in the form in which the host compares it."""
        return in_lower_case(path) if self.lower_case else path


class Tree(NamedTuple):
    host: str
    origin: str
    base_url: str
    folder: str
    codes: tuple[str, ...]
    lower_case: bool = False
    """Whether the host redirects built pages to lower case, and finds their files in any case."""

    def url(self, name: str) -> str:
        return f"{self.base_url}/{name}"

    def file(self, name: str) -> str:
        return file_in(self.folder, name)

    def holds(self, url: str) -> bool:
        return f"{url}/".startswith(f"{self.base_url}/")

    def folded(self, name: str) -> str:
        """Return a file's name in the form in which the host compares it."""
        return name.lower() if self.lower_case else name

    def name_at(self, url: str) -> str:
        """Return the name that a server looks for in the folder when it is asked for a URL."""
        return file_name_of(url[len(self.base_url) + 1 :])


class News(NamedTuple):
    name: str
    paths: tuple[str, ...]
    """Only pages that match these can be articles. Without any, all can."""


class Media(NamedTuple):
    images: bool = False
    videos: bool = False
    news: News | None = None


class Sitemap(NamedTuple):
    pattern: str
    folder: str
    """The folder of the locales' files within each tree, if they are not at its top."""
    index_name: str
    overwrite: bool
    max_urls: int
    max_loss: float | None
    lastmod: str | None
    lastmod_file: str
    content_selector: str | None
    date_selector: str | None
    sections: dict[str, str]
    """Each section's name maps to its path prefix, which has no trailing slash."""
    gzip: bool
    external: tuple[str, ...]
    media: Media

    def history_file(self, part: str = "") -> str:
        return history_name(self.index_name, part)


class Rule(NamedTuple):
    table: Literal["notFound", "experiments", "redirects"]
    place: str
    code: str | None
    """The locale that the rule applies to, or None for all."""
    path: str
    target: str = ""

    @property
    def has_wildcard(self) -> bool:
        return self.table == "redirects" and "*" in self.path


class Robots(NamedTuple):
    allow: tuple[str, ...]
    disallow: tuple[str, ...]


class IndexNow(NamedTuple):
    key: str
    endpoint: str


class CheckSettings(NamedTuple):
    """The kinds of finding that are ignored or count as errors, and an audit's thresholds."""

    ignore: tuple[str, ...] = ()
    fail: tuple[str, ...] = ()
    max_drift: float = 0.1
    max_ages: tuple[tuple[str, float], ...] = ()
    """Days by section: a name, a path prefix, or "" for every locale and declared section."""


class Shrink(NamedTuple):
    """The losses that `shrink=` accepts: those of these locales, and those under these paths."""

    codes: Sequence[str] = ()
    folders: Sequence[str] = ()


class Config(NamedTuple):
    root: str
    file: str
    digest: str
    out_dir: str
    origin: str
    base: str
    x_default: str | None
    routes: str | None
    has_rows: bool
    """Whether pages come from a table or a function."""
    reads_html: bool
    documents: tuple[str, ...]
    dynamic: tuple[str, ...]
    trailing_slash: str | None
    clean_urls: bool | None
    hosting: str | None
    exclude: tuple[str, ...]
    rules: tuple[Rule, ...]
    has_sitemap: bool
    sitemap: Sitemap
    """Without `[build.sitemap]`, it has the defaults and no pattern."""
    history: str | None
    """Where the last deployment is read: `DEPLOYED`, a URL or a folder."""
    head: bool
    robots: Robots | None
    index_now: IndexNow | None
    gate: CheckSettings
    locales: dict[str, Locale]
    """Locales are sorted by their tags."""
    trees: tuple[Tree, ...]

    @property
    def host(self) -> Host:
        return HOSTS[self.hosting]

    @property
    def lastmod(self) -> str | None:
        return self.sitemap.lastmod

    @property
    def reads_content(self) -> bool:
        """Whether the digests of the pages' content are needed."""
        return self.lastmod == "content" or bool(self.history)

    @property
    def digest_method(self) -> str:
        """Describe how those digests are made."""
        methods = ["digest column"] if self.has_rows else []
        if self.reads_html:
            selector = self.sitemap.content_selector
            methods.append(f"text {_TEXT_REVISION} of {selector or 'the content'}")
        return ", else ".join(methods)

    @property
    def media(self) -> Media:
        return self.sitemap.media

    @property
    def sitemap_folders(self) -> list[str]:
        return [self.sitemap.folder] if self.sitemap.folder else []

    @property
    def lastmod_file(self) -> str:
        return self.sitemap.lastmod_file

    @property
    def patterns(self) -> dict[str, tuple[str, ...]]:
        """The settings that hold patterns of pages."""
        return {
            "build.exclude": self.exclude,
            "build.documents": self.documents,
            "build.dynamic": self.dynamic,
            "build.sitemap.news.paths": self.media.news.paths if self.media.news else (),
        }

    def locales_of(self, tree: Tree) -> list[Locale]:
        return [self.locales[code] for code in tree.codes]

    def tree_at(self, url: str) -> Tree | None:
        return next((tree for tree in self.trees if tree.holds(url)), None)

    def is_main(self, tree: Tree) -> bool:
        """Whether this is the tree for which another address of the site stands."""
        return tree.folder == self.out_dir or len(self.trees) == 1

    def external_of(self, tree: Tree) -> list[str]:
        return [url for url in self.sitemap.external if url.startswith(f"{tree.origin}/")]

    def at(self, *parts: str) -> str:
        return os.path.join(self.root, *parts)


def fold(code: str) -> str:
    """Return the form in which two spellings of a locale code are equal."""
    return code.strip().lower().replace("_", "-")


def shrink_word(code: str) -> str:
    """Return how `shrink=` names a locale. Norwegian's code is also the word for "none"."""
    return f"locale:{code}" if fold(code) in (*YES, *NO) else code


def file_in(folder: str, name: str) -> str:
    """Return a file's path from the project's root, as messages and the manifest give it."""
    return name if folder == "." else f"{folder}/{name}"


_NAME = re.compile(
    r"(?:(?:(?P<folder>[\w-]+)/)?(?:news-)?sitemap-(?P<suffix>[\w-]+)"
    r"|(?P<directory>[\w-]+)/(?:news-)?sitemap)"
    r"(?:\.(?P<section>(?![0-9a-f]+\.)[\w-]+))?(?:\.[0-9a-f]+)?\.xml(?P<gzip>\.gz)?",
    re.ASCII,
)


def file_name(
    sitemap: Sitemap, code: str, section: str = "", shard: str = "", is_news: bool = False
) -> str:
    word = "news-sitemap" if is_news else "sitemap"
    stem = f"{word}-{code}" if sitemap.pattern == "suffix" else f"{code}/{word}"
    stem = f"{sitemap.folder}/{stem}" if sitemap.folder else stem
    return ".".join(filter(None, [stem, section, shard, "xml.gz" if sitemap.gzip else "xml"]))


def locale_in(name: str) -> str | None:
    """Return the locale code in a file's name, whichever settings made it."""
    match = _NAME.fullmatch(name)
    return match and (match["suffix"] or match["directory"])


def owner_of(sitemap: Sitemap, codes: Container[str], name: str) -> str | None:
    """Return the locale that has a file of this name under these settings, or would if it grew."""
    match = _NAME.fullmatch(name)
    if not match or bool(match["gzip"]) != sitemap.gzip or not sitemap.pattern:
        return None
    if (match["folder"] or "") != sitemap.folder or (is_news_file(name) and not sitemap.media.news):
        return None
    code = match[sitemap.pattern]
    return code if code in codes and match["section"] in (None, *sitemap.sections) else None


def is_news_file(name: str) -> bool:
    return name.rpartition("/")[2].startswith("news-sitemap")


def shard_in(name: str) -> str:
    """Return a file's name without its locale. Files that agree in this have the same links."""
    return re.sub(r"(?<=sitemap)-[\w-]+|^[\w-]+/", "", name)


def history_name(index: str, part: str = "") -> str:
    """Return the name of the history's main file beside an index, or of the part with a digest."""
    start = f"{index.removesuffix('.xml')}-history"
    return f"{start}.{part}.gz" if part else f"{start}.json"


def is_history_file(sitemap: Sitemap, name: str) -> bool:
    part = name.removesuffix(".gz").rpartition(".")[2]
    return name == sitemap.history_file(part if re.fullmatch("[0-9a-f]{16}", part) else "")
