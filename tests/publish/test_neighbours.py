"""The build changes nothing of another site's, and nothing outside the folders that it declares."""

import os
import shutil

import pytest

from harness import DODO, ORIGIN, Project, page

CONFIG = """
[build]
outDir = "{name}"
origin = "https://{name}.example"
routes = "config/{name}.csv"
robots = {{}}
[build.sitemap]
pattern = "suffix"
lastmod = "content"
{more}
[locales.en]
"""


def add_site(project, name, more=""):
    project.write(f"config/{name}.toml", CONFIG.format(name=name, more=more))
    project.write(f"config/{name}.csv", f"locale,path,digest,lastmod\nen,/{name},1,2019-01-02\n")
    dodo = DODO.format(prelude="", arguments="").replace("pagedeck.toml", f"{name}.toml")
    project.write(f"{name}.py", dodo)


@pytest.fixture
def two_sites(project):
    shutil.rmtree(project / "config")
    add_site(project, "shop")
    add_site(project, "blog")
    return project


def test_two_sites_in_one_project_each_have_their_state(two_sites):
    two_sites.doit("-f", "shop.py", "--continue")
    shop = two_sites.files("shop")
    two_sites.doit("-f", "blog.py", "--continue")
    assert two_sites.files("shop") == shop
    assert two_sites.doit("-f", "shop.py", "--continue").ran == set()
    assert "shop.example" in (two_sites / ".pagedeck/sites/config/shop/manifest.toml").read_text()


@pytest.mark.parametrize("is_version_1", [True, False])
def test_two_sites_cannot_share_their_dates(two_sites, is_version_1):
    two_sites.doit("-f", "shop.py", "stamp")
    file = two_sites / "config/lastmod.toml"
    if is_version_1:
        file.write_text(file.read_text().replace('2\nconfig = "config/shop.toml"', "1"))
    before = file.read_bytes()
    for task in ("stamp", "sitemap"):
        two_sites.doit("-f", "blog.py", task, code=1).says("holds the dates of", "lastmodFile")
    add_site(two_sites, "blog", 'lastmodFile = "config/blog-dates.toml"')
    two_sites.doit("-f", "blog.py", "stamp", "sitemap").says("config/blog-dates.toml")
    assert file.read_bytes() == before
    two_sites.doit("-f", "shop.py", "stamp", "sitemap")
    assert b"2019-01-02" in two_sites.files("shop")["sitemap-en.xml"]


@pytest.mark.parametrize("task", [["sitemap"], ["clean", "sitemap"]])
def test_an_old_release_is_left_as_it_is(project, task):
    project.configure({"en": {}, "de": {"domain": "example.de"}}, outDir="releases/1", robots={})
    project.routes("en /a", "de /a").build()
    before = project.files("releases/1")
    project.set({"build.outDir": "releases/2"}).doit(*task)
    project.set({"build.sitemap": None}).build()
    assert project.files("releases/1") == before


@pytest.mark.parametrize("pattern", ["suffix", "directory"])
@pytest.mark.parametrize("remembered", [True, False])
def test_two_projects_in_one_folder(project, tmp_path, pattern, remembered):
    other = Project(tmp_path / "other")
    for each, code in ((project, "en"), (other, "fr")):
        locales, sitemap = (
            {code: {"prefix": f"/{code}"}},
            {"index": f"{code}.xml", "pattern": pattern},
        )
        each.configure(locales, sitemap, outDir="../project/site", robots={}, head={})
        each.routes(f"{code} /a.html")
    project.html("en/a.html", "fr/a.html").doit("sitemap", "head")
    first = project.files()
    other.doit("--continue")
    both = project.files()
    assert all(both[name] == first[name] for name in first.keys() - {"robots.txt", "fr/a.html"})
    assert all(
        f"Sitemap: {ORIGIN}/{code}.xml".encode() in both["robots.txt"] for code in ("en", "fr")
    )
    for each in (project, other):
        if not remembered:
            shutil.rmtree(each / ".pagedeck")
        each.doit("--continue")
        assert project.files() == both
    other.doit("clean", "sitemap", "head")
    assert project.files() == first


@pytest.mark.parametrize(
    ("link", "target", "settings"),
    [
        ("de", "en", {"build.sitemap.pattern": "directory"}),
        ("de", ".", {"build.sitemap.pattern": "directory"}),
        ("example.de", ".", {"locales.de.domain": "example.de"}),
    ],
)
def test_symlinks_that_make_two_files_one(project, link, target, settings):
    project.routes("en /a", "de /a").build()
    (project / "site/en").mkdir()
    (project / "site" / link).symlink_to(target)
    before = project.identities()
    project.set(settings).fail().says("is the same file as", "symlink")
    assert project.identities() == before


def test_a_rewritten_file_of_the_users_keeps_its_mode_and_owner(built_site):
    built_site.set({"build.head": {}, "build.robots": {}})
    files = [built_site.write("site/a.html", page()), built_site.write("site/robots.txt", "#\n")]
    owner = (1234, 2345) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    for file in files:
        os.chown(file, *owner)
        file.chmod(0o660)
    built_site.doit()
    for file in files:
        assert b"pagedeck-tasks" in file.read_bytes()
        assert (file.stat().st_uid, file.stat().st_gid, file.stat().st_mode & 0o777) == (
            *owner,
            0o660,
        )


def test_an_empty_robots_txt_stays_if_it_is_the_users(project):
    project.configure(robots={}).routes("en /a").build()
    project.set({"build.robots": None}).build().says("Removed site/robots.txt")
    project.write("site/robots.txt", "")
    project.set({"build.robots": {}}).build()
    project.set({"build.sitemap.index": "other.xml"}).build()
    shutil.rmtree(project / ".pagedeck")
    project.set({"build.robots": None}).build()
    assert project.files()["robots.txt"] == b""


@pytest.mark.parametrize("gzip", [False, True])
@pytest.mark.parametrize(
    "cut", [lambda data: b"", lambda data: bytes(len(data)), lambda data: data[:30]]
)
def test_what_a_power_cut_left_is_repaired_without_the_state(project, gzip, cut):
    project.configure(sitemap={"gzip": gzip}).routes("en /a", "de /a").build()
    for name, data in project.files().items():
        project.write(f"site/{name}", cut(data))
    shutil.rmtree(project / ".pagedeck")
    project.build()
    project.assert_as_first_build()
