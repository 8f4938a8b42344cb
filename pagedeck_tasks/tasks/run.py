"""What our tasks share during one doit command: its words, its lock, its actions and its output."""

import atexit
import json
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from doit import get_var
from doit.exceptions import InvalidTask, TaskFailed

from pagedeck_tasks.base.diagnostics import (
    Diagnostic,
    InputError,
    InvalidValue,
    nearest,
    os_errors,
    report,
    shown,
)
from pagedeck_tasks.base.store import FOLDER, Store, run_lock
from pagedeck_tasks.base.urls import normalize_path
from pagedeck_tasks.config.model import NO, YES, Shrink, fold, shrink_word
from pagedeck_tasks.site import Site
from pagedeck_tasks.tasks.doit_internals import (
    CleanAction,
    Status,
    Task,
    attached,
    is_ours,
    on_success,
    selected,
    variable_names,
    with_needs,
)

NOT_DEPLOYABLE = "The output is not fit to deploy."


_WORDS = ("shrink", "history", "redate", "prune")


class AlreadyRefused(Exception):
    """Fails a task without a message, since the run's refusal is printed once, at its end."""


def action_for(work: Callable[..., object], *args: object, closing: str = "") -> dict[str, Any]:
    """Return the part of a task that runs `work(task, *args)`. Unlike a closure, it pickles."""
    return {"actions": [(_act, (work, args, closing))], "io": {"capture": False}, "verbosity": 2}


def _act(work: Callable[..., object], args: tuple[object, ...], closing: str, task: Task) -> object:
    try:
        return work(task, *args)
    except AlreadyRefused as refusal:
        return TaskFailed(str(refusal), report=False)
    except InputError as error:
        return TaskFailed(f"{report(error.faults)}\n{closing}".rstrip())


def cleaning(site: Site, remove: Callable[..., list[str]], *args: object) -> dict[str, Any]:
    """Return a task's `clean`, in which `remove(config, store, *args)` names what it removes."""
    return {"clean": [CleanAction(_clean, (site, remove, args))]}


def _clean(
    site: Site, remove: Callable[..., list[str]], args: tuple[Any], dryrun: bool, task: Task
) -> None:
    store = site.store._replace(read_only=dryrun)
    try:
        with os_errors("locked", FOLDER), run_lock(store):
            for file in remove(site.config, store, *args):
                print(f"{task.name} - removing {file}")
    except InputError as error:
        sys.exit(str(error))


def lock_for_run(store: Store, tasks: dict[str, Task], selected: set[str]) -> object:
    """Take the run lock, and return it. It is held for as long as the caller keeps it."""
    try:
        with os_errors("locked", FOLDER):
            lock = run_lock(store)
            if selected:
                store.remove_temporaries()
    except InputError as error:
        raise InvalidTask(str(error)) from None

    def finish(name: str) -> None:
        if unfinished == {name}:
            lock.release()
        unfinished.discard(name)

    # A task of the user's that follows ours may serve for hours, or call doit again, so the lock
    # is then released as soon as ours have succeeded.
    ours = {name for name in selected if is_ours(tasks[name])}
    if selected - with_needs(tasks, ours) - {"sitemap"}:
        # Wait for index tasks only: doit reports no end for a locale task that it skips.
        unfinished = ours - {name for each in ours for name in tasks[each].setup_tasks}
        for name in unfinished:
            on_success(tasks[name], partial(finish, name))
    return lock


def reserve_stdout(tasks: Iterable[Task]) -> None:
    ours = (task for task in tasks if is_ours(task) and task.options)
    asking = [task for task in ours if task.options.get("json") or task.options.get("markdown")]
    if asking:
        reserved = os.dup(1)
        os.dup2(2, 1)
        # The main process must print it, and doit has no hook there that follows a failed task.
        atexit.register(_print, asking, reserved)


def _print(tasks: list[Task], descriptor: int) -> None:
    with suppress(BrokenPipeError), open(descriptor, "w", encoding="utf-8") as stdout:
        for result in map(attached, tasks):
            if isinstance(result, dict):
                json.dump(result, stdout, indent=2)
                print(file=stdout)
            elif isinstance(result, str):
                print(result, file=stdout)
            elif isinstance(result, Path):
                # A result that is too large for memory waits in a file.
                with result.open() as stream:
                    stdout.writelines(stream)
                result.unlink()


@dataclass
class RunState:
    """What actions need of the run. It is shared, so it is current when a task goes to a worker."""

    unbuilt: set[str]
    """The locales whose files are not yet known to be correct."""
    selected: set[str] = field(default_factory=set)
    shrink: Shrink = field(default_factory=Shrink)
    prune: bool = False
    redate: bool = False
    may_write: bool = False
    """Whether the survey has been made, and has not refused the whole run."""
    refusal: str = ""


class Run:
    def __init__(self, site: Site, after: list[str]) -> None:
        self.site, self.after, self.summary = site, after, ""
        prune, redate = (str(get_var(word)).lower() in YES for word in ("prune", "redate"))
        self.state = RunState(set(site.config.locales), prune=prune, redate=redate)
        self._lock: object = None

    def _shrink(self) -> Shrink:
        """Return the losses that `shrink=` accepts."""
        config, locales, folders = self.site.config, list[str](), list[str]()
        codes = {fold(code): code for code in config.locales}
        sections = {fold(name): path for name, path in config.sitemap.sections.items()}
        words = [word.strip() for word in (get_var("shrink") or "").split(",") if word.strip()]
        if len(words) == 1 and (word := fold(words[0])) in (*YES, *NO):
            if word not in codes:
                return Shrink(list(config.locales) if word in YES else [])
            other = "true` for all" if word in YES else "false` for none"
            remedy = f"Write `shrink={shrink_word(word)}` for that locale, or `shrink={other}."
            problem = f"{shown(word)} is ambiguous, since it is also a locale's code"
            raise InvalidTask(str(Diagnostic("shrink", problem, remedy)))
        for word in words:
            if code := codes.get(fold(word).removeprefix("locale:")):
                locales.append(code)
            elif folder := sections.get(fold(word).removeprefix("section:")) or _folder(word):
                folders.append(next(iter(config.locales.values())).folded(folder))
            else:
                remedy = "Give yes, or a list such as shrink=de,fr or shrink=/summer/. "
                remedy += nearest(word, [*config.locales, *config.sitemap.sections])
                problem = f"{shown(word)} is not a locale, a section or a folder"
                raise InvalidTask(str(Diagnostic("shrink", problem, remedy)))
        return Shrink(locales, folders)

    @property
    def starts_history(self) -> bool:
        if (word := get_var("history")) not in (None, "fresh"):
            remedy = "Write `history=fresh` to start a new one. Its place is set in the config."
            problem = f"{shown(word)} is not understood"
            raise InvalidTask(str(Diagnostic("history", problem, remedy)))
        return word is not None

    def status(self, look: Callable[[Task], str]) -> dict[str, list[Status]]:
        """Return a task's `uptodate`, in which `look(task)` says why it must run, if it must."""
        return {"uptodate": [Status(partial(self._check_status, look))]}

    def _check_status(self, look: Callable[[Task], str], task: Task, tasks: dict[str, Task]) -> str:
        # An index's status is checked before the `after` tasks run, so the lock covers them too.
        if not self._lock:
            self.state.shrink, self.state.selected = self._shrink(), selected(tasks)
            reserve_stdout(tasks.values())
            atexit.register(self._close)
            for name in (name for name in variable_names() if name not in _WORDS):
                _suggest_word(name)
            sys.excepthook = partial(_quiet_on_interrupt, sys.excepthook)
            self._lock = lock_for_run(self.site.store, tasks, self.state.selected)
        return look(task)

    def _close(self) -> None:
        """Print the run's last words. doit has no hook that follows a failed task."""
        state = self.state
        if state.refusal and state.selected:
            sys.stdout.flush()
            print(f"\n{state.refusal}\nNo file has changed. {NOT_DEPLOYABLE}", file=sys.stderr)
        elif "sitemap" in state.selected and self.site.config.has_sitemap and not state.may_write:
            # When an `after` task fails, doit stops before any task of ours could say this.
            print(f"No sitemap was built. {NOT_DEPLOYABLE}", file=sys.stderr)
        elif self.summary and state.selected and not state.unbuilt:
            print(self.summary)


def _suggest_word(name: str) -> None:
    """This is not an error, since the word may be for one of the user's own tasks."""
    from difflib import get_close_matches

    for word in get_close_matches(name.lower(), _WORDS, n=1, cutoff=0.8):
        hint = f"Did you mean `{word}=`?"
        print(f"`{name}=` means nothing to the sitemap tasks. {hint}", file=sys.stderr)


def _folder(word: str) -> str:
    with suppress(InvalidValue):
        return normalize_path(word).rstrip("/") if word.startswith("/") else ""
    return ""


def _quiet_on_interrupt(usual: Callable[..., object], kind: type, *rest: object) -> None:
    if kind is KeyboardInterrupt:
        print(f"\nInterrupted. {NOT_DEPLOYABLE}", file=sys.stderr)
    else:
        usual(kind, *rest)
