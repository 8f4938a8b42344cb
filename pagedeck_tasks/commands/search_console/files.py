"""Finds the CSV files in a zip, a folder or a single file, and groups them by download."""

import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, os_errors
from pagedeck_tasks.protocol import limits

EXPECTED = (
    "Give an export of Search Console's Page indexing or Performance report (Export, then "
    "Download CSV): the zip, its unpacked folder, or its table of URLs."
)

_TABLES = (".csv", ".tsv")
_WORKBOOK_PARTS = ("[Content_Types].xml", "content.xml", "Index/Document.iwa")
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_COPY_NUMBER = re.compile(r" ?\(\d+\)$| \d+$")
_MOST_SIBLINGS = 10


class File(NamedTuple):
    name: str
    data: bytes


class Download(NamedTuple):
    """The files that were exported together."""

    name: str
    files: list[File]


class DownloadReader:
    """Reads what one `--search-console` names, within the limits of size and number."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._bytes = self._entries = 0

    def downloads(self) -> list[Download]:
        with os_errors("read", self._path):
            if os.path.isdir(self._path):
                return _grouped(list(self._folder()))
            if not os.path.isfile(self._path):
                problem = "is not a file or folder" if self._path else "is empty"
                raise InputError(Diagnostic(self._path or "--search-console", problem, EXPECTED))
            with open(self._path, "rb") as stream:
                start = stream.read(4)
            if start == _OLD_WORKBOOK:
                raise _workbook(self._path)
            if start.startswith(b"PK") and not start.isalpha():
                return _grouped(list(self._zip(self._path)))
            return [Download(self._path, [self._file(self._path)])]

    def siblings(self) -> list[File]:
        """Return the other files of a single CSV's download, unless its folder holds much else."""
        path = Path(self._path)
        with os_errors("read", str(path.parent)):
            tables = [each for each in sorted(path.parent.iterdir()) if _is_table(each.name)]
            if len(tables) > _MOST_SIBLINGS:
                return []
            return [
                self._file(str(each))
                for each in tables
                if each != path and _copy_number(each.name) == _copy_number(path.name)
                if each.is_file() and each.stat().st_size < limits.MIB
            ]

    def _folder(self) -> Iterator[File]:
        for folder, inner, names in os.walk(self._path):
            inner[:] = sorted(filter(_is_visible, inner))
            self._count(len(inner) + len(names))
            for name in sorted(filter(_is_visible, names)):
                path = os.path.join(folder, name)
                if os.path.isfile(path) and name.lower().endswith(".zip"):
                    yield from self._zip(path)
                elif os.path.isfile(path) and _is_table(name):
                    yield self._file(path)

    def _zip(self, path: str) -> Iterator[File]:
        try:
            with zipfile.ZipFile(path) as archive:
                names = archive.namelist()
                self._count(len(names))
                if any(part in names for part in _WORKBOOK_PARTS):
                    raise _workbook(path)
                for member in filter(lambda each: _is_table(each.filename), archive.infolist()):
                    # Only this method's output can be limited while it is being unpacked.
                    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                        raise zipfile.BadZipFile("it has an unusual compression")
                    with archive.open(member) as stream:
                        yield self._read(f"{path}/{member.filename}", stream)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
            problem = "has a password" if "password" in str(error) else f"is damaged ({error})"
            remedy = "Download it again, or unpack it and give the folder."
            raise InputError(Diagnostic(path, f"is a zip that {problem}", remedy)) from None

    def _file(self, path: str) -> File:
        with open(path, "rb") as stream:
            return self._read(path, stream)

    def _read(self, name: str, stream: IO[bytes]) -> File:
        data = stream.read(limits.EXPORT_BYTES - self._bytes + 1)
        self._bytes += len(data)
        if self._bytes > limits.EXPORT_BYTES:
            problem = f"holds over the limit of {limits.EXPORT_BYTES // limits.MIB} MiB of CSV"
            raise InputError(Diagnostic(self._path, problem, EXPECTED))
        return File(name, data)

    def _count(self, entries: int) -> None:
        self._entries += entries
        if self._entries > limits.EXPORT_FILES:
            problem = f"holds over the limit of {limits.EXPORT_FILES:,} files"
            raise InputError(Diagnostic(self._path, problem, EXPECTED))


def _grouped(files: list[File]) -> list[Download]:
    """Downloads that were unpacked into one folder differ by a number, as in `Table (2).csv`."""
    groups = defaultdict(list)
    for file in files:
        groups[os.path.dirname(file.name) + _copy_number(file.name)].append(file)
    return [Download(name, own) for name, own in groups.items()]


def _copy_number(name: str) -> str:
    found = _COPY_NUMBER.search(Path(name).stem)
    return found[0] if found else ""


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "__MACOSX", "~$"))


def _is_table(name: str) -> bool:
    return name.lower().endswith(_TABLES) and all(map(_is_visible, PurePosixPath(name).parts))


def _workbook(path: str) -> InputError:
    return InputError(Diagnostic(path, "is a spreadsheet workbook, not CSV", EXPECTED))
