"""`sitemap` has one task for each locale, and one for each tree's index."""

import atexit
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, SiteError
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.text import Reason, few
from pagedeck_tasks.base.workers import gc_disabled
from pagedeck_tasks.config.model import Config, Tree
from pagedeck_tasks.publish.job import Job
from pagedeck_tasks.publish.records import load_record
from pagedeck_tasks.publish.start import start_publishing
from pagedeck_tasks.publish.trees import Trees
from pagedeck_tasks.site import Site
from pagedeck_tasks.survey.survey import Survey, files_digest, survey
from pagedeck_tasks.tasks import doit_internals as internals
from pagedeck_tasks.tasks import explain
from pagedeck_tasks.tasks.actions import NOT_DEPLOYABLE, action_for, cleaning
from pagedeck_tasks.tasks.checker import SignatureChecker, dependencies_of
from pagedeck_tasks.tasks.doit_internals import Task
from pagedeck_tasks.tasks.run import Progress, Run, is_yes


class SitemapTasks:
    def __init__(self, run: Run) -> None:
        self._run, self._site = run, run.site
        self._first_failed = ""
        atexit.register(self._warn_if_never_surveyed)

    def tasks(self) -> Iterator[dict[str, Any]]:
        run, site, config = self._run, self._site, self._site.config
        doc = "publish each locale's sitemap and each host's index"
        group = {"basename": "sitemap", "doc": doc} | cleaning(
            site, _change_trees, Trees.clean_former_trees
        )
        if config.sitemap is None:
            status = run.status(lambda _: "the config asks for no sitemap, so any are removed")
            yield group | action_for(_remove_sitemaps, site) | status | {"task_dep": run.after}
            return
        yield group | {"name": None}
        for tree in config.trees:
            for code in tree.codes:
                yield {
                    "basename": "sitemap",
                    "name": code,
                    "doc": f"the sitemap of {config.locales[code].url('/')}",
                    "file_dep": dependencies_of(code),
                    "task_dep": run.after,
                    "title": _title,
                    **run.status(partial(self._locale_status, code)),
                    **action_for(_build, site, closing=NOT_DEPLOYABLE),
                    **cleaning(site, _change_trees, Trees.clean_locale, tree, code),
                }
        for tree in config.trees:
            yield {
                "basename": "sitemap",
                "name": f"index@{tree.host}",
                "doc": f"the index at {tree.url(config.sitemap.index_name)}",
                "targets": [tree.file(config.sitemap.index_name)],
                # Unlike `task_dep`, `setup` lets this run when a locale has failed.
                "setup": [f"sitemap:{code}" for code in tree.codes],
                **run.status(partial(self._index_status, tree)),
                **action_for(_index, site, tree, closing=NOT_DEPLOYABLE),
                **cleaning(site, _change_trees, Trees.clean_index, tree),
            }

    @cached_property
    def _survey(self) -> Survey:
        """The first locale's status check makes the survey, so it follows the `after` tasks."""
        site = self._site.fresh(read_only=not self._run.selected)
        site.redate = is_yes("redate")
        is_fetched = site.config.history and self._run.selected
        found = survey(site, self._run.shrink, self._fetch_history if is_fetched else None)
        progress = self._run.progress
        progress.is_refused = isinstance(found.error, SiteError)
        progress.may_write = not progress.is_refused
        if self._run.selected and not found.error:
            # If the records cannot be written, the locales' tasks will say so.
            with suppress(OSError):
                start_publishing(site.config, site.store, found.jobs.values(), found.snapshot)
            if site.is_planned:
                _prepare_check(site)
        return found

    def _fetch_history(self) -> None:
        """A run that is to be deployed has a `check`, and must see the history as it is now."""
        from pagedeck_tasks.survey.history import refresh_copy

        run = self._run
        if remark := refresh_copy(run.site, "check" not in run.selected, run.starts_history):
            print(remark, file=sys.stderr)

    @cached_property
    def _trees(self) -> Trees:
        return Trees(self._site.config, self._site.store)

    def _locale_status(self, code: str, task: Task) -> str:
        """Serve the locale's digests, by which doit decides. Only a fault forces a run."""
        job = self._survey.jobs[code]
        digests = [*(job.digests or ["unknown"] * 3), self._survey.files[code]]
        SignatureChecker.digests.update(zip(dependencies_of(code), digests, strict=True))
        if job.idle:
            self._run.progress.unbuilt.discard(code)
        internals.attach(task, self._without_repeats(job))
        internals.on_success(task, partial(self._record_built, code))
        task.meta = internals.Explanation(
            lambda: explain.at_length(job, _why(task), self._run.after)
        )
        return "it has faults" if job.faults else ""

    def _without_repeats(self, job: Job) -> Job:
        """A fault of the whole source fails every locale, but only the first reports it."""
        if job.digests:
            return job
        self._first_failed = self._first_failed or job.code
        remedy = f"See the failure of sitemap:{self._first_failed}."
        pointer = [Diagnostic(f"locale {job.code}", "cannot be built", remedy)]
        return job if job.code == self._first_failed else job._replace(faults=pointer)

    def _record_built(self, code: str) -> None:
        """doit is about to save the digests, and that of the files must be the new one."""
        self._run.progress.unbuilt.discard(code)
        files = record.files if (record := load_record(self._site.store, code)) else []
        SignatureChecker.digests[dependencies_of(code)[-1]] = files_digest(files, files)

    def _index_status(self, tree: Tree, task: Task) -> str:
        internals.run_after(task, [f"sitemap:{c}" for c in sorted(self._trees.moved_out(tree))])
        internals.attach(task, self._run.progress)
        return "an index is written on every run"

    def _warn_if_never_surveyed(self) -> None:
        """When an `after` task fails, doit stops before any task of ours could say this."""
        is_wanted = "sitemap" in self._run.selected and self._site.config.sitemap
        if is_wanted and "_survey" not in vars(self):
            print(f"No sitemap was built. {NOT_DEPLOYABLE}", file=sys.stderr)


def _prepare_check(site: Site) -> None:
    """Cache what `check` needs of the pages while they are in memory."""
    from pagedeck_tasks.check.source import source_facts

    with suppress(InputError), gc_disabled():
        source_facts(site)


def _why(task: Task) -> list[Reason]:
    job = internals.attached(task)
    return explain.reasons(job, internals.changed_dependencies(task)) if job else []


def _title(task: Task) -> str:
    return f"{task.name} ({why})" if (why := explain.in_short(_why(task))) else str(task.name)


def _build(task: Task, site: Site) -> None:
    from pagedeck_tasks.publish.locale import publish_locale

    job = internals.attached(task)
    # A worker sends the task back, and need not send the pages with it.
    internals.attach(task, job._replace(stale=()))
    publish_locale(site.config, site.store, job)


def _index(task: Task, site: Site, tree: Tree) -> None:
    progress: Progress = internals.attached(task)
    if not progress.may_write:
        print(f"No file of {tree.host} has changed. {NOT_DEPLOYABLE}")
        return
    site, unbuilt = site.fresh(), [code for code in tree.codes if code in progress.unbuilt]
    dates = site.index_dates()
    for file in _change_trees(site.config, site.store, Trees.publish, tree, dates, not unbuilt):
        print(f"Removed {file}")
    if site.config.history and tree == site.config.trees[0] and (planned := site.history.next()):
        print(*planned.remarks, sep="\n", end="\n" * bool(planned.remarks))
    if unbuilt:
        kept = "The index names the last good files, if any."
        print(f"Not built: {few(unbuilt)}. {kept} {NOT_DEPLOYABLE}")
    if dates.needs_stamp and tree == site.config.trees[0]:
        print(
            f"The digests in {site.config.lastmod_file} were made in another way, so no edit "
            "can be seen. Every date is kept. Run `doit stamp`, and commit the file."
        )


def _remove_sitemaps(_task: Task, site: Site) -> None:
    for file in _change_trees(site.config, site.store, Trees.clean_former_trees):
        print(f"Removed {file}")
    print(f"{site.config.file} has no [build.sitemap], so there is no sitemap.")


def _change_trees(config: Config, store: Store, step: Callable[..., None], *args: Any) -> list[str]:
    with Trees.open(config, store) as trees:
        step(trees, *args)
    return trees.removed
