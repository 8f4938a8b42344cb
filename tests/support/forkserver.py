"""Runs the commands' entry points in forks of a process that has already imported everything.

Starting Python and importing the package takes most of a small test's time. A fork still has its
own arguments, environment, folder, output and exit status. It cannot have its own hash seed, so
there is a server for each seed. Whatever else a fork cannot do fails the test, which then needs the
marker `fresh_process`.
"""

import atexit
import gc
import inspect
import json
import os
import pkgutil
import runpy
import signal
import subprocess
import sys
import threading
from collections import defaultdict
from contextlib import suppress
from functools import cache
from importlib import import_module

LIBRARIES = ("doit.__main__", "dateutil.parser", "filelock", "httpcore", "idna", "langcodes")
TIME_LIMIT = 300
READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ")
"""The prefixes of the variables that take effect only when a process starts."""
ENVIRONMENT = dict(os.environ)
REMEDY = "Mark the test with `@pytest.mark.fresh_process`."


def run(hash_seed, command, folder, out, err, env=(), **options):
    """Run a console script, with its output in two named files, and return its exit status."""
    env = os.environ | dict(env)
    changed = {name for name, _ in env.items() ^ ENVIRONMENT.items()}
    if needs := [*options, *sorted(name for name in changed if name.startswith(READ_AT_START))]:
        raise AssertionError(f"A fork cannot have its own {', '.join(needs)}. {REMEDY}")
    server = _server(hash_seed)
    request = [list(map(str, command)), str(folder), env, out, err]
    print(json.dumps(request), file=server.stdin, flush=True)
    return int(server.stdout.readline())


@cache
def _server(hash_seed):
    env = ENVIRONMENT | {"PYTHONHASHSEED": str(hash_seed)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    server = subprocess.Popen([sys.executable, "-B", "-P", __file__], text=True, env=env, **pipes)
    atexit.register(server.communicate)
    return server


def _serve():
    package = import_module("pagedeck_tasks")
    modules = pkgutil.walk_packages(package.__path__, "pagedeck_tasks.")
    for name in (*LIBRARIES, *(module.name for module in modules)):
        import_module(name)
    _warm_up()
    shared = _shared_names()
    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            _execute(shared, *json.loads(line))
        status = os.waitpid(child, 0)[1]
        with suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        print(os.waitstatus_to_exitcode(status), flush=True)


def _warm_up():
    """Do once what doit would do in every fork, and what would be a third of its time."""
    plugin = import_module("doit.plugin")
    plugin.entry_points = cache(plugin.entry_points)
    for group in ("BACKEND", "COMMAND", "LOADER", "REPORTER"):
        plugin.entry_points(group=f"doit.{group}")
    inspect.getsource(_warm_up)  # compiles the tokenizer's patterns


def _shared_names():
    """The globals that several of the package's modules hold, each with those modules."""
    holders = defaultdict(list)
    for module in [each for name, each in sys.modules.items() if name.startswith("pagedeck_tasks")]:
        for name, value in vars(module).items():
            holders[name, id(value)].append(module)
    return [(name, vars(own[0])[name], own) for (name, _), own in holders.items() if len(own) > 1]


def _assert_no_partial_patch(shared):
    """A patch in dodo.py comes too late for the modules that the server has already imported.

    That is no fault if a function is patched only where it is used, and not where it is defined.
    """
    for name, value, modules in shared:
        unpatched = [each.__name__ for each in modules if getattr(each, name) is value]
        if 0 < len(unpatched) < len(modules) and getattr(value, "__module__", "") not in unpatched:
            raise AssertionError(f"In a fork, some modules miss the patch of {name}. {REMEDY}")


def _execute(shared, command, folder, env, out, err):
    status = 1
    try:
        os.setsid()
        signal.alarm(TIME_LIMIT)
        # As in a terminal, even if the tests run in the background, where SIGINT is ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(env)
        for descriptor, name in enumerate([os.devnull, out, err]):
            os.dup2(os.open(name, os.O_RDWR | os.O_APPEND), descriptor)
        sys.argv = command
        try:
            runpy.run_path(command[0], run_name="__main__")
        finally:
            _assert_no_partial_patch(shared)
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
        else:
            status = stop.code or 0
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


if __name__ == "__main__":
    _serve()
