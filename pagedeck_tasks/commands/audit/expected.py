"""Compares a deployment with what the project expects: its build, its source and its ages."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import NamedTuple

from pagedeck_tasks.base.dates import AHEAD, moment_of
from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, count, few
from pagedeck_tasks.base.files import file_digest
from pagedeck_tasks.base.urls import exact_url, readable, sections_of
from pagedeck_tasks.check.files import ExpectedFiles, FileChecks
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.check.links import Catalog
from pagedeck_tasks.config.model import Config, Tree
from pagedeck_tasks.pages.patterns import TOP_LEVEL, Sections
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.publish.records import read_manifest, rows_of
from pagedeck_tasks.read.crawl import Document, SitemapFile
from pagedeck_tasks.read.parser import RawEntry
from pagedeck_tasks.site import Site
from pagedeck_tasks.state.delta import compare
from pagedeck_tasks.state.files import FileState
from pagedeck_tasks.state.guard import MANY
from pagedeck_tasks.state.model import Entry, MemoryState


class ExpectedTree(NamedTuple):
    index_url: str
    built: ExpectedFiles
    root: str
    tree: Tree


def expected_at(site: Site, url: str | None) -> dict[Tree, ExpectedTree]:
    """Return what the tree at `url` should hold, or without one what every tree should."""
    config, manifest = site.config, read_manifest(site.store)
    if not config.has_sitemap:
        remedy = "To audit any site, use `pagedeck-tasks audit URL`."
        raise InputError(Diagnostic(config.file, "has no [build.sitemap]", remedy))
    found = {}
    for tree in _trees_at(config.trees, config.sitemap.index_name, url):
        rows = rows_of(tree, manifest.sitemaps if manifest else [])
        dates = {each: row.get("lastmod", "") for each, row in rows.items()}
        built = ExpectedFiles(rows or None, config.external_of(tree), dates)
        found[tree] = ExpectedTree(tree.url(config.sitemap.index_name), built, config.root, tree)
    return found


def compare_urls(expected: ExpectedTree, inspection: FileChecks, catalog: Catalog) -> None:
    """Report the URLs in which the deployment differs, if the built files are available."""
    rows, readings = expected.built.rows or {}, inspection.readings
    is_same = rows.keys() <= readings.keys() and all(
        r.status != Kind.STALE.value for r in readings.values()
    )
    if (
        not rows
        or is_same
        or not readings[expected.index_url].complete
        or (built := _built_files(expected)) is None
    ):
        return
    unread = {url for url, reading in readings.items() if not reading.complete}
    deployed = {
        url: Entry(file=each.file)
        for url, each in catalog.listed.items()
        if catalog.found_through[each.file] == expected.index_url
    }
    found = compare(MemoryState(deployed), built)
    for url in sorted([*found.added, *found.moved.values()]):
        if found.new[url].file not in unread:
            catalog.findings.add(Kind.ADDITION_ABSENT, found.new[url].file, url)
    for url in sorted([*found.removed, *found.moved]):
        catalog.findings.add(Kind.REMOVAL_DEPLOYED, found.old[url].file, url)


def _trees_at(trees: Sequence[Tree], index_name: str, url: str | None) -> Sequence[Tree]:
    if url is None:
        return trees
    if found := [t for t in trees if f"{t.url(index_name)}/".startswith(url.rstrip("/") + "/")]:
        return found
    remedy = f"Give {few([tree.url('') for tree in trees], 10)}; a preview server goes in --via."
    raise InputError(Diagnostic("--url", f"{url} is not a tree of this site", remedy))


def _built_files(expected: ExpectedTree) -> FileState | None:
    """Return the built sitemaps under their URLs, or None if one differs from the manifest."""
    state = FileState()
    for url, row in (expected.built.rows or {}).items():
        path = os.path.join(expected.root, row["file"])
        try:
            if file_digest(path).digest != row["blake3"]:
                return None
        except OSError:
            return None
        state.add(Document.on_disk(url, path))
    return state


NO_LOCALE = ""

ByLocale = dict[str, dict[str, str]]
"""Each locale's paths, with their dates."""


_MANY_ENTRIES = 20
_NEARLY_ALL = 0.9
_LONGEST_PAUSE = timedelta(seconds=30)
"""A build's clock runs while it writes, so times that follow this closely count as one."""


class DeployedDates:
    def __init__(self, indexes: Iterable[str], findings: Findings) -> None:
        self.dates: dict[str, dict[str, str]] = {index: {} for index in indexes}
        self._files: dict[str, list[SitemapFile]] = defaultdict(list)
        self._findings = findings

    def watch(self, file: SitemapFile, index: str) -> None:
        self._files[index].append(file)
        file.entries = self._recorded(file.url, file.entries, self.dates.get(index))

    def is_complete(self, index: str) -> bool:
        return all(file.complete for file in self._files[index])

    def _recorded(
        self, url: str, entries: Iterator[RawEntry], dates: dict[str, str] | None
    ) -> Iterator[RawEntry]:
        times: Counter[str] = Counter()
        for entry in entries:
            times[entry.lastmod or ""] += 1
            # An article's entry in a news sitemap has no date.
            if dates is not None and (entry.lastmod or entry.loc not in dates):
                dates[entry.loc] = entry.lastmod or ""
            yield entry
        number, time = _commonest_time(times)
        if number >= max(_MANY_ENTRIES, _NEARLY_ALL * times.total()):
            problem = f"{number:,} of its {times.total():,} entries are dated {time}"
            self._findings.add(Kind.ONE_TIME, url, detail=problem)


def _commonest_time(times: Counter[str]) -> tuple[int, str]:
    """Return the number of entries in the longest run of close times, and its first time."""
    runs, start, last = Counter[str](), "", None
    for moment, text in sorted((at, text) for text in times if (at := moment_of(text))):
        if last is None or moment - last > _LONGEST_PAUSE:
            start = text
        runs[start] += times[text]
        last = moment
    return max(((number, text) for text, number in runs.items()), default=(0, ""))


def by_locale(
    site: Site, dates: Iterable[tuple[str, str]], source: dict[str, set[str]]
) -> ByLocale:
    """Prefixes may be shared or nested, so a URL belongs to the locale whose source has it."""
    found: ByLocale = defaultdict(dict)
    locales = site.config.locales
    for loc, date in dates:
        url = loc if loc.count("/") == 2 else exact_url(loc) or loc
        paths = {
            code: locale.local(url[len(locale.base_url) :])
            for code, locale in locales.items()
            if url.startswith(locale.base_url)
        }
        owners = (code for code, path in paths.items() if path in source.get(code, ()))
        code = next(owners, NO_LOCALE) or site.sources.locales.code_of(url, "")
        if code in paths:
            found[code][paths[code]] = date
        else:
            found[NO_LOCALE][url] = date
    return found


def monitor(
    site: Site, trees: list[ExpectedTree], deployment: DeployedDates, findings: Findings
) -> None:
    """A tree that was not read in full is skipped: that is an error already."""
    for each in trees:
        if each.built.rows is None:
            problem = "no file was compared by its bytes"
            remedy = "That is expected in a scheduled job. After a build, audit in the same folder."
            findings.extend([Diagnostic(each.index_url, problem, remedy, Kind.NO_MANIFEST)])
    whole = [each for each in trees if deployment.is_complete(each.index_url)]
    if not whole:
        return
    codes = [code for each in whole for code in each.tree.codes]
    source = _source(site, codes, findings)
    dates = chain.from_iterable(deployment.dates[each.index_url].items() for each in whole)
    deployed = by_locale(site, dates, source or {})
    if source is not None:
        check_drift(site.config, source, deployed, findings)
    for section, days in site.config.gate.max_ages:
        check_age(site.config, deployed, section, days, findings)


def _source(site: Site, codes: list[str], findings: Findings) -> dict[str, set[str]] | None:
    """Return the paths that a build would list now, if the source is there."""
    try:
        listings = site.undated.listings
    except InputError as error:
        findings.add(Kind.NO_SOURCE, error.faults[0].place, detail=error.faults[0].problem)
        return None
    return {code: set(listings[code].paths.values()) for code in codes}


def check_drift(
    config: Config, source: dict[str, set[str]], deployed: ByLocale, findings: Findings
) -> None:
    """A group's drift is the share of its URLs, deployed or in the source, that only one has."""
    if all(source.get(code, set()) == deployed[code].keys() for code in {*source, *deployed}):
        return
    paths = {code: sorted({*source.get(code, ()), *deployed[code]}) for code in source | deployed}
    strays = paths.pop(NO_LOCALE, [])
    sections = Sections(config, chain.from_iterable(paths.values()))
    sizes: Counter[str] = Counter()
    absent: dict[str, list[str]] = defaultdict(list)
    extra: dict[str, list[str]] = defaultdict(list)
    for code, own in paths.items():
        for path, section in zip(own, sections.of(own), strict=True):
            for group in (f"locale {code}", f"section {section}"):
                sizes[group] += 1
                if path not in deployed[code]:
                    absent[group].append(config.locales[code].url(path))
                elif path not in source.get(code, ()):
                    extra[group].append(config.locales[code].url(path))
    sizes["the site"], extra["the site"] = sum(map(len, paths.values())) + len(strays), strays
    for group, size in sorted(sizes.items()):
        number = len(absent[group]) + len(extra[group])
        # One new page is a large share of a small folder, which nobody declared as a section.
        is_minor = group.startswith("section /") and number < MANY
        if not number or is_minor or group == f"section {TOP_LEVEL}":
            continue
        detail = _drift(absent[group], extra[group], size)
        if number / size > config.gate.max_drift:
            findings.add(Kind.DRIFTED, group, detail=detail)
        elif not group.startswith("section"):
            findings.add_as_note(Kind.DRIFTED, group, detail)


def _drift(absent: list[str], extra: list[str], size: int) -> str:
    number = len(absent) + len(extra)
    parts = [f"{number:,} of {count(size, 'URL')} ({number / size:.1%})"]
    for label, urls in (("Not deployed", absent), ("Not in the source", extra)):
        if urls:
            parts.append(f"{label}: {readable(few(urls))}")
    return ". ".join(parts)


def check_age(
    config: Config, deployed: ByLocale, section: str, days: float, findings: Findings
) -> None:
    """Check one section, or without one every locale and every declared section."""
    declared = config.sitemap.sections
    prefixes = {section: section.removesuffix("/")} if section.startswith("/") else declared
    now = datetime.now(UTC)
    newest: dict[str, tuple[datetime, str]] = {}
    for code, dates in deployed.items():
        if code == NO_LOCALE or config.locales[code].is_neutral:
            continue
        for date, name in zip(dates.values(), sections_of(dates, prefixes), strict=True):
            moment = moment_of(date)
            if moment is None or moment > now + AHEAD or (section and name != section):
                continue
            # A day without a time lasts until its end.
            dated = moment if "T" in date else moment + timedelta(days=1), date
            groups = [f"section {name}"] if name else []
            if not section:
                groups.append(f"locale {code}")
            for group in groups:
                newest[group] = max(dated, newest.get(group, dated))
    if section and not newest:
        problem = f"{readable(section)!r} in check.maxAgeDays has no deployed page with a date"
        findings.extend([Diagnostic(config.file, problem, kind=Kind.UNUSED_PATTERN)])
    for group, (moment, date) in sorted(newest.items()):
        if now - moment > timedelta(days=days):
            detail = f"its newest date is {date}, and the limit is {days:g} days"
            findings.add(Kind.NOT_UPDATED, readable(group), detail=detail)
