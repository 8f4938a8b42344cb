"""A locale lists its own pages and its fallback copies, but for those that are left out."""

from dataclasses import replace

from pagedeck_tasks.base.faults import Fault
from pagedeck_tasks.config.model import Config, Locale
from pagedeck_tasks.model.addresses import unusable_addresses
from pagedeck_tasks.model.pages import Listings, Omission, Pages
from pagedeck_tasks.model.rules import RULE_OMITS, Exclusions, Finder, rules_of, unmet_rules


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


def faults_of(listings: Listings) -> list[Fault]:
    return [fault for listing in listings.values() for fault in listing.faults]


def _listings(config: Config, pages: dict[str, Pages]) -> Listings:
    ruled = {code: _with_rules(config, config.locales[code], own) for code, own in pages.items()}
    exclusions, listings = Exclusions(config), {}
    for code, locale in config.locales.items():
        filled = _with_copies(locale, ruled)
        if filled.lenders:
            filled = _with_rules(config, locale, filled)
        listing = listings[code] = _listing(locale, filled, exclusions)
        if any(rule.code == code for rule in config.rules):
            listing.faults += unmet_rules(config, locale, Finder(config, locale, filled))
    return listings


def _with_rules(config: Config, locale: Locale, pages: Pages) -> Pages:
    if not (rules := rules_of(config, locale)):
        return pages
    finder = Finder(config, locale, pages)
    ruled = {path: Omission(RULE_OMITS[r.table]) for r in rules for path in finder.ruled_by(r)}
    return replace(pages, omissions=pages.omissions | ruled)


def _with_copies(locale: Locale, pages: dict[str, Pages]) -> Pages:
    """Fill a locale's gaps, each from the nearest locale in its chain that has the page."""
    filled = pages[locale.code]
    settled = set(filled.paths) if locale.fallbacks else set()
    for code in locale.fallbacks:
        lender, taken = pages[code], set(filled.paths.values())
        copies = Pages({}, lender.given)
        for key, original in lender.paths.items():
            if key not in settled and (path := locale.local(original)) not in taken:
                copies.paths[key], copies.lenders[path] = path, code
                if omission := lender.omissions.get(original):
                    copies.omissions[path] = Omission(omission.kind, code)
                if extras := lender.extras.get(original):
                    # A copy is no news, and is not in the language of its locale.
                    if extras.published:
                        extras = extras._replace(published="", title="")
                    copies.extras[path] = extras
        settled.update(lender.paths)
        filled = copies.merged(filled)
    return filled


def _listing(locale: Locale, pages: Pages, exclusions: Exclusions) -> Pages:
    paths, reasons = pages.paths, dict(pages.omissions)
    for path in paths.values() if exclusions else ():
        kind = exclusions.kind(locale, path)
        if kind and (path not in reasons or reasons[path].objection):
            reasons[path] = Omission(kind)
    for path in paths.values() if pages.host else ():
        is_open = path not in reasons or reasons[path].objection
        if is_open and pages.host and (omission := pages.host.omission(locale.prefix + path)):
            reasons[path] = omission
    omissions = {p: reasons[p] for p in paths.values() if p in reasons} if reasons else {}
    listing = replace(pages, omissions=omissions)
    if omissions:
        listing.paths = {key: path for key, path in paths.items() if path not in omissions}
        listing.extras = {p: each for p, each in pages.extras.items() if p not in omissions}
    listing.faults = [*pages.faults, *listing.objections(omissions)]
    return listing
