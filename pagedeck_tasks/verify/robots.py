"""robots.txt as crawlers read it (RFC 9309)."""

from collections.abc import Callable

from protego import Protego

# RFC 9309 asks crawlers to read at least this much, and Google reads no more.
READ_BYTES = 500 * 1024

_SEARCH_ENGINES = ("googlebot", "bingbot")


def read_robots(data: bytes) -> tuple[Callable[[str], bool], list[str]]:
    """Whether search engines may fetch a URL, and the sitemaps that the file names."""
    text = data[:READ_BYTES].decode("utf-8-sig", "replace")
    rules, lowered = Protego.parse(text), text.lower()
    agents = ["*", *(name for name in _SEARCH_ENGINES if name in lowered)]

    def allows(url: str) -> bool:
        return all(rules.can_fetch(url, agent) for agent in agents)

    return allows if "disallow" in lowered else lambda _url: True, list(rules.sitemaps)
