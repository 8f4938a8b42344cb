"""Compares an entry with its page, whether that was fetched or is a file in a tree."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from heapq import nsmallest

from pagedeck_tasks.base.diagnostics import few
from pagedeck_tasks.base.languages import X_DEFAULT, is_tag, normalize_tag
from pagedeck_tasks.base.urls import in_lower_case, looks_alike, normalize_url, origin_in, stem
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.check.sitemaps import LinkSet
from pagedeck_tasks.config.model import Tree
from pagedeck_tasks.pages.model import Omit
from pagedeck_tasks.pages.patterns import PagePatterns, Prefixes
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.protocol.robots import RobotsTxt
from pagedeck_tasks.sources.html.files import HtmlFile, HtmlFiles, anchors_of
from pagedeck_tasks.sources.html.nonpages import VERSION_FOLDER
from pagedeck_tasks.sources.html.tags import PageTags, as_served
from pagedeck_tasks.sources.sources import crawled_robots

Resolve = Callable[[str], str | None]
_Difference = tuple[Kind, str, str]
"""A kind, its cause in a word, and the details."""
_Reason = tuple[str, str]
"""A cause, which is a key of `_REMEDIES`, and the words for it."""

_REMEDIES = {
    "missing": "Have the template link only to the translations that exist.",
    "left out": "If that page should be listed, change what keeps it out. If not, drop the link.",
    "bad tag": "Correct the tag in the template.",
    "one way": "Search engines ignore a link that is not returned. Add the link to that page.",
    "misfiled": "If the link is right, add that locale to the config, or correct its `prefix` or "
    "`hreflang`. If not, fix the template.",
}
_LOOKS_ALIKE = (
    "The two differ in Unicode normalization, as names made on macOS can, and to a "
    "server they are different paths. Rename the file or its folder to match."
)


class PageChecks:
    """Judges by URLs alone. `TreeChecks` overrides the checks that can use the built files."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings

    def may_exist(self, url: str) -> bool:
        return True

    def is_same_file(self, one: str, other: str) -> bool:
        return stem(one) == stem(other)

    def is_guessed_pair(self, one: str, other: str) -> bool:
        return False

    def is_respelled_by_host(self, url: str, canonical: str) -> bool:
        return False

    def why_no_version(self, url: str, tag: str, target: str) -> _Reason | None:
        """Say why a page that the head of `url` names under a tag cannot be its version."""
        return None

    def check_page(
        self, file: str, url: str, links: Callable[[], LinkSet], tags: PageTags, resolve: Resolve
    ) -> None:
        """`links` returns the entry's links."""
        add = self._findings.add
        canonical = None if tags.canonical in ("", url) else resolve(tags.canonical)
        if tags.noindex:
            add(Kind.NOINDEX, file, url, "it says noindex", cause="noindex")
        elif tags.refresh and (target := resolve(tags.refresh)) != url:
            problem = f"it refreshes to {target or tags.refresh}"
            add(Kind.REDIRECT, file, url, problem, cause="refresh")
        elif canonical and canonical not in (url, normalize_url(url)):
            if self.is_respelled_by_host(url, canonical):
                problem = f"its canonical is {canonical}, which the host redirects"
                add(Kind.RESPELLED, file, url, problem, cause=origin_in(canonical))
            else:
                remedy = _LOOKS_ALIKE if looks_alike(canonical, url) else ""
                cause = remedy + origin_in(canonical)
                add(Kind.CANONICAL, file, url, f"it names {canonical}", remedy, cause)
        elif tags.hreflangs:
            entry, head = dict(links()), defaultdict(list)
            for tag, href in tags.alternates:
                is_equal = href == entry.get(tag.lower())
                head[tag.lower()].append(href if is_equal else resolve(href) or href)
            # A template's mistake shows in every tag of a page, so one for each cause is enough.
            found = {each[:2]: each[2] for each in reversed(list(self._compare(url, entry, head)))}
            for (kind, cause), problem in found.items():
                add(kind, file, url, problem, _REMEDIES.get(cause, ""), cause or kind)

    def _compare(
        self, url: str, entry: dict[str, str], head: dict[str, list[str]]
    ) -> Iterator[_Difference]:
        extra = []
        for tag, targets in head.items():
            target = targets[0]
            if entry.get(tag) in targets:
                continue
            reason = self.why_no_version(url, tag, target)
            conflict = self._conflict(url, tag, target, entry[tag]) if tag in entry else None
            if reason and (conflict is None or conflict[0] is Kind.HEAD_DIFFERS):
                yield Kind.LOST_ALTERNATE, reason[0], f"{tag} is {target}, {reason[1]}"
            elif conflict:
                yield conflict
            elif tag != X_DEFAULT:
                extra.append(tag)
        if repeated := [tag for tag, targets in head.items() if len(set(targets)) > 1]:
            yield Kind.HEAD_REPEATS, "", f"{few(repeated)}; a link to the same path was preferred"
        # A lone page may link to itself, though its entry has no links. Crawlers add up both sets,
        # so a tag that only the entry has does no harm.
        if any(entry or not self.is_same_file(url, head[tag][0]) for tag in extra):
            yield Kind.HEAD_DIFFERS, "", f"only the head has {few(sorted(extra))}"

    def _conflict(self, url: str, tag: str, in_head: str, in_entry: str) -> _Difference:
        missing = "" if self.may_exist(in_head) else " (there is no such page)"
        problem = f"{tag} is {in_head}{missing} in the head and {in_entry} in the entry"
        if missing:
            return Kind.HEAD_CONFLICT, "dead", problem
        if self.is_same_file(in_head, in_entry):
            return Kind.RESPELLED, "", problem
        # Any page may stand in for the languages that the site lacks.
        if tag == X_DEFAULT and origin_in(in_head) == origin_in(in_entry):
            return Kind.HEAD_DIFFERS, X_DEFAULT, problem
        if self.is_guessed_pair(url, in_entry):
            return Kind.HEAD_DIFFERS, "guessed", f"{problem}, which is paired by its path"
        return Kind.HEAD_CONFLICT, origin_in(in_head), problem


_MIN_GROUP = 5
_MANY_LINKED = 10
_TOP_PAGES = 20
_NON_PAGES = (
    Omit.NOT_FOUND,
    Omit.ERROR_PAGE,
    Omit.VERIFICATION,
    Omit.FRAGMENT,
    Omit.TEMPLATE,
    Omit.NOT_HTML,
)


def has_pages(files: Iterable[HtmlFile]) -> bool:
    """A site that a server renders may still keep documents, error pages and the like as files."""
    return any(not each.is_document and each.omit not in _NON_PAGES for each in files)


class TreeChecks(PageChecks):
    def __init__(self, findings: Findings, html: HtmlFiles, exempt: Iterable[str]) -> None:
        """The pages at the `exempt` URLs need no entry."""
        super().__init__(findings)
        self._html, self._config = html, html.config
        self.other_files: dict[str, bool] = {}
        """Other files that were checked: whether each path exists."""
        self._covered = set(map(html.locate, exempt))
        self._dynamic = PagePatterns(html.config, html.config.dynamic)

    def check_entries(
        self, tree: Tree, listed: dict[str, str], links_of: Callable[[str, str], LinkSet]
    ) -> None:
        """`listed` maps each URL to its sitemap, and `links_of` takes those two."""
        prefixes, fileless = Prefixes(self._config.locales_of(tree)), []
        for url, file in listed.items():
            address = url.partition("?")[0]
            if built := self._html.locate(address):
                self._covered.add(built)
                tags = as_served(built.tags)
                tags = tags if built.omit is Omit.REFRESH else tags._replace(refresh="")
                links = partial(links_of, url, file)
                self.check_page(built.file, url, links, tags, built.resolve)
                if self._config.host.spelling.lower_case and not self._config.reads_html:
                    self._check_capitals(built, url, address)
            elif not self._is_dynamic(prefixes, url.removeprefix(tree.base_url)):
                # A file that is not HTML, such as a PDF, is a page too.
                name = tree.file(tree.name_at(address))
                self.other_files[name] = os.path.isfile(self._config.at(name))
                if not self.other_files[name]:
                    fileless.append(url)
        self._report_fileless(tree, prefixes, fileless, listed)

    def check_files(self, files: list[HtmlFile], complete: bool) -> None:
        """Report public files that have no entry, which is known only if all sitemaps were read."""
        self._check_links_to_excluded(files)
        add = self._findings.add
        for built in (each for each in files if each not in self._covered):
            if built.omit is Omit.COPY and not self._html.is_excluded(built):
                target = built.resolve(built.tags.canonical)
                if target and not self._html.locate(target.partition("?")[0]):
                    problem, cause = f"it names {target}", origin_in(target)
                    add(Kind.CANONICAL_ELSEWHERE, built.file, built.url, problem, cause=cause)
            elif not complete or self._why_not_public(built):
                continue
            elif built.locale is None and built.identity == "/":
                add(Kind.HOME_WITHOUT_LOCALE, built.file, built.url)
            else:
                detail = "" if built.locale else "it is under no locale's prefix"
                add(Kind.UNLISTED, built.file, built.url, detail)

    def _check_capitals(self, built: HtmlFile, url: str, address: str) -> None:
        """A table's rows keep their capitals, since they may be served by a function."""
        if not built.is_document and address != in_lower_case(address):
            problem = f"{self._config.host.title} redirects this built page to lower case"
            remedy = "Write the table's paths and each locale's `prefix` in lower case."
            self._findings.add(Kind.RESPELLED, built.file, url, problem, remedy, cause=problem)

    def _why_not_public(self, built: HtmlFile) -> Omit | None:
        if omission := self._html.exclusions.omission(built.locale, built.path):
            return omission.kind
        if built.omit:
            return built.omit
        tags, host = as_served(built.tags), self._html.hosts.get(built.tree)
        if host and (omission := host.omission(built.url.removeprefix(built.tree.base_url))):
            return omission.kind
        if tags.canonical and self._html.locate(built.resolve(tags.canonical)) not in (None, built):
            return Omit.COPY
        return Omit.NOINDEX if tags.noindex else None

    def _check_links_to_excluded(self, files: list[HtmlFile]) -> None:
        """A folder that was excluded as a draft may since have been launched."""
        if not (self._config.exclude and self._config.reads_html and files):
            return
        robots = RobotsTxt(crawled_robots(self._config, files[0].tree))
        pages = [built for built in files if not (built.omit or built.is_document)]
        reasons = {built: self._why_not_public(built) for built in pages}
        excluded = {
            built
            for built in pages
            if reasons[built] is Omit.EXCLUDED
            if robots.allows(built.url) and not VERSION_FOLDER.search(built.address)
        }
        if len(excluded) < _MANY_LINKED:
            return
        # A menu is on every page, so those at the top of the site are enough.
        listed = (built for built in pages if not reasons[built])
        pending = nsmallest(_TOP_PAGES, listed, key=lambda built: len(built.path))
        sources: dict[HtmlFile, HtmlFile] = {}
        while pending and len(sources) < _MANY_LINKED:
            source = pending.pop(0)
            for href in anchors_of(self._config.root, source.file):
                target = self._html.linked(source, href)
                if target and target in excluded and target not in sources:
                    sources[target] = source
                    pending.append(target)
        if len(sources) >= _MANY_LINKED:
            target, source = next(iter(sources.items()))
            detail = f"it links to {target.url}, one of {len(excluded):,} pages in `build.exclude`"
            self._findings.add(Kind.LINKED_EXCLUDED, source.file, source.url, detail)

    def why_no_version(self, url: str, tag: str, target: str) -> _Reason | None:
        if not self.may_exist(target):
            return "missing", "but there is no such page"
        built = self._html.locate(target.partition("?")[0])
        if built is None or tag == X_DEFAULT:
            return None
        if omit := self._why_not_public(built):
            return "left out", f"which is {omit.value}"
        if built.locale is None:
            return "misfiled", "which is under no locale's prefix"
        # A template may give the page's own URL under every language.
        if self.is_same_file(url, target):
            return None
        if tag not in map(str.lower, built.locale.tags):
            listed = f"which the config lists as {', '.join(built.locale.tags)}"
            if is_tag(normalize_tag(tag)):
                return "misfiled", listed
            return "bad tag", f"{listed}, but {tag} is not a language tag"
        return ("one way", "which does not link back") if self._is_one_way(url, built) else None

    def _is_one_way(self, url: str, target: HtmlFile) -> bool:
        """A target that has a translation of its own there was named by mistake instead."""
        page = self._html.locate(url) if self._config.reads_html else None
        named = (self._html.locate(target.resolve(href)) for _, href in target.tags.alternates)
        return page is not None and not any(each and each.locale == page.locale for each in named)

    def is_same_file(self, one: str, other: str) -> bool:
        built = self._html.locate(one)
        if built and built.omit is Omit.COPY:
            built = self._html.locate(built.resolve(built.tags.canonical)) or built
        return built is self._html.locate(other) if built else super().is_same_file(one, other)

    def is_guessed_pair(self, one: str, other: str) -> bool:
        first, second = self._html.locate(one), self._html.locate(other)
        return self._config.reads_html and bool(
            first and second and first.identity == second.identity
        )

    def is_respelled_by_host(self, url: str, canonical: str) -> bool:
        is_built = self._config.hosting and self._config.reads_html
        return bool(is_built) and self.is_same_file(url, canonical)

    def may_exist(self, url: str) -> bool:
        """Only within the trees can a page be known to be missing."""
        is_ours = self._config.tree_at(url)
        return not is_ours or bool(self._dynamic or self._html.locate(url.partition("?")[0]))

    def _is_dynamic(self, prefixes: Prefixes, address: str) -> bool:
        locales = prefixes.at(address) if self._dynamic else []
        return any(
            self._dynamic.matches(each.code, address.removeprefix(each.prefix)) for each in locales
        )

    def _report_fileless(
        self, tree: Tree, prefixes: Prefixes, urls: list[str], listed: dict[str, str]
    ) -> None:
        """Many entries without a file are one finding, since an application likely serves them."""

        def folder_of(url: str) -> str:
            address = url.removeprefix(tree.base_url).partition("?")[0]
            path = address.removeprefix(next((each.prefix for each in prefixes.at(address)), ""))
            return "/".join([*path.split("/")[:2], ""]) if path.count("/") > 1 else path

        folders = Counter(map(folder_of, urls))
        if len(urls) < _MIN_GROUP or len(urls) * 2 < len(listed):
            totals = Counter(map(folder_of, listed)) if len(urls) >= _MIN_GROUP else folders
            folders = Counter(
                {name: n for name, n in folders.items() if _MIN_GROUP <= n == totals[name]}
            )
        if folders:
            names = few([f'"{name}"' for name, _ in folders.most_common()], 5)
            first = next(url for url in urls if folder_of(url) in folders)
            detail = (
                f"and {folders.total() - 1:,} more have no file in {tree.folder}. "
                f"If an application serves them, name them in `build.dynamic`: {names}"
            )
            self._findings.add(Kind.NO_PAGE, listed[first], first, detail)
        for url in (url for url in urls if folder_of(url) not in folders):
            self._findings.add(Kind.NO_PAGE, listed[url], url)
