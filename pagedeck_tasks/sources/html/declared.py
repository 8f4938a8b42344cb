"""A page can declare when it last changed, in several vocabularies."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode
from stringzilla import contains

from pagedeck_tasks.sources.html.markup import in_lower_case

_NOT_THE_PAGE = re.compile(
    r"\b(?:WebSite|Blog|Comment|Review|Person|\w*Organization|ImageObject)\b"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? "
_DATE_START = re.compile(rf"\b{_MONTH}\d|\d", re.IGNORECASE)


def may_declare_date(data: bytes) -> bool:
    """Each vocabulary has one of these words in it. A page in UTF-16 has zeros between letters."""
    lowered = in_lower_case(data)
    return any(contains(lowered, word) for word in (b"modified", b"updated_time", b"\0"))


def declared_date(page: LexborHTMLParser, selector: str | None) -> str:
    """Return the date as it is written, from the most deliberate source that has one."""
    return next(filter(None, map(str.strip, _candidates(page, selector))), "")


def own_nodes(page: LexborHTMLParser) -> Iterator[dict[str, Any]]:
    """Yield the JSON-LD nodes that are about the page, and not about the site or a comment."""
    return _nodes_in(json_ld(page))


def json_ld(page: LexborHTMLParser) -> list[Any]:
    documents = []
    for script in page.css("script[type*='ld+json' i]"):
        # What cannot be read here, crawlers cannot read either.
        with suppress(ValueError, RecursionError):
            documents.append(json.loads(script.text(), strict=False))
    return documents


def meta_content(page: LexborHTMLParser, name: str) -> str:
    node = page.css_first(f"meta[property='{name}' i], meta[name='{name}' i]")
    return (node.attributes.get("content") or "") if node else ""


def _candidates(page: LexborHTMLParser, selector: str | None) -> Iterator[str]:
    yield from map(_date_of, page.css(selector) if selector else ())
    yield meta_content(page, "article:modified_time")
    for node in own_nodes(page):
        yield node["dateModified"] if isinstance(node.get("dateModified"), str) else ""
    for element in page.css("[itemprop~=dateModified]"):
        yield "" if _NOT_THE_PAGE.search(_item_type(element)) else _date_of(element)
    yield meta_content(page, "og:updated_time")


def _date_of(element: LexborNode) -> str:
    marked = (element.css_first("[datetime]") or element).attributes
    if machine_readable := marked.get("datetime") or marked.get("content"):
        return machine_readable
    # The words before the date, such as "Last updated on", are dropped.
    text = " ".join(element.text().split())
    return text[start.start() :].rstrip(".") if (start := _DATE_START.search(text)) else ""


def _item_type(element: LexborNode) -> str:
    while (above := element.parent) is not None and above.is_element_node:
        element = above
        if "itemscope" in element.attributes:
            return element.attributes.get("itemtype") or ""
    return ""


def _nodes_in(documents: list[Any]) -> Iterator[dict[str, Any]]:
    pending = documents[::-1]
    while pending:
        if isinstance(node := pending.pop(), list):
            pending += reversed(node)
        elif isinstance(node, dict):
            if not _NOT_THE_PAGE.search(str(node.get("@type"))):
                yield node
            pending += [node.get("mainEntity"), node.get("@graph")]
