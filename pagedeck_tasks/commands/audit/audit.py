"""An audit reads one host's sitemaps, and compares them with what was built if that is known."""

from contextlib import closing
from typing import Any, NamedTuple

from pagedeck_tasks.base.faults import Fault, Refusal, count, few
from pagedeck_tasks.base.kinds import Kind
from pagedeck_tasks.base.robots import RobotsTxt
from pagedeck_tasks.base.urls import normalize_url
from pagedeck_tasks.commands.audit.sample import sample_pages
from pagedeck_tasks.config.model import Gate
from pagedeck_tasks.judge.entries import Entries, Host, Listed
from pagedeck_tasks.judge.files import Inspection
from pagedeck_tasks.judge.findings import Findings, Verdict
from pagedeck_tasks.publish.records import MANIFEST, Row, read_manifest, rows_of
from pagedeck_tasks.read.budget import Budget
from pagedeck_tasks.read.crawl import Folder, crawl
from pagedeck_tasks.read.options import Options
from pagedeck_tasks.read.parser import Unreadable
from pagedeck_tasks.read.server import Server
from pagedeck_tasks.sources.project import Project


class Expected(NamedTuple):
    built: Folder
    host: str
    index_url: str
    rows: dict[str, Row]
    external: list[str]
    gate: Gate


def audit(options: Options, expected: Expected | None) -> Verdict:
    findings, budget = (
        Findings(expected.gate if expected else Gate()),
        Budget(options.max_requests, options.max_seconds),
    )
    entries = Entries(findings)
    with closing(Server(options, budget)) as server:
        robots = None
        try:
            robots = server.robots()
        except Unreadable as error:
            findings.add(Kind.UNREADABLE, f"{options.origin}/robots.txt", detail=error.detail)
        rules = RobotsTxt(robots or b"")
        allows, named = rules.allows, rules.sitemaps
        named = [normalize_url(url) or url for url in named]
        one_file = not expected and options.url.partition("?")[0].endswith((".xml", ".gz"))
        starts = [options.url] if one_file else _starts(options, expected, named)
        if robots is not None and not one_file:
            _mention_differences(f"{options.origin}/robots.txt", named, starts, findings)
        rows = expected.rows if expected else None
        inspection = Inspection(
            entries,
            Host(options.origin, allows),
            server,
            rows,
            expected.external if expected else (),
        )
        inspection.inspect(starts)
        for url in inspection.readings:
            if url.startswith(f"{options.origin}/") and not allows(url):
                findings.add(Kind.BLOCKED, url, detail="so no crawler reads it")
        # A file that was picked by hand may be one of several, which list what it links to.
        entries.judge_links([options.origin] if inspection.complete and not one_file else [])
        if expected:
            compare_urls(expected, inspection, entries.listed, findings)
        pages = sample_pages(server, options, entries.listed, findings)
        return _verdict(options, budget, inspection, pages, findings)


def _starts(options: Options, expected: Expected | None, named: list[str]) -> list[str]:
    """Begin at our index, else at what robots.txt names, else at the usual address."""
    if expected:
        return [expected.index_url]
    folder = options.url.rstrip("/")
    return [url for url in named if url.startswith(f"{folder}/")] or [f"{folder}/sitemap.xml"]


def _mention_differences(
    file: str, named: list[str], starts: list[str], findings: Findings
) -> None:
    if starts[0] not in named:
        findings.add(Kind.NOT_IN_ROBOTS, file, detail=starts[0])
    for url in named:
        if url not in starts:
            findings.add(Kind.OTHER_SITEMAP, file, detail=f"{url} was not read")


def _verdict(
    options: Options, budget: Budget, read: Inspection, pages: dict[str, Any], findings: Findings
) -> Verdict:
    files = read.sitemaps
    whole = sum(each.complete for each in files)
    if budget.stop_reason:
        findings.add(Kind.BUDGET, options.url, detail=f"of {budget.stop_reason}{budget.held_by}")
    capped = any(each.status == Kind.OVER_CAP.label for each in files)
    partial = bool(budget.stop_reason) or not read.complete
    urls = count(sum(each.unique for each in files), "URL")
    subject = (
        f"{'PARTIAL' if partial else 'Complete'} audit of {options.url} ({urls}, {whole:,} of "
        f"{count(len(files), 'sitemap')} read in full, {count(pages['fetched'], 'page')} fetched)"
    )
    facts = {
        "url": options.url,
        "partial": partial,
        "truncated": bool(budget.stop_reason) or capped,
        "stopReason": budget.stop_reason or ("size" if capped else None),
        "budget": {
            "maxRequests": budget.requests,
            "requests": budget.used,
            "maxSeconds": budget.seconds,
            "seconds": round(budget.elapsed, 3),
        },
        "children": [each._asdict() for each in files],
        "pages": pages,
    }
    return findings.verdict(subject, facts)


def expected_at(project: Project, url: str) -> Expected:
    trees, sitemap = project.config.trees, project.config.sitemap
    if sitemap is None:
        remedy = "To audit any site, use `pagedeck-tasks audit URL`."
        raise Refusal(Fault(project.config.file, "has no [build.sitemap]", remedy))
    for tree in trees:
        index = tree.url(sitemap.index_name)
        if f"{index}/".startswith(url.rstrip("/") + "/"):
            if rows := rows_of(tree, read_manifest(project.state) or []):
                built = Folder(tree.base_url, tree.folder, project.config.root)
                return Expected(
                    built,
                    tree.host,
                    index,
                    rows,
                    project.config.external_of(tree),
                    project.config.gate,
                )
            remedy = "Run `doit sitemap` first, or audit without one: `pagedeck-tasks audit URL`."
            raise Refusal(
                Fault(project.state.file(MANIFEST), f"has no file of {tree.host}", remedy)
            )
    remedy = f"Give {few([tree.url('') for tree in trees], 10)}; a preview server goes in --via."
    raise Refusal(Fault("--url", f"{url} is no tree of this site", remedy))


def compare_urls(
    expected: Expected, inspection: Inspection, deployed: dict[str, Listed], findings: Findings
) -> None:
    """Name the URLs by which the deployment differs, if the built files are at hand."""
    if not (findings.counts[Kind.STALE] or findings.counts[Kind.NOT_IN_INDEX]):
        return
    if (built := _built_urls(expected)) is None:
        return
    unread = {url for url, reading in inspection.readings.items() if not reading.complete}
    for url, file in built.items():
        if url not in deployed and file not in unread:
            findings.add(Kind.ADDITION_ABSENT, file, url)
    for url, listed in deployed.items():
        if url not in built and listed.file not in expected.external:
            findings.add(Kind.REMOVAL_DEPLOYED, listed.file, url)


def _built_urls(expected: Expected) -> dict[str, str] | None:
    """Map each built URL to that of its file. Return None if a file differs from the manifest."""
    built: dict[str, str] = {}
    for file in crawl(expected.built, list(expected.rows)):
        built.update((entry.loc, file.url) for entry in file.entries)
        if expected.rows[file.url]["blake3"] not in file.digests:
            return None
    return built
