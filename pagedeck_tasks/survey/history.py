"""Brings the store's copy of the deployed histories up to date, before a build plans."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, SiteError
from pagedeck_tasks.base.text import few
from pagedeck_tasks.config.model import Tree
from pagedeck_tasks.inventory.deployment import (
    Deployment,
    TooNew,
    Unreachable,
    deployments,
    place_of,
)
from pagedeck_tasks.network.options import default_options
from pagedeck_tasks.pages.history import History
from pagedeck_tasks.site import Site
from pagedeck_tasks.sources.history.copies import DEPLOYED_SET, Copies, HistorySet
from pagedeck_tasks.sources.history.format import Main, pack, read_main, write

_REMEDY = (
    "Nothing was written, so no date is lost. Try again, or correct `build.history`. "
    "To start a new history, add `history=fresh` to one run."
)
_QUICK_TIMEOUT = 2.0
_T = TypeVar("_T")


def refresh_copy(site: Site, may_be_offline: bool, is_fresh: bool) -> str:
    """Return a remark on a first run, or if the old copy has to do.

    `is_fresh` ignores what cannot be read.
    """
    config, options = site.config, default_options()
    reader = _Reader(site, is_fresh)
    if may_be_offline := may_be_offline and reader.last is not None and not is_fresh:
        options = options._replace(timeout=_QUICK_TIMEOUT, retries=0)
    try:
        with deployments(config, options) as by_tree:
            reader.read(by_tree, keeps_first=may_be_offline)
    except InputError as error:
        if may_be_offline and isinstance(error, Unreachable):
            return (
                f"{error.faults[0].on_one_line().rstrip('. ')}. This build uses the last copy of "
                "the history. Run `doit --continue` before you deploy it."
            )
        raise SiteError(*(f._replace(remedy=f.remedy or _REMEDY) for f in error.faults)) from None
    if not reader.new_places:
        return ""
    return (
        f"There is no history at {few(reader.new_places)}, so this build starts one. If there "
        "should be one, correct `build.history` and do not deploy this build."
    )


class _Reader:
    def __init__(self, site: Site, is_fresh: bool) -> None:
        self._site, self._is_fresh, self._copies = site, is_fresh, Copies(site.store)
        self._places = " ".join(f"{t.folder} {place_of(site.config, t)}" for t in site.config.trees)
        last = self._copies.load(DEPLOYED_SET)
        self.last = last if last and last.basis == self._places else None
        self._parts: dict[str, str] = {}
        self.new_places: list[str] = []

    def read(self, by_tree: dict[Tree, Deployment], keeps_first: bool) -> None:
        """With `keeps_first`, the sitemaps of a deployment without a history are read only once."""
        mains = {}
        for tree, deployment in by_tree.items():
            main = self._unless_fresh(partial(self._history, deployment))
            last = self.last and read_main(self.last.mains[tree.folder].encode())
            if main is None and keeps_first and last and last.method is None and self.last:
                main, self._parts = last, self._parts | self.last.parts
            if main is None:
                from pagedeck_tasks.survey.first_history import first_history

                first = self._unless_fresh(partial(first_history, self._site, tree, deployment))
                if (
                    last
                    and last.method is not None
                    and not (self._is_fresh or (first and first.rows))
                ):
                    problem = "had a history at the last run, and now has not even a sitemap"
                    raise Unreachable(Diagnostic(deployment.place, problem))
                main = write(first or History(), self._add_part)
            if main.method is None and not self._is_fresh:
                self.new_places.append(deployment.place)
            mains[tree.folder] = main.text()
        self._copies.save(DEPLOYED_SET, HistorySet(mains, self._parts, self._places))

    def _unless_fresh(self, read: Callable[[], _T]) -> _T | None:
        try:
            return read()
        except InputError as error:
            if self._is_fresh and not isinstance(error, TooNew):
                return None
            raise

    def _history(self, deployment: Deployment) -> Main | None:
        main, known = deployment.main(), self.last.parts if self.last else {}
        if main is None:
            return None
        for name in (part.digest for part in main.parts):
            if name in known:
                self._parts[name] = known[name]
                continue
            *packed, text = deployment.part(name)[0]
            self._parts[name] = self._copies.add_part(name, packed[-1] if packed else pack(text))
        return main

    def _add_part(self, name: str, text: bytes) -> None:
        self._parts[name] = self._copies.add_part(name, pack(text))
