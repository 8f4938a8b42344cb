"""What a `dodo.py` imports."""

import gc
import os
from collections.abc import Iterable, Iterator
from typing import Any

from doit import Globals
from doit.exceptions import InvalidDodoFile
from doit.loader import generate_tasks

from pagedeck_tasks.config.load import load_config
from pagedeck_tasks.faults import Refusal, refusing
from pagedeck_tasks.project import Project
from pagedeck_tasks.sources.source import RoutesFunction
from pagedeck_tasks.store.state import FOLDER, State
from pagedeck_tasks.tasks import database
from pagedeck_tasks.tasks.checker import SignatureChecker
from pagedeck_tasks.tasks.followers import follower_tasks
from pagedeck_tasks.tasks.run import Run
from pagedeck_tasks.tasks.sitemap import sitemap_tasks
from pagedeck_tasks.tasks.stamp import StampTask
from pagedeck_tasks.terminal import escape_unshowable

DOIT_CONFIG: dict[str, Any] = {
    "default_tasks": ["sitemap", "check"],
    "check_file_uptodate": SignatureChecker,
    # Unlike dbm, it opens under every Python; unlike json, a kill cannot leave it empty.
    "backend": "sqlite3",
    "dep_file": f"{FOLDER}/{database.NAME}",
}


class SitemapRules:
    """The tasks of one site. Assign it to any name in `dodo.py`.

    `after` names your own tasks that make the pages or the route table. `routes` is a function
    that yields the table's rows as mappings, and takes the place of `build.routes`.
    """

    def __init__(
        self,
        config: str | os.PathLike[str],
        after: Iterable[str] = (),
        routes: RoutesFunction | None = None,
    ) -> None:
        if routes is not None and not callable(routes):
            raise InvalidDodoFile(
                "SitemapRules(routes=...) takes a function, without calling it. "
                "A table's file goes under `build.routes` in the config."
            )
        escape_unshowable()
        gc.freeze()  # searching the imported modules for garbage is a tenth of a no-op
        self._after = [after] if isinstance(after, str) else list(after)
        try:
            self.project = _open_project(config, routes)
        except Refusal as refusal:
            raise InvalidDodoFile(str(refusal)) from None
        defaults = DOIT_CONFIG["default_tasks"]
        if self.project.config.head and "check" in defaults and "head" not in defaults:
            defaults.insert(defaults.index("check"), "head")
        # On the instance, since doit would also call a method on the imported class.
        self.create_doit_tasks = self._tasks

    def _tasks(self) -> Iterator[Any]:
        if not isinstance(Globals.dep_manager.checker, SignatureChecker):
            raise InvalidDodoFile(
                "dodo.py must use our DOIT_CONFIG: import it from pagedeck_tasks, "
                "and add your own settings with DOIT_CONFIG.update(...)."
            )
        database.guard_database(Globals.dep_manager)
        run = Run(self.project, self._after)
        sitemap = generate_tasks("sitemap", sitemap_tasks(run))
        yield from sitemap
        yield StampTask(run, waiting=[task for task in sitemap if task.file_dep])
        yield from follower_tasks(run)


def _open_project(path: str | os.PathLike[str], routes: RoutesFunction | None) -> Project:
    state = State(os.getcwd())  # doit has moved to the folder of dodo.py
    vetted = state.load("vetted")
    config = load_config(path, state.root, has_function=routes is not None, vetted=vetted)
    with refusing("written", FOLDER):
        state.prepare()
        database.vet_database(state)
    if vetted != config.digest:
        state.cache("vetted", config.digest)
    return Project(config, state, routes)
