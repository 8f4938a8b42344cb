"""Finds canonicals that are a template's mistake, and so do not mark a copy of another page."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from pagedeck_tasks.base.diagnostics import Diagnostic, count, few
from pagedeck_tasks.base.languages import language_of
from pagedeck_tasks.base.urls import bare_host, resolve, stem
from pagedeck_tasks.config.model import Config, Tree
from pagedeck_tasks.pages.model import Omit
from pagedeck_tasks.pages.rules import Exclusions, HostRules
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.sources.html.tags import PageTags

if TYPE_CHECKING:
    from pagedeck_tasks.sources.html.files import HtmlFile

Locate = Callable[[str | None], "HtmlFile | None"]

_MANY = 3
_LARGE_SHARE = 0.25
_LATER_PAGE = re.compile(r"/(?:[^/]+/)?\d+$|/(?:page|index)[-_]?\d+$")
_NOWHERE = "name an address of this site at which there is no page"
_OTHER_HOST = "name this site with another scheme, or with or without `www.`"
_TRANSLATED = "name a page with another language and title"
_LOOP = "name an address that redirects or points back to them"


def implausible_canonicals(
    config: Config, files: list[HtmlFile], locate: Locate, hosts: dict[Tree, HostRules]
) -> Iterator[tuple[Diagnostic, list[HtmlFile]]]:
    """Yield a finding for each cause, with the pages that it keeps out."""
    copies = [built for built in files if built.omit is Omit.COPY and built.locale]
    if not copies:
        return
    exclusions, own_hosts = Exclusions(config), {bare_host(tree.origin) for tree in config.trees}
    by_cause: dict[str, list[HtmlFile]] = defaultdict(list)
    by_target: dict[HtmlFile, list[HtmlFile]] = defaultdict(list)
    for built in (each for each in copies if not exclusions.omission(each.locale, each.path)):
        url = _canonical(built)
        if _loops(built, locate, hosts):
            by_cause[_LOOP].append(built)
        elif target := locate(url):
            by_target[target].append(built)
        elif any(tree.holds(url) for tree in config.trees):
            by_cause[_NOWHERE].append(built)
        elif bare_host(url) in own_hosts:
            is_own_origin = any(url.startswith(f"{tree.origin}/") for tree in config.trees)
            by_cause[_NOWHERE if is_own_origin else _OTHER_HOST].append(built)
    originals: dict[HtmlFile, HtmlFile] = {}
    for target, own in by_target.items():
        cause, wrong = _unrelated(own, target)
        if wrong:
            by_cause[cause] += wrong
        else:
            originals |= dict.fromkeys(own, target)
    yield from _translations(originals, files, locate)
    sizes = Counter(b.locale for b in files if b.omit in (None, Omit.COPY))
    has_home = {built.locale for built in files if built.identity == "/" and not built.omit}
    for cause, own in by_cause.items():
        lost = Counter(built.locale for built in own)
        is_serious = any(b.identity == "/" and b.locale not in has_home for b in own) or any(
            number >= _MANY and number > _LARGE_SHARE * sizes[locale]
            for locale, number in lost.items()
        )
        minor = (
            Kind.CANONICAL_ELSEWHERE
            if cause in (_NOWHERE, _OTHER_HOST)
            else Kind.DOUBTFUL_CANONICAL
        )
        yield _finding(own, cause, Kind.BAD_CANONICAL if is_serious else minor), own


def _own_title(tags: PageTags) -> str:
    """A page's own name comes before the site's, which even an untranslated copy may translate."""
    return re.split(r"\s[|·\u2013\u2014-]\s", tags.title)[0]


def _finding(pages: list[HtmlFile], cause: str, kind: Kind) -> Diagnostic:
    first, more = pages[0], few([built.file for built in pages[1:]])
    problem = f"it names {_canonical(first)}. The canonicals of {count(len(pages), 'page')} {cause}"
    problem += f": also {more}" if more else ""
    return Diagnostic(first.file, problem, kind=kind, page=first.url)


def _translations(
    originals: dict[HtmlFile, HtmlFile], files: list[HtmlFile], locate: Locate
) -> Iterator[tuple[Diagnostic, list[HtmlFile]]]:
    """Find the copies that are translations after all. `originals` has what each copy names."""
    found = [
        built
        for built, original in originals.items()
        if language_of(built.tags.lang or original.tags.lang) != language_of(original.tags.lang)
        if _own_title(built.tags) != _own_title(original.tags)
    ]
    # A theme translates some titles of untranslated copies, such as that of the home page.
    copies, translated = (Counter(b.tags.lang for b in each) for each in (originals, found))
    wrong = [b for b in found if translated[b.tags.lang] * 2 > copies[b.tags.lang]]
    linked = Counter(
        built.tags.lang
        for built in wrong
        if any(locate(built.resolve(href)) is built for _, href in built.tags.alternates)
    )
    sizes = Counter(b.tags.lang for b in files if b.omit in (None, Omit.COPY))
    is_serious = any(n >= _MANY and n > _LARGE_SHARE * sizes[lang] for lang, n in linked.items())
    if named := wrong or [built for built in found if built.identity == "/"]:
        kind = Kind.BAD_CANONICAL if is_serious else Kind.DOUBTFUL_CANONICAL
        yield _finding(named, _TRANSLATED, kind), wrong


def _unrelated(copies: list[HtmlFile], target: HtmlFile) -> tuple[str, list[HtmlFile]]:
    """Return the pages that name `target` only because a template does, and the cause."""
    unrelated = dict.fromkeys(built for built in copies if not _is_version_of(built, target))
    retitled = {built for built in copies if built.tags.title != target.tags.title}
    # A home page with a title of its own is translated, even if the pages below it are not.
    telling = (built for built in retitled if built in unrelated or built.identity == "/")
    if len({built.tags.title for built in telling}) >= _MANY:
        wrong = [b for b in copies if b in retitled or (b in unrelated and target.identity == "/")]
        return "name one URL, though they have different titles", wrong
    # A template that gives every page one title often gives them one canonical too.
    rendered = [built for built in unrelated if not built.tags.no_page]
    is_wrong = target.identity == "/" and len(rendered) >= _MANY
    return "name a home page, though they are other pages", rendered if is_wrong else []


def _canonical(built: HtmlFile) -> str:
    return (built.resolve(built.tags.canonical) or "").partition("?")[0]


def _loops(start: HtmlFile, locate: Locate, hosts: dict[Tree, HostRules]) -> bool:
    """Follow canonicals and redirects until a page is reached, or one is met again."""
    url, seen = _canonical(start), {start.url}
    while url not in seen:
        seen.add(url)
        built, host = locate(url), hosts.get(start.tree)
        address = url.removeprefix(start.tree.base_url)
        is_redirected = host is not None and (built is None or host.omission(address))
        if host is not None and is_redirected and (target := host.redirect(address)):
            url = resolve(target, url) or ""
        elif built is start:
            return True
        elif built and built.omit in (Omit.COPY, Omit.REFRESH):
            url = (built.redirect or _canonical(built)).partition("?")[0]
        else:
            return False
    return True


def _is_version_of(copy: HtmlFile, original: HtmlFile) -> bool:
    """Detect an untranslated copy, an older version, or a later page of a list."""
    names = [stem(built.identity).rpartition("/")[2] for built in (copy, original)]
    is_later_page = bool(
        _LATER_PAGE.fullmatch(stem(copy.identity).removeprefix(stem(original.identity)))
    )
    return names[0] == names[1] or is_later_page
