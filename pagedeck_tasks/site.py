"""`Site` gives templates the links of each page."""

import os
from pathlib import Path

from pagedeck_tasks.base.faults import BadValue, Fault, Refusal, nearest, shown
from pagedeck_tasks.base.paths import normalize_path
from pagedeck_tasks.config.load import Overrides, load_config
from pagedeck_tasks.config.model import fold
from pagedeck_tasks.model.links import Links
from pagedeck_tasks.model.lookup import Lookup
from pagedeck_tasks.sources.project import Project, RoutesFunction


class Site:
    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup
        self._codes = {fold(code): code for code in lookup.config.locales}

    @classmethod
    def load(
        cls,
        config: str | os.PathLike[str],
        routes: RoutesFunction | None = None,
        overrides: Overrides | None = None,
    ) -> "Site":
        """Read a config and its pages, and write nothing.

        The arguments are as for `SitemapRules`. Faults of the config or of a whole table raise a
        `ValueError` with the report; a row with a fault is no page, as in the sitemaps.
        """
        root = _root_of(Path(config))
        loaded, state = load_config(config, root, routes is not None, overrides)
        if not loaded.origin:
            place = f"{loaded.file}, build.origin"
            raise Refusal(Fault(place, "is missing", "Links are full URLs, so they need one."))
        project = Project(loaded, state._replace(read_only=True), routes, parallel=False)
        return cls(Lookup(loaded, project.read(declared=False)))

    def links(self, locale: str, path: str) -> Links:
        """Return a page's canonical and alternates, or raise `LookupError` if it is no page."""
        code = self._codes.get(fold(locale))
        if code is None:
            remedy = nearest(locale, self._codes.values())
            raise LookupError(f"{shown(locale)} is not a declared locale. {remedy}")
        try:
            normalized = normalize_path(path, self._lookup.config.trailing_slash)
        except BadValue as bad:
            raise LookupError("{} {}. {}".format(shown(path), *bad.args)) from None
        links = self._lookup.links(code, self._lookup.find(code, normalized))
        if links is None:
            remedy = "Give its path without base or locale prefix."
            raise LookupError(f"{code} has no page {shown(path)}. {remedy}")
        return links


def _root_of(config: Path) -> str:
    """Return the nearest folder above the config that has a `dodo.py`, or else the current one."""
    above = (folder for folder in config.absolute().parents if (folder / "dodo.py").is_file())
    return str(next(above, Path.cwd()))
