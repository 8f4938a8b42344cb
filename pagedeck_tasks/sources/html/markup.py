"""Finds the managed tags in a page's bytes, and their position, which a parser does not keep."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from typing import NamedTuple

from stringzilla import contains

from pagedeck_tasks.base.diagnostics import InvalidValue

START = "<!-- pagedeck-tasks start -->"
END = "<!-- pagedeck-tasks end -->"

_ATTRIBUTES = r"""(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+"""
_RAW_TEXT_ELEMENTS = ("title", "script", "style", "noscript", "template")
_RAW_TEXT = r"<{0}(?=[\s/>]) (?:[^<]++|<(?!/{0}))*+ </{0}\s*>"
_MARKER = f"(?-i:{re.escape(START)}|{re.escape(END)})"
# Matches what a head may hold, up to its end or up to and including the next marker.
_HEAD_RUN = re.compile(
    rf"""(?:
        [ \t\r\n\f\ufeff\xef\xbb\xbf]++   # A BOM is here as one character, or as its bytes.
      | <(?:meta|link|html|head|base)(?=[\s/>]) {_ATTRIBUTES} >
      | {"|".join(_RAW_TEXT.format(name) for name in _RAW_TEXT_ELEMENTS)}
      | (?!{_MARKER}) <!--.*?-->
      | <[!?](?!--)[^>]*+>
      | </(?:meta|link|base)>
    )*+ ({_MARKER})?""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_OUR_TAGS = re.compile(
    rf"(?:\s*<(?:link(?=[^>]*\b(?:canonical|hreflang)\b)|meta(?=[^>]*\bnoindex\b)){_ATTRIBUTES}>)*\s*"
)
_PLAIN_URL = r"(https?://[!#-%'-~]++)"
_PLAIN_ALTERNATE = re.compile(rf'<link rel="alternate" hreflang="([\w-]++)" href="{_PLAIN_URL}"/>')
_PLAIN_BLOCK = re.compile(
    rf'(?:<link rel="canonical" href="{_PLAIN_URL}"/>)?(?:\n?{_PLAIN_ALTERNATE.pattern})*'
)
_UTF16 = {BOM_UTF16_LE: "utf-16-le", BOM_UTF16_BE: "utf-16-be"}


class Split(NamedTuple):
    """A page without its managed tags, cut where they belong, and the tags that it had."""

    before: bytes
    after: bytes
    managed: str
    codec: str

    def joined(self, tags: str) -> bytes:
        marked = f"{START}\n{tags}\n{END}" if tags else ""
        return self.before + marked.encode(self.codec) + self.after


def without_managed(data: bytes) -> tuple[bytes, str | None]:
    """Return the page as it was built, and its managed tags, which are None if damaged."""
    if data[:2] not in _UTF16 and not contains(data, b"<!-- pagedeck-tasks "):
        return data, ""
    try:
        parts = split(data)
    except InvalidValue:
        return data, None
    return parts.joined(""), parts.managed


def plain_links(managed: str) -> tuple[str, str] | None:
    """Return the canonical and the hreflangs as `PageTags` has them, unless that needs a parser."""
    if not (block := _PLAIN_BLOCK.fullmatch(managed)):
        return None
    alternates = _PLAIN_ALTERNATE.findall(managed)
    return block[1] or "", "".join([f"{tag}\t{url}\n" for tag, url in alternates])


def split(data: bytes) -> Split:
    """Raise `InvalidValue` if the markers are damaged, or have the user's tags between them."""
    # Our tags are ASCII, and these codecs give back every other byte as it came.
    codec = _UTF16.get(data[:2], "latin-1")
    whole = len(data) if codec == "latin-1" else len(data) // 2 * 2
    text = data[:whole].decode(codec, "surrogatepass")
    end, markers = 0, []
    while (run := _HEAD_RUN.match(text, end)) and run[1]:
        end = run.end()
        markers.append(run)
    end = run.end() if run else end
    before, managed = text[:end], ""
    if markers:
        managed = text[markers[0].end() : markers[-1].start(1)]
        if [marker[1] for marker in markers] != [START, END] or not _OUR_TAGS.fullmatch(managed):
            remedy = "Build the page again, or remove the markers and the tags that `head` added."
            raise InvalidValue(
                "has lost a pagedeck-tasks marker, or has other tags between them", remedy
            )
        before = text[: markers[0].start(1)] + text[markers[-1].end() : end]
    first, head = (part.encode(codec, "surrogatepass") for part in (before, text[:end]))
    return Split(first, data[len(head) :], managed.strip().replace("\r\n", "\n"), codec)
