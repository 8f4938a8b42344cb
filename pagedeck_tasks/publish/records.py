"""Records of what the build has written."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.files import FileDigest
from pagedeck_tasks.base.store import Record, Store
from pagedeck_tasks.base.text import Reason
from pagedeck_tasks.config.model import Locale

if TYPE_CHECKING:
    from pagedeck_tasks.plan.shards import Shard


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
    codes: list[str] = []
    """The locales that may have files in the tree. Each is recorded before any is written."""
    indexes: list[str] = []
    manifest: str = ""
    key_file: str = ""
    """The file that holds the IndexNow key."""
    out_dir: str = ""
    """A former tree is cleaned up only under the `outDir` that it was built with."""
    robots: list[str] = []
    """The lines that the build may have written in robots.txt."""
    index_digest: str = ""
    """An index with this digest names nothing that the record lacks."""
    history: list[str] = []
    """The files of the tree's history."""
    folders: list[str] = []
    """The values of `build.sitemap.folder` under which files may have been written."""


LOCALES = Record("locales", LocaleRecord)
TREES = Record("trees", dict[str, TreeRecord])


def load_record(store: Store, code: str) -> LocaleRecord | None:
    return store.load(LOCALES.named(code))


def load_trees(store: Store) -> dict[str, TreeRecord]:
    return store.load(TREES) or {}


class Job(NamedTuple):
    """Holds all that writing needs, so that a worker process never reads the pages again."""

    code: str
    record: LocaleRecord | None
    digests: Sequence[str] = ()
    """The digests of its routes, links and settings. It is empty if the source has a fault."""
    snapshot: str = ""
    kept: Sequence[PublishedFile] = ()
    stale: Sequence[tuple["Shard", str]] = ()
    causes: Sequence[Reason] = ()
    """How the inputs differ from those of the last good build."""
    damage: Sequence[Reason] = ()
    """The published files that are missing or were edited."""
    faults: Sequence[Diagnostic] = ()
    is_refused: bool = False
    """Whether the faults are the whole site's, so that no file may change."""

    @property
    def idle(self) -> bool:
        return not (self.stale or self.causes or self.faults)
