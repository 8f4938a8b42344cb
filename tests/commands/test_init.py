"""`pagedeck-tasks init`: the command, and its guesses other than the locales."""

import re
import shutil

import pytest

from harness import NOINDEX, ORIGIN, alternates, canonical, page
from servers import urlset

INIT = "init", "site", "--origin", ORIGIN, "--pattern", "suffix"
HOME = {"index.html": page(lang="en")}


def test_base_prefixes_and_tags_come_from_the_pages(bare):
    urls = {"en-US": f"{ORIGIN}/docs/", "de": f"{ORIGIN}/docs/deutsch/"}
    for name, tag in (("index.html", "en-US"), ("deutsch/index.html", "de")):
        bare.html({name: page(canonical(urls[tag]) + alternates(**urls))})
    config = bare.init()
    assert config["build"]["base"] == "/docs"
    assert config["locales"] == {"en-US": {"prefix": ""}, "de": {"prefix": "/deutsch"}}
    bare.doit()


def test_a_path_in_the_origin_is_the_base(bare):
    assert bare.html(HOME).init(f"{ORIGIN}/docs/")["build"]["base"] == "/docs"
    bare.doit()
    assert bare.paths() == ["/docs/"]


def test_a_second_domain_inside_the_tree(example):
    shutil.rmtree(example / "config")
    (example / "dodo.py").unlink()
    assert example.init()["locales"]["de"] == {"domain": "example.de", "dir": "site/example.de"}
    example.doit().says("Checked 8 URLs in 3 sitemaps: 0 errors, 0 notes")


@pytest.mark.fresh_process
def test_it_asks_for_the_pattern(bare):
    arguments = "init", "site", "--origin", ORIGIN
    bare.html(HOME).tool(*arguments, code=3).says("--pattern")
    assert list(bare.files(".")) == ["site/index.html"]
    with bare.write("answer", "directory\n").open() as answer:
        bare.tool(*arguments, stdin=answer)
    assert 'pattern = "directory"' in (bare / "config/pagedeck.toml").read_text()


@pytest.mark.parametrize(
    ("existing", "arguments", "message"),
    [
        ("dodo.py", ["site", "--origin", ORIGIN], "dodo.py: already exists"),
        ("config/pagedeck.toml", ["site", "--origin", ORIGIN], "already exists"),
        ("other/a.css", ["other", "--origin", ORIGIN], "holds no public HTML"),
        ("notes", ["public", "--origin", ORIGIN], "public: cannot be read"),
        ("notes", ["site", "--origin", "example.com"], "--origin"),
    ],
)
def test_a_refusal_writes_nothing(bare, existing, arguments, message):
    bare.html(HOME).write(existing, "mine")
    before = bare.files(".")
    bare.tool("init", *arguments, "--pattern", "suffix", code=3).says(message)
    assert bare.files(".") == before


def test_clean_urls_and_the_host_are_found(bare):
    bare.html("a.html", {"index.html": page(body="<a href=/a>A</a>", lang="en")}).write(
        "netlify.toml", ""
    )
    assert {"cleanUrls": True, "hosting": "netlify"}.items() <= bare.init()["build"].items()
    assert "# There is a netlify.toml.\nhosting" in (bare / "config/pagedeck.toml").read_text()


def test_what_robots_txt_disallows_is_excluded(bare):
    rules = "User-agent: *\nDisallow: /private/\nDisallow: /*/tmp\n"
    rules += "Allow: /private/open\nDisallow: /none"
    kept = ["index.html", "de/index.html", "de/private/a.html", "private/open.html"]
    bare.html(
        {name: page(body=name) for name in kept},
        "private/a.html",
        "x/y/tmp-1.html",
        {"robots.txt": rules},
    ).init(locales="en=/,de=/de")
    bare.doit().says("0 errors, 0 notes")
    assert bare.paths() == sorted(f"/{name}".removesuffix("index.html") for name in kept)


def test_a_preview_build_is_named_as_the_cause(bare):
    bare.html({"index.html": page(NOINDEX)})
    bare.tool(*INIT, code=3).says("`noindex`", "for production")


@pytest.mark.parametrize(("default", "expected"), [("/{}", "en"), ("/", None)])
def test_x_default_is_set_only_if_it_names_each_pages_own_version(bare, default, expected):
    for name in ("", "a.html", "b.html"):
        links = {"en": f"/{name}", "de": f"/de/{name}", "x-default": default.format(name)}
        bare.html({f + (name or "index.html"): page(alternates(**links)) for f in ("", "de/")})
    assert bare.init()["build"].get("xDefault") == expected
    bare.doit().says("0 errors, 0 notes")


def test_the_main_path_keeps_every_date_with_no_file_to_commit(bare):
    """The first build is offline. CI then has only the config, and the site as it was deployed."""
    days = {"/": "2020-01-02", "/a.html": "2021-03-04"}
    old = urlset(*days)
    for path, day in days.items():
        old = old.replace(f"{ORIGIN}{path}</loc>", f"{ORIGIN}{path}</loc><lastmod>{day}</lastmod>")
    site = HOME | {"a.html": page(body="A"), "sitemap.xml": old}
    shutil.copytree(bare.html(site) / "site", bare / "live")
    bare.init()
    bare.printed.says('uncomment history = "deployed" in the config')

    def built_dates():
        bare.doit("--continue").says("0 errors, 0 notes")
        return {url[0].text.removeprefix(ORIGIN): url[1].text for url in bare.xml("sitemap-en.xml")}

    assert built_dates() == days
    for folder in ("site", ".pagedeck", "config/old-sitemap"):
        shutil.rmtree(bare / folder)
    (bare / "config/lastmod.toml").unlink()
    config = (bare.html(site) / "config/pagedeck.toml").read_text()
    bare.write("config/pagedeck.toml", config.replace('# history = "deployed"', 'history = "live"'))
    assert built_dates() == days


def test_the_lines_to_uncomment_are_valid_where_they_stand(bare):
    bare.html(HOME).init()
    bare.printed.says('uncomment history = "deployed" and lastmod = "content"')
    config = (bare / "config/pagedeck.toml").read_text()
    bare.write("config/pagedeck.toml", re.sub(r"(?m)^# (\w+ = )", r"\1", config))
    assert (bare.site().config.history, bare.site().config.lastmod) == ("deployed", "content")


@pytest.mark.parametrize("locales", ["en=/,de=https://example.de", "de=https://example.de/,en=/"])
@pytest.mark.parametrize("folder", ["example.de", "de"])
def test_a_locale_is_given_as_an_origin(bare, locales, folder):
    config = bare.html("index.html", f"{folder}/index.html").init(locales=locales)
    assert config["locales"] == {"en": {}, "de": {"domain": "example.de", "dir": f"site/{folder}"}}
    bare.doit()
    assert bare.entries() == {f"{ORIGIN}/": {"en": f"{ORIGIN}/", "de": "https://example.de/"}}


@pytest.mark.parametrize(
    ("locales", "tables"),
    [
        ("en=/", {"en": {}}),
        ("en=/,el=/", {"en": {"prefix": ""}, "el": {"prefix": ""}}),
        ("en=/v1/en/, pt_br=/pt", {"en": {"prefix": "/v1/en"}, "pt": {"hreflang": "pt-BR"}}),
        (f"en=/,ca={ORIGIN}/a,b", {"en": {"prefix": ""}, "ca": {"prefix": "/a,b"}}),
        (
            "x-default=/,pt-BR+pt-PT=/pt",
            {
                "picker": {"prefix": "", "hreflang": "x-default"},
                "pt": {"hreflang": ["pt-BR", "pt-PT"]},
            },
        ),
    ],
)
def test_given_locales_are_taken_as_they_are(bare, locales, tables):
    bare.html("index.html", "v1/en/a.html", "pt/a.html", "a,b/a.html", "a.el.html")
    assert bare.html({"fr/a.html": page(lang="fr")}).init(locales=locales)["locales"] == tables


@pytest.mark.parametrize(
    ("locales", "message"),
    [
        ("", "'' is not a locale with a prefix"),
        ("en,de", "'en,de' is not a locale with a prefix"),
        ("en=/,de", "there is no page of en in site/,de"),
        ("en=/ de=/de", "is not a locale with a prefix"),
        ("en=/,jp=/de", "'jp' is not a language\n    Did you mean ja?"),
        ("en=/,en=/de", "gives en twice"),
        ("en=/,de=/deutsch", "there is no page of de in site/deutsch"),
        ("en=/,el=/", "there is no page of el in site\n    Where locales share a prefix"),
        ("en=/,fr=https://example.fr", "site/example.fr, site/fr"),
    ],
)
def test_bad_locales_write_nothing(bare, locales, message):
    before = bare.html("index.html", "de/a.html", {"sitemap.xml": urlset("/")}).files(".")
    bare.tool(*INIT, "--locales", locales, code=3).says("--locales: ", message)
    assert bare.files(".") == before
