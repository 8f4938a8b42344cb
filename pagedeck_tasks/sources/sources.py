"""A site's sources of pages and its hosts' rule files, read together."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from blake3 import blake3

from pagedeck_tasks.base.dates import clock
from pagedeck_tasks.base.files import read_file, read_limited
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.urls import resolve
from pagedeck_tasks.config.hosts import HOSTS
from pagedeck_tasks.config.model import Config, Tree, file_in
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.robots import READ_BYTES

if TYPE_CHECKING:
    from pagedeck_tasks.pages.listing import Locales
    from pagedeck_tasks.pages.model import Pages
    from pagedeck_tasks.pages.rules import HostRules, RoutingRules
    from pagedeck_tasks.sources.html.source import HtmlSource
    from pagedeck_tasks.sources.table.source import FileSource, FunctionSource


RoutesFunction = Callable[[], Iterable[Any]]
RuleFiles = dict[str, bytes]


@dataclass(eq=False)
class Sources:
    """Each source is examined once, when it is first needed."""

    config: Config
    store: Store
    function: RoutesFunction | None
    run: str
    parallel: bool

    @cached_property
    def table(self) -> "FileSource | FunctionSource":
        from pagedeck_tasks.sources.table.source import FileSource, FunctionSource

        if self.function:
            return FunctionSource(self.config, self.function, self.run)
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
            lambda: (self.run, self.rules_fingerprint),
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
    def rules_fingerprint(self) -> str:
        files = (each for own in self._rule_files.values() for each in own.items())
        return blake3(ascii([(f, blake3(data).digest()) for f, data in files]).encode()).hexdigest()

    def fingerprint(self) -> list[str]:
        """Return a key that changes when the pages may have. It is cheaper than reading them."""
        built = [self.html.fingerprint()] if self.has_files else []
        rows = [self.table.fingerprint()] if self.config.has_rows else []
        return [*built, *rows, *self.context_fingerprint()]

    def context_fingerprint(self) -> list[str]:
        """Return a key for all that `completed` reads."""
        parts = [self.rules_fingerprint]
        if self._depends_on_files:
            parts.append(self.html.names_digest)
        if self.config.media.news:
            parts.append(os.environ.get("SOURCE_DATE_EPOCH", ""))
        return parts

    @cached_property
    def pages(self) -> dict[str, "Pages"]:
        """Each locale's own pages, with their declared dates if the config has `lastmod`."""
        return self.with_files(self.table.read() if self.config.has_rows else None)

    @property
    def has_files(self) -> bool:
        return self.config.reads_html or bool(self.config.documents)

    def with_files(self, rows: "dict[str, Pages] | None") -> dict[str, "Pages"]:
        """Return the built pages and documents, together with the pages of these rows."""
        from pagedeck_tasks.pages.model import merge_sources

        found = [*([self.html.read()] if self.has_files else []), *([rows] if rows else [])]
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

    @cached_property
    def _rule_files(self) -> dict[Tree, RuleFiles]:
        return {tree: _rule_files_of(self.config, tree) for tree in self.config.trees}

    @property
    def _depends_on_files(self) -> bool:
        """On Netlify a file takes priority over a redirect, and a row may have no file."""
        return self.config.host.redirects_missing_files and self.config.has_rows


def _rule_files_of(config: Config, tree: Tree) -> RuleFiles:
    """Return the bytes of each file that there is, by its path from the project's root."""
    published = [tree.folder]
    if config.base and f"/{tree.folder}".lower().endswith(config.base.lower()):
        published.append(f"/{tree.folder}"[1 : -len(config.base)] or ".")
    # A host's own config is in the project, or in a folder between that and the site.
    parts = tree.folder.split("/") if tree.folder == config.out_dir else []
    above = ["/".join(parts[:depth]) or "." for depth in reversed(range(len(parts)))]
    found = {}
    for name in config.host.rule_files:
        folders = published if name.startswith("_") else published + above
        files = (file_in(folder, name) for folder in folders)
        if file := next((each for each in files if os.path.isfile(config.at(each))), None):
            found[file] = read_limited(config.root, file, limits.CONFIG_BYTES)
    return found


def hosting_of(folder: str) -> tuple[str, str] | None:
    """Return the `hosting` that a project's files show, and the sentence that says how."""
    hosts = {name: host for name, host in HOSTS.items() if name}
    configs = {
        name: file
        for place in (folder, os.path.dirname(folder), "")
        for name, host in hosts.items()
        for each in host.rule_files
        if not each.startswith("_") and os.path.isfile(file := os.path.join(place, each))
    }
    if len(configs) == 1:
        ((name, file),) = configs.items()
        return name, f"There is a {file}."
    for name, host in hosts.items():
        for file, pattern in host.signs:
            if re.search(pattern, read_file(os.path.join(folder, file)) or b"", re.MULTILINE):
                return name, f"{file} has a line that only {host.title} reads."
    return None


def crawled_robots(config: Config, tree: Tree) -> bytes:
    """Crawlers read robots.txt only at a host's root, so under a base there is none to obey."""
    return b"" if config.base else read_file(config.at(tree.file("robots.txt")), READ_BYTES) or b""
