"""`init` chooses the locales that agree best with what the pages say."""

import pytest

from harness import NOINDEX, ORIGIN, alternates, canonical, page

INIT = "init", "site", "--pattern", "suffix", "--origin"


def build(project, **by_language):
    """Write the pages of each language, run both commands, and return the locales."""
    for lang, names in by_language.items():
        project.html({name: page(lang=lang, title=name, body=name) for name in names.split()})
    locales = project.init()["locales"]
    project.doit()
    return locales


def links(project, path):
    return {tag: url.removeprefix(ORIGIN) for tag, url in project.entries()[ORIGIN + path].items()}


def test_what_a_page_says_outranks_its_folders_name(bare):
    assert build(bare, en="index.html about.html cv/index.html") == {"en": {}}


def test_a_root_in_german_is_not_a_picker_beside_a_german_folder(bare):
    de, en = "index.html preise.html de/impressum.html", "en/index.html en/preise.html"
    assert build(bare, de=de, en=en).keys() == {"de", "en"}
    assert links(bare, "/preise.html") == {"de": "/preise.html", "en": "/en/preise.html"}


def test_a_translated_page_in_a_folder_is_not_paired_with_the_home_page(bare):
    build(bare, en="index.html a.html cv/index.html", es="cv/es/index.html")
    assert links(bare, "/cv/") == {"en": "/cv/", "es": "/cv/es/"}
    assert links(bare, "/") == {}


def test_leftovers_at_the_root_do_not_displace_a_locales_folder(bare):
    names = "a.html b.html c.html"
    build(bare, ca=f"{names} ca/a.html ca/b.html ca/c.html", en="en/a.html en/b.html en/c.html")
    assert links(bare, "/en/a.html")["ca"] == "/ca/a.html"


def test_a_version_is_paired_within_its_own_folder(bare):
    build(bare, en="index.html a.html b.html en/a.html", fr="a.fr.html b.fr.html")
    assert links(bare, "/a.fr.html")["en"] == "/a.html"


def test_a_countrys_code_can_mark_the_commonest_language(bare):
    ja = "jp/index.html jp/a.html jp/b.html jp/c.html jp/d.html jp/e.html jp/f.html"
    build(bare, en="index.html x.html y.html en/index.html en/a.html en/b.html", ja=ja)
    assert links(bare, "/jp/a.html") == {"en": "/en/a.html", "ja": "/jp/a.html"}
    assert len(bare.paths()) == 13


def test_a_countrys_code_as_lang_means_its_language(bare):
    build(bare, en="index.html a.html", jp="jp/index.html jp/a.html")
    assert links(bare, "/a.html") == {"en": "/a.html", "ja": "/jp/a.html"}


def test_lang_gives_the_script_that_the_links_leave_out(bare):
    for folder, lang in (("", "en"), ("zh/", "zh"), ("tc/", "zh-Hant")):
        for name in ("", "a.html", "b.html"):
            own = alternates(**{lang[:2]: f"{ORIGIN}/{folder}{name}"})
            bare.html({folder + (name or "index.html"): page(own, lang=lang)})
    assert bare.init()["locales"]["zh-Hant"] == {"prefix": "/tc"}


def test_a_picker_is_one_page_and_never_a_tree(bare):
    for name in ("", "a/", "b/"):
        urls = {code: f"{ORIGIN}/{code}/{name}" for code in ("de", "fr")}
        head = alternates(**urls, **{"x-default": f"{ORIGIN}/{name}"})
        for folder in ("", "de/", "fr/"):
            own = canonical(f"{ORIGIN}/{folder}{name}")
            bare.html({f"{folder}{name}index.html": page(own + head, lang="en")})
    assert bare.init()["locales"] == {"en": {"prefix": ""}, "de": {}, "fr": {}}


@pytest.mark.parametrize(("title", "locales"), [("Preise", ["en", "de"]), ("Prices", ["en"])])
def test_a_translation_that_names_the_original_is_not_taken_for_a_copy(bare, title, locales):
    for name in ("a.html", "b.html"):
        head = canonical(f"{ORIGIN}/{name}")
        bare.html({name: page(head, title="Prices | Shop", lang="en")})
        bare.html({f"de/{name}": page(head, title=f"{title} | Laden", lang="de")})
    assert list(bare.init()["locales"]) == locales


@pytest.mark.parametrize(
    ("origin", "title", "tag"),
    [
        (ORIGIN, "안녕하세요", "ko"),
        (ORIGIN, "東京のホテル", "ja"),
        ("https://example.de", "Start", "de"),
        ("https://example.io", "Start", "en"),
        ("https://example.ma", "Start", "en"),
    ],
)
def test_a_language_that_no_page_declares_is_called_a_guess(bare, origin, title, tag):
    result = bare.html({"index.html": page(title=title)}).tool(*INIT, origin)
    result.says(f"give no `lang`, so check that {tag} is right", f"Locale {tag}: 1 page")


@pytest.mark.parametrize(
    "meta",
    [
        '<meta http-equiv="Content-Language" content="es">',
        '<meta property="og:locale" content="es_ES">',
    ],
)
def test_a_root_without_lang_goes_by_its_meta_tags(bare, meta):
    names = [f"{folder}{name}.html" for folder in ("", "en/", "eu/") for name in ("index", "a")]
    bare.html({name: page(meta, title=name) for name in names})
    assert bare.init()["locales"] == {"es": {"prefix": ""}, "en": {}, "eu": {}}


@pytest.mark.parametrize(
    ("names", "is_said"),
    [
        ("team.html team/en.html map.html map/en.html", True),
        ("team.html map.html en.html help/en.html", False),
        ("cv/index.html de/cv/index.html jobs/cv.html de/jobs/cv.html", False),
    ],
)
def test_it_says_when_lang_overrules_a_code_in_the_paths(bare, names, is_said):
    bare.html({name: page(lang="de", title=name) for name in ["index.html", *names.split()]})
    result = bare.tool(*INIT, ORIGIN)
    assert ("look like translations" in result.text) == is_said


def test_it_says_when_only_a_folders_name_shows_its_language(bare):
    names = [f"{folder}{name}.html" for folder in ("", "it/") for name in ("index", "a", "b")]
    bare.html({name: page(lang="en", title=name) for name in names})
    bare.tool(*INIT, ORIGIN).says("Only the folder's name gives the language of /it")


def test_it_says_when_two_layouts_are_close(bare):
    bare.html({"index.html": page(lang="en"), "it/a.html": page()})
    bare.tool(*INIT, ORIGIN).says("almost as well")


def test_a_preview_build_is_named_as_the_cause(bare):
    bare.html({"index.html": page(NOINDEX)})
    bare.tool(*INIT, ORIGIN, code=3).says("`noindex`", "for production")


def test_the_home_page_is_listed_even_if_its_links_call_it_a_locales(bare):
    head = alternates(en=f"{ORIGIN}/")
    bare.html({"index.html": page(head, lang="en")})
    build(bare, **{code: f"{code}/index.html {code}/a.html {code}/b.html" for code in ("en", "de")})
    assert "/" in bare.paths()


def test_a_word_that_ends_some_names_is_not_a_locale(bare):
    en, es = "index.html x.html y.html en/a/index.html", "es/a/index.html es/b/index.html"
    assert build(bare, en=en, es=f"{es} es/acerca-de/index.html es/algo-de/index.html").keys() == {
        "en",
        "es",
    }


def test_pages_without_links_join_the_locale_of_their_language(bare):
    for name in ("a", "b", "c"):
        links = alternates(**{"bg-BG": f"{ORIGIN}/{name}.html", "en": f"{ORIGIN}/{name}.en.html"})
        bare.html(
            {f"{name}.html": page(links, lang="bg"), f"{name}.en.html": page(links, lang="en")}
        )
    assert build(bare, bg="index.html x.html y.html z.html").keys() == {"bg-BG", "en"}
