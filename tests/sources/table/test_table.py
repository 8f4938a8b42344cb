"""Route tables as people save them, and their faults."""

import pytest

from harness import ORIGIN

CLEAN = "locale,path,key,noindex\nen,/café,k,\npt_BR,/b,k,false\nen,/c,,true\nen,/d,,\n"

SAVED = {
    "bom.csv": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "semicolon.csv": "sep=;\n" + CLEAN.replace(",", ";"),
    "tab.tsv": CLEAN.replace(",", "\t"),
    "unquoted.tsv": (
        'locale\tpath\tkey\ttitle\nen\t/café\t"k"\t"Open\npt_BR\t/b\tk\t"Hi" all\n'
        '\nen\t/d\t\\N\t15"\n'
    ),
    "multi-line.tsv": 'locale\tpath\tkey\tbody\nen\t/café\tk\t"a\nb"\npt_BR\t/b\tk\t\nen\t/d\t\t\n',
    "tab-padded.csv": CLEAN.replace("/b,", '\t"/b"\t,') + "\\N,\\N,,\n",
    "tab.csv": CLEAN.replace(",", "\t"),
    "quoted.csv": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "quoted-and-padded.csv": '"'
    + CLEAN.strip().replace(",", '" , "').replace("\n", '" \n"')
    + '" ',
    "padded.csv": CLEAN.replace(",", " ,\u00a0"),
    "blank-rows.csv": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title-rows.csv": 'All pages; "by locale, path\n,,,\n' + CLEAN,
    "header.csv": CLEAN.replace("locale,path,key,noindex", " LOCALE,Path ,Key,No_Index"),
    "null.csv": CLEAN.replace(",,", ",\\N,").replace(",\n", ",\\N\n"),
    "spellings.csv": CLEAN.replace("pt_BR", "PT-br").replace("/café", "caf%c3%a9"),
    "booleans.csv": CLEAN.replace("true", "T").replace("false", "No"),
    "repeated.csv": CLEAN + CLEAN + "en,d,/d,0\n",
    "ragged.csv": CLEAN.replace("/d,,", "/d").replace("true", "true,,"),
    "tall-header.csv": CLEAN.replace("noindex\n", 'noindex,"Last\nedit"\n'),
    "broken-heading.csv": CLEAN.replace("noindex\n", '"No\r\nindex"\n'),
    "columns.csv": (
        f'body,noindex,path,key,locale,lastmod\n"a,""b""\nen,/x",,/café,k,en,?\n'
        f"{'x' * 200_000},,/b,k,pt_BR,\n,1,/c,,en,\n,,/d,,en,\n"
    ),
    "objects.jsonl": (
        '\ufeff{"locale": "en", "path": "/caf\\u00e9", "key": "k", "noindex": null}\r\n\r\n'
        '{"Path": "/b", "Locale": "pt-br", "key": "k", "tags": [1]}\n'
        '{"locale": "en", "path": "/c", "no_index": true}\n {"locale": "en", "path": "d"} '
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_saved_another_way(project, name):
    project.configure(["en", "pt_BR"], routes=f"config/{name}").write(f"config/{name}", SAVED[name])
    site = project.site()
    assert site.faults == []
    assert {code: own.paths for code, own in site.listings.items()} == {
        "en": {"k": "/caf%C3%A9", "/d": "/d"},
        "pt_BR": {"k": "/b"},
    }


def test_rows_become_entries(project):
    project.configure(["en", "pt_BR"]).write("config/routes.csv", SAVED["bom.csv"])
    project.build()
    links = {"en": f"{ORIGIN}/en/caf%C3%A9", "pt-BR": f"{ORIGIN}/pt_BR/b"}
    assert project.entries() == {links["en"]: links, links["pt-BR"]: links, f"{ORIGIN}/en/d": {}}


TABLE_FAULTS = {
    "missing.csv": (None, "is missing"),
    "empty.csv": ("", "it is empty"),
    "no-header.csv": ("en,/a\n", "no column for each locale: it starts with 'en,/a'"),
    "two-paths.csv": ("locale,path,Path\n", "line 1: has two `path` columns"),
    "open-quote.csv": ('locale,path\nen,/a\nen,"/b\nen,/c\n', "line 3: opens a quote"),
    "closed-later.csv": ('locale,path,title\nen,/a,"A\nen,/b,"B"\n', "line 2: opens a quote"),
    "undeclared.csv": ("locale,path\nen,/a\ndee,/a\n", "line 3: locale 'dee' is not declared"),
    "no-locale.csv": ("locale,path\n,/a\n", "line 2: has no locale"),
    "cp1252.csv": ("locale,path\nen,/a\nen,/café\n".encode("cp1252"), "line 3: is not UTF-8"),
    "utf-16.csv": ("locale,path\n".encode("utf-16"), "CSV UTF-8"),
    "utf-16-bare.csv": ("locale,path\n".encode("utf-16-le"), "is not UTF-8"),
    "empty.jsonl": ("\n", "it is empty"),
    "cut.jsonl": ('{"locale": "en", "path": "/a"}\n{"locale": "e', "line 2: "),
    "array.jsonl": ('[{"locale": "en", "path": "/a"}]', "is not a row"),
    "two.jsonl": ('{"locale": "en", "path": "/a"} {}', "is not JSON"),
    "deep-header.csv": ("title\n" * 101 + "locale,path\n", "the first 101 lines"),
    "no-path.jsonl": ('{"locale": "en", "slug": "/a"}', "no `locale` and `path` columns"),
}


@pytest.mark.parametrize("name", TABLE_FAULTS)
def test_a_fault_of_the_table(project, name):
    content, message = TABLE_FAULTS[name]
    if content is not None:
        project.write(f"config/{name}", content)
    project.set({"build.routes": f"config/{name}"}).refusal().says(f"config/{name}", message)


@pytest.mark.parametrize("name", ["missing.csv", "undeclared.csv", "cut.jsonl"])
def test_a_fault_of_the_table_changes_no_file(project, name):
    content, message = TABLE_FAULTS[name]
    project.routes("en /old", "de /old").build()
    before = project.files()
    if content is not None:
        project.write(f"config/{name}", content)
    result = project.set({"build.routes": f"config/{name}"}).fail()
    assert result.says(f"config/{name}", message).failed == {"en", "de"}
    assert project.files() == before


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("de,,,", "line 5: path '' is empty"),
        ("de,/x#top,,", "line 5: path '/x#top' has a fragment"),
        ("de,/x\x07y,,", "line 5: path '/x\\x07y' holds a control character"),
        ("de,https://example.com/x,,", "line 5: 'https://example.com/x' is outside locale de"),
        ("de,//example.com/x,,", "is a full URL"),
        (f"de,/{'x' * 2025},/x,", "gives a URL of 2,048 characters"),
        ("de,/x,,maybe", "line 5: noindex 'maybe' is neither true nor false"),
        ("de,/x,k\0,", "line 5: key 'k\\x00' holds a control character"),
        ("de,/x,,,y", "line 5: has more cells than the header"),
        ("de,/x,,yes\nde,/x,,no", "line 6: contradicts line 5: both have the path '/x'"),
        ("de,/x,j,\nde,/x,k,", "line 6: contradicts line 5"),
        ("de,/x,,\nde,/y,/x,", "line 6: contradicts line 5: both have the key '/x'"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_of_one_locale(project, rows, message):
    project.write("config/routes.csv", f"locale,path,key,noindex\nen,/a\nen,/x\nde,/a\n{rows}\n")
    assert project.faults().says("config/routes.csv, line", message).failed == {"de"}
    site = project.site()
    assert site.links("en", "/x").alternates == []
    assert len(site.links("en", "/a").alternates) == 2


def test_a_fault_of_one_locale_spares_the_others(project):
    project.routes("en /old", "de /old").build()
    german = project.files()["sitemap-de.xml"]
    project.routes("en /a", "en /x", "de /a", "de /x maybe", columns="locale,path,noindex")
    assert project.fail().says("config/routes.csv, line 5: noindex 'maybe'").failed == {"de"}
    assert project.files()["sitemap-de.xml"] == german
    assert project.entries()[f"{ORIGIN}/en/x"] == {}
    assert len(project.entries()[f"{ORIGIN}/en/a"]) == 2


def test_the_longest_url_is_listed(project):
    project.routes(f"de /{'x' * 2024}")
    assert [len(ORIGIN + path) for path in project.listed()] == [2047]


def test_a_url_too_long_only_for_the_borrower_is_its_fault(project):
    project.configure({"en": {"prefix": ""}, "de": {"fallback": "en"}})
    assert project.routes(f"en /{'x' * 2026}").faults().says("line 2").failed == {"de"}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("en /sitemap.xml", "is at the URL of a sitemap"),
        ("en /sitemap-de.xml", "is at the URL of a sitemap"),
        ("en /de/a", "'/de/a' in en is at the URL of a page of de"),
    ],
)
def test_a_page_at_a_taken_url(project, row, message):
    project.configure({"en": {"prefix": ""}, "de": {"fallback": "en"}})
    project.routes("de /a", "en /de/free", "en /feed.xml", row)
    assert project.fail().says("line 5", message).failed == {"en"}
    assert project.paths() == ["/de/a", "/de/de/free", "/de/feed.xml"]


def test_rows_that_all_carry_the_prefix(project):
    project.routes("de /de", "de /de/a", "en /en/a", "en /enterprise")
    assert project.faults().says("every path of de starts with its own prefix").failed == {"de"}


def test_a_not_found_rule_that_names_no_page(project):
    project.configure(routing={"notFound": [{"locale": "de", "path": "/404"}]}).routes("en /404")
    assert project.faults().says("notFound[1].path: '/404' is not a page of de").failed == {"de"}


@pytest.mark.parametrize("value", ['["/a"]', "true"])
def test_a_value_that_is_no_text(project, value):
    project.set({"build.routes": "r.jsonl"}).write(
        "r.jsonl", f'{{"locale": "de", "path": {value}}}\n{{"locale": "en", "path": "/"}}'
    )
    assert project.faults().says("r.jsonl, line 1", "is not text").failed == {"de"}


def test_a_long_list_of_faults_is_cut_short(project):
    result = project.routes(*(f"de /{at}#x" for at in range(500))).fail()
    assert result.says("and 490 more faults").text.count("has a fragment") == 10


def test_a_fault_of_the_table_is_told_once(project):
    assert project.routes("xx /a").fail().text.count("is not declared") == 1


@pytest.mark.parametrize("cut", ["de,/b", "de", '"de","/b"', "de\t/b"])
def test_a_table_cut_in_its_last_row(project, cut):
    text = "locale,path,key\nen,/a,k\nde,/a,k\n".replace(",", "\t" if "\t" in cut else ",")
    project.write("config/routes.csv", text + cut)
    project.refusal().says("line 4: is cut short")


@pytest.mark.parametrize("rows", ["en,/a,k\nde,/b\n", "en,/a\nde,/b", "en,/a,k\nde,/b,"])
def test_a_short_or_unended_last_row_alone_is_no_cut(project, rows):
    project.write("config/routes.csv", f"locale,path,key\n{rows}")
    assert sorted(project.listed()) == ["/de/b", "/en/a"]


def test_null_is_empty_in_every_optional_column(project):
    rows = "en /a NULL NULL NULL NULL", "de /b NULL NULL NULL NULL", "en /NULL"
    project.configure(sitemap={"lastmod": "content"})
    project.routes(*rows, columns="locale,path,key,noindex,lastmod,digest")
    project.doit("stamp", "sitemap").says("No row has a `digest`")
    assert project.entries() == {f"{ORIGIN}{path}": {} for path in ("/de/b", "/en/NULL", "/en/a")}
    project.routes("en /a", "de NULL").faults().says("path 'NULL' is empty")


@pytest.mark.parametrize("start", ["/en-US", "/en-us", "/EN_us", "/shop/en-us"])
def test_most_rows_carry_the_prefix_in_any_case(project, start):
    project.configure(["en-US", "de"], base="/shop")
    project.routes("de /", "en-US /", f"en-US {start}/a/", f"en-US {start}/b/")
    assert project.faults().says("line 4: most paths of en-US start with").failed == {"en-US"}
