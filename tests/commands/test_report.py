"""`doit report`."""

import json
import os

import pytest
from lxml import html

from harness import data, pages, program

REPORT = ".pagedeck/report.html"
HOSTILE = "</style><img src=x onerror=document.write(1)>"


def report(project, *before, code=0):
    project.doit("--continue", *before, "report", code=code).says(f"Wrote {REPORT}")
    return html.parse(project / REPORT).getroot()


def section(page, name):
    return " ".join(page.get_element_by_id(name).text_content().split())


def heat(page):
    rows = ([cell.text for cell in row] for row in page.find_class("heat")[0].iter("tr"))
    return {name: cells for name, *cells in rows}


@pytest.fixture
def site(project):
    project.configure({"en": {}, "de": {"fallback": "en"}}, {"maxUrls": 10}, xDefault="en")
    return project.routes(
        *("en /", "de /", "en /blog/a k", "en /blog/b", "de /tagebuch/a k", "en /secret  yes"),
        columns="locale,path,key,noindex",
    )


def test_what_it_shows(site):
    site.write("site/robots.txt", "User-agent: *\nDisallow: /de/blog")
    page = report(site, "sitemap", "check", code=1)
    assert heat(page) == {
        None: ["All pages", "/blog/", "/"],
        "en": ["100%", "100%", "100%"],
        "de": ["66%", "50%", "100%"],
    }
    assert "site/sitemap-de.xml 3 URLs" in section(page, "files")
    assert page.xpath("//i/@style")[0] == "width: 30.0%"
    assert "de no record of an earlier build" in section(page, "rebuilt")
    assert "1 marked noindex https://example.com/en/secret" in section(page, "left-out")
    assert "blocked by robots.txt https://example.com/de/blog/b" in section(page, "findings")


def test_before_any_build_and_with_a_broken_table(project):
    page = report(project)
    assert "config/routes.csv: is missing" in section(page, "faults")
    assert [each.get("id") for each in page.iter("section")] == ["faults", "todo"]
    assert not (project / "site").exists()


def test_its_size_does_not_follow_the_sites(project):
    project.configure(["en"], {"maxUrls": 100}, exclude=["/p1*"])
    project.routes(*pages("en", 30_000), *(f"en /s{at // 2}/{at}" for at in range(2000)))
    files = section(report(project, "sitemap"), "files")
    assert f"The other {len(project.children()) - 32} are smaller" in files
    assert (project / REPORT).stat().st_size < 40_000


def chromium(project, *options):
    return project.run(
        *(program("chromium"), "--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
        *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
        "--host-resolver-rules=MAP * ~NOTFOUND",
        *["--no-sandbox"] * (os.geteuid() == 0),
        f"--user-data-dir={project / 'browser'}",
        *options,
    )


def test_in_a_browser_a_pages_text_is_text_and_nothing_is_fetched(project):
    project.routes("en /", ("en", f"/{HOSTILE[8:]}/a"), ("de", f"/{HOSTILE}#"))
    report(project, "sitemap", "check", code=2)
    page = html.fromstring(chromium(project, "--dump-dom", (project / REPORT).as_uri()).out)
    assert HOSTILE in section(page, "faults")
    assert heat(page)[None][2] == f"/{HOSTILE[8:]}/"
    assert page.xpath("//img | //script | //link | //@src") == []
    assert all(href.startswith("#") for href in page.xpath("//@href"))
    assert "url(" not in page.findtext(".//style")


MEASURE = """<script>
const cells = [...document.querySelectorAll(".heat td")];
document.title = JSON.stringify({
  overflow: document.documentElement.scrollWidth - innerWidth,
  shades: new Set(cells.map((cell) => getComputedStyle(cell).backgroundColor)).size,
  narrowest: Math.min(...cells.map((cell) => cell.offsetWidth)),
});
</script>"""


@pytest.mark.parametrize("width", [1280, 500])
def test_in_a_browser_39_locales_fit(project, width):
    text = data("routes/tldr.csv").read_text(encoding="utf-8")
    project.configure({line.split(",")[0] for line in text.splitlines()[1:]})
    project.write("config/routes.csv", text)
    assert len(heat(report(project, "sitemap"))) == 40
    # The report allows no script, so the one that measures it goes in a copy without that rule.
    unlocked = (project / REPORT).read_text().replace("Content-Security-Policy", "")
    copy = project.write("measured.html", unlocked + MEASURE)
    dom = chromium(project, f"--window-size={width},900", "--dump-dom", copy.as_uri()).out
    measured = json.loads(html.fromstring(dom).findtext(".//title"))
    assert measured["overflow"] <= 0
    assert measured["shades"] > 20
    assert measured["narrowest"] > 40
