"""Renders sitemaps and indexes by joining escaped strings, since an element tree is far slower."""

import json
from collections.abc import Container, Iterable
from itertools import starmap
from typing import TYPE_CHECKING

from blake3 import blake3

if TYPE_CHECKING:
    from pagedeck_tasks.pages.model import Extras

_NAMESPACE = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
_XHTML = 'xmlns:xhtml="http://www.w3.org/1999/xhtml"'
_GOOGLE = {
    prefix: f'xmlns:{prefix}="http://www.google.com/schemas/sitemap-{prefix}/{version}"'
    for prefix, version in (("image", "1.1"), ("video", "1.1"), ("news", "0.9"))
}
_IMAGE_START = b"<image:image><image:loc>"
_IMAGE_END = b"</image:loc></image:image>\n"

MARK_START = "<!-- pagedeck-tasks "
KEY_MARK_START = "<!-- IndexNow key digest: "
URLSET_END = "</urlset>\n"
URL_START = "<url>\n<loc>"
LOC_END = "</loc>\n"
URL_END = "</url>\n"
LINK_END = '"/>\n'


def escape(url: str) -> str:
    """A normalized URL can hold only these two of XML's special characters. Order is kept."""
    return url.replace("&", "&amp;").replace("'", "&apos;")


def mark(name: str) -> str:
    return f"{MARK_START}{name} -->"


def key_mark(key: str) -> str:
    """Return a comment by which a build without records finds the key file. It hides the key."""
    return f"{KEY_MARK_START}{blake3(key.encode(errors='replace')).hexdigest(4)} -->\n"


def history_mark(name: str) -> str:
    """Return a comment by which the next build knows that a missing history is a fault."""
    return f"<!-- history: {name} -->\n"


def prefixes_in(optional: bytes) -> list[str]:
    """Return those of Google's namespaces that some optional elements use."""
    from stringzilla import contains

    return [prefix for prefix in _GOOGLE if contains(optional, f"<{prefix}:".encode())]


def urlset_start(name: str, prefixes: Container[str] = ()) -> str:
    used = "".join(f" {each}" for prefix, each in _GOOGLE.items() if prefix in prefixes)
    return f"{prolog(name)}<urlset {_NAMESPACE} {_XHTML}{used}>\n"


def link_start(tag: str, base_url: str) -> str:
    return f'<xhtml:link rel="alternate" hreflang="{tag}" href="{escape(base_url)}'


def optional(dates: bytes, images: bytes, markup: bytes) -> tuple[bytes, bytes, bytes]:
    """Render the columns that go between `<loc>` and the links. Their cells are joined by NUL."""
    images = escape(images.decode()).encode().replace(b"\n", _IMAGE_END + _IMAGE_START)
    dates = _enclosed(dates, b"<lastmod>", b"</lastmod>\n")
    return dates, _enclosed(images, _IMAGE_START, _IMAGE_END), markup


def videos(text: str) -> str:
    """Render videos that are given as `Extras` holds them."""
    elements = ("".join(starmap(_video_element, each)) for each in json.loads(text or "[]"))
    return "".join(f"<video:video>\n{each}</video:video>\n" for each in elements)


def article(publication: str, language: str, extras: "Extras") -> str:
    return (
        f"<news:news>\n<news:publication>\n<news:name>{_text(publication)}</news:name>\n"
        f"<news:language>{language}</news:language>\n</news:publication>\n"
        f"<news:publication_date>{extras.published}</news:publication_date>\n"
        f"<news:title>{_text(extras.title)}</news:title>\n</news:news>\n"
    )


def lastmod(date: str | None) -> str:
    return f"<lastmod>{date}</lastmod>\n" if date else ""


def index(
    name: str, children: Iterable[tuple[str, str | None]], key: str = "", history: str = ""
) -> bytes:
    """Render an index of files, each given as its URL and its date."""
    entries = "".join(
        f"<sitemap>\n<loc>{escape(url)}{LOC_END}{lastmod(date)}</sitemap>\n"
        for url, date in sorted(children)
    )
    start = prolog(name) + (key and key_mark(key)) + (history and history_mark(history))
    return f"{start}<sitemapindex {_NAMESPACE}>\n{entries}</sitemapindex>\n".encode()


def prolog(name: str) -> str:
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{mark(name)}\n'


def _enclosed(column: bytes, start: bytes, end: bytes) -> bytes:
    """Put each cell that is not empty between two tags."""
    enclosed = start + column.replace(b"\0", end + b"\0" + start) + end
    has_empty = b"\0\0" in b"\0%s\0" % column
    return enclosed.replace(start + end, b"") if has_empty else enclosed


def _video_element(name: str, text: str) -> str:
    attribute = ""
    if name in ("restriction", "platform"):
        relationship, _, text = text.partition(" ")
        attribute = f' relationship="{relationship}"'
    return f"<video:{name}{attribute}>{_text(text)}</video:{name}>\n"


def _text(text: str) -> str:
    return escape(text).replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;")
