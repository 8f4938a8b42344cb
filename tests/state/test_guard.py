"""A broken export is refused as a whole, and a loss that is explained or accepted is not."""

import shutil

import pytest

from harness import NOINDEX, canonical, page, pages
from stores import STORES, Guarded

KEYED = "locale,path,key"
BLOG = {"build.sitemap.sections": {"blog": "/blog/"}}


def slugs(code, number, word="p", start=0):
    return [f"{code} /{code}-{word}{at} k{at}" for at in range(start, number)]


def posts(codes, number):
    return [row.replace("/p", "/blog/p") for row in pages(codes, number)]


def assert_refused(project, *phrases, tasks=("sitemap",)):
    before = project.identities()
    for _ in range(2):
        result = project.doit("--continue", *tasks, code=2).says("not fit to deploy", *phrases)
        assert project.identities() == before
    return result


@pytest.fixture(params=STORES)
def build(project, servers, request):
    """Build some rows, as the last good build."""

    def build(*rows, **options):
        project.routes(*rows, **options)
        Guarded(project, servers, request.param).deploy()

    return build


def test_no_page_at_all_on_a_fresh_checkout(project):
    project.set({"build.robots.disallow": ["/x"]}).routes()
    assert_refused(project, "would list no page at all", "came back empty")
    assert not (project / "site").exists()
    project.build("shrink=yes")
    project.fail()


@pytest.mark.parametrize(
    ("had", "has", "refused"),
    [(4, 0, False), (5, 0, True), (10, 1, False), (11, 1, True), (40, 30, False), (39, 29, True)],
)
def test_the_thresholds(project, build, had, has, refused):
    build("en /home", *pages("de", had))
    project.routes("en /home", "en /new", *pages("de", has))
    if refused:
        assert_refused(project, "locale de: would lose", f"of its {had} pages", "shrink=de")
    else:
        project.build()


def test_replaced_pages_are_lost(project, build):
    build(*pages("en de", 200))
    project.routes(*pages("en", 200), *pages("de", 400, 200))
    assert_refused(project, "locale de: would lose all of its 200 pages", "/p0, /p1, /p10 and 197")


def test_a_renamed_key_column(project, build):
    rows = *slugs("en", 6), *slugs("de", 6)
    build(*rows, columns=KEYED)
    project.routes(*rows, columns="locale,path,article")
    assert_refused(project, "the links of all of its 6 linked entries", "`key` column")
    project.build("shrink=de", code=1).says("locale en")
    project.build("shrink=DE,en")


@pytest.mark.parametrize(("codes", "number", "place"), [("de", 5, "de, "), ("en de", 3, "")])
def test_a_section_whose_query_came_back_empty(project, build, codes, number, place):
    project.set(BLOG)
    build(*pages("en de", 30), *posts(codes, number))
    project.routes(*pages("en de", 30))
    assert_refused(project, f"{place}section blog: would lose all")


@pytest.mark.parametrize("build", ["snapshot", "history", "parts"], indirect=True)
def test_fallback_copies_hide_no_loss(project, build):
    """In sitemap files, these copies have the very entries of the pages that they replace."""
    project.set({"locales.de.fallback": "en"})
    build(*pages("en de", 6))
    project.routes(*pages("en", 6))
    assert_refused(project, "locale de: would lose all of its 6 pages")
    project.build("shrink=de")
    shutil.copytree(project / "site", project / "live", dirs_exist_ok=True)
    project.build()


def test_a_fallback_copys_date_hides_no_loss_of_dates(project, build):
    def rows(german):
        english = [f"{row} 2020-01-01" for row in pages("en", 7)]
        return *english, *(f"{row} {german}" for row in pages("de", 6))

    project.set({"locales.de.fallback": "en", "build.sitemap.lastmod": "declared"})
    build(*rows("2020-02-02"), columns="locale,path,lastmod")
    project.routes(*rows(""), columns="locale,path,lastmod")
    assert_refused(project, "locale de: would lose the dates of all 6 pages")


@pytest.mark.parametrize("store", STORES)
def test_missing_image_files_are_named_as_the_cause(built_site, servers, store):
    built_site.set({"build.sitemap.images": True}).write("site/logo.png", b"")
    built_site.html({f"p{at}.html": page(body=f'{at}<img src="/a.jpg">') for at in range(5)})
    built_site.write("site/a.jpg", b"")
    Guarded(built_site, servers, store).deploy()
    (built_site / "site/a.jpg").unlink()
    assert_refused(built_site, "their files are missing")


def test_a_locale_whose_rows_are_all_faulty_costs_the_others_no_link(project, build):
    build(*pages("en de", 6))
    project.routes(*pages("en", 6), *(f"de /de/p{at}" for at in range(6)))
    assert_refused(project, "starts with its own prefix", "would lose all")


def test_shrink_accepts_the_named_locales_and_what_follows_from_them(project, build):
    project.configure(["en", "de", "fr"])
    build(*pages("en de fr", 6))
    project.routes(*pages("en", 6))
    project.build("shrink=de", code=1).says("locale fr")
    project.build("shrink=de,french", code=2).says("'french' is not a locale")
    project.build("shrink=de,fr")
    assert project.paths() == [f"/en/p{at}" for at in range(6)]


def test_pages_that_move_under_their_keys_are_not_lost(project, build):
    build(*slugs("en", 30), *slugs("de", 30), columns=KEYED)
    project.routes(*slugs("en", 30), *slugs("de", 30, "neu"), columns=KEYED).build()


@pytest.mark.parametrize(
    "settings",
    [
        {"build.exclude": ["/p*"]},
        {"build.routing.redirects": [{"from": f"/p{at}", "to": "/"} for at in range(6)]},
        {
            "build.routing.redirects": [
                {"from": f"/p{n}", "to": "/", "locale": "de"} for n in range(6)
            ]
        },
        {"build.origin": "http://example.org:8000", "build.base": "/a/b"},
        {"build.trailingSlash": "always"},
        {"locales.de.prefix": "", "locales.en.prefix": "/x/y"},
        {"locales.de.domain": "example.de"},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_a_loss_that_the_config_explains(project, build, settings):
    project.set({"build.sitemap.sections": {"home": "/home"}})
    build("en /home", *pages("en de", 6))
    is_new_host = "locales.de.domain" in settings
    project.set(settings).build(*["history=fresh"] if is_new_host else [])


def test_a_dropped_locale_explains_lost_links(project, build):
    build(*pages("en de", 30))
    project.set({"locales.de": None}).routes(*pages("en", 30)).build()


@pytest.mark.parametrize("store", STORES)
def test_a_locale_that_takes_over_a_folder_of_anothers_pages(project, servers, store):
    project.configure(["en"], routes=None).html("a.html", *(f"de/{n}.html" for n in range(30)))
    Guarded(project, servers, store).deploy()
    project.set({"locales.en.prefix": "", "locales.de": {}}).build()


def test_a_staging_build_that_is_all_noindex_changes_no_head_and_no_date(built_site):
    names = [f"{folder}{at}.html" for folder in ("", "de/") for at in range(5)]
    built_site.set({"build.head": {}, "build.sitemap.lastmod": "content"}).html(*names)
    built_site.doit("stamp", "sitemap", "head")
    dates = (built_site / "config/lastmod.toml").read_bytes()
    built_site.html(dict.fromkeys(names[5:], page(NOINDEX)))
    assert_refused(built_site, "Each is now marked noindex", tasks=["stamp", "sitemap", "head"])
    assert (built_site / "config/lastmod.toml").read_bytes() == dates


def test_canonicals_that_mostly_name_nothing_fail_the_locale(built_site):
    wrong = {f"de/{at}.html": page(canonical(f"/{at}.html")) for at in range(2)}
    result = built_site.html("a.html", "de/stray.html", wrong).fail()
    assert result.says("canonicals lead away from most pages of de", "`prefix`").failed == {"de"}
    built_site.set({"build.exclude": ["[01].html"]}).build()


@pytest.mark.parametrize("remembered", [True, False])
def test_check_alone_sees_that_rows_have_changed(project, remembered):
    project.routes("en /a", "de /a").build()
    if not remembered:
        shutil.rmtree(project / ".pagedeck")
    project.doit("check")
    project.routes("en /a", "de /a", "de /b").doit("check", code=1).says(
        "the sitemaps disagree with the source [out-of-date]\n  site/sitemap-de.xml"
    )
    project.routes("en /a", "de /#").doit("check", code=1).says("[out-of-date]", "has a fragment")


@pytest.mark.parametrize("options", [[], ["-n", "2"]])
def test_check_sees_the_rows_of_an_ignored_locale(project, options):
    project.routes("en /a", "de /a").build()
    project.doit("ignore", "sitemap:de")
    result = project.routes("en /a", "de /a", "de /b").doit("--continue", *options, code=1)
    result.says("[out-of-date]", "1 page added in locale de: /b")


def test_check_does_not_ask_a_live_source_again_after_the_build(project):
    rows = "lambda: [print('asked', file=sys.stderr) or {'locale': 'en', 'path': '/a'}]"
    project.dodo("import sys", f", routes={rows}")
    for _ in range(2):
        assert project.doit("--continue").err.count("asked") == 1


def test_a_lost_home_page_without_a_slash_is_not_named_after_its_prefix(project, build):
    project.configure(trailingSlash="never")
    build("en /", "de /", *pages("de", 4))
    project.routes("en /").fail().says("all of its 5 pages", "broken export: /, /p0, /p1 and 2")
