"""The rules for a page against its entry."""

from collections.abc import Callable

from pagedeck_tasks.faults import few
from pagedeck_tasks.sources.html.facts import Facts
from pagedeck_tasks.verify.entries import LinkSet
from pagedeck_tasks.verify.findings import Findings, Kind

Resolve = Callable[[str], str | None]


def judge_page(
    findings: Findings, file: str, url: str, links: LinkSet, facts: Facts, resolve: Resolve
) -> None:
    if facts.noindex:
        findings.add(Kind.NOINDEX, file, url)
    elif facts.refresh and (target := resolve(facts.refresh)) != url:
        findings.add(Kind.REDIRECT, file, url, f"it refreshes to {target or facts.refresh}")
    elif facts.canonical and (canonical := resolve(facts.canonical)) not in (None, url):
        findings.add(Kind.CANONICAL, file, url, f"it names {canonical}")
    elif facts.hreflangs:
        _compare_sets(findings, file, url, dict(links), facts, resolve)


def _compare_sets(
    findings: Findings, file: str, url: str, entry: dict[str, str], facts: Facts, resolve: Resolve
) -> None:
    head = {}
    for written, href in facts.alternates:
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
