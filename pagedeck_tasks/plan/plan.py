"""The plan: each locale's files, and the digests that decide whether they are written again."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import repeat
from typing import NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.blobs import CELL, Blob, Blobs
from pagedeck_tasks.base.grouping import grouped
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.plan import xml
from pagedeck_tasks.plan.parts import Files, Part, Piece, PieceColumns, digits_of
from pagedeck_tasks.plan.settings import Settings, link_settings, own_settings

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

    def content_digest(self) -> str:
        hasher = blake3()
        for data in render(self):
            hasher.update(data)
        return hasher.hexdigest()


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


@lru_cache(maxsize=_MOST_PARTS + 1)
def _links_by_key(blobs: Blobs, blob: Blob) -> dict[bytes, bytes]:
    """Every locale's files end their entries with the same links, so those are loaded once."""
    keys, links = blobs.raw_columns(blob)
    return dict(zip(keys.split(b"\0"), links.split(b"\0"), strict=True))


class Signature(NamedTuple):
    routes: str
    """Covers the locale's own pages, their optional elements, and the file that holds each."""
    co_routed: str
    settings: str
    shards: dict[str, str]
    """The digest of each file, so that a task that runs can skip the unchanged ones."""


class Snapshot(NamedTuple):
    """A plan's pages and settings as plain data, to compare a later plan with."""

    settings: Settings
    base_urls: dict[str, str]
    parts: list[Part]
    news: Part

    @property
    def digest(self) -> str:
        """A digest that is the same wherever the blobs are kept."""
        names = [blob.digest for blob in self.blobs()]
        layout = [{c: len(own) for c, own in p.pieces.items()} for p in (*self.parts, self.news)]
        return blake3(ascii((self.settings, self.base_urls, names, layout)).encode()).hexdigest(16)

    def blobs(self) -> Iterator[Blob]:
        return (blob for part in (*self.parts, self.news) for blob in part.blobs())

    def settings_reaching(self, code: str) -> tuple[Settings, Settings]:
        """Return the settings that show in a locale's own addresses, and those in its links."""
        mask, has_default = 0, False
        for part in self.parts:
            bits, shows_default = part.linked.get(code, (0, False))
            mask, has_default = mask | bits, has_default or shows_default
        linked = [each for at, each in enumerate(self.base_urls) if mask >> at & 1]
        own = own_settings(self.settings, code, any(code in part.pieces for part in self.parts))
        return own, link_settings(self.settings, linked, has_default)


class Plan:
    def __init__(self, config: Config, snapshot: Snapshot, blobs: Blobs) -> None:
        self.snapshot, self.blobs, self._config = snapshot, blobs, config

    @property
    def is_empty(self) -> bool:
        return not any(part.pieces for part in self.snapshot.parts)

    @cached_property
    def shards(self) -> dict[str, list[Shard]]:
        config, found = self._config, {}
        for code, locale in config.locales.items():
            shards = [*shards_of(Files(config, locale, False), self.snapshot.parts, self.blobs)]
            if config.media.news and not locale.is_neutral:
                shards += shards_of(Files(config, locale, True), [self.snapshot.news], self.blobs)
            found[code] = sorted(shards, key=lambda shard: shard.name)
        return found

    def shard_of(self, code: str, key: str) -> Shard:
        """Return the file that has the usual entry of a listed page."""
        digits, own = digits_of(key), (part.pieces.get(code, ()) for part in self.snapshot.parts)
        piece = next(
            piece
            for pieces in own
            for piece in pieces
            if digits.startswith(piece.digits)
            if key in PieceColumns(*self.blobs.columns(piece.columns)).keys.split(CELL)
        )
        return next(shard for shard in self.shards[code] if piece in shard.pieces)

    def signature(self, code: str) -> Signature:
        own, linked = map(json.dumps, self.snapshot.settings_reaching(code))
        routes, links, shards = [], [linked], {}
        for shard in self.shards[code]:
            routes.append(f"{shard.name} {shard.entries} {sum(p.routes for p in shard.pieces)}")
            checksum = sum(piece.links for piece in shard.pieces)
            links += [str(checksum)] if checksum else []
            shards[shard.name] = _digest([own, routes[-1], str(checksum)])
        return Signature(_digest(routes), _digest(links), _digest([own]), shards)


def _digest(parts: list[str]) -> str:
    return blake3("\n".join(parts).encode()).hexdigest()
