"""This decides each built file's locale and URL, and whether it is a page at all."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pagedeck_tasks.base.paths import INDEX_FILES, names_serving, normalize_path, path_of_file
from pagedeck_tasks.base.urls import resolve
from pagedeck_tasks.config.model import Config, Locale, Tree
from pagedeck_tasks.model.pages import Omit
from pagedeck_tasks.sources.html.tags import PageTags

_NOT_FOUND_PATHS = ("/404.html", "/404.htm", "/404/")
_VERIFICATION_PATH = re.compile(
    r"/(?:google[0-9a-f]{6,}|yandex_[0-9a-f]{6,}|naver[0-9a-f]{16,}|pinterest-(?=.*\d)[0-9a-f]{5}"
    r"|baidu_verify_[\w-]+)\.html"
)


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

    @property
    def url(self) -> str:
        return (self.locale or self.tree).base_url + self.path

    def resolve(self, href: str) -> str | None:
        base = self.tags.base and resolve(self.tags.base, self.address)
        return resolve(href, base or self.address)


class HtmlSite:
    def __init__(
        self, config: Config, tags: dict[Tree, dict[str, PageTags]], aliases: list[str]
    ) -> None:
        """`tags` are by the files' names within their trees, and `aliases` are linked folders."""
        self.config = config
        self.aliases = tuple(aliases)
        self._by_name = {
            tree: {name: _place(config, tree, name, each[name]) for name in sorted(each)}
            for tree, each in tags.items()
        }
        self.files = [built for each in self._by_name.values() for built in each.values()]
        self._by_url: dict[str, HtmlFile] = {}
        for built in self.files:
            built.omit = self._judge(built)
        # Of files that claim one URL, a folder's index is the one that servers give.
        for built in sorted(self.files, key=lambda each: not each.file.endswith(INDEX_FILES[0])):
            if not built.omit and self._by_url.setdefault(built.url, built) is not built:
                built.omit = Omit.TWIN

    def at_url(self, url: str) -> HtmlFile | None:
        return self._by_url.get(url)

    def locate(self, url: str | None) -> HtmlFile | None:
        """Return the file that serves a normalized URL."""
        return (self.at_url(url) or next(self._serving(url), None)) if url else None

    def _serving(self, url: str) -> Iterator[HtmlFile]:
        for tree, files in self._by_name.items():
            if tree.holds(url) and "?" not in url:
                name = tree.name_at(url)
                found = [files[each] for each in names_serving(name) if each in files]
                # `a.html` answers at `/a/` only where there is no `a/index.html`.
                beside = files.get(f"{name[:-1]}.html") if name.endswith("/") else None
                yield from [each for each in found if each is not beside] or found

    def _judge(self, built: HtmlFile) -> Omit | None:
        """Give the reason why a file is no page, and move a page to its canonical's spelling."""
        tags = built.tags
        if reason := unlisted_by_name(built.identity):
            return reason
        if tags.refresh and built not in self._serving(built.resolve(tags.refresh) or ""):
            return Omit.REFRESH
        if tags.noindex:
            return Omit.NOINDEX
        if not tags.canonical and built.file.startswith(self.aliases):
            return Omit.ALIAS
        canonical = tags.canonical not in ("", built.url) and built.resolve(tags.canonical)
        if canonical and canonical != built.url:
            if built not in self._serving(canonical):
                return Omit.COPY
            base_url = built.url.removesuffix(built.path)
            if canonical.startswith(base_url):
                built.path = canonical.removeprefix(base_url)
            if built.identity.endswith(".html") and not canonical.endswith(".html"):
                built.identity = f"{built.identity.removesuffix('.html')}/"
        return None


def unlisted_by_name(path: str) -> Omit | None:
    """Say why a file at this path within its locale is no page, whatever it holds."""
    if path in _NOT_FOUND_PATHS:
        return Omit.NOT_FOUND
    return Omit.VERIFICATION if _VERIFICATION_PATH.fullmatch(path) else None


def address_of(name: str) -> str:
    """Return the URL path of a file within its tree, such as `/about/` for `about/index.html`."""
    folder, slash, last = name.rpartition("/")
    return path_of_file(f"/{folder}{slash}" if last in INDEX_FILES else f"/{name}")


def _place(config: Config, tree: Tree, name: str, tags: PageTags) -> HtmlFile:
    address = address_of(name)
    locale = locale_at(config, tree, address)
    identity = path = address.removeprefix(locale.prefix) if locale else address
    # A file such as `de.html` is the home page of `/de`.
    if locale and path == ".html":
        identity = "/"
        path = locale.home if config.trailing_slash else path
    elif config.trailing_slash == "never":
        path = normalize_path(path, "never")
        path = locale.local(path) if locale else path
    return HtmlFile(tree.file(name), tree, locale, tags, tree.base_url + address, identity, path)


def locale_at(config: Config, tree: Tree, address: str) -> Locale | None:
    """Return the locale with the longest prefix that is this path's leading folders."""
    found = None
    for code in tree.codes:
        prefix = config.locales[code].prefix
        if address.startswith(prefix) and (found is None or len(prefix) > len(found.prefix)):
            rest = address[len(prefix) :]
            if rest[:1] in ("/", "", "?") or rest == ".html":
                found = config.locales[code]
    return found
