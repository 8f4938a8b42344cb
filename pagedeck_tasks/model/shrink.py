"""A broken export looks like a mass deletion, so a mass deletion must be asked for."""

from pagedeck_tasks.base.faults import Fault

GUARDED_FROM = 100


def shrink_fault(
    code: str, was: int, now: int, task: str, least: int = GUARDED_FROM
) -> list[Fault]:
    if was < least or now * 2 >= was:
        return []
    problem = f"would fall from {was:,} URLs to {now:,}, which looks like a broken export"
    return [Fault(f"locale {code}", problem, f"If it is meant, run `doit {task} shrink=yes`.")]
