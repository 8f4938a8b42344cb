"""Reads the links and a sample of the text of each built page, and follows the links."""

import os
import re
from array import array
from base64 import b64decode, b64encode
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import chain, count
from typing import NamedTuple
from zlib import crc32

from selectolax.lexbor import LexborHTMLParser, LexborNode

from pagedeck_tasks.base.files import present_stat_key
from pagedeck_tasks.base.languages import language_of
from pagedeck_tasks.base.store import Cache
from pagedeck_tasks.base.urls import bare_host, names_serving, normalize_url, origin_in, stem
from pagedeck_tasks.base.workers import in_batches
from pagedeck_tasks.config.hosts import SERVICE_PATHS
from pagedeck_tasks.config.model import Tree
from pagedeck_tasks.pages.model import Omit
from pagedeck_tasks.pages.patterns import PagePatterns
from pagedeck_tasks.site import Site
from pagedeck_tasks.sources.html.content import content_of
from pagedeck_tasks.sources.html.files import HtmlFile
from pagedeck_tasks.sources.html.scan import hrefs_in, parse_page

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:", re.IGNORECASE)

_PASSAGES = 16
_NOT_LETTERS = re.compile(r"\W+")
_FEWEST_BYTES = 12
"""Less text than this, such as a product's name, may be the same in every language."""
_NOT_PROSE = ["pre", "time", "header"]
"""Code is never translated, and a theme translates the others even on a copy."""

_MOST_REDIRECTS = 10
_REDIRECTED = (Omit.REDIRECT, Omit.REFRESH, Omit.HOST_REDIRECT)
_ELSEWHERE = 0


class PageBody(NamedTuple):
    """Arrays of numbers are kept in base64, which is far smaller than JSON."""

    links: str
    """Positions in the list of all links' URLs."""
    passages: str = ""
    """The hash and the length of each of the content's longest runs of text."""
    language: str = ""
    """The language that the content declares for itself, as in `<main lang="en">`."""

    def repeats(self, original: "PageBody") -> bool:
        """Check whether this page has nearly all of another's text, and not much else."""
        own, theirs = _lengths(self.passages), _lengths(original.passages)
        shared = sum(length for passage, length in theirs.items() if passage in own)
        return shared >= max(_FEWEST_BYTES, 0.9 * sum(theirs.values()), sum(own.values()) / 2)


class _Bodies(NamedTuple):
    urls: list[str]
    """Every link's target, once. Each is absolute and has no fragment, but is not normalized."""
    pages: dict[str, PageBody]
    read_as: dict[str, tuple[int, str, bool]]
    """Each file's stat key, the base URL of its links, and whether its text was read."""


_BODIES = Cache("page-links", _Bodies, version=4)


class LinkGraph:
    """Its nodes are the listed pages, the other built pages, and the URLs that lead nowhere.

    A path may lead through a page that is not listed, such as the second page of an archive.
    """

    def __init__(self, site: Site) -> None:
        config = site.config
        self._site = site
        self._origins = {bare_host(tree.origin): tree.origin for tree in config.trees}
        self._unjudged = [PagePatterns(config, each) for each in (config.dynamic, config.exclude)]
        self._nodes: dict[str, int] = {"": _ELSEWHERE}
        self._listed: dict[int, str] = {}
        self._dead: dict[int, str] = {}
        self._node_of = cache(self._find_node_of)
        self._links: dict[int, array[int]] = {}
        self._bodies: dict[str, PageBody] = {}
        self._inbound: Counter[int] = Counter()
        self._depths: dict[int, int] = {}
        self._files = {
            self._node_of(each): each for each in site.html.files if each.omit is not Omit.TWIN
        }
        pages = {node: built for node, built in self._files.items() if not built.is_document}
        self.has_pages = not self._listed.keys().isdisjoint(pages)
        """Whether any listed page has an HTML file."""
        if self.has_pages:
            self._read(pages)
            self._search([node for tree in config.trees for node in self._starts(tree)])
        self.has_start = any(node in self._links for node in self._depths)
        """Whether any home page has an HTML file."""

    def measure(self, url: str) -> tuple[int | None, int | None]:
        """Return a URL's depth and inbound links.

        Both are unknown for a page without a file that no built page links to.
        """
        node = self._nodes.get(url, _ELSEWHERE)
        if node not in self._depths and node not in self._files and not self._inbound[node]:
            return None, None
        return self._depths.get(node), self._inbound[node]

    def body(self, url: str) -> PageBody | None:
        built = self._files.get(self._nodes.get(url, _ELSEWHERE))
        return self._bodies.get(built.file) if built else None

    def leads_nowhere(self, url: str) -> bool:
        """Check that a URL of this site has no page, no file and no redirect to either."""
        return self._node_at(url) in self._dead

    def broken_links(self) -> dict[str, list[str]]:
        """Return the pages that link to each URL that leads nowhere, with the nearest home first.

        A page counts if it is listed or can be reached. Beside a table alone, and under `dynamic`,
        an application may serve any URL.
        """
        dead = {node for node, url in self._dead.items() if self._is_judged(url)}
        holders = defaultdict(list)
        for node in dict.fromkeys([*self._depths, *self._listed]) if dead else ():
            for target in dead.intersection(self._links.get(node, ())):
                holders[self._dead[target]].append(self._listed.get(node) or self._files[node].url)
        return dict(sorted(holders.items()))

    def _is_judged(self, url: str) -> bool:
        page = self._site.page_at(url)
        path = page.path if page else url.removeprefix(origin_in(url) + self._site.config.base)
        code = page.locale.code if page else None
        is_exempt = any(patterns.matches(code, path) for patterns in self._unjudged)
        return self._site.config.reads_html and not is_exempt

    def _read(self, pages: dict[int, HtmlFile]) -> None:
        listings = self._site.listings
        versions = Counter(chain.from_iterable(each.paths for each in listings.values()))
        wanted = {}
        for node, built in pages.items():
            # Text takes as long to read as all the rest, and shows only whether a page is a copy.
            key = listings[built.locale.code].keys.get(built.path) if built.locale else None
            may_be_copy = node in self._listed and (key is None or versions[key] > 1)
            wanted[built.file] = built.base, may_be_copy
        found = _read_bodies(self._site, wanted)
        self._bodies, targets = found.pages, list(map(self._node_at, found.urls))
        for node, built in pages.items():
            links = _unpacked(found.pages[built.file].links)
            others = set(map(targets.__getitem__, links)) - {node, _ELSEWHERE}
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
        level, depth = set(starts) - {_ELSEWHERE}, 0
        while level:
            self._depths.update(dict.fromkeys(sorted(level), depth))
            reached: set[int] = set()
            for node in level:
                reached.update(self._links.get(node, ()))
            level, depth = {node for node in reached if node not in self._depths}, depth + 1

    def _node_at(self, link: str) -> int:
        """Return the page at which a visitor arrives. A redirect is not a click."""
        first = url = self._on_site(link)
        for _ in range(_MOST_REDIRECTS):
            if not url:
                return _ELSEWHERE
            if "?" in url and (listed := self._listed_url(url)):
                return self._node(listed, self._listed)
            url = url.partition("?")[0]
            page = self._site.page_at(url)
            if page and page.key is not None:
                return self._node(page.url, self._listed)
            built = self._site.html.locate(url)
            omit = page.omission.kind if page and page.omission else built and built.omit
            if omit not in _REDIRECTED:
                if built:
                    return self._node_of(built)
                bare = url.removesuffix("/index.html").rstrip("/")
                if listed := self._listed_url(f"{bare}/", bare, f"{bare}/index.html"):
                    return self._node(listed, self._listed)
                if (page and page.has_source) or self._is_other_file(url):
                    return _ELSEWHERE
            if not (target := self._site.redirect(url)):
                if self._may_be_proxied(url):
                    return _ELSEWHERE
                break
            url = self._on_site(target)
        return self._node(str(first).partition("?")[0], self._dead)

    def _is_other_file(self, url: str) -> bool:
        if not (tree := self._site.config.tree_at(url)):
            return False
        name = tree.name_at(url)
        names = [*names_serving(name), os.path.join(name, "index.php"), tree.folded(name)]
        return any(os.path.isfile(self._site.config.at(tree.file(each))) for each in names)

    def _may_be_proxied(self, url: str) -> bool:
        """Check for a URL outside `base`, or one of the host, another server or another team."""
        if not (tree := self._site.config.tree_at(url)) or tree.name_at(url).startswith(
            SERVICE_PATHS
        ):
            return True
        host, external = self._site.sources.hosts.get(tree), self._site.config.external_of(tree)
        folders = {each.rpartition("/")[0] + "/" for each in external}
        is_rewritten = host is not None and host.has_rule_for(url.removeprefix(tree.base_url))
        return is_rewritten or f"{url}/".startswith(tuple(folders))

    def _find_node_of(self, built: HtmlFile) -> int:
        """A table may list a file's page in another spelling than the file's name gives."""
        spellings = (stem(built.url) + end for end in ("/", "", ".html", "/index.html"))
        listed = self._listed_url(built.url, *spellings)
        if listed and self._site.html.locate(listed) is built:
            return self._node(listed, self._listed)
        twin = self._site.html.at_url(built.url) if built.omit is Omit.TWIN else None
        return self._node_of(twin) if twin else self._node(built.file, {})

    def _on_site(self, link: str) -> str | None:
        """Normalize a link to one of the site's hosts, with either scheme and any `www.`."""
        url = normalize_url(link.replace("\n", "").replace("\t", ""))
        if not url or any(url.startswith(f"{each}/") for each in self._origins.values()):
            return url
        origin = self._origins.get(bare_host(url))
        return origin and origin + url.removeprefix(origin_in(url))

    def _listed_url(self, *urls: str) -> str | None:
        pages = map(self._site.page_at, urls)
        return next((page.url for page in pages if page and page.key is not None), None)

    def _node(self, name: str, kind: dict[int, str]) -> int:
        node = self._nodes.setdefault(name, len(self._nodes))
        kind[node] = name
        return node


def _read_bodies(site: Site, wanted: dict[str, tuple[str, bool]]) -> _Bodies:
    """Parse the files that have changed. Each has its links' base, and whether to read its text."""
    root, selector = site.store.root, site.config.sitemap.content_selector
    now = {f: (present_stat_key(os.path.join(root, f)), *how) for f, how in wanted.items()}

    def refresh(last: _Bodies | None) -> _Bodies:
        last = last or _Bodies([], {}, {})
        kept = {f: last.pages[f] for f, key in now.items() if key[0] and key == last.read_as.get(f)}
        if len(kept) == len(now) == len(last.pages):
            return last
        files = [(file, *how) for file, how in wanted.items() if file not in kept]
        read = partial(_read_batch, root, selector)
        parts = in_batches("Reading links", read, files, site.parallel)
        numbers, pages = defaultdict[str, int](count().__next__), {}
        for file, page in kept.items():
            urls = map(last.urls.__getitem__, _unpacked(page.links))
            pages[file] = page._replace(links=_packed(map(numbers.__getitem__, urls)))
        for part in parts:
            renumbered = list(map(numbers.__getitem__, part.urls)).__getitem__
            for file, page in part.pages.items():
                pages[file] = page._replace(links=_packed(map(renumbered, _unpacked(page.links))))
        return _Bodies(list(numbers), pages, now)

    return site.store.update(_BODIES, selector, refresh)


def _read_batch(root: str, selector: str | None, files: Sequence[tuple[str, str, bool]]) -> _Bodies:
    numbers, pages = defaultdict[str, int](count().__next__), {}
    for file, base, needs_text in files:
        page = parse_page(root, file)
        links = _packed(map(numbers.__getitem__, _links_in(page, base)))
        pages[file] = PageBody(links, *_text_in(page, selector)) if needs_text else PageBody(links)
    return _Bodies(list(numbers), pages, {})


def _links_in(page: LexborHTMLParser, base: str) -> set[str]:
    """Join links to their base. `urljoin` would take a minute for the links of a large site."""
    origin, address = origin_in(base), base.partition("?")[0]
    starts = {"": "", "//": origin.partition("//")[0], "/": origin, "?": address}
    folders = address.removeprefix(origin).split("/")[:-1]
    for up in range(len(folders)):
        starts["./" + "../" * up] = origin + "/".join([*folders[: len(folders) - up], ""])
    parts, top = filter(None, map(_split, hrefs_in(page))), f"{origin}/"
    return {starts.get(start, top) + rest for start, rest in parts}


@lru_cache(maxsize=50_000)
def _split(href: str) -> tuple[str, str] | None:
    """Return what a link is relative to, and the rest of it. It may lead to no other page."""
    href = href.partition("#")[0].strip().replace("\\", "/")
    if not href or _SCHEME.match(href):
        return ("", href) if href[:4].lower() == "http" else None
    if href[0] in "/?":
        return "//" if href.startswith("//") else href[0], href
    rest = re.sub(r"^(?:\.\.?/)*", "", href)
    return "./" + "../" * href.removesuffix(rest).count("../"), rest


def _text_in(page: LexborHTMLParser, selector: str | None) -> tuple[str, str]:
    """Return the `passages` and the `language`. Themes often get the `lang` of `<html>` wrong."""
    texts: set[str] = set()
    language = ""
    for region in content_of(page, selector):
        node: LexborNode | None = region
        while node and node.tag not in ("body", "html") and not language:
            language, node = language_of(node.attributes.get("lang") or ""), node.parent
        region.strip_tags([tag for tag in _NOT_PROSE if tag != region.tag])
        texts.update(region.text(separator="\0").split("\0"))
    # Generators set quotation marks by the page's language, so only letters and digits count.
    longest = sorted(sorted(set(map(str.strip, texts))), key=len)[-_PASSAGES:]
    letters = (_NOT_LETTERS.sub("", text).encode() for text in longest)
    return _packed(number for text in letters for number in (crc32(text), len(text))), language


def _lengths(passages: str) -> dict[int, int]:
    numbers = _unpacked(passages)
    return dict(zip(numbers[::2], numbers[1::2], strict=True))


def _packed(numbers: Iterable[int]) -> str:
    return b64encode(array("I", numbers)).decode()


def _unpacked(text: str) -> "array[int]":
    return array("I", b64decode(text))
