"""What a first build writes."""

import os
import random
import tomllib

import pytest
from blake3 import blake3

from harness import ORIGIN, pages

THREE = {"en": {}, "fr": {"fallback": "en"}, "de": {"domain": "example.de"}}


def test_exact_bytes(project):
    routing = {"notFound": [{"locale": "en", "path": "/404"}]}
    project.configure(THREE, xDefault="en", routing=routing)
    project.routes("en /404", "en /plans", "de /plans").build()
    files = project.files()
    assert sorted(files) == [
        "example.de/sitemap-de.xml",
        "example.de/sitemap.xml",
        "sitemap-en.xml",
        "sitemap-fr.xml",
        "sitemap.xml",
    ]
    assert files["sitemap-en.xml"].decode().splitlines(keepends=True) == [
        '<?xml version="1.0" encoding="UTF-8"?>\n',
        "<!-- pagedeck-tasks sitemap-en.xml -->\n",
        '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
        ' xmlns:xhtml="http://www.w3.org/1999/xhtml">\n',
        "<url>\n",
        "<loc>https://example.com/en/plans</loc>\n",
        '<xhtml:link rel="alternate" hreflang="de" href="https://example.de/plans"/>\n',
        '<xhtml:link rel="alternate" hreflang="en" href="https://example.com/en/plans"/>\n',
        '<xhtml:link rel="alternate" hreflang="fr" href="https://example.com/fr/plans"/>\n',
        '<xhtml:link rel="alternate" hreflang="x-default" href="https://example.com/en/plans"/>\n',
        "</url>\n",
        "</urlset>\n",
    ]
    assert project.locs("example.de/sitemap.xml") == ["https://example.de/sitemap-de.xml"]
    assert project.locs("sitemap.xml") == [f"{ORIGIN}/sitemap-en.xml", f"{ORIGIN}/sitemap-fr.xml"]


def test_paths_are_encoded_escaped_and_sorted(project):
    project.configure(["en"], base="/r&d")
    project.routes(
        ("en", "/café menu"), "en /q&a", "en /q", "en /q-a", "en /q'a", 'en /<">'
    ).build()
    assert b"<loc>https://example.com/r&amp;d/q&amp;a</loc>" in project.files()["sitemap-en.xml"]
    tails = ["/%3C%22%3E", "/caf%C3%A9%20menu", "/q", "/q&a", "/q'a", "/q-a"]
    assert project.locs("sitemap-en.xml") == [f"{ORIGIN}/r&d{tail}" for tail in tails]


def test_unprefixed_locale_and_page_without_translation(project):
    project.configure({"en": {"prefix": ""}, "sv": {}})
    project.routes("en /help", "sv /help", "en /topics/").build()
    links = {"en": f"{ORIGIN}/help", "sv": f"{ORIGIN}/sv/help"}
    assert project.entries() == {links["en"]: links, links["sv"]: links, f"{ORIGIN}/topics/": {}}


def test_each_set_has_its_own_default_if_it_has_that_locale(project):
    project.configure(["en", "de", "fr"], xDefault="en")
    project.routes("en /a", "de /a", "en /b", "de /b", "de /c", "fr /c", "en /d").build()
    entries = project.entries()
    defaults = {path: entries[ORIGIN + path].get("x-default") for path in project.paths()}
    assert {path: url.removeprefix(ORIGIN) for path, url in defaults.items() if url} == {
        "/de/a": "/en/a",
        "/en/a": "/en/a",
        "/de/b": "/en/b",
        "/en/b": "/en/b",
    }


@pytest.mark.parametrize(
    "keys",
    [("prices", "prices"), ("caf\u00e9", "cafe\u0301"), ("", "/prices"), ("", "/x/../pric%65s")],
)
def test_a_key_pairs_translated_slugs(project, keys):
    rows = ("en", "/prices", keys[0]), ("de", "/preise", keys[1])
    project.routes(*rows, columns="locale,path,key").build()
    links = {"de": f"{ORIGIN}/de/preise", "en": f"{ORIGIN}/en/prices"}
    assert project.entries() == dict.fromkeys(links.values(), links)


def test_base_is_in_every_url_and_in_no_folder(project):
    project.configure(base="/manual").routes("en /a").build()
    assert project.locs("sitemap.xml") == [f"{ORIGIN}/manual/sitemap-{c}.xml" for c in ("de", "en")]
    assert project.paths() == ["/manual/en/a"]
    assert sorted(project.files()) == ["sitemap-de.xml", "sitemap-en.xml", "sitemap.xml"]


def test_a_lone_locale_in_a_directory(project):
    project.configure(["en"], {"pattern": "directory"}).routes("en /a").build()
    assert project.locs("sitemap.xml") == [f"{ORIGIN}/en/sitemap.xml"]
    assert project.paths() == ["/a"]


def test_row_order_does_not_matter(project):
    rows = pages("en de", 40)
    project.configure(sitemap={"maxUrls": 9}).routes(*rows).build()
    random.Random(1).shuffle(rows)
    project.routes(*rows).assert_as_first_build()


def test_a_locale_without_pages_has_an_empty_file(project):
    project.routes("en /a").build()
    assert len(project.xml("sitemap-de.xml")) == 0
    assert "sitemap-de.xml" in project.children()


@pytest.mark.parametrize(
    ("rule", "base", "expected"),
    [
        (None, None, ["/", "/a", "/a.pdf", "/b/", "/de/", "/s?q=1", "/v1.2"]),
        ("always", None, ["/", "/a.pdf", "/a/", "/b/", "/de/", "/s/?q=1", "/v1.2/"]),
        ("never", None, ["/", "/a", "/a.pdf", "/b", "/de", "/s?q=1", "/v1.2"]),
        ("never", "/m", ["/m", "/m/a", "/m/a.pdf", "/m/b", "/m/de", "/m/s?q=1", "/m/v1.2"]),
    ],
)
def test_trailing_slash(project, rule, base, expected):
    project.configure({"en": {"prefix": ""}, "de": {}}, trailingSlash=rule, base=base)
    project.routes("en /", "de /", "en /a", "en /b/", "en /a.pdf", "en /v1.2", "en /s?q=1").build()
    assert project.paths() == expected
    assert len(project.entries()[ORIGIN + expected[0]]) == 2


def test_fallback_takes_the_nearest_page_and_an_own_page_wins(project):
    project.configure({"en": {}, "pt": {"fallback": "en"}, "pt_BR": {"fallback": "pt"}})
    project.routes(
        *("en /prices p", "pt /precos p", "en /about", "en /gift g", "pt_BR /gift other"),
        columns="locale,path,key",
    ).build()
    entries = project.entries()
    assert [p for p in project.paths() if "BR" in p] == [
        "/pt_BR/about",
        "/pt_BR/gift",
        "/pt_BR/precos",
    ]
    assert list(entries[f"{ORIGIN}/pt_BR/precos"]) == ["en", "pt", "pt-BR"]
    assert entries[f"{ORIGIN}/pt_BR/gift"] == {}


def test_what_is_no_page_is_in_no_entry_no_link_and_no_copy(project):
    routing = {
        "notFound": [{"locale": "en", "path": "/404"}],
        "experiments": [{"locale": "en", "path": "/plans", "arms": ["/plans-b"]}],
        "redirects": [{"from": "/old", "to": "/plans"}, {"from": "/a", "to": "/", "locale": "de"}],
    }
    project.configure({"en": {}, "de": {"fallback": "en"}}, routing=routing)
    project.set({"build.exclude": ["/drafts/", "!/drafts/done", "café*", "/%5Bid%5D", "/"]})
    project.routes(
        *("en /404", "en /plans", "en /plans-b", "en /old", "de /old", "en /a", "en /secret yes"),
        *("en /b", "de /b 1", "de /drafts/x", "de /x/café-2", "en /[id]", "en /i", "en /"),
        columns="locale,path,noindex",
    ).build()
    assert project.paths() == ["/de/i", "/de/plans", "/en/a", "/en/b", "/en/i", "/en/plans"]
    assert project.entries()[f"{ORIGIN}/en/a"] == project.entries()[f"{ORIGIN}/en/b"] == {}


def test_domains_keep_the_origins_scheme_and_port(project):
    locales = {
        "en": {"domain": "EXAMPLE.com"},
        "de": {"domain": "Bücher.example", "dir": "site/books"},
        "de-at": {"domain": "bücher.example"},
    }
    project.configure(locales, origin="http://example.com:8080/")
    result = project.routes("en /a", "de /a", "de_AT /a").build()
    assert "sitemap:index@xn--bcher-kva.example" in result.tasks
    assert project.entries()["http://example.com:8080/a"] == {
        "de": "http://xn--bcher-kva.example:8080/de/a",
        "de-AT": "http://xn--bcher-kva.example:8080/de-at/a",
        "en": "http://example.com:8080/a",
    }
    assert len(project.entries("books/sitemap.xml")) == 2


def test_manifest_has_a_row_for_each_child(project):
    project.configure(THREE).routes("en /a", "en /b", "de /a").build()
    rows = tomllib.loads((project / ".pagedeck/manifest.toml").read_text())["sitemap"]
    content = (project / "site/example.de/sitemap-de.xml").read_bytes()
    assert [row["entries"] for row in rows] == [2, 2, 1]
    assert rows[2] == {
        "url": "https://example.de/sitemap-de.xml",
        "file": "site/example.de/sitemap-de.xml",
        "locale": "de",
        "entries": 1,
        "bytes": len(content),
        "blake3": blake3(content).hexdigest(),
    }


@pytest.mark.fresh_process
def test_a_web_server_can_read_the_files_whatever_the_umask(project):
    project.configure(sitemap={"pattern": "directory"}).routes("en /a")
    project.build(preexec_fn=lambda: os.umask(0o077))
    for path in (project / "site").rglob("*"):
        assert path.stat().st_mode & 0o777 == (0o755 if path.is_dir() else 0o644)


def test_without_the_sitemap_table_there_is_no_sitemap(project):
    project.configure(THREE).routes("en /a", "de /a").build()
    project.write("site/feed.xml", "<rss/>")
    project.configure(["en"], sitemap=None).build().says("there is no sitemap")
    assert list(project.files()) == ["feed.xml"]
    assert (project / ".pagedeck/manifest.toml").read_text() == ""


def test_exclude_sees_through_a_query(project):
    project.configure(["en"], exclude=["/s", "*.pdf", "*page=*"])
    project.routes("en /s?q=1", "en /a.pdf?v=1", "en /a?page=2", "en /a?b").build()
    assert project.paths() == ["/a?b"]
