"""`build.sitemap.folder` keeps the locales' files in one folder, and the index at the top."""

import shutil

import pytest

from harness import pages


@pytest.mark.parametrize("keeps_records", [True, False])
def test_changing_the_folder_leaves_no_old_file(project, keeps_records):
    project.configure().routes(*pages("en de", 2)).write("site/maps/theirs.txt", "")
    for folder in (None, "sitemaps", "maps", None):
        if not keeps_records:
            shutil.rmtree(project / ".pagedeck", ignore_errors=True)
        project.set({"build.sitemap.folder": folder}).doit()
        names = [f"{folder}/" * bool(folder) + f"sitemap-{code}.xml" for code in ("de", "en")]
        assert project.children() == names
        assert project.files().keys() == {"sitemap.xml", "maps/theirs.txt", *names}
        assert not (project / "site/sitemaps").exists() or folder == "sitemaps"


def test_check_says_once_that_the_index_must_be_submitted(project):
    project.configure(sitemap={"folder": "/sitemaps/", "maxUrls": 2}).routes(*pages("en de", 9))
    assert project.doit().text.count("Search Console") == 1
    assert project.findings()["counts"] == {"outside-folder": 1}
    project.set({"build.sitemap.folder": "maps"}).info("de").says("build.sitemap.folder changed")


def test_files_in_the_folder_are_guarded_without_records_and_cleaned(project):
    project.configure(sitemap={"folder": "sitemaps"}).routes(*pages("en de", 9)).build()
    shutil.rmtree(project / ".pagedeck")
    project.routes(*pages("en", 9)).fail().says("would lose all of its 9 pages")
    project.doit("clean")
    assert project.files() == {}


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"folder": "../up"}, "plain name"), ({"folder": "a", "pattern": "directory"}, "suffix")],
)
def test_a_folder_that_cannot_be_used(project, settings, message):
    project.configure(sitemap=settings).refusal().says("build.sitemap.folder", message)
