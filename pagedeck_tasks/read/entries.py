"""An entry of a sitemap, an index or a feed is read from its element."""

from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from lxml import etree

NAMESPACE = "{http://www.sitemaps.org/schemas/sitemap/0.9}"

_ATOM = "{http://www.w3.org/2005/Atom}"
_GOOGLE = "{http://www.google.com/schemas/sitemap-"
_LOC, _LASTMOD, _PRIORITY = (f"{NAMESPACE}{name}" for name in ("loc", "lastmod", "priority"))
_LINK = "{http://www.w3.org/1999/xhtml}link"
_MEDIA = {
    f"{_GOOGLE}image/1.1}}image": "image",
    f"{_GOOGLE}video/1.1}}video": "video",
    f"{_GOOGLE}news/0.9}}news": "news",
}

FORMATS = {
    f"{NAMESPACE}urlset": f"{NAMESPACE}url",
    f"{NAMESPACE}sitemapindex": f"{NAMESPACE}sitemap",
    "rss": "item",
    f"{_ATOM}feed": f"{_ATOM}entry",
}
"""The root element of each format maps to the element of its entries."""

Medium = tuple[str, tuple[tuple[str, str], ...]]
"""A medium is "image", "video" or "news", with the name and text of each element within it."""


class Entry(NamedTuple):
    loc: str
    lastmod: str | None = None
    links: tuple[str, ...] = ()
    """Tags and URLs alternate in one flat tuple, since a million of these may be held."""
    media: tuple[Medium, ...] = ()
    flaws: tuple[tuple[str, str], ...] = ()
    """Each is the name of an element that no crawler can use, and what it holds."""


def entry_of(item: etree._Element) -> Entry:
    if not item.tag.startswith(NAMESPACE):
        return _feed_entry(item)
    locs, lastmod, media, flaws = [], None, [], []
    links: list[str] = []
    for part in item:
        tag = part.tag
        if tag == _LINK:
            language, href = part.get("hreflang"), part.get("href")
            if language is not None and href:
                links += language, href
            elif language is not None:
                flaws.append(("link", f"the link for {language!r} has no href"))
        elif tag == _LOC:
            locs.append(_text(part))
        elif tag == _LASTMOD:
            lastmod = _text(part)
        elif tag in _MEDIA:
            leaves = (each for each in part.iterdescendants() if not len(each))
            media.append((_MEDIA[tag], tuple((_name(each), _text(each)) for each in leaves)))
        elif tag == _PRIORITY and not _is_share(_text(part)):
            flaws.append(("priority", repr(_text(part))))
        elif _name(part) == "link" and part.get("hreflang") is not None:
            flaws.append(("link", f"it is a <{tag}>, and not in XHTML's namespace"))
    if len(locs) > 1:
        flaws.append(("loc", "its entry has a second <loc>"))
    return Entry("".join(locs[:1]), lastmod, tuple(links), tuple(media), tuple(flaws))


def _feed_entry(item: etree._Element) -> Entry:
    if item.tag == "item":
        date = item.findtext("pubDate")
        with suppress(ValueError, OverflowError):
            moment = parsedate_to_datetime(date or "")
            date = moment.isoformat() if moment.tzinfo else moment.date().isoformat()
        return Entry((item.findtext("link") or "").strip(), date)
    pages = (
        each for each in item.iterfind(f"{_ATOM}link") if each.get("rel") in (None, "alternate")
    )
    updated = item.findtext(f"{_ATOM}updated")
    return Entry(next((each.get("href", "") for each in pages), ""), updated and updated.strip())


def _text(element: etree._Element) -> str:
    return (element.text or "").strip()


def _name(element: etree._Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _is_share(text: str) -> bool:
    try:
        return 0 <= float(text) <= 1
    except ValueError:
        return False
