"""Checks one host's files, whether they were read from a folder or from a server."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from pagedeck_tasks.base.urls import exact_url
from pagedeck_tasks.check.entries import CrawledHost, EntryChecks
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.check.links import Catalog, LinkSets
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.publish.records import Row
from pagedeck_tasks.read.crawl import Location, SitemapFile, crawl


class Reading(NamedTuple):
    """How far one file was read. The fields have the names that an audit's JSON gives them."""

    url: str
    status: str
    raw: int = 0
    unique: int = 0
    bytes: int = 0
    complete: bool = False


class ExpectedFiles(NamedTuple):
    """What the site's own index should name, as far as that is known."""

    rows: Mapping[str, Row] | None = None
    external: Collection[str] = ()
    dates: Mapping[str, str] | None = None


class FileChecks:
    def __init__(
        self, findings: Findings, host: CrawledHost, place: Location, link_sets: LinkSets
    ) -> None:
        self.readings: dict[str, Reading] = {}
        self.digests: dict[str, list[str]] = {}
        self.sitemaps: list[Reading] = []
        self.host, self.place = host, place
        self.before_reading: Callable[[SitemapFile, str], None] = lambda _file, _start: None
        """Receives each file with its index, and may wrap the file's `entries`."""
        self._entries, self._findings = EntryChecks(findings, host, link_sets), findings
        self._indexes: dict[str, SitemapFile] = {}

    @property
    def complete(self) -> bool:
        return all(reading.complete for reading in self.readings.values())

    @property
    def own_index(self) -> str | None:
        """The URL of the first file that was read, if that is an index."""
        return next((url for url in list(self.readings)[:1] if url in self._indexes), None)

    def inspect(
        self, start: str, built: ExpectedFiles, catalog: Catalog, is_guess: bool = False
    ) -> None:
        """Check an index or a sitemap, and all that it names. A guessed file need not exist."""
        for file in crawl(self.place, [start], set(self.readings)):
            name = self.place.name_of(file.url)
            catalog.found_through[name] = file.url if file.url in built.external else start
            self.before_reading(file, catalog.found_through[name])
            listings = self._entries.check(file, name)
            if is_guess and file.url == start and file.error and not file.count:
                return
            self.record(file, catalog.add(name, listings), built)

    def record(self, file: SitemapFile, unique: int, built: ExpectedFiles) -> None:
        """Check a file whose entries have been checked."""
        status = self._status(file, self.place.name_of(file.url), built)
        reading = Reading(file.url, status, file.count, unique, file.size, file.complete)
        self.readings[file.url], self.digests[file.url] = reading, file.digests
        if file.is_index:
            self._indexes[file.url] = file
        else:
            self.sitemaps.append(reading)

    def reconcile(self, start: str, built: ExpectedFiles) -> None:
        """Compare the site's own index with what it should name."""
        if start not in self.readings or not self.readings[start].complete:
            return
        children = self._indexes[start].children if start in self._indexes else []
        named = {exact_url(child.loc): child.lastmod for child in children} | {start: None}
        name = self.place.name_of(start)
        for url in sorted({*(built.rows or ()), *built.external} - named.keys()):
            self._findings.add(Kind.NOT_IN_INDEX, name, url)
        for url, date in (built.dates or {}).items():
            is_sound = url in self.readings and self.readings[url].status == "ok"
            if is_sound and url in named and (named[url] or "") != date:
                detail = f"it is dated {named[url] or 'none'}, and in this build {date or 'none'}"
                self._findings.add(Kind.STALE, name, url, detail)

    def _status(self, file: SitemapFile, name: str, built: ExpectedFiles) -> str:
        add = self._findings.add
        if file.redirected_to:
            add(Kind.REDIRECT, name, detail=f"to {file.redirected_to}")
        if file.retried:
            add(Kind.RETRIED, name, detail=file.retried)
        if file.error:
            self._findings.extend([file.error._replace(place=name)])
            return str(file.error.kind)
        if not file.complete:
            return "unread"
        if file.is_index:
            self._check_index(file, name, built)
            return "ok"
        # A news sitemap may be empty when there is no news.
        if not file.count and "news" not in file.url.rpartition("/")[2]:
            add(Kind.EMPTY, name)
        if built.rows is None or file.url in built.external:
            return "ok"
        if how := _difference(built.rows.get(file.url), file):
            add(Kind.STALE, name, detail=how)
            return Kind.STALE.value
        return "ok"

    def _check_index(self, index: SitemapFile, name: str, built: ExpectedFiles) -> None:
        add, seen = self._findings.add, set[str]()
        if not index.children:
            add(Kind.NOT_IN_INDEX, name, detail="it names none")
        for child in index.children:
            self._entries.check_lastmod(child, name)
            url = exact_url(child.loc) or ""
            self._findings.extend(e._replace(place=name, page=child.loc) for e in child.findings)
            if url in seen:
                add(Kind.REPEATED, name, child.loc)
            elif url == index.url:
                add(Kind.NESTED_INDEX, name, detail="it names itself")
            elif url.startswith(f"{self.place.base_url}/") or url in built.external:
                seen.add(url)
            else:
                kind = Kind.FOREIGN_CHILD if url else Kind.BAD_LOC
                self.readings[child.loc] = Reading(child.loc, kind.value)
                self.sitemaps.append(self.readings[child.loc])
                add(kind, name, child.loc)


def _difference(row: Row | None, file: SitemapFile) -> str:
    """Describe how a file differs from its row in the manifest, if it does."""
    if row is None:
        return "the manifest has no such file"
    if (row["entries"], row["bytes"]) != (file.count, file.size):
        return (
            f"it has {file.count:,} entries in {file.size:,} bytes, "
            f"not {row['entries']:,} in {row['bytes']:,}"
        )
    return "" if row["blake3"] in file.digests else "it has the right size, but other bytes"
