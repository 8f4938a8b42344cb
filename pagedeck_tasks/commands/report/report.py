"""`doit report` writes a table of all listed URLs, and a page that leads with what needs doing."""

from collections.abc import Sequence

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, os_errors, total
from pagedeck_tasks.base.files import write_file
from pagedeck_tasks.base.text import count, printable
from pagedeck_tasks.base.workers import gc_disabled
from pagedeck_tasks.commands.report.advice import gaps, todos
from pagedeck_tasks.commands.report.build_log import left_out
from pagedeck_tasks.commands.report.coverage import coverage
from pagedeck_tasks.commands.report.graph import LinkGraph
from pagedeck_tasks.commands.report.page import render_page
from pagedeck_tasks.commands.report.removed import has_history, uncovered_urls
from pagedeck_tasks.commands.report.rows import PageRow, PageRows
from pagedeck_tasks.commands.report.search import SearchData
from pagedeck_tasks.commands.report.spreadsheet import write_csv
from pagedeck_tasks.commands.report.tally import Sample, Tally
from pagedeck_tasks.commands.report.unlisted import UNLISTED, write_unlisted
from pagedeck_tasks.commands.search_console.exports import read_exports
from pagedeck_tasks.pages.model import Listings
from pagedeck_tasks.pages.sections import Sections
from pagedeck_tasks.site import Site

PAGE = "report.html"
TABLE = "pages.csv"

_NO_SOURCE = "Only the sitemaps' own columns are filled, since the source cannot be read."
_NO_DATES = "Dates are not known, since the deployed history has not been read: run `doit sitemap`."
_NO_HISTORY = "Removed URLs are not known until there is an earlier report, or a `doit diff`."


@gc_disabled()
def write_report(site: Site, exports: Sequence[str] = ()) -> str:
    """Write the files, and return a summary for the terminal."""
    config, store = site.config, site.store
    search = SearchData(read_exports(exports)) if exports else None
    listings, faults = _listings(site)
    sections = Sections(config, (p for own in listings.values() for p in own.paths.values()))
    graph, no_links = _graph(site) if listings else (None, _NO_SOURCE)
    removed, no_history = Sample(), "" if has_history(site, TABLE) else _NO_HISTORY
    if listings:
        for url in uncovered_urls(site, TABLE):
            removed.add(url)

    rows = PageRows(config, listings, sections, graph, search)
    tally = Tally(search, has_depths=bool(graph and graph.has_start))
    write_csv(store, TABLE, PageRow._fields, tally.counting(rows))
    store.forget(UNLISTED)
    unlisted = write_unlisted(site, search.unlisted(), bool(listings)) if search else []

    no_dates = ""
    if config.lastmod == "content" and config.history and not site.history.is_known:
        tally.undated, no_dates = Sample(), _NO_DATES
    needed = todos(config, tally, removed)
    unknown = list(
        filter(None, [no_links, no_dates, *gaps(config, rows, tally, search), no_history])
    )
    page = render_page(
        site,
        tally,
        faults=faults,
        fault_count=total(faults),
        todos=needed,
        gaps=unknown,
        coverage=coverage(config, listings, sections),
        left_out=left_out(config, listings),
        search=search,
        unlisted=unlisted,
    )
    with os_errors("written", store.file(PAGE)):
        write_file(store.path(PAGE), page.encode(errors="replace"))

    lines = [f"{count(total(faults), 'fault')} in the source."] if faults else []
    lines += [f"{todo.heading}. {todo.caveat}".rstrip() for todo in needed]
    if search:
        others = count(sum(sample.number for _, sample in unlisted), "other URL")
        listed = f"{tally.in_exports:,} of {count(tally.rows, 'listed URL')}"
        lines.append(f"Search Console's exports name {listed}, and {others}.")
    lines += [f"note: {printable(line)}" for line in unknown]
    tables = f"{TABLE} and {UNLISTED}" if unlisted else TABLE
    return "\n".join([*lines, f"Wrote {store.file(PAGE)}, with {tables} beside it."])


def _listings(site: Site) -> tuple[Listings, list[Diagnostic]]:
    """A report is most wanted when something is wrong, so faults go in it instead of ending it."""
    try:
        return site.listings, site.faults
    except InputError as error:
        return {}, error.faults


def _graph(site: Site) -> tuple[LinkGraph | None, str]:
    """Return the link graph if there is one, and the reason for any column that it leaves empty."""
    try:
        graph = LinkGraph(site)
    except InputError as error:
        return None, f"`depth` and `inbound` are empty. {error.faults[0].on_one_line()}"
    if not graph.has_pages:
        where = site.config.out_dir
        return None, f"`depth` and `inbound` are empty, since no listed page has HTML in {where}."
    return graph, "" if graph.has_start else "`depth` is empty, since no home page is built."
