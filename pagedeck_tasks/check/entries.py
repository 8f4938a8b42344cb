"""Checks the entries of one file, by the rules that need no other file."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from pagedeck_tasks.base.dates import AHEAD, moment_of
from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.languages import X_DEFAULT, is_tag, normalize_tag
from pagedeck_tasks.base.urls import are_exact, exact_url
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.check.links import LinkSets, Listing
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.protocol.robots import RobotsTxt
from pagedeck_tasks.read.crawl import SitemapFile
from pagedeck_tasks.read.parser import RawEntry

_SUPPORTED_BY_GOOGLE = re.compile("[a-z]{2}(?:-[A-Z][a-z]{3})?(?:-[A-Z]{2})?")


class CrawledHost(NamedTuple):
    origin: str
    robots: RobotsTxt


class EntryChecks:
    """A new rule may also need a test in `BulkReader`, which skips these checks."""

    def __init__(self, findings: Findings, host: CrawledHost, link_sets: LinkSets) -> None:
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


_VIDEO_URLS = ("thumbnail_loc", "content_loc", "player_loc")
_VIDEO_LENGTHS = {"title": 100, "description": 2048}
_VIDEO_RANGES = {"duration": (int, 1, 28_800), "rating": (float, 0, 5)}
_VIDEO_TAGS = 32

_Fields = tuple[tuple[str, str], ...]


def media_faults(entry: RawEntry) -> Iterator[tuple[Kind, str]]:
    images = [dict(fields).get("loc", "") for kind, fields in entry.media if kind == "image"]
    if len(images) > limits.PAGE_IMAGES:
        yield Kind.BAD_IMAGE, f"it has {len(images):,}, and the cap is {limits.PAGE_IMAGES:,}"
    if not are_exact(images):
        for url in images:
            if not exact_url(url):
                yield Kind.BAD_IMAGE, f"{url!r} is not a full http(s) URL"
    for fields in (fields for kind, fields in entry.media if kind == "video"):
        yield from ((Kind.BAD_VIDEO, fault) for fault in _video_faults(fields, entry.loc))
    articles = [dict(fields) for kind, fields in entry.media if kind == "news"]
    if len(articles) > 1:
        yield Kind.BAD_NEWS, "it has more than one news element"
    yield from ((Kind.BAD_NEWS, fault) for each in articles for fault in _news_faults(each))


def _video_faults(fields: _Fields, page: str) -> Iterator[str]:
    video = dict(fields)
    yield from (f"it has no {n}" for n in ("thumbnail_loc", *_VIDEO_LENGTHS) if not video.get(n))
    if not (video.get("content_loc") or video.get("player_loc")):
        yield "it has neither content_loc nor player_loc"
    for name in (name for name in _VIDEO_URLS if video.get(name)):
        if (url := exact_url(video[name])) is None:
            yield f"its {name} is not a full http(s) URL"
        elif name != "thumbnail_loc" and url == exact_url(page):
            yield f"its {name} is the page itself"
    for name, most in _VIDEO_LENGTHS.items():
        if len(video.get(name, "")) > most:
            yield f"its {name} is over {most:,} characters"
    for name, (kind, least, most) in _VIDEO_RANGES.items():
        if name in video and not _is_within(video[name], kind, least, most):
            yield f"its {name}, {video[name]!r}, is not from {least} to {most:,}"
    for name in ("publication_date", "expiration_date"):
        if name in video and not moment_of(video[name]):
            yield f"its {name}, {video[name]!r}, is not a date"
    if Counter(name for name, _ in fields)["tag"] > _VIDEO_TAGS:
        yield f"it has over {_VIDEO_TAGS} tags"


def _news_faults(article: dict[str, str]) -> Iterator[str]:
    needed = ("name", "language", "publication_date", "title")
    yield from (f"it has no {name}" for name in needed if not article.get(name))
    if (tag := article.get("language")) and not re.fullmatch("[a-z]{2,3}|zh-cn|zh-tw", tag):
        yield f"its language, {tag!r}, is not two or three letters, zh-cn or zh-tw"
    if (date := article.get("publication_date")) and not moment_of(date):
        yield f"its publication_date, {date!r}, is not a date"


def _is_within(text: str, kind: type[float], least: int, most: int) -> bool:
    try:
        return least <= kind(text) <= most
    except ValueError:
        return False
