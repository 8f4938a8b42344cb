"""`doit check` judges the trees as they lie."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from pagedeck_tasks.base.faults import Refusal, count, few, refusing
from pagedeck_tasks.base.files import read_file
from pagedeck_tasks.config.model import Config, Tree
from pagedeck_tasks.config.names import locale_in
from pagedeck_tasks.judge.entries import Entries, Host
from pagedeck_tasks.judge.files import Inspection
from pagedeck_tasks.judge.findings import Findings, Kind, Verdict
from pagedeck_tasks.judge.pages import judge_tree
from pagedeck_tasks.model.lastmod import unstamped
from pagedeck_tasks.model.listing import list_pages
from pagedeck_tasks.plan.shards import content_digest
from pagedeck_tasks.publish.ownership import candidates, first_bytes, is_marked, listed_by_others
from pagedeck_tasks.publish.records import MANIFEST, Row, read_manifest, rows_of
from pagedeck_tasks.publish.survey import survey
from pagedeck_tasks.read.crawl import Folder
from pagedeck_tasks.read.robots import read_robots
from pagedeck_tasks.sources.project import Project


def check(project: Project, unbuilt: Collection[str]) -> Verdict:
    """Judge the trees, and compare with the source the locales that this run has not just built."""
    config, findings = project.config, Findings()
    if config.sitemap is None:
        return findings.verdict(f"{config.file} has no [build.sitemap], so there is no sitemap")
    index_name = config.sitemap.index_name
    entries = Entries(findings)
    rows = None
    with _found(findings, Kind.MANIFEST):
        if (rows := read_manifest(project.state)) is None:
            findings.add(Kind.NO_MANIFEST, project.state.file(MANIFEST))

    read = {tree: _inspect(config, tree, index_name, rows, entries) for tree in config.trees}
    complete = [tree.origin for tree in read if read[tree].complete]
    entries.judge_links(None if len(complete) == len(read) else complete)

    if unbuilt:
        _compare_with_source(project, unbuilt, read, findings)
    with _found(findings, Kind.UNREADABLE):
        theirs = list(listed_by_others(config, project.state))
        for tree, inspection in read.items():
            site = project.html.site
            judge_tree(findings, site, tree, entries.listed, inspection.complete, theirs)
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


def _inspect(
    config: Config, tree: Tree, index_name: str, rows: list[Row] | None, entries: Entries
) -> Inspection:
    findings, robots = entries.findings, b""
    # Crawlers read robots.txt only at a host's root, so under a base there is none to obey.
    if not config.base:
        with _found(findings, Kind.UNREADABLE), refusing("read", tree.file("robots.txt")):
            robots = read_file(config.at(tree.file("robots.txt"))) or b""
    host = Host(tree.origin, read_robots(robots)[0])
    own_rows = None if rows is None else rows_of(tree, rows)
    inspection = Inspection(
        entries, host, Folder(tree.base_url, tree.folder, config.root), own_rows
    )
    inspection.inspect([tree.url(index_name)])

    names = {tree.name_at(url): url for url in inspection.readings if tree.holds(url)}
    for name in (name for name, url in names.items() if not host.allows(url)):
        findings.add(Kind.FILE_BLOCKED, tree.file(name))
    if inspection.readings[tree.url(index_name)].complete:
        known = {*map(locale_in, names), *(row["locale"] for row in (own_rows or {}).values())}
        for code in sorted(set(tree.codes) - known):
            findings.add(
                Kind.NOT_IN_INDEX, tree.file(index_name), detail=f"locale {code} has no file"
            )
    for name in sorted(set(candidates(config.at(tree.folder), tree.codes)) - names.keys()):
        if _is_anothers(config, tree, name):
            findings.add(Kind.OTHER_SITEMAP, tree.file(name))
    return inspection


def _compare_with_source(
    project: Project, codes: Collection[str], read: dict[Tree, Inspection], findings: Findings
) -> None:
    jobs = survey(project.fresh(read_only=True), shrink=project.config.locales).jobs
    for fault in dict.fromkeys(fault for code in sorted(codes) for fault in jobs[code].faults):
        findings.add(Kind.OUT_OF_DATE, fault.place, detail=f"{fault.problem}. {fault.remedy}")
    for tree, inspection in read.items():
        built = {locale_in(tree.name_at(url)) for url in inspection.readings}
        # A locale that was never built, or whose files are damaged, has a finding already.
        for job in (jobs[code] for code in tree.codes if code in codes and code in built):
            if job.faults or not job.causes:
                continue
            wanted = [*(shard.name for shard, _ in job.stale), *(each.name for each in job.kept)]
            named = {
                name
                for url in inspection.readings
                if locale_in(name := tree.name_at(url)) == job.code
            }
            differing = (
                shard.name
                for shard, _ in job.stale
                if content_digest(shard) not in inspection.digests.get(tree.url(shard.name), ())
            )
            if name := next(differing, min(named.difference(wanted), default="")):
                causes = few(list(map(str, job.causes))) if job.record else ""
                findings.add(Kind.OUT_OF_DATE, tree.file(name), detail=causes)


def _is_anothers(config: Config, tree: Tree, name: str) -> bool:
    folder = config.at(tree.folder)
    inner = tree.file(os.path.dirname(name))
    if is_marked(folder, name) or any(other.folder == inner for other in config.trees):
        return False
    start = first_bytes(os.path.join(folder, name), 2048)
    return b"<urlset" in start or b"<sitemapindex" in start


def _mention_unstamped(project: Project, findings: Findings) -> None:
    if project.config.lastmod == "content":
        for code, listing in list_pages(project.config, project.pages()).items():
            for path in unstamped(listing, project.lastmods, code, project.method):
                if path not in listing.omissions:
                    findings.add(
                        Kind.UNSTAMPED,
                        project.config.lastmod_file,
                        project.config.locales[code].url(path),
                    )
