"""Only pages that have changed are read, and every core reads them."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import stringzilla
from selectolax.lexbor import SelectolaxError

from pagedeck_tasks.base import limits
from pagedeck_tasks.base.faults import Fault, Refusal
from pagedeck_tasks.base.files import read_limited
from pagedeck_tasks.base.state import State
from pagedeck_tasks.base.terminal import progress
from pagedeck_tasks.base.workers import in_processes
from pagedeck_tasks.sources.html.tags import PageTags, ReadOptions, read_tags

_BATCH = 500
_WORTH_PROCESSES = 1000
_LINKS = PageTags._fields.index("hreflangs")


_Read = tuple[int, Sequence[Any] | None]
"""This is a hash of a file's bytes, and its tags. Those are None if the hash was known."""


class Scan(NamedTuple):
    tags: dict[str, PageTags]
    hashes: Sequence[int]
    """Each file has a hash of its bytes, in the order of `tags`."""


def scan(state: State, stat_keys: dict[str, int], options: ReadOptions, parallel: bool) -> Scan:
    """Read the files, which are given by their paths from the project's root."""
    memo = state.recall("page-tags", repr(options))
    known = _unpacked(*memo) if memo else {}
    # Generators write every page anew, so a file that was touched may still have its old bytes.
    doubtful = {
        file: known[file][1] if file in known else None
        for file, key in stat_keys.items()
        if not key or file not in known or known[file][0] != key
    }
    for file, (content, tags) in _read_all(state.root, doubtful, options, parallel):
        known[file] = stat_keys[file], content, tags or known[file][2]
    files = list(stat_keys)
    _, hashes, rows = zip(*map(known.__getitem__, files), strict=True) if files else ((), (), ())
    if doubtful:
        packed = files, list(stat_keys.values()), hashes, *_packed(rows)
        state.remember("page-tags", packed, repr(options))
    return Scan(dict(zip(files, map(PageTags._make, rows), strict=True)), hashes)


def _packed(rows: Sequence[Sequence[Any]]) -> tuple[list[str], list[Sequence[Any]]]:
    """Turn tags into columns. A page's versions have the same long links, which are kept once."""
    columns: list[Sequence[Any]] = list(zip(*rows, strict=True))
    numbers = dict(zip(dict.fromkeys(columns[_LINKS]), count()))
    columns[_LINKS] = list(map(numbers.__getitem__, columns[_LINKS]))
    return list(numbers), columns


def _unpacked(
    files: list[str], keys: list[int], hashes: list[int], links: list[str], columns: list[Any]
) -> dict[str, tuple[int, int, Sequence[Any]]]:
    columns[_LINKS] = map(links.__getitem__, columns[_LINKS])
    rows = zip(keys, hashes, zip(*columns, strict=True), strict=True)
    return dict(zip(files, rows, strict=True))


def read_pages(
    root: str, files: list[str], options: ReadOptions, parallel: bool
) -> Iterator[tuple[str, PageTags]]:
    for file, (_, tags) in _read_all(root, dict.fromkeys(files), options, parallel):
        yield file, PageTags._make(tags or ())


def _read_all(
    root: str, hashes: dict[str, int | None], options: ReadOptions, parallel: bool
) -> Iterator[tuple[str, _Read]]:
    files = list(hashes.items())
    batches = [dict(files[start : start + _BATCH]) for start in range(0, len(files), _BATCH)]
    read = partial(_read_batch, root, options)
    spread = parallel and len(files) >= _WORTH_PROCESSES
    with progress("Reading pages", len(files), "page") as advance:
        results = in_processes(read, batches) if spread else map(read, batches)
        for batch, found in zip(batches, results, strict=True):
            yield from zip(batch, found, strict=True)
            advance(len(batch))


def _read_batch(root: str, options: ReadOptions, hashes: dict[str, int | None]) -> list[_Read]:
    """The tags are returned as plain tuples, which pickle more quickly."""
    found: list[_Read] = []
    for file, known in hashes.items():
        try:
            # Like a stat key, this hash only spares work. blake3 takes half as long as parsing.
            content = stringzilla.hash(data := _read_page(root, file))
            found.append((content, None if content == known else tuple(read_tags(data, options))))
        # The parser has one error for all that stops it, and no markup does.
        except (MemoryError, SelectolaxError):
            remedy = "Allow more memory, or move the page out of the tree."
            raise Refusal(Fault(file, "does not fit in memory as it is parsed", remedy)) from None
    return found


def _read_page(root: str, file: str) -> bytes:
    """Sites on object stores are often kept in gzip under their plain names."""
    data = read_limited(root, file, limits.PAGE_BYTES)
    if data.startswith(b"\x1f\x8b"):
        with suppress(zlib.error):
            return zlib.decompressobj(wbits=31).decompress(data, limits.PAGE_BYTES)
    return data
