"""Defines `Site`, through which commands and templates query the pages."""

import os
import pickle
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, InvalidValue, nearest, shown
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.urls import normalize_path
from pagedeck_tasks.config.load import Overrides, load_config
from pagedeck_tasks.config.model import Config, fold
from pagedeck_tasks.sources.sources import RoutesFunction, Sources
from pagedeck_tasks.state.lastmod import StoredDates

if TYPE_CHECKING:
    from pagedeck_tasks.build.build import Build
    from pagedeck_tasks.pages.listing import Lookup, Page
    from pagedeck_tasks.pages.model import Links, Listings
    from pagedeck_tasks.sources.html.files import HtmlFiles
    from pagedeck_tasks.state.history import Deployed


@dataclass(eq=False, frozen=True)
class Site:
    """A config and its pages. Each answer is computed once, and only when it is asked for.

    `load` and `links` are public. The imports are late because a no-op needs none of them.
    """

    config: Config
    store: Store
    function: RoutesFunction | None = None
    parallel: bool = True
    """Reading may start processes, which under spawn import the main script again."""
    run: str = field(default_factory=lambda: os.urandom(16).hex())
    """Identifies the current command."""

    @classmethod
    def load(
        cls,
        config: str | os.PathLike[str],
        routes: RoutesFunction | None = None,
        overrides: Overrides | None = None,
    ) -> "Site":
        """Read a config and its pages, and write nothing.

        The arguments are as for `SitemapRules`. Faults of the config or of a whole table raise a
        `ValueError` with the report; a row with a fault is left out, as in the sitemaps.
        """
        root = _root_of(Path(config))
        loaded, store = load_config(config, root, routes is not None, overrides, read_only=True)
        if not loaded.origin:
            place, remedy = f"{loaded.file}, build.origin", "Links are full URLs, so they need one."
            raise InputError(place, "is missing", remedy)
        site = cls(loaded, store, routes, parallel=False)
        _ = site.undated
        return site

    def links(self, locale: str, path: str) -> "Links":
        """Return a page's canonical and alternates, or raise `LookupError` if it is unknown."""
        if (code := self._codes.get(fold(locale))) is None:
            remedy = nearest(locale, self.config.locales)
            raise LookupError(f"{shown(locale)} is not a declared locale. {remedy}")
        try:
            normalized = normalize_path(path, self.config.trailing_slash)
        except InvalidValue as bad:
            raise LookupError(bad.at("", shown(path)).on_one_line()) from None
        page = self.undated.page(self.config.locales[code], normalized)
        if (links := self.undated.links(code, page.path)) is None:
            remedy = "Give its path without base or locale prefix."
            raise LookupError(f"{code} has no page {shown(path)}. {remedy}")
        return links

    def fresh(self, read_only: bool = False) -> "Site":
        """Return the same site, without what has been read of it so far."""
        return replace(self, store=self.store._replace(read_only=read_only))

    @cached_property
    def sources(self) -> Sources:
        return Sources(self.config, self.store, self.function, self.run, self.parallel)

    @cached_property
    def stored(self) -> StoredDates:
        return StoredDates(self.config, self.store)

    @cached_property
    def deployed(self) -> "Deployed | None":
        """The last deployment as far as it has been read, if the config has `build.history`."""
        if not self.config.history:
            return None
        from pagedeck_tasks.state.deployment import last_deployed

        return last_deployed(self.config, self.store)

    @cached_property
    def build(self) -> "Build":
        """The next state, and the plan of its files. It does not hold a large table's pages."""
        from pagedeck_tasks.build.build import Build

        return Build(self.sources, self.stored, self.deployed)

    @cached_property
    def listings(self) -> "Listings":
        """What each locale lists, and why it leaves out the rest. This holds every page."""
        from pagedeck_tasks.state.dating import dated_listings, with_dates

        listings = dated_listings(self.config, self.stored, self.sources.pages)
        if not (self.config.history and self.config.lastmod):
            return listings
        return {c: with_dates(own, self.build.state.dates(c)) for c, own in listings.items()}

    @cached_property
    def lookup(self) -> "Lookup":
        from pagedeck_tasks.pages.listing import Lookup

        return Lookup(self.config, self.listings)

    @cached_property
    def undated(self) -> "Lookup":
        """The pages whatever their dates are, so that a bad date does not remove a page's links."""
        from pagedeck_tasks.pages.listing import Lookup, list_pages

        pages = {code: own.without_date_faults() for code, own in self.sources.pages.items()}
        return Lookup(self.config, list_pages(self.config, pages))

    @property
    def html(self) -> "HtmlFiles":
        return self.sources.html.files

    @property
    def faults(self) -> list[Diagnostic]:
        return [fault for listing in self.listings.values() for fault in listing.faults]

    def page_at(self, url: str) -> "Page | None":
        """Return what is at a normalized URL, or None if that is under no locale's prefix."""
        return self.lookup.page_at(url)

    def redirect(self, url: str) -> str | None:
        return self.sources.redirect(url)

    def fingerprint(self) -> list[str]:
        """Return a key that changes when the build may have. It is cheaper than that."""
        parts = [self.config.digest, *self.sources.fingerprint()]
        if self.deployed is None:
            return [*parts, self.stored.fingerprint()]
        first = "" if self.deployed.histories else self.stored.digest
        return [*parts, self.deployed.digest, first, os.environ.get("SOURCE_DATE_EPOCH", "")]

    @cached_property
    def _codes(self) -> dict[str, str]:
        return {fold(code): code for code in self.config.locales}

    def __getstate__(self) -> dict[str, Any]:
        """Spawned workers get every task, so an unpicklable function fails only when called."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        try:
            pickle.dumps(self.function)
        except (pickle.PicklingError, AttributeError, TypeError):
            values["function"] = _cannot_be_sent
        return values


def _cannot_be_sent() -> NoReturn:
    remedy = "Define it with `def` at the top level of a module, or run without -n."
    problem = "this function cannot be sent to a worker process"
    raise InputError("routes", problem, remedy)


def _root_of(config: Path) -> str:
    """Return the nearest folder above the config that has a `dodo.py`, or else the current one."""
    above = (folder for folder in config.absolute().parents if (folder / "dodo.py").is_file())
    return str(next(above, Path.cwd()))
