"""Looks up single pages, by URL or by locale and path."""

from functools import cache
from typing import NamedTuple

from pagedeck_tasks.base.paths import normalize_path
from pagedeck_tasks.base.urls import origin_in
from pagedeck_tasks.config.model import Config, Locale, fold
from pagedeck_tasks.pages.links import Links, links_of
from pagedeck_tasks.pages.model import Listings, Omission, Omit
from pagedeck_tasks.pages.patterns import Prefixes
from pagedeck_tasks.pages.rules import Exclusions, RoutingRules


class Page(NamedTuple):
    """What is at a URL. There is no page if it has neither a key nor a source."""

    locale: Locale
    path: str
    key: str | None = None
    """A page that is listed has a key."""
    omission: Omission | None = None
    has_source: bool = False
    """Whether a row or a file gives this page."""

    @property
    def url(self) -> str:
        return self.locale.url(self.path)


class Locales:
    """Finds a URL's locale from the config alone."""

    def __init__(self, config: Config) -> None:
        self._trees = {
            tree.origin: (tree, Prefixes(config.locales_of(tree))) for tree in config.trees
        }
        locales = config.locales.values()
        self._codes = {fold(tag): each.code for each in locales for tag in each.tags}
        self._codes |= {fold(each.code): each.code for each in locales}

    def at(self, url: str) -> list[Locale]:
        tree, prefixes = self._trees.get(origin_in(url), (None, None))
        if tree and prefixes and tree.holds(url):
            return prefixes.at(url.removeprefix(tree.base_url))
        return []

    def code_of(self, url: str, name: str) -> str:
        """Return a URL's locale, from its code or tag in a sitemap, or else from its prefix."""
        if name:
            return self._codes.get(fold(name), name)
        return next((each.code for each in self.at(url)), "")


class Lookup:
    def __init__(self, config: Config, listings: Listings) -> None:
        self.config, self.listings = config, listings
        self.exclusions = Exclusions(config)
        self.routing = cache(
            lambda code: RoutingRules(config, config.locales[code], listings[code])
        )
        self._locales = Locales(config)
        self._folded = next(iter(config.locales.values())).folded

    def page_at(self, url: str) -> Page | None:
        """Return what is at a normalized URL, or None if that is under no locale's prefix."""
        if not (sharing := self._locales.at(self._folded(url))):
            return None
        # A table may give a locale a page under another's prefix, so all are searched.
        pages = []
        for locale in (sharing[0], *self.config.locales.values()):
            if self._folded(url).startswith(locale.base_url):
                rest = url[len(locale.base_url) :]
                slash = self.config.trailing_slash
                for path in (rest, normalize_path(rest or "/", slash) if rest[:1] in "/" else rest):
                    pages.append(page := self.page(locale, path))
                    if page.has_source:
                        return page
        return pages[1]._replace(omission=self.rule_omission(pages[1].locale, pages[1].path))

    def page(self, locale: Locale, path: str) -> Page:
        listing = self.listings[locale.code]
        path = listing.find(locale, path)
        key, omission = listing.keys.get(path), listing.omissions.get(path)
        return Page(locale, path, key, omission, key is not None or omission is not None)

    def rule_omission(self, locale: Locale, path: str) -> Omission | None:
        """Return why the config or the host would leave out a page at this path."""
        host = self.listings[locale.code].host
        by_host = host.omission(locale.prefix + path) if host else None
        return self.exclusions.omission(locale, path) or by_host

    def versions(self, key: str) -> dict[str, str]:
        return {code: each.paths[key] for code, each in self.listings.items() if key in each.paths}

    def links(self, code: str, path: str) -> Links | None:
        """Return the tags for a page's head, or None if the locale has no such page."""
        listing = self.listings[code]
        if path not in listing.keys:
            path = self._primary(code, path)
        if (key := listing.keys.get(path)) is not None:
            return links_of(self.config, code, self.versions(key))
        if (omission := listing.omissions.get(path)) is None:
            return None
        is_noindex = omission.kind in (Omit.NOT_FOUND, Omit.NOINDEX, Omit.ERROR_PAGE)
        return Links(None, [], noindex=is_noindex)

    def _primary(self, code: str, path: str) -> str:
        """Return the page whose content an arm serves. A fallback copy follows its original."""
        locale, omission = self.config.locales[code], self.listings[code].omissions.get(path)
        if omission and omission.kind is not Omit.ARM:
            return path
        for each in (code, *locale.fallbacks):
            routing = self.routing(each)
            if (rule := routing.by_page.get(path)) and rule.table == "experiments":
                primary = routing.page(rule.target) or rule.target
                key = self.listings[each].keys.get(primary, "")
                return self.listings[code].paths.get(key, locale.local(primary))
        return path
