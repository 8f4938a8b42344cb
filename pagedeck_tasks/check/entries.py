"""Checks the entries of one file, by the rules that need no other file."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from pagedeck_tasks.base.dates import AHEAD, moment_of
from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.languages import X_DEFAULT, is_tag, normalize_tag
from pagedeck_tasks.base.urls import exact_url
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.check.links import LinkSets, Listing
from pagedeck_tasks.check.values import media_faults
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.protocol.robots import RobotsTxt
from pagedeck_tasks.read.crawl import SitemapFile
from pagedeck_tasks.read.parser import RawEntry

_SUPPORTED_BY_GOOGLE = re.compile("[a-z]{2}(?:-[A-Z][a-z]{3})?(?:-[A-Z]{2})?")


class Host(NamedTuple):
    origin: str
    robots: RobotsTxt


class EntryChecks:
    """A new rule may also need a test in `BulkReader`, which skips these checks."""

    def __init__(self, findings: Findings, host: Host, link_sets: LinkSets) -> None:
        self._findings, self._host, self._link_sets = findings, host, link_sets
        self._now = datetime.now(UTC)

    def check(self, file: SitemapFile, name: str) -> list[Listing]:
        """Read a file's entries, and return those that have a valid URL."""
        add, listings, tags = self._findings.add, [], None
        for entry in file.entries:
            loc, lastmod, written, media, unusable = entry
            if lastmod is not None:
                self.check_lastmod(entry, name)
            links = self._link_sets[written]
            if links.tags is not tags:
                for kind, detail in tag_faults(tags := links.tags):
                    add(kind, name, loc, detail)
            is_linked = loc in links.urls
            # A URL that is among its own links has been normalized with them.
            url = loc if is_linked and links.is_exact else exact_url(loc)
            if url is None or len(loc) > limits.URL_LENGTH:
                add(Kind.BAD_LOC, name, loc or "an entry without <loc>")
                continue
            if written and not is_linked and url not in links.urls:
                add(Kind.NO_SELF_LINK, name, loc)
            if self._host.robots.closed and url.startswith(f"{self._host.origin}/"):
                self._check_access(loc, name)
            is_news = self._check_parts(entry, name) if media or unusable else False
            listings.append((url, links, is_news))
        self._check_together(listings, file.url, name)
        return listings

    def check_lastmod(self, entry: RawEntry, file: str) -> None:
        if entry.lastmod is not None and not is_valid_lastmod(entry.lastmod, self._now):
            self._findings.add(Kind.BAD_LASTMOD, file, entry.loc, repr(entry.lastmod))

    def _check_access(self, loc: str, file: str) -> None:
        if not self._host.robots.allows(loc):
            engines = " and ".join(map(str.title, self._host.robots.blocked_for(loc)))
            finding = Diagnostic(file, f"it is closed to {engines}", kind=Kind.BLOCKED, page=loc)
            self._findings.add_grouped(finding, engines)

    def _check_parts(self, entry: RawEntry, file: str) -> bool:
        """Check an entry's unusable elements and media, and return whether it is an article."""
        self._findings.extend(each._replace(place=file, page=entry.loc) for each in entry.findings)
        for kind, detail in media_faults(entry):
            self._findings.add(kind, file, entry.loc, detail)
        return any(kind == "news" for kind, _ in entry.media)

    def _check_together(self, listings: list[Listing], file_url: str, name: str) -> None:
        urls = [url for url, _, _ in listings]
        for kind, url in location_faults(urls, file_url, self._host.origin):
            self._findings.add(kind, name, url)
        if (articles := sum([is_news for _, _, is_news in listings])) > limits.FILE_ARTICLES:
            detail = f"it has {articles:,} articles, and the cap is {limits.FILE_ARTICLES:,}"
            self._findings.add(Kind.BAD_NEWS, name, detail=detail)


def location_faults(urls: list[str], file_url: str, origin: str) -> Iterator[tuple[Kind, str]]:
    """Yield each URL of another host, and the first that is outside the file's folder."""
    root, folder = f"{origin}/", file_url.rpartition("/")[0] + "/"
    outside = [url for url in urls if not url.startswith(folder)]
    yield from ((Kind.OTHER_HOST, url) for url in outside if not url.startswith(root))
    if first := next((url for url in outside if url.startswith(root) and f"{url}/" != folder), ""):
        yield Kind.OUTSIDE_FOLDER, first


def is_valid_lastmod(text: str, now: datetime) -> bool:
    moment = moment_of(text)
    return moment is not None and moment - now <= AHEAD


@lru_cache(maxsize=4096)
def tag_faults(tags: tuple[str, ...]) -> list[tuple[Kind, str]]:
    faults = [fault for tag in tags for fault in _faults_of_tag(tag)]
    if len(set(map(str.lower, tags))) < len(tags):
        faults.append((Kind.BAD_TAG, f"twice among {', '.join(tags)}"))
    return faults


@lru_cache(maxsize=4096)
def _faults_of_tag(tag: str) -> list[tuple[Kind, str]]:
    if tag.lower() == X_DEFAULT:
        return []
    if "_" in tag or not is_tag(normalize_tag(tag)):
        return [(Kind.BAD_TAG, repr(tag))]
    return (
        [] if _SUPPORTED_BY_GOOGLE.fullmatch(normalize_tag(tag)) else [(Kind.UNSUPPORTED_TAG, tag)]
    )
