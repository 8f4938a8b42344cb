"""The manifest says what a deployment of each tree should hold."""

from collections.abc import Sequence
from typing import NamedTuple

from pagedeck_tasks.base.faults import Fault, Refusal, few
from pagedeck_tasks.base.kinds import Kind
from pagedeck_tasks.config.model import Tree
from pagedeck_tasks.judge.files import Built, Inspection
from pagedeck_tasks.judge.links import Catalog
from pagedeck_tasks.publish.records import MANIFEST, read_manifest, rows_of
from pagedeck_tasks.read.crawl import Folder, crawl
from pagedeck_tasks.sources.project import Project


class Expected(NamedTuple):
    index_url: str
    built: Built
    folder: Folder


def expected_at(project: Project, url: str | None) -> dict[Tree, Expected]:
    """Return what the tree at `url` should hold, or without one what every tree should."""
    config, manifest = project.config, read_manifest(project.state)
    if config.sitemap is None:
        remedy = "To audit any site, use `pagedeck-tasks audit URL`."
        raise Refusal(Fault(config.file, "has no [build.sitemap]", remedy))
    found = {}
    for tree in _trees_at(config.trees, config.sitemap.index_name, url):
        if not (rows := rows_of(tree, manifest.sitemaps if manifest else [])):
            remedy = "Run `doit sitemap` first, or audit without one: `pagedeck-tasks audit URL`."
            raise Refusal(
                Fault(project.state.file(MANIFEST), f"has no file of {tree.host}", remedy)
            )
        dates = {each: row.get("lastmod", "") for each, row in rows.items()}
        built = Built(rows, config.external_of(tree), dates)
        folder = Folder(tree.base_url, tree.folder, config.root)
        found[tree] = Expected(tree.url(config.sitemap.index_name), built, folder)
    return found


def compare_urls(expected: Expected, inspection: Inspection, catalog: Catalog) -> None:
    """Name the URLs by which the deployment differs, if the built files are at hand."""
    rows, readings = expected.built.rows or {}, inspection.readings
    is_same = rows.keys() <= readings.keys() and all(
        r.status != Kind.STALE.label for r in readings.values()
    )
    if (
        is_same
        or not readings[expected.index_url].complete
        or (built := _built_urls(expected)) is None
    ):
        return
    unread = {url for url, reading in readings.items() if not reading.complete}
    deployed = {
        url: each.file
        for url, each in catalog.listed.items()
        if catalog.makers[each.file] == expected.index_url
    }
    for url, file in built.items():
        if url not in deployed and file not in unread:
            catalog.findings.add(Kind.ADDITION_ABSENT, file, url)
    for url, file in deployed.items():
        if url not in built:
            catalog.findings.add(Kind.REMOVAL_DEPLOYED, file, url)


def _trees_at(trees: Sequence[Tree], index_name: str, url: str | None) -> Sequence[Tree]:
    if url is None:
        return trees
    if found := [t for t in trees if f"{t.url(index_name)}/".startswith(url.rstrip("/") + "/")]:
        return found
    remedy = f"Give {few([tree.url('') for tree in trees], 10)}; a preview server goes in --via."
    raise Refusal(Fault("--url", f"{url} is no tree of this site", remedy))


def _built_urls(expected: Expected) -> dict[str, str] | None:
    """Map each built URL to that of its file. Return None if a file differs from the manifest."""
    rows = expected.built.rows or {}
    built: dict[str, str] = {}
    for file in crawl(expected.folder, list(rows)):
        built.update((entry.loc, file.url) for entry in file.entries)
        if rows[file.url]["blake3"] not in file.digests:
            return None
    return built
