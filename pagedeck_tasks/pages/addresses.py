"""Pages whose URL cannot go in a sitemap: too long, or already something else's."""

from collections.abc import Iterator

from pagedeck_tasks import limits
from pagedeck_tasks.config.model import Config, Locale, Tree
from pagedeck_tasks.config.names import owner_of
from pagedeck_tasks.faults import Fault, shown
from pagedeck_tasks.pages.model import Listing, Routes

_Objection = tuple[str, str, str]
"""Path, problem and remedy."""


def unusable_addresses(
    config: Config, routes: dict[str, Routes], listings: dict[str, Listing]
) -> dict[str, dict[str, Fault]]:
    """For each locale, the fault of each such path."""
    found: dict[str, dict[str, Fault]] = {}
    for tree in config.trees:
        for code in tree.codes:
            locale, listing = config.locales[code], listings[code]
            objections = [
                *_too_long(locale, listing),
                *_at_a_sitemap(config, tree, locale, listing),
                *_at_another_page(config, tree, locale, listings),
            ]
            borrowed = listing.lenders.items() if objections else ()
            lenders = {listing.paths.get(key): lender for key, lender in borrowed}
            found[code] = {
                path: Fault(
                    routes[lenders.get(path, code)].place(path),
                    f"{shown(path or '/')} in {code} {problem}",
                    remedy,
                )
                for path, problem, remedy in objections
            }
    return found


def _too_long(locale: Locale, listing: Listing) -> Iterator[_Objection]:
    room = limits.URL_LENGTH - len(locale.root)
    remedy = f"The protocol allows {limits.URL_LENGTH:,}: shorten the path, or exclude the page."
    for path in [path for path in listing.paths.values() if len(path) > room]:
        yield path, f"gives a URL of {len(locale.root + path):,} characters", remedy


def _at_a_sitemap(
    config: Config, tree: Tree, locale: Locale, listing: Listing
) -> Iterator[_Objection]:
    sitemap, paths = config.sitemap, listing.paths.values()
    if sitemap is None or ".xml" not in "".join(paths):
        return
    for path in paths:
        name = (locale.prefix + path)[1:]
        if name == sitemap.index_name or owner_of(sitemap, tree.codes, name):
            yield path, "is at the URL of a sitemap", "Remove the row, or move the page."


def _at_another_page(
    config: Config, tree: Tree, locale: Locale, listings: dict[str, Listing]
) -> Iterator[_Objection]:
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
