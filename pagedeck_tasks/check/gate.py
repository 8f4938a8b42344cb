"""Runs the gate: reads each tree's index, then checks the files, the source and the pages."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, count, few, os_errors
from pagedeck_tasks.base.urls import exact_url, names_serving, origin_in
from pagedeck_tasks.base.workers import gc_disabled
from pagedeck_tasks.check.cross_file import CrossFileChecks
from pagedeck_tasks.check.entries import CrawledHost
from pagedeck_tasks.check.files import ExpectedFiles, FileChecks
from pagedeck_tasks.check.findings import Findings, Verdict
from pagedeck_tasks.check.host import host_findings
from pagedeck_tasks.check.links import LinkSets
from pagedeck_tasks.check.readers import Child
from pagedeck_tasks.check.source import SourceFacts, source_facts
from pagedeck_tasks.check.summaries import FileSummary, summaries_of
from pagedeck_tasks.config.model import Config, Shrink, Tree, locale_in
from pagedeck_tasks.plan.shards import content_digest
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.protocol.robots import RobotsTxt
from pagedeck_tasks.publish.ownership import candidates, is_marked
from pagedeck_tasks.publish.records import MANIFEST, Job, Row, read_manifest
from pagedeck_tasks.publish.trees import index_dates
from pagedeck_tasks.read.crawl import Folder, children_of, crawl
from pagedeck_tasks.site import Site
from pagedeck_tasks.sources.rule_files import crawled_robots
from pagedeck_tasks.state.lastmod import IndexDates
from pagedeck_tasks.survey.survey import survey


@gc_disabled()
def check(site: Site, unbuilt: Collection[str]) -> Verdict:
    """Check the trees, and compare with the source the locales that this run has not just built."""
    config, findings = site.config, Findings(site.config.gate)
    if not config.has_sitemap:
        return findings.verdict(f"{config.file} has no [build.sitemap], so there is no sitemap")
    everything = Shrink(list(config.locales))
    surveyed = survey(site.fresh(read_only=True), everything).jobs if unbuilt else {}
    jobs = {code: surveyed[code] for code in sorted(unbuilt)}
    # A locale with faults keeps its old files, so most other findings would follow from those.
    faults = dict.fromkeys(fault for job in jobs.values() for fault in job.faults)
    findings.extend(fault._replace(kind=Kind.OUT_OF_DATE) for fault in faults)
    if faults and Kind.OUT_OF_DATE not in config.gate.ignore:
        return findings.verdict("The sitemaps were not checked, since their source has faults")

    rows = None
    with _found(findings, Kind.MANIFEST):
        if manifest := read_manifest(site.store):
            rows = manifest.sitemaps
        else:
            findings.add(Kind.NO_MANIFEST, site.store.file(MANIFEST))

    trees = [_TreeFiles(config, tree, config.sitemap.index_name, findings) for tree in config.trees]
    children = [child for each in trees for child in each.children]
    summaries = summaries_of(site.store, children, site.parallel)
    dates = None
    # A damaged lastmod.toml is a fault of the source.
    with suppress(InputError):
        dates = index_dates(site) if config.lastmod else IndexDates()
    by_origin: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in rows or ():
        by_origin[origin_in(row["url"])][row["url"]] = row
    for each in trees:
        each.check(summaries, None if rows is None else by_origin[each.tree.origin], dates)
    if config.history:
        from pagedeck_tasks.publish.history import history_faults

        with _found(findings, Kind.UNREADABLE):
            findings.extend(f for t in config.trees for f in history_faults(config, site.store, t))
    read = {each.tree: each.inspection for each in trees}
    cross_file = CrossFileChecks(site, summaries, [tree for tree in read if read[tree].complete])
    urls = cross_file.check_entries(findings)
    findings.extend(_out_of_date(jobs, read))
    closing, source = "", SourceFacts()
    # A source that cannot be read has been reported already.
    with suppress(InputError):
        findings.extend(host_findings(site, children))
        source = source_facts(site)
    findings.extend(source.findings)
    with _found(findings, Kind.UNREADABLE):
        if bare := cross_file.check_pages(findings, source.withheld):
            closing = f"There are no built pages in {few(bare)} to compare the entries with."
    files = count(sum(len(inspection.sitemaps) for inspection in read.values()), "sitemap")
    return findings.verdict(f"Checked {count(urls, 'URL')} in {files}", None, closing)


def refused(refusal: str) -> Verdict:
    """Return the verdict of a run whose build was refused. What else is wrong follows from that."""
    findings = Findings()
    findings.extend(
        [Diagnostic("the build", refusal, "Fix that, and build again.", Kind.OUT_OF_DATE)]
    )
    return findings.verdict("The build was refused")


@contextmanager
def _found(findings: Findings, kind: Kind) -> Iterator[None]:
    """Turn an `InputError` into findings, so that the rest of the check continues."""
    try:
        yield
    except InputError as error:
        for fault in error.faults:
            findings.add(kind, fault.place, detail=f"{fault.problem}. {fault.remedy}")


class _TreeFiles:
    """Reads a tree's index at once. The sitemaps of all trees are then read together."""

    def __init__(self, config: Config, tree: Tree, index_name: str, findings: Findings) -> None:
        self.tree, self._config, self._findings = tree, config, findings
        robots = b""
        with _found(findings, Kind.UNREADABLE), os_errors("read", tree.file("robots.txt")):
            robots = crawled_robots(config, tree)
        folder, url = Folder(tree.base_url, tree.folder, config.root), tree.url(index_name)
        self._external = config.external_of(tree)
        self.inspection = FileChecks(
            findings, CrawledHost(tree.origin, RobotsTxt(robots)), folder, LinkSets()
        )
        self._index = next(crawl(folder, [url]))
        # The file at the index's address may be a plain sitemap.
        is_urlset = next(self._index.entries, None) is not None
        named = [each for each in children_of(self._index, folder) if each != url]
        self.children = [
            Child(each, folder, tree.origin, robots)
            for each in ([url] if is_urlset else named)
            if each not in self._external
        ]

    def check(
        self,
        summaries: dict[Child, FileSummary],
        rows: dict[str, Row] | None,
        stamped: IndexDates | None,
    ) -> None:
        inspection, built, index = (
            self.inspection,
            ExpectedFiles(rows, self._external),
            self._index.url,
        )
        if all(child.url != index for child in self.children):
            inspection.record(self._index, 0, built)
        for child in self.children:
            self._findings.extend(summaries[child].findings)
            inspection.record(summaries[child].as_file(child.url), 0, built)
        digests = inspection.digests.items()
        dates = stamped and {url: stamped.of(url, each) for url, each in digests if url != index}
        inspection.reconcile(index, built._replace(dates=dates))
        self._check_surroundings(rows or {})

    def _check_surroundings(self, rows: dict[str, Row]) -> None:
        tree, add, readings = self.tree, self._findings.add, self.inspection.readings
        robots = self.inspection.host.robots
        for line in (line for line in robots.sitemaps if not exact_url(line)):
            add(Kind.RELATIVE_SITEMAP, tree.file("robots.txt"), detail=line)
        for url in self._missing(robots):
            remedy = (
                "Crawlers look for a sitemap there. Correct that line, set `build.sitemap.index` "
                "to that name, or add it to `build.sitemap.external` if it is served elsewhere."
            )
            problem = f"it names {url}, which is not in {tree.folder}"
            self._findings.extend(
                [Diagnostic(tree.file("robots.txt"), problem, remedy, Kind.MISSING)]
            )
        names = {tree.name_at(url): url for url in readings if tree.holds(url)}
        for name in (name for name, url in names.items() if not robots.allows(url)):
            add(Kind.FILE_BLOCKED, tree.file(name))
        if readings[self._index.url].complete:
            known = {*map(locale_in, names), *(row.get("locale") for row in rows.values())}
            for code in sorted(set(tree.codes) - known):
                index = tree.file(tree.name_at(self._index.url))
                add(Kind.NOT_IN_INDEX, index, detail=f"locale {code} has no file")
        is_replacing = self._config.sitemap.overwrite
        for name in sorted(
            set(candidates(self._config.at(tree.folder), tree.codes)) - names.keys()
        ):
            # What is left of a sitemap that this build replaces matters only if crawlers find it.
            is_found = not is_replacing or tree.url(name) in robots.sitemaps
            is_other = is_found and tree.url(name) not in self._external
            if is_other and _is_foreign(self._config, tree, name):
                add(Kind.OTHER_SITEMAP, tree.file(name))

    def _missing(self, robots: RobotsTxt) -> Iterator[str]:
        """Yield this host's sitemaps that robots.txt names and that nothing accounts for."""
        tree, address = self.tree, self.tree.origin.partition("//")[2]
        for scheme in ("https", "http"):
            for written in robots.sitemaps_under(f"{scheme}://{address}"):
                url = tree.origin + written.removeprefix(f"{scheme}://{address}")
                names = names_serving(tree.name_at(url.partition("?")[0]))
                exists = any(os.path.isfile(self._config.at(tree.file(name))) for name in names)
                if not (exists or url in self._external or url in self.inspection.readings):
                    yield written


def _out_of_date(jobs: dict[str, Job], read: dict[Tree, FileChecks]) -> Iterator[Diagnostic]:
    for tree, inspection in read.items():
        built = {locale_in(tree.name_at(url)) for url in inspection.readings}
        # A locale that was never built, or whose files are damaged, has a finding already.
        for job in (jobs[code] for code in tree.codes if code in jobs and code in built):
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
                yield Diagnostic(tree.file(name), causes, kind=Kind.OUT_OF_DATE)


def _is_foreign(config: Config, tree: Tree, name: str) -> bool:
    folder = config.at(tree.folder)
    inner = tree.file(os.path.dirname(name))
    if is_marked(folder, name) or any(other.folder == inner for other in config.trees):
        return False
    from pagedeck_tasks.read.discovery import is_sitemap

    return is_sitemap(os.path.join(folder, name))
