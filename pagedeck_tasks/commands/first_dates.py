"""`doit stamp --from` takes pages' first dates from the sitemap that is being replaced."""

from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime

from pagedeck_tasks.base.dates import normalize_date
from pagedeck_tasks.base.faults import BadValue, Fault, Refusal
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.commands.diff.diff import add_place, two_sides
from pagedeck_tasks.commands.diff.listed import Reader
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.read.options import Options


def first_dates(config: Config, place: str, options: Options) -> tuple[dict[str, str], str]:
    """Return the dates by their URLs' stems, and a remark on those that were not taken."""
    if config.lastmod != "content":
        remedy = 'Set lastmod = "content" under [build.sitemap]: only then are pages\' dates kept.'
        raise Refusal(Fault("--from", "has no effect", remedy))
    with two_sides(options) as (side, _):
        add_place(side, config, "--from", place)
        reader = Reader(side)
        reader.parse(list(reader.marks), set())
    if side.unread or not reader.listed:
        raise Refusal(
            *side.unread or [Fault(place, "holds no sitemap with a URL", "Name the old one.")]
        )
    dates, now = dict[str, str](), datetime.now(UTC)
    for url, listed in reader.listed.items():
        with suppress(BadValue):
            if listed.lastmod and (date := normalize_date(listed.lastmod, now)):
                dates[stem(url)] = date
    # Many generators date every page by the build, and seconds pass while they do.
    day, number = next(iter(Counter(date[:10] for date in dates.values()).most_common(1)), ("", 0))
    if number > 1 and number * 2 > len(reader.listed):
        remark = (
            f"Most entries there are dated {day}, likely by a build, so that date is not taken. "
        )
        return {url: date for url, date in dates.items() if date[:10] != day}, remark
    return dates, ""
