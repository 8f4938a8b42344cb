"""`doit check` judges the trees as they lie."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from pagedeck_tasks.base.faults import Refusal, count, few, refusing
from pagedeck_tasks.base.files import read_file
from pagedeck_tasks.base.kinds import Kind
from pagedeck_tasks.base.robots import READ_BYTES, RobotsTxt
from pagedeck_tasks.base.urls import exact_url
from pagedeck_tasks.config.model import Config, Tree
from pagedeck_tasks.config.names import locale_in
from pagedeck_tasks.judge.entries import Entries, Host, Listed
from pagedeck_tasks.judge.files import Built, Inspection
from pagedeck_tasks.judge.findings import Findings, Verdict
from pagedeck_tasks.judge.tree import TreeJudge, has_pages
from pagedeck_tasks.plan.shards import content_digest
from pagedeck_tasks.publish.ownership import candidates, first_bytes, is_marked, listed_by_others
from pagedeck_tasks.publish.records import MANIFEST, Row, read_manifest, rows_of
from pagedeck_tasks.publish.remarks import Remarks, recall_remarks
from pagedeck_tasks.publish.survey import survey
from pagedeck_tasks.publish.trees import date_in_index
from pagedeck_tasks.read.crawl import Folder
from pagedeck_tasks.sources.project import Project


def check(project: Project, unbuilt: Collection[str]) -> Verdict:
    """Judge the trees, and compare with the source the locales that this run has not just built."""
    config, findings = project.config, Findings(project.config.gate)
    if config.sitemap is None:
        return findings.verdict(f"{config.file} has no [build.sitemap], so there is no sitemap")
    index_name = config.sitemap.index_name
    entries = Entries(findings)
    rows = None
    with _found(findings, Kind.MANIFEST):
        if manifest := read_manifest(project.state):
            rows = manifest.sitemaps
        else:
            findings.add(Kind.NO_MANIFEST, project.state.file(MANIFEST))

    read = {tree: _inspect(project, tree, index_name, rows, entries) for tree in config.trees}
    complete = [tree.origin for tree in read if read[tree].complete]
    entries.judge_links(None if len(complete) == len(read) else complete)

    if unbuilt:
        _compare_with_source(project, unbuilt, read, findings)
    closing, remarks = "", Remarks([], [])
    # A source that cannot be read has been told of already.
    with suppress(Refusal):
        remarks = recall_remarks(project, is_built=not unbuilt)
    for finding in remarks.findings:
        findings.add(*finding)
    with _found(findings, Kind.UNREADABLE):
        if bare := _compare_with_pages(project, read, entries, remarks.withheld):
            closing = f"There are no built pages in {few(bare)} to compare the entries with."
    files = count(sum(len(inspection.sitemaps) for inspection in read.values()), "sitemap")
    return findings.verdict(
        f"Checked {count(len(entries.listed), 'URL')} in {files}", None, closing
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
    project: Project, tree: Tree, index_name: str, rows: list[Row] | None, entries: Entries
) -> Inspection:
    config, findings, robots = project.config, entries.findings, b""
    # Crawlers read robots.txt only at a host's root, so under a base there is none to obey.
    if not config.base:
        with _found(findings, Kind.UNREADABLE), refusing("read", tree.file("robots.txt")):
            robots = read_file(config.at(tree.file("robots.txt")), READ_BYTES) or b""
    host = Host(tree.origin, RobotsTxt(robots))
    own_rows = None if rows is None else rows_of(tree, rows)
    folder, external = Folder(tree.base_url, tree.folder, config.root), config.external_of(tree)
    inspection, built, index = (
        Inspection(entries, host, folder),
        Built(own_rows, external),
        tree.url(index_name),
    )
    inspection.inspect(index, built, unread=external)
    stamped = project.index_dates(or_last_known=True).files
    dates = {url: date_in_index(stamped, url, each) for url, each in inspection.digests.items()}
    inspection.reconcile(index, built._replace(dates=dates))
    for line in (line for line in host.robots.sitemaps if not exact_url(line)):
        findings.add(Kind.RELATIVE_SITEMAP, tree.file("robots.txt"), detail=line)

    names = {tree.name_at(url): url for url in inspection.readings if tree.holds(url)}
    for name in (name for name, url in names.items() if not host.robots.allows(url)):
        findings.add(Kind.FILE_BLOCKED, tree.file(name))
    if inspection.readings[tree.url(index_name)].complete:
        known = {*map(locale_in, names), *(row.get("locale") for row in (own_rows or {}).values())}
        for code in sorted(set(tree.codes) - known):
            findings.add(
                Kind.NOT_IN_INDEX, tree.file(index_name), detail=f"locale {code} has no file"
            )
    for name in sorted(set(candidates(config.at(tree.folder), tree.codes)) - names.keys()):
        if tree.url(name) not in external and _is_anothers(config, tree, name):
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


def _compare_with_pages(
    project: Project, read: dict[Tree, Inspection], entries: Entries, withheld: list[str]
) -> list[str]:
    """Return the folders that hold no page."""
    site = project.html.site
    excused = [*withheld, *listed_by_others(project.config, project.state)]
    judge = TreeJudge(entries.findings, site, excused)
    files = defaultdict(list)
    for built in site.files:
        files[built.tree].append(built)
    listed: dict[str, dict[str, Listed]] = {
        tree.origin: {} for tree in read if has_pages(files[tree])
    }
    for url, entry in entries.listed.items() if listed else ():
        listed.get("/".join(url.split("/", 3)[:3]), {})[url] = entry
    for tree, inspection in read.items():
        if tree.origin in listed:
            own = listed[tree.origin]
            judge.judge_entries(tree, {url: own[url] for url in own if tree.holds(url)})
            judge.judge_files(files[tree], inspection.complete)
    return [tree.folder for tree in read if tree.origin not in listed]
