"""Cuts a table's file into chunks, so that only those with new bytes are sorted into buckets.

A chunk ends after a line that has a rare hash. So a row that is added or removed changes its own
chunk, and the others keep their bytes.
"""

import os
from array import array
from codecs import BOM_UTF8
from collections.abc import Iterator
from io import BytesIO, StringIO
from typing import BinaryIO, NamedTuple

import stringzilla

from pagedeck_tasks.base.diagnostics import InputError
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.workers import gc_disabled
from pagedeck_tasks.buckets.blobs import facts_in
from pagedeck_tasks.buckets.rows import BucketedRows, Indivisible
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.plan.blobs import Blob
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.sources.table.delimited import header_of, read_delimited
from pagedeck_tasks.sources.table.objects import read_json_lines
from pagedeck_tasks.sources.table.source import check_lines

CHUNK_BYTES = 2 * limits.MIB
_ONE_LINE_IN = 256
_LEAST_TAIL = 1 << 16
_LINE_ENDS = ((b"\n", 1), (b"\r", 1), (b"\r\n", -1))


class Span(NamedTuple):
    start: int
    size: int
    name: str
    """A hash of its bytes and of the header."""


class Share(NamedTuple):
    """One bucket's rows in one chunk."""

    cells: Blob
    numbers: Blob
    """Line numbers, as if the chunk came right after the header."""


class Chunk(NamedTuple):
    lines: int
    is_unquoted: bool
    shares: dict[str, Share]

    def blobs(self) -> list[Blob]:
        return [blob for each in self.shares.values() for blob in (each.cells, each.numbers)]


def spans_of(config: Config) -> tuple[str, list[Span]]:
    """Return the table's header, and the chunks that follow it."""
    file, header = config.routes or "", ""
    try:
        with open(config.at(file), "rb") as raw:
            start = raw.read(CHUNK_BYTES)
            skipped = len(BOM_UTF8) * start.startswith(BOM_UTF8)
            if not file.lower().endswith(".jsonl"):
                text = start[skipped : start.rfind(b"\n") + 1].decode()
                header = header_of(StringIO(text, newline=""), file)
            raw.seek(skipped + len(header.encode()))
            return header, list(_spans(raw, header))
    except (InputError, OSError, UnicodeError):
        raise Indivisible from None


@gc_disabled()
def read_chunk(config: Config, store: Store, header: str, span: Span) -> Chunk | None:
    """Return None if the chunk cannot be read by itself, as when it ends within a quoted cell."""
    rows, blobs, is_unquoted = BucketedRows(config, bool(header)), facts_in(store), False
    try:
        with open(config.at(rows.source), "rb") as raw:
            raw.seek(span.start)
            data = raw.read(span.size)
        if len(data) > limits.TABLE_LINE_BYTES:
            check_lines(BytesIO(data), rows.source)
        text = StringIO(header + data.decode(), newline="")
        if header:
            is_unquoted = read_delimited(rows, text)
        else:
            read_json_lines(rows, text)
        rows.finish()
        shares = {
            digit: Share(
                blobs.put(rows.packed(digit)),
                blobs.put(array("I", rows.numbers[digit]).tobytes()),
            )
            for digit in rows.lines
        }
    except (Indivisible, InputError, OSError, UnicodeError):
        return None
    lines = sum(sign * stringzilla.count(data, end) for end, sign in _LINE_ENDS)
    return Chunk(lines, is_unquoted, shares) if _name(header, data) == span.name else None


def _spans(raw: BinaryIO, header: str) -> Iterator[Span]:
    end, rows = os.fstat(raw.fileno()).st_size, 0
    while (start := raw.tell()) < end and (data := raw.read(CHUNK_BYTES)):
        lines = [data, raw.readline(limits.TABLE_LINE_BYTES)]
        while lines[-1].endswith(b"\n") and raw.tell() - start < 2 * CHUNK_BYTES:
            lines.append(raw.readline(limits.TABLE_LINE_BYTES))
            if stringzilla.hash(lines[-1]) % _ONE_LINE_IN == 0:
                break
        # A last row that is cut short shows only beside full ones.
        if end - raw.tell() < _LEAST_TAIL:
            lines.append(raw.read())
        elif not lines[-1].endswith(b"\n"):
            raise Indivisible
        data = b"".join(lines)
        if (rows := rows + stringzilla.count(data, b"\n")) > limits.TABLE_ROWS:
            raise Indivisible
        yield Span(start, len(data), _name(header, data))


def _name(header: str, data: bytes) -> str:
    return f"{stringzilla.hash(data, stringzilla.hash(header)):x}"
