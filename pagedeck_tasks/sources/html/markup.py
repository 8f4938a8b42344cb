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


def without_block(text: str) -> tuple[str, int, str]:
    """A page without the block that `head` keeps in it, the end of its head, and that block."""
    head = end_of_head(text)
    start = text.find(BLOCK_START, 0, head)
    end = text.find(BLOCK_END, start, head) if start >= 0 else -1
    if end < 0:
        return text, head, ""
    tags = text[start + len(BLOCK_START) : end].strip().replace("\r\n", "\n")
    end += len(BLOCK_END)
    return text[:start] + text[end:], head - (end - start), tags


def with_block(text: str, tags: str) -> str:
    """A page's text with these tags as its block, or with no block if there are none."""
    text, at, _ = without_block(text)
    return f"{text[:at]}{BLOCK_START}\n{tags}\n{BLOCK_END}{text[at:]}" if tags else text
