"""The state that sitemap files hold. Bytes that two such states share are not parsed."""

import sys
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import compress
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import Diagnostic, printable
from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.base.urls import are_exact, exact_url, stem
from pagedeck_tasks.base.workers import in_threads
from pagedeck_tasks.config.model import Config, Locale, file_in, is_news_file, locale_in, shard_in
from pagedeck_tasks.plan import xml
from pagedeck_tasks.plan.plan import Plan, Shard, render
from pagedeck_tasks.protocol.kinds import Kind, UnreadableFile
from pagedeck_tasks.read.crawl import Document
from pagedeck_tasks.read.parser import Parser, RawEntry
from pagedeck_tasks.sources.sources import Sources
from pagedeck_tasks.state.delta import Delta
from pagedeck_tasks.state.model import Entries, Entry, State, links_text, merged
from pagedeck_tasks.state.snapshot import SnapshotState

_CACHED_LINK_SETS = 20_000
_DEEPEST_MOUNT = 5
_SAMPLE = 2000


class FileState(State):
    def __init__(self) -> None:
        self.unread: list[Diagnostic] = []
        """The files that could not be read in full, so far."""
        self._marks: dict[Document, str] = {}

    @classmethod
    def of_plan(cls, plan: Plan, codes: Iterable[str]) -> "FileState":
        """Return the files that a build would write."""

        def rendered(shard: Shard) -> Document:
            return Document.rendered(shard.name, shard.size, lambda: b"".join(render(shard)))

        state = cls()
        for shard in (shard for code in codes for shard in plan.shards[code]):
            state.add(rendered(shard), shard.name)
        return state

    @classmethod
    def on_disk(cls, config: Config, names: dict[str, list[str]]) -> "FileState":
        """Return the files with these names in their trees, by locale."""
        state = cls()
        for code, own in names.items():
            for name in own:
                file = file_in(config.locales[code].folder, name)
                state.add(Document.on_disk(file, config.at(file)), name)
        return state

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

    @property
    def documents(self) -> list[Document]:
        return list(self._marks)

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

    def differing(self, other: State) -> tuple[Entries, Entries]:
        if not isinstance(other, FileState):
            return super().differing(other)
        equal = self._equal_documents(other)
        ours, theirs = ([d for d in each._marks if d not in equal] for each in (self, other))
        their_hashes: set[int] = set()
        new = merged(other._parse(theirs, self._hashes(ours), their_hashes))
        old = merged(self._parse(ours, their_hashes, set()))
        # Another tool may list a URL twice, and so also in an entry that was not parsed.
        for entries, known, state in ((old, new, other), (new, old, self)):
            if not state.is_ours:
                for url in state.find(entries.keys() - known.keys()):
                    del entries[url]
        return old, new

    def _equal_documents(self, other: "FileState") -> set[Document]:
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
        parser, link_sets = Parser(memory=16 << 20), _LinkTexts()
        # The same shard of each locale has the same links, which are then parsed once.
        for document in sorted(documents, key=lambda each: shard_in(self._marks[each])):
            with self.reading(document.name):
                start, texts, end = _split(document.data())
                seen.update(map(hash, texts))
                wanted = (text for text in texts if hash(text) not in skipped)
                is_index, entries = parser.parse(b"<url>".join([start, *wanted]) + end)
                if is_index:
                    raise UnreadableFile(Kind.NESTED_INDEX)
                code = locale_in(self._marks[document]) or ""
                for entry in entries:
                    yield _listed(entry, code, document.name, link_sets[entry.links])


def in_site(files: Delta, sources: Sources, state: SnapshotState) -> Delta:
    """Turn a delta of sitemap files into one of the site's pages, as another store would give it.

    Files show no path, key or fallback copy, and origin, base and prefix may all have changed
    since. So those are guessed here.
    """
    config, locales, urls = sources.config, sources.locales, defaultdict(list)
    for url, entry in files.old.items():
        urls[locales.code_of(url, entry.locale)].append(url)
    depths = {c: _old_depth(files, state, e, urls[c]) for c, e in config.locales.items() if urls[c]}

    def placed(url: str, code: str) -> tuple[str, str]:
        """Return an old URL's present form, and its path."""
        if code not in config.locales:
            return url, ""
        base_url = config.locales[code].base_url
        if depths.get(code) is None:
            return url, _below(url, base_url.count("/") - 2)
        path = _below(url, depths[code] or 0)
        return base_url + path, path

    @cache
    def versions(links: str) -> tuple[dict[str, tuple[str, str]], str]:
        tags = {
            tag: url for tag, url in Entry(links=links).links_by_tag.items() if tag != X_DEFAULT
        }
        codes = {tag: locales.code_of(url, tag) for tag, url in tags.items()}
        by_code = {codes[tag]: (placed(url, codes[tag])[1], url) for tag, url in tags.items()}
        return by_code, links_text((tag, placed(url, codes[tag])[0]) for tag, url in tags.items())

    def is_copy(url: str, code: str, path: str) -> bool:
        """A fallback copy has its original's path and date."""
        entry, chain = files.old[url], config.locales[code].fallbacks
        by_code = versions(entry.links)[0]
        for its_path, its_url in filter(None, map(by_code.get, chain)):
            if (its_path or "/") == (path or "/"):
                return (
                    files.old.get(its_url) or files.new.get(url) or entry
                ).lastmod == entry.lastmod
        return False

    old = Entries()
    for code, own in urls.items():
        for url in own:
            entry, (now, path) = files.old[url], placed(url, code)
            is_fallback = code in config.locales and is_copy(url, code, path)
            links = versions(entry.links)[1] if len(versions(entry.links)[0]) > 1 else ""
            values = {"locale": code, "path": path, "links": links, "key": links or now}
            old[now] = entry._replace(**values, is_fallback=is_fallback)  # type: ignore[arg-type]
    new = state.find(old.keys() | files.new.keys())
    return Delta(files.before, old, new, sources.successor)


def _old_depth(files: Delta, state: SnapshotState, locale: Locale, urls: list[str]) -> int | None:
    """Return how many folders a locale's old base URL had, or None if it has not moved."""
    present, paths = locale.base_url, list(state.dates(locale.code))
    # An address that is in both states shows that the locale has not moved.
    if not paths or any(present + p in files.old or present + p not in files.new for p in paths):
        return None
    stems = set(map(stem, paths))
    return max(
        [present.count("/") - 2, *range(_DEEPEST_MOUNT)],
        key=lambda depth: len({stem(_below(url, depth)) for url in urls[:_SAMPLE]} & stems),
    )


def _below(url: str, depth: int) -> str:
    """Return a URL's path without its first folders."""
    parts = url.split("/", depth + 3)
    return f"/{parts[-1]}" if len(parts) > depth + 3 else ""


class _LinkTexts(dict[tuple[str, ...], str]):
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


class _Cut(NamedTuple):
    start: bytes
    entries: list[bytes]
    end: bytes


def _split(data: bytes) -> _Cut:
    """Cut a urlset into its entries. A file that cannot safely be cut is all `start`."""
    start, *entries = data.split(b"<url>")
    if not entries or data.find(b"<!--", len(start)) >= 0 or b"</urlset" not in entries[-1]:
        return _Cut(data, [], b"")
    entries[-1], tag, end = entries[-1].rpartition(b"</urlset")
    if not all(each.rstrip().endswith(b"</url>") for each in entries):
        return _Cut(data, [], b"")
    return _Cut(start, entries, tag + end)
