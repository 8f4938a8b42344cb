"""A translation that a head names and the sitemap lacks is reported with the real reason."""

import re
from itertools import product

import pytest

from harness import NOINDEX, ORIGIN, alternates, canonical, page


def findings(site):
    site.build("shrink=yes")
    return [(each["kind"], each["detail"]) for each in site.findings()["findings"]]


@pytest.mark.parametrize(
    ("other", "settings", "reason"),
    [
        (None, {}, "but there is no such page"),
        (page(NOINDEX), {}, "which is marked noindex"),
        (page(canonical("/a.html")), {}, "which is a copy whose canonical names another page"),
        (page(), {"build.exclude": ["/de/a.html"]}, "which is excluded by build.exclude"),
        (page(), {"locales.de": None}, "which the config lists as en"),
    ],
)
def test_the_reason_is_named(built_site, other, settings, reason):
    built_site.html({"a.html": page(alternates(en="/a.html", de="/de/a.html"))})
    built_site.html({"de/b.html": page(body="B")}, {"de/a.html": other} if other else {})
    found = findings(built_site.set(settings))
    assert found == [("lost-alternate", f"de is {ORIGIN}/de/a.html, {reason}")]


def test_a_tag_that_the_config_spells_otherwise(built_site):
    head = alternates(en="/a.html", de="/de/a.html")
    built_site.html(dict.fromkeys(["a.html", "de/a.html"], page(head)))
    built_site.set({"locales.de.hreflang": "de-DE"})
    built_site.doit().says("which the config lists as de-DE", "correct its `prefix` or `hreflang`")
    assert findings(built_site.set({"locales.de.hreflang": "de"})) == []


def test_a_head_that_only_lacks_tags_is_fine(built_site):
    built_site.html({"a.html": page(alternates(de="/de/a.html", **{"x-default": "/a.html"}))})
    built_site.html({"de/a.html": page(alternates(en="/a.html"))})
    assert findings(built_site) == []


def spanish_and_catalan(site, wrong):
    """Eight translated pages, of which the first few Catalan ones name the Spanish page."""
    for number in range(8):
        urls = {"es": f"{ORIGIN}/{number}.html", "ca": f"{ORIGIN}/ca/{number}.html"}
        for tag, url in urls.items():
            head = alternates(**urls) + canonical(urls["es"] if number < wrong else url)
            site.html({url[len(ORIGIN) + 1 :]: page(head, title=f"{tag}{number}", lang=tag)})
    return site


@pytest.mark.parametrize(("wrong", "kind", "code"), [(2, "doubtful", 0), (5, "bad", 1)])
def test_translations_whose_canonicals_name_the_original(bare, wrong, kind, code):
    assert spanish_and_catalan(bare, wrong).init()["locales"].keys() == {"es", "ca"}
    bare.doit("--continue", code=code).says(
        f"[{kind}-canonical]", f"site/ca/0.html: it names {ORIGIN}/0.html", "site/ca/1.html"
    )
    spanish_and_catalan(bare, 0).doit("--continue").says("16 URLs", "0 errors, 0 notes")


def test_a_language_that_such_canonicals_cost_fails_even_without_its_locale(built_site):
    spanish_and_catalan(built_site.configure({"es": {}}, routes=None), 8)
    built_site.doit("--continue", code=1).says("[bad-canonical]", "The canonicals of 8 pages")


@pytest.mark.parametrize("is_translated", [True, False])
def test_the_advice_for_a_locale_of_copies_leads_to_green(built_site, is_translated):
    for name in ("a.html", "b.html", "c.html"):
        title = f"Die {name}" if is_translated else name
        built_site.html({name: page(title=name, lang="en")})
        built_site.html({f"de/{name}": page(canonical(f"/{name}"), title=title, lang="de")})
    advice = built_site.fail().says("remove [locales.de] from the config").text
    pattern = re.search(r'add "(.*)" to `build.exclude`', advice)[1]
    built_site.set({"locales.de": None, "build.exclude": [pattern]})
    built_site.doit("--continue").says("Checked 3 URLs in 1 sitemap: 0 errors, 0 notes")


@pytest.mark.parametrize("wrong", [f"{ORIGIN}/", "http://localhost:1313/{}"])
def test_one_wrong_canonical_in_a_template_is_not_an_error_for_each_page(bare, wrong):
    def build(url):
        for code, name in product(("en", "de"), ["", *(f"p{n}.html" for n in range(19))]):
            path = name if code == "en" else f"de/{name}"
            text = page(canonical(url.format(path)), title=path or "Home", lang=code)
            bare.html({path if name else f"{path}index.html": text})
        return bare

    build(wrong).init(locales="en=/,de=/de")
    result = bare.doit("--continue", code=None).says("canonical")
    assert result.code
    assert len(result.text.splitlines()) < 30, result.text
    build(f"{ORIGIN}/{{}}").doit("--continue").says("40 URLs in 2 sitemaps: 0 errors, 0 notes")


def test_the_lines_for_an_unknown_locale_give_its_language(built_site):
    copies = {f"it/{name}": page(canonical("/a.html"), lang="it") for name in ("a.html", "b.html")}
    built_site.html("a.html", "de/a.html", "it/0.html", copies)
    built_site.doit("--continue", code=1).says('lang="it"', "[locales.it]\nChecked")
    built_site.set({"locales.it": {}}).doit("--continue").says("Checked 3 URLs in 3 sitemaps")


def test_a_tag_that_is_no_language(built_site):
    built_site.html({"a.html": page(alternates(en="/a.html", ua="/de/a.html"))}, "de/a.html")
    built_site.doit().says("but ua is not a language tag", "Correct the tag in the template.")


def test_a_translation_that_does_not_link_back(built_site):
    built_site.html({"a.html": page(alternates(en="/a.html", de="/de/b.html"))}, "de/b.html")
    reason = f"de is {ORIGIN}/de/b.html, which does not link back"
    assert findings(built_site) == [("lost-alternate", reason)]
