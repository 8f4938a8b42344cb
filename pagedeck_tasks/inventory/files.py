"""The inventory of sitemap files. Bytes that two inventories share are not parsed."""

import sys
from collections.abc import Collection, Container, Iterable, Iterator
from contextlib import contextmanager
from itertools import compress
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.base.text import printable
from pagedeck_tasks.base.urls import are_exact, exact_url
from pagedeck_tasks.base.workers import in_threads
from pagedeck_tasks.config.model import is_news_file, locale_in, shard_in
from pagedeck_tasks.inventory.inventory import Entries, Entry, Inventory, links_text, merged
from pagedeck_tasks.plan import xml
from pagedeck_tasks.plan.plan import Plan
from pagedeck_tasks.plan.shards import Shard, render
from pagedeck_tasks.protocol.kinds import Kind, UnreadableFile
from pagedeck_tasks.read.crawl import Document
from pagedeck_tasks.read.parser import Parser, RawEntry

_CACHED_LINK_SETS = 20_000


class FileInventory(Inventory):
    def __init__(self) -> None:
        self.unread: list[Diagnostic] = []
        """The files that could not be read in full, so far."""
        self._marks: dict[Document, str] = {}

    @classmethod
    def of_plan(cls, plan: Plan) -> "FileInventory":
        """Return the files that a build would write."""

        def rendered(shard: Shard) -> Document:
            return Document.rendered(shard.name, shard.size, lambda: b"".join(render(shard)))

        inventory = cls()
        for shard in (shard for shards in plan.shards.values() for shard in shards):
            inventory.add(rendered(shard), shard.name)
        return inventory

    def add(self, document: Document, mark: str | None = None) -> None:
        with self.reading(document.name):
            mark = document.mark() if mark is None else mark
            # Our news sitemaps only repeat entries of the others.
            if not is_news_file(mark):
                self._marks[document] = mark
                self.is_ours = self.is_ours and bool(mark)

    @contextmanager
    def reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except UnreadableFile as error:
            cause = ": ".join(filter(None, [error.finding.kind, error.finding.problem]))
            remedy = "Fix this error first: the URLs in that file would count as removed."
            fault = Diagnostic(
                printable(name),
                f"was not read in full ({printable(cause)})",
                remedy,
                error.finding.kind,
            )
            if fault not in self.unread:
                self.unread.append(fault)

    def __bool__(self) -> bool:
        return bool(self._marks)

    def __iter__(self) -> Iterator[tuple[str, Entry]]:
        return self._parse(self._marks, (), set())

    def images(self) -> Iterator[tuple[str, str]]:
        """Yield each entry's URL with each of its images, of which `Entry` has only a hash."""
        for document in self._marks:
            with self.reading(document.name):
                for entry in Parser().parse(document.data())[1]:
                    own = (dict(fields) for kind, fields in entry.media if kind == "image")
                    yield from ((entry.loc, each["loc"]) for each in own if each.get("loc"))

    def find(self, urls: Collection[str]) -> Entries:
        if len(urls) != 1 or not self.is_ours:
            return super().find(urls)
        # Our own files spell each URL in one way, so a search shows which are worth parsing.
        text, holding = xml.escape(*urls).encode(), []
        for document in self._marks:
            with self.reading(document.name):
                holding += [document] if b">%s<" % text in document.data() else []
        return merged(each for each in self._parse(holding, (), set()) if each[0] in urls)

    def differing(self, other: Inventory, losses_only: bool) -> tuple[Entries, Entries]:
        if not isinstance(other, FileInventory):
            return super().differing(other, losses_only)
        equal = self._equal_documents(other)
        ours, theirs = ([d for d in each._marks if d not in equal] for each in (self, other))
        their_hashes: set[int] = set()
        new = merged(other._parse(theirs, self._hashes(ours), their_hashes))
        old = merged(self._parse(ours, their_hashes, set()))
        # Another tool may list a URL twice, and so also in an entry that was not parsed.
        for entries, known, inventory in ((old, new, other), (new, old, self)):
            if not inventory.is_ours:
                for url in inventory.find(entries.keys() - known.keys()):
                    del entries[url]
        return old, new

    def _equal_documents(self, other: "FileInventory") -> set[Document]:
        def by_name_and_size(marks: dict[Document, str]) -> dict[object, Document]:
            return {(mark or d.name.rpartition("/")[2], d.size): d for d, mark in marks.items()}

        def are_equal(pair: tuple[Document, Document]) -> bool:
            with self.reading(pair[0].name):
                return pair[0].equals(pair[1])
            return False

        ours, theirs = by_name_and_size(self._marks), by_name_and_size(other._marks)
        pairs = [(ours[key], theirs[key]) for key in ours.keys() & theirs.keys()]
        equal = compress(pairs, in_threads("Comparing", are_equal, pairs))
        return {document for pair in equal for document in pair}

    def _hashes(self, documents: Iterable[Document]) -> set[int]:
        found: set[int] = set()
        for document in documents:
            with self.reading(document.name):
                found.update(map(hash, _split(document.data()).entries))
        return found

    def _parse(
        self, documents: Iterable[Document], skipped: Container[int], seen: set[int]
    ) -> Iterator[tuple[str, Entry]]:
        """Parse the entries whose hashes are not `skipped`, and add the hashes of all to `seen`."""
        parser, link_sets = Parser(memory=16 << 20), _LinkSets()
        # The same shard of each locale has the same links, which are then parsed once.
        for document in sorted(documents, key=lambda each: shard_in(self._marks[each])):
            with self.reading(document.name):
                start, pieces, end = _split(document.data())
                seen.update(map(hash, pieces))
                wanted = (piece for piece in pieces if hash(piece) not in skipped)
                is_index, entries = parser.parse(b"<url>".join([start, *wanted]) + end)
                if is_index:
                    raise UnreadableFile(Kind.NESTED_INDEX)
                code = locale_in(self._marks[document]) or ""
                for entry in entries:
                    yield _listed(entry, code, document.name, link_sets[entry.links])


class _LinkSets(dict[tuple[str, ...], str]):
    def __missing__(self, links: tuple[str, ...]) -> str:
        if len(self) > _CACHED_LINK_SETS:
            self.clear()
        hrefs = links[1::2]
        urls = hrefs if are_exact(hrefs) else [exact_url(h) or printable(h) for h in hrefs]
        text = self[links] = sys.intern(links_text(zip(links[::2], urls, strict=True)))
        return text


def _listed(entry: RawEntry, code: str, file: str, links: str) -> tuple[str, Entry]:
    loc = entry.loc
    url = sys.intern(loc if are_exact([loc]) else exact_url(loc) or loc)
    if not code:
        written = zip(entry.links[::2], entry.links[1::2], strict=True)
        code = sys.intern(next((t for t, href in written if href == loc and t != X_DEFAULT), ""))
    listed = Entry(code, file, sys.intern(entry.lastmod or ""), links)
    if not entry.media:
        return url, listed
    images, videos, news = (
        tuple(fields for kind, fields in entry.media if kind == name)
        for name in ("image", "video", "news")
    )
    return url, listed._replace(
        images=hash(images) if images else 0,
        videos=hash(videos) if videos else 0,
        publication=dict(news[0]).get("name", "") if news else "",
    )


class _Pieces(NamedTuple):
    start: bytes
    entries: list[bytes]
    end: bytes


def _split(data: bytes) -> _Pieces:
    """Cut a urlset into its entries. A file that cannot safely be cut is all `start`."""
    start, *entries = data.split(b"<url>")
    if not entries or data.find(b"<!--", len(start)) >= 0 or b"</urlset" not in entries[-1]:
        return _Pieces(data, [], b"")
    entries[-1], tag, end = entries[-1].rpartition(b"</urlset")
    if not all(each.rstrip().endswith(b"</url>") for each in entries):
        return _Pieces(data, [], b"")
    return _Pieces(start, entries, tag + end)
