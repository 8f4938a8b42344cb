"""Each entry is judged as it streams by, and their links are judged once all are in."""

import re
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from pagedeck_tasks.base import limits
from pagedeck_tasks.base.dates import AHEAD
from pagedeck_tasks.base.kinds import Kind
from pagedeck_tasks.base.languages import X_DEFAULT, is_tag, normalize_tag
from pagedeck_tasks.base.robots import RobotsTxt
from pagedeck_tasks.base.urls import are_exact, exact_url, origin_in
from pagedeck_tasks.judge.findings import Findings
from pagedeck_tasks.judge.values import media_faults, moment_of
from pagedeck_tasks.read.entries import Entry

_GOOGLE_TAKES = re.compile("[a-z]{2}(?:-[A-Z][a-z]{3})?(?:-[A-Z]{2})?")
_FLAWS = {"link": Kind.BAD_LINK, "loc": Kind.BAD_LOC, "priority": Kind.BAD_PRIORITY}


class Host(NamedTuple):
    origin: str
    robots: RobotsTxt


class LinkSet:
    """All entries that give the same links share one set, as a page's versions should."""

    __slots__ = ("is_exact", "tags", "urls")

    def __init__(
        self, tags: tuple[str, ...], urls: tuple[str, ...], is_exact: bool = False
    ) -> None:
        self.tags = tags
        self.urls = urls
        self.is_exact = is_exact

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return zip(self.tags, self.urls, strict=True)


class Listed(NamedTuple):
    file: str
    links: LinkSet


class Entries:
    def __init__(self, findings: Findings) -> None:
        self.listed: dict[str, Listed] = {}
        self.findings = findings
        self.makers: dict[str, str] = {}
        """Each file maps to the index or sitemap that a crawler finds it by."""
        self._news_only: set[str] = set()
        self._latest = datetime.now(UTC) + AHEAD
        self._sets: dict[tuple[str, ...], LinkSet] = {}
        self._tag_lists: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._tags: set[str] = {X_DEFAULT}

    def add(self, entry: Entry, file: str, host: Host) -> str | None:
        """Judge an entry, and return its normalized URL unless it is invalid or repeated."""
        add, loc = self.findings.add, entry.loc
        if entry.lastmod is not None:
            self.judge_lastmod(entry, file)
        links = self._sets.get(entry.links) or self._new_set(entry, file)
        is_linked = loc in links.urls
        # A URL that is among its own links has been normalized with them.
        url = loc if is_linked and links.is_exact else exact_url(loc)
        if url is None or len(loc) > limits.URL_LENGTH:
            add(Kind.BAD_LOC, file, loc or "an entry without <loc>")
            return None
        if not url.startswith(f"{host.origin}/"):
            add(Kind.OTHER_HOST, file, loc)
        elif host.robots.closed and not host.robots.allows(loc):
            add(Kind.BLOCKED, file, loc)
        if links.urls and not is_linked and url not in links.urls:
            add(Kind.NO_SELF_LINK, file, loc)
        is_news = bool(entry.media or entry.flaws) and self._judge_parts(entry, file)
        if url in self.listed:
            return self._add_again(url, Listed(file, links), is_news)
        self.listed[url] = Listed(file, links)
        if is_news:
            self._news_only.add(url)
        return url

    def judge_lastmod(self, entry: Entry, file: str) -> None:
        if entry.lastmod is not None:
            moment = moment_of(entry.lastmod)
            if moment is None or moment > self._latest:
                self.findings.add(Kind.BAD_LASTMOD, file, entry.loc, repr(entry.lastmod))

    def judge_links(self, read_in_full: Collection[str] | None) -> int:
        """Return the number of links that lead to an origin which was not read in full.

        None stands for all origins: the whole site was read, so any other host is not its own.
        """
        sound: set[LinkSet] = set()
        unjudged = 0
        for url, (file, links) in self.listed.items():
            if links in sound and url in links.urls:
                continue
            agreed = True
            for tag, target in links:
                other = self.listed.get(target)
                agreed = agreed and other is not None and other.links is links
                if other is None and _would_be_seen(target, read_in_full):
                    self.findings.add(Kind.UNLISTED_LINK, file, url, f"{tag}: {target!r}")
                elif other is None:
                    unjudged += 1
                elif other.links is not links and url not in other.links.urls and tag != X_DEFAULT:
                    self.findings.add(Kind.NOT_RETURNED, file, url, f"{tag}: {target}")
            if agreed:
                sound.add(links)
        return unjudged

    def _add_again(self, url: str, listed: Listed, is_news: bool) -> str | None:
        """An article is also in a news sitemap, and two tools may each list a page."""
        first = self.listed[url].file
        if first != listed.file and is_news != (url in self._news_only):
            if not is_news:
                self._news_only.remove(url)
                self.listed[url] = listed
        elif self.makers.get(first) == self.makers.get(listed.file):
            self.findings.add(Kind.REPEATED, listed.file, url, f"also in {first}")
            return None
        return url

    def _judge_parts(self, entry: Entry, file: str) -> bool:
        """Judge an entry's flaws and media, and tell whether it is a news article."""
        for element, detail in entry.flaws:
            self.findings.add(_FLAWS[element], file, entry.loc, detail)
        for kind, detail in media_faults(entry):
            self.findings.add(kind, file, entry.loc, detail)
        return any(kind == "news" for kind, _ in entry.media)

    def _new_set(self, entry: Entry, file: str) -> LinkSet:
        written, hrefs = entry.links[::2], entry.links[1::2]
        tags = self._tag_lists.get(written) or self._new_tags(written, file, entry.loc)
        is_exact = are_exact(hrefs)
        urls = hrefs if is_exact else tuple(exact_url(url) or url for url in hrefs)
        links = self._sets[entry.links] = LinkSet(tags, urls, is_exact)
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


def _would_be_seen(url: str, origins: Collection[str] | None) -> bool:
    return origins is None or exact_url(url) is None or origin_in(url) in origins
