"""`doit stamp` is the only writer of `config/lastmod.toml`."""

import os
from collections.abc import Mapping

from pagedeck_tasks.base.dates import clock, format_time
from pagedeck_tasks.base.diagnostics import InputError, os_errors
from pagedeck_tasks.base.files import remove_temporaries, write_user_files
from pagedeck_tasks.base.store import Record
from pagedeck_tasks.base.text import count
from pagedeck_tasks.base.workers import in_threads
from pagedeck_tasks.config.model import USUAL_FILE
from pagedeck_tasks.inventory.guard import Shrink
from pagedeck_tasks.pages.lastmod import (
    DIGEST_LENGTH,
    DatedDigest,
    Lastmods,
    method_of,
    with_stamped_dates,
)
from pagedeck_tasks.pages.model import Pages
from pagedeck_tasks.pages.restamping import Restamping
from pagedeck_tasks.plan.shards import content_digest
from pagedeck_tasks.site import Site
from pagedeck_tasks.sources.lastmod import lastmods_text, read_lastmods
from pagedeck_tasks.survey.last_build import refuse_losses

_HELD = Record("held", dict[str, list[str]])
"""The pages that kept their dates at the last change of template, for a later `redate=yes`."""


def stamp(site: Site, prune: bool, shrink: Shrink | None, first: Mapping[str, str]) -> str:
    """Date new and changed pages and sitemaps, and return a summary.

    Given `shrink`, the build's guard applies. `first` has dates, by stem, for pages without one.
    """
    config, file = site.config, site.config.lastmod_file
    if not config.lastmod:
        return f"{config.file} has no build.sitemap.lastmod, so there is nothing to date."
    if config.history:
        return f"{config.file} has build.history, so `doit sitemap` dates the pages itself."
    now, old = format_time(clock()), read_lastmods(config)
    pages = site.sources.read(declared=True)
    new, summary = old._replace(config="" if config.file == USUAL_FILE else config.file), ""
    if config.lastmod == "content":
        new, summary = _with_pages_stamped(site, pages, new, now, prune, first)
        pages = with_stamped_dates(pages, new, method_of(site.config))
    stamped = site.with_pages(pages)
    if stamped.faults:
        raise InputError(*stamped.faults)
    if shrink is not None:
        refuse_losses(stamped, shrink)
    new = new._replace(files=_dated_sitemaps(stamped, old, now))
    # A symlink is followed, since the user chose where this data lives.
    path = os.path.realpath(config.at(file))
    with os_errors("written", file):
        remove_temporaries(os.path.dirname(path))
    if new == old:
        return f"{summary}{file} is up to date."
    write_user_files(config.root, [(os.path.relpath(path, config.root), lastmods_text(new))])
    dated = count(
        sum(_count_redated(old.of(code), new.of(code)) for code in new.pages or ()), "page"
    )
    sitemaps = count(_count_redated(old.files, new.files), "sitemap")
    return f"{summary}Dated {dated} and {sitemaps} in {file}. Commit it."


def _with_pages_stamped(
    site: Site,
    pages: dict[str, Pages],
    old: Lastmods,
    now: str,
    prune: bool,
    first: Mapping[str, str],
) -> tuple[Lastmods, str]:
    """Return the new lines, and any remarks on them."""
    restamp = Restamping(site.config, pages, old, now, site.redate, site.store.load(_HELD) or {})
    for code, own in pages.items():
        # Ignore a bad date from a theme, which the user cannot fix. One in a row is a fault.
        needed = [p for p in restamp.new[code] if p in own.omissions and site.config.has_rows]
        if faults := own.faults_at(needed):
            raise InputError(*faults)
    if any(restamp.held.values()):
        site.store.try_save(_HELD, {code: sorted(paths) for code, paths in restamp.held.items()})
    else:
        site.store.forget(_HELD.name)
    remarks = "" if any(own.digests for own in pages.values()) else "No row has a `digest`. "
    remarks += restamp.remark and f"{restamp.remark} "
    if first:
        restamp.take_first_dates(first)
    lines = dict(restamp.lines)
    if missing := sum(map(len, restamp.missing.values())):
        gone = count(missing, "page")
        kept = f"Kept the lines of {gone} no longer there; `doit stamp prune=yes` drops them. "
        remarks += f"Dropped the lines of {gone}. " if prune else kept
    if not prune:
        for code, kept_lines in restamp.missing.items():
            lines |= {code: lines.get(code, {}) | kept_lines} if kept_lines else {}
    return old._replace(pages=lines, method=method_of(site.config)), remarks


def _dated_sitemaps(site: Site, old: Lastmods, now: str) -> dict[str, DatedDigest]:
    """Return each sitemap's digest as the next build will write it, and when it became that."""
    config, by_locale = site.config, site.plan.shards
    base_urls = {code: tree.base_url for tree in config.trees for code in tree.codes}
    shards = {f"{base_urls[code]}/{s.name}": s for code, own in by_locale.items() for s in own}
    digests = in_threads("Hashing sitemaps", content_digest, list(shards.values()))
    hashed = [digest[:DIGEST_LENGTH] for digest in digests]
    return {
        url: old.files[url] if url in old.files and old.files[url][0] == digest else (digest, now)
        for url, digest in zip(shards, hashed, strict=True)
    }


def _count_redated(before: dict[str, DatedDigest], after: dict[str, DatedDigest]) -> int:
    return sum(date not in ("", before.get(name, ("", ""))[1]) for name, (_, date) in after.items())
