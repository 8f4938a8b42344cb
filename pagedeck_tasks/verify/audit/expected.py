"""What a deployment of one tree should hold."""

from contextlib import suppress
from typing import NamedTuple

from pagedeck_tasks.faults import Fault, Refusal, few
from pagedeck_tasks.project import Project
from pagedeck_tasks.publish.ledger import Row
from pagedeck_tasks.verify import manifest
from pagedeck_tasks.verify.check import open_file
from pagedeck_tasks.verify.entries import Listed
from pagedeck_tasks.verify.files import Inspection
from pagedeck_tasks.verify.findings import Findings, Kind
from pagedeck_tasks.verify.reader import Document, Unreadable


class Expected(NamedTuple):
    project: Project
    host: str
    index_url: str
    rows: dict[str, Row]


def expected_at(project: Project, url: str) -> Expected:
    trees, sitemap = project.config.trees, project.config.sitemap
    if sitemap is None:
        remedy = "To audit any site, use `pagedeck-tasks audit URL`."
        raise Refusal(Fault(project.config.file, "has no [build.sitemap]", remedy))
    for tree in trees:
        index = f"{tree.url}/{sitemap.index_name}"
        if f"{index}/".startswith(url.rstrip("/") + "/"):
            if rows := manifest.rows_of(tree, manifest.read_manifest(project.state) or []):
                return Expected(project, tree.host, index, rows)
            remedy = "Run `doit sitemap` first, or audit without one: `pagedeck-tasks audit URL`."
            raise Refusal(Fault(manifest.FILE, f"has no file of {tree.host}", remedy))
    remedy = f"Give {few([f'{tree.url}/' for tree in trees], 10)}; a preview server goes in --via."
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
        if url not in built:
            findings.add(Kind.REMOVAL_DEPLOYED, listed.file, url)


def _built_urls(expected: Expected) -> dict[str, str] | None:
    """Each URL with that of its file; None unless all files are as the manifest has them."""
    built: dict[str, str] = {}
    with suppress(Unreadable):
        for url, row in expected.rows.items():
            with open_file(expected.project.config.at(row["file"])) as stream:
                document = Document(stream)
                built.update((entry.loc, url) for entry in document.entries())
            if row["blake3"] not in document.digests:
                return None
        return built
    return None
