"""The report's lists are all bounded, so a million URLs make a page of the same size."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from jinja2 import Environment, PackageLoader, StrictUndefined

from pagedeck_tasks.base.dates import present
from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, os_errors, total
from pagedeck_tasks.base.files import write_file
from pagedeck_tasks.base.paths import sections_of
from pagedeck_tasks.base.text import count
from pagedeck_tasks.base.urls import readable
from pagedeck_tasks.check.findings import latest_verdict
from pagedeck_tasks.commands.diff.output import LATEST_DIFF
from pagedeck_tasks.config.model import Config, file_in
from pagedeck_tasks.config.names import is_news_file
from pagedeck_tasks.pages.model import Listings
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.publish.records import LocaleRecord, PublishedFile, RebuildLog, load_record
from pagedeck_tasks.site import Site

SECTIONS = 14
FILES = 32
SAMPLES = 20


class Cell(NamedTuple):
    own: int
    borrowed: int
    of: int


class Coverage(NamedTuple):
    sections: list[tuple[str, int]]
    """Each section has a name and a number of pages. The first is the whole site."""
    rows: dict[str, list[Cell]]


class LocaleFiles(NamedTuple):
    code: str
    folder: str
    files: list[PublishedFile]
    log: RebuildLog | None


class LeftOut(NamedTuple):
    reason: str
    number: int
    samples: list[str]


def coverage(config: Config, listings: Listings) -> Coverage:
    """A page's section is that of its `xDefault` version, so that translated slugs line up."""
    paths: dict[str, str] = {}
    for code in sorted(
        listings, key=lambda code: (code == config.x_default, len(listings[code].paths))
    ):
        paths.update(listings[code].paths)
    section_of = dict(zip(paths, _sections(config, list(paths.values())), strict=True))
    totals = Counter(section_of.values())
    named = [name for name, _ in totals.most_common(SECTIONS + 1) if name][:SECTIONS]

    def columns(counts: Counter[str]) -> list[int]:
        apart = [counts[name] for name in named]
        rest = [counts.total() - sum(apart)] if len(named) < len(totals) else []
        return [counts.total(), *(apart + rest if named else ())]

    rows = {}
    for code, listing in listings.items():
        listed = Counter(map(section_of.__getitem__, listing.paths))
        borrowed = Counter(
            section_of[key] for key, path in listing.paths.items() if path in listing.fallback_from
        )
        cells = zip(columns(listed - borrowed), columns(borrowed), columns(totals), strict=True)
        rows[code] = [Cell(*cell) for cell in cells]
    return Coverage(
        list(zip(["All pages", *named, "Other"], columns(totals), strict=False)),
        dict(sorted(rows.items(), key=lambda row: -row[1][0].own)),
    )


def _sections(config: Config, paths: list[str]) -> Iterable[str]:
    """Use the config's sections, or else each first folder that holds more than one page."""
    if config.sitemap and config.sitemap.sections:
        return sections_of(paths, config.sitemap.sections)
    firsts = [path[1:].partition("/")[0] for path in paths]
    names = {name: f"/{unquote(name)}/" for name, n in Counter(firsts).items() if name and n > 1}
    return (names.get(first, "") for first in firsts)


def files_of(config: Config, code: str, record: LocaleRecord | None) -> LocaleFiles:
    cap = config.sitemap.max_urls if config.sitemap else limits.FILE_URLS
    if record is None:
        return LocaleFiles(code, "", [], None)
    fullest = sorted(record.files, key=lambda f: -max(f.entries / cap, f.size / limits.FILE_BYTES))
    return LocaleFiles(code, record.folder, fullest, record.log)


def left_out(config: Config, listings: Listings) -> list[LeftOut]:
    urls = defaultdict(list)
    for code, listing in listings.items():
        for path, omission in listing.omissions.items():
            urls[str(omission)].append(config.locales[code].url(path))
    found = (LeftOut(reason, len(each), sorted(each)[:SAMPLES]) for reason, each in urls.items())
    return sorted(found, key=lambda each: -each.number)


def by_kind(verdict: dict[str, Any]) -> Iterator[tuple[int, list[dict[str, Any]]]]:
    """Yield the number of findings of each kind, with the first few."""
    for kind, number in verdict["counts"].items():
        yield number, [each for each in verdict["findings"] if each["kind"] == kind][:SAMPLES]


def write_report(site: Site) -> str:
    config, store = site.config, site.store
    listings, faults = _listings(site)
    names = ["check", *(f"audit@{tree.host}" for tree in config.trees)]
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["news_file"] = is_news_file
    environment.filters.update(
        counted=count, grouped="{:,}".format, size=_size, readable=lambda text: readable(str(text))
    )
    page = environment.get_template("report.html").render(
        config=config,
        limits=limits,
        now=present(),
        faults=faults,
        fault_count=total(faults),
        coverage=coverage(config, listings),
        locales=[files_of(config, code, load_record(store, code)) for code in config.locales],
        left_out=left_out(config, listings),
        verdicts={name: latest_verdict(store, name) for name in names},
        diff=store.load(LATEST_DIFF),
        by_kind=by_kind,
        samples=SAMPLES,
        most_files=FILES,
        file_in=file_in,
    )
    with os_errors("written", store.file("report.html")):
        write_file(store.path("report.html"), page.encode(errors="replace"))
    return store.file("report.html")


def _listings(site: Site) -> tuple[Listings, list[Diagnostic]]:
    """A report is most wanted when something is wrong, so faults go in it instead of ending it."""
    try:
        return site.listings, site.faults
    except InputError as error:
        return {}, error.faults


def _size(number: int) -> str:
    unit, name = (limits.MIB, "MiB") if number >= limits.MIB else (1024, "KiB")
    return f"{number / unit:,.1f} {name}"
