"""Rows beside HTML, documents, dynamic pages, other teams' sitemaps, overrides and `[check]`."""

import pytest

from pagedeck_tasks import Site

from harness import NOINDEX, ORIGIN, alternates, page, pages, serving

COLUMNS = "locale,path,key,noindex,lastmod"
BLOG = f"{ORIGIN}/blog/sitemap.xml"
THEIRS = (
    '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">'
    f"<url><loc>{ORIGIN}/blog/post</loc></url></urlset>"
)


def test_rows_add_to_built_pages_and_add_pages(built_site):
    built_site.set({"build.routes": "config/routes.csv", "build.html": True, "locales.fr": {}})
    built_site.set({"build.sitemap.lastmod": "declared", "build.dynamic": ["/app/"]})
    links = alternates(en="/about/", de="/de/wir/")
    built_site.html(dict.fromkeys(["about/index.html", "de/wir/index.html"], page(links)))
    built_site.html("only.html", "hidden.html", {"secret.html": page(NOINDEX)}).routes(
        *("en /about us no 2020-01-02", "fr /app/nous us", "en /hidden  yes", "en /secret.html"),
        columns=COLUMNS,
    ).doit().says("0 errors")
    us = {"de": f"{ORIGIN}/de/wir/", "en": f"{ORIGIN}/about/", "fr": f"{ORIGIN}/fr/app/nous"}
    assert built_site.entries() == dict.fromkeys(us.values(), us) | {f"{ORIGIN}/only.html": {}}
    assert b"/about/</loc>\n<lastmod>2020-01-02" in built_site.files()["sitemap-en.xml"]


def test_rows_without_keys_pair_with_the_built_page_that_one_of_them_names(built_site):
    built_site.set({"build.routes": "config/routes.csv", "build.html": True}).html("a/index.html")
    built_site.routes("en /a", "de /a").build()
    assert built_site.entries()[f"{ORIGIN}/a/"] == {"de": f"{ORIGIN}/de/a", "en": f"{ORIGIN}/a/"}


@pytest.mark.parametrize("routes", [None, "config/routes.csv"])
def test_documents(built_site, routes):
    built_site.set({"build.documents": ["*.pdf", "*.xml", "!/drafts/*"], "build.routes": routes})
    built_site.set({"build.head": {}}).routes("en /a.html").html("a.html")
    built_site.html(dict.fromkeys(["a b.pdf", "de/a b.pdf", "drafts/x.pdf", "a.zip"], "%PDF"))
    built_site.doit().says("0 errors", "'*.xml' in build.documents")
    assert built_site.paths() == ["/a%20b.pdf", "/a.html", "/de/a%20b.pdf"]
    assert len(built_site.entries()[f"{ORIGIN}/a%20b.pdf"]) == 2
    assert built_site.files()["a b.pdf"] == b"%PDF"
    assert built_site.build().ran == set()
    built_site.tool("why", "/a b.pdf").says("as a document")
    built_site.tool("why", "/a.zip").says("only if `build.documents` names it")
    assert built_site.html({"new.pdf": "%PDF"}).build().ran == {"en"}


@pytest.mark.parametrize("built", [1, 40])
def test_pages_that_an_application_serves(project, built):
    static = [f"en /{at}.html" for at in range(built)]
    project.routes(*static, *(row.replace("/", "/product/") for row in pages("en de", 6)))
    project.html(*(f"en/{at}.html" for at in range(built)))
    (finding,) = project.findings("sitemap", "check", code=1)["findings"]
    assert "11 more" in finding["detail"]
    assert '`build.dynamic`: "/product/"' in finding["detail"]
    project.set({"build.dynamic": ["/product/"]}).doit().says("0 errors, 0 notes")
    project.tool("why", "/de/product/p1").says("An application serves it")


def test_the_gate_says_when_it_had_no_pages_to_compare(project):
    remark = "no built pages in site to compare"
    project.routes("en /a", "de /a").doit().says(remark)
    assert remark not in project.html("en/a.html", "de/a.html").doit().text


def test_another_teams_sitemap(project):
    project.configure({"en": {}, "de": {"domain": "example.de"}}, {"external": [BLOG]}, robots={})
    project.routes("en /a", "de /a").doit().says("0 errors, 0 notes")
    assert project.locs("sitemap.xml") == [BLOG, f"{ORIGIN}/sitemap-en.xml"]
    assert len(project.locs("example.de/sitemap.xml")) == 1
    project.tool("why", BLOG).says("another team's sitemap")
    project.tool("why", "/blog/post").says(f"It may be in {BLOG}")
    with serving(project / "site") as via:
        audit = "audit", "--url", ORIGIN, "--via", via
        assert project.findings(*audit)["counts"] == {"missing": 1}
        project.write("site/blog/sitemap.xml", THEIRS)
        assert [each["raw"] for each in project.findings(*audit, code=0)["children"]] == [1, 1]
    project.set({"build.sitemap.external": [BLOG, f"{ORIGIN}/b.xml"]})
    assert project.findings()["counts"] == {"not-in-index": 1}


def test_overrides(project):
    overrides = {"build": {"origin": "https://preview.example", "sitemap": {"index": "all.xml"}}}
    project.routes("en /a").build()
    project.dodo(arguments=f", overrides={overrides}")
    assert project.build().says("build.origin changed").ran == {"en"}
    assert list(project.entries("all.xml")) == ["https://preview.example/en/a"]
    site = Site.load(project / "config/pagedeck.toml", overrides=overrides)
    assert site.links("en", "/a").canonical == "https://preview.example/en/a"
    project.dodo(arguments=", overrides={'build': {'orign': 'x', 'outDir': None}}")
    project.build(code=3).says("with its overrides", "Did you mean 'origin'", "outDir: is missing")


def test_a_preview_folder_inside_the_site_outlives_the_sites_build(project):
    project.routes("en /a").dodo(arguments=", overrides={'build': {'outDir': 'site/preview'}}")
    project.build()
    project.dodo()
    project.build()
    assert "preview/sitemap.xml" in project.files()


def test_findings_can_be_ignored_or_made_errors(project):
    project.routes("en /a.html").html("en/a.html", "en/b.html").doit(code=1)
    project.set({"check.ignore": ["unlisted"]}).doit().says("0 errors, 1 note, 1 ignored")
    (finding,) = project.set({"check.fail": ["empty"]}).findings(code=1)["findings"]
    assert (finding["kind"], finding["severity"]) == ("empty", "error")


def test_why_tells_the_files_from_the_next_build(project):
    project.routes("en /a", "en /b").build()
    project.routes("en /b", "en /c")
    project.tool("why", "/en/a").says("Now: the URL is in site/sitemap-en.xml", "has no such page")
    project.tool("why", "/en/c").says("Now: the URL is in no sitemap", "/en/c is listed.")
    project.routes().tool("why", "/en/a").says("it will be refused", "no page at all")
