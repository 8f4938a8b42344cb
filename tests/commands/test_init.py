"""`pagedeck-tasks init`."""

import shutil

import pytest

from harness import ORIGIN, alternates, canonical, page


def in_language(tag, head=""):
    return page(head).replace("<html>", f'<html lang="{tag}">')


def test_locales_are_told_from_folders_that_only_look_like_them(bare):
    english = ["index.html", "about.html", "it/index.html", "api/index.html", "doc/about.html"]
    bare.html(
        dict.fromkeys(english, in_language("en")),
        "de/about.html",
        {"pt_BR/x.html": in_language("pt")},
    )
    config = bare.init()
    assert config["locales"] == {"en": {"prefix": ""}, "de": {}, "pt_BR": {}}
    assert "xDefault" not in config["build"]
    bare.doit()
    assert len(bare.paths()) == 7


def test_base_prefixes_and_tags_come_from_the_pages(bare):
    urls = {"en-US": f"{ORIGIN}/docs/", "de": f"{ORIGIN}/docs/deutsch/"}
    for name, tag in (("index.html", "en-US"), ("deutsch/index.html", "de")):
        bare.html({name: page(canonical(urls[tag]) + alternates(**urls))})
    config = bare.init()
    assert config["build"]["base"] == "/docs"
    assert config["locales"] == {"en-US": {"prefix": ""}, "de": {"prefix": "/deutsch"}}
    bare.doit()


def test_a_path_in_the_origin_is_the_base(bare):
    assert bare.html("index.html").init(f"{ORIGIN}/docs/")["build"]["base"] == "/docs"
    bare.doit()
    assert bare.paths() == ["/docs/"]


def test_a_second_domain_inside_the_tree(example):
    shutil.rmtree(example / "config")
    (example / "dodo.py").unlink()
    assert example.init()["locales"]["de"] == {"domain": "example.de", "dir": "site/example.de"}
    example.doit().says("Checked 8 URLs in 3 sitemaps: 0 errors, 0 notes")


def test_it_asks_for_the_pattern(bare):
    arguments = "init", "site", "--origin", ORIGIN
    bare.html("index.html").tool(*arguments, code=3).says("--pattern")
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
    bare.html("index.html").write(existing, "mine")
    before = bare.files(".")
    bare.tool("init", *arguments, "--pattern", "suffix", code=3).says(message)
    assert bare.files(".") == before


@pytest.mark.parametrize("by_links", [True, False])
@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"": "en", "it/": "en", "hr/": "en"}, {"en": {}}),
        (
            {"us/": "en-US", "uk/": "en-GB", "de/": "de"},
            {"de": {}, "en-GB": {"prefix": "/uk"}, "en-US": {"prefix": "/us"}},
        ),
        ({"": "en", "ch/": "de-CH"}, {"en": {"prefix": ""}, "de-CH": {"prefix": "/ch"}}),
        (
            {"docs/en/": "en", "docs/de/": "de"},
            {"de": {"prefix": "/docs/de"}, "en": {"prefix": "/docs/en"}},
        ),
    ],
)
def test_what_pages_say_outranks_their_folders_name(bare, tags, expected, by_links):
    for folder, tag in tags.items():
        for name in ("", f"{len(folder)}.html"):
            text = page(alternates(**{tag: f"./{name}"})) if by_links else in_language(tag)
            bare.html({folder + (name or "index.html"): text})
    assert bare.init()["locales"] == expected
    bare.doit()


@pytest.mark.parametrize("english", ["", "en/"])
def test_a_locale_whose_template_says_english(bare, english):
    names = [f"{folder}{name}.html" for folder in (english, "de/") for name in ("index", "about")]
    assert sorted(bare.html(dict.fromkeys(names, in_language("en"))).init()["locales"]) == [
        "de",
        "en",
    ]


def urlset(*paths, links=""):
    entries = "".join(f"<url><loc>http://localhost{path}</loc>{links}</url>" for path in paths)
    xhtml = 'xmlns:xhtml="http://www.w3.org/1999/xhtml"'
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" {xhtml}>{entries}</urlset>'


def test_regions_several_tags_and_a_picker(bare):
    german = alternates(**{"de-DE": "/de/", "de-AT": "/de/", "x-default": "/"})
    picker = in_language("pt-BR").replace("Text", '<a href="de/">de</a> <a href="/pt/">pt</a>')
    bare.html(
        {"index.html": picker, "de/index.html": page(german), "pt/index.html": in_language("pt-BR")}
    )
    assert bare.init()["locales"] == {
        "picker": {"prefix": "", "hreflang": "x-default"},
        "de": {"hreflang": ["de-AT", "de-DE"]},
        "pt": {"hreflang": "pt-BR"},
    }
    assert "xDefault" not in bare.config["build"]
    bare.doit()


@pytest.mark.parametrize(
    "pattern",
    ["{name}.{code}.html", "{name}_{code}.html", "1.0/{code}/{name}.html 2.0/{code}/{name}.html"],
)
def test_locales_in_file_names_or_below_versions(bare, pattern):
    for code, name in (("en", "a"), ("en", "b"), ("de", "a"), ("de", "b")):
        bare.html(dict.fromkeys(pattern.format(name=name, code=code).split(), in_language(code)))
    assert bare.init()["locales"] == {"de": {"prefix": ""}, "en": {"prefix": ""}}
    bare.doit()
    assert all(links.keys() == {"de", "en"} for links in bare.entries().values())


def test_words_in_file_names_are_no_locales(bare):
    names = ["do.html", "do-it.html", "how-to.html", "about.html", "about-us.html", "sign-in.html"]
    assert bare.html(dict.fromkeys(names, in_language("en"))).init()["locales"] == {"en": {}}


def test_clean_urls_and_the_host_are_found(bare):
    bare.html("a.html", {"index.html": page(body="<a href=/a>A</a>")}).write("netlify.toml", "")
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
    ).init()
    bare.doit().says("0 errors, 0 notes")
    assert bare.paths() == sorted(f"/{name}".removesuffix("index.html") for name in kept)


def test_the_old_sitemap_speaks_where_the_pages_are_silent(bare):
    links = "".join(
        f'<xhtml:link rel="alternate" hreflang="{tag}" href="http://localhost/m{path}"/>'
        for tag, path in (("en", "/a"), ("de-CH", "/ch/a"))
    )
    old = urlset("/m/a", "/m/ch/a", links=links).replace(
        "</urlset>", urlset("/m/gone", "/m/ch").partition(">")[2]
    )
    bare.html(
        "a.html", "ch/a.html", "ch/index.html", "new.html", "demos/x/y.html", {"old.xml": old}
    )
    bare.html({"a.html": page('<link rel="sitemap" href="/m/old.xml">')})
    config = bare.init()
    assert config["locales"] == {"en": {"prefix": ""}, "de-CH": {"prefix": "/ch"}}
    spelling = {"base": "/m", "cleanUrls": True, "trailingSlash": "never", "exclude": ["/demos/"]}
    assert spelling.items() <= config["build"].items()
    bare.printed.says(
        f"1 URL would be lost: there is no such file.\n    {ORIGIN}/m/gone",
        f"a public page that the old sitemap lacks.\n    {ORIGIN}/m/new",
        "The old sitemap at site/old.xml stays",
    )


@pytest.mark.parametrize(("chosen", "prefix"), [("", {"prefix": ""}), ("/en", {})])
def test_a_default_locale_that_is_served_at_two_addresses(bare, chosen, prefix):
    homes = '<a href="/en/">English</a> <a href="/de/">Deutsch</a>'
    for path in ("/", "/about/", "/shop/"):
        for folder, tag, own in (("", "en", chosen), ("/en", "en", chosen), ("/de", "de", "/de")):
            text = in_language(tag, canonical(ORIGIN + own + path))
            bare.html({f"{folder}{path}index.html"[1:]: text + homes})
    assert bare.init()["locales"] == {"en": prefix, "de": {}}
    bare.doit().says("Checked 6 URLs in 2 sitemaps: 0 errors")
    assert f"{chosen}/about/" in bare.paths()


def test_an_old_sitemap_of_bare_paths_is_compared_too(bare):
    entries = "".join(f"<url><loc>{path}</loc></url>" for path in ("/", "/gone/"))
    old = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'
    bare.html("index.html", {"sitemap.xml": old}).init()
    bare.printed.says("The old sitemap lists 2 URLs, and the new ones 1.", f"{ORIGIN}/gone/")


@pytest.mark.parametrize(
    ("folder", "lang"),
    [
        ("{country}/{language}", "{tag}"),
        ("{language}/{country}", "{tag}"),
        ("{country}/{language}", "{language}"),
    ],
)
def test_locales_with_a_folder_for_the_country_and_one_for_the_language(bare, folder, lang):
    expected = {}
    for tag in ("de-CH", "fr-CH", "de-DE", "en-GB"):
        names = {"tag": tag, "language": tag[:2], "country": tag[3:].lower().replace("gb", "uk")}
        prefix, text = folder.format(**names), in_language(lang.format(**names))
        bare.html({f"{prefix}/index.html": text, f"{prefix}/shop/index.html": text})
        expected[tag] = f"{ORIGIN}/{prefix}/shop/"
    bare.init()
    bare.doit()
    assert bare.entries()[expected["de-CH"]] == expected


def test_short_folders_within_a_language_are_no_countries(bare):
    for code, tag in (("en", "en-US"), ("de", "de")):
        names = (f"{code}/{folder}index.html" for folder in ("", "us/", "it/", "de/"))
        bare.html(dict.fromkeys(names, in_language(tag)))
    assert bare.init()["locales"] == {"de": {}, "en": {"hreflang": "en-US"}}


@pytest.mark.parametrize(
    "pairs",
    [
        [("/", "/de/"), ("/blog/", "/blog/de/"), ("/blog/a/", "/blog/de/a/")],
        [("/", "/de/"), ("/about/", "/about/de/"), ("/a/b/", "/a/b/de/")],
        [("/docs/v1/en/", "/docs/v1/de/"), ("/docs/v1/en/a/", "/docs/v1/de/a/")],
    ],
    ids=["a section", "the last folder", "deep"],
)
def test_a_language_folder_anywhere_in_the_path(bare, pairs):
    for english, german in pairs:
        bare.html({f"{english[1:]}index.html": in_language("en-US")})
        bare.html({f"{german[1:]}index.html": in_language("de")})
    bare.init()
    bare.doit()
    for english, german in pairs:
        assert bare.entries()[ORIGIN + german] == {"de": ORIGIN + german, "en-US": ORIGIN + english}


def test_translations_that_only_their_links_tell_apart(bare):
    for english, german in (("/", "/start/"), ("/about/", "/ueber/"), ("/a/one/", "/a/eins/")):
        text = page(alternates(en=ORIGIN + english, de=ORIGIN + german))
        bare.html({f"{path[1:]}index.html": text for path in (english, german)})
    assert bare.init()["locales"] == {"en": {"prefix": ""}, "de": {"prefix": ""}}
    bare.doit().says("Checked 6 URLs in 2 sitemaps: 0 errors, 0 notes")


def test_a_page_in_another_language_is_no_version_of_the_home_page(bare):
    bare.html(dict.fromkeys(["index.html", "about/index.html"], in_language("en")))
    bare.html(dict.fromkeys(["impressum/index.html", "impressum/agb.html"], in_language("de")))
    assert bare.init()["locales"] == {"en": {}}
