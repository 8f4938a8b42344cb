"""Measures the time and memory of whole commands, and prints them as Markdown."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median
from threading import Event
from typing import NamedTuple

DOIT = str(Path(sys.executable).parent / "doit")
TOOL = str(Path(sys.executable).parent / "pagedeck-tasks")
BUILD = [DOIT, "sitemap"]
GATED = [DOIT, "--continue"]
_SAMPLE_SECONDS = 0.1


class Figures(NamedTuple):
    seconds: float
    cpu: float
    mib: float
    """The peak memory of the command and all its workers together."""


def once(command, folder):
    os.sync()  # Otherwise this run would pay for what the last one wrote.
    with tempfile.TemporaryFile("w+") as log, ThreadPoolExecutor(1) as sampler:
        start, ended = time.perf_counter(), Event()
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        together = sampler.submit(_peak_with_workers, process.pid, ended)
        try:
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        finally:
            ended.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        # `doit info` exits with 1 to say that a task would run.
        if process.returncode not in (0, int("info" in command)):
            log.seek(0)
            sys.exit(f"{command} failed in {folder}:\n{log.read()}")
    largest = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Figures(seconds, usage.ru_utime + usage.ru_stime, max(largest, together.result()))


def timed(command, folder, runs, before=lambda: None):
    """Run a command several times. `before` prepares each run, and is not timed."""
    samples = []
    for _ in range(runs):
        before()
        samples.append(once(command, folder))
    return summarize(samples)


def summarize(samples):
    """Return the median times and the highest peak of memory."""
    seconds, cpu, mib = zip(*samples, strict=True)
    return Figures(median(seconds), median(cpu), max(mib))


def apart(function, *arguments):
    """Call a function in another process, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def remove(*folders):
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def print_header(title, last_column):
    print(f"\n### {title}\n\n| Case | Seconds | CPU seconds | Peak MiB | {last_column} |")
    print("|---|--:|--:|--:|--:|", flush=True)


def row(case, figures, note=""):
    cells = f"{figures.seconds:.2f} | {figures.cpu:.2f} | {figures.mib:,.0f}"
    print(f"| {case} | {cells} | {note} |", flush=True)
    return figures


def _peak_with_workers(pid, ended):
    """Sample the MiB of a process and its workers, while it has any. Only Linux shows them."""
    peak = 0
    while not ended.wait(_SAMPLE_SECONDS):
        with suppress(OSError):
            if workers := _descendants(pid):
                peak = max(peak, sum(map(_proportional_mib, [pid, *workers])))
    return peak


def _descendants(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [child for each in lists for child in each.read_text().split()]
    return children + [each for child in children for each in _descendants(child)]


def _proportional_mib(pid):
    """Return the proportional set size, which counts a page that processes share only once."""
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 2**10
