"""The trees' HTML as a source of pages."""

import os
from array import array
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

from blake3 import blake3

from pagedeck_tasks.config.model import Config, Tree, shelved
from pagedeck_tasks.faults import Fault, Refusal, refusing
from pagedeck_tasks.sources.html.walk import Walk, walk_tree
from pagedeck_tasks.store.state import State

if TYPE_CHECKING:
    from pagedeck_tasks.pages.model import Routes
    from pagedeck_tasks.sources.html.judge import BuiltSite


class HtmlSource:
    """One look at the trees: files that change afterwards are for the next."""

    def __init__(
        self, config: Config, state: State, parallel: bool = True, dated: bool = False
    ) -> None:
        """`dated` says that pages take their dates from these files, and not from a table."""
        self._config = config
        self._state = state
        self._parallel = parallel
        self._dated = dated

    @cached_property
    def walks(self) -> dict[Tree, Walk]:
        walks = {}
        for tree in self._config.trees:
            with refusing("read", tree.folder):
                walks[tree] = walk_tree(self._config, tree)
        return walks

    @cached_property
    def site(self) -> "BuiltSite":
        from pagedeck_tasks.sources.html.facts import Depth
        from pagedeck_tasks.sources.html.judge import BuiltSite
        from pagedeck_tasks.sources.html.scan import scan

        sitemap, depth = self._config.sitemap, Depth()
        if sitemap and sitemap.lastmod and self._dated:
            depth = Depth(True, sitemap.lastmod == "content", sitemap.content_selector)
        stamps = {
            shelved(tree.folder, name): stamp
            for tree, walk in self.walks.items()
            for name, stamp in walk.stamps.items()
        }
        facts = scan(self._state, stamps, depth, self._parallel)
        by_tree = {
            tree: {name: facts[shelved(tree.folder, name)] for name in walk.stamps}
            for tree, walk in self.walks.items()
        }
        aliases = [
            shelved(t.folder, name) for t, walk in self.walks.items() for name in walk.aliases
        ]
        return BuiltSite(self._config, by_tree, aliases)

    def fingerprint(self) -> str:
        hasher = blake3()
        for walk in self.walks.values():
            if not all(walk.stamps.values()):
                return ""
            hasher.update(os.fsencode("\0".join([*walk.stamps, ""])))
            hasher.update(array("q", walk.stamps.values()).tobytes())
        return hasher.hexdigest()

    def read(self, declared: bool) -> dict[str, "Routes"]:
        from pagedeck_tasks.sources.html.routes import routes_of

        folders = " or ".join(tree.folder for tree in self.walks)
        if not any(walk.stamps for walk in self.walks.values()):
            remedy = (
                "Build the site first, correct `build.outDir`, or give a table in `build.routes`."
            )
            raise Refusal(Fault(folders, "holds no HTML", remedy))
        if not any(built.locale for built in self.site.files):
            remedy = 'Correct the locales\' `prefix`; the one at the root needs prefix = "".'
            raise Refusal(Fault(folders, "holds no HTML under any locale's prefix", remedy))
        routes = routes_of(self.site, datetime.now(UTC), declared)
        self._check_selector(routes)
        return routes

    def _check_selector(self, routes: dict[str, "Routes"]) -> None:
        sitemap = self._config.sitemap
        selector = sitemap and sitemap.lastmod == "content" and sitemap.content_selector
        if selector and not any(each.digests for each in routes.values()):
            place = f"{self._config.file}, build.sitemap.contentSelector"
            remedy = "Name the element that holds a page's own text, or remove the setting."
            raise Refusal(Fault(place, f"{selector!r} matches nothing in any page", remedy))
