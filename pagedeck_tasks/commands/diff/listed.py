"""Most of two sides is the same bytes. Only the entries that are not get parsed."""

import os
import re
import sys
from collections.abc import Iterator
from html import unescape
from itertools import compress
from typing import NamedTuple

from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.base.urls import are_exact, exact_url
from pagedeck_tasks.base.workers import in_threads
from pagedeck_tasks.config.names import is_news_file, locale_in, shard_in
from pagedeck_tasks.plan.xml import MARK_START
from pagedeck_tasks.read.entries import Entry
from pagedeck_tasks.read.parser import Parser
from pagedeck_tasks.read.sides import Side, SideFile, entries_in

_MARK = re.compile(re.escape(MARK_START).encode() + rb"(\S+) -->")
_LOC = re.compile(rb"<loc>\s*(?:<!\[CDATA\[)?([^<\s]*?)(?:\]\]>)?\s*</loc>")


class Listed(NamedTuple):
    """This is what a side says of one URL."""

    locale: str
    lastmod: str
    links: str
    """Each line has a tag and a URL. A page's versions share this one text."""
    media: int
    """Two URLs have the same number if they have the same images and videos."""


def links_by_tag(links: str) -> dict[str, str]:
    return dict(line.split(" ", 1) for line in links.splitlines())


class _Pieces(NamedTuple):
    start: bytes
    entries: list[bytes]
    end: bytes


class Reader:
    """This reads one side, and remembers which of its files it has not parsed whole."""

    def __init__(self, side: Side) -> None:
        self.side = side
        self.listed: dict[str, Listed] = {}
        self.marks: dict[SideFile, str] = {}
        """Each file maps to the name in its mark, or to nothing if another tool wrote it."""
        self._links: dict[tuple[str, ...], str] = {}
        for file in dict.fromkeys(side.files):
            with side.reading(file.name):
                mark = _MARK.search(file.start())
                name = mark[1].decode(errors="replace") if mark else ""
                # Our news sitemaps only repeat entries of the others.
                self.marks |= {} if is_news_file(name) else {file: name}

    def hashes(self, files: list[SideFile]) -> set[int]:
        found: set[int] = set()
        for file in files:
            with self.side.reading(file.name):
                found.update(map(hash, _pieces(file.data()).entries))
        return found

    def parse(self, files: list[SideFile], known: set[int]) -> set[int]:
        """Parse the entries whose bytes are not known, and return the hashes of all."""
        found, parser = set[int](), Parser(memory=16 << 20)
        for file in sorted(files, key=lambda file: shard_in(self.marks[file])):
            with self.side.reading(file.name):
                start, entries, end = _pieces(file.data())
                found.update(map(hash, entries))
                unknown = (each for each in entries if hash(each) not in known)
                code = locale_in(self.marks[file]) or ""
                for entry in entries_in(b"<url>".join([start, *unknown]) + end, parser):
                    self._add(entry, code)
        self._links.clear()
        return found

    def all_urls(self) -> Iterator[tuple[str, str, bool]]:
        """Yield every URL, with its file's locale and whether it has links, without parsing."""
        for file, mark in self.marks.items():
            start, entries, _ = _pieces(file.data())
            code = locale_in(mark) or ""
            for entry in entries:
                if loc := _LOC.search(entry):
                    url = loc[1].decode(errors="replace")
                    url = unescape(url) if "&" in url else url
                    yield exact_url(url) or url, code, b"hreflang" in entry
            for each in entries_in(start, Parser()) if not entries else ():
                yield exact_url(each.loc) or each.loc, code, bool(each.links)

    def _add(self, entry: Entry, code: str) -> None:
        url = sys.intern(entry.loc if are_exact([entry.loc]) else exact_url(entry.loc) or entry.loc)
        if (links := self._links.get(entry.links)) is None:
            tags, hrefs = entry.links[::2], entry.links[1::2]
            hrefs = hrefs if are_exact(hrefs) else tuple(exact_url(h) or repr(h) for h in hrefs)
            pairs = sorted(
                f"{''.join(t.lower().split())} {h}" for t, h in zip(tags, hrefs, strict=True)
            )
            if len(self._links) > 20_000:
                self._links.clear()
            links = self._links[entry.links] = sys.intern("\n".join(pairs))
        pairs_as_written = zip(entry.links[::2], entry.links[1::2], strict=True)
        own = (tag for tag, href in pairs_as_written if href == entry.loc and tag != X_DEFAULT)
        media = tuple(medium for medium in entry.media if medium[0] != "news")
        listed = Listed(
            code or sys.intern(next(own, "")),
            sys.intern(entry.lastmod or ""),
            links,
            hash(media) if media else 0,
        )
        # A URL that is listed twice, as in a news sitemap, has all that either entry says.
        if first := self.listed.get(url):
            listed = Listed._make(one or other for one, other in zip(first, listed, strict=True))
        self.listed[url] = listed


def read_differing(old: Side, new: Side) -> tuple[Reader, Reader]:
    """Leave in each reader's `listed` the entries that the other side lacks in that very form."""
    before, after = Reader(old), Reader(new)
    same = _equal_files(before, after)
    old_files, new_files = (
        [file for file in each.marks if file not in same] for each in (before, after)
    )
    before.parse(old_files, after.parse(new_files, before.hashes(old_files)))
    for one, other in ((before, after), (after, before)):
        # Another tool may list a URL twice, and so also in an entry that was not parsed.
        only = one.listed.keys() - other.listed.keys()
        if only and not all(other.marks.values()) and not other.side.unread:
            for url in only.intersection(url for url, *_ in other.all_urls()):
                del one.listed[url]
    return before, after


def _equal_files(before: Reader, after: Reader) -> set[SideFile]:
    def by_looks(reader: Reader) -> dict[tuple[str, int, str], SideFile]:
        marks = reader.marks.items()
        return {(os.path.basename(f.name), os.path.getsize(f.path), mark): f for f, mark in marks}

    old, new = by_looks(before), by_looks(after)
    pairs = [(old[looks], new[looks]) for looks in old.keys() & new.keys()]
    equal = compress(pairs, in_threads("Comparing", _are_equal, pairs))
    return {file for pair in equal for file in pair}


def _are_equal(pair: tuple[SideFile, SideFile]) -> bool:
    """Equal files need no parsing, unless they do not even end as sitemaps do."""
    with open(pair[0].path, "rb") as one, open(pair[1].path, "rb") as other:
        is_packed, last = one.peek(2).startswith(b"\x1f\x8b"), b""
        while chunk := one.read(1 << 18):
            if chunk != other.read(1 << 18):
                return False
            last = last[-256:] + chunk[-256:]
    return is_packed or b"urlset>" in last[-256:]


def _pieces(data: bytes) -> _Pieces:
    """Cut a urlset into its entries. Any file that cannot safely be cut is all `start`."""
    start, *entries = data.split(b"<url>")
    if not entries or data.find(b"<!--", len(start)) >= 0 or b"</urlset" not in entries[-1]:
        return _Pieces(data, [], b"")
    entries[-1], tag, end = entries[-1].rpartition(b"</urlset")
    if not all(each.rstrip().endswith(b"</url>") for each in entries):
        return _Pieces(data, [], b"")
    return _Pieces(start, entries, tag + end)
