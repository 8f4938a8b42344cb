"""Questions about one page at a time."""

from pagedeck_tasks.config.model import ARM, NOT_FOUND, Config
from pagedeck_tasks.pages.links import Links, links_of
from pagedeck_tasks.pages.listing import list_pages
from pagedeck_tasks.pages.model import NOINDEX, Routes


class Pages:
    """A site's pages, by locale and path."""

    def __init__(self, config: Config, routes: dict[str, Routes]) -> None:
        self.config = config
        self.routes = routes
        self.listings = list_pages(config, routes)
        self.keys = {
            code: {path: key for key, path in listing.paths.items()}
            for code, listing in self.listings.items()
        }
        self._primaries = {
            (rule.code, routes[rule.code].find(rule.path)): routes[rule.code].find(rule.target)
            for rule in config.rules
            if rule.kind == ARM and rule.code
        }

    def versions(self, key: str) -> dict[str, str]:
        """Locale to path, of a page's listed versions."""
        return {code: each.paths[key] for code, each in self.listings.items() if key in each.paths}

    def links(self, code: str, path: str) -> Links | None:
        """None if the locale has no such page."""
        path = self._primary(code, path)
        if (key := self.keys[code].get(path)) is not None:
            return links_of(self.config, code, self.versions(key))
        if (reason := self.listings[code].left_out.get(path)) is None:
            return None
        return Links(None, [], noindex=NOT_FOUND in reason or NOINDEX in reason)

    def _primary(self, code: str, path: str) -> str:
        """The page whose content an arm serves; a borrowed arm follows its lender's rule."""
        if path in self.keys[code] or ARM not in self.listings[code].left_out.get(path, ARM):
            return path
        locale = self.config.locales[code]
        for each in (code, *locale.fallbacks):
            if (primary := self._primaries.get((each, path))) is not None:
                return primary if each == code else self._version_here(code, each, primary)
        return path

    def _version_here(self, code: str, lender: str, path: str) -> str:
        key = self.keys[lender].get(path, "")
        return self.listings[code].paths.get(key, self.config.locales[code].own(path))
