"""This reads what one page says about itself."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from lxml import etree
from stringzilla import contains
from w3lib.encoding import html_to_unicode

from pagedeck_tasks.sources.html.markup import without_managed_tags

Element = etree._Element

_PARSER = etree.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
_OTHER_SCHEME = re.compile(r"\s*+(?!https?:)[a-z][a-z0-9+.-]*:", re.IGNORECASE)
_NOT_THE_PAGE = re.compile(r"\b(?:WebSite|Blog|Comment|Person|\w*Organization|ImageObject)\b")
_REFRESH = re.compile(r"""\s*[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))""", re.I)


class PageTags(NamedTuple):
    """URLs are as written. The tags that `doit head` manages count in `managed` alone."""

    noindex: bool = False
    refresh: str = ""
    canonical: str = ""
    hreflangs: str = ""
    """Each line has a tag and a URL. One text is quick to send, store and compare."""
    base: str = ""
    lang: str = ""
    managed: str = ""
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


def read_tags(data: bytes, options: ReadOptions, content_type: str | None = None) -> PageTags:
    text, end, managed = without_managed_tags(html_to_unicode(content_type, data)[1])
    if text[end : end + 6].lower().startswith(("</head", "<body")):
        # Parsing the head alone is far quicker, and most bodies hold nothing for us.
        head = page = _parse(text[:end])
        if options.content or _may_hold_tags(text[end:], options):
            page = _parse(text)
    else:
        # The page is minified or broken, and the parser would take a <section> into its head.
        head = page = _parse(f"{text[:end]}<body>{text[end:]}")
    tags = _tags(head, page, managed, text)
    if options.dates:
        tags = tags._replace(modified=tags.modified or next(_json_ld_dates(page), ""))
    if options.content:
        from pagedeck_tasks.sources.html.content import content_digest

        tags = tags._replace(digest=content_digest(page, options.selector))
    return tags


def as_served(tags: PageTags) -> PageTags:
    """Return the page's own tags together with the managed ones, as a crawler meets them."""
    if not tags.managed:
        return tags
    managed = _parse(tags.managed)
    ours = _tags(managed, managed, "", tags.managed)
    return tags._replace(
        noindex=tags.noindex or ours.noindex,
        canonical=tags.canonical or ours.canonical,
        hreflangs=tags.hreflangs + ours.hreflangs,
    )


def says_noindex(directives: str) -> bool:
    """Read a robots tag or header. The `none` in `max-image-preview: none` does not count."""
    words = re.sub(r"max-[\w-]+\s*:\s*[^,\s]*", "", directives.lower())
    return not {"noindex", "none"}.isdisjoint(re.split(r"[\s,;:]+", words))


def _may_hold_tags(body: str, options: ReadOptions) -> bool:
    """With `in`, this search would take longer than all else that is done with a page."""
    if contains(body, "<meta") or contains(body, "<META"):
        return True
    return options.dates and bool(contains(body, "ld+json"))


def _parse(text: str) -> Element:
    root = etree.fromstring(text.encode(), _PARSER) if text else None
    return etree.Element("html") if root is None else root


def _tags(head: Element, page: Element, managed: str, text: str) -> PageTags:
    """Links count in the head alone; crawlers and browsers obey a `<meta>` anywhere."""
    noindex, refresh, canonical, hreflangs, base, modified = False, "", "", "", "", ""
    for link in head.iter("link", "base"):
        href, rel = link.get("href"), link.get("rel", "").lower().split()
        if href is None:
            continue
        if "canonical" in rel:
            canonical = canonical or ("" if _OTHER_SCHEME.match(href) else href.strip())
        elif "alternate" in rel and (tag := link.get("hreflang", "").strip()):
            # A link to a feed has a language too, and is no translation.
            if "html" in link.get("type", "html").lower():
                hreflangs += f"{tag}\t{href.strip()}".replace("\n", "") + "\n"
        elif link.tag == "base":
            base = base or href.strip()
    for meta in page.iter("meta"):
        name = (meta.get("name") or meta.get("property") or "").strip().lower()
        if name == "robots":
            noindex |= says_noindex(meta.get("content", "")) and not _is_in(meta, "template")
        elif name == "article:modified_time":
            modified = modified or meta.get("content", "")
        elif meta.get("http-equiv", "").strip().lower() == "refresh":
            refresh = refresh or _refresh_target(meta, text)
    lang = head.get("lang") or head.get("xml:lang") or ""
    return PageTags(noindex, refresh, canonical, hreflangs, base, lang, managed, modified)


def _refresh_target(meta: Element, text: str) -> str:
    match = _REFRESH.match(meta.get("content", ""))
    target = "".join(filter(None, match.groups())).strip() if match else ""
    # Crawlers run scripts. A stub repeats its target in one; a page with a fallback for browsers
    # without them does not.
    inert = _is_in(meta, "template") or (_is_in(meta, "noscript") and text.count(target) < 2)
    return "" if inert else target


def _is_in(element: Element, tag: str) -> bool:
    return next(element.iterancestors(tag), None) is not None


def _json_ld_dates(page: Element) -> Iterator[str]:
    for script in page.iter("script"):
        if script.get("type", "").strip().lower() == "application/ld+json":
            try:
                yield from _dates_in(json.loads(script.text or "", strict=False))
            except (ValueError, RecursionError):
                # Crawlers cannot read it either.
                continue


def _dates_in(node: Any) -> Iterator[str]:
    """Look only at the page's own nodes, since the site or a comment has a date as well."""
    if isinstance(node, list):
        for each in node:
            yield from _dates_in(each)
    elif isinstance(node, dict):
        if isinstance(date := node.get("dateModified"), str) and not _NOT_THE_PAGE.search(
            str(node.get("@type"))
        ):
            yield date
        yield from _dates_in([node[key] for key in ("@graph", "mainEntity") if key in node])
