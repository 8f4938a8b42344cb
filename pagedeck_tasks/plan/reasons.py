"""Describes changes in words. No other module does."""

import json
from collections import defaultdict
from collections.abc import Iterator

from pagedeck_tasks.base.text import Reason, count, few
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.model import Listings
from pagedeck_tasks.plan.changes import Changes, PageChange, SettingChange
from pagedeck_tasks.plan.settings import HISTORY

_VERBS = {
    "paired": "paired differently",
    "lastmod": "with another lastmod",
    "images": "with other images",
    "videos": "with other videos",
}


def reasons_for(
    config: Config, changes: Changes, code: str, listings: Listings, resharded: bool
) -> list[Reason]:
    pages = changes.pages(code)
    reasons = [
        *map(_setting_reason, changes.settings(code, resharded)),
        *_page_reasons(code, pages, listings),
        *map(_setting_reason, changes.settings_behind(config, pages)),
    ]
    return list(dict.fromkeys(reasons))


def _page_reasons(code: str, pages: list[PageChange], listings: Listings) -> Iterator[Reason]:
    """Group the pages by locale and kind. What happened in the locale itself comes first."""
    groups = defaultdict(set)
    for page in pages:
        groups[page.code != code, page.code, _verb(page, listings)].add(_page_text(page, listings))
    for (_, where, verb), texts in sorted(groups.items()):
        headline = f"{count(len(texts), 'page')} {verb} in {where}"
        yield Reason(headline, few(sorted(texts)))


def _verb(page: PageChange, listings: Listings) -> str:
    if page.kind != "news":
        return _VERBS.get(page.kind, page.kind)
    if page.path in listings[page.code].old_news:
        return "aged out of the news"
    return (
        "with other news" if page.old and page.new else "now news" if page.new else "no longer news"
    )


def _page_text(page: PageChange, listings: Listings) -> str:
    path = page.path or "/"
    match page.kind:
        case "moved":
            return f"{page.old} -> {page.new}"
        case "lastmod":
            return f"{path} ({page.old or 'none'} -> {page.new or 'none'})"
        case "removed" if page.code in listings and page.path in listings[page.code].omissions:
            return f"{path} (now {listings[page.code].omissions[page.path]})"
    return path


def _setting_reason(change: SettingChange) -> Reason:
    name, old, new = change
    if name == HISTORY:
        return Reason(f"{name} changed" if old and new else "build.history changed")
    if isinstance(new, list):
        differences = {"added": set(new) - set(old), "removed": set(old) - set(new)}
        details = [f"{what} {few(sorted(items))}" for what, items in differences.items() if items]
        return Reason(f"{name} changed", "; ".join(details) or "its order")
    was, now = ("unset" if value is None else json.dumps(value) for value in (old, new))
    return Reason(f"{name} changed from {was} to {now}")
