"""`doit check`: the trees as they lie."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from pagedeck_tasks.config.model import Config, Tree, shelved
from pagedeck_tasks.config.names import locale_in
from pagedeck_tasks.faults import Refusal, count, refusing
from pagedeck_tasks.lastmod import FILE as LASTMOD_FILE
from pagedeck_tasks.lastmod.observe import unstamped
from pagedeck_tasks.pages.listing import list_pages
from pagedeck_tasks.project import Project
from pagedeck_tasks.publish.ledger import Row
from pagedeck_tasks.publish.marks import candidates, is_marked, read_sitemap
from pagedeck_tasks.store.atomic import read_file
from pagedeck_tasks.verify import manifest
from pagedeck_tasks.verify.built import judge_tree
from pagedeck_tasks.verify.entries import Entries, Host
from pagedeck_tasks.verify.files import Inspection, Opener, Shelf
from pagedeck_tasks.verify.findings import Findings, Kind, Verdict
from pagedeck_tasks.verify.reader import Unreadable
from pagedeck_tasks.verify.robots import read_robots


def check(project: Project) -> Verdict:
    config, findings = project.config, Findings()
    if config.sitemap is None:
        return findings.verdict(f"{config.file} has no [build.sitemap], so there is no sitemap")
    index_name = config.sitemap.index_name
    entries = Entries(findings)
    rows = None
    with _found(findings, Kind.MANIFEST):
        if (rows := manifest.read_manifest(project.state)) is None:
            findings.add(Kind.NO_MANIFEST, manifest.FILE)

    read = {
        tree: _inspect(config, tree, index_name, rows, findings, entries) for tree in config.trees
    }
    complete = [_origin(config, tree) for tree in read if read[tree].complete]
    entries.judge_links(None if len(complete) == len(read) else complete)

    with _found(findings, Kind.UNREADABLE):
        for tree, inspection in read.items():
            judge_tree(findings, project.html.site, tree, entries.listed, inspection.complete)
    with _found(findings, Kind.UNREADABLE):
        _mention_unstamped(project, findings)
    files = sum(len(inspection.sitemaps) for inspection in read.values())
    return findings.verdict(
        f"Checked {count(len(entries.listed), 'URL')} in {count(files, 'sitemap')}"
    )


@contextmanager
def _found(findings: Findings, kind: Kind) -> Iterator[None]:
    """A refusal is one more finding, and the rest of the check goes on."""
    try:
        yield
    except Refusal as refusal:
        for fault in refusal.faults:
            findings.add(kind, fault.place, detail=f"{fault.problem}. {fault.remedy}")


def _origin(config: Config, tree: Tree) -> str:
    return tree.url.removesuffix(config.base)


def _inspect(
    config: Config,
    tree: Tree,
    index_name: str,
    rows: list[Row] | None,
    findings: Findings,
    entries: Entries,
) -> Inspection:
    def name_of(url: str) -> str:
        return shelved(tree.folder, url.removeprefix(f"{tree.url}/"))

    def open_all(urls: list[str]) -> list[Opener]:
        return [partial(open_file, config.at(name_of(url))) for url in urls]

    robots = b""
    if not config.base:  # or no crawler reads it
        file = shelved(tree.folder, "robots.txt")
        with _found(findings, Kind.UNREADABLE), refusing("read", file):
            robots = read_file(config.at(file)) or b""
    host = Host(_origin(config, tree), read_robots(robots)[0])
    own_rows = None if rows is None else manifest.rows_of(tree, rows)
    inspection = Inspection(findings, entries, host, Shelf(tree.url, open_all, name_of), own_rows)
    index = f"{tree.url}/{index_name}"
    inspection.read([index])

    for url in inspection.readings:
        if url.startswith(tree.url) and not host.allows(url):
            findings.add(Kind.FILE_BLOCKED, name_of(url))
    names = {url.removeprefix(f"{tree.url}/") for url in inspection.readings}
    if inspection.readings[index].complete:
        known = {*map(locale_in, names), *(row["locale"] for row in (own_rows or {}).values())}
        for code in sorted(set(tree.codes) - known):
            findings.add(Kind.NOT_IN_INDEX, name_of(index), detail=f"locale {code} has no file")
    for name in sorted(set(candidates(config.at(tree.folder), tree.codes)) - names):
        if _is_anothers(config, tree, name):
            findings.add(Kind.OTHER_SITEMAP, shelved(tree.folder, name))
    return inspection


@contextmanager
def open_file(path: str) -> Iterator[IO[bytes]]:
    if not os.path.isfile(path):
        raise Unreadable(Kind.MISSING, "")
    try:
        with open(path, "rb") as stream:
            yield stream
    except OSError as error:
        raise Unreadable(Kind.UNREADABLE, error.strerror or str(error)) from None


def _is_anothers(config: Config, tree: Tree, name: str) -> bool:
    folder = config.at(tree.folder)
    inner = shelved(tree.folder, os.path.dirname(name))
    if is_marked(folder, name) or any(other.folder == inner for other in config.trees):
        return False
    start = read_sitemap(os.path.join(folder, name), 2048)
    return b"<urlset" in start or b"<sitemapindex" in start


def _mention_unstamped(project: Project, findings: Findings) -> None:
    if project.lastmod == "content":
        routes = project.routes()
        for code, listing in list_pages(project.config, routes).items():
            root = project.config.locales[code].root
            for path in unstamped(routes[code], project.stamps.of(code)):
                if path not in listing.left_out:
                    findings.add(Kind.UNSTAMPED, LASTMOD_FILE, root + path)
