"""Compares an entry with its page, whether that was fetched or is a file in a tree."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.base.text import few
from pagedeck_tasks.base.urls import looks_alike, normalize_url, origin_in
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.check.links import LinkSet
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.sources.html.tags import PageTags

Resolve = Callable[[str], str | None]
_Difference = tuple[Kind, str, str]
"""A kind, its cause in a word, and the details."""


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

    def check_page(
        self, file: str, url: str, links: Callable[[], LinkSet], tags: PageTags, resolve: Resolve
    ) -> None:
        """`links` returns the entry's links."""
        add = self._findings.add_grouped
        canonical = None if tags.canonical in ("", url) else resolve(tags.canonical)
        if tags.noindex:
            add(Diagnostic(file, "it says noindex", kind=Kind.NOINDEX, page=url), "")
        elif tags.refresh and (target := resolve(tags.refresh)) != url:
            problem = f"it refreshes to {target or tags.refresh}"
            add(Diagnostic(file, problem, kind=Kind.REDIRECT, page=url), "")
        elif canonical and canonical not in (url, normalize_url(url)):
            finding = self._other_canonical(file, url, canonical)
            add(finding, finding.remedy + origin_in(canonical))
        elif tags.hreflangs:
            entry, head = dict(links()), defaultdict(list)
            for tag, href in tags.alternates:
                is_equal = href == entry.get(tag.lower())
                head[tag.lower()].append(href if is_equal else resolve(href) or href)
            # A template's mistake shows in every tag of a page, so one for each cause is enough.
            found = {each[:2]: each[2] for each in reversed(list(self._compare(url, entry, head)))}
            for (kind, cause), problem in found.items():
                add(Diagnostic(file, problem, kind=kind, page=url), cause)

    def _other_canonical(self, file: str, url: str, canonical: str) -> Diagnostic:
        problem, remedy = f"it names {canonical}", ""
        if self.is_respelled_by_host(url, canonical):
            problem = f"its canonical is {canonical}, which the host redirects"
            return Diagnostic(file, problem, kind=Kind.RESPELLED, page=url)
        if looks_alike(canonical, url):
            remedy = (
                "The two differ in Unicode normalization, as names made on macOS can, and to a "
                "server they are different paths. Rename the file or its folder to match."
            )
        return Diagnostic(file, problem, remedy, Kind.CANONICAL, url)

    def _compare(
        self, url: str, entry: dict[str, str], head: dict[str, list[str]]
    ) -> Iterator[_Difference]:
        for tag, targets in head.items():
            if entry.get(tag, targets[0]) not in targets:
                yield self._conflict(url, tag, targets[0], entry[tag])
        if repeated := [tag for tag, targets in head.items() if len(set(targets)) > 1]:
            yield Kind.HEAD_REPEATS, "", f"{few(repeated)}; a link to the same path was preferred"
        # A lone page may link to itself, though its entry has no links.
        is_lone = not entry and all(self.is_same_file(url, t) for ts in head.values() for t in ts)
        if head.keys() != entry.keys() and not is_lone:
            only = {"head": head.keys() - entry.keys(), "entry": entry.keys() - head.keys()}
            parts = [f"only the {name} has {few(sorted(own))}" for name, own in only.items() if own]
            dead = [
                f"{tag} is {self._described(head[tag][0])}"
                for tag in sorted(only["head"])
                if not self.may_exist(head[tag][0])
            ]
            is_default = only["head"] | only["entry"] == {X_DEFAULT}
            cause = "dead" if dead else f"{bool(only['head'])} {is_default}"
            yield Kind.HEAD_DIFFERS, cause, "; ".join(parts + dead[:3])

    def _conflict(self, url: str, tag: str, in_head: str, in_entry: str) -> _Difference:
        problem = f"{tag} is {self._described(in_head)} in the head and {in_entry} in the entry"
        if not self.may_exist(in_head):
            return Kind.HEAD_CONFLICT, "dead", problem
        if self.is_same_file(in_head, in_entry):
            return Kind.RESPELLED, "", problem
        # Any page may stand in for the languages that the site lacks.
        if tag == X_DEFAULT and origin_in(in_head) == origin_in(in_entry):
            return Kind.HEAD_DIFFERS, X_DEFAULT, problem
        if self.is_guessed_pair(url, in_entry):
            return Kind.HEAD_DIFFERS, "guessed", f"{problem}, which is paired by its path"
        return Kind.HEAD_CONFLICT, origin_in(in_head), problem

    def _described(self, url: str) -> str:
        return url if self.may_exist(url) else f"{url} (there is no such page)"
