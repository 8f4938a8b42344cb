"""A project is a config together with its source of pages."""

import os
import pickle
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

from pagedeck_tasks.base.faults import Fault, Refusal, refusing
from pagedeck_tasks.base.state import State
from pagedeck_tasks.config.model import LASTMOD_FILE, Config

if TYPE_CHECKING:
    from pagedeck_tasks.model.lastmod import DatedDigest, Lastmods
    from pagedeck_tasks.model.pages import Pages
    from pagedeck_tasks.sources.html.source import HtmlSource
    from pagedeck_tasks.sources.table.source import FileSource, FunctionSource

RoutesFunction = Callable[[], Iterable[Any]]


@dataclass
class Project:
    config: Config
    state: State
    function: RoutesFunction | None = None
    parallel: bool = True
    """Reading may start processes, which under spawn import the main script again."""

    @cached_property
    def source(self) -> "HtmlSource | FileSource | FunctionSource":
        """Each can `read` its pages, and has a `fingerprint` that is cheaper than that."""
        if self.reads_html:
            return self.html
        from pagedeck_tasks.sources.table.source import FileSource, FunctionSource

        if self.function:
            return FunctionSource(self.config, self.function)
        return FileSource(self.config, self.state)

    @cached_property
    def html(self) -> "HtmlSource":
        """The built pages are read by `check` and `head` even where they are not the source."""
        from pagedeck_tasks.sources.html.source import HtmlSource

        return HtmlSource(self.config, self.state, self.parallel, dated=self.reads_html)

    @property
    def reads_html(self) -> bool:
        return not (self.function or self.config.routes)

    def fresh(self, read_only: bool = False) -> "Project":
        """Return the same project, without what has been read of it so far."""
        return replace(self, state=self.state._replace(read_only=read_only))

    def fingerprint(self) -> str:
        """Return a text that stands for every input of the build, or nothing if none can."""
        pages = self.source.fingerprint()
        lastmods = self._lastmods_digest if self.config.lastmod == "content" else ""
        return pages and f"{self.config.digest} {pages} {lastmods}"

    def pages(self) -> dict[str, "Pages"]:
        """Return each locale's own pages, with the dates that the config asks for."""
        pages = self.source.read(declared=self.config.lastmod == "declared")
        if self.config.lastmod != "content":
            return pages
        from pagedeck_tasks.model.lastmod import with_stamped_dates

        return with_stamped_dates(pages, self.lastmods)

    @cached_property
    def lastmods(self) -> "Lastmods":
        from pagedeck_tasks.sources.lastmod import read_lastmods

        # The digest is taken first, so that it is never newer than what is read.
        digest = self._lastmods_digest
        lastmods = read_lastmods(self.config.root)
        self.state.remember("sitemap-dates", [digest, lastmods.files])
        return lastmods

    def sitemap_dates(self, or_last_known: bool = False) -> "dict[str, DatedDigest]":
        """Return the sitemaps' dates, which every run needs, without parsing those of all pages."""
        if not self.config.lastmod:
            return {}
        digest, files = self.state.recall("sitemap-dates") or (None, {})
        try:
            return dict(files) if digest == self._lastmods_digest else self.lastmods.files
        except Refusal:
            if not or_last_known:
                raise
            return dict(files)

    @cached_property
    def _lastmods_digest(self) -> str:
        if not os.path.lexists(self.config.at(LASTMOD_FILE)):
            return "none"
        with refusing("read", LASTMOD_FILE):
            return self.state.digest_of("lastmod-digest", LASTMOD_FILE)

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
