"""`Site`: the links of each page, for templates."""

import os
from pathlib import Path

from pagedeck_tasks.config.load import load_config
from pagedeck_tasks.config.model import fold
from pagedeck_tasks.faults import BadValue, Fault, Refusal, nearest, shown
from pagedeck_tasks.pages.links import Links
from pagedeck_tasks.pages.lookup import Pages
from pagedeck_tasks.paths import spell
from pagedeck_tasks.project import Project
from pagedeck_tasks.sources.source import RoutesFunction
from pagedeck_tasks.store.state import State


class Site:
    """A site's pages as they were when it was loaded."""

    def __init__(self, pages: Pages) -> None:
        self._pages = pages
        self._codes = {fold(code): code for code in pages.config.locales}

    @classmethod
    def load(cls, config: str | os.PathLike[str], routes: RoutesFunction | None = None) -> "Site":
        """Read a config and its pages, and write nothing.

        `routes` is as for `SitemapRules`. Faults of the config or of the whole table raise a
        `ValueError` with the report; a row with a fault is no page, as in the sitemaps.
        """
        root = _root_of(Path(config))
        loaded = load_config(config, root, has_function=routes is not None)
        if not loaded.origin:
            place = f"{loaded.file}, build.origin"
            raise Refusal(Fault(place, "is missing", "Links are full URLs, so they need one."))
        project = Project(loaded, State(root, read_only=True), routes, parallel=False)
        return cls(Pages(loaded, project.source.read(declared=False)))

    def links(self, locale: str, path: str) -> Links:
        """The canonical and alternates of a page. Raises `LookupError` if there is no such page."""
        code = self._codes.get(fold(locale))
        if code is None:
            remedy = nearest(locale, self._codes.values())
            raise LookupError(f"{shown(locale)} is not a declared locale. {remedy}")
        try:
            spelled = spell(path, self._pages.config.trailing_slash)
        except BadValue as bad:
            raise LookupError("{} {}. {}".format(shown(path), *bad.args)) from None
        links = self._pages.links(code, self._pages.routes[code].find(spelled))
        if links is None:
            remedy = "Give its path without base or locale prefix."
            raise LookupError(f"{code} has no page {shown(path)}. {remedy}")
        return links


def _root_of(config: Path) -> str:
    """The folder of `dodo.py`: the nearest above the config, else the current one."""
    above = (folder for folder in config.absolute().parents if (folder / "dodo.py").is_file())
    return str(next(above, Path.cwd()))
