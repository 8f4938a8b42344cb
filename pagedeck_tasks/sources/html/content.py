"""Finds a page's main content, without the site's boilerplate around it."""

import re
from collections.abc import Iterator
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode

from pagedeck_tasks.sources.html.date_lines import has_only_date

_NEVER = {"nav", "script", "style", "template", "noscript", "svg"}
_ROLES = {"navigation", "banner", "contentinfo", "search", "doc-toc"}
_SECTIONS = {"article", "section", "blockquote", "figure"}

# Themes give these names to what changes with other pages, or with the commit that was built.
_BOILERPLATE_NAME = re.compile(
    r"(?:^|[\s_-])(?:pagination|pager|breadcrumbs?|toc|table-?of-?contents|prev-?next|post-?nav\w*"
    r"|last-?(?:updated?|mod|modified)|git-revision|source-file"
    r"|edit-?(?:this|link))"
    r"(?:$|[\s_-])"
)
_DATE_NAME = re.compile(r"(?:^|[\s_-])(?:updated|modified)(?:$|[\s_-])", re.IGNORECASE)
# Each name that those two patterns match has one of these in it.
_NAME_PARTS = "pag crumb toc contents prev post updat mod git-rev source-file edit"
_CANDIDATES = (
    f"{','.join(sorted(_NEVER))},header,footer,aside,[role],[itemprop],[rel],div[id],"
    f"[class]:is({','.join(f'[class*={part} i]' for part in _NAME_PARTS.split())})"
)
"""Selects what may be boilerplate, so that most elements never reach Python."""


def content_of(page: LexborHTMLParser, selector: str | None) -> list[LexborNode]:
    """Return the regions that hold the content, and remove the boilerplate from them."""
    regions = page.css(selector) if selector else _default_region(page)
    regions = list({region.mem_id: region for region in regions}.values())
    for region in regions:
        for part in [part for part in region.css(_CANDIDATES) if _is_boilerplate(part, region)]:
            part.decompose(recursive=False)
    return regions


def _default_region(page: LexborHTMLParser) -> list[LexborNode]:
    """Without a `<main>`, an article is the content only if it has the page's heading."""
    if main := page.css_first("main, [role=main]"):
        return [main]
    headed = [article for article in page.tags("article") if article.css_first("h1")]
    return headed if len(headed) == 1 else list(filter(None, [page.body]))


def _is_boilerplate(part: LexborNode, region: LexborNode) -> bool:
    tag, attributes = part.tag, part.attributes
    if part.mem_id == region.mem_id:
        return False
    if tag in _NEVER or attributes.get("role") in _ROLES:
        return True
    if attributes.get("itemprop") == "dateModified" or attributes.get("rel") in ("prev", "next"):
        return True
    if tag in ("header", "footer", "aside"):
        # As in ARIA, these are the site's unless they are within the content. A footer that is
        # directly in `<main>` is where themes put the date and the links to other pages.
        owners = _SECTIONS if tag == "footer" else {*_SECTIONS, "main"}
        if owners.isdisjoint(_ancestors(part)):
            return True
    if _DATE_NAME.search(attributes.get("class") or "") and has_only_date(part.text()):
        return True
    # An `id` is often a heading's slug, so it counts only on a `<div>`.
    is_named = _names_boilerplate(attributes.get("class") or "") or (
        tag == "div" and _names_boilerplate(attributes.get("id") or "")
    )
    # A wrapper such as `<div class="has-toc">` holds the page's own text.
    return is_named and not part.css_first("h1, article, p + p")


def _ancestors(node: LexborNode) -> Iterator[str | None]:
    while (above := node.parent) is not None and above.is_element_node:
        node = above
        yield "main" if node.attributes.get("role") == "main" else node.tag


@lru_cache(maxsize=4096)
def _names_boilerplate(name: str) -> bool:
    return bool(_BOILERPLATE_NAME.search(name.lower()))
