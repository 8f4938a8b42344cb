"""Finds the URLs that were listed once, and now have neither a page nor a redirect."""

import csv
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import groupby

from pagedeck_tasks.base.dates import format_time
from pagedeck_tasks.base.store import Record
from pagedeck_tasks.base.urls import normalize_url
from pagedeck_tasks.commands.diff.output import LATEST_REMOVED
from pagedeck_tasks.site import Site

REMEMBERED = timedelta(days=30)
"""A page may be removed on purpose, so it is not reported for ever."""

_NOTICED = Record("removed", dict[str, str])


def has_history(site: Site, earlier_table: str) -> bool:
    return any(
        os.path.exists(site.store.path(each)) for each in (earlier_table, LATEST_REMOVED.name)
    )


def uncovered_urls(site: Site, earlier_table: str) -> list[str]:
    """Check the URLs that the latest diff found removed, and those of earlier reports."""
    store, now = site.store, datetime.now(UTC)
    since = format_time(now - REMEMBERED)
    noticed = {url: at for url, at in (store.load(_NOTICED) or {}).items() if at > since}
    noticed = dict.fromkeys(_no_longer_listed(site, earlier_table), format_time(now)) | noticed
    candidates = {*noticed, *(store.load(LATEST_REMOVED) or ())}
    uncovered = {url for url in candidates if _is_uncovered(site, url)}
    store.try_save(_NOTICED, {url: at for url, at in noticed.items() if url in uncovered})
    return sorted(uncovered)


def _no_longer_listed(site: Site, table: str) -> Iterator[str]:
    """The table may have been edited or deleted since, and then only gives fewer URLs."""
    with (
        suppress(OSError, csv.Error),
        open(site.store.path(table), encoding="utf-8", errors="replace", newline="") as stream,
    ):
        # A row without a sitemap was never published.
        rows = (row for row in csv.reader(stream) if len(row) > 3 and row[3])
        for code, own in groupby(rows, lambda row: row[1]):
            locale = site.config.locales.get(code)
            base_url = locale.base_url if locale else ""
            paths = set(site.listings[code].paths.values()) if locale else set()
            yield from (row[0] for row in own if row[0].removeprefix(base_url) not in paths)


def _is_uncovered(site: Site, text: str) -> bool:
    url = normalize_url(text)
    if not url or not any(tree.holds(url) for tree in site.config.trees):
        return False
    page = site.page_at(url)
    is_built = site.config.reads_html and site.html.locate(url)
    return not ((page and page.has_source) or is_built or site.redirect(url))
