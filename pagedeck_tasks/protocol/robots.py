"""Parses robots.txt, robots meta tags and `X-Robots-Tag` headers as crawlers do.

robots.txt is read by RFC 9309, with the leniency of Google's parser. Tags and headers follow the
same rules as each other.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from pagedeck_tasks.base.dates import any_date, earliest
from pagedeck_tasks.base.diagnostics import InvalidValue
from pagedeck_tasks.base.patterns import SubstringIndex
from pagedeck_tasks.base.urls import exact_url

READ_BYTES = 500 * 1024
"""RFC 9309 asks crawlers to read at least this much, and Google reads no more."""

SEARCH_ENGINES = ("googlebot", "bingbot")

_FIELDS = {
    "user-agent": ("user-agent", "useragent", "user agent"),
    "allow": ("allow",),
    "disallow": ("disallow", "dissallow", "dissalow", "disalow", "diasllow", "disallaw"),
    "sitemap": ("sitemap", "site-map"),
}
_MOST_STARTS = 100
_ASCII = bytes(range(0x21, 0x7F))


class RobotsGroup:
    """The rules for one crawler. The longest pattern decides, and `Allow` wins a tie."""

    def __init__(self, rules: Iterable[tuple[str, bool]]) -> None:
        self._rules = sorted(set(rules), key=lambda rule: (-len(rule[0]), not rule[1]))
        self._index = SubstringIndex([re.split("[*$]", pattern) for pattern, _ in self._rules])
        # Most paths start with no disallowed text, which is the quickest thing to check.
        starts = {re.split("[*$]", pattern)[0] for pattern, ok in self._rules if not ok}
        self._closed = tuple(starts) if len(starts) <= _MOST_STARTS else ("",)

    def allows(self, path: str) -> bool:
        if not path.startswith(self._closed) or path == "/robots.txt":
            return True
        rules = map(self._rules.__getitem__, self._index.candidates(path))
        return next((allowed for pattern, allowed in rules if _matches(pattern, path)), True)


class RobotsTxt:
    def __init__(self, data: bytes) -> None:
        self.sitemaps: list[str] = []
        by_agent: dict[str, list[tuple[str, bool]]] = {}
        agents: set[str] = set()
        has_rules = False
        for field, value in fields(data[:READ_BYTES]):
            if field == "sitemap":
                self.sitemaps.append(value.decode(errors="replace"))
            elif field == "user-agent":
                # Only a rule ends a group's list of agents.
                agents, has_rules = set() if has_rules else agents, False
                if (agent := _agent(value)) in ("*", *SEARCH_ENGINES):
                    agents.add(agent)
                    by_agent.setdefault(agent, [])
            else:
                has_rules = True
                if value:
                    for agent in agents:
                        by_agent[agent] += _rules(value, field == "allow")
        names = {name: name if name in by_agent else "*" for name in SEARCH_ENGINES}
        groups = {name: RobotsGroup(by_agent.get(name, ())) for name in set(names.values())}
        self.groups = {engine: groups[name] for engine, name in names.items()}
        self.disallowed = [rule for rule, allowed in by_agent.get("*", ()) if not allowed]
        self.closed = [groups[n] for n in groups if not all(r[1] for r in by_agent.get(n, ()))]

    def sitemaps_under(self, base_url: str) -> list[str]:
        urls = (exact_url(line) or "" for line in self.sitemaps)
        return [url for url in dict.fromkeys(urls) if url.startswith(f"{base_url}/")]

    def allows(self, url: str) -> bool:
        """Return whether both search engines may fetch a full URL."""
        return all(group.allows(path) for group in self.closed for path in _paths(url))

    def blocked_for(self, url: str) -> list[str]:
        """Return the search engines that may not fetch a full URL."""
        paths = _paths(url)
        return [name for name, group in self.groups.items() if not all(map(group.allows, paths))]


def _paths(url: str) -> tuple[str, ...]:
    path = "/" + "".join(url.split("/", 3)[3:])
    return (path,) if path.isascii() else (path, quote(path, _ASCII))


def fields(data: bytes) -> Iterator[tuple[str, bytes]]:
    """Yield the name and value of each line that crawlers understand."""
    for line in filter(None, data.lstrip(b"\xef\xbb\xbf").splitlines()):
        line = line.partition(b"#")[0].strip()
        parts = line.split(b":", 1) if b":" in line else line.split()
        if len(parts) == 2:
            written = parts[0].lower().decode("latin-1")
            for name, spellings in _FIELDS.items():
                if written.startswith(spellings):
                    yield name, parts[1].strip()


def _agent(value: bytes) -> str:
    """A product token ends at the first character that cannot be in one, as in `Googlebot/2.1`."""
    match = re.match(rb"\*(?!\S)|[A-Za-z_-]*", value)
    return match[0].decode().lower() if match else ""


def _rules(value: bytes, allowed: bool) -> Iterator[tuple[str, bool]]:
    pattern = re.sub("%[0-9a-fA-F]{2}", lambda escape: escape[0].upper(), quote(value, _ASCII))
    yield pattern, allowed
    folder, slash, name = pattern.rpartition("/")
    if allowed and slash and name.startswith("index.htm"):
        yield f"{folder}/$", True


def _matches(pattern: str, path: str) -> bool:
    """Match without a regular expression, which many wildcards could make very slow."""
    is_anchored = pattern.endswith("$")
    first, *others = (pattern[:-1] if is_anchored else pattern).split("*")
    if not path.startswith(first):
        return False
    at = len(first)
    for part in others:
        if (at := path.find(part, at)) < 0:
            return False
        at += len(part)
    return not is_anchored or (path.endswith(others[-1]) if others else at == len(path))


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
            earliest(self.noindex_from, other.noindex_from),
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
            noindex_from = ALWAYS if is_noindex else until
            found = found.merged(Directives(noindex_from, no_images="noimageindex" in words))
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
