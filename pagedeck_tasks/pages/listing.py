"""Computes each locale's listing: its own pages and fallback copies, minus those left out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.text import shown
from pagedeck_tasks.config.model import Config, Locale, Tree, owner_of
from pagedeck_tasks.pages.model import Extras, Listings, Omission, Omit, Pages
from pagedeck_tasks.pages.patterns import PagePatterns
from pagedeck_tasks.pages.rules import RULE_OMITS, Exclusions, RoutingRules
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.directives import Directives
from pagedeck_tasks.protocol.kinds import Kind


def list_pages(config: Config, pages: dict[str, Pages]) -> Listings:
    listings = _listings(config, pages)
    if unusable := unusable_addresses(config, listings):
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
                    copies.row_digests.update([path] if original in source.row_digests else [])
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


def unusable_addresses(config: Config, listings: Listings) -> dict[str, dict[str, Omission]]:
    """Return such pages by locale and path, each with its fault."""
    found: dict[str, dict[str, Omission]] = {}
    # Locales with the same pages share one mapping, which is then measured once.
    distinct = {id(listing.paths): listing.paths.values() for listing in listings.values()}
    longest = {at: max(map(len, paths), default=0) for at, paths in distinct.items()}
    has_xml = {at: ".xml" in "".join(paths) for at, paths in distinct.items()}
    for tree in config.trees:
        shared = _shared_urls(config, tree, listings)
        for code in tree.codes:
            locale, listing = config.locales[code], listings[code]
            at = id(listing.paths)
            for path, fault in (
                *_too_long(locale, listing, longest[at]),
                *(
                    _at_a_sitemap(config, tree, locale, listing)
                    if has_xml[at] and config.has_sitemap
                    else ()
                ),
                *_at_another_page(config, tree, locale, listings),
                *shared.get(code, ()),
            ):
                fault = fault._replace(problem=f"{shown(path or '/')} in {code} {fault.problem}")
                found.setdefault(code, {})[path] = Omission(Omit.UNUSABLE, fault=fault)
    return found


def _too_long(locale: Locale, listing: Pages, longest: int) -> _Faults:
    room = limits.URL_LENGTH - len(locale.base_url)
    if longest <= room:
        return
    remedy = f"The protocol allows {limits.URL_LENGTH:,}: shorten the path, or exclude the page."
    for path in [path for path in listing.paths.values() if len(path) > room]:
        yield path, Diagnostic("", f"gives a URL of {len(locale.url(path)):,} characters", remedy)


def _at_a_sitemap(config: Config, tree: Tree, locale: Locale, listing: Pages) -> _Faults:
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
    inner = [
        other
        for other in map(config.locales.__getitem__, tree.codes)
        if other.prefix.startswith(f"{locale.prefix}/")
    ]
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
    has_dates: bool


def remarks_on(config: Config, listings: Listings) -> Remarks:
    unused = {}
    for key, patterns in config.patterns.items():
        if matcher := PagePatterns(config, patterns):
            for code, listing in listings.items():
                for path in (*listing.paths.values(), *listing.omissions):
                    matcher.matches(code, path)
        unused[key] = matcher.unused()
    has_dates = any(extras.lastmod for own in listings.values() for extras in own.extras.values())
    return Remarks(by_row(_findings(config, listings)), unused, has_dates)


def by_row(findings: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Sort findings in the order of the table's rows. Those of built pages stay as they are."""

    def number(finding: Diagnostic) -> int:
        last = finding.place.rpartition(" ")[2]
        return int(last) if last.isascii() and last.isdigit() else 0

    return sorted(findings, key=number)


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
                yield finding._replace(place=listing.place(path), page=url)
    yield from shared
