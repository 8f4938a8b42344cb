"""Runs the commands' entry points in forks of a process that has already imported everything.

Starting Python and importing the package takes most of a small test's time. A fork still has its
own arguments, environment, folder, output and exit status. Tests of the commands' contracts use
the installed programs instead: see `Project.run`.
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
from contextlib import suppress
from functools import cache
from importlib import import_module

LIBRARIES = ("doit.__main__", "dateutil.parser", "filelock", "httpcore", "idna", "langcodes")
TIME_LIMIT = 300
VARIABLES = {"SOURCE_DATE_EPOCH", "STEP", "SIGNAL"}
"""A fork may be given these, since nothing reads them at start-up or on import."""


def run(command, folder, env, out, err):
    """Run a console script, with its output in two named files, and return its exit status."""
    server = _server()
    request = [list(map(str, command)), str(folder), env, out, err]
    print(json.dumps(request), file=server.stdin, flush=True)
    return int(server.stdout.readline())


@cache
def _server():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    server = subprocess.Popen([sys.executable, "-B", "-P", __file__], text=True, **pipes)
    atexit.register(server.communicate)
    return server


def _serve():
    package = import_module("pagedeck_tasks")
    modules = pkgutil.walk_packages(package.__path__, "pagedeck_tasks.")
    for name in (*LIBRARIES, *(module.name for module in modules)):
        import_module(name)
    _warm_up()
    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            _execute(*json.loads(line))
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


def _execute(command, folder, env, out, err):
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
        runpy.run_path(command[0], run_name="__main__")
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
