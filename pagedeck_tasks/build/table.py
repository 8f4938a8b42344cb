"""Sorts a large table's raw rows into parts, by the digits of their keys' digests.

A file is first cut into chunks, so that only those with new bytes are sorted again. A chunk ends
after a line that has a rare hash, so a row that is added or removed changes only its own chunk.
"""

import os
from array import array
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import cache, partial
from io import BytesIO, StringIO
from itertools import compress, repeat
from typing import BinaryIO, NamedTuple
from urllib.parse import unquote

import stringzilla
from blake3 import blake3

from pagedeck_tasks.base.blobs import Blob, Blobs, blob_digest
from pagedeck_tasks.base.diagnostics import Diagnostic, InputError
from pagedeck_tasks.base.grouping import append_each
from pagedeck_tasks.base.store import Cache, Store, StoredBlobs
from pagedeck_tasks.base.workers import Advance, gc_disabled, map_with_progress
from pagedeck_tasks.config.model import Config, fold
from pagedeck_tasks.plan.parts import digits_of
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.sources.table.pages import CellParser, key_parser, path_parser
from pagedeck_tasks.sources.table.readers import header_of, read_delimited, read_json_lines
from pagedeck_tasks.sources.table.rows import Rows
from pagedeck_tasks.sources.table.source import FileSource, FunctionSource, check_lines

CHUNK_BYTES = 2 * limits.MIB
ROWS_IN_16_PARTS = 2_000_000
"""A file with more rows has 256 parts, so that each still fits in the processor's caches."""
_ONE_LINE_IN = 256
_LEAST_TAIL = 1 << 16
_LINE_ENDS = ((b"\n", 1), (b"\r", 1), (b"\r\n", -1))
_BATCH_ROWS = 4096
_SEPARATOR, _STAND_IN = "\x1f", "\udfff"
_MOST_REMEMBERED = 1 << 18


class _Batch(NamedTuple):
    """Some rows of one part."""

    cells: str
    """The digest of their cells, which does not depend on their line numbers."""
    blob: Blob


class _Chunk(NamedTuple):
    batches: dict[str, list[_Batch]]
    lines: int = 0
    is_unquoted: bool = False
    has_keys: bool = False
    faults: dict[str, list[Diagnostic]] = {}


class _Chunks(NamedTuple):
    table: str
    """The digest of the file."""
    depth: int
    chunks: list[tuple[str, _Chunk]]
    """Each has the hash of its bytes and the header as its name."""


_CHUNKS = Cache("chunks", _Chunks)


class RawRow(NamedTuple):
    number: int
    key: str
    cells: dict[str, str]


class TablePart(NamedTuple):
    """The raw rows of one part."""

    digits: str
    source: str
    unit: str
    batches: list[tuple[_Batch, int]]
    """Each comes with the number of the lines before its chunk."""
    faults: dict[str, list[Diagnostic]]
    """Those of rows that could not be sorted into any part."""
    has_keys: bool
    """Whether any row of the whole table may have a key."""

    @property
    def digest(self) -> str:
        cells = [batch.cells for batch, _ in self.batches]
        return blake3(repr([self.faults, self.has_keys, cells]).encode()).hexdigest()

    @property
    def lines_digest(self) -> str:
        return blake3(repr([(b.blob.digest, at) for b, at in self.batches]).encode()).hexdigest()

    def rows(self, config: Config, store: Store, without: Collection[str] = ()) -> Rows:
        """Return the rows, but not those of the keys that are named in `without`."""
        rows = Rows(config, self.source, self.unit, lambda _: None)
        keys = iter(self._keys_and_paths(config, store)[0] if without else ())
        for columns, numbers in self._columns(store):
            if without:
                kept = [next(keys) not in without for _ in numbers]
                columns = {name: list(compress(each, kept)) for name, each in columns.items()}
                numbers = list(compress(numbers, kept))
            if numbers:
                rows.take(columns, numbers)
        for code, faults in self.faults.items():
            rows.by_locale[code].faults.extend(faults)
        return rows

    def select(
        self, config: Config, store: Store, keys: Set[str], paths: Set[str] = frozenset()
    ) -> list[RawRow]:
        """Return the rows of these keys, and of any key that has a row at one of these paths.

        The paths are decoded and in lower case.
        """
        own, written = self._keys_and_paths(config, store)
        keys = {
            *keys,
            *compress(own, map(paths.__contains__, map(str.lower, map(unquote, written)))),
        }
        if keys.isdisjoint(own):
            return []
        rows = ((n, at, c) for c, numbers in self._columns(store) for at, n in enumerate(numbers))
        return [
            RawRow(number, key, {name: cells[at] for name, cells in columns.items()})
            for key, (number, at, columns) in zip(own, rows, strict=True)
            if key in keys
        ]

    def _keys_and_paths(self, config: Config, store: Store) -> tuple[list[str], list[str]]:
        """A row without a key has that of its page's other rows, if any."""
        of_key, of_path = key_parser(config.trailing_slash), path_parser(config.trailing_slash)
        keys, paths, locales = list[str](), list[str](), list[str]()
        for columns, numbers in self._columns(store):
            keys += of_key.of(columns.get("key") or [""] * len(numbers))
            paths += of_path.of(columns["path"])
            locales += columns["locale"]
        if all(keys) or not any(keys):
            return keys if any(keys) else paths, paths
        pages = list(zip(map(fold, locales), paths, strict=True))
        given = dict(compress(zip(pages, keys, strict=True), keys))
        return [k or given.get(page, page[1]) for k, page in zip(keys, pages, strict=True)], paths

    def _columns(self, store: Store) -> Iterator[tuple[dict[str, list[str]], list[int]]]:
        for batch, before in self.batches:
            head, _, data = _row_blobs(store).get(batch.blob).partition(b"\n")
            *names, size = head.decode().split(",")
            numbers, text = array("I", data[: int(size)]), data[int(size) :]
            cells = text.decode("utf-8", "surrogatepass").split(_SEPARATOR)
            if stringzilla.contains(text, _STAND_IN.encode("utf-8", "surrogatepass")):
                cells = [cell.replace(_STAND_IN, _SEPARATOR) for cell in cells]
            columns = {name: cells[at :: len(names)] for at, name in enumerate(names)}
            yield columns, list(map(before.__add__, numbers))


def as_rows(config: Config, table: FileSource | FunctionSource, found: Iterable[RawRow]) -> Rows:
    """Put rows from several parts in the table's order. One line may give several rows."""
    rows = Rows(config, table.name, table.unit, lambda _: None)
    if found := sorted(found, key=lambda row: row.number):
        names = {name for row in found for name in row.cells}
        columns = {name: [row.cells.get(name, "") for row in found] for name in names}
        rows.take(columns, [row.number for row in found])
    return rows


def split_table(
    config: Config,
    store: Store,
    table: FileSource | FunctionSource,
    parallel: bool,
    is_usable: Callable[[StoredBlobs, Iterable[Blob]], bool],
) -> dict[str, TablePart]:
    """`is_usable` decides whether a cached chunk's blobs can be relied on."""
    blobs = _row_blobs(store)

    def refresh(last: _Chunks | None) -> _Chunks:
        assert isinstance(table, FileSource), "only a file is cut into chunks"
        known = {n: c for n, c in (last.chunks if last else ()) if is_usable(blobs, _blobs_of(c))}
        if last and last.table == table.fingerprint() and known.keys() >= dict(last.chunks).keys():
            return last
        depth, chunks = table.unchanged_while(
            partial(_read_chunks, config, store, table, known, parallel)
        )
        return _Chunks(table.fingerprint(), depth, chunks)

    if isinstance(table, FileSource):
        _, depth, chunks = store.update(_CHUNKS, config.digest, refresh)
    else:
        depth, chunks = 1, [("", _read_whole(config, store, table, 1))]
    blobs.keep_only(blob for _, chunk in chunks for blob in _blobs_of(chunk))
    has_keys = any(chunk.has_keys for _, chunk in chunks)
    parts = {
        digits: TablePart(digits, table.name, table.unit, [], {}, has_keys)
        for digits in (f"{number:0{depth}x}" for number in range(16**depth))
    }
    lines = 0
    for _, chunk in chunks:
        for digits, batches in chunk.batches.items():
            parts[digits].batches.extend((batch, lines) for batch in batches)
        parts["0" * depth].faults.update(chunk.faults)
        lines += chunk.lines
    return parts


class _Span(NamedTuple):
    start: int
    size: int
    lines: int
    name: str


def _read_chunks(
    config: Config, store: Store, table: FileSource, known: dict[str, _Chunk], parallel: bool
) -> tuple[int, list[tuple[str, _Chunk]]]:
    """A file that cannot be cut, or that has a malformed row, is read from start to end."""
    header, spans = _spans_of(config)
    depth = 1 if sum(span.lines for span in spans) <= ROWS_IN_16_PARTS else 2
    names = [f"{depth} {span.name}" for span in spans]
    new = {name: span for name, span in zip(names, spans, strict=True) if name not in known}
    read = partial(_read_chunk, config, store, header, depth)
    chunks = dict(known)
    results = map_with_progress("Reading routes", read, list(new.values()), parallel)
    for name, chunk in zip(new, results, strict=True):
        if chunk is None:
            break
        chunks[name] = chunk
    else:
        if len({chunks[name].is_unquoted for name in names}) == 1:
            return depth, [(name, chunks[name]) for name in names]
    results.close()
    return depth, [("", _read_whole(config, store, table, depth))]


def _read_whole(
    config: Config, store: Store, table: FileSource | FunctionSource, depth: int
) -> _Chunk:
    return table.gather(partial(_Splitter, depth, _row_blobs(store))).chunk()


@gc_disabled()
def _read_chunk(
    config: Config, store: Store, header: str, depth: int, span: _Span
) -> _Chunk | None:
    """Return None if the chunk cannot be read by itself, as when it ends within a quoted cell."""
    rows = _Splitter(depth, _row_blobs(store), config, config.routes or "", "line", lambda _: None)
    try:
        with open(config.at(rows.source), "rb") as raw:
            raw.seek(span.start)
            data = raw.read(span.size)
        if len(data) > limits.TABLE_LINE_BYTES:
            check_lines(BytesIO(data), rows.source)
        text = StringIO(header + data.decode(), newline="")
        is_unquoted = bool((read_delimited if header else read_json_lines)(rows, text))
        rows.finish()
    except (InputError, OSError, UnicodeError):
        return None
    lines = sum(sign * stringzilla.count(data, end) for end, sign in _LINE_ENDS)
    chunk = rows.chunk()._replace(lines=lines, is_unquoted=is_unquoted)
    return chunk if _name(header, data) == span.name and not chunk.faults else None


def _spans_of(config: Config) -> tuple[str, list[_Span]]:
    """Return the table's header and the chunks that follow it, or none if it cannot be cut."""
    file, header = config.routes or "", ""
    with suppress(InputError, OSError, UnicodeError), open(config.at(file), "rb") as raw:
        start = raw.read(CHUNK_BYTES)
        skipped = len(BOM_UTF8) if start.startswith(BOM_UTF8) else 0
        if not file.lower().endswith(".jsonl"):
            text = start[skipped : start.rfind(b"\n") + 1].decode()
            header = header_of(StringIO(text, newline=""), Rows(config, file, "", lambda _: None))
        raw.seek(skipped + len(header.encode()))
        return header, _spans(raw, header)
    return "", []


def _spans(raw: BinaryIO, header: str) -> list[_Span]:
    end, rows, spans = os.fstat(raw.fileno()).st_size, 0, []
    # A very large file has more parts, and each chunk gives every part a blob.
    size = CHUNK_BYTES * (8 if end > 128 * CHUNK_BYTES else 1)
    while (start := raw.tell()) < end and (data := raw.read(size)):
        lines = [data, raw.readline(limits.TABLE_LINE_BYTES)]
        while lines[-1].endswith(b"\n") and raw.tell() - start < 2 * size:
            lines.append(raw.readline(limits.TABLE_LINE_BYTES))
            if stringzilla.hash(lines[-1]) % _ONE_LINE_IN == 0:
                break
        # A last row that is cut short shows only beside full ones.
        if end - raw.tell() < _LEAST_TAIL:
            lines.append(raw.read())
        elif not lines[-1].endswith(b"\n"):
            return []
        data = b"".join(lines)
        spans.append(_Span(start, len(data), stringzilla.count(data, b"\n"), _name(header, data)))
        if (rows := rows + spans[-1].lines) > limits.TABLE_ROWS:
            return []
    return spans


def _name(header: str, data: bytes) -> str:
    return f"{stringzilla.hash(data, stringzilla.hash(header)):x}"


class _Splitter(Rows):
    """Takes the readers' batches as `Rows` does, but parses only the keys."""

    def __init__(
        self, depth: int, blobs: Blobs, config: Config, source: str, unit: str, advance: Advance
    ) -> None:
        super().__init__(config, source, unit, advance)
        self._blobs, self._names = blobs, list[str]()
        self._of_key, self._of_path = _digit_tables(config.trailing_slash, depth)
        self._lines: dict[str, list[str]] = defaultdict(list)
        self._numbers: dict[str, list[int]] = defaultdict(list)
        self._batches: dict[str, list[_Batch]] = defaultdict(list)

    def take(self, columns: Mapping[str, Sequence[str]], numbers: Sequence[int]) -> None:
        self.count_and_check(columns, numbers)
        paths, keys = columns["path"], columns.get("key")
        digits = self._of_key.of(keys) if keys else self._of_path.of(paths)
        if "" in digits:
            digits = [a or b for a, b in zip(digits, self._of_path.of(paths), strict=True)]
        if not columns.keys() <= set(self._names):
            self._save(1)
            self._names = sorted({*self._names, *columns})
        cells = [columns.get(name) or repeat("") for name in self._names]
        lines = list(map(_SEPARATOR.join, zip(*cells, strict=False)))
        if "".join(lines).count(_SEPARATOR) != len(lines) * (len(cells) - 1):
            rows = zip(*cells, strict=False)
            lines = [_SEPARATOR.join(c.replace(_SEPARATOR, _STAND_IN) for c in row) for row in rows]
        append_each(self._lines, digits, lines)
        append_each(self._numbers, digits, numbers)
        self._save(_BATCH_ROWS)

    def chunk(self) -> _Chunk:
        self._save(1)
        faults = {code: own.faults for code, own in self.by_locale.items() if own.faults}
        return _Chunk(dict(self._batches), has_keys="key" in self._names, faults=faults)

    def _save(self, least: int) -> None:
        """A part's batches have a fixed size, so they do not depend on the other parts' rows."""
        for digits, lines in self._lines.items():
            while len(lines) >= least:
                cells = _SEPARATOR.join(lines[:_BATCH_ROWS]).encode("utf-8", "surrogatepass")
                numbers = array("I", self._numbers[digits][:_BATCH_ROWS]).tobytes()
                head = ",".join([*self._names, str(len(numbers))]).encode()
                blob = self._blobs.put(b"%s\n%s%s" % (head, numbers, cells))
                self._batches[digits].append(_Batch(blob_digest(head + cells), blob))
                del lines[:_BATCH_ROWS], self._numbers[digits][:_BATCH_ROWS]


class _Digits:
    """Finds the digits of the key that each cell gives. An empty cell has none."""

    def __init__(self, parser: CellParser, depth: int) -> None:
        self._parser, self._depth, self._known = parser, depth, dict[str, str]()

    def of(self, cells: Sequence[str]) -> list[str]:
        with suppress(KeyError):
            return list(map(self._known.__getitem__, cells))
        if len(self._known) > _MOST_REMEMBERED:
            self._known.clear()
            self._parser.clear()
        new = list(set(cells).difference(self._known))
        digits = [key and digits_of(key)[: self._depth] for key in self._parser.of(new)]
        self._known.update(zip(new, digits, strict=True))
        return list(map(self._known.__getitem__, cells))


@cache
def _digit_tables(slash: str | None, depth: int) -> tuple[_Digits, _Digits]:
    """A key is in a row for each locale, so the digits are kept from one chunk to the next."""
    return _Digits(key_parser(slash), depth), _Digits(path_parser(slash), depth)


def _blobs_of(chunk: _Chunk) -> Iterator[Blob]:
    return (batch.blob for own in chunk.batches.values() for batch in own)


def _row_blobs(store: Store) -> StoredBlobs:
    return StoredBlobs(store, "cache/rows")
