"""Which locale each built file belongs to, at which URL, and whether it is a page at all."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from pagedeck_tasks.config.model import NOT_FOUND, Config, Locale, Tree, shelved
from pagedeck_tasks.pages.model import NOINDEX
from pagedeck_tasks.paths import spell, spell_file_name
from pagedeck_tasks.sources.html.facts import Facts
from pagedeck_tasks.urls import resolve

REFRESH = "a redirect by meta refresh"
COPY = "a copy whose canonical names another page"
ALIAS = "reached through a link to a folder, with no canonical that names it"
TWIN = "a second file for one URL"
VERIFICATION = "a search engine's verification file"

_INDEXES = ("index.html", "index.htm")
_NOT_FOUND_PATHS = ("/404.html", "/404.htm", "/404/")
_VERIFICATION_PATH = re.compile(
    r"/(?:google[0-9a-f]{6,}|yandex_[0-9a-f]{6,}|naver[0-9a-f]{16,}|pinterest-(?=.*\d)[0-9a-f]{5}"
    r"|baidu_verify_[\w-]+)\.html"
)


@dataclass(eq=False, slots=True)
class Built:
    """One HTML file."""

    file: str
    """From the project's root."""
    tree: Tree
    locale: Locale | None
    facts: Facts
    address: str
    """The URL that the file's name gives, against which its links are resolved."""
    identity: str
    """The path by which it is paired with its translations."""
    path: str
    """Its URL is this after its locale's root, or after its tree's if it has no locale."""
    reason: str = ""
    """Why it is no page."""

    @property
    def url(self) -> str:
        return (self.locale.root if self.locale else self.tree.url) + self.path

    def resolve(self, href: str) -> str | None:
        base = self.facts.base and resolve(self.facts.base, self.address)
        return resolve(href, base or self.address)


class BuiltSite:
    def __init__(
        self, config: Config, facts: dict[Tree, dict[str, Facts]], aliases: list[str]
    ) -> None:
        """`facts` are by the files' names within their trees; `aliases` are linked folders."""
        self.config = config
        self.aliases = tuple(aliases)
        self._by_name = {
            tree: {name: _place(config, tree, name, each[name]) for name in sorted(each)}
            for tree, each in facts.items()
        }
        self.files = [built for each in self._by_name.values() for built in each.values()]
        self._by_url: dict[str, Built] = {}
        for built in self.files:
            built.reason = self._judge(built)
        # Of files that claim one URL, a folder's index is the one that servers give.
        for built in sorted(self.files, key=lambda each: not each.file.endswith(_INDEXES[0])):
            if not built.reason and self._by_url.setdefault(built.url, built) is not built:
                built.reason = TWIN

    def at_url(self, url: str) -> Built | None:
        """The page that is listed under exactly this URL."""
        return self._by_url.get(url)

    def locate(self, url: str | None) -> Built | None:
        """The file that serves a spelled URL."""
        return (self.at_url(url) or next(self._serving(url), None)) if url else None

    def finder(self, locale: Locale) -> Callable[[str], str]:
        """For a routing rule's path, that of the page whose file serves it."""

        def find(path: str) -> str:
            built = self.locate(locale.root + path)
            return built.path if built and built.locale is locale else locale.own(path)

        return find

    def _serving(self, url: str) -> Iterator[Built]:
        for tree, files in self._by_name.items():
            if tree.holds(url) and "?" not in url:
                name = tree.name_at(url)
                if name.endswith("/") or not name:
                    found = [files[name + index] for index in _INDEXES if name + index in files]
                    names = [] if found else [f"{name[:-1]}.html"]
                else:
                    found, names = [], [name, f"{name}.html", *(f"{name}/{i}" for i in _INDEXES)]
                yield from found or (files[each] for each in names if each in files)

    def _judge(self, built: Built) -> str:
        """Give the reason why a file is no page, and move a page to its canonical's spelling."""
        facts = built.facts
        if reason := unlisted_by_name(built.identity):
            return reason
        if facts.refresh and built not in self._serving(built.resolve(facts.refresh) or ""):
            return REFRESH
        if facts.noindex:
            return NOINDEX
        if not facts.canonical and built.file.startswith(self.aliases):
            return ALIAS
        canonical = facts.canonical not in ("", built.url) and built.resolve(facts.canonical)
        if canonical and canonical != built.url:
            if built not in self._serving(canonical):
                return COPY
            root = built.url.removesuffix(built.path)
            if canonical.startswith(root):
                built.path = canonical.removeprefix(root)
            if built.identity.endswith(".html") and not canonical.endswith(".html"):
                built.identity = f"{built.identity.removesuffix('.html')}/"
        return ""


def unlisted_by_name(path: str) -> str:
    """Why a file at this path within its locale is no page, whatever it holds."""
    if path in _NOT_FOUND_PATHS:
        return NOT_FOUND
    return VERIFICATION if _VERIFICATION_PATH.fullmatch(path) else ""


def address_of(name: str) -> str:
    """The path of a file within its tree: `/about/` for `about/index.html`."""
    folder, slash, last = name.rpartition("/")
    return spell_file_name(f"/{folder}{slash}" if last in _INDEXES else f"/{name}")


def _place(config: Config, tree: Tree, name: str, facts: Facts) -> Built:
    address = address_of(name)
    locale = locale_at(config, tree, address)
    identity = path = address.removeprefix(locale.prefix) if locale else address
    if locale and path == ".html":  # `de.html` is the home of `/de`
        identity = "/"
        path = locale.home if config.trailing_slash else path
    elif config.trailing_slash == "never":
        path = spell(path, "never")
        path = locale.own(path) if locale else path
    return Built(
        shelved(tree.folder, name), tree, locale, facts, tree.url + address, identity, path
    )


def locale_at(config: Config, tree: Tree, address: str) -> Locale | None:
    """The locale with the longest prefix that is this path's leading folders."""
    found = None
    for code in tree.codes:
        prefix = config.locales[code].prefix
        if address.startswith(prefix) and (found is None or len(prefix) > len(found.prefix)):
            rest = address[len(prefix) :]
            if rest[:1] in ("/", "", "?") or rest == ".html":
                found = config.locales[code]
    return found
