"""Reads the trees' HTML as a source of pages."""

import os
from array import array
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from blake3 import blake3

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, os_errors
from pagedeck_tasks.base.files import read_file
from pagedeck_tasks.base.store import Cache, Store
from pagedeck_tasks.base.workers import gc_disabled
from pagedeck_tasks.config.model import Config, Tree, is_history_file, locale_in
from pagedeck_tasks.sources.html.walk import Walk, walk_tree

if TYPE_CHECKING:
    from pagedeck_tasks.pages.model import Pages
    from pagedeck_tasks.pages.rules import HostRules
    from pagedeck_tasks.pages.template import Items, Template
    from pagedeck_tasks.sources.html.files import HtmlFile, HtmlFiles
    from pagedeck_tasks.sources.html.scan import Scan
    from pagedeck_tasks.sources.html.tags import PageTags, ReadOptions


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
        self._scope = scope
        self._config = config
        self._store = store
        self.known: dict[str, PageTags] = {}
        """A caller that has read some files already can put their tags here."""
        self._hosts = hosts
        self._parallel = parallel

    @cached_property
    def walks(self) -> dict[Tree, Walk]:
        walks = {}
        for tree in self._config.trees:
            with os_errors("read", tree.folder):
                walks[tree] = walk_tree(self._config, tree)
        return walks

    @cached_property
    def files(self) -> "HtmlFiles":
        if self.known:
            return self._placed(self.known | self._scan.tags)
        tags = self._scan.tags
        html = reuse("files", self._built_inputs, lambda: self._placed(tags))
        # Only the managed tags can differ, and they have no effect on a file's place in the site.
        for built in html.files:
            built.tags = tags.get(built.file, built.tags)
        return html

    @property
    def _built_inputs(self) -> object:
        return self._scope(), self._config, self.names_digest, self._scan.hashes

    @cached_property
    def _options(self) -> "ReadOptions":
        from pagedeck_tasks.sources.html.tags import ReadOptions
        from pagedeck_tasks.sources.html.targets import tree_urls

        config, sitemap = self._config, self._config.sitemap
        if not (config.has_sitemap and config.reads_html):
            return ReadOptions()
        return ReadOptions(
            dates=bool(sitemap.lastmod),
            content=config.reads_content,
            selector=sitemap.content_selector,
            date_selector=sitemap.date_selector,
            images=sitemap.media.images,
            videos=sitemap.media.videos,
            news=bool(sitemap.media.news),
            trees=tree_urls(config) if config.reads_content else (),
        )

    @cached_property
    def _scan(self) -> "Scan":
        from pagedeck_tasks.sources.html.scan import scan

        options = self._options
        stat_keys = {
            tree.file(name): key
            for tree, walk in self.walks.items()
            for name, key in walk.stat_keys.items()
        }
        unread = {file: key for file, key in stat_keys.items() if file not in self.known}
        read = partial(scan, self._store, unread, options, self._parallel)
        if not all(unread.values()):
            return read()
        return reuse("scan", (self._scope(), self._store, list(unread.items()), options), read)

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
            names = [
                *walk.stat_keys,
                "",
                *walk.aliases,
                *self._not_ours(tree),
                "",
                *walk.unseen,
                "/",
            ]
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

    @gc_disabled()
    def read(self, declared: bool) -> dict[str, "Pages"]:
        from pagedeck_tasks.sources.html.files import refuse_unsettled_addresses
        from pagedeck_tasks.sources.html.media import ImageFiles, PageMedia
        from pagedeck_tasks.sources.html.pages import pages_of

        def media_of(html: "HtmlFiles") -> PageMedia:
            return PageMedia(html, ImageFiles(self._config, self.walks, self._hosts()))

        if not self._config.reads_html:
            documents = self._placed({})
            return pages_of(documents, media_of(documents), None)
        folders = " or ".join(tree.folder for tree in self.walks)
        if not any(walk.stat_keys for walk in self.walks.values()):
            remedy = (
                "Build the site first, correct `build.outDir`, or give a table in `build.routes`."
            )
            raise InputError(Diagnostic(folders, "holds no HTML", remedy))
        if not any(built.locale for built in self.files.files):
            remedy = 'Correct the locales\' `prefix`; the one at the root needs prefix = "".'
            raise InputError(Diagnostic(folders, "holds no HTML under any locale's prefix", remedy))
        refuse_unsettled_addresses(self.files)
        media = reuse("media", self.files, lambda: media_of(self.files))
        pages = pages_of(self.files, media, datetime.now(UTC) if declared else None)
        if self._options.content:
            for code, template in reuse("templates", self.files, self._templates).items():
                pages[code].template, pages[code].digests = template, template.digests
        self._check_selector(pages)
        self._note_damaged(pages)
        return pages

    def _templates(self) -> dict[str, "Template"]:
        from pagedeck_tasks.pages.template import Template

        files: dict[str, dict[str, HtmlFile]] = {code: {} for code in self._config.locales}
        for built in self.files.files:
            if built.locale and built.tags.items and not built.omit:
                files[built.locale.code][built.path] = built
        return {
            code: Template({p: own[p].tags.items for p in own}, partial(self._items, own))
            for code, own in files.items()
        }

    def _items(self, files: dict[str, "HtmlFile"], path: str) -> "Items[str]":
        from pagedeck_tasks.sources.html.scan import read_page
        from pagedeck_tasks.sources.html.tags import read_items

        file = files[path].file
        return read_items(read_page(self._config.root, file), self._options, file)

    def _note_damaged(self, pages: dict[str, "Pages"]) -> None:
        from pagedeck_tasks.pages.model import Omit
        from pagedeck_tasks.pages.rules import Exclusions
        from pagedeck_tasks.protocol.kinds import Kind

        exclusions = Exclusions(self._config)
        for built in self.files.files:
            locale = built.locale if built.omit is Omit.DAMAGED else None
            if locale and not exclusions.omission(locale, built.path):
                problem = f"it is {Omit.DAMAGED.value}, so its page is not listed"
                pages[locale.code].findings.append(
                    Diagnostic(built.file, problem, kind=Kind.CUT_SHORT)
                )

    def _check_selector(self, pages: dict[str, "Pages"]) -> None:
        sitemap = self._config.sitemap
        selector = sitemap.lastmod == "content" and sitemap.content_selector
        if selector and not any(each.digests for each in pages.values()):
            place = f"{self._config.file}, build.sitemap.contentSelector"
            remedy = "Name the element that holds a page's own text, or remove the setting."
            raise InputError(Diagnostic(place, f"{selector!r} matches nothing in any page", remedy))


def _is_key_file(config: Config, tree: Tree, name: str) -> bool:
    """An IndexNow key file holds its own name, whichever key it is for."""
    if config.index_now and name == f"{config.index_now.key}.txt":
        return True
    with os_errors("read", tree.file(name)):
        data = None if "/" in name else read_file(config.at(tree.file(name)), 2 * len(name))
    return bool(data) and os.fsdecode(data or b"").strip() == name.removesuffix(".txt")
