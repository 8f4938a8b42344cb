"""robots.txt is read as crawlers read it (RFC 9309)."""

import re
from collections.abc import Callable

from protego import Protego

# RFC 9309 asks crawlers to read at least this much, and Google reads no more.
READ_BYTES = 500 * 1024

_NO_RULE = re.compile(r"^\s*(?:crawl-delay|request-rate|visit-time|host)\s*:.*", re.I | re.M)
SEARCH_ENGINES = ("googlebot", "bingbot")


def read_robots(data: bytes) -> tuple[Callable[[str], bool], list[str]]:
    """Return a test of whether search engines may fetch a URL, and the sitemaps that are named."""
    text = data[:READ_BYTES].decode("utf-8-sig", "replace")
    # Only a rule ends a group's user agents, and Protego lets `Crawl-delay` do so as well.
    rules, lowered = Protego.parse(_NO_RULE.sub("", text)), text.lower()
    agents = ["*", *(name for name in SEARCH_ENGINES if name in lowered)]

    def allows(url: str) -> bool:
        return all(rules.can_fetch(url, agent) for agent in agents)

    return allows if "disallow" in lowered else lambda _url: True, list(rules.sitemaps)
