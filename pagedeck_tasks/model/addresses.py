"""A page cannot be listed if its URL is too long, or is already something else's."""

from collections import defaultdict
from collections.abc import Iterator

from pagedeck_tasks.base import limits
from pagedeck_tasks.base.faults import shown
from pagedeck_tasks.config.model import Config, Locale, Tree
from pagedeck_tasks.config.names import owner_of
from pagedeck_tasks.model.pages import Listings, Omission, Omit, Pages

_Objections = Iterator[tuple[str, str, str]]
"""An objection is a path, its problem and the remedy."""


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
            for path, problem, remedy in (
                *_too_long(locale, listing, longest[at]),
                *(_at_a_sitemap(config, tree, locale, listing) if has_xml[at] else ()),
                *_at_another_page(config, tree, locale, listings),
                *shared.get(code, ()),
            ):
                objection = f"{shown(path or '/')} in {code} {problem}", remedy
                found.setdefault(code, {})[path] = Omission(Omit.UNUSABLE, objection=objection)
    return found


def _too_long(locale: Locale, listing: Pages, longest: int) -> _Objections:
    room = limits.URL_LENGTH - len(locale.base_url)
    if longest <= room:
        return
    remedy = f"The protocol allows {limits.URL_LENGTH:,}: shorten the path, or exclude the page."
    for path in [path for path in listing.paths.values() if len(path) > room]:
        yield path, f"gives a URL of {len(locale.url(path)):,} characters", remedy


def _at_a_sitemap(config: Config, tree: Tree, locale: Locale, listing: Pages) -> _Objections:
    if (sitemap := config.sitemap) is None:
        return
    for path in listing.paths.values():
        name = (locale.prefix + path)[1:]
        if name == sitemap.index_name or owner_of(sitemap, tree.codes, name):
            yield path, "is at the URL of a sitemap", "Remove the row, or move the page."


def _shared_urls(
    config: Config, tree: Tree, listings: Listings
) -> dict[str, list[tuple[str, str, str]]]:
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
                    found[code].append((path, f"is at the URL of a page of {other}", remedy))
                    found[other].append((path, f"is at the URL of a page of {code}", remedy))
    return found


def _at_another_page(config: Config, tree: Tree, locale: Locale, listings: Listings) -> _Objections:
    """Of two pages at one URL, the one that strays under the other's prefix is at fault."""
    inner = [
        other
        for other in map(config.locales.__getitem__, tree.codes)
        if other.prefix.startswith(f"{locale.prefix}/")
    ]
    if not inner:
        return
    mounts = tuple(other.prefix.removeprefix(locale.prefix) for other in inner)
    strays = [path for path in listings[locale.code].paths.values() if path.startswith(mounts)]
    for other, mount in zip(inner, mounts, strict=True):
        under = [path for path in strays if path.startswith(mount)]
        theirs = set(listings[other.code].paths.values()) if under else set()
        for path in under:
            if path.removeprefix(mount) in theirs:
                problem = f"is at the URL of a page of {other.code}"
                yield path, problem, "Remove one of the two, or change a locale's `prefix`."
