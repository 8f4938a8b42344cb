"""Proposes patterns for the pages that the site already keeps from search engines."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.model import Omit
from pagedeck_tasks.pages.patterns import PagePatterns
from pagedeck_tasks.protocol.robots import RobotsTxt
from pagedeck_tasks.site import Site
from pagedeck_tasks.sources.html.file import HtmlFile
from pagedeck_tasks.sources.html.files import anchors_of

Page = tuple[str, str]
"""A locale's code and a path."""

_ROUNDS = 3
_LATER_PAGE = re.compile(r"(.+?)(?:/page/\d+|/\d\d?)")


def listed_pages(site: Site) -> list[Page]:
    """Return the pages that are listed, and those that would be but for a wrong canonical."""
    listed = [(code, path) for code, own in site.listings.items() for path in own.paths.values()]
    wrong = (built for built in site.html.files if built.omit is Omit.BAD_CANONICAL)
    return listed + [(built.locale.code, built.path) for built in wrong if built.locale]


def matching(config: Config, patterns: list[str], pages: Collection[Page]) -> set[Page]:
    matcher = PagePatterns(config, patterns)
    return {page for page in pages if matcher.matches(*page)}


def hidden(site: Site, old_urls: Collection[str]) -> list[str]:
    """Return patterns for the pages that the old sitemap omits and that no page links to.

    Pages that link only to each other, as a library's own documentation does, count as unlinked.
    """
    pages = listed_pages(site)
    in_old = {built for url in old_urls if (built := site.html.locate(url.partition("?")[0]))}
    covered = {built.locale.code for built in in_old if built.locale and not built.omit}
    # Where the old sitemap never covered a locale, its silence says nothing.
    judged = [page for page in pages if page[0] in covered]
    homes = [built for built in site.html.files if built.identity == "/"]
    linked = _reached(site, [*in_old, *homes])
    kept = {(built.locale.code, built.path) for built in (*in_old, *homes, *linked) if built.locale}
    keys = {site.listings[code].keys.get(path) for code, path in kept} - {None}
    kept |= {(code, path) for code, path in judged if site.listings[code].keys.get(path) in keys}
    # Scripts often make the links to a list's later pages.
    lists = {(code, _folders(path)[:depth]) for code, path in kept for depth in (-1, None)}
    later = ((page, _LATER_PAGE.fullmatch(stem(page[1]))) for page in judged)
    kept |= {page for page, found in later if found and (page[0], _folders(found[1])) in lists}
    if not linked:
        # Scripts make all links, so only a whole folder of which nothing is listed is hidden.
        folders = {_folders(path)[:1] for _, path in kept}
        has_inner = {_folders(path)[:1] for _, path in judged if _folders(path)[1:]}
        kept |= {page for page in judged if _folders(page[1])[:1] not in has_inner - folders}
    return _shortest(site.config, set(judged) - kept, kept.intersection(judged))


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


def literal(path: str) -> str:
    return re.sub(r"[*?\[\]\\]", lambda letter: f"%{ord(letter[0]):02X}", path)


def _reached(site: Site, starts: Iterable[HtmlFile]) -> set[HtmlFile]:
    """Return the files that links lead to from these, by any number of steps."""
    pending, reached = list(starts), set[HtmlFile]()
    seen = set(pending)
    while pending:
        built = pending.pop()
        hrefs = [] if built.is_document else anchors_of(site.config.root, built.file)
        hrefs += [href for _, href in built.tags.alternates]
        for href in {*hrefs, built.tags.refresh, built.tags.canonical}:
            target = site.html.locate((built.resolve(href) or "").partition("?")[0])
            if target and target is not built:
                reached.add(target)
                if target not in seen:
                    seen.add(target)
                    pending.append(target)
    return reached


def _folders(path: str) -> tuple[str, ...]:
    return tuple(stem(path).split("/")[1:])


def _shortest(config: Config, wanted: set[Page], kept: set[Page]) -> list[str]:
    """Cover each wanted page by its highest folder that holds no kept one."""
    keeping: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for code, path in kept:
        names = _folders(path)
        for depth in range(1, len(names) + 1):
            keeping[names[:depth]].add(code)
    patterns, kept_paths = set(), {path for _, path in kept}
    for code, path in wanted:
        names, prefix = _folders(path), config.locales[code].prefix
        options = [(names[:depth], depth < len(names)) for depth in range(1, len(names) + 1)]
        # A pattern holds in every locale unless it has a prefix. Some pages can have neither.
        everywhere = (("", *each) for each in options if not keeping[each[0]])
        here = ((prefix, *each) for each in options if prefix and code not in keeping[each[0]])
        if option := next(chain(everywhere, here), None):
            start, folders, is_folder = option
            is_folder = is_folder or path.endswith("/")
            patterns.add(literal(start + ("/".join(["", *folders, ""]) if is_folder else path)))
        elif path.endswith(".html") and path not in kept_paths:
            patterns.add(literal(path))
    return sorted(p for p in patterns if f"{p}/" not in patterns)


def _corrected(
    config: Config, patterns: list[str], pages: list[Page], wanted: set[Page]
) -> list[str]:
    """Add a line for each page that the patterns get wrong, since they are a coarser language."""
    patterns = list(dict.fromkeys(patterns))
    for _ in range(_ROUNDS):
        wrong = matching(config, patterns, pages) ^ wanted
        for code, path in sorted(wrong, key=lambda page: (len(page[1]), page)):
            sign = "" if (code, path) in wanted else "!"
            patterns.append(sign + (literal(config.locales[code].prefix + path) or "/"))
    return patterns


def _as_gitignore(rule: str) -> Iterator[str]:
    if "?" not in rule and rule != "/":
        body = literal(rule.removesuffix("$")).replace("%2A", "*")
        body += "" if rule.endswith(("$", "/", "*")) else "*"
        yield body if body.startswith("/") and "*" not in body[:-1] else f"**/{body.lstrip('/')}"
