"""Reads an entry of a sitemap, an index or a feed from its XML element."""

from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from lxml import etree

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.protocol.kinds import Kind

NAMESPACE = "{http://www.sitemaps.org/schemas/sitemap/0.9}"

_ATOM = "{http://www.w3.org/2005/Atom}"
GOOGLE = "{http://www.google.com/schemas/sitemap-"
_LOC, _LASTMOD, _PRIORITY = (f"{NAMESPACE}{name}" for name in ("loc", "lastmod", "priority"))
_LINK = "{http://www.w3.org/1999/xhtml}link"
_MEDIA = {
    f"{GOOGLE}image/1.1}}image": "image",
    f"{GOOGLE}video/1.1}}video": "video",
    f"{GOOGLE}news/0.9}}news": "news",
}

_UNUSED = f"{NAMESPACE}changefreq", f"{GOOGLE}mobile/1.0}}", f"{GOOGLE}pagemap/1.0}}"
"""Valid elements that are not read here."""
_HIDDEN = {"image": Kind.BAD_IMAGE, "video": Kind.BAD_VIDEO, "news": Kind.BAD_NEWS}
FORMATS = {
    f"{NAMESPACE}urlset": f"{NAMESPACE}url",
    f"{NAMESPACE}sitemapindex": f"{NAMESPACE}sitemap",
    "rss": "item",
    f"{_ATOM}feed": f"{_ATOM}entry",
}
"""The root element of each format maps to the element of its entries."""

Medium = tuple[str, tuple[tuple[str, str], ...]]
"""The word "image", "video" or "news", with the name and text of each element within it."""


class Entry(NamedTuple):
    loc: str
    lastmod: str | None = None
    links: tuple[str, ...] = ()
    """Tags and URLs alternate in one flat tuple, since a million of these may be held."""
    media: tuple[Medium, ...] = ()
    findings: tuple[Diagnostic, ...] = ()
    """The elements that crawlers cannot use. Their `place` is not yet set."""


def entry_of(item: etree._Element) -> Entry:
    if not item.tag.startswith(NAMESPACE):
        return _feed_entry(item)
    locs, lastmod, media, problems = [], None, [], []
    links: list[str] = []
    for part in item:
        tag = part.tag
        if tag == _LINK:
            language, href, rel = part.get("hreflang"), part.get("href"), part.get("rel") or ""
            is_alternate = rel == "alternate" or "alternate" in rel.lower().split()
            if language is not None and href and is_alternate:
                links += language, href
            elif language is not None:
                lacks = 'rel="alternate"' if href else "href"
                problems.append((Kind.BAD_LINK, f"the link for {language!r} has no {lacks}"))
        elif tag == _LOC:
            locs.append(_text(part))
        elif tag == _LASTMOD:
            lastmod = _text(part)
        elif tag in _MEDIA:
            leaves = [each for each in part.iterdescendants() if not len(each)]
            namespace = tag[: tag.index("}") + 1]
            fields = [(_name(e), _text(e)) for e in leaves if str(e.tag).startswith(namespace)]
            media.append((_MEDIA[tag], tuple(fields)))
            if len(fields) < len(leaves):
                problems += [_unknown(e) for e in leaves if not str(e.tag).startswith(namespace)]
        elif tag == _PRIORITY:
            if not _is_share(_text(part)):
                problems.append((Kind.BAD_PRIORITY, repr(_text(part))))
        elif not str(tag).startswith(_UNUSED):
            problems.append(_unknown(part))
    if len(locs) > 1:
        problems.append((Kind.BAD_LOC, "its entry has a second <loc>"))
    findings = tuple([Diagnostic("", detail, kind=kind) for kind, detail in problems])
    return Entry("".join(locs[:1]), lastmod, tuple(links), tuple(media), findings)


def _unknown(part: etree._Element) -> tuple[Kind, str]:
    """Classify an unknown element. Crawlers skip it, which is an error if it holds data."""
    if any(each.get("hreflang") is not None for each in part.iter()):
        return Kind.BAD_LINK, f"it is a <{part.tag}>, and not a link in XHTML's namespace"
    # The name is tried first, since a mistyped namespace still has the right one.
    for text in (_name(part).lower(), str(part.tag).lower()):
        for word, kind in _HIDDEN.items():
            if word in text:
                return kind, f"crawlers ignore <{part.tag}>, whose name or namespace is wrong"
    return Kind.UNKNOWN_ELEMENT, f"<{part.tag}>"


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
