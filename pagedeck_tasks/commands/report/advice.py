"""Puts into words what needs doing, and what the report could not find out."""

from collections.abc import Iterator
from typing import NamedTuple

from pagedeck_tasks.base.text import count, few
from pagedeck_tasks.base.urls import bare_host
from pagedeck_tasks.commands.report.rows import PageRows
from pagedeck_tasks.commands.report.search import SearchData
from pagedeck_tasks.commands.report.tally import DEEP, Sample, Tally
from pagedeck_tasks.config.model import Config


class Todo(NamedTuple):
    name: str
    noun: str
    rest: str
    """The words of the heading that follow the number and the noun."""
    remedy: str
    sample: Sample
    caveat: str = ""

    @property
    def heading(self) -> str:
        return f"{count(self.sample.number, self.noun)} {self.rest}".rstrip()


def todos(config: Config, tally: Tally, removed: Sample) -> list[Todo]:
    found = [
        Todo(
            "missing",
            "page",
            "with missing translations",
            "Each has no version in the locales named.",
            tally.missing,
        ),
        Todo(
            "outdated",
            "outdated translation",
            "",
            "Each is older than its original. Bring it up to date.",
            tally.outdated,
        ),
        Todo(
            "orphans",
            "orphan",
            "",
            "No path of links leads to them from the home page. Link to them, or exclude them.",
            tally.orphans,
            _why_unreached(tally),
        ),
        Todo(
            "deep",
            "page",
            f"over {DEEP} clicks deep",
            "Link to them from a page that is nearer to the home page.",
            tally.deep,
        ),
        Todo(
            "not-indexed",
            "page",
            "not indexed",
            "Search Console's URL inspection has the details of each.",
            tally.not_indexed,
        ),
        Todo(
            "undated",
            "page",
            "without a date",
            "Run `doit stamp`."
            if config.lastmod == "content"
            else "Give each a date in the source.",
            tally.undated if config.lastmod else Sample(),
        ),
        Todo(
            "removed",
            "removed URL",
            "that no redirect covers",
            "Redirect each to the page that replaces it, if there is one.",
            removed,
        ),
    ]
    return [todo for todo in found if todo.sample.number]


def _why_unreached(tally: Tally) -> str:
    causes = []
    if tally.orphans.number > tally.depths.total():
        causes.append("Most pages cannot be reached from the home page.")
    if codes := sorted(tally.locales - tally.reached_locales):
        causes.append(f"No link leads to any page in {few(codes, 6)}.")
    scripts = "Links that a script makes, as in some menus, are not seen."
    return " ".join([*causes, scripts]) if causes else ""


def gaps(config: Config, rows: PageRows, tally: Tally, search: SearchData | None) -> Iterator[str]:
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
        yield from _search_gaps(config, search)


def _search_gaps(config: Config, search: SearchData) -> Iterator[str]:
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
