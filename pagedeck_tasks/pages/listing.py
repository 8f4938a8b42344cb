"""Computes each locale's listing, and looks up single pages in it.

A listing has the locale's own pages and its fallback copies, minus those that are left out.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import Diagnostic, by_row, shown
from pagedeck_tasks.base.urls import normalize_path, origin_in
from pagedeck_tasks.config.model import Config, Locale, Tree, fold, owner_of
from pagedeck_tasks.pages.model import Extras, Links, Listings, Omission, Omit, Pages, links_of
from pagedeck_tasks.pages.patterns import PagePatterns, Prefixes
from pagedeck_tasks.pages.rules import RULE_OMITS, Exclusions, RoutingRules
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.protocol.robots import Directives


def list_pages(config: Config, pages: dict[str, Pages]) -> Listings:
    listings = _listings(config, pages)
    if unusable := _unusable_addresses(config, listings):
        # A page without a usable address must fill no gap in another locale, so start again.
        marked = {
            code: own.merged(Pages({}, omissions=unusable.get(code, {})))
            for code, own in pages.items()
        }
        return _listings(config, marked)
    return listings


def _listings(config: Config, pages: dict[str, Pages]) -> Listings:
    ruled = {code: _with_rules(config, config.locales[code], own) for code, own in pages.items()}
    exclusions, listings = Exclusions(config), {}
    for code, locale in config.locales.items():
        filled = _with_copies(locale, ruled)
        if filled.fallback_from:
            filled = _with_rules(config, locale, filled)
        listing = listings[code] = _listing(locale, filled, exclusions)
        if any(rule.code == code for rule in config.rules):
            listing.faults += RoutingRules(config, locale, filled).unmatched()
    return listings


def _with_rules(config: Config, locale: Locale, pages: Pages) -> Pages:
    rules = RoutingRules(config, locale, pages).by_page
    ruled = {path: Omission(RULE_OMITS[rule.table]) for path, rule in rules.items()}
    return replace(pages, omissions=pages.omissions | ruled) if ruled else pages


def _with_copies(locale: Locale, pages: dict[str, Pages]) -> Pages:
    """Fill a locale's gaps, each from the nearest locale in its chain that has the page."""
    filled = pages[locale.code]
    settled = set(filled.paths) if locale.fallbacks else set()
    for code in locale.fallbacks:
        source, taken = pages[code], set(filled.paths.values())
        copies = Pages({}, source.given)
        for key, original in source.paths.items():
            if key not in settled and (path := locale.local(original)) not in taken:
                copies.paths[key], copies.fallback_from[path] = path, code
                if omission := source.omissions.get(original):
                    copies.omissions[path] = Omission(omission.kind, code)
                if extras := source.extras.get(original):
                    # Fallback copies are left out of news: they are in another language.
                    if extras.published:
                        extras = extras._replace(published="", title="")
                    copies.extras[path] = extras
                if original in source.digests:
                    copies.digests[path] = source.digests[original]
                if original in source.built_digests:
                    copies.built_digests[path] = source.digests[original]
                if original in source.directives:
                    copies.directives[path] = source.directives[original]
        settled.update(source.paths)
        filled = copies.merged(filled)
    return filled


def _listing(locale: Locale, pages: Pages, exclusions: Exclusions) -> Pages:
    paths, reasons = pages.paths, dict(pages.omissions)
    # A page that is left out anyway has no fault.
    if exclusions.has_patterns:
        for path in paths.values():
            omission = exclusions.by_pattern(locale, path)
            if omission and (path not in reasons or reasons[path].fault):
                reasons[path] = omission
    if host := pages.host:
        for path in paths.values():
            is_open = path not in reasons or reasons[path].fault
            if is_open and (omission := host.omission(locale.prefix + path)):
                reasons[path] = omission
    omissions = {p: reasons[p] for p in paths.values() if p in reasons} if reasons else {}
    listing = replace(pages, omissions=omissions)
    if omissions:
        listing.paths = {key: path for key, path in paths.items() if path not in omissions}
        listing.extras = {p: each for p, each in pages.extras.items() if p not in omissions}
    if listing.extras and (pages.directives or pages.host):
        listing.extras = {p: _allowed(locale, pages, p, each) for p, each in listing.extras.items()}
    listing.faults = [*pages.faults, *listing.faults_at(omissions)]
    return listing


def _allowed(locale: Locale, pages: Pages, path: str, extras: Extras) -> Extras:
    """Drop the images or the article of a page whose robots tags or headers keep those out."""
    if not (extras.images or extras.published):
        return extras
    directives = pages.directives.get(path, Directives())
    if pages.host:
        directives = directives.merged(pages.host.directives(locale.prefix + path))
    if directives.no_images:
        extras = extras._replace(images="")
    return extras._replace(published="", title="") if directives.no_news else extras


_Faults = Iterator[tuple[str, Diagnostic]]
"""Each fault comes with its page's path."""


def _unusable_addresses(config: Config, listings: Listings) -> dict[str, dict[str, Omission]]:
    """Return such pages by locale and path, each with its fault."""
    found: dict[str, dict[str, Omission]] = {}
    for tree in config.trees:
        shared = _shared_urls(config, tree, listings)
        for code in tree.codes:
            locale, listing = config.locales[code], listings[code]
            for path, fault in (
                *_too_long(locale, listing),
                *_at_a_sitemap(config, tree, locale, listing),
                *_at_another_page(config, tree, locale, listings),
                *shared.get(code, ()),
            ):
                fault = fault._replace(problem=f"{shown(path or '/')} in {code} {fault.problem}")
                found.setdefault(code, {})[path] = Omission(Omit.UNUSABLE, fault=fault)
    return found


def _too_long(locale: Locale, listing: Pages) -> _Faults:
    room = limits.URL_LENGTH - len(locale.base_url)
    if max(map(len, listing.paths.values()), default=0) <= room:
        return
    remedy = f"The protocol allows {limits.URL_LENGTH:,}: shorten the path, or exclude the page."
    for path in [path for path in listing.paths.values() if len(path) > room]:
        yield path, Diagnostic("", f"gives a URL of {len(locale.url(path)):,} characters", remedy)


def _at_a_sitemap(config: Config, tree: Tree, locale: Locale, listing: Pages) -> _Faults:
    if not config.has_sitemap or ".xml" not in "".join(listing.paths.values()):
        return
    sitemap = config.sitemap
    for path in listing.paths.values():
        name = (locale.prefix + path)[1:]
        if name == sitemap.index_name or owner_of(sitemap, tree.codes, name):
            remedy = "Remove the row, or move the page."
            yield path, Diagnostic("", "is at the URL of a sitemap", remedy)


def _shared_urls(
    config: Config, tree: Tree, listings: Listings
) -> dict[str, list[tuple[str, Diagnostic]]]:
    """Locales that share a prefix must not share a path."""
    by_prefix, found = defaultdict(list), defaultdict(list)
    for code in tree.codes:
        by_prefix[config.locales[code].prefix].append(code)
    remedy = "Give each locale's page its own address, and pair them by `key`."
    for codes in (codes for codes in by_prefix.values() if len(codes) > 1):
        owners: dict[str, str] = {}
        for code in codes:
            for path in listings[code].paths.values():
                if (other := owners.setdefault(path, code)) != code:
                    found[code].append((path, _taken_by(other, remedy)))
                    found[other].append((path, _taken_by(code, remedy)))
    return found


def _at_another_page(config: Config, tree: Tree, locale: Locale, listings: Listings) -> _Faults:
    """Of two pages at one URL, report the one that is under the other locale's prefix."""
    inner = [own for own in config.locales_of(tree) if own.prefix.startswith(f"{locale.prefix}/")]
    if not inner:
        return
    mounts = tuple(other.prefix.removeprefix(locale.prefix) for other in inner)
    overlapping = [path for path in listings[locale.code].paths.values() if path.startswith(mounts)]
    for other, mount in zip(inner, mounts, strict=True):
        under = [path for path in overlapping if path.startswith(mount)]
        theirs = set(listings[other.code].paths.values()) if under else set()
        for path in under:
            if path.removeprefix(mount) in theirs:
                remedy = "Remove one of the two, or change a locale's `prefix`."
                yield path, _taken_by(other.code, remedy)


def _taken_by(code: str, remedy: str) -> Diagnostic:
    return Diagnostic("", f"is at the URL of a page of {code}", remedy)


class Remarks(NamedTuple):
    findings: list[Diagnostic]
    unused: dict[str, list[str]]
    """The patterns of each setting that match no page."""
    lacks_dates: bool


def remarks_on(config: Config, listings: Listings) -> Remarks:
    unused = {}
    for key, patterns in config.patterns.items():
        pages = (
            (c, p) for c, own in listings.items() for p in (*own.paths.values(), *own.omissions)
        )
        unused[key] = PagePatterns(config, patterns).unused(pages if patterns else ())
    dates = (extras.lastmod for own in listings.values() for extras in own.extras.values())
    lacks_dates = config.lastmod == "declared" and not any(dates)
    return Remarks(by_row(_findings(config, listings)), unused, lacks_dates)


def _findings(config: Config, listings: Listings) -> Iterator[Diagnostic]:
    """Yield what the sources found. A finding about a page counts only if that page is listed."""
    shared: dict[Diagnostic, None] = {}
    for code, listing in listings.items():
        for finding in listing.findings:
            if finding.kind == Kind.SAME_DATE and config.lastmod != "declared":
                continue
            if finding.place:
                shared[finding] = None
            elif (path := finding.page) not in listing.omissions:
                url = config.locales[code].url(path)
                yield listing.located(finding._replace(page=url), path)
    yield from shared


class Page(NamedTuple):
    """What is at a URL. There is no page if it has neither a key nor a source."""

    locale: Locale
    path: str
    key: str | None = None
    """A page that is listed has a key."""
    omission: Omission | None = None
    has_source: bool = False
    """Whether a row or a file gives this page."""

    @property
    def url(self) -> str:
        return self.locale.url(self.path)


class Locales:
    """Finds a URL's locale from the config alone."""

    def __init__(self, config: Config) -> None:
        self._trees = {t.origin: (t, Prefixes(config.locales_of(t))) for t in config.trees}
        locales = config.locales.values()
        self._codes = {fold(tag): each.code for each in locales for tag in each.tags}
        self._codes |= {fold(each.code): each.code for each in locales}

    def at(self, url: str) -> list[Locale]:
        tree, prefixes = self._trees.get(origin_in(url), (None, None))
        if tree and prefixes and tree.holds(url):
            return prefixes.at(url.removeprefix(tree.base_url))
        return []

    def code_of(self, url: str, name: str) -> str:
        """Return a URL's locale, from its code or tag in a sitemap, or else from its prefix."""
        if name:
            return self._codes.get(fold(name), name)
        return next((each.code for each in self.at(url)), "")


class Lookup:
    def __init__(self, config: Config, listings: Listings) -> None:
        self.config, self.listings = config, listings
        self.exclusions = Exclusions(config)
        self.routing = cache(lambda c: RoutingRules(config, config.locales[c], listings[c]))
        self._locales = Locales(config)
        self._folded = next(iter(config.locales.values())).folded

    def page_at(self, url: str) -> Page | None:
        """Return what is at a normalized URL, or None if that is under no locale's prefix."""
        if not (sharing := self._locales.at(self._folded(url))):
            return None
        # A table may give a locale a page under another's prefix, so all are searched.
        pages = []
        for locale in (sharing[0], *self.config.locales.values()):
            if self._folded(url).startswith(locale.base_url):
                rest = url[len(locale.base_url) :]
                slash = self.config.trailing_slash
                for path in (rest, normalize_path(rest or "/", slash) if rest[:1] in "/" else rest):
                    pages.append(page := self.page(locale, path))
                    if page.has_source:
                        return page
        return pages[1]._replace(omission=self.rule_omission(pages[1].locale, pages[1].path))

    def why_gone(self, url: str) -> str:
        """Say why a URL that was listed is not any more."""
        if (page := self.page_at(url)) is None:
            return "it is in no locale now"
        return f"it is now {page.omission}" if page.omission else "the source no longer has it"

    def page(self, locale: Locale, path: str) -> Page:
        listing = self.listings[locale.code]
        path = listing.find(locale, path)
        key, omission = listing.keys.get(path), listing.omissions.get(path)
        return Page(locale, path, key, omission, key is not None or omission is not None)

    def rule_omission(self, locale: Locale, path: str) -> Omission | None:
        """Return why the config or the host would leave out a page at this path."""
        host = self.listings[locale.code].host
        by_host = host.omission(locale.prefix + path) if host else None
        return self.exclusions.omission(locale, path) or by_host

    def versions(self, key: str) -> dict[str, str]:
        return {code: each.paths[key] for code, each in self.listings.items() if key in each.paths}

    def links(self, code: str, path: str) -> Links | None:
        """Return the tags for a page's head, or None if the locale has no such page."""
        listing = self.listings[code]
        if path not in listing.keys:
            path = self._primary(code, path)
        if (key := listing.keys.get(path)) is not None:
            return links_of(self.config, code, self.versions(key))
        if (omission := listing.omissions.get(path)) is None:
            return None
        is_noindex = omission.kind in (Omit.NOT_FOUND, Omit.NOINDEX, Omit.ERROR_PAGE)
        return Links(None, [], noindex=is_noindex)

    def _primary(self, code: str, path: str) -> str:
        """Return the page whose content an arm serves. A fallback copy follows its original."""
        locale, omission = self.config.locales[code], self.listings[code].omissions.get(path)
        if omission and omission.kind is not Omit.ARM:
            return path
        for each in (code, *locale.fallbacks):
            routing = self.routing(each)
            if (rule := routing.by_page.get(path)) and rule.table == "experiments":
                primary = routing.page(rule.target) or rule.target
                key = self.listings[each].keys.get(primary, "")
                return self.listings[code].paths.get(key, locale.local(primary))
        return path
