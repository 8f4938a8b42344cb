"""The rules of `check` and `audit` for sitemaps: for each entry, between entries, and for files."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from pagedeck_tasks.base.dates import AHEAD, moment_of
from pagedeck_tasks.base.languages import X_DEFAULT, is_tag, normalize_tag
from pagedeck_tasks.base.urls import are_exact, exact_url, origin_in, stem
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.protocol.robots import RobotsTxt
from pagedeck_tasks.publish.records import ManifestRow
from pagedeck_tasks.read.crawl import Location, SitemapFile
from pagedeck_tasks.read.parser import RawEntry


class LinkSet:
    """The links of an entry. Entries with the same links share one instance."""

    __slots__ = ("is_exact", "tags", "urls")

    def __init__(self, tags: tuple[str, ...], hrefs: tuple[str, ...]) -> None:
        self.tags = tags
        self.is_exact = are_exact(hrefs)
        self.urls = hrefs if self.is_exact else tuple(exact_url(url) or url for url in hrefs)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """Yield each tag in lower case, with its URL."""
        return zip(map(str.lower, self.tags), self.urls, strict=True)


class LinkSets(dict[tuple[str, ...], LinkSet]):
    """Maps an entry's links to their set. Sets with the same tags share those too."""

    def __init__(self) -> None:
        self._tags: dict[tuple[str, ...], tuple[str, ...]] = {}

    def __missing__(self, links: tuple[str, ...]) -> LinkSet:
        tags = links[::2]
        found = self[links] = LinkSet(self._tags.setdefault(tags, tags), links[1::2])
        return found


class Listed(NamedTuple):
    """An entry that has a valid URL, which is normalized."""

    url: str
    file: str
    links: LinkSet
    lastmod: str | None
    is_news: bool


class Catalog:
    """Checks that each URL is listed once, and that each link is returned."""

    def __init__(self, findings: Findings) -> None:
        self.listed: dict[str, Listed] = {}
        self.findings = findings
        self.found_through: dict[str, str] = {}
        """Each file maps to the index or sitemap that a crawler finds it by."""

    def add(self, entries: list[Listed]) -> int:
        """Add a file's entries, and return the number of those that are not repeated.

        A URL may be listed again in a news sitemap, or in that of another tool.
        """
        unique = len(entries)
        for entry in entries:
            if (first := self.listed.setdefault(entry.url, entry)) is entry:
                continue
            if first.file != entry.file and first.is_news != entry.is_news:
                self.listed[entry.url] = entry if first.is_news else first
            elif self.found_through.get(first.file) == self.found_through.get(entry.file):
                self.findings.add(Kind.REPEATED, entry.file, entry.url, f"also in {first.file}")
                unique -= 1
        return unique

    def check_links(self, read_in_full: Collection[str] | None) -> int:
        """Return the number of links that lead to an origin which was not read in full.

        None stands for all origins: the whole site was read, so any other host is not its own.
        """
        sound: set[LinkSet] = set()
        unchecked = 0
        for url, file, links, _, _ in self.listed.values():
            if links in sound and url in links.urls:
                continue
            agreed = True
            for tag, target in links:
                other = self.listed.get(target)
                agreed = agreed and other is not None and other.links is links
                if other is None and _would_be_seen(target, read_in_full):
                    self.findings.add(Kind.UNLISTED_LINK, file, url, f"{tag}: {target!r}")
                elif other is None:
                    unchecked += 1
                elif other.links is not links and url not in other.links.urls and tag != X_DEFAULT:
                    self.findings.add(Kind.NOT_RETURNED, file, url, f"{tag}: {target}")
            if agreed:
                sound.add(links)
        return unchecked

    def check_spellings(self) -> None:
        """Find pages that are listed under two spellings, such as `/a/` and `/a/index.html`."""
        for url, entry in self.listed.items():
            if url.endswith(("/", ".html", "/index.htm")):
                bare = stem(url.removesuffix("/index.htm"))
                shorter = (each for each in (f"{bare}/", bare) if each != url)
                if other := next((each for each in shorter if each in self.listed), None):
                    self.findings.add(
                        Kind.DUPLICATE, entry.file, url, f"it is also listed as {other}"
                    )


def _would_be_seen(url: str, origins: Collection[str] | None) -> bool:
    return origins is None or exact_url(url) is None or origin_in(url) in origins


_SUPPORTED_BY_GOOGLE = re.compile("[a-z]{2}(?:-[A-Z][a-z]{3})?(?:-[A-Z]{2})?")


def check_entries(
    file: SitemapFile, name: str, robots: RobotsTxt, link_sets: LinkSets, findings: Findings
) -> list[Listed]:
    """Read a file's entries, and apply the rules that need no other file.

    A new rule may also need a test in `BulkReader`, which skips these checks.
    """
    add, now, root = findings.add, datetime.now(UTC), f"{origin_in(file.url)}/"
    entries, tags = [], None
    for entry in file.entries:
        loc, lastmod, written, media, unusable = entry
        if lastmod is not None and not is_valid_lastmod(lastmod, now):
            add(Kind.BAD_LASTMOD, name, loc, repr(lastmod))
        links = link_sets[written]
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
        if robots.closed and url.startswith(root) and not robots.allows(loc):
            engines = " and ".join(map(str.title, robots.blocked_for(loc)))
            add(Kind.BLOCKED, name, loc, f"it is closed to {engines}", cause=engines)
        is_news = False
        if media or unusable:
            findings.extend(each._replace(place=name, page=loc) for each in unusable)
            for kind, detail in _media_faults(entry):
                add(kind, name, loc, detail)
            is_news = any(medium == "news" for medium, _ in media)
        entries.append(Listed(url, name, links, lastmod, is_news))
    check_locations([each.url for each in entries], file.url, name, findings)
    if (articles := sum(each.is_news for each in entries)) > limits.FILE_ARTICLES:
        detail = f"it has {articles:,} articles, and the cap is {limits.FILE_ARTICLES:,}"
        add(Kind.BAD_NEWS, name, detail=detail)
    return entries


def check_locations(urls: list[str], file_url: str, name: str, findings: Findings) -> None:
    root, folder = f"{origin_in(file_url)}/", file_url.rpartition("/")[0] + "/"
    # Whatever sorts between two URLs of a folder is in it too.
    if not urls or (min(urls).startswith(folder) and max(urls).startswith(folder)):
        return
    outside = [url for url in urls if not url.startswith(folder)]
    for url in (url for url in outside if not url.startswith(root)):
        findings.add(Kind.OTHER_HOST, name, url)
    if first := next((url for url in outside if url.startswith(root) and f"{url}/" != folder), ""):
        findings.add(Kind.OUTSIDE_FOLDER, name, first)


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


def _media_faults(entry: RawEntry) -> Iterator[tuple[Kind, str]]:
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


def _video_faults(fields: tuple[tuple[str, str], ...], page: str) -> Iterator[str]:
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

    rows: Mapping[str, ManifestRow] | None = None
    external: Collection[str] = ()
    dates: Mapping[str, str] | None = None


class FileChecks:
    """Checks one host's files, whether they were read from a folder or from a server."""

    def __init__(self, findings: Findings, place: Location) -> None:
        self.findings, self.place = findings, place
        self.files: dict[str, SitemapFile] = {}
        self.readings: dict[str, Reading] = {}
        """These also cover the files that an index names elsewhere, which are not read."""

    @property
    def complete(self) -> bool:
        return all(reading.complete for reading in self.readings.values())

    @property
    def sitemaps(self) -> list[Reading]:
        indexes = {url for url, file in self.files.items() if file.is_index}
        return [reading for url, reading in self.readings.items() if url not in indexes]

    def record(self, file: SitemapFile, built: ExpectedFiles, unique: int = 0) -> None:
        """Check a file whose entries have been checked."""
        status = self._status(file, self.place.name_of(file.url), built)
        reading = Reading(file.url, status, file.count, unique, file.size, file.complete)
        self.readings[file.url], self.files[file.url] = reading, file

    def reconcile(self, start: str, built: ExpectedFiles) -> None:
        """Compare the site's own index with what it should name."""
        if not (index := self.files.get(start)) or not index.complete:
            return
        named = {exact_url(child.loc): child.lastmod for child in index.children} | {start: None}
        name = self.place.name_of(start)
        for url in sorted({*(built.rows or ()), *built.external} - named.keys()):
            self.findings.add(Kind.NOT_IN_INDEX, name, url)
        for url, date in (built.dates or {}).items():
            is_sound = url in self.readings and self.readings[url].status == "ok"
            if is_sound and url in named and (named[url] or "") != date:
                detail = f"it is dated {named[url] or 'none'}, and in this build {date or 'none'}"
                self.findings.add(Kind.STALE, name, url, detail)

    def _status(self, file: SitemapFile, name: str, built: ExpectedFiles) -> str:
        add = self.findings.add
        if file.redirected_to:
            add(Kind.REDIRECT, name, detail=f"to {file.redirected_to}")
        if file.retried:
            add(Kind.RETRIED, name, detail=file.retried)
        if file.error:
            self.findings.extend([file.error._replace(place=name)])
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
        add, seen, now = self.findings.add, set[str](), datetime.now(UTC)
        if not index.children:
            add(Kind.NOT_IN_INDEX, name, detail="it names none")
        for child in index.children:
            if child.lastmod is not None and not is_valid_lastmod(child.lastmod, now):
                add(Kind.BAD_LASTMOD, name, child.loc, repr(child.lastmod))
            url = exact_url(child.loc) or ""
            self.findings.extend(e._replace(place=name, page=child.loc) for e in child.findings)
            if url in seen:
                add(Kind.REPEATED, name, child.loc)
            elif url == index.url:
                add(Kind.NESTED_INDEX, name, detail="it names itself")
            elif url.startswith(f"{self.place.base_url}/") or url in built.external:
                seen.add(url)
            else:
                kind = Kind.FOREIGN_CHILD if url else Kind.BAD_LOC
                self.readings[child.loc] = Reading(child.loc, kind.value)
                add(kind, name, child.loc)


def _difference(row: ManifestRow | None, file: SitemapFile) -> str:
    """Describe how a file differs from its row in the manifest, if it does."""
    if row is None:
        return "the manifest has no such file"
    if (row["entries"], row["bytes"]) != (file.count, file.size):
        return (
            f"it has {file.count:,} entries in {file.size:,} bytes, "
            f"not {row['entries']:,} in {row['bytes']:,}"
        )
    return "" if row["blake3"] in file.digests else "it has the right size, but other bytes"
