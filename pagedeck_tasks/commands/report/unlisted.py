"""Explains the URLs that Google knows and the sitemaps do not list."""

from collections import defaultdict

from pagedeck_tasks.base.text import count
from pagedeck_tasks.commands.report.search import Known
from pagedeck_tasks.commands.report.spreadsheet import write_csv
from pagedeck_tasks.commands.report.tally import Sample
from pagedeck_tasks.commands.why import Absence, why_not_listed
from pagedeck_tasks.site import Site

UNLISTED = "unlisted.csv"

_COLUMNS = ("url", "why", "see", "search_status", "last_crawled", "clicks", "impressions")
_NO_SOURCE = Absence("the reason is not known, since the source cannot be read")


def write_unlisted(site: Site, urls: list[Known], has_source: bool) -> list[tuple[str, Sample]]:
    """Write them all to a table, and return the first few for each reason."""
    groups: dict[str, Sample] = defaultdict(Sample)
    rows = []
    for known in urls:
        absence = why_not_listed(site, known.url) if has_source else _NO_SOURCE
        rows.append((known.url, absence.reason, absence.other, *known.cells))
        remarks = [
            known.cells[0],
            count(known.clicks, "click") if known.clicks else "",
            absence.other and f"{absence.relation} {absence.other}",
        ]
        # A reason may end with the place of a rule, and each redirect has its own.
        groups[absence.reason.partition(" (")[0]].add(known.url, "; ".join(filter(None, remarks)))
    if rows:
        write_csv(site.store, UNLISTED, _COLUMNS, rows)
    return sorted(groups.items(), key=lambda group: -group[1].number)
