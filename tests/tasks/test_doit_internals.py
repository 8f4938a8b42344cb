"""Each section of `tasks/doit_internals.py` leans on doit. These tests fail if doit moves."""

import json
import sqlite3
from contextlib import closing

import pytest

pytestmark = pytest.mark.fresh_process

SPAWN = "import multiprocessing; multiprocessing.set_start_method('spawn', force=True)"
USERS_TASK = """
def task_copy():
    return {"actions": ["cp dodo.py copy"], "file_dep": ["dodo.py"], "targets": ["copy"]}
"""


@pytest.fixture
def site(project):
    return project.routes("en /a", "de /a")


def test_selection_is_known_before_any_task_runs(site):
    assert site.doit("report").tasks == ["report"]
    assert site.doit("report", "sitemap").tasks[-2:] == ["sitemap:index@example.com", "report"]


def test_order_holds_after_a_failure(site):
    ran = site.routes("en /a", "de /#").doit("--continue", "report", "sitemap", code=2).tasks
    assert ran[-2:] == ["sitemap:index@example.com", "report"]


def test_order_puts_stamp_first_only_when_it_is_asked_for(site):
    assert "stamp" not in site.build().tasks
    assert site.doit("-a", "sitemap", "stamp").tasks[0] == "stamp"


def test_workers_get_their_job_and_send_back_their_verdict(site):
    site.dodo(SPAWN)
    assert site.findings("-n", "2", "sitemap", "check")["summary"].startswith("Checked 2 URLs")
    assert site.build().ran == set()


def test_explanations_follow_doits_decision(site):
    site.build()
    site.info("de").says("up-to-date", "\n  It is up to date.\n")
    site.doit("forget", "sitemap:de")
    site.info("de").says("status     : run", "doit has no record of a successful run")
    site.doit("clean", "-n", "sitemap:de").says("remove what bears its mark")


def test_the_database_holds_the_digests_that_decide(site):
    site.build()
    site.routes("en /a", "de /b").dodo(
        "DOIT_CONFIG['check_file_uptodate'].check_modified = lambda *_: False"
    )
    assert site.build().ran == set()
    site.dodo()
    assert site.build().ran == {"en", "de"}


@pytest.mark.parametrize("backend", ["json", "dbm"])
@pytest.mark.parametrize("in_dodo", [True, False])
def test_the_database_may_have_another_backend(site, backend, in_dodo):
    site.build()
    options = [] if in_dodo else ["--backend", backend]
    site.dodo(f"DOIT_CONFIG.update(backend={backend!r})" * in_dodo)
    assert site.doit(*options, "sitemap").ran == {"en", "de"}
    assert site.doit(*options, "sitemap").ran == set()
    for path in (site / ".pagedeck").glob(f"doit.{backend}*"):
        path.write_bytes(b"\xff" * 99)
    assert site.routes("en /a", "de /b").doit(*options, "sitemap").ran == {"en", "de"}
    site.assert_as_first_build()


def test_the_database_may_be_a_file_of_the_users(site):
    site.dodo("DOIT_CONFIG.update(backend='json', dep_file='mine.json')")
    site.build()
    assert "routes:de" in json.loads((site / "mine.json").read_text())["sitemap:de"]


def test_commands_reset_dep_serves_the_users_tasks_alone(site):
    site.dodo(USERS_TASK)
    site.write("copy", "")
    assert site.doit("reset-dep").out == "processed copy\n"
    site.doit("reset-dep", "sitemap", code=3).says("need no reset-dep")
    assert site.doit("copy", "sitemap").tasks[0] == "sitemap:de"


def test_commands_dumpdb_shows_our_database_and_any_other(site):
    site.build()
    site.doit("dumpdb").says(ours := "sitemap:de -> {", "'files:de': '")
    site.write("dodo.py", USERS_TASK)
    site.doit("copy")
    assert ours not in site.doit("dumpdb").says("copy").out


def test_commands_dumpdb_wraps_a_record_of_over_100_characters(site):
    site.build()
    with closing(sqlite3.connect(site / ".pagedeck/doit.sqlite3")) as database, database:
        for task, width in (("fits", 100), ("wraps", 101)):
            record = {"a": "x" * (width - len("{'a': '', 'b': 1}")), "b": 1}
            database.execute("insert into doit values (?, ?)", (task, json.dumps(record)))
    site.doit("dumpdb").says("fits -> {'a': 'x", "wraps -> {   'a': 'x")


def test_order_gives_an_option_its_value_though_that_looks_like_a_variable(site):
    site.build()
    (site / "site").rename(site / "v=1")
    site.doit("sitemap", "shrink=no", "diff", "--against", "v=1").says("list the same")


def test_another_projects_doit_never_imports_the_rules(project):
    shows = "import sys; print('ours:', [m for m in sys.modules if 'pagedeck' in m])\n"
    project.dodo("pass").write("dodo.py", shows + "def task_a(): return {'actions': ['true']}\n")
    for command in ("run", "list", "clean"):
        project.doit(command).says("ours: []")
