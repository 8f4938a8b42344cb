"""Splits a sitemap of the most common form into columns, without an XML parser.

The grammar is a strict subset of XML, so a file that matches is well-formed and `Parser` reads
the same values from it. For any other file the result is None.
"""

import re
from typing import NamedTuple

from pagedeck_tasks.protocol import limits

_SPACE = r"[ \t\r\n]{0,99}+"
_START = re.compile(
    rf'<\?xml version="1\.0" encoding="UTF-8"\?>{_SPACE}'
    rf"(?:<!--(?:-?[ \w.:/]){{0,999}}+-->{_SPACE})?"
    r'<urlset xmlns="http://www\.sitemaps\.org/schemas/sitemap/0\.9"'
    r' xmlns:xhtml="http://www\.w3\.org/1999/xhtml"'
    rf'( xmlns:image="http://www\.google\.com/schemas/sitemap-image/1\.1")?>{_SPACE}'.encode()
)
_ENTRY = re.compile(
    rf"<url>{_SPACE}<loc>([^<]*+)</loc>{_SPACE}"
    rf"(?:<lastmod>(\d\d\d\d-\d\d-\d\d(?:T\d\d:\d\d:\d\dZ)?)</lastmod>{_SPACE})?"
    rf"((?:<image:image><image:loc>[^<]*+</image:loc></image:image>{_SPACE})"
    rf"{{0,{limits.PAGE_IMAGES}}}+)".encode()
)
_IMAGE = re.compile(rb"<image:loc>([^<]*+)")
_HREF = re.compile(rb' href="([^"]*+)"/>')
_LINK = rf'<xhtml:link rel="alternate" hreflang="([\w-]{{1,99}}+)"\0{_SPACE}'
_MARKUP = re.compile(rf"(?:{_LINK}){{0,999}}+</url>{_SPACE}", re.ASCII)
_URL_BYTES = bytes(range(0x21, 0x7F)).translate(None, b'"<>')


class Columns(NamedTuple):
    locs: list[str]
    endings: list[bytes]
    """The rest of each entry, which a page's versions share. It is not validated: see `Endings`."""
    dates: list[str]
    """The dates of those entries that have one. Each has the form of a day or of a time in UTC."""
    images: list[str]
    """The images of all entries together. No entry has more than the cap."""


def columns_of(data: bytes) -> Columns | None:
    if len(data) > limits.FILE_BYTES or not (frame := _START.match(data)):
        return None
    start, *parts = _ENTRY.split(data, maxsplit=limits.FILE_URLS)
    if len(start) != frame.end() or not parts:
        return None
    parts[-1], end, after = parts[-1].rpartition(b"</urlset>")
    locs, images = _decoded(parts[::4]), _decoded(_IMAGE.findall(b"".join(parts[2::4])))
    if not end or after.strip(b" \t\r\n") or locs is None or images is None:
        return None
    if images and not frame[1]:
        return None
    dates = b" ".join(filter(None, parts[1::4])).decode().split()
    return Columns(locs, parts[3::4], dates, images)


class Endings:
    """Reads the links that end an entry. The markup around their URLs is validated only once."""

    def __init__(self) -> None:
        self._tags: dict[tuple[bytes, ...], tuple[str, ...]] = {}

    def links_in(self, ending: bytes) -> tuple[tuple[str, ...], list[str]] | None:
        """Return the tags and the URLs of the links."""
        parts = _HREF.split(ending)
        markup, hrefs = tuple(parts[::2]), _decoded(parts[1::2])
        if (tags := self._tags.get(markup)) is None:
            text = b"\0".join(markup).decode("latin-1")
            if text.count("\0") != len(markup) - 1 or not _MARKUP.fullmatch(text):
                return None
            tags = self._tags[markup] = tuple(re.findall(_LINK, text))
        return None if hrefs is None else (tags, hrefs)


def _decoded(urls: list[bytes]) -> list[str] | None:
    """Decode URLs that are printable ASCII, not too long, and have only the two usual entities."""
    if not urls:
        return []
    lines = b"\n".join(urls)
    if len(lines.translate(None, _URL_BYTES)) != len(urls) - 1 or not all(urls):
        return None
    if len(lines) > limits.URL_LENGTH and max(map(len, urls)) > limits.URL_LENGTH:
        return None
    text = lines.decode()
    if "&" in text:
        if text.count("&") != text.count("&amp;") + text.count("&apos;"):
            return None
        text = text.replace("&apos;", "'").replace("&amp;", "&")
    return text.split("\n")
