"""Digests that move when a locale's bytes do, and at no other time, without rendering them."""

from collections.abc import Iterable
from functools import cache
from itertools import chain
from typing import NamedTuple

from blake3 import blake3

from pagedeck_tasks.config.model import Config
from pagedeck_tasks.config.names import file_name
from pagedeck_tasks.files.blocks import Block
from pagedeck_tasks.files.shards import Shard
from pagedeck_tasks.version import __version__


class Signature(NamedTuple):
    routes: str
    """Its own pages, their dates, and the file that holds each."""
    co_routed: str
    """The links of its pages that have other versions."""
    settings: str
    """The settings that reach its bytes, and the release that renders them."""


def shard_signature(shard: Shard) -> str:
    root = shard.locale.root if shard.entries else ""
    return digest([__version__, shard.name, root, _sum(shard.blocks), *_dates(shard)])


def locale_signature(config: Config, code: str, shards: list[Shard]) -> Signature:
    locale = config.locales[code]
    blocks = [block for shard in shards for block in shard.blocks]
    routes, co_routed = [], []
    for shard in shards:
        routes += [shard.name, str(shard.entries), _own_paths(shard), *_dates(shard)]
        if linked := [block for block in shard.blocks if block.links]:
            co_routed.append(_sum(linked))
    has_default = any(block.links and config.x_default in block.codes for block in blocks)
    settings = [
        __version__,
        locale.folder,
        file_name(config.sitemap, code) if config.sitemap else "",
        locale.root if blocks else "",
        str(has_default and config.x_default),
    ]
    return Signature(digest(routes), digest(co_routed), digest(settings))


def digest(parts: Iterable[str]) -> str:
    return blake3("\n".join(parts).encode()).hexdigest()


def _sum(blocks: Iterable[Block]) -> str:
    return hex(sum(block.checksum for block in blocks))


def _own_paths(shard: Shard) -> str:
    return _paths(tuple((block, block.column_of(shard.locale.code)) for block in shard.blocks))


@cache
def _paths(columns: tuple[tuple[Block, int], ...]) -> str:
    """Cached, since locales with the same pages ask about the same columns."""
    return digest(sorted(chain.from_iterable(block.columns[at] for block, at in columns)))


def _dates(shard: Shard) -> list[str]:
    return sorted(
        f"{path} {shard.dates[key]}"
        for block in (shard.blocks if shard.dates else ())
        for key, path in zip(block.keys, block.paths(shard.locale.code), strict=True)
        if key in shard.dates
    )
