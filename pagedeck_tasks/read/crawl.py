"""One reader serves folders and servers alike: it follows indexes, and yields files and entries."""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from typing import IO, NamedTuple, Protocol

from pagedeck_tasks.base.paths import file_name_of
from pagedeck_tasks.base.terminal import progress
from pagedeck_tasks.base.urls import normalize_url
from pagedeck_tasks.config.model import file_in
from pagedeck_tasks.read.parser import Document, Entry, Problem, Unreadable


class Body(NamedTuple):
    """These are a file's bytes, with any detour that it took to get them."""

    stream: IO[bytes]
    redirected_to: str = ""
    retried: str = ""


Opener = Callable[[], AbstractContextManager[Body]]


class Place(Protocol):
    """A place is a folder or a server that holds the files under `base_url`."""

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
        return [partial(_open_file, os.path.join(self.root, self.name_of(url))) for url in urls]

    def name_of(self, url: str) -> str:
        return file_in(self.folder, file_name_of(url.removeprefix(f"{self.base_url}/")))


@dataclass
class SitemapFile:
    """This is a sitemap or an index. Its fields are filled in while `entries` is consumed."""

    url: str
    entries: Iterator[Entry] = field(default_factory=lambda: iter(()))
    """These are the pages that it lists. Reading them never raises, and sets `error` instead."""
    children: list[Entry] = field(default_factory=list)
    """These are the files that it names, if it is an index."""
    is_index: bool = False
    complete: bool = False
    error: Unreadable | None = None
    count: int = 0
    size: int = 0
    digests: set[str] = field(default_factory=set)
    redirected_to: str = ""
    retried: str = ""


def crawl(place: Place, starts: list[str], unread: Collection[str] = ()) -> Iterator[SitemapFile]:
    """Yield these sitemaps or indexes, and then each file of the place that the indexes name."""
    starts = list(dict.fromkeys(starts))
    named: list[str] = []
    for file in _read_all(place, starts, may_be_index=True):
        yield file
        deque(file.entries, maxlen=0)
        for child in file.children if file.complete else ():
            url = normalize_url(child.loc) or ""
            if url.startswith(f"{place.base_url}/") and url not in starts and url not in unread:
                named.append(url)
    yield from _read_all(place, list(dict.fromkeys(named)), may_be_index=False)


def _read_all(place: Place, urls: list[str], may_be_index: bool) -> Iterator[SitemapFile]:
    with progress("Reading sitemaps", len(urls), "file") as advance:
        for url, opener in zip_longest(urls, place.open_all(urls)):
            file = SitemapFile(url)
            if opener:
                file.entries = _entries(file, opener, may_be_index)
            yield file
            advance(1)


def _entries(file: SitemapFile, opener: Opener, may_be_index: bool) -> Iterator[Entry]:
    try:
        with opener() as (stream, file.redirected_to, file.retried):
            document = Document(stream)
            for entry in document.entries():
                file.count, file.size = file.count + 1, document.size
                if not document.is_index:
                    yield entry
                elif may_be_index:
                    file.children.append(entry)
                else:
                    break
        if document.is_index and not may_be_index:
            raise Unreadable(Problem.NESTED_INDEX)
        file.is_index, file.size, file.digests = document.is_index, document.size, document.digests
        file.complete = True
    except Unreadable as error:
        file.error = error


@contextmanager
def _open_file(path: str) -> Iterator[Body]:
    if not os.path.isfile(path):
        raise Unreadable(Problem.MISSING)
    try:
        with open(path, "rb") as stream:
            yield Body(stream)
    except OSError as error:
        raise Unreadable(Problem.UNREADABLE, error.strerror or str(error)) from None
