"""Search Console's exports, and what the report makes of them."""

import csv
import zipfile

import pytest
from lxml import html

from pagedeck_tasks.base.diagnostics import InputError
from pagedeck_tasks.commands.report.rows import SearchData
from pagedeck_tasks.commands.search_console import IndexStatus, read_exports
from pagedeck_tasks.protocol import limits

from examples import PATH, block
from harness import ORIGIN

A = f"{ORIGIN}/en/a"
TABLE = f"URL,Last crawled\n{A},2020-03-14\n"
SITEMAP = "Property,Value\nSitemap,All known pages\n"
SOFT_404 = f"{SITEMAP}Issue,Soft 404"
OVERVIEW = "Reason,Source,Validation,Pages\nSoft 404,Website,Not Started,3"
PAGES = "Top pages,Clicks,Impressions,CTR,Position\n"


def zipped(path, files, method=zipfile.ZIP_DEFLATED):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return str(path)


def unpacked(project, files):
    for name, content in files.items():
        project.write(f"export/{name}", content)
    return str(project / "export")


def cells(*paths, url=A):
    return SearchData(read_exports(paths)).cells(url)


@pytest.mark.parametrize(
    ("others", "status"),
    [
        ({"m.csv": SOFT_404}, "Soft 404"),
        (
            {"m.csv": "Property,Wert\nProblem,Nicht gefunden (404)\nSitemap,Alle"},
            "Nicht gefunden (404)",
        ),
        ({"m.csv": "属性,値\n理由,ソフト 404\nサイトマップ,すべて"}, "ソフト 404"),
        ({"contacts.csv": "name,city\nAnn,Rome"}, "known to Google"),
        ({"m.csv": SITEMAP}, "indexed"),
        ({"m.csv": f"Eiginleiki,Gildi\nVefkort,{ORIGIN}/sitemap.xml"}, "indexed"),
        (
            {"m.csv": SOFT_404, "f.csv": "Filter,Value\nSearch type,Web\nDate,Last 28 days"},
            "Soft 404",
        ),
        ({}, "known to Google"),
        ({"m.csv": SITEMAP, "critical.csv": OVERVIEW}, "known to Google"),
        ({"m.csv": SITEMAP, "other.csv": TABLE}, "known to Google"),
        ({"m.csv": SOFT_404, "m (1).csv": SITEMAP, "t (1).csv": "URL,Last crawled"}, "Soft 404"),
    ],
)
def test_the_status_is_in_the_metadata(project, others, status):
    files = {"t.csv": TABLE, **others}
    litter = {"__MACOSX/e/._t.csv": b"\0\5\x16\xff", "e/.DS_Store": b"\0"}
    archive = zipped(
        project / "e.zip", {f"e/{name}": text for name, text in files.items()} | litter
    )
    folder = unpacked(project, files)
    for path in (archive, folder, f"{folder}/t.csv"):
        assert cells(path) == (status, "2020-03-14", None, None)


def test_metadata_in_an_unknown_language_counts_only_if_it_was_given(project):
    files = {"t.csv": TABLE, "m.csv": "Eiginleiki,Gildi\nVefkort,Allt\nVandi,Fannst ekki"}
    folder = unpacked(project, files)
    assert (cells(folder)[0], cells(f"{folder}/t.csv")[0]) == ("Fannst ekki", "known to Google")


REASONS = {
    IndexStatus.INDEXED: """\
Indexed, though blocked by robots.txt
Page indexed without content
Submitted and indexed
Indexiert, obwohl durch robots.txt-Datei blockiert
Seite ohne Inhalt indexiert
Indexée malgré le blocage par le fichier robots.txt
Página indexada sin contenido
Indicizzata, ma bloccata da robots.txt
Проиндексировано, несмотря на блокировку в файле robots.txt
robots.txt によりブロックされましたが、インデックスに登録しました
robots.txt에 의해 차단되었으나 색인이 생성됨
已编入索引\uff0c尽管遭到 robots.txt 屏蔽""",
    IndexStatus.NOT_INDEXED: """\
Blocked by robots.txt
Crawled - currently not indexed
Excluded by 'noindex' tag
Indexierung durch "noindex" verhindert
Bloquée par le fichier robots.txt
Заблокировано в файле robots.txt
Страница просканирована, но пока не проиндексирована
robots.txt によりブロックされました
クロール済み - インデックス未登録""",
    IndexStatus.UNSTATED: "Estetty robots.txt-tiedostolla",
}


@pytest.mark.parametrize(
    ("reason", "status"),
    [(reason, status) for status, lines in REASONS.items() for reason in lines.splitlines()],
)
def test_a_warning_about_indexed_pages_is_not_a_reason_against_them(project, reason, status):
    metadata = f"{SITEMAP}Issue,{reason}".replace(",", "\t", 3)
    facts = SearchData(read_exports([unpacked(project, {"t.csv": TABLE, "m.csv": metadata})]))
    assert facts.about(A)[1:3] == (status, reason)


@pytest.mark.parametrize(
    ("content", "day"),
    [
        (f"\ufeffURL;Zuletzt gecrawlt;Status\r\n{A};04.03.2020;Ausstehend\r\n;;\r\n", "2020-03-04"),
        (f"sep=,\nMy export\n\nURL,Last crawled\n{A},3/4/2020\n{A}b,3/14/2020", "2020-03-04"),
        (TABLE.replace(",", "\t").encode("utf-16"), "2020-03-14"),
        (f"URL,Último rastreamento\n{A},1969-12-31", ""),
        (f"URL,Last crawled\n{A},N/A", ""),
    ],
)
def test_a_table_that_was_saved_again(project, content, day):
    assert cells(str(project.write("t.csv", content)))[:2] == ("known to Google", day)


@pytest.mark.parametrize(
    "content",
    [
        f"{PAGES}{A},12,1693,0.71%,5.62",
        f"Páginas;Clics;Impresiones;CTR;Posición\n{A};12;1.693;0,71%;5,62",
        f"Trang,Lượt nhấp,Lượt hiển thị,CTR,Vị trí\n{A},12,1693,0.71%,5",
        f"Top pages,Clicks,Impressions\n{A},10,1690\n{A}#part,2,3",
        f"Top pages,May Clicks,April Clicks,May Impressions,April Impressions\n{A},12,7,1693,9",
    ],
)
def test_performance(project, content):
    path = str(project.write("p.csv", content))
    assert cells(path, path) == ("seen in search", "", 12, 1693)


def test_decoded_urls_match_and_other_spellings_do_not(project):
    urls = f"{ORIGIN}/grüner\ntee,b", f"{A}/", f"{A}#x"
    table = "URL,Last crawled\n" + "".join(f'"{url}",2020-03-14\n' for url in urls)
    folder = unpacked(project, {"t.csv": table, "m.csv": SOFT_404})
    assert cells(folder, url=f"{ORIGIN}/gr%C3%BCner%20tee%2Cb")[0] == "Soft 404"
    assert cells(folder)[0] == "unknown"


def test_the_later_crawl_wins_in_any_order(project):
    old = zipped(project / "old.zip", {"t.csv": TABLE, "m.csv": SOFT_404})
    new = zipped(project / "new.zip", {"t.csv": TABLE.replace("03-14", "05-01"), "m.csv": SITEMAP})
    assert cells(old, new)[:2] == cells(new, old)[:2] == ("indexed", "2020-05-01")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "is not a file or folder"),
        ("", "it has no CSV rows"),
        ("locale,path\nen,/a", "found only 'locale,path'"),
        ("Top queries,Clicks,Impressions,CTR,Position\ntea,1,2,50%,3", "has no table of URLs"),
        (f"Target page,Incoming links,Linking sites\n{A},30,2", "has no table of URLs"),
        (f"URL,Item name,Last crawled\n{A},N/A,2020-03-14", "has no table of URLs"),
        (f"URL,Last crawled,Video URL\n{A},2020-03-14,{A}.mp4", "has no table of URLs"),
        (f"url,lastmod\n{A},2020-03-14", "has no table of URLs"),
        (f"URL,Last crawled\n{A},3/4/2020", "line 2: '3/4/2020' could be day first or month first"),
        (f"{PAGES}{A},1,2\n{A}b,1,2\nTotal,2,4", "line 4: 'Total' is not a full URL"),
        (f"{PAGES}{A},1,2\n{A}b,1,2\n{A}c,1", "line 4: '' is not a whole number"),
        (f"URL,Dernière exploration\n{A},2020-03-14".encode("cp1252"), "is not UTF-8"),
        (b"PK\3\4 cut short", "is a zip that is damaged"),
        ({"[Content_Types].xml": ""}, "is a spreadsheet workbook"),
        ({"t.csv": " " * (limits.EXPORT_BYTES + 1)}, "over the limit of 32 MiB"),
        (
            {f"{at}.txt": "" for at in range(limits.EXPORT_FILES + 1)},
            "over the limit of 2,000 files",
        ),
    ],
    ids=lambda each: each[:30] if isinstance(each, str) else "",
)
def test_what_is_not_an_export_is_refused(project, content, message):
    path = project / "export.csv"
    if isinstance(content, dict):
        zipped(path, content)
    elif content is not None:
        project.write(path.name, content)
    with pytest.raises(InputError) as refusal:
        read_exports([str(path)])
    assert str(refusal.value).startswith(str(path))
    assert message in str(refusal.value)


def test_the_manuals_command(project):
    rule = {"from": "/old", "to": "/a"}
    project.configure(routing={"redirects": [rule]}).routes(
        "en /a ", "en /b ", "de /a ", "de /b ", "en /secret yes", columns="locale,path,noindex"
    )
    others = [f"{ORIGIN}/en/{name}" for name in ("b", "secret", "old")] + [
        "http://example.com/en/a"
    ]
    excluded = "URL,Last crawled\n" + "".join(f"{url},2020-03-15\n" for url in others)
    chart = "Date,Affected pages\n2020-03-15,7\n2020-03-16,1200"
    reason = "=<img src=x>"
    zipped(project / "exports/valid.zip", {"Table.csv": TABLE, "Metadata.csv": SITEMAP})
    zipped(project / "exports/overview.zip", {"Critical.csv": OVERVIEW, "Metadata.csv": SITEMAP})
    zipped(
        project / "exports/a=b.zip",
        {"Table.csv": excluded, "Metadata.csv": f"{SITEMAP}Issue,{reason}", "Chart.csv": chart},
    )
    project.write("Pages.csv", f"{PAGES}{A},3,40,7.5%,2\n{ORIGIN}/de/a,0,5,0%,9")
    project.run(
        "bash", "-ec", block("docs/report.md", "sh") + block("docs/report.md", "sh", 1), env=PATH
    ).says("1 page not indexed", "name 3 of 4 listed URLs, and 3 other URLs")

    def table(name):
        with open(project / f".pagedeck/{name}.csv", encoding="utf-8-sig", newline="") as file:
            return {row[0].removeprefix(ORIGIN): row[1:] for row in list(csv.reader(file))[1:]}

    assert {path: row[-4:] for path, row in table("pages").items()} == {
        "/en/a": ["indexed", "2020-03-14", "3", "40"],
        "/en/b": [f"'{reason}", "2020-03-15", "", ""],
        "/de/a": ["seen in search", "", "0", "5"],
        "/de/b": ["unknown", "", "", ""],
    }
    unlisted = {path: row[:2] for path, row in table("unlisted").items()}
    place = "build.routing.redirects[1].from"
    assert unlisted == {
        "http://example.com/en/a": [f"the site is at {ORIGIN}/", A],
        "/en/old": [f"it is a redirect source (config/pagedeck.toml, {place})", A],
        "/en/secret": ["it is marked noindex", ""],
    }
    project.tool("why", "/en/old").says(unlisted["/en/old"][0])
    page = html.parse(project / ".pagedeck/report.html").getroot()
    assert [
        [cell.text_content() for cell in row] for row in page.xpath("//*[@id='by-locale']//tr")
    ] == [
        ["Locale", "Indexed", "Seen in search", "Not indexed", "Unknown"],
        ["en", "1", "\u2013", "1", "\u2013"],
        ["de", "\u2013", "1", "\u2013", "1"],
    ]
    assert page.xpath("//table[@class='status']/@id") == ["by-locale"]
    exports = page.get_element_by_id("exports").text_content()
    assert f"{reason}, as of 2020-03-16. It names 4 of 1,200 URLs" in exports
    assert "Soft 404: 3" in exports
    assert page.xpath("//img") == []

    project.doit("report", "--search-console", "exports/a=b.zip").says("name 1 of 4")
    project.doit("report", "--search-console", "dodo.py", code=1).says(
        "Page indexing or Performance"
    )
    project.write("Pages.csv", f"{PAGES}https://other.example/,1,2,50%,1")
    project.doit("report", "--search-console", "Pages.csv").says("is about other.example")
    project.doit("report")
    assert not (project / ".pagedeck/unlisted.csv").exists()


def test_the_table_by_sitemap_is_shown_where_a_locale_has_several(project):
    project.configure(sitemap={"sections": {"shop": "/shop/"}}).routes(
        "en /a", "en /shop/b", "de /a"
    )
    project.write("t.csv", TABLE)
    project.doit("sitemap", "report", "--search-console", "t.csv")
    page = html.parse(project / ".pagedeck/report.html").getroot()
    assert page.xpath("//table[@class='status']/@id") == ["by-locale", "by-sitemap", "by-section"]
