"""Under doit, the source of the pages can say why a URL is out, and whether too many are."""

import sys
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import chain

from pagedeck_tasks.base.faults import Fault
from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.base.urls import origin_in, resolve
from pagedeck_tasks.commands.diff.changes import Difference
from pagedeck_tasks.commands.diff.listed import Reader, links_by_tag
from pagedeck_tasks.commands.diff.output import Absence
from pagedeck_tasks.config.model import Locale, fold
from pagedeck_tasks.model.listing import list_pages
from pagedeck_tasks.model.losses import Former, Shrink, loss_faults
from pagedeck_tasks.model.pages import Listings, Omit
from pagedeck_tasks.model.rules import redirect_of
from pagedeck_tasks.sources.html.placing import Prefixes
from pagedeck_tasks.sources.project import Project

_Paths = dict[str, dict[str, bool]]
"""Each locale's paths on the old side map to whether they had links."""


class Source:
    def __init__(self, project: Project) -> None:
        self._project, self._config = project, project.config
        self._trees = {
            tree.origin: (tree, Prefixes(self._config, tree)) for tree in self._config.trees
        }
        self._codes = {
            fold(n): c for c, each in self._config.locales.items() for n in (*each.tags, c)
        }

    @cached_property
    def _listings(self) -> Listings:
        return list_pages(self._config, self._project.pages())

    def locale_of(self, url: str, told: str) -> str:
        """Name a URL's locale by what its sitemap tells, or else by its prefix."""
        return self._codes.get(fold(told), told) or next(
            (each.code for each in self._locales_at(url)), ""
        )

    def redirect(self, url: str) -> str | None:
        """Return the URL to which a routing rule, the host or a meta refresh sends this one."""
        for locale in self._locales_at(url):
            if target := redirect_of(self._config, locale, url.removeprefix(locale.base_url)):
                return resolve(target, url)
        for tree, host in self._project.hosts.items():
            if tree.holds(url) and (target := host.redirect(url.removeprefix(tree.base_url))):
                return resolve(target, url)
        built = self._project.html.site.locate(url) if self._config.reads_html else None
        return built.resolve(built.tags.refresh) if built and built.omit is Omit.REFRESH else None

    def absence(self, url: str) -> Absence:
        why = "the source no longer has it" if self._locales_at(url) else "it is in no locale now"
        for locale in self._locales_at(url):
            listing, path = self._listings[locale.code], url.removeprefix(locale.base_url)
            path = path if path in listing.omissions else listing.find(locale, path)
            if omission := listing.omissions.get(path):
                why = f"it is {omission}"
        return Absence(why, self.redirect(url))

    def losses(self, difference: Difference, before: Reader, shrink: Shrink) -> list[Fault]:
        """Apply the build's guard, with the old side as the last good build."""
        old, new, moved = difference.old, difference.new, difference.moved
        # A page that is still listed can only have lost its links.
        kept = chain(moved, difference.urls["relinked"])
        unlinked = (url for url in kept if old[url].links and not new[moved.get(url, url)].links)
        if not (suspects := [*difference.urls["removed"], *unlinked]):
            return []

        @cache
        def versions(links: str) -> dict[str, str]:
            pairs = links_by_tag(links).items()
            places = (self._place(moved.get(h, h), tag) for tag, h in pairs if tag != X_DEFAULT)
            return {code: sys.intern(path) for code, path in filter(None, places)}

        def former_of(url: str) -> Former:
            _, path = self._place(moved.get(url, url), old[url].locale) or ("", "")
            return Former(sys.intern(path), url, None, None, versions(old[url].links))

        old_paths = cache(lambda: self._old_paths(before))
        baselines = {c: _SideBaseline(c, former_of, old_paths) for c in self._config.locales}
        for url in suspects:
            if place := self._place(moved.get(url, url), old[url].locale):
                baselines[place[0]].urls.append(url)
        return loss_faults(self._config, self._listings, baselines, shrink, "diff")

    def _place(self, url: str, told: str) -> tuple[str, str] | None:
        """Return a URL's locale and path, unless that locale has since gone or moved."""
        locale = self._config.locales.get(self.locale_of(url, told))
        is_within = locale and f"{url}/".startswith((f"{locale.base_url}/", f"{locale.base_url}?"))
        return (locale.code, url.removeprefix(locale.base_url)) if locale and is_within else None

    def _locales_at(self, url: str) -> list[Locale]:
        tree, prefixes = self._trees.get(origin_in(url), (None, None))
        if tree and prefixes and tree.holds(url):
            return prefixes.at(url.removeprefix(tree.base_url))
        return []

    def _old_paths(self, before: Reader) -> _Paths:
        paths: _Paths = {code: {} for code in self._config.locales}
        for url, code, has_links in before.all_urls():
            told = before.listed[url].locale if url in before.listed else code
            if place := self._place(url, told):
                paths[place[0]][sys.intern(place[1])] = has_links
        return paths


class _SideBaseline:
    def __init__(
        self, code: str, former_of: Callable[[str], Former], old_paths: Callable[[], _Paths]
    ) -> None:
        self.urls: list[str] = []
        """These are the suspects. There may be a million, so each is described only when asked."""
        self._code, self._former_of, self._old_paths = code, former_of, old_paths

    def suspects(self) -> Iterator[Former]:
        return map(self._former_of, self.urls)

    def paths(self, linked: bool) -> Iterator[str]:
        paths = self._old_paths()[self._code]
        return (path for path, has_links in paths.items() if has_links or not linked)

    def changed(self, setting: str) -> bool:
        return False
