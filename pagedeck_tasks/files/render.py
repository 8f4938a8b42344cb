"""A shard's bytes."""

from collections.abc import Iterable, Iterator
from itertools import repeat

from pagedeck_tasks.files import xml
from pagedeck_tasks.files.blocks import Block
from pagedeck_tasks.files.shards import Shard

_ENTRIES_PER_CHUNK = 256  # so that a chunk is hashed and written from the processor's cache


def render(shard: Shard) -> Iterator[bytes]:
    entries: dict[str, str] = {}
    for block in shard.blocks:
        entries.update(_entries(shard, block))
    ordered = [entries[path] for path in sorted(entries)]
    yield xml.urlset_start(shard.name).encode()
    for start in range(0, len(ordered), _ENTRIES_PER_CHUNK):
        yield "".join(ordered[start : start + _ENTRIES_PER_CHUNK]).encode()
    yield xml.URLSET_END.encode()


def _entries(shard: Shard, block: Block) -> Iterator[tuple[str, str]]:
    """Paths and their entries. Fixed text and columns take turns, so no Python runs per entry."""
    columns = block.escaped
    own = columns[block.column_of(shard.locale.code)]
    pieces: list[Iterable[str]] = [repeat(xml.URL_START + xml.escape(shard.locale.root)), own]
    closing = xml.LOC_END
    if shard.dates:
        pieces += [repeat(closing), map(xml.lastmod, map(shard.dates.get, block.keys))]
        closing = ""
    for start, at in block.links:
        pieces += [repeat(closing + start), columns[at]]
        closing = xml.LINK_END
    pieces.append(repeat(closing + xml.URL_END))
    return zip(own, map("".join, zip(*pieces, strict=False)), strict=True)
