"""The one spelling of a URL that was found in a page, a sitemap or a command line."""

import re
from functools import lru_cache
from urllib.parse import urljoin

from pagedeck_tasks.config.hosts import origin_of
from pagedeck_tasks.faults import BadValue
from pagedeck_tasks.paths import spell

_URL = re.compile(r"(https?://[^/?#]*)([^#]*)", re.IGNORECASE)


def split_url(url: str) -> tuple[str, str] | None:
    """The spelled origin and path, without a fragment; None unless it is a full http(s) URL."""
    match = _URL.match(url)
    if not match or not (origin := _origin(match[1])):
        return None
    try:
        return origin, spell("/" + match[2].lstrip("/"))
    except BadValue:
        return None


def spell_url(url: str) -> str | None:
    parts = split_url(url)
    return parts and "".join(parts)


def resolve(href: str, page: str) -> str | None:
    """The URL that a link on a page leads to."""
    try:
        return spell_url(href) or spell_url(urljoin(page, href))
    except ValueError:
        return None


@lru_cache(maxsize=256)
def _origin(text: str) -> str:
    return str(origin_of(text) or "")
