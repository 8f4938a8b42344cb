"""This reads what one page says about itself, with a parser that builds the tree as browsers do."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from selectolax.lexbor import LexborHTMLParser
from stringzilla import contains, find

from pagedeck_tasks.base.faults import BadValue
from pagedeck_tasks.sources.html.content import content_digest, content_of
from pagedeck_tasks.sources.html.markup import END, may_be_managed, split

_OTHER_SCHEME = re.compile(r"\s*+(?!https?:)[a-z][a-z0-9+.-]*:", re.IGNORECASE)
_NOT_THE_PAGE = re.compile(r"\b(?:WebSite|Blog|Comment|Person|\w*Organization|ImageObject)\b")
_REFRESH = re.compile(r"""\s*[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))""", re.I)
_STUB_TEXT = 300


class PageTags(NamedTuple):
    """URLs are as written. The tags that `doit head` manages count in `managed` alone."""

    noindex: bool = False
    refresh: str = ""
    canonical: str = ""
    hreflangs: str = ""
    """Each line has a tag and a URL. One text is quick to send, store and compare."""
    base: str = ""
    lang: str = ""
    managed: str | None = ""
    """This is None if the markers around those tags are damaged."""
    modified: str = ""
    digest: str = ""

    @property
    def alternates(self) -> list[tuple[str, str]]:
        return [line.partition("\t")[::2] for line in self.hreflangs.split("\n")[:-1]]


class ReadOptions(NamedTuple):
    """These say how much of a page must be read beyond its head."""

    dates: bool = False
    content: bool = False
    selector: str | None = None


def read_tags(data: bytes, options: ReadOptions) -> PageTags:
    managed: str | None = ""
    if may_be_managed(data):
        try:
            parts = split(data)
            data, managed = parts.joined(""), parts.managed
        except BadValue:
            managed = None
    page = (None if options.content else _head_if_enough(data, options)) or _parse(data)
    tags = _tags(page)._replace(managed=managed)
    if options.dates:
        tags = tags._replace(modified=tags.modified or next(_json_ld_dates(page), ""))
    if options.content:
        tags = tags._replace(digest=content_digest(content_of(page, options.selector)))
    return tags


def as_served(tags: PageTags) -> PageTags:
    """Return the page's own tags together with the managed ones, as a crawler meets them."""
    if not tags.managed:
        return tags
    ours = _tags(_parse(tags.managed.encode()))
    return tags._replace(
        noindex=tags.noindex or ours.noindex,
        canonical=tags.canonical or ours.canonical,
        hreflangs=tags.hreflangs + ours.hreflangs,
    )


def has_managed_head(data: bytes) -> bool:
    """Tell whether a browser finds the managed tags in the head, where they count."""
    head = (_head(data, data.lower().find(b"<body")) or _parse(data)).head
    return head is not None and any(node.html == END for node in head.iter())


def says_noindex(directives: str) -> bool:
    """Read a robots tag or header. The `none` in `max-image-preview: none` does not count."""
    words = re.sub(r"max-[\w-]+\s*:\s*[^,\s]*", "", directives.lower())
    return not {"noindex", "none"}.isdisjoint(re.split(r"[\s,;:]+", words))


def _parse(data: bytes) -> LexborHTMLParser:
    # Crawlers run scripts, so to them a tracking image in `<noscript>` does not end the head.
    return LexborHTMLParser(data, encoding=True, scripting=True)


def _head_if_enough(data: bytes, options: ReadOptions) -> LexborHTMLParser | None:
    """Parsing the head alone is far quicker, and most bodies hold nothing for us."""
    lowered = data.lower()
    cut = find(lowered, b"<body")
    body = lowered[cut:]
    if contains(body, b"<meta") or (options.dates and contains(body, b"ld+json")):
        return None
    page = _head(data, cut)
    # Whether a refresh in `<noscript>` counts depends on the body.
    return (
        None if page and contains(lowered, b"<noscript") and b"refresh" in lowered[:cut] else page
    )


def _head(data: bytes, cut: int) -> LexborHTMLParser | None:
    """Parse a page up to its `<body`, unless that was only text in a script or a comment."""
    page = _parse(data[:cut] + b"<hr>") if cut >= 0 else None
    return page if page and page.body and page.body.first_child else None


def _tags(page: LexborHTMLParser) -> PageTags:
    """Links count in the head alone, but crawlers and browsers obey a `<meta>` anywhere."""
    canonical = hreflangs = base = ""
    for node in page.head.css("link, base") if page.head else ():
        link = node.attributes
        if (href := link.get("href")) is None:
            continue
        rel = (link.get("rel") or "").lower().split()
        if "canonical" in rel:
            # Google ignores a canonical that claims to be another version of the page.
            if not (canonical or _OTHER_SCHEME.match(href) or link.keys() & {"hreflang", "media"}):
                canonical = href.strip()
        elif "alternate" in rel and (tag := (link.get("hreflang") or "").strip()):
            # A link to a feed has a language too, and is no translation.
            if "html" in (link.get("type") or "html").lower():
                hreflangs += f"{tag}\t{href.strip()}".replace("\n", "") + "\n"
        elif node.tag == "base":
            base = base or href.strip()
    noindex, refresh, modified = False, "", ""
    for meta, is_fallback in _metas(page):
        name = (meta.get("name") or meta.get("property") or "").strip().lower()
        content = meta.get("content") or ""
        if name == "robots":
            noindex = noindex or says_noindex(content)
        elif name == "article:modified_time":
            modified = modified or content
        elif not refresh and (meta.get("http-equiv") or "").strip().lower() == "refresh":
            target = _refresh_target(content)
            refresh = target if not is_fallback or _is_stub_for(page, target) else ""
    html = page.root.attributes if page.root else {}
    lang = html.get("lang") or html.get("xml:lang") or ""
    return PageTags(noindex, refresh, canonical, hreflangs, base, lang, "", modified)


def _metas(page: LexborHTMLParser) -> Iterator[tuple[dict[str, str | None], bool]]:
    """Yield each `<meta>`'s attributes, and whether it is for browsers that run no scripts."""
    for node in page.css("meta, noscript"):
        if node.tag == "meta":
            yield node.attributes, False
        elif "<meta" in (markup := node.text()).lower():
            yield from ((each.attributes, True) for each in LexborHTMLParser(markup).css("meta"))


def _refresh_target(content: str) -> str:
    match = _REFRESH.match(content)
    target = "".join(filter(None, match.groups())).strip() if match else ""
    return "" if _OTHER_SCHEME.match(target) else target


def _is_stub_for(page: LexborHTMLParser, target: str) -> bool:
    """A stub sends browsers on by script as well, and has little else to say."""
    scripts = " ".join(script.text() for script in page.css("script")).replace("\\/", "/")
    if "location" not in scripts or not re.search(f"[\"'`]{re.escape(target)}[\"'`]", scripts):
        return False
    return len(_visible_text(page)) < _STUB_TEXT


def _visible_text(page: LexborHTMLParser) -> str:
    copy = page.clone()
    copy.strip_tags(["script", "style", "noscript"])
    return " ".join(copy.body.text().split()) if copy.body else ""


def _json_ld_dates(page: LexborHTMLParser) -> Iterator[str]:
    for script in page.css("script[type*='ld+json' i]"):
        try:
            yield from _dates_in(json.loads(script.text(), strict=False))
        except (ValueError, RecursionError):
            # Crawlers cannot read it either.
            continue


def _dates_in(node: Any) -> Iterator[str]:
    """Look only at the page's own nodes, since the site or a comment has a date as well."""
    if isinstance(node, list):
        for each in node:
            yield from _dates_in(each)
    elif isinstance(node, dict):
        is_own = not _NOT_THE_PAGE.search(str(node.get("@type")))
        if is_own and isinstance(date := node.get("dateModified"), str):
            yield date
        yield from _dates_in([node[key] for key in ("@graph", "mainEntity") if key in node])
