"""Reads the entries of a sitemap, an index or a feed.

`Parser` reads any of them. `columns_of` and `urls_and_dates` are quicker, for particular forms.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from html import unescape
from typing import Any, NamedTuple

from lxml import etree

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.network.bodies import is_html, prolog_of
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import Kind, UnreadableFile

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


class RawEntry(NamedTuple):
    loc: str
    lastmod: str | None = None
    links: tuple[str, ...] = ()
    """Tags and URLs alternate in one flat tuple, since a million of these may be held."""
    media: tuple[Medium, ...] = ()
    findings: tuple[Diagnostic, ...] = ()
    """The elements that crawlers cannot use. Their `place` is not yet set."""


def entry_of(item: etree._Element) -> RawEntry:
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
    return RawEntry("".join(locs[:1]), lastmod, tuple(links), tuple(media), findings)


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


def _feed_entry(item: etree._Element) -> RawEntry:
    if item.tag == "item":
        date = item.findtext("pubDate")
        with suppress(ValueError, OverflowError):
            moment = parsedate_to_datetime(date or "")
            date = moment.isoformat() if moment.tzinfo else moment.date().isoformat()
        return RawEntry((item.findtext("link") or "").strip(), date)
    links = item.iterfind(f"{_ATOM}link")
    pages = (each for each in links if each.get("rel") in (None, "alternate"))
    updated = item.findtext(f"{_ATOM}updated")
    return RawEntry(next((each.get("href", "") for each in pages), ""), updated and updated.strip())


def _text(element: etree._Element) -> str:
    return (element.text or "").strip()


def _name(element: etree._Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _is_share(text: str) -> bool:
    try:
        return 0 <= float(text) <= 1
    except ValueError:
        return False


_PLAIN_ENTRY = re.compile(
    rb"<url>\s*+<loc>((?:[!#-%'-;=?-\\^-~]++|&amp;|&apos;)++)</loc>"
    rb"(?:\s*+<lastmod>([\d:TZ.+-]++)</lastmod>)?"
)
_SAFE: dict[str, Any] = {"resolve_entities": False, "load_dtd": False, "no_network": True}
_LEAN: dict[str, Any] = {"remove_blank_text": True, "remove_comments": True, "remove_pis": True}
_CHUNK = 1 << 16


class Parser:
    """A page's versions end their entries with the same links, so each such text is parsed once."""

    def __init__(self, memory: int = 128 * limits.MIB) -> None:
        """`memory` is how many bytes of those texts are cached from one file to the next."""
        self._memory, self._held = memory, 0
        self._start = b""
        self._rests: dict[bytes, RawEntry] = {}

    def parse(self, data: bytes) -> tuple[bool, Iterator[RawEntry]]:
        """Return whether this is an index, and its entries. Either may raise `UnreadableFile`."""
        if len(data) > limits.FILE_BYTES:
            raise UnreadableFile(Kind.OVER_CAP, f"over {limits.FILE_BYTES:,} bytes")
        if re.match(rb"(?:\xef\xbb\xbf)?\s*https?://", data):
            return False, _capped(_lines(data))
        if is_html(data):
            raise UnreadableFile(Kind.HTML)
        if b"<!DOCTYPE" in prolog_of(data):
            raise UnreadableFile(Kind.DOCTYPE)
        if (entries := self._plain(data)) is not None:
            return False, iter(entries)
        items = _items(data)
        root = next(items)
        return root.tag == f"{NAMESPACE}sitemapindex", _capped(map(entry_of, items))

    def _plain(self, data: bytes) -> list[RawEntry] | None:
        """Read a urlset whose entries all start in the usual form. Return None to use `_items`."""
        start, *parts = _PLAIN_ENTRY.split(data)
        rests = parts[2::3]
        if not 0 < len(rests) <= limits.FILE_URLS:
            return None
        if (found := self._endings(start, rests)) is None:
            return None
        locs = b"\n".join(parts[::3]).decode().replace("&apos;", "'").replace("&amp;", "&")
        return [
            RawEntry(loc, date.decode() if date else lastmod, links, media, findings)
            for loc, date, (_, lastmod, links, media, findings) in zip(
                locs.split("\n"), parts[1::3], found, strict=True
            )
        ]

    def _endings(self, start: bytes, rests: list[bytes]) -> list[RawEntry] | None:
        """Return what each text after a `<loc>` holds, and parse only those that are new."""
        context = re.sub(rb"<!--.*?-->", b"", start, flags=re.DOTALL)
        if context != self._start or self._held > self._memory:
            self._start, self._rests, self._held = context, {}, 0
        # The last text ends the file, so it is parsed every time and is not cached.
        *shared, last = rests
        new = list(dict.fromkeys(rest for rest in shared if rest not in self._rests))
        if (parsed := _parse_rests(start, [*new, last])) is None:
            return None
        self._rests.update(zip(new, parsed, strict=False))
        self._held += sum(map(len, new))
        return [*map(self._rests.__getitem__, shared), parsed[-1]]


def _parse_rests(start: bytes, rests: list[bytes]) -> list[RawEntry] | None:
    """Parse these endings of entries as a file of their own. Each must be one whole ending."""
    body = b"<url><loc/>".join([b"", *rests])
    if b"<!" in body or b"<?" in body:
        return None
    if max(map(len, rests)) > 4 * limits.ENTRY_TAGS:
        return None
    try:
        root = etree.fromstring(start + body, etree.XMLParser(**_SAFE, **_LEAN))
    except etree.XMLSyntaxError:
        return None
    is_plain = root.tag == f"{NAMESPACE}urlset" and not root.getroottree().docinfo.doctype  # type: ignore[union-attr]
    if not is_plain or [item.tag for item in root] != [f"{NAMESPACE}url"] * len(rests):
        return None
    entries = list(map(entry_of, root))
    return None if any(entry.loc for entry in entries) else entries


def _capped(entries: Iterator[RawEntry]) -> Iterator[RawEntry]:
    for number, entry in enumerate(entries, 1):
        if number > limits.FILE_URLS:
            raise UnreadableFile(Kind.OVER_CAP, f"over {limits.FILE_URLS:,} entries")
        yield entry


def _lines(data: bytes) -> Iterator[RawEntry]:
    try:
        lines = data.decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise UnreadableFile(Kind.MALFORMED, "it is a list of URLs that is not UTF-8") from None
    return map(RawEntry, filter(None, map(str.strip, lines)))


def _items(data: bytes) -> Iterator[etree._Element]:
    """Yield the root, and then each entry as it is completed, without holding the whole tree."""
    parser = etree.XMLPullParser(("start",), tag=tuple(FORMATS), **_SAFE, **_LEAN)
    root, tags = None, 0
    try:
        for end in range(_CHUNK, len(data) + _CHUNK, _CHUNK):
            parser.feed(data[end - _CHUNK : end])
            for _, element in parser.read_events():
                if root is None:
                    yield (root := _root(element))
            holder = _entry_parent(root) if root is not None else None
            if root is not None and holder is not None and len(holder) > 1:
                # The last element may be unfinished.
                yield from _pop_entries(root, holder, len(holder) - 1)
                tags = 0
            elif (tags := tags + data.count(b"<", end - _CHUNK, end)) > limits.ENTRY_TAGS:
                problem = f"no entry ends within {limits.ENTRY_TAGS:,} tags"
                raise UnreadableFile(Kind.MALFORMED, problem)
        whole = _closed(parser, data)
    except etree.XMLSyntaxError as error:
        raise UnreadableFile(Kind.MALFORMED, error.msg) from None
    if root is None:
        yield (root := _root(whole))
    yield from _pop_entries(root, _entry_parent(root), len(_entry_parent(root)))


def _closed(parser: Any, data: bytes) -> Any:
    try:
        return parser.close()
    except etree.XMLSyntaxError:
        if data[-128:].rstrip().endswith((b"urlset>", b"sitemapindex>", b"</rss>", b"</feed>")):
            raise
        raise UnreadableFile(Kind.CUT_SHORT, f"it ends after {len(data):,} bytes") from None


def _root(element: Any) -> etree._Element:
    root: etree._Element = element.getroottree().getroot()
    if element.getroottree().docinfo.doctype:
        raise UnreadableFile(Kind.DOCTYPE)
    if root.tag not in FORMATS:
        raise UnreadableFile(Kind.MALFORMED, f"its root is <{root.tag}>, not the protocol's")
    return root


def _entry_parent(root: etree._Element) -> etree._Element:
    return root[0] if root.tag == "rss" and len(root) else root


def _pop_entries(
    root: etree._Element, holder: etree._Element, number: int
) -> Iterator[etree._Element]:
    for item in list(holder)[:number]:
        if item.tag == FORMATS[root.tag]:
            yield item
        elif str(item.tag).startswith((NAMESPACE, GOOGLE)) or _name(item) in ("url", "sitemap"):
            # Crawlers ignore an entry in another namespace, and media that are outside an entry.
            problem = f"line {item.sourceline}: <{item.tag}> is out of place"
            raise UnreadableFile(Kind.MALFORMED, problem)
        item.clear()
    del holder[:number]


_SPACE = r"[ \t\r\n]{0,99}+"
_URLSET_START = re.compile(
    rf'<\?xml version="1\.0" encoding="UTF-8"\?>{_SPACE}'
    rf"(?:<!--(?:-?[ \w.:/]){{0,999}}+-->{_SPACE})?"
    r'<urlset xmlns="http://www\.sitemaps\.org/schemas/sitemap/0\.9"'
    r' xmlns:xhtml="http://www\.w3\.org/1999/xhtml"'
    rf'( xmlns:image="http://www\.google\.com/schemas/sitemap-image/1\.1")?>{_SPACE}'.encode()
)
_COLUMN_ENTRY = re.compile(
    rf"<url>{_SPACE}<loc>([^<]*+)</loc>{_SPACE}"
    rf"(?:<lastmod>(\d\d\d\d-\d\d-\d\d(?:T\d\d:\d\d:\d\dZ)?)</lastmod>{_SPACE})?"
    rf"((?:<image:image><image:loc>[^<]*+</image:loc></image:image>{_SPACE})"
    rf"{{0,{limits.PAGE_IMAGES}}}+)".encode()
)
_IMAGE = re.compile(rb"<image:loc>([^<]*+)")
_HREF = re.compile(rb' href="([^"]*+)"/>')
_LINK_MARKUP = rf'<xhtml:link rel="alternate" hreflang="([\w-]{{1,99}}+)"\0{_SPACE}'
_MARKUP = re.compile(rf"(?:{_LINK_MARKUP}){{0,999}}+</url>{_SPACE}", re.ASCII)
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
    """Split a sitemap of the most common form into columns, or return None for any other.

    The grammar is a strict subset of XML, so a file that matches is well-formed and `Parser` reads
    the same values from it.
    """
    if len(data) > limits.FILE_BYTES or not (frame := _URLSET_START.match(data)):
        return None
    start, *parts = _COLUMN_ENTRY.split(data, maxsplit=limits.FILE_URLS)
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
            tags = self._tags[markup] = tuple(re.findall(_LINK_MARKUP, text))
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


_OWN_ENTRY = re.compile(rb"<loc>([^<]*)</loc>\s*(?:<lastmod>([^<]*))?")


def urls_and_dates(data: bytes) -> list[tuple[str, str]]:
    """Read one of our own sitemaps. Links are most of its bytes, so skipping them is faster."""
    if b"</urlset>" not in data[-256:]:
        raise UnreadableFile(Kind.CUT_SHORT)
    return [
        (unescape(url.decode(errors="replace")), date.decode(errors="replace"))
        for url, date in _OWN_ENTRY.findall(data)
    ]
