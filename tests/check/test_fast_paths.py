"""The gate's fast paths give the results of the general code, or leave the file to it."""

import gzip
import random
import re

import pytest

from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.urls import are_exact, exact_url
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.check.summaries import (
    BulkReader,
    Child,
    FileContents,
    Reader,
    count_if_unique,
    summary_of,
)
from pagedeck_tasks.read.crawl import Folder, SitemapFile

from harness import ORIGIN

ROWS = [
    f"en,/a,a,2020-02-28 10:20:30+00,{ORIGIN}/a.jpg?w=1&h=2|https://cdn.example/%C3%A9.png",
    "de,/商品,a,2021-01-31,",
    "en,/b&c's,b,,",
    "de,/b,b,,",
    "en,/alone,c,1999-12-31,",
]
NOISE = [
    *"<>&\"'%#?/. \n\t\0\x0b\x7f-_019aZé",
    *("", "&amp;", "&lt;", "&#47;", "%2f", "%41", "%2F", "/..", "]]>", "<!--", "-->", "<?a?>"),
    *("<url>", "</url>", "</urlset>", "<loc>", "<a/>", ' href="a"/>', ":443", "x" * 2048),
    *("<lastmod>2020-01-01</lastmod>", "<image:image><image:loc></image:loc></image:image>"),
]
EDITS = [
    ("2020-02-28", "2020-02-30"),
    ("2020-02-28", "1969-02-28"),
    ("2020-02-28", "2999-02-28"),
    ("T10:", "T25:"),
    (' xmlns:image="[^"]*"', ""),
    ("UTF-8", "UTF-16"),
    ("<!-- ", "<!-- <html> "),
    ("<!-- ", "<!-- -- "),
    ("/alone", "/%61lone"),
    ("/alone", "/closed"),
    (f"<loc>{ORIGIN}/en/a<", f"<loc>{ORIGIN}/en/z<"),
    ("https://cdn.example", ""),
    ("(<image:image>.*\n)", r"\1" * 1001),
    ("(<url>\n.*alone.*\n.*\n</url>\n)", r"\1" * 50_000),
    ("</urlset>", "</urlset><a/>"),
]


@pytest.fixture
def child(project):
    project.configure(sitemap={"lastmod": "declared", "images": True}, xDefault="en")
    project.write("config/routes.csv", "\n".join(["locale,path,key,lastmod,images", *ROWS]))
    project.build()
    folder = Folder(ORIGIN, "site", str(project.root))
    return Child(f"{ORIGIN}/sitemap-en.xml", folder, b"User-agent: *\nDisallow: /en/c")


def result(reader, child):
    findings = Findings()
    if contents := reader.read(child, findings):
        return vars(contents.file) | {"entries": None}, contents[1:], findings.all()
    return None


@pytest.mark.parametrize(
    "edit",
    [
        lambda data: data,
        gzip.compress,
        lambda data: data.replace(f"{ORIGIN}/en/alone".encode(), b"https://other.example/"),
        lambda data: data.replace(b"\n", b"\r\n  "),
        lambda data: data.replace(b'"de"', b'"es-419"'),
        lambda data: data.replace(b'"de"', b'"en"'),
        lambda data: data.replace(b"cdn.example", b"xn--bcher-kva.example:8443"),
    ],
)
def test_what_the_build_writes_is_read_in_bulk(project, child, edit):
    project.write(child.name, edit((project / child.name).read_bytes()))
    assert result(BulkReader(), child) == result(Reader(), child)


def test_a_file_in_another_folder_is_read_in_bulk(project, child):
    moved = child._replace(url=f"{ORIGIN}/maps/sitemap-en.xml")
    project.write(moved.name, (project / child.name).read_bytes())
    found = result(BulkReader(), moved)
    assert found == result(Reader(), moved)
    assert [each.kind for each in found[2]] == ["outside-folder"]


def test_a_file_with_a_fault_is_not_read_in_bulk(project, child):
    text = (project / child.name).read_text()
    for pattern, replacement in EDITS:
        assert re.search(pattern, text), pattern
        project.write(child.name, re.sub(pattern, replacement, text, count=1))
        assert result(BulkReader(), child) is None, replacement[:80]


def test_a_mangled_file_gives_the_same_result_or_is_not_read_in_bulk(project, child):
    text, chance, reader = (project / child.name).read_text(), random.Random(1), BulkReader()
    boundaries, read = [match.end() for match in re.finditer('[>"]', text)], 0
    for _ in range(4000):
        at = chance.choice([chance.randrange(len(text)), chance.choice(boundaries)])
        end = at + chance.choice([0, 0, 1, 4])
        # Replacing every occurrence keeps a URL equal to its own link.
        old, before = text[max(at - 6, 0) : end], text[max(at - 6, 0) : at]
        new = before + chance.choice(NOISE)
        mangled = chance.choice(
            [text.replace(old, new), text[: at - len(before)] + new + text[end:]]
        )
        (project / child.name).write_bytes(mangled.encode())
        if found := result(reader, child):
            read += 1
            assert found == result(Reader(), child), mangled
    assert read > 200


def test_every_escape_is_exact_in_bulk_only_if_it_is_normal():
    for url in (f"{ORIGIN}/a%{byte:02{case}}" for byte in range(256) for case in "xX"):
        assert are_exact([url]) == (exact_url(url) == url), url


def test_urls_that_are_exact_in_bulk_are_unchanged_by_normalizing():
    chance, pieces = random.Random(2), [*"//..??%#& \naZ~é", "%2F", "%2E", "%c3", "%C3", "%25"]
    urls = [ORIGIN + "".join(chance.choices(pieces, k=chance.randrange(6))) for _ in range(30_000)]
    exact = [url for url in urls if are_exact([url])]
    assert len(exact) > 500
    assert are_exact(exact)
    assert list(map(exact_url, exact)) == exact


def test_the_count_of_urls_does_not_depend_on_earlier_counts(tmp_path):
    chance, store, files, counts = random.Random(3), Store(str(tmp_path)), {}, []
    for _ in range(400):
        child = Child(str(chance.randrange(4)), Folder("", "", ""), b"")
        urls = [f"{ORIGIN}/{chance.randrange(12)}" for _ in range(chance.randrange(3))]
        usual = ([], urls) if chance.random() < 0.3 else (urls, [])
        files[child] = chance.choice([usual, usual, usual, *list(files.values())[:1]])
        summaries = {
            each: summary_of(
                store, FileContents(SitemapFile("", count=len(a + b)), a, b, 0), Findings(), 0
            )
            for each, (a, b) in files.items()
        }
        pages, articles = ([url for own in files.values() for url in own[at]] for at in (0, 1))
        is_unique = all(len(set(each)) == len(each) for each in (pages, articles))
        counts.append(count_if_unique(store, summaries))
        assert counts[-1] == (len({*pages, *articles}) if is_unique else None)
    assert 50 < counts.count(None) < 350
