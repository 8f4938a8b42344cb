"""A config together with its source of pages."""

import os
import pickle
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

from pagedeck_tasks import lastmod
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.faults import Fault, Refusal, refusing
from pagedeck_tasks.sources.source import RoutesFunction, Source
from pagedeck_tasks.store.state import State
from pagedeck_tasks.store.watched import Watched

if TYPE_CHECKING:
    from pagedeck_tasks.lastmod.file import Stamp, Stamps
    from pagedeck_tasks.pages.model import Routes
    from pagedeck_tasks.sources.html.source import HtmlSource


@dataclass
class Project:
    config: Config
    state: State
    function: RoutesFunction | None = None
    parallel: bool = True
    """Whether reading may start processes, which under spawn import the main script again."""

    @cached_property
    def source(self) -> Source:
        if self.reads_html:
            return self.html
        from pagedeck_tasks.sources.table.source import FileSource, FunctionSource

        if self.function:
            return FunctionSource(self.config, self.function)
        return FileSource(self.config, self.state)

    @cached_property
    def html(self) -> "HtmlSource":
        """The built pages, whether they are the source or not."""
        from pagedeck_tasks.sources.html.source import HtmlSource

        return HtmlSource(self.config, self.state, self.parallel, dated=self.reads_html)

    @property
    def reads_html(self) -> bool:
        return not (self.function or self.config.routes)

    @property
    def lastmod(self) -> str | None:
        return self.config.sitemap.lastmod if self.config.sitemap else None

    def anew(self, read_only: bool = False) -> "Project":
        """The same project, without what has been read of it so far."""
        return replace(self, state=self.state._replace(read_only=read_only))

    def fingerprint(self) -> str:
        """Stands for every input of a locale's build; empty if there is no telling unread."""
        pages = self.source.fingerprint()
        stamps = self._stamps_digest if self.lastmod == "content" else ""
        return pages and f"{self.config.digest} {pages} {stamps}"

    def routes(self) -> dict[str, "Routes"]:
        """Each locale's own pages, with the dates that the config asks for."""
        routes = self.source.read(declared=self.lastmod == "declared")
        if self.lastmod != "content":
            return routes
        from pagedeck_tasks.lastmod.observe import with_stamped_dates

        return with_stamped_dates(routes, self.stamps)

    @cached_property
    def stamps(self) -> "Stamps":
        from pagedeck_tasks.lastmod.file import read_stamps

        digest = self._stamps_digest  # first, so that it is never newer than what is read
        stamps = read_stamps(self.config.root)
        self.state.cache("child-dates", [digest, stamps.files])
        return stamps

    def child_dates(self, or_last_known: bool = False) -> "dict[str, Stamp]":
        """The stamps of sitemaps, which every run needs, without parsing those of all pages."""
        if not self.lastmod:
            return {}
        digest, files = self.state.load("child-dates") or (None, {})
        try:
            return dict(files) if digest == self._stamps_digest else self.stamps.files
        except Refusal:
            if not or_last_known:
                raise
            return dict(files)

    @cached_property
    def _stamps_digest(self) -> str:
        path = self.config.at(lastmod.FILE)
        if not os.path.lexists(path):
            return "none"
        with refusing("read", lastmod.FILE):
            return Watched(path, self.state, "lastmod").digest()

    def __getstate__(self) -> dict[str, Any]:
        """A spawned worker is sent every task, also those that it will not run."""
        function = self.function
        try:
            pickle.dumps(function)
        except (pickle.PicklingError, AttributeError, TypeError):
            function = _out_of_reach
        return {"config": self.config, "state": self.state, "function": function}


def _out_of_reach() -> NoReturn:
    remedy = "Define it with `def` at the top level of a module, or run without -n."
    raise Refusal(Fault("routes", "this function cannot be sent to a worker process", remedy))
