"""Finds each page's depth and inbound links, from the links between built pages."""

from array import array
from collections import Counter
from collections.abc import Iterator
from functools import cache

from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.base.urls import bare_host, normalize_url, origin_in
from pagedeck_tasks.commands.report.links import read_links
from pagedeck_tasks.config.model import Tree
from pagedeck_tasks.pages.model import Omit
from pagedeck_tasks.site import Site
from pagedeck_tasks.sources.html.file import HtmlFile

_MOST_REDIRECTS = 10
_REDIRECTED = (Omit.REDIRECT, Omit.REFRESH, Omit.HOST_REDIRECT)
_NOWHERE = 0


class LinkGraph:
    """Its nodes are the listed pages, by URL, and the other built pages, by file.

    A path may lead through a page that is not listed, such as the second page of an archive.
    """

    def __init__(self, site: Site) -> None:
        self._site = site
        self._origins = {bare_host(tree.origin): tree.origin for tree in site.config.trees}
        self._nodes: dict[str, int] = {"": _NOWHERE}
        self._listed: set[int] = set()
        self._node_of = cache(self._find_node_of)
        self._links: dict[int, array[int]] = {}
        self._inbound: Counter[int] = Counter()
        self._depths: dict[int, int] = {}
        files = {
            self._node_of(each): each for each in site.html.files if each.omit is not Omit.TWIN
        }
        self._built = files.keys()
        pages = {node: built for node, built in files.items() if not built.is_document}
        self.has_pages = not self._listed.isdisjoint(pages)
        """Whether any listed page has an HTML file."""
        if self.has_pages:
            self._read(pages)
            self._search([node for tree in site.config.trees for node in self._starts(tree)])

    @property
    def has_start(self) -> bool:
        """Whether any home page has an HTML file."""
        return any(node in self._links for node in self._depths)

    def measure(self, url: str) -> tuple[int | None, int | None]:
        """Return a listed URL's depth and inbound links.

        Both are unknown for a page without a file that no built page links to.
        """
        node = self._nodes.get(url, _NOWHERE)
        if node not in self._depths and node not in self._built and not self._inbound[node]:
            return None, None
        return self._depths.get(node), self._inbound[node]

    def _read(self, pages: dict[int, HtmlFile]) -> None:
        bases = {built.file: built.base for built in pages.values()}
        links = read_links(self._site.store, bases, self._site.parallel)
        targets = list(map(self._node_at, links.urls))
        for node, built in pages.items():
            others = set(map(targets.__getitem__, links.of(built.file))) - {node, _NOWHERE}
            self._links[node] = array("I", others)
            if node in self._listed:
                self._inbound.update(others)

    def _starts(self, tree: Tree) -> Iterator[int]:
        yield self._node_at(tree.url(""))
        root = self._site.page_at(tree.url(""))
        if root is None or root.key is None or root.locale.is_neutral:
            for locale in self._site.config.locales_of(tree):
                yield self._node_at(locale.url(locale.home))

    def _search(self, starts: list[int]) -> None:
        level, depth = set(starts) - {_NOWHERE}, 0
        while level:
            self._depths.update(dict.fromkeys(level, depth))
            reached: set[int] = set()
            for node in level:
                reached.update(self._links.get(node, ()))
            level, depth = {node for node in reached if node not in self._depths}, depth + 1

    def _node_at(self, link: str) -> int:
        """Return the page at which a visitor arrives. A redirect is not a click."""
        target: str | None = link
        for _ in range(_MOST_REDIRECTS):
            if not (target and (url := self._on_site(target))):
                break
            if "?" in url and (listed := self._listed_url(url)):
                return self._node(listed, is_listed=True)
            url = url.partition("?")[0]
            page = self._site.page_at(url)
            if page and page.key is not None:
                return self._node(page.url, is_listed=True)
            built = self._site.html.locate(url)
            omit = page.omission.kind if page and page.omission else built and built.omit
            if omit not in _REDIRECTED:
                if built:
                    return self._node_of(built)
                if listed := self._in_any_spelling(url):
                    return self._node(listed, is_listed=True)
            target = self._site.redirect(url)
        return _NOWHERE

    def _find_node_of(self, built: HtmlFile) -> int:
        """A table may list a file's page in another spelling than the file's name gives."""
        listed = self._in_any_spelling(built.url)
        if listed and self._site.html.locate(listed) is built:
            return self._node(listed, is_listed=True)
        twin = self._site.html.at_url(built.url) if built.omit is Omit.TWIN else None
        return self._node_of(twin) if twin else self._node(built.file, is_listed=False)

    def _on_site(self, link: str) -> str | None:
        """Normalize a link to one of the site's hosts, with either scheme and any `www.`."""
        url = normalize_url(link.replace("\n", "").replace("\t", ""))
        if not url or any(url.startswith(f"{each}/") for each in self._origins.values()):
            return url
        origin = self._origins.get(bare_host(url))
        return origin and origin + url.removeprefix(origin_in(url))

    def _listed_url(self, url: str) -> str | None:
        page = self._site.page_at(url)
        return page.url if page and page.key is not None else None

    def _in_any_spelling(self, url: str) -> str | None:
        spellings = (stem(url) + end for end in ("/", "", ".html", "/index.html"))
        return self._listed_url(url) or next(filter(None, map(self._listed_url, spellings)), None)

    def _node(self, name: str, is_listed: bool) -> int:
        node = self._nodes.setdefault(name, len(self._nodes))
        if is_listed:
            self._listed.add(node)
        return node
