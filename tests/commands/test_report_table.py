"""`pages.csv`, and the lists that the report's page makes from it."""

import csv
import gzip

import pytest
from lxml import html

from pagedeck_tasks.commands.report import links
from pagedeck_tasks.commands.report.report import write_report

from harness import NOINDEX, ORIGIN, page

COLUMNS = (
    "url,locale,section,sitemap,key,lastmod,missing,outdated,depth,inbound,"
    "search_status,last_crawled,clicks,impressions"
)


def report(project):
    """Write the report in this process. Return its summary, and its rows by path."""
    printed = write_report(project.site().fresh())
    with open(project / ".pagedeck/pages.csv", encoding="utf-8-sig", newline="") as file:
        return printed, {row["url"].removeprefix(ORIGIN): row for row in csv.DictReader(file)}


def column(rows, *names):
    return {path: " ".join(row[name] or "-" for name in names) for path, row in rows.items()}


def text(project, name):
    found = html.parse(project / ".pagedeck/report.html").getroot().get_element_by_id(name)
    return " ".join(found.text_content().split())


def linking(*hrefs, head=""):
    return page(head, "Text" + "".join(f'<a href="{href}">link</a>' for href in hrefs))


def refresh(url):
    return page(f'<meta http-equiv="refresh" content="0; url={url}">')


def test_translations_dates_and_sections(project):
    locales = {"de": {}, "en": {}, "fr": {"fallback": "en"}}
    sitemap = {"lastmod": "declared", "sections": {"shop": "/shop/"}, "gzip": True}
    project.configure(locales, sitemap, xDefault="en").routes(
        *("en /shop/a&b tea 2020-01-02T10:00:00Z", "de /laden/tee tea 2020-01-02T09:00:00Z"),
        *("en /blog/b b 2020-01-02T10:00:00Z", "de /blog/b b 2020-01-02"),
        *("de /about c 2020-03-01", "fr /about c 2020-02-01", "de /blog d "),
        columns="locale,path,key,lastmod",
    )
    project.doit("sitemap", "report").says("2 outdated translations", "1 page without a date")
    assert (
        (project / ".pagedeck/pages.csv").read_bytes().startswith(f"\ufeff{COLUMNS}\r\n".encode())
    )
    printed, rows = report(project)
    assert column(rows, "section", "sitemap", "key", "missing", "outdated") == {
        "/de/about": "/ sitemap-de.xml.gz c en -",
        "/de/blog": "/blog/ sitemap-de.xml.gz d en fr -",
        "/de/blog/b": "/blog/ sitemap-de.xml.gz b fr -",
        "/de/laden/tee": "/laden/ sitemap-de.xml.gz tea fr yes",
        "/en/blog/b": "/blog/ sitemap-en.xml.gz b fr -",
        "/en/shop/a&b": "shop sitemap-en.shop.xml.gz tea fr -",
        "/fr/about": "/ sitemap-fr.xml.gz c en yes",
        "/fr/blog/b": "/blog/ sitemap-fr.xml.gz b fr -",
        "/fr/shop/a&b": "shop sitemap-fr.shop.xml.gz tea fr -",
    }
    assert rows["/de/about"]["lastmod"] == "2020-03-01"
    assert set(column(rows, "depth", "inbound", "search_status").values()) == {"- - -"}
    assert "4 pages with missing translations" in printed
    assert "no listed page has HTML" in text(project, "gaps")
    assert f"{ORIGIN}/fr/about 2020-02-01; de has 2020-03-01" in text(project, "outdated")


def test_no_cell_is_a_formula(project):
    keys = ["=1+1", "+1", "-1", "@SUM(A1)", 'a,"b"', "größe"]
    project.routes(
        *(("en", f"/{at}", key) for at, key in enumerate(keys)), columns="locale,path,key"
    )
    written = [row["key"] for row in report(project)[1].values()]
    assert written == ["'=1+1", "'+1", "'-1", "'@SUM(A1)", 'a,"b"', "größe"]


def test_rows_are_those_of_the_sitemaps_once_there_are_any(project):
    printed, rows = report(project.routes("en /a", "de /a"))
    assert column(rows, "sitemap") == {"/en/a": "-", "/de/a": "-"}
    assert "`sitemap` is empty for en, de" in printed
    project.build()
    printed, rows = report(project.routes("en /a", "de /b"))
    assert column(rows, "key") == {"/en/a": "/a", "/de/a": "-"}
    assert "The source has changed since the sitemaps of de" in printed
    (project / "config/routes.csv").unlink()
    assert list(report(project)[1]) == ["/en/a", "/de/a"]
    file = project / "site/sitemap-de.xml"
    file.write_bytes(file.read_bytes()[:-20])
    assert "site/sitemap-de.xml cannot be read" in report(project)[0]


@pytest.mark.parametrize(
    "href",
    [
        *("größe/", "./gr%C3%B6%C3%9Fe", "/docs/größe/index.html#top", "../../../docs/größe/?a=b"),
        *("//example.com/docs/größe/", "HTTP://WWW.example.com/docs/größe/", " /docs//größe/\n"),
        *("/stub.html", "/ruled", "/by-host/größe/"),
    ],
)
def test_a_link_counts_in_any_spelling_and_through_a_redirect(built_site, href):
    rule = {"from": "/ruled", "to": "/stub.html"}
    built_site.set({"build.hosting": "cloudflare", "build.routing.redirects": [rule]})
    built_site.write("site/_redirects", "/by-host/* /docs/:splat 301")
    built_site.html(
        {
            "index.html": linking("docs/"),
            "docs/index.html": linking(href, href),
            "docs/größe/index.html": linking("#self", "", "./"),
            "stub.html": refresh("/docs/größe/"),
        }
    )
    rows = report(built_site)[1]
    assert column(rows, "depth", "inbound")["/docs/gr%C3%B6%C3%9Fe/"] == "2 1"


def test_a_link_in_svg_without_href_is_ignored(built_site):
    home = page(body='<svg><a xlink:href="/a.html"></a></svg><a href="/b.html">B</a>')
    rows = report(built_site.html({"index.html": home}).html("a.html", "b.html"))[1]
    assert column(rows, "depth") == {"/": "0", "/a.html": "-", "/b.html": "1"}


def test_depth_and_orphans(built_site):
    decoys = '<!-- <a href="/lost/"> --><script>"<a href=/lost/>"</script>'
    built_site.html(
        {
            "index.html": linking("/1/", "/loop/", "https://other.example/lost/", head=decoys),
            "1/index.html": linking("2/", "mailto:a@example.com", head='<base href="/">'),
            "2/index.html": gzip.compress(linking("/hidden/").encode()),
            "hidden/index.html": linking("/4/", head=NOINDEX),
            "4/index.html": linking("/"),
            "loop/index.html": refresh("/pool/"),
            "pool/index.html": refresh("/loop/"),
            "lost/index.html": linking("/de/"),
            "de/index.html": page(),
        }
    )
    printed, rows = report(built_site)
    assert column(rows, "depth", "inbound") == {
        "/": "0 1",
        "/1/": "1 1",
        "/2/": "2 1",
        "/4/": "4 0",
        "/lost/": "- 0",
        "/de/": "- 1",
    }
    assert "2 orphans. No link leads to any page in de." in printed
    assert f"{ORIGIN}/4/ 4 clicks" in text(built_site, "deep")
    assert "Home 1 1 click 1 2 clicks 1 3 clicks 0 4 clicks 1 Not reached 2" in text(
        built_site, "depth"
    )
    built_site.html({"index.html": page()})
    assert "Most pages cannot be reached" in report(built_site)[0]


@pytest.mark.parametrize("root", [{}, {"index.html": refresh("/en/")}, {"index.html": page()}])
def test_each_home_is_a_start_unless_the_root_is_one(project, root):
    project.configure(routes=None)
    project.html(root, {"en/index.html": linking("a/")}, "en/a/index.html", "de/index.html")
    assert column(report(project)[1], "depth") == {"/en/": "0", "/en/a/": "1", "/de/": "0"}


def test_a_table_with_some_built_pages(project):
    project.routes("en /", "en /a", "en /app", "en /app?page=2", "en /unseen")
    project.html(
        {"en/index.html": linking("a/"), "en/a/index.html": linking("../app/", "/en/app?page=2")}
    )
    printed, rows = report(project)
    assert column(rows, "depth", "inbound") == {
        "/en/": "0 0",
        "/en/a": "1 1",
        "/en/app": "2 1",
        "/en/app?page=2": "2 1",
        "/en/unseen": "- -",
    }
    assert "orphan" not in printed


def test_only_changed_pages_are_parsed_again(built_site, monkeypatch):
    built_site.html({"index.html": linking("/a/"), "a/index.html": linking("/b/")}, "b/index.html")
    keys, parsed, read = {}, [], links._hrefs
    monkeypatch.setattr(links, "present_stat_key", lambda path: keys.get(path, 1))
    monkeypatch.setattr(links, "_hrefs", lambda root, f: parsed.append(f) or read(root, f))
    assert report(built_site)[1] == report(built_site)[1]
    assert len(parsed) == 3
    keys[str(built_site.write("site/index.html", linking("/b/")))] = 2
    rows = report(built_site)[1]
    assert column(rows, "depth", "inbound") == {"/": "0 0", "/a/": "- 0", "/b/": "1 2"}
    assert parsed[3:] == ["site/index.html"]


def test_removed_urls_from_an_earlier_report(project):
    columns = "locale,path,noindex"
    project.routes("en /a ", "en /gone ", "en /moved ", "en /hidden ", "de /a ", columns=columns)
    project.build()
    assert "Removed URLs are not known" in report(project)[0]
    project.routes("en /a ", "en /hidden yes", "de /a ", columns=columns).build()
    assert "2 removed URLs" in report(project)[0]
    project.set({"build.routing.redirects": [{"from": "/moved", "to": "/a"}]})
    assert "1 removed URL that no redirect covers" in report(project)[0]
    assert text(project, "removed").endswith(f"{ORIGIN}/en/gone")


def test_removed_urls_from_the_latest_diff(project, server):
    project.routes("en /a/", "de /a/").build()
    project.doit("diff", "--against", "deployed", "--via", server.origin, "report")
    assert text(project, "removed").endswith(f"{ORIGIN}/de/b/")
