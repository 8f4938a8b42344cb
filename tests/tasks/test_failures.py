"""Kills, full disks, damaged state and races. The next run must end as a first build does."""

import itertools
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import pytest

from harness import BIN, REPO, pages

# Before the Nth change to the disk, in whichever process makes it.
INTERRUPT = """
import itertools, os, signal, sys, time
steps = itertools.count(1)
def hook(event, args):
    if event in ("os.rename", "os.remove") and next(steps) == int(os.environ.get("STEP", 0)):
        os.killpg(0, getattr(signal, os.environ["SIGNAL"]))
sys.addaudithook(hook)
"""

ONE_FILE = ["en /p0", "de /p0"]
SHARDS = [*pages("en", 3), "de /p0", "de /p1"]


def on_event(event, condition, action):
    """A dodo.py prelude that acts when Python audits an event."""
    return (
        "import os, signal, sys, time\ndef hook(event, args):\n"
        f"    if event == {event!r} and {condition}:\n        {action}\nsys.addaudithook(hook)"
    )


def assert_no_temporaries(project):
    assert [name for name in project.files(".") if name.endswith(".tmp")] == []


@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
@pytest.mark.parametrize(
    ("old", "new"), [(ONE_FILE, SHARDS), (SHARDS, ONE_FILE)], ids=["split", "merge"]
)
def test_a_signal_at_every_step_then_onward_or_back(project, name, old, new):
    project.configure(sitemap={"maxUrls": 2}).dodo(INTERRUPT)
    expected = [(rows, project.routes(*rows).first_build()) for rows in (old, new)]
    for step in itertools.count(1):
        project.routes(*old).build()
        for rows, files in expected:  # the first ends where the second starts
            result = project.routes(*new).build(code=None, env={"STEP": str(step), "SIGNAL": name})
            if result.code == 0:
                assert step > 8
                return
            project.assert_indexes_whole()
            project.routes(*rows).build()
            assert project.files() == files
            assert_no_temporaries(project)


@pytest.mark.fresh_process
def test_the_installed_program_is_interrupted(project):
    project.configure(sitemap={"maxUrls": 2}).routes(*ONE_FILE).build()
    result = (
        project.routes(*SHARDS)
        .dodo(INTERRUPT)
        .build(
            code=None,
            env={"STEP": "6", "SIGNAL": "SIGINT"},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    )
    assert result.code != 0
    project.assert_indexes_whole()
    project.dodo().build()
    project.assert_as_first_build()
    assert_no_temporaries(project)


def test_a_kill_at_every_write_of_the_users_files_leaves_each_whole(built_site):
    settings = {"build.head": {}, "build.robots": {}, "build.sitemap.lastmod": "content"}
    built_site.set(settings).dodo(INTERRUPT)
    tasks, clock = ("stamp", "sitemap", "head"), {"SOURCE_DATE_EPOCH": "1700000000"}
    built_site.html("a.html", "de/a.html", {"robots.txt": "User-agent: *\nAllow: /\n"})
    before = built_site.files()
    built_site.doit(*tasks, env=clock)
    after, dates = built_site.files(), built_site.files("config")
    for step in itertools.count(1):
        for folder in ("site", ".pagedeck"):
            shutil.rmtree(built_site / folder)
        (built_site / "config/lastmod.toml").unlink()
        killer = clock | {"STEP": str(step), "SIGNAL": "SIGKILL"}
        if built_site.html(before).doit(*tasks, code=None, env=killer).code == 0:
            assert step > 10
            return
        assert all(built_site.files()[name] in (before[name], after[name]) for name in before)
        built_site.doit(*tasks, env=clock)
        assert (built_site.files(), built_site.files("config")) == (after, dates)


def in_every_process(project, method, hook):
    """Return the environment that runs a hook in workers too, however they are started."""
    project.dodo(f"import multiprocessing as m; m.set_start_method({method!r}, force=True)")
    return {
        "PYTHONPATH": f"{project.write('hooks/sitecustomize.py', hook).parent}{os.pathsep}{REPO}"
    }


@pytest.mark.parametrize("method", ["fork", "forkserver"])
def test_a_worker_that_outlives_a_killed_run_writes_no_more(project, method):
    kill = "os.kill(os.getpgrp(), signal.SIGKILL); time.sleep(60)"
    watch = "open('worker', 'w').write(str(os.getpid()))"
    hook = on_event("os.rename", "args[1].endswith('en.xml')", f"{watch}; {kill}")
    env = in_every_process(project.routes(*ONE_FILE), method, hook)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with project.start(BIN / "doit", "-n", "2", "sitemap", env=env, **quiet) as killed:
        assert killed.wait() == -signal.SIGKILL
    try:
        project.dodo()
        project.routes(*SHARDS).build()  # though an idle worker of the killed run lives on
        state = project.run("ps", "-o", "stat=", "-p", (project / "worker").read_text(), code=None)
        assert state.out.strip()[:1] in ("", "Z")
    finally:
        with suppress(ProcessLookupError):
            os.killpg(killed.pid, signal.SIGKILL)
    project.assert_as_first_build()


@pytest.mark.fresh_process
def test_a_write_that_fails_leaves_the_last_good_files(project):
    project.routes(*ONE_FILE).build()
    before = project.files()
    project.routes(*pages("en de", 500))
    limit = (resource.RLIMIT_FSIZE, (50_000, 50_000))
    result = project.doit(
        "--continue", "sitemap", code=2, preexec_fn=lambda: resource.setrlimit(*limit)
    )
    result.says("site/sitemap-de.xml: cannot be written: File too large", "not fit to deploy")
    assert project.files() == before
    project.build()
    project.assert_as_first_build()


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")
    yield
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("built", [True, False])
@pytest.mark.parametrize("free", [0, 4096, 12_288, 32_768])
def test_a_disk_that_is_really_full(small_disk, project, built, free):
    if built:
        project.routes(*ONE_FILE).build()
    project.routes(*pages("en de", 200))
    project.write("filler", bytes(shutil.disk_usage(project.root).free - free))
    result = project.doit("--continue", "sitemap", code=None).says(
        "cannot be written", "free space"
    )
    assert result.code != 0
    project.assert_indexes_whole()
    (project / "filler").unlink()
    project.build()
    project.assert_as_first_build()
    assert_no_temporaries(project)


@pytest.mark.parametrize("name", ["sitemap-de.xml", "sitemap.xml", "locales/de", "manifest.toml"])
def test_a_rename_that_fails(project, name):
    project.configure(sitemap={"maxUrls": 2}).routes(*SHARDS).build()
    fail = "raise OSError(5, 'Input/output error')"
    hook = on_event("os.rename", f"args[1].endswith({name!r})", fail)
    project.routes(*ONE_FILE).dodo(hook)
    project.fail().says(f"{name}: cannot be", "Input/output error")
    project.assert_indexes_whole()
    assert_no_temporaries(project)
    project.dodo()
    project.build()
    project.assert_as_first_build()


def flip_bits(content):
    damaged, chance = bytearray(content), random.Random(len(content))
    for at in (at for at, byte in enumerate(content) if byte and chance.random() < 0.02):
        damaged[at] ^= 1 << chance.randrange(8)
    return bytes(damaged)


DAMAGE = {
    "emptied": lambda content: b"",
    "halved": lambda content: content[: len(content) // 2],
    "one-short": lambda content: content[:-1],
    "garbage": lambda content: random.Random(1).randbytes(len(content) or 99),
    "flipped": flip_bits,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_each_file_of_the_state_damaged(project, damage):
    project.configure(sitemap={"maxUrls": 2})
    project.routes(*ONE_FILE).doit()
    expected = {len(rows): project.routes(*rows).first_build() for rows in (ONE_FILE, SHARDS)}
    names = [name for name in project.files(".pagedeck") if not name.startswith("snapshots")]
    assert {"doit.sqlite3", "locales/de", "trees", "manifest.toml"} < set(names)
    for pattern, rows in zip([*names, "snapshots/*"], itertools.cycle([SHARDS, ONE_FILE])):
        for path in (project / ".pagedeck").glob(pattern):
            path.write_bytes(DAMAGE[damage](path.read_bytes()))
        assert project.routes(*rows).doit().err == ""
        assert project.files() == expected[len(rows)]
        assert (project / ".pagedeck/.gitignore").read_text() == "*\n"


def test_runs_at_once_take_turns(project):
    turn = "mkdir busy && rm -rf site && sleep 0.1 && rmdir busy"
    project.dodo(f"def task_pages(): return {{'actions': [{turn!r}]}}", ", after=['pages']")
    project.routes(*pages("en de", 50))
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    runs = [project.start(BIN / "doit", *more, **options) for more in ([], [], ["-n", "2"], [])]
    outputs = [run.communicate(timeout=120)[0] for run in runs]
    assert [run.returncode for run in runs] == [0] * 4, outputs
    project.assert_as_first_build()


def test_a_long_task_of_the_users_holds_up_no_build(project):
    wait = "touch serving; while [ -e serving ]; do sleep 0.02; done"
    project.routes(*ONE_FILE).dodo(f"def task_serve(): return {{'actions': [{wait!r}]}}")
    with project.start(BIN / "doit", "serve", stdout=subprocess.DEVNULL) as serving:
        while not (project / "serving").exists() and serving.poll() is None:
            time.sleep(0.01)
        try:
            assert project.build().ran == {"en", "de"}
        finally:
            (project / "serving").unlink()
    assert serving.returncode == 0


EDIT = "os.replace('next.csv', 'config/routes.csv')"


@pytest.mark.fresh_process
@pytest.mark.parametrize(("workers", "method"), [("0", "fork"), ("2", "fork"), ("2", "forkserver")])
def test_the_table_edited_during_a_run_is_seen_by_the_next(project, workers, method):
    expected = project.routes(*ONE_FILE).first_build()
    project.write("next.csv", "locale,path\nen,/new\nde,/new\n")
    condition = "args[1].endswith('de.xml') and os.path.exists('next.csv')"
    env = in_every_process(project, method, on_event("os.rename", condition, EDIT))
    project.doit("-n", workers, "sitemap", env=env)
    assert project.files() == expected
    assert project.build().ran == {"en", "de"}
    assert project.paths() == ["/de/new", "/en/new"]


def test_the_table_replaced_between_hashing_and_parsing(project):
    project.routes(*ONE_FILE).write("next.csv", "locale,path\nen,/new\n")
    as_text = "str(args[0]).endswith('routes.csv') and next(opened) == 2"
    project.dodo("opened = iter(range(99))\n" + on_event("open", as_text, EDIT))
    project.build()
    assert project.paths() == ["/en/new"]
    project.dodo()
    project.routes(*ONE_FILE).build()
    project.assert_as_first_build()


def test_the_table_edited_with_size_and_mtime_kept(project):
    project.routes("en /a").build()
    table = project / "config/routes.csv"
    before = table.stat()
    project.routes("en /b")
    os.utime(table, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.build().ran == {"en"}
