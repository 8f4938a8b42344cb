"""doit's own commands and options, and the user's tasks beside ours."""

import json
import os

import pytest

from harness import BIN, pages, program

pytestmark = pytest.mark.fresh_process

SPAWN = "import multiprocessing; multiprocessing.set_start_method('spawn', force=True)"
EXPORT = """
def task_pages():
    return {"actions": ["cp export.csv config/routes.csv"], "file_dep": ["export.csv"]}
"""


@pytest.fixture
def site(project):
    return project.configure({"en": {}, "fr": {}, "de": {"domain": "example.de"}}).routes(
        *pages("en de fr", 3)
    )


def test_locales_run_before_indexes(site):
    assert site.build().tasks == [
        *("sitemap:en", "sitemap:fr", "sitemap:de"),
        *("sitemap:index@example.com", "sitemap:index@example.de"),
    ]


def test_list(site):
    names = [line.split()[0] for line in site.doit("list", "--all").out.splitlines()]
    assert [name for name in names if name.startswith("sitemap")] == [
        *("sitemap", "sitemap:de", "sitemap:en", "sitemap:fr"),
        *("sitemap:index@example.com", "sitemap:index@example.de"),
    ]
    site.doit("sitemap:de")
    site.doit("list", "--all", "--status").says("U sitemap:de", "R sitemap:en")


def test_a_misspelt_task_is_refused(site):
    site.doit("sitemap:typo", code=3)


@pytest.mark.parametrize("command", [["-a", "sitemap"], ["forget"], ["forget", "sitemap"]])
def test_forced_tasks_run_and_rewrite_nothing(site, command):
    site.build()
    before = site.identities()
    result = site.doit(*command)
    assert (result if "-a" in command else site.build()).ran == {"en", "de", "fr"}
    assert site.identities()["sitemap-en.xml"] == before["sitemap-en.xml"]


def test_clean(site):
    site.build()
    before = site.files()
    site.doit("clean", "-n", "sitemap").says(*(f"removing site/{name}" for name in before))
    assert site.files() == before
    site.doit("clean", "sitemap:fr")
    assert site.children() == ["sitemap-en.xml"]
    site.doit("clean", "sitemap")
    assert site.files() == {}
    assert (site / ".pagedeck/manifest.toml").read_text() == ""
    site.build()
    assert site.files() == before


def test_json_reporter(site):
    site.doit("sitemap:de")
    site.routes(*pages("en de fr", 3), "fr /a#b")
    report = json.loads(site.doit("--continue", "--reporter", "json", "sitemap", code=2).out)
    results = {task["name"]: task["result"] for task in report["tasks"]}
    assert [results[f"sitemap:{code}"] for code in ("de", "en", "fr", "index@example.com")] == [
        *("up-to-date", "success", "fail", "success")
    ]


@pytest.mark.parametrize(
    ("prelude", "options"),
    [("", []), ("", ["-n", "2"]), (SPAWN, ["-n", "2"]), ("", ["-n", "2", "-P", "thread"])],
    ids=["serial", "fork", "spawn", "threads"],
)
def test_what_after_tasks_make_is_seen_in_the_same_run(site, prelude, options):
    site.dodo(prelude + EXPORT, ", after=['pages']")
    for rows, expected in (("en,/a", {"en", "de", "fr"}), ("en,/a\nde,/a", {"en", "de"})):
        site.write("export.csv", f"locale,path\n{rows}\n")
        assert site.doit(*options, "sitemap").ran == expected
        site.assert_as_first_build()
    assert site.doit(*options, "sitemap").ran == set()
    site.info("en").says("1 page added in locale de: /a")
    assert (site / ".pagedeck/manifest.toml").read_text().count("[[sitemap]]") == 3


def test_a_failed_after_task_builds_nothing_and_says_so(site):
    site.build()
    before = site.files()
    site.dodo("def task_pages(): return {'actions': ['exit 1']}", ", after=['pages']")
    assert site.routes("en /new").fail().ran == set()
    site.build(code=1).says("not fit to deploy")
    assert site.files() == before


def test_the_users_tasks_behave_as_under_plain_doit(site):
    site.dodo(EXPORT)
    site.write("export.csv", "locale,path\n")
    assert "pages" not in site.doit(code=None).tasks
    assert site.doit("pages").tasks == ["pages"]
    (site / "export.csv").touch()
    assert site.doit("pages").tasks == []
    site.write("export.csv", "locale,path\nen,/a\n")
    site.dodo(EXPORT + "DOIT_CONFIG['default_tasks'].insert(0, 'pages')")
    assert site.doit(code=None).tasks[0] == "pages"


def test_paths_are_relative_to_the_dodo_file(site):
    site.run("sh", "-c", 'cd config && "$0" -f ../dodo.py sitemap', BIN / "doit")
    site.assert_as_first_build()


def test_state_keeps_itself_out_of_git(site):
    site.build()
    site.run(program("git"), "init", "-q")
    untracked = site.run("git", "status", "--short").out.splitlines()
    assert untracked == ["?? config/", "?? dodo.py", "?? site/"]


def test_a_dodo_without_our_doit_config_is_told(site):
    site.dodo("DOIT_CONFIG = {'verbosity': 2}")
    site.build(code=3).says("DOIT_CONFIG.update")


@pytest.mark.parametrize("prelude", ["", SPAWN], ids=["fork", "spawn"])
def test_rows_from_a_function(project, prelude):
    rows = "[{'Locale': 'en', 'path': 'a', 'key': 7}, {'locale': 'de', 'path': '/b', 'key': 7.0}, "
    rows += "{'locale': 'de', 'path': '/c', 'key': None, 'noindex': True}]"
    project.dodo(prelude, f", routes=lambda: {rows}")
    project.doit("-n", "2", "sitemap")
    assert project.paths() == ["/de/b", "/en/a"]
    assert all(len(links) == 2 for links in project.entries().values())
    assert project.build().ran == set()


def test_the_function_is_called_once_a_run_and_not_to_list(project):
    project.dodo(
        "def rows():\n    print('called')\n    yield dict(locale='en', path='/')", ", routes=rows"
    )
    assert project.build().out.count("called") == 1
    assert "called" not in project.doit("list").out


def test_a_function_that_raises_changes_no_file(project):
    project.routes("en /a").build()
    before = project.files()
    project.dodo(
        "def rows():\n    yield {'locale': 'de', 'path': '/b'}\n    1 / 0", ", routes=rows"
    )
    project.fail().says("rows(): raised ZeroDivisionError", "dodo.py, line 4")
    assert project.files() == before


def test_rows_in_place_of_a_function_are_refused(project):
    project.dodo(arguments=", routes=[]")
    project.build(code=3).says("takes a function")


@pytest.mark.parametrize("options", [[], ["-n", "2"]])
def test_a_task_that_follows_ours_may_call_doit(site, options):
    command = [str(BIN / "doit"), "check"]
    site.dodo(f"def task_deploy(): return {{'actions': [{command}], 'task_dep': ['sitemap']}}")
    for _ in range(2):
        assert site.doit(*options, "deploy").err == ""


def test_a_tasks_help_and_a_wrong_option(project):
    result = project.doit("audit", "--help")
    assert result.out.startswith("doit audit: read a deployment as a crawler does")
    result.says("--url=ARG", "the tree to audit")
    project.doit("sitemap", "--help").says("doit sitemap: publish each locale's sitemap")
    result = project.doit("audit", "--nope", code=3)
    assert result.text == "ERROR: audit: option --nope not recognized. See `doit audit --help`.\n"


def test_a_word_that_is_nearly_ours_gets_a_hint_and_any_other_none(project):
    project.routes("en /a")
    assert project.build("shrnk=de", "target=staging").err == (
        "`shrnk=` means nothing to the sitemap tasks. Did you mean `shrink=`?\n"
    )


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_run_ends_well_after_its_reader_has_gone(project, unbuffered):
    project.routes("en /a", "de /a")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as closed, open(project / "err", "w") as err:
        env = {"PYTHONUNBUFFERED": unbuffered}
        status = project.start(
            BIN / "doit", "--continue", env=env, stdout=closed, stderr=err
        ).wait()
    assert (status, (project / "err").read_text()) == (0, "")
    project.assert_as_first_build()
