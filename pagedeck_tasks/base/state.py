"""`.pagedeck/` holds notes that may be lost or damaged at any time, at no cost but time.

A record says what the build wrote. A memo only spares work, and is saved under a key that stands
for everything its value was computed from.
"""

import json
import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.digests import FileDigest, examine
from pagedeck_tasks.base.files import make_folder, remove_temporaries, update_file
from pagedeck_tasks.version import __version__

if TYPE_CHECKING:
    from filelock import BaseFileLock

FOLDER = ".pagedeck"

# Raise this when a note changes its shape: older notes then count as damaged.
_FORMAT = b"4"
_SUBFOLDERS = ("", "locales", "snapshots", "memos", "listed")


class State(NamedTuple):
    root: str
    folder: str = FOLDER
    read_only: bool = False

    @classmethod
    def of_site(cls, root: str, name: str) -> "State":
        """Sites that share a project each have a folder of their own. The usual one has no name."""
        parts = ["_" if part == ".." else part for part in name.split("/")]
        return cls(root, "/".join([FOLDER, "sites", *parts]) if name else FOLDER)

    def file(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def path(self, name: str) -> str:
        return os.path.join(self.root, self.folder, name)

    def prepare(self) -> None:
        for subfolder in _SUBFOLDERS:
            make_folder(os.path.normpath(self.path(subfolder)))
        update_file(os.path.join(self.root, FOLDER, ".gitignore"), b"*\n")

    def load(self, name: str) -> Any:
        """Return a note, or None if it is missing or not exactly as it was saved."""
        try:
            with open(self.path(name), "rb") as stream:
                seal, body = stream.readline(65), stream.read()
        except OSError:
            return None
        return json.loads(body) if seal == _seal(body) else None

    def save(self, name: str, note: object) -> None:
        update_file(self.path(name), _sealed(note))

    def try_save(self, name: str, note: object) -> str:
        """Save a note that the build can do without, if that is allowed and the disk takes it.

        A name that ends in a slash is completed with the note's digest. The name is returned.
        """
        data = _sealed(note)
        name += data[:32].decode() if name.endswith("/") else ""
        if not self.read_only:
            with suppress(OSError):
                update_file(self.path(name), data)
        return name

    def recall(self, name: str, key: str = "") -> Any:
        """Return a memo's value if this release saved it under this key, and otherwise None."""
        memo = self.load(f"memos/{name}")
        return memo[2] if memo and memo[:2] == [__version__, key] else None

    def remember(self, name: str, value: object, key: str = "") -> None:
        if not self.read_only:
            self.try_save(f"memos/{name}", [__version__, key, value])

    def digest_of(self, name: str, file: str) -> str:
        """Return the present digest of an input file, which is read only if it may have changed."""
        saved = self.recall(name, file)
        known = saved and FileDigest(*saved)
        if (found := examine(os.path.join(self.root, file), known)) != known:
            self.remember(name, found, file)
        return found.digest

    def names(self, subfolder: str) -> list[str]:
        return [f"{subfolder}/{n}" for n in os.listdir(self.path(subfolder)) if n[0] != "."]

    def forget(self, name: str) -> None:
        if not self.read_only:
            with suppress(FileNotFoundError):
                os.unlink(self.path(name))

    def tidy(self) -> None:
        for subfolder in _SUBFOLDERS:
            remove_temporaries(self.path(subfolder))

    def lock(self, name: str) -> "BaseFileLock":
        """Return a lock that the operating system frees when its process dies."""
        from filelock import FileLock

        return FileLock(self.path(f"{name}.lock"))


def run_lock(state: State) -> "BaseFileLock":
    """Wait for other runs to end, and return the lock that keeps later ones waiting."""
    lock = state.lock("run")
    try:
        lock.acquire(blocking=False)
    except TimeoutError:
        print("Waiting for another run in this folder to end...", file=sys.stderr, flush=True)
        lock.acquire()
    return lock


def _sealed(note: object) -> bytes:
    body = json.dumps(note, separators=(",", ":"), check_circular=False).encode()
    return _seal(body) + body


def _seal(body: bytes) -> bytes:
    return blake3(_FORMAT).update(body).hexdigest().encode() + b"\n"
