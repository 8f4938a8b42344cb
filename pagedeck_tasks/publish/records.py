"""Records of what the build has written."""

from typing import NamedTuple

from pagedeck_tasks.base.files import FileDigest
from pagedeck_tasks.base.store import Record, Store
from pagedeck_tasks.config.model import Locale


class PublishedFile(NamedTuple):
    name: str
    signature: str
    entries: int
    size: int
    content: str
    """The digest of its uncompressed bytes."""
    file: FileDigest


class RebuildLog(NamedTuple):
    """Why a locale's bytes last changed, and what was restored unchanged since."""

    why: list[str]
    written: list[str]
    restored: list[str]


class LocaleRecord(NamedTuple):
    folder: str
    files: list[PublishedFile]
    snapshot: str
    """The latest snapshot that the files are known to agree with."""
    log: RebuildLog

    def files_for(self, locale: Locale) -> list[PublishedFile]:
        """Return the files, unless the locale has since moved to another tree."""
        return self.files if self.folder == locale.folder else []


class TreeRecord(NamedTuple):
    codes: list[str] = []  # noqa: RUF012
    """The locales that may have files in the tree. Each is recorded before any is written."""
    indexes: list[str] = []  # noqa: RUF012
    manifest: str = ""
    key_file: str = ""
    """The file that holds the IndexNow key."""
    out_dir: str = ""
    """A former tree is cleaned up only under the `outDir` that it was built with."""
    robots: list[str] = []  # noqa: RUF012
    """The lines that the build may have written in robots.txt."""
    index_digest: str = ""
    """An index with this digest names nothing that the record lacks."""
    history: list[str] = []  # noqa: RUF012
    """The files of the tree's history."""
    folders: list[str] = []  # noqa: RUF012
    """The values of `build.sitemap.folder` under which files may have been written."""


LOCALES = Record("locales", LocaleRecord)
TREES = Record("trees", dict[str, TreeRecord])
SNAPSHOTS = "snapshots"


def load_record(store: Store, code: str) -> LocaleRecord | None:
    return store.load(LOCALES.named(code))


def load_trees(store: Store) -> dict[str, TreeRecord]:
    return store.load(TREES) or {}
