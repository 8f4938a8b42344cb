"""Reads sitemaps from a folder or a server: follows indexes, and yields files and entries."""

import os
import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from itertools import zip_longest
from typing import NamedTuple, Protocol

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.urls import exact_url, file_name_of
from pagedeck_tasks.base.workers import progress
from pagedeck_tasks.config.model import file_in
from pagedeck_tasks.network.bodies import Body, Opener, digests_of, unpack
from pagedeck_tasks.plan.xml import MARK_START
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import Kind, UnreadableFile
from pagedeck_tasks.read.parser import Parser, RawEntry


class Location(Protocol):
    """A folder or a server that holds the files under `base_url`."""

    @property
    def base_url(self) -> str: ...

    def open_all(self, urls: list[str]) -> Iterable[Opener]:
        """Return an opener for each URL. They end early if a budget runs out."""

    def name_of(self, url: str) -> str:
        """Return what messages call the file at a URL."""


class Folder(NamedTuple):
    base_url: str
    folder: str
    root: str

    def open_all(self, urls: list[str]) -> list[Opener]:
        return [partial(open_file, os.path.join(self.root, self.name_of(url))) for url in urls]

    def name_of(self, url: str) -> str:
        return file_in(self.folder, file_name_of(url.removeprefix(f"{self.base_url}/")))


@dataclass
class SitemapFile:
    """A sitemap or an index. Its fields are filled in while `entries` is consumed."""

    url: str
    entries: Iterator[RawEntry] = field(default_factory=lambda: iter(()))
    """The pages that it lists. Reading them never raises, and sets `error` instead."""
    children: list[RawEntry] = field(default_factory=list)
    """The files that it names, if it is an index."""
    is_index: bool = False
    complete: bool = False
    error: Diagnostic | None = None
    count: int = 0
    size: int = 0
    digests: list[str] = field(default_factory=list)
    """The digest of the file as stored, followed by that of each decompressed layer."""
    redirected_to: str = ""
    retried: str = ""


def crawl(
    place: Location, starts: list[str], unread: Collection[str] = ()
) -> Iterator[SitemapFile]:
    """Yield these sitemaps or indexes, and then each file of the place that the indexes name."""
    starts, parser = list(dict.fromkeys(starts)), Parser()
    named: list[str] = []
    for file in _read_files(place, starts, parser, may_be_index=True):
        yield file
        deque(file.entries, maxlen=0)
        named += children_of(file, place)
    wanted = [url for url in dict.fromkeys(named) if url not in starts and url not in unread]
    yield from _read_files(place, wanted, parser, may_be_index=False)


def children_of(index: SitemapFile, place: Location) -> list[str]:
    urls = (exact_url(child.loc) or "" for child in index.children if index.complete)
    return [url for url in dict.fromkeys(urls) if url.startswith(f"{place.base_url}/")]


def _read_files(
    place: Location, urls: list[str], parser: Parser, may_be_index: bool
) -> Iterator[SitemapFile]:
    with progress("Reading sitemaps", len(urls), "file") as advance:
        for url, opener in zip_longest(urls, place.open_all(urls)):
            yield read_sitemap(url, opener, parser, may_be_index) if opener else SitemapFile(url)
            advance(1)


def read_sitemap(
    url: str, opener: Opener, parser: Parser, may_be_index: bool = False
) -> SitemapFile:
    file = SitemapFile(url)
    file.entries = _entries(file, opener, parser, may_be_index)
    return file


def _entries(
    file: SitemapFile, opener: Opener, parser: Parser, may_be_index: bool
) -> Iterator[RawEntry]:
    try:
        with opener() as (stream, file.redirected_to, file.retried):
            layers = unpack(stream, limits.FILE_BYTES)
        file.size = len(layers[-1])
        is_index, entries = parser.parse(layers[-1])
        if is_index and not may_be_index:
            raise UnreadableFile(Kind.NESTED_INDEX)
        for file.count, entry in enumerate(entries, 1):
            if is_index:
                file.children.append(entry)
            else:
                yield entry
        file.is_index, file.digests, file.complete = is_index, digests_of(layers), True
    except UnreadableFile as error:
        file.error = error.finding


@contextmanager
def open_file(path: str) -> Iterator[Body]:
    if not os.path.isfile(path):
        raise UnreadableFile(Kind.MISSING)
    try:
        with open(path, "rb") as stream:
            yield Body(stream)
    except OSError as error:
        raise UnreadableFile(Kind.UNREADABLE, error.strerror or str(error)) from None


_MARK = re.compile(re.escape(MARK_START).encode() + rb"(\S+) -->")
_START = 4096
_CHUNK = 1 << 18


class Document(NamedTuple):
    name: str
    """The path or URL that messages give."""
    size: int
    open: Callable[[], AbstractContextManager[Body]]

    @classmethod
    def on_disk(cls, name: str, path: str) -> "Document":
        size = os.path.getsize(path) if os.path.isfile(path) else 0
        return cls(name, size, partial(open_file, path))

    @classmethod
    def rendered(cls, name: str, size: int, render: Callable[[], bytes]) -> "Document":
        return cls(name, size, lambda: nullcontext(Body(BytesIO(render()))))

    def rebased(self, base_url: str, other: str) -> "Document":
        """Return the same file with every URL that is under one base moved under another."""

        def moved() -> bytes:
            pattern = re.escape(base_url.encode()) + rb'(?=[/<"])'
            return re.sub(pattern, lambda _: other.encode(), self.data())

        return self.rendered(self.name, len(moved()), moved)

    def data(self) -> bytes:
        with self.open() as body:
            return unpack(body.stream, limits.FILE_BYTES)[-1]

    def start(self) -> bytes:
        with self.open() as body:
            start = body.stream.read(_START)
        return self.data()[:_START] if start.startswith(b"\x1f\x8b") else start

    def mark(self) -> str:
        """Return the name in the file's mark, or nothing if another tool wrote it."""
        found = _MARK.search(self.start())
        return found[1].decode(errors="replace") if found else ""

    def equals(self, other: "Document") -> bool:
        """Compare bytes. Two files that are cut short are not equal, so that both are reported."""
        with self.open() as one, other.open() as two:
            first = last = b""
            while chunk := one.stream.read(_CHUNK):
                if chunk != two.stream.read(_CHUNK):
                    return False
                first, last = first or chunk[:2], last[-256:] + chunk[-256:]
        return first == b"\x1f\x8b" or b"urlset>" in last[-256:]


def is_sitemap(path: str) -> bool:
    with suppress(UnreadableFile):
        return bool(re.search(rb"<urlset|<sitemapindex", Document.on_disk(path, path).start()))
    return False
