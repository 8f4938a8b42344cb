"""A plan refers to its bulk data by digest, so that it need not all be in memory."""

from collections.abc import Sequence
from typing import NamedTuple

_CELL, _COLUMN = "\0", "\1"


class Blob(NamedTuple):
    digest: str
    text: str | None
    """Its bytes as Latin-1, unless they are stored elsewhere."""


class MissingBlob(Exception):
    """A stored blob is gone or damaged."""


class Blobs:
    """Keeps each blob's bytes in the blob itself. A subclass can store them elsewhere."""

    def put(self, data: bytes) -> Blob:
        return Blob(digest_of(data), data.decode("latin-1"))

    def get(self, blob: Blob) -> bytes:
        if blob.text is None:
            raise MissingBlob(blob.digest)
        return blob.text.encode("latin-1")

    def put_columns(self, *columns: Sequence[str]) -> Blob:
        """No cell may hold either of the two control characters that separate them."""
        return self.put(_COLUMN.join(map(_CELL.join, columns)).encode("utf-8", "surrogatepass"))

    def columns(self, blob: Blob) -> list[list[str]]:
        text = self.get(blob).decode("utf-8", "surrogatepass")
        return [column.split(_CELL) for column in text.split(_COLUMN)]

    def raw_columns(self, blob: Blob) -> list[bytes]:
        """Return each column in one piece, for `cells_of`."""
        return self.get(blob).split(_COLUMN.encode())


def digest_of(data: bytes) -> str:
    """Return 128 bits. Blobs are hashed at every write and read, so blake3 would be too slow."""
    import stringzilla

    return f"{stringzilla.hash(data, 1):016x}{stringzilla.hash(data, 2):016x}"


def cells_of(column: bytes) -> list[bytes]:
    return column.split(_CELL.encode())
