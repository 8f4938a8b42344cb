"""The rules for entries: each on its own as it streams by, and their links once all are in."""

import re
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from pagedeck_tasks import limits
from pagedeck_tasks.config.tags import is_tag, spell_tag
from pagedeck_tasks.dates import AHEAD
from pagedeck_tasks.pages.links import X_DEFAULT
from pagedeck_tasks.urls import spell_url, split_url
from pagedeck_tasks.verify.findings import Findings, Kind
from pagedeck_tasks.verify.reader import Entry

_W3C_DATE = re.compile(
    r"(\d{4})(?:-(\d\d)(?:-(\d\d)(T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d))?)?)?", re.ASCII
)
_GOOGLE_TAKES = re.compile("[a-z]{2}(?:-[A-Z][a-z]{3})?(?:-[A-Z]{2})?")


class Host(NamedTuple):
    origin: str
    allows: Callable[[str], bool]
    """By its robots.txt."""


class LinkSet:
    """Shared by all entries that give the same links, as a page's versions should."""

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
        """By spelled URL."""
        self._findings = findings
        self._latest = datetime.now(UTC) + AHEAD
        self._sets: dict[tuple[str, ...], LinkSet] = {}
        self._tag_lists: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._tags: set[str] = {X_DEFAULT}
        self._texts: dict[str, str] = {}

    def add(self, entry: Entry, file: str, host: Host) -> str | None:
        """Judge an entry, and give its spelled URL if it is listed for the first time."""
        add, parts = self._findings.add, split_url(entry.loc)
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
                self._findings.add(Kind.BAD_LASTMOD, file, entry.loc, repr(entry.lastmod))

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
                    self._findings.add(Kind.UNLISTED_LINK, file, url, f"{tag}: {target!r}")
                    agreed = False
                elif other and other.links is not links:
                    agreed = False
                    if url not in other.links.urls and tag != X_DEFAULT:
                        self._findings.add(Kind.NOT_RETURNED, file, url, f"{tag}: {target}")
            if agreed:
                sound.add(links)

    def _new_set(self, entry: Entry, file: str) -> LinkSet:
        written = tuple(map(self._shared, entry.links))
        urls = tuple(self._shared(spell_url(url) or url) for url in written[1::2])
        tags = self._tag_lists.get(written[::2]) or self._new_tags(written[::2], file, entry.loc)
        links = self._sets[written] = LinkSet(tags, urls)
        return links

    def _new_tags(self, written: tuple[str, ...], file: str, page: str) -> tuple[str, ...]:
        """Judge a list of tags where it is first met, and give it in lower case."""
        tags = self._tag_lists[written] = tuple(tag.lower() for tag in written)
        if len(set(tags)) < len(tags):
            self._findings.add(Kind.BAD_TAG, file, page, f"twice among {', '.join(written)}")
        for tag in written:
            if tag.lower() in self._tags:
                continue
            self._tags.add(tag.lower())
            if "_" in tag or not is_tag(spell_tag(tag)):
                self._findings.add(Kind.BAD_TAG, file, page, repr(tag))
            elif not _GOOGLE_TAKES.fullmatch(spell_tag(tag)):
                self._findings.add(Kind.UNSUPPORTED_TAG, file, page, tag)
        return tags

    def _shared(self, text: str) -> str:
        """One copy of a URL, however many sets name it."""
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
