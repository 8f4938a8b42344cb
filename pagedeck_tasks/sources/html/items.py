"""Sorts what a page holds into the items by which it is dated."""

import re
from collections.abc import Callable
from html import escape, unescape

from selectolax.lexbor import LexborHTMLParser, LexborNode
from stringzilla import contains

from pagedeck_tasks.pages.template import Items
from pagedeck_tasks.sources.html.blocks import (
    HEADING,
    SHORT_BLOCK,
    Anchor,
    Phrase,
    blocks_of,
    phrases_of,
    texts_of,
)
from pagedeck_tasks.sources.html.date_lines import split_dates
from pagedeck_tasks.sources.html.structured import StructuredData, declared_facts, is_article
from pagedeck_tasks.sources.html.targets import is_page

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₽₩]|USD|EUR|GBP|CHF|kr|zł|円|元)"
_PRICE = re.compile(rf"{_CURRENCY} ?\d[\d.,]*|\d[\d., ]{{0,20}}{_CURRENCY}")
_NUMBERED = re.compile(r"page\W?\d+$")
_SUMMARY = 500
_LONGEST_DESCRIPTION = 320
_EXCERPT_ENDS = 20


class ItemReader:
    """Collects one page's items. Create it before the boilerplate is removed from the page."""

    def __init__(
        self, page: LexborHTMLParser, structured: StructuredData, title: str, selector: str | None
    ) -> None:
        headings = page.tags("h1")
        first = (len(headings) > 1 and page.css_first("main h1, article h1")) or next(
            iter(headings), None
        )
        heading, titles = (
            texts_of(first.text()) if first else [],
            texts_of(title.replace(": ", "|")),
        )
        # Templates often escape it twice.
        self._description = " ".join(unescape(structured.meta("description")).split())
        self.items: Items[str] = Items(*([] for _ in Items._fields))
        self.items.head.extend([f"title {each}" for each in titles])
        self.items.head.extend([] if selector else [f"heading {each}" for each in heading])
        self.items.head.extend(declared_facts(structured, "".join([*heading, *titles][:1])))
        self.items.names.extend(filter(None, [*heading, *titles, self._description]))
        self.items.kinds.extend(["article"] if is_article(structured) else [])
        self._before = ""
        self._section, self._first_place = 0, ""
        """Where the latest heading is in the texts, and the first teaser below it."""
        self._card, self._room = "", 0
        """The text after a linked heading is that teaser's summary, up to a length."""

    def read(self, regions: list[LexborNode], target_of: Callable[[str], str]) -> Items[str]:
        """Add the items of the content, and return all."""
        items = self.items
        for block in blocks_of(regions):
            if is_heading := block[0] == HEADING:
                self._room = 0
            elif (
                len(block) > SHORT_BLOCK
                and self._room <= 0
                and "\1" not in block
                and "\4" not in block
            ):
                items.texts.append(block)
                continue
            for phrase in phrases_of(block):
                self._add_phrase(phrase, target_of, is_heading)
        self._end_section()
        text = " ".join(items.texts + items.labels).encode(errors="replace")
        if not _is_excerpt(self._description, text):
            description, dates = split_dates(self._description)
            items.head.append(f"description {description}")
            items.details.extend(dates)
        return items

    def _add_phrase(
        self, phrase: Phrase, target_of: Callable[[str], str], is_heading: bool
    ) -> None:
        links = [(link, target) for link in phrase.links if (target := target_of(link.href))]
        is_label = phrase.has_only_links and len(phrase.text) <= SHORT_BLOCK and not is_heading
        # A link within the page is often in a table of contents.
        if is_label and all(link.href for link in phrase.links) and not (links or phrase.media):
            self.items.details.append(phrase.text)
        elif phrase.has_only_links and links and all(is_page(target) for _, target in links):
            for link, target in links:
                self._add_teaser(link, target, is_heading)
        else:
            if is_heading:
                self._end_section()
            self._add_text(phrase, [part for _, target in links for part in _split(target)])

    def _end_section(self) -> None:
        """A heading with nothing but teasers below it, such as "Related", belongs to those."""
        items = self.items
        if self._first_place and 0 < self._section == len(items.texts) - 1:
            _add(items.labels, items.label_places, [items.texts.pop()], self._first_place)
        self._section, self._first_place = len(items.texts), ""

    def _add_teaser(self, link: Anchor, target: str, is_heading: bool) -> None:
        if all(map(str.isdigit, link.labels)) and _NUMBERED.search(target):
            return
        place = self._card if self._room > 0 else f"{link.depth} {target}"
        _add(self.items.teasers, self.items.teaser_places, _split(target), place)
        _add(
            self.items.labels, self.items.label_places, list(map(self._priced, link.labels)), place
        )
        self._first_place = self._first_place or place
        if is_heading and target != "/":
            self._card, self._room = place, _SUMMARY

    def _add_text(self, phrase: Phrase, targets: list[str]) -> None:
        items, text = self.items, self._priced(phrase.text)
        if self._room > 0:
            self._room -= len(text)
            _add(items.labels, items.label_places, [text, *phrase.media], self._card)
            return
        items.details.extend(phrase.dates)
        items.media.extend(phrase.media)
        if text:
            items.texts.append(text)
        if targets and (text or phrase.media):
            _add(items.links, items.link_texts, targets, text or phrase.media[0])
        else:
            items.details.extend(targets)

    def _priced(self, text: str) -> str:
        """Many pages may have one price, so it is joined to the text before it."""
        if _PRICE.fullmatch(text):
            return f"{self._before[:SHORT_BLOCK]} {text}"
        self._before = text or self._before
        return text


def _is_excerpt(description: str, text: bytes) -> bool:
    """A generator makes a missing description from the text, and may cut it anywhere."""
    cut = escape(unescape(description), quote=False).rstrip(". …").encode(errors="replace")
    ends = cut[:_EXCERPT_ENDS], cut[-_EXCERPT_ENDS:]
    is_long = len(description) > _LONGEST_DESCRIPTION
    return is_long or not cut or all(contains(text, end) for end in ends)


def _add(column: list[str], holders: list[str], items: list[str], holder: str) -> None:
    column += items
    holders += [holder] * len(items)


def _split(target: str) -> list[str]:
    """A fragment is an item of its own, so that a link to a page that moves can be recognized."""
    page, mark, fragment = target.partition("#")
    return [page, mark + fragment] if mark else [page]
