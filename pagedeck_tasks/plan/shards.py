"""Puts a locale's pieces together into shards, which are one file each, and renders them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat

from blake3 import blake3

from pagedeck_tasks.plan import xml
from pagedeck_tasks.plan.blobs import Blob, Blobs, cells_of
from pagedeck_tasks.plan.parts import Part
from pagedeck_tasks.plan.pieces import Files, Piece
from pagedeck_tasks.protocol import limits

_PARTS = 16
_ENTRIES_PER_CHUNK = 256  # A chunk this small is hashed and written from the processor's cache.


@dataclass
class Shard:
    """Everything needed to write one file. A locale within the limits has a single shard."""

    name: str
    base_url: str
    size: int
    """The uncompressed size in bytes."""
    pieces: list[Piece]
    links: list[Blob]
    """The links of each piece's part."""
    blobs: Blobs

    @property
    def entries(self) -> int:
        return sum(piece.entries for piece in self.pieces)


def shards_of(files: Files, base_url: str, parts: list[Part], blobs: Blobs) -> Iterator[Shard]:
    """A section that fits into one file is not split. The main file exists even if it is empty."""
    sections: dict[str, list[tuple[Piece, Blob]]] = defaultdict(list, {"": []})
    for part in parts:
        for piece in part.pieces.get(files.code, ()):
            sections[piece.section].append((piece, part.links))

    def shard(section: str, digits: str, own: list[tuple[Piece, Blob]]) -> Shard:
        name, pieces = files.name(section, digits), [piece for piece, _ in own]
        return Shard(name, base_url, files.size(name, pieces), pieces, [b for _, b in own], blobs)

    for section, own in sections.items():
        whole = shard(section, "", own)
        if files.holds(whole.entries) and whole.size <= limits.FILE_BYTES:
            yield whole
        else:
            yield from (shard(section, each[0].digits, [each]) for each in own)


def render(shard: Shard) -> Iterator[bytes]:
    prefixes = {prefix for piece in shard.pieces for prefix in piece.prefixes}
    yield xml.urlset_start(shard.name, prefixes).encode()
    columns: list[list[bytes]] = [[], [], []]
    for piece, blob in zip(shard.pieces, shard.links, strict=True):
        paths, keys, optional, _ = shard.blobs.raw_columns(piece.rows)
        columns[0] += cells_of(xml.escape(paths.decode()).encode())
        columns[1] += cells_of(optional)
        columns[2] += map(_links_by_key(shard.blobs, blob).get, cells_of(keys), repeat(b""))
    if len(shard.pieces) > 1:
        columns = list(map(list, zip(*sorted(zip(*columns, strict=True)), strict=True)))
    start = (xml.URL_START + xml.escape(shard.base_url)).encode()
    fixed = start, b"", xml.LOC_END.encode(), b"", b"", xml.URL_END.encode()
    for at in range(0, shard.entries, _ENTRIES_PER_CHUNK):
        chunk = [column[at : at + _ENTRIES_PER_CHUNK] for column in columns]
        texts = [*fixed] * len(chunk[0])
        texts[1::6], texts[3::6], texts[4::6] = chunk
        yield b"".join(texts)
    yield xml.URLSET_END.encode()


def content_digest(shard: Shard) -> str:
    hasher = blake3()
    for chunk in render(shard):
        hasher.update(chunk)
    return hasher.hexdigest()


@lru_cache(maxsize=_PARTS + 1)
def _links_by_key(blobs: Blobs, blob: Blob) -> dict[bytes, bytes]:
    """Every locale's files end their entries with the same links, so those are loaded once."""
    return dict(zip(*map(cells_of, blobs.raw_columns(blob)), strict=True))
