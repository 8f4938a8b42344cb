"""One look at pages and files, from which every locale's job follows."""

from pagedeck_tasks.faults import Refusal
from pagedeck_tasks.progress import progress
from pagedeck_tasks.project import Project
from pagedeck_tasks.publish.job import Job
from pagedeck_tasks.publish.records import Child, Record, load_record, record_name
from pagedeck_tasks.publish.standing import intact
from pagedeck_tasks.store.state import State
from pagedeck_tasks.store.threads import in_threads


def survey(project: Project, may_shrink: bool) -> dict[str, Job]:
    records = {code: load_record(project.state, code) for code in project.config.locales}
    try:
        inputs = project.fingerprint()
        sound = _intact_children(project, records)
        if all(_holds(record, inputs, sound[code]) for code, record in records.items()):
            jobs = {code: Job(code, r, r and r.basis, sound[code]) for code, r in records.items()}
        else:
            from pagedeck_tasks.publish.plan import Plan

            plan = Plan(project, may_shrink)
            jobs = {code: plan.job(code, record, sound[code]) for code, record in records.items()}
    except Refusal as refusal:
        return {code: Job(code, record, faults=refusal.faults) for code, record in records.items()}
    if not project.state.read_only:
        _take_notes(project.state, list(jobs.values()))
    return jobs


def _intact_children(project: Project, records: dict[str, Record | None]) -> dict[str, list[Child]]:
    config = project.config
    recorded = [
        (config.locales[code], child)
        for code, record in records.items()
        for child in (record.children_for(config.locales[code]) if record else ())
    ]
    with progress("Verifying sitemaps", len(recorded), "file") as advance:

        def verify(at: int) -> Child | None:
            advance(1)
            return intact(config, recorded[at][0].folder, recorded[at][1])

        verified = in_threads(verify, range(len(recorded)))
    sound: dict[str, list[Child]] = {code: [] for code in records}
    for (locale, _), child in zip(recorded, verified, strict=True):
        sound[locale.code] += [child] if child else []
    return sound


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

    # Before anything is written, so that a sweep knows every folder that we may have written in.
    codes = state.load("codes") or []
    if new := [job.code for job in jobs if job.code not in codes]:
        state.cache("codes", codes + new)
