"""Seeded properties of the path speller and the table reader."""

import csv
import io
import random
import re
from datetime import UTC, datetime
from urllib.parse import unquote_to_bytes

import pytest

from pagedeck_tasks import Site
from pagedeck_tasks.base.dates import normalize_date, normalize_iso_dates
from pagedeck_tasks.base.diagnostics import InputError, InvalidValue
from pagedeck_tasks.base.urls import all_normalized, normalize_path
from pagedeck_tasks.sources.html.tags import ReadOptions, read_tags

from harness import NOINDEX, alternates, canonical

PIECES = [
    *"///..%%?&=+ aZ~-_'\"<>[]{}^|\\é日\U0001f600",
    "%2F",
    "%2e",
    "%7e",
    "%c3%a9",
    "%25",
    "%2",
]
BAD_PIECES = ["#", "\n", "\0", "\ud800", "://", ".html"]
PCHAR = r"(?:[A-Za-z0-9\-._~!$&'()*+,;=:@]|%[0-9A-F]{2})"
URI_PATH = re.compile(rf"/(?:{PCHAR}+/)*{PCHAR}*(?:\?(?:{PCHAR}|[/?])*)?")


def texts(seed, pieces, number):
    chance = random.Random(seed)
    return ["".join(chance.choices(pieces, k=chance.randrange(9))) for _ in range(number)]


@pytest.mark.parametrize(
    ("text", "normalized"),
    [
        ("/café menu", "/caf%C3%A9%20menu"),
        ("/caf%c3%a9%20menu", "/caf%C3%A9%20menu"),
        ("/%7Eme/%2f", "/~me/%2F"),
        ("/100%", "/100%25"),
        ("a//b/./c/../%2e%2E/d", "/a/d"),
        ("/../a/.", "/a/"),
        ("/.well-known/...", "/.well-known/..."),
        ("/a?b=/../ c//%7e", "/a?b=/../%20c//~"),
        ("//about.html", "/about.html"),
        ("Special:Search", "/Special:Search"),
    ],
)
def test_spelling(text, normalized):
    assert normalize_path(text) == normalized


@pytest.mark.parametrize("rule", [None, "always", "never"])
def test_a_spelling_is_a_valid_uri_and_final(rule):
    accepted = 0
    for text in texts(1, PIECES * 4 + BAD_PIECES, 20_000):
        try:
            normalized = normalize_path(text, rule)
        except InvalidValue:
            continue
        accepted += 1
        assert URI_PATH.fullmatch(normalized), text
        assert not {".", ".."} & set(normalized.partition("?")[0].split("/")), text
        assert normalize_path(normalized, rule) == normalized, text
    assert accepted > 10_000


def test_a_spelling_names_the_same_bytes():
    for text in texts(2, [piece for piece in PIECES if piece not in ("/", "?")], 5_000):
        assert unquote_to_bytes(normalize_path(f"/a{text}z")) == unquote_to_bytes(f"/a{text}z")


@pytest.mark.parametrize("rule", [None, "always", "never"])
def test_the_bulk_test_never_passes_what_the_speller_would_change(rule):
    found = texts(3, [*"////aab.?% \n", "/a", "/a.pdf", "é"], 40_000)
    passed = [
        pair for pair in zip(found[::2], found[1::2], strict=True) if all_normalized([*pair], rule)
    ]
    assert passed
    assert all(normalize_path(text, rule) == text for pair in passed for text in pair)


SAMPLES = {
    "routes.csv": b'locale,path,key,noindex,lastmod\nen,/a,k,,2020-01-02\r\nde,"/b, c",k,no,\n' * 2,
    "routes.jsonl": b'{"locale":"en","path":"/a","key":1,"noindex":0}\n{"locale":"de","path":"b"}',
}
NOISE = [
    *(bytes([byte]) for byte in b'",;\t\r\n\0\xff{}[]:\\ #%0'),
    b"\\ud800",
    b"1e999",
    b"locale",
]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_mangled_table_is_read_or_refused(project, name):
    project.configure(sitemap={"lastmod": "declared"}, routes=name)
    chance, refused = random.Random(4), 0
    for _ in range(1000):
        content = SAMPLES[name]
        for _ in range(chance.randrange(1, 4)):
            at = chance.randrange(len(content))
            content = content[:at] + chance.choice(NOISE) + content[at + chance.choice([0, 1, 5]) :]
        project.write(name, content)
        try:
            Site.load(project / "config/pagedeck.toml")
        except InputError as error:
            assert name in str(error)
            refused += 1
    assert 0 < refused < 1000


@pytest.mark.parametrize("seed", range(4))
def test_a_long_table_with_rows_of_every_kind_keeps_its_pages_and_line_numbers(project, seed):
    chance, text = random.Random(seed), io.StringIO()
    writer = csv.writer(text, lineterminator=chance.choice(["\n", "\r\n"]))
    rows = [("locale", "path", "body")]
    for at in range(30_000):
        odd = chance.random() < 0.0002
        rows.append((chance.choice(["en", "de"]), f"/{at}", '"\nen,/no,\n' * 3000 * odd))
    writer.writerows([*rows, ("de", "/#", "")])
    project.write("config/routes.csv", text.getvalue())
    project.fail().says(f"line {text.getvalue().count(chr(10))}: path '/#'")
    assert project.paths() == sorted(f"/en{path}" for code, path, _ in rows if code == "en")


def test_a_mangled_page_is_read_and_the_quick_reading_is_the_full_one():
    chance = random.Random(5)
    pieces = [
        *("<!doctype html>", "<head>", "</head>", "<body>", "<title>T</title>", "<h1>A", "<li>b"),
        *("<script>", "</script>", "<!--", "-->", "<template>", "</template>", "<img>", "<meta"),
        *(
            "<noscript>",
            "</noscript>",
            "<main>",
            "<nav>",
            "<b>",
            "<svg>",
            "<table>",
            "<a rel=next>",
        ),
        *(NOINDEX, canonical("/c"), alternates(de="/d"), '<link href="', '">', "{% for a %}", "é"),
    ]
    for _ in range(3000):
        start = "<!doctype html><title>T</title>" * chance.randrange(2)
        data = (start + "".join(chance.choices(pieces, k=chance.randrange(12)))).encode()
        full = read_tags(data, ReadOptions(dates=True, content=True))
        assert read_tags(data, ReadOptions(dates=True)) == full._replace(items=""), data


def test_dates_in_bulk_are_as_one_by_one():
    chance, now, taken = random.Random(5), datetime(2026, 1, 1, tzinfo=UTC), 0
    days = ["2021-02-28", "2024-02-29", "2023-02-29", "2026-01-02", "2026-01-03", "2000-01-01"]
    times = ["", "T00:00:00", " 23:59:59", " 24:00:00", "T12:00:60", " 03:04:05.678"]
    zones = ["", "Z", "+00", "+00:00", "-00", "+01", "-05:30", "+25"]
    for _ in range(3000):
        zone = chance.choice(zones)
        cells = [chance.choice(days) + (t and t + zone) for t in chance.choices(times, k=2)] + [""]
        if (found := normalize_iso_dates(cells, now)) is not None:
            assert found == [cell and normalize_date(cell, now) for cell in cells]
            taken += 1
    assert taken > 300
