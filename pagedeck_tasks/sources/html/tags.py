"""Reads one page's tags, date and media, with a parser that builds the tree as browsers do."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import stringzilla
from selectolax.lexbor import LexborHTMLParser, LexborNode
from stringzilla import contains, find, translate

from pagedeck_tasks.base.dates import present
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.model import Omit
from pagedeck_tasks.pages.template import Items, packed_items
from pagedeck_tasks.protocol.robots import CRAWLERS, Directives, read_directives
from pagedeck_tasks.sources.html.content import content_of
from pagedeck_tasks.sources.html.items import ItemReader
from pagedeck_tasks.sources.html.markup import END, plain_links, without_managed
from pagedeck_tasks.sources.html.nonpages import DOUBTFUL_TITLE, is_stub_for, no_page, title_of
from pagedeck_tasks.sources.html.structured import (
    StructuredData,
    declared_article,
    declared_date,
    declared_images,
    declared_videos,
    may_declare_date,
    published_date,
    shown_images,
)
from pagedeck_tasks.sources.html.targets import LinkTargets, TreeUrls, tree_urls

GZIP = b"\x1f\x8b"
_TITLE = 200
_LOWER_CASE = bytes(range(256)).lower()
_OTHER_SCHEME = re.compile(r"\s*+(?!https?:)[a-z][a-z0-9+.-]*:", re.IGNORECASE)
_HIDING = [(b"<", b">"), (b"<!--", b"-->")] + [
    (b"<" + name, b"</" + name) for name in (b"script", b"noscript", b"template")
]
"""Between each start and end, a tag is only text."""
_REFRESH = re.compile(r"""\s*[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))""", re.I)


class PageTags(NamedTuple):
    """URLs are as written. The tags that `doit head` manages appear only in `managed`."""

    noindex_from: str = ""
    """Search engines may not index the page from this time on, which is `ALWAYS` for noindex."""
    refresh: str = ""
    canonical: str = ""
    hreflangs: str = ""
    """Each line has a tag and a URL. One string is quick to send, store and compare."""
    base: str = ""
    lang: str = ""
    managed: str | None = ""
    """The tags from `doit head`, or None if the markers around them are damaged."""
    modified: str = ""
    published: str = ""
    items: str = ""
    """The page's packed items, from which its date is decided."""
    no_page: str = ""
    """The name of the `Omit`, if the file has nothing to show."""
    media: str = ""
    """As JSON: the images, the videos, and an article's date and title, all as written."""
    title: str = ""
    no_images: bool = False
    no_news: bool = False
    checksum: int = 0
    """A hash of the page's bytes without the managed tags, if it has no canonical."""

    @property
    def noindex(self) -> bool:
        return bool(self.noindex_from) and self.noindex_from <= present()

    @property
    def alternates(self) -> list[tuple[str, str]]:
        return [line.partition("\t")[::2] for line in self.hreflangs.split("\n")[:-1]]


class ReadOptions(NamedTuple):
    """How much of a page must be read beyond its head."""

    dates: bool = False
    content: bool = False
    selector: str | None = None
    date_selector: str | None = None
    images: bool = False
    videos: bool = False
    news: bool = False
    trees: tuple[TreeUrls, ...] = ()
    """Needed to resolve the links in the content."""

    @classmethod
    def of(cls, config: Config) -> "ReadOptions":
        sitemap = config.sitemap
        if not (config.has_sitemap and config.reads_html):
            return cls()
        return cls(
            dates=bool(sitemap.lastmod),
            content=config.reads_content,
            selector=sitemap.content_selector,
            date_selector=sitemap.date_selector,
            images=sitemap.media.images,
            videos=sitemap.media.videos,
            news=bool(sitemap.media.news),
            trees=tree_urls(config) if config.reads_content else (),
        )

    @property
    def has_media(self) -> bool:
        return self.images or self.videos or self.news


def read_tags(data: bytes, options: ReadOptions, file: str = "") -> PageTags:
    if data.startswith(GZIP):
        return PageTags(no_page=Omit.DAMAGED.name)
    data, managed = without_managed(data)
    lowered = translate(data, _LOWER_CASE)
    cut = find(lowered, b"<body")
    has_content = cut >= 0 and _shows_heading_or_list(lowered, cut)
    needs_body = options.content or options.date_selector or options.has_media
    # Parsing the head alone is far quicker, and most bodies hold nothing for us.
    is_head_enough = has_content and not needs_body and not _has_tags_in_body(lowered, cut, options)
    page = (_head(data, cut) if is_head_enough else None) or _parse(data)
    tags = _tags(page, managed)
    if not tags.canonical:
        tags = tags._replace(checksum=stringzilla.hash(data))
    # The options must not matter here, or they would change which pages are listed.
    if not has_content or DOUBTFUL_TITLE.search(tags.title):
        page = _parse(data) if is_head_enough else page
        if omit := no_page(page, data, bool(tags.canonical)):
            tags = tags._replace(no_page=omit.name)
            # Whether a shell is a page depends on the other files.
            if omit is not Omit.SHELL:
                return tags
    if not (options.dates or needs_body):
        return tags
    structured = StructuredData(page)
    if options.dates and (options.date_selector or may_declare_date(lowered)):
        modified = declared_date(page, structured, options.date_selector)
        tags = tags._replace(modified=modified, published=modified and published_date(structured))
    # Structured data is read first, since finding the content takes the scripts out.
    images = list(declared_images(structured)) if options.images else []
    videos = list(declared_videos(structured)) if options.videos else []
    article = declared_article(structured) if options.news else ("", "")
    reader = ItemReader(page, structured, tags.title, options.selector) if options.content else None
    regions = content_of(page, options.selector) if options.content or options.images else []
    if options.images:
        images += shown_images(regions)
    if images or videos or any(article):
        tags = tags._replace(media=json.dumps([images, videos, *article]))
    if not (reader and regions):
        return tags
    targets = LinkTargets(options.trees, file, tags.base, tags.canonical)
    return tags._replace(items=packed_items(reader.read(regions, targets.of)))


def read_items(data: bytes, options: ReadOptions, file: str) -> Items[str]:
    """Return the items of which `PageTags` has only the hashes."""
    page = _parse(data)
    tags = _tags(page, "")
    reader = ItemReader(page, StructuredData(page), tags.title, options.selector)
    targets = LinkTargets(options.trees, file, tags.base, tags.canonical)
    return reader.read(content_of(page, options.selector), targets.of)


def as_served(tags: PageTags) -> PageTags:
    """Return the page's own tags together with the managed ones, as a crawler sees them."""
    if not tags.managed:
        return tags
    if plain := plain_links(tags.managed):
        ours = PageTags(canonical=plain[0], hreflangs=plain[1])
    else:
        ours = _tags(_parse(tags.managed.encode()), "")
    return tags._replace(
        noindex_from=ours.noindex_from or tags.noindex_from,
        canonical=tags.canonical or ours.canonical,
        hreflangs=tags.hreflangs + ours.hreflangs,
    )


def has_managed_head(data: bytes) -> bool:
    """Check whether a browser finds the managed tags in the head, where they count."""
    page = _head(data, find(translate(data, _LOWER_CASE), b"<body")) or _parse(data)
    return any(node.is_comment_node and node.html == END for node in _head_children(page))


def _parse(data: bytes) -> LexborHTMLParser:
    # Crawlers run scripts, so to them a tracking image in `<noscript>` does not end the head.
    return LexborHTMLParser(data, encoding=True, scripting=True)


def _shows_heading_or_list(lowered: bytes, body: int) -> bool:
    """A rendered page with one of those is not empty. In doubt, return False."""
    if not lowered.startswith(b"<!") or contains(lowered, b"{%"):
        return False
    # The earliest tag has the least markup before it to search.
    for at in sorted(find(lowered, tag, body) for tag in (b"<h1", b"<li>", b"<li ")):
        ends = ((lowered.rfind(a, body, at), lowered.rfind(b, body, at)) for a, b in _HIDING)
        if at >= 0 and all(start <= end for start, end in ends):
            return True
    return False


def _has_tags_in_body(lowered: bytes, body: int, options: ReadOptions) -> bool:
    # Whether a refresh in `<noscript>` counts depends on the body too.
    return (
        find(lowered, b"<meta", body) >= 0
        or find(lowered, b"refresh", 0, body) >= 0
        or (options.dates and find(lowered, b"datemodified", body) >= 0)
    )


def _head(data: bytes, cut: int) -> LexborHTMLParser | None:
    """Parse a page up to its `<body`, unless that was only text in a script or a comment."""
    page = _parse(data[:cut] + b"<hr>") if cut >= 0 else None
    return page if page and (body := page.body) and body.first_child else None


def _tags(page: LexborHTMLParser, managed: str | None) -> PageTags:
    """Links count only in the head, but crawlers and browsers obey a `<meta>` anywhere."""
    canonical = hreflangs = base = ""
    # Selectors are avoided here, since setting up their engine costs as much as all the rest.
    for node in _head_children(page):
        name = node.tag
        if name not in ("link", "base") or (href := (link := node.attributes).get("href")) is None:
            continue
        rel = _relation(link.get("rel"))
        if rel == "canonical":
            # Google ignores a canonical that claims to be another version of the page.
            if not (
                canonical or "hreflang" in link or "media" in link or _OTHER_SCHEME.match(href)
            ):
                canonical = href.strip()
        elif rel == "alternate" and (tag := (link.get("hreflang") or "").strip()):
            # A link to a feed has a language too, and is not a translation.
            if "type" not in link or "html" in (link["type"] or "html").lower():
                hreflangs += f"{tag}\t{href.strip()}".replace("\n", "") + "\n"
        elif name == "base":
            base = base or href.strip()
    directives, refresh = Directives(), ""
    for meta, is_fallback in _metas(page):
        name = (meta.get("name") or meta.get("property") or "").strip().lower()
        content = meta.get("content") or ""
        if name in CRAWLERS:
            directives = directives.merged(read_directives(content, name))
        elif not refresh and (meta.get("http-equiv") or "").strip().lower() == "refresh":
            target = refresh_target(content)
            refresh = target if not is_fallback or is_stub_for(page, target) else ""
    html = root.attributes if (root := page.root) else {}
    lang = html.get("lang") or html.get("xml:lang") or ""
    noindex, no_images, no_news = directives
    tags = noindex, refresh, canonical, hreflangs, base, lang, managed
    return PageTags(*tags, title=title_of(page)[:_TITLE], no_images=no_images, no_news=no_news)


def _head_children(page: LexborHTMLParser) -> Iterator[LexborNode]:
    if head := page.head:
        yield from head.iter()


@lru_cache(maxsize=256)
def _relation(rel: str | None) -> str:
    words = (rel or "").lower().split()
    return next((word for word in ("canonical", "alternate") if word in words), "")


def _metas(page: LexborHTMLParser) -> Iterator[tuple[dict[str, str | None], bool]]:
    """Yield each `<meta>`'s attributes, and whether it is for browsers that run no scripts."""
    for node in page.tags("meta"):
        yield node.attributes, False
    for node in page.tags("noscript"):
        if "<meta" in (markup := node.text()).lower():
            yield from ((each.attributes, True) for each in LexborHTMLParser(markup).css("meta"))


def refresh_target(content: str) -> str:
    match = _REFRESH.match(content)
    target = "".join(filter(None, match.groups())).strip() if match else ""
    return "" if _OTHER_SCHEME.match(target) else target
