"""Each entry is judged as it streams by, and their links are judged once all are in."""

import re
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from pagedeck_tasks.base import limits
from pagedeck_tasks.base.dates import AHEAD
from pagedeck_tasks.base.kinds import Kind
from pagedeck_tasks.base.languages import X_DEFAULT, is_tag, normalize_tag
from pagedeck_tasks.base.urls import normalize_url, split_url
from pagedeck_tasks.judge.findings import Findings
from pagedeck_tasks.read.parser import Entry

_W3C_DATE = re.compile(
    r"(\d{4})(?:-(\d\d)(?:-(\d\d)(T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d))?)?)?", re.ASCII
)
_GOOGLE_TAKES = re.compile("[a-z]{2}(?:-[A-Z][a-z]{3})?(?:-[A-Z]{2})?")


class Host(NamedTuple):
    origin: str
    allows: Callable[[str], bool]
    """This tells whether the host's robots.txt lets crawlers fetch a URL."""


class LinkSet:
    """All entries that give the same links share one set, as a page's versions should."""

    __slots__ = ("tags", "urls")

    def __init__(self, tags: tuple[str, ...], urls: tuple[str, ...]) -> None:
        self.tags = tags
        self.urls = urls

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return zip(self.tags, self.urls, strict=True)


class Listed(NamedTuple):
    file: str
    links: LinkSet


class Entries:
    def __init__(self, findings: Findings) -> None:
        self.listed: dict[str, Listed] = {}
        self.findings = findings
        self._latest = datetime.now(UTC) + AHEAD
        self._sets: dict[tuple[str, ...], LinkSet] = {}
        self._tag_lists: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._tags: set[str] = {X_DEFAULT}
        self._texts: dict[str, str] = {}

    def add(self, entry: Entry, file: str, host: Host) -> str | None:
        """Judge an entry, and return its normalized URL if it is listed for the first time."""
        add, parts = self.findings.add, split_url(entry.loc)
        self.judge_lastmod(entry, file)
        if parts is None or len(entry.loc) > limits.URL_LENGTH:
            add(Kind.BAD_LOC, file, entry.loc or "an entry without <loc>")
            return None
        url = self._shared("".join(parts))
        if url in self.listed:
            add(Kind.REPEATED, file, entry.loc, f"also in {self.listed[url].file}")
            return None
        if parts[0] != host.origin:
            add(Kind.OTHER_HOST, file, entry.loc)
        elif not host.allows(url):
            add(Kind.BLOCKED, file, entry.loc)
        links = self._sets.get(entry.links) or self._new_set(entry, file)
        if links.urls and url not in links.urls:
            add(Kind.NO_SELF_LINK, file, entry.loc)
        self.listed[url] = Listed(file, links)
        return url

    def judge_lastmod(self, entry: Entry, file: str) -> None:
        if entry.lastmod is not None:
            moment = _moment(entry.lastmod)
            if moment is None or moment > self._latest:
                self.findings.add(Kind.BAD_LASTMOD, file, entry.loc, repr(entry.lastmod))

    def judge_links(self, read_in_full: Collection[str] | None) -> None:
        """A link's target is known to be unlisted only on an origin that was read in full.

        None stands for all origins: the whole site was read, so any other host is not its own.
        """
        sound: set[LinkSet] = set()
        for url, (file, links) in self.listed.items():
            if links in sound and url in links.urls:
                continue
            agreed = True
            for tag, target in links:
                other = self.listed.get(target)
                if other is None and _would_be_seen(target, read_in_full):
                    self.findings.add(Kind.UNLISTED_LINK, file, url, f"{tag}: {target!r}")
                    agreed = False
                elif other and other.links is not links:
                    agreed = False
                    if url not in other.links.urls and tag != X_DEFAULT:
                        self.findings.add(Kind.NOT_RETURNED, file, url, f"{tag}: {target}")
            if agreed:
                sound.add(links)

    def _new_set(self, entry: Entry, file: str) -> LinkSet:
        written = tuple(map(self._shared, entry.links))
        urls = tuple(self._shared(normalize_url(url) or url) for url in written[1::2])
        tags = self._tag_lists.get(written[::2]) or self._new_tags(written[::2], file, entry.loc)
        links = self._sets[written] = LinkSet(tags, urls)
        return links

    def _new_tags(self, written: tuple[str, ...], file: str, page: str) -> tuple[str, ...]:
        """Judge a list of tags where it is first met, and give it in lower case."""
        tags = self._tag_lists[written] = tuple(tag.lower() for tag in written)
        if len(set(tags)) < len(tags):
            self.findings.add(Kind.BAD_TAG, file, page, f"twice among {', '.join(written)}")
        for tag in written:
            if tag.lower() in self._tags:
                continue
            self._tags.add(tag.lower())
            if "_" in tag or not is_tag(normalize_tag(tag)):
                self.findings.add(Kind.BAD_TAG, file, page, repr(tag))
            elif not _GOOGLE_TAKES.fullmatch(normalize_tag(tag)):
                self.findings.add(Kind.UNSUPPORTED_TAG, file, page, tag)
        return tags

    def _shared(self, text: str) -> str:
        """Keep one copy of a URL, however many sets name it."""
        return self._texts.setdefault(text, text)


def _would_be_seen(url: str, origins: Collection[str] | None) -> bool:
    parts = split_url(url)
    return origins is None or parts is None or parts[0] in origins


@lru_cache(maxsize=4096)
def _moment(lastmod: str) -> datetime | None:
    if not (match := _W3C_DATE.fullmatch(lastmod)):
        return None
    year, month, day, time = match.groups()
    try:
        return datetime.fromisoformat(f"{year}-{month or '01'}-{day or '01'}{time or 'T00:00Z'}")
    except ValueError:
        return None
