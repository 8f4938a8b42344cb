"""These rules compare an entry with its page, whether that was fetched or lies in a tree."""

from collections.abc import Callable

from pagedeck_tasks.base.faults import few
from pagedeck_tasks.base.kinds import Kind
from pagedeck_tasks.judge.entries import LinkSet
from pagedeck_tasks.judge.findings import Findings
from pagedeck_tasks.sources.html.tags import PageTags

Resolve = Callable[[str], str | None]


def judge_page(
    findings: Findings, file: str, url: str, links: LinkSet, tags: PageTags, resolve: Resolve
) -> None:
    if tags.noindex:
        findings.add(Kind.NOINDEX, file, url)
    elif tags.refresh and (target := resolve(tags.refresh)) != url:
        findings.add(Kind.REDIRECT, file, url, f"it refreshes to {target or tags.refresh}")
    elif tags.canonical and (canonical := resolve(tags.canonical)) not in (None, url):
        findings.add(Kind.CANONICAL, file, url, f"it names {canonical}")
    elif tags.hreflangs:
        _compare_sets(findings, file, url, dict(links), tags, resolve)


def _compare_sets(
    findings: Findings, file: str, url: str, entry: dict[str, str], tags: PageTags, resolve: Resolve
) -> None:
    head = {}
    for written, href in tags.alternates:
        tag = written.lower()
        head[tag] = href if href == entry.get(tag) else resolve(href)
        if entry.get(tag, head[tag]) != head[tag]:
            detail = f"{tag} is {head[tag] or href} in the head and {entry[tag]} in the entry"
            findings.add(Kind.HEAD_CONFLICT, file, url, detail)
    # A lone page may link to itself, though its entry has no links.
    if head.keys() != entry.keys() and (entry or set(head.values()) != {url}):
        sides = {"head": head.keys() - entry.keys(), "entry": entry.keys() - head.keys()}
        told = [f"only the {side} has {few(sorted(tags))}" for side, tags in sides.items() if tags]
        findings.add(Kind.HEAD_DIFFERS, file, url, "; ".join(told))
