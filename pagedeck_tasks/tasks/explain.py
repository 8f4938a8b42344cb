"""A job in words: at length for `doit info`, and in short beside a task that runs."""

from collections.abc import Sequence

from pagedeck_tasks.faults import few, report
from pagedeck_tasks.publish.job import Job

FORGOTTEN = "doit has no record of a successful run; its files are right and will stay"


class Verbatim(str):
    """`doit info` prints a task's `meta` by its `repr`."""

    def __repr__(self) -> str:
        return str(self)


def reasons(job: Job, remembered: bool) -> list[str]:
    """Why the task will run; nothing if it will not."""
    if job.faults:
        return ["it has faults"]
    found = [*job.causes, *job.damage]
    return found or ([] if remembered else [FORGOTTEN])


def in_short(why: Sequence[str]) -> str:
    return few([reason.split(": ")[0].split("; ")[0] for reason in why], most=2)


def at_length(job: Job, why: Sequence[str], after: Sequence[str]) -> Verbatim:
    lines = [""]
    if job.faults:
        lines += _part("It will fail, and its last good files will stay", [report(job.faults)])
    else:
        lines += _part("It will run because", why) or ["It is up to date."]
    if history := job.record and job.record.history:
        unknown = ["The record of why its bytes last changed was lost."]
        lines += _part("Its bytes last changed because", history.why) or unknown
        lines += _part("That run wrote", history.written)
        lines += _part("Since then, a run has put back the same bytes because", history.restored)
    if after:
        lines.append(
            f"This judges the pages as they lie: {', '.join(after)} may have yet to make them, "
            "and will run first."
        )
    return Verbatim("\n  ".join(lines))


def _part(heading: str, items: Sequence[str]) -> list[str]:
    return [f"{heading}:", *(f"  - {item}" for item in items)] if items else []
