"""Which built pages are listed, and with which dates and media."""

import gzip
import json
import unicodedata
from datetime import UTC, datetime

import pytest

from pagedeck_tasks.base.dates import normalize_date
from pagedeck_tasks.base.diagnostics import InputError, InvalidValue
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.sources.html.tags import ReadOptions, read_tags

from harness import ORIGIN, canonical, json_ld, page
from servers import found

NEWS = {"build.sitemap.news": {"name": "News"}, "build.sitemap.images": True}
CDN = "https://cdn.example"


def article(head="", **node):
    now = datetime.now(UTC).isoformat()
    return page(
        head + json_ld({"datePublished": now, "headline": "H", "image": f"{CDN}/a.png"} | node)
    )


@pytest.mark.parametrize("english", ["", "en/"])
def test_a_language_that_the_config_lacks(built_site, english):
    built_site.set({"locales.en.prefix": english})
    built_site.html({f"{english}a.html": page(lang="en"), "de/a.html": page(lang="de")})
    built_site.html(dict.fromkeys(["it/a.html", "it/b.html", "it/404.html"], page(lang="it-IT")))
    result = built_site.doit("--continue", code=1)
    result.says("[unknown-locale]", '[locales.it]\n    hreflang = "it-IT"', "1 error")
    assert built_site.paths() == sorted([f"/{english}a.html", "/de/a.html"])
    built_site.set({"locales.it.hreflang": "it-IT"}).doit()
    assert len(built_site.paths()) == 4


@pytest.mark.parametrize(
    ("name", "lang", "settings"),
    [
        ("it/a.html", "en", {}),
        ("en/a.html", "en-US", {}),
        ("api/a.html", "fr", {}),
        ("it/a.html", "it", {"check.ignore": ["unknown-locale"]}),
    ],
)
def test_a_folder_that_only_looks_like_a_language(built_site, name, lang, settings):
    assert f"/{name}" in built_site.set(settings).html({name: page(lang=lang)}).listed()


@pytest.mark.parametrize(
    ("code", "lang"), [("no", "nb"), ("jp", "ja"), ("cn", "zh-CN"), ("br", "pt-BR"), ("ua", "uk")]
)
def test_a_new_language_under_its_countrys_code(built_site, code, lang):
    built_site.html("a.html", "de/a.html").html({f"{code}/a.html": page(lang=lang)})
    built_site.doit("--continue", code=1).says(f'[locales.{code}]\n    hreflang = "{lang}"')
    assert f"/{code}/a.html" in built_site.set({f"locales.{code}.hreflang": lang}).listed()


def test_a_shell_that_says_it_is_loading(built_site):
    shell = page(body='<div id="root">Loading...</div><script src="/a.js"></script>')
    assert "/200.html" not in built_site.html("index.html").html({"200.html": shell}).listed()


def test_one_translated_home_page_that_names_another_is_noted(built_site):
    home = page(canonical("/"), lang="de", title="Willkommen")
    built_site.html("index.html", "de/a.html").html({"de/index.html": home})
    built_site.doit().says("[doubtful-canonical]", "another language and title", "0 errors")


def test_a_new_language_in_file_names(built_site):
    built_site.set({"locales.de.prefix": ""})
    built_site.html({f"a.{lang}.html": page(lang=lang) for lang in ("en", "de", "it")})
    assert sorted(built_site.listed()) == ["/a.de.html", "/a.en.html"]


@pytest.mark.parametrize(
    ("path", "title", "has_canonical", "is_listed"),
    [
        ("/500/", "Fiat 500 | Cars", True, True),
        ("/500/", "Fiat 500 | Cars", False, False),
        ("/500/", "500 | Cars", True, False),
        ("/500/", "Internal Server Error", True, False),
        ("/404/", "Oh dear", True, False),
        ("/de/not-found/", "Seite nicht gefunden - Autos", True, False),
        ("/offline/", "You are offline", False, False),
        ("/offline/", "No connection", False, False),
        ("/_not-found/", "404: This page could not be found.", False, False),
        ("/errors/503/", "503 Service Unavailable", False, False),
        ("/offline/", "Offline maps", False, True),
        ("/errors/", "Errors | Manual", False, True),
        ("/http/status/404/", "404 Not Found", False, True),
    ],
)
def test_error_pages(built_site, path, title, has_canonical, is_listed):
    text = page(canonical(ORIGIN + path) * has_canonical, title=title)
    assert (
        path in built_site.html("a.html", {f"{path[1:]}index.html": text}).listed()
    ) == is_listed


def test_number_404_of_a_series_is_a_page(built_site):
    texts = {f"{n}/index.html": page(canonical(f"/{n}/"), title=f"Comic {n}") for n in (404, 405)}
    assert sorted(built_site.html(texts).listed()) == ["/404/", "/405/"]


@pytest.mark.parametrize(
    "extra",
    ['<link rel="x" href="y">', "<!-- <h1> -->", "<script>'<li>'</script>", '<i title="<li>">'],
)
def test_no_option_changes_whether_a_stub_is_a_page(extra):
    stub = page(body=f"{extra}<script>location.href = '/b'</script>").encode()
    for options in (ReadOptions(), ReadOptions(images=True), ReadOptions(dates=True, content=True)):
        assert read_tags(stub, options).no_page == "SCRIPT_REDIRECT"


@pytest.mark.parametrize("as_header", [True, False])
@pytest.mark.parametrize(
    ("crawler", "content", "left"),
    [
        ("robots", "noimageindex", "page news"),
        ("googlebot-image", "noindex", "page news"),
        ("googlebot-news", "noindex", "page images"),
        ("bingbot", "noindex", ""),
        ("GPTBot", "noindex", "page images news"),
    ],
)
def test_tags_and_headers_follow_one_rule(built_site, as_header, crawler, content, left):
    built_site.set(NEWS).html(
        {"a.html": article(f'<meta name="{crawler}" content="{content}">' * (not as_header))}
    )
    built_site.html({"_headers": f"/*\n  X-Robots-Tag: {crawler}: {content}\n" * as_header})
    extras = built_site.listed().get("/a.html")
    parts = {
        "page": extras,
        "images": extras and extras.images,
        "news": extras and extras.published,
    }
    assert [name for name, part in parts.items() if part] == left.split()


@pytest.mark.parametrize(
    ("node", "date", "images"),
    [
        ({"dateModified": "2026-03-10T20:00:00&#43;01:00"}, "2026-03-10T19:00:00Z", []),
        (
            {"@type": ["NewsArticle", "Review"], "dateModified": "2020-01-01", "image": "/a"},
            "2020-01-01",
            ["a"],
        ),
        ({"primaryImageOfPage": {"@id": "#b"}}, "", ["b"]),
        ({"@type": "Corporation", "image": "/a"}, "", []),
        ({"@type": ["Place", "https://schema.org/Dentist"], "image": "/a"}, "", []),
        ({"@type": "ProductGroup", "image": "/a"}, "", ["a"]),
    ],
)
def test_structured_data(built_site, node, date, images):
    built_site.set({"build.sitemap.lastmod": "declared", "build.sitemap.images": True})
    text = page(json_ld(node, {"@type": "ImageObject", "@id": "#b", "url": "/b"}))
    extras = built_site.html({"a.html": text}).listed()["/a.html"]
    assert (extras.lastmod, extras.images.split()) == (date, [f"{ORIGIN}/{n}" for n in images])


def test_a_thumbnail_that_is_given_by_its_id(built_site):
    video = {"@type": "VideoObject", "name": "N", "description": "D", "contentUrl": "/v.mp4"}
    nodes = video | {"thumbnail": {"@id": "#t"}}, {"@id": "#t", "contentUrl": "/t.jpg"}
    built_site.set({"build.sitemap.videos": True}).html({"a.html": page(json_ld(*nodes))})
    (listed,) = json.loads(built_site.listed()["/a.html"].videos)
    assert dict(listed)["thumbnail_loc"] == f"{ORIGIN}/t.jpg"


@pytest.mark.parametrize(
    ("text", "date"),
    [
        ("Fri, 03/04/2026 - 20:00", "2026-04-03"),
        ("Wednesday 03/04/2026", "2026-03-04"),
        ("Mon, 03/04/2026 - 20:00", None),
        ("20:00 03/04/2026", None),
        ("20:00 13/04/2026", "2026-04-13"),
    ],
)
def test_a_date_is_never_read_in_a_guessed_order(text, date):
    now = datetime(2027, 1, 1, tzinfo=UTC)
    if date:
        assert normalize_date(text, now) == date
    else:
        with pytest.raises(InvalidValue, match="day first or month first"):
            normalize_date(text, now)


@pytest.mark.parametrize(("number", "dated"), [(18, 19), (19, 1)])
def test_pages_that_nearly_all_declare_one_second(built_site, number, dated):
    def dated_page(date):
        return page(f'<meta property="article:modified_time" content="{date}">')

    built_site.set({"build.sitemap.lastmod": "declared"}).html({"a.html": dated_page("2020-01-01")})
    built_site.html({f"{at}.html": dated_page("2024-05-06T07:08:09Z") for at in range(number)})
    assert ("shallow git clone" in built_site.doit().text) == (dated == 1)
    assert built_site.files()["sitemap-en.xml"].count(b"<lastmod>") == dated


def test_an_image_without_a_file(built_site):
    sources = ["/a.png?v=2", "/gone.png", f"{CDN}/b.png", "/cdn-cgi/image/w=1/a.png", "/to/c.png"]
    body = "".join(f'<img src="{each}">' for each in sources)
    built_site.set({"build.sitemap.images": True})
    built_site.html({"a.html": page(body=body), "_redirects": f"/to/* {CDN}/:splat 200"})
    for expected, note in ((5, "site"), (4, f"{ORIGIN}/a.html")):
        assert found(built_site.findings("sitemap", "check"), "item-left-out") == [note]
        assert built_site.files()["sitemap-en.xml"].count(b"<image:loc>") == expected
        built_site.html({"a.png": ""})


def test_a_decomposed_name_with_a_composed_canonical(built_site):
    name = unicodedata.normalize("NFD", "café")
    built_site.html({f"{name}/index.html": page(canonical("/café/"))})
    built_site.doit(code=1).says("Unicode normalization")
    assert built_site.paths() == ["/cafe%CC%81/"]


def test_a_page_that_unpacks_past_the_limit(built_site, monkeypatch):
    monkeypatch.setattr(limits, "PAGE_BYTES", limits.MIB)
    built_site.html({"a.html": gzip.compress(page(body=" " * limits.MIB).encode())})
    with pytest.raises(InputError, match=r"a\.html, unpacked: is over the limit of 1 MiB"):
        built_site.listed()


@pytest.mark.parametrize("kept", [5, 40, -3])
def test_a_page_in_gzip_that_is_cut_short_is_a_finding(built_site, kept):
    packed = gzip.compress(page().encode())
    built_site.html({"a.html": packed, "de/b.html": packed[:kept]})
    built_site.doit("--continue", code=1).says("[cut-short]", "site/de/b.html", "1 error")
    assert built_site.paths() == ["/a.html"]
    built_site.set({"build.exclude": ["/b.html"]}).doit().says("0 errors")


def test_the_largest_entry_passes_the_check(built_site):
    body = "".join(f'<img src="{CDN}/{at}?{"&" * 2000}">' for at in range(1000))
    built_site.set({"build.sitemap.images": True}).html({"a.html": page(body=body)}).doit()
    assert len(built_site.files()["sitemap-en.xml"]) > 10_000_000
