"""Stores the URLs of each sitemap that was read, and detects a URL that is listed twice."""

from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from stringzilla import hash as stable_hash

from pagedeck_tasks.base.store import Cache, Record, Store, encode
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.check.readers import Child, Contents, Reader

_URLS = Record("listed", list[str])
# The version changes if a release of the library computes other hashes.
_HASHES = Record("hashed", list[str], version=stable_hash("https://example.com/" * 9))
_DISJOINT = Cache("disjoint-files", list[str])


def save_urls(store: Store, contents: Contents) -> str:
    """Save a file's URLs and their hashes, and return the name of both records."""
    lists = contents.pages, contents.articles
    urls = encode(_URLS, ["\n".join(each) for each in lists])
    with suppress(OSError):
        store.save_encoded(_URLS.named(urls.digest).name, urls)
        store.save(_HASHES.named(urls.digest), [_hashed(each).tobytes().hex() for each in lists])
    return urls.digest


def prune_urls(store: Store, kept: set[str]) -> None:
    for record in (_URLS, _HASHES):
        store.prune(record.name, kept)


class ListedUrls:
    """The URLs of a site's files. A file whose record is lost is read again."""

    def __init__(self, store: Store, names: dict[Child, str]) -> None:
        """`names` maps each file to the name that `save_urls` returned."""
        self._store, self._names = store, names

    def of(self, child: Child) -> list[list[str]]:
        """Return the URLs of a file's pages, and those of its news articles."""
        if texts := self._store.load(_URLS.named(self._names[child])):
            return [text.splitlines() for text in texts]
        return self._read_again(child)

    def count_if_unique(self) -> int | None:
        """Return the number of URLs, or None if one may be repeated.

        Only files with new URLs are compared with the others. An article may also be a page.
        """
        count = None

        def refresh(disjoint: list[str] | None) -> list[str]:
            nonlocal count
            # Of two files with the same URLs, only the first counts as known.
            known, old, new = set(disjoint or ()), list[Child](), list[Child]()
            for child, name in self._names.items():
                (old if name in known else new).append(child)
                known.discard(name)
            count = self._count(old, new)
            return [self._names[child] for child in (old if count is None else self._names)]

        self._store.update(_DISJOINT, (), refresh)
        return count

    def _count(self, old: list[Child], new: list[Child]) -> int | None:
        """Count by hashes. Two URLs with the same hash only cause a closer look."""
        new_pages, pages, articles = set[int](), list["array[int]"](), list[int]()
        for own_pages, own_articles in self._hashes(new):
            new_pages.update(own_pages)
            pages.append(own_pages)
            articles += own_articles
        if len(new_pages) < sum(map(len, pages)):
            return None
        for own_pages, own_articles in self._hashes(old):
            if new_pages and not new_pages.isdisjoint(own_pages):
                return None
            pages.append(own_pages)
            articles += own_articles
        if len(only_articles := set(articles)) < len(articles):
            return None
        if only_articles:
            only_articles.difference_update(chain.from_iterable(pages))
        return sum(map(len, pages)) + len(only_articles)

    def _hashes(self, children: list[Child]) -> Iterator[list["array[int]"]]:
        for child in children:
            if texts := self._store.load(_HASHES.named(self._names[child])):
                yield [array("Q", bytes.fromhex(text)) for text in texts]
            else:
                yield list(map(_hashed, self._read_again(child)))

    def _read_again(self, child: Child) -> list[list[str]]:
        contents = Reader().read(child, Findings())
        save_urls(self._store, contents)
        return [contents.pages, contents.articles]


def _hashed(urls: Iterable[str]) -> "array[int]":
    return array("Q", map(stable_hash, urls))
