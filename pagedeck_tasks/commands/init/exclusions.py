"""`init` proposes patterns for the pages that the site already keeps from search engines."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.patterns import PagePatterns
from pagedeck_tasks.protocol.robots import RobotsTxt

Page = tuple[str, str]
"""A page is its locale's code and its path."""

_ROUNDS = 3


def matching(config: Config, patterns: list[str], pages: Collection[Page]) -> set[Page]:
    matcher = PagePatterns(config, patterns)
    return {page for page in pages if matcher.matches(*page)}


def unlisted_folders(config: Config, pages: list[Page], old_urls: Collection[str]) -> list[str]:
    """Return patterns for first-level folders of which the old sitemap lists nothing."""
    old = set(map(stem, old_urls))
    by_folder: dict[Page, list[Page]] = defaultdict(list)
    listed = set()
    for code, path in pages:
        folder = "/" + stem(path)[1:].partition("/")[0]
        by_folder[code, folder].append((code, path))
        listed |= {code, (code, folder)} if stem(config.locales[code].url(path)) in old else set()
    # A folder that holds only its index is a single page, which may simply be new.
    unlisted = {
        at: own
        for at, own in by_folder.items()
        if at[0] in listed and at not in listed and any(stem(path) != at[1] for _, path in own)
    }
    patterns = []
    for code, folder in sorted(unlisted):
        is_everywhere = all(at in unlisted for at in by_folder if at[1] == folder)
        patterns.append(
            f"{'' if is_everywhere else config.locales[code].prefix}{_literal(folder)}/"
        )
    return _corrected(config, patterns, pages, {page for own in unlisted.values() for page in own})


def disallowed(config: Config, pages: list[Page], robots: dict[str, RobotsTxt]) -> list[str]:
    """Return patterns for the pages that each host's robots.txt disallows."""
    blocked = {
        (code, path)
        for code, path in pages
        if not robots[config.locales[code].host].allows(config.locales[code].url(path))
    }
    rules = dict.fromkeys(rule for each in robots.values() for rule in each.disallowed)
    patterns = [pattern for rule in rules for pattern in _as_gitignore(rule)]
    useful = [pattern for pattern in patterns if matching(config, [pattern], blocked)]
    return _corrected(config, useful, pages, blocked)


def _corrected(
    config: Config, patterns: list[str], pages: list[Page], wanted: set[Page]
) -> list[str]:
    """Add a line for each page that the patterns get wrong, since they are a coarser language."""
    patterns = list(dict.fromkeys(patterns))
    for _ in range(_ROUNDS):
        for code, path in sorted(
            matching(config, patterns, pages) ^ wanted, key=lambda page: len(page[1])
        ):
            sign = "" if (code, path) in wanted else "!"
            patterns.append(sign + (_literal(config.locales[code].prefix + path) or "/"))
    return patterns


def _as_gitignore(rule: str) -> Iterator[str]:
    if "?" not in rule and rule != "/":
        body = _literal(rule.removesuffix("$")).replace("%2A", "*")
        body += "" if rule.endswith(("$", "/", "*")) else "*"
        yield body if body.startswith("/") and "*" not in body[:-1] else f"**/{body.lstrip('/')}"


def _literal(path: str) -> str:
    return re.sub(r"[*?\[\]\\]", lambda letter: f"%{ord(letter[0]):02X}", path)
