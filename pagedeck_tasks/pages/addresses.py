"""Finds pages that cannot be listed because their URL is too long or already in use."""

from collections import defaultdict
from collections.abc import Iterator

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.text import shown
from pagedeck_tasks.config.model import Config, Locale, Tree
from pagedeck_tasks.config.names import owner_of
from pagedeck_tasks.pages.model import Listings, Pages
from pagedeck_tasks.pages.omissions import Omission, Omit
from pagedeck_tasks.protocol import limits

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
                *(_at_a_sitemap(config, tree, locale, listing) if has_xml[at] else ()),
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
    if (sitemap := config.sitemap) is None:
        return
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
