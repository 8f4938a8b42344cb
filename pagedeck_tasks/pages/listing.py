"""From each locale's own pages to the pages it lists."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from pagedeck_tasks.config.model import NOT_FOUND, REDIRECT, Config, Locale
from pagedeck_tasks.faults import Fault, shown
from pagedeck_tasks.pages.addresses import unusable_addresses
from pagedeck_tasks.pages.model import EXCLUDED, Listing, Routes


def list_pages(config: Config, routes: dict[str, Routes]) -> dict[str, Listing]:
    listings = _listings(config, routes)
    unusable = unusable_addresses(config, routes, listings)
    if any(unusable.values()):
        # A page without a usable address is no page: it must fill no gap in another locale.
        valid = {code: _hiding(routes[code], unusable[code]) for code in routes}
        listings = _listings(config, valid)
        for code, faults in unusable.items():
            listing = listings[code]
            listing.paths = {key: p for key, p in listing.paths.items() if p not in faults}
            listing.faults += faults.values()
    return listings


def faults_of(listings: dict[str, Listing]) -> list[Fault]:
    return [fault for listing in listings.values() for fault in listing.faults]


def _hiding(routes: Routes, faults: dict[str, Fault]) -> Routes:
    return replace(routes, hidden=routes.hidden | dict.fromkeys(faults, "at an unusable address"))


def _listings(config: Config, routes: dict[str, Routes]) -> dict[str, Listing]:
    ruled = {code: dict(ruled_out(config, code, routes[code].find)) for code in routes}
    hidden = {code: routes[code].hidden | ruled[code] for code in routes}
    excluded = None
    if config.exclude:
        from pagedeck_tasks.config.exclude import excluder

        excluded = excluder(config.exclude)
    return {
        code: _listing(config, locale, routes, hidden, excluded)
        for code, locale in config.locales.items()
    }


def ruled_out(config: Config, code: str, find: Callable[[str], str]) -> Iterator[tuple[str, str]]:
    """The paths that routing rules keep out of a locale, each with the reason."""
    for rule in config.rules:
        if rule.code in (None, code):
            path = find(rule.path)
            # A redirect from one address of a built page to another of the same leaves it a page.
            if rule.kind != REDIRECT or path == rule.path or path != find(rule.target or "/"):
                yield path, rule.kind


def _listing(
    config: Config,
    locale: Locale,
    routes: dict[str, Routes],
    hidden: dict[str, dict[str, str]],
    excluded: Callable[[str], bool] | None,
) -> Listing:
    own = routes[locale.code]
    paths, lenders = _fill_gaps(locale, routes)
    reasons = hidden[locale.code]
    if lenders:
        reasons = dict(_hidden_copies(paths, lenders, routes, hidden)) | reasons
    if excluded:
        reasons = dict.fromkeys(filter(excluded, paths.values()), EXCLUDED) | reasons
    misdated = {path: fault for path, fault in own.misdated.items() if path not in reasons}
    reasons = reasons | dict.fromkeys(misdated, "dated wrongly")

    left_out = {}
    if reasons:
        left_out = {path: reasons[path] for path in paths.values() if path in reasons}
        paths = {key: path for key, path in paths.items() if path not in left_out}

    dates = {}
    if any(routes[code].dates for code in (locale.code, *locale.fallbacks)):
        for key in paths:
            source = routes[lenders.get(key, locale.code)]
            if date := source.dates.get(source.paths[key]):
                dates[key] = date

    not_found = [
        Fault(
            rule.place,
            f"{shown(rule.path)} is no page of {locale.code}",
            "Give the page's path without base or locale prefix, or remove the rule.",
        )
        for rule in config.rules
        if rule.kind == NOT_FOUND and rule.code == locale.code
        if own.find(rule.path) not in left_out
    ]
    return Listing(paths, left_out, lenders, dates, [*own.faults, *misdated.values(), *not_found])


def _fill_gaps(locale: Locale, routes: dict[str, Routes]) -> tuple[dict[str, str], dict[str, str]]:
    """A locale's pages with those it borrows, and whom it borrows each from."""
    own = routes[locale.code].paths
    if not locale.fallbacks:
        return own, {}
    paths, lenders = dict(own), {}
    settled, taken = set(own), set(own.values())
    for lender in locale.fallbacks:
        for key, theirs in routes[lender].paths.items():
            if key not in settled and (path := locale.own(theirs)) not in taken:
                paths[key], lenders[key] = path, lender
                taken.add(path)
        settled.update(routes[lender].paths)
    return paths, lenders


def _hidden_copies(
    paths: dict[str, str],
    lenders: dict[str, str],
    routes: dict[str, Routes],
    hidden: dict[str, dict[str, str]],
) -> Iterator[tuple[str, str]]:
    for key, lender in lenders.items():
        if reason := hidden[lender].get(routes[lender].paths[key]):
            yield paths[key], f"a fallback copy of a page that is {reason} in {lender}"
