"""The survey is one look at the pages and the published files, from which every job follows."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from blake3 import blake3

from pagedeck_tasks.base import dates
from pagedeck_tasks.base.digests import still_holds
from pagedeck_tasks.base.faults import Fault, Refusal
from pagedeck_tasks.base.state import State
from pagedeck_tasks.base.workers import in_threads, without_collector
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.publish.job import Job
from pagedeck_tasks.publish.ownership import Veto, intact, refuse_collisions
from pagedeck_tasks.publish.records import LocaleRecord, PublishedFile, load_record, record_name
from pagedeck_tasks.publish.trees import note_locales
from pagedeck_tasks.sources.project import Project

_Records = dict[str, LocaleRecord | None]
_Files = dict[str, list[PublishedFile]]


class Survey(NamedTuple):
    jobs: dict[str, Job]
    files: dict[str, str]
    """Each locale has a digest of its published files as they lie."""
    is_vetoed: bool = False


def files_digest(recorded: Sequence[PublishedFile], intact: Sequence[PublishedFile]) -> str:
    digests = {each.name: "" for each in recorded} | {f.name: f.file.digest for f in intact}
    return blake3(repr(digests).encode()).hexdigest()


@without_collector()
def survey(project: Project, shrink: Collection[str], will_check: bool = False) -> Survey:
    records = {code: load_record(project.state, code) for code in project.config.locales}
    files = _intact_files(project.config, records)
    digests = {code: files_digest(r.files if r else (), files[code]) for code, r in records.items()}
    is_vetoed = False
    try:
        refuse_collisions(project.config)
        jobs = _recalled_jobs(project, records, files)
        # A damaged lastmod.toml must stop the build before any file changes.
        project.index_dates()
        if jobs is None:
            from pagedeck_tasks.publish.planner import Planner

            planner = Planner(project, shrink)
            jobs = planner.jobs(records, files)
            if will_check:
                planner.prepare_check()
    except Refusal as refusal:
        faults, is_vetoed = refusal.faults, isinstance(refusal, Veto)
    except MemoryError:
        faults = [Fault("the pages", "do not fit in memory", "Allow 400 MiB for each million.")]
    else:
        if not project.state.read_only:
            with suppress(OSError):
                note_locales(project.config, project.state)
                _refresh_records(project.state, list(jobs.values()))
        return Survey(jobs, digests)
    return Survey(
        {code: Job(code, each, faults=faults) for code, each in records.items()}, digests, is_vetoed
    )


def _intact_files(config: Config, records: _Records) -> _Files:
    found: _Files = {code: [] for code in records}
    doubtful = []
    for code, record in records.items():
        locale = config.locales[code]
        for each in record.files_for(locale) if record else ():
            if still_holds(config.at(locale.folder, each.name), each.file):
                found[code].append(each)
            else:
                doubtful.append((locale, each))

    hashed = in_threads(
        "Verifying sitemaps", lambda each: intact(config, each[0].folder, each[1]), doubtful
    )
    for (locale, _), verified in zip(doubtful, hashed, strict=True):
        found[locale.code] += [verified] if verified else []
    return {code: sorted(files) for code, files in found.items()}


def _recalled_jobs(project: Project, records: _Records, files: _Files) -> dict[str, Job] | None:
    """Spare reading the pages if their digests are remembered, and every file is in place."""
    fingerprint = project.fingerprint()
    if not (memo := fingerprint and project.state.recall("signatures", fingerprint)):
        return None
    snapshot, signatures, valid_until = memo
    if dates.has_passed(valid_until):
        return None
    jobs = {}
    for code, record in records.items():
        *digests, shards = signatures[code]
        if shards != {each.name: each.signature for each in files[code]}:
            return None
        jobs[code] = Job(code, record, digests, snapshot, files[code])
    return jobs


def _refresh_records(state: State, jobs: list[Job]) -> None:
    """Note that locales with nothing to do agree with the new snapshot, and drop unused ones."""
    needed = {job.snapshot for job in jobs}
    for job in jobs:
        if job.record and job.idle:
            record = job.record._replace(files=list(job.kept), snapshot=job.snapshot)
            if record != job.record:
                state.save(record_name(job.code), record)
        elif job.record:
            needed.add(job.record.snapshot)
    for name in set(state.names("snapshots")) - needed:
        state.forget(name)
