"""Reads only the URLs and dates of a sitemap that this product wrote, without an XML parser."""

import re
from html import unescape

from pagedeck_tasks.protocol.kinds import Kind, UnreadableFile
from pagedeck_tasks.read.crawl import Document

_ENTRY = re.compile(rb"<loc>([^<]*)</loc>\s*(?:<lastmod>([^<]*))?")


def urls_and_dates(document: Document) -> list[tuple[str, str]]:
    """Links are most of a sitemap's bytes, and skipping them is many times faster."""
    data = document.data()
    if b"</urlset>" not in data[-256:]:
        raise UnreadableFile(Kind.CUT_SHORT)
    return [
        (unescape(url.decode(errors="replace")), date.decode(errors="replace"))
        for url, date in _ENTRY.findall(data)
    ]
