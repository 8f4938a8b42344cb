"""Reads the date of modification that a page declares, in any of several vocabularies."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode
from stringzilla import contains

from pagedeck_tasks.sources.html.structured import StructuredData, is_about_page, text_of

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? "
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_DATE_START = re.compile(rf"\b(?:{_WEEKDAY})?{_MONTH}\d|(?:\b{_WEEKDAY})?\d", re.IGNORECASE)


def may_declare_date(lowered: bytes) -> bool:
    """Each vocabulary has one of these words in it. A page in UTF-16 has zeros between letters."""
    return any(contains(lowered, word) for word in (b"modified", b"updated_time", b"\0"))


def declared_date(page: LexborHTMLParser, structured: StructuredData, selector: str | None) -> str:
    """Return the date as it is written, from the most specific source that has one."""
    return next(filter(None, map(str.strip, _candidates(page, structured, selector))), "")


def meta_content(page: LexborHTMLParser, name: str) -> str:
    for meta in (node.attributes for node in page.tags("meta")):
        if name in ((meta.get("property") or "").lower(), (meta.get("name") or "").lower()):
            return meta.get("content") or ""
    return ""


def _candidates(
    page: LexborHTMLParser, structured: StructuredData, selector: str | None
) -> Iterator[str]:
    if selector:
        yield from map(_date_of, page.css(selector))
    yield meta_content(page, "article:modified_time")
    for node in structured.own_nodes:
        yield text_of(node.get("dateModified"))
    for element in page.css("[itemprop~=dateModified]"):
        yield _date_of(element) if is_about_page(_item_type(element).split()) else ""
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
