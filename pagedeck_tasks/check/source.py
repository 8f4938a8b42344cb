"""The findings about the source of the pages. They are cached, so that it is not read twice."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from pagedeck_tasks.base.dates import has_passed
from pagedeck_tasks.base.diagnostics import Diagnostic, InputError
from pagedeck_tasks.base.store import Cache
from pagedeck_tasks.base.urls import readable
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.config.model import DEPLOYED, history_name
from pagedeck_tasks.pages.model import Listings, Omit
from pagedeck_tasks.pages.patterns import PagePatterns
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.site import Site

if TYPE_CHECKING:
    from pagedeck_tasks.build.build import Build
    from pagedeck_tasks.pages.listing import Remarks


class SourceFacts(NamedTuple):
    findings: list[Diagnostic] = []
    withheld: list[str] = []
    """The URLs of built pages that a row marks as noindex, which their files do not show."""
    valid_until: str = ""


_SEVERAL = 2
_SOURCE_FACTS = Cache("source-facts", SourceFacts)


def source_facts(site: Site, build: "Build | None" = None) -> SourceFacts:
    def inputs() -> list[str]:
        if not site.config.reads_html and any(site.config.patterns.values()):
            # Beside a table, a built page can be all that a pattern matches.
            with suppress(InputError):
                return [*site.fingerprint(), site.sources.html.content_digest]
        return site.fingerprint()

    def gather() -> SourceFacts:
        return _gather(site, build or site.build)

    return site.store.memo(
        _SOURCE_FACTS, inputs, gather, lambda last: not has_passed(last.valid_until)
    )


def _gather(site: Site, build: "Build") -> SourceFacts:
    config, findings, withheld = site.config, Findings(), []
    findings.extend(_against_host_rules(site, build))
    findings.extend(_unused_patterns(site, build.remarks))
    is_explained = any(each.kind == Kind.SAME_DATE for each in build.remarks.findings)
    if build.remarks.lacks_dates and not is_explained:
        findings.add(Kind.NO_DATES, config.file)
    findings.extend(build.remarks.findings)
    if config.reads_html:
        findings.extend(_unpaired(site, build.omitted.listings))
    if config.reads_html and config.has_rows:
        withheld = [
            config.locales[code].url(path)
            for code, listing in build.omitted.listings.items()
            for path, omission in listing.omissions.items()
            if omission.kind is Omit.NOINDEX
        ]
    return SourceFacts(findings.all(), withheld, build.valid_until)


def _against_host_rules(site: Site, build: "Build") -> Iterator[Diagnostic]:
    """Check that the host would serve the files that the build writes."""
    config, index = site.config, site.config.sitemap.index_name
    names = [index, *([f"{config.index_now.key}.txt"] if config.index_now else [])]
    # A history that is read from a folder need not be served.
    if config.history == DEPLOYED or "://" in (config.history or ""):
        names += [history_name(index), history_name(index, "*")]
    for tree, host in site.sources.hosts.items():
        yield from (each._replace(kind=Kind.RULES_NOT_READ) for each in host.unread)
        for name in (*names, *(s.name for code in tree.codes for s in build.plan.shards[code])):
            if place := host.rule_hiding(f"/{name}"):
                yield Diagnostic(place, f"it applies to {tree.url(name)}", "", Kind.FILE_REDIRECTED)


def _unused_patterns(site: Site, remarks: "Remarks") -> Iterator[Diagnostic]:
    for key, patterns in site.config.patterns.items():
        if unused := remarks.unused[key]:
            # A pattern also serves if it keeps `check` from asking for a file that is not a row.
            files = ((built.locale and built.locale.code, built.path) for built in site.html.files)
            for pattern in filter(
                unused.__contains__, PagePatterns(site.config, patterns).unused(files)
            ):
                problem = f"{pattern!r} in {key}"
                yield Diagnostic(site.config.file, problem, kind=Kind.UNUSED_PATTERN)


def _unpaired(site: Site, listings: Listings) -> Iterator[Diagnostic]:
    """Compare each locale's built pages with the largest's, in the top folders that both have."""
    locales, html = site.config.locales, site.html
    built = {
        code: {key: path for key, path in own.paths.items() if html.at_url(locales[code].url(path))}
        for code, own in listings.items()
    }
    main = max(built, key=lambda code: (code == site.config.x_default, len(built[code])))
    by_folder: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
    for code in listings.keys() - {main}:
        one, other, both = built[main], built[code], ((code, main), (main, code))
        alone = [[p for k, p in built[a].items() if k not in listings[b].paths] for a, b in both]
        if min(map(len, alone)) < _SEVERAL:
            continue
        shared = set(map(_folder, one.values())) & set(map(_folder, other.values()))
        ours, theirs = (
            Counter(f if (f := _folder(p)) in shared else "/" for p in paths) for paths in alone
        )
        for folder in ours.keys() & theirs.keys():
            # Translated slugs leave about as many pages alone in each locale.
            fewer, more = sorted([ours[folder], theirs[folder]])
            if fewer >= _SEVERAL and fewer * 3 >= more * 2:
                by_folder[folder][code] = ours[folder], theirs[folder]
    for folder, counts in sorted(by_folder.items()):
        pairs = [f"{a:,} in {code} and {b:,} in {main}" for code, (a, b) in sorted(counts.items())]
        problem = f"under {readable(folder)}, these pages have no version in the other locale: "
        yield Diagnostic(site.config.out_dir, problem + "; ".join(pairs[:5]), kind=Kind.UNPAIRED)


def _folder(path: str) -> str:
    first, slash, rest = path[1:].partition("/")
    return f"/{first}/" if slash and rest else "/"
