"""Any sitemap is parsed as a stream. No code is shared with the writer, whose bugs must show."""

import re
import zlib
from collections.abc import Iterator
from enum import Enum, auto
from gzip import BadGzipFile, GzipFile
from typing import IO, Any, NamedTuple

from blake3 import blake3
from lxml import etree

from pagedeck_tasks.base import limits

_NAMESPACE = "{http://www.sitemaps.org/schemas/sitemap/0.9}"
_LOC, _LASTMOD = f"{_NAMESPACE}loc", f"{_NAMESPACE}lastmod"
_LINK = "{http://www.w3.org/1999/xhtml}link"
_ITEMS = {
    f"{_NAMESPACE}urlset": f"{_NAMESPACE}url",
    f"{_NAMESPACE}sitemapindex": f"{_NAMESPACE}sitemap",
}
_HTML = re.compile(rb"<(?:!doctype\s+html|html|head|body)[\s>]", re.IGNORECASE)
# A server may compress a .gz file again.
_GZIP_LAYERS = 2
_CHUNK = 1 << 16


class Entry(NamedTuple):
    loc: str
    lastmod: str | None
    links: tuple[str, ...]
    """Tags and URLs alternate in one flat tuple, since a million of these may be held."""


class Problem(Enum):
    """These are the ways in which a file cannot be read to its end."""

    MISSING = auto()
    UNREADABLE = auto()
    REDIRECT = auto()
    CUT_SHORT = auto()
    MALFORMED = auto()
    HTML = auto()
    DOCTYPE = auto()
    OVER_CAP = auto()
    NESTED_INDEX = auto()


class Unreadable(Exception):
    def __init__(self, problem: Problem, detail: str = "") -> None:
        super().__init__(problem, detail)
        self.problem = problem
        self.detail = detail


class _Hashed:
    """This stream hashes what is read from it, and can tell whether it is gzip."""

    def __init__(self, stream: Any) -> None:
        self.hasher = blake3()
        self._stream = stream
        self._first: bytes = stream.read(2)
        self.is_gzip = self._first == b"\x1f\x8b"

    def read(self, size: int) -> bytes:
        data, self._first = self._first[:size], self._first[size:]
        data += bytes(self._stream.read(size - len(data)))
        self.hasher.update(data)
        return data


def unpacked(stream: IO[bytes]) -> list[_Hashed]:
    """Return a stream, and each stream that is packed within it."""
    layers = [_Hashed(stream)]
    while layers[-1].is_gzip and len(layers) <= _GZIP_LAYERS:
        layers.append(_Hashed(GzipFile(fileobj=layers[-1], mode="rb")))  # type: ignore[call-overload]
    return layers


GZIP_ERRORS = (EOFError, BadGzipFile, zlib.error)


class Document:
    """This is a sitemap or an index. Which one is known once `entries` has yielded or ended."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.is_index = False
        self.size = 0
        self.digests: set[str] = set()
        """These are of its bytes, packed and unpacked, and are known only at the end."""
        self._stream = stream

    def entries(self) -> Iterator[Entry]:
        try:
            layers = unpacked(self._stream)
            for number, item in enumerate(self._items(layers[-1]), 1):
                if number > limits.FILE_URLS:
                    raise Unreadable(Problem.OVER_CAP, f"over {limits.FILE_URLS:,} entries")
                yield _entry(item)
        except GZIP_ERRORS as error:
            kind = Problem.CUT_SHORT if isinstance(error, EOFError) else Problem.MALFORMED
            raise Unreadable(kind, f"gzip: {error}") from None
        except etree.XMLSyntaxError as error:
            raise Unreadable(Problem.MALFORMED, error.msg) from None
        self.digests = {layer.hasher.hexdigest() for layer in layers}

    def _items(self, stream: _Hashed) -> Iterator[etree._Element]:
        parser = etree.XMLPullParser(
            ("start",),
            tag=tuple(_ITEMS),
            resolve_entities=False,
            load_dtd=False,
            no_network=True,
            remove_blank_text=True,
            remove_comments=True,
            remove_pis=True,
        )
        root, flushed, tail = None, 0, b""
        while chunk := stream.read(_CHUNK):
            if root is None:
                _refuse_prolog(chunk)
            self.size += len(chunk)
            if self.size > limits.FILE_BYTES:
                raise Unreadable(Problem.OVER_CAP, f"over {limits.FILE_BYTES:,} bytes")
            parser.feed(chunk)
            tail = tail[-64:] + chunk[-64:]
            for _, element in parser.read_events():
                root = self._root(element) if root is None else root
            if root is not None and len(root) > 1:
                # The last element may be unfinished.
                yield from _taken(root, len(root) - 1)
                flushed = self.size
            elif self.size - flushed > limits.ENTRY_BYTES:
                raise Unreadable(
                    Problem.MALFORMED, f"no entry ends within {limits.ENTRY_BYTES:,} bytes"
                )
        try:
            whole = parser.close()
        except etree.XMLSyntaxError:
            if tail.rstrip().endswith((b"urlset>", b"sitemapindex>")):
                raise
            raise Unreadable(Problem.CUT_SHORT, f"it ends after {self.size:,} bytes") from None
        root = self._root(whole)
        yield from _taken(root, len(root))

    def _root(self, element: Any) -> etree._Element:
        root: etree._Element = element.getroottree().getroot()
        if element.getroottree().docinfo.doctype:
            raise Unreadable(Problem.DOCTYPE)
        if root.tag not in _ITEMS:
            raise Unreadable(Problem.MALFORMED, f"its root is <{root.tag}>, not the protocol's")
        self.is_index = root.tag.endswith("index")
        return root


def _refuse_prolog(chunk: bytes) -> None:
    prolog = re.split(rb"<(?:\w+:)?(?:urlset|sitemapindex)", chunk, maxsplit=1)[0]
    prolog = re.sub(rb"<!--.*?(?:-->|\Z)", b"", prolog, flags=re.DOTALL)
    if _HTML.search(prolog):
        raise Unreadable(Problem.HTML)
    if b"<!DOCTYPE" in prolog:
        raise Unreadable(Problem.DOCTYPE)


def _taken(root: etree._Element, number: int) -> Iterator[etree._Element]:
    for item in list(root)[:number]:
        if item.tag == _ITEMS[root.tag]:
            yield item
        elif str(item.tag).startswith(_NAMESPACE):
            raise Unreadable(
                Problem.MALFORMED, f"line {item.sourceline}: <{item.tag}> is out of place"
            )
        item.clear()
    del root[:number]


def _entry(item: etree._Element) -> Entry:
    loc, lastmod = "", None
    links: list[str] = []
    for part in item:
        tag = part.tag
        if tag == _LINK:
            if (language := part.get("hreflang")) is not None:
                links += language, part.get("href", "")
        elif tag == _LOC:
            loc = (part.text or "").strip()
        elif tag == _LASTMOD:
            lastmod = (part.text or "").strip()
    return Entry(loc, lastmod, tuple(links))
