"""The guard stops what real sites broke, and passes what they meant, from every store."""

import re
import shutil

import pytest

from harness import NOINDEX, ORIGIN, canonical, page, pages
from servers import urlset
from stores import STORES, Guarded

WITH_TEXT = ["snapshot", "history"]


@pytest.fixture(params=[*STORES, "deployed"])
def guarded(request, project, servers):
    return Guarded(project, servers, request.param)


def rows(codes, folder, number):
    return [row.replace("/p", f"{folder}p") for row in pages(codes, number)]


def texts(folder, number, text, head=lambda at: ""):
    bodies = (f"<main><h1>{text} {at}</h1></main>" for at in range(number))
    return {f"{folder}p{at}/index.html": page(head(at), body) for at, body in enumerate(bodies)}


def word_in(result):
    return re.search(r"`doit \w+ (shrink=\S+)`", result.text)[1]


def test_a_loss_that_is_under_the_floor_in_each_locale(project, guarded):
    project.routes(*pages("en de", 19))
    guarded.deploy()
    project.routes(*pages("en de", 11))
    guarded.refuses("the site: would lose 16 of its 38 pages", "shrink=de,en")


def test_a_folder_that_is_under_the_floor_in_each_locale(project, guarded):
    project.routes(*pages("en de", 100), *rows("en de", "/news/", 8))
    guarded.deploy()
    project.routes(*pages("en de", 100))
    guarded.run(word_in(guarded.refuses("folder /news/: would lose all of its 16", "=/news/")))


@pytest.mark.parametrize("store", WITH_TEXT)
@pytest.mark.parametrize(("copied", "is_refused"), [(12, True), (7, True), (6, False)])
def test_a_locale_that_now_has_anothers_text(built_site, servers, store, copied, is_refused):
    guarded = Guarded(built_site, servers, store)
    built_site.set({"build.sitemap.lastmod": "content"})
    built_site.html(texts("", 12, "Text"), texts("de/", 12, "Inhalt"))
    guarded.deploy()
    built_site.html(texts("de/", copied, "Text"))
    if is_refused:
        problem = f"locale de: {copied} of its 12 pages would have the text of locale en"
        guarded.refuses(problem, "looks like a broken build")
    guarded.run(*["shrink=de"] if is_refused else [])


@pytest.mark.parametrize("store", WITH_TEXT)
def test_untranslated_copies_may_change_with_their_originals(built_site, servers, store):
    guarded = Guarded(built_site.set({"build.sitemap.lastmod": "content"}), servers, store)
    built_site.html(texts("", 6, "Text"), texts("de/", 6, "Text"))
    guarded.deploy()
    built_site.html(texts("", 6, "Edit"), texts("de/", 6, "Edit"))
    guarded.run()


@pytest.mark.parametrize(
    ("home", "problem"),
    [
        (page(NOINDEX), "It is now marked noindex"),
        (None, "The source no longer has"),
        (page('<meta http-equiv="refresh" content="0; url=/de/a/">'), None),
    ],
)
def test_a_home_page_may_go_only_by_a_redirect(built_site, guarded, home, problem):
    built_site.html("index.html", "de/index.html", "de/a/index.html")
    guarded.deploy()
    (built_site / "site/de/index.html").unlink()
    built_site.html({"de/index.html": home} if home else {})
    if problem:
        guarded.refuses("locale de: would lose its home page", problem, "shrink=de")
    guarded.run(*["shrink=de"] if problem else [])


@pytest.mark.parametrize(
    ("lost", "max_loss", "is_refused"),
    [(1000, None, True), (999, None, False), (1000, 0.25, False)],
)
def test_an_export_that_is_cut_by_a_fifth(project, guarded, lost, max_loss, is_refused):
    project.configure(["en"], {"maxLoss": max_loss}).routes(*pages("en", 5000))
    guarded.deploy()
    project.routes(*pages("en", 5000 - lost))
    guarded.refuses("1,000 of its 5,000 pages", "broken export") if is_refused else guarded.run()


@pytest.mark.parametrize("rule", [("/guides/", "/tutorials/"), ("/guides/*", "/tutorials/*")])
def test_a_renamed_folder_needs_a_redirect_for_all_its_pages(project, guarded, rule):
    project.routes(*pages("en", 100), "en /guides/", *rows("en", "/guides/", 12))
    guarded.deploy()
    project.routes(*pages("en", 100), "en /tutorials/", *rows("en", "/tutorials/", 12))
    project.set({"build.routing.redirects": [{"from": rule[0], "to": rule[1]}]})
    guarded.run() if "*" in rule[0] else guarded.refuses("folder /guides/: would lose 12 of its 13")


@pytest.mark.parametrize("was_listed", [False, True])
def test_a_release_of_versioned_docs(built_site, guarded, was_listed):
    built_site.html("index.html", texts("v1.0/", 12, "Text"))
    built_site.html(texts("v1.1/", 12 * was_listed, "Text"))
    guarded.deploy()
    twins = texts("v1.0/", 12, "Text", lambda at: canonical(f"{ORIGIN}/v1.1/p{at}/"))
    built_site.html(twins, texts("v1.1/", 12, "Text"))
    guarded.run()


@pytest.mark.parametrize("named", ["/", "/p{}/"])
def test_canonicals_that_name_one_page_or_another_locale_are_a_loss(built_site, guarded, named):
    built_site.html("index.html", "de/index.html", texts("", 12, "Text"), texts("de/", 12, "Text"))
    guarded.deploy()
    built_site.html(texts("de/", 12, "Text", lambda at: canonical(ORIGIN + named.format(at))))
    guarded.refuses("locale de: would lose 12 of its 13 pages")


def test_what_another_tool_listed_against_the_rules_is_no_loss(built_site):
    stub = '<meta http-equiv="refresh" content="0; url=/">'
    hidden = texts("tag/", 12, "Tag", lambda _: NOINDEX) | texts("old/", 12, "", lambda _: stub)
    built_site.set({"build.history": "live"}).html("index.html", hidden)
    paths = [f"/{name.removesuffix('index.html')}" for name in hidden]
    built_site.write("live/sitemap.xml", urlset("/", *paths))
    built_site.doit("--continue")
    shutil.rmtree(built_site / "site/tag")
    built_site.build(code=1).says("would lose 12 of its 25 pages")


@pytest.mark.parametrize("word", ["/summer/", "/summer", "/de/summer/,/en/summer/", "sale"])
def test_shrink_accepts_one_folder_or_section_and_no_other_loss(project, guarded, word):
    project.set({"build.sitemap.sections": {"sale": "/summer/"} if word == "sale" else None})
    project.routes(*pages("en de", 60), *rows("en de", "/summer/", 12))
    guarded.deploy()
    project.routes(*pages("en de", 60))
    guarded.refuses("shrink=sale`" if word == "sale" else "shrink=/summer/`")
    project.routes(*pages("en", 60), *pages("de", 30))
    guarded.run(f"shrink={word}", code=1).says("locale de: would lose 30 of its")
    project.routes(*pages("en de", 60))
    guarded.run(f"shrink={word}")


@pytest.mark.parametrize("store", ["snapshot", "history"])
@pytest.mark.parametrize(
    ("setting", "before", "after"),
    [("dateSelector", "time", None), ("contentSelector", "main", "h1")],
)
def test_a_selector_explains_lost_dates_and_images(
    built_site, servers, store, setting, before, after
):
    guarded = Guarded(built_site, servers, store)
    built_site.configure(
        ["en"], {"lastmod": "declared", "images": True, setting: before}, routes=None
    )
    body = '<main><h1>{0}</h1><time>2020-01-0{0}</time><img src="//cdn.example/{0}.jpg"></main>'
    built_site.html({f"{at}.html": page(body=body.format(at)) for at in range(1, 7)})
    guarded.deploy()
    assert (
        built_site.files("live")["sitemap-en.xml"].count(b"<lastmod>" if not after else b".jpg")
        == 6
    )
    built_site.set({f"build.sitemap.{setting}": after})
    guarded.run()


@pytest.mark.parametrize("store", ["snapshot", "history", "parts"])
def test_a_removed_fallback_explains_lost_links(project, servers, store):
    guarded = Guarded(project, servers, store)
    project.set({"locales.de.fallback": "en"}).routes(*pages("en", 30))
    guarded.deploy()
    project.set({"locales.de.fallback": None})
    guarded.run()


@pytest.mark.parametrize("options", [[], ["-n", "2"]])
def test_a_refusal_is_printed_once_and_last(project, options):
    codes = ["en", "de", "fr", "it", "es"]
    project.configure(codes, head={}).routes(*pages(" ".join(codes), 12)).doit()
    result = project.routes(*pages("en de fr es", 12)).doit("--continue", *options, code=2)
    assert result.err.strip().splitlines() == [
        "locale it: would lose all of its 12 pages, which looks like a broken export: "
        "/p0, /p1, /p10 and 9 more",
        "    The source no longer has them. If it is meant, run `doit sitemap shrink=it`.",
        "No file has changed. The output is not fit to deploy.",
    ]
    assert all(re.match(r"\.  |TaskFailed - taskid:\S+$", line) for line in result.out.splitlines())
    assert project.findings("--continue", "sitemap", "check")["counts"] == {"out-of-date": 1}


def test_one_word_accepts_all_that_was_refused(project, guarded):
    project.routes(*pages("en de", 8), *rows("en de", "/blog/", 10))
    guarded.deploy()
    project.routes(*pages("en de", 8))
    result = guarded.refuses("locale de: would lose 10 of", "locale en: would lose 10 of")
    assert re.findall("shrink=[^`]*", result.text) == ["shrink=/blog/"]
    guarded.run("shrink=/blog/")


def test_a_refusal_of_many_locales_is_short_and_still_has_its_word(project):
    codes = ["en", "de", "fr", "it", "es", "nl", "pl", "pt", "ja", "ko", "sv", "da"]
    project.configure(codes).routes(*pages(" ".join(codes), 20)).build()
    result = project.routes(*pages(" ".join(codes), 10)).build(code=1)
    assert result.err.splitlines()[7:9] == [
        "locale es, locale fr, locale it and 6 more: would lose too much as well",
        "    If it is meant, run `doit sitemap shrink=yes`.",
    ]


def test_a_few_deleted_translations_do_not_count_again_as_lost_links(project, guarded):
    project.routes(*pages("en de", 7))
    guarded.deploy()
    project.routes(*pages("en", 7), *pages("de", 2))
    guarded.run()


def test_a_fault_of_the_whole_table_is_printed_once_and_last(project):
    project.routes(*pages("en de", 2)).doit()
    result = project.routes(*pages("en de xx", 2)).doit("--continue", code=2)
    problem, _, last = result.err.strip().splitlines()
    assert problem.endswith("line 6: locale 'xx' is not declared")
    assert last == "No file has changed. The output is not fit to deploy."
