"""Reads files, and replaces them atomically."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from itertools import count
from stat import S_IMODE
from typing import BinaryIO

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, os_error, os_errors

MIB = 1024 * 1024
WORLD_READABLE = 0o644
TEMPORARY = re.compile(r"\.pagedeck-\d+-\d+\.tmp")

_MOST_SYNCED_SINGLY = 8
_serial = count()


class Draft:
    """A temporary file next to its destination, which `publish` renames into place."""

    def __init__(self, path: str) -> None:
        self.path = path
        name = f".pagedeck-{os.getpid()}-{next(_serial)}.tmp"
        self.temporary = os.path.join(os.path.dirname(path), name)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        make_folder(os.path.dirname(self.path))
        with open(self.temporary, "wb") as stream:
            yield stream
        os.chmod(self.temporary, WORLD_READABLE)

    def inherit(self) -> None:
        """Copy the mode of the file being replaced, and its owner if permitted."""
        with suppress(FileNotFoundError):
            status = os.stat(self.path)
            if hasattr(os, "chown"):
                with suppress(OSError):
                    os.chown(self.temporary, -1, status.st_gid)
                with suppress(OSError):
                    os.chown(self.temporary, status.st_uid, -1)
            os.chmod(self.temporary, S_IMODE(status.st_mode))

    def publish(self) -> None:
        os.replace(self.temporary, self.path)

    def discard(self) -> None:
        with suppress(OSError):
            os.unlink(self.temporary)


def write_file(path: str, data: bytes) -> None:
    """Replace one of our own files, which a later run can make again."""
    draft = Draft(path)
    try:
        with draft.open() as stream:
            stream.write(data)
        draft.publish()
    except BaseException:
        draft.discard()
        raise


def write_user_files(root: str, files: Iterable[tuple[str, bytes]]) -> None:
    """Replace files that cannot be made again. Each keeps its mode and owner.

    All are on the disk before any is renamed, so a power cut leaves the old bytes or the new.
    """
    drafts: dict[str, Draft] = {}
    try:
        for file, data in files:
            draft = drafts[file] = Draft(os.path.join(root, file))
            with os_errors("written", file):
                with draft.open() as stream:
                    stream.write(data)
                draft.inherit()
        _sync(drafts)
        for file, draft in drafts.items():
            with os_errors("written", file):
                draft.publish()
    except BaseException:
        for draft in drafts.values():
            draft.discard()
        raise


def _sync(drafts: dict[str, Draft]) -> None:
    # Only on Linux does `sync` wait until the data is written.
    if len(drafts) > _MOST_SYNCED_SINGLY and sys.platform == "linux":
        os.sync()
        return
    for file, draft in drafts.items():
        flags = os.O_RDWR if os.name == "nt" else os.O_RDONLY
        with os_errors("written", file), open(os.open(draft.temporary, flags), "rb") as stream:
            os.fsync(stream)


def read_file(path: str, most: int = -1) -> bytes | None:
    try:
        with open(path, "rb") as stream:
            return stream.read(most)
    except (FileNotFoundError, NotADirectoryError):
        return None


def read_limited(root: str, file: str, most: int) -> bytes:
    """Read one of the user's files, and refuse it if it is unreadable or past its limit."""
    try:
        with FileIO(f"{root}/{file}") as stream:
            if os.fstat(stream.fileno()).st_size <= most:
                return stream.readall()
    except OSError as error:
        raise os_error(error, "read", file) from None
    raise over_limit(file, most)


def over_limit(file: str, most: int) -> InputError:
    problem = f"is over the limit of {most // MIB:,} MiB"
    return InputError(
        Diagnostic(file, problem, "Check that it is the right file, or move it away.")
    )


def update_file(path: str, data: bytes) -> None:
    if read_file(path) != data:
        write_file(path, data)


def make_folder(path: str) -> None:
    """Create missing folders with a mode that lets a web server enter, whatever the umask."""
    if not os.path.isdir(path):
        make_folder(os.path.dirname(path))
        with suppress(FileExistsError):
            os.mkdir(path)
            os.chmod(path, 0o755)


def remove_temporaries(folder: str) -> None:
    """Remove the drafts that a killed run left. The caller must hold the run's lock."""
    with suppress(FileNotFoundError):
        for name in filter(TEMPORARY.fullmatch, os.listdir(folder)):
            os.unlink(os.path.join(folder, name))
