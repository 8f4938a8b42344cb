"""The dates that `doit stamp` has stored. Most runs need only those of the index."""

import os
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from pagedeck_tasks.base.diagnostics import os_errors
from pagedeck_tasks.base.store import Cache, Store
from pagedeck_tasks.config.model import Config

if TYPE_CHECKING:
    from pagedeck_tasks.pages.lastmod import Lastmods


class IndexDates(NamedTuple):
    files: dict[str, tuple[str, str]] = {}  # noqa: RUF012
    """Each sitemap's URL, with the digest of its content and the date on which that changed."""
    needs_stamp: bool = False
    """The pages' digests were made by another method, so no change of content can be detected."""
    owner: str = ""
    """The other config that the file belongs to, if any."""
    default: str = ""
    """The date of a sitemap that has other content than the stored one."""

    def of(self, url: str, digests: list[str]) -> str:
        """A sitemap has its stored date for as long as it has its stored content."""
        content, date = self.files.get(url, ("", ""))
        return (
            date if content and any(each.startswith(content) for each in digests) else self.default
        )


_INDEX_DATES = Cache("index-dates", IndexDates)


class StoredDates:
    def __init__(self, config: Config, store: Store) -> None:
        self._config, self._store = config, store

    @cached_property
    def digest(self) -> str:
        file = self._config.lastmod_file
        if not os.path.lexists(self._config.at(file)):
            return ""
        with os_errors("read", file):
            return self._store.digest_of("lastmod-digest", file)

    @cached_property
    def lastmods(self) -> "Lastmods":
        from pagedeck_tasks.pages.lastmod import Lastmods
        from pagedeck_tasks.sources.lastmod import read_lastmods

        # The digest is taken first, so that it is never newer than what is read.
        return read_lastmods(self._config) if self.digest else Lastmods()

    def of_index(self) -> IndexDates:
        config = self._config
        if not (config.lastmod and self.digest):
            return IndexDates()
        return self._store.memo(
            _INDEX_DATES,
            (config.digest, self.digest),
            self._read_index_dates,
            lambda dates: not os.path.isfile(config.at(dates.owner)),
        )

    def _read_index_dates(self) -> IndexDates:
        from pagedeck_tasks.pages.lastmod import method_of
        from pagedeck_tasks.sources.lastmod import other_config

        config, lastmods = self._config, self.lastmods
        is_used = config.lastmod == "content" and lastmods.pages is not None
        needs_stamp = is_used and lastmods.method != method_of(config)
        return IndexDates(lastmods.files, needs_stamp, other_config(config, lastmods))
