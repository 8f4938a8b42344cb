"""Checks the sitemaps against each other and against the pages, from their summaries."""

import os
from collections import defaultdict
from collections.abc import Collection
from functools import cache, cached_property
from typing import NamedTuple

from pagedeck_tasks.base.dates import has_passed
from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.store import Cache
from pagedeck_tasks.base.urls import origin_in
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.check.links import Catalog, LinkSet
from pagedeck_tasks.check.readers import Child, Reader
from pagedeck_tasks.check.summaries import FileSummary, ListedUrls
from pagedeck_tasks.config.model import Tree
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.publish.ownership import listed_by_others
from pagedeck_tasks.site import Site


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


class CrossFileChecks:
    """A file is parsed again only for the details of a finding, or to compare links with a head."""

    def __init__(
        self, site: Site, summaries: dict[Child, FileSummary], complete: Collection[Tree]
    ) -> None:
        """The `complete` trees are those whose files were all read in full."""
        self._site, self._summaries, self._complete = site, summaries, complete
        self._reader = Reader()
        self._urls = ListedUrls(site.store, {c: each.listed for c, each in summaries.items()})
        facts = [(child.url, each.digests, each.error) for child, each in summaries.items()]
        # A file that was not read in full has no digest, so its results cannot be cached.
        self._is_cacheable = not any(each.error for each in summaries.values())
        self._inputs = site.config.digest, facts, [tree.origin for tree in complete]

    def check_entries(self, findings: Findings) -> int:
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
        if (number := self._count_if_sound()) is not None:
            return _BetweenFiles(number, [])
        catalog, trees = Catalog(Findings()), self._site.config.trees
        for child in self._summaries:
            catalog.add(child.name, self._reader.listings(child, Findings())[1])
        is_whole = len(self._complete) == len(trees)
        catalog.check_links(None if is_whole else [tree.origin for tree in self._complete])
        return _BetweenFiles(len(catalog.listed), catalog.findings.all())

    def _count_if_sound(self) -> int | None:
        """Return the number of URLs, if the summaries prove that there is nothing to find."""
        summaries = self._summaries.values()
        if sum(each.balance for each in summaries) or any(
            each.has(Kind.NO_SELF_LINK) for each in summaries
        ):
            return None
        return self._urls.count_if_unique()

    def _against_pages(self, excused: list[str]) -> _AgainstPages:
        from pagedeck_tasks.check.pages import TreeChecks, has_pages

        html, findings, files = self._site.html, Findings(), defaultdict(list)
        checks, links, bare = TreeChecks(findings, html, excused), cache(self._links_in), []
        for built in html.files:
            files[built.tree].append(built)
        for tree in html.config.trees:
            if not has_pages(files[tree]):
                bare.append(tree.folder)
                continue
            listed = {url: f for url, f in self._listed[tree.origin].items() if tree.holds(url)}
            checks.check_entries(tree, listed, lambda url, file: links(file)[url])
            checks.check_files(files[tree], tree in self._complete)
        expiries = {built.tags.noindex_from for built in html.files}
        until = min((each for each in expiries if each and not has_passed(each)), default="")
        return _AgainstPages(findings.all(), bare, until, checks.other_files)

    @cached_property
    def _listed(self) -> dict[str, dict[str, str]]:
        """Map each origin's URLs to the first file that lists them, news files last."""
        listed: dict[str, dict[str, str]] = defaultdict(dict)
        files = [(child.name, self._urls.of(child)) for child in self._summaries]
        for kind in (0, 1):
            for name, urls in files:
                for url in urls[kind]:
                    listed[origin_in(url)].setdefault(url, name)
        return listed

    def _links_in(self, name: str) -> dict[str, LinkSet]:
        child = next(child for child in self._summaries if child.name == name)
        found: dict[str, LinkSet] = defaultdict(lambda: LinkSet((), ()))
        found.update(
            (url, links) for url, links, _ in self._reader.listings(child, Findings())[1][::-1]
        )
        return found
