"""A side is a whole set of sitemaps: those in a folder, under one file, or on a host."""

import os
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from pagedeck_tasks.base import limits
from pagedeck_tasks.base.faults import Fault, Refusal, refusing
from pagedeck_tasks.base.files import read_file
from pagedeck_tasks.base.paths import file_name_of
from pagedeck_tasks.base.robots import READ_BYTES, RobotsTxt
from pagedeck_tasks.base.urls import exact_url, origin_in
from pagedeck_tasks.read.crawl import open_file
from pagedeck_tasks.read.entries import Entry
from pagedeck_tasks.read.options import names_a_file, read_url
from pagedeck_tasks.read.parser import Parser, Problem, Unreadable, unpack
from pagedeck_tasks.read.server import Servers

_SITEMAP_NAME = re.compile(r"(?:^|[._-])sitemap.*\.xml(?:\.gz)?$|^sitemap\.txt$")
_USUAL_NAMES = ("sitemap.xml", "sitemap_index.xml", "sitemap-index.xml")
_START = 4096


class SideFile(NamedTuple):
    name: str
    """Messages call the file by this path or URL."""
    path: str
    """Its bytes lie here, as they came."""

    def data(self, most: int = limits.FILE_BYTES) -> bytes:
        with open_file(self.path) as body:
            return unpack(body.stream, most)[-1]

    def start(self) -> bytes:
        with open_file(self.path) as body:
            is_packed = body.stream.read(2) == b"\x1f\x8b"
        return self.data()[:_START] if is_packed else self.data(_START)


@dataclass
class Side:
    """Sides are gathered without parsing anything but indexes."""

    servers: Servers
    scratch: str
    """Files from a server are kept in this folder."""
    skipped: Collection[str] = ()
    """An index may name these URLs, which are not part of the side."""
    files: list[SideFile] = field(default_factory=list)
    unread: list[Fault] = field(default_factory=list)

    def add(self, place: str) -> None:
        """Add a folder, a file or a URL."""
        if re.match("https?://", place, re.IGNORECASE):
            url = read_url(place.rpartition("@")[2], place)
            self.add_host(url, [url] if names_a_file(url) else [])
        elif os.path.isdir(place):
            with refusing("read", place):
                self._add_folder(place)
        elif os.path.exists(place):
            self.add_file(place, os.path.dirname(place))
        else:
            raise Refusal(
                Fault(place, "is no folder, file or URL", "Give one that holds sitemaps.")
            )

    def add_file(self, path: str, top: str) -> list[str]:
        """Add a sitemap, or what an index names within the folder `top`, and return their paths."""
        file, paths = SideFile(path, path), [path]
        with self.reading(path):
            if (children := self._children(file)) is not None:
                paths = [_local_path(url, os.path.dirname(path), top) for url in children]
        self.files += [SideFile(each, each) for each in paths]
        return paths

    def add_host(self, url: str, own: list[str]) -> None:
        """Add `own` if it is there, else what robots.txt names under `url`, else a usual name."""
        if self._fetch(own, may_be_absent=not names_a_file(url)) or names_a_file(url):
            return
        robots, folder = b"", url.rstrip("/")
        with self.reading(f"{origin_in(url)}/robots.txt"):
            robots = self.servers[origin_in(url)].robots() or b""
        named = (exact_url(line) or "" for line in RobotsTxt(robots).sitemaps)
        others = [u for u in named if u.startswith(f"{folder}/") and u not in (*own, *self.skipped)]
        if not self._fetch(others, may_be_absent=False):
            usual = (f"{folder}/{name}" for name in _USUAL_NAMES)
            any(self._fetch([each], may_be_absent=True) for each in usual if each not in own)

    def reading(self, name: str) -> AbstractContextManager[None]:
        return _noting(self.unread, name)

    def _add_folder(self, top: str) -> None:
        """Take the indexes. A loose sitemap counts if there is none, or if robots.txt names it."""
        found = [SideFile(path, path) for path in _sitemap_paths(top)]
        starts = {}
        for file in found:
            with self.reading(file.name):
                starts[file.path] = file.start()
        indexes = [path for path, start in starts.items() if b"sitemapindex" in start]
        taken = {*indexes, *(each for path in indexes for each in self.add_file(path, top))}
        robots = RobotsTxt(read_file(os.path.join(top, "robots.txt"), READ_BYTES) or b"")
        named = [_local_path(url, top, top) for url in robots.sitemaps]
        for path in dict.fromkeys([*starts, *filter(os.path.isfile, named)]):
            # A file that is neither kind may be an index that was cut short.
            if path not in taken and (
                path in named or not indexes or b"urlset" not in starts[path]
            ):
                self.add_file(path, top)

    def _fetch(self, urls: list[str], may_be_absent: bool, may_be_index: bool = True) -> bool:
        """Fetch files of one host, and tell whether there was anything at those addresses."""
        if not urls:
            return False
        origin, absent = origin_in(urls[0]), 0
        children: list[str] = []
        openers = self.servers[origin].open_all(urls)
        for url in urls:
            with self.reading(url):
                if (opener := next(openers, None)) is None:
                    raise Unreadable(Problem.UNREADABLE, "the budget ran out")
                try:
                    with (
                        opener() as body,
                        NamedTemporaryFile(dir=self.scratch, delete=False) as copy,
                    ):
                        shutil.copyfileobj(body.stream, copy, limits.MIB)
                except Unreadable as error:
                    if not (may_be_absent and error.problem is Problem.MISSING):
                        raise
                    absent += 1
                    continue
                file = SideFile(url, copy.name)
                named = self._children(file) if may_be_index else None
                self.files += [file] if named is None else []
                children += named or ()
        here = [url for url in dict.fromkeys(children) if url.startswith(f"{origin}/")]
        for url in sorted(set(children).difference(here)):
            self.unread.append(_unread(url, "it is not on the host of its index"))
        self._fetch(here, may_be_absent=False, may_be_index=False)
        return absent < len(urls)

    def _children(self, file: SideFile) -> list[str] | None:
        """Return the URLs that an index names, or None if the file is no index."""
        if b"sitemapindex" not in file.start().replace(b"\0", b""):
            return None
        is_index, entries = Parser().parse(file.data())
        urls = [exact_url(entry.loc) or entry.loc for entry in entries]
        return [url for url in urls if url not in self.skipped] if is_index else None


def entries_in(data: bytes, parser: Parser) -> Iterator[Entry]:
    is_index, entries = parser.parse(data)
    if is_index:
        raise Unreadable(Problem.NESTED_INDEX)
    return entries


@contextmanager
def _noting(unread: list[Fault], name: str) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        problem = error.problem.name.lower().replace("_", "-")
        unread.append(_unread(name, f"{problem}: {error.detail}" if error.detail else problem))


def _unread(name: str, cause: str) -> Fault:
    problem = f"was not read in full ({ascii(cause)[1:-1]})"
    return Fault(ascii(name)[1:-1], problem, "Mend that first: its URLs would look removed.")


def _sitemap_paths(top: str) -> Iterator[str]:
    for folder, inner, names in os.walk(top):
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        for name in sorted(name for name in names if name.endswith((".xml", ".xml.gz", ".txt"))):
            path = os.path.join(folder, name)
            if _SITEMAP_NAME.search(name) or re.search(
                rb"<urlset|<sitemapindex", read_file(path, _START) or b""
            ):
                yield path


def _local_path(url: str, beside: str, top: str) -> str:
    """The base URL is not known, so the longest ending of the URL that is a file is taken."""
    parts = [part for part in file_name_of(url.partition("?")[0]).split("/")[3:] if part != ".."]
    paths = (
        os.path.join(folder, *parts[at:]) for at in range(len(parts)) for folder in (beside, top)
    )
    return next(filter(os.path.isfile, paths), os.path.join(beside, *parts))
