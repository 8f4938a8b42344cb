"""Computes the heatmap: the share of each section's pages that each locale has."""

from collections import Counter
from typing import NamedTuple

from pagedeck_tasks.base.text import count
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.model import Listings
from pagedeck_tasks.pages.sections import Sections

_COLUMNS = 14


class Cell(NamedTuple):
    own: int
    borrowed: int
    of: int


class Coverage(NamedTuple):
    sections: list[tuple[str, int]]
    """Each section has a name and a number of pages. The first is the whole site."""
    rows: dict[str, list[Cell]]


def coverage(config: Config, listings: Listings, sections: Sections) -> Coverage:
    """A page's section is that of its `xDefault` version, so that translated slugs line up."""
    listings = {code: own for code, own in listings.items() if not config.locales[code].is_neutral}
    paths: dict[str, str] = {}
    for code in sorted(
        listings, key=lambda code: (code == config.x_default, len(listings[code].paths))
    ):
        paths.update(listings[code].paths)
    section_of = dict(zip(paths, sections.of(list(paths.values())), strict=True))
    totals = Counter(section_of.values())
    named = [name for name, _ in totals.most_common(_COLUMNS)] if len(totals) > 1 else []
    others = len(totals) - len(named) if named else 0

    def columns(counts: Counter[str]) -> list[int]:
        apart = [counts[name] for name in named]
        return [counts.total(), *apart, *([counts.total() - sum(apart)] if others else [])]

    rows = {}
    for code, listing in listings.items():
        listed = Counter(map(section_of.__getitem__, listing.paths))
        borrowed = Counter(
            section_of[key] for key, path in listing.paths.items() if path in listing.fallback_from
        )
        cells = zip(columns(listed - borrowed), columns(borrowed), columns(totals), strict=True)
        rows[code] = [Cell(*cell) for cell in cells]
    names = ["All pages", *named, count(others, "more section")]
    return Coverage(
        list(zip(names, columns(totals), strict=False)),
        dict(sorted(rows.items(), key=lambda row: -row[1][0].own)),
    )
