"""`doit report` writes a table of all listed URLs, and a page that says what to do first."""

import csv
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from heapq import nsmallest
from io import TextIOWrapper
from itertools import groupby
from string import ascii_letters, digits
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from pagedeck_tasks.base.dates import format_time, present
from pagedeck_tasks.base.diagnostics import InputError, count, few, os_errors, printable, total
from pagedeck_tasks.base.files import replacing, write_file
from pagedeck_tasks.base.store import Record, Store
from pagedeck_tasks.base.urls import bare_host, readable
from pagedeck_tasks.base.workers import gc_disabled
from pagedeck_tasks.check.findings import latest_verdict
from pagedeck_tasks.commands.diff import LATEST_DIFF, LATEST_REMOVED
from pagedeck_tasks.commands.report.links import LinkGraph
from pagedeck_tasks.commands.report.rows import (
    DEEP,
    KEPT,
    PageRow,
    PageRows,
    SearchData,
    Tally,
    Todo,
    coverage,
)
from pagedeck_tasks.commands.search_console import IndexStatus, read_exports
from pagedeck_tasks.commands.why import Absence, why_not_listed
from pagedeck_tasks.config.model import Config, file_in
from pagedeck_tasks.pages.model import Listings
from pagedeck_tasks.publish.records import load_record
from pagedeck_tasks.site import Site

PAGE, TABLE, BROKEN, UNLISTED = "report.html", "pages.csv", "broken.csv", "unlisted.csv"
_COLUMNS = {
    TABLE: PageRow._fields,
    BROKEN: ("url", "clicks", "impressions", "inbound", "linked_from"),
    UNLISTED: ("url", "why", "see", "search_status", "last_crawled", "clicks", "impressions"),
}
_NOTICED = Record("removed", dict[str, str])
_REMEMBERED = timedelta(days=30)
"""A page may be removed on purpose, so it is not reported for ever."""
_HOLDERS = 20
"""A link in a menu is on every page, so only this many pages are named for one target."""
_FORMULA = re.compile("\\s*[-=+@\uff0d\uff1d\uff0b\uff20]|[\t\r\n]")
_LINK = Markup('<a href="{}"><i>{}</i>{}</a>')
_HARMLESS = frozenset(f"{ascii_letters}{digits}/")
_URL = re.compile(r"""\A(https?://\S+)\Z|(https?://[^\s<>"]*[^\s<>".,;:')])""")


@gc_disabled()
def write_report(site: Site, exports: Sequence[str] = ()) -> str:
    """Write the files, and return a summary for the terminal."""
    config, store = site.config, site.store
    search = SearchData(read_exports(exports)) if exports else None
    # A report is most wanted when something is wrong, so faults go in it instead of ending it.
    try:
        listings, faults = site.listings, site.faults
    except InputError as error:
        listings, faults = {}, error.faults
    graph, no_links = _graph(site, listings)
    no_past = _why_no_past(site)
    removed = _removed(site, graph) if graph else set()

    rows = PageRows(config, listings, graph if graph and graph.has_pages else None, search)
    tally = Tally(rows)
    _write_csv(store, TABLE, tally.counting())
    dead = _dead_urls(graph, tally, removed, search) if graph else []
    others, unlisted = _unlisted(site, search, bool(listings)) if search else ([], [])
    tables = [TABLE]
    for name, own in ((BROKEN, dead), (UNLISTED, others)):
        store.forget(name)
        if own:
            _write_csv(store, name, own)
            tables.append(name)

    unknown = [*filter(None, [no_links, no_past]), *_unknown(config, rows, tally, search)]
    page = _render(
        site,
        tally=tally,
        faults=faults,
        fault_count=total(faults),
        unknown=unknown,
        coverage=coverage(config, rows.listings, rows.sections),
        left_out=_left_out(config, listings),
        search=search,
        unlisted=unlisted,
    )
    with os_errors("written", store.file(PAGE)):
        write_file(store.path(PAGE), page.encode(errors="replace"))

    lines = [f"{count(total(faults), 'fault')} in the source."] if faults else []
    lines += [f"{t.heading}. {t.caveat}".rstrip() for t in tally.lists.values() if t.number]
    if gaps := [f"{todo.number:,} in {code}" for code, todo in tally.missing.items()]:
        lines.append(f"Missing translations: {few(gaps, 10)}.")
    if search:
        listed = f"{tally.in_exports:,} of {count(tally.rows, 'listed URL')}"
        rest = count(len(others), "other URL")
        lines.append(f"Search Console's exports name {listed}, and {rest}.")
    lines += [f"note: {printable(line)}" for line in unknown]
    return "\n".join([*lines, f"Wrote {store.file(PAGE)}, with {', '.join(tables)} beside it."])


def _graph(site: Site, listings: Listings) -> tuple[LinkGraph | None, str]:
    """Return the link graph if there is one, and the reason for any column that it leaves empty."""
    if not listings:
        return None, "Only the sitemaps' own columns are filled, since the source cannot be read."
    try:
        graph = LinkGraph(site)
    except InputError as error:
        return None, f"`depth` and `inbound` are empty. {error.faults[0].on_one_line()}"
    if not graph.has_pages:
        where = site.config.out_dir
        return graph, f"`depth` and `inbound` are empty, since no listed page has HTML in {where}."
    return graph, "" if graph.has_start else "`depth` is empty, since no home page is built."


def _why_no_past(site: Site) -> str:
    if deployed := site.deployed:
        if not (deployed.histories or deployed.places):
            return (
                "Changes are not known: the deployed history has not been read. Run `doit sitemap`."
            )
        return "" if deployed.histories else "Changes are not known until a history is deployed."
    if any(os.path.exists(site.store.path(each)) for each in (TABLE, LATEST_REMOVED.name)):
        return ""
    return "Earlier URLs are not known without a history, an earlier report or a `doit diff`."


def _removed(site: Site, graph: LinkGraph) -> set[str]:
    """Return the URLs that lead nowhere and were in the history, the latest diff or a report."""
    store, now = site.store, datetime.now(UTC)
    since = format_time(now - _REMEMBERED)
    in_history = site.build.recently_removed() if site.deployed else ()
    noticed = dict.fromkeys([*in_history, *_no_longer_listed(site)], format_time(now))
    noticed |= {url: at for url, at in (store.load(_NOTICED) or {}).items() if at > since}
    removed = set(filter(graph.leads_nowhere, {*noticed, *(store.load(LATEST_REMOVED) or ())}))
    store.try_save(_NOTICED, {url: at for url, at in noticed.items() if url in removed})
    return removed


def _no_longer_listed(site: Site) -> Iterator[str]:
    """The last report's table may have been edited or deleted, and then only gives fewer URLs."""
    with (
        suppress(OSError, csv.Error),
        open(site.store.path(TABLE), encoding="utf-8", errors="replace", newline="") as stream,
    ):
        # A row without a sitemap was never published.
        rows = (row for row in csv.reader(stream) if len(row) > 3 and row[3])
        for code, own in groupby(rows, lambda row: row[1]):
            locale = site.config.locales.get(code)
            base_url = locale.base_url if locale else ""
            paths = set(site.listings[code].paths.values()) if locale else set()
            yield from (row[0] for row in own if row[0].removeprefix(base_url) not in paths)


def _dead_urls(
    graph: LinkGraph, tally: Tally, removed: set[str], search: SearchData | None
) -> list[Sequence[object]]:
    """List the URLs that lead nowhere and were listed, had clicks or have links. Return rows."""
    holders = graph.broken_links()
    visited = [each.url for each in search.unlisted() if each.clicks] if search else []
    gone = {*removed, *filter(graph.leads_nowhere, visited)}
    ranks = {
        url: tally.rank_of(url, len(holders.get(url, ()))) for url in sorted({*gone, *holders})
    }
    rows: list[Sequence[object]] = []
    for url in sorted(ranks, key=ranks.__getitem__, reverse=True):
        pages = holders.get(url, [])
        if url in gone:
            tally.lists["removed"].add(url, ranks[url])
        if pages:
            tally.lists["broken"].add(
                url, ranks[url], f"on {count(len(pages), 'page')}", pages[:_HOLDERS]
            )
        traffic = search.about(url).cells[2:] if search else (None, None)
        rows.append((url, *traffic, len(pages), " ".join(pages[:_HOLDERS])))
    return rows


def _unlisted(
    site: Site, search: SearchData, has_source: bool
) -> tuple[list[Sequence[object]], list[Todo]]:
    """Return a row for each URL that only Google lists, and a list for each reason."""
    no_source = Absence("the reason is not known, since the source cannot be read")
    rows: list[Sequence[object]] = []
    groups: dict[str, Todo] = {}
    for facts in search.unlisted():
        reason, relation, other = why_not_listed(site, facts.url) if has_source else no_source
        rows.append((facts.url, reason, other, *facts.cells))
        # A reason may end with the place of a rule, and each redirect has its own.
        kind, rank = reason.partition(" (")[0], (facts.clicks or 0, facts.impressions or 0, 0)
        remark = f"{facts.cells[0]}; {relation} {other}" if other else facts.cells[0]
        groups.setdefault(kind, Todo("URL", kind)).add(facts.url, rank, remark)
    ranked = sorted(groups.values(), key=lambda each: (each.items[0].rank, each.number))
    return rows, ranked[::-1]


def _left_out(config: Config, listings: Listings) -> list[tuple[str, int, list[str]]]:
    """Return each reason for which pages are left out, with their number and the first few."""
    urls = defaultdict(list)
    for code, listing in listings.items():
        for path, omission in listing.omissions.items():
            urls[str(omission)].append(config.locales[code].url(path))
    found = ((reason, len(each), nsmallest(KEPT, each)) for reason, each in urls.items())
    return sorted(found, key=lambda each: -each[1])


def _unknown(
    config: Config, rows: PageRows, tally: Tally, search: SearchData | None
) -> Iterator[str]:
    """Yield the reasons for which cells of the table are empty or may be out of date."""
    if rows.unbuilt and tally.rows:
        yield (
            f"`sitemap` is empty for {few(rows.unbuilt)}, whose rows come from the source: "
            "run `doit sitemap`."
        )
    if rows.unreadable:
        yield f"The URLs of {few(rows.unreadable)} cannot be read: run `doit sitemap`."
    elif rows.outdated_locales:
        yield (
            f"The source has changed since the sitemaps of {few(rows.outdated_locales)} were "
            "built, and the rows are those of the sitemaps: run `doit sitemap`."
        )
    if not config.lastmod:
        yield "`lastmod` and `outdated` are empty, since `build.sitemap.lastmod` is not set."
    if tally.unmeasured:
        yield (
            f"`depth` and `inbound` are empty for {count(tally.unmeasured, 'URL')} with no HTML "
            "file and no link from one."
        )
    if search is None:
        yield (
            "`search_status`, `last_crawled`, `clicks` and `impressions` are empty: "
            "give Search Console's exports with `--search-console PATH`."
        )
    else:
        yield from _unknown_in_search(config, search)


def _unknown_in_search(config: Config, search: SearchData) -> Iterator[str]:
    for export in search.exports:
        urls = export.urls
        if urls and not any(
            bare_host(u) == bare_host(t.origin) for u in urls for t in config.trees
        ):
            yield f"{export.name} is about {bare_host(urls[0])}, which is not a host of this site."
    crawled = [export for export in search.exports if export.crawls]
    if not crawled:
        yield (
            "`last_crawled` is empty, since no export has the URLs of the Page indexing report. "
            "Open a reason in that report, or the indexed pages, and export from there."
        )
    for export in crawled:
        if export.lacks_reason:
            yield (
                f"Whether the URLs in {export.name} are indexed is not known, since that is in "
                "its metadata file. Give the whole zip, or a folder that holds only its files."
            )
    if not any(export.traffic for export in search.exports):
        yield "`clicks` and `impressions` are empty, since no export is of the Performance report."


def _write_csv(store: Store, name: str, rows: Iterable[Sequence[object]]) -> None:
    """Excel reads a file as UTF-8 only if it starts with a byte order mark."""
    with (
        os_errors("written", store.file(name)),
        replacing(store.path(name)) as stream,
        TextIOWrapper(stream, "utf-8", "replace", newline="") as text,
    ):
        text.write("\ufeff")
        writer = csv.writer(text)
        writer.writerow(_COLUMNS[name])
        writer.writerows(map(_without_formulas, rows))


def _without_formulas(row: Sequence[object]) -> list[object]:
    """Put an apostrophe before each cell that a spreadsheet would take for a formula."""
    return [
        f"'{cell}"
        if cell and isinstance(cell, str) and cell[0] not in _HARMLESS and _FORMULA.match(cell)
        else cell
        for cell in row
    ]


def _render(site: Site, **facts: Any) -> str:
    config, store = site.config, site.store
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=count,
        grouped="{:,}".format,
        linked=partial(_linked, config.origin),
        with_code=_with_code,
    )
    environment.globals.update(KEPT=KEPT, DEEP=DEEP, IndexStatus=IndexStatus)
    records = {code: found for code in config.locales if (found := load_record(store, code))}
    audits = {tree.host: latest_verdict(store, f"audit@{tree.host}") for tree in config.trees}
    files = [(file_in(own.folder, f.name), f) for own in records.values() for f in own.files]
    times = [
        os.path.getmtime(config.at(name)) for name, _ in files if os.path.exists(config.at(name))
    ]
    return environment.get_template("report.html").render(
        config=config,
        now=present(),
        records=records,
        check=latest_verdict(store, "check"),
        audits={host: verdict for host, verdict in audits.items() if verdict},
        diff=store.load(LATEST_DIFF),
        files=files,
        built_at=format_time(datetime.fromtimestamp(max(times, default=0), UTC)),
        **facts,
    )


def _linked(origin: str, value: object) -> Markup:
    """Make links of the http(s) URLs in a text. A narrow screen hides the site's origin."""
    text, parts, end = str(value), [], 0
    for url in _URL.finditer(text):
        start = origin if url[0].startswith(f"{origin}/") else ""
        link = _LINK.format(url[0], start, readable(url[0].removeprefix(start)))
        parts += [readable(text[end : url.start()]), link]
        end = url.end()
    return Markup().join([*parts, readable(text[end:])])


def _with_code(text: str) -> Markup:
    """Show the `quoted` words of a message as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))
