"""`doit stamp` is the only writer of `config/lastmod.toml`."""

import os
from datetime import UTC, datetime

from blake3 import blake3

from pagedeck_tasks.base.dates import AHEAD, format_time
from pagedeck_tasks.base.faults import Fault, Refusal, count, refusing, shown
from pagedeck_tasks.base.files import remove_temporaries, write_file
from pagedeck_tasks.base.workers import in_threads
from pagedeck_tasks.config.model import LASTMOD_FILE as FILE
from pagedeck_tasks.model import lastmod
from pagedeck_tasks.model.lastmod import DIGEST_LENGTH, DatedDigest, Lastmods
from pagedeck_tasks.model.listing import faults_of, list_pages
from pagedeck_tasks.model.pages import Pages
from pagedeck_tasks.model.shrink import GUARDED_FROM, shrink_fault
from pagedeck_tasks.plan.cohorts import cohorts_of
from pagedeck_tasks.plan.shards import Shard, render, shards_by_locale
from pagedeck_tasks.sources.lastmod import lastmods_text, read_lastmods
from pagedeck_tasks.sources.project import Project


def stamp(project: Project, may_shrink: bool) -> str:
    """Date what is new or changed, and say how much that was."""
    config = project.config
    if not config.lastmod:
        return f"{config.file} has no build.sitemap.lastmod, so there is nothing to date."
    now, old = _clock(), read_lastmods(config.root)
    pages = project.source.read(declared=config.lastmod == "declared" or old.pages is None)
    new = old
    if config.lastmod == "content":
        new = lastmod.restamp(pages, old, lastmod.method_of(config, project.reads_html), now)
        pages = lastmod.with_stamped_dates(pages, new)
    new = new._replace(files=_dated_sitemaps(project, pages, old, now))
    if not may_shrink:
        _refuse_mass_loss(old, new)

    with refusing("written", FILE):
        # A symlink is followed, since the user chose where this data lives.
        path = os.path.realpath(config.at(FILE))
        remove_temporaries(os.path.dirname(path))
        if new == old:
            return f"{FILE} is up to date."
        write_file(path, lastmods_text(new), durable=True)
    undatable = config.lastmod == "content" and not any(own.digests for own in pages.values())
    return "No row has a `digest`. " * undatable + _summary(old, new)


def _summary(old: Lastmods, new: Lastmods) -> str:
    pages = count(sum(_moved(old.of(code), new.of(code)) for code in new.pages or ()), "page")
    files = count(_moved(old.files, new.files), "sitemap")
    gone = sum(len(old.of(code).keys() - new.of(code).keys()) for code in old.pages or ())
    dropped = f", and dropped the lines of {count(gone, 'page')}" if gone else ""
    return f"Dated {pages} and {files} in {FILE}{dropped}. Commit it."


def _clock() -> str:
    now, text = datetime.now(UTC), os.environ.get("SOURCE_DATE_EPOCH", "").strip()
    if not text:
        return format_time(now)
    if not (text.isascii() and text.isdigit()) or float(text) > (now + AHEAD).timestamp():
        remedy = "Give whole seconds since 1970, or unset it."
        raise Refusal(Fault("SOURCE_DATE_EPOCH", f"{shown(text)} is no time in the past", remedy))
    return format_time(datetime.fromtimestamp(int(text), UTC))


def _dated_sitemaps(
    project: Project, pages: dict[str, Pages], old: Lastmods, now: str
) -> dict[str, DatedDigest]:
    """Return each sitemap's digest as the next build will write it, and when it became that."""
    config = project.config
    listings = list_pages(config, pages)
    if faults := faults_of(listings):
        raise Refusal(*faults)
    by_locale = shards_by_locale(config, list(cohorts_of(config, listings)), listings)
    base_urls = {code: tree.base_url for tree in config.trees for code in tree.codes}
    shards = {f"{base_urls[code]}/{s.name}": s for code, own in by_locale.items() for s in own}
    hashed = in_threads("Hashing sitemaps", _digest_of, list(shards.values()))
    return {
        url: old.files[url] if url in old.files and old.files[url][0] == digest else (digest, now)
        for url, digest in zip(shards, hashed, strict=True)
    }


def _digest_of(shard: Shard) -> str:
    hasher = blake3()
    for chunk in render(shard):
        hasher.update(chunk)
    return hasher.hexdigest()[:DIGEST_LENGTH]


def _refuse_mass_loss(old: Lastmods, new: Lastmods) -> None:
    """A page that leaves the file takes its date along, and would come back as new."""
    faults = []
    for code, before in (old.pages or {}).items():
        left = len(new.of(code))
        faults += shrink_fault(code, len(before), left, "stamp", GUARDED_FROM if left else 1)
    if faults:
        raise Refusal(*faults)


def _moved(before: dict[str, DatedDigest], after: dict[str, DatedDigest]) -> int:
    return sum(date not in ("", before.get(name, ("", ""))[1]) for name, (_, date) in after.items())
