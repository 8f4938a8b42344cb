"""This answers questions about one page at a time."""

from dataclasses import replace

from pagedeck_tasks.config.model import Config
from pagedeck_tasks.model.links import Links, links_of
from pagedeck_tasks.model.listing import list_pages
from pagedeck_tasks.model.pages import Omit, Pages
from pagedeck_tasks.model.rules import Finder


class Lookup:
    def __init__(self, config: Config, pages: dict[str, Pages]) -> None:
        self.config = config
        self.listings = list_pages(config, pages)
        self.keys = {
            code: {path: key for key, path in listing.paths.items()}
            for code, listing in self.listings.items()
        }
        self._primaries: dict[tuple[str, str], str] = {}
        experiments = [rule for rule in config.rules if rule.table == "experiments"]
        for code in {rule.code for rule in experiments if rule.code}:
            listing = self.listings[code]
            paths = {path: path for path in (*listing.paths.values(), *listing.omissions)}
            finder = Finder(config, config.locales[code], replace(listing, paths=paths))
            for rule in (rule for rule in experiments if rule.code == code):
                primary = finder.page(rule.target) or self.find(code, rule.target)
                self._primaries |= {(code, arm): primary for arm in finder.ruled_by(rule)}

    def find(self, code: str, path: str) -> str:
        return self.listings[code].find(self.config.locales[code], path)

    def versions(self, key: str) -> dict[str, str]:
        return {code: each.paths[key] for code, each in self.listings.items() if key in each.paths}

    def links(self, code: str, path: str) -> Links | None:
        """Return what a page's head should say, or None if the locale has no such page."""
        path = self._primary(code, path)
        if (key := self.keys[code].get(path)) is not None:
            return links_of(self.config, code, self.versions(key))
        if (omission := self.listings[code].omissions.get(path)) is None:
            return None
        return Links(
            None, [], noindex=omission.kind in (Omit.NOT_FOUND, Omit.NOINDEX, Omit.ERROR_PAGE)
        )

    def _primary(self, code: str, path: str) -> str:
        """Return the page whose content an arm serves. A borrowed arm follows its lender's rule."""
        omission = self.listings[code].omissions.get(path)
        if path in self.keys[code] or (omission and omission.kind is not Omit.ARM):
            return path
        for each in (code, *self.config.locales[code].fallbacks):
            if (primary := self._primaries.get((each, path))) is not None:
                return primary if each == code else self._version_here(code, each, primary)
        return path

    def _version_here(self, code: str, lender: str, path: str) -> str:
        key = self.keys[lender].get(path, "")
        return self.listings[code].paths.get(key, self.config.locales[code].local(path))
