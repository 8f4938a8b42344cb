"""Runs the gate: reads each tree's index, then checks the files, the source and the pages."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from typing import NamedTuple

from pagedeck_tasks.base.dates import earliest, has_passed
from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, count, few, os_errors
from pagedeck_tasks.base.grouping import grouped
from pagedeck_tasks.base.store import Cache
from pagedeck_tasks.base.urls import exact_url, names_serving, origin_in
from pagedeck_tasks.base.workers import gc_disabled
from pagedeck_tasks.check.findings import Findings, Verdict
from pagedeck_tasks.check.sitemaps import Catalog, ExpectedFiles, FileChecks, LinkSet
from pagedeck_tasks.check.source import SourceFacts, source_facts
from pagedeck_tasks.check.summaries import (
    Child,
    FileSummary,
    Reader,
    count_if_unique,
    listed_urls,
    summaries_of,
)
from pagedeck_tasks.config.model import Config, Shrink, Tree, locale_in
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.protocol.robots import RobotsTxt
from pagedeck_tasks.publish.ownership import candidates, is_marked, listed_by_others
from pagedeck_tasks.publish.records import MANIFEST, Job, ManifestRow, load_record, read_manifest
from pagedeck_tasks.publish.trees import index_dates
from pagedeck_tasks.read.crawl import Folder, children_of, crawl, is_sitemap
from pagedeck_tasks.site import Site
from pagedeck_tasks.sources.sources import crawled_robots
from pagedeck_tasks.state.lastmod import IndexDates
from pagedeck_tasks.survey.survey import survey

_NAMED_IN_ROBOTS = (
    "Crawlers look for a sitemap there. Correct that line, set `build.sitemap.index` "
    "to that name, or add it to `build.sitemap.external` if it is served elsewhere."
)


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

    trees = [_TreeFiles(site, tree, findings) for tree in config.trees]
    children = [child for each in trees for child in each.children]
    summaries = summaries_of(site.store, children, site.parallel)
    dates = None
    # A damaged lastmod.toml is a fault of the source.
    with suppress(InputError):
        dates = index_dates(site) if config.lastmod else IndexDates()
    by_origin = grouped((origin_in(row["url"]) for row in rows or ()), rows or ())
    for each in trees:
        own = None if rows is None else {row["url"]: row for row in by_origin[each.tree.origin]}
        each.check(summaries, own, dates)
    if config.history:
        from pagedeck_tasks.publish.history import history_faults

        with _found(findings, Kind.UNREADABLE):
            findings.extend(f for t in config.trees for f in history_faults(config, site.store, t))
    cross_file = _CrossFileChecks(site, summaries, [each.tree for each in trees if each.complete])
    urls = cross_file.check_links(findings)
    findings.extend(finding for each in trees for finding in each.out_of_date(jobs))
    closing, source = "", SourceFacts()
    # A source that cannot be read has been reported already.
    with suppress(InputError):
        source = source_facts(site)
    findings.extend(source.findings)
    with _found(findings, Kind.UNREADABLE):
        if bare := cross_file.check_pages(findings, source.withheld):
            closing = f"There are no built pages in {few(bare)} to compare the entries with."
    files = count(sum(len(each.sitemaps) for each in trees), "sitemap")
    return findings.verdict(f"Checked {count(urls, 'URL')} in {files}", closing)


def refused(refusal: str) -> Verdict:
    """Return the verdict of a run whose build was refused. What else is wrong follows from that."""
    findings = Findings()
    findings.add(Kind.OUT_OF_DATE, "the build", "", refusal, "Fix that, and build again.")
    return findings.verdict("The build was refused")


@contextmanager
def _found(findings: Findings, kind: Kind) -> Iterator[None]:
    """Turn an `InputError` into findings, so that the rest of the check continues."""
    try:
        yield
    except InputError as error:
        for fault in error.faults:
            findings.add(kind, fault.place, detail=f"{fault.problem}. {fault.remedy}")


class _TreeFiles(FileChecks):
    """Reads a tree's index at once. The sitemaps of all trees are then read together."""

    def __init__(self, site: Site, tree: Tree, findings: Findings) -> None:
        config = site.config
        folder = Folder(tree.base_url, tree.folder, config.root)
        super().__init__(findings, folder)
        self.tree, self._config, self._external = tree, config, config.external_of(tree)
        robots, url = b"", tree.url(config.sitemap.index_name)
        with _found(findings, Kind.UNREADABLE), os_errors("read", tree.file("robots.txt")):
            robots = crawled_robots(config, tree)
        self._robots, self._index = RobotsTxt(robots), next(crawl(folder, [url]))
        # The file at the index's address may be a plain sitemap.
        is_urlset = next(self._index.entries, None) is not None
        named = [url] if is_urlset else [u for u in children_of(self._index, folder) if u != url]
        records = filter(None, (load_record(site.store, code) for code in tree.codes))
        written = {tree.url(each.name): each.file for record in records for each in record.files}
        own = (url for url in named if url not in self._external)
        self.children = [Child(url, folder, robots, written.get(url)) for url in own]

    def check(
        self,
        summaries: dict[Child, FileSummary],
        rows: dict[str, ManifestRow] | None,
        stamped: IndexDates | None,
    ) -> None:
        built, index, host = ExpectedFiles(rows, self._external), self._index.url, self._config.host
        if all(child.url != index for child in self.children):
            self.record(self._index, built)
        for child in self.children:
            self.findings.extend(summaries[child].findings)
            self.record(summaries[child].as_file(child.url), built)
            if summaries[child].digests and os.path.getsize(child.path) > host.file_bytes:
                problem = f"{host.title} takes no file over {host.file_bytes:,} bytes"
                self.findings.add(Kind.OVER_CAP, child.name, "", problem, "Run `doit sitemap`.")
        sitemaps = (file for url, file in self.files.items() if url != index)
        dates = stamped and {file.url: stamped.of(file.url, file.digests) for file in sitemaps}
        self.reconcile(index, built._replace(dates=dates))
        self._check_robots()
        self._check_surroundings(rows or {})

    def _check_robots(self) -> None:
        tree, add, file = self.tree, self.findings.add, self.tree.file("robots.txt")
        for line in (line for line in self._robots.sitemaps if not exact_url(line)):
            add(Kind.RELATIVE_SITEMAP, file, detail=line)
        for origin in (
            f"{scheme}://{tree.origin.partition('//')[2]}" for scheme in ("https", "http")
        ):
            for written in self._robots.sitemaps_under(origin):
                url = tree.origin + written.removeprefix(origin)
                names = names_serving(tree.name_at(url.partition("?")[0]))
                exists = any(os.path.isfile(self._config.at(tree.file(name))) for name in names)
                if not (exists or url in self._external or url in self.readings):
                    problem = f"it names {written}, which is not in {tree.folder}"
                    add(Kind.MISSING, file, "", problem, _NAMED_IN_ROBOTS)
        for url in (url for url in self.files if not self._robots.allows(url)):
            add(Kind.FILE_BLOCKED, self.place.name_of(url))

    def _check_surroundings(self, rows: dict[str, ManifestRow]) -> None:
        tree, config, add = self.tree, self._config, self.findings.add
        names = set(map(tree.name_at, self.files))
        if self.readings[self._index.url].complete:
            known = {*map(locale_in, names), *(row.get("locale") for row in rows.values())}
            for code in sorted(set(tree.codes) - known):
                index = tree.file(config.sitemap.index_name)
                add(Kind.NOT_IN_INDEX, index, detail=f"locale {code} has no file")
        for name in sorted({*candidates(config.at(tree.folder), tree.codes)} - names):
            # What is left of a sitemap that this build replaces matters only if crawlers find it.
            is_found = not config.sitemap.overwrite or tree.url(name) in self._robots.sitemaps
            if (
                is_found
                and tree.url(name) not in self._external
                and _is_foreign(config, tree, name)
            ):
                add(Kind.OTHER_SITEMAP, tree.file(name))

    def out_of_date(self, jobs: dict[str, Job]) -> Iterator[Diagnostic]:
        by_name = {self.tree.name_at(url): file for url, file in self.files.items()}
        for job in (jobs[code] for code in self.tree.codes if code in jobs):
            if job.faults or not job.causes:
                continue
            files = {name: file for name, file in by_name.items() if locale_in(name) == job.code}
            differing = (
                shard.name
                for shard, _ in job.stale
                if shard.name not in files
                or shard.content_digest() not in files[shard.name].digests
            )
            wanted = [*(shard.name for shard, _ in job.stale), *(each.name for each in job.kept)]
            # A locale that was never built, or whose files are damaged, has a finding already.
            if files and (name := next(differing, min(files.keys() - wanted, default=""))):
                causes = few(list(map(str, job.causes))) if job.record else ""
                yield Diagnostic(self.tree.file(name), causes, kind=Kind.OUT_OF_DATE)


def _is_foreign(config: Config, tree: Tree, name: str) -> bool:
    folder = config.at(tree.folder)
    inner = tree.file(os.path.dirname(name))
    if is_marked(folder, name) or any(other.folder == inner for other in config.trees):
        return False
    return is_sitemap(os.path.join(folder, name))


class _BetweenFiles(NamedTuple):
    urls: int
    findings: list[Diagnostic]


class _AgainstPages(NamedTuple):
    findings: list[Diagnostic]
    without_pages: list[str]
    valid_until: str
    other_files: dict[str, bool]
    """Other files that were checked: whether each path exists."""


_BETWEEN_FILES = Cache("between-files", _BetweenFiles)
_AGAINST_PAGES = Cache("against-pages", _AgainstPages)


class _CrossFileChecks:
    """A file is parsed again only for the details of a finding, or to compare links with a head."""

    def __init__(
        self, site: Site, summaries: dict[Child, FileSummary], complete: Collection[Tree]
    ) -> None:
        """The `complete` trees are those whose files were all read in full."""
        self._site, self._summaries, self._complete = site, summaries, complete
        self._reader = Reader()
        facts = [(child.url, each.digests, each.error) for child, each in summaries.items()]
        # A file that was not read in full has no digest, so its results cannot be cached.
        self._is_cacheable = not any(each.error for each in summaries.values())
        self._inputs = site.config.digest, facts, [tree.origin for tree in complete]

    def check_links(self, findings: Findings) -> int:
        """Find repeated URLs and links that are not returned, and return the number of URLs."""
        found = self._site.store.memo(
            _BETWEEN_FILES, self._inputs, self._between_files, lambda _: self._is_cacheable
        )
        findings.extend(found.findings)
        return found.urls

    def check_pages(self, findings: Findings, withheld: list[str]) -> list[str]:
        """Compare the entries with the built pages, and return the folders that hold no page."""
        site, config = self._site, self._site.config
        if not any(walk.stat_keys for walk in site.sources.html.walks.values()):
            return [tree.folder for tree in config.trees]
        excused = sorted([*withheld, *listed_by_others(config, site.store)])

        def is_current(last: _AgainstPages) -> bool:
            exist = {name: os.path.isfile(config.at(name)) for name in last.other_files}
            return (
                self._is_cacheable
                and not has_passed(last.valid_until)
                and exist == last.other_files
            )

        pages = site.sources.html.content_digest, site.sources.rules_fingerprint, excused
        found = site.store.memo(
            _AGAINST_PAGES, (self._inputs, pages), lambda: self._against_pages(excused), is_current
        )
        findings.extend(found.findings)
        return found.without_pages

    def _between_files(self) -> _BetweenFiles:
        summaries = self._summaries.values()
        is_balanced = not sum(each.balance for each in summaries)
        are_returned = is_balanced and not any(each.has(Kind.NO_SELF_LINK) for each in summaries)
        if are_returned and (number := count_if_unique(self._site.store, self._summaries)):
            return _BetweenFiles(number, [])
        catalog, trees = Catalog(Findings()), self._site.config.trees
        for child in self._summaries:
            catalog.add(self._reader.entries(child, Findings())[1])
        is_whole = len(self._complete) == len(trees)
        catalog.check_links(None if is_whole else [tree.origin for tree in self._complete])
        return _BetweenFiles(len(catalog.listed), catalog.findings.all())

    def _against_pages(self, excused: list[str]) -> _AgainstPages:
        from pagedeck_tasks.check.pages import TreeChecks, has_pages

        html, findings, bare = self._site.html, Findings(), []
        checks, links = TreeChecks(findings, html, excused), cache(self._links_in)
        files = grouped((built.tree.origin for built in html.files), html.files)
        for tree in html.config.trees:
            if not has_pages(files[tree.origin]):
                bare.append(tree.folder)
                continue
            listed = {url: f for url, f in self._listed[tree.origin].items() if tree.holds(url)}
            checks.check_entries(tree, listed, lambda url, file: links(file)[url])
            checks.check_files(files[tree.origin], tree in self._complete)
        expiries = {built.tags.noindex_from for built in html.files}
        until = earliest(*(each for each in expiries if not has_passed(each)))
        return _AgainstPages(findings.all(), bare, until, checks.other_files)

    @cached_property
    def _listed(self) -> dict[str, dict[str, str]]:
        """Map each origin's URLs to the first file that lists them, news files last."""
        listed: dict[str, dict[str, str]] = defaultdict(dict)
        files = [(c.name, listed_urls(self._site.store, c, s)) for c, s in self._summaries.items()]
        pages = [(name, urls) for name, (urls, _) in files]
        for name, urls in (*pages, *((name, articles) for name, (_, articles) in files)):
            for url in urls:
                listed[origin_in(url)].setdefault(url, name)
        return listed

    def _links_in(self, name: str) -> dict[str, LinkSet]:
        child = next(child for child in self._summaries if child.name == name)
        _, entries = self._reader.entries(child, Findings())
        return defaultdict(lambda: LinkSet((), ()), {e.url: e.links for e in reversed(entries)})
