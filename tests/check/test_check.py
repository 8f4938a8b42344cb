"""`doit check`: each finding, with its fault planted."""

import gzip
import os
import shutil

import pytest

from harness import NOINDEX, ORIGIN, alternates, canonical, page

EN, DE = f"{ORIGIN}/en/a/", f"{ORIGIN}/de/a/"
LINK = '<xhtml:link rel="alternate" hreflang="{}" href="{}"/>\n'


@pytest.fixture
def site(project):
    project.routes("en /a/", "de /a/", "en /b/").html(
        "en/a/index.html", "de/a/index.html", "en/b/index.html"
    )
    project.build()
    return project


def edit(name, old, new):
    def plant(project):
        text = (project / "site" / name).read_text()
        assert old in text
        project.write(f"site/{name}", text.replace(old, new, 1))

    return plant


def english(old, new):
    return edit("sitemap-en.xml", old, new)


def write(name, content):
    return lambda project: project.write(f"site/{name}", content)


def remove(name):
    return lambda project: (project / "site" / name).unlink()


def head(tags):
    return write("en/a/index.html", page(tags))


def dated(date):
    return english("</loc>", f"</loc><lastmod>{date}</lastmod>")


MANY = "".join(f"<url><loc>{ORIGIN}/{at}</loc></url>" for at in range(50_000))
LONG = "<url><loc>/</loc><!--" + " " * 2**20 + "--></url>"
CHILD = f"<sitemap>\n<loc>{ORIGIN}/sitemap-de.xml</loc>\n</sitemap>\n"

ERRORS = [
    ("missing", remove("sitemap-de.xml"), "site/sitemap-de.xml"),
    ("missing", remove("sitemap.xml"), "site/sitemap.xml"),
    ("malformed", english("</loc>", "&</loc>"), "line 5"),
    ("malformed", english("schemas/sitemap/0.9", "other"), "its root is"),
    ("cut-short", english("</urlset>", ""), "site/sitemap-en.xml"),
    ("cut-short", write("sitemap-en.xml", ""), "after 0 bytes"),
    ("html", write("sitemap-en.xml", page()), "site/sitemap-en.xml"),
    ("doctype", english("<urlset", '<!DOCTYPE urlset [<!ENTITY a "b">]><urlset'), "sitemap-en.xml"),
    ("over-cap", english("<url>", MANY + "<url>"), "over 50,000 entries"),
    (
        "over-cap",
        lambda project: english("<url>", LONG * 50 + "<url>")(project),
        "52,428,800 bytes",
    ),
    ("stale", english("</urlset>\n", "</urlset> "), "other bytes"),
    ("not-in-index", edit("sitemap.xml", CHILD, ""), "sitemap-de.xml"),
    ("nested-index", edit("sitemap.xml", "sitemap-de.xml", "sitemap.xml"), "names itself"),
    (
        "nested-index",
        lambda p: shutil.copy(p / "site/sitemap.xml", p / "site/sitemap-de.xml"),
        "-de",
    ),
    ("foreign-child", edit("sitemap.xml", ORIGIN, "https://example.org"), "example.org"),
    ("manifest", lambda p: p.write(".pagedeck/manifest.toml", "sitemap = 1"), "is damaged"),
    ("unreadable", lambda p: os.truncate(p / "site/en/b/index.html", 2**28), "en/b/index.html"),
    ("bad-loc", english(f"{ORIGIN}/en/b/", "/en/b/"), "/en/b/"),
    ("repeated", english(f"{ORIGIN}/en/b/", DE), "also in site/sitemap-de.xml"),
    ("other-host", english(f"{ORIGIN}/en/b/", "https://example.org/"), "example.org"),
    ("blocked", write("robots.txt", "User-agent: *\nAllow: /en/\nDisallow: /*/b/$"), "/en/b/"),
    ("blocked", write("robots.txt", "\ufeffUser-agent: Googlebot\nDisallow: /de"), DE),
    (
        "blocked",
        write("robots.txt", "User-agent: *\nCrawl-delay: 1\nUser-agent: a\nDisallow: /de"),
        DE,
    ),
    ("bad-lastmod", dated("2020-02-30"), "2020-02-30"),
    ("bad-lastmod", dated("2020-02-03T04:05:06"), EN),
    ("bad-lastmod", dated("2999-01-01"), "2999"),
    (
        "bad-lastmod",
        edit("sitemap.xml", "</loc>", "</loc><lastmod>now</lastmod>"),
        "site/sitemap.xml",
    ),
    ("bad-tag", english('hreflang="de"', 'hreflang="en-UK"'), "en-UK"),
    ("bad-tag", english('hreflang="de"', 'hreflang="EN"'), "twice"),
    ("no-self-link", english(LINK.format("en", EN), ""), EN),
    ("not-returned", english(LINK.format("de", DE), ""), f"{DE} in site/sitemap-de.xml"),
    ("unlisted-link", english(f'href="{DE}"', f'href="{DE}x"'), f"{DE}x"),
    ("unlisted-link", english(f'href="{DE}"', 'href="https://example.org/"'), "example.org"),
    ("unlisted", write("en/new.html", page()), f"{ORIGIN}/en/new.html in site/en/new.html"),
    ("unlisted", write("fr/a.html", page()), "under no locale's prefix"),
    ("no-page", remove("en/b/index.html"), f"{ORIGIN}/en/b/ in site/sitemap-en.xml"),
    ("noindex", head(NOINDEX), f"{EN} in site/en/a/index.html"),
    ("redirect", head('<meta http-equiv="refresh" content="0;url=../b/">'), "/en/b/"),
    ("canonical", head(canonical("/en/b/")), "it names https://example.com/en/b/"),
    ("canonical", head(canonical("/en/a")), EN),
    ("head-conflict", head(alternates(en=EN, DE="/de/")), f"{DE} in the entry"),
]

NOTES = [
    ("head-differs", head(alternates(en=EN, fr="https://example.fr/")), "only the head has fr"),
    ("lost-alternate", head(alternates(en=EN, fr="/fr/")), "but there is no such page"),
    ("empty", lambda p: p.set({"locales.fr": {}}).build(), "site/sitemap-fr.xml"),
    ("unsupported-tag", lambda p: p.set({"locales.de.hreflang": "es-419"}).build(), "es-419"),
    ("other-sitemap", write("en/sitemap.xml.gz", gzip.compress(b"<urlset/>")), "en/sitemap.xml.gz"),
    ("file-blocked", write("robots.txt", "User-agent: *\nDisallow: /*-de.xml"), "sitemap-de.xml"),
    ("canonical-elsewhere", write("en/c.html", page(canonical("http://localhost/"))), "en/c.html"),
    ("home-without-locale", write("index.html", page()), "site/index.html"),
    ("no-manifest", lambda p: shutil.rmtree(p / ".pagedeck"), "manifest.toml"),
]


@pytest.mark.parametrize(("kind", "plant", "named"), ERRORS, ids=[kind for kind, *_ in ERRORS])
def test_error(site, kind, plant, named):
    plant(site)
    before = site.identities()
    result = site.doit("check", code=1).says("not fit to deploy")
    assert named in result.out.split(f"[{kind}]\n")[1].split("\n    ")[0]
    assert result.tasks == ["check"]
    assert site.identities() == before


@pytest.mark.parametrize(("kind", "plant", "named"), NOTES, ids=[kind for kind, *_ in NOTES])
def test_note(site, kind, plant, named):
    plant(site)
    site.doit("check").says(f"[{kind}]", named, "0 errors, 1 note")


def test_a_directory_sitemap_that_lists_urls_outside_its_folder(project):
    project.configure({"en": {"prefix": ""}, "de": {}}, {"pattern": "directory"})
    project.routes("en /a", "de /a").build()
    assert [(f["kind"], f["file"]) for f in project.findings()["findings"]] == [
        ("outside-folder", "site/en/sitemap.xml")
    ]


def test_the_canonical_of_an_excluded_page_does_not_matter(built_site):
    built_site.html("index.html", "de/index.html").set({"build.exclude": ["/src/"]})
    built_site.html({"src/a.html": page(canonical("{{url}}"))})
    built_site.doit().says("0 errors, 0 notes")


def test_a_locale_that_was_never_built(site):
    assert site.set({"locales.fr": {}}).findings()["counts"] == {"not-in-index": 1}


def test_what_is_fine(site):
    site.routes("en /a/", "de /a/", "en /b/", "en /a.pdf", "en /b/?page=2").write(
        "site/en/a.pdf", ""
    )
    site.set(
        {"build.exclude": ["/drafts/"], "build.routing.redirects": [{"from": "/old", "to": "/"}]}
    )
    site.html({"en/a/index.html": page(canonical(".") + alternates(EN="./", de="../../de/a/"))})
    site.html(
        {"de/hidden.html": page(NOINDEX)}, "de/drafts/x.html", "404.html", "old.html", "en/old.html"
    )
    site.write(
        "site/robots.txt", "User-agent: *\nDisallow: /\nAllow: /en\nAllow: /de\nAllow: /*.xml"
    )
    site.doit().says("0 errors, 0 notes")


def test_a_site_without_built_pages_is_checked_by_its_files_alone(project):
    project.routes("en /a", "de /a").html("404.html").doit().says("Checked 2 URLs in 2 sitemaps: 0")


def test_the_example_passes(example):
    example.doit("--continue").says("0 errors, 0 notes")


def test_without_a_sitemap_it_says_so(project):
    project.configure(sitemap=None).doit("check").says("there is no sitemap")


@pytest.mark.fresh_process
def test_it_catches_a_bug_in_the_writer(project):
    project.dodo("from pagedeck_tasks.plan import xml; xml.escape = str")
    assert project.routes("en /q&a").findings("sitemap", "check")["counts"]["malformed"] == 1


@pytest.mark.parametrize("options", [[], ["-n", "2"], ["-n", "2", "-P", "thread"]])
def test_json_is_all_that_stdout_holds(site, options):
    assert site.findings(*options, "sitemap", "check", code=0)["findings"] == []
    remove("en/b/index.html")(site)
    (finding,) = site.findings(*options, "check", code=1)["findings"]
    assert finding == {
        "kind": "no-page",
        "severity": "error",
        "file": "site/sitemap-en.xml",
        "page": f"{ORIGIN}/en/b/",
        "problem": "an entry has no page behind it",
        "detail": None,
        "remedy": "Build the page, or remove its row.",
    }


@pytest.mark.parametrize("options", [[], ["-n", "2"]])
@pytest.mark.parametrize("tasks", [[], ["check", "sitemap"], ["deploy"]])
def test_it_follows_the_build_even_a_failed_one(site, options, tasks):
    ours = "def task_pages(): return {'actions': ['sleep 0.2']}\n"
    ours += "def task_deploy(): return {'actions': None, 'task_dep': ['check', 'sitemap']}"
    site.dodo(ours, ", after=['pages']")
    assert site.doit("check").tasks == ["check"]
    site.routes("en /a/", "de /#")
    ran = site.doit("--continue", *options, *tasks, code=2).tasks
    assert (ran[0], *ran[-2:]) == ("pages", "sitemap:index@example.com", "check")


@pytest.mark.parametrize("number", [9, 1003])
def test_json_gives_every_page_of_a_finding_that_the_terminal_prints_once(project, number):
    project.routes("en /", *(f"de /p{at}" for at in range(number))).build()
    project.write("site/robots.txt", "User-agent: *\nDisallow: /de/")
    for _ in ("read", "cached"):
        verdict = project.findings()
        assert verdict["counts"] == {"blocked": number}
        assert len({each["page"] for each in verdict["findings"]}) == min(number, 1000)
    project.doit("check", code=1).says(f"The same on {number - 1:,} more pages")


def test_a_locale_with_faults_causes_no_other_finding(project):
    project.routes("en /a", "de /a", "de /#").html("en/a.html", "de/a.html")
    (finding,) = project.findings("--continue", "sitemap", "check")["findings"]
    assert (finding["kind"], finding["file"]) == ("out-of-date", "config/routes.csv, line 4")
    assert finding["remedy"].startswith("Remove it")
