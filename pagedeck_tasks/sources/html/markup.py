"""This finds the managed tags in a page's bytes, and their place, which a parser does not keep."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from typing import NamedTuple

from stringzilla import contains, translate

from pagedeck_tasks.base.diagnostics import InvalidValue

START = "<!-- pagedeck-tasks start -->"
END = "<!-- pagedeck-tasks end -->"

_ATTRIBUTES = r"""(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+"""
_TOKEN = re.compile(
    rf"""[ \t\r\n\f\ufeff\xef\xbb\xbf]++   # A BOM is here as one character, or as its bytes.
      | <(?:meta|link|html|head|base)(?=[\s/>]) {_ATTRIBUTES} >
      | <(title|script|style|noscript|template)(?=[\s/>]) (?:[^<]++|<(?!/\1))*+ </\1\s*>
      | <!--.*?-->
      | <[!?](?!--)[^>]*+>
      | </(?:meta|link|base)>""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_OUR_TAGS = re.compile(
    rf"(?:\s*<(?:link(?=[^>]*\b(?:canonical|hreflang)\b)|meta(?=[^>]*\bnoindex\b)){_ATTRIBUTES}>)*\s*"
)
_LOWER_CASE = bytes(range(256)).lower()
_UTF16 = {BOM_UTF16_LE: "utf-16-le", BOM_UTF16_BE: "utf-16-be"}


class Split(NamedTuple):
    """This is a page without its managed tags, cut where they go, and the tags that it had."""

    before: bytes
    after: bytes
    managed: str
    codec: str

    def joined(self, tags: str) -> bytes:
        marked = f"{START}\n{tags}\n{END}" if tags else ""
        return self.before + marked.encode(self.codec) + self.after


def in_lower_case(data: bytes) -> bytes:
    """This is `bytes.lower` with vector instructions."""
    lowered: bytes = translate(data, _LOWER_CASE)
    return lowered


def may_be_managed(data: bytes) -> bool:
    return data[:2] in _UTF16 or contains(data, b"<!-- pagedeck-tasks ")


def split(data: bytes) -> Split:
    """Raise `InvalidValue` if the markers are damaged, or have the user's tags between them."""
    # Our tags are ASCII, and these codecs give back every other byte as it came.
    codec = _UTF16.get(data[:2], "latin-1")
    whole = len(data) if codec == "latin-1" else len(data) // 2 * 2
    text = data[:whole].decode(codec, "surrogatepass")
    end, markers = 0, []
    while token := _TOKEN.match(text, end):
        end = token.end()
        markers += [token] if token[0] in (START, END) else []
    before, managed = text[:end], ""
    if markers:
        managed = text[markers[0].end() : markers[-1].start()]
        if [marker[0] for marker in markers] != [START, END] or not _OUR_TAGS.fullmatch(managed):
            remedy = "Build the page again, or remove the markers and the tags that `head` added."
            raise InvalidValue(
                "has lost a pagedeck-tasks marker, or has other tags between them", remedy
            )
        before = text[: markers[0].start()] + text[markers[-1].end() : end]
    first, last = (part.encode(codec, "surrogatepass") for part in (before, text[end:]))
    return Split(first, last + data[whole:], managed.strip().replace("\r\n", "\n"), codec)
