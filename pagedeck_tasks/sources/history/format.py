"""Reads and writes a history's files: one main file, and parts that hold the rows.

A part is named by its digest, so a main file can never be read with another build's parts.
"""

import gzip
import json
from collections.abc import Callable, Iterator
from io import BytesIO
from itertools import groupby
from typing import Annotated

from blake3 import blake3
from msgspec import DecodeError, Meta, Struct, ValidationError, to_builtins
from msgspec.json import decode

from pagedeck_tasks.base.diagnostics import InvalidValue
from pagedeck_tasks.pages.history import KEY_LENGTH, Change, History, Row
from pagedeck_tasks.pages.lastmod import DIGEST_LENGTH
from pagedeck_tasks.protocol import limits

FORMAT = "pagedeck-tasks history"
VERSION = 1

_ROWS_IN_ONE_PART = 10_000
_ROWS_IN_A_PART = 100_000
_MOST_PARTS = 16**3
_DAY = r"\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])"
_TIME = r"T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\dZ"
_Date = Annotated[str, Meta(pattern=rf"(?a)\A(?:{_DAY}(?:{_TIME})?)?\Z")]
_Digest = Annotated[str, Meta(pattern=rf"\A(?:[0-9a-f]{{{DIGEST_LENGTH}}})?\Z")]
_Key = Annotated[str, Meta(pattern=rf"\A[0-9a-f]{{{KEY_LENGTH}}}\Z")]
_Address = Annotated[str, Meta(pattern=r"\A(?:/[!-~]*)?\Z")]


class NewerVersion(InvalidValue):
    """A later release wrote this history, so it must not be replaced."""


class _Start(Struct):
    format: str
    version: int


class Part(Struct):
    digest: Annotated[str, Meta(pattern=rf"\A[0-9a-f]{{{DIGEST_LENGTH}}}\Z")]
    change: int
    """The latest change among its rows."""


class Main(_Start):
    url: str
    prefixes: dict[str, _Address]
    method: str | None
    changes: list[tuple[int, _Date]]
    sitemaps: dict[str, tuple[_Digest, _Date]]
    parts: Annotated[list[Part], Meta(max_length=_MOST_PARTS)]

    def text(self) -> str:
        lines = (f"{json.dumps(k)}: {json.dumps(v)}" for k, v in to_builtins(self).items())
        return "{\n" + ",\n".join(lines) + "\n}\n"

    def history(self, rows: list[Row]) -> History:
        changes = list(map(Change._make, self.changes))
        return History(self.url, self.prefixes, self.method, changes, self.sitemaps, rows)


class _Columns(Struct):
    """Rows compress far better as columns."""

    key: list[_Key]
    locale: list[str]
    address: list[_Address]
    digest: list[_Digest]
    date: list[_Date]
    flags: list[str]
    change: list[int]


def read_main(data: bytes) -> Main:
    """Raise `InvalidValue` if the file is not as it was written. So does `read_part`."""
    try:
        start = decode(data, type=_Start)
        if start.format == FORMAT and start.version > VERSION:
            raise NewerVersion(f"has format version {start.version}", "Upgrade pagedeck-tasks.")
        if (start.format, start.version) == (FORMAT, VERSION):
            return decode(data, type=Main)
    except (DecodeError, ValidationError, UnicodeError, RecursionError) as error:
        raise InvalidValue(f"is damaged: {str(error)[:200]}", "") from None
    raise InvalidValue("is not a history", "")


def read_part(text: bytes, digest: str) -> list[Row]:
    if _digest(text) != digest:
        raise InvalidValue("is damaged: it does not have the digest in its name", "")
    try:
        columns = decode(text, type=_Columns)
        return list(map(Row._make, zip(*(getattr(columns, n) for n in Row._fields), strict=True)))
    except (DecodeError, ValueError, RecursionError) as error:
        raise InvalidValue(f"is damaged: {str(error)[:200]}", "") from None


def write(history: History, add_part: Callable[[str, bytes], None]) -> Main:
    """Pass each part's digest and text to `add_part`, and return the main file."""
    parts = []
    for rows, text in _split(history.rows, 0):
        parts.append(Part(_digest(text), max(row.change for row in rows)))
        add_part(parts[-1].digest, text)
    url, prefixes, method, changes, sitemaps, _ = history
    return Main(FORMAT, VERSION, url, prefixes, method, [*changes], sitemaps, parts)


def pack(text: bytes) -> bytes:
    with gzip.GzipFile("", "wb", 6, packed := BytesIO(), mtime=0) as stream:
        stream.write(text)
    return packed.getvalue()


def _split(rows: list[Row], depth: int) -> Iterator[tuple[list[Row], bytes]]:
    """Split sorted rows by their keys' digits, so that one page's change rewrites one part."""
    if not rows:
        return
    if len(rows) <= (_ROWS_IN_A_PART if depth else _ROWS_IN_ONE_PART):
        columns = dict(zip(Row._fields, zip(*rows, strict=True), strict=True))
        text = json.dumps(columns, separators=(",", ":")).encode()
        if len(text) <= limits.FILE_BYTES:
            yield rows, text
            return
    for _, own in groupby(rows, lambda row: row.key[depth]):
        yield from _split(list(own), depth + 1)


def _digest(text: bytes) -> str:
    return blake3(text).hexdigest()[:DIGEST_LENGTH]
