"""`doit stamp`: the only writer of `config/lastmod.toml`."""

import os
from datetime import UTC, datetime

from blake3 import blake3

from pagedeck_tasks.dates import AHEAD, spell_time
from pagedeck_tasks.faults import Fault, Refusal, count, refusing, shown
from pagedeck_tasks.files.blocks import blocks_of
from pagedeck_tasks.files.render import render
from pagedeck_tasks.files.shards import Shard, shards_by_locale
from pagedeck_tasks.lastmod import FILE
from pagedeck_tasks.lastmod.file import DIGEST_LENGTH, Stamp, Stamps, read_stamps, stamps_text
from pagedeck_tasks.lastmod.observe import method_of, restamp, with_stamped_dates
from pagedeck_tasks.pages.listing import faults_of, list_pages
from pagedeck_tasks.pages.model import Routes
from pagedeck_tasks.pages.shrink import GUARDED_FROM, shrink_fault
from pagedeck_tasks.project import Project
from pagedeck_tasks.store.atomic import remove_temporaries, write_file
from pagedeck_tasks.store.workers import in_threads


def stamp(project: Project, may_shrink: bool) -> str:
    """Date what is new or changed, and say how much that was."""
    config = project.config
    if not project.lastmod:
        return f"{config.file} has no build.sitemap.lastmod, so there is nothing to date."
    now, old = _clock(), read_stamps(config.root)
    routes = project.source.read(declared=project.lastmod == "declared" or old.pages is None)
    new = old
    if project.lastmod == "content":
        new = restamp(routes, old, method_of(config, project.reads_html), now)
        routes = with_stamped_dates(routes, new)
    new = new._replace(files=_file_stamps(project, routes, old, now))
    if not may_shrink:
        _refuse_mass_loss(old, new)

    with refusing("written", FILE):
        # Through a link, since the user chose where this data lives.
        path = os.path.realpath(config.at(FILE))
        remove_temporaries(os.path.dirname(path))
        if new == old:
            return f"{FILE} is up to date."
        write_file(path, stamps_text(new), durable=True)
    undatable = project.lastmod == "content" and not any(own.digests for own in routes.values())
    return "No row has a `digest`. " * undatable + _summary(old, new)


def _summary(old: Stamps, new: Stamps) -> str:
    before, after = (
        {
            f"{code} {path}": each
            for code, own in (pages or {}).items()
            for path, each in own.items()
        }
        for pages in (old.pages, new.pages)
    )
    pages, files = (
        count(_moved(before, after), "page"),
        count(_moved(old.files, new.files), "sitemap"),
    )
    gone = len(before.keys() - after.keys())
    dropped = f", and dropped the lines of {count(gone, 'page')}" if gone else ""
    return f"Dated {pages} and {files} in {FILE}{dropped}. Commit it."


def _clock() -> str:
    now, text = datetime.now(UTC), os.environ.get("SOURCE_DATE_EPOCH", "").strip()
    if not text:
        return spell_time(now)
    if not (text.isascii() and text.isdigit()) or float(text) > (now + AHEAD).timestamp():
        remedy = "Give whole seconds since 1970, or unset it."
        raise Refusal(Fault("SOURCE_DATE_EPOCH", f"{shown(text)} is no time in the past", remedy))
    return spell_time(datetime.fromtimestamp(int(text), UTC))


def _file_stamps(
    project: Project, routes: dict[str, Routes], old: Stamps, now: str
) -> dict[str, Stamp]:
    """Each child's digest, as the next `doit sitemap` will write it, and when it became that."""
    config = project.config
    listings = list_pages(config, routes)
    if faults := faults_of(listings):
        raise Refusal(*faults)
    by_locale = shards_by_locale(config, list(blocks_of(config, listings)), listings)
    shards = {
        f"{tree.url}/{shard.name}": shard
        for tree in config.trees
        for code in tree.codes
        for shard in by_locale[code]
    }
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


def _refuse_mass_loss(old: Stamps, new: Stamps) -> None:
    """A page that leaves the file takes its date along, and would come back as new."""
    faults = []
    for code, before in (old.pages or {}).items():
        left = len(new.of(code))
        faults += shrink_fault(code, len(before), left, "stamp", GUARDED_FROM if left else 1)
    if faults:
        raise Refusal(*faults)


def _moved(before: dict[str, Stamp], after: dict[str, Stamp]) -> int:
    return sum(date not in ("", before.get(name, ("", ""))[1]) for name, (_, date) in after.items())
