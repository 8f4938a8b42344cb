"""What runs after each kind of change, and that a second run does nothing."""

import os
import shutil

import pytest

from harness import Project, edit_in_secret

LOCALES = {"en": {}, "fr": {"fallback": "en"}, "de": {}, "ja": {"domain": "example.jp"}}
ALL = set(LOCALES)
COLUMNS = "locale,path,key,noindex"
ROWS = ["en /prices p", "de /preise p", "en /about", "de /impressum", "ja /solo"]


@pytest.fixture
def built(project):
    project.configure(LOCALES, xDefault="en").routes(*ROWS, columns=COLUMNS)
    assert project.build().ran == ALL
    return project


def assert_runs(project, expected):
    before, identities = project.files(), project.identities()
    assert project.build().ran == expected
    project.assert_as_first_build()
    for name, content in project.files().items():
        if before.get(name) == content and b"<urlset" in content:
            assert project.identities()[name] == identities[name], f"{name} was rewritten"
    assert project.build().ran == set()


def test_nothing_runs_but_the_indexes(built):
    before = built.identities()
    assert built.build().tasks == ["sitemap:index@example.com", "sitemap:index@example.jp"]
    changed = {name for name, now in built.identities().items() if now != before[name]}
    assert changed == {"sitemap.xml", "example.jp/sitemap.xml"}


def test_other_columns_row_order_and_renamed_keys_run_nothing(built):
    rows = [f"Title {row.replace(' p', ' q')}" for row in reversed(ROWS)]
    built.routes(*rows, columns=f"title,{COLUMNS}")
    assert_runs(built, set())


def test_touched_files_run_nothing(built):
    for path in built.root.rglob("*"):
        os.utime(path, (1e9, 1e9))
    assert_runs(built, set())


def test_a_checkout_moved_with_its_state_runs_nothing(built, tmp_path):
    built.set({"build.outDir": str(built / "site")}).build()
    for content in built.files(".pagedeck").values():
        assert os.fsencode(tmp_path) not in content
    built.set({"build.outDir": "./site/"})
    moved = Project(shutil.copytree(built.root, tmp_path / "elsewhere"))
    assert_runs(moved, set())


@pytest.mark.parametrize(
    ("gone", "new", "expected"),
    [
        (None, "de /neu", {"de"}),
        (None, "en /new", {"en", "fr"}),
        (None, "ja /about", {"ja", "en", "fr"}),
        (None, "ja /kakaku p", ALL),
        (None, "fr /about", set()),
        (None, "de /entwurf  yes", set()),
        ("de /impressum", None, {"de"}),
        ("de /preise p", "de /kosten p", {"de", "en", "fr"}),
        ("en /about", "en /about  yes", {"en", "fr"}),
    ],
)
def test_a_page_runs_the_locales_that_have_a_version_of_it(built, gone, new, expected):
    built.routes(*(row for row in [*ROWS, new] if row not in (gone, None)), columns=COLUMNS)
    assert_runs(built, expected)
    built.routes(*ROWS, columns=COLUMNS)
    assert_runs(built, expected)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"build.origin": "https://example.org"}, {"en", "fr", "de"}),
        ({"build.origin": "https://EXAMPLE.com:443/"}, set()),
        ({"build.xDefault": "de"}, {"en", "fr", "de"}),
        ({"build.base": "/docs"}, ALL),
        ({"build.trailingSlash": "never"}, set()),
        ({"build.exclude": ["/solo"]}, {"ja"}),
        ({"build.routing.notFound": [{"locale": "en", "path": "/about"}]}, {"en", "fr"}),
        ({"build.sitemap.pattern": "directory"}, ALL),
        ({"build.sitemap.index": "all.xml"}, set()),
        ({"build.sitemap.maxUrls": 2}, set()),
        ({"build.sitemap.maxUrls": 1}, {"en", "fr", "de"}),
        ({"locales.ja.hreflang": "ja-JP"}, set()),
        ({"locales.de.hreflang": "de-CH"}, {"en", "fr", "de"}),
        ({"locales.ja.domain": "example.co.jp"}, {"ja"}),
        ({"locales.ja.domain": None}, {"ja"}),
        ({"locales.fr": None}, {"en", "de"}),
    ],
)
def test_a_setting_runs_the_locales_whose_bytes_depend_on_it(built, settings, expected):
    assert_runs(built.set(settings), expected)


@pytest.mark.parametrize(
    "damage",
    [os.unlink, lambda path: os.truncate(path, 300), lambda p: os.truncate(p, 0), edit_in_secret],
    ids=["deleted", "cut", "emptied", "edited"],
)
def test_a_damaged_file_runs_its_locale(built, damage):
    damage(built / "site/sitemap-de.xml")
    assert_runs(built, {"de"})


def test_lost_state_runs_all_and_rewrites_nothing(built):
    shutil.rmtree(built / ".pagedeck")
    assert_runs(built, ALL)


@pytest.mark.fresh_process
def test_a_new_release_runs_all(built):
    hook = "import sys, types; sys.modules['pagedeck_tasks.version'] = types.SimpleNamespace"
    built.dodo("pass").write(
        "dodo.py", f"{hook}(__version__='99')\n" + (built / "dodo.py").read_text()
    )
    built.info("de").says("the release of pagedeck-tasks changed", '"99"')
    assert_runs(built, ALL)
