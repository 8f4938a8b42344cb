"""A page that its host redirects, or serves with a noindex header, is left out."""

import json
import shutil

import pytest

from harness import ORIGIN, data, page

PATHS = {"/a/", "/a/b/", "/de/a/", "/news/", "/caf%C3%A9/"}
NOINDEX = "\n  X-Robots-Tag: noindex\n"


@pytest.fixture
def site(built_site):
    names = ("a", "a/b", "de/a", "news", "café")
    return built_site.html({f"{name}/index.html": page(body=name) for name in names})


def left_out(site, hosting, files):
    for name, text in files.items():
        site.write(name, text)
    return sorted(PATHS - site.set({"build.hosting": hosting}).listed().keys())


@pytest.mark.parametrize(
    ("lines", "unset", "netlify", "cloudflare"),
    [
        ("/a/ /x 301", [], [], ["/a/"]),
        ("\ufeff# old\r\n/a /x 301!  # moved\r\n", ["/a/"], ["/a/"], []),
        ("/a /x", [], [], []),
        ("/news/* /x/:splat 302!", ["/news/"], ["/news/"], []),
        ("/a/* /x/:splat", [], [], ["/a/", "/a/b/"]),
        ("/:lang/a/ /x 301!\n/:lang/a/ /x", ["/de/a/"], ["/de/a/"], ["/de/a/"]),
        ("/a/b/ /a/b/ 200\n/a/* /x 301!\n/a/* /x", ["/a/"], ["/a/"], ["/a/"]),
        ("/* /404/ 404", [], [], []),
        ("/café /404/ 404!", ["/caf%C3%A9/"], ["/caf%C3%A9/"], []),
        ("/a/ /x 302! Country=de\n/news/ id=:id /x 301!", [], [], []),
        ("https://old.example/* /x 301!\nhttp://example.com/* /x 301!", [], [], []),
        (f"{ORIGIN}/news/ /x 301!\n/a /a/ 301!", ["/news/"], ["/news/"], []),
    ],
)
def test_redirects(site, lines, unset, netlify, cloudflare):
    for hosting, expected in ((None, unset), ("netlify", netlify), ("cloudflare", cloudflare)):
        assert left_out(site, hosting, {"site/_redirects": lines}) == expected, hosting


@pytest.mark.parametrize(
    ("hosting", "lines", "expected"),
    [
        (None, f"/a/*{NOINDEX}", ["/a/", "/a/b/"]),
        (None, f"https://:project.pages.dev/*{NOINDEX}", []),
        ("netlify", f"/news{NOINDEX}/*\n  X-Robots-Tag: GPTBot: noindex\n", ["/news/"]),
        ("cloudflare", f"/a/*{NOINDEX}/a/b/\n  ! X-Robots-Tag\n", ["/a/"]),
        ("cloudflare", f"{ORIGIN}/news/{NOINDEX}", ["/news/"]),
    ],
)
def test_headers(site, hosting, lines, expected):
    assert left_out(site, hosting, {"site/_headers": lines}) == expected


NETLIFY_TOML = """
[[redirects]]
from = "/a/*"
to = "/x"
force = true

[[redirects]]
from = "/de/*"
to = "/x"
force = true
conditions = {Language = ["fr"]}

[[headers]]
for = "/news/*"
values = {X-Robots-Tag = "none"}
"""


def test_netlify_toml_comes_after_the_redirects_file(site):
    files = {"netlify.toml": NETLIFY_TOML, "site/_redirects": "/a/b/ /y 200"}
    assert left_out(site, None, files) == []
    assert left_out(site, "netlify", files) == ["/a/", "/news/"]
    site.tool("why", "/a/").says("redirected by the host (netlify.toml, line 3)")
    site.tool("why", "/news/").says("noindex header (netlify.toml, line 14)")


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"source": "/a"}, []),
        ({"source": "/a/"}, ["/a/"]),
        ({"source": "/a/:rest*/"}, ["/a/", "/a/b/"]),
        ({"source": "/a/:rest+/"}, ["/a/b/"]),
        ({"source": "/:lang(de|fr)/(.*)"}, ["/de/a/"]),
        ({"source": "/(news|a/b|a)/"}, ["/a/", "/a/b/", "/news/"]),
        ({"source": "/:lang(de|fr)?/a/"}, ["/a/", "/de/a/"]),
        ({"source": "{/(de|fr)}?/a/"}, ["/a/", "/de/a/"]),
        ({"source": "/((?!a|de|caf).*)"}, ["/news/"]),
        ({"source": "/café{/}?"}, ["/caf%C3%A9/"]),
        ({"source": "/(.*)", "has": [{"type": "host", "value": "old.example"}]}, []),
    ],
)
def test_vercel(site, rule, expected):
    # With many rules, only those that an index selects are tried.
    others = [{"source": f"/(old{at}|gone{at})", "destination": "/x"} for at in range(9)]
    redirects = {"redirects": [rule | {"destination": "/x"}, *others]}
    headers = {"headers": [rule | {"headers": [{"key": "x-robots-tag", "value": "noindex"}]}]}
    for values in (redirects, headers):
        assert left_out(site, "vercel", {"vercel.json": json.dumps(values)}) == expected


@pytest.mark.parametrize(
    ("hosting", "vercel", "paths"),
    [
        ("netlify", {}, ["/a.html", "/dir/"]),
        ("cloudflare", {}, ["/a", "/dir/"]),
        ("vercel", {"cleanUrls": True, "trailingSlash": True}, ["/a/", "/dir/"]),
        ("vercel", {"trailingSlash": False}, ["/a.html", "/dir"]),
    ],
)
def test_the_hosts_own_spelling(built_site, hosting, vercel, paths):
    built_site.write("vercel.json", json.dumps(vercel))
    built_site.html("a.html", "dir/index.html").set({"build.hosting": hosting})
    assert sorted(built_site.listed()) == paths


def test_on_netlify_a_row_without_a_file_yields_to_an_unforced_redirect(project):
    project.configure(["en"], hosting="netlify").routes("en /a", "en /b")
    project.html({"_redirects": "/a /b\n/* /404 404"}).build()
    assert project.paths() == ["/b"]
    project.html("a.html").build()
    assert project.paths() == ["/a", "/b"]


@pytest.mark.parametrize(
    ("hosting", "name", "text", "message"),
    [
        ("vercel", "vercel.json", '{"redirects": [', "vercel.json: is not valid JSON"),
        ("vercel", "vercel.json", '{"redirects": [{}]}', "each have a `source`"),
        ("vercel", "vercel.json", '{"redirects": [{"source": "/(*)"}]}', "line 1: '/(*)' cannot"),
        ("netlify", "netlify.toml", "[[redirects]", "netlify.toml: is not valid TOML"),
        ("vercel", "vercel.json", r'{"redirects": [{"source": "/\ud800"}]}', "cannot be read"),
        ("vercel", "vercel.json", '{"headers": [{"source": "/", "headers": 1}]}', "has no list"),
        (
            "vercel",
            "vercel.json",
            '{"redirects": [{"source": "/((?!x)a{99999999999})"}]}',
            "cannot",
        ),
        ("vercel", "vercel.json", '{"redirects": [{"source": "/((?!x)(?:a+)+)"}]}', "very long"),
        ("cloudflare", "wrangler.toml", 'assets = {html_handling = "x"}', "not a known value"),
        ("cloudflare", "wrangler.jsonc", "{", "wrangler.jsonc: is not valid JSON"),
        (None, "site/_redirects", "/a /b".encode("utf-16"), "site/_redirects: is not UTF-8"),
    ],
)
def test_a_rule_file_that_cannot_be_read(site, hosting, name, text, message):
    site.write(name, text)
    site.set({"build.hosting": hosting}).refusal().says(message)


def test_a_rule_file_that_cannot_be_read_fails_every_locale(site):
    site.write("vercel.json", '{"redirects": [')
    result = site.set({"build.hosting": "vercel"}).fail()
    assert result.says("vercel.json: is not valid JSON").failed == {"en", "de"}


def test_the_gate_accepts_the_hosts_own_spelling(built_site):
    built_site.html("a.html", "dir/index.html").set({"build.hosting": "cloudflare"}).doit()
    assert built_site.paths() == ["/a", "/dir/"]


@pytest.mark.parametrize(
    ("name", "hosting", "gone"),
    [
        ("starlight", "netlify", []),
        ("starlight", "cloudflare", ["showcase"]),
        ("biome", "netlify", []),
        ("vite", "netlify", []),
        ("letsencrypt", "netlify", []),
        ("astro-docs", "cloudflare", []),
        ("react-ja", "vercel", ["reference"]),
        ("pnpm", "vercel", ["next/a"]),
    ],
)
def test_real_rule_files(built_site, name, hosting, gone):
    names = ["guide", "showcase", "reference", "next/a"]
    built_site.html(*(f"{each}/index.html" for each in names))
    for file in data(f"hosts/{name}").iterdir():
        shutil.copyfile(file, built_site / "site" / file.name)
    built_site.set({"build.hosting": hosting, "build.trailingSlash": "never"})
    assert {path.strip("/") for path in built_site.listed()} == set(names) - set(gone)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("/a/* /a/index.html 301\n/news/ /index", []),
        ("/a/* https://example.org/index.html 301", ["/a/", "/a/b/"]),
        ("/x/* /\n" + "/y /\n" * 98 + "/a/ /\n/news/ /", ["/a/"]),
        ("/y /\n" * 1999 + "/a/ /\n/news/ /\n/de/* /", ["/a/", "/de/a/"]),
    ],
    ids=["loops", "another host", "dynamic limit", "static limit"],
)
def test_rules_that_cloudflare_ignores(site, lines, expected):
    assert left_out(site, "cloudflare", {"site/_redirects": lines}) == expected


@pytest.mark.parametrize(
    ("handling", "paths"),
    [
        ("auto-trailing-slash", ["/", "/a", "/dir/"]),
        ("force-trailing-slash", ["/", "/a/", "/dir/"]),
        ("drop-trailing-slash", ["/", "/a", "/dir"]),
        ("none", ["/a.html", "/dir/index.html", "/index.html"]),
    ],
)
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("wrangler.toml", '[assets]\nhtml_handling = "%s"'),
        ("wrangler.jsonc", '// a comment\n{"assets": {"html_handling": "%s",},}'),
    ],
)
def test_cloudflares_html_handling(built_site, name, text, handling, paths):
    built_site.html("index.html", "a.html", "dir/index.html").write(name, text % handling)
    assert sorted(built_site.set({"build.hosting": "cloudflare"}).listed()) == paths


def test_vercel_gives_a_last_segment_with_a_dot_no_slash(built_site):
    built_site.write("vercel.json", '{"trailingSlash": true}')
    built_site.html("v1.2/index.html", "v1.2/a/index.html").set({"build.hosting": "vercel"})
    assert sorted(built_site.listed()) == ["/v1.2", "/v1.2/a/"]


def test_netlify_serves_pages_in_lower_case(built_site):
    names = ["Über/index.html", "pt-BR/Über/index.html", "pt-BR/404.html", "Drafts/a.html"]
    built_site.html(*names, "Old.html", "Hidden.html", {"_headers": f"/Hidden.html{NOINDEX}"})
    built_site.set({"build.hosting": "netlify", "locales.pt-BR": {}, "build.exclude": ["/Drafts/"]})
    built_site.set({"build.routing.redirects": [{"from": "/Old.html", "to": "/"}]}).doit()
    assert built_site.paths() == ["/%C3%9Cber/", "/pt-br/%C3%9Cber/"]
    assert built_site.entries()[f"{ORIGIN}/%C3%9Cber/"].keys() == {"en", "pt-BR"}
    built_site.tool("why", "/pt-BR/Über/").says(f"is listed as {ORIGIN}/pt-br/")


def test_on_netlify_a_row_with_capitals_and_a_built_page_is_noted(project):
    project.set({"build.hosting": "netlify"}).routes("en /About/", "de /a/")
    project.html("en/About/index.html", "de/a/index.html")
    project.doit().says("Netlify redirects this built page to lower case", "0 errors, 1 note")


def test_a_pattern_that_backtracks_badly_is_matched_at_once(built_site):
    rule = {"source": "/:slug((?:[a-z]+-?)+)", "destination": "/"}
    built_site.write("vercel.json", json.dumps({"redirects": [rule]}))
    built_site.set({"build.hosting": "vercel", "build.cleanUrls": True})
    assert list(built_site.html("a-b.html", "a" * 99 + "1.html").listed()) == [f"/{'a' * 99}1"]


@pytest.mark.parametrize("status", ['"' + "9" * 5000 + '"', "0x" + "f" * 5000], ids=["text", "hex"])
def test_a_status_that_is_none_is_ignored(site, status):
    toml = f'[[redirects]]\nfrom = "/a/"\nto = "/"\nstatus = {status}'
    assert left_out(site, "netlify", {"netlify.toml": toml}) == []


def test_a_rules_line_is_found_behind_json_escapes(site):
    site.write("vercel.json", '{"redirects": [\n{"source": "\\/a\\/", "destination": "/"}]}')
    omission = site.set({"build.hosting": "vercel"}).site().page_at(f"{ORIGIN}/a/").omission
    assert omission.place == "vercel.json, line 2"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("a/ /x", ["/a/"]),
        ("/a/?page=2 /x\n/news/#top /x", ["/a/", "/news/"]),
        ("/a/ http://example.org/\n/news/ x\n/de/a/ https://example.org/", ["/de/a/"]),
        ("/a/ https://example.org/ 200\n/a/* /x", ["/a/", "/a/b/"]),
        ("/*/*/ /x\n/:one/:one/ /x", []),
    ],
)
def test_cloudflare_corrects_a_source_and_ignores_a_bad_target(site, lines, expected):
    assert left_out(site, "cloudflare", {"site/_redirects": lines}) == expected


def test_vercel_toml(site):
    toml = 'trailingSlash = true\n[[redirects]]\nsource = "/a/"\ndestination = "/x"'
    assert left_out(site, "vercel", {"vercel.toml": toml}) == ["/a/"]
    assert site.site().page_at(f"{ORIGIN}/a/").omission.place == "vercel.toml, line 3"


@pytest.mark.parametrize(
    ("name", "text", "detail"),
    [
        ("vercel.ts", "export const config = {}", "it is a program, which is not run"),
        ("vercel.json", '{"bulkRedirectsPath": "a.csv"}', "the rules under `bulkRedirectsPath`"),
        ("vercel.toml", '[[routes]]\nsrc = "/a"', "the rules under `routes`"),
    ],
)
def test_rules_that_are_not_read_are_named(site, name, text, detail):
    site.set({"build.hosting": "vercel"}).write(name, text)
    found = site.findings("sitemap", "check", code=0)["findings"]
    assert [(f["kind"], f["file"], f["detail"]) for f in found] == [
        ("rules-not-read", name, detail)
    ]


LOCALE_REDIRECT = {"source": r"/((?!de/|a/|news/|caf|.*\.xml|.*\.txt).*)", "destination": "/de/$1"}
HISTORY = ["sitemap-history.json", "sitemap-history.*.gz"]


@pytest.mark.parametrize(
    ("hosting", "name", "text", "hidden"),
    [
        ("vercel", "vercel.json", json.dumps({"redirects": [LOCALE_REDIRECT]}), HISTORY),
        ("cloudflare", "site/_redirects", "/sitemap.xml /old.xml", ["sitemap.xml"]),
        ("netlify", "site/_redirects", "/sitemap-de* /app.html 200!", ["sitemap-de.xml"]),
        ("netlify", "site/_redirects", "/* /de/:splat 302", []),
        ("netlify", "site/_redirects", "/sitemap* https://files.example/s:splat 200!", []),
    ],
)
def test_a_rule_must_spare_the_sitemaps_and_the_history(site, servers, hosting, name, text, hidden):
    live = servers(site / "live")
    site.set({"build.hosting": hosting, "build.history": live.origin}).write(name, text)
    found = site.findings("history=fresh", "sitemap", "check")["findings"]
    assert [(each["kind"], each["file"], each["detail"]) for each in found] == [
        ("file-redirected", f"{name}, line 1", f"it applies to {ORIGIN}/{file}") for file in hidden
    ]


def test_check_fails_on_a_file_that_the_host_would_refuse(project):
    project.configure(["en"]).routes(*(f"en /{at}{'a' * 2000}" for at in range(13_000))).build()
    found = project.set({"build.hosting": "cloudflare"}).findings()["findings"]
    assert [(each["file"], each["detail"]) for each in found if each["kind"] == "over-cap"] == [
        ("site/sitemap-en.xml", "Cloudflare takes no file over 26,214,400 bytes")
    ]


@pytest.mark.parametrize(
    ("source", "target"),
    [("/:code/old/:rest*", "/:code/new/:rest*"), ("/(de|fr)/old/(.*)", "/$1/new/$2")],
)
def test_vercel_redirects_each_page_of_a_folder_to_its_own_address(site, source, target):
    site.write(
        "vercel.json", json.dumps({"redirects": [{"source": source, "destination": target}]})
    )
    found = site.set({"build.hosting": "vercel"}).site().redirect(f"{ORIGIN}/de/old/a/b")
    assert found == f"{ORIGIN}/de/new/a/b"
