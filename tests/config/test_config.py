"""Configs that are refused, and configs as people save them."""

import pytest

from pagedeck_tasks.config.load import parse_config
from pagedeck_tasks.state.deployment import place_of

RULE = {"locale": "en", "path": "/a"}

REFUSALS = [
    ({"build.outDir": None}, "build.outDir: is missing"),
    ({"build.outDir": 3}, "build.outDir: 3 is of the wrong type"),
    ({"build.outDir": ""}, "is empty"),
    ({"build.origin": None}, "`build.sitemap` needs full URLs"),
    (
        {"build.origin": None, "build.sitemap": None, "build.xDefault": "en"},
        "`build.xDefault` needs",
    ),
    ({"build.origin": "example.com"}, "'example.com' is not an origin"),
    ({"build.origin": "ftp://example.com"}, "is not an origin"),
    ({"build.origin": "https://example.com:x"}, "is not an origin"),
    ({"build.sitemap.external": ["https://me:secret@a.com/s.xml"]}, "['https://***@a.com/s.xml']"),
    ({"build.origin": "https://me:secret@example.com"}, "'https://***@example.com' is not an"),
    ({"build.origin": "https://example.com/docs/"}, 'base = "/docs"'),
    ({"build.base": "https://example.com/docs"}, "is a full URL"),
    ({"build.base": "/a?b"}, "is not a plain path"),
    ({"build.xDefault": "eng"}, "Did you mean 'en'?"),
    ({"build.xdefault": "en"}, "Did you mean 'xDefault'?"),
    ({"locale.en": {}}, "Did you mean 'locales'?"),
    ({"build.routes": "routes.xlsx"}, "Use a .csv, .tsv or .jsonl file"),
    ({"build.trailingSlash": "yes"}, "Use 'always' or 'never'"),
    ({"build.exclude": "/drafts/"}, "a list in [brackets]"),
    ({"build.exclude": ["!"]}, "Write it as in .gitignore"),
    ({"build.exclude": ["/[a-Z]"]}, "bad character range"),
    ({"build.sitemap.pattern": None}, "build.sitemap.pattern: is missing"),
    ({"build.sitemap.pattern": "flat"}, "Use 'suffix' or 'directory'"),
    ({"build.sitemap.index": "../sitemap.xml"}, "is not a plain file name"),
    ({"build.sitemap.index": "a--b.xml"}, "is not a plain file name"),
    ({"build.sitemap.index": "sitemap-de.xml"}, "is the name of a sitemap of 'de'"),
    ({"build.sitemap.maxUrls": 50_001}, "50001 is out of range"),
    ({"build.sitemap.maxUrls": 0}, "0 is out of range"),
    ({"build.sitemap.maxUrls": True}, "a whole number"),
    ({"build.sitemap.overwrite": "true"}, "without quotes"),
    ({"build.routing.notFound": RULE}, "[[build.routing.notFound]]"),
    ({"build.routing.notFound": [{"path": "/a"}]}, "notFound[1].locale: is missing"),
    ({"build.routing.notFound": [RULE | {"locale": "xx"}]}, "is not a declared locale"),
    ({"build.routing.experiments": [RULE | {"arms": ["/a"]}]}, "the experiment's own path"),
    ({"build.routing.redirects": [{"from": "/a#b", "to": "/c"}]}, "has a fragment"),
    ({"locales": None}, "declares no locale"),
    ({"locales.a/b": {}}, "is not a plain name"),
    ({"locales.a--b": {}}, "is not a plain name"),
    ({"locales.EN": {}}, "is another spelling of 'EN'"),
    ({"locales.xx": {}}, "'xx', is not a language or region"),
    ({"locales.en.hreflang": "en-UK"}, 'hreflang = "en-GB"'),
    ({"locales.en.hreflang": "en-EU"}, "is not a language or region"),
    ({"locales.en.hreflang": ["en", "x-default"]}, 'set xDefault = "en"'),
    ({"locales.en.hreflang": []}, "names no tag"),
    ({"locales.en.hreflang": ["en", "de"]}, "holds 'de', which is also the tag of"),
    *(
        ({f"locales.{code}": {}}, f'Write hreflang = "{tag}"')
        for code, tag in zip(
            ["jp", "cn", "cz", "dk", "gr", "ua", "jp-JP", "iw", "in", "sr-YU"],
            ["ja", "zh", "cs", "da", "el", "uk", "ja-JP", "he", "id", "sr-RS"],
            strict=True,
        )
    ),
    ({"locales.english": {}}, "the language's ISO 639-1 code"),
    ({"build.routes": None, "build.html": False}, "would leave no source"),
    ({"build.routes": None, "build.dynamic": ["/a/"]}, "dynamic: ['/a/'] has no effect without"),
    ({"build.sitemap.contentSelector": "main"}, "has no effect without pages that are read"),
    ({"build.sitemap.lastmodFile": "dates.toml"}, "has no effect without `lastmod`"),
    ({"build.exclude": ["https://example.com/a"]}, "which can match no path"),
    ({"build.sitemap.external": ["/blog/sitemap.xml"]}, "is not a URL"),
    ({"build.sitemap.external": ["https://example.org/a.xml"]}, "none of the site's hosts"),
    ({"build.sitemap.external": ["https://example.com/sitemap-de.xml"]}, "this build writes"),
    ({"check.ignore": ["unlsted"]}, "Did you mean 'unlisted'?"),
    ({"check": {"ignore": ["empty"], "fail": ["empty"]}}, "is also ignored"),
    ({"locales.en.hreflang": 'en"/>'}, "is not a language or region"),
    ({"locales.en.hreflang": "DE"}, "is also the tag of locale 'de'"),
    ({"locales.de.domain": "https://example.de"}, "is not a bare host"),
    ({"locales.de.domain": "example.de:8080"}, "is not a bare host"),
    ({"locales.de.domain": ".."}, "is not a bare host"),
    ({"locales.de.fallback": "fr"}, "'fr' is not a declared locale"),
    ({"locales.de.fallback": "en", "locales.en.fallback": "de"}, "cycle: de -> en -> de"),
    ({"locales.de.fallback": "en", "build.routes": None}, "What is on disk is what is served"),
    ({"locales.de": {"prefix": "", "fallback": "en"}, "locales.en.prefix": "/"}, "same prefix"),
    (
        {"locales.de": {"domain": "x.de", "dir": "site/en"}, "build.sitemap.pattern": "directory"},
        "is where the sitemap of 'en' goes",
    ),
    ({"locales.de.dir": "german"}, "One host has one folder"),
    ({"locales.de": {"domain": "example.de", "dir": "./site"}}, "also the folder of example.com"),
]


@pytest.mark.parametrize(("settings", "message"), REFUSALS, ids=[m for _, m in REFUSALS])
def test_refusal(project, settings, message):
    project.routes("en /a").set(settings).refusal().says("config/pagedeck.toml, ", message)


def test_a_history_in_a_folder_named_deployed_is_not_the_sites_host(project):
    config = project.set({"build.history": "./deployed"}).site().config
    assert [place_of(config, tree) for tree in config.trees] == ["deployed"]


def test_a_history_uses_the_content_selector_beside_declared_dates(built_site):
    settings = {"lastmod": "declared", "contentSelector": "article"}
    built_site.configure(sitemap=settings, routes=None, history="live")
    assert built_site.site().config.sitemap.content_selector == "article"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"build.outDir": None}, "build.outDir: is missing"),
        ({"locales.xx": {}}, "'xx', is not a language or region"),
        ({"locales.de.dir": "german"}, "One host has one folder"),
    ],
)
def test_a_refused_config_stops_the_command_before_it_writes(project, settings, message):
    project.routes("en /a").set(settings).build(code=3).says("config/pagedeck.toml, ", message)
    assert sorted(path.name for path in project.root.iterdir()) == ["config", "dodo.py"]


def test_all_faults_come_in_one_report(project):
    project.set({f"build.key{number}": number for number in range(15)} | {"locales.xx": {}})
    assert project.build(code=3).err.count("config/pagedeck.toml, ") == 16


def test_a_config_that_passed_before_does_not_excuse_the_next(project):
    project.routes("en /a").build()
    project.set({"locales.en.hreflang": "en-UK"}).build(code=3)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace('"site"', "'.\\site'").encode(),
    ],
    ids=["bom", "crlf", "no-last-newline", "backslash"],
)
def test_saved_another_way(project, save):
    text = (project / "config/pagedeck.toml").read_text()
    saved, clean = (
        parse_config(data, "config/pagedeck.toml", str(project.root))._replace(digest="")
        for data in (save(text), text.encode())
    )
    assert saved == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[build]\n".encode("utf-16"), "is not UTF-8"),
        ("# café\n".encode("cp1252"), "is not UTF-8"),
        ("[build]\noutDir = “site”\n".encode(), "line 2"),
        (b"a = " + b"[" * 100_000, "is not valid TOML"),
    ],
    ids=["utf-16", "cp1252", "curly-quotes", "deep"],
)
def test_unreadable(project, content, message):
    project.write("config/pagedeck.toml", content)
    project.refusal().says("config/pagedeck.toml", message)


def test_a_missing_config_stops_the_command(project):
    (project / "config/pagedeck.toml").unlink()
    project.build(code=3).says("config/pagedeck.toml", "No such file")
