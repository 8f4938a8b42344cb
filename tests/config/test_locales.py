"""Several tags, a neutral locale, and locales that share a prefix."""

import pytest

from pagedeck_tasks import Site

from harness import ORIGIN, alternates, page

KEYED = "locale,path,key"
SHARED = {code: {"prefix": ""} for code in ("fr", "en", "de")}


def sets(project):
    """The listed paths, each with its links."""
    return {
        url.removeprefix(ORIGIN): {tag: href.removeprefix(ORIGIN) for tag, href in links.items()}
        for url, links in project.entries().items()
    }


def in_language(tag, head=""):
    return page(head).replace("<html>", f'<html lang="{tag}">')


def test_one_url_under_several_tags(project):
    project.configure({"de": {"hreflang": ["de-DE", "de_at"]}, "ch": {"hreflang": "de-CH"}})
    project.routes("de /a", "ch /a", "de /alone").doit().says("0 errors, 0 notes")
    links = [("de-AT", "/de/a"), ("de-CH", "/ch/a"), ("de-DE", "/de/a")]
    assert list(sets(project)["/ch/a"].items()) == links
    assert sets(project)["/de/alone"] == {}
    project.set({"locales.de.hreflang": "de-DE"}).info("ch").says('from "de-AT, de-DE" to "de-DE"')


@pytest.mark.parametrize("from_html", [False, True])
def test_a_neutral_page_is_its_sets_default(project, from_html):
    locales = {"picker": {"hreflang": "x-default", "prefix": ""}, "en": {}, "de": {}}
    project.configure(locales, xDefault="en", head={})
    project.routes("picker /", "en /", "de /", "en /a.html", "de /a.html")
    names = "index.html", "en/index.html", "de/index.html", "en/a.html", "de/a.html"
    project.html({name: page(body=name) for name in names})
    project.set({"build.routes": None} if from_html else {}).doit().says("0 errors, 0 notes")
    assert (
        sets(project)["/"]
        == sets(project)["/de/"]
        == {"de": "/de/", "en": "/en/", "x-default": "/"}
    )
    assert sets(project)["/de/a.html"]["x-default"] == "/en/a.html"
    site = Site.load(project / "config/pagedeck.toml")
    assert site.links("en", "/").alternates[-1] == ("x-default", f"{ORIGIN}/")


def test_rows_under_a_shared_prefix_are_paired_by_key(project):
    project.configure(SHARED).routes(
        "en /map k", "fr /map?lang=fr k", "de /x", columns=KEYED
    ).doit()
    assert sets(project)["/map"] == {"en": "/map", "fr": "/map?lang=fr"}
    project.tool("why", "/map?lang=fr").says("locale:   fr")
    project.routes("en /map", "fr /map", "de /x")
    assert project.fail().says("'/map' in fr is at the URL of a page of en").failed == {"en", "fr"}


def test_a_built_page_under_a_shared_prefix_finds_its_locale(project):
    own = alternates(de="/by-link.html", **{"x-default": "/by-link.html"})
    project.configure(SHARED, routes=None).html(
        {"by-link.html": in_language("en", own), "by-lang.de.html": in_language("en-GB")}
        # Unless some page says "de", the code in a file's name outranks its `lang`.
        | {"e.html": in_language("de")},
        *("a.de.html", "b-de.html", "c_DE.html", "13.0/de/d.html", "decade.html"),
    ).build()
    found = {code: [url[19:] for url in project.locs(f"sitemap-{code}.xml")] for code in SHARED}
    assert found == {
        "de": [
            "/13.0/de/d.html",
            "/a.de.html",
            "/b-de.html",
            "/by-link.html",
            "/c_DE.html",
            "/e.html",
        ],
        "en": ["/by-lang.de.html"],
        "fr": ["/decade.html"],
    }


def test_paths_that_differ_only_by_the_code_are_paired(project):
    project.configure(SHARED, routes=None).html(
        *("index.html", "index.de.html", "13.0/en/sale.html", "13.0/de/sale.html", "404.de.html")
    ).doit()
    home, sale = (
        {"de": "/index.de.html", "fr": "/"},
        {c: f"/13.0/{c}/sale.html" for c in ("de", "en")},
    )
    assert sets(project) == dict.fromkeys(home.values(), home) | dict.fromkeys(sale.values(), sale)
