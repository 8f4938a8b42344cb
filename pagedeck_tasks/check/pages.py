"""These rules compare an entry with its page, whether that was fetched or lies in a tree."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.paths import in_lower_case
from pagedeck_tasks.base.text import few
from pagedeck_tasks.base.urls import looks_alike, normalize_url
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.check.links import LinkSet
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.sources.html.tags import PageTags

Resolve = Callable[[str], str | None]


def check_page(
    findings: Findings,
    file: str,
    url: str,
    links: Callable[[], LinkSet],
    tags: PageTags,
    resolve: Resolve,
    exists: Callable[[str], bool] = bool,
) -> None:
    """`links` gives the entry's links, and `exists` tells whether there may be a page at a URL."""
    canonical = None if tags.canonical in ("", url) else resolve(tags.canonical)
    if tags.noindex:
        findings.add(Kind.NOINDEX, file, url)
    elif tags.refresh and (target := resolve(tags.refresh)) != url:
        findings.add(Kind.REDIRECT, file, url, f"it refreshes to {target or tags.refresh}")
    elif canonical and canonical not in (url, normalize_url(url)):
        findings.extend([_other_canonical(file, url, canonical)])
    elif tags.hreflangs:
        entry, head = dict(links()), defaultdict(list)
        for tag, href in tags.alternates:
            head[tag.lower()].append(
                href if href == entry.get(tag.lower()) else resolve(href) or href
            )
        for kind, detail in _differences(url, entry, head, exists):
            findings.add(kind, file, url, detail)


def _other_canonical(file: str, url: str, canonical: str) -> Diagnostic:
    remedy = ""
    if looks_alike(canonical, url):
        remedy = (
            "The two differ in Unicode normalization, as names made on macOS can, and to a server "
            "they are different paths. Rename the file or folder to the canonical's form."
        )
    elif in_lower_case(canonical) == url:
        remedy = "The host redirects to lower case, so write the canonical and the links in it."
    return Diagnostic(file, f"it names {canonical}", remedy, Kind.CANONICAL, url)


def _differences(
    url: str, entry: dict[str, str], head: dict[str, list[str]], exists: Callable[[str], bool]
) -> Iterator[tuple[Kind, str]]:
    def told(target: str) -> str:
        return target if exists(target) else f"{target} (there is no such page)"

    for tag, targets in head.items():
        if entry.get(tag, targets[0]) not in targets:
            yield (
                Kind.HEAD_CONFLICT,
                f"{tag} is {told(targets[0])} in the head and {entry[tag]} in the entry",
            )
    if repeated := [tag for tag, targets in head.items() if len(set(targets)) > 1]:
        yield Kind.HEAD_REPEATS, f"{few(repeated)}; a link to the same path was preferred"
    # A lone page may link to itself, though its entry has no links.
    if head.keys() != entry.keys() and (entry or any(each != [url] for each in head.values())):
        sides = {"head": head.keys() - entry.keys(), "entry": entry.keys() - head.keys()}
        parts = [f"only the {side} has {few(sorted(tags))}" for side, tags in sides.items() if tags]
        dead = [
            f"{tag} is {told(head[tag][0])}"
            for tag in sorted(sides["head"])
            if not exists(head[tag][0])
        ]
        yield Kind.HEAD_DIFFERS, "; ".join(parts + dead[:3])
