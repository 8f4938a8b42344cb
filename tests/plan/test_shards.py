"""Locales past the caps."""

import pytest

from harness import assert_valid, pages

BYTE_CAP = 52_428_800


def changed(before, after):
    return {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}


def test_the_count_cap_growing_and_shrinking(project):
    project.configure(["en"]).routes(*pages("en", 50_000)).build()
    assert project.children() == ["sitemap-en.xml"]
    project.routes(*pages("en", 50_001)).build().says("16 files instead of 1")
    assert project.children() == [f"sitemap-en.{digit:x}.xml" for digit in range(16)]
    assert len(project.entries()) == 50_001
    project.assert_as_first_build()
    project.routes(*pages("en", 50_000)).build()
    assert list(project.files()) == ["sitemap-en.xml", "sitemap.xml"]


def test_the_byte_cap_holds_to_the_byte_growing_and_shrinking(project):
    def sizes(slack):
        project.routes(*rows, f"en /{'&' * (slack // 5)}{'y' * (slack % 5)}").build("shrink=en")
        return {name: (project / "site" / name).stat().st_size for name in project.children()}

    project.configure(["en"])
    # Each & takes five bytes in the file, so a small table fills it.
    entry = len(f"<url>\n<loc>https://example.com/00000{'&amp;' * 1700}</loc>\n</url>\n")
    rows = [f"en /{at:05}{'&' * 1700}" for at in range((BYTE_CAP - 250) // entry)]
    room = BYTE_CAP - sizes(0)["sitemap-en.xml"]
    assert sizes(room) == {"sitemap-en.xml": BYTE_CAP}
    assert len(sizes(room + 1)) == 16
    assert len(project.entries()) == len(rows) + 1
    assert sizes(room) == {"sitemap-en.xml": BYTE_CAP}
    assert len(list((project / "site").iterdir())) == 2


@pytest.mark.parametrize("pattern", ["suffix", "directory"])
def test_three_shards_shrink_to_one_file(project, pattern):
    project.configure(["en"], {"pattern": pattern, "maxUrls": 1}).routes(*pages("en", 3)).build()
    assert len(project.children()) == 3
    project.routes("en /p0").build()
    assert len(project.files()) == 2
    project.assert_as_first_build()


def test_a_page_changes_one_file_in_each_locale(project):
    project.configure(sitemap={"maxUrls": 50}).routes(*pages("en de", 200)).build()
    before = project.files()
    project.routes(*pages("en de", 201)).build()
    english, german = sorted(changed(before, project.files()), reverse=True)
    assert english.replace("-en.", "-de.") == german


def test_an_over_full_shard_splits_again(project):
    project.configure(sitemap={"maxUrls": 5}).routes(*pages("en de", 90)).build()
    assert {len(name.split(".")[1]) for name in project.children()} == {1, 2}
    assert all(1 <= len(project.locs(name)) <= 5 for name in project.children())
    assert len(project.entries()) == 180
    assert_valid(project, project.files())


def test_a_locale_run_alone_removes_nothing_that_the_index_names(project):
    project.configure(sitemap={"maxUrls": 5}).routes(*pages("en de", 20)).build()
    project.routes(*pages("en de", 3))
    assert project.doit("sitemap:de", "shrink=yes").tasks == ["sitemap:de"]
    project.assert_indexes_whole()
    assert project.build("shrink=yes").ran == {"en"}
    project.assert_as_first_build()


def test_keys_that_move_pages_between_shards_run_the_locale(project):
    project.configure(["en"], {"maxUrls": 1})
    project.routes("en /a one", "en /b two", columns="locale,path,key").build()
    project.routes("en /a two", "en /b one", columns="locale,path,key")
    project.build().says("pages changed their keys")
    project.assert_as_first_build()


def test_no_file_is_over_the_hosts_own_cap(project):
    project.configure(["en"], hosting="cloudflare")
    project.routes(*(f"en /{at}{'&' * 1700}" for at in range(3200))).doit("--continue")
    sizes = [(project / "site" / name).stat().st_size for name in project.children()]
    assert max(sizes) <= 25 << 20 < sum(sizes)
