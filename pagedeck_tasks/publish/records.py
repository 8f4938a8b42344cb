"""Records of what the build has written, and the manifest that is made from them."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple, NotRequired, TypedDict

import tomli_w
from msgspec import ValidationError, convert

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, Reason, os_errors
from pagedeck_tasks.base.files import FileDigest, read_file
from pagedeck_tasks.base.store import Record, Store, StoredBlobs
from pagedeck_tasks.config.model import Config, Locale, Tree
from pagedeck_tasks.config.toml import parse_toml

if TYPE_CHECKING:
    from pagedeck_tasks.build.build import Build
    from pagedeck_tasks.plan.plan import Shard, Snapshot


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
    """The digests of its routes, links and settings. It is empty if the run is refused."""
    snapshot: str = ""
    kept: Sequence[PublishedFile] = ()
    stale: Sequence[tuple["Shard", str]] = ()
    causes: Sequence[Reason] = ()
    """How the inputs differ from those of the last good build."""
    damage: Sequence[Reason] = ()
    """The published files that are missing or were edited."""
    faults: Sequence[Diagnostic] = ()

    @property
    def is_refused(self) -> bool:
        """Whether the faults are the whole site's, so that no file may change."""
        return not self.digests

    @property
    def idle(self) -> bool:
        return not (self.stale or self.causes or self.faults)


_SNAPSHOTS = "snapshots"


def load_snapshot(store: Store, name: str) -> "Snapshot | None":
    return store.load(_snapshot_record(name))


def start_publishing(
    config: Config, store: Store, jobs: Collection[Job], build: "Build | None"
) -> None:
    # The locales are recorded first, so that not even a killed run leaves a file unaccounted for.
    trees = load_trees(store)
    for tree in config.trees:
        record = trees.get(tree.folder, TreeRecord())
        codes = sorted({*record.codes, *tree.codes})
        folders = sorted({*record.folders, *config.sitemap_folders})
        trees[tree.folder] = record._replace(codes=codes, out_dir=config.out_dir, folders=folders)
    store.save(TREES, trees)
    current, older = {job.snapshot for job in jobs}, set[str]()
    if build:
        store.save(_snapshot_record(*current), build.plan.snapshot)
    for job in jobs:
        if job.record and job.idle:
            # A locale with nothing to do agrees with the new snapshot.
            refreshed = job.record._replace(files=list(job.kept), snapshot=job.snapshot)
            if refreshed != job.record:
                store.save(LOCALES.named(job.code), refreshed)
        elif job.record:
            older.add(job.record.snapshot)
    store.prune(_SNAPSHOTS, current | older)
    if build:
        snapshots = filter(None, (load_snapshot(store, name) for name in older - current))
        blobs = [*build.blobs_in_use(), *(blob for each in snapshots for blob in each.blobs())]
        StoredBlobs(store).keep_only(blobs)


def _snapshot_record(name: str) -> "Record[Snapshot]":
    from pagedeck_tasks.plan.plan import Snapshot

    return Record(_SNAPSHOTS, Snapshot, version=3).named(name)


MANIFEST = "manifest.toml"
_REMEDY = "Run `doit sitemap`, which writes it."


class ManifestRow(TypedDict):
    url: str
    file: str
    locale: NotRequired[str]
    entries: int
    bytes: int
    blake3: str
    lastmod: NotRequired[str]


class Manifest(NamedTuple):
    sitemaps: list[ManifestRow]
    indexes: list[ManifestRow]


def row_of(tree: Tree, name: str, entries: int, size: int, digest: str) -> ManifestRow:
    return ManifestRow(
        url=tree.url(name), file=tree.file(name), entries=entries, bytes=size, blake3=digest
    )


def manifest_text(manifest: Manifest) -> str:
    sitemaps = sorted(manifest.sitemaps, key=lambda row: row["url"])
    tables = [("sitemap", row) for row in sitemaps] + [("index", row) for row in manifest.indexes]
    return "\n".join(f"[[{name}]]\n{tomli_w.dumps(row)}" for name, row in tables)


def read_manifest(store: Store) -> Manifest | None:
    with os_errors("read", store.file(MANIFEST)):
        data = read_file(store.path(MANIFEST))
    if data is None:
        return None
    values = parse_toml(data, store.file(MANIFEST), _REMEDY)
    try:
        return convert([values.get("sitemap", []), values.get("index", [])], Manifest)
    except ValidationError:
        raise InputError(store.file(MANIFEST), "is damaged", _REMEDY) from None


def rows_of(tree: Tree, rows: list[ManifestRow]) -> dict[str, ManifestRow]:
    return {row["url"]: row for row in rows if tree.holds(row["url"])}
