"""A site's sources of pages, read together."""

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pagedeck_tasks.base.dates import clock
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.config.model import Config, Tree
from pagedeck_tasks.sources.hosts.files import RuleFiles, files_fingerprint, rule_files

if TYPE_CHECKING:
    from pagedeck_tasks.pages.hosting import HostRules
    from pagedeck_tasks.pages.model import Pages
    from pagedeck_tasks.sources.html.source import HtmlSource
    from pagedeck_tasks.sources.table.source import FileSource, FunctionSource

RoutesFunction = Callable[[], Iterable[Any]]

LARGE_TABLE_BYTES = 1 << 20


class Sources:
    """Each source is examined once, when it is first needed."""

    def __init__(
        self,
        config: Config,
        store: Store,
        function: RoutesFunction | None,
        run: str,
        parallel: bool,
    ) -> None:
        self._config, self._store, self._function = config, store, function
        self._run, self._parallel = run, parallel

    @cached_property
    def table(self) -> "FileSource | FunctionSource":
        from pagedeck_tasks.sources.table.source import FileSource, FunctionSource

        if self._function:
            return FunctionSource(self._config, self._function, self._run)
        return FileSource(self._config, self._store)

    @cached_property
    def html(self) -> "HtmlSource":
        """`check` and `head` read the built pages even where those are not a source."""
        from pagedeck_tasks.sources.html.source import HtmlSource

        return HtmlSource(
            self._config,
            self._store,
            lambda: self.hosts,
            self._parallel,
            lambda: (self._run, self.rules_fingerprint),
        )

    @cached_property
    def hosts(self) -> "dict[Tree, HostRules]":
        """The rules of each tree's host. This is empty if there are none."""
        if not (self._config.hosting or any(self._rule_files.values())):
            return {}
        from pagedeck_tasks.sources.hosts.formats import host_rules

        hosts = {t: host_rules(self._config, t, files) for t, files in self._rule_files.items()}
        if self._depends_on_files:
            for tree, walk in self.html.walks.items():
                hosts[tree].files = {*walk.stat_keys, *walk.others}
        return hosts

    @property
    def is_large_table(self) -> bool:
        """Whether the pages come from a large file alone, and none depends on all the others."""
        config = self._config
        needs_all = config.media.news or config.history or config.lastmod == "content"
        if self._function or config.reads_html or config.documents or needs_all:
            return False
        path = config.at(config.routes or "")
        return os.path.isfile(path) and os.path.getsize(path) >= LARGE_TABLE_BYTES

    @property
    def rules_fingerprint(self) -> str:
        return files_fingerprint(self._rule_files)

    def fingerprint(self) -> list[str]:
        """Return a key that changes when the pages may have. It is cheaper than reading them."""
        parts = [*(source.fingerprint() for source in self._all), self.rules_fingerprint]
        if self._depends_on_files:
            parts.append(self.html.names_digest)
        if self._config.media.news:
            parts.append(os.environ.get("SOURCE_DATE_EPOCH", ""))
        return parts

    def read(self, declared: bool) -> dict[str, "Pages"]:
        """Return each locale's own pages, with their `declared` dates if those are asked for."""
        from pagedeck_tasks.pages.merge import merge_sources

        found = [source.read(declared) for source in self._all]
        pages = merge_sources(self._config, *found) if found[1:] else found[0]
        self.add_hosts(pages)
        if news := self._config.media.news:
            from pagedeck_tasks.pages.media import with_current_news

            # No date is taken from this clock, so it may be set ahead to see articles age.
            return with_current_news(self._config, news, pages, clock(allow_future=True))
        return pages

    def add_hosts(self, pages: dict[str, "Pages"]) -> None:
        for tree, host in self.hosts.items():
            for code in tree.codes:
                pages[code].host = host or None

    @property
    def _all(self) -> "list[HtmlSource | FileSource | FunctionSource]":
        config = self._config
        built = [self.html] if config.reads_html or config.documents else []
        return [*built, self.table] if config.has_rows else [*built]

    @cached_property
    def _rule_files(self) -> dict[Tree, RuleFiles]:
        return {tree: rule_files(self._config, tree) for tree in self._config.trees}

    @property
    def _depends_on_files(self) -> bool:
        """On Netlify a file takes priority over a redirect, and a row may have no file."""
        return self._config.host.redirects_missing_files and self._config.has_rows
