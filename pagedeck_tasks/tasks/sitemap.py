"""The `sitemap` tasks: one for each locale, and one for each tree's index."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from pagedeck_tasks.config.model import Tree, shelved
from pagedeck_tasks.faults import few
from pagedeck_tasks.project import Project
from pagedeck_tasks.publish.clean import clean_abandoned, clean_index, clean_locale
from pagedeck_tasks.publish.index import publish_index, withdraw
from pagedeck_tasks.tasks import explain
from pagedeck_tasks.tasks.actions import UNFIT, Cleaning, Task, acting
from pagedeck_tasks.tasks.checker import SignatureChecker, dependencies_of
from pagedeck_tasks.tasks.run import Run, Status

DOC = "publish each locale's sitemap and each host's index"


def sitemap_tasks(run: Run) -> Iterator[dict[str, Any]]:
    project, config = run.project, run.project.config
    group = {"basename": "sitemap", "doc": DOC, "clean": [Cleaning(project, clean_abandoned)]}
    if config.sitemap is None:
        status = Status(run, lambda *_: "the config asks for no sitemap, so any are removed")
        yield group | acting(_withdraw, project) | {"task_dep": run.after, "uptodate": [status]}
        return
    yield group | {"name": None}
    for tree in config.trees:
        for code in tree.codes:
            yield acting(_build, project, closing=UNFIT) | {
                "basename": "sitemap",
                "name": code,
                "doc": f"the sitemap of {config.locales[code].root}/",
                "file_dep": dependencies_of(code),
                "task_dep": run.after,
                "uptodate": [Status(run, partial(_judge_locale, run, code))],
                "title": _title,
                "clean": [Cleaning(project, clean_locale, tree, code)],
            }
    for tree in config.trees:
        yield acting(_index, project, tree, closing=UNFIT) | {
            "basename": "sitemap",
            "name": f"index@{tree.host}",
            "doc": f"the index at {tree.url}/{config.sitemap.index_name}",
            "targets": [shelved(tree.folder, config.sitemap.index_name)],
            # Unlike `task_dep`, `setup` lets this run when a locale has failed.
            "setup": [f"sitemap:{code}" for code in tree.codes],
            "uptodate": [Status(run, partial(_judge_index, run))],
            "clean": [Cleaning(project, clean_index, tree)],
        }


def _judge_locale(run: Run, code: str, task: Task, values: dict[str, Any]) -> str:
    job = run.jobs[code]
    basis = job.basis or (job.record and job.record.basis)
    signature = basis.signature if basis else ["unknown"] * 3
    SignatureChecker.digests.update(zip(dependencies_of(code), signature, strict=True))
    why = explain.reasons(job, remembered=values.get("signature") == signature)

    if run.selected and job.basis is None:
        job = run.told_once(job)

    # Attributes of a task reach the worker that runs it.
    task.job = job
    task.reason = reason = explain.in_short(why)
    task.meta = explain.at_length(job, why, run.after)

    def succeeded() -> dict[str, Any]:
        run.behind.discard(code)
        return {"signature": signature}

    task.value_savers.append(succeeded)
    if job.idle:
        run.behind.discard(code)
    return reason


def _title(task: Task) -> str:
    reason = getattr(task, "reason", "")
    return f"{task.name} ({reason})" if reason else str(task.name)


def _build(task: Task, project: Project) -> None:
    from pagedeck_tasks.publish.children import publish_children

    job, task.job = task.job, None  # or a worker would send it all back
    publish_children(project.config, project.state, job)


def _judge_index(run: Run, task: Task, _values: dict[str, Any]) -> str:
    task.behind = run.behind  # shared, so it is current when the task is sent to a worker
    return "an index is written on every run"


def _index(task: Task, project: Project, tree: Tree) -> None:
    # If the stamps are damaged, the locales have said so and kept their files, dates and all.
    dates = project.anew().child_dates(or_last_known=True)
    publish_index(project.config, project.state, tree, dates)
    if behind := [code for code in tree.codes if code in task.behind]:
        print(f"Not built: {few(behind)}. The index names the last good files, if any. {UNFIT}")


def _withdraw(_task: Task, project: Project) -> None:
    withdraw(project.config, project.state)
    print(f"{project.config.file} has no [build.sitemap], so there is no sitemap.")
