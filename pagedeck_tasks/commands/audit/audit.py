"""Reads the sitemaps of hosts, and compares them with the build and the source, if any."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

from pagedeck_tasks.base.diagnostics import count, few
from pagedeck_tasks.base.urls import exact_url, origin_in
from pagedeck_tasks.base.workers import gc_disabled
from pagedeck_tasks.check.entries import CrawledHost
from pagedeck_tasks.check.files import ExpectedFiles, FileChecks
from pagedeck_tasks.check.findings import Findings, Verdict
from pagedeck_tasks.check.links import Catalog, LinkSets
from pagedeck_tasks.commands.audit.expected import (
    DeployedDates,
    ExpectedTree,
    compare_urls,
    monitor,
)
from pagedeck_tasks.commands.audit.sample import sample_old_addresses, sample_pages
from pagedeck_tasks.config.model import CheckSettings
from pagedeck_tasks.network.options import Options
from pagedeck_tasks.network.server import Server, Servers
from pagedeck_tasks.protocol.kinds import Kind, UnreadableFile
from pagedeck_tasks.protocol.robots import RobotsTxt
from pagedeck_tasks.read.discovery import USUAL_NAMES, names_a_file
from pagedeck_tasks.site import Site


def audit(
    targets: Mapping[str, ExpectedTree | None],
    options: Options,
    gate: CheckSettings,
    is_whole_site: bool = False,
    site: Site | None = None,
) -> Verdict:
    """Audit each URL, which is a site or one of its files. `site` is the source to compare with."""
    catalog, link_sets = Catalog(Findings(gate)), LinkSets()
    deployment = DeployedDates((e.index_url for e in targets.values() if e), catalog.findings)
    with closing(Servers(options)) as servers, gc_disabled():
        read = {
            url: _inspect(servers[origin_in(url)], url, each, catalog, link_sets, deployment)
            for url, each in targets.items()
        }
        # A file that was picked by hand may be one of several, which list what it links to.
        whole = [
            url
            for url, each in read.items()
            if each.readings and each.complete and (targets[url] or not names_a_file(url))
        ]
        has_all = is_whole_site and len(whole) == len(read)
        unchecked = catalog.check_links(None if has_all else list(map(origin_in, whole)))
        catalog.check_spellings()
        for url, expected in targets.items():
            if expected:
                compare_urls(expected, read[url], catalog)
        pages = sample_pages(servers, list(map(origin_in, targets)), catalog)
        old = 0
        if options.pages != 0 and (site is None or site.config.history):
            for index in filter(None, (each.own_index for each in read.values())):
                server = servers[origin_in(index)]
                old += sample_old_addresses(server, index, site, catalog, options.pages)
        if site:
            trees = [each for each in targets.values() if each]
            monitor(site, trees, deployment, catalog.findings)
        return _verdict(read, servers, pages, old, unchecked, catalog)


def _inspect(
    server: Server,
    url: str,
    expected: ExpectedTree | None,
    catalog: Catalog,
    link_sets: LinkSets,
    deployment: DeployedDates,
) -> FileChecks:
    findings, robots_url, data = catalog.findings, f"{server.base_url}/robots.txt", None
    try:
        data = server.robots()
    except UnreadableFile as error:
        findings.add(Kind.UNREADABLE, robots_url, detail=error.finding.problem)
    robots = RobotsTxt(data or b"")
    inspection = FileChecks(findings, CrawledHost(server.base_url, robots), server, link_sets)
    inspection.before_reading = deployment.watch
    if not expected and names_a_file(url):
        inspection.inspect(url, ExpectedFiles(), catalog)
    else:
        named = _named_here(robots, robots_url, findings)
        folder = url.rstrip("/")
        usual = next(iter(robots.sitemaps_under(folder)), f"{folder}/{USUAL_NAMES[0]}")
        first, built = (
            (expected.index_url, expected.built) if expected else (usual, ExpectedFiles())
        )
        is_guess = not expected and first not in named and any(map(exact_url, robots.sitemaps))
        inspection.inspect(first, built, catalog, is_guess)
        if data is not None and first not in named and first in inspection.readings:
            findings.add(Kind.NOT_IN_ROBOTS, robots_url, detail=first)
        inspection.reconcile(first, built)
        for other in named:
            if other not in inspection.readings:
                inspection.inspect(other, ExpectedFiles(), catalog)
    for file in inspection.readings:
        if file.startswith(f"{server.base_url}/") and not robots.allows(file):
            findings.add(Kind.BLOCKED, file, detail="so no crawler reads it")
    return inspection


def _named_here(robots: RobotsTxt, file: str, findings: Findings) -> list[str]:
    """Return the sitemaps that robots.txt names on its own host, and mention the others."""
    named = robots.sitemaps_under(origin_in(file))
    for line in robots.sitemaps:
        if (url := exact_url(line)) is None:
            findings.add(Kind.RELATIVE_SITEMAP, file, detail=line)
        elif url not in named:
            detail = f"{url} is on another host, and was not read"
            findings.add(Kind.OTHER_SITEMAP, file, detail=detail)
    return named


def _verdict(
    read: dict[str, FileChecks],
    servers: Servers,
    pages: dict[str, Any],
    old: int,
    unchecked: int,
    catalog: Catalog,
) -> Verdict:
    findings, budget, via = catalog.findings, servers.budget, servers.options.via
    files, where = [file for each in read.values() for file in each.sitemaps], few(list(read))
    whole = sum(each.complete for each in files)
    if budget.stop_reason:
        findings.add(Kind.BUDGET, where, detail=f"of {budget.stop_reason}{budget.held_by}")
    capped = any(each.status == Kind.OVER_CAP.value for each in files)
    partial = bool(budget.stop_reason) or not all(each.complete for each in read.values())
    fetched = (
        f"{count(pages['fetched'], 'page')} fetched" if pages["fetched"] else "no page was fetched"
    )
    fetched += f", {count(old, 'former page')} asked for" if old else ""
    subject = (
        f"{'PARTIAL' if partial else 'Complete'} audit of {where} {via and f'through {via} '}"
        f"({count(len(catalog.listed), 'URL')}, "
        f"{whole:,} of {count(len(files), 'sitemap')} read in full, {fetched})"
    )
    facts = {
        "url": next(iter(read)),
        "via": via or None,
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
        "oldAddresses": old,
        "unjudgedLinks": unchecked,
    }
    links = f"{count(unchecked, 'link')} could not be judged, since some targets were not read."
    return findings.verdict(subject, facts, links if unchecked else "")
