"""Writing a locale's files."""

import os
from contextlib import nullcontext, suppress
from gzip import GzipFile

from blake3 import blake3

from pagedeck_tasks import limits
from pagedeck_tasks.config.model import Config, shelved
from pagedeck_tasks.faults import Refusal, refusing
from pagedeck_tasks.files.render import render
from pagedeck_tasks.files.shards import Shard
from pagedeck_tasks.publish.job import Job
from pagedeck_tasks.publish.records import Child, History, Record, record_name
from pagedeck_tasks.store.atomic import Draft
from pagedeck_tasks.store.digests import Known, backdate, examine, just_written
from pagedeck_tasks.store.state import FOLDER, State
from pagedeck_tasks.store.workers import in_threads


def publish_children(config: Config, state: State, job: Job) -> None:
    """Do a job. Files that it no longer needs stay until the index has stopped naming them."""
    if job.faults or job.basis is None:
        raise Refusal(*job.faults)
    folder, note = config.locales[job.code].folder, record_name(job.code)
    with refusing("written", f"{FOLDER}/{note}"):
        made, replaced = _write(config, folder, job)
        children = sorted([*job.kept, *made])
        state.save(
            note, Record(folder, children, job.basis, _history(job, folder, children, replaced))
        )


def _write(config: Config, folder: str, job: Job) -> tuple[list[Child], set[str]]:
    """Draft every file before replacing any, so that a full disk leaves the last good ones."""
    drafts = {shard.name: Draft(config.at(folder, shard.name)) for shard, _ in job.stale}

    def draft(stale: tuple[Shard, str]) -> tuple[Child, Known | None]:
        shard, signature = stale
        with refusing("written", shelved(folder, shard.name)):
            child = _draft(shard, signature, drafts[shard.name])
        return child, _same_in_place(drafts[shard.name], child)

    try:
        drafted = in_threads(f"Writing {job.code}", draft, job.stale)
        made = []
        for child, file in drafted:
            if file is None:
                with refusing("replaced", shelved(folder, child.name)):
                    drafts[child.name].publish()
                    file = just_written(drafts[child.name].path, child.file.digest)
            made.append(child._replace(file=file))
        return made, {child.name for child, file in drafted if file is None}
    finally:
        for each in drafts.values():
            each.discard()


def _draft(shard: Shard, signature: str, draft: Draft) -> Child:
    packed = shard.name.endswith(".gz")
    hasher, size = blake3(), 0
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
    file_digest = examine(draft.temporary).digest if packed else content
    backdate(draft.temporary)
    return Child(shard.name, signature, shard.entries, size, content, Known(file_digest))


def _same_in_place(draft: Draft, child: Child) -> Known | None:
    """The file at a draft's address, if it already has the draft's bytes."""
    with suppress(OSError):
        if os.path.getsize(draft.path) == os.path.getsize(draft.temporary):
            file = examine(draft.path)
            return file if file.digest == child.file.digest else None
    return None


def _history(job: Job, folder: str, children: list[Child], replaced: set[str]) -> History:
    written = replaced
    if record := job.record:
        before = {(record.folder, child.name, child.file.digest) for child in record.children}
        after = {(folder, child.name, child.file.digest) for child in children}
        if before == after:
            return record.history._replace(restored=list(job.damage) or record.history.restored)
        written = replaced | {name for _, name, _ in after - before}
    elif not replaced:
        return History([], [], [])  # the files were right, and why they last changed is lost
    return History([*job.causes, *job.damage], [shelved(folder, n) for n in sorted(written)], [])
