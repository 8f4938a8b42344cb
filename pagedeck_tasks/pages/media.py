"""Validates and normalizes images, videos and news from any source, by Google's rules."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from pagedeck_tasks.base.dates import any_date, earliest, format_time
from pagedeck_tasks.base.diagnostics import InvalidValue, shown
from pagedeck_tasks.base.urls import absolute_url, are_exact
from pagedeck_tasks.config.model import Config, Locale, News
from pagedeck_tasks.pages.model import Extras, Pages
from pagedeck_tasks.pages.patterns import PagePatterns
from pagedeck_tasks.protocol import limits

_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NUMBER = r"(\d{1,9}(?:\.\d+)?)"
_DURATION = re.compile(
    rf"P(?:0Y)?(?:0M)?(?:{_NUMBER}D)?(?:T(?:{_NUMBER}H)?(?:{_NUMBER}M)?(?:{_NUMBER}S)?)?"
    rf"|(?:(?:{_NUMBER}:)?{_NUMBER}:)?{_NUMBER}",
    re.ASCII | re.IGNORECASE,
)
_LONGEST_SECONDS = 28_800
_MOST_TAGS = 32

Report = Callable[[str], object]
"""A callback that receives the reason why an item, or a part of one, is left out."""


def images_of(hrefs: Sequence[str], base: str, report: Report) -> str:
    """Return the images as `Extras` holds them."""
    urls = dict.fromkeys(hrefs)
    if not are_exact(hrefs) or max(map(len, hrefs), default=0) > limits.URL_LENGTH:
        urls = {}
        for href in hrefs:
            if url := media_url(href, base):
                urls[url] = None
            else:
                report(f"image {shown(href)} is not an http(s) URL, or is too long")
    if len(urls) > limits.PAGE_IMAGES:
        report(f"only the first {limits.PAGE_IMAGES:,} of {len(urls):,} images are listed")
        return "\n".join([*urls][: limits.PAGE_IMAGES])
    return "\n".join(urls)


def videos_of(
    given: Sequence[Any], base: str, is_page: Callable[[str], bool], report: Report
) -> str:
    """Return the videos as `Extras` holds them. Each is given as a mapping with Google's names."""
    videos: dict[str, list[tuple[str, str]]] = {}
    for number, video in enumerate(given, 1):
        try:
            elements = _video(video, base, is_page, report)
        except InvalidValue as bad:
            report(f"video {number} {bad.fault.problem}")
        else:
            found = dict(elements)
            videos.setdefault(found.get("content_loc") or found["player_loc"], elements)
    if len(videos) > limits.PAGE_VIDEOS:
        report(f"only the first {limits.PAGE_VIDEOS} of {len(videos):,} videos are listed")
    return json.dumps([*videos.values()][: limits.PAGE_VIDEOS]) if videos else ""


def media_url(href: str, page: str) -> str | None:
    url = absolute_url(href, page)
    return url if url and len(url) <= limits.URL_LENGTH else None


def plain_text(text: str, most: int) -> str:
    """Put a user's text on one line and within a length, and drop what XML forbids."""
    text = " ".join(_FORBIDDEN.sub("", text).split())
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _video(
    video: Any, base: str, is_page: Callable[[str], bool], report: Report
) -> list[tuple[str, str]]:
    if not isinstance(video, Mapping):
        raise InvalidValue("is not an object")
    elements: list[tuple[str, str]] = []
    for name, parse in _VIDEO.items():
        for text in _texts(name, video.get(name)):
            meaning = parse(text, base)
            if meaning is None:
                report(f"a video's {name}, {shown(text)}, cannot be used")
            elif meaning and not (name in ("content_loc", "player_loc") and is_page(meaning)):
                elements.append((name, meaning))
    found = dict(elements)
    if missing := [name for name in ("thumbnail_loc", "title", "description") if name not in found]:
        raise InvalidValue(f"has no {' and no '.join(missing)}")
    if "content_loc" not in found and "player_loc" not in found:
        raise InvalidValue("has no content_loc or player_loc other than the page itself")
    return elements


def _texts(name: str, value: Any) -> Iterator[str]:
    """Of a list, only tags count beyond the first. A restriction may be an object."""
    for each in value[: _MOST_TAGS if name == "tag" else 1] if isinstance(value, list) else [value]:
        if isinstance(each, Mapping) and "relationship" in each:
            others = (part for key, part in each.items() if key != "relationship")
            each = " ".join(map(str, [each["relationship"], *others]))
        if isinstance(each, str | int | float) and (text := str(each).strip()):
            yield text


def _duration(text: str, _base: str) -> str | None:
    """A video that is longer than the schema allows is listed without its length."""
    if not (match := _DURATION.fullmatch(text)):
        return None
    parts = zip(match.groups("0"), (86_400, 3600, 60, 1, 3600, 60, 1), strict=True)
    seconds = round(sum(float(number) * unit for number, unit in parts))
    return str(seconds) if 1 <= seconds <= _LONGEST_SECONDS else ""


def _date(text: str, _base: str) -> str | None:
    try:
        return any_date(text)
    except InvalidValue:
        return None


def _rating(text: str, _base: str) -> str | None:
    rating = float(text) if re.fullmatch(_NUMBER, text, re.ASCII) else math.inf
    return f"{rating:.1f}" if rating <= 5 else None


def _yes_or_no(text: str, _base: str) -> str | None:
    return {"yes": "yes", "true": "yes", "no": "no", "false": "no"}.get(text.lower())


def _cut(most: int) -> Callable[[str, str], str]:
    return lambda text, _base: plain_text(text, most)


def _matching(pattern: str) -> Callable[[str, str], str | None]:
    return lambda text, _base: text if re.fullmatch(pattern, text, re.ASCII) else None


_VIDEO: dict[str, Callable[[str, str], str | None]] = {
    "thumbnail_loc": media_url,
    "title": _cut(100),
    "description": _cut(2048),
    "content_loc": media_url,
    "player_loc": media_url,
    "duration": _duration,
    "expiration_date": _date,
    "rating": _rating,
    "view_count": _matching(r"\d{1,18}"),
    "publication_date": _date,
    "tag": _cut(256),
    "family_friendly": _yes_or_no,
    "restriction": _matching("(?:allow|deny)(?: [A-Z]{2}){1,300}"),
    "requires_subscription": _yes_or_no,
    "uploader": _cut(255),
    "platform": _matching("(?:allow|deny)(?: (?:web|mobile|tv)){1,3}"),
    "live": _yes_or_no,
}
"""The elements are in the schema's order. Each maps a text to its value, or to None if invalid."""


_WINDOW = timedelta(hours=48)
_EARLIEST_ZONE = timedelta(hours=14)
_TITLE_LENGTH = 1000


def with_current_news(
    config: Config, news: News, pages: dict[str, Pages], now: datetime
) -> dict[str, Pages]:
    """Leave `published` and `title` only on the pages that are news now, in normal form."""
    patterns, current = PagePatterns(config, news.paths), {}
    # Dates that are clearly long past, as in an archive, need not be parsed.
    long_past = (now - 2 * _WINDOW).date().isoformat()
    for code, own in pages.items():
        own = current[code] = replace(own, extras={}, findings=[*own.findings], old_news=set())
        for path, extras in pages[code].extras.items():
            lastmod, images, videos, published, title = extras
            article = "", ""
            if published[4:5] == "-" and "1" < published < long_past:
                own.old_news.add(path)
            elif published and (not patterns or patterns.matches(code, path)):
                article = next(_article(own, path, published, title, now), article)
            if lastmod or images or videos or article[0]:
                own.extras[path] = Extras(lastmod, images, videos, *article)
    return current


def is_old_news(published: str, now: datetime) -> bool:
    return now >= _moment(published) + _WINDOW


def _moment(date: str) -> datetime:
    return datetime.fromisoformat(date if "T" in date else f"{date}T00:00Z")


def news_language(locale: Locale) -> str:
    """Return the Google News language: a bare code, except for the two scripts of Chinese."""
    language, *rest = locale.tags[0].split("-")
    if language != "zh":
        return language
    is_traditional = "Hans" not in rest and not {"Hant", "TW", "HK", "MO"}.isdisjoint(rest)
    return "zh-tw" if is_traditional else "zh-cn"


def _article(
    own: Pages, path: str, published: str, title: str, now: datetime
) -> Iterator[tuple[str, str]]:
    """Yield the date and title if the page is news, and record in `own` when that changes."""
    try:
        date = any_date(published)
    except InvalidValue as bad:
        own.note_left_out(path, f"the article's date {shown(published)} {bad.fault.problem}")
        return
    if not date:
        return
    moment = _moment(date)
    start, end = moment if "T" in date else moment - _EARLIEST_ZONE, moment + _WINDOW
    if now >= end:
        own.old_news.add(path)
        return
    own.valid_until = earliest(own.valid_until, format_time(start if now < start else end))
    if not (title := plain_text(title, _TITLE_LENGTH)):
        own.note_left_out(path, "the article has no title")
    elif now >= start:
        yield date, title
