"""Bulk data is referred to by its digest, so that it need not all be in memory."""

from collections.abc import Sequence
from typing import NamedTuple

CELL, _COLUMN = "\0", "\1"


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
