"""The tasks around `sitemap`. Each waits for those before it, but only if they are run anyway."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from pagedeck_tasks.tasks import work
from pagedeck_tasks.tasks.actions import UNFIT, Cleaning, Task, acting
from pagedeck_tasks.tasks.json_out import JSON_OPTION
from pagedeck_tasks.tasks.run import Run, Status
from pagedeck_tasks.verify.audit.options import OPTIONS

ORDER = ("sitemap", "head", "check", "audit", "report")


def follower_tasks(run: Run) -> Iterator[dict[str, Any]]:
    project = run.project

    def task(
        name: str, doc: str, action: Callable[..., object], closing: str = ""
    ) -> dict[str, Any]:
        status = Status(run, partial(_line_up, run))
        return acting(action, project, closing=closing) | {
            "basename": name,
            "doc": doc,
            "uptodate": [status],
        }

    if project.config.head:
        doc = "add the canonical and hreflang tags that built pages lack"
        cleaning = Cleaning(project, work.clean_heads)
        yield task("head", doc, work.head, UNFIT) | {"task_dep": run.after, "clean": [cleaning]}

    doc = "fail if the sitemaps are unsound, or disagree with the pages"
    yield task("check", doc, work.check) | {"params": [JSON_OPTION]}

    options = {"url": ("", "the address of the tree to audit"), **OPTIONS}
    params = [
        {"name": name.replace("-", "_"), "long": name, "default": default, "help": text}
        for name, (default, text) in options.items()
    ]
    doc = "read a deployed tree as a crawler does, and compare it with the manifest"
    yield task("audit", doc, work.audit) | {"params": [*params, JSON_OPTION]}

    yield task("report", "write .pagedeck/report.html", work.report)


def _line_up(run: Run, task: Task, _values: dict[str, Any]) -> str:
    """doit looks at `setup` after this, and unlike `task_dep` a failure there stops nothing."""
    earlier = [*run.after, "stamp", *ORDER[: ORDER.index(task.name)]]
    alone = sorted(name for name in run.selected if name.startswith("sitemap:"))
    task.setup_tasks += [name for name in (*earlier, *alone) if name in run.selected]
    return "it looks at the files as they lie, on every run"
