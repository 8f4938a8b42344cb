"""Only pages that have changed are read, and every core reads them."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from selectolax.lexbor import SelectolaxError

from pagedeck_tasks.base import limits
from pagedeck_tasks.base.faults import Fault, Refusal
from pagedeck_tasks.base.files import read_limited
from pagedeck_tasks.base.state import State
from pagedeck_tasks.base.terminal import progress
from pagedeck_tasks.base.workers import in_processes
from pagedeck_tasks.sources.html.tags import PageTags, ReadOptions, read_tags

_BATCH = 200
_WORTH_PROCESSES = 1000


def scan(
    state: State, stat_keys: dict[str, int], options: ReadOptions, parallel: bool
) -> dict[str, PageTags]:
    """Return the tags of each file, which is given by its path from the project's root."""
    known = state.recall("page-tags", repr(options)) or {}
    tags = {
        file: PageTags(*known[file][1])
        for file, key in stat_keys.items()
        if key and file in known and known[file][0] == key
    }
    if unread := [file for file in stat_keys if file not in tags]:
        tags.update(read_pages(state.root, unread, options, parallel))
        memo = {file: (key, tags[file]) for file, key in stat_keys.items()}
        state.remember("page-tags", memo, repr(options))
    return tags


def read_pages(
    root: str, files: list[str], options: ReadOptions, parallel: bool
) -> Iterator[tuple[str, PageTags]]:
    batches = [files[start : start + _BATCH] for start in range(0, len(files), _BATCH)]
    read = partial(_read_batch, root, options)
    spread = parallel and len(files) >= _WORTH_PROCESSES
    with progress("Reading pages", len(files), "page") as advance:
        results = in_processes(read, batches) if spread else map(read, batches)
        for batch, tags in zip(batches, results, strict=True):
            yield from zip(batch, map(PageTags._make, tags), strict=True)
            advance(len(batch))


def _read_batch(root: str, options: ReadOptions, files: list[str]) -> list[tuple[object, ...]]:
    """Return plain tuples, which pickle more quickly."""
    found: list[tuple[object, ...]] = []
    for file in files:
        try:
            found.append(tuple(read_tags(_read_page(root, file), options)))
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
