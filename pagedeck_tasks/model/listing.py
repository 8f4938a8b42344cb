"""A locale lists its own pages and its fallback copies, but for those that are left out."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from pagedeck_tasks.base.faults import Fault, shown
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.config.model import Config, Locale
from pagedeck_tasks.model.addresses import unusable_addresses
from pagedeck_tasks.model.pages import Listings, Omission, Omit, Pages

RULE_OMITS = {"notFound": Omit.NOT_FOUND, "experiments": Omit.ARM, "redirects": Omit.REDIRECT}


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


def config_omits(config: Config) -> Callable[[str, str], bool]:
    """Return a test, by locale and path, of whether the config would keep out any page there."""
    excluded = _excluder(config)
    ruled = {(rule.code, stem(rule.path)) for rule in config.rules}

    def omits(code: str, path: str) -> bool:
        codes = (None, code, *config.locales[code].fallbacks)
        return any((each, stem(path)) in ruled for each in codes) or bool(
            excluded and excluded(path)
        )

    return omits


def _excluder(config: Config) -> Callable[[str], bool] | None:
    if not config.exclude:
        return None
    from pagedeck_tasks.config.exclude import excluder

    return excluder(config.exclude)


def _listings(config: Config, pages: dict[str, Pages]) -> Listings:
    ruled = {code: _with_rules(config, config.locales[code], own) for code, own in pages.items()}
    excluded = _excluder(config)
    return {
        code: _listing(config, locale, _with_copies(locale, ruled), excluded)
        for code, locale in config.locales.items()
    }


def _with_rules(config: Config, locale: Locale, own: Pages) -> Pages:
    omissions = dict(own.omissions)
    for rule in (rule for rule in config.rules if rule.code in (None, locale.code)):
        path, target = own.find(locale, rule.path), own.find(locale, rule.target)
        # A redirect from one address of a built page to another of the same leaves it a page.
        if rule.table != "redirects" or path == rule.path or path != target:
            omissions[path] = Omission(RULE_OMITS[rule.table])
    return replace(own, omissions=omissions)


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
                    copies.extras[path] = extras
        settled.update(lender.paths)
        filled = copies.merged(filled)
    return filled


def _listing(
    config: Config, locale: Locale, pages: Pages, excluded: Callable[[str], bool] | None
) -> Pages:
    paths, reasons = pages.paths, dict(pages.omissions)
    for path in filter(excluded, paths.values()) if excluded else ():
        if path not in reasons or reasons[path].objection:
            reasons[path] = Omission(Omit.EXCLUDED)
    omissions = {p: reasons[p] for p in paths.values() if p in reasons} if reasons else {}
    listing = replace(pages, omissions=omissions)
    if omissions:
        listing.paths = {key: path for key, path in paths.items() if path not in omissions}
        listing.extras = {p: each for p, each in pages.extras.items() if p not in omissions}
    unmet = _rules_without_a_page(config, locale, listing)
    listing.faults = [*pages.faults, *listing.objections(omissions), *unmet]
    return listing


def _rules_without_a_page(config: Config, locale: Locale, listing: Pages) -> Iterator[Fault]:
    for rule in config.rules:
        is_needed = rule.table == "notFound" and rule.code == locale.code
        if is_needed and listing.find(locale, rule.path) not in listing.omissions:
            remedy = "Give the page's path without base or locale prefix, or remove the rule."
            yield Fault(rule.place, f"{shown(rule.path)} is no page of {locale.code}", remedy)
