"""The deployed history as an input of the build. Only the copy in the store is read here."""

import gzip
import os
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.dates import clock, format_time
from pagedeck_tasks.base.diagnostics import InvalidValue
from pagedeck_tasks.base.files import read_file
from pagedeck_tasks.base.store import Cache, Store
from pagedeck_tasks.config.model import Config, Tree, history_name
from pagedeck_tasks.pages.history import History
from pagedeck_tasks.sources.dates import IndexDates, StoredDates
from pagedeck_tasks.sources.history.copies import DEPLOYED_SET, NEXT_SET, Copies, HistorySet
from pagedeck_tasks.sources.history.format import Main, pack, read_main, read_part, write

if TYPE_CHECKING:
    from pagedeck_tasks.pages.model import Listings
    from pagedeck_tasks.pages.revision import Revision

_VALID_FOR = timedelta(days=1)


class _Decision(NamedTuple):
    """Until they are deployed, the same changes keep one time, so that a run can be repeated."""

    time: str
    redate: bool


_DECISION = Cache("history-decision", _Decision)


class HistorySource:
    def __init__(self, config: Config, store: Store, stored: StoredDates, redate: bool) -> None:
        self._config, self._store, self._stored, self._redate = config, store, stored, redate
        self._copies = Copies(store)

    @cached_property
    def digest(self) -> str:
        texts = [main.text() for main in self._mains.values()]
        return blake3("".join(texts).encode()).hexdigest()

    @property
    def is_known(self) -> bool:
        """Whether a build has read or written one here."""
        return bool(self._mains)

    def fingerprint(self) -> list[str]:
        epoch = os.environ.get("SOURCE_DATE_EPOCH", "")
        return [
            self.digest,
            self._stored.digest if self._is_first else "",
            epoch,
            str(self._redate),
        ]

    @cached_property
    def deployed(self) -> dict[Tree, History]:
        found = dict.fromkeys(self._config.trees, History())
        for tree, main in self._mains.items():
            with suppress(InvalidValue, OSError, EOFError):
                texts = ((self._part_text(tree, part.digest), part.digest) for part in main.parts)
                found[tree] = main.history([row for each in texts for row in read_part(*each)])
        return found

    def revise(self, listings: "Listings") -> "Revision":
        from pagedeck_tasks.pages.lastmod import Lastmods
        from pagedeck_tasks.pages.revision import Revision

        hasher = blake3("\n".join(self.fingerprint()[:-1]).encode())
        for own in listings.values():
            texts = "\n".join([*sorted(own.paths.values()), *sorted(own.digests.values())])
            hasher.update(texts.encode("utf-8", "surrogatepass"))

        def decide(last: _Decision | None) -> _Decision:
            if last and expiry_of(last.time) > format_time(clock()) and last.redate >= self._redate:
                return last
            return _Decision(format_time(clock()), self._redate)

        time, redate = self._store.update(_DECISION, hasher.hexdigest(), decide)
        stamped = self._stored.lastmods if self._is_first else Lastmods()
        return Revision(self._config, listings, self.deployed, stamped, time, redate)

    def save_next(self, revision: "Revision", basis: str) -> None:
        """Store what the index tasks are to publish."""
        if self._store.read_only:
            return
        parts: dict[str, str] = {}
        # Another zlib may give other bytes, so a part that is deployed keeps its own.
        known = self._copy.parts if self._copy else {}

        def add_part(name: str, text: bytes) -> None:
            parts[name] = known.get(name) or self._copies.add_part(name, pack(text))

        mains = {t.folder: write(each, add_part).text() for t, each in revision.histories.items()}
        remarks = list(filter(None, [revision.restamping.remark, self._remark_on_stored_dates()]))
        self._copies.save(NEXT_SET, HistorySet(mains, parts, basis, revision.now, remarks))

    def next(self) -> HistorySet | None:
        return self._copies.load(NEXT_SET)

    def of_index(self) -> IndexDates:
        """A sitemap that differs from the deployed one gets the time of this build."""
        files = {
            tree.url(name): line
            for tree, main in self._mains.items()
            for name, line in main.sitemaps.items()
        }
        if self._is_first:
            files = self._stored.of_index().files
        planned = self._store.load(NEXT_SET)
        return IndexDates(files, default=planned.time if planned else "")

    @cached_property
    def _copy(self) -> HistorySet | None:
        return self._copies.load(DEPLOYED_SET)

    @cached_property
    def _mains(self) -> dict[Tree, Main]:
        """A command that has no copy, and does not build, goes by the history that was built."""
        assert self._config.sitemap, "there is no history without [build.sitemap]"
        name, mains = history_name(self._config.sitemap), {}
        for tree in self._config.trees:
            with suppress(InvalidValue, OSError):
                if self._copy:
                    mains[tree] = read_main(self._copy.mains.get(tree.folder, "").encode())
                else:
                    mains[tree] = read_main(read_file(self._config.at(tree.file(name))) or b"")
        return mains

    @property
    def _is_first(self) -> bool:
        return all(main.method is None for main in self._mains.values())

    def _part_text(self, tree: Tree, digest: str) -> bytes:
        assert self._config.sitemap, "there is no history without [build.sitemap]"
        if self._copy:
            return gzip.decompress(self._copies.packed(digest))
        file = tree.file(history_name(self._config.sitemap, digest))
        return gzip.decompress(read_file(self._config.at(file)) or b"")

    def _remark_on_stored_dates(self) -> str:
        file = self._config.lastmod_file
        if not os.path.lexists(self._config.at(file)):
            return ""
        if self._is_first:
            return f"The history has the dates of {file}. Delete that once this build is deployed."
        return f"The deployed history has replaced {file}, so you can delete that file."


def expiry_of(time: str) -> str:
    """Return when changes that were dated at this time, and are not deployed, are dated again."""
    return format_time(datetime.fromisoformat(time) + _VALID_FOR)
