"""A table that is planned in parts gives the files and messages of one that is read whole."""

import json
import random
import re
import shutil
from datetime import UTC, datetime

import pytest

from pagedeck_tasks.plan.parts import digits_of

from harness import ORIGIN, Project, seeds

SMALL_PARTS = """
import pagedeck_tasks.build.table as chunks, pagedeck_tasks.sources.table.source as source
import pagedeck_tasks.base.store as store
source.LARGE_TABLE_BYTES, source.LARGE_TABLE_ROWS, store._WORTH_A_FILE = 0, 5, 200
chunks.CHUNK_BYTES, chunks._ONE_LINE_IN, chunks._LEAST_TAIL = 900, 4, 200
chunks._BATCH_ROWS = 3
source.FileSource.read = None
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


def small_parts(tmp_path, prelude=""):
    return Project(tmp_path / "parts").dodo(SMALL_PARTS + prelude)


def pair(tmp_path, prelude="", **settings):
    whole, parts = Project(tmp_path / "whole").dodo(), small_parts(tmp_path, prelude)
    sitemap = {"lastmod": "declared", "images": True, "maxUrls": 40} | settings.pop("sitemap", {})
    return [each.configure(LOCALES, sitemap, xDefault="en", **settings) for each in (whole, parts)]


def assert_same(whole, parts, *arguments, **options):
    expected, found = (
        each.doit("--continue", *arguments, code=None, **options) for each in (whole, parts)
    )
    assert found.text == expected.text
    assert found.code == expected.code
    assert parts.files() == whole.files()
    return found


@pytest.mark.parametrize("seed", seeds(4))
def test_random_edits(tmp_path, seed):
    chance = random.Random(seed)
    sitemap = {"maxUrls": chance.choice([3, 40, 500]), "sections": {"blog": "/blog"}}
    prelude = "chunks.ROWS_IN_16_PARTS = 0" if seed == 3 else ""
    projects = pair(tmp_path, prelude, sitemap=sitemap, exclude=["/blog/de-1*", "/unused"])
    rows = written = table(chance)
    for step in range(8):
        for each in projects:
            each.routes(*written, columns=COLUMNS)
        assert_same(*projects)
        written = edit(chance, rows, step)


def test_a_rule_needs_its_page_in_only_one_part(tmp_path):
    rules = {"notFound": [{"locale": "de", "path": "/404"}]}
    projects, rows = pair(tmp_path, routing=rules), table(random.Random(1), 200)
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
def test_one_url_in_two_parts(tmp_path, locales, columns, rows, at_once):
    projects = [
        each.configure(locales, {})
        for each in (Project(tmp_path / "whole").dodo(), small_parts(tmp_path))
    ]
    for each in projects:
        if not at_once:
            each.routes(rows[0], "en /b", columns=columns).doit()
        each.routes(rows[0], "en /b", rows[1], columns=columns)
    assert assert_same(*projects).code


def test_a_rule_with_two_meanings_in_two_parts(tmp_path):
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
    projects = pair(tmp_path, routes=f"config/routes.{form}")
    for each in projects:
        each.write(f"config/routes.{form}", text.encode())
    assert re.search(r"line \d+: image 'none'", assert_same(*projects).text)


def test_a_page_whose_key_is_in_another_chunk_than_any_row_of_its_part(tmp_path):
    rows = [("/a", {}), *[("/b", {})] * 200, ("/a", {"key": "four"})]
    text = "".join(json.dumps({"locale": "de", "path": p, **more}) + "\n" for p, more in rows)
    projects = [Project(tmp_path / "whole").dodo(), small_parts(tmp_path)]
    for each in projects:
        each.configure({"de": {}}, {}, routes="config/routes.jsonl")
        each.write("config/routes.jsonl", text.encode())
    assert_same(*projects).says("0 errors")


def url_of(code, path):
    return f"{ORIGIN}{'' if code == 'en' else f'/{code}'}{path}"


def as_crawled(rows):
    lines = [(url_of(*r[:2]), "404" if r[5] else "200", r[3]) for r in rows]
    return lines, "Address,Status Code,lastmod"


def as_wide(rows):
    pages = {}
    for code, path, key, *_ in rows:
        pages.setdefault(key or path, {})[code] = url_of(code, path)
    return [[own.get(code, "") for code in LOCALES] for own in pages.values()], ",".join(LOCALES)


def as_joined(rows):
    """A page's later rows have no key, so they are sorted into another part than its first."""
    more = [[*r[:2], "", "", f"/{name}.jpg", ""] for r in rows[::3] for name in "zy"]
    return sorted([*rows, *more], key=lambda each: each[1]), COLUMNS


def as_shopify(rows):
    lines = [(r[2] or "other", "draft" * bool(r[5]), f"/{r[0]}.jpg") for r in rows]
    return lines, "Handle,Status,Image Src"


@pytest.mark.parametrize("shape", [as_crawled, as_wide, as_joined, as_shopify])
def test_other_shapes_of_table(tmp_path, shape):
    chance, projects = random.Random(7), pair(tmp_path)
    rows = [each for each in table(chance) if "\n" not in each[4]]
    added = [row(chance, "de", 1001), *rows]
    # These give a locale a second page under one key, one URL in two rows, and bad URLs.
    clashes = [["de", "/b", "sku-1", "", "", ""], [*rows[9][:2], "k", "2020-01-02", "", ""]]
    outside = [["en", f".org/{at}#x", f"x{at}", "", "", ""] for at in range(12)]
    codes = []
    for written in (rows, added, [*added, *clashes], [*outside, *rows], rows[::-1]):
        lines, columns = shape(written)
        for each in projects:
            each.routes(*lines, columns=columns)
        codes.append(assert_same(*projects).code)
    assert (codes[0], codes[1], codes[-1]) == (0, 0, 0)


@pytest.mark.parametrize("folder", ["blobs", "cache/rows"])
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


@pytest.mark.parametrize(
    "rows",
    [
        [f"de /p{at} k{at} {'13/04' if at == 7 else '03/04'}/2020" for at in range(20)],
        [
            f"de /p{at} k{at} {'13/04' if at < 9 else '04/13' if at < 19 else '03/04'}/2020"
            for at in range(20)
        ],
        [f"de {'/de' * (at < 3)}/p{at} k{at} " for at in range(20)],
        [f"de {'/de' * (at < 15)}/p{at} k{at} " for at in range(20)],
        [f"{code} /p{at} {code}{at % 4}{at} " for at in range(20) for code in ("de", "fr")],
    ],
    ids=["day first", "both orders", "a few prefixes", "mostly prefixes", "copies at taken paths"],
)
def test_what_only_all_parts_together_show(tmp_path, rows):
    projects = pair(tmp_path)
    for more in ([], ["en /b b "]):
        for each in projects:
            each.routes("en /a a ", *rows, *more, columns="locale,path,key,lastmod")
        assert_same(*projects)


def test_rows_from_a_function_with_news(tmp_path):
    source = """
import csv
def rows():
    yield from csv.DictReader(open("config/routes.csv", encoding="utf-8").readlines())
"""
    projects = pair(tmp_path, routes=None, sitemap={"news": {"name": "News"}, "maxUrls": 5})
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    rows = [[*r, now, f"A\x1f{r[1]}"] for r in table(random.Random(5), 20)]
    for written in (rows, [["ja", "/new", "", "", "", "", now, "New"], *rows]):
        for each, prelude in zip(projects, ("", SMALL_PARTS), strict=True):
            each.dodo(prelude + source, ", routes=rows")
            each.routes(*written, columns=f"{COLUMNS},published,title")
        assert_same(*projects).says("0 errors")


@pytest.mark.parametrize("seed", seeds(3))
def test_deployments_with_a_history(tmp_path, seed):
    chance, prelude = random.Random(seed), "chunks.ROWS_IN_16_PARTS = 0" if seed == 2 else ""
    projects = pair(tmp_path, prelude, sitemap={"lastmod": "content"}, history="live")
    rows = written = table(chance, 30)
    for step in range(8):
        chance.choice(rows)[3] = f"edit\x1f{step}"
        chance.choice([each for each in rows if each[2]])[2] = f"key-{step}"
        for each in projects:
            each.routes(*written, columns=COLUMNS.replace("lastmod", "digest"))
        env = {"SOURCE_DATE_EPOCH": str(1_700_000_000 + step * 100_000)}
        result = assert_same(*projects, *["history=fresh"] * (step == 0), env=env)
        for each in projects if result.code == 0 else ():
            shutil.rmtree(each / "live", ignore_errors=True)
            shutil.copytree(each / "site", each / "live")
        written = edit(chance, rows, step)


def test_only_the_changed_part_is_built_again_after_a_deployment(tmp_path):
    spy = """
import pagedeck_tasks.build.part as part
usual = part.plan_part
part.plan_part = lambda config, digits, *more: print("part", digits) or usual(config, digits, *more)
"""
    project, rows = (
        pair(tmp_path, spy, sitemap={"lastmod": "content"}, history="live")[1],
        table(random.Random(6)),
    )
    project.routes(*rows, columns=COLUMNS).build("history=fresh")
    for step in range(2):
        shutil.copytree(project / "site", project / "live", dirs_exist_ok=True)
        rows.append(["ja", f"/new-{step}", "", "", "", ""])
        printed = project.routes(*rows, columns=COLUMNS).build().out
        assert re.findall("^part (.+)", printed, re.M) == [digits_of(f"/new-{step}")[0]]


def built_pages(chance):
    """Some are at a row's address, in another spelling too, and some have a row's key."""
    names = [f"same/{number}{chance.choice(['/index', ''])}" for number in range(0, 30, 5)]
    names += [f"{folder}/de-{at}/index" for folder in ("shop", "商品") for at in range(1, 9)]
    names += ["index", *(f"about-{at}/index" for at in range(8))]
    files = [f"{code}/{name}.html".removeprefix("en/") for name in names for code in LOCALES]
    return {file: file for file in files if chance.random() < 0.7}


def write_pages(project, texts, menu):
    for file in (project / "site").rglob("*.html"):
        file.unlink()
    for file, text in texts.items():
        robots = '<meta name="robots" content="noindex">' * text.startswith("hidden")
        body = f"<h1>{text}</h1><p>{menu}</p><p>{f'Words on {text}. ' * 9}</p>"
        project.write(f"site/{file}", f"<!doctype html><title>{text}</title>{robots}{body}")


@pytest.mark.parametrize("seed", seeds(4))
def test_rows_beside_built_pages(tmp_path, seed):
    chance, history = random.Random(seed), "live" if seed % 4 else None
    sitemap = {"lastmod": "declared" if seed % 4 == 3 else "content"}
    # `stamp` reads the whole table.
    prelude = "" if history else "del source.FileSource.read"
    projects = pair(tmp_path, prelude, sitemap=sitemap, history=history, html=True, dynamic=["*"])
    columns = COLUMNS if seed % 4 == 3 else COLUMNS.replace("lastmod", "digest")
    rows, texts, codes = table(chance, 30), built_pages(chance), []
    written = rows = [*rows, ["ja", "/paired", "/about-1/", "", "", ""]]
    for step in range(8):
        for each in projects:
            each.routes(*written, columns=columns)
            write_pages(each, texts, f"Menu {step // 3}")
        first = ["stamp", "sitemap", "check"] if not history else ["history=fresh"] * (step == 0)
        env = {"SOURCE_DATE_EPOCH": str(1_700_000_000 + step * 100_000)}
        codes.append(assert_same(*projects, *first, env=env).code)
        for each in projects if codes[-1] == 0 else ():
            shutil.rmtree(each / "live", ignore_errors=True)
            shutil.copytree(each / "site", each / "live")
        edited, moved = chance.sample(sorted(texts), 2)
        texts[edited] = chance.choice(["hidden", "edited", "edited"]) + f" {step}"
        texts[moved.replace("about", f"new{step}")] = texts.pop(moved)
        written = edit(chance, rows, step)
    assert codes[0] == 0
