"""Updates the records before any sitemap is written."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from pagedeck_tasks.base.store import Record, Store, StoredBlobs
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.publish.records import LOCALES, TREES, Job, TreeRecord, load_trees

if TYPE_CHECKING:
    from pagedeck_tasks.build.build import Build
    from pagedeck_tasks.plan.plan import Snapshot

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
