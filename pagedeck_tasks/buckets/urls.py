"""Finds out whether two buckets have a page at the same URL, from hashes of their URLs.

Locales are compared one at a time, since a set of every URL is slow and takes much memory.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import stringzilla

from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.model import Listings
from pagedeck_tasks.plan.blobs import Blob, Blobs


class UrlHashes(NamedTuple):
    """A hash of each page's URL in one bucket, whether the page is listed or not."""

    blob: Blob
    spans: list[tuple[str, int, int]]
    """Each locale's base URL, and where its hashes start and end."""


def hash_urls(config: Config, listings: Listings, blobs: Blobs, has_keys: bool) -> UrlHashes:
    """A routing rule finds a page with or without its last slash, so then that is ignored."""
    hashes, spans = array("Q"), []
    bases = sorted({locale.base_url for locale in config.locales.values()})
    # Without keys, equal paths are in one bucket, and only nested prefixes can give equal URLs.
    if not (has_keys or config.rules or any(map(str.startswith, bases[1:], bases))):
        listings = {}
    for code, own in listings.items():
        base_url, start = config.locales[code].base_url, len(hashes)
        urls: Iterable[str] = map(base_url.__add__, chain(own.paths.values(), own.omissions))
        if config.rules:
            urls = (url.replace("/?", "?").rstrip("/") for url in urls)
        hashes.extend(map(stringzilla.hash, urls))
        spans.append((base_url, start, len(hashes)))
    return UrlHashes(blobs.put(hashes.tobytes()), spans)


def has_repeats(new: list[UrlHashes], known: list[UrlHashes], blobs: Blobs) -> bool:
    """The `known` buckets have been compared with each other before."""
    fresh, old = _by_base_url(new, blobs), _by_base_url(known, blobs)
    for base_url, runs in fresh.items():
        urls = set(chain.from_iterable(runs))
        if len(urls) < sum(map(len, runs)):
            return True
        if not all(map(urls.isdisjoint, _overlapping(base_url, fresh, old))):
            return True
    return False


_Runs = dict[str, list[memoryview]]


def _by_base_url(buckets: list[UrlHashes], blobs: Blobs) -> _Runs:
    runs: _Runs = defaultdict(list)
    for blob, spans in buckets:
        hashes = memoryview(blobs.get(blob)).cast("Q")
        for base_url, start, end in spans:
            runs[base_url].append(hashes[start:end])
    return runs


def _overlapping(base_url: str, fresh: _Runs, old: _Runs) -> Iterator[memoryview]:
    """Yield the other hashes that may be of a URL under this base, each pair of new ones once."""
    for other, runs in fresh.items():
        if other != base_url and other.startswith(base_url):
            yield from runs
    for other, runs in old.items():
        if other.startswith(base_url) or base_url.startswith(other):
            yield from runs
