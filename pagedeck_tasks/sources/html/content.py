"""Finds and digests a page's main content, without the site's boilerplate around it."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import accumulate, chain, filterfalse

from blake3 import blake3
from selectolax.lexbor import LexborHTMLParser, LexborNode
from stringzilla import contains, count

from pagedeck_tasks.sources.html.date_lines import date_lines_in, has_only_date

# A minifier keeps the space around these, and drops it around all other elements.
_INLINE = {
    *("a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em", "font"),
    *("i", "ins", "kbd", "mark", "s", "samp", "small", "span", "strike", "strong", "sub", "sup"),
    *("time", "tt", "u", "var", "wbr"),
}
_COMMENT = re.compile(b"<!--.*?-->", re.DOTALL)
_HREF = re.compile(rb'<a (?:[^"<]*+"[^"<]*+" )*?href="([^"<]*)')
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

_NEIGHBOUR = re.compile(
    r"[←«\u2039]|(?:previous|prev|next|older|newer)(?: (?:page|post|article|chapter)s?)?\s*(?::|$)"
    r"|.*[→»\u203a]$",
    re.IGNORECASE | re.DOTALL,
)
_MAX_CACHED_TAGS = 4096
_ASCII_SPACES = bytes.maketrans(b"\0\t\n\v\f\r\x1c\x1d\x1e\x1f", b" " * 10)
_OTHER_SPACES = [
    chr(code).encode()
    for code in (0x85, 0xA0, 0x1680, *range(0x2000, 0x200B), 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)
]
_SPACE_RUN = re.compile(b"  +")


def content_of(page: LexborHTMLParser, selector: str | None) -> list[LexborNode]:
    """Return the regions that hold the content, and remove the boilerplate from them."""
    regions = page.css(selector) if selector else _default_region(page)
    regions = list({region.mem_id: region for region in regions}.values())
    for region in regions:
        for part in [part for part in region.css(_CANDIDATES) if _is_boilerplate(part, region)]:
            part.decompose(recursive=False)
    return regions


def content_digest(regions: list[LexborNode], target_of: Callable[[str], str]) -> str:
    """Digest the regions' words and link targets, which a minifier does not change.

    The regions may be altered.
    """
    if not regions:
        return ""
    texts, tags = zip(*map(_text_and_tags, regions), strict=True)
    hrefs = _HREF.findall(b"<".join(chain([b""], *tags)))
    targets = filter(None, [target_of(href.decode().replace("&amp;", "&")) for href in hrefs])
    hasher = blake3(_single_spaced(b" ".join(texts)))
    return hasher.update("\0".join(["", *targets]).encode(errors="replace")).hexdigest()


def _single_spaced(text: bytes) -> bytes:
    """Do what `" ".join(text.split())` does to a string, without making an object of each word."""
    if not text.isascii():
        for space in _OTHER_SPACES:
            if contains(text, space):
                text = text.replace(space, b" ")
    return _SPACE_RUN.sub(b" ", text.translate(_ASCII_SPACES)).strip()


def _text_and_tags(region: LexborNode) -> tuple[bytes, list[bytes]]:
    """Return the text, with a NUL between blocks, and the inside of each tag.

    Splitting the markup as UTF-8 is quicker than walking the nodes.
    """
    for link in region.css("a"):
        if _is_neighbour(link.text()) and link.mem_id != region.mem_id:
            link.decompose(recursive=False)
    parts = _texts_and_tags(_COMMENT.sub(b"", (region.html or "").encode(errors="replace")))
    tags = parts[1::2]
    parts[1::2] = gaps = list(map(_GAPS.__getitem__, tags))
    text = b"".join(parts).replace(b"&nbsp;", b" ")
    lines = text.split(b"\0")
    if dropped := date_lines_in(lines):
        # A date line often links to the commit or to its author.
        numbered = zip(tags, accumulate(map(len, gaps)), strict=True)
        tags = [tag for tag, number in numbered if lines[number] not in dropped]
        text = b" ".join(filterfalse(dropped.__contains__, lines))
    return text, tags


@lru_cache(maxsize=4096)
def _is_neighbour(label: str) -> bool:
    """Check whether a link's text is that of a link to the previous or the next page."""
    return bool(_NEIGHBOUR.match(label.strip()))


def _texts_and_tags(markup: bytes) -> list[bytes]:
    """Split at the tags. Other brackets are escaped, except in raw text as in an `<iframe>`."""
    if count(markup, b"<") == count(markup, b">"):
        return markup.replace(b">", b"<").split(b"<")
    return re.split(b"<([^<>]*)>", markup)


class _Gaps(dict[bytes, bytes]):
    """Maps the inside of a tag to the separator that it puts between words."""

    def __missing__(self, tag: bytes) -> bytes:
        if len(self) > _MAX_CACHED_TAGS:
            self.clear()
        name = tag.partition(b" ")[0].removeprefix(b"/").decode()
        gap = self[tag] = b"" if name in _INLINE else b"\0"
        return gap


_GAPS = _Gaps()


def _default_region(page: LexborHTMLParser) -> list[LexborNode]:
    """Without a `<main>`, an article is the content only if it has the page's heading."""
    if main := page.css_first("main, [role=main]"):
        return [main]
    headed = [article for article in page.css("article") if article.css_first("h1")]
    return headed if len(headed) == 1 else page.css("body")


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
