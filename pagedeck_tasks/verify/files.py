"""The rules for one host's files, wherever their bytes come from."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO, NamedTuple

from pagedeck_tasks.publish.ledger import Row
from pagedeck_tasks.terminal import progress
from pagedeck_tasks.urls import spell_url
from pagedeck_tasks.verify.entries import Entries, Host
from pagedeck_tasks.verify.findings import Findings, Kind
from pagedeck_tasks.verify.reader import Document, Unreadable

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
"""Gives a file's bytes, or raises `Unreadable`."""


class Shelf(NamedTuple):
    """Where files are: on disk, or on a server."""

    root: str
    """The URL under which an index may name files."""
    open_all: Callable[[list[str]], Iterable[Opener]]
    name_of: Callable[[str], str]
    """How findings call the file at a URL."""


@dataclass
class Reading:
    """How far one file was read."""

    url: str
    status: str = "unread"
    raw: int = 0
    unique: int = 0
    bytes: int = 0
    complete: bool = False
    is_index: bool = False


class Inspection:
    def __init__(
        self,
        findings: Findings,
        entries: Entries,
        host: Host,
        shelf: Shelf,
        manifest: dict[str, Row] | None,
    ) -> None:
        """`manifest` holds this host's rows, by URL."""
        self.readings: dict[str, Reading] = {}
        self._findings = findings
        self._entries = entries
        self._host = host
        self._shelf = shelf
        self._manifest = manifest

    @property
    def complete(self) -> bool:
        return all(reading.complete for reading in self.readings.values())

    @property
    def sitemaps(self) -> list[Reading]:
        return [reading for reading in self.readings.values() if not reading.is_index]

    def read(self, starts: list[str]) -> None:
        """Read these indexes or sitemaps, and then all that the indexes name."""
        children = [url for named in self._read_all(starts, True) for url in named]
        for _ in self._read_all(children, False):
            pass
        if all(self.readings[url].complete for url in starts):
            for url in sorted((self._manifest or {}).keys() - self.readings.keys()):
                self._findings.add(Kind.NOT_IN_INDEX, self._shelf.name_of(starts[0]), url)

    def _read_all(self, urls: list[str], top: bool) -> Iterator[list[str]]:
        urls = [url for url in dict.fromkeys(urls) if url not in self.readings]
        self.readings.update((url, Reading(url)) for url in urls)
        with progress("Reading sitemaps", len(urls), "file") as advance:
            for url, opener in zip(urls, self._shelf.open_all(urls), strict=False):
                reading, file = self.readings[url], self._shelf.name_of(url)
                try:
                    with opener() as stream:
                        named = self._read(Document(stream), reading, file, top)
                    yield named
                except Unreadable as problem:
                    kind, detail = problem.args
                    reading.status = kind.label
                    self._findings.add(kind, file, detail=detail)
                advance(1)

    def _read(self, document: Document, reading: Reading, file: str, top: bool) -> list[str]:
        named: list[str] = []
        folder, outside = reading.url.rpartition("/")[0] + "/", ""
        for entry in document.entries():
            reading.raw, reading.bytes = reading.raw + 1, document.size
            if document.is_index and not top:
                break
            if document.is_index:
                self._entries.judge_lastmod(entry, file)
                named.append(entry.loc)
            elif url := self._entries.add(entry, file, self._host):
                reading.unique += 1
                outside = outside or ("" if f"{url}/".startswith(folder) else url)
        if document.is_index and not top:
            raise Unreadable(Kind.NESTED_INDEX, "")
        reading.status, reading.bytes, reading.complete = "ok", document.size, True
        reading.is_index = document.is_index
        if not reading.raw:
            kind = Kind.NOT_IN_INDEX if document.is_index else Kind.EMPTY
            self._findings.add(kind, file, detail="it names none" if document.is_index else "")
        if outside.startswith(f"{self._host.origin}/"):
            self._findings.add(Kind.OUTSIDE_FOLDER, file, outside)
        if self._manifest is not None and not document.is_index:
            self._reconcile(self._manifest.get(reading.url), reading, document, file)
        return list(self._children(named, reading.url, file))

    def _children(self, locs: list[str], index: str, file: str) -> Iterator[str]:
        seen = set()
        for loc in locs:
            url = spell_url(loc) or ""
            if url in seen:
                self._findings.add(Kind.REPEATED, file, loc)
            elif url == index:
                self._findings.add(Kind.NESTED_INDEX, file, detail="it names itself")
            elif url.startswith(f"{self._shelf.root}/"):
                seen.add(url)
                yield url
            else:
                kind = Kind.FOREIGN_CHILD if url else Kind.BAD_LOC
                self.readings[loc] = Reading(loc, kind.label)
                self._findings.add(kind, file, loc)

    def _reconcile(self, row: Row | None, reading: Reading, document: Document, file: str) -> None:
        if row is None:
            detail = "the manifest has no such file"
        elif (row["entries"], row["bytes"]) != (reading.raw, reading.bytes):
            detail = (
                f"it has {reading.raw:,} entries in {reading.bytes:,} bytes, "
                f"not {row['entries']:,} in {row['bytes']:,}"
            )
        elif row["blake3"] not in document.digests:
            detail = "it has the right size, but other bytes"
        else:
            return
        reading.status = Kind.STALE.label
        self._findings.add(Kind.STALE, file, detail=detail)
