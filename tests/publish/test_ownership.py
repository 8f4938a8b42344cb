"""Which files the build may replace or remove."""

import shutil

import pytest

from harness import pages

THEIRS = b"<urlset><url><loc>https://example.com/theirs</loc></url></urlset>"


@pytest.mark.parametrize("remembered", [True, False])
@pytest.mark.parametrize("pattern", ["suffix", "directory"])
def test_a_dropped_locale_leaves_nothing(project, pattern, remembered):
    project.configure({"en": {}, "schweiz": {"hreflang": "de-CH"}}, {"pattern": pattern})
    project.routes("en /a", "schweiz /a").build()
    if not remembered:
        shutil.rmtree(project / ".pagedeck")
    project.configure(["en"], {"index": "all.xml"}).routes("en /a").build()
    assert sorted(path.name for path in (project / "site").iterdir()) == [
        "all.xml",
        "sitemap-en.xml",
    ]


def test_a_dropped_domain_is_tidied(project):
    project.configure({"en": {}, "de": {"domain": "example.de"}}).routes("en /a", "de /a").build()
    project.write("site/example.de/index.html", "<p>stays")
    project.configure(["en"]).routes("en /a").build().says("Removed site/example.de/sitemap.xml")
    assert list(project.files()) == ["example.de/index.html", "sitemap-en.xml", "sitemap.xml"]


def test_the_default_tree_is_tidied_when_every_locale_has_a_domain(project):
    project.configure(["de"]).routes("de /a").build()
    shutil.rmtree(project / ".pagedeck")
    project.set({"locales.de.domain": "example.de"}).build()
    project.assert_as_first_build()


def test_a_tree_moves_to_where_its_locales_folder_was_and_back(project):
    project.configure(sitemap={"pattern": "directory"}).routes("en /a", "de /a").build()
    for table in ({"domain": "example.de", "dir": "site/de"}, {}):
        project.set({"locales.de": table}).build()
        project.assert_as_first_build()


def test_an_index_leaves_the_drafts_of_a_tree_inside_its_own(project):
    project.configure({"en": {}, "de": {"domain": "example.de"}}).routes("en /a", "de /a")
    draft = project.write("site/example.de/.pagedeck-1-1.tmp", "")
    project.doit("sitemap:index@example.com")
    assert draft.exists()
    project.build()
    assert not draft.exists()


def test_other_files_outlive_build_and_clean(project):
    project.routes("en /a").build()
    ours = project.files()["sitemap-en.xml"]
    others = {
        "sitemap-fr.xml": THEIRS,
        "de/sitemap.xml": THEIRS,
        "sitemap-en.backup.xml": ours,
        "old/sitemap-en.xml": ours,
        "notes.tmp": b"",
        "data.xml.gz": b"not gzip",
    }
    for name, content in others.items():
        project.write(f"site/{name}", content)
    project.build()
    project.doit("clean", "sitemap")
    assert project.files() == others


@pytest.mark.parametrize("name", ["sitemap.xml", "sitemap-de.xml"])
def test_another_tools_file_at_our_address_is_a_fault(project, name):
    project.routes("en /a").write(f"site/{name}", THEIRS)
    project.fail().says(f"site/{name}", "generator", "`index`", "`pattern`", "overwrite")
    assert project.files()[name] == THEIRS
    project.set({"build.sitemap.overwrite": True}).build()
    project.assert_as_first_build()


@pytest.mark.parametrize("name", ["sitemap.xml", "sitemap-de.xml"])
def test_it_is_replaced_where_we_have_written_before(project, name):
    project.routes("en /a").build()
    project.write(f"site/{name}", THEIRS)
    project.build()
    project.assert_as_first_build()


def test_a_folder_at_our_address_is_a_fault(project):
    project.routes("en /a").write("site/sitemap-de.xml/index.html", "")
    project.fail().says("site/sitemap-de.xml: is a folder")


@pytest.mark.parametrize("remembered", [True, False])
def test_the_index_names_a_failed_locales_last_good_files(project, remembered):
    project.configure(sitemap={"maxUrls": 4}).routes(*pages("en de", 9)).build()
    german = {name: content for name, content in project.files().items() if "-de" in name}
    if not remembered:
        shutil.rmtree(project / ".pagedeck")
    project.routes(*pages("en de", 2), "de /a#b")
    assert project.doit("--continue", "sitemap", "shrink=yes", code=2).failed == {"de"}
    assert project.children() == [*german, "sitemap-en.xml"]
    assert german.items() < project.files().items()
    assert (project / ".pagedeck/manifest.toml").read_text().count('locale = "de"') == len(german)


def test_the_index_names_no_damaged_file_and_goes_when_it_has_no_child(project):
    project.routes("en /a", "de /a").build()
    project.write("site/sitemap-de.xml", project.files()["sitemap-de.xml"][:-20])
    project.routes("en /a", "de /a", "en /#", "de /#").fail()
    assert project.children() == ["sitemap-en.xml"]
    (project / "site/sitemap-en.xml").unlink()
    project.fail()
    assert "sitemap.xml" not in project.files()


def test_a_locale_that_fails_while_moving_keeps_its_old_tree(project):
    project.routes("en /a").build()
    before = project.files()
    project.set({"build.outDir": "public"}).routes("xx /a").fail()
    assert project.files() == before


def test_a_new_name_for_the_same_folder_keeps_the_files(project):
    project.routes("en /a").build()
    before = project.files()
    (project / "public").symlink_to("site")
    project.set({"build.outDir": "public"}).build()
    assert project.files() == before
    assert "site/" not in (project / ".pagedeck/manifest.toml").read_text()


def test_a_tree_that_never_got_its_index_is_tidied(project):
    project.routes("en /a", "de /a").build()
    project.set({"locales.de.domain": "example.de"}).doit("sitemap:de")
    project.set({"locales.de.domain": None}).build()
    project.assert_as_first_build()


@pytest.mark.parametrize("host", ["a.example", "z.example"])
def test_a_locale_that_fails_while_leaving_a_shared_tree_keeps_its_files(project, host):
    project.routes("en /a", "de /a").build()
    project.set({"locales.de.domain": host}).routes("en /a", "de /#").fail()
    assert "sitemap-de.xml" in project.files()
    assert project.children() == ["sitemap-en.xml"]
    project.routes("en /a", "de /a").doit("sitemap:index@example.com")
    project.doit(f"sitemap:index@{host}")
    project.assert_as_first_build()


def test_the_record_of_the_index_outlives_a_run_without_one(project):
    project.routes("en /a").build()
    shutil.rmtree(project / "site")
    project.write("site/sitemap.xml", THEIRS)
    project.routes("xx /a").fail()
    project.routes("en /a").build()


def test_state_that_is_older_than_the_tree(project):
    project.configure(sitemap={"pattern": "directory"}).routes("en /a").build()
    shutil.copytree(project / ".pagedeck", project / "cache")
    project.set({"locales.brazil.hreflang": "pt-BR"}).build()
    shutil.rmtree(project / ".pagedeck")
    (project / "cache").rename(project / ".pagedeck")
    project.set({"locales.brazil": None}).build()
    project.assert_as_first_build()


IGNORES_CASE = """
import builtins, os

def on_disk(path):
    if isinstance(path, str) and "/site/" in path:
        folder, name = os.path.split(path)
        folder = on_disk(folder)
        names = listdir(folder) if os.access(folder, os.X_OK) else []
        return os.path.join(folder, next((n for n in names if n.lower() == name.lower()), name))
    return path

listdir, replace = os.listdir, os.replace
os.replace = lambda old, new: replace(on_disk(old), on_disk(new))
for module, name in [(builtins, "open"), *((os, n) for n in ("stat", "unlink", "utime", "chmod"))]:
    def call(path, *more, usual=getattr(module, name), **options):
        return usual(on_disk(path), *more, **options)
    setattr(module, name, call)
"""


@pytest.mark.parametrize("pattern", ["suffix", "directory"])
def test_a_code_that_changes_its_case_on_a_disk_that_ignores_case(project, pattern):
    project.configure(["en", "pt-br"], {"pattern": pattern}).routes("en /a", "pt-br /a").build()
    project.dodo(IGNORES_CASE).configure(["en", "pt-BR"], {"pattern": pattern}).build()
    project.assert_as_first_build()
