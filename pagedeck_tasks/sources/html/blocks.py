"""Splits a page's content into blocks of text, and short blocks into phrases.

Splitting the markup as text is far quicker than walking the nodes. Each tag is replaced by
control characters, or by nothing:

| `\\0` | ends a block |
| `\\1` depth target `\\2` text `\\3` | a link |
| `\\4` name `\\5` | an image or an embed |
| `\\6` | starts a heading |
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from html import unescape
from typing import NamedTuple

from selectolax.lexbor import LexborNode
from stringzilla import contains, count, translate

from pagedeck_tasks.sources.html.date_lines import is_date_line, split_dates
from pagedeck_tasks.sources.html.structured import source_of
from pagedeck_tasks.sources.html.targets import media_name

HEADING = "\6"
SHORT_BLOCK = 150

# A minifier keeps the space around these, and drops it around all other elements.
_INLINE = {
    *("a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em", "font"),
    *("i", "ins", "kbd", "mark", "s", "samp", "small", "span", "strike", "strong", "sub", "sup"),
    *("time", "tt", "u", "var", "wbr", "picture"),
}
_VOID = {"area", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"}
_MEDIA = {"img", "iframe", "video", "audio", "embed", "object", "source"}

# These marks are gone before the text is split into blocks.
_ROW, _ROW_END, _TIME, _TIME_END, _OPEN, _CLOSE, _CODE, _CODE_END = "\16\17\20\21\22\23\24\25"
_MARKS = {"/a": "\3", "/time": _TIME_END, "tr": f"\0{_ROW}", "/tr": f"{_ROW_END}\0"}
_MARKS |= {"pre": f"\0{_CODE}", "/pre": f"{_CODE_END}\0"}
_MARKS |= {f"h{level}": f"\0{HEADING}" for level in range(1, 7)}
_MAX_CACHED_TAGS = 4096

_COMMENT = re.compile(b"<!--.*?-->", re.DOTALL)
_ATTRIBUTE = re.compile(r'([^\s=]+)="([^"]*)"')
_DAY = re.compile(r'datetime="(\d{4}-\d\d-\d\d)')
_TO_SPACES = bytes.maketrans(bytes(range(32)), b" " * 32)
_ONE_BRACKET = bytes.maketrans(b">", b"<")
_OTHER_SPACES = [
    chr(code).encode()
    for code in (0x85, 0xA0, 0x1680, *range(0x2000, 0x200B), 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)
]
_SPACE_RUN = re.compile(b"  +")
_TIME_TEXT = re.compile(f"{_TIME}(?:[^\0-\37]*+{_TIME_END})?")
_LISTING = re.compile(f"{_CODE}([^{_CODE}{_CODE_END}]*+){_CODE_END}|[{_CODE}{_CODE_END}]")
_LINE_NUMBERS = re.compile(r"1(?: ?2[ \d]*)?")
_SHORT_ROW = re.compile(f"{_ROW}[^{_ROW}{_ROW_END}]{{0,2000}}+{_ROW_END}")
_LINK_OF_BLOCKS = re.compile("(\1[^\2]*+\2)([^\0\3]*+\0[^\1\3]*+)\3")
_NEIGHBOUR = re.compile(
    r"\x01[^\x02]*+\x02[\s\0\x06]*+(?i:[←«\u2039]|(?:previous|prev|next|older|newer)"
    r"(?: (?:page|post|article|chapter)s?)?\s*(?=[:\0\x03]))[^\x03]*+\x03"
)

_LINK = re.compile("\1([^ ]*) ([^\2]*)\2([^\3]*)\3")
_IMAGE = re.compile("\4([^\5]*)\5")
_LINK_START = re.compile("\1[^\2]*\2")
_SEPARATOR = re.compile(
    r"(\x01[^\x03]*+\x03|\x04[^\x05]*+\x05)|[|·•\uff5c]|\s(?:[\u2013\u2014/»-]|::)\s"
)
"""The group matches a whole link or image, which is never split."""
_LABEL = re.compile(r"[^:\uff1a]{0,30}[:\uff1a]")
_WORD_OR_PRICE = re.compile(r"[^\W\d]|[$€£¥₹₽]")
_MINUTES = re.compile(r"\d+ ?(?:min|分)\w*")
_TAG_LIST = re.compile(
    r"([^:,]{1,30}: )?((?:[^\W\d][\w -]{0,24}+, )++[\w -]{1,25}|#?[\w-]++(?: #[\w-]++)++)"
)


class Anchor(NamedTuple):
    depth: str
    href: str
    labels: Sequence[str]
    """Its texts and images, if it stands alone."""


class Phrase(NamedTuple):
    """A block, or the part of a short one between two separators."""

    text: str
    dates: Sequence[str] = ()
    media: Sequence[str] = ()
    links: Sequence[Anchor] = ()
    has_only_links: bool = False


def blocks_of(regions: list[LexborNode]) -> list[str]:
    """Return the marked blocks, which a minifier does not change."""
    markup = "<p>".join([region.html or "" for region in regions]).encode(errors="replace")
    if contains(markup := translate(markup, _TO_SPACES), b"<!--"):
        markup = _COMMENT.sub(b"", markup)
    parts = _texts_and_tags(markup)
    parts[1::2] = map(_TAG_MARKS.__getitem__, parts[1::2])
    text = _single_spaced(_with_depths(b"".join(parts))).decode()
    if _TIME_END in text:
        text = _TIME_TEXT.sub("", text).replace(_TIME_END, "")
    if _CODE in text:
        text = _LISTING.sub(_one_listing, text)
    if _ROW in text:
        # A row is one block, since its cells mean nothing apart.
        text = _SHORT_ROW.sub(lambda row: " ".join(row[0].replace("\0", " ").split()), text)
        text = text.replace(_ROW, "").replace(_ROW_END, "")
    text = _LINK_OF_BLOCKS.sub(_link_in_each_block, _NEIGHBOUR.sub("", text))
    return list(filter(None, map(str.strip, text.split("\0"))))


def phrases_of(block: str) -> list[Phrase]:
    """A short block is split at separators. It has no phrases if it says when the page changed."""
    if len(block) > SHORT_BLOCK and len(text := _plain(block)) > SHORT_BLOCK:
        return [_phrase(block, text)]
    return _short_phrases(block)


def texts_of(text: str) -> list[str]:
    return [phrase.text for phrase in phrases_of(" ".join(text.split())) if phrase.text]


def _texts_and_tags(markup: bytes) -> list[bytes]:
    """Split at the tags. Other brackets are escaped, except in raw text as in an `<iframe>`."""
    if count(markup, b"<") == count(markup, b">"):
        markup = translate(markup, _ONE_BRACKET)
        return markup.split(b"<")
    return re.split(b"<([^<>]*)>", markup)


class _TagMarks(dict[bytes, bytes]):
    """Maps the inside of a tag to what stands for it in the text."""

    def __missing__(self, tag: bytes) -> bytes:
        if len(self) > _MAX_CACHED_TAGS:
            self.clear()
        name, _, rest = tag.decode().partition(" ")
        step = _CLOSE if name.startswith("/") else "" if name in _VOID else _OPEN
        mark = self[tag] = (_mark(name, rest) + step).encode(errors="replace")
        return mark


_TAG_MARKS = _TagMarks()


def _mark(name: str, rest: str) -> str:
    if name == "a":
        return f"\1{dict(_ATTRIBUTE.findall(rest)).get('href', '').replace('&amp;', '&')}\2"
    if name == "time" and (day := _DAY.search(rest)):
        # The element's text may say how long ago that was, in any language.
        return f" {day[1]} {_TIME}"
    if name in _MEDIA:
        attributes = dict(_ATTRIBUTE.findall(rest))
        # A `<source>` without `src` offers the image beside it in another size or format.
        is_variant = name == "source" and "src" not in attributes
        source = "" if is_variant else attributes.get("data") or source_of(attributes)
        file = re.sub("[\0-\37]", "", media_name(source.replace("&amp;", "&")))
        return f" \4file {file}\5 " if source else ""
    return _MARKS.get(name, "" if name.removeprefix("/") in _INLINE else "\0")


def _with_depths(text: bytes) -> bytes:
    """Write each link's depth in the tree before its target."""
    parts, depth, opening, closing = text.split(b"\1"), 0, _OPEN.encode(), _CLOSE.encode()
    for at, part in enumerate(parts[:-1]):
        depth += count(part, opening) - count(part, closing)
        parts[at] = b"%s\1%d " % (part, depth)
    return b"".join(parts).translate(None, opening + closing)


def _single_spaced(text: bytes) -> bytes:
    for space in [b"&nbsp;", *([] if text.isascii() else _OTHER_SPACES)]:
        if contains(text, space):
            text = text.replace(space, b" ")
    return _SPACE_RUN.sub(b" ", text) if contains(text, b"  ") else text


def _one_listing(match: re.Match[str]) -> str:
    """Code is one block without line numbers, whichever highlighter has marked it up."""
    code = " ".join((match[1] or "").replace("\0", " ").split())
    return "" if _LINE_NUMBERS.fullmatch(code) else code


def _link_in_each_block(link: re.Match[str]) -> str:
    blocks = map(str.strip, link[2].split("\0"))
    return "".join(f"\0{link[1]}{block}\3\0" for block in blocks if block)


@lru_cache(maxsize=1 << 13)
def _short_phrases(block: str) -> list[Phrase]:
    if is_date_line(_plain(block)):
        return []
    split = _SEPARATOR.sub(lambda found: found[1] or "\0", block).split("\0")
    parts = [(part, _plain(part)) for part in split]
    phrases = [_phrase(part, text) for part, text in parts if not is_date_line(text)]
    is_byline = any(phrase.dates for phrase in phrases)
    return [phrase for phrase in phrases if not (is_byline and _MINUTES.fullmatch(phrase.text))]


def _phrase(marked: str, text: str) -> Phrase:
    text, dates = _undated(text)
    if len(text) <= SHORT_BLOCK and (tags := _TAG_LIST.fullmatch(text)):
        text = (tags[1] or "") + " ".join(sorted(tags[2].replace(",", "").split()))
    found = _LINK.findall(marked) if "\1" in marked else []
    beside = len(text) - sum([len(inner) for _, _, inner in found])
    may_be_label = bool(found) and beside <= SHORT_BLOCK
    has_only_links = may_be_label and _is_only_label(_plain(_LINK.sub(" ", marked)))
    links = [Anchor(a, b, _labels(inner) if has_only_links else ()) for a, b, inner in found]
    return Phrase(
        text, dates, _IMAGE.findall(marked) if "\4" in marked else (), links, has_only_links
    )


def _is_only_label(text: str) -> bool:
    """Check the text beside some links, which may be "Tags:", a date or a count."""
    text = _undated(text)[0]
    label = _LABEL.match(text)
    return not _WORD_OR_PRICE.search(text, label.end() if label else 0)


def _labels(marked: str) -> list[str]:
    return texts_of(_plain(marked)) + _IMAGE.findall(marked)


def _undated(text: str) -> tuple[str, list[str]]:
    if len(text) > SHORT_BLOCK:
        return text, []
    rest, dates = split_dates(unescape(text))
    return " ".join(rest.replace("|", " ").split()).strip(" ,#¶→»\u203a"), dates


def _plain(marked: str) -> str:
    text = _IMAGE.sub("", marked) if "\4" in marked else marked
    text = _LINK_START.sub("", text).replace("\3", "").replace(HEADING, "")
    return " ".join(text.split()) if contains(text, "  ") else text.strip()
