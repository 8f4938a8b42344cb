"""Dates, `doit stamp`, sections and gzip."""

import difflib
import gzip
import json
import os
import pty
import re
import shutil
import termios
from contextlib import suppress

import pytest

from harness import BIN, NOINDEX, ORIGIN, assert_valid, data, page, pages

FILE = "config/lastmod.toml"
COLUMNS = "locale,path,digest,lastmod"
DAY_1, DAY_2 = "2020-01-02T00:00:00Z", "2020-01-03T00:00:00Z"


def stamp(project, day, *more, **options):
    clock = {"SOURCE_DATE_EPOCH": str(1_577_836_800 + 86_400 * day)}
    return project.doit(*more or ("stamp", "sitemap"), env=clock, **options)


def dates(project, names=None):
    items = (item for name in names or project.children() for item in project.xml(name))
    return {item[0].text.removeprefix(ORIGIN): item.findtext("{*}lastmod") for item in items}


@pytest.fixture
def declared(project):
    return project.configure(["en"], {"lastmod": "declared"})


@pytest.fixture
def content(project):
    project.configure(sitemap={"lastmod": "content"})
    stamp(project.routes("en /a 1 2019-05-06", "de /a 1", "en /b 1", columns=COLUMNS), 1)
    return project


def test_declared_dates_in_a_table(declared):
    spellings = {
        "2020-01-02": "2020-01-02",
        "2020/1/2": "2020-01-02",
        "2020-01-02 03:04:05+00": "2020-01-02T03:04:05Z",
        "2020-01-02 03:04:05.678 +0130": "2020-01-02T01:34:05Z",
        "2020-01-02T23:04-05:00": "2020-01-03T04:04:00Z",
        "2020-01-02 03:04:05 +0100 +0100": "2020-01-02T02:04:05Z",
        "2020-01-02 3:04:05 UTC": "2020-01-02T03:04:05Z",
        "2020-01-02 03:04:05": "2020-01-02",
        "14 Mar 2020": "2020-03-14",
        "March 14, 2020": "2020-03-14",
        "04.03.2020": "2020-03-04",
        "Sat, 14 Mar 2020 23:30:00 -0100": "2020-03-15T00:30:00Z",
        "Sat, 14 Mar 2020 10:00:00 EST": "2020-03-14T15:00:00Z",
        "Sat Mar 14 2020 10:00:00 GMT+0100 (Central European Time)": "2020-03-14T09:00:00Z",
        "14 Mar 2020 10:00 CEST": "2020-03-14",
        "\\N": None,
        "0000-00-00 00:00:00": None,
        "1970-01-01T01:00:00+01:00": None,
        "0001-01-01T00:00:00+01:00": None,
        "1899-12-30": None,
    }
    rows = [("en", f"/{at:02}", text) for at, text in enumerate(spellings)]
    declared.routes(*rows, columns="locale,path,Last-Mod").doit()
    assert list(dates(declared).values()) == list(spellings.values())
    assert_valid(declared, declared.files())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("March 2020", "is not a date"),
        ("3-14-20", "has no full year"),
        ("2999-01-01", "is over 24 hours ahead"),
        ("03/04/2020", "could be day first or month first"),
        ("2020-02-30", "is not a day or time"),
        ("43831", "is not a date"),
    ],
)
def test_a_date_that_cannot_be_trusted(declared, text, message):
    declared.routes(("en", "/a", text), columns="locale,path,lastmod")
    declared.fail().says(f"line 2: lastmod {text!r} {message}")
    declared.set({"build.sitemap.lastmod": None}).build()
    assert dates(declared) == {"/a": None}


@pytest.mark.parametrize(
    ("other", "date"),
    [("14/03/2020 10:00", "2020-04-03"), ("3/14/2020 1:00 PM", "2020-03-04"), ("5/5/2020", None)],
)
def test_a_column_shows_whether_days_come_first(declared, other, date):
    rows = ("en", "/a", "03/04/2020"), ("de", "/b", other)
    declared.set({"locales.de": {}}).routes(*rows, columns="locale,path,lastmod")
    if date is None:
        declared.fail().says("could be day first or month first")
    else:
        declared.build()
        assert dates(declared) == {"/en/a": date, "/de/b": "2020-03-14"}


def test_dates_from_a_function(declared):
    rows = "[{'locale': 'en', 'path': n, 'lastmod': d} for n, d in enumerate(days)]"
    days = "days = [date(2020, 1, 2), datetime(2020, 1, 2, tzinfo=UTC)]"
    declared.dodo(f"from datetime import *\n{days}", f", routes=lambda: {rows}")
    declared.build()
    assert dates(declared) == {"/0": "2020-01-02", "/1": DAY_1}


def test_declared_dates_in_html(declared):
    meta = '<meta property="article:modified_time" content="{}">'.format
    script = '<script type="application/ld+json">{}</script>'.format
    declared.set({"build.routes": None}).html(
        {
            "a.html": page(meta("2020-01-02T01:00:00+01:00")),
            "b.html": page(body=script('{"@graph": [{}, {"dateModified": "2020-01-02"}]}')),
            "c.html": page(
                script("{broken") + script('{"comment": {"dateModified": "2020-01-02"}}')
            ),
            "d.html": page(meta("0001-01-01T00:00:00+00:00")),
        }
    ).doit()
    assert list(dates(declared).values()) == [DAY_1, "2020-01-02", None, None]
    declared.html({"d.html": page(meta("03/04/2020"))}).fail().says(
        "site/d.html: date '03/04/2020'"
    )


def test_more_ways_to_declare_a_date_in_html(declared):
    comment = '<p itemscope itemtype="https://schema.org/Comment">{}</p>'.format
    microdata = '<time itemprop="dateModified" datetime="2020-01-0{}">then</time>'.format
    declared.set({"build.routes": None}).html("a.html").doit().says("[no-dates]")
    declared.set({"build.sitemap.dateSelector": ".when"}).html(
        {
            "a.html": page('<meta property="og:updated_time" content="2020-01-01">'),
            "b.html": page(body=comment(microdata(9)) + microdata(2)),
            "c.html": page(body=f"{microdata(9)}<p class=when>Last updated on Jan 3, 2020.</p>"),
            "d.html": page(body='<p class=when>Stand: <time datetime="2020-01-04">gestern</time>'),
        }
    )
    assert declared.findings("sitemap", "check")["counts"] == {}
    assert list(dates(declared).values()) == [f"2020-01-0{day}" for day in range(1, 5)]


def test_a_fallback_copy_has_its_originals_date(declared):
    declared.set({"locales.de.fallback": "en"}).routes(
        "en /a 2020-01-02", columns="locale,path,lastmod"
    )
    declared.build()
    assert dates(declared) == {"/de/a": "2020-01-02", "/en/a": "2020-01-02"}


def test_the_first_stamp_gives_pages_their_declared_date_or_none(content):
    assert dates(content) == {"/de/a": None, "/en/a": "2019-05-06", "/en/b": None}
    assert dates(content, ["sitemap.xml"]) == {"/sitemap-de.xml": DAY_1, "/sitemap-en.xml": DAY_1}
    assert_valid(content, content.files())


@pytest.mark.parametrize("options", [[], ["-n", "2"]])
def test_a_new_date_rewrites_only_its_own_file(content, options):
    before, identities = (content / FILE).read_text().splitlines(), content.identities()
    content.routes("en /a 1", "de /a 2", "en /b 1", columns=COLUMNS)
    assert stamp(content, 2, *options, "sitemap", "stamp").says(
        "Dated 1 page and 1 sitemap"
    ).ran == {"de"}
    content.info("de").says(f"1 page with another lastmod in locale de: /a (none -> {DAY_2})")
    assert content.identities()["sitemap-en.xml"] == identities["sitemap-en.xml"]
    assert dates(content, ["sitemap.xml"]) == {"/sitemap-de.xml": DAY_2, "/sitemap-en.xml": DAY_1}
    diff = difflib.ndiff(before, (content / FILE).read_text().splitlines())
    assert len([line for line in diff if line.startswith("+")]) == 2


def test_only_stamp_writes_and_an_unstamped_page_has_no_date(content):
    before = (content / FILE).read_bytes()
    content.routes("en /a 2", "de /a 1", "en /b 1", columns=COLUMNS)
    content.doit().says("[unstamped]", f"{ORIGIN}/en/a in {FILE}")
    assert dates(content)["/en/a"] is None
    assert dates(content, ["sitemap.xml"]) == {"/sitemap-de.xml": DAY_1, "/sitemap-en.xml": None}
    content.doit("clean", "--clean-all")
    assert (content / FILE).read_bytes() == before


def test_a_stamp_with_nothing_to_date_leaves_the_file(content):
    before = content.write(
        FILE, "\ufeff" + (content / FILE).read_text().replace("\n", "\r\n")
    ).stat()
    assert stamp(content, 2).says("is up to date").ran == set()
    assert (content / FILE).stat().st_ino == before.st_ino


def test_format_version_1_opens(content):
    content.write(
        FILE,
        'version = 1\nmethod = "digest column"\n\n[pages.en]\n'
        '"/a" = "d63bd9a826af91c1 2001-02-03"\n"/b" = "d63bd9a826af91c1"\n\n[files]\n\n[end]\n',
    )
    stamp(content, 2)
    assert dates(content) == {"/de/a": None, "/en/a": "2001-02-03", "/en/b": None}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace('"/b"', '<<<<<<< HEAD\n"/b"'), "holds a merge conflict"),
        (lambda text: text[: text.index('"/b"')], "is cut short"),
        (lambda text: text[:-50], "is not valid TOML"),
        (lambda text: "", "is cut short"),
        (lambda text: text.replace("2019-05-06", "2019-05-66"), "is not a digest and a date"),
        (lambda text: text.replace("[files]", "[filez]"), "unknown key 'filez'"),
        (lambda text: text.replace("version = 1", "version = 4"), "Upgrade pagedeck-tasks"),
    ],
)
def test_a_damaged_file_is_a_clear_error_and_is_never_overwritten(content, damage, message):
    before, damaged = content.files(), damage((content / FILE).read_text())
    content.write(FILE, damaged)
    stamp(content, 2, "stamp", code=1).says(FILE, message)
    content.fail().says(FILE, message)
    assert (content / FILE).read_text() == damaged
    assert content.files() == before


def test_a_stamp_that_is_killed_or_refused_loses_nothing(content):
    before = (content / FILE).read_bytes()
    content.routes("en /a 2", "de /#", columns=COLUMNS)
    stamp(content, 2, "stamp", code=1).says("has a fragment")
    content.routes("en /a 2", "de /a 1", columns=COLUMNS)
    content.doit("stamp", env={"SOURCE_DATE_EPOCH": "today"}, code=1).says("SOURCE_DATE_EPOCH")
    kill = "event == 'os.rename' and args[1].endswith('lastmod.toml') and os.kill(os.getpid(), 9)"
    content.dodo(f"import os, sys; sys.addaudithook(lambda event, args: {kill})")
    stamp(content, 2, "stamp", code=-9)
    assert (content / FILE).read_bytes() == before
    content.dodo()
    stamp(content, 2)
    assert sorted(content.files("config")) == ["lastmod.toml", "pagedeck.toml", "routes.csv"]


def test_a_missing_page_keeps_its_line_until_it_is_pruned(content):
    whole, before = (content / "config/routes.csv").read_text(), dates(content)
    stamp(content.routes("de /a 1", columns=COLUMNS), 2).says("Kept the lines of 2 pages")
    content.write("config/routes.csv", whole.replace(",2019-05-06", ""))
    stamp(content, 3)
    assert dates(content) == before
    content.routes("de /a 1", columns=COLUMNS)
    stamp(content, 4, "stamp", "prune=yes").says("Dropped the lines of 2 pages")
    assert "2019" not in (content / FILE).read_text()


def test_a_broken_export_is_not_pruned(content):
    stamp(content.routes(*(f"{row} 1" for row in pages("en de", 9)), columns=COLUMNS), 2)
    content.routes("en /p1 1", columns=COLUMNS)
    stamp(content, 3, "stamp", "prune=yes", code=1).says("broken export")


def test_a_new_page_has_its_declared_date_and_the_clocks_only_in_a_stamped_locale(content):
    rows = "en /a 1", "en /b 1", "de /a 1", "en /c 2 2018-01-02", "en /d 3", "fr /a 4"
    stamp(content.set({"locales.fr": {}}).routes(*rows, columns=COLUMNS), 2)
    found = dates(content)
    assert [found[path] for path in ("/en/c", "/en/d", "/fr/a")] == ["2018-01-02", DAY_2, None]
    content.routes(*rows, "en /e 5 soon", columns=COLUMNS)
    stamp(content, 3, "stamp", code=1).says("line 8: lastmod 'soon' is not a date")


def test_a_renamed_locale_keeps_its_dates(content):
    content.set({"locales.en": None, "locales.en-GB": {}})
    stamp(content.routes("en-GB /a 1", "de /a 1", "en-GB /b 2", columns=COLUMNS), 2)
    assert dates(content) == {"/de/a": None, "/en-GB/a": "2019-05-06", "/en-GB/b": None}


def test_a_digest_that_a_row_gains_is_no_edit(project):
    project.configure(["en"], {"lastmod": "content"})
    stamp(project.routes("en /a", "en /b 1", columns=COLUMNS), 1)
    stamp(project.routes("en /a 1", "en /b 1", columns=COLUMNS), 2)
    assert dates(project) == {"/a": None, "/b": None}


def test_a_wider_selector_or_a_later_locale_dates_no_page(project):
    project.configure(["en"], {"lastmod": "content", "contentSelector": ".a"}, routes=None)
    meta = '<meta property="article:modified_time" content="2019-01-02">'
    files = {f"{name}.html": page(body=f"<p class={name[-1]}>{name}") for name in ("a", "b")}
    stamp(project.html(files, {"de/a.html": page(meta, "<p class=a>Text")}), 0)
    project.html({"de/a.html": page(body="<p class=a>Text")})
    (project / "site/a.html").unlink()
    stamp(project.set({"build.sitemap.contentSelector": "body"}), 1)
    stamp(project.html(files).set({"locales.en.prefix": "", "locales.de": {}}), 2)
    assert dates(project) == {"/a.html": None, "/b.html": None, "/de/a.html": "2019-01-02"}


def test_digests_of_the_first_release_keep_every_date(built_site):
    built_site.set({"build.sitemap.lastmod": "content"}).html("a.html").write(
        FILE,
        'version = 1\nmethod = "text 1 of the content"\n\n[pages.en]\n'
        '"/a.html" = "d63bd9a826af91c1 2001-02-03"\n\n[files]\n\n[end]\n',
    )
    built_site.doit().says(advice := "Every date is kept. Run `doit stamp`")
    assert dates(built_site) == {"/a.html": "2001-02-03"}
    assert advice not in stamp(built_site, 1).text
    assert dates(built_site) == {"/a.html": "2001-02-03"}


@pytest.mark.parametrize("name", ["starlight", "docusaurus", "vitepress-clean", "sphinx-html"])
def test_on_real_sites_a_new_commit_dates_only_the_edited_page(built_site, name):
    shutil.copytree(data(f"sites/{name}/de"), built_site / "site/de")
    built_site.set(
        {"build.sitemap": {"pattern": "suffix", "index": "all.xml", "lastmod": "content"}}
    )
    stamp(built_site, 0)
    for file in (built_site / "site").rglob("*.html"):
        text = re.sub(
            r'(<time datetime="2026-03-01[^>]*>)[^<]*', r"\g<1>31.12.2019", file.read_text()
        )
        text = re.sub(r'(link-title[^>]*>|nav__label">)', r"\1New ", text)
        file.write_text(text.replace("Diese Seite erklärt guide/config", "Ein Tippfehler weniger"))
    stamp(built_site, 1)
    (dated,) = (
        path for path, date in dates(built_site, ["sitemap-de.xml"]).items() if date == DAY_1
    )
    assert "guide/config" in dated


def test_a_digest_can_be_any_text_and_stays_out_of_the_file(content):
    stamp(content.routes(("en", '/"q"', 'secret "body"\n'), "de /a 1", columns=COLUMNS), 2)
    assert dates(content)["/en/%22q%22"] == DAY_2
    assert "secret" not in (content / FILE).read_text()


def test_a_table_without_digests_is_told(project):
    project.configure(sitemap={"lastmod": "content"}).routes("en /a")
    stamp(project, 1).says("No row has a `digest`")


def test_with_lastmod_off_stamp_writes_nothing(project):
    project.routes("en /a").doit("stamp").says("nothing to date")
    assert not (project / FILE).exists()


def test_settings_and_a_spell_of_noindex_keep_the_dates(built_site):
    def write(text, around, head=""):
        body = f"{around}<div class=text>{text}</div>"
        return built_site.html(
            {"a/index.html": page(head, body)}, {"b.html": page(body="<p class=text>")}
        )

    built_site.set({"build.sitemap.lastmod": "content"})
    stamp(write("one", "1"), 0)
    stamp(write("two", "1"), 1)
    stamp(
        built_site.set({"build.sitemap.contentSelector": ".text", "build.trailingSlash": "never"}),
        2,
    )
    stamp(write("two", "2", NOINDEX), 3)
    stamp(write("two", "3"), 4)
    assert dates(built_site) == {"/a": DAY_1, "/b.html": None}
    built_site.set({"build.sitemap.contentSelector": ".txet"}).fail().says("matches nothing")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lastmod": "mtime"}, "Use 'declared' or 'content'"),
        ({"contentSelector": "div >"}, "is not a selector"),
        ({"sections": {"feed": "/feed/"}}, "could be a shard's id"),
        ({"sections": {"a.b": "/x/"}}, "not under a plain name"),
        ({"sections": {"all": "/"}}, "is the whole site"),
        ({"sections": {"blog": "/blog", "news": "blog/"}}, "repeats section 'blog'"),
    ],
)
def test_refusals(project, settings, message):
    project.configure(sitemap=settings).build(code=3).says(message)


def test_sections(project):
    project.configure(sitemap={"sections": {"blog": "/blog/", "old": "/blog/old"}})
    rows = "en /blog", "en /blog/a k", "en /blog/old/b", "en /blogger", "de /tagebuch/a k"
    project.routes(*rows, columns="locale,path,key").doit()
    assert {name: len(project.locs(name)) for name in project.children()} == {
        "sitemap-de.xml": 1,
        "sitemap-en.blog.xml": 2,
        "sitemap-en.old.xml": 1,
        "sitemap-en.xml": 1,
    }
    assert_valid(project, project.files())


def test_gzip_is_reproducible(project):
    plain = project.routes(*pages("en de", 50)).first_build()["sitemap-en.xml"]
    project.set({"build.sitemap.gzip": True}).doit()
    packed = project.files()["sitemap-en.xml.gz"]
    assert gzip.decompress(packed) == plain.replace(b"en.xml", b"en.xml.gz")
    assert packed[3:8] == bytes(5), "no name and no time"
    assert f"bytes = {len(plain) + 3}\n" in (project / ".pagedeck/manifest.toml").read_text()
    project.assert_as_first_build()
    assert_valid(project, project.files())


def test_the_byte_cap_counts_uncompressed_bytes(project):
    project.configure(["en"], {"gzip": True}).routes(*(f"en /{n}{'&' * 1900}" for n in range(5600)))
    project.build()
    assert len(project.children()) == 16
    assert sum(map(len, project.files().values())) < 2**20


def test_a_long_scan_shows_progress_on_a_terminal_only(built_site):
    slow = "event == 'open' and str(args[0]).endswith('/slow.html') and time.sleep(0.7)"
    built_site.dodo(f"import sys, time; sys.addaudithook(lambda event, args: {slow})")
    assert built_site.html("slow.html").build().err == ""
    built_site.html("slow.html")
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    shown = b""
    with built_site.start(BIN / "doit", "sitemap", stdout=terminal, stderr=terminal):
        os.close(terminal)
        with open(screen, "rb", buffering=0) as stream, suppress(OSError):
            while chunk := stream.read(4096):
                shown += chunk
    assert b"Reading pages" in shown


def test_a_date_that_no_listed_page_needs_is_no_fault(built_site):
    unreadable = page('<meta property="article:modified_time" content="yesterday">')
    built_site.html("a.html", {"old.html": unreadable})
    built_site.set({"build.sitemap.lastmod": "declared", "build.exclude": ["old.html"]}).doit()
    stamp(built_site.set({"build.sitemap.lastmod": "content", "build.exclude": None}), 1)
    assert dates(built_site) == {"/a.html": None, "/old.html": None}


def test_the_sites_date_is_not_the_pages(built_site):
    graph = [
        {"@type": kind, "dateModified": day}
        for kind, day in (("WebSite", DAY_2), ("Article", DAY_1))
    ]
    script = f'<script type="application/ld+json">{json.dumps({"@graph": graph})}</script>'
    built_site.set({"build.sitemap.lastmod": "declared"}).html({"a.html": page(script)}).build()
    assert dates(built_site) == {"/a.html": DAY_1}


def test_minifying_away_the_body_tag_moves_nothing(built_site):
    body = "<header>Site</header><section><p>Text</p></section>"
    stamp(built_site.set({"build.sitemap.lastmod": "content"}).html("a.html"), 0)
    stamp(built_site.html({"a.html": page(body=f"{body}!")}), 1)
    stamp(built_site.html({"a.html": f"<title>Title</title>{body}!"}), 2)
    assert dates(built_site) == {"/a.html": DAY_1}


def test_an_edit_is_dated_though_another_sitemap_setting_changed_with_it(built_site):
    stamp(built_site.set({"build.sitemap.lastmod": "content"}).html("a.html"), 1)
    stamp(built_site.set({"build.sitemap.maxUrls": 9}).html({"a.html": page(body="New")}), 2)
    assert dates(built_site) == {"/a.html": DAY_2}
