"""Computes blake3 digests of files, and stat keys that avoid computing them again.

A stat key is a hash of size, mtime, ctime and inode, and of the machine's last boot: a power cut
can lose a file's contents and keep its times. A file that could change again within the same tick
of the file system's clock has no key.
"""

import os
import time
from typing import NamedTuple

from blake3 import blake3

_SECOND = 10**9
_FINE_TICK = _SECOND // 50
_COARSE_TICK = 2 * _SECOND
_NEVER_YOUNG = 1 << 64
_HAS_CTIME = os.name != "nt"  # On Windows, ctime is the time of creation, so it misses edits.
_CHUNK = 1 << 22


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


def file_digest(path: str, known: FileDigest | None = None) -> FileDigest:
    """Return a file's digest, without reading the file if `known` is still valid."""
    if known and is_unchanged(path, known):
        return known
    key, hasher = present_stat_key(path), blake3()
    with open(path, "rb") as stream:
        while chunk := stream.read(_CHUNK):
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
