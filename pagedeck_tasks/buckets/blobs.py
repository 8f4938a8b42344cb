"""Keeps a plan's large blobs in the store, each in a file that is named by its digest."""

import os
from collections.abc import Iterable
from contextlib import suppress

from pagedeck_tasks.base.files import read_file, update_file
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.workers import in_threads
from pagedeck_tasks.plan.blobs import Blob, Blobs, MissingBlob, digest_of

_WORTH_A_FILE = 1 << 12


class StoredBlobs(Blobs):
    def __init__(self, store: Store, folder: str = "blobs") -> None:
        self._store, self._folder = store, folder
        self.whole: set[str] = set()
        """The blobs that this run has written or verified."""

    def put(self, data: bytes) -> Blob:
        if len(data) >= _WORTH_A_FILE and not self._store.read_only:
            with suppress(OSError):
                update_file(self._path(digest := digest_of(data)), data)
                self.whole.add(digest)
                return Blob(digest, None)
        return super().put(data)

    def get(self, blob: Blob) -> bytes:
        if blob.text is not None:
            return super().get(blob)
        with suppress(OSError):
            data = read_file(self._path(blob.digest))
            if data and (blob.digest in self.whole or digest_of(data) == blob.digest):
                self.whole.add(blob.digest)
                return data
        raise MissingBlob(blob.digest)

    def exist(self, blobs: Iterable[Blob]) -> bool:
        return all(os.path.isfile(self._path(each.digest)) for each in blobs if each.text is None)

    def verify(self, blobs: Iterable[Blob]) -> None:
        """Raise `MissingBlob` now, and not while a file is being written."""
        unknown = {each for each in blobs if each.text is None and each.digest not in self.whole}
        in_threads("Verifying the cache", lambda blob: len(self.get(blob)), sorted(unknown))

    def is_whole(self, blobs: Iterable[Blob]) -> bool:
        try:
            return all(self.get(blob) is not None for blob in blobs)
        except MissingBlob:
            return False

    def keep_only(self, blobs: Iterable[Blob]) -> None:
        self._store.prune(self._folder, {blob.digest for blob in blobs})

    def _path(self, digest: str) -> str:
        return self._store.path(f"{self._folder}/{digest}")


def facts_in(store: Store) -> StoredBlobs:
    """Return the blobs that only the cache of buckets has, and no snapshot."""
    return StoredBlobs(store, "cache/bucket-blobs")
