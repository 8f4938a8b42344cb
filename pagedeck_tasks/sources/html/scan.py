"""Reads the pages' tags, on every core, and parses only the pages that have changed.

A page is compared without its managed tags, so neither `doit head` nor a generator that writes
the page again causes another parse.
"""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from gzip import GzipFile
from io import BytesIO
from itertools import chain, count
from typing import Any, NamedTuple

import stringzilla
from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from pagedeck_tasks.base.diagnostics import InputError
from pagedeck_tasks.base.files import over_limit, read_limited
from pagedeck_tasks.base.store import Cache, Store
from pagedeck_tasks.base.workers import in_batches
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.sources.html.markup import without_managed
from pagedeck_tasks.sources.html.tags import GZIP, PageTags, ReadOptions, read_tags

_LINKS = PageTags._fields.index("hreflangs")
_MANAGED = PageTags._fields.index("managed")


_Read = tuple[int, str | None, Sequence[Any] | None]
"""A file's hash, its managed tags, and its other tags, which are None if the hash was known."""


class Scan(NamedTuple):
    tags: dict[str, PageTags]
    hashes: Sequence[int]
    """The hash of each file without its managed tags, in the order of `tags`."""


class _TagColumns(NamedTuple):
    """The cache holds the files' tags in columns, which are quicker to load than rows."""

    files: list[str] = []
    stat_keys: list[int] = []
    hashes: list[int] = []
    links: list[str] = []
    """A page's versions have the same long links, so the tags hold a position in this list."""
    tags: list[Any] = []

    def rows(self) -> Iterator[Sequence[Any]]:
        columns = list(self.tags)
        if columns:
            columns[_LINKS] = map(self.links.__getitem__, columns[_LINKS])
        return zip(*columns, strict=True)


_PAGE_TAGS = Cache("page-tags", _TagColumns, version=7)


def scan(config: Config, store: Store, stat_keys: dict[str, int], parallel: bool) -> Scan:
    """Read the files, which are given by their paths from the project's root."""
    files, keys, options = list(stat_keys), list(stat_keys.values()), ReadOptions.of(config)

    def refresh(last: _TagColumns | None) -> _TagColumns:
        last = last or _TagColumns()
        if (last.files, last.stat_keys) == (files, keys) and all(keys):
            return last
        old_keys = dict(zip(last.files, last.stat_keys, strict=True))
        hashes = dict(zip(last.files, last.hashes, strict=True))
        rows = dict(zip(last.files, last.rows(), strict=True))
        # Generators write every page again, so a file that was touched may have its old bytes.
        touched = {
            f: hashes.get(f) for f, key in stat_keys.items() if key != (old_keys.get(f) or None)
        }
        managed = {file: row[_MANAGED] for file, row in rows.items()}
        for file, (content, block, tags) in _read_all(store.root, touched, options, parallel):
            hashes[file], managed[file], rows[file] = content, block, tags or rows[file]
        columns: list[Any] = list(zip(*map(rows.__getitem__, files), strict=True))
        columns[_MANAGED] = list(map(managed.__getitem__, files))
        positions = dict(zip(dict.fromkeys(columns[_LINKS]), count()))
        columns[_LINKS] = list(map(positions.__getitem__, columns[_LINKS]))
        return _TagColumns(
            files, keys, list(map(hashes.__getitem__, files)), list(positions), columns
        )

    found = store.update(_PAGE_TAGS, options, refresh) if files else _TagColumns()
    return Scan(dict(zip(files, map(PageTags._make, found.rows()), strict=True)), found.hashes)


def read_pages(
    root: str, files: list[str], options: ReadOptions, parallel: bool
) -> Iterator[tuple[str, PageTags]]:
    for file, (_, managed, tags) in _read_all(root, dict.fromkeys(files), options, parallel):
        yield file, PageTags._make(tags or ())._replace(managed=managed)


def _read_all(
    root: str, hashes: dict[str, int | None], options: ReadOptions, parallel: bool
) -> Iterator[tuple[str, _Read]]:
    read = partial(_read_batch, root, options)
    batches = in_batches("Reading pages", read, list(hashes.items()), parallel)
    return zip(hashes, chain.from_iterable(batches), strict=True)


def _read_batch(
    root: str, options: ReadOptions, files: Sequence[tuple[str, int | None]]
) -> list[_Read]:
    """The tags are returned as plain tuples, which pickle more quickly."""
    found: list[_Read] = []
    for file, known in files:
        with _parsing(file):
            data, managed = without_managed(read_page(root, file))
            # The hash is only a cache key, and blake3 would take ten times as long.
            content = stringzilla.hash(data)
            tags = None if content == known else tuple(read_tags(data, options, file))
        found.append((content, managed, tags))
    return found


def parse_page(root: str, file: str) -> LexborHTMLParser:
    with _parsing(file):
        return LexborHTMLParser(read_page(root, file), encoding=True)


def hrefs_in(page: LexborHTMLParser) -> list[str]:
    nodes = *page.tags("a"), *page.tags("area")
    return [href for node in nodes if (href := node.attrs.get("href"))]


@contextmanager
def _parsing(file: str) -> Iterator[None]:
    """The parser accepts any markup, so its only error means that memory ran out."""
    try:
        yield
    except (MemoryError, SelectolaxError):
        remedy = "Allow more memory, or move the page out of the tree."
        problem = "does not fit in memory as it is parsed"
        raise InputError(file, problem, remedy) from None


def read_page(root: str, file: str) -> bytes:
    """Sites on object stores are often kept in gzip under their plain names.

    A file that cannot be unpacked is returned as it is.
    """
    data = read_limited(root, file, limits.PAGE_BYTES)
    if data.startswith(GZIP):
        with suppress(EOFError, OSError, zlib.error):
            data = GzipFile(fileobj=BytesIO(data)).read(limits.PAGE_BYTES + 1)
        if len(data) > limits.PAGE_BYTES:
            raise over_limit(f"{file}, unpacked", limits.PAGE_BYTES)
    return data
