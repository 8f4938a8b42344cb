"""Positions in a page's text, which a parser's tree does not keep."""

import re

BLOCK_START = "<!-- pagedeck-tasks start -->"
BLOCK_END = "<!-- pagedeck-tasks end -->"

_HEAD = re.compile(
    r"""(?: [ \t\r\n\f\ufeff\xef\xbb\xbf]++   # with a BOM, decoded or as bytes
      | <(?:meta|link|html|head|base)(?=[\s/>]) (?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+ >
      | <(title|script|style|noscript|template)(?=[\s/>]) (?:[^<]++|<(?!/\1))*+ </\1\s*>
      | <!--.*?-->
      | <[!?](?!--)[^>]*+>
      | </(?:meta|link|base)>
    )*""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def end_of_head(text: str) -> int:
    """Where a browser takes the head to end, with or without the tags that say so."""
    match = _HEAD.match(text)
    return match.end() if match else 0


def without_block(text: str) -> tuple[str, str]:
    """A page's text without the block that `head` keeps in it, and the tags in that block."""
    start = text.find(BLOCK_START)
    end = text.find(BLOCK_END, start) if start >= 0 else -1
    if end < 0 or start > end_of_head(text):
        return text, ""
    tags = text[start + len(BLOCK_START) : end].strip().replace("\r\n", "\n")
    return text[:start] + text[end + len(BLOCK_END) :], tags


def with_block(text: str, tags: str) -> str:
    """A page's text with these tags as its block, or with no block if there are none."""
    text, _ = without_block(text)
    at = end_of_head(text)
    return f"{text[:at]}{BLOCK_START}\n{tags}\n{BLOCK_END}{text[at:]}" if tags else text
