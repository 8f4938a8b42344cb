"""Remarks are the notes on the source that `check` prints. A memo spares reading it twice."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from pagedeck_tasks.base.dates import has_passed
from pagedeck_tasks.base.faults import Refusal
from pagedeck_tasks.base.kinds import Finding, Kind
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.model.lastmod import unstamped
from pagedeck_tasks.model.listing import list_pages
from pagedeck_tasks.model.pages import Listings, Omit, valid_until
from pagedeck_tasks.model.rules import PagePatterns
from pagedeck_tasks.sources.project import Project


class Remarks(NamedTuple):
    findings: list[Finding]
    withheld: list[str]
    """These URLs are of built pages that a row marks as noindex, which their files do not show."""


def remember_remarks(project: Project, listings: Listings) -> Remarks:
    config = project.config
    findings = [
        *_unused_patterns(project, listings),
        *_on_dates(project, listings),
        *_flaws(config, listings),
    ]
    withheld = [
        config.locales[code].url(path)
        for code, listing in (listings.items() if config.reads_html and config.has_rows else ())
        for path, omission in listing.omissions.items()
        if omission.kind is Omit.NOINDEX
    ]
    memo = [(each.kind.name, *each[1:]) for each in findings], withheld, valid_until(listings)
    project.state.remember("remarks", memo, _key(project))
    return Remarks(findings, withheld)


def recall_remarks(project: Project, is_built: bool) -> Remarks:
    """A function's rows have no fingerprint, so their memo holds only in the run that made it."""
    fingerprint = _key(project)
    memo = project.state.recall("remarks", fingerprint) if fingerprint or is_built else None
    if memo is None or has_passed(memo[2]):
        return remember_remarks(project, list_pages(project.config, project.pages()))
    return Remarks([Finding(Kind[name], *texts) for name, *texts in memo[0]], memo[1])


def _key(project: Project) -> str:
    """Beside a table, a built page can be all that a pattern matches."""
    key = project.fingerprint()
    if key and not project.config.reads_html and any(_patterns_of(project.config).values()):
        with suppress(Refusal):
            key += project.html.names_digest
    return key


def _unused_patterns(project: Project, listings: Listings) -> Iterator[Finding]:
    config = project.config
    for key, patterns in _patterns_of(config).items():
        matcher = PagePatterns(config, patterns)
        for code, listing in listings.items() if patterns else ():
            for path in (*listing.paths.values(), *listing.omissions):
                matcher.matches(code, path)
        # A pattern also serves if it keeps the gate from asking for a file that is no row.
        for built in project.html.site.files if matcher.unused() else ():
            matcher.matches(built.locale and built.locale.code, built.path)
        for pattern in matcher.unused():
            yield Finding(Kind.UNUSED_PATTERN, config.file, detail=f"{pattern!r} in {key}")


def _patterns_of(config: Config) -> dict[str, tuple[str, ...]]:
    return {
        "build.exclude": config.exclude,
        "build.documents": config.documents,
        "build.dynamic": config.dynamic,
        "build.sitemap.news.paths": config.media.news.paths if config.media.news else (),
    }


def _flaws(config: Config, listings: Listings) -> Iterator[Finding]:
    for code, listing in listings.items():
        for path, flaw in listing.flaws:
            if path not in listing.omissions:
                url = config.locales[code].url(path)
                yield Finding(Kind.ITEM_LEFT_OUT, listing.place(path), url, flaw)


def _on_dates(project: Project, listings: Listings) -> Iterator[Finding]:
    config = project.config
    if config.lastmod == "declared" and not any(
        extras.lastmod for listing in listings.values() for extras in listing.extras.values()
    ):
        yield Finding(Kind.NO_DATES, config.file)
    for code, listing in listings.items() if config.lastmod == "content" else ():
        for path in unstamped(listing, project.lastmods, code, project.method):
            if path not in listing.omissions:
                yield Finding(Kind.UNSTAMPED, config.lastmod_file, config.locales[code].url(path))
