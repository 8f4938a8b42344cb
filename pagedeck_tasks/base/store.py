"""Stores records and caches in `.pagedeck/`. Any that is lost or damaged is made again.

A record is a result, such as which files the build wrote. A cache only saves time, and is valid
for one release and one set of inputs. Each has a type and a version of its own.
"""

import json
import os
import sys
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from blake3 import blake3
from msgspec import ValidationError, convert

from pagedeck_tasks.base.blobs import Blob, Blobs, MissingBlob, blob_digest
from pagedeck_tasks.base.diagnostics import os_errors
from pagedeck_tasks.base.files import (
    file_digest,
    make_folder,
    present_stat_key,
    read_file,
    remove_temporaries,
    update_file,
)
from pagedeck_tasks.version import __version__

if TYPE_CHECKING:
    from filelock import BaseFileLock

FOLDER = ".pagedeck"
_WORTH_A_FILE = 1 << 12
T = TypeVar("T")


class Record(NamedTuple, Generic[T]):
    """A file in the store. Raise its version when the meaning of its value changes."""

    name: str
    type: type[T]
    version: int = 1

    def named(self, name: str) -> "Record[T]":
        """Return one of several records of this kind, which share a folder."""
        return self._replace(name=f"{self.name}/{name}")


class Cache(NamedTuple, Generic[T]):
    """A kind of value for `Store.memo`. Raise its version when the way to compute it changes."""

    name: str
    type: type[T]
    version: int = 1


class Store(NamedTuple):
    root: str
    folder: str = FOLDER
    read_only: bool = False

    @classmethod
    def of_site(cls, root: str, name: str) -> "Store":
        """Each site of a project has its own folder. The default site uses `.pagedeck/` itself."""
        parts = ["_" if part == ".." else part for part in name.split("/")]
        return cls(root, "/".join([FOLDER, "sites", *parts]) if name else FOLDER)

    def file(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def path(self, name: str) -> str:
        return os.path.join(self.root, self.folder, name)

    def prepare(self) -> None:
        make_folder(os.path.normpath(self.path("")))
        update_file(os.path.join(self.root, FOLDER, ".gitignore"), b"*\n")

    def load(self, record: Record[T]) -> T | None:
        """Return a record's value, or None if it is missing or is not exactly as it was saved."""
        return self._read(record.name, record.type, record.version)

    def save(self, record: Record[T], value: T) -> None:
        if not self.read_only:
            update_file(self.path(record.name), _encode(record.version, value))

    def must_save(self, record: Record[T], value: T) -> None:
        """Save a record, or raise a fault that names its file."""
        with os_errors("written", self.file(record.name)):
            self.save(record, value)

    def try_save(self, record: Record[T], value: T) -> None:
        """Save a record that the run can do without."""
        with suppress(OSError):
            self.save(record, value)

    def memo(
        self,
        cache: Cache[T],
        inputs: object,
        compute: Callable[[], T],
        is_current: Callable[[T], bool] = lambda _value: True,
    ) -> T:
        """Return `compute()`, or its last result if that was for equal `inputs`.

        `inputs` is plain data. If computing can come upon newer inputs, it is a function that
        returns them. `is_current` is for what a key cannot hold, such as an expiry time.
        """
        return self.update(
            cache, inputs, lambda last: last if last is not None and is_current(last) else compute()
        )

    def update(self, cache: Cache[T], inputs: object, refresh: Callable[[T | None], T]) -> T:
        """Like `memo`, for a value that can be reused in part. `refresh` receives the last one."""

        def key() -> object:
            return __version__, cache.version, inputs() if callable(inputs) else inputs

        name = f"cache/{cache.name}"
        last = self._read(name, cache.type, key())
        if (value := refresh(last)) is not last and not self.read_only:
            with suppress(OSError):
                update_file(self.path(name), _encode(key(), value))
        return value

    def digest_of(self, name: str, file: str) -> str:
        """Return an input file's digest. The file is read only if it may have changed."""
        path = os.path.join(self.root, file)
        key = present_stat_key(path)
        return self.memo(
            Cache(name, str),
            (file, key),
            lambda: file_digest(path, threads=2).digest,
            lambda _: bool(key),
        )

    def forget(self, name: str) -> None:
        if not self.read_only:
            with suppress(FileNotFoundError):
                os.unlink(self.path(name))

    def prune(self, folder: str, kept: Container[str]) -> None:
        """Remove the records in a folder, except those with these names."""
        with suppress(OSError):
            for name in os.listdir(self.path(folder)):
                if name not in kept and not name.startswith("."):
                    self.forget(f"{folder}/{name}")

    def remove_temporaries(self) -> None:
        for folder, inner, _ in os.walk(self.path("")):
            inner[:] = [name for name in inner if name != "sites"]
            remove_temporaries(folder)

    def lock(self, name: str) -> "BaseFileLock":
        """Return a lock that the operating system releases when its process dies."""
        from filelock import FileLock

        return FileLock(self.path(f"{name}.lock"))

    def _read(self, name: str, kind: type[T], key: object) -> T | None:
        with suppress(OSError, ValidationError):
            seal, _, body = (read_file(self.path(name)) or b"").partition(b"\n")
            if seal == _seal(key, body).encode():
                return convert(json.loads(body), kind)
        return None


class StoredBlobs(Blobs):
    """Keeps each large blob in a file of the store that is named by its digest."""

    def __init__(self, store: Store, folder: str = "blobs") -> None:
        self._store, self._folder = store, folder
        self.verified: set[str] = set()
        """The blobs that this run has written or read."""

    def put(self, data: bytes) -> Blob:
        if len(data) >= _WORTH_A_FILE and not self._store.read_only:
            with suppress(OSError):
                update_file(self._path(digest := blob_digest(data)), data)
                self.verified.add(digest)
                return Blob(digest, None)
        return super().put(data)

    def get(self, blob: Blob) -> bytes:
        if blob.text is not None:
            return super().get(blob)
        with suppress(OSError):
            data = read_file(self._path(blob.digest))
            if data and (blob.digest in self.verified or blob_digest(data) == blob.digest):
                self.verified.add(blob.digest)
                return data
        raise MissingBlob(blob.digest)

    def exist(self, blobs: Iterable[Blob]) -> bool:
        return all(os.path.isfile(self._path(each.digest)) for each in blobs if each.text is None)

    def are_intact(self, blobs: Iterable[Blob]) -> bool:
        try:
            return all(b.digest in self.verified or self.get(b) is not None for b in blobs)
        except MissingBlob:
            return False

    def keep_only(self, blobs: Iterable[Blob]) -> None:
        self._store.prune(self._folder, {blob.digest for blob in blobs})

    def _path(self, digest: str) -> str:
        return self._store.path(f"{self._folder}/{digest}")


def run_lock(store: Store) -> "BaseFileLock":
    """Wait for other runs to end, and return the lock that keeps later ones waiting."""
    lock = store.lock("run")
    try:
        lock.acquire(blocking=False)
    except TimeoutError:
        print("Waiting for another run in this folder to end...", file=sys.stderr, flush=True)
        lock.acquire()
    return lock


def _encode(key: object, value: object) -> bytes:
    # msgspec's own JSON cannot hold the surrogates of file names that are not UTF-8.
    body = json.dumps(value, separators=(",", ":"), check_circular=False).encode()
    return b"%s\n%s" % (_seal(key, body).encode(), body)


def _seal(key: object, body: bytes) -> str:
    """Return one digest that detects damage, a different version and different inputs."""
    return blake3(ascii(key).encode()).update(body).hexdigest()
