"""What the tasks around `sitemap` do. Each imports its own parts, to keep start-up short."""

from typing import TYPE_CHECKING

from pagedeck_tasks.config.model import Config
from pagedeck_tasks.faults import count
from pagedeck_tasks.project import Project
from pagedeck_tasks.store.state import State
from pagedeck_tasks.tasks.actions import UNFIT, Failure, Task

if TYPE_CHECKING:
    from pagedeck_tasks.verify.findings import Verdict


def stamp(task: Task, project: Project) -> None:
    from pagedeck_tasks.lastmod.stamp import stamp

    print(stamp(project.anew(), task.may_shrink))


def head(_task: Task, project: Project) -> None:
    from pagedeck_tasks.publish.head import keep_heads

    print(f"Changed the head of {count(keep_heads(project.anew()), 'page')}.")


def clean_heads(config: Config, state: State) -> list[str]:
    from pagedeck_tasks.publish.head import remove_blocks

    return [f"the block in {file}" for file in remove_blocks(config, state)]


def check(task: Task, project: Project) -> None:
    from pagedeck_tasks.verify.check import check

    _tell(task, project, "check", check(project.anew()), f"\n{UNFIT}")


def audit(task: Task, project: Project) -> None:
    from pagedeck_tasks.verify.audit.audit import audit
    from pagedeck_tasks.verify.audit.expected import expected_at
    from pagedeck_tasks.verify.audit.options import read_options

    options = read_options(task.options["url"], task.options)
    expected = expected_at(project, options.url)
    _tell(task, project, f"audit@{expected.host}", audit(options, expected), "")


def report(_task: Task, project: Project) -> None:
    from pagedeck_tasks.report.page import write_report

    print(f"Wrote {write_report(project.anew())}.")


def _tell(task: Task, project: Project, name: str, verdict: "Verdict", closing: str) -> None:
    from pagedeck_tasks.verify.latest import keep_verdict

    keep_verdict(project.state, name, verdict)
    task.verdict = verdict.json
    if not verdict.ok:
        raise Failure(verdict.text + closing)
    print(verdict.text)
