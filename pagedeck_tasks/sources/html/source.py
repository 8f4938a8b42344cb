"""Reads the trees' HTML as a source of pages."""

import os
from array import array
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from blake3 import blake3

from pagedeck_tasks.base.diagnostics import os_errors
from pagedeck_tasks.base.files import read_file
from pagedeck_tasks.base.store import Cache, Store
from pagedeck_tasks.base.workers import gc_disabled
from pagedeck_tasks.config.model import Config, Tree, is_history_file, locale_in
from pagedeck_tasks.sources.html.walk import Walk, walk_tree

if TYPE_CHECKING:
    from pagedeck_tasks.pages.model import Pages
    from pagedeck_tasks.pages.rules import HostRules
    from pagedeck_tasks.sources.html.files import HtmlFiles
    from pagedeck_tasks.sources.html.scan import Scan
    from pagedeck_tasks.sources.html.tags import PageTags


T = TypeVar("T")

_last: dict[str, tuple[object, Any]] = {}


def reuse(name: str, inputs: object, compute: Callable[[], T]) -> T:
    """Return `compute()`, or the last result under this name if that was for equal `inputs`.

    The tasks of one run share results this way. Another task may change the trees between two of
    ours, so each of ours lists them again.
    """
    last = _last.pop(name, None)
    if last is None or last[0] != inputs:
        # The old result is released first, since it may be large.
        del last
        last = inputs, compute()
    _last[name] = last
    value: T = last[1]
    return value


class _Digests(NamedTuple):
    built: str
    """Covers the pages without their managed tags."""
    managed: str


_DIGESTS = Cache("html-digest", _Digests, version=3)


class HtmlSource:
    """Lists the trees once. Files that change afterwards are seen by the next task."""

    def __init__(
        self,
        config: Config,
        store: Store,
        hosts: Callable[[], "dict[Tree, HostRules]"],
        parallel: bool,
        scope: Callable[[], object],
    ) -> None:
        """`scope` identifies the run and the hosts' rules. Results are shared only within it."""
        self._config, self._store, self._hosts = config, store, hosts
        self._parallel, self._scope = parallel, scope
        self.known: dict[str, PageTags] = {}
        """A caller that has read some files already can put their tags here."""

    @cached_property
    def walks(self) -> dict[Tree, Walk]:
        walks = {}
        for tree in self._config.trees:
            with os_errors("read", tree.folder):
                walks[tree] = walk_tree(self._config, tree)
        return walks

    @cached_property
    def files(self) -> "HtmlFiles":
        tags, hashes = self._scan
        if self.known:
            return self._placed(self.known | tags)
        inputs = self._scope(), self._config, self.names_digest, hashes
        html = reuse("files", inputs, lambda: self._placed(tags))
        # Only the managed tags can differ, and they have no effect on a file's place in the site.
        for built in html.files:
            built.tags = tags.get(built.file, built.tags)
        return html

    @gc_disabled()
    def read(self) -> dict[str, "Pages"]:
        from pagedeck_tasks.sources.html.pages import pages_of

        html = self.files if self._config.reads_html else self._placed({})
        return reuse("pages", html, lambda: pages_of(html, self.walks))

    @cached_property
    def _scan(self) -> "Scan":
        from pagedeck_tasks.sources.html.scan import scan

        stat_keys = {
            tree.file(name): key
            for tree, walk in self.walks.items()
            for name, key in walk.stat_keys.items()
        }
        unread = {file: key for file, key in stat_keys.items() if file not in self.known}
        read = partial(scan, self._config, self._store, unread, self._parallel)
        if not all(unread.values()):
            return read()
        return reuse("scan", (self._scope(), self._config, self._store, [*unread.items()]), read)

    def _placed(self, tags: dict[str, "PageTags"]) -> "HtmlFiles":
        """Place these HTML files, and all documents, in the site."""
        from pagedeck_tasks.sources.html.files import HtmlFiles

        by_tree: dict[Tree, dict[str, PageTags | None]] = {}
        for tree, walk in self.walks.items():
            by_tree[tree] = dict.fromkeys(self._not_ours(tree) if self._config.documents else ())
            by_tree[tree] |= {name: tags[tree.file(name)] for name in walk.stat_keys if tags}
        aliases = [tree.file(name) for tree, walk in self.walks.items() for name in walk.aliases]
        return HtmlFiles(self._config, by_tree, aliases, self._hosts())

    def _not_ours(self, tree: Tree) -> list[str]:
        """Our own files are not documents, or a second build would differ from the first."""
        config = self._config
        ours = ("robots.txt", config.sitemap.index_name)
        return [
            name
            for name in self.walks[tree].others
            if name not in ours and not (name.endswith((".xml", ".xml.gz")) and locale_in(name))
            if not ("-history." in name and is_history_file(config.sitemap, name))
            if not (name.endswith(".txt") and _is_key_file(config, tree, name))
        ]

    def fingerprint(self) -> str:
        return self._digests.built if self._config.reads_html else self.names_digest

    @cached_property
    def names_digest(self) -> str:
        hasher = blake3()
        for tree, walk in self.walks.items():
            # The same file is another page in another tree, or behind a link to its folder.
            names = *walk.stat_keys, "", *walk.aliases, *self._not_ours(tree), "", *walk.unseen, "/"
            hasher.update(os.fsencode("\0".join(names)))
        return hasher.hexdigest()

    @property
    def content_digest(self) -> str:
        """A digest of the pages as they are served. It depends on their bytes, not their times."""
        return "".join(self._digests)

    @cached_property
    def _digests(self) -> _Digests:
        def compute() -> _Digests:
            built = blake3(array("Q", self._scan.hashes).tobytes())
            managed = blake3(ascii([tags.managed for tags in self._scan.tags.values()]).encode())
            return _Digests(self.names_digest + built.hexdigest(), managed.hexdigest())

        stat_keys = [key for walk in self.walks.values() for key in walk.stat_keys.values()]
        inputs = self.names_digest, blake3(array("q", stat_keys).tobytes()).hexdigest()
        return self._store.memo(_DIGESTS, inputs, compute, lambda _: all(stat_keys))


def _is_key_file(config: Config, tree: Tree, name: str) -> bool:
    """An IndexNow key file holds its own name, whichever key it is for."""
    if config.index_now and name == f"{config.index_now.key}.txt":
        return True
    with os_errors("read", tree.file(name)):
        data = None if "/" in name else read_file(config.at(tree.file(name)), 2 * len(name))
    return bool(data) and os.fsdecode(data or b"").strip() == name.removesuffix(".txt")
