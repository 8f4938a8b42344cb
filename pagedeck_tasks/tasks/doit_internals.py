"""Contains every use of doit's undocumented internals.

doit is pinned to one minor release because of them. `tests/tasks/test_doit_internals.py` has a test
for each section below.
"""

import json
import os
import pprint
import signal
import sqlite3
import sys
from collections.abc import Callable, Iterable
from contextlib import closing
from glob import escape, glob
from multiprocessing import Process
from threading import Thread
from typing import Any, ClassVar

from doit import cmd_base, doit_cmd, runner
from doit.action import PythonAction
from doit.cmd_dumpdb import DumpDB
from doit.cmd_resetdep import ResetDep
from doit.cmdparse import CmdOption, CmdParseError
from doit.dependency import Dependency, SqliteDB, UptodateCalculator
from doit.exceptions import InvalidCommand, InvalidDodoFile, UnmetDependency
from doit.loader import generate_tasks, get_module
from doit.reporter import ConsoleReporter
from doit.task import Task

from pagedeck_tasks.base.diagnostics import InputError, os_errors
from pagedeck_tasks.base.store import FOLDER, Store, run_lock
from pagedeck_tasks.base.workers import WORKER_DIED, exit_with_parent

__all__ = ["Task", "generate_tasks", "get_module"]

DATABASE = f"{FOLDER}/doit.sqlite3"


# Selection. A task cannot see which others were selected, but `check` must follow `sitemap`
# only when both were. A task is given its `options` when it is selected, and has none until then.


class Status(UptodateCalculator):  # type: ignore[misc]
    """An `uptodate` entry. It calls `look(task, all_tasks)` to get why the task must run."""

    def __init__(self, look: Callable[[Task, dict[str, Task]], str]) -> None:
        super().__init__()
        self._look = look
        self._reason = ""

    def __call__(self, task: Task, values: object) -> bool:
        self._reason = self._look(task, self.tasks_dict)
        return not self._reason

    def __repr__(self) -> str:
        return self._reason


def is_ours(task: Task) -> bool:
    return any(isinstance(check, Status) for check, *_ in task.uptodate)


def selected(tasks: dict[str, Task]) -> set[str]:
    """Return the tasks that this command is to run. There are none under `doit info`."""
    return with_needs(tasks, [name for name, task in tasks.items() if task.options is not None])


def with_needs(tasks: dict[str, Task], names: Iterable[str]) -> set[str]:
    pending, found = list(names), set()
    while pending:
        if (name := pending.pop()) not in found and name in tasks:
            found.add(name)
            pending += [*tasks[name].task_dep, *tasks[name].setup_tasks]
    return found


def variable_names() -> list[str]:
    """Return the names of all `name=value` words of the command."""
    return list(doit_cmd._CMDLINE_VARS or ())


# Order. A failed `task_dep` stops its dependant, but a failed `setup` task does not. `setup` is
# read after the status check, and `task_dep` after the tasks are selected.


def run_after(task: Task, names: Iterable[str]) -> None:
    """Called in a status check, this makes the task wait for others, whether or not they fail."""
    task.setup_tasks += names


class CommandTask(Task):  # type: ignore[misc]
    """When this task is selected, and only then, it becomes a `task_dep` of the waiting ones.

    It also recovers its options' values from doit, which treats any word with `=` as a variable.
    """

    def __init__(self, basename: str, waiting: Iterable[Task] = (), **attributes: Any) -> None:
        super().__init__(basename, **attributes)
        self._needs = [task.task_dep for task in waiting]

    def init_options(self, args: Any = None) -> Any:
        if args is not None and self.options is None:
            for needs in self._needs:
                needs.append(self.name)
        return init_options(self, args and self._with_values(args))

    def _with_values(self, args: list[str]) -> list[str]:
        words = [*sys.argv, "-"]
        is_variable = [not word.startswith("-") and "=" in word for word in words]
        kept = [at for at in range(len(sys.argv)) if not is_variable[at]][-len(args) :]
        valued = [f"--{each['long']}" for each in self.params if each["type"] is not bool]
        if len(kept) != len(args):
            return args
        return [
            f"{arg}={words[at + 1]}" if arg == words[at] in valued and is_variable[at + 1] else arg
            for arg, at in zip(args, kept, strict=True)
        ]


def init_options(task: Task, args: list[str] | None = None) -> Any:
    """Parse a task's options. doit would answer `--help` or a wrong one with a dump of objects."""
    if args and args[0] in ("--help", "-h"):
        options = (line for each in task.params for line in CmdOption(each).help_doc())
        print(f"doit {task.name}: {task.doc}", *options, sep="\n")
        sys.exit(0)
    try:
        return Task.init_options(task, args)
    except CmdParseError as error:
        problem = str(error).partition(" (parsing options")[0].partition(": ")[2]
        raise InvalidCommand(f"{task.name}: {problem}. See `doit {task.name} --help`.") from None


# Workers. Under `-n`, the status check runs in the main process and the action in another. A
# task's attributes travel there and back, and its `value_savers` run in the main process.


def supervise_workers() -> None:
    """doit's workers outlive a killed run, and a run waits for ever for a killed worker."""
    # The runner compares these two to distinguish processes from threads.
    runner.Process = runner.MRunner.Child = _Worker
    runner.MRunner._run_start_processes = _start_workers


class _Worker(Process):
    def run(self) -> None:
        exit_with_parent()
        super().run()


_usual_start_workers = runner.MRunner._run_start_processes


def _start_workers(*args: Any) -> Any:
    def end_run_if_killed(worker: _Worker) -> None:
        worker.join()
        if worker.exitcode == -getattr(signal, "SIGKILL", 9):
            print(f"ERROR: {WORKER_DIED}", file=sys.stderr, flush=True)
            os._exit(2)

    workers = _usual_start_workers(*args)
    for worker in (each for each in workers if isinstance(each, _Worker)):
        Thread(target=end_run_if_killed, args=(worker,), daemon=True).start()
    return workers


def attach(task: Task, value: object) -> None:
    task.attachment = value


def attached(task: Task) -> Any:
    return getattr(task, "attachment", None)


def on_success(task: Task, callback: Callable[[], object]) -> None:
    task.value_savers.append(lambda: (callback(), {})[1])


# Explanations. `doit info` prints a task's `meta` by its `repr`, and `doit clean` prints an action
# by its `str`. `info` and `title` come after the status check, which sets `dep_changed`.


class Explanation:
    """A task's `meta`, whose text is computed only when it is printed, after doit decides."""

    def __init__(self, words: Callable[[], str]) -> None:
        self._words = words

    def __repr__(self) -> str:
        return self._words()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return str, ()


def shorten_failures() -> None:
    """Print one line for a failure that is reported elsewhere, and none for the whole group."""
    ConsoleReporter.add_failure = _add_failure


_usual_add_failure = ConsoleReporter.add_failure


def _add_failure(reporter: Any, task: Task, failure: Any) -> None:
    if not failure.report:
        reporter.write(f"{failure.get_name()} - taskid:{task.name}\n")
    elif not (task.name == "sitemap" and isinstance(failure, UnmetDependency)):
        _usual_add_failure(reporter, task, failure)


def changed_dependencies(task: Task) -> list[str]:
    return list(task.dep_changed or ())


class CleanAction(PythonAction):  # type: ignore[misc]
    def __str__(self) -> str:
        return "remove what bears its mark"


# The database. It is a cache, so damage, a full disk or another run must not end in a traceback.
# doit has no hook between reading its options and opening the file, so we replace the class that
# does so. The sqlite backend keeps its connection in `_conn`, and its rows in the table `doit`.


def take_over_database(store: Store) -> None:
    _Database.store = store
    cmd_base.Dependency = _Database
    ResetDep._execute = _reset_dep


class _Database(Dependency):  # type: ignore[misc]
    store: ClassVar[Store]

    def __init__(self, backend: type, file: str, **options: Any) -> None:
        if file == DATABASE and backend is not SqliteDB:
            # Backends cannot read each other's files, and each fails in its own way on damage.
            file = self.store.path(f"doit.{backend.__name__.lower()}")
            try:
                backend(file, options["codec_cls"]()).dump()
            except Exception:
                for damaged in glob(f"{escape(file)}*"):
                    os.unlink(damaged)
        elif file == DATABASE:
            file = self.store.path("doit.sqlite3")
            try:
                with os_errors("written", FOLDER):
                    _repair(self.store, file)
            except InputError as error:
                raise InvalidDodoFile(str(error)) from None
        super().__init__(backend, file, **options)
        if backend is SqliteDB:
            self.backend._conn.execute("pragma busy_timeout = 60000")
            self.remove = _tolerant(self._remove_now)
            self.close = _tolerant(super().close)

    def _remove_now(self, task: str) -> None:
        """doit commits only when the run ends, and the file would stay locked until then."""
        self.backend.remove(task)
        self.backend._conn.commit()


def _tolerant(write: Callable[..., None]) -> Callable[..., None]:
    def attempt(*args: Any) -> None:
        try:
            write(*args)
        except sqlite3.OperationalError as error:
            print(f"{DATABASE}: cannot be written: {error}. Tasks may run again.", file=sys.stderr)

    return attempt


def _repair(store: Store, file: str) -> None:
    if _rows(file) is None:
        with run_lock(store):
            if _rows(file) is None:
                store.forget("doit.sqlite3-journal")
                store.forget("doit.sqlite3")
                _rows(file)


def _rows(file: str) -> dict[str, Any] | None:
    """Return what the database holds, or None if it is damaged. A missing one is created."""
    try:
        with closing(sqlite3.connect(file, timeout=60)) as database:
            # Making doit's table here turns a full disk into our message.
            columns = "task_id text not null primary key, task_data json"
            database.execute(f"create table if not exists doit ({columns})")
            if database.execute("pragma integrity_check").fetchall() != [("ok",)]:
                return None
            found = database.execute("select task_id, task_data from doit")
            rows = {task: json.loads(data) for task, data in found}
            is_sound = all(type(row.get("_values_:", {})) is dict for row in rows.values())
            return rows if is_sound else None
    except (ValueError, TypeError, AttributeError):
        return None
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
        # A damaged header can also say "read-only", of a file that is not.
        is_read_only = name.startswith("READONLY") and not os.access(file, os.W_OK)
        if is_read_only or name.startswith(("BUSY", "FULL", "CANTOPEN", "IOERR", "PERM")):
            raise OSError(str(error)) from None
        return None


# Commands. `reset-dep` looks for our dependencies on disk, where they are not. `dumpdb` reads
# dbm alone and loads no dodo.py, so an entry point replaces it; elsewhere it does as doit's does.

_usual_reset_dep = ResetDep._execute


def _reset_dep(self: Any, pos_args: list[str] | None = None) -> Any:
    ours = {task.name for task in self.task_list if is_ours(task)} | {"sitemap"}
    if ours.intersection(pos_args or ()):
        raise InvalidCommand(
            "The sitemap tasks need no reset-dep: `doit sitemap` keeps each file that is right."
        )
    self.task_list = [task for task in self.task_list if task.name not in ours]
    return _usual_reset_dep(self, pos_args)


class DumpDatabase(DumpDB):  # type: ignore[misc]
    name = "dumpdb"

    def execute(self, opt_values: dict[str, Any], pos_args: list[str]) -> Any:
        file = opt_values["dep_file"]
        is_default = file == ".doit.db" and not glob(f"{file}*") and os.path.isdir(FOLDER)
        if not (is_default or os.path.normpath(file).endswith(os.path.normpath(DATABASE))):
            return super().execute(opt_values, pos_args)
        if not os.path.isfile(file := DATABASE if is_default else file):
            raise InvalidCommand(f"There is no {file}. Name a dbm database with --db-file.")
        for task, values in sorted((_rows(file) or {}).items()):
            print(f"{task} -> {pprint.pformat(values, indent=4, width=100)}")
        return None
