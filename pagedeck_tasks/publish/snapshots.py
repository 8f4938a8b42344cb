"""Keeps the snapshots that the locales' records name, and removes the others."""

from collections.abc import Collection

from pagedeck_tasks.base.store import Record, Store
from pagedeck_tasks.buckets.blobs import StoredBlobs
from pagedeck_tasks.plan.snapshot import Snapshot
from pagedeck_tasks.publish.records import SNAPSHOTS

SNAPSHOT = Record(SNAPSHOTS, Snapshot, version=2)


def save_snapshot(store: Store, snapshot: Snapshot) -> None:
    store.save(SNAPSHOT.named(snapshot.digest), snapshot)


def prune_blobs(store: Store, current: Snapshot, names: Collection[str]) -> None:
    """Remove the blobs that neither the current snapshot nor the named ones have."""
    others = (store.load(SNAPSHOT.named(name)) for name in set(names) - {current.digest})
    snapshots = [current, *filter(None, others)]
    StoredBlobs(store).keep_only(blob for each in snapshots for blob in each.blobs())
