"""A snapshot holds a plan's pages and settings as plain data, to compare a later plan with."""

from typing import Literal, NamedTuple

import stringzilla

from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.links import link_targets
from pagedeck_tasks.pages.model import Extras, Listings
from pagedeck_tasks.plan.cohorts import Cohort
from pagedeck_tasks.plan.settings import Settings, link_settings, own_settings, settings_of

Element = Literal["lastmod", "images", "videos", "news"]


class CohortFacts(NamedTuple):
    codes: tuple[str, ...]
    width: int
    keys: list[str] | None
    """None if the keys equal the lines, which halves the snapshot of most sites."""
    lines: list[str]
    links: list[tuple[str, str]]
    """The tag and the locale of each link."""


class Snapshot(NamedTuple):
    settings: Settings
    cohorts: list[CohortFacts]
    extras: dict[str, dict[Element, dict[str, str]]]
    """Each locale's optional elements, by kind and then by path."""
    fallbacks: dict[str, list[str]]
    """The paths of each locale's fallback copies. No sitemap shows that, but the guard needs it."""
    base_urls: dict[str, str]

    @classmethod
    def of(cls, config: Config, listings: Listings, cohorts: list[Cohort]) -> "Snapshot":
        return cls(
            settings_of(config),
            [
                CohortFacts(
                    c.codes,
                    c.width,
                    None if c.keys == c.lines else c.keys,
                    c.lines,
                    link_targets(config, c.codes),
                )
                for c in cohorts
            ],
            {code: _by_element(listing.extras) for code, listing in listings.items()},
            {
                code: sorted(own.fallback_from.keys() - own.omissions)
                for code, own in listings.items()
            },
            {code: locale.base_url for code, locale in config.locales.items()},
        )

    def settings_reaching(self, code: str) -> tuple[Settings, Settings]:
        """Return the settings that show in a locale's own addresses, and those in its links."""
        own = [cohort.codes for cohort in self.cohorts if code in cohort.codes]
        linked = [codes for codes in own if len(codes) > 1]
        return own_settings(self.settings, code, bool(own)), link_settings(self.settings, linked)


def _by_element(extras: dict[str, Extras]) -> dict[Element, dict[str, str]]:
    """A reason says only that media differ, so a short hash can stand for their long texts."""
    pages = extras.items()
    return {
        "lastmod": {path: e.lastmod for path, e in pages if e.lastmod},
        "images": {path: hex(stringzilla.hash(e.images)) for path, e in pages if e.images},
        "videos": {path: hex(stringzilla.hash(e.videos)) for path, e in pages if e.videos},
        "news": {path: e.published + e.title for path, e in pages if e.published},
    }
