"""A page's content has a digest that templates, menus and minifiers do not move."""

from functools import cache
from typing import cast

from blake3 import blake3
from cssselect import HTMLTranslator
from lxml import etree

Element = etree._Element

_NEVER = ("nav", "script", "style", "template", "noscript", "svg")
_AROUND = ("header", "footer", "aside")
_ROLES = ("navigation", "banner", "contentinfo", "search")

# A minifier keeps the space between these, and drops it around all others.
_INLINE = (
    *("a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em", "font"),
    *("i", "ins", "kbd", "mark", "s", "samp", "small", "span", "strike", "strong", "sub", "sup"),
    *("time", "tt", "u", "var", "wbr"),
)

_MAIN = etree.XPath("//main | //@role[.='main']/..")
_TEXT = etree.XPath("descendant::text()", smart_strings=False)
_WITH_ROLE = etree.XPath("descendant::*/@role/..")


def content_digest(page: Element, selector: str | None) -> str:
    """Return the digest, or nothing if the selector matches nothing. This takes the page apart."""
    regions = _select(page, selector)
    for region in regions:
        for part in _furniture(region):
            part.clear(keep_tail=True)  # type: ignore[call-arg]
    for region in regions:
        etree.strip_tags(region, *_INLINE)
    words = " ".join(
        text for region in regions for text in cast("list[str]", _TEXT(region))
    ).split()
    return blake3(" ".join(words).encode()).hexdigest() if regions else ""


def _select(page: Element, selector: str | None) -> list[Element]:
    if selector:
        return _find(_compiled(selector), page)
    articles = [
        article
        for article in page.iter("article")
        if next(article.iterancestors("article", *_NEVER, *_AROUND), None) is None
    ]
    return articles if len(articles) == 1 else _find(_MAIN, page)[:1] or list(page.iter("body"))


def _furniture(region: Element) -> list[Element]:
    """A header, footer or aside is the site's unless it lies within the content, as in ARIA."""
    around = [
        part
        for part in region.iterdescendants(*_AROUND)
        if not any(
            above.tag in ("article", "main", "section") or above.get("role") == "main"
            for above in part.iterancestors()
        )
    ]
    marked = [part for part in _find(_WITH_ROLE, region) if part.get("role") in _ROLES]
    return [*region.iterdescendants(*_NEVER), *around, *marked]


def _find(path: etree.XPath, element: Element) -> list[Element]:
    return cast("list[Element]", path(element))


@cache
def _compiled(selector: str) -> etree.XPath:
    return etree.XPath(HTMLTranslator().css_to_xpath(selector))
