"""`[build.robots]`."""

import shutil

import pytest
from protego import Protego

from harness import ORIGIN

LINE = f"Sitemap: {ORIGIN}/sitemap.xml"


@pytest.fixture
def site(project):
    return project.configure(robots={}).routes("en /a")


def test_each_tree_names_its_own_index(site):
    site.set({"locales.de.domain": "example.de"}).build()
    for name, host in (("robots.txt", "example.com"), ("example.de/robots.txt", "example.de")):
        named = Protego.parse(site.files()[name].decode()).sitemaps
        assert list(named) == [f"https://{host}/sitemap.xml"]
    site.set({"locales.de.domain": None, "build.robots": None}).build()
    site.assert_as_first_build()


@pytest.mark.parametrize(
    "theirs",
    [
        b"User-agent: *",
        b"User-agent: *\r\nDisallow: /x\r\n",
        b"\xef\xbb\xbf# caf\xe9\n\n",
        b"a\r\nb",
    ],
)
def test_other_lines_stay_as_they_are(site, theirs):
    site.write("site/robots.txt", theirs)
    site.set({"build.sitemap.index": "old.xml"}).build()
    site.set({"build.sitemap.index": None}).build()
    content, before = site.files()["robots.txt"], site.identities()["robots.txt"]
    assert content.startswith(theirs)
    assert [line for line in content.splitlines() if b"Sitemap" in line] == [LINE.encode()]
    site.build()
    assert site.identities()["robots.txt"] == before
    site.set({"build.robots": None}).build()
    assert site.files()["robots.txt"] == theirs


def test_rules_stay_text_and_join_no_group_of_theirs(site):
    site.write("site/robots.txt", "User-agent: friend\n")
    site.set({"build.robots": {"disallow": ["/café #1", "/*.pdf$"], "allow": ["/ok.pdf"]}}).build()
    rules = Protego.parse(site.files()["robots.txt"].decode())
    paths = "/caf%C3%A9%20%231", "/a.pdf", "/ok.pdf", "/caf%C3%A9"
    assert [rules.can_fetch(ORIGIN + path, "any") for path in paths] == [False, False, True, True]
    assert rules.can_fetch(f"{ORIGIN}/a.pdf", "friend")


@pytest.mark.parametrize(
    "undo", [lambda s: s.doit("clean", "sitemap"), lambda s: s.set({"build.sitemap": None}).build()]
)
def test_the_line_goes_with_the_index_and_the_rules_stay(site, undo):
    site.set({"build.robots.disallow": ["/private"]}).build()
    undo(site)
    assert b"Sitemap" not in site.files()["robots.txt"]
    assert b"Disallow: /private" in site.files()["robots.txt"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"build.base": "/docs"}, f"'Sitemap: {ORIGIN}/docs/sitemap.xml'"),
        ({"build.robots.allow": ["/a\nSitemap: x"]}, "on one line"),
        ({"build.robots.disallow": ["private"]}, "Start each with '/'"),
    ],
)
def test_refusals(site, settings, message):
    site.set(settings).build(code=3).says(message)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"# pagedeck-tasks start\nDisallow: /x\n", "lost one"), ("a".encode("utf-16"), "not UTF-8")],
)
def test_a_file_that_cannot_be_kept_safely_is_left(site, content, message):
    site.write("site/robots.txt", content)
    site.fail().says("site/robots.txt", message)
    assert site.files()["robots.txt"] == content


def test_a_symlink_is_left_a_symlink(site):
    site.write("robots.txt", "User-agent: *\n")
    (site / "site").mkdir()
    (site / "site/robots.txt").symlink_to("../robots.txt")
    site.fail().says("site/robots.txt: is a symlink")
    assert (site / "site/robots.txt").is_symlink()


@pytest.mark.parametrize(
    "line",
    ["Disallow: /private", "# mine", *(f"Sitemap: {ORIGIN}/{n}.xml" for n in ("a", "b/sitemap"))],
)
@pytest.mark.parametrize("has_records", [True, False])
def test_a_line_that_was_added_to_our_block_is_never_lost(site, line, has_records):
    site.set({"build.robots.disallow": ["/search"]}).build()
    edited = (
        site.files()["robots.txt"]
        .decode()
        .replace("# pagedeck-tasks end", f"{line}\n# pagedeck-tasks end")
    )
    site.write("site/robots.txt", edited)
    if not has_records:
        shutil.rmtree(site / ".pagedeck")
    site.fail().says(f"site/robots.txt, line 5: {line!r} is between our two marks")
    site.doit("clean", "sitemap", code=1)
    assert site.files()["robots.txt"].decode() == edited


def test_a_line_that_the_config_no_longer_has_is_removed(site):
    site.set({"build.robots.disallow": ["/a1", "/b"]}).build()
    site.set({"build.robots.disallow": ["/b"], "build.origin": "https://example.org"}).build()
    site.assert_as_first_build()
