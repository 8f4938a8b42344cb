"""These are the rules for one host's files, wherever they were read from."""

from collections.abc import Collection
from typing import NamedTuple

from pagedeck_tasks.base.kinds import Kind
from pagedeck_tasks.base.urls import normalize_url
from pagedeck_tasks.judge.entries import Entries, Host
from pagedeck_tasks.judge.findings import Findings
from pagedeck_tasks.publish.records import Row
from pagedeck_tasks.read.crawl import Place, SitemapFile, crawl


class Reading(NamedTuple):
    """This says how far one file was read, under the names that an audit's JSON gives."""

    url: str
    status: str
    raw: int = 0
    unique: int = 0
    bytes: int = 0
    complete: bool = False


class Inspection:
    def __init__(
        self,
        entries: Entries,
        host: Host,
        place: Place,
        manifest: dict[str, Row] | None,
        external: Collection[str] = (),
    ) -> None:
        """`manifest` holds this host's rows by URL, and `external` the other teams' sitemaps."""
        self.readings: dict[str, Reading] = {}
        self.digests: dict[str, set[str]] = {}
        self.sitemaps: list[Reading] = []
        self._findings: Findings = entries.findings
        self._entries = entries
        self._host = host
        self._place = place
        self._manifest = manifest
        self._external = external
        self._named: set[str] = set()

    @property
    def complete(self) -> bool:
        return all(reading.complete for reading in self.readings.values())

    def inspect(self, starts: list[str], unread: Collection[str] = ()) -> None:
        """Judge these indexes or sitemaps, and then all that the indexes name but for `unread`."""
        for file in crawl(self._place, starts, unread):
            name = self._place.name_of(file.url)
            unique = self._judge_entries(file, name)
            status = self._judge_file(file, name)
            reading = Reading(file.url, status, file.count, unique, file.size, file.complete)
            self.readings[file.url], self.digests[file.url] = reading, file.digests
            self.sitemaps += [] if file.is_index else [reading]
        if all(self.readings[url].complete for url in starts):
            for url in sorted({*(self._manifest or ()), *self._external} - self._named):
                self._findings.add(Kind.NOT_IN_INDEX, self._place.name_of(starts[0]), url)

    def _judge_entries(self, file: SitemapFile, name: str) -> int:
        """Return the number of URLs that no earlier entry has listed."""
        unique, folder, outside = 0, file.url.rpartition("/")[0] + "/", ""
        for entry in file.entries:
            if url := self._entries.add(entry, name, self._host):
                unique += 1
                outside = outside or ("" if f"{url}/".startswith(folder) else url)
        if outside.startswith(f"{self._host.origin}/"):
            self._findings.add(Kind.OUTSIDE_FOLDER, name, outside)
        return unique

    def _judge_file(self, file: SitemapFile, name: str) -> str:
        """Return the file's status, as the JSON of an audit gives it."""
        add = self._findings.add
        if file.redirected_to:
            add(Kind.REDIRECT, name, detail=f"to {file.redirected_to}")
        if file.retried:
            add(Kind.RETRIED, name, detail=file.retried)
        if file.error:
            kind = Kind[file.error.problem.name]
            add(kind, name, detail=file.error.detail)
            return kind.label
        if not file.complete:
            return "unread"
        if file.is_index:
            self._judge_index(file, name)
            return "ok"
        if not file.count:
            add(Kind.EMPTY, name)
        if self._manifest is None or file.url in self._external:
            return "ok"
        if how := _difference(self._manifest.get(file.url), file):
            add(Kind.STALE, name, detail=how)
            return Kind.STALE.label
        return "ok"

    def _judge_index(self, index: SitemapFile, name: str) -> None:
        add, seen = self._findings.add, set[str]()
        if not index.children:
            add(Kind.NOT_IN_INDEX, name, detail="it names none")
        for child in index.children:
            self._entries.judge_lastmod(child, name)
            url = normalize_url(child.loc) or ""
            if url in seen:
                add(Kind.REPEATED, name, child.loc)
            elif url == index.url:
                add(Kind.NESTED_INDEX, name, detail="it names itself")
            elif url.startswith(f"{self._place.base_url}/") or url in self._external:
                seen.add(url)
                self._named.add(url)
            else:
                kind = Kind.FOREIGN_CHILD if url else Kind.BAD_LOC
                self.readings[child.loc] = Reading(child.loc, kind.label)
                self.sitemaps.append(self.readings[child.loc])
                add(kind, name, child.loc)


def _difference(row: Row | None, file: SitemapFile) -> str:
    """Say how a file differs from its row in the manifest, if it does."""
    if row is None:
        return "the manifest has no such file"
    if (row["entries"], row["bytes"]) != (file.count, file.size):
        return (
            f"it has {file.count:,} entries in {file.size:,} bytes, "
            f"not {row['entries']:,} in {row['bytes']:,}"
        )
    return "" if row["blake3"] in file.digests else "it has the right size, but other bytes"
