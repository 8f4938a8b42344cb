"""A project is a config together with its source of pages."""

import os
import pickle
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from pagedeck_tasks.base.dates import clock
from pagedeck_tasks.base.faults import Fault, Refusal, refusing
from pagedeck_tasks.base.state import State
from pagedeck_tasks.config.model import Config, Tree
from pagedeck_tasks.sources.hosts.files import RuleFiles, files_fingerprint, rule_files

if TYPE_CHECKING:
    from pagedeck_tasks.model.hosting import HostRules
    from pagedeck_tasks.model.lastmod import DatedDigest, Lastmods
    from pagedeck_tasks.model.pages import Pages
    from pagedeck_tasks.sources.html.source import HtmlSource
    from pagedeck_tasks.sources.table.source import FileSource, FunctionSource

RoutesFunction = Callable[[], Iterable[Any]]


class IndexDates(NamedTuple):
    files: "dict[str, DatedDigest]"
    needs_stamp: bool
    """The pages' digests were made by another method, so no change of content can be seen."""


@dataclass
class Project:
    config: Config
    state: State
    function: RoutesFunction | None = None
    parallel: bool = True
    """Reading may start processes, which under spawn import the main script again."""

    @cached_property
    def table(self) -> "FileSource | FunctionSource":
        from pagedeck_tasks.sources.table.source import FileSource, FunctionSource

        if self.function:
            return FunctionSource(self.config, self.function)
        return FileSource(self.config, self.state)

    @cached_property
    def html(self) -> "HtmlSource":
        """The built pages are read by `check` and `head` even where they are not a source."""
        from pagedeck_tasks.sources.html.source import HtmlSource

        return HtmlSource(self.config, self.state, lambda: self.hosts, self.parallel)

    @cached_property
    def hosts(self) -> "dict[Tree, HostRules]":
        """These are the rules of the trees whose host has any."""
        if not (self.config.hosting or any(self._rule_files.values())):
            return {}
        from pagedeck_tasks.sources.hosts.rules import host_rules

        hosts = {t: host_rules(self.config, t, files) for t, files in self._rule_files.items()}
        for tree, host in hosts.items() if self._asks_for_files else ():
            host.files = {*self.html.walks[tree].stat_keys, *self.html.walks[tree].others}
        return hosts

    @cached_property
    def _rule_files(self) -> dict[Tree, RuleFiles]:
        return {tree: rule_files(self.config, tree) for tree in self.config.trees}

    @property
    def rules_fingerprint(self) -> str:
        return files_fingerprint(self._rule_files)

    @property
    def _asks_for_files(self) -> bool:
        """On Netlify a file outranks a redirect, and a row may have none."""
        return self.config.hosting == "netlify" and self.config.has_rows

    @property
    def _sources(self) -> "list[HtmlSource | FileSource | FunctionSource]":
        """Each can `read` its pages, and has a `fingerprint` that is cheaper than that."""
        config = self.config
        built = [self.html] if config.reads_html or config.documents else []
        return [*built, self.table] if config.has_rows else [*built]

    def read(self, declared: bool) -> dict[str, "Pages"]:
        """Return each locale's own pages, with their `declared` dates if asked."""
        from pagedeck_tasks.model.merge import merge_sources

        found = [source.read(declared) for source in self._sources]
        pages = merge_sources(self.config, *found) if found[1:] else found[0]
        for tree, host in self.hosts.items():
            for code in tree.codes if host else ():
                pages[code].host = host
        if news := self.config.media.news:
            from pagedeck_tasks.model.news import with_current_news

            # No date is taken from this clock, so it may be set ahead to see articles age.
            return with_current_news(self.config, news, pages, clock(may_lie_ahead=True))
        return pages

    def fresh(self, read_only: bool = False) -> "Project":
        """Return the same project, without what has been read of it so far."""
        return replace(self, state=self.state._replace(read_only=read_only))

    def fingerprint(self) -> str:
        """Return a text that stands for every input of the build, or nothing if none can."""
        parts = [source.fingerprint() for source in self._sources]
        parts.append(self.rules_fingerprint)
        if self._asks_for_files:
            parts.append(self.html.names_digest)
        if self.config.lastmod == "content":
            parts.append(self._lastmods_digest)
        if self.config.media.news:
            parts.append(f"clock:{os.environ.get('SOURCE_DATE_EPOCH', '')}")
        return " ".join([self.config.digest, *parts]) if all(parts) else ""

    def pages(self) -> dict[str, "Pages"]:
        """Return each locale's own pages, with the dates that the config asks for."""
        pages = self.read(declared=self.config.lastmod == "declared")
        if self.config.lastmod != "content":
            return pages
        from pagedeck_tasks.model.lastmod import with_stamped_dates

        return with_stamped_dates(pages, self.lastmods, self.method)

    @property
    def method(self) -> str:
        from pagedeck_tasks.model.lastmod import method_of

        return method_of(self.config)

    @cached_property
    def lastmods(self) -> "Lastmods":
        from pagedeck_tasks.sources.lastmod import read_lastmods

        # The digest is taken first, so that it is never newer than what is read.
        key = self._lastmods_key
        lastmods = read_lastmods(self.config)
        self.state.remember("sitemap-dates", [key, *self._index_dates(lastmods)])
        return lastmods

    def index_dates(self, or_last_known: bool = False) -> IndexDates:
        """Return what every run needs of `lastmod.toml`, without parsing the pages' lines."""
        if not self.config.lastmod:
            return IndexDates({}, False)
        key, *known = self.state.recall("sitemap-dates") or (None, {}, False)
        try:
            if key != self._lastmods_key:
                return self._index_dates(self.lastmods)
        except Refusal:
            if not or_last_known:
                raise
        return IndexDates(*known)

    def _index_dates(self, lastmods: "Lastmods") -> IndexDates:
        is_used = self.config.lastmod == "content" and lastmods.pages is not None
        return IndexDates(lastmods.files, is_used and lastmods.method != self.method)

    @property
    def _lastmods_key(self) -> str:
        return f"{self.config.digest} {self._lastmods_digest}"

    @cached_property
    def _lastmods_digest(self) -> str:
        if not os.path.lexists(self.config.at(self.config.lastmod_file)):
            return "none"
        with refusing("read", self.config.lastmod_file):
            return self.state.digest_of("lastmod-digest", self.config.lastmod_file)

    def __getstate__(self) -> dict[str, Any]:
        """A spawned worker is sent every task, so an unfit function must fail only when called."""
        function = self.function
        try:
            pickle.dumps(function)
        except (pickle.PicklingError, AttributeError, TypeError):
            function = _out_of_reach
        return {"config": self.config, "state": self.state, "function": function}


def _out_of_reach() -> NoReturn:
    remedy = "Define it with `def` at the top level of a module, or run without -n."
    raise Refusal(Fault("routes", "this function cannot be sent to a worker process", remedy))
