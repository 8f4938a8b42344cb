"""`doit head`."""

import gzip
import re

import pytest
from selectolax.lexbor import LexborHTMLParser

from pagedeck_tasks.pages.model import Links
from pagedeck_tasks.sources.html.tags import PageTags, ReadOptions, as_served, read_tags

from harness import NOINDEX, ORIGIN, alternates, canonical, page

BLOCK = re.compile(b"<!-- pagedeck-tasks start -->.*?<!-- pagedeck-tasks end -->", re.DOTALL)


@pytest.fixture
def site(built_site):
    return built_site.set({"build.head": {}, "build.xDefault": "en"})


def links(project, name):
    found = LexborHTMLParser((project / "site" / name).read_bytes(), encoding=True).css("head link")
    attributes = (link.attributes for link in found)
    return [(a.get("hreflang", "canonical"), a["href"].removeprefix(ORIGIN)) for a in attributes]


def test_without_the_table_no_page_is_touched(built_site):
    before = built_site.html("a.html").identities()
    assert "head" not in built_site.doit().tasks
    assert built_site.identities()["a.html"] == before["a.html"]
    built_site.doit("head", code=3)


def test_it_adds_what_a_page_lacks_and_then_rests(site):
    own = canonical("/a.html") + alternates(DE="/de/a.html")
    site.html({"a.html": page(own)}, "de/a.html", "404.html")
    assert site.doit("-n", "2").tasks[-2:] == ["head", "check"]
    versions = [("en", "/a.html"), ("x-default", "/a.html")]
    assert links(site, "a.html") == [("canonical", "/a.html"), ("DE", "/de/a.html"), *versions]
    assert links(site, "de/a.html") == [
        ("canonical", "/de/a.html"),
        ("de", "/de/a.html"),
        *versions,
    ]
    assert b'content="noindex"' in site.files()["404.html"]
    before = site.identities()
    assert site.doit().says("0 pages").ran == set()
    assert {name for name, now in site.identities().items() if now != before[name]} == {
        "sitemap.xml"
    }


SHAPES = {
    "plain": page().encode(),
    "minified": b"<!doctype html><html lang=en><meta charset=utf-8><title>a</title><p>Text",
    "no-head": b"<!doctype html><p>Text",
    "image-first": page(f"<img src=x>{canonical('/b.html')}").encode(),
    "windows": b"\xef\xbb\xbf" + page("\r\n", "é\r\n").encode(),
    "euc-kr": page('<meta charset="euc-kr">', "한글").encode("euc-kr") + b"\xff",
    "tricky": page(
        '<script>"</head>"</script><!-- </head> --><meta content="a>b" name=x>'
    ).encode(),
    "xhtml": b'<?xml version="1.0"?>\n<html xmlns="http://www.w3.org/1999/xhtml"><HEAD></HEAD>Text</html>',
}


@pytest.mark.parametrize("shape", SHAPES)
def test_no_byte_outside_the_block_changes(site, shape):
    site.write("site/a.html", SHAPES[shape]).chmod(0o640)
    site.doit()
    assert BLOCK.sub(b"", site.files()["a.html"]) == SHAPES[shape]
    assert links(site, "a.html") == [("canonical", "/a.html")]
    assert (site / "site/a.html").stat().st_mode & 0o777 == 0o640
    site.doit("clean", "head")
    assert site.files()["a.html"] == SHAPES[shape]


def test_utf16(site):
    site.html({"a.html": page().encode("utf-16")}).doit()
    text = site.files()["a.html"].decode("utf-16")
    assert f'href="{ORIGIN}/a.html"/>\n<!-- pagedeck-tasks end --></head>' in text


def test_it_does_not_feed_on_its_own_output(site):
    site.html("a.html", "de/a.html").doit()
    (site / "site/de/a.html").rename(site / "site/de/b.html")
    site.set({"build.origin": "https://example.org"}).doit()
    assert site.entries() == {f"https://example.org/{name}": {} for name in ("a.html", "de/b.html")}
    assert links(site, "de/b.html") == [("canonical", "https://example.org/de/b.html")]
    site.set({"build.exclude": ["b.html"]}).doit()
    assert site.files()["de/b.html"] == page().encode()


def test_a_symlink_is_never_written_through(site):
    outside = site.write("outside.html", page())
    site.html("a.html", "de/index.html")
    (site / "site/de/a.html").symlink_to("../a.html")
    (site / "site/b.html").symlink_to(outside)
    site.doit()
    assert outside.read_text() == page()
    assert (site / "site/de/a.html").is_symlink()
    assert [tag for tag, _ in links(site, "a.html")] == ["de", "en", "x-default"]


def test_with_a_table_it_pairs_by_key_and_gives_an_arm_its_primarys_links(site):
    experiment = {"locale": "en", "path": "/plans", "arms": ["/plans-b"]}
    site.set({"build.routes": "config/routes.csv", "build.routing.experiments": [experiment]})
    site.routes("en /plans k", "en /plans-b", "de /preise k", columns="locale,path,key")
    site.html("plans.html", "plans-b/index.html", "de/preise/index.html").doit()
    assert links(site, "plans-b/index.html") == links(site, "plans.html")
    assert links(site, "plans.html")[:2] == [("canonical", "/plans"), ("de", "/de/preise")]


def test_what_a_killed_run_left_is_removed(site):
    site.html("deep/down/a.html", "deep/down/.pagedeck-1-1.tmp").doit()
    assert not any(name.endswith(".tmp") for name in site.files())


START, END = "<!-- pagedeck-tasks start -->", "<!-- pagedeck-tasks end -->"
THEIRS = '<link rel="stylesheet" href="/a.css">'
UNSAFE = {
    "no-end": page(START + canonical("/a.html") + THEIRS).encode(),
    "no-start": page(canonical("/a.html") + END).encode(),
    "two-starts": page(START + THEIRS + START + END).encode(),
    "users-tag-within": page(START + THEIRS + END).encode(),
    "gzip": gzip.compress(page().encode()),
    "utf-16-bare": page().encode("utf-16-le"),
    "utf-32": page().encode("utf-32"),
    "escaped-script": page("<script><!--<script></script>--></script>").encode(),
}


@pytest.mark.parametrize("shape", UNSAFE)
def test_a_page_that_cannot_be_edited_safely_is_refused(site, shape):
    site.html("b.html", {"a.html": UNSAFE[shape]}).doit("head", code=1).says("site/a.html: ")
    assert site.files()["a.html"] == UNSAFE[shape]
    site.doit("clean", "head", code=None)
    assert site.files() == {"a.html": UNSAFE[shape], "b.html": page().encode()}


def test_markers_in_a_script_are_text(site):
    original = page(f'<script>const marks = ["{START}", "{END}"]</script>')
    site.html({"a.html": original}).doit()
    assert links(site, "a.html") == [("canonical", "/a.html")]
    assert f'["{START}", "{END}"]' in site.files()["a.html"].decode()
    site.doit("clean", "head")
    assert site.files()["a.html"].decode() == original


def test_a_canonical_after_the_heads_end_tag_gets_no_second(site):
    original = page().replace("</head>", f"</head>{canonical('/a.html')}")
    site.html({"a.html": original}).doit()
    assert site.files()["a.html"].decode() == original


COUNT_PARSES = """
from pagedeck_tasks.sources.html import scan
read_tags = scan.read_tags
scan.read_tags = lambda *arguments: print("PARSED") or read_tags(*arguments)
"""


def test_a_page_is_parsed_once_with_or_without_the_block(site):
    site.set({"build.sitemap.lastmod": "content"}).dodo(COUNT_PARSES)
    results = []
    for parses in (2, 0):
        run = site.html("a.html", "de/a.html").doit("stamp", "sitemap", "head", "check")
        assert run.says("head of 2 pages").text.count("PARSED") == parses
        results.append(site.files())
    assert results[0] == results[1]


def test_check_sees_an_edit_within_the_block(site):
    site.html("a.html", "de/a.html").doit()
    file = site / "site/a.html"
    file.write_text(file.read_text().replace(canonical(f"{ORIGIN}/a.html")[:-1], NOINDEX[:-1]))
    assert "noindex" in site.findings("check")["counts"]
    site.doit().says("head of 1 page")


def test_check_sees_what_another_task_changed_earlier_in_the_run(site):
    site.dodo(
        "def task_edit():\n"
        f"    write = lambda: bool(open('site/a.html', 'w').write({page(NOINDEX)!r}))\n"
        "    return {'actions': [write]}\n"
    )
    site.html("a.html", "b.html").doit("sitemap", "head", "edit", "check", code=1).says("noindex")


@pytest.mark.parametrize("path", ["/a", "/a?b=1&c='2'", "/é"])
@pytest.mark.parametrize("noindex", [False, True])
def test_the_block_is_read_as_a_parser_reads_it(path, noindex):
    markup = Links(ORIGIN + path, [("de", ORIGIN + path), ("en", f"{ORIGIN}/")], noindex).html()
    parsed = read_tags(page(markup).encode(), ReadOptions())
    assert as_served(PageTags(managed=markup))[:4] == parsed[:4]
