"""This finds positions in a page's text, which a parser's tree does not keep."""

import re

MANAGED_START = "<!-- pagedeck-tasks start -->"
MANAGED_END = "<!-- pagedeck-tasks end -->"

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
    """Return where a browser takes the head to end, with or without the tags that say so."""
    match = _HEAD.match(text)
    return match.end() if match else 0


def without_managed_tags(text: str) -> tuple[str, int, str]:
    """Return a page without the tags that `doit head` manages, its head's end, and those tags."""
    head = end_of_head(text)
    start = text.find(MANAGED_START, 0, head)
    end = text.find(MANAGED_END, start, head) if start >= 0 else -1
    if end < 0:
        return text, head, ""
    tags = text[start + len(MANAGED_START) : end].strip().replace("\r\n", "\n")
    end += len(MANAGED_END)
    return text[:start] + text[end:], head - (end - start), tags


def with_managed_tags(text: str, tags: str) -> str:
    """Return a page's text with these as its managed tags, or with no markers if there are none."""
    text, at, _ = without_managed_tags(text)
    return f"{text[:at]}{MANAGED_START}\n{tags}\n{MANAGED_END}{text[at:]}" if tags else text
