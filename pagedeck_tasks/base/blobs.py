"""Bulk data is referred to by its digest, so that it need not all be in memory."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple

CELL, _COLUMN = "\0", "\1"
_HASHES_AT_A_TIME = 1 << 14


class Blob(NamedTuple):
    digest: str
    text: str | None
    """Its bytes as Latin-1, unless they are stored elsewhere."""


class MissingBlob(Exception):
    """A stored blob is gone or damaged."""


class Blobs:
    """Keeps each blob's bytes in the blob itself. A subclass can store them elsewhere."""

    def put(self, data: bytes) -> Blob:
        return Blob(blob_digest(data), data.decode("latin-1"))

    def get(self, blob: Blob) -> bytes:
        if blob.text is None:
            raise MissingBlob(blob.digest)
        return blob.text.encode("latin-1")

    def put_columns(self, *columns: str) -> Blob:
        """Each column has its cells joined by `CELL`. No cell may hold a control character."""
        return self.put(_COLUMN.join(columns).encode("utf-8", "surrogatepass"))

    def columns(self, blob: Blob) -> Sequence[str]:
        return self.get(blob).decode("utf-8", "surrogatepass").split(_COLUMN)

    def raw_columns(self, blob: Blob) -> list[bytes]:
        return self.get(blob).split(_COLUMN.encode())


def blob_digest(data: bytes) -> str:
    """Return 128 bits. Blobs are hashed at every write and read, so blake3 would be too slow."""
    import stringzilla

    return f"{stringzilla.hash(data, 1):016x}{stringzilla.hash(data, 2):016x}"


def packed_hashes(hashes: Iterable[int]) -> bytes:
    return array("Q", sorted(hashes)).tobytes()


def shared_hashes(packed: dict[str, Blob], known: set[str], blobs: Blobs) -> dict[str, set[int]]:
    """Return the hashes that each of these lists has in common with another.

    The `known` lists have been compared with each other. One range of hashes is compared at a time,
    since a set of them all would be slow and take much memory.
    """
    order = sorted(packed, key=known.__contains__) if packed.keys() - known else []
    lists = {name: memoryview(blobs.get(packed[name])).cast("Q") for name in order}
    new = sum(len(hashes) for name, hashes in lists.items() if name not in known)
    shared, step = set[int](), (1 << 64) // min(1 + new // _HASHES_AT_A_TIME, 64)
    for low in range(0, 1 << 64, step):
        seen = set[int]()
        for name, hashes in lists.items():
            some = hashes[bisect_left(hashes, low) : bisect_left(hashes, low + step)]
            shared |= seen.intersection(some)
            seen.update(() if name in known else some)
    return {
        n: own for n, hashes in lists.items() if shared and (own := shared.intersection(hashes))
    }
