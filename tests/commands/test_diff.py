"""`pagedeck-tasks diff` and `doit diff`."""

import csv
import gzip
import json
import re
import shutil
from collections import defaultdict
from urllib.parse import unquote

import pytest

from harness import NOINDEX, ORIGIN, data, page, pages
from servers import CHILD, answer, deployed, urlset

KINDS = ("added", "removed", "moved", "redated", "relinked", "media")


def keep(project):
    project.build()
    shutil.rmtree(project / "old", ignore_errors=True)
    shutil.copytree(project / "site", project / "old")
    return project


def lists(diff):
    """The lists that are not empty, as paths."""

    def paths(item):
        found = [item[key].removeprefix(ORIGIN) for key in ("url", "from", "to") if key in item]
        return " ".join(found)

    return {kind: list(map(paths, diff[kind])) for kind in KINDS if diff[kind]}


def against(project, *arguments, place="old", code=0):
    return project.findings(*arguments, "diff", "--against", place, code=code)


def between(project, old="old", new="site", *options, code=0):
    return json.loads(project.tool("diff", old, new, "--json", *options, code=code).out)


def test_each_kind_of_change(project):
    columns = "locale,path,lastmod"
    project.configure(sitemap={"lastmod": "declared"})
    keep(project.routes("en /a 2020-01-01", "en /b ", "en /größe ", "de /c ", columns=columns))
    project.routes("en /a 2020-01-02", "en /b ", "de /b ", "de /c/ ", columns=columns).build()
    expected = {
        "added": ["/de/b"],
        "removed": ["/en/gr%C3%B6%C3%9Fe"],
        "moved": ["/de/c /de/c/"],
        "redated": ["/en/a"],
        "relinked": ["/en/b"],
    }
    assert lists(between(project)) == lists(against(project)) == expected
    project.tool("diff", "old", "site").says(
        "de: 1 added, 1 moved", "/en/größe", "(2020-01-01 -> 2020-01-02)"
    )
    for run in (("doit", "diff", "--against", "old"), ("tool", "diff", "old", "site")):
        markdown = getattr(project, run[0])(*run[1:], "--markdown").out
        assert markdown.startswith("### Sitemap changes")
        assert "| `de` | 1 | 0 | 1 | 0 | 0 |" in markdown


def test_a_move_by_a_rule_or_by_a_translations_link_is_in_no_other_list(project):
    columns = "locale,path,key"
    keep(project.routes("en /a 1", "de /alt 1", "en /old 2", "en /gone 3", columns=columns))
    project.set({"build.routing.redirects": [{"from": "/old", "to": "/new"}]})
    project.routes("en /a 1", "de /neu 1", "en /new 2", columns=columns)
    assert lists(against(project, "sitemap")) == {
        "removed": ["/en/gone"],
        "moved": ["/de/alt /de/neu", "/en/old /en/new"],
        "relinked": ["/en/a"],
    }


def test_each_removed_url_says_why_and_whether_a_redirect_covers_it(built_site):
    keep(built_site.html("a.html", "b.html", "c.html", "d.html", "e.html", "de/a.html"))
    for name in ("b.html", "c.html"):
        (built_site / "site" / name).unlink()
    built_site.html({"d.html": page(NOINDEX), "_redirects": "/b.html /a.html 301\n"})
    built_site.html({"e.html": page('<meta http-equiv="refresh" content="0;url=a.html">')})
    built_site.set({"build.hosting": "netlify"})
    removed = against(built_site, "sitemap", "shrink=yes")["removed"]
    assert [each["redirect"] for each in removed] == [
        f"{ORIGIN}/a.html",
        None,
        None,
        f"{ORIGIN}/a.html",
    ]
    assert "no longer has it" in removed[1]["why"]
    assert "noindex" in removed[2]["why"]


def test_a_fresh_clone_is_guarded_by_what_is_deployed(project):
    keep(project.routes(*pages("en de", 40)))
    shutil.rmtree(project / ".pagedeck"), shutil.rmtree(project / "site")
    project.routes(*pages("en", 40), *pages("de", 3)).build()
    project.doit("diff", "--against", "old", code=1).says("locale de", "shrink=de")
    assert len(against(project, "shrink=de")["removed"]) == 37
    assert len(between(project)["removed"]) == 37


def test_it_follows_the_build_whatever_the_order(project):
    keep(project.routes("en /a", "de /a")).routes("en /a", "de /a", "de /b")
    project.doit("-n", "2", "diff", "--against", "old", "sitemap").says("1 added")


@pytest.mark.parametrize("respond", [answer(404), answer(500), answer(200, page().encode())])
def test_an_unread_file_is_never_a_removal(project, server, respond):
    server.planted[CHILD] = respond
    options = "--via", server.origin, "--retries", "0"
    for diff in (
        between(project, "site", ORIGIN, *options, code=1),
        project.findings("diff", "--against", "deployed", *options, code=1),
    ):
        assert lists(diff) == {}
        assert f"{CHILD}: was not read in full" in diff["faults"][0]


def test_equal_files_that_are_cut_short_are_not_taken_for_read(project, server):
    for folder in ("site", "deployed"):
        project.write(f"{folder}{CHILD}", deployed(server)[:-20] if folder == "site" else b"")
    shutil.copy(project / f"site{CHILD}", project / "deployed")
    assert "cut-short" in between(project, "deployed", code=1)["faults"][0]


def test_a_host_with_no_sitemap_yet_is_an_empty_side(project, servers):
    project.routes("en /a", "de /a").build()
    via = servers(project / "config").origin
    diff = project.findings("diff", "--against", "deployed", "--via", via, code=0)
    assert lists(diff) == {"added": ["/de/a", "/en/a"]}


def test_another_tools_sitemap_as_a_folder_a_file_or_a_url(project, servers):
    project.routes("en /a/", "de /b/").build()
    project.write("old/map.xml.gz", gzip.compress(urlset("/en/a", "/de/b/", "/x").encode()))
    project.write("old/robots.txt", f"Sitemap: {ORIGIN}/map.xml.gz")
    via = "--via", servers(project / "old").origin
    expected = {"removed": ["/x"], "moved": ["/en/a /en/a/"]}
    for place in ("old", "old/map.xml.gz", ORIGIN, f"{ORIGIN}/map.xml.gz"):
        assert lists(between(project, place, "site", *via)) == expected
    assert lists(project.findings("diff", "--against", "deployed", *via)) == expected


def test_another_layout_of_the_same_entries_is_no_change(project):
    keep(project.routes(*pages("en de", 30)))
    project.configure(sitemap={"pattern": "directory", "maxUrls": 7, "gzip": True}).build()
    assert against(project)["summary"] == "The sitemaps list the same."


def test_there_is_no_default_place(project):
    project.routes("en /a").doit("diff", code=1).says("--against: is missing")
    project.tool("diff", "nowhere", "config", code=3).says("nowhere: is not a folder, file or URL")


def test_a_week_of_tldr_equals_the_tables_own_difference(project):
    texts = [data(f"routes/{n}.csv").read_text("utf-8") for n in ("tldr-week-before", "tldr")]
    old, new = ({tuple(row) for row in csv.reader(text.splitlines()[1:])} for text in texts)
    project.configure({code for code, _ in new}, xDefault="en").write("config/routes.csv", texts[0])
    keep(project).write("config/routes.csv", texts[1])
    diff = lists(against(project, "sitemap"))
    touched = {path for _, path in old ^ new}
    expected = {
        "added": new - old,
        "removed": old - new,
        "relinked": {row for row in old & new if row[1] in touched},
    }
    assert {kind: set(map(unquote, urls)) for kind, urls in diff.items()} == {
        kind: {f"/{code}{path}" for code, path in rows} for kind, rows in expected.items() if rows
    }


def test_the_report_shows_the_latest_diff_and_the_worse_verdict(project, server):
    project.routes("en /a/", "de /a/", "de /b/", "de /größe/").html("de/größe/index.html").doit()
    project.doit("diff", "--against", "deployed", "--via", server.origin)
    project.doit("audit", "--all", "--via", server.origin, code=1)
    project.doit("report")
    report = (project / ".pagedeck/report.html").read_text("utf-8")
    assert "URLs: 1 added." in report
    assert 'class="error">Failed' in report
    assert re.findall("<h3>(Audit.*)</h3>", report) == [f"Audit of the preview at {server.origin}"]
    assert "/de/größe/</a>" in report


def test_first_dates_come_from_the_sitemap_that_is_replaced(project):
    def dated(path, date):
        return f"<loc>{ORIGIN}{path}</loc><lastmod>{date}</lastmod>"

    built = (dated(f"/p{at}", f"2024-05-06T07:08:0{at}Z") for at in range(3))
    project.write("old.xml", urlset(dated("/a/", "2019-03-04"), *built))
    rows = (f"en {path} x" for path in ("/a", "/p0", "/p1", "/p2"))
    project.configure(["en"], {"lastmod": "content"}).routes(*rows, columns="locale,path,digest")
    project.doit("stamp", "--from", "old.xml", "sitemap").says("dated 2024-05-06")
    assert [each.text for each in project.xml("sitemap-en.xml").iter("{*}lastmod")] == [
        "2019-03-04"
    ]
    project.write("old.xml", urlset(dated("/a", "2001-01-01")))
    project.doit("stamp", "--from", "old.xml").says("is up to date")


def test_links_that_a_fresh_clone_has_lost_are_guarded_too(project):
    rows = [(code, f"/{code}{at}", at) for code in ("en", "de") for at in range(30)]
    keep(project.routes(*rows, columns="locale,path,key"))
    shutil.rmtree(project / ".pagedeck"), shutil.rmtree(project / "site")
    project.routes(*rows, columns="locale,path,id").build()
    project.doit("diff", "--against", "old", code=1).says("`key` column")


@pytest.mark.parametrize(
    "missing", [answer(403), answer(200, page().encode())], ids=["403", "home"]
)
def test_a_host_that_answers_a_missing_file_in_its_own_way(project, servers, missing):
    project.routes("en /a").build()
    host = servers(project / "config")
    host.planted = defaultdict(lambda: missing, {"/": answer(200, page().encode())})
    assert lists(against_deployed(project, host)) == {"added": ["/en/a"]}
    # A sitemap that is treated differently from a made-up name is there, and cannot be read.
    host.planted["/sitemap.xml"] = answer(401)
    against_deployed(project, host, code=1)


@pytest.mark.parametrize("refusal", [answer(403), answer(302, Location="/login?next=1")])
def test_a_host_that_refuses_everything_is_a_failure(project, servers, refusal):
    project.routes("en /a").build()
    host = servers(project / "config")
    host.planted = defaultdict(lambda: refusal, {"/login?next=1": answer(200, page().encode())})
    assert "was not read in full" in against_deployed(project, host, code=1)["faults"][0]


def test_a_base_that_looks_like_a_file(project, servers):
    project.set({"build.base": "/chart.js", "build.outDir": "site/chart.js"}).routes(
        "en /a"
    ).build()
    assert lists(against_deployed(project, servers(project / "config")))["added"]
    host = servers(project / "site")
    assert lists(between(project, f"{ORIGIN}/chart.js", "site", "--via", host.origin)) == {}
    project.tool("audit", f"{ORIGIN}/chart.js", "--via", host.origin).says("(1 URL")


def against_deployed(project, host, code=0):
    return project.findings("diff", "--against", "deployed", "--via", host.origin, code=code)
