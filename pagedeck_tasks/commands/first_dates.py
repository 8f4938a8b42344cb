"""`doit stamp --from` takes pages' first dates from the sitemap that is being replaced."""

from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime

from pagedeck_tasks.base.dates import normalize_date
from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, InvalidValue
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.commands.diff.diff import add_place, discoveries
from pagedeck_tasks.config.model import Config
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
    dates, now = dict[str, str](), datetime.now(UTC)
    for url, listed in entries.items():
        with suppress(InvalidValue):
            if listed.lastmod and (date := normalize_date(listed.lastmod, now)):
                dates[stem(url)] = date
    # Many generators date every page by the build, and seconds pass while they do.
    day, number = next(iter(Counter(date[:10] for date in dates.values()).most_common(1)), ("", 0))
    if number > 1 and number * 2 > len(entries):
        remark = (
            f"Most entries there are dated {day}, likely by a build, so that date is not taken. "
        )
        return {url: date for url, date in dates.items() if date[:10] != day}, remark
    return dates, ""
