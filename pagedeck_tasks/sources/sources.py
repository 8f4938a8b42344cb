"""A site's sources of pages, read together."""

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from blake3 import blake3

from pagedeck_tasks.base.dates import clock
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.urls import resolve
from pagedeck_tasks.config.model import Config, Tree
from pagedeck_tasks.sources.rule_files import RuleFiles, rule_files

if TYPE_CHECKING:
    from pagedeck_tasks.pages.listing import Locales
    from pagedeck_tasks.pages.model import Pages
    from pagedeck_tasks.pages.rules import HostRules, RoutingRules
    from pagedeck_tasks.sources.html.source import HtmlSource
    from pagedeck_tasks.sources.table.source import FileSource, FunctionSource

RoutesFunction = Callable[[], Iterable[Any]]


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
        self.config, self.store, self._function = config, store, function
        self._run, self.parallel = run, parallel

    @cached_property
    def table(self) -> "FileSource | FunctionSource":
        from pagedeck_tasks.sources.table.source import FileSource, FunctionSource

        if self._function:
            return FunctionSource(self.config, self._function, self._run)
        return FileSource(self.config, self.store)

    @cached_property
    def html(self) -> "HtmlSource":
        """`check` and `head` read the built pages even where those are not a source."""
        from pagedeck_tasks.sources.html.source import HtmlSource

        return HtmlSource(
            self.config,
            self.store,
            lambda: self.hosts,
            self.parallel,
            lambda: (self._run, self.rules_fingerprint),
        )

    @cached_property
    def hosts(self) -> "dict[Tree, HostRules]":
        """The rules of each tree's host. This is empty if there are none."""
        if not (self.config.hosting or any(self._rule_files.values())):
            return {}
        from pagedeck_tasks.sources.hosts import host_rules

        hosts = {t: host_rules(self.config, t, files) for t, files in self._rule_files.items()}
        if self._depends_on_files:
            for tree, walk in self.html.walks.items():
                hosts[tree].files = {*walk.stat_keys, *walk.others}
        return hosts

    @property
    def is_large_table(self) -> bool:
        """Whether the pages are many rows and no files. Built pages depend on each other."""
        return not (self.config.reads_html or self.config.documents) and self.table.is_large

    @property
    def rules_fingerprint(self) -> str:
        files = (each for own in self._rule_files.values() for each in own.items())
        return blake3(ascii([(f, blake3(data).digest()) for f, data in files]).encode()).hexdigest()

    def fingerprint(self) -> list[str]:
        """Return a key that changes when the pages may have. It is cheaper than reading them."""
        parts = [*(source.fingerprint() for source in self._all), self.rules_fingerprint]
        if self._depends_on_files:
            parts.append(self.html.names_digest)
        if self.config.media.news:
            parts.append(os.environ.get("SOURCE_DATE_EPOCH", ""))
        return parts

    @cached_property
    def pages(self) -> dict[str, "Pages"]:
        """Each locale's own pages, with their declared dates if the config has `lastmod`."""
        from pagedeck_tasks.pages.model import merge_sources

        found = [source.read(bool(self.config.lastmod)) for source in self._all]
        return self.completed(merge_sources(self.config, *found) if found[1:] else found[0])

    def completed(self, pages: dict[str, "Pages"]) -> dict[str, "Pages"]:
        """Give pages their hosts' rules, and select those that are news."""
        for tree, host in self.hosts.items():
            for code in tree.codes:
                pages[code].host = host or None
        if news := self.config.media.news:
            from pagedeck_tasks.pages.media import with_current_news

            # No date is taken from this clock, so it may be set ahead to see articles age.
            return with_current_news(self.config, news, pages, clock(allow_future=True))
        return pages

    @cached_property
    def locales(self) -> "Locales":
        from pagedeck_tasks.pages.listing import Locales

        return Locales(self.config)

    def redirect(self, url: str) -> str | None:
        """Return the URL to which a routing rule, the host or a meta refresh sends this one."""
        for locale in self.locales.at(url) if self.config.rules else ():
            if target := self._routing[locale.code].redirect(url.removeprefix(locale.base_url)):
                return resolve(target, url)
        for tree, host in self.hosts.items():
            if tree.holds(url) and (target := host.redirect(url.removeprefix(tree.base_url))):
                return resolve(target, url)
        built = self.html.files.locate(url) if self.config.reads_html else None
        return built.redirect if built else None

    def successor(self, url: str) -> str | None:
        """Return where a URL redirects, or else the page of its locale that its canonical names."""
        if (target := self.redirect(url)) or not self.config.reads_html:
            return target
        built = self.html.files.locate(url)
        if not built or not built.tags.canonical:
            return None
        other = self.html.files.locate(built.resolve(built.tags.canonical))
        return other.url if other and other is not built and other.locale is built.locale else None

    @cached_property
    def _routing(self) -> "dict[str, RoutingRules]":
        from pagedeck_tasks.pages.rules import RoutingRules

        return {code: RoutingRules(self.config, each) for code, each in self.config.locales.items()}

    @property
    def _all(self) -> "list[HtmlSource | FileSource | FunctionSource]":
        config = self.config
        built = [self.html] if config.reads_html or config.documents else []
        return [*built, self.table] if config.has_rows else [*built]

    @cached_property
    def _rule_files(self) -> dict[Tree, RuleFiles]:
        return {tree: rule_files(self.config, tree) for tree in self.config.trees}

    @property
    def _depends_on_files(self) -> bool:
        """On Netlify a file takes priority over a redirect, and a row may have no file."""
        return self.config.host.redirects_missing_files and self.config.has_rows
