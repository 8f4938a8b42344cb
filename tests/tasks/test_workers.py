"""Workers that die, cannot start, or lose their parent."""

import signal
import subprocess
from concurrent.futures import process

import pytest

from pagedeck_tasks.base.diagnostics import InputError
from pagedeck_tasks.base.workers import in_processes, in_threads

from harness import BIN, pages


def test_a_worker_that_is_killed(project):
    kill = "lambda *_: os.kill(os.getpid(), 9)"
    project.routes("en /a").dodo(
        f"import os, pagedeck_tasks.publish.locale as m; m._write = {kill}"
    )
    project.doit("-n", "2", "sitemap", code=2).says("a worker process: was killed")
    with pytest.raises(InputError, match="was killed"):
        list(in_processes(signal.raise_signal, [signal.SIGKILL]))


def test_a_pool_that_cannot_start(monkeypatch):
    def refuse(*_, **__):
        raise OSError("no semaphores")

    monkeypatch.setattr(process, "ProcessPoolExecutor", refuse)
    assert list(in_processes(abs, [-1, -2])) == [1, 2]


def test_idle_workers_end_with_a_killed_run(project):
    project.dodo(
        "import os\ndef task_die(): return {'actions': [lambda: os.kill(os.getppid(), 9)]}"
    )
    with project.start(BIN / "doit", "-n", "3", "die", stdout=subprocess.PIPE) as run:
        # The pipe ends only when every worker has.
        run.communicate(timeout=60)
    assert run.returncode == -signal.SIGKILL


def test_threads_that_cannot_start(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr("threading.Thread.start", refuse)
    assert in_threads("", abs, [-1, -2]) == [1, 2]


def test_a_full_disk_for_the_output(project):
    project.routes("en /a").build()
    command = f"{BIN}/pagedeck-tasks diff config site --json > /dev/full"
    project.run("bash", "-c", command, code=3).says("No space left")


def test_a_reader_that_stops_early(project):
    project.routes(*pages("en", 5000)).build()
    project.run("bash", "-c", f"{BIN}/pagedeck-tasks diff config site --json | head -1").says("{")
