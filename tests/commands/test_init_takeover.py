"""`init` puts the index at the address that crawlers know, and `check` keeps it there."""

import shutil

import pytest

from harness import ORIGIN, page
from servers import found, urlset


@pytest.fixture
def bare(bare):
    return bare.html({"index.html": page(lang="en")})


@pytest.mark.parametrize(
    ("name", "robots"),
    [
        ("sitemap.xml", ""),
        ("sitemap-index.xml", ""),
        ("map.xml", f"Sitemap: {ORIGIN}/map.xml\n"),
        ("map.xml", "sitemap: http://www.example.com/map.xml\n"),
    ],
)
def test_the_address_works_whether_or_not_the_generator_goes_on_writing(bare, name, robots):
    old = urlset("/")
    bare.html({name: old, "robots.txt": robots}).init()
    bare.printed.says("Saved a copy of the old sitemap files in config/old-sitemap/")
    assert bare.files("config/old-sitemap") == {name: old.encode()}
    for generate in (lambda: bare.html({name: old}), (bare / "site" / name).unlink):
        generate()
        shutil.rmtree(bare / ".pagedeck", ignore_errors=True)
        bare.doit("--continue").says("0 errors, 0 notes")
        assert bare.paths(name) == ["/"]


@pytest.mark.parametrize(("robots", "notes"), [("", 0), (f"Sitemap: {ORIGIN}/en/sitemap.xml", 1)])
def test_a_file_of_the_replaced_sitemap_is_noted_only_if_crawlers_can_find_it(bare, robots, notes):
    index = urlset("/en/sitemap.xml").replace("urlset", "sitemapindex").replace("url>", "sitemap>")
    bare.html({"sitemap.xml": index, "en/sitemap.xml": urlset("/"), "robots.txt": robots}).init()
    bare.build()
    assert bare.findings()["counts"] == ({"other-sitemap": notes} if notes else {})


def test_an_earlier_copy_is_kept(bare):
    bare.html({"sitemap.xml": urlset("/")}).write("config/old-sitemap/sitemap.xml", "first")
    bare.init()
    assert list(bare.files("config/old-sitemap-2")) == ["sitemap.xml"]
    assert bare.files("config/old-sitemap") == {"sitemap.xml": b"first"}


def test_a_theme_that_reads_its_own_sitemap_keeps_it(bare):
    home = page(body='<script>{"features": ["navigation.instant"]}</script>Text', lang="en")
    bare.html({"index.html": home, "sitemap.xml": urlset("/")})
    assert bare.init()["build"]["sitemap"] == {"pattern": "suffix", "index": "sitemap_index.xml"}


def test_check_fails_if_robots_txt_names_a_sitemap_that_is_not_there(built_site):
    lines = [f"{ORIGIN}/gone.xml", f"{ORIGIN}/there.xml", "https://other.example/gone.xml"]
    robots = "".join(f"Sitemap: {line}\n" for line in lines)
    built_site.html("a.html", {"robots.txt": robots, "there.xml": urlset()}).build()
    verdict = built_site.findings(code=1)
    assert found(verdict, "missing") == ["site/robots.txt"]
    assert "gone.xml" in verdict["findings"][0]["detail"]
    built_site.set({"build.sitemap.external": lines[:1]}).doit()
