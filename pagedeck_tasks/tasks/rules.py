"""Defines `SitemapRules` and `DOIT_CONFIG`, which a `dodo.py` imports."""

import gc
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from doit import Globals
from doit.exceptions import InvalidDodoFile

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, os_errors
from pagedeck_tasks.base.store import FOLDER
from pagedeck_tasks.base.workers import make_printing_safe
from pagedeck_tasks.config.load import Overrides, load_config
from pagedeck_tasks.site import Site
from pagedeck_tasks.sources.sources import RoutesFunction
from pagedeck_tasks.tasks import doit_internals as internals
from pagedeck_tasks.tasks.commands import command_tasks
from pagedeck_tasks.tasks.run import Run
from pagedeck_tasks.tasks.sitemap import SignatureChecker, SitemapTasks

DOIT_CONFIG: dict[str, Any] = {
    "default_tasks": ["sitemap", "check"],
    "check_file_uptodate": SignatureChecker,
    # Unlike dbm, it opens under every Python; unlike json, a kill cannot leave it empty.
    "backend": "sqlite3",
    "dep_file": internals.DATABASE,
}


class SitemapRules:
    """The tasks of one site. Assign them to any name in `dodo.py`.

    `after` names your own tasks that make the pages or the route table. `routes` is a function
    that yields the table's rows as mappings, and takes the place of `build.routes`. `overrides`
    is merged over the config before that is checked.
    """

    def __init__(
        self,
        config: str | os.PathLike[str],
        after: Iterable[str] = (),
        routes: RoutesFunction | None = None,
        overrides: Overrides | None = None,
    ) -> None:
        if routes is not None and not callable(routes):
            raise InvalidDodoFile(
                "SitemapRules(routes=...) takes a function, without calling it. "
                "A table's file goes under `build.routes` in the config."
            )
        if not isinstance(overrides, Mapping | None):
            raise InvalidDodoFile(
                '`overrides` takes a mapping, such as {"build": {"origin": ...}}.'
            )
        make_printing_safe()
        # Searching the imported modules for garbage would be a large part of a no-op.
        gc.freeze()
        self._after = [after] if isinstance(after, str) else list(after)
        try:
            self.site = _open_site(config, routes, overrides)
        except InputError as error:
            raise InvalidDodoFile(str(error)) from None
        internals.take_over_database(self.site.store)
        internals.supervise_workers()
        internals.shorten_failures()
        defaults = DOIT_CONFIG["default_tasks"]
        if self.site.config.head and "check" in defaults and "head" not in defaults:
            defaults.insert(defaults.index("check"), "head")
        # This is set on the instance, since doit would also call a method of the imported class.
        self.create_doit_tasks = self._tasks

    def _tasks(self) -> Iterator[Any]:
        if not isinstance(Globals.dep_manager.checker, SignatureChecker):
            raise InvalidDodoFile(
                "dodo.py must use our DOIT_CONFIG: import it from pagedeck_tasks, "
                "and add your own settings with DOIT_CONFIG.update(...)."
            )
        run = Run(self.site, self._after)
        sitemap = internals.generate_tasks("sitemap", SitemapTasks(run).tasks())
        sitemap[0].init_options = partial(internals.init_options, sitemap[0])
        yield from sitemap
        yield from command_tasks(run, locales=[task for task in sitemap if task.file_dep])


def site_of_dodo() -> Site:
    """Load the `dodo.py` of the current folder, and return the site of its rules."""
    if not os.path.isfile("dodo.py"):
        raise InputError(
            Diagnostic("dodo.py", "is not in this folder", "Run the command beside it.")
        )
    try:
        found = vars(internals.get_module("dodo.py")).values()
    except InvalidDodoFile as error:
        raise InputError(Diagnostic("dodo.py", "cannot be loaded", str(error))) from None
    for rules in found:
        if isinstance(rules, SitemapRules):
            return rules.site
    raise InputError(Diagnostic("dodo.py", "has no SitemapRules", "Assign them to a name in it."))


def _open_site(
    path: str | os.PathLike[str], routes: RoutesFunction | None, overrides: Overrides | None
) -> Site:
    # By now doit has moved to the folder of dodo.py.
    config, store = load_config(path, os.getcwd(), routes is not None, overrides)
    with os_errors("written", FOLDER):
        store.prepare()
    return Site(config, store, routes)
