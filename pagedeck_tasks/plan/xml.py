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
_IMAGE_START = "<image:image><image:loc>"
_IMAGE_END = "</image:loc></image:image>\n"
_BETWEEN_IMAGES = _IMAGE_END + _IMAGE_START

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


def prefixes_in(optional: str) -> list[str]:
    """Return those of Google's namespaces that some optional elements use."""
    from stringzilla import contains

    return [prefix for prefix in _GOOGLE if contains(optional, f"<{prefix}:")]


def urlset_start(name: str, prefixes: Container[str] = ()) -> str:
    used = "".join(f" {each}" for prefix, each in _GOOGLE.items() if prefix in prefixes)
    return f"{prolog(name)}<urlset {_NAMESPACE} {_XHTML}{used}>\n"


def link_start(tag: str, base_url: str) -> str:
    return f'<xhtml:link rel="alternate" hreflang="{tag}" href="{escape(base_url)}'


def optional(extras: "Extras") -> str:
    """Render the elements that go between an entry's `<loc>` and its links."""
    date, images, videos, _, _ = extras
    elements = lastmod(date)
    if images:
        urls = escape(images).replace("\n", _BETWEEN_IMAGES)
        elements = f"{elements}{_IMAGE_START}{urls}{_IMAGE_END}"
    if videos:
        for video in json.loads(videos):
            elements += f"<video:video>\n{''.join(starmap(_video_element, video))}</video:video>\n"
    return elements


def elements_of(text: str) -> tuple[str, str, str]:
    """Return the date that `optional` has rendered, and its text for the images and the videos."""
    rest, _, videos = text.partition("<video:video>")
    date, _, images = rest.partition(_IMAGE_START)
    return date.removeprefix("<lastmod>").removesuffix("</lastmod>\n"), images, videos


def article(publication: str, language: str, extras: "Extras") -> str:
    return (
        f"<news:news>\n<news:publication>\n<news:name>{_text(publication)}</news:name>\n"
        f"<news:language>{language}</news:language>\n</news:publication>\n"
        f"<news:publication_date>{extras.published}</news:publication_date>\n"
        f"<news:title>{_text(extras.title)}</news:title>\n</news:news>\n"
    )


def lastmod(date: str | None) -> str:
    return f"<lastmod>{date}</lastmod>\n" if date else ""


def index(name: str, children: Iterable[tuple[str, str | None]], key: str = "") -> bytes:
    """Render an index of files, each given as its URL and its date."""
    entries = "".join(
        f"<sitemap>\n<loc>{escape(url)}{LOC_END}{lastmod(date)}</sitemap>\n"
        for url, date in sorted(children)
    )
    start = prolog(name) + (key and key_mark(key))
    return f"{start}<sitemapindex {_NAMESPACE}>\n{entries}</sitemapindex>\n".encode()


def prolog(name: str) -> str:
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{mark(name)}\n'


def _video_element(name: str, text: str) -> str:
    attribute = ""
    if name in ("restriction", "platform"):
        relationship, _, text = text.partition(" ")
        attribute = f' relationship="{relationship}"'
    return f"<video:{name}{attribute}>{_text(text)}</video:{name}>\n"


def _text(text: str) -> str:
    return escape(text).replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;")
