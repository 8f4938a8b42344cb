"""One look at pages and files, from which every locale's job follows."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pagedeck_tasks.faults import Fault, Refusal
from pagedeck_tasks.project import Project
from pagedeck_tasks.publish.job import Job
from pagedeck_tasks.publish.places import note_places
from pagedeck_tasks.publish.records import Child, Record, load_record, record_name
from pagedeck_tasks.publish.standing import intact
from pagedeck_tasks.store.digests import still_holds
from pagedeck_tasks.store.state import State
from pagedeck_tasks.store.workers import in_threads


@contextmanager
def _without_gc() -> Iterator[None]:
    """Pages are many small objects without cycles, which the collector would visit in vain."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_gc()
def survey(project: Project, may_shrink: bool) -> dict[str, Job]:
    records = {code: load_record(project.state, code) for code in project.config.locales}
    try:
        inputs = project.fingerprint()
        project.child_dates()  # a damaged lastmod.toml stops the build before any file changes
        sound = _intact_children(project, records)
        if all(_holds(record, inputs, sound[code]) for code, record in records.items()):
            jobs = {code: Job(code, r, r and r.basis, sound[code]) for code, r in records.items()}
        else:
            from pagedeck_tasks.publish.plan import Plan

            plan = Plan(project, may_shrink)
            jobs = {code: plan.job(code, record, sound[code]) for code, record in records.items()}
    except Refusal as refusal:
        faults = refusal.faults
    except MemoryError:
        faults = [Fault("the pages", "do not fit in memory", "Allow 400 MiB for each million.")]
    else:
        if not project.state.read_only:
            with suppress(OSError):
                note_places(project.config, project.state)
                _take_notes(project.state, list(jobs.values()))
        return jobs
    return {code: Job(code, record, faults=faults) for code, record in records.items()}


def _intact_children(project: Project, records: dict[str, Record | None]) -> dict[str, list[Child]]:
    config = project.config
    sound: dict[str, list[Child]] = {code: [] for code in records}
    doubtful = []
    for code, record in records.items():
        locale = config.locales[code]
        for child in record.children_for(locale) if record else ():
            if still_holds(config.at(locale.folder, child.name), child.file):
                sound[code].append(child)
            else:
                doubtful.append((locale, child))

    hashed = in_threads(
        "Verifying sitemaps", lambda each: intact(config, each[0].folder, each[1]), doubtful
    )
    for (locale, _), verified in zip(doubtful, hashed, strict=True):
        sound[locale.code] += [verified] if verified else []
    return {code: sorted(children) for code, children in sound.items()}


def _holds(record: Record | None, inputs: str, sound: list[Child]) -> bool:
    if record is None or not inputs:
        return False
    return record.basis.inputs == inputs and len(sound) == len(record.children)


def _take_notes(state: State, jobs: list[Job]) -> None:
    snapshots = set()
    for job in jobs:
        record = job.record
        # A locale with nothing to do also agrees with the present inputs and stamps.
        if job.idle and record and job.basis:
            record = record._replace(children=list(job.kept), basis=job.basis)
            if record != job.record:
                state.cache(record_name(job.code), record)
        snapshots |= {basis.snapshot for basis in (job.basis, record and record.basis) if basis}
    for name in {f"snapshots/{name}" for name in state.names("snapshots")} - snapshots:
        state.forget(name)
