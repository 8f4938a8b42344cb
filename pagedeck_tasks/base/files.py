"""Files are replaced whole or not at all."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from itertools import count
from stat import S_IMODE
from typing import BinaryIO

from pagedeck_tasks.base import limits
from pagedeck_tasks.base.faults import Fault, Refusal, refusal_of

WORLD_READABLE = 0o644
TEMPORARY = re.compile(r"\.pagedeck-\d+-\d+\.tmp")

_serial = count()


class Draft:
    """A draft is written beside its address, and `publish` moves it there."""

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
        """Take on the mode of the file that is to be replaced, and its owner as far as allowed."""
        with suppress(FileNotFoundError):
            status = os.stat(self.path)
            for owner in (status.st_uid, -1) if hasattr(os, "chown") else ():
                with suppress(OSError):
                    os.chown(self.temporary, owner, status.st_gid)
                    break
            os.chmod(self.temporary, S_IMODE(status.st_mode))

    def publish(self) -> None:
        os.replace(self.temporary, self.path)

    def discard(self) -> None:
        with suppress(OSError):
            os.unlink(self.temporary)


def write_file(path: str, data: bytes, *, users: bool = False, durable: bool = False) -> None:
    """Replace a file. One of the `users` keeps its mode and owner.

    A `durable` file also outlives a power cut, at the price of a wait.
    """
    draft = Draft(path)
    try:
        with draft.open() as stream:
            stream.write(data)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        if users:
            draft.inherit()
        draft.publish()
    except BaseException:
        draft.discard()
        raise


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
        raise refusal_of(error, "read", file) from None
    problem = f"is over the limit of {most // limits.MIB:,} MiB"
    raise Refusal(Fault(file, problem, "Check that it is the right file, or move it away."))


def update_file(path: str, data: bytes) -> None:
    if read_file(path) != data:
        write_file(path, data)


def make_folder(path: str) -> None:
    """Make the missing folders of a path so that a web server may enter, whatever the umask."""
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
