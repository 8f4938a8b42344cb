"""`.pagedeck/`: notes that may be lost or damaged at any time, at no cost but time."""

import json
import os
from contextlib import suppress
from typing import Any, NamedTuple

from blake3 import blake3

from pagedeck_tasks.store.atomic import make_folder, remove_temporaries, update_file, write_file

FOLDER = ".pagedeck"

# Raise this when a note changes its shape: older notes then count as damaged.
_FORMAT = b"1"
_SHELVES = ("", "locales", "snapshots")


class State(NamedTuple):
    root: str
    read_only: bool = False

    def path(self, name: str) -> str:
        return os.path.join(self.root, FOLDER, name)

    def prepare(self) -> None:
        for shelf in _SHELVES:
            make_folder(os.path.normpath(self.path(shelf)))
        update_file(self.path(".gitignore"), b"*\n")

    def load(self, name: str) -> Any:
        """A note, or None if it is missing or not exactly as it was saved."""
        try:
            with open(self.path(name), "rb") as stream:
                seal, body = stream.readline(65), stream.read()
        except OSError:
            return None
        return json.loads(body) if seal == _seal(body) else None

    def save(self, name: str, note: object) -> None:
        body = _encode(note)
        write_file(self.path(name), _seal(body) + body)

    def cache(self, name: str, note: object) -> None:
        """Save a note that only spares work, if that is allowed and the disk takes it."""
        if not self.read_only:
            with suppress(OSError):
                self.save(name, note)

    def cache_by_digest(self, shelf: str, note: object) -> str:
        """Cache a note that many others refer to, and give its name."""
        body = _encode(note)
        seal = _seal(body)
        name = f"{shelf}/{seal[:32].decode()}"
        if not self.read_only:
            with suppress(OSError):
                update_file(self.path(name), seal + body)
        return name

    def names(self, shelf: str) -> list[str]:
        return [name for name in os.listdir(self.path(shelf)) if not name.startswith(".")]

    def forget(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.path(name))

    def tidy(self) -> None:
        for shelf in _SHELVES:
            remove_temporaries(self.path(shelf))


def _encode(note: object) -> bytes:
    return json.dumps(note, separators=(",", ":")).encode()


def _seal(body: bytes) -> bytes:
    return blake3(_FORMAT + body).hexdigest().encode() + b"\n"
