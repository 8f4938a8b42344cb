"""Files that are not pages, canonicals that do not mark copies, and the gate's account of them."""

import pytest

from harness import ORIGIN, alternates, canonical, page

SHELL = page(body='<div id="app"></div><script src="/app.js"></script>', title="Home")
QUOTED = "<p>Write {% block a %} and then {% endblock %}.</p>"


@pytest.fixture
def site(project):
    project.configure({"en": {"prefix": ""}}, routes=None)
    return project.html({"index.html": page(title="Home")})


def findings(project):
    project.build()
    return project.findings()["findings"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("feed/index.html", '<?xml version="1.0"?><rss><channel><title>A</title></channel></rss>'),
        ("api/index.html", '{"title": "<title>A</title>"}'),
        ("logo.html", '<svg xmlns="http://www.w3.org/2000/svg"><title>A</title></svg>'),
        ("200.html", SHELL),
        ("index.csr.html", SHELL),
        ("account/index.html", SHELL),
        ("start.html", page(body="<li>Menu</li><script src=a.js></script>", title="Redirecting")),
        ("offline.html", page(title="You are offline")),
        ("offline/index.html", page(title="Offline mode | Shop")),
        ("missing/index.html", page(title="Page not found | Shop")),
        ("page-not-found/index.html", page(title="Home", body="Sorry")),
        ("bg/404.html", page(title="Manual")),
        ("sitemap.xml/index.html", page(title="Sitemap Xml")),
        ("base.html", page(body=QUOTED)),
    ],
)
def test_a_file_that_is_not_a_page(site, name, content):
    assert list(site.html({name: content}).listed()) == ["/"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("not-found.html", page(title="Lost and not found: a memoir of my keys")),
        ("jinja.html", page('<meta name="generator" content="Any">', QUOTED)),
        ("tool.html", SHELL.replace("Home", "A tool")),
    ],
)
def test_a_page_that_only_looks_like_such_a_file(site, name, content):
    assert sorted(site.html({name: content}).listed()) == ["/", f"/{name}"]


def test_a_site_in_a_folder_has_its_own_not_found_page(site):
    site.html({f"manual/{name}.html": page(title="Manual", body=name) for name in ("index", "404")})
    assert sorted(site.listed()) == ["/", "/manual/"]


def test_an_error_page_is_one_in_every_language(site):
    site.configure({"en": {"prefix": ""}, "fi": {}}, routes=None).html("fi/index.html")
    site.html({"403.html": page(title="Access denied"), "fi/403.html": page(title="Ei pääsyä")})
    assert sorted(site.listed()) == ["/", "/fi/"]


def test_an_applications_only_page_is_a_page(site):
    assert list(site.html({"index.html": SHELL, "200.html": SHELL}).listed()) == ["/"]


def test_equal_pages_stay_listed_with_a_note(site):
    (note,) = findings(site.html({"intro.html": page(title="Home")}))
    assert (note["kind"], note["severity"]) == ("duplicate", "note")
    assert site.paths() == ["/", "/intro.html"]


@pytest.mark.parametrize(
    ("target", "is_retitled", "cause"),
    [
        ("/", True, "different titles"),
        ("/", False, "name a home page"),
        ("/nowhere/", True, "there is no page"),
        ("/back.html", True, "redirects or points back"),
    ],
)
@pytest.mark.parametrize(("others", "severity"), [(4, "error"), (20, "note")])
def test_an_implausible_canonical_is_named(site, target, is_retitled, cause, others, severity):
    site.html({f"p{number}.html": page(body=number) for number in range(others)})
    for name in "abc":
        url = ORIGIN + target.replace("back", f"back-{name}")
        site.html({f"{name}.html": page(canonical(url), name, name if is_retitled else "Home")})
        refresh = f'<meta http-equiv="refresh" content="0; url=/{name}.html">'
        site.html({f"back-{name}.html": page(refresh)})
    (finding,) = findings(site)
    assert cause in finding["detail"]
    assert "3 pages" in finding["detail"]
    assert finding["severity"] == severity


def test_translated_home_pages_are_not_copies_but_untranslated_pages_are(site):
    site.configure({"en": {"prefix": ""}, "de": {}, "fr": {}, "it": {}}, routes=None)
    for code in (".", "de", "fr", "it"):
        copy = page(canonical(f"{ORIGIN}/a.html"), title=f"A | {code}")
        site.html(
            {f"{code}/index.html": page(title=code), f"{code}/a.html": copy}, f"{code}/b.html"
        )
    assert findings(site) == []
    for code in ("de", "fr", "it"):
        site.html({f"{code}/index.html": page(canonical(f"{ORIGIN}/"), title=code)})
    site.build("shrink=yes")
    assert [each["kind"] for each in site.findings()["findings"]] == ["bad-canonical"]


@pytest.mark.parametrize(
    ("links", "kind", "severity"),
    [
        ({"en": "/{}/", "de": "/dee/{}/"}, "head-conflict", "error"),
        ({"en": "/{}/", "de": "/de/{}/index.html"}, "respelled", "note"),
        ({"en": "/p0/", "de": "/de/p0/"}, "head-differs", "note"),
        ({"en": "/{}/", "de": "/de/{}/", "x-default": "/"}, "head-differs", "note"),
    ],
)
def test_one_line_of_a_template_is_one_finding(site, links, kind, severity):
    default = "en" if "x-default" in links else None
    site.configure({"en": {"prefix": ""}, "de": {}}, routes=None, xDefault=default)
    for name in (f"p{number}" for number in range(10)):
        head = alternates(**{tag: ORIGIN + path.format(name) for tag, path in links.items()})
        site.html({f"{folder}{name}/index.html": page(head, name) for folder in ("", "de/")})
    assert {(each["kind"], each["severity"]) for each in findings(site)} == {(kind, severity)}
    assert site.doit("check", code=None).text.count("more pages, such as") == 1


def test_translations_that_nothing_pairs_are_counted(site):
    site.configure({"en": {"prefix": ""}, "de": {}}, routes=None)
    names = "blog/one", "blog/two", "blog/three", "de/blog/eins", "de/blog/zwei"
    (note,) = findings(site.html({f"{name}.html": page(body=name) for name in names}))
    assert note["kind"] == "unpaired"
    assert "3 in en" in note["detail"]
    assert "2 in de" in note["detail"]
    assert "`key`" in note["remedy"]


def test_a_canonical_without_its_scheme_is_named_as_such(site):
    site.html({"index.html": page(canonical("example.com/"))}).faults().says("add https://")
