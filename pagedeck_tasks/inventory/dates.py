"""Decides which of another sitemap's dates can be believed."""

from collections import Counter, defaultdict
from contextlib import suppress
from datetime import UTC, datetime

from pagedeck_tasks.base.dates import normalize_date
from pagedeck_tasks.base.diagnostics import InvalidValue
from pagedeck_tasks.inventory.inventory import Entries


def credible_dates(
    entries: Entries, is_ours: bool = False
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Return each URL's date if it can be believed, and the other dated URLs by reason."""
    dates, rejected, now = dict[str, str](), defaultdict(list), datetime.now(UTC)
    for url, entry in entries.items():
        with suppress(InvalidValue):
            if entry.lastmod and (date := normalize_date(entry.lastmod, now)):
                dates[url] = date
        if entry.lastmod and url not in dates:
            rejected["not a valid date in the past"].append(url)
    # Many generators date every page by the build, and seconds pass while they do.
    for day, number in Counter(date[:10] for date in dates.values()).most_common(1):
        if not is_ours and number > 1 and number * 2 > len(entries):
            of_build = [url for url, date in dates.items() if date[:10] == day]
            rejected[f"most entries are dated {day}, likely by a build"] = of_build
            dates = {url: date for url, date in dates.items() if date[:10] != day}
    return dates, rejected
