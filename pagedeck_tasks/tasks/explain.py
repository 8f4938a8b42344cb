"""Explains a job: in full for `doit info`, and briefly in the title of a task that runs."""

from collections.abc import Sequence

from pagedeck_tasks.base.diagnostics import report
from pagedeck_tasks.base.text import Reason, few
from pagedeck_tasks.publish.job import Job


def reasons(job: Job, changed: list[str]) -> list[Reason]:
    """Return why a task runs, given the dependencies that doit has found to be changed."""
    if job.faults:
        return [Reason("it has faults")]
    if not changed:
        return []
    what = "this build" if len(changed) <= len(job.digests) else "a successful run"
    unrecorded = Reason(f"doit has no record of {what}", "its files are right and will stay")
    return [*job.causes, *job.damage] or [unrecorded]


def in_short(why: Sequence[Reason]) -> str:
    return few([reason.headline for reason in why], most=2)


def at_length(job: Job, why: Sequence[Reason], after: Sequence[str]) -> str:
    lines = [""]
    if job.faults:
        lines += _part("It will fail, and its last good files will stay", [report(job.faults)])
    else:
        lines += _part("It will run because", why) or ["It is up to date."]
    if log := job.record and job.record.log:
        unknown = ["The record of why its bytes last changed was lost."]
        lines += _part("Its bytes last changed because", log.why) or unknown
        lines += _part("That run wrote", log.written)
        lines += _part("Since then, a run has put back the same bytes because", log.restored)
    if after:
        lines.append(
            f"This uses the pages now on disk: {', '.join(after)} may not have made them yet, "
            "and will run first."
        )
    return "\n  ".join(lines)


def _part(heading: str, items: Sequence[object]) -> list[str]:
    return [f"{heading}:", *(f"  - {item}" for item in items)] if items else []
