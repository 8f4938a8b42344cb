"""Pages from built HTML."""

import gzip
import os
import time

import pytest

from harness import NOINDEX, ORIGIN, alternates, canonical, page


def listed(project, *files):
    project.html(*files).doit()
    return project.paths()


def test_file_names(built_site):
    names = "index.html", "team/index.html", "genindex.html", "100%25.html", "a b#?.htm", "é/x.html"
    ignored = ".git/a.html", "._index.html", "style.css", "page.html.bak"
    assert listed(built_site, *names, *ignored) == [
        *("/", "/%C3%A9/x.html", "/100%2525.html", "/a%20b%23%3F.htm", "/genindex.html", "/team/")
    ]


def test_a_prefix_is_whole_folders(project):
    project.configure({"en": {}, "de": {"prefix": ""}, "pt": {"prefix": "/en/pt"}}, routes=None)
    project.html("enterprise/index.html", "en/a.html", "en/pt/b.html").doit()
    assert project.locs("sitemap-de.xml") == [f"{ORIGIN}/enterprise/"]
    assert project.locs("sitemap-en.xml") == [f"{ORIGIN}/en/a.html"]
    assert project.locs("sitemap-pt.xml") == [f"{ORIGIN}/en/pt/b.html"]


@pytest.mark.parametrize(
    ("rule", "head", "home"),
    [
        (None, "", "/de.html"),
        (None, canonical("/de"), "/de"),
        (None, canonical("/de/"), "/de/"),
        ("never", "", "/de"),
    ],
)
def test_a_file_named_for_the_prefix_is_that_locales_home(built_site, rule, head, home):
    built_site.set({"build.trailingSlash": rule}).html("index.html", {"de.html": page(head)}).doit()
    assert built_site.entries()[f"{ORIGIN}/"] == {"de": ORIGIN + home, "en": f"{ORIGIN}/"}


@pytest.mark.parametrize(
    ("name", "href", "path"),
    [
        ("about/index.html", f"{ORIGIN}/about", "/about"),
        ("about/index.html", "index.html", "/about/index.html"),
        ("about/index.html", "HTTPS://Example.COM:443/about/#top", "/about/"),
        ("a.html", "//example.com/a", "/a"),
        ("über.html", f"{ORIGIN}/über.html", "/%C3%BCber.html"),
        ("c++/index.html", "/c&#43;&#43;/", "/c++/"),
        ("c++/index.html", "/c%2b%2b/", "/c%2B%2B/"),
        ("a.html", "file:///build/b.html", "/a.html"),
        ("a.html", "http://[", "/a.html"),
    ],
)
def test_a_canonical_may_respell_the_url(built_site, name, href, path):
    assert listed(built_site, {name: page(canonical(href))}) == [path]


REFRESH = '<meta http-equiv="refresh" content="{}">'

NO_PAGES = {
    "robots.html": page('<META NAME="Robots" CONTENT="NoIndex, follow">'),
    "none.html": page("<meta name=robots content=none>"),
    "second.html": page(f'<meta name="robots" content="follow">{NOINDEX}'),
    "in-body.html": page(body=NOINDEX),
    "late.html": page(f'<script>"</head><body>"</script><!-- </head> -->{NOINDEX}'),
    "between.html": page().replace("</head>", f"</head>{canonical('/new/')}"),
    "pixel.html": page(f"<noscript><img src=x></noscript>{canonical('/new/')}"),
    "mixed-case.html": page(body="<Meta name=robots content=noindex>"),
    "packed.html": gzip.compress(page(NOINDEX).encode()),
    "members.html": b"".join(map(gzip.compress, [b"<html><title>T</title>", NOINDEX.encode()])),
    "stub.html": REFRESH.format("0; url=/new/"),
    "slow.html": "<!doctype html><title>Moved</title>" + REFRESH.format("2;URL='new/'"),
    "bare.html": page(REFRESH.format("5,https://example.org/")),
    "scripted.html": page(
        f"<noscript>{REFRESH.format('0;url=/new/')}</noscript><script>location='/new/'</script>"
    ),
    "print/a.html": page(canonical("/new/")),
    "based.html": page('<base href="/new/">' + canonical("./")),
    "query.html": page(canonical("?page=1")),
    "404.html": page(),
    **dict.fromkeys(
        ["500.html", "de/50x.html", "1.0/404.html", "docs/v2/fr/404/index.html"], page()
    ),
    "google-only.html": page('<meta name="googlebot" content="noindex">'),
    "expired.html": page(
        '<meta name="robots" content="unavailable_after: 25 Jun 2010 15:00:00 PST">'
    ),
    "empty.html": "",
    "blank.html": "<!doctype html><html><body><div></div><script src=a.js></script>",
    "partial.html": "<nav><ul><li><a href=/>Home</a></ul><svg><title>Icon</title></svg></nav>",
    "child.html": '{% extends "base.html" %}{% block a %}<title>A</title><h1>A</h1>{% endblock %}',
    "layout.html": page(body="<h1>Shop</h1>{% block main %}{% endblock %}"),
    "mustache.html": page(body="<h1>A</h1>").replace("Title", "{{ page.title | escape }} | Shop"),
    "ejs.html": page().replace("Title", "<%= title %>"),
    "next.html": page(body="<script src=a.js></script>").replace(
        "<html", '<html id="__next_error__"'
    ),
    "jump.html": page("<script>window.location.replace('/new/')</script>", ""),
    "de/404/index.html": page(),
    "google0123456789abcdef.html": "google-site-verification: google0123456789abcdef.html",
    "yandex_0123456789abcdef.html": page(),
}
PAGES = {
    "new/index.html": page(),
    "rooms/404/index.html": page(),
    "google.html": page('<meta name="robots" content="max-image-preview: none, index">'),
    "live.html": page(REFRESH.format("30")),
    "self.html": page(REFRESH.format("30; url=self.html")),
    "quoted.html": page(f"<!-- {NOINDEX} -->", f"<script>'{NOINDEX}'</script>"),
    "app.html": page(f"<noscript>{REFRESH.format('0;url=/nojs.html')}</noscript>"),
    "template.html": page(body=f"<template>{NOINDEX}</template>"),
    "status/404.html": page(title="404 Not Found"),
    "expiring.html": page('<meta name="robots" content="unavailable_after: 2999-01-01">'),
    "untitled.html": "<!doctype html><p>Text",
    "tool.html": page(
        "<script>if (!ok) location.href = '/'</script>",
        "<div id=app></div><script src=a.js></script>",
        "An application",
    ),
    "picker.html": page("<script>location.href = '/de/'</script>", "<a href=/de/>Deutsch</a>"),
    "tutorial.html": page(body="<h1>Loops</h1><pre>{% for a in b %}{% endfor %}</pre>").replace(
        "Title", "On {{ braces }}"
    ),
    "after-an-image.html": page(f"<img src=x>{canonical('/new/')}"),
    "cut.html": page().replace("</body></html>", "<meta"),
    "inert.html": page(f"<template>{canonical('/new/')}</template>"),
    "mobile.html": page('<link rel="canonical" media="print" href="/new/">'),
    "versioned.html": page('<link rel="canonical" hreflang="de" href="/new/">'),
    "no-target.html": page(REFRESH.format("0;url=javascript:void(0)")),
    "no-scripts.html": page(f"<noscript>{REFRESH.format('0;url=/')}</noscript>", "<a href=/>a</a>"),
}


def test_what_is_a_page(built_site):
    expected = sorted(f"/{name.removesuffix('index.html')}" for name in PAGES)
    assert listed(built_site, NO_PAGES, PAGES) == expected


def test_a_noindex_page_is_no_alternate(built_site):
    links = alternates(en="/a.html", de="/de/a.html")
    built_site.html({"a.html": page(links), "de/a.html": page(links + NOINDEX)}).doit()
    assert built_site.entries() == {f"{ORIGIN}/a.html": {}}


def test_rules_name_pages_in_any_spelling(built_site):
    routing = {
        "notFound": [{"locale": "en", "path": "/404"}, {"locale": "en", "path": "/lost"}],
        "experiments": [{"locale": "en", "path": "/a", "arms": ["/b"]}],
        "redirects": [{"from": "/old", "to": "/a"}, {"from": "/c", "to": "/c/"}],
    }
    built_site.set({"build.routing": routing, "build.exclude": ["drafts/"]})
    files = "404.html", "lost/index.html", "a.html", "b.html", "de/old.html", "c/index.html"
    assert listed(built_site, *files, "de/drafts/index.html") == ["/a.html", "/c/"]


def test_two_files_for_one_url_are_one_entry(built_site):
    twins = dict.fromkeys(["a.html", "a/index.html"], page(canonical("/a")))
    assert listed(built_site, twins, "index.html", "index.htm") == ["/", "/a"]


def test_returned_links_pair_slugs_and_take_precedence(built_site):
    built_site.set({"locales.fr": {}}).html(
        {
            "gift.html": page(alternates(de="de/geschenk.html")),
            "de/geschenk.html": page(alternates(EN="../gift.html", fr="/fr/")),
            "about.html": page(alternates(de="/de/")),
        },
        *("de/gift.html", "fr/gift.html", "de/index.html", "fr/index.html"),
    ).build()
    sets = {
        url.removeprefix(ORIGIN): " ".join(links) for url, links in built_site.entries().items()
    }
    assert sets == {
        **dict.fromkeys(["/gift.html", "/de/geschenk.html", "/fr/gift.html"], "de en fr"),
        **dict.fromkeys(["/de/", "/fr/"], "de fr"),
        **dict.fromkeys(["/about.html", "/de/gift.html"], ""),
    }


def test_linked_sets_that_share_a_path_stay_apart(project):
    project.configure(["en", "es", "fr", "de"], routes=None)
    for one, other in (("en/chat", "es/charla"), ("fr/chat", "de/katze")):
        links = alternates(**{one[:2]: f"/{one}.html", other[:2]: f"/{other}.html"})
        project.html({f"{one}.html": page(links), f"{other}.html": page(links)})
    project.doit()
    assert [len(links) for links in project.entries().values()] == [2] * 4


def test_pairing_across_hosts_and_other_trees_are_skipped(project):
    project.configure({"en": {}, "de": {"domain": "example.de"}}, routes=None, base="/m")
    links = {"de": "https://example.de/m/b.html", "en": f"{ORIGIN}/m/a.html"}
    project.html(dict.fromkeys(["a.html", "example.de/b.html"], page(alternates(**links)))).doit()
    assert project.entries() == {links["en"]: links}


@pytest.mark.parametrize(
    ("declaration", "encoding"),
    [
        ('<meta charset="euc-kr">', "euc-kr"),
        ('<META http-equiv="Content-Type" content="text/html; charset=EUC-KR">', "euc-kr"),
        ("", "utf-8"),
        ("", "utf-8-sig"),
        ("", "utf-16"),
    ],
)
def test_encodings(built_site, declaration, encoding):
    text = page(declaration + canonical("/한글"))
    assert listed(built_site, {"한글.html": text.encode(encoding)}) == ["/%ED%95%9C%EA%B8%80"]


def test_a_name_that_is_not_utf8(built_site):
    assert listed(built_site, os.fsdecode(b"caf\xe9.html")) == ["/caf%E9.html"]
    built_site.doit("report")


@pytest.mark.fresh_process
def test_a_console_and_file_system_in_ascii(built_site):
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    built_site.html({"é.html": page(canonical("/é"))}).doit(env=ascii_only)
    assert built_site.paths() == ["/%C3%A9"]
    built_site.set({"build.exclude": ["é"]}).build("shrink=yes", env=ascii_only)
    built_site.info("en", env=ascii_only).says("added \\xe9")


def test_links_on_disk(built_site):
    built_site.html("a.html").write("elsewhere/b.html", page())
    targets = {"copy.html": "a.html", "gone.html": "nothing", "loop.html": "loop.html", "up": "."}
    for name, target in (targets | {"de": "../elsewhere"}).items():
        (built_site / "site" / name).symlink_to(target)
    os.mkfifo(built_site / "site/pipe.html")
    assert listed(built_site) == ["/a.html", "/copy.html", "/de/b.html"]


@pytest.mark.parametrize(
    ("href", "cause"),
    [
        ("http://localhost:1313/de/a.html", "`build.origin`"),
        ("/docs/de/a.html", "`build.base`"),
        ("/a.html", "copies"),
    ],
)
def test_canonicals_that_all_lead_away(built_site, href, cause):
    result = built_site.html("a.html", "de/404.html", {"de/a.html": page(canonical(href))}).fail()
    assert result.says("site/de/a.html", "every page of de", cause).failed == {"de"}
    assert "sitemap-de.xml" not in built_site.files()


def test_no_html_is_a_fault(built_site):
    built_site.fail().says("site: holds no HTML")
    built_site.set({"locales.en.prefix": "/en"}).html("a.html").fail().says("any locale's prefix")


def test_only_a_change_of_routes_runs_a_locale(built_site):
    assert listed(built_site, "a.html", "b.html", "de/a.html") == [
        "/a.html",
        "/b.html",
        "/de/a.html",
    ]
    before = built_site.identities()["sitemap-en.xml"]
    assert built_site.html({"b.html": page(body="Other text")}).build().ran == set()
    for path in (built_site / "site").rglob("*.html"):
        path.touch()
    assert built_site.build().ran == set()
    assert built_site.identities()["sitemap-en.xml"] == before
    assert len(built_site.paths()) == 3

    built_site.html({"b.html": page(NOINDEX)})
    built_site.info("en").says("1 page removed in locale en: /b.html (now marked noindex)")
    assert built_site.build().ran == {"en"}
    (built_site / "site/de/a.html").unlink()
    assert built_site.build().ran == {"en", "de"}


def test_a_page_edited_with_size_and_mtime_kept_is_read_again(built_site):
    path = built_site.write("site/a.html", page(NOINDEX.replace("noindex", "index  ")))
    built_site.html("b.html").build()
    before = path.stat()
    path.write_text(page(NOINDEX))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert listed(built_site) == ["/b.html"]


def test_pages_dated_in_the_future_are_no_trouble(built_site):
    os.utime(built_site.write("site/a.html", page()), (time.time() + 1e6,) * 2)
    assert listed(built_site) == ["/a.html"]


@pytest.mark.fresh_process
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_large_site_is_read_by_several_processes(built_site, method):
    built_site.dodo(f"import multiprocessing as m; m.set_start_method({method!r}, force=True)")
    built_site.html({f"p{at}.html": page(NOINDEX * (at % 2)) for at in range(1500)})
    built_site.doit("-n", "2")
    assert built_site.paths() == sorted(f"/p{at}.html" for at in range(0, 1500, 2))


def test_a_linked_folder_lists_the_pages_whose_canonical_names_it(built_site):
    built_site.set({"build.head": {}}).html(
        "2.0/b.html", {"2.0/a.html": page(canonical("/latest/a"))}
    )
    (built_site / "site/latest").symlink_to("2.0")
    (built_site / "site/2.0/again").symlink_to("../latest")
    assert listed(built_site) == ["/2.0/b.html", "/latest/a"]
    assert f"{ORIGIN}/2.0/b.html" in (built_site / "site/2.0/b.html").read_text()


@pytest.mark.parametrize(
    ("slash", "paths"),
    [
        (None, ["/", "/a", "/de", "/de/a/"]),
        ("never", ["/", "/a", "/de", "/de/a"]),
        ("always", ["/", "/a/", "/de/", "/de/a/"]),
    ],
)
def test_clean_urls(built_site, slash, paths):
    built_site.set({"build.cleanUrls": True, "build.trailingSlash": slash, "build.head": {}})
    assert (
        listed(built_site, "index.html", "a.html", "de.html", "de/a/index.html", "404.html")
        == paths
    )
    assert all(len(links) == 2 for links in built_site.entries().values())
    assert f'canonical" href="{ORIGIN}{paths[2]}"'.encode() in built_site.files()["de.html"]


def test_the_build_asks_when_the_home_page_links_without_the_ending(built_site):
    built_site.html("a.html", {"index.html": page(body='<a href="/a?x#y">A</a>')})
    built_site.fail().says("build.cleanUrls: is not set", f"links to {ORIGIN}/a,")
    assert listed(built_site.set({"build.cleanUrls": False})) == ["/", "/a.html"]
    built_site.set({"build.cleanUrls": None})
    assert listed(built_site, {"a.html": page(canonical("/a"))}) == ["/", "/a"]


def test_of_a_repeated_tag_the_link_to_the_same_path_counts(built_site):
    links = "".join(alternates(en=f"/{name}", de=f"/de/{name}") for name in ("1.html", "b.html"))
    built_site.html(dict.fromkeys(["b.html", "de/b.html", "de/1.html"], page(links)))
    built_site.doit().says("[head-repeats]", f"en is {ORIGIN}/1.html, but there is no such page")
    assert built_site.entries()[f"{ORIGIN}/b.html"]["de"] == f"{ORIGIN}/de/b.html"


@pytest.mark.fresh_process
def test_a_page_leaves_the_sitemap_when_it_expires(built_site):
    expiring = page('<meta name="robots" content="unavailable_after: 2990-01-01">')
    assert listed(built_site, "a.html", {"b.html": expiring}) == ["/a.html", "/b.html"]
    built_site.dodo("from pagedeck_tasks.base import dates; dates.present = lambda: '2999'")
    assert listed(built_site) == ["/a.html"]
