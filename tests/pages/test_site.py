"""`Site.links`, and the example site whose heads it made."""

import pytest
from lxml import html

from pagedeck_tasks import Site

from harness import ORIGIN


@pytest.fixture
def site(example):
    return Site.load(example / "config/pagedeck.toml")


def test_links_of_a_translated_page(site):
    links = site.links("DE", "preise/")
    assert links.canonical == "https://example.de/preise/"
    assert links.alternates == [
        ("de", "https://example.de/preise/"),
        ("en", f"{ORIGIN}/plans/"),
        ("fr", f"{ORIGIN}/fr/tarifs/"),
        ("x-default", f"{ORIGIN}/plans/"),
    ]


def test_an_arm_has_its_primarys_links_also_when_borrowed(site):
    assert site.links("en", "/plans-b/") == site.links("en", "/plans/")
    assert site.links("fr", "/plans-b/") == site.links("fr", "/tarifs/")


def test_an_own_page_at_a_lenders_arm_is_no_arm(example):
    table = example / "config/routes.csv"
    table.write_text(table.read_text().replace(",key", ",key,noindex") + "fr,/plans-b/,,yes\n")
    assert Site.load(example / "config/pagedeck.toml").links("fr", "/plans-b/").noindex


@pytest.mark.parametrize("code", ["en", "fr"])
def test_a_not_found_page_has_noindex_and_no_links(site, code):
    links = site.links(code, "/404.html")
    assert (links.canonical, links.alternates) == (None, [])
    assert links.html() == '<meta name="robots" content="noindex"/>'


@pytest.mark.parametrize(
    ("code", "path", "message"),
    [("de", "/care/", "de has no page"), ("dee", "/", "Did you mean 'de'"), ("de", "", "is empty")],
)
def test_no_such_page(site, code, path, message):
    with pytest.raises(LookupError, match=message):
        site.links(code, path)


def test_loading_writes_nothing(example):
    before = example.files(".")
    Site.load(example / "config/pagedeck.toml")
    assert example.files(".") == before


def test_a_path_stays_text_in_html(project):
    rows = [{"locale": "en", "path": "/?a=1&region=\"'><b>"}]
    links = Site.load(project / "config/pagedeck.toml", lambda: rows).links("en", rows[0]["path"])
    assert html.fromstring(links.html()).xpath("//@href") == [links.canonical]
    assert links.canonical == f"{ORIGIN}/en/?a=1&region=%22'%3E%3Cb%3E"


def test_a_faulty_config_raises_its_report(project):
    with pytest.raises(ValueError, match="Did you mean 'origin'"):
        Site.load(project.set({"build.orign": "x"}) / "config/pagedeck.toml")


def test_the_examples_heads_equal_its_entries(example, site):
    example.build()
    entries = example.entries() | example.entries("example.de/sitemap.xml")
    assert len(entries) == 8
    for url, links in entries.items():
        file = url.replace(f"{ORIGIN}/", "").replace("https://", "") + "index.html"
        head = html.parse(example / "site" / file).find("head")
        assert head.xpath("link[@rel='canonical']/@href") == [url]
        assert {a.get("hreflang"): a.get("href") for a in head.xpath("link[@hreflang]")} == links
    for path, file in (("/plans-b/", "plans-b/index.html"), ("/404.html", "404.html")):
        assert site.links("en", path).html() in (example / "site" / file).read_text()
