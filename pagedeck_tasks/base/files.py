"""Reads files, replaces them atomically, and computes their blake3 digests.

A stat key avoids computing a digest again. It is a hash of size, mtime, ctime and inode, and of
the machine's last boot: a power cut can lose a file's contents and keep its times. A file that
could change again within the same tick of the file system's clock has no key.
"""

import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from io import FileIO
from itertools import count
from stat import S_IMODE
from typing import BinaryIO, NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.diagnostics import InputError, os_error, os_errors
from pagedeck_tasks.base.workers import in_threads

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
        self.temporary = ""

    def discard(self) -> None:
        """Remove the temporary file, unless it was published."""
        with suppress(OSError):
            os.unlink(self.temporary)


@contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """Yield a stream whose bytes replace one of our own files, which a later run can make again."""
    draft = Draft(path)
    try:
        with draft.open() as stream:
            yield stream
        draft.publish()
    finally:
        draft.discard()


def write_file(path: str, data: bytes) -> None:
    with replacing(path) as stream:
        stream.write(data)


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
    finally:
        for draft in drafts.values():
            draft.discard()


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
    remedy = "Check that it is the right file, or move it away."
    return InputError(file, problem, remedy)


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


_SECOND = 10**9
_FINE_TICK = _SECOND // 50
_COARSE_TICK = 2 * _SECOND
_NEVER_YOUNG = 1 << 64
_HAS_CTIME = os.name != "nt"  # On Windows, ctime is the time of creation, so it misses edits.
_BLOCK = 1 << 22


def _boot_id() -> int:
    try:
        with open("/proc/sys/kernel/random/boot_id", encoding="ascii") as stream:
            return int(stream.read().replace("-", ""), 16)
    except (OSError, ValueError):
        # Use the boot time in minutes. If it drifts, files are only hashed once more.
        return round((time.time() - time.monotonic()) / 60)


BOOT_ID = hash(_boot_id())


class FileDigest(NamedTuple):
    digest: str
    stat_key: int = 0


def stat_key(status: os.stat_result, now: int) -> int:
    """Return 0 if the file changed too recently. Take `now`, in ns, before the `stat`."""
    changed = status.st_ctime_ns
    if not _HAS_CTIME or changed + (_FINE_TICK if changed % _SECOND else _COARSE_TICK) > now:
        return 0
    return hash((status.st_size, status.st_mtime_ns, changed, status.st_ino, BOOT_ID))


def present_stat_key(path: str) -> int:
    now = time.time_ns()
    try:
        return stat_key(os.stat(path), now)
    except (OSError, ValueError):
        return 0


def is_unchanged(path: str, known: FileDigest) -> bool:
    try:
        return bool(known.stat_key) and known.stat_key == stat_key(os.stat(path), _NEVER_YOUNG)
    except OSError:
        return False


def file_digest(path: str, threads: int = 1) -> FileDigest:
    key, hasher = present_stat_key(path), blake3(max_threads=threads)
    with open(path, "rb") as stream:
        while chunk := stream.read(_BLOCK):
            hasher.update(chunk)
    return FileDigest(hasher.hexdigest(), key)


def backdate(path: str) -> None:
    """Move a new file's mtime out of the present tick, so that any further write must move it."""
    status = os.stat(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns - _FINE_TICK))


def just_written(path: str, digest: str) -> FileDigest:
    """A file that we wrote and backdated has a stat key at once, unless the clock is coarse."""
    status = os.stat(path)
    return FileDigest(digest, stat_key(status, _NEVER_YOUNG) if status.st_ctime_ns % _SECOND else 0)


def verified(files: Sequence[tuple[str, FileDigest]]) -> list[FileDigest | None]:
    """Return each file with a fresh stat key, or None if it no longer has the given digest."""

    def rehashed(file: tuple[str, FileDigest]) -> FileDigest | None:
        with suppress(OSError):
            if os.path.isfile(file[0]) and (now := file_digest(file[0])).digest == file[1].digest:
                return now
        return None

    doubtful = [file for file in files if not is_unchanged(*file)]
    found = dict(zip(doubtful, in_threads("Verifying sitemaps", rehashed, doubtful), strict=True))
    return [found.get(file, file[1]) for file in files]
