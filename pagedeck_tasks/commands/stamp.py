"""`doit stamp` is the only writer of `config/lastmod.toml`."""

import os
from collections.abc import Mapping

from pagedeck_tasks.base.dates import clock, format_time
from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, count, os_errors
from pagedeck_tasks.base.files import remove_temporaries, write_user_files
from pagedeck_tasks.base.urls import stem
from pagedeck_tasks.base.workers import in_threads
from pagedeck_tasks.build.build import Build
from pagedeck_tasks.config.model import USUAL_FILE, Config, Shrink
from pagedeck_tasks.network.options import Options
from pagedeck_tasks.pages.model import Pages
from pagedeck_tasks.plan.plan import Shard
from pagedeck_tasks.site import Site
from pagedeck_tasks.state.dating import Dating, Earlier, credible_dates, stored_digests
from pagedeck_tasks.state.delta import compare
from pagedeck_tasks.state.lastmod import (
    DIGEST_LENGTH,
    Dated,
    Lastmods,
    Lines,
    StoredDates,
    lastmods_text,
)
from pagedeck_tasks.state.model import Entries, Entry, MemoryState
from pagedeck_tasks.survey.last_state import refuse_losses


def stamp(
    site: Site, prune: bool, redate: bool, shrink: Shrink | None, first: Mapping[str, str]
) -> str:
    """The guard applies unless `shrink` is None. `first` has an old sitemap's dates."""
    config, file = site.config, site.config.lastmod_file
    if not config.lastmod:
        return f"{config.file} has no build.sitemap.lastmod, so there is nothing to date."
    if config.history:
        return f"{config.file} has build.history, so `doit sitemap` dates the pages itself."
    now, old = format_time(clock()), site.stored.lastmods
    new, summary = old._replace(config="" if config.file == USUAL_FILE else config.file), ""
    if config.lastmod == "content":
        new, summary = _with_pages_stamped(site, new, now, prune, redate, first)
    build = Build(site.sources, StoredDates(config, site.store, new), None)
    if faults := [fault for own in build.faults.values() for fault in own]:
        raise InputError.of(*faults)
    if shrink is not None:
        refuse_losses(site, shrink, build)
    new = new._replace(files=_dated_sitemaps(build, old, now))
    # A symlink is followed, since the user chose where this data lives.
    path = os.path.realpath(config.at(file))
    with os_errors("written", file):
        remove_temporaries(os.path.dirname(path))
    if new == old:
        return f"{summary}{file} is up to date."
    write_user_files(config.root, [(os.path.relpath(path, config.root), lastmods_text(new))])
    dated = sum(_count_redated(old.of(code), new.of(code)) for code in new.pages or ())
    sitemaps = count(_count_redated(old.files, new.files), "sitemap")
    return f"{summary}Dated {count(dated, 'page')} and {sitemaps} in {file}. Commit it."


def first_dates(config: Config, place: str, options: Options) -> tuple[dict[str, str], str]:
    """Return an old sitemap's dates by their URLs' stems, and a remark on those not taken."""
    from pagedeck_tasks.commands.diff import add_place, discoveries

    if config.lastmod != "content":
        remedy = 'Set lastmod = "content" under [build.sitemap]: only then are pages\' dates kept.'
        raise InputError("--from", "has no effect", remedy)
    with discoveries(options) as discovery:
        add_place(old := discovery(), config, "--from", place)
        entries = old.state.entries()
    if old.state.unread or not entries:
        empty = Diagnostic(place, "holds no sitemap with a URL", "Name the old one.")
        raise InputError.of(*old.state.unread or [empty])
    dates, rejected = credible_dates(entries)
    remarks = (f"{count(len(urls), 'date')} not taken: {why}. " for why, urls in rejected.items())
    return {stem(url): date for url, date in dates.items()}, "".join(remarks)


def _with_pages_stamped(
    site: Site, old: Lastmods, now: str, prune: bool, redate: bool, first: Mapping[str, str]
) -> tuple[Lastmods, str]:
    """Return the new lines, and any remarks on them."""
    config, pages = site.config, site.sources.pages
    earlier, missing = _earlier(site, pages)
    dating = Dating(
        config, pages, earlier._replace(first=first), now, dict.fromkeys(pages, 0), redate
    )
    for code, own in pages.items():
        # Ignore a bad date from a theme, which the user cannot fix. One in a row is a fault.
        new = dating.lines[code].keys() - earlier.lines[code].keys() if config.has_rows else ()
        if faults := own.faults_at(filter(new.__contains__, own.omissions)):
            raise InputError.of(*faults)
    lines = {code: {path or "/": own[path] for path in own} for code, own in dating.lines.items()}
    remarks = "" if any(own.digests for own in pages.values()) else "No row has a `digest`. "
    remarks += "".join(f"{remark} " for remark in dating.remarks)
    if missing:
        gone = count(len(missing), "page")
        kept = f"Kept the lines of {gone} no longer there; `doit stamp prune=yes` drops them. "
        remarks += f"Dropped the lines of {gone}. " if prune else kept
    for entry in [] if prune else missing:
        lines.setdefault(entry.locale, {})[entry.path] = Dated(entry.digest, entry.date)
    stamped = old._replace(pages=lines, method=config.digest_method, templates=dating.templates)
    return stamped, remarks


def _earlier(site: Site, pages: dict[str, Pages]) -> tuple[Earlier, list[Entry]]:
    """Return the stored lines under their pages' present paths, and those of missing pages."""
    config, stored, before, after = site.config, site.stored, Entries(), Entries()

    def name(code: str, path: str) -> str:
        """Locales may share a prefix, and a line may be of one that is gone."""
        return f"{code} {path or '/'}"

    for code, own in stored.lines.items():
        for path, (digest, date, *_) in own.items():
            before[name(code, path)] = Entry(code, path=path, digest=digest, date=date)
    for code, listing in pages.items():
        digests, locale = stored_digests(listing), config.locales[code]
        for path in listing.paths.values():
            # A page that now leads elsewhere gives its line to that page.
            if not (path in listing.omissions and site.sources.successor(locale.url(path))):
                after[name(code, path)] = Entry(code, path=path, digest=digests.get(path, ""))

    def url(entry: Entry) -> str:
        locale = config.locales.get(entry.locale)
        return locale.url(entry.path) if locale else ""

    def successor(was: str) -> str | None:
        target = site.sources.successor(url(before[was])) if url(before[was]) else None
        page = site.undated.page_at(target) if target else None
        return name(page.locale.code, page.path) if page else None

    delta = compare(MemoryState(before), MemoryState(after), successor)
    moves = delta.moved | delta.same_content
    pairs = {each: each for each in delta.kept} | moves
    lines: dict[str, Lines] = {code: {} for code in pages}
    for was, now in ((before[a], after[b]) for a, b in pairs.items()):
        lines[now.locale][now.path] = stored.lines[was.locale][was.path]
    moved = {url(after[now]): url(before[was]) for was, now in moves.items() if url(before[was])}
    missing = [entry for each, entry in before.items() if each not in pairs]
    return Earlier(lines, stored.complete, moved, {}, stored.lastmods.templates), missing


def _dated_sitemaps(build: Build, old: Lastmods, now: str) -> Lines:
    """Return each sitemap's digest as the next build will write it, and when it became that."""
    base_urls = {code: tree.base_url for tree in build.config.trees for code in tree.codes}
    shards = {f"{base_urls[c]}/{s.name}": s for c, own in build.plan.shards.items() for s in own}
    digests = in_threads("Hashing sitemaps", Shard.content_digest, list(shards.values()))
    hashed = [digest[:DIGEST_LENGTH] for digest in digests]
    return {
        url: old.files[url]
        if url in old.files and old.files[url][0] == digest
        else Dated(digest, now)
        for url, digest in zip(shards, hashed, strict=True)
    }


def _count_redated(before: Lines, after: Lines) -> int:
    dates = {name: line.date for name, line in before.items()}
    return sum(line.date not in ("", dates.get(name)) for name, line in after.items())
