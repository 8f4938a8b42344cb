"""Each broken build is refused whichever store has the last good one."""

import shutil

import pytest

from harness import NOINDEX, page, pages
from stores import STORES, Guarded

MEDIA = "locale,path,key,lastmod,images"


@pytest.fixture(params=[*STORES, "deployed"])
def guarded(request, project, servers):
    return Guarded(project, servers, request.param)


def test_a_share_of_a_shop(project, guarded):
    project.routes(*pages("en de", 100))
    guarded.deploy()
    project.routes(*pages("en de", 60))
    guarded.refuses("locale de: would lose 40 of its 100 pages")
    project.set({"build.sitemap.maxLoss": 0.4})
    guarded.run()


@pytest.mark.parametrize("value", [-0.1, 25, "25%", True, float("nan")])
def test_max_loss_is_a_share(project, value):
    with pytest.raises(ValueError, match=r"maxLoss: .* is not a share"):
        project.set({"build.sitemap.maxLoss": value}).site()


@pytest.mark.parametrize(
    ("had", "kept", "is_refused"),
    [(10, [], True), (10, ["/"], True), (9, [], False), (11, ["/0"], False)],
)
def test_a_whole_folder_that_is_no_section(project, guarded, had, kept, is_refused):
    rest = [*pages("en de", 100), *(f"en /howto{path}" for path in kept)]
    project.routes(*rest, *(f"en /howto/{at}" for at in range(had)))
    guarded.deploy()
    project.routes(*rest)
    if is_refused:
        guarded.refuses("locale en, folder /howto/: would lose")
    else:
        guarded.run()


@pytest.mark.parametrize(("slug", "date"), [("fr", ""), ("en", "2021-01-01")])
def test_fallback_copies_in_the_place_of_translations(project, guarded, slug, date):
    english = [("en", f"/en-{at}", at, "2020-01-01", "") for at in range(40)]
    french = [("fr", f"/{slug}-{at}", at, date, "") for at in range(40)]
    project.configure({"en": {}, "fr": {"fallback": "en"}}, {"lastmod": "declared"})
    project.routes(*english, *french, columns=MEDIA)
    guarded.deploy()
    project.routes(*english, columns=MEDIA)
    guarded.refuses("locale fr: would lose all of its 40 pages", "fallback copies take")
    result = guarded.run("shrink=fr")
    if guarded.store == "deployed":
        result.says("\nfr: 40 redated\n" if date else "\nfr: 40 added, 40 removed\n")
    elif guarded.store != "files" and not date:
        result.says("40 pages replaced by a fallback copy in locale fr", "40 removed, 0 moved")
    assert project.paths() == sorted(f"/{c}/en-{at}" for c in ("en", "fr") for at in range(40))


def test_fallback_copies_that_move_and_go_with_their_originals(project, guarded):
    def english(word, number):
        return [("en", f"/{word}{at}", at, "", "") for at in range(number)]

    project.configure({"en": {}, "fr": {"fallback": "en"}, "de": {}})
    german = [("de", f"/de{at}", at, "", "") for at in range(60)]
    project.routes(*english("a", 60), *german, columns=MEDIA)
    guarded.deploy()
    project.routes(*english("b", 48), *german, columns=MEDIA)
    guarded.run()


@pytest.mark.parametrize(("column", "what"), [("lastmod", "dates"), ("images", "images")])
def test_an_export_without_its_dates_or_images(project, guarded, column, what):
    rows = [
        (code, f"/{n}", n, "2020-01-01", f"/{n}.jpg") for code in ("en", "de") for n in range(6)
    ]
    project.configure(sitemap={"lastmod": "declared", "images": True}).routes(*rows, columns=MEDIA)
    guarded.deploy()
    project.routes(*rows, columns=MEDIA.replace(column, "other"))
    guarded.refuses(f"locale de: would lose the {what} of all 6 pages", f"`{column}` column")
    project.set({f"build.sitemap.{column}": None})
    guarded.run()


@pytest.mark.parametrize("how", ["refresh", "host"])
@pytest.mark.parametrize("own_address", [True, False])
def test_pages_that_redirect(built_site, guarded, how, own_address):
    built_site.html("index.html", *(f"old/{at}.html" for at in range(12)))
    guarded.deploy()
    shutil.rmtree(built_site / "site/old")
    targets = {f"old/{at}.html": f"/new/n{at}.html" if own_address else "/" for at in range(12)}
    built_site.html(*(f"new/n{at}.html" for at in range(12)))
    if how == "host":
        built_site.html({"_redirects": "".join(f"/{a} {b}\n" for a, b in targets.items())})
    else:
        refresh = '<meta http-equiv="refresh" content="0;url={}">'
        built_site.html({name: page(refresh.format(to)) for name, to in targets.items()})
    if own_address:
        guarded.run()
    else:
        guarded.refuses("would lose 12 of its 13 pages")


def test_a_site_wide_noindex_is_named_as_the_cause(built_site, guarded):
    names = ["index.html", "a.html", "de/a.html"]
    built_site.html("404.html", *names)
    guarded.deploy()
    built_site.html(dict.fromkeys(names, page(NOINDEX)))
    assert guarded.run(code=1).err.strip().splitlines()[:2] == [
        "the site: would list no page at all",
        "    Each page is marked noindex, except for 1. Fix that: this may be a build for staging.",
    ]


def test_norwegian_is_not_the_word_no(project):
    project.configure(["en", "no"]).routes(*pages("en no", 6)).build()
    project.routes(*pages("en", 6)).build(code=1).says("shrink=locale:no`")
    project.build("shrink=no", code=2).says("ambiguous", "shrink=locale:no", "shrink=false")
    project.build("shrink=false", code=1)
    project.build("shrink=locale:no")
