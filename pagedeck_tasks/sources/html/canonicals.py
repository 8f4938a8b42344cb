"""Finds canonicals that are a template's mistake, and so do not mark a copy of another page."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pagedeck_tasks.base.diagnostics import Diagnostic, count, few, shown
from pagedeck_tasks.base.languages import language_of
from pagedeck_tasks.base.urls import bare_host, origin_in, resolve, stem
from pagedeck_tasks.config.model import Locale
from pagedeck_tasks.pages.model import Omit
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.sources.html.tags import PageTags

if TYPE_CHECKING:
    from pagedeck_tasks.sources.html.files import HtmlFile, HtmlFiles

_MANY = 3
_LARGE_SHARE = 0.25
_LATER_PAGE = re.compile(r"/(?:[^/]+/)?\d+$|/(?:page|index)[-_]?\d+$")
_BY_CANONICAL = (Omit.COPY, Omit.BAD_CANONICAL)
_HOST_WITHOUT_SCHEME = re.compile(r"(?:[\w-]+\.)+(?!html?\b)[a-z]{2,}(?:/|$)")
_NOWHERE = "name an address of this site at which there is no page"
_OTHER_HOST = "name this site with another scheme, or with or without `www.`"
_TRANSLATED = "name a page with another language and title"
_LOOP = "name an address that redirects or points back to them"


def implausible_canonicals(html: HtmlFiles) -> Iterator[tuple[Diagnostic, list[HtmlFile]]]:
    """Yield a finding for each cause, with the pages that it keeps out."""
    config, files = html.config, html.files
    copies = [built for built in files if built.omit is Omit.COPY and built.locale]
    if not copies:
        return
    own_hosts = {bare_host(tree.origin) for tree in config.trees}
    by_cause: dict[str, list[HtmlFile]] = defaultdict(list)
    by_target: dict[HtmlFile, list[HtmlFile]] = defaultdict(list)
    for built in (each for each in copies if not html.is_excluded(each)):
        url = _canonical(built)
        if _loops(html, built):
            by_cause[_LOOP].append(built)
        elif target := html.locate(url):
            by_target[target].append(built)
        elif config.tree_at(url):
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
    yield from _translations(html, originals)
    sizes = Counter(b.locale for b in files if b.omit in (None, Omit.COPY))
    has_home = {built.locale for built in files if built.identity == "/" and not built.omit}
    for cause, own in by_cause.items():
        kind = Kind.DOUBTFUL_CANONICAL
        loses_home = any(b.identity == "/" and b.locale not in has_home for b in own)
        if loses_home or _is_large_share(Counter(built.locale for built in own), sizes):
            kind = Kind.BAD_CANONICAL
        elif cause in (_NOWHERE, _OTHER_HOST):
            kind = Kind.CANONICAL_ELSEWHERE
        yield _finding(own, cause, kind), own


def _is_large_share(lost: Counter[Any], sizes: Counter[Any]) -> bool:
    return any(n >= _MANY and n > _LARGE_SHARE * sizes[group] for group, n in lost.items())


def _own_title(tags: PageTags) -> str:
    """A page's own name comes before the site's, which even an untranslated copy may translate."""
    return re.split(r"\s[|·\u2013\u2014-]\s", tags.title)[0]


def _finding(pages: list[HtmlFile], cause: str, kind: Kind) -> Diagnostic:
    first, more = pages[0], few([built.file for built in pages[1:]])
    problem = f"it names {_canonical(first)}. The canonicals of {count(len(pages), 'page')} {cause}"
    problem += f": also {more}" if more else ""
    return Diagnostic(first.file, problem, kind=kind, page=first.url)


def _translations(
    html: HtmlFiles, originals: dict[HtmlFile, HtmlFile]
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
        if any(html.locate(built.resolve(href)) is built for _, href in built.tags.alternates)
    )
    sizes = Counter(b.tags.lang for b in html.files if b.omit in (None, Omit.COPY))
    if named := wrong or [built for built in found if built.identity == "/"]:
        kind = Kind.BAD_CANONICAL if _is_large_share(linked, sizes) else Kind.DOUBTFUL_CANONICAL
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
    return built.target(built.tags.canonical)


def _loops(html: HtmlFiles, start: HtmlFile) -> bool:
    """Follow canonicals and redirects until a page is reached, or one is met again."""
    url, seen = _canonical(start), {start.url}
    while url not in seen:
        seen.add(url)
        built, host = html.locate(url), html.hosts.get(start.tree)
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


def leading_away(html: HtmlFiles, locale: Locale, files: list[HtmlFile]) -> list[Diagnostic]:
    """Fail a locale whose canonicals are wrong, since what is left of it would be useless."""
    if not any(built.omit in _BY_CANONICAL for built in files):
        return []
    wanted = [b for b in files if b.omit in (None, *_BY_CANONICAL) and not html.is_excluded(b)]
    copies = [built for built in wanted if built.omit]
    lost = [built for built in copies if not html.locate(_canonical(built))]
    listed = len(wanted) - len(copies)
    if not copies or (listed and len(lost) <= listed):
        return []
    first, share = (lost or copies)[0], "most pages" if listed else "every page"
    canonical = first.resolve(first.tags.canonical) or ""
    problem = (
        f"canonicals lead away from {share} of {locale.code} "
        f"({count(len(lost or copies), 'file')}); "
        f"this one is at {first.url} and names {canonical}"
    )
    return [Diagnostic(first.file, problem, _remedy(html, locale, first, canonical))]


def _remedy(html: HtmlFiles, locale: Locale, built: HtmlFile, canonical: str) -> str:
    """Guess why a canonical leads away from its page."""
    base_url, origin = built.tree.base_url, origin_in(canonical)
    folder = "/" + built.url.removeprefix(f"{base_url}/").partition("/")[0]
    if html.locate(canonical):
        exclude = f', and add "{locale.prefix}/" to `build.exclude`' if locale.prefix else ""
        return (
            "If the pages are translated, give each its own URL as its canonical. "
            f"If they are copies, remove [locales.{locale.code}] from the config{exclude}."
        )
    if _HOST_WITHOUT_SCHEME.match(built.tags.canonical):
        return f"It is written {shown(built.tags.canonical)}, which is a path: add https://."
    if locale.prefix and html.locate(canonical.replace(base_url, locale.base_url, 1)):
        return (
            f"The canonicals lack the locale's `prefix`, {locale.prefix}: "
            f"build that locale with {locale.url('/')} as its base URL."
        )
    if html.locate(canonical.replace(base_url, base_url + folder, 1)) is built:
        return f"They lack {folder}: build it with {base_url}{folder}/ as its base URL."
    if stem(canonical).lower() == stem(built.url).lower():
        return "They differ from the files' names in case: have the generator write both alike."
    if origin == built.tree.origin:
        return "Likely `build.base` or the locale's `prefix` is not what the site was built for."
    return (
        f"Likely the site was built for {origin}: set `build.origin` (or a `domain`) "
        "and `build.base` to match, or build it for this address."
    )
