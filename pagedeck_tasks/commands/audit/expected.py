"""Reads what a deployment of each tree should contain, from the config and any manifest."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError
from pagedeck_tasks.base.files import file_digest
from pagedeck_tasks.base.text import few
from pagedeck_tasks.check.files import ExpectedFiles, FileChecks
from pagedeck_tasks.check.links import Catalog
from pagedeck_tasks.config.model import Tree
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.publish.manifest import read_manifest, rows_of
from pagedeck_tasks.read.crawl import Document
from pagedeck_tasks.site import Site
from pagedeck_tasks.state.delta import compare
from pagedeck_tasks.state.files import FileState
from pagedeck_tasks.state.model import Entry, MemoryState


class ExpectedTree(NamedTuple):
    index_url: str
    built: ExpectedFiles
    root: str
    tree: Tree


def expected_at(site: Site, url: str | None) -> dict[Tree, ExpectedTree]:
    """Return what the tree at `url` should hold, or without one what every tree should."""
    config, manifest = site.config, read_manifest(site.store)
    if not config.has_sitemap:
        remedy = "To audit any site, use `pagedeck-tasks audit URL`."
        raise InputError(Diagnostic(config.file, "has no [build.sitemap]", remedy))
    found = {}
    for tree in _trees_at(config.trees, config.sitemap.index_name, url):
        rows = rows_of(tree, manifest.sitemaps if manifest else [])
        dates = {each: row.get("lastmod", "") for each, row in rows.items()}
        built = ExpectedFiles(rows or None, config.external_of(tree), dates)
        found[tree] = ExpectedTree(tree.url(config.sitemap.index_name), built, config.root, tree)
    return found


def compare_urls(expected: ExpectedTree, inspection: FileChecks, catalog: Catalog) -> None:
    """Report the URLs in which the deployment differs, if the built files are available."""
    rows, readings = expected.built.rows or {}, inspection.readings
    is_same = rows.keys() <= readings.keys() and all(
        r.status != Kind.STALE.value for r in readings.values()
    )
    if (
        not rows
        or is_same
        or not readings[expected.index_url].complete
        or (built := _built_files(expected)) is None
    ):
        return
    unread = {url for url, reading in readings.items() if not reading.complete}
    deployed = {
        url: Entry(file=each.file)
        for url, each in catalog.listed.items()
        if catalog.found_through[each.file] == expected.index_url
    }
    found = compare(MemoryState(deployed), built)
    for url in sorted([*found.added, *found.moved.values()]):
        if found.new[url].file not in unread:
            catalog.findings.add(Kind.ADDITION_ABSENT, found.new[url].file, url)
    for url in sorted([*found.removed, *found.moved]):
        catalog.findings.add(Kind.REMOVAL_DEPLOYED, found.old[url].file, url)


def _trees_at(trees: Sequence[Tree], index_name: str, url: str | None) -> Sequence[Tree]:
    if url is None:
        return trees
    if found := [t for t in trees if f"{t.url(index_name)}/".startswith(url.rstrip("/") + "/")]:
        return found
    remedy = f"Give {few([tree.url('') for tree in trees], 10)}; a preview server goes in --via."
    raise InputError(Diagnostic("--url", f"{url} is not a tree of this site", remedy))


def _built_files(expected: ExpectedTree) -> FileState | None:
    """Return the built sitemaps under their URLs, or None if one differs from the manifest."""
    inventory = FileState()
    for url, row in (expected.built.rows or {}).items():
        path = os.path.join(expected.root, row["file"])
        try:
            if file_digest(path).digest != row["blake3"]:
                return None
        except OSError:
            return None
        inventory.add(Document.on_disk(url, path))
    return inventory
