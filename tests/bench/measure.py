"""Whole processes, timed."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple

DOIT = str(Path(sys.executable).parent / "doit")
TOOL = str(Path(sys.executable).parent / "pagedeck-tasks")
BUILD = [DOIT, "sitemap"]


class Figures(NamedTuple):
    seconds: float
    cpu: float
    mib: float


def once(command, folder):
    os.sync()  # or this run would pay for what the last one wrote
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        # `doit info` exits with 1 to say that a task would run.
        if process.returncode > ("info" in command):
            log.seek(0)
            sys.exit(f"{command} failed in {folder}:\n{log.read()}")
    per_mib = 2**20 if sys.platform == "darwin" else 2**10
    return Figures(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / per_mib)


def timed(command, folder, runs, before=lambda: None):
    """Median times and the highest peak of memory. `before` prepares each run, untimed."""
    samples = []
    for _ in range(runs):
        before()
        samples.append(once(command, folder))
    seconds, cpu, mib = zip(*samples, strict=True)
    return Figures(median(seconds), median(cpu), max(mib))


def apart(function, *arguments):
    """Call in another process: a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def row(case, figures, note=""):
    cells = f"{figures.seconds:.2f} | {figures.cpu:.2f} | {figures.mib:,.0f}"
    print(f"| {case} | {cells} | {note} |", flush=True)
    return figures


def target(text, met):
    return f"{text} ({'met' if met else 'MISSED'})"
