"""What crawlers ignore or count twice, and verdicts that must not be cached too long."""

import pytest

from harness import ORIGIN, canonical, page
from servers import audit_any, found, urlset

LOC = f"<loc>{ORIGIN}/a</loc>"
IMAGE = "http://www.google.com/schemas/sitemap-image/1.1"


@pytest.mark.parametrize(
    ("element", "kinds"),
    [
        (
            f'<link xmlns="http://www.w3.org/1999/xhtml" hreflang="en" href="{ORIGIN}/a"/>',
            ["bad-link"],
        ),
        (f'<alternate hreflang="en" href="{ORIGIN}/a"/>', ["bad-link"]),
        (
            f'<image xmlns="{IMAGE.replace("http", "https")}"><loc>{ORIGIN}/i</loc></image>',
            ["bad-image"],
        ),
        (
            f'<i:image xmlns:i="{IMAGE}"><loc>{ORIGIN}/i</loc></i:image>',
            ["bad-image", "unknown-element"],
        ),
        ("<video><title>T</title></video>", ["bad-video"]),
        ('<news xmlns="urn:x"/>', ["bad-news"]),
        ("<lastModified>2020-01-01</lastModified>", ["unknown-element"]),
        ("<changefreq>daily</changefreq><priority>0.5</priority>", []),
    ],
)
def test_elements_that_crawlers_ignore(project, servers, element, kinds):
    project.write("site/sitemap.xml", urlset(LOC + element))
    verdict = audit_any(project, servers(project / "site"), f"{ORIGIN}/sitemap.xml")
    assert list(verdict["counts"]) == kinds
    assert verdict["ok"] == (kinds in ([], ["unknown-element"]))


def test_an_image_outside_any_entry(project, servers):
    image = f'<image xmlns="{IMAGE}"><loc>{ORIGIN}/i</loc></image>'
    project.write("site/sitemap.xml", urlset("/a").replace("</urlset>", f"{image}</urlset>"))
    verdict = audit_any(project, servers(project / "site"), f"{ORIGIN}/sitemap.xml")
    assert list(verdict["counts"]) == ["malformed"]


def test_one_page_under_two_spellings(project, servers):
    project.write(
        "site/sitemap.xml",
        urlset("/team/", "/team/index.html", "/a", "/a/index.htm", "/a/", "/b.html"),
    )
    verdict = audit_any(project, servers(project / "site"), ORIGIN)
    assert found(verdict, "duplicate") == [
        ORIGIN + path for path in ("/team/index.html", "/a/index.htm", "/a/")
    ]


def test_a_pattern_that_matches_only_a_built_pages_canonical(project):
    project.configure(["en"], exclude=["/old"]).routes("en /a.html")
    for head, notes in ((canonical("/old"), {}), (canonical("/a.html"), {"unused-pattern": 1})):
        project.html("a.html", {"old.html": page(head)})
        assert project.findings("sitemap", "check")["counts"] == notes


def test_dates_of_a_config_that_comes_back(project):
    project.configure(sitemap={"lastmod": "declared"}).routes("en /a")
    project.write("config/lastmod.toml", 'version = 2\nconfig = "config/shop.toml"\n[end]\n')
    project.build(), project.build()
    project.write("config/shop.toml", "")
    project.fail().says("holds the dates of the site of config/shop.toml")
