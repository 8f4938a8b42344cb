"""Sitemaps and indexes are joined from escaped pieces, since an element tree is far slower."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pagedeck_tasks.model.pages import Extras

_NAMESPACE = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
_XHTML = 'xmlns:xhtml="http://www.w3.org/1999/xhtml"'

MARK_START = "<!-- pagedeck-tasks "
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


def urlset_start(name: str) -> str:
    return f"{prolog(name)}<urlset {_NAMESPACE} {_XHTML}>\n"


def link_start(tag: str, base_url: str) -> str:
    return f'<xhtml:link rel="alternate" hreflang="{tag}" href="{escape(base_url)}'


def optional(extras: "Extras") -> str:
    """Render the elements that go between an entry's `<loc>` and its links."""
    return lastmod(extras.lastmod)


def lastmod(date: str | None) -> str:
    return f"<lastmod>{date}</lastmod>\n" if date else ""


def index(name: str, children: Iterable[tuple[str, str | None]]) -> bytes:
    """Render an index of files, each given as its URL and its date."""
    entries = "".join(
        f"<sitemap>\n<loc>{escape(url)}{LOC_END}{lastmod(date)}</sitemap>\n"
        for url, date in sorted(children)
    )
    return f"{prolog(name)}<sitemapindex {_NAMESPACE}>\n{entries}</sitemapindex>\n".encode()


def prolog(name: str) -> str:
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{mark(name)}\n'
