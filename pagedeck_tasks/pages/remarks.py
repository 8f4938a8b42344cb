"""Collects what `check` wants to know about the listings."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.model import Listings
from pagedeck_tasks.pages.patterns import PagePatterns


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
            if finding.place:
                shared[finding] = None
            elif (path := finding.page) not in listing.omissions:
                url = config.locales[code].url(path)
                yield finding._replace(place=listing.place(path), page=url)
    yield from shared
