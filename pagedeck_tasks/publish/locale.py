"""Writes one locale's files, and then its record."""

import os
from contextlib import nullcontext, suppress
from gzip import GzipFile

from blake3 import blake3

from pagedeck_tasks.base.diagnostics import InputError, os_errors
from pagedeck_tasks.base.files import Draft, FileDigest, backdate, file_digest, just_written
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.workers import in_threads
from pagedeck_tasks.config.model import Config, file_in
from pagedeck_tasks.plan.plan import Shard, render
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.publish.records import LOCALES, Job, LocaleRecord, PublishedFile, RebuildLog


def publish_locale(config: Config, store: Store, job: Job) -> None:
    """Do a job. Files that it no longer needs stay until the index has stopped naming them."""
    if job.faults:
        raise InputError.of(*job.faults)
    folder, record = config.locales[job.code].folder, LOCALES.named(job.code)
    with os_errors("written", store.file(record.name)):
        made, replaced = _write(config, folder, job)
        files = sorted([*job.kept, *made])
        log = _log(job, folder, files, replaced)
        store.save(record, LocaleRecord(folder, files, job.snapshot, log))


def _write(config: Config, folder: str, job: Job) -> tuple[list[PublishedFile], set[str]]:
    """Draft every file before replacing any, so that a full disk leaves the last good ones."""
    drafts = {shard.name: Draft(config.at(folder, shard.name)) for shard, _ in job.stale}

    def draft(stale: tuple[Shard, str]) -> tuple[PublishedFile, FileDigest | None]:
        shard, signature = stale
        with os_errors("written", file_in(folder, shard.name)):
            each = _draft(shard, signature, drafts[shard.name], is_alone=len(drafts) == 1)
        return each, _same_in_place(drafts[shard.name], each)

    try:
        drafted = in_threads(f"Writing {job.code}", draft, job.stale)
        made = []
        for each, file in drafted:
            if file is None:
                with os_errors("replaced", file_in(folder, each.name)):
                    drafts[each.name].publish()
                    file = just_written(drafts[each.name].path, each.file.digest)
            made.append(each._replace(file=file))
        return made, {each.name for each, file in drafted if file is None}
    finally:
        for leftover in drafts.values():
            leftover.discard()


def _draft(shard: Shard, signature: str, draft: Draft, is_alone: bool) -> PublishedFile:
    packed = shard.name.endswith(".gz")
    # Hashing takes as long as all the rest, and with only one file another core is free.
    hasher, size = blake3(max_threads=2 if is_alone and shard.size > limits.MIB else 1), 0
    with (
        draft.open() as file,
        GzipFile("", "wb", 6, file, mtime=0) if packed else nullcontext(file) as stream,
    ):
        for chunk in render(shard):
            hasher.update(chunk)
            size += stream.write(chunk)
    if size != shard.size or size > limits.FILE_BYTES:
        raise AssertionError(f"{shard.name} has {size} bytes, and {shard.size} were planned")
    content = hasher.hexdigest()
    on_disk = FileDigest(file_digest(draft.temporary).digest if packed else content)
    backdate(draft.temporary)
    return PublishedFile(shard.name, signature, shard.entries, size, content, on_disk)


def _same_in_place(draft: Draft, each: PublishedFile) -> FileDigest | None:
    """Return the file at a draft's destination, if it already has the draft's bytes."""
    with suppress(OSError):
        if os.path.getsize(draft.path) == os.path.getsize(draft.temporary):
            file = file_digest(draft.path)
            return file if file.digest == each.file.digest else None
    return None


def _log(job: Job, folder: str, files: list[PublishedFile], replaced: set[str]) -> RebuildLog:
    written, causes, damage = replaced, list(map(str, job.causes)), list(map(str, job.damage))
    if record := job.record:
        before = {(record.folder, each.name, each.file.digest) for each in record.files}
        after = {(folder, each.name, each.file.digest) for each in files}
        if before == after:
            return record.log._replace(restored=damage or record.log.restored)
        written = replaced | {name for _, name, _ in after - before}
    elif not replaced:
        # The files were already right, and why they last changed is not known.
        return RebuildLog([], [], [])
    return RebuildLog(causes + damage, [file_in(folder, name) for name in sorted(written)], [])
