"""Defines `Site`, through which commands and templates query the pages."""

import os
import pickle
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, InvalidValue
from pagedeck_tasks.base.paths import normalize_path
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.text import nearest, shown
from pagedeck_tasks.base.urls import resolve
from pagedeck_tasks.config.load import Overrides, load_config
from pagedeck_tasks.config.model import Config, fold
from pagedeck_tasks.sources.dates import IndexDates, StoredDates
from pagedeck_tasks.sources.sources import RoutesFunction, Sources

if TYPE_CHECKING:
    from pagedeck_tasks.buckets.blobs import StoredBlobs
    from pagedeck_tasks.buckets.table import Buckets
    from pagedeck_tasks.pages.links import Links
    from pagedeck_tasks.pages.listing import Remarks
    from pagedeck_tasks.pages.lookup import Locales, Lookup, Page
    from pagedeck_tasks.pages.model import Listings, Pages
    from pagedeck_tasks.pages.revision import Revision
    from pagedeck_tasks.plan.plan import Plan
    from pagedeck_tasks.sources.history.source import HistorySource
    from pagedeck_tasks.sources.html.files import HtmlFiles


@dataclass(eq=False)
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
    redate: bool = False
    """Whether pages are dated even if most have changed at once."""
    reuses_parts: bool = True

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
            raise InputError(Diagnostic(place, "is missing", remedy))
        site = cls(loaded, store, routes, parallel=False).without_dates()
        return site.with_pages(site.pages)

    def links(self, locale: str, path: str) -> "Links":
        """Return a page's canonical and alternates, or raise `LookupError` if it is unknown."""
        if (code := self._codes.get(fold(locale))) is None:
            remedy = nearest(locale, self.config.locales)
            raise LookupError(f"{shown(locale)} is not a declared locale. {remedy}")
        try:
            normalized = normalize_path(path, self.config.trailing_slash)
        except InvalidValue as bad:
            raise LookupError(bad.at("", shown(path)).on_one_line()) from None
        page = self.lookup.page(self.config.locales[code], normalized)
        if (links := self.lookup.links(code, page.path)) is None:
            remedy = "Give its path without base or locale prefix."
            raise LookupError(f"{code} has no page {shown(path)}. {remedy}")
        return links

    @cached_property
    def sources(self) -> Sources:
        return Sources(self.config, self.store, self.function, self.run, self.parallel)

    @cached_property
    def dates(self) -> StoredDates:
        return StoredDates(self.config, self.store)

    @property
    def html(self) -> "HtmlFiles":
        return self.sources.html.files

    @cached_property
    def pages(self) -> dict[str, "Pages"]:
        """Each locale's own pages, with their dates, unless the history is to give those."""
        lastmod, history = self.config.lastmod, self.config.history
        pages = self.sources.read(declared=lastmod == "declared" or bool(lastmod and history))
        if lastmod != "content":
            return pages
        from pagedeck_tasks.pages.lastmod import method_of, with_stamped_dates, without_date_faults

        if history:
            return {code: without_date_faults(own) for code, own in pages.items()}
        return with_stamped_dates(pages, self.dates.lastmods, method_of(self.config))

    @cached_property
    def listings(self) -> "Listings":
        """What each locale lists, and why it leaves out the rest."""
        is_revised = self.config.history and self.config.lastmod == "content"
        return self.revision.listings if is_revised else self._listings

    @cached_property
    def history(self) -> "HistorySource":
        from pagedeck_tasks.sources.history.source import HistorySource

        return HistorySource(self.config, self.store, self.dates, self.redate)

    @cached_property
    def revision(self) -> "Revision":
        return self.history.revise(self._listings)

    def index_dates(self) -> IndexDates:
        return self.history.of_index() if self.config.history else self.dates.of_index()

    @cached_property
    def buckets(self) -> "Buckets | None":
        """The plan of a large table in parts, which spares reading `listings`."""
        if "pages" in vars(self) or not (self.config.sitemap and self.sources.is_large_table):
            return None
        from pagedeck_tasks.buckets.table import plan_in_buckets

        sources, reuse = self.sources, self.reuses_parts
        return plan_in_buckets(self.config, self.store, sources, self.blobs, self.parallel, reuse)

    @cached_property
    def blobs(self) -> "StoredBlobs":
        from pagedeck_tasks.buckets.blobs import StoredBlobs

        return StoredBlobs(self.store)

    @cached_property
    def outline(self) -> "Listings":
        """The listings' faults and omissions. Their listed pages may be missing."""
        return self.buckets.outline(self.config, self.store) if self.buckets else self.listings

    @cached_property
    def remarks(self) -> "Remarks":
        from pagedeck_tasks.pages.listing import remarks_on

        if self.buckets:
            return self.buckets.remarks(self.config)
        return remarks_on(self.config, self.listings)

    @property
    def is_planned(self) -> bool:
        return "plan" in vars(self)

    @property
    def faults(self) -> list[Diagnostic]:
        return [fault for listing in self.outline.values() for fault in listing.faults]

    @property
    def valid_until(self) -> str:
        """The time at which the listings change though no input does, if there is one."""
        return min(filter(None, (each.valid_until for each in self.outline.values())), default="")

    @cached_property
    def plan(self) -> "Plan":
        from pagedeck_tasks.plan.plan import Plan

        if self.buckets:
            return Plan(self.config, self.blobs, self.buckets.parts)
        history = self.history.digest if self.config.history else ""
        return Plan.of(self.config, self.listings, self.blobs, history)

    @cached_property
    def lookup(self) -> "Lookup":
        from pagedeck_tasks.pages.lookup import Lookup

        return Lookup(self.config, self.listings)

    @cached_property
    def locales(self) -> "Locales":
        from pagedeck_tasks.pages.lookup import Locales

        return Locales(self.config)

    def page_at(self, url: str) -> "Page | None":
        """Return what is at a normalized URL, or None if that is under no locale's prefix."""
        return self.lookup.page_at(url)

    def redirect(self, url: str) -> str | None:
        """Return the URL to which a routing rule, the host or a meta refresh sends this one."""
        if self.config.rules:
            for locale in self.locales.at(url):
                routing = self.lookup.routing(locale.code)
                if target := routing.redirect(url.removeprefix(locale.base_url)):
                    return resolve(target, url)
        for tree, host in self.sources.hosts.items():
            if tree.holds(url) and (target := host.redirect(url.removeprefix(tree.base_url))):
                return resolve(target, url)
        built = self.html.locate(url) if self.config.reads_html else None
        return built.redirect if built else None

    def fingerprint(self) -> list[str]:
        """Return a key that changes when the listings may have. It is cheaper than those."""
        parts = [self.config.digest, *self.sources.fingerprint()]
        if self.config.history:
            return parts + self.history.fingerprint()
        return [*parts, self.dates.digest if self.config.lastmod == "content" else ""]

    def fresh(self, read_only: bool = False) -> "Site":
        """Return the same site, without what has been read of it so far."""
        return replace(self, store=self.store._replace(read_only=read_only))

    def with_pages(self, pages: dict[str, "Pages"]) -> "Site":
        site = replace(self)
        site.sources, site.dates, site.pages = self.sources, self.dates, pages
        return site

    def without_dates(self) -> "Site":
        """Return the site without dates, so that a bad date does not remove a page's links."""
        sitemap = self.config.sitemap and self.config.sitemap._replace(lastmod=None)
        site = replace(self, config=self.config._replace(sitemap=sitemap))
        # The cached buckets are those of the config as it is written, with its dates.
        site.sources, site.buckets = self.sources, None
        if self.config.history:
            # The decision on the time is the build's, so this site must not record another.
            site.history = self.fresh(read_only=True).history
        return site

    @cached_property
    def _listings(self) -> "Listings":
        from pagedeck_tasks.pages.listing import list_pages

        return list_pages(self.config, self.pages)

    @cached_property
    def _codes(self) -> dict[str, str]:
        return {fold(code): code for code in self.config.locales}

    def __getstate__(self) -> dict[str, Any]:
        """Spawned workers get every task, so an unpicklable function fails only when called."""
        function = self.function
        try:
            pickle.dumps(function)
        except (pickle.PicklingError, AttributeError, TypeError):
            function = _cannot_be_sent
        return vars(replace(self, function=function))


def _cannot_be_sent() -> NoReturn:
    remedy = "Define it with `def` at the top level of a module, or run without -n."
    problem = "this function cannot be sent to a worker process"
    raise InputError(Diagnostic("routes", problem, remedy))


def _root_of(config: Path) -> str:
    """Return the nearest folder above the config that has a `dodo.py`, or else the current one."""
    above = (folder for folder in config.absolute().parents if (folder / "dodo.py").is_file())
    return str(next(above, Path.cwd()))
