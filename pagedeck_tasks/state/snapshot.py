"""The state of a plan's snapshot: what the last build left in `.pagedeck/`, or the next one."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from itertools import chain, compress, repeat, starmap
from typing import Any

from pagedeck_tasks.base.blobs import CELL, Blob, Blobs
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.model import Linking
from pagedeck_tasks.plan.parts import Piece, PieceColumns
from pagedeck_tasks.plan.plan import Snapshot
from pagedeck_tasks.state.model import Block, Entries, Entry, Row, StateInParts


class SnapshotState(StateInParts):
    """A locale that still exists has its URLs under its present address, so that it compares."""

    def __init__(self, config: Config, snapshot: Snapshot, blobs: Blobs) -> None:
        self._snapshot, self._blobs = snapshot, blobs
        self._linking = Linking.of(config, config.locales)
        # Locales often have the very same pages, and are read one after the other.
        self._loaded = lru_cache(maxsize=1)(self._load)
        self._codes = config.locales.keys()
        self._base_urls = snapshot.base_urls | {c: e.base_url for c, e in config.locales.items()}
        self.blocks = [
            Block(part.digits, (code, piece.columns.digest), partial(self._rows, code, piece))
            for part in snapshot.parts
            for code, pieces in part.pieces.items()
            for piece in pieces
        ]

    def entry(self, row: Row) -> tuple[str, Entry]:
        key, path, date, images, videos, article, is_copy, digest, code = row
        media = hash(images), hash(videos)
        entry = Entry(
            code, "", date, "", *media, "", key, path, bool(is_copy), digest, date, 0, article
        )
        return self._base_urls[code] + path, entry

    def tags(self, codes: Collection[str]) -> Iterable[tuple[str, str]]:
        dropped = [(code, code) for code in codes if code not in self._codes]
        return self._linking.targets(codes) + dropped if len(codes) > 1 else []

    def find(self, urls: Collection[str]) -> Entries:
        """This is quicker than a search of all entries, since only the paths are read at first."""
        found: Entries = {}
        for part in self._snapshot.parts if urls else ():
            pieces = [(code, piece) for code, own in part.pieces.items() for piece in own]
            keys = {
                key
                for code, piece in pieces
                for key, path in zip(*self._cells(piece, "keys", "paths"), strict=True)
                if self._base_urls[code] + path in urls
            }
            rows = (row for each in pieces if keys for row in self._rows(*each) if row[0] in keys)
            found.update((url, entry) for url, entry in self._linked(rows) if url in urls)
        return found

    def paths_with(self, code: str, what: str) -> Iterator[str]:
        """Yield the paths of a locale's entries with `links`, or of its own pages with `dates`,
        `images`, `videos` or `digests`, or of all its own `pages`.
        """
        name = {"pages": "keys", "links": "keys", "videos": "markup"}.get(what, what)
        for part in self._snapshot.parts:
            linked = set(self._blobs.columns(part.links)[0].split(CELL)) if what == "links" else ()
            for piece in part.pieces.get(code, ()):
                paths, cells, copies = self._cells(piece, "paths", name, "copies")
                if what == "links":
                    yield from compress(paths, map(linked.__contains__, cells))
                else:
                    own = (cell and not mark for cell, mark in zip(cells, copies, strict=True))
                    yield from compress(paths, own)

    def dates(self, code: str) -> dict[str, str]:
        """Return a locale's dates, by path."""
        pieces = (piece for part in self._snapshot.parts for piece in part.pieces.get(code, ()))
        cells = (self._cells(piece, "paths", "dates") for piece in pieces)
        return dict(chain.from_iterable(starmap(zip, cells)))

    def changed_settings(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        old = self._snapshot.settings
        return {name: old[name] for name, new in settings.items() if old.get(name, new) != new}

    def _load(self, blob: Blob, entries: int, *names: str) -> list[list[str]]:
        columns = PieceColumns(*self._blobs.columns(blob))
        texts = (getattr(columns, name) for name in names)
        return [text.split(CELL) if text else [""] * entries for text in texts]

    def _cells(self, piece: Piece, *names: str) -> list[list[str]]:
        return self._loaded(piece.columns, piece.entries, *names)

    def _rows(self, code: str, piece: Piece) -> Iterable[Row]:
        return zip(*self._cells(piece, *PieceColumns._fields), repeat(code), strict=False)
