"""`doit report`."""

import json
import os
import time

import pytest
from lxml import html

from harness import ORIGIN, data, pages, program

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
    assert "de no record of an earlier build" in section(page, "rebuilt")
    assert "1 marked noindex https://example.com/en/secret" in section(page, "left-out")
    assert "blocked by robots.txt https://example.com/de/blog/b" in section(page, "findings")


def test_before_any_build_and_with_a_broken_table(project):
    page = report(project)
    assert "config/routes.csv: is missing" in section(page, "faults")
    assert [each.get("id") for each in page.iter("section")] == ["faults", "top", "gaps"]
    assert not (project / "site").exists()


def test_its_size_does_not_follow_the_sites(project):
    project.configure(["en"], {"maxUrls": 100}, exclude=["/p1*"])
    project.routes(*pages("en", 30_000), *(f"en /s{at // 2}/{at}" for at in range(2000)))
    page = report(project, "sitemap")
    assert section(page, "left-out").endswith("These are the first 50 of 11,111.")
    assert (project / REPORT).stat().st_size < 40_000


def test_only_files_near_a_limit_get_a_bar(project):
    project.configure(sitemap={"maxUrls": 10}).routes(*pages("en", 9), *pages("de", 8))
    (bar,) = report(project, "sitemap").find_class("file")
    assert bar.text_content().startswith("site/sitemap-en.xml 9 URLs")
    assert bar.xpath(".//i/@style") == ["width: 90.0%"]


def test_check_and_audit_are_claimed_only_if_they_were_run(project, server):
    def tiles(*before):
        page = report(project, *before)
        return [section(page, name).split(" 20")[0] for name in ("check", "audit")]

    assert tiles() == ["Check Not run", "Audit Not run"]
    assert tiles("check") == ["Check Passed", "Audit Not run"]
    project.doit("audit", "--all", "--via", server.origin)
    later = time.time() + 60
    os.utime(project / "site/sitemap-de.xml", (later, later))
    assert tiles() == ["Check Not run since the last build", "Audit of a preview Passed"]


@pytest.mark.parametrize(
    ("number", "label", "held", "end"),
    [(47, "42 more", 42, "/en/p9"), (79, "The next 45 of 74", 45, "pages.csv has them all.")],
)
def test_a_fold_says_what_it_holds(project, number, label, held, end):
    project.routes(*pages("en", 200), *pages("de", 200, start=number))
    (fold,) = report(project).get_element_by_id("missing-de").iter("details")
    assert (fold.findtext("summary"), len(fold.findall(".//li"))) == (label, held)
    assert fold.text_content().strip().endswith(end)


def test_only_http_urls_are_links(project):
    urls = f"{ORIGIN}/en/größe_(1)", f'{ORIGIN}/"onclick="a'
    project.routes("en /größe_(1)", "de /a", "de javascript:alert(1)#")
    project.write("p.csv", f"Top pages,Clicks,Impressions\n{urls[1]},5,9")
    project.doit("report", "--search-console", "p.csv")
    page = html.parse(project / REPORT).getroot()
    assert "javascript:alert(1)" in section(page, "faults")
    assert {a.text_content(): dict(a.attrib) for a in page.xpath("//section[@id!='top']//a")} == {
        urls[0]: {"href": f"{ORIGIN}/en/gr%C3%B6%C3%9Fe_(1)"},
        f"{ORIGIN}/%22onclick=%22a": {"href": f"{ORIGIN}/%22onclick=%22a"},
        f"{ORIGIN}/de/a": {"href": f"{ORIGIN}/de/a"},
    }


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
    assert all(href.startswith(("#", ORIGIN)) for href in page.xpath("//@href"))
    assert "url(" not in page.findtext(".//style")


MEASURE = """<script>
const cells = [...document.querySelectorAll(".heat td")];
document.title = JSON.stringify({
  overflow: document.documentElement.scrollWidth - innerWidth,
  shades: new Set(cells.map((cell) => getComputedStyle(cell).backgroundColor)).size,
  cutOff: cells.filter((cell) => cell.getBoundingClientRect().right > innerWidth).length,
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
    assert measured["cutOff"] == 0
    assert measured["shades"] > 20
    assert measured["narrowest"] > 40
