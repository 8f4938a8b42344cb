"""Checks an entry's images, videos and news. The schemas accept many of these faults."""

import re
from collections import Counter
from collections.abc import Iterator

from pagedeck_tasks.base.dates import moment_of
from pagedeck_tasks.base.urls import are_exact, exact_url
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.read.parser import RawEntry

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
