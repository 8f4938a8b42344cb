"""Reads the `<a href>` links of built pages, and caches them for each page."""

import os
from array import array
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from pagedeck_tasks.base.files import present_stat_key
from pagedeck_tasks.base.store import Cache, Store
from pagedeck_tasks.base.urls import origin_in
from pagedeck_tasks.base.workers import in_processes, progress
from pagedeck_tasks.sources.html.files import anchors_of

_BATCH = 500
_WORTH_PROCESSES = 1000


class _Page(NamedTuple):
    stat_key: int
    base: str
    links: str
    """Positions in the list of URLs, as an array in base64, which is far smaller than text."""


class PageLinks(NamedTuple):
    urls: list[str]
    """Every link's target, once. Each is absolute and has no fragment, but is not normalized."""
    pages: dict[str, _Page]

    def of(self, file: str) -> "array[int]":
        """Return the positions in `urls` of a file's links."""
        return array("I", b64decode(self.pages[file].links))


class _Numbers(dict[str, int]):
    def __missing__(self, url: str) -> int:
        self[url] = len(self)
        return self[url]

    def packed(self, urls: Iterable[str]) -> str:
        return b64encode(array("I", map(self.__getitem__, urls))).decode()


_LINKS = Cache("page-links", PageLinks)


def read_links(store: Store, bases: dict[str, str], parallel: bool) -> PageLinks:
    """`bases` maps each file to the URL against which its links are resolved."""
    keys = {file: present_stat_key(os.path.join(store.root, file)) for file in bases}

    def refresh(last: PageLinks | None) -> PageLinks:
        last = last or PageLinks([], {})
        kept = {
            file: page
            for file, page in last.pages.items()
            if page.stat_key and (page.stat_key, page.base) == (keys.get(file), bases.get(file))
        }
        if len(kept) == len(bases) == len(last.pages):
            return last
        changed = [(file, base) for file, base in bases.items() if file not in kept]
        numbers, pages = _Numbers(), {}
        for part in _with_read(PageLinks(last.urls, kept), store.root, changed, parallel):
            for file in part.pages:
                links = numbers.packed(map(part.urls.__getitem__, part.of(file)))
                pages[file] = _Page(keys[file], bases[file], links)
        return PageLinks(list(numbers), pages)

    return store.update(_LINKS, (), refresh)


def _with_read(
    kept: PageLinks, root: str, files: list[tuple[str, str]], parallel: bool
) -> Iterator[PageLinks]:
    yield kept
    batches = [files[start : start + _BATCH] for start in range(0, len(files), _BATCH)]
    read, spread = partial(_read_batch, root), parallel and len(files) >= _WORTH_PROCESSES
    with progress("Reading links", len(files), "page") as advance:
        for part in in_processes(read, batches) if spread else map(read, batches):
            yield part
            advance(len(part.pages))


def _read_batch(root: str, files: list[tuple[str, str]]) -> PageLinks:
    numbers = _Numbers()
    pages = {
        file: _Page(0, base, numbers.packed(_absolute(_hrefs(root, file), base)))
        for file, base in files
    }
    return PageLinks(list(numbers), pages)


def _hrefs(root: str, file: str) -> set[str]:
    return {href.partition("#")[0].strip() for href in anchors_of(root, file)}


def _absolute(hrefs: set[str], base: str) -> Iterator[str]:
    """Join links to their base. `urljoin` would take a minute for the links of a large site."""
    origin = origin_in(base)
    page = base.partition("?")[0]
    folder = page[: page.rindex("/") + 1]
    for href in hrefs:
        if href.startswith("/"):
            yield origin.partition("//")[0] + href if href.startswith("//") else origin + href
        elif ":" in href and href.partition(":")[0].isalpha():
            if href[:4].lower() == "http":
                yield href
        elif href.startswith("?"):
            yield page + href
        elif href:
            start, rest = folder, href.removeprefix("./")
            while rest.startswith("../"):
                start, rest = start[: start.rfind("/", len(origin), -1) + 1] or start, rest[3:]
            yield start + rest
