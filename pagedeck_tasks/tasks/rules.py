"""Defines `SitemapRules` and `DOIT_CONFIG`, which a `dodo.py` imports, and the `sitemap` tasks.

`sitemap` has one task for each locale, and one for each tree's index.
"""

import gc
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, ClassVar

from doit import Globals
from doit.dependency import MD5Checker
from doit.exceptions import InvalidDodoFile

from pagedeck_tasks.base.diagnostics import InputError, Reason, few, os_errors, report
from pagedeck_tasks.base.store import FOLDER
from pagedeck_tasks.base.workers import gc_disabled, make_printing_safe
from pagedeck_tasks.config.load import Overrides, load_config
from pagedeck_tasks.config.model import Tree
from pagedeck_tasks.publish.records import Job, load_record, start_publishing
from pagedeck_tasks.publish.trees import Trees, index_dates
from pagedeck_tasks.site import Site
from pagedeck_tasks.sources.sources import RoutesFunction
from pagedeck_tasks.survey.survey import Survey, files_digest, own_pages, survey
from pagedeck_tasks.tasks import doit_internals as internals
from pagedeck_tasks.tasks.commands import command_tasks
from pagedeck_tasks.tasks.doit_internals import Task
from pagedeck_tasks.tasks.run import (
    NOT_DEPLOYABLE,
    AlreadyRefused,
    Run,
    RunState,
    action_for,
    cleaning,
)


class SignatureChecker(MD5Checker):  # type: ignore[misc]
    """Serves the digests as `file_dep`s. Real files are checked as doit always does."""

    digests: ClassVar[dict[str, str]] = {}
    """A locale's status check fills this in, just before doit looks at its dependencies."""

    def info(self, file_path: str) -> Any:
        return self.digests[file_path] if file_path in self.digests else super().info(file_path)

    def check_modified(self, file_path: str, file_stat: Any, state: Any) -> bool:
        if file_path in self.digests:
            return bool(file_stat != state)
        return bool(super().check_modified(file_path, file_stat, state))

    def get_state(self, dep: str, current_state: Any) -> Any:
        return self.digests[dep] if dep in self.digests else super().get_state(dep, current_state)


DOIT_CONFIG: dict[str, Any] = {
    "default_tasks": ["sitemap", "check"],
    "check_file_uptodate": SignatureChecker,
    # Unlike dbm, it opens under every Python; unlike json, a kill cannot leave it empty.
    "backend": "sqlite3",
    "dep_file": internals.DATABASE,
}


class SitemapRules:
    """The tasks of one site. Assign them to any name in `dodo.py`.

    `after` names your own tasks that make the pages or the route table. `routes` is a function
    that yields the table's rows as mappings, and takes the place of `build.routes`. `overrides`
    is merged over the config before that is checked.
    """

    def __init__(
        self,
        config: str | os.PathLike[str],
        after: Iterable[str] = (),
        routes: RoutesFunction | None = None,
        overrides: Overrides | None = None,
    ) -> None:
        if routes is not None and not callable(routes):
            raise InvalidDodoFile(
                "SitemapRules(routes=...) takes a function, without calling it. "
                "A table's file goes under `build.routes` in the config."
            )
        if not isinstance(overrides, Mapping | None):
            example = '{"build": {"origin": ...}}'
            raise InvalidDodoFile(f"`overrides` takes a mapping, such as {example}.")
        make_printing_safe()
        # Searching the imported modules for garbage would be a large part of a no-op.
        gc.freeze()
        self._after = [after] if isinstance(after, str) else list(after)
        try:
            # By now doit has moved to the folder of dodo.py.
            loaded, store = load_config(config, os.getcwd(), routes is not None, overrides)
            with os_errors("written", FOLDER):
                store.prepare()
        except InputError as error:
            raise InvalidDodoFile(str(error)) from None
        self.site = Site(loaded, store, routes)
        internals.take_over_database(store)
        internals.supervise_workers()
        internals.shorten_failures()
        defaults = DOIT_CONFIG["default_tasks"]
        if self.site.config.head and "check" in defaults and "head" not in defaults:
            defaults.insert(defaults.index("check"), "head")
        # This is set on the instance, since doit would also call a method of the imported class.
        self.create_doit_tasks = self._tasks

    def _tasks(self) -> Iterator[Any]:
        if not isinstance(Globals.dep_manager.checker, SignatureChecker):
            raise InvalidDodoFile(
                "dodo.py must use our DOIT_CONFIG: import it from pagedeck_tasks, "
                "and add your own settings with DOIT_CONFIG.update(...)."
            )
        run = Run(self.site, self._after)
        sitemap = internals.generate_tasks("sitemap", SitemapTasks(run).tasks())
        sitemap[0].init_options = partial(internals.init_options, sitemap[0])
        yield from sitemap
        yield from command_tasks(run, locales=[task for task in sitemap if task.file_dep])


def site_of_dodo() -> Site:
    """Load the `dodo.py` of the current folder, and return the site of its rules."""
    if not os.path.isfile("dodo.py"):
        remedy = "Run the command beside it."
        raise InputError("dodo.py", "is not in this folder", remedy)
    try:
        found = vars(internals.get_module("dodo.py")).values()
    except InvalidDodoFile as error:
        raise InputError("dodo.py", "cannot be loaded", str(error)) from None
    for rules in found:
        if isinstance(rules, SitemapRules):
            return rules.site
    raise InputError("dodo.py", "has no SitemapRules", "Assign them to a name in it.")


def dependencies_of(code: str) -> list[str]:
    """Return the names of a job's three digests, and then that of the files on disk."""
    return [f"{name}:{code}" for name in ("routes", "co-routed", "settings", "files")]


class SitemapTasks:
    def __init__(self, run: Run) -> None:
        self._run, self._site = run, run.site

    def tasks(self) -> Iterator[dict[str, Any]]:
        run, site, config = self._run, self._site, self._site.config
        doc = "publish each locale's sitemap and each host's index"
        clean = cleaning(site, Trees.change, Trees.clean_former_trees)
        group = {"basename": "sitemap", "doc": doc} | clean
        if not config.has_sitemap:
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
                    **cleaning(site, Trees.change, Trees.clean_locale, tree, code),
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
                **cleaning(site, Trees.change, Trees.clean_index, tree),
            }

    @cached_property
    def _survey(self) -> Survey:
        """The first locale's status check makes the survey, so it follows the `after` tasks."""
        run, site = self._run.state, self._site.fresh(read_only=not self._run.state.selected)
        found = survey(site, run.shrink, run.redate, partial(self._fetch_history, site))
        run.refusal, run.may_write = report(found.refusal), not found.refusal
        self._run.summary = found.summary
        if run.selected and not found.refusal:
            # If the records cannot be written, the locales' tasks will say so.
            with suppress(OSError):
                start_publishing(site.config, site.store, found.jobs.values(), found.build)
            if found.build:
                _prepare_check(site, found)
        return found._replace(build=None)

    def _fetch_history(self, site: Site) -> None:
        """A run that is to be deployed has a `check`, and must see the history as it is now."""
        if site.config.history:
            from pagedeck_tasks.state.deployment import refresh_copy

            run, pages, store = self._run, partial(own_pages, site), self._site.store
            may_be_offline, is_fresh = "check" not in run.state.selected, run.starts_history
            if remark := refresh_copy(site.config, store, pages, may_be_offline, is_fresh):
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
            self._run.state.unbuilt.discard(code)
        internals.attach(task, job)
        internals.on_success(task, partial(self._record_built, code))
        task.meta = internals.Explanation(lambda: _at_length(job, _reasons(task), self._run.after))
        return "it has faults" if job.faults else ""

    def _record_built(self, code: str) -> None:
        """doit is about to save the digests, and that of the files must be the new one."""
        self._run.state.unbuilt.discard(code)
        files = record.files if (record := load_record(self._site.store, code)) else []
        SignatureChecker.digests[dependencies_of(code)[-1]] = files_digest(files, files)

    def _index_status(self, tree: Tree, task: Task) -> str:
        internals.run_after(task, [f"sitemap:{c}" for c in sorted(self._trees.moved_out(tree))])
        internals.attach(task, self._run.state)
        return "an index is written on every run"


def _prepare_check(site: Site, found: Survey) -> None:
    """Cache what `check` needs of the pages while they are in memory."""
    from pagedeck_tasks.check.source import source_facts

    with suppress(InputError), gc_disabled():
        source_facts(site, found.build)


def _title(task: Task) -> str:
    why = few([reason.headline for reason in _reasons(task)], most=2)
    return f"{task.name} ({why})" if why else str(task.name)


def _build(task: Task, site: Site) -> None:
    from pagedeck_tasks.publish.locale import publish_locale

    job = internals.attached(task)
    if job.is_refused:
        raise AlreadyRefused(report(job.faults))
    # A worker sends the task back, and need not send the pages with it.
    internals.attach(task, job._replace(stale=()))
    publish_locale(site.config, site.store, job)


def _index(task: Task, site: Site, tree: Tree) -> None:
    run: RunState = internals.attached(task)
    if not run.may_write:
        return
    site, unbuilt = site.fresh(), [code for code in tree.codes if code in run.unbuilt]
    dates = index_dates(site)
    for file in Trees.change(site.config, site.store, Trees.publish, tree, dates, not unbuilt):
        print(f"Removed {file}")
    if site.config.history and tree == site.config.trees[0]:
        from pagedeck_tasks.state.history import NEXT_HISTORY

        for remark in planned.remarks if (planned := site.store.load(NEXT_HISTORY)) else ():
            print(remark)
    if unbuilt:
        kept = "The index names the last good files, if any."
        print(f"Not built: {few(unbuilt)}. {kept} {NOT_DEPLOYABLE}")
    if dates.needs_stamp and tree == site.config.trees[0]:
        print(
            f"The digests in {site.config.lastmod_file} were made in another way, so no edit "
            "can be seen. Every date is kept. Run `doit stamp`, and commit the file."
        )


def _remove_sitemaps(_task: Task, site: Site) -> None:
    for file in Trees.change(site.config, site.store, Trees.clean_former_trees):
        print(f"Removed {file}")
    print(f"{site.config.file} has no [build.sitemap], so there is no sitemap.")


def _reasons(task: Task) -> list[Reason]:
    """Return why a task runs, given the dependencies that doit has found to be changed."""
    job, changed = internals.attached(task), internals.changed_dependencies(task)
    if job is None:
        return []
    if job.faults:
        return [Reason("the build is refused" if job.is_refused else "it has faults")]
    if not changed:
        return []
    what = "this build" if len(changed) <= len(job.digests) else "a successful run"
    unrecorded = Reason(f"doit has no record of {what}", "its files are right and will stay")
    return [*job.causes, *job.damage] or [unrecorded]


def _at_length(job: Job, why: Sequence[Reason], after: Sequence[str]) -> str:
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
