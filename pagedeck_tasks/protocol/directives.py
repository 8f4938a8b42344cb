"""Parses robots meta tags and `X-Robots-Tag` headers, which follow the same rules."""

import re
from functools import lru_cache
from typing import NamedTuple

from pagedeck_tasks.base.dates import any_date
from pagedeck_tasks.base.diagnostics import InvalidValue
from pagedeck_tasks.protocol.robots import SEARCH_ENGINES

ALWAYS = "0"
"""A `noindex_from` that sorts before every date."""

_WEB_SEARCH = ("robots", *SEARCH_ENGINES)
CRAWLERS = (*_WEB_SEARCH, "googlebot-image", "googlebot-news")
_WITH_VALUE = re.compile(r"max-[\w-]+|unavailable_after")
_NAME = re.compile(r"\s*([a-z][\w-]*)\s*:")


class Directives(NamedTuple):
    noindex_from: str = ""
    """From when search engines may not index the page: `ALWAYS`, a date, or nothing."""
    no_images: bool = False
    no_news: bool = False

    def merged(self, other: "Directives") -> "Directives":
        """Of directives that disagree, crawlers obey the stricter."""
        return Directives(
            min(filter(None, [self.noindex_from, other.noindex_from]), default=""),
            self.no_images or other.no_images,
            self.no_news or other.no_news,
        )


@lru_cache(maxsize=256)
def read_directives(text: str, crawler: str = "robots") -> Directives:
    """Read a header's value, or the content of a meta tag whose name is `crawler`.

    A name and a colon, as in `GPTBot: noindex`, address that crawler alone up to the next name.
    """
    found = Directives()
    # A date can hold a comma too, after the day of the week or of the month.
    for part in re.split(r"[,;](?!\s*\d)(?<!day,)(?!\s*[a-z]+ \d)", text.lower()):
        while (name := _NAME.match(part)) and not _WITH_VALUE.fullmatch(name[1]):
            crawler, part = name[1], part[name.end() :]
        # The `none` in `max-image-preview: none` is a value.
        words = re.sub(r"max-[\w-]+\s*:\s*\S*", "", part).split()
        is_noindex = "noindex" in words or "none" in words
        if crawler in _WEB_SEARCH:
            until = _date(part[name.end() :]) if name and name[1] == "unavailable_after" else ""
            found = found.merged(
                Directives(ALWAYS if is_noindex else until, "noimageindex" in words)
            )
        elif crawler == "googlebot-image":
            found = found.merged(Directives(no_images=is_noindex or "noimageindex" in words))
        elif crawler == "googlebot-news":
            found = found.merged(Directives(no_news=is_noindex))
    return found


def _date(text: str) -> str:
    # RFC 850 writes the year in two digits.
    text = re.sub(r"(\d-[a-z]{3}-)(\d\d)\b", r"\g<1>20\2", text)
    try:
        return any_date(text.upper()) or ALWAYS
    except InvalidValue:
        return ""
