"""The rules between files, and those against the pages, start from the files' summaries."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, cached_property

from blake3 import blake3

from pagedeck_tasks.base.dates import has_passed
from pagedeck_tasks.base.kinds import Kind
from pagedeck_tasks.base.urls import origin_in
from pagedeck_tasks.commands.check.summaries import Child, Reader, Summary, urls_in
from pagedeck_tasks.config.model import Tree
from pagedeck_tasks.judge.findings import Findings, Saved
from pagedeck_tasks.judge.links import Catalog, LinkSet
from pagedeck_tasks.publish.ownership import listed_by_others
from pagedeck_tasks.sources.project import Project


class Across:
    """A file is parsed again only for the details of a finding, or to compare links with a head."""

    def __init__(
        self, project: Project, summaries: dict[Child, Summary], complete: Collection[Tree]
    ) -> None:
        """The `complete` trees are those whose files were all read in full."""
        self._project, self._summaries, self._complete = project, summaries, complete
        self._reader = Reader()
        facts = [(child.url, each.digests, each.error) for child, each in summaries.items()]
        # A file that was not read in full has no digest, so nothing can be remembered of it.
        self._is_known = not any(each.error for each in summaries.values())
        self._key = _digest(project.config.digest, facts, [tree.origin for tree in complete])

    def judge_entries(self, findings: Findings) -> int:
        """Find repeated URLs and links that are not returned, and return the number of URLs."""
        state = self._project.state
        memo = state.recall("between-files", self._key) if self._is_known else None
        number, saved = memo or self._between_files()
        if not memo:
            state.remember("between-files", (number, saved), self._key)
        findings.restore(saved)
        return int(number)

    def judge_pages(self, findings: Findings, withheld: list[str]) -> list[str]:
        """Compare the entries with the built pages, and return the folders that hold no page."""
        project, config = self._project, self._project.config
        if not any(walk.stat_keys for walk in project.html.walks.values()):
            return [tree.folder for tree in config.trees]
        excused = sorted([*withheld, *listed_by_others(config, project.state)])
        key = _digest(self._key, project.html.content_digest, project.rules_fingerprint, excused)
        memo = project.state.recall("against-pages", key) if self._is_known else None
        if (
            not memo
            or has_passed(memo[0])
            or any(os.path.isfile(config.at(name)) != was for name, was in memo[1].items())
        ):
            memo = self._against_pages(excused)
            project.state.remember("against-pages", memo, key)
        findings.restore(memo[2])
        return list(memo[3])

    def _between_files(self) -> tuple[int, Saved]:
        if (number := self._count_if_sound()) is not None:
            return number, {}
        catalog, trees = Catalog(Findings()), self._project.config.trees
        for child in self._summaries:
            catalog.add(child.name, self._reader.read(child, Findings())[1])
        is_whole = len(self._complete) == len(trees)
        catalog.judge_links(None if is_whole else [tree.origin for tree in self._complete])
        return len(catalog.listed), catalog.findings.saved()

    def _count_if_sound(self) -> int | None:
        """Return the number of URLs, if the summaries prove that there is nothing to find."""
        summaries = self._summaries.values()
        if sum(each.balance for each in summaries) or any(
            Kind.NO_SELF_LINK.name in each.findings for each in summaries
        ):
            return None
        # Two URLs with one hash only cost a closer look.
        pages, articles, total = set[int](), set[str](), 0
        for _, (own_pages, own_articles) in self._urls():
            pages.update(map(hash, own_pages))
            articles.update(own_articles)
            total += len(own_pages) + len(own_articles)
        if len(pages) + len(articles) < total:
            return None
        return len(pages) + sum(hash(url) not in pages for url in articles)

    def _against_pages(self, excused: list[str]) -> tuple[str, dict[str, bool], Saved, list[str]]:
        """Return until when the result holds, the other files it rests on, and the result."""
        from pagedeck_tasks.judge.tree import TreeJudge, has_pages

        site, findings, files = self._project.html.site, Findings(), defaultdict(list)
        judge, links, bare = TreeJudge(findings, site, excused), cache(self._links_in), []
        for built in site.files:
            files[built.tree].append(built)
        for tree in site.config.trees:
            if not has_pages(files[tree]):
                bare.append(tree.folder)
                continue
            listed = {url: f for url, f in self._listed[tree.origin].items() if tree.holds(url)}
            judge.judge_entries(tree, listed, lambda url, file: links(file)[url])
            judge.judge_files(files[tree], tree in self._complete)
        expiries = {built.tags.noindex_from for built in site.files}
        until = min((each for each in expiries if each and not has_passed(each)), default="")
        return until, judge.sought, findings.saved(), bare

    @cached_property
    def _listed(self) -> dict[str, dict[str, str]]:
        """Map each origin's URLs to the first file that lists them, news files last."""
        listed: dict[str, dict[str, str]] = defaultdict(dict)
        files = [(child.name, urls) for child, urls in self._urls()]
        for kind in (0, 1):
            for name, urls in files:
                for url in urls[kind]:
                    listed[origin_in(url)].setdefault(url, name)
        return listed

    def _urls(self) -> Iterator[tuple[Child, tuple[list[str], ...]]]:
        for child, summary in self._summaries.items():
            if note := self._project.state.load(summary.listed):
                yield child, tuple(text.splitlines() for text in note)
            else:
                yield child, urls_in(self._reader.read(child, Findings())[1])

    def _links_in(self, name: str) -> dict[str, LinkSet]:
        child = next(child for child in self._summaries if child.name == name)
        found: dict[str, LinkSet] = defaultdict(lambda: LinkSet((), ()))
        found.update(
            (url, links) for url, links, _ in self._reader.read(child, Findings())[1][::-1]
        )
        return found


def _digest(*parts: object) -> str:
    return blake3(ascii(parts).encode()).hexdigest()
