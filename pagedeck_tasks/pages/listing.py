"""Computes each locale's listing: its own pages and fallback copies, minus those left out."""

from dataclasses import replace

from pagedeck_tasks.config.model import Config, Locale
from pagedeck_tasks.pages.addresses import unusable_addresses
from pagedeck_tasks.pages.model import Extras, Listings, Pages
from pagedeck_tasks.pages.omissions import Omission
from pagedeck_tasks.pages.rules import RULE_OMITS, Exclusions, RoutingRules
from pagedeck_tasks.protocol.directives import Directives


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
