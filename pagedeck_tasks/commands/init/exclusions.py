"""Proposes patterns for the pages that the site already keeps from search engines."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain

from pagedeck_tasks.base.languages import language_of
from pagedeck_tasks.base.urls import stem
from pagedeck_tasks.commands.init.locales import codes_in, tag_of_code
from pagedeck_tasks.commands.init.settings import Generator
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.model import Omit
from pagedeck_tasks.pages.patterns import PagePatterns
from pagedeck_tasks.protocol.robots import RobotsTxt
from pagedeck_tasks.site import Site
from pagedeck_tasks.sources.html.files import HtmlFile, HtmlFiles
from pagedeck_tasks.sources.html.nonpages import VERSION_FOLDER
from pagedeck_tasks.sources.sources import crawled_robots

Anchors = Callable[[str], list[str]]
"""Returns the links in a file."""

_ROUNDS = 3
_FEWEST_REPEATED = 3
_LATER_PAGE = re.compile(r"(.+?)(?:/page/\d+|/\d\d?)")


def listed_pages(site: Site) -> dict[HtmlFile, str]:
    """Return each listed page's key, and no key for those that lack a canonical or a locale."""
    keys = {
        built: site.listings[built.locale.code].keys.get(built.path, "") if built.locale else ""
        for built in site.html.files
        if built.omit in (None, Omit.BAD_CANONICAL)
    }
    return {built: key for built, key in keys.items() if key or built.omit or not built.locale}


def matching(config: Config, patterns: list[str], pages: Iterable[HtmlFile]) -> set[HtmlFile]:
    matcher = PagePatterns(config, patterns)
    return {b for b in pages if matcher.matches(b.locale and b.locale.code, b.path)}


def proposals(
    site: Site, old_urls: Collection[str], generator: Generator | None, anchors: Anchors
) -> Iterator[tuple[str, list[str]]]:
    """Yield each reason to exclude pages, with its patterns."""
    pages = listed_pages(site)
    in_old = {built for url in old_urls if (built := site.html.locate(url.partition("?")[0]))}
    covered = {built.locale for built in in_old if not built.omit}
    # Where the old sitemap never covered a locale, its silence says nothing.
    judged = {b for b in pages if b.locale in covered or (covered and not b.locale)}
    if generator:
        yield f"{generator.name} keeps no pages here.", list(generator.non_pages)
    yield "robots.txt disallows these.", _disallowed(site.config, pages)
    nested = _nested_builds(site.html, anchors) & pages.keys()
    reason = "These are another build of this site, and no page links to them."
    yield reason, _shortest(nested, set(pages) - nested)
    copies, unlisted = _other_versions(pages, in_old)
    yield "These are copies of another version.", _shortest(copies, set(pages) - copies)
    yield "The old sitemap lists another version of these.", _shortest(unlisted, judged - unlisted)
    hidden = _unlinked(site.html, pages, in_old, anchors) & judged if judged else set()
    reason = "The old sitemap omits these, and no page links to them."
    yield reason, _shortest(hidden, judged - hidden)


def left_over(html: HtmlFiles, in_old: Collection[HtmlFile], anchors: Anchors) -> set[HtmlFile]:
    """Return the files that are likely to be excluded, so that they do not decide the locales."""
    unlinked = _unlinked(html, dict.fromkeys(html.files, ""), in_old, anchors) if in_old else ()
    # A whole language may be missing from the old sitemap, and be linked only by a script.
    codes = {built: codes_in(built.identity) for built in html.files}
    missing = {code for own in codes.values() for code, rest in own.items() if not rest}
    missing |= set(filter(tag_of_code, {built.name.partition("/")[0] for built in html.files}))
    missing -= {code for built in in_old for code in (language_of(built.tags.lang), *codes[built])}
    hidden = {built for built in unlinked if missing.isdisjoint(codes[built])}
    return _blocked(html.config, html.files) | _nested_builds(html, anchors) | hidden


def literal(path: str) -> str:
    return re.sub(r"[*?\[\]\\]", lambda letter: f"%{ord(letter[0]):02X}", path)


def _nested_builds(html: HtmlFiles, anchors: Anchors) -> set[HtmlFile]:
    """Return the files in folders that repeat the whole site, as a pull request's preview does."""
    files = sorted(html.files, key=lambda built: built.file)
    marks = {built.file: (built.tags.title, built.tags.lang) for built in files}
    names, found = list(marks), set[HtmlFile]()
    for home in (built for built in html.files if built.name.endswith("/index.html")):
        top, folder = home.tree.file(""), home.file.removesuffix("index.html")
        name = f"/{folder.removeprefix(top)}"
        if marks.get(f"{top}index.html") != marks[home.file] or VERSION_FOLDER.search(name):
            continue
        own = files[bisect_left(names, folder) : bisect_left(names, f"{folder[:-1]}0")]
        same = sum(marks.get(top + b.file.removeprefix(folder)) == marks[b.file] for b in own)
        if (
            same >= _FEWEST_REPEATED
            and same * 2 > len(own)
            and not any(map(tag_of_code, codes_in(name)))
        ):
            found.update(own)
    return found and found - _reached(html, set(html.files) - found, anchors)


def _other_versions(
    pages: Collection[HtmlFile], in_old: set[HtmlFile]
) -> tuple[set[HtmlFile], set[HtmlFile]]:
    """Return the versions that copy another, and those of which the old sitemap lists another."""
    versions: dict[str, dict[str, HtmlFile]] = defaultdict(dict)
    for built in pages:
        if found := VERSION_FOLDER.search(name := f"/{built.name}"):
            versions[built.tree.folder + name[: found.end()]][_unversioned(built)] = built
    listed = {_unversioned(built) for built in in_old if not built.omit}
    copies, unlisted, seen = set[HtmlFile](), set[HtmlFile](), set()

    def rank(folder: str) -> tuple[bool, bool, str]:
        """Of equal folders, keep the one in the old sitemap, or else the one with a number."""
        return in_old.isdisjoint(versions[folder].values()), not folder[-2].isdigit(), folder

    for folder in sorted(versions, key=rank):
        own = versions[folder]
        content = frozenset((name, built.tags.checksum or id(built)) for name, built in own.items())
        if content in seen:
            copies.update(own.values())
        elif rank(folder)[0] and len(listed & own.keys()) > max(1, len(own) / 2):
            unlisted.update(own.values())
        seen.add(content)
    return copies, unlisted


def _unversioned(built: HtmlFile) -> str:
    return VERSION_FOLDER.sub("/", f"/{built.name}", count=1)


def _unlinked(
    html: HtmlFiles, pages: dict[HtmlFile, str], in_old: Collection[HtmlFile], anchors: Anchors
) -> set[HtmlFile]:
    """Return the pages that the old sitemap omits and that no page links to.

    Pages that link only to each other, as a library's own documentation does, count as unlinked.
    """
    kept = {*in_old, *(built for built in html.files if built.identity == "/")}
    linked = _reached(html, kept, anchors)
    kept |= linked
    # A kept page's translations are kept too.
    keys = {pages.get(built) for built in kept}
    kept |= {built for built, key in pages.items() if key and key in keys}
    # Scripts often make the links to a list's later pages.
    lists = {(b.locale, _folders(b.path)[:depth]) for b in kept for depth in (-1, None)}
    later = ((built, _LATER_PAGE.fullmatch(stem(built.path))) for built in pages)
    kept |= {b for b, found in later if found and (b.locale, _folders(found[1])) in lists}
    if not linked:
        # Scripts make all links, so only a whole folder of which nothing is listed is hidden.
        folders = {_folders(built.path)[:1] for built in kept}
        has_inner = {_folders(b.path)[:1] for b in pages if _folders(b.path)[1:]}
        kept |= {built for built in pages if _folders(built.path)[:1] not in has_inner - folders}
    return pages.keys() - kept - _reached(html, kept, anchors)


def _reached(html: HtmlFiles, starts: Iterable[HtmlFile], anchors: Anchors) -> set[HtmlFile]:
    """Return the files that links lead to from these, by any number of steps."""
    pending, reached = list(starts), set[HtmlFile]()
    seen = set(pending)
    while pending:
        built = pending.pop()
        hrefs = [] if built.is_document else anchors(built.file)
        tags = built.tags
        for href in {*hrefs, *(href for _, href in tags.alternates), tags.refresh, tags.canonical}:
            target = html.linked(built, href)
            if target and target is not built:
                reached.add(target)
                if target not in seen:
                    seen.add(target)
                    pending.append(target)
    return reached


def _folders(path: str) -> tuple[str, ...]:
    return tuple(stem(path).split("/")[1:])


def _prefix(built: HtmlFile) -> str:
    return built.locale.prefix if built.locale else ""


def _shortest(wanted: set[HtmlFile], kept: set[HtmlFile]) -> list[str]:
    """Cover each wanted page by its highest folder that holds no kept one."""
    keeping: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for built in kept if wanted else ():
        names = _folders(built.path)
        for depth in range(1, len(names) + 1):
            keeping[names[:depth]].add(_prefix(built))
    patterns, kept_paths = set(), {built.path for built in kept}
    for built in wanted:
        path, names, prefix = built.path, _folders(built.path), _prefix(built)
        options = [(names[:depth], depth < len(names)) for depth in range(1, len(names) + 1)]
        # A pattern holds in every locale unless it has a prefix. Some pages can have neither.
        everywhere = (("", *each) for each in options if not keeping[each[0]])
        here = ((prefix, *each) for each in options if prefix and prefix not in keeping[each[0]])
        if option := next(chain(everywhere, here), None):
            start, folders, is_folder = option
            is_folder = is_folder or path.endswith("/")
            patterns.add(literal(start + ("/".join(["", *folders, ""]) if is_folder else path)))
        elif path.endswith(".html") and path not in kept_paths:
            patterns.add(literal(path))
    return sorted(p for p in patterns if f"{p}/" not in patterns)


def _blocked(config: Config, pages: Iterable[HtmlFile]) -> set[HtmlFile]:
    robots = {tree: RobotsTxt(crawled_robots(config, tree)) for tree in config.trees}
    return {built for built in pages if not robots[built.tree].allows(built.url)}


def _disallowed(config: Config, pages: Collection[HtmlFile]) -> list[str]:
    """Return patterns for the pages that each host's robots.txt disallows."""
    blocked = _blocked(config, pages)
    rules = (r for tree in config.trees for r in RobotsTxt(crawled_robots(config, tree)).disallowed)
    proposed = dict.fromkeys(pattern for rule in rules for pattern in _as_gitignore(rule))
    patterns = [pattern for pattern in proposed if matching(config, [pattern], blocked)]
    # Patterns are a coarser language, so each page that they get wrong has a line of its own.
    for _ in range(_ROUNDS):
        wrong = matching(config, patterns, pages) ^ blocked
        for built in sorted(wrong, key=lambda each: (len(each.path), each.url)):
            sign = "" if built in blocked else "!"
            patterns.append(sign + (literal(_prefix(built) + built.path) or "/"))
    return patterns


def _as_gitignore(rule: str) -> Iterator[str]:
    if "?" not in rule and rule != "/":
        body = literal(rule.removesuffix("$")).replace("%2A", "*")
        body += "" if rule.endswith(("$", "/", "*")) else "*"
        yield body if body.startswith("/") and "*" not in body[:-1] else f"**/{body.lstrip('/')}"
