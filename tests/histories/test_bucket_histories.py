"""A table that is planned in buckets gives the files and messages of one that is read whole."""

import json
import random
import re

import pytest

from harness import Project

SMALL_BUCKETS = """
import pagedeck_tasks.buckets.chunks as chunks, pagedeck_tasks.sources.sources as sources
import pagedeck_tasks.buckets.blobs as blobs
sources.LARGE_TABLE_BYTES, blobs._WORTH_A_FILE = 0, 200
chunks.CHUNK_BYTES, chunks._ONE_LINE_IN, chunks._LEAST_TAIL = 900, 4, 200
"""
NEVER_WHOLE = """
from pagedeck_tasks.sources.table.source import FileSource
FileSource.read = None
"""
COLUMNS = "locale,path,key,lastmod,images,noindex"
LOCALES = {"en": {"prefix": ""}, "de": {}, "ja": {}, "fr": {"fallback": "de"}}
DATES = ["", "2021-03-04", "2022-01-02 03:04:05+00", "2022-01-02T03:04:05.6+02:00", "1 May 2020"]
IMAGES = ["", "https://cdn.example.com/a.jpg", "/a.jpg|/b&c.jpg", "none", "/a.jpg\n/b.jpg"]


def row(chance, code, number):
    folder = chance.choice(["shop", "blog", "商品"])
    key = f"sku-{number}" if number % 5 else ""
    path = f"/{folder}/{code}-{number}" if key else f"/same/{number}"
    images = chance.choices(IMAGES, [20, 20, 5, 2, 0.1])[0]
    return [code, path, key, chance.choice(DATES), images, "yes" * (chance.random() < 0.05)]


def table(chance, number=60):
    pairs = ((code, at) for at in range(number) for code in LOCALES)
    return [row(chance, code, at) for code, at in pairs if chance.random() < 0.8]


def edit(chance, rows, step):
    """Change the rows, or return a changed copy if the next step should undo that."""
    one, other = chance.sample(rows, 2)
    event = chance.choice(["add", "add", "remove", "move", "date", "shuffle", "break", "lose"])
    if event == "add":
        rows.insert(chance.randrange(len(rows)), row(chance, one[0], 1000 + step))
    elif event == "remove":
        rows.remove(one)
    elif event == "move":
        one[1] += "-moved"
    elif event == "date":
        one[3] = chance.choice(DATES)
    elif event == "shuffle":
        chance.shuffle(rows)
    elif event == "lose":
        return [each for each in rows if each[0] != one[0] or chance.random() < 0.5]
    else:
        faults = [[*one[:2], "other", *one[3:]], ["en", f"/de{other[1]}", "x", "", "", ""]]
        faults += [["xx", "/a"], ["de", "/a#b"], ["de", "/late", "", "2999-01-01"], [*one, "more"]]
        return [*rows, chance.choice(faults)]
    return rows


def small_buckets(tmp_path, prelude=""):
    return Project(tmp_path / "parts").dodo(SMALL_BUCKETS + prelude, may_fork=True)


def pair(tmp_path, prelude="", **settings):
    whole, parts = Project(tmp_path / "whole").dodo(), small_buckets(tmp_path, prelude)
    sitemap = {"lastmod": "declared", "images": True, "maxUrls": 40} | settings.pop("sitemap", {})
    return [each.configure(LOCALES, sitemap, xDefault="en", **settings) for each in (whole, parts)]


def assert_same(whole, parts, *arguments):
    expected, found = (each.doit("--continue", *arguments, code=None) for each in (whole, parts))
    assert (found.code, found.text.splitlines()) == (expected.code, expected.text.splitlines())
    assert parts.files() == whole.files()
    return found


@pytest.mark.parametrize("seed", range(4))
def test_random_edits(tmp_path, seed):
    chance = random.Random(seed)
    sitemap = {"maxUrls": chance.choice([3, 40, 500]), "sections": {"blog": "/blog"}}
    projects = pair(tmp_path, sitemap=sitemap, exclude=["/blog/de-1*", "/unused"])
    rows = written = table(chance)
    for step in range(8):
        for each in projects:
            each.routes(*written, columns=COLUMNS)
        assert_same(*projects)
        written = edit(chance, rows, step)


def test_sound_changes_never_read_the_whole_table(tmp_path):
    rules = {"notFound": [{"locale": "de", "path": "/404"}]}
    projects, rows = pair(tmp_path, NEVER_WHOLE, routing=rules), table(random.Random(1), 200)
    rows = [["de", "/404", "", "", "", ""], *(each for each in rows if "\n" not in each[4])]
    for written in (rows, [["ja", "/new", "", "", "", ""], *rows], rows[:-30]):
        for each in projects:
            each.routes(*written, columns=COLUMNS)
        assert_same(*projects).says("0 errors")
    projects[1].doit("check")


@pytest.mark.parametrize(
    ("locales", "columns", "rows"),
    [
        ({"en": {}, "de": {}}, "locale,path,key", ["de /a one", "de /a four"]),
        ({"en": {"prefix": ""}, "de": {}}, "locale,path", ["de /a", "en /de/a"]),
        ({"en": {"prefix": ""}, "de": {}}, "locale,path", ["en /de/a", "de /a"]),
        (
            {"en": {"prefix": ""}, "de": {"prefix": ""}},
            "locale,path,key",
            ["de /a one", "en /a four"],
        ),
    ],
)
@pytest.mark.parametrize("at_once", [True, False])
def test_one_url_in_two_buckets(tmp_path, locales, columns, rows, at_once):
    projects = [
        each.configure(locales, {})
        for each in (Project(tmp_path / "whole").dodo(), small_buckets(tmp_path))
    ]
    for each in projects:
        if not at_once:
            each.routes(rows[0], "en /b", columns=columns).doit()
        each.routes(rows[0], "en /b", rows[1], columns=columns)
    assert assert_same(*projects).code


def test_a_rule_with_two_meanings_in_two_buckets(tmp_path):
    projects = pair(tmp_path, routing={"redirects": [{"from": "/de/a", "to": "/x"}]})
    for each in projects:
        each.routes("en /b", "de /a", "de /c", "de /de/a")
    assert_same(*projects)
    assert "/de/a" in projects[1].paths()


@pytest.mark.parametrize("form", ["tsv", "jsonl", "csv"])
def test_other_forms_of_table(tmp_path, form):
    rows = [COLUMNS.split(","), *(r for r in table(random.Random(2)) if "\n" not in r[4])]
    text = {
        "tsv": "".join("\t".join(each) + "\n" for each in rows),
        "jsonl": "".join(json.dumps(dict(zip(rows[0], r, strict=True))) + "\n" for r in rows[1:]),
        "csv": "\ufeffPages\r\n" + "".join('"' + '";"'.join(each) + '"\r\n' for each in rows),
    }[form]
    projects = pair(tmp_path, NEVER_WHOLE, routes=f"config/routes.{form}")
    for each in projects:
        each.write(f"config/routes.{form}", text.encode())
    assert re.search(r"line \d+: image 'none'", assert_same(*projects).text)


@pytest.mark.parametrize("folder", ["blobs", "cache/bucket-blobs"])
@pytest.mark.parametrize("damage", [b"", b"damaged", None])
def test_damaged_blobs_are_made_again(tmp_path, folder, damage):
    projects, rows = pair(tmp_path), table(random.Random(3))
    for each in projects:
        each.routes(*rows, columns=COLUMNS).doit()
        each.routes(*rows, "de /new", columns=COLUMNS)
    blobs = list((projects[1] / f".pagedeck/{folder}").iterdir())
    for path in blobs:
        path.unlink() if damage is None else path.write_bytes(damage)
    for each in projects:
        each.doit()
    assert blobs
    assert projects[0].files() == projects[1].files()


def test_a_command_that_ignores_dates_leaves_none_of_its_plan(tmp_path):
    projects = pair(tmp_path, head={})
    for each in projects:
        each.routes(*table(random.Random(4)), columns=COLUMNS).doit("head")
    assert_same(*projects)
