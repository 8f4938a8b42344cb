"""Reduces each link in a page's content to a target that is the same in every build.

`../prices/`, `/de/prices/index.html` and `https://preview.example/de/prices` all become `/prices`.
A wrong date costs more than a missed edit, so whatever a build may change by itself is dropped.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

from pagedeck_tasks.base.urls import bare_host, stem
from pagedeck_tasks.config.model import Config, Locale

_OTHER_LOCALE = "/.."
"""Starts the target of a link that leaves the locale's prefix."""

_PLAIN_PATH = re.compile(r"(?:/[\w%-][\w%.-]*+)++/?")
_PREVIEW_HOST = re.compile(
    r"^(?:localhost|[\d.]+|\[.*\])(?::|$)|\b(?:preview|staging)\b"
    r"|\.(?:localhost|netlify\.app|vercel\.app|pages\.dev|workers\.dev|web\.app)(?::|$)"
)
_CLOUDFLARE_EMAIL = re.compile(r"/cdn-cgi/l/email-protection#((?:[0-9a-f]{2})+)")
_ASSET = re.compile(r"\.(?!html?$|php$|aspx?$)[a-z]\w{1,4}$", re.IGNORECASE)
_LONG_HASH = re.compile(r"[._-]?\b[0-9a-f]{32,}\b")
# A bundler's hash is hexadecimal and not a date, or has eight characters in mixed case.
_HASH_IN_NAME = re.compile(
    r"[._-](?:(?:hu_?)?(?!20\d\d[01]\d[0-3]\d[._])[0-9a-f]{8,}"
    r"|(?![A-Z]?[a-z\d_-]+\.)[\w-]{8}(?:_\w{4,7})?)(?=\.[^/]*$)"
)
_RESIZED = re.compile(r"_hu_?[0-9a-f]{8,}[^.]*|[-_]\d+(?:x\d+|w)(?=\.)|@\dx(?=\.)")
_IMAGE = re.compile(r"\.(?:jpe?g|png|gif|webp|avif|svg)$", re.IGNORECASE)
_INNER_FILE = re.compile(r"(?:^|&)(?:url|src|href|file)=([^&?]*)")
_EMBEDDED = re.compile(r"(?:^|&)(?:id|v|q|pb|list|\w*vid)=[^&]*")
_TRACKING = re.compile(r"(?:utm_\w+|_|cb|cache-?bust\w*|_wpnonce)=")
_VERSION = re.compile(r"(?:v|ver|version|rev|h|hash|t|ts)=|[^=]*$")
_HASHED_VERSION = re.compile(r"(?:(?:v|ver|rev|hash|ts)=)?[0-9a-f]{6,}$")


class TreeUrls(NamedTuple):
    """Where the files of one tree are served."""

    folder: str = ""
    """The start of each file's path from the project's root."""
    origin: str = "https://site.invalid"
    base: str = ""
    prefixes: tuple[str, ...] = ()


class LinkTargets:
    """Resolves the links of one page."""

    def __init__(self, trees: tuple[TreeUrls, ...], file: str, base: str, canonical: str) -> None:
        """`base` and `canonical` are the page's own tags, as written."""
        holding = (tree for tree in trees if file.startswith(tree.folder))
        tree = max(holding, key=lambda each: len(each.folder), default=TreeUrls())
        path = "/" + file.removeprefix(tree.folder)
        prefix = max((p for p in tree.prefixes if path.startswith(f"{p}/")), key=len, default="")
        self._roots = tree.base + prefix, tree.base
        self._hosts = frozenset(map(bare_host, (canonical, *(each.origin for each in trees))))
        self._own = stem(path.removeprefix(prefix))
        url = tree.origin + tree.base + path.replace("#", "%23").replace("?", "%3F")
        self._origin = tree.origin
        self._folder = _joined(url, base).rpartition("/")[0] + "/"

    def of(self, href: str) -> str:
        """Return the link's target, or nothing if it stays on the page or runs a script."""
        if not (href := href.strip()) or href[0] == "#":
            return ""
        # Most links do not depend on the folder, so all pages share them in the cache.
        start = self._origin if href.startswith(("/", "https://", "http://")) else self._folder
        target = _target(href, start, self._roots, self._hosts)
        if target.partition("#")[0] == (self._own or "/"):
            return ""
        # A file in the page's own folder moves with the page.
        is_inside = self._own and target.startswith(f"{self._own}/") and not is_page(target)
        return "." + target.removeprefix(self._own) if is_inside else target


def tree_urls(config: Config) -> tuple[TreeUrls, ...]:
    return tuple(
        TreeUrls(
            tree.file(""),
            tree.origin,
            unquote(tree.base_url.removeprefix(tree.origin)),
            tuple(unquote(locale.prefix) for locale in config.locales_of(tree)),
        )
        for tree in config.trees
    )


def targets_in(config: Config, locale: Locale) -> Callable[[str], str]:
    """Return what gives a URL's target, as that would be in one of the locale's pages."""
    tree = next(each for each in config.trees if locale.code in each.codes)
    no_page = tree.file(unquote(f"{locale.prefix}/\0")[1:])
    return LinkTargets(tree_urls(config), no_page, "", "").of


@lru_cache(maxsize=1 << 15)
def is_page(target: str) -> bool:
    """Check whether a target is a page of this site, and not a file or another site."""
    return target.startswith("/") and not _ASSET.search(re.split("[?#]", target)[0])


@lru_cache(maxsize=1 << 12)
def media_name(source: str) -> str:
    """Reduce an image's address to its name. A build may resize it, convert it or move it."""
    path, _, query = unquote(source.strip()).partition("?")
    if inner := _INNER_FILE.search(query):
        path = inner[1]
    elif not _ASSET.search(path):
        return path.rpartition("//")[2].partition("/")[2] + "".join(_EMBEDDED.findall(query))
    name = _HASH_IN_NAME.sub("", _RESIZED.sub("", _LONG_HASH.sub("", path.rpartition("/")[2])))
    return _IMAGE.sub("", name)


def _joined(url: str, href: str) -> str:
    try:
        return urljoin(url, href)
    except ValueError:
        return url


def _parts(href: str, start: str) -> tuple[str, str, str, str, str]:
    """Return the five parts of the URL. Most links are plain paths, which need no parsing."""
    if _PLAIN_PATH.fullmatch(href):
        scheme, _, host = start.partition("://")
        return scheme, host, href, "", ""
    return urlsplit(urljoin(start, href))


@lru_cache(maxsize=1 << 15)
def _target(href: str, start: str, roots: tuple[str, ...], own_hosts: frozenset[str]) -> str:
    if email := _CLOUDFLARE_EMAIL.search(href):
        key, *encoded = bytes.fromhex(email[1])
        href = "mailto:" + bytes(byte ^ key for byte in encoded).decode(errors="replace")
    try:
        scheme, host, path, query, fragment = _parts(href, start)
    except ValueError:
        return href
    if scheme not in ("http", "https"):
        is_script = scheme in ("javascript", "data", "blob")
        return "" if is_script else f"{scheme}:{host}{unquote(path)}"
    path, host = unquote(path), host.lower().removeprefix("www.")
    is_own = host in own_hosts or _PREVIEW_HOST.search(host)
    root = next((each for each in roots if is_own and f"{path}/".startswith(f"{each}/")), "")
    path = stem(_LONG_HASH.sub("", path.removeprefix(root))) or "/"
    if is_asset := bool(_ASSET.search(path)):
        # A build may move its files to another CDN.
        path = media_name(path) if _IMAGE.search(path) else _HASH_IN_NAME.sub("", path)
    elif not is_own:
        path = host + path
    elif root != roots[0] and path != "/":
        path = _OTHER_LOCALE + path
    version = _VERSION if is_asset else _HASHED_VERSION
    kept = [p for p in query.split("&") if p and not (_TRACKING.match(p) or version.match(p))]
    query = "&".join(kept)
    return path + unquote((query and f"?{query}") + (fragment and f"#{fragment}"))
