"""Puts a locale's pieces together into shards, which are one file each, and renders them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat

from blake3 import blake3

from pagedeck_tasks.base.blobs import Blob, Blobs
from pagedeck_tasks.base.grouping import grouped
from pagedeck_tasks.plan import xml
from pagedeck_tasks.plan.parts import Files, Part, Piece

_MOST_PARTS = 256
_ENTRIES_PER_WRITE = 256  # This few are hashed and written from the processor's cache.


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


def shards_of(files: Files, parts: Iterable[Part], blobs: Blobs) -> Iterator[Shard]:
    """A section that fits into one file is not split. The main file exists even if it is empty."""
    sections: dict[str, list[tuple[Piece, Blob]]] = defaultdict(list, {"": []})
    for part in parts:
        for piece in part.pieces.get(files.locale.code, ()):
            sections[piece.section].append((piece, part.links))

    def joined(section: str, digits: str, own: list[tuple[Piece, Blob]]) -> Iterator[Shard]:
        name, pieces = files.name(section, digits), [piece for piece, _ in own]
        if files.holds(name, pieces):
            size, links = files.size(name, pieces), [blob for _, blob in own]
            yield Shard(name, files.locale.base_url, size, pieces, links, blobs)
        else:
            for more, some in grouped([p.digits[: len(digits) + 1] for p in pieces], own).items():
                yield from joined(section, more, some)

    for section, own in sections.items():
        yield from joined(section, "", own)


def render(shard: Shard) -> Iterator[bytes]:
    prefixes = {prefix for piece in shard.pieces for prefix in piece.prefixes}
    yield xml.urlset_start(shard.name, prefixes).encode()
    columns: list[list[bytes]] = [[], [], [], [], []]
    for piece, blob in zip(shard.pieces, shard.links, strict=True):
        keys, paths, *shown = shard.blobs.raw_columns(piece.columns)[:5]
        texts = xml.escape(paths.decode()).encode(), *xml.optional(*shown)
        for column, text in zip(columns, texts, strict=False):
            column += text.split(b"\0") if text else repeat(b"", piece.entries)
        columns[-1] += map(_links_by_key(shard.blobs, blob).get, keys.split(b"\0"), repeat(b""))
    columns[1:] = filter(any, columns[1:])
    if len(shard.pieces) > 1:
        columns = list(map(list, zip(*sorted(zip(*columns, strict=True)), strict=True)))
    start = (xml.URL_START + xml.escape(shard.base_url)).encode()
    entry = [start, b"", xml.LOC_END.encode(), *[b""] * len(columns[1:]), xml.URL_END.encode()]
    for at in range(0, shard.entries, _ENTRIES_PER_WRITE):
        cells = entry * min(_ENTRIES_PER_WRITE, shard.entries - at)
        for position, column in zip([1, *range(3, len(entry) - 1)], columns, strict=True):
            cells[position :: len(entry)] = column[at : at + _ENTRIES_PER_WRITE]
        yield b"".join(cells)
    yield xml.URLSET_END.encode()


def content_digest(shard: Shard) -> str:
    hasher = blake3()
    for data in render(shard):
        hasher.update(data)
    return hasher.hexdigest()


@lru_cache(maxsize=_MOST_PARTS + 1)
def _links_by_key(blobs: Blobs, blob: Blob) -> dict[bytes, bytes]:
    """Every locale's files end their entries with the same links, so those are loaded once."""
    keys, links = blobs.raw_columns(blob)
    return dict(zip(keys.split(b"\0"), links.split(b"\0"), strict=True))
