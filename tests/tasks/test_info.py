"""`doit info`, before a run and after it."""

import re
import shutil

import pytest

from harness import edit_in_secret, pages

pytestmark = pytest.mark.fresh_process

COLUMNS = "locale,path,key,noindex"


@pytest.fixture
def built(project):
    project.configure(["en", "de", "fr"])
    project.routes("en /a k", "de /a k", "de /b", columns=COLUMNS).build()
    return project


def assert_explained(project, *reasons):
    """The same words before the run, and after it and another."""
    before = project.info("de").says("status     : run", "It will run because", *reasons)
    assert before.code == 1
    project.build().says(f".  sitemap:de ({reasons[0].split(': ')[0]}")
    project.build()
    after = project.info("de").says("up-to-date", "last changed because", *reasons)
    assert after.says("site/sitemap-de.xml").code == 0
    return before


def reasons_in(result):
    return re.findall(
        "    - (.*)", re.search("It will run because:\n((?:    .*\n)+)", result.out)[1]
    )


@pytest.mark.parametrize(
    ("rows", "reasons"),
    [
        (["en /a k", "de /a k", "de /b", "de /c"], ["1 page added in locale de: /c"]),
        (["en /a k", "de /a k"], ["1 page removed in locale de: /b"]),
        (
            ["en /a k", "de /a k", "de /b  yes"],
            ["1 page removed in locale de: /b (now marked noindex)"],
        ),
        (["en /a k", "de /z k", "de /b"], ["1 page moved in locale de: /a -> /z"]),
        (["en /z k", "de /a k", "de /b"], ["1 page moved in locale en: /a -> /z"]),
        (["en /a k", "de /a k", "de /b", "fr /b"], ["1 page added in locale fr: /b"]),
        (["de /a k", "de /b"], ["1 page removed in locale en: /a"]),
        (["en /a other", "de /a k", "de /b"], ["1 page paired differently in locale en: /a"]),
        (
            ["en /a k", "de /a k", *pages("de", 7)],
            [
                "7 pages added in locale de: /p0, /p1, /p2 and 4 more",
                "1 page removed in locale de: /b",
            ],
        ),
    ],
)
def test_pages(built, rows, reasons):
    built.routes(*rows, "fr /unrelated", columns=COLUMNS)
    assert len(reasons_in(assert_explained(built, *reasons))) == len(reasons)


def test_the_dependency_that_doit_names_is_the_one_that_changed(built):
    def changed():
        listed = built.info("de").out.split("have changed:")[1].split("file_dep")[0]
        built.build()
        return sorted(listed.split()[1::2])

    built.routes("en /a k", "de /a k", "de /c", columns=COLUMNS)
    assert changed() == ["routes:de"]
    built.routes("en /z k", "de /a k", "de /c", columns=COLUMNS)
    assert changed() == ["co-routed:de"]
    built.set({"build.outDir": "public"})
    assert changed() == ["files:de", "settings:de"]


def test_settings_that_reach_the_locale_and_no_others(built):
    built.set({"build.origin": "https://example.org", "build.xDefault": "en"})
    built.set({"locales.fr.prefix": "/francais", "build.sitemap.maxUrls": 10})
    reasons = [
        'build.origin changed from "https://example.com" to "https://example.org"',
        'build.xDefault changed from unset to "en"',
    ]
    assert reasons_in(assert_explained(built, *reasons)) == reasons


def test_a_setting_that_removes_pages(built):
    built.set({"build.exclude": ["/b"]})
    assert_explained(
        built, "1 page removed in locale de: /b (now excl", "build.exclude changed: added /b"
    )


def test_rules_that_touch_none_of_the_pages_are_not_blamed(built):
    rules = [{"from": "/b", "to": "/a", "locale": code} for code in ("de", "fr")]
    built.set({"build.exclude": ["/nothing"], "build.routing.redirects": rules})
    reasons = [
        "1 page removed in locale de: /b (now a redirect source)",
        "build.routing.redirects changed: added /b in de",
    ]
    assert reasons_in(assert_explained(built, *reasons)) == reasons


def test_a_lost_history_is_not_made_up(built):
    shutil.rmtree(built / ".pagedeck")
    built.build()
    built.info("de").says("The record of why its bytes last changed was lost.")


def test_a_file_put_back_is_told_beside_the_last_change(built):
    built.routes("en /a k", "de /a k", columns=COLUMNS).build()
    shutil.rmtree(built / "site")
    built.info("de").says("It will run because:\n    - site/sitemap-de.xml is missing")
    built.build()
    heading = "a run has put back the same bytes"
    built.info("de").says("1 page removed in locale de: /b", heading, "sitemap-de.xml is missing")
    edit_in_secret(built / "site/sitemap-de.xml")
    built.build().says("sitemap:de (site/sitemap-de.xml was edited)")
    built.routes("en /a k", "de /a k", "de /c", columns=COLUMNS).build()
    assert heading not in built.info("de").text


def test_the_last_change_outlives_a_failure(built):
    built.routes("de /a").build()
    built.routes("de /a", "de /x#y").fail()
    built.info("de").says("It will fail", "line 3", "1 page removed in locale de: /b")
    built.routes("de /a").info("de").says("no record of a successful run")
    built.build()
    built.info("de").says("up-to-date", "1 page removed in locale de: /b")


def test_each_locale_is_compared_with_its_own_last_build(built):
    built.routes("en /a", "de /a", "de /b", "en /b").doit("sitemap:en")
    built.routes("en /a", "de /a", "de /b", "en /b", "fr /b")
    built.info("de").says("1 page added in locale en: /b", "1 page added in locale fr: /b")
    reasons = built.info("en").text.split("last changed")[0]
    assert [line for line in reasons.splitlines() if "added" in line] == [
        "    - 1 page added in locale fr: /b"
    ]


def test_it_changes_nothing(built):
    built.routes("de /new")
    before = built.files(".")
    built.info("de")
    assert built.files(".") == before


def test_it_says_that_after_tasks_are_yet_to_run(project):
    project.dodo("def task_pages(): return {'actions': ['exit 1']}", ", after=['pages']")
    project.info("de").says("routes.csv: is missing", "pages may not have made them yet")


def test_an_index_says_that_it_always_runs(built):
    built.info("index@example.com").says("an index is written on every run")
