"""Defines the tasks other than `sitemap`. Each imports its command late, for a fast start."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from doit.exceptions import TaskFailed

from pagedeck_tasks.base.diagnostics import InputError, count, os_errors
from pagedeck_tasks.network.options import (
    AUDIT_OPTIONS,
    DIFF_OPTIONS,
    JSON,
    NOTIFY_OPTIONS,
    SERVER_OPTIONS,
    Options,
    read_options,
    read_url,
)
from pagedeck_tasks.site import Site
from pagedeck_tasks.tasks.doit_internals import CommandTask, Task, attach, attached, run_after
from pagedeck_tasks.tasks.run import NOT_DEPLOYABLE, AlreadyRefused, Run, action_for, cleaning

if TYPE_CHECKING:
    from pagedeck_tasks.check.findings import Verdict

ORDER = ("stamp", "sitemap", "head", "check", "diff", "audit", "notify", "report")

_PLACE = "a folder, a sitemap file, a URL, or 'deployed'"


def command_tasks(run: Run, locales: list[Task]) -> Iterator[Task]:
    def task(
        name: str,
        doc: str,
        work: Callable[..., object],
        options: Mapping[str, tuple[Any, str]],
        **more: Any,
    ) -> Task:
        params = [
            {
                "name": key.replace("-", "_"),
                "long": key,
                "type": type(default),
                "default": default,
                "help": text,
            }
            for key, (default, text) in options.items()
        ]
        action = action_for(work, run.site, closing=NOT_DEPLOYABLE if name == "head" else "")
        return CommandTask(
            name, doc=doc, params=params, **action, **run.status(partial(_order_task, run)), **more
        )

    doc, options = "date new and changed pages", {"from": ("", f"take first dates from {_PLACE}")}
    yield task("stamp", doc, _stamp, options | SERVER_OPTIONS, waiting=locales, task_dep=run.after)

    if run.site.config.head:
        doc = "add the canonical and hreflang tags that built pages lack"
        yield task("head", doc, _head, {}, task_dep=run.after, **cleaning(run.site, _clean_heads))

    yield task(
        "check", "fail if the sitemaps are unsound, or disagree with the pages", _check, JSON
    )

    doc = "say how the built sitemaps differ from others"
    yield task("diff", doc, _diff, {"against": ("", _PLACE)} | DIFF_OPTIONS)

    doc = "read a deployment as a crawler does, and compare it with the build and the source"
    targets = {"url": ("", "the tree to audit"), "all": (False, "audit every tree")}
    yield task("audit", doc, _audit, targets | AUDIT_OPTIONS)

    doc = "notify search engines of the deployed changes"
    yield task("notify", doc, _notify, NOTIFY_OPTIONS)

    doc = "write report.html and pages.csv: what is untranslated, hard to find or not indexed"
    exports = "read this export of Search Console: a zip, its folder or one CSV; can be repeated"
    yield task("report", doc, _report, {"search-console": ([], exports)})


def _order_task(run: Run, task: Task) -> str:
    """Make a task wait for those that go before it, but only if they are run anyway."""
    earlier = [*run.after, *ORDER[: ORDER.index(task.name)]]
    if task.name != "stamp":
        earlier += sorted(name for name in run.state.selected if name.startswith("sitemap:"))
    run_after(task, [name for name in earlier if name in run.state.selected])
    attach(task, run.state)
    return "it checks the files on disk, on every run"


def _stamp(task: Task, site: Site) -> None:
    from pagedeck_tasks.commands.stamp import first_dates, stamp

    run, place = attached(task), task.options["from"]
    first, remark = first_dates(site.config, place, _options(task, site)) if place else ({}, "")
    # A stamp loses nothing unless it prunes, but a run that `sitemap` will refuse must not write.
    is_guarded = run.prune or any(name.startswith("sitemap") for name in run.selected)
    shrink = run.shrink if is_guarded else None
    print(remark + stamp(site.fresh(), run.prune, run.redate, shrink, first))


def _head(task: Task, site: Site) -> None:
    from pagedeck_tasks.commands.head import update_heads

    if (run := attached(task)).refusal:
        raise AlreadyRefused(run.refusal)
    # If `sitemap` is in this run, it has applied the guard.
    changed = update_heads(site.fresh(), None if run.may_write else run.shrink)
    print(f"Changed the head of {count(changed, 'page')}.")


def _clean_heads(*args: Any) -> list[str]:
    from pagedeck_tasks.commands.head import remove_tags

    return remove_tags(*args)


def _check(task: Task, site: Site) -> object:
    from pagedeck_tasks.check.gate import check, refused

    run = attached(task)
    verdict = refused(run.refusal) if run.refusal else check(site.fresh(), run.unbuilt)
    verdict.keep(site.store, "check")
    if run.refusal:
        attach(task, verdict.json)
        raise AlreadyRefused(run.refusal)
    return _print_verdict(task, verdict, f"\n{NOT_DEPLOYABLE}")


def _diff(task: Task, site: Site) -> None:
    from pagedeck_tasks.commands.diff import diff_site

    place, shrink = task.options["against"], attached(task).shrink
    outcome = diff_site(site.fresh(), place, _options(task, site), shrink)
    outcome.keep(site.store, place)
    if task.options["json"]:
        path = Path(site.store.path("diff.json"))
        with os_errors("written", site.store.file(path.name)), path.open("w") as stream:
            outcome.write_json(stream)
        attach(task, path)
    elif task.options["markdown"]:
        attach(task, outcome.markdown())
    print(outcome.text())
    if outcome.faults:
        raise InputError.of(*outcome.faults)


def _audit(task: Task, site: Site) -> object:
    from pagedeck_tasks.commands.audit import audit_site

    if task.options["all"] and task.options["url"]:
        raise InputError("--all", "audits every tree", "Give it or --url, and not both.")
    url = None if task.options["all"] else read_url("the URL to audit", task.options["url"])
    return _print_verdict(task, audit_site(site.fresh(), url, _options(task, site)), "")


def _notify(task: Task, site: Site) -> None:
    from pagedeck_tasks.commands.notify import notify

    notify(site.config, site.store, _options(task, site), task.options["dry_run"])


def _report(task: Task, site: Site) -> None:
    from pagedeck_tasks.commands.report.report import write_report

    print(write_report(site.fresh(), task.options["search_console"]))


def _options(task: Task, site: Site) -> Options:
    from pagedeck_tasks.state.deployment import own_origins

    return read_options(task.options)._replace(own=own_origins(site.config))


def _print_verdict(task: Task, verdict: "Verdict", closing: str) -> object:
    attach(task, verdict.json)
    if not verdict.ok:
        return TaskFailed(verdict.text + closing)
    print(verdict.text)
    return None
