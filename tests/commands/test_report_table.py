"""`pages.csv`, and the lists that the report's page makes from it."""

import csv
import gzip
import re
import shutil

import pytest
from lxml import html

from pagedeck_tasks.commands.report import links
from pagedeck_tasks.commands.report.report import write_report

from harness import NOINDEX, ORIGIN, data, page
from pipeline import Pipeline, numbered

COLUMNS = (
    "url,locale,section,sitemap,key,lastmod,missing,outdated,depth,inbound,"
    "search_status,last_crawled,clicks,impressions"
)


def report(project, *exports):
    """Write the report in this process. Return its summary, and its rows by path."""
    printed = write_report(project.site().fresh(), exports)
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
    assert "Missing translations: 2 in en, 3 in fr." in printed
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
    assert f"{ORIGIN}/4/ at depth 4" in text(built_site, "deep")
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
    assert printed.partition("\nnote:")[0] == "Missing translations: 5 in de."


def test_only_changed_pages_are_parsed_again(built_site, monkeypatch):
    built_site.html({"index.html": linking("/a/"), "a/index.html": linking("/b/")}, "b/index.html")
    keys, parsed, read = {}, [], links.parse_page
    monkeypatch.setattr(links, "present_stat_key", lambda path: keys.get(path, 1))
    monkeypatch.setattr(links, "parse_page", lambda root, f: parsed.append(f) or read(root, f))
    assert report(built_site)[1] == report(built_site)[1]
    assert len(parsed) == 3
    keys[str(built_site.write("site/index.html", linking("/b/")))] = 2
    rows = report(built_site)[1]
    assert column(rows, "depth", "inbound") == {"/": "0 0", "/a/": "- 0", "/b/": "1 2"}
    assert parsed[3:] == ["site/index.html"]


def test_text_is_read_only_where_a_page_has_another_version(built_site, monkeypatch):
    built_site.html("index.html", "a/index.html", "de/index.html")
    read = []
    monkeypatch.setattr(links, "content_of", lambda page, _: read.append(page) or [])
    monkeypatch.setattr(links, "present_stat_key", lambda path: 1)
    report(built_site)
    assert len(read) == 2
    report(built_site.html("de/a/index.html"))
    assert len(read) == 4


def broken(project):
    """Return the paths in `broken.csv`, each with the paths of the pages that link to it."""
    if not (project / ".pagedeck/broken.csv").exists():
        return {}
    with open(project / ".pagedeck/broken.csv", encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(line.replace(ORIGIN, "") for line in file)
        return {row["url"]: row["linked_from"] for row in rows}


def performance(project, figures):
    rows = "".join(f"{ORIGIN}{path},{both}\n" for path, both in figures.items())
    return str(project.write("Pages.csv", f"Top pages,Clicks,Impressions\n{rows}"))


def items(project, name):
    root = html.parse(project / ".pagedeck/report.html").getroot()
    found = root.get_element_by_id(name).xpath(".//ol/li | .//ul[@class='urls']/li")
    return [" ".join(each.text_content().replace(ORIGIN, "").split()) for each in found]


def test_broken_links_by_target(built_site):
    built_site.set({"build.hosting": "netlify", "build.exclude": ["/other-site/"]})
    built_site.set({"build.sitemap.external": [f"{ORIGIN}/shop/sitemap.xml"]})
    rules = (
        "/away https://other.example/",
        "/stale /nowhere/",
        "/api/* https://api.example/:splat 200",
    )
    built_site.write(
        "site/_redirects", "\n".join([*rules, "/files/* /gone/ 301", "/* /404.html 404"])
    )
    for name in ("files/a b.pdf", ".well-known/security.txt", "form/index.php"):
        built_site.write(f"site/{name}", "")
    sound = (
        *("/a", "/hidden/", "/files/a%20b.pdf?v=2", "/.well-known/security.txt", "/form/", "/away"),
        *(
            "/api/v1",
            "/cdn-cgi/l/email-protection",
            "/shop/tea",
            "/other-site/a",
            "\\a\\",
            ".",
            "..",
        ),
        *("https://other.example/gone/", "ms-word:open", "git+https://a/b", "tel:1", "#top", ""),
    )
    built_site.html(
        {
            "index.html": linking(*sound, "/gone/", "/gone/?a=b#c", "/stale", "/a.html"),
            "a/index.html": linking("../gone/", "www.example.org", "/files.pdf"),
            "hidden/index.html": linking("/gone/", head=NOINDEX),
            "404.html": linking("relative/"),
            "de/index.html": page(body='<template><a href="{{ url }}"></a></template>Text'),
        }
    )
    assert "5 broken link targets" in report(built_site)[0]
    assert broken(built_site) == {
        "/gone/": "/ /a/ /hidden/",
        "/a.html": "/",
        "/a/www.example.org": "/a/",
        "/files.pdf": "/a/",
        "/stale": "/",
    }
    assert items(built_site, "broken")[:2] == [
        "/gone/ on 3 pages//a//hidden/ 3 links",
        "/a.html on / 1 link",
    ]


@pytest.mark.parametrize(
    ("settings", "targets"),
    [
        ({}, []),
        ({"build.html": True}, ["/docs/en/app/cart", "/docs/en/gone"]),
        ({"build.html": True, "build.dynamic": ["/app/"]}, ["/docs/en/gone"]),
    ],
)
def test_no_link_is_broken_where_an_application_may_serve_it(project, settings, targets):
    project.set({"build.base": "/docs", **settings}).routes("en /app/a", "de /app/a")
    report(project.html({"en/index.html": linking("app/a", "app/cart", "gone", "/outside")}))
    assert list(broken(project)) == targets


MINT = "<h1>Mint</h1><p>Mint spreads quickly, so it is best grown in a pot of its own.</p>"
MINZE = "<h1>Minze</h1><p>Minze wuchert, und bekommt am besten einen eigenen Topf.</p>"
CODE = f"<pre>{'water --daily ' * 100}</pre>"


@pytest.mark.parametrize("lastmod", [None, "declared", "content"])
@pytest.mark.parametrize(
    ("english", "german", "missing"),
    [
        (MINT, f"<nav>Eine lange Leiste, die auch auf Kopien deutsch ist</nav>{MINT}", "de"),
        (MINT, f"<main><p>Noch nicht übersetzt.</p>{MINT}<time>3. Mai 2020</time></main>", "de"),
        (f"<p>“{MINT[16:]}”", f"<p>„{MINT[16:]}“", "de"),
        (MINT, f'<main lang="en-US">{MINZE}</main>', "de"),
        (f'<main lang="de">{MINZE}</main>', MINZE, "en"),
        (MINT, f'<main lang="de">{MINZE}</main>', ""),
        (MINT + CODE, MINZE + CODE, ""),
        ("<h1>Basil</h1>", "<h1>Basil</h1>", ""),
    ],
    ids=["menu", "notice", "quotes", "lang", "lang-of-the-original", "translated", "code", "name"],
)
def test_an_untranslated_copy_is_missing_and_stays_listed(
    built_site, lastmod, english, german, missing
):
    built_site.set({"build.sitemap.lastmod": lastmod})
    built_site.html(
        {"mint.html": page(body=english, lang="en"), "de/mint.html": page(body=german, lang="en")}
    )
    rows = report(built_site)[1]
    assert {path: row["missing"] for path, row in rows.items()} == dict.fromkeys(
        ["/mint.html", "/de/mint.html"], missing
    )


def test_a_shared_text_is_english_and_no_gap_between_regions(project):
    project.configure(["de", "en", "en-GB"], routes=None)
    project.html({f"{code}/index.html": page(body=MINT) for code in ("de", "en", "en-GB")})
    assert set(column(report(project)[1], "missing").values()) == {"de"}


@pytest.mark.parametrize(
    ("name", "copies"),
    [
        ("starlight", "blog/ blog/post-4/ blog/post-5/ guide/deploy/ reference/api/"),
        ("sphinx-html", "guide/deploy.html index.html reference/api.html"),
        ("next", ""),
    ],
)
def test_the_german_copies_of_real_generators(bare, name, copies):
    shutil.copytree(data(f"sites/{name}"), bare / "site")
    bare.init()
    rows = report(bare)[1].items()
    found = [path for path, row in rows if row["locale"] == "de" and "de" in row["missing"]]
    assert sorted(path.removeprefix("/de/") for path in found) == copies.split()


def test_a_list_is_ranked_by_clicks_then_impressions_then_links(built_site):
    names = [f"p{at:02}.html" for at in range(60)]
    built_site.html(
        *names, "de/index.html", {"index.html": linking(*names), "p00.html": linking("p57.html")}
    )
    figures = {
        "/p59.html": "9000,9100",
        "/p30.html": "2,20000",
        "/p58.html": "0,70",
        "/p31.html": "0,1",
    }
    report(built_site, performance(built_site, figures))
    assert items(built_site, "missing-de")[:6] == [
        "/p59.html 9,000 clicks",
        "/p30.html 2 clicks",
        "/p58.html 70 impressions",
        "/p31.html 1 impression",
        "/p57.html 2 links",
        "/p00.html 1 link",
    ]


def test_the_top_ten_span_the_lists_and_a_new_locale_buries_nothing(project):
    project.configure(["en", "de", "es"], {"lastmod": "declared"})
    project.set({"build.routing.redirects": [{"from": "/moved", "to": "/p0"}]})
    rows = [f"{c} /p{at} 2020-01-02" for c in ("en", "de") for at in range(3, 30)]
    rows += ["en /p0 2020-01-02", "en /p1 2020-01-02", "en /p2 2020-01-02", "de /p2 2020-01-01"]
    project.routes(*rows, "es /p1 ", columns="locale,path,lastmod")
    figures = {f"/en/p{at}": f"{at * 100},9999" for at in range(3, 30)}
    figures |= {"/en/p0": "9000,9999", "/en/gone": "5200,9999", "/de/p2": "7,70", "/en/p1": "3,30"}
    figures |= {"/en/moved": "8000,9999", "/en/unvisited": "0,9999", "/es/p1": "9500,9999"}
    printed, _ = report(project, performance(project, figures))
    assert "Missing translations: 2 in de, 29 in es." in printed
    assert items(project, "top") == [
        "/es/p1 Give it a date 9,500 clicks",
        "/en/p0 Translate into de, es 9,000 clicks",
        "/en/gone Redirect or restore it 5,200 clicks",
        *(f"/en/p{at} Translate into es {at * 100:,} clicks" for at in range(29, 24, -1)),
        "/de/p2 Update the translation 2020-01-01; en has 2020-01-02 7 clicks",
        "/en/p1 Translate into de 3 clicks",
    ]
    assert items(project, "removed") == ["/en/gone 5,200 clicks"]
    assert text(project, "missing").startswith("2 pages missing in de It has 28 of 30 pages.")


def test_without_search_console_the_lists_take_turns_in_the_top_ten(built_site):
    names = [f"p{at:02}.html" for at in range(12)]
    built_site.html({name: linking("/gone" if name == names[0] else "/", *names) for name in names})
    built_site.html({"index.html": linking(*names, "de/")}, "de/index.html")
    built_site.html({f"{c}{at}.html": page() for c in ("x", "de/x") for at in range(20)})
    report(built_site)
    assert items(built_site, "top")[7:] == [
        "/p07.html Translate into de 12 links",
        "/gone Correct the broken links on /p00.html 1 link",
        "/x0.html Link to this orphan",
    ]


def test_a_copy_with_more_visitors_than_its_original_gives_the_rank(built_site):
    built_site.html({name: page(body=MINT) for name in ("index.html", "de/index.html")})
    report(built_site, performance(built_site, {"/": "3,9", "/de/": "40,90"}))
    assert items(built_site, "missing-de") == ["/de/ is a copy of the page in en 40 clicks"]


def test_removed_urls_from_an_earlier_report(project):
    columns = "locale,path,noindex"
    project.routes("en /a ", "en /gone ", "en /moved ", "en /hidden ", "de /a ", columns=columns)
    project.build()
    assert "Earlier URLs are not known" in report(project)[0]
    project.routes("en /a ", "en /hidden yes", "de /a ", columns=columns).build()
    assert "2 removed URLs" in report(project)[0]
    project.set({"build.routing.redirects": [{"from": "/moved", "to": "/a"}]})
    assert "1 removed URL that no redirect covers" in report(project)[0]
    assert text(project, "removed").endswith(f"{ORIGIN}/en/gone")


@pytest.mark.parametrize("source", [{}, {"from_html": True}, {"in_parts": True}])
def test_a_fresh_checkout_has_the_removed_urls_of_the_history(tmp_path, source):
    def summary():
        printed = ci.doit("report").out.replace("`", "")
        return [line for line in printed.splitlines() if re.search("removed|history|stamp", line)]

    ci = Pipeline(tmp_path, **source)
    ci.pages = numbered(12)
    ci.run()
    assert summary() == ["note: Changes are not known until a history is deployed."]
    del ci.pages["de /p1"]
    ci.run()
    del ci.pages["en /p2"]
    ci.build()
    assert summary() == ["2 removed URLs that no redirect covers."]
    assert [path.removesuffix(".html") for path in broken(ci.job) if path != "/"] == [
        "/de/p1",
        "/en/p2",
    ]


def test_removed_urls_from_the_latest_diff(project, server):
    project.routes("en /a/", "de /a/").build()
    shutil.rmtree(project / "site/de/b")
    project.doit("diff", "--against", "deployed", "--via", server.origin, "report")
    assert text(project, "removed").endswith(f"{ORIGIN}/de/b/")
