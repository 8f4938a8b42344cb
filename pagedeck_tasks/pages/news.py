"""Selects the news articles: pages that were published within the last 48 hours."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from pagedeck_tasks.base.dates import any_date, format_time
from pagedeck_tasks.base.diagnostics import InvalidValue
from pagedeck_tasks.base.text import shown
from pagedeck_tasks.config.model import Config, Locale, News
from pagedeck_tasks.pages.media import plain_text
from pagedeck_tasks.pages.model import Extras, Pages
from pagedeck_tasks.pages.patterns import PagePatterns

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


def language_of(locale: Locale) -> str:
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
    moment = datetime.fromisoformat(date if "T" in date else f"{date}T00:00Z")
    start, end = moment if "T" in date else moment - _EARLIEST_ZONE, moment + _WINDOW
    if now >= end:
        own.old_news.add(path)
        return
    own.valid_until = min(own.valid_until or "9", format_time(start if now < start else end))
    if not (title := plain_text(title, _TITLE_LENGTH)):
        own.note_left_out(path, "the article has no title")
    elif now >= start:
        yield date, title
