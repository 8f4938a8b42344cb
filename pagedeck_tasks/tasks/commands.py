"""These are the tasks around `sitemap`. Each imports its command late, to keep start-up short."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from doit.exceptions import TaskFailed

from pagedeck_tasks.base.faults import count
from pagedeck_tasks.read.options import OPTIONS, read_options
from pagedeck_tasks.sources.project import Project
from pagedeck_tasks.tasks.actions import UNFIT, action_for, cleaning
from pagedeck_tasks.tasks.doit_internals import Prerequisite, Task, attach, attached, run_after
from pagedeck_tasks.tasks.json_out import JSON_OPTION
from pagedeck_tasks.tasks.run import Progress, Run, is_yes

if TYPE_CHECKING:
    from pagedeck_tasks.judge.findings import Verdict

ORDER = ("stamp", "sitemap", "head", "check", "audit", "report")


class _Asked(NamedTuple):
    """An action needs to know this of the command line and the run, which a worker cannot see."""

    shrink: list[str]
    is_guarded: bool
    prune: bool
    progress: Progress


def command_tasks(run: Run, locales: list[Task]) -> Iterator[Any]:
    def task(name: str, doc: str, work: Callable[..., object], closing: str = "") -> dict[str, Any]:
        action = action_for(work, run.project, closing=closing)
        return {"basename": name, "doc": doc} | action | run.status(partial(_line_up, run))

    doc = "date new and changed pages in config/lastmod.toml"
    yield Prerequisite(locales, **task("stamp", doc, _stamp), task_dep=run.after)

    if run.project.config.head:
        doc = "add the canonical and hreflang tags that built pages lack"
        head = task("head", doc, _head, UNFIT) | {"task_dep": run.after}
        yield head | cleaning(run.project, _clean_heads)

    doc = "fail if the sitemaps are unsound, or disagree with the pages"
    yield task("check", doc, _check) | {"params": [JSON_OPTION]}

    params = [
        {"name": name.replace("-", "_"), "long": name, "default": default, "help": text}
        for name, (default, text) in {"url": ("", "the tree to audit"), **OPTIONS}.items()
    ]
    doc = "read a deployed tree as a crawler does, and compare it with the manifest"
    yield task("audit", doc, _audit) | {"params": [*params, JSON_OPTION]}

    yield task("report", "write .pagedeck/report.html", _report)


def _line_up(run: Run, task: Task) -> str:
    """Make a task wait for those that go before it, but only if they are run anyway."""
    earlier = [*run.after, *ORDER[: ORDER.index(task.name)]]
    if task.name != "stamp":
        earlier += sorted(name for name in run.selected if name.startswith("sitemap:"))
    # A stamp loses nothing unless it prunes, but a run that `sitemap` will refuse must not write.
    builds = any(name.startswith("sitemap") for name in run.selected)
    is_guarded = task.name != "stamp" or builds or is_yes("prune")
    attach(task, _Asked(run.shrink, is_guarded, is_yes("prune"), run.progress))
    run_after(task, [name for name in earlier if name in run.selected])
    return "it looks at the files as they lie, on every run"


def _stamp(task: Task, project: Project) -> None:
    from pagedeck_tasks.commands.stamp import stamp

    asked: _Asked = attached(task)
    print(stamp(project.fresh(), asked.prune, asked.shrink if asked.is_guarded else None))


def _head(task: Task, project: Project) -> None:
    from pagedeck_tasks.commands.head import keep_heads

    changed = keep_heads(project.fresh(), attached(task).shrink)
    print(f"Changed the head of {count(changed, 'page')}.")


def _clean_heads(*args: Any) -> list[str]:
    from pagedeck_tasks.commands.head import remove_tags

    return remove_tags(*args)


def _check(task: Task, project: Project) -> object:
    from pagedeck_tasks.commands.check import check

    verdict = check(project.fresh(), attached(task).progress.unbuilt)
    return _tell(task, project, "check", verdict, f"\n{UNFIT}")


def _audit(task: Task, project: Project) -> object:
    from pagedeck_tasks.commands.audit.audit import audit, expected_at

    options = read_options(task.options["url"], task.options)
    expected = expected_at(project, options.url)
    return _tell(task, project, f"audit@{expected.host}", audit(options, expected), "")


def _report(_task: Task, project: Project) -> None:
    from pagedeck_tasks.commands.report.report import write_report

    print(f"Wrote {write_report(project.fresh())}.")


def _tell(task: Task, project: Project, name: str, verdict: "Verdict", closing: str) -> object:
    verdict.keep(project.state, name)
    attach(task, verdict.json)
    if not verdict.ok:
        return TaskFailed(verdict.text + closing)
    print(verdict.text)
    return None
