"""`doit stamp --from` takes pages' first dates from the sitemap that is being replaced."""

from collections import Counter, defaultdict
from contextlib import suppress
from datetime import UTC, datetime

from pagedeck_tasks.base.dates import normalize_date
from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, InvalidValue
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.base.text import count
from pagedeck_tasks.commands.diff.diff import add_place, discoveries
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.inventory.inventory import Entries
from pagedeck_tasks.network.options import Options


def first_dates(config: Config, place: str, options: Options) -> tuple[dict[str, str], str]:
    """Return the dates by their URLs' stems, and a remark on those that were not taken."""
    if config.lastmod != "content":
        remedy = 'Set lastmod = "content" under [build.sitemap]: only then are pages\' dates kept.'
        raise InputError(Diagnostic("--from", "has no effect", remedy))
    with discoveries(options) as discovery:
        add_place(old := discovery(), config, "--from", place)
        entries = old.inventory.entries()
    if old.inventory.unread or not entries:
        empty = Diagnostic(place, "holds no sitemap with a URL", "Name the old one.")
        raise InputError(*old.inventory.unread or [empty])
    dates, rejected = credible_dates(entries)
    remark = "".join(
        f"{count(len(urls), 'date')} not taken: {why}. " for why, urls in rejected.items()
    )
    return {stem(url): date for url, date in dates.items()}, remark


def credible_dates(entries: Entries) -> tuple[dict[str, str], dict[str, list[str]]]:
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
        if number > 1 and number * 2 > len(entries):
            of_build = [url for url, date in dates.items() if date[:10] == day]
            rejected[f"most entries are dated {day}, likely by a build"] = of_build
            dates = {url: date for url, date in dates.items() if date[:10] != day}
    return dates, rejected
