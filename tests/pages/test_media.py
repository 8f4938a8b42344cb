"""Image, video and news sitemaps."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest
from usp.tree import sitemap_tree_for_homepage

from harness import ORIGIN, assert_valid, page, serving
from servers import CHILD, answer, audit_any, urlset

NOW = datetime(2025, 6, 15, 12, tzinfo=UTC)
NEWS = {"news": {"name": "The Leaf & Root"}}
ALL = {"images": True, "videos": True} | NEWS
VIDEO = {"thumbnail_loc": "/t.jpg", "title": "T", "description": "D", "content_loc": "/v.mp4"}
CDN = "https://cdn.example.net"


def ago(hours, now=NOW):
    return (now - timedelta(hours=hours)).isoformat()


def at(hours=0):
    return {"SOURCE_DATE_EPOCH": str(int(NOW.timestamp()) + hours * 3600)}


def texts(project, name, tag):
    return [each.text for each in project.xml(name).iter(f"{{*}}{tag}")]


def images(project, name="sitemap-en.xml"):
    return [e.findtext("{*}loc").removeprefix(ORIGIN) for e in project.xml(name).iter("{*}image")]


def videos(project):
    found = project.xml("sitemap-en.xml").iter("{*}video")
    return [{part.tag.partition("}")[2]: part.text for part in video} for video in found]


def left_out(project):
    findings = project.findings(code=0)["findings"]
    return [each["detail"] for each in findings if each["kind"] == "item-left-out"]


def as_read(project):
    """The only page's path, images and videos, and why items were left out, in this process."""
    ((path, extras),) = project.listed().items()
    urls = [url.removeprefix(ORIGIN) for url in extras.images.splitlines()]
    notes = project.site().listings["en"].findings
    return path, urls, extras.videos, [n.problem for n in notes if n.kind == "item-left-out"]


def json_ld(*nodes):
    return f'<script type="application/ld+json">{json.dumps({"@graph": nodes})}</script>'


CELLS = {
    '["/a.jpg", null, "b.jpg", "/a.jpg"]': ["/a.jpg", "/en/post/b.jpg"],
    '{/a.jpg,"/my photo,1.jpg",NULL}': ["/a.jpg", "/my%20photo,1.jpg"],
    "/a.jpg | /b.jpg\r\n/c": ["/a.jpg", "/b.jpg", "/c"],
    "a.jpg,b.jpg, my photo.png c.gif": [
        f"/en/post/{name}" for name in ("a.jpg", "b.jpg", "my%20photo.png", "c.gif")
    ],
    f"{CDN}/w_9,h_9/a,{CDN}/full/200,/0/b.jpg {CDN}/c": [
        f"{CDN}/{rest}" for rest in ("w_9,h_9/a", "full/200,/0/b.jpg", "c")
    ],
    f"{CDN}/r?u=a.jpg,w=1&s=%7e%2f|{CDN}/f/https://x.org/é.png": [
        f"{CDN}/r?u=a.jpg,w=1&s=%7e%2f",
        f"{CDN}/f/https://x.org/%C3%A9.png",
    ],
    "\\N": [],
    "{}": [],
}


@pytest.mark.parametrize("cell", CELLS)
def test_images_in_a_cell(project, cell):
    project.configure(sitemap=ALL).routes(("en", "/post/", cell), columns="locale,path,images")
    assert as_read(project) == ("/en/post/", CELLS[cell], "", [])


@pytest.mark.parametrize("cell", [cell for cell in CELLS if "&" in cell or cell == "{}"])
def test_images_and_their_namespace_are_written_only_if_there_are_any(project, cell):
    project.configure(sitemap=ALL).routes(("en", "/post/", cell), columns="locale,path,images")
    project.build()
    assert (images(project), left_out(project)) == (CELLS[cell], [])
    assert (b"xmlns:image" in project.files()["sitemap-en.xml"]) == bool(CELLS[cell])


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("images", "data:image/png;base64,/9j/4A", "is not an http(s) URL"),
        ("images", "N/A", "is not a URL"),
        ("images", '["/a.jpg"', "is not JSON"),
        ("images", f"/{'x' * 2048}.jpg", "too long"),
        ("videos", "[7]", "is not an object"),
        ("videos", json.dumps(VIDEO | {"thumbnail_loc": None}), "has no thumbnail_loc"),
        ("videos", json.dumps(VIDEO | {"content_loc": "/en/post"}), "the page itself"),
        ("published", "soon", "is not a date"),
        ("published", ago(1, datetime.now(UTC)), "has no title"),
    ],
    ids=range(9),
)
def test_a_bad_item_costs_no_page(project, column, cell, cause):
    project.configure(sitemap=ALL).routes(("en", "/post/", cell), columns=f"locale,path,{column}")
    *listed, problems = as_read(project)
    assert listed == ["/en/post/", [], ""]
    assert [cause in problem for problem in problems] == [True]


def test_check_and_why_name_a_bad_item(project):
    cause = "is not a URL"
    project.configure(sitemap=ALL).routes("en /post/ N/A", columns="locale,path,images")
    project.build()
    assert (project.paths(), images(project), videos(project)) == (["/en/post/"], [], [])
    assert [cause in detail for detail in left_out(project)] == [True]
    project.tool("why", "/en/post/").says(cause)


def test_a_thousand_images_at_most(project):
    cell = "|".join(f"/{number}.jpg" for number in range(1001))
    project.configure(sitemap=ALL).routes(("en", "/", cell), columns="locale,path,images").build()
    assert len(images(project)) == 1000
    assert left_out(project) == ["only the first 1,000 of 1,001 images are listed"]


def test_every_element_of_a_video_from_a_function(project):
    project.configure(sitemap=ALL, routes=None).dodo(
        f"""from datetime import date, timedelta
full = {VIDEO} | dict(
    live=False, platform="allow web tv", uploader="A <b>", requires_subscription="No", rating=4,
    restriction=dict(relationship="deny", countries="GB US"), family_friendly=True, tag=("a", "b"),
    publication_date=date(2020, 1, 2), view_count=7, expiration_date="2999-01-01 00:00+01",
    duration=timedelta(minutes=2), player_loc="/p?a=1&b=2", title="長" * 200, category="gone",
)
odd = {VIDEO} | dict(content_loc="/odd.mp4", rating=9, duration="1:02:03")
rows = [dict(locale="en", path="/a", videos=[full, odd], images=("/b.jpg", "/a.jpg"))]""",
        ", routes=lambda: rows",
    )
    project.build()
    full, odd = videos(project)
    assert (len(full), full["duration"], full["title"]) == (17, "120", "長" * 99 + "…")
    assert (full["uploader"], full["expiration_date"]) == ("A <b>", "2998-12-31T23:00:00Z")
    assert (odd["duration"], left_out(project)) == (
        "3723",
        ["a video's rating, '9', cannot be used"],
    )
    assert images(project) == ["/b.jpg", "/a.jpg"]
    assert_valid(project, project.files())


def test_images_from_html(built_site):
    body = """<header><img src=/logo.png></header><main>
    <img src="data:image/gif;base64,R0"><img src="blob:https://example.com/1"><img src="">
    <img src=/a.jpg><a href=/><img src=b.jpg></a><img src="data:," data-src=/lazy.jpg>
    <img src="/q.jpg?w=1&amp;h=2"><img src=//cdn.example.net/c.jpg><img src=/p width=1 height=1>
    <img srcset="/s,1.jpg 300w,/l,2.jpg 1200w, /m.jpg 600w"></main>"""
    head = json_ld(
        {"@type": "Organization", "image": "/company.png"},
        {"@type": "Article", "image": [{"@id": "#main"}, "/a.jpg"]},
        {"@type": "ImageObject", "@id": "#main", "url": "/main.jpg"},
    )
    built_site.set({"build.sitemap": {"pattern": "suffix", "lastmod": "content", "images": True}})
    built_site.html({"post/index.html": page(head, body)}, "de/a.html").doit("stamp", "sitemap")
    assert images(built_site) == [
        *("/main.jpg", "/a.jpg", "/post/b.jpg", "/lazy.jpg", "/q.jpg?w=1&h=2"),
        *(f"{CDN}/c.jpg", "/l,2.jpg"),
    ]
    assert left_out(built_site) == [f"it holds no images at all, not even {ORIGIN}/main.jpg"]


def test_videos_and_news_from_html(built_site):
    def video(name, **more):
        known = {"name": name, "description": "D", "thumbnailUrl": ["/t.jpg"]}
        return {"@type": "VideoObject", "embedUrl": f"{CDN}/{name}"} | known | more

    article = {"@type": "NewsArticle", "headline": "A &amp; B", "datePublished": ago(1)}
    head = json_ld(
        article | {"video": video("nested", duration="PT1H17M57S")},
        video("long", duration="PT9H"),
        video("bare", thumbnailUrl=None),
        video("self", embedUrl=f"{ORIGIN}/news/a.html"),
        {"@type": "ItemList", "itemListElement": [video("related")]},
    )
    tags = {"og:title": "C", "article:published_time": ago(2)}
    graph = "".join(f'<meta property="{key}" content="{text}">' for key, text in tags.items())
    built_site.html({"news/a.html": page(head), "news/b.html": page(graph), "c.html": page(graph)})
    sitemap = {"pattern": "directory", "videos": True, "news": {"name": "N", "paths": ["/news/"]}}
    built_site.set({"build.sitemap": sitemap}).build(env=at())
    assert texts(built_site, "en/news-sitemap.xml", "title") == ["A & B", "C"]
    assert texts(built_site, "en/sitemap.xml", "title") == ["nested", "long"]
    assert texts(built_site, "en/sitemap.xml", "duration") == ["4677"]
    verdict = json.loads(built_site.doit("check", "--json", env=at()).out)
    assert verdict["counts"]["item-left-out"] == 2


def test_a_new_image_rewrites_its_own_file_and_a_fallback_copys(project):
    columns = "locale,path,images"
    project.configure({"en": {}, "de": {}, "fr": {"fallback": "en"}}, ALL)
    project.routes("en /a a.jpg", "de /a ", columns=columns).build()
    for name, content in project.files().items():
        project.write(f"old/{name}", content)
    project.routes("en /a a.jpg|b.jpg", "de /a ", columns=columns)
    project.info("en").says("1 page with other images in locale en: /a")
    assert project.build().ran == {"en", "fr"}
    assert images(project, "sitemap-fr.xml") == ["/en/a.jpg", "/en/b.jpg"]
    project.tool("why", "/en/a").says(f"images:   {ORIGIN}/en/a.jpg, {ORIGIN}/en/b.jpg")
    diff = project.findings("diff", "--against", "old")
    assert diff["media"] == [{"url": f"{ORIGIN}/{code}/a"} for code in ("en", "fr")]


def articles(project, *rows, **settings):
    return project.configure(**{"sitemap": NEWS} | settings).routes(
        *rows, columns="locale,path,published,title"
    )


def test_articles_age_out_and_only_the_news_file_is_written(project):
    rows = (("en", f"/{hours}", ago(hours), "T") for hours in (1, 47, 49, 71, -3))
    articles(project, *rows, ("de", "/1", "", "")).build(env=at())
    assert project.locs("news-sitemap-en.xml") == [f"{ORIGIN}/en/1", f"{ORIGIN}/en/47"]
    assert len(project.locs("sitemap-en.xml")) == 5
    project.doit(env=at()).says("Checked 6 URLs in 4 sitemaps: 0 errors, 0 notes")
    before = project.identities()
    project.info("en", env=at(2)).says("1 page aged out of the news in locale en: /47")
    assert project.build(env=at(2)).ran == {"en"}
    written = {name for name, each in project.identities().items() if each != before[name]}
    assert written == {"news-sitemap-en.xml", "sitemap.xml"}
    project.build(env=at(4)).says("1 page now news in locale en")
    project.set({"build.sitemap.news": {"name": "Other"}}).build(env=at(4)).says(
        "news.name changed"
    )
    project.set({"build.sitemap.news": None}).build()
    project.assert_as_first_build()


def test_an_article_ages_out_by_the_real_clock(project):
    end = datetime.now(UTC) + timedelta(seconds=2)
    articles(project, ("en", "/a", ago(48, end), "T")).doit()
    time.sleep(max(0, end.timestamp() - time.time()))
    project.doit()
    assert project.locs("news-sitemap-en.xml") == []


def test_a_columns_dates_are_read_in_one_order(project):
    articles(project, ("en", "/a", "06/07/2025", "T"), ("en", "/b", "06/14/2025", "T"))
    project.build(env=at(-7 * 24))
    assert texts(project, "news-sitemap-en.xml", "publication_date") == ["2025-06-07"]


def test_the_clock_of_news_may_be_set_ahead_but_not_in_milliseconds(project):
    row = "en", "/a", ago(1, datetime.now(UTC)), "A"
    project.configure(sitemap=NEWS).routes(row, columns="locale,path,published,title")
    for hours, locs in ((46, [f"{ORIGIN}/en/a"]), (48, [])):
        project.build(env={"SOURCE_DATE_EPOCH": str(int(time.time()) + hours * 3600)})
        assert project.locs("news-sitemap-en.xml") == locs
    project.build(env={"SOURCE_DATE_EPOCH": "1750000000000"}, code=1).says("whole seconds")


def test_the_language_of_news(project):
    languages = {"en-US": "en", "es": "es", "zh-Hans": "zh-cn", "zh-Hant": "zh-tw"}
    rows = ((code, "/a", ago(1), "T") for code in languages)
    articles(project, *rows, locales=languages.keys()).build(env=at())
    for code, language in languages.items():
        assert texts(project, f"news-sitemap-{code}.xml", "language") == [language]


def test_news_is_split_and_titles_stay_text(project):
    title = "<b>é\x0b\ufffe</b> ]]> & 'ñ\"\n😀"
    articles(project, *(("en", f"/{n}", ago(1), title) for n in range(1001))).doit(env=at())
    names = [name for name in project.children() if name.startswith("news-sitemap-en.")]
    found = [text for name in names for text in texts(project, name, "title")]
    assert (len(names), found) == (16, ["<b>é</b> ]]> & 'ñ\" 😀"] * 1001)
    assert_valid(project, project.files())


def test_the_byte_cap_counts_bytes(project):
    cell = json.dumps(VIDEO | {"description": "語" * 2048}, ensure_ascii=False)
    rows = (("en", f"/{number}", cell) for number in range(8300))
    project.configure(["en"], {"videos": True}).routes(*rows, columns="locale,path,videos").build()
    sizes = [len(content) for content in project.files().values()]
    assert max(sizes) <= 50 * 2**20 < sum(sizes)


def test_an_independent_reader_agrees(project):
    with serving(project / "site") as origin:
        project.configure(["en"], ALL, origin=origin)
        row = "en", "/a", "/a.jpg?x=1&y=2 /b.jpg", ago(1), "Größe & 語"
        project.routes(row, columns="locale,path,images,published,title").build(env=at())
        tree = sitemap_tree_for_homepage(origin, use_robots=False, use_known_paths=True)
        read = list(tree.all_pages())
    assert {image.loc for each in read for image in each.images or ()} == {
        f"{origin}/a.jpg?x=1&y=2",
        f"{origin}/b.jpg",
    }
    stories = (each.news_story for each in read if each.news_story)
    assert {(s.title, s.publication_name, s.publish_date.isoformat()) for s in stories} == {
        ("Größe & 語", "The Leaf & Root", ago(1))
    }


def element(prefix, **parts):
    inner = "".join(f"<{prefix}:{name}>{text}</{prefix}:{name}>" for name, text in parts.items())
    return f"<{prefix}:{prefix}>{inner}</{prefix}:{prefix}>"


SOUND = {"title": "T", "description": "D", "thumbnail_loc": f"{CDN}/t"}
ARTICLE = {"name": "N", "language": "en", "publication_date": "2020-01-02", "title": "T"}


@pytest.mark.parametrize(
    ("media", "kind"),
    [
        (element("video", **SOUND, player_loc=f"{CDN}/v") + element("news", **ARTICLE), None),
        (element("image", loc="/a.jpg"), "bad-image"),
        (element("image", loc=f"{CDN}/a") * 1001, "bad-image"),
        (element("video", **SOUND), "bad-video"),
        (element("video", **SOUND, player_loc=f"{ORIGIN}/a"), "bad-video"),
        (element("video", **SOUND, player_loc=f"{CDN}/v", duration=0), "bad-video"),
        (element("news", **ARTICLE) * 2, "bad-news"),
        (element("news", **ARTICLE | {"language": "en-US"}), "bad-news"),
    ],
    ids=range(8),
)
def test_faults_that_the_schemas_let_pass(project, server, media, kind):
    namespaces = " ".join(
        f'xmlns:{name}="http://www.google.com/schemas/sitemap-{name}/{version}"'
        for name, version in (("image", 1.1), ("video", 1.1), ("news", 0.9))
    )
    text = urlset(f"<loc>{ORIGIN}/a</loc>{media}", namespaces=namespaces)
    server.planted[CHILD] = answer(200, text.encode())
    assert audit_any(project, server, ORIGIN + CHILD)["counts"] == ({kind: 1} if kind else {})


def test_all_three_are_off_by_default(project):
    row = "en", "/a", "/a.jpg", json.dumps(VIDEO), ago(1), "T"
    project.routes(row, columns="locale,path,images,videos,published,title").build(env=at())
    assert not any(b"google" in content for content in project.files().values())
    assert len(project.files()) == 3
