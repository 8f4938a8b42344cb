"""After `init`, the new sitemaps carry what was true in the old one, and no more."""

import json
import re
from datetime import UTC, datetime

import pytest

from harness import NOINDEX, ORIGIN, alternates, canonical, json_ld, page

NAMESPACES = {
    "": "http://www.sitemaps.org/schemas/sitemap/0.9",
    ":xhtml": "http://www.w3.org/1999/xhtml",
    ":image": "http://www.google.com/schemas/sitemap-image/1.1",
    ":video": "http://www.google.com/schemas/sitemap-video/1.1",
    ":news": "http://www.google.com/schemas/sitemap-news/0.9",
}


def old_sitemap(project, entries, origin=ORIGIN, name="sitemap.xml"):
    """`entries` are paths, or give each path's further elements."""
    entries = entries if isinstance(entries, dict) else dict.fromkeys(entries.split(), "")
    declared = " ".join(f'xmlns{prefix}="{url}"' for prefix, url in NAMESPACES.items())
    urls = "".join(f"<url><loc>{origin}{path}</loc>{more}</url>" for path, more in entries.items())
    project.write(f"site/{name}", f"<urlset {declared}>{urls}</urlset>")


def paired(origin=ORIGIN, **paths):
    link = '<xhtml:link rel="alternate" hreflang="{}" href="{}"/>'
    links = "".join(link.format(tag, origin + path) for tag, path in paths.items())
    return dict.fromkeys(paths.values(), links)


def init(project, locales="en=/"):
    build = project.init(locales=locales)["build"]
    project.doit()
    return build


def changes(project):
    """The headings that `init` printed below its count of the old URLs."""
    project.printed.says("The old sitemap lists")
    return re.findall(r"(?m)^  (\S[^:]*):", project.printed.out)


def dates(project):
    return {path: extras.lastmod for path, extras in project.listed().items()}


def test_old_dates_are_stored_and_those_of_no_page_are_counted(bare):
    bare.html("index.html", "a.html")
    days = {"/": "2020-01-02", "/a.html": "2021-03-04", "/gone.html": "2019-01-01"}
    old_sitemap(bare, {path: f"<lastmod>{day}</lastmod>" for path, day in days.items()})
    assert init(bare)["sitemap"]["lastmod"] == "content"
    assert dates(bare) == {"/": "2020-01-02", "/a.html": "2021-03-04"}
    bare.printed.says(f"1 URL would be lost: there is no such file.\n    {ORIGIN}/gone.html")
    assert changes(bare) == ["1 URL would be lost"]


def test_declared_dates_come_before_the_old_sitemaps(bare):
    bare.html({"index.html": page('<meta property="article:modified_time" content="2022-05-06">')})
    old_sitemap(bare, {"/": "<lastmod>2020-01-02</lastmod>"})
    assert init(bare)["sitemap"]["lastmod"] == "declared"
    assert dates(bare) == {"/": "2022-05-06"}


def test_the_time_of_the_old_build_is_not_a_date(bare):
    names = [f"p{number}.html" for number in range(30)]
    bare.html(*names)
    old_sitemap(bare, {f"/{name}": "<lastmod>2020-01-02T03:04:05Z</lastmod>" for name in names})
    assert "lastmod" not in init(bare)["sitemap"]
    bare.printed.says("30 dates would not be kept")


def test_media_and_documents_stay_on_and_nothing_uses_the_network(bare):
    bare.html({"index.html": page(body='<main><img src="/a.png" alt="A"></main>')})
    bare.write("site/a.png", "")
    bare.write("site/a.pdf", "")
    media = (
        f"<image:image><image:loc>{ORIGIN}/a.png</image:loc></image:image>"
        "<video:video><video:title>A</video:title></video:video>"
        "<news:news><news:publication><news:name>Daily</news:name></news:publication></news:news>"
    )
    old_sitemap(bare, {"/": media, "/a.pdf": ""})
    build = init(bare)
    assert [build["sitemap"][n] for n in ("images", "videos", "news")] == [1, 1, {"name": "Daily"}]
    assert build["documents"] == ["*.pdf"]
    assert not {"history", "indexNow"} & build.keys()
    assert bare.listed()["/"].images == f"{ORIGIN}/a.png"
    bare.printed.says("1 URL would lose every video")


def test_an_old_image_that_the_page_does_not_show_is_counted(bare):
    bare.html({"index.html": page(body='<main><img src="/a.png"></main>')})
    image = f"<image:image><image:loc>{ORIGIN}/{{}}.png</image:loc></image:image>"
    old_sitemap(bare, {"/": image.format("a") + image.format("share")})
    init(bare)
    bare.printed.says("1 image would not be kept")


@pytest.mark.parametrize("start", [f"&gt;{ORIGIN}", "example.com", f"{ORIGIN}/{ORIGIN}", ""])
def test_a_malformed_old_url_gives_no_base(bare, start):
    bare.html("index.html", "a/index.html")
    old_sitemap(bare, "/ /a/", origin=start)
    assert "base" not in init(bare)
    assert bare.paths() == ["/", "/a/"]


@pytest.mark.parametrize("url", ["None", f"{ORIGIN}/gone", f"{ORIGIN}/old/page/"])
def test_one_old_url_that_is_no_pages_gives_no_base(bare, url):
    old_sitemap(bare.html("index.html", "a/index.html"), url, origin="")
    assert "base" not in init(bare)
    assert bare.paths() == ["/", "/a/"]


def test_a_base_that_was_not_given_is_named(bare):
    old_sitemap(bare.html("index.html", "a/index.html"), "/docs/ /docs/a/")
    assert init(bare)["base"] == "/docs"
    bare.printed.says(f"The site is taken to be at {ORIGIN}/docs/")


@pytest.mark.parametrize("head", ["", canonical(f"{ORIGIN}/")])
def test_a_locales_folder_in_wrong_old_urls_is_no_base(bare, head):
    bare.html({"index.html": page(head)}, "a.html", "de/index.html", "de/a.html")
    old_sitemap(bare, "/ /a.html /de/ /de/a.html" if not head else "/de/ /de/a.html")
    old_sitemap(bare, "/de/de/ /de/de/a.html", name="de/sitemap.xml")
    assert "base" not in init(bare, "en=/,de=/de")


def test_a_tag_that_only_the_old_sitemap_uses_makes_no_empty_locale(bare):
    names = ["index.html", *(f"{name}/index.html" for name in "abcd")]
    bare.html({name: page(lang="en-US", title=name) for name in names})
    bare.html({"zh/index.html": page(lang="zh-TW")})
    old_sitemap(bare, paired(en="/", zh="/zh/") | {f"/{name}/": "" for name in "abcd"})
    assert len(bare.init()["locales"]) == 2


def test_a_sitemap_that_is_read_in_part_excludes_nothing(bare):
    bare.html({"index.html": page(body='<a href="/a.html">A</a>')}).html("a.html", "landing.html")
    old_sitemap(bare, "/ /a.html /?a=1&b=2 /landing.html")
    assert "exclude" not in init(bare)


def test_a_date_that_cannot_be_read_is_named(bare):
    meta = '<meta property="article:modified_time" content="{}">'
    bare.html({"index.html": page(meta.format("soon")), "a.html": page(meta.format("2020-01-02"))})
    init(bare)
    bare.printed.says('lastmod = "declared" was not chosen', "index.html", "'soon'")


def test_a_pair_is_kept_in_any_spelling(bare):
    bare.html({name: page(lang="en") for name in ("index.html", "prices/index.html")})
    bare.html({name: page(lang="de") for name in ("de/index.html", "de/preise/index.html")})
    links = paired(en="/prices/", de="/de/preise")["/prices/"]
    old_sitemap(bare, {"/": "", "/de/": "", "/prices/": links, "/de/preise/": links})
    init(bare, None)
    assert bare.entries()[f"{ORIGIN}/prices/"]["de"] == f"{ORIGIN}/de/preise/"


def test_the_former_folder_of_the_roots_language_is_not_paired(bare):
    for lang, folder in (("sv", ""), ("en", "en/"), ("sv", "sv/")):
        menu = '<a href="/a.html">A</a>'
        bare.html(
            {f"{folder}{name}.html": page(body=menu, lang=lang) for name in ("index", "a", "b")}
        )
    old_sitemap(bare, "/ /a.html /b.html /en/ /en/a.html /en/b.html")
    assert init(bare, None)["exclude"] == ["/sv/"]
    assert bare.entries()[f"{ORIGIN}/en/a.html"]["sv"] == f"{ORIGIN}/a.html"


def test_a_languages_folder_without_a_home_page_is_no_leftover(bare):
    for lang, names in (("sv", ("index", "a", "b")), ("en", ("en/a", "en/b"))):
        bare.html({f"{n}.html": page(body='<a href="/a.html">A</a>', lang=lang) for n in names})
    old_sitemap(bare, "/ /a.html /b.html")
    init(bare, None)
    assert bare.entries()[f"{ORIGIN}/a.html"]["en"] == f"{ORIGIN}/en/a.html"


def test_one_declared_date_does_not_displace_several_old_ones(bare):
    meta = '<meta property="article:modified_time" content="2020-01-02">'
    bare.html({"index.html": page(meta)}).html("a.html", "b.html")
    days = {"/a.html": "2021-01-01", "/b.html": "2022-02-02"}
    old_sitemap(bare, {"/": ""} | {p: f"<lastmod>{day}</lastmod>" for p, day in days.items()})
    init(bare)
    assert dates(bare) == {"/": "2020-01-02", **days}


def test_if_the_build_will_stop_it_says_how_to_keep_the_dates(bare):
    def build(french):
        for name in ("index.html", "a.html", "b.html"):
            bare.html({f"en/{name}": page(lang="en", title=name, body=name)})
            head = canonical(f"/{french}/{name}".removesuffix("index.html"))
            bare.html({f"fr/{name}": page(head, lang="fr", title=f"Le {name}", body=name)})

    build("en")
    days = {"/en/a.html": "2021-01-01", "/fr/a.html": "2022-02-02", "/fr/b.html": "2023-03-03"}
    old_sitemap(bare, {path: f"<lastmod>{day}</lastmod>" for path, day in days.items()})
    bare.init()
    bare.printed.says("The build will stop", "`doit stamp --from config/old-sitemap`")
    build("fr")
    bare.doit("stamp", "--from", "config/old-sitemap")
    assert {path: day for path, day in dates(bare).items() if day} == days


def test_excluded_pages_do_not_decide_the_locales(bare):
    menu, links = '<a href="/en/a.html">A</a>', alternates(en="/en/a.html", fr="/fr/a.html")
    for code in ("en", "fr"):
        bare.html({f"{code}/index.html": page(body=menu, lang=code, title=code)})
        bare.html({f"{code}/a.html": page(links, lang="en", title=f"A in {code}")})
    bare.html({f"legal/terms-{c}.html": page(lang=c) for c in ("en", "fr", "de", "ja")})
    old_sitemap(bare, "/en/ /en/a.html /fr/ /fr/a.html")
    assert bare.init()["locales"].keys() == {"en", "fr"}
    bare.doit()
    assert bare.entries()[f"{ORIGIN}/en/"]["fr"] == f"{ORIGIN}/fr/"


def test_pairs_that_only_the_old_sitemap_knows_outrank_pairs_by_path(bare):
    for lang, names in {"en": "index prices gift", "de": "de/index de/preise de/prices"}.items():
        bare.html({f"{name}.html": page(lang=lang, body=name) for name in names.split()})
    others = dict.fromkeys(["/gift.html", "/de/prices.html"], "")
    old_sitemap(bare, paired(en="/prices.html", de="/de/preise.html") | others)
    init(bare, None)
    assert bare.entries()[f"{ORIGIN}/prices.html"]["de"] == f"{ORIGIN}/de/preise.html"
    assert changes(bare) == ["2 URLs would be gained"]


def test_tags_and_hosts_are_compared_after_normalizing(bare):
    bare.html({"index.html": page(lang="en-US"), "de/index.html": page(lang="de")})
    origin = "http://WWW.Example.com"
    old_sitemap(bare, paired(origin, **{"en-us": "/", "DE": "/de/"}), origin)
    init(bare, None)
    assert changes(bare) == []


@pytest.mark.parametrize(("href", "base"), [("a.html", None), ("/repo/a.html", "/repo")])
def test_another_hosts_base_is_kept_only_if_the_links_need_it(bare, href, base):
    bare.html({"index.html": page(body=f'<a href="{href}">A</a>')}, "a.html")
    old_sitemap(bare, "/repo/ /repo/a.html", "https://owner.example.org")
    assert init(bare).get("base") == base
    assert changes(bare) == []


def test_an_unreadable_index_is_named_and_hides_no_sitemap_beside_it(bare):
    bare.html("index.html").write("site/sitemap.xml", '<sitemapindex xmlns="urn:other"/>')
    old_sitemap(bare, "/ /gone.html", name="sitemap-all.xml")
    init(bare)
    bare.printed.says("site/sitemap.xml was not read", "1 URL would be lost")


def test_unlinked_pages_that_the_old_sitemap_omits_are_excluded_in_every_locale(bare):
    menu = '<a href="/new.html">New</a><svg><a xlink:href="#top"></a></svg>'
    for folder, lang in (("", "en"), ("de/", "de")):
        bare.html({f"{folder}index.html": page(body=menu, lang=lang)})
        names = "new.html", "vendor/lib/a.html", "vendor/b.html"
        bare.html({folder + name: page(lang=lang, body=name) for name in names})
    old_sitemap(bare, "/")
    result = bare.tool("init", "site", "--pattern", "suffix", "--origin", ORIGIN)
    result.says("Excluded 4 pages: /vendor/. The old sitemap omits these")
    bare.doit()
    assert bare.paths() == ["/", "/de/", "/de/new.html", "/new.html"]


def test_leftovers_of_earlier_builds_are_excluded(bare):
    bare.html({"index.html": page(body='<a href="/a/">A</a>')}, "a/index.html", "a.html")
    bare.html({f"dist/{name}.html": page(canonical(f"{ORIGIN}/{name}.html")) for name in "bcde"})
    old_sitemap(bare, "/ /a/")
    assert init(bare)["exclude"] == ["/a.html", "/dist/"]
    assert bare.paths() == ["/", "/a/"]


def test_the_old_sitemap_is_used_where_the_pages_say_nothing(bare):
    bare.html("a.html", "ch/a.html", "ch/index.html", "demos/x/y.html")
    bare.html({"new.html": page(lang="en")})
    entries = paired("http://localhost/m", **{"en": "/a", "de-CH": "/ch/a"})
    old_sitemap(bare, entries | {"/gone": "", "/ch": ""}, "http://localhost/m", "old.xml")
    bare.html({"a.html": page('<link rel="sitemap" href="/m/old.xml">')})
    config = bare.init()
    assert config["locales"] == {"en": {"prefix": ""}, "de-CH": {"prefix": "/ch"}}
    spelling = {"base": "/m", "cleanUrls": True, "trailingSlash": "never", "exclude": ["/demos/"]}
    assert spelling.items() <= config["build"].items()
    bare.printed.says(
        f"1 URL would be lost: there is no such file.\n    {ORIGIN}/m/gone",
        f"a public page that the old sitemap lacks.\n    {ORIGIN}/m/new",
        "The old sitemap at site/old.xml stays",
    )


@pytest.mark.parametrize(
    ("time", "is_kept"),
    [
        (lambda n: f"T20:{2 * n:02}:07Z", True),
        (lambda n: f"T20:{n // 3 * 5:02}:07Z", True),
        (lambda n: f"T20:{n // 15:02}:{n % 15 * 4:02}Z", False),
        (lambda n: f"T20:{n // 10 * 5:02}:07Z", False),
        (lambda n: "", False),
    ],
    ids=["one evening", "edits of three pages", "a slow build", "a build for each locale", "a day"],
)
def test_old_times_of_one_day_are_kept_if_they_are_minutes_apart(bare, time, is_kept):
    times = {f"/p{number}.html": f"2020-01-02{time(number)}" for number in range(30)}
    bare.html(*(path[1:] for path in times))
    old_sitemap(bare, {path: f"<lastmod>{each}</lastmod>" for path, each in times.items()})
    init(bare)
    assert dates(bare) == (times if is_kept else dict.fromkeys(times, ""))


@pytest.mark.parametrize("time", ["", "T00:00:{:02}Z"], ids=["a day", "seconds apart"])
def test_a_builds_clock_is_no_reason_to_use_declared_dates(bare, time):
    today = datetime.now(UTC).date()
    for number in range(60):
        data = {"@type": "WebPage", "dateModified": f"{today}{time.format(number)}"}
        bare.html({f"p{number}.html": page(json_ld(data), body=number)})
    assert init(bare)["sitemap"] == {"pattern": "suffix"}
    bare.printed.says(f"60 pages declare {today}, which may be the day of a build")


def test_old_dates_outrank_a_builds_clock_in_the_pages(bare):
    meta = f'<meta property="article:modified_time" content="{datetime.now(UTC).date()}">'
    days = {f"/p{number}.html": f"2020-01-0{number}" for number in range(1, 6)}
    bare.html({path[1:]: page(meta, path) for path in days})
    old_sitemap(bare, {path: f"<lastmod>{day}</lastmod>" for path, day in days.items()})
    init(bare)
    assert dates(bare) == days


def test_declared_dates_are_not_chosen_at_the_cost_of_an_old_date(bare):
    meta = '<meta property="article:modified_time" content="{}">'
    days = {"/a.html": "2020-01-02", "/b.html": "2021-01-02", "/c.html": "2022-01-02"}
    bare.html({path[1:]: page(meta.format(day)) for path, day in days.items()}, "c.html")
    old_sitemap(bare, {path: f"<lastmod>{day}</lastmod>" for path, day in days.items()})
    assert init(bare)["sitemap"]["lastmod"] == "content"
    assert dates(bare) == days


def test_https_in_a_namespace_is_read_by_init_and_diff_but_fails_an_audit(bare, servers):
    bare.html({name: page(lang="en") for name in ("index.html", "a.html")})
    days = {"/": "2020-01-02", "/a.html": "2021-03-04"}
    old_sitemap(bare, {p: f"<lastmod>{day}</lastmod>" for p, day in days.items()}, name="all.xml")
    index = f"<sitemap><loc>{ORIGIN}/all.xml</loc></sitemap>"
    bare.write("site/sitemap.xml", f'<sitemapindex xmlns="{NAMESPACES[""]}">{index}</sitemapindex>')
    for name in ("all.xml", "sitemap.xml"):
        bare.write(f"site/{name}", bare.files()[name].replace(b'"http://www.', b'"https://www.'))
    bare.tool("audit", ORIGIN, "--via", servers(bare / "site").origin, code=1).says("[malformed]")
    init(bare)
    assert dates(bare) == days
    (bare / "site/all.xml").unlink()
    found = json.loads(bare.tool("diff", "config/old-sitemap", "site", "--json").out)
    assert (found["added"], found["removed"], found["redated"]) == ([], [], [])


def manual(project, *versions):
    menu = "".join(f'<a href="/{version}/">{version}</a>' for version in versions)
    project.html({"index.html": page(body=menu)})
    for version in versions:
        text = f"{menu}<a href=a.html>A</a> <a href=b.html>B</a> {version.replace('latest', '1.1')}"
        project.html({f"{version}/{n}.html": page(body=text, title=n) for n in ("index", "a", "b")})


def test_versions_that_the_old_sitemap_omits_are_excluded(bare):
    manual(bare, "1.0", "1.1", "dev")
    old_sitemap(bare, "/ /1.1/ /1.1/a.html /1.1/b.html")
    assert init(bare)["exclude"] == ["/1.0/", "/dev/"]
    assert "# The old sitemap lists another version" in (bare / "config/pagedeck.toml").read_text()


@pytest.mark.parametrize(("listed", "excluded"), [("", "/latest/"), ("/ /latest/", "/1.1/")])
def test_a_copy_of_a_version_is_excluded(bare, listed, excluded):
    manual(bare, "1.0", "1.1", "latest")
    if listed:
        old_sitemap(bare, f"{listed} /1.0/")
    assert init(bare)["exclude"] == [excluded]
    assert "# These are copies of another version" in (bare / "config/pagedeck.toml").read_text()
    assert bare.findings()["findings"] == []


@pytest.mark.parametrize("remedy", ["exclude", "noindex", "ignore"])
def test_an_excluded_folder_that_is_launched_gets_a_note(bare, remedy):
    def shop(head=""):
        items = "".join(f'<a href="p{number}.html">P</a>' for number in range(12))
        bare.html({f"shop/p{number}.html": page(head, number) for number in range(12)})
        bare.html({"shop/index.html": page(head, items)})

    bare.html({"index.html": page(body='<a href="a.html">A</a>')}, "a.html")
    shop()
    old_sitemap(bare, "/ /a.html")
    assert init(bare)["exclude"] == ["/shop/"]
    assert bare.findings()["findings"] == []
    bare.html({"a.html": page(body='<nav><a href="/shop/">Shop</a></nav>Text')})
    bare.doit().says("[linked-excluded]", f"it links to {ORIGIN}/shop/, one of 13 pages")
    if remedy == "noindex":
        shop(NOINDEX)
    bare.set({"build.exclude": None} if remedy == "exclude" else {})
    bare.set({"check.ignore": ["linked-excluded"]} if remedy == "ignore" else {})
    bare.doit().says("0 errors, 0 notes")


def test_a_backup_beside_a_site_of_one_page_does_not_decide_the_locales(bare):
    bare.html({"index.html": page(body='<a href="#prices">Ceny</a>', lang="cs")})
    bare.html({f"backup/{n}-{c}.html": page(body=n, lang=c) for n in "ab" for c in ("en", "sk")})
    old_sitemap(bare, "/")
    assert init(bare, None)["exclude"] == ["/backup/"]
    assert bare.children() == ["sitemap-cs.xml"]


def test_a_page_that_a_kept_translation_links_to_is_not_excluded(bare):
    def linking(lang, href):
        return page(body=f'<a href="{href}">More</a>', lang=lang)

    bare.html({"index.html": linking("en", "/a/"), "a/index.html": linking("en", "/")})
    bare.html({"de/index.html": linking("de", "/"), "de/a/index.html": linking("de", "/de/b/")})
    bare.html({"de/b/index.html": linking("de", "/"), "de/c/index.html": linking("de", "/")})
    old_sitemap(bare, "/ /a/ /de/")
    assert bare.init()["build"]["exclude"] == ["/c/"]
