"""The plan: each locale's files, and the digests that decide whether they are written again."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.blobs import CELL, Blob, Blobs
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.plan.parts import Files, Part, PieceColumns, digits_of
from pagedeck_tasks.plan.settings import Settings, link_settings, own_settings
from pagedeck_tasks.plan.shards import Shard, shards_of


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
