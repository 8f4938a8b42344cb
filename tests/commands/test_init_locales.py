"""`init` accepts locales on which the pages agree, and otherwise asks."""

import os
import shlex

import pytest

from harness import BIN, ORIGIN, alternates, canonical, page

INIT = "init", "site", "--pattern", "suffix", "--origin"


def write(project, site):
    """`site` gives the paths in each `lang`, as in "en: / /a; de: /de/". `-` is no `lang`."""
    for part in site.split(";"):
        lang, paths = map(str.strip, part.split(":"))
        for path in paths.split():
            project.html({file_of(path): page(lang=lang.strip("-"), title=path, body=path)})
    return project


def file_of(path):
    return path[1:] + ("index.html" if path.endswith("/") else ".html")


def url_of(path):
    return f"{ORIGIN}/{file_of(path)}".removesuffix("index.html")


def linked(project, lang=None, **paths):
    """Write pages whose heads name each other."""
    head = alternates(**{tag: url_of(path) for tag, path in paths.items()})
    for tag, path in paths.items():
        project.html({file_of(path): page(head, lang=tag if lang is None else lang, title=path)})


def locales(project):
    """The config's locales, as `--locales` would give them."""
    found = project.site().config.locales.values()
    return ",".join(f"{'+'.join(each.tags)}={each.prefix or '/'}" for each in found)


def versions(project, path):
    links = project.entries()[url_of(path)]
    return " ".join(url.removeprefix(ORIGIN).removesuffix(".html") for url in links.values())


def question(project, origin=ORIGIN):
    """Run `init`, which must ask and write nothing. Return its output and its command."""
    before = project.files(".")
    result = project.tool(*INIT, origin, code=3)
    assert project.files(".") == before
    return result, shlex.split(result.err.splitlines()[-1])


SETTLED = {
    "folders": ("en: / /a; de: /de/ /de/a; pt: /pt_BR/x", "de=/de,en=/,pt-BR=/pt_BR", "/de/a /a"),
    "folders without lang": ("-: /de/ /de/a /fr/ /fr/a", "de=/de,fr=/fr", "/de/a /fr/a"),
    "words": (
        "en: / /a /cv/ /api/ /ai/ /ai-act/ /doc/a /about /about-us /how-to /sign-in",
        "en=/",
        "",
    ),
    "tag pages": (
        "en: / /tags/ /tags/ml/ /topics/ /topics/ml/ " + " ".join(f"/p{n}" for n in range(20)),
        "en=/",
        "",
    ),
    "one page in German": ("en: / /a /b /c /d; de: /impressum/", "en=/", ""),
    "countries": (
        "en-US: /us/ /us/a; en-GB: /uk/ /uk/a; ja: /jp/ /jp/a",
        "en-GB=/uk,en-US=/us,ja=/jp",
        "/uk/a /us/a /jp/a",
    ),
    "a country as lang": ("en: / /a; jp: /jp/ /jp/a", "en=/,ja=/jp", "/a /jp/a"),
    "a withdrawn code": ("en: / /a; iw: /iw/ /iw/a", "en=/,he=/iw", "/a /iw/a"),
    "three letters": ("es: / /a; ca: /cat/ /cat/x", "ca=/cat,es=/", "/cat/ /"),
    "a new language": ("en: / /a; tok: /tok/ /tok/a", "en=/,tok=/tok", "/a /tok/a"),
    "a name": ("en: / /a; de: /deutsch/ /deutsch/a", "de=/deutsch,en=/", "/deutsch/a /a"),
    "scripts": ("zh-CN: / /a; zh-TW: /tw/ /tw/a", "zh-CN=/,zh-TW=/tw", "/a /tw/a"),
    "a picker": ("en: / /en/ /en/a; de: /de/ /de/a", "de=/de,en=/en,x-default=/", "/de/a /en/a"),
    "a folder whose home page is the root": (
        "sl: / /sl/o-nas /sl/info; en: /en/ /en/about; it: /it/ /it/chi-siamo",
        "en=/en,it=/it,sl=/",
        "/en/ /it/ /",
    ),
    "a few untranslated": ("en: / /a /b /de/b; de: /de/ /de/a", "de=/de,en=/", "/de/a /a"),
    "an English /api/": ("ru: / /a /b /c /d; en: /en/ /en/a /api/", "en=/en,ru=/", "/en/ /"),
    "a folder in the root's language": (
        "de: / /a /de/impressum; en: /en/ /en/a",
        "de=/,en=/en",
        "/a /en/a",
    ),
    "pages beside the folders": (
        "en: /terms /en/ /en/a; de: /de/ /de/a",
        "de=/,en=/",
        "/de/a /en/a",
    ),
    "a loose page without lang": (
        "-: /old; en: /en/ /en/a /en/b; de: /de/a",
        "de=/,en=/",
        "/de/a /en/a",
    ),
    "file names": ("en: /a.en /b_en; de: /a.de /b_de", "de=/,en=/", "/b_de /b_en"),
    "file names, and pages without a translation": (
        "de: / /a /impressum; en: /index_en /a_en /imprint /privacy",
        "de=/,en=/",
        "/a /a_en",
    ),
    "file names, and a few with the template's lang": (
        "fr: / /a /b /b-en; en: /index-en /a-en",
        "en=/,fr=/",
        "/b-en /b",
    ),
    "a name that ends as a country's code": (
        "en: / /about-us; fr: /index-fr /about-us-fr",
        "en=/,fr=/",
        "/about-us /about-us-fr",
    ),
    "a country in file names": ("en: / /a; ja: /index-jp /a-jp", "en=/,ja=/", "/a /a-jp"),
    "below versions": (
        "en: /1.0/en/a /2.0/en/a; de: /1.0/de/a /2.0/de/a",
        "de=/,en=/",
        "/1.0/de/a /1.0/en/a",
    ),
    "in a section": (
        "en-US: / /blog/ /blog/a; de: /de/ /blog/de/ /blog/de/a; fr: /fr/",
        "de=/,en-US=/,fr=/fr",
        "/blog/de/a /blog/a",
    ),
    "the last folder": ("en: / /a /cv/; es: /cv/es/", "en=/,es=/", "/cv/ /cv/es/"),
    "a word at the end": (
        "en: / /a; es: /es/ /es/a /es/acerca-de/ /es/algo-de/",
        "en=/,es=/es",
        "/a /es/a",
    ),
    "country and language": (
        "de: /ch/de/ /ch/de/a /de/de/a; fr-CH: /ch/fr/a; en: /uk/en/a",
        "de-CH=/ch/de,de-DE=/de/de,en-GB=/uk/en,fr-CH=/ch/fr",
        "/ch/de/a /de/de/a /uk/en/a /ch/fr/a",
    ),
    "short folders in a language": (
        "en-US: /en/ /en/us/ /en/de/; de: /de/ /de/us/ /de/de/",
        "de=/de,en-US=/en",
        "/de/us/ /en/us/",
    ),
}


@pytest.mark.parametrize(("site", "expected", "paired"), SETTLED.values(), ids=SETTLED)
def test_pages_that_agree(bare, site, expected, paired):
    write(bare, site).init()
    assert locales(bare) == expected
    bare.doit("--continue")
    assert len(bare.paths()) == site.count(" /")
    assert versions(bare, (paired or "/").split()[0]) == paired


ASKED = {
    "no lang": (
        "-: / /a /de/ /de/a",
        "en=/,de=/de",
        "most pages at https://example.com/ is not given",
    ),
    "little lang": ("-: / /a /b; fr: /c", "fr=/", "is not given"),
    "a fixed lang": ("en: / /a /it/ /it/a", "en=/,it=/it", "https://example.com/it/ says en"),
    "a fixed lang on one page": ("de: / /en/", "de=/,en=/en", "1 page of 1 in another language"),
    "a fixed lang and translated paths": (
        "en: / /prices /about /fi/hinnat /fi/meista",
        "en=/,fi=/fi",
        "fi at https://example.com/fi/ has 2 pages of 2 in another language",
    ),
    "only a folder's name": (
        "en: / /prices /about; -: /fi/hinnat /fi/meista",
        "en=/,fi=/fi",
        "Only its name says that https://example.com/fi/ is in fi",
    ),
    "a country's or a language's code": (
        "-: /de/ /de/a /br/ /br/a",
        "br=/br,de=/de",
        "Only its name says that https://example.com/br/ is in br",
    ),
    "a fixed lang in file names": (
        "de: / /team /team-en /map /map-en",
        "de=/,en=/",
        "map-en.html look like translations into en",
    ),
    "the file names' language as a fixed lang": (
        "en: / /index_en /equipo /equipo_en",
        "en=/",
        "equipo_en.html look like translations into en",
    ),
    "a fixed lang and other spellings of a code": (
        "de: / /index_ENG /team /team_ENG",
        "de=/,en=/",
        "index_ENG.html look like translations into en",
    ),
    "untranslated copies": (
        "es: / /a /b /en/a /en/b /eu/ /eu/a /eu/b; en: /en/",
        "es=/,en=/en,eu=/eu",
        "en at https://example.com/en/ has 2 pages of 3 in another language",
    ),
    "a large English /api/": (
        "ru: / /a; en: /en/ /en/a /api/ /api/x /api/y",
        "ru=/,en=/en",
        "ru at https://example.com/ has 3 pages of 5 in another language",
    ),
    "a section in another language": (
        "ru: / /a /b /c /d /e /f /g /h; en: /api/ /api/x",
        "ru=/",
        "The pages at https://example.com/api/ say en",
    ),
    "two languages in one folder": ("it: / /a; en: /english", "it=/,en=/", "1 page of 3"),
    "one language twice": (
        "en: / /a /en/ /en/a; de: /de/ /de/a",
        "en=/,de=/de",
        "en at https://example.com/ and en at https://example.com/en/ have the same language",
    ),
    "a region that no tag gives": (
        "zh: /zh/ /zh/a /cn/; en: /",
        "en=/,zh-CN=/cn,zh=/zh",
        "have the same language",
    ),
    "an unknown language": ("en: / /a /b /c /d; xqz: /xqz/", "en=/", "not a known language"),
}


@pytest.mark.parametrize(("site", "proposal", "doubt"), ASKED.values(), ids=ASKED)
def test_pages_that_disagree(bare, site, proposal, doubt):
    result, command = question(write(bare, site))
    result.says(doubt)
    options = ["--origin", ORIGIN, "--pattern", "suffix", "--locales", proposal]
    assert command == ["pagedeck-tasks", "init", "site", *options]
    bare.tool(*command[1:])
    assert set(locales(bare).split(",")) == set(proposal.split(","))
    bare.doit("--continue").says(f"Checked {site.count(' /')} URLs")
    assert all(map(bare.locs, bare.children()))


def test_the_other_reading_of_one_language_twice_is_offered(bare):
    question(write(bare, "en: / /a /en/ /en/a"))[0].says("its own tag, and add en=/en.")
    bare.init(locales="de=/,en=/en")
    bare.doit()
    assert versions(bare, "/a") == "/a /en/a"


def test_a_locale_to_which_the_build_would_give_no_page(bare):
    """Only the links of other pages say which of these is German."""
    for path, other in (("/", {"de": "/start.html"}), ("/start", {"en": "/"})):
        bare.html({file_of(path): page(alternates(**other), title=path)})
    result, command = question(bare)
    result.says("No page would be in de=/", "`lang`")
    bare.tool(*command[1:])
    bare.doit("--continue").says("Checked 2 URLs in 1 sitemap")


@pytest.mark.parametrize("home", ["", "com/"])
@pytest.mark.parametrize(
    ("host", "proposal"),
    [("example.co.uk", "en=/,en-GB=https://example.co.uk"), ("example.org", "en=/")],
)
def test_two_hosts_with_one_tag(bare, home, host, proposal):
    for folder, origin in ((home, ORIGIN), ("other/", f"https://{host}")):
        for name in ("index.html", "a.html"):
            head = canonical(f"{origin}/{name}".removesuffix("index.html"))
            bare.html({folder + name: page(head, lang="en", title=name)})
    result, command = question(bare)
    result.says(f"Another locale has the tag of en=https://{host}")
    assert command[-1] == proposal
    bare.tool(*command[1:])
    bare.doit("--continue").says(f"Checked {2 * proposal.count('=')} URLs", "0 errors")


def test_the_command_can_be_pasted_into_a_shell(bare):
    folder = "-my site's $(name)"
    bare.write(f"{folder}/index.html", page())
    arguments = "init", f"./{folder}", "--origin", f"{ORIGIN}/a&b", "--pattern", "directory"
    command = bare.tool(*arguments, code=3).err.splitlines()[-1]
    bare.run("sh", "-c", command, env={"PATH": f"{BIN}:{os.environ['PATH']}"})
    config = bare.site().config
    assert (config.out_dir, config.base, config.sitemap.pattern) == (folder, "/a&b", "directory")


@pytest.mark.parametrize(("origin", "tag"), [("https://example.de", "de"), ("https://a.io", "en")])
def test_without_text_a_root_language_is_proposed_from_the_domain(bare, origin, tag):
    bare.html({"index.html": page(title="Start", lang="")})
    assert question(bare, origin)[1][-1] == f"{tag}=/"


TEXTS = {
    "ca": "Som una petita botiga de te i aquesta setmana també hem obert a les tardes.",
    "de": "Wir sind ein kleiner Teeladen und haben in dieser Woche auch am Abend geöffnet.",
    "en": "We are a small shop that sells tea, and this week we are open in the evening too.",
    "hr": "Mi smo mala trgovina čajem, a ovaj tjedan otvoreni smo i navečer tijekom cijelog dana.",
    "ja": "私たちは小さなお茶の店です。今週は夜も営業しています。",
    "ko": "저희는 작은 찻집이며 이번 주에는 저녁에도 문을 엽니다.",
    "la": "Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed do eiusmod tempor.",
    "zh": "我们是一家小茶店、本周晚上也营业。",
}


def written(project, site):
    """`site` gives the paths of each text and `lang`, as in "de as en: / /a". `-` is no `lang`."""
    for part in site.split(";"):
        text, _, lang, *paths = part.replace(":", "").split()
        for path in paths:
            body = f"<p>{TEXTS[text]}</p><pre>{TEXTS['en'] * 9}</pre>"
            project.html({file_of(path): page(lang=lang.strip("-"), title=path, body=body)})
    return project


SETTLED_BY_TEXT = {
    "no lang": ("ja as -: / /a; en as -: /en/ /en/a", "en=/en,ja=/"),
    "the template's English": ("zh as en: / /a; en as en: /en/ /en/a", "en=/en,zh=/"),
    "a fixed lang": ("de as de: / /a; en as de: /en/ /en/a", "de=/,en=/en"),
    "a country's folder": ("en as en: / /a; ko as en: /kr/ /kr/a", "en=/,ko=/kr"),
    "a folder half translated": ("en as en: / /a /de/a; de as en: /de/", "de=/de,en=/"),
    "suffixes without lang": ("de as -: / /a; en as -: /index_en /a_en", "de=/,en=/"),
    "only a home page translated": (
        "en as en: / /a /b /c /d /de/a /de/b /de/c /de/d; de as en: /de/",
        "de=/de,en=/",
    ),
    "a region that some declare": ("en as en-GB: /a; en as -: / /b /c", "en-GB=/"),
    "a root that repeats a folder": ("de as de: / /a /de/ /de/a; en as en: /en/", "de=/,en=/en"),
    "not yet translated": ("en as en: / /a; en as de: /de/ /de/a", "de=/de,en=/"),
    "a language of another's country": ("ca as ca: / /a; ca as es: /es/ /es/a", "ca=/,es=/es"),
    "not yet translated, without lang": ("de as -: / /a /fr/ /fr/a", "de=/,fr=/fr"),
    "not Canada": ("en as en: / /a; en as ca: /ca/ /ca/a", "ca=/ca,en=/"),
    "a close language": ("hr as bs: / /a", "bs=/"),
    "Serbian in Latin letters": ("en as en: / /a; hr as en: /sr/ /sr/a", "en=/,sr=/sr"),
    "lorem ipsum": ("la as en: / /a", "en=/"),
}


@pytest.mark.parametrize(("site", "expected"), SETTLED_BY_TEXT.values(), ids=SETTLED_BY_TEXT)
def test_the_text_settles_a_language(bare, site, expected):
    written(bare, site).init()
    assert locales(bare) == expected
    bare.doit("--continue").says(f"Checked {site.count(' /')} URLs", "0 errors")


@pytest.mark.parametrize("lang", ["", "de"])
@pytest.mark.parametrize(("text", "expected"), [("de", "de=/de,en=/"), ("en", "en=/")])
def test_the_text_shows_whether_canonicals_hide_a_translation(bare, text, expected, lang):
    written(bare, "en as -: / /a")
    for path in ("/", "/a"):
        copy = page(canonical(url_of(path)), f"<p>{TEXTS[text]}</p>", lang=lang, title=path)
        bare.html({file_of(f"/de{path}"): copy})
    result = bare.tool(*INIT, ORIGIN)
    assert locales(bare) == expected
    assert ("canonicals lead away from every page of de" in result.out) == (text == "de")


def test_a_link_to_another_page_gives_no_base(bare):
    write(bare, "en: /en/ /en/a; pt: /pt/ /pt/a")
    bare.html({"index.html": page(alternates(en=url_of("/en/")), lang="en")}).init()
    assert bare.site().config.base == ""


def test_a_path_on_another_host_gives_no_base(bare):
    old = "https://owner.github.io/site"
    head = alternates(en=f"{old}/en/", de=f"{old}/de/")
    bare.html({f"{tag}/index.html": page(head, lang=tag) for tag in ("en", "de")})
    bare.tool(*INIT, ORIGIN).says(f"are at {old}; build them for {ORIGIN}.")
    assert bare.site().config.base == ""


def test_a_lang_that_is_overruled_is_named(bare):
    result = written(bare, "zh as en: / /a; en as en: /en/").tool(*INIT, ORIGIN)
    result.says("The text of 2 pages overruled their `lang`", "/ says en, and is in zh.")


ASKED_FOR_TEXT = {
    "a lang that is no default": ("zh as de: / /a", "zh=/", "/ is written in zh"),
    "a country's other language": (
        "de as de: / /a; ca as de: /es/ /es/a",
        "de=/,es=/es",
        "says de",
    ),
    "many loose pages": ("en as en: /en/ /x /y /z; de as de: /de/", "en=/,de=/", "same language"),
    "only the home page": ("de as en: /; en as en: /a /b /c /en/ /en/a", "en=/", "same language"),
    "a large section in a folder's language": (
        "de as de: /; en as en: /api/a /api/b /api/c /en/",
        "de=/,en=/en",
        "has 3 pages of 4 in another language",
    ),
    "the build would go by lang": (
        "zh as en: / /a /b /a_zh; en as en: /a_en /b_en",
        "zh=/,en=/",
        "/a.html would be in en, but it is in zh",
    ),
}


@pytest.mark.parametrize(("site", "proposal", "doubt"), ASKED_FOR_TEXT.values(), ids=ASKED_FOR_TEXT)
def test_a_text_that_settles_nothing(bare, site, proposal, doubt):
    result, command = question(written(bare, site))
    result.says(doubt)
    assert command[-1] == proposal


@pytest.mark.parametrize("folder", ["ko", "kr", "korean"])
def test_a_declared_country_code_that_is_a_language_too(bare, folder):
    head = alternates(en="/", kr=f"/{folder}/")
    bare.html({"index.html": page(head, lang="en")})
    bare.html({f"{folder}/index.html": page(head, lang="kr", title="소개")}).init()
    assert locales(bare) == f"en=/,ko=/{folder}"


def test_links_outrank_a_folders_lang(bare):
    linked(bare, "en", en="/", de="/de/")
    bare.init()
    assert locales(bare) == "de=/de,en=/"


def test_links_do_not_outrank_the_roots_lang(bare):
    linked(bare, "de", en="/", fr="/fr/")
    question(bare)[0].says("says de, but links say en")


def test_a_home_page_that_the_build_would_file_against_its_links(bare):
    linked(bare, en="/about", fi="/")
    linked(bare, en="/prices", fi="/hinnat")
    linked(bare, en="/team", fi="/tiimi")
    question(write(bare, "en: /"))[0].says(f"{ORIGIN}/ says en, but links say fi")


@pytest.mark.parametrize("folder", ["/es/", "/es-"])
def test_a_region_that_only_lang_gives_is_no_second_locale(bare, folder):
    linked(bare, "", en="/a", es=f"{folder}a")
    linked(bare, "", en="/b", es=f"{folder}b")
    write(bare, f"en: / /c /d /e /f /g /h; es-ES: {folder}c /d-es").init()
    assert locales(bare) == "en=/,es=/"
    bare.doit("--continue").says("0 errors, 0 notes")
    assert versions(bare, "/d") == "/d /d-es"


def test_two_regions_that_one_set_of_links_names(bare):
    linked(bare, **{"es": "/", "es-MX": "/mexico/"})
    bare.init()
    assert locales(bare) == "es=/,es-MX=/mexico"


def test_several_tags_and_a_picker(bare):
    german = alternates(**{"de-DE": "/de/", "de-AT": "/de/", "x-default": "/"})
    write(bare, "pt-BR: / /pt/").html({"de/index.html": page(german)})
    assert bare.init()["locales"] == {
        "picker": {"prefix": "", "hreflang": "x-default"},
        "de": {"hreflang": ["de-AT", "de-DE"]},
        "pt": {"hreflang": "pt-BR"},
    }
    bare.doit()


def test_translations_that_only_their_links_distinguish(bare):
    for english, german in (("/", "/start/"), ("/about/", "/ueber/"), ("/a/one/", "/a/eins/")):
        linked(bare, "", en=english, de=german)
    bare.init()
    assert locales(bare) == "de=/,en=/"
    bare.doit().says("Checked 6 URLs in 2 sitemaps: 0 errors, 0 notes")


def test_a_folder_gives_the_region_that_the_links_leave_out(bare):
    for path, lang in (("/", "en"), ("/zh/", "zh"), ("/zh/a", "zh"), ("/zh-tw/", "zh-Hant")):
        linked(bare, lang, **{lang[:2]: path})
    assert question(bare)[1][-1] == "en=/,zh=/zh,zh-TW=/zh-tw"


def test_a_folder_is_not_named_after_another_locale(bare):
    write(bare, "zh-TW: /; zh-CN: /zh/ /zh-tw/")
    assert bare.init(locales="zh-TW=/,zh-CN=/zh,zh-HK=/zh-tw")["locales"].keys() == {
        "zh-TW",
        "zh",
        "zh-HK",
    }


def test_a_home_page_that_links_call_a_locales_is_no_picker(bare):
    linked(write(bare, "en: /en/ /en/a /en/b; de: /de/ /de/a /de/b"), en="/")
    bare.init()
    bare.doit()
    assert "/" in bare.paths()
    assert versions(bare, "/de/a") == "/de/a /en/a"


@pytest.mark.parametrize(("chosen", "expected"), [("", "de=/de,en=/"), ("/en", "de=/de,en=/en")])
def test_a_default_locale_that_is_served_at_two_addresses(bare, chosen, expected):
    for path in ("/", "/about/", "/shop/"):
        for folder, tag, own in (("", "en", chosen), ("/en", "en", chosen), ("/de", "de", "/de")):
            bare.html({file_of(folder + path): page(canonical(ORIGIN + own + path), lang=tag)})
    bare.init()
    assert locales(bare) == expected
    bare.doit().says("Checked 6 URLs in 2 sitemaps: 0 errors")


@pytest.mark.parametrize(("title", "expected"), [("Preise", "de=/de,en=/"), ("Prices", "en=/")])
def test_a_translation_that_names_the_original_is_not_taken_for_a_copy(bare, title, expected):
    for name in ("a.html", "b.html"):
        head = canonical(f"{ORIGIN}/{name}")
        bare.html({name: page(head, title="Prices | Shop", lang="en")})
        bare.html({f"de/{name}": page(head, title=f"{title} | Laden", lang="de")})
    bare.init()
    assert locales(bare) == expected


def test_a_translation_with_the_originals_lang_and_canonical_is_known_by_its_link(bare):
    for name in ("a.html", "b.html"):
        head = canonical(f"{ORIGIN}/{name}") + alternates(en=f"/{name}", de=f"/de/{name}")
        bare.html({name: page(head, title=f"Page {name}", lang="en")})
        bare.html({f"de/{name}": page(head, title=f"Seite {name}", lang="en")})
    bare.init()
    assert locales(bare) == "de=/de,en=/"
    bare.fail().says("canonicals lead away from every page of de")


def test_copies_with_the_originals_lang_in_a_languages_folder_are_asked_about(bare):
    for name in ("a.html", "b.html"):
        html = page(canonical(f"{ORIGIN}/{name}"), title=name, lang="en")
        bare.html({name: html, f"ko/{name}": html})
    assert question(bare)[1][-1] == "en=/,ko=/ko"


def test_pages_that_only_a_script_fills_are_named(bare):
    bare.html({"index.html": "<!doctype html><html lang=en><div></div><script src=a.js></script>"})
    bare.tool(*INIT, ORIGIN, code=3).says("no title or text in index.html", "route table")


def test_a_link_to_an_untranslated_copy(bare):
    written(bare, "en as en: /; de as de: /de/")
    head = canonical(url_of("/a")) + alternates(en="/a.html", fr="/fr/a.html")
    for code, name in (("en", "a.html"), ("fr", "fr/a.html")):
        bare.html({name: page(head, f"<p>{TEXTS['en']}</p>", lang=code, title="A")})
    bare.init()
    assert locales(bare) == "de=/de,en=/"


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_folder_with_another_build_of_the_site(bare, is_linked):
    write(bare, "en: / /a /b; fr: /fr/ /fr/a")
    pages = bare.files()
    for number in (1, 2):
        bare.html({f"previews/pr-{number}/{name}": text for name, text in pages.items()})
    links = "".join(f'<a href="/previews/pr-1/{name}">Old</a>' for name in pages if is_linked)
    bare.html({"c.html": page(body=f"<p>More</p>{links}", lang="en", title="C")})
    bare.init()
    bare.doit("--continue").says(f"Checked {11 if is_linked else 6} URLs")
    assert locales(bare) == ("en=/,fr=/" if is_linked else "en=/,fr=/fr")


def test_a_text_against_the_lang_of_the_root_and_of_a_folder_is_asked_about(bare):
    written(bare, "zh as en: / /a /b; zh as zh-CN: /zh-cn/")
    question(bare)[0].says("have the same language", "add zh-CN=/zh-cn")


def test_a_language_that_only_the_text_of_inner_pages_shows_is_asked_about(bare):
    written(bare, "en as en: / /a /b /c /d /e /books/en/x; de as en: /books/de/x")
    question(bare)[0].says("Only its text says that", "/books/de/x.html is in de")
