"""The text of sitemaps and indexes. It is joined from escaped pieces: a tree is far slower."""

from collections.abc import Iterable

_NAMESPACE = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
_XHTML = 'xmlns:xhtml="http://www.w3.org/1999/xhtml"'

MARK_START = "<!-- pagedeck-tasks "
URLSET_END = "</urlset>\n"
URL_START = "<url>\n<loc>"
LOC_END = "</loc>\n"
URL_END = "</url>\n"
LINK_END = '"/>\n'


def escape(url: str) -> str:
    """Of XML's special characters, a spelled URL can hold these two. Escaping keeps its order."""
    return url.replace("&", "&amp;").replace("'", "&apos;")


def mark(name: str) -> str:
    return f"{MARK_START}{name} -->"


def urlset_start(name: str) -> str:
    return f"{_prolog(name)}<urlset {_NAMESPACE} {_XHTML}>\n"


def link_start(tag: str, root: str) -> str:
    return f'<xhtml:link rel="alternate" hreflang="{tag}" href="{escape(root)}'


def lastmod(date: str | None) -> str:
    return f"<lastmod>{date}</lastmod>\n" if date else ""


def index(name: str, children: Iterable[tuple[str, str | None]]) -> bytes:
    """An index of children, each given as its URL and its date."""
    entries = "".join(
        f"<sitemap>\n<loc>{escape(url)}{LOC_END}{lastmod(date)}</sitemap>\n"
        for url, date in sorted(children)
    )
    return f"{_prolog(name)}<sitemapindex {_NAMESPACE}>\n{entries}</sitemapindex>\n".encode()


def _prolog(name: str) -> str:
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{mark(name)}\n'
