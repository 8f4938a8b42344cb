"""`doit stamp --from` takes pages' first dates from the sitemap that is being replaced."""

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.base.text import count
from pagedeck_tasks.commands.diff.diff import add_place, discoveries
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.network.options import Options
from pagedeck_tasks.read.discovery import credible_dates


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
