"""Tables as people have them: URLs, crawlers' and shops' exports, and a column for each locale."""

import csv
import io
import json

import pytest

from pagedeck_tasks.config.load import load_config
from pagedeck_tasks.site import Site

from harness import ORIGIN

LOCALES = {"en": {"prefix": ""}, "de": {"hreflang": "de-DE"}}

TABLES = {
    "url": "url\n@/\n@/a-b\n@/de/\n@/de/a-b\n",
    "loc": "id,loc\n1,@\n2,HTTPS://EXAMPLE.com:443/a-b\n3,@/de\n4,@/de/a%2Db\n",
    "URLs in path": "path\n@/\n@/a-b\n@/de/\n@/de/a-b\n",
    "URLs beside locale": "locale,path\nen,@/\nen,/a-b\n,@/de/\nde,@/de/a-b\n",
    "paths from the root": "path,address\n/,1 High St\n/a-b,\n/de,\n/de/a-b,\n",
    "language": "Permalink,Language\n/,en\n@/a-b,en\n/de/,de_DE\n/a-b,de\n@/a-b,x-default\n",
    "crawler": (
        "Address,Content Type,Status Code,Indexability,Language\n"
        "@/,text/html; charset=UTF-8,200,Indexable,en-US\n@/a-b,application/xhtml+xml,200,,\n"
        "@/de/,text/html,200,Indexable,en\n@/de/a-b,text/html,200,Indexable,\n"
        "http://example.com/,text/html,301,,\n@/gone,text/html,404,,\n@/blocked,,0,,\n"
        "@/a.png,image/png,200,Indexable,\n@/a.css,text/css,200,Indexable,\n"
        "@/copy,text/html,200,Non-Indexable,\n"
    ),
    "a CMS's own types": "url,content_type\n@/,page\n@/a-b,video\n@/de/,page\n@/de/a-b,text\n",
    "wide": "id,de,en,x-default\n1,@/de/,@/,@/\n2,@/de/a-b,@/a-b,@/a-b\n",
    "wide with paths": "url_en,URL (de-DE)\n/,/de\n/a-b,/a-b\n-,#N/A\n",
}


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.replace("@", ORIGIN))))


def table(project, text, locales=LOCALES, **settings):
    project.configure(locales, **settings).write("config/routes.csv", text.replace("@", ORIGIN))
    return project


def versions(site):
    """Each page's translations, as paths from the origin."""
    found = {}
    for code, own in site.listings.items():
        for key, path in own.paths.items():
            url = site.config.locales[code].url(path)
            found.setdefault(key, []).append(url.removeprefix(ORIGIN))
    assert site.faults == []
    return sorted(map(sorted, found.values()))


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("form", ["csv", "tsv", "saved", "jsonl", "function"])
def test_every_shape_in_every_form(project, name, form):
    text = TABLES[name].replace("@", ORIGIN)
    file, content = {
        "csv": ("r.csv", text),
        "tsv": ("r.tsv", text.replace(",", "\t")),
        "saved": ("r.csv", f'\ufeff"Internal - All"\n\n{text}\n{text}'.replace("\n", "\r\n")),
        "jsonl": ("r.jsonl", "\n".join(map(json.dumps, rows_of(text)))),
        "function": (None, ""),
    }[form]
    project.configure(LOCALES, routes=file)
    if file:
        project.write(file, content)
        site = project.site()
    else:
        loaded = load_config(project / "config/pagedeck.toml", str(project.root), True, None, True)
        site = Site(*loaded, lambda: rows_of(text), parallel=False)
    assert versions(site) == [["/", "/de/"], ["/a-b", "/de/a-b"]]


def test_urls_under_a_base_and_on_a_domain(project):
    locales = {"en": {"prefix": ""}, "de": {}, "fr": {"domain": "example.fr"}}
    text = "url\n@/shop/a,b\n/shop/de/a,b\n/design?p=1\nhttps://example.fr/shop/a,b\n"
    assert versions(table(project, text, locales, base="/shop").site()) == [
        ["/shop/a,b", "/shop/de/a,b", "https://example.fr/shop/a,b"],
        ["/shop/design?p=1"],
    ]


def test_no_other_column_counts_beside_locale_and_path(project):
    text = (
        "URL\nlocale,path,url,en,de,status_code,image,updated_at\n"
        "de,/a?to=@/,https://other.example/,/x,/y,404,/a.png,2020-01-02\n"
    )
    listed = table(project, text, sitemap={"images": True, "lastmod": "declared"}).listed()
    assert {path: any(extras) for path, extras in listed.items()} == {f"/de/a?to={ORIGIN}/": False}


def test_a_title_that_reads_as_a_header(project):
    assert list(table(project, "URL\nname,url\nA,@/a\n").listed()) == ["/a"]


def test_a_column_id_beside_urls_is_not_indonesian(project):
    assert list(table(project, "id,url\n7,@/id/a\n", ["id", "en"]).listed()) == ["/id/a"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("url\n@/a\nhttps://www.example.com/a\n", "line 3: 'https://www.example.com/a' is outside"),
        ("url\nhttp://example.com/a\n", f"whose locales are at {ORIGIN}/, {ORIGIN}/de/"),
        ("url\nexample.com/a\n", "line 2: 'example.com/a' is not a URL or a path"),
        ("url,key\n,k\n", "line 2: has no address"),
        ("url,key\n@/a,b,k\n", "line 2: has more cells than the header"),
        ("Handle,Image Src\nClay Pot,\n", "line 2: 'Clay Pot' is not a product's handle"),
        ("url,URL\n", "line 1: has two `url` columns"),
        ("url,lang\n@/a,fr\n", "line 2: locale 'fr' is not declared"),
        ("en,de,fr\n/a,/b,\n/c,/d,/e\n", "line 3: locale 'fr' is not declared"),
        ("en,de,DE\n/a,/b,/c\n", "line 1: has two `de` columns"),
    ],
)
def test_a_fault_of_the_table(project, text, message):
    table(project, text).refusal().says("config/routes.csv", message)


def test_locales_with_one_prefix_need_the_locale_column(project):
    locales = {"en": {"prefix": ""}, "el": {"prefix": ""}}
    table(project, "url\n@/a\n", locales).refusal().says("could be in en or el", "`locale` column")
    assert versions(table(project, "en,el\n@/a,@/b\n", locales).site()) == [["/a", "/b"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("url\n@/de/a#top\n", "line 2: path '/a#top' has a fragment"),
        ("en,de\n@/a,@/design\n", f"line 2: '{ORIGIN}/design' is outside locale de"),
        ("en,de\n/a,to do\n", "line 2: 'to do' is not a URL or a path"),
        ("en,de\n/a,/x\n/b,/x\n", "line 3: contradicts line 2: both have the path '/x'"),
        ("en,de\n/a,/x\n/a,/y\n", "line 3: contradicts line 2: both have the key 'en:/a'"),
    ],
)
def test_a_fault_of_one_locale(project, text, message):
    assert table(project, text).faults().says(message).failed == {"de"}


def test_many_urls_outside_the_site_are_counted(project):
    table(project, "url\n" + "".join(f"https://other.example/{at}\n" for at in range(50)))
    assert project.fail().says("and 40 more faults").err.count("is outside the site") == 10


def test_the_row_is_the_key(project):
    site = table(project, "en,de\n/a,/b\n,/a\n/b,\n").site()
    assert versions(site) == [["/a", "/de/b"], ["/b"], ["/de/a"]]
    assert site.listings["de"].paths == {"en:/a": "/b", "de:/a": "/a"}
    site = table(project, "de,key,en\n/new,,/c\n/b,,@/a\n/d,k,/d\n").site()
    assert site.listings["de"].paths == {"en:/c": "/new", "en:/a": "/b", "k": "/d"}


def test_the_other_cells_of_a_wide_row_apply_to_each_locale(project):
    text = "en,de,Updated at,noindex\n/a,/b,2020-01-02,\n/c,/d,,yes\n"
    listed = table(project, text, sitemap={"lastmod": "declared"}).listed()
    assert {path: each.lastmod for path, each in listed.items()} == {
        "/a": "2020-01-02",
        "/de/b": "2020-01-02",
    }


@pytest.mark.parametrize("step", [1, -1])
def test_rows_of_one_page_are_merged(project, step):
    video = {"thumbnail_loc": "/t.jpg", "title": "T", "description": "D"}
    videos = [json.dumps(video | {"content_loc": f"/{name}.mp4"}) for name in "ab"]
    rows = [
        ("de", "/b", "k", "2020-01-02", "/2.jpg|/3.jpg", videos[0], "no"),
        ("de", "b", "", "NULL", '["/1.jpg", "/2.jpg"]', videos[1], ""),
        ("de", "/b", "k", "2 Jan 2020", "\\N", "", ""),
        ("en", "/a", "k", "", "", "", ""),
        ("en", "/hidden", "", "", "/1.jpg", "", "yes"),
        ("en", "/hidden", "", "", "/2.jpg", "", ""),
    ]
    project.configure(LOCALES, {"lastmod": "declared", "images": True, "videos": True})
    project.routes(*rows[::step], columns="locale,path,key,lastmod,images,videos,noindex")
    assert versions(project.site()) == [["/a", "/de/b"]]
    extras = project.listed()["/de/b"]
    assert extras.lastmod == "2020-01-02"
    assert extras.images.split() == [f"{ORIGIN}/{name}.jpg" for name in "231"]
    assert [dict(each)["content_loc"][-5:] for each in json.loads(extras.videos)] == [
        "a.mp4",
        "b.mp4",
    ]


@pytest.mark.parametrize(
    "header",
    [
        "Handle,Title,Published,Image Src,Status",
        "URL handle,Title,Published on online store,Product image URL,Status",
    ],
)
def test_shopifys_export(project, header):
    rows = (
        "pot,Pot,TRUE,@/1.jpg,active\nPot,,,@/2.jpg,\npot,,,,\n"
        "new,New,TRUE,@/3.jpg,draft\nnew,,,@/4.jpg,\noff,Off,FALSE,,active\n"
    )
    table(project, f"{header}\n{rows}" * 2, sitemap={"images": True, "news": {"name": "N"}})
    images = f"{ORIGIN}/1.jpg\n{ORIGIN}/2.jpg"
    assert {path: each.images for path, each in project.listed().items()} == {
        "/products/pot": images,
        "/de/products/pot": images,
    }


@pytest.mark.parametrize(
    "dates",
    [
        {"2/19/18, 1:06 AM": "2018-02-19", "3/4/18, 11:06\u202fPM": "2018-03-04", "1/1/70": ""},
        {"19/2/18 13:06": "2018-02-19", "3/4/99": "1999-04-03"},
        {"04.03.21": "2021-03-04"},
        dict.fromkeys(["1519002360", "1519002360.5", "1519002360123"], "2018-02-19T01:06:00Z"),
        {"20180219": "2018-02-19", "201802190106": "2018-02-19", "0": ""},
    ],
    ids=lambda dates: next(iter(dates)),
)
def test_short_years_and_unix_times(project, dates):
    project.configure(["en"], {"lastmod": "declared"})
    project.routes(*((f"/{at}", text) for at, text in enumerate(dates)), columns="url,lastmod")
    assert [each.lastmod for each in project.listed().values()] == list(dates.values())
