"""Finds the sitemaps in a folder or on a host."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING

from pagedeck_tasks.base.blobs import Blobs
from pagedeck_tasks.base.diagnostics import InputError, os_errors
from pagedeck_tasks.base.files import read_file
from pagedeck_tasks.base.urls import bare_host, exact_url, file_name_of, origin_in, stem
from pagedeck_tasks.config.model import Config, Tree
from pagedeck_tasks.network.options import read_url
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import Kind, UnreadableFile
from pagedeck_tasks.protocol.robots import READ_BYTES, RobotsTxt
from pagedeck_tasks.read.crawl import Document, is_sitemap
from pagedeck_tasks.read.parser import Parser
from pagedeck_tasks.state.dating import credible_dates
from pagedeck_tasks.state.files import FileState
from pagedeck_tasks.state.history import Deployed

if TYPE_CHECKING:
    from pagedeck_tasks.network.server import Servers


USUAL_NAMES = ("sitemap.xml", "sitemap_index.xml", "sitemap-index.xml")
_HTTPS_NAMESPACE = re.compile(
    rb"(xmlns[\w:]*\s*=\s*[\"']http)s(?=://www\.(?:sitemaps\.org|w3\.org|google\.com)/)"
)

# Endings are listed because a base such as `/chart.js` only looks like a file.
_FILE = re.compile(
    r"(?:\.(?:xml|gz|txt|rss|atom|php|as[hp]x?|axd|jsp|cfm|cgi|html?)|/sitemap[^/]*"
    r"|/(?:sitemaps?|feed|rss|atom)/?)$",
    re.IGNORECASE,
)


def names_a_file(url: str) -> bool:
    """Distinguish the URL of one sitemap, such as `/sitemap.php` or `/feed/`, from a site's."""
    return "?" in url or bool(_FILE.search("/" + "".join(url.split("/", 3)[3:])))


_SITEMAP_NAME = re.compile(r"(?:^|[._-])sitemap.*\.xml(?:\.gz)?$|^sitemap\.txt$")


class Discovery:
    """Collects files in `state`. Only indexes are parsed for that."""

    def __init__(self, skipped: Collection[str] = ()) -> None:
        """An index may name the `skipped` URLs, which do not belong to the state."""
        self.state = FileState()
        self.entry_points: list[str] = []
        """The files that no index names, so that crawlers must be given their addresses."""
        self.comments = b""
        """The start of each index, where this product leaves its marks."""
        self._skipped = skipped
        self._added: set[str] = set()

    def add_path(self, path: str) -> None:
        if os.path.isdir(path):
            with os_errors("read", path):
                self.add_folder(path)
        elif os.path.exists(path):
            self.add_file(path, os.path.dirname(path))
        else:
            remedy = "Give one that holds sitemaps."
            raise InputError(path, "is not a folder, file or URL", remedy)

    def add_file(self, path: str, top: str) -> None:
        """Add a sitemap, or the files that an index names within the folder `top`."""
        self.entry_points.append(path)
        with self.state.reading(path):
            children = self._children(Document.on_disk(path, path))
            if children is not None:
                self._added.add(path)
            paths = [_local_path(url, os.path.dirname(path), top) for url in children or ()]
            for each in [path] if children is None else paths:
                self._add(Document.on_disk(each, each))

    def add_folder(self, top: str) -> None:
        """Add the indexes, what robots.txt names, and sitemaps that have no index above them."""
        starts = {}
        for path in sitemaps_in(top):
            with self.state.reading(path):
                starts[path] = Document.on_disk(path, path).start()
        indexes = [path for path, start in starts.items() if b"sitemapindex" in start]
        for path in indexes:
            self.add_file(path, top)
        robots = RobotsTxt(read_file(os.path.join(top, "robots.txt"), READ_BYTES) or b"")
        named = [_local_path(url, top, top) for url in robots.sitemaps]
        readable = (path for path in indexes if path in self._added)
        covered = tuple(os.path.join(os.path.dirname(path), "") for path in readable)
        for path in dict.fromkeys([*starts, *filter(os.path.isfile, named)]):
            # A file that is neither kind may be an index that was cut short.
            is_loose = path not in named and path.startswith(covered) and b"urlset" in starts[path]
            if not (is_loose or path in self._added or path in self.entry_points):
                self.add_file(path, top)

    def _add(self, document: Document) -> None:
        if document.name not in self._added:
            self._added.add(document.name)
            with self.state.reading(document.name):
                self.state.add(_in_right_namespace(document))

    def _children(self, document: Document) -> list[str] | None:
        """Return the URLs that an index names, or None if the file is not an index."""
        if b"sitemapindex" not in document.start().replace(b"\0", b""):
            return None
        is_index, entries = Parser().parse(_in_right_namespace(document).data())
        self.comments += document.start()
        urls = [exact_url(entry.loc) or entry.loc for entry in entries]
        return [url for url in urls if url not in self._skipped] if is_index else None


class RemoteDiscovery(Discovery):
    """Also reads from servers, and saves their files in the folder `scratch`."""

    def __init__(self, servers: "Servers", scratch: str, skipped: Collection[str] = ()) -> None:
        super().__init__(skipped)
        self._servers, self._scratch = servers, scratch
        self._copy_at = self._seen_as = ""

    def add(self, place: str) -> None:
        """Add a folder, a file or a URL."""
        if not re.match("https?://", place, re.IGNORECASE):
            self.add_path(place)
        elif names_a_file(url := read_url(place.rpartition("@")[2], place)):
            self._fetch([url])
        else:
            self.add_host(url.rstrip("/"))

    def add_host(self, base_url: str, index: str = "") -> None:
        """Add `index` if it is there, else what robots.txt names, else a file of a usual name."""
        if index and self._fetch([index], optional_under=base_url):
            return
        robots, origin = b"", origin_in(f"{base_url}/")
        with self.state.reading(f"{origin}/robots.txt"):
            robots = self._servers[origin].robots() or b""
        named = RobotsTxt(robots).sitemaps_under(base_url)
        if not self._fetch([url for url in named if url not in (index, *self._skipped)]):
            for url in (f"{base_url}/{name}" for name in USUAL_NAMES):
                if url != index and self._fetch([url], optional_under=base_url):
                    break

    def add_copy(self, base_url: str, index: str, seen_as: str = "") -> None:
        """Add a host that may serve a site made for another, whose index names that other.

        Its URLs are read as if they were under `seen_as`, so that two deployments compare.
        """
        self._copy_at, self._seen_as = base_url, seen_as
        self.add_host(base_url, index)

    def _fetch(self, urls: list[str], optional_under: str = "") -> bool:
        """Fetch sitemaps or indexes of one host, and return whether any of them is there."""
        found = len(self.state.unread)
        for document in list(self._download(urls, optional_under)):
            self.entry_points.append(document.name)
            with self.state.reading(document.name):
                if (children := self._children(document)) is None:
                    self._add(document)
                else:
                    self._add_children(dict.fromkeys(children), origin_in(document.name))
        return len(self.state.unread) > found or any(url in self.entry_points for url in urls)

    def _add_children(self, urls: Iterable[str], origin: str) -> None:
        made_for = origin_in(next(iter(urls), "")) + self._copy_at.removeprefix(origin)
        is_elsewhere = self._seen_as and bare_host(made_for) != bare_host(self._seen_as)
        if self._copy_at:
            urls = [origin + url.removeprefix(origin_in(url)) for url in urls]
        for document in self._download([u for u in urls if u.startswith(f"{origin}/")]):
            with self.state.reading(document.name):
                self._add(document.rebased(made_for, self._seen_as) if is_elsewhere else document)
        for url in (url for url in urls if not url.startswith(f"{origin}/")):
            with self.state.reading(url):
                raise UnreadableFile(Kind.FOREIGN_CHILD, "it is not on the host of its index")

    def _download(self, urls: list[str], optional_under: str = "") -> Iterator[Document]:
        if not urls:
            return
        server = self._servers[origin_in(urls[0])]
        answers = server.get_all(urls, limits.FILE_BYTES, follow=True)
        for url in urls:
            with self.state.reading(url):
                if (answer := next(answers, None)) is None:
                    raise UnreadableFile(Kind.UNREADABLE, "the budget ran out")
                if optional_under and server.is_missing(answer, optional_under):
                    continue
                with (
                    answer.opened() as body,
                    NamedTemporaryFile(dir=self._scratch, delete=False) as copy,
                ):
                    shutil.copyfileobj(body.stream, copy, limits.MIB)
                yield Document.on_disk(url, copy.name)


def _in_right_namespace(document: Document) -> Document:
    """Many templates write `https://` in a namespace. An audit reports it, but the data is good."""
    if not _HTTPS_NAMESPACE.search(document.start()):
        return document
    name, size, read = document.name, document.size, document.data
    return Document.rendered(name, size, lambda: _HTTPS_NAMESPACE.sub(rb"\1", read()))


def built_files(config: Config, trees: Iterable[Tree]) -> FileState:
    discovery = Discovery(config.sitemap.external)
    for tree in trees:
        index = os.path.relpath(config.at(tree.file(config.sitemap.index_name)))
        discovery.add_file(index, tree.folder)
    return discovery.state


def sitemaps_in(top: str) -> Iterator[str]:
    """Yield every file below a folder that has a sitemap's name or start."""
    for folder, inner, names in os.walk(top):
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        for name in sorted(name for name in names if name.endswith((".xml", ".xml.gz", ".txt"))):
            path = os.path.join(folder, name)
            if os.path.isfile(path) and (_SITEMAP_NAME.search(name) or is_sitemap(path)):
                yield path


def _local_path(url: str, beside: str, top: str) -> str:
    """The base URL is not known, so the longest ending of the URL that is a file is taken."""
    path = re.sub(r"^\w+://[^/]*", "", url.partition("?")[0])
    parts = [part for part in file_name_of(path).split("/") if part not in ("", "..")]
    paths = (
        os.path.join(folder, *parts[at:]) for at in range(len(parts)) for folder in (beside, top)
    )
    return next(filter(os.path.isfile, paths), os.path.join(beside, *parts))


def live_files(deployed: Deployed, folder: str, blobs: Blobs) -> FileState:
    """Return the deployed sitemaps of a tree that has no history."""
    state = FileState()
    for name, blob in deployed.sitemaps.get(folder, {}).items():
        state.add(Document.rendered(name, len(blobs.get(blob)), partial(blobs.get, blob)))
    return state


def live_dates(config: Config, deployed: Deployed, blobs: Blobs) -> dict[str, str]:
    """Return the live sitemaps' credible dates, by the stems of this build's URLs."""
    found = {}
    for tree in config.trees:
        state = live_files(deployed, tree.folder, blobs)
        entries = {url: entry for url, entry in state.entries().items() if exact_url(url)}
        hosts = Counter(map(bare_host, entries))
        # A preview reads the sitemaps of another host.
        host = max(hosts, key=lambda h: (h == bare_host(tree.origin), hosts[h]), default="")
        for url, date in credible_dates(entries, state.is_ours)[0].items():
            if bare_host(url) == host:
                found[stem(tree.origin + url.removeprefix(origin_in(url)))] = date
    return found
