"""Built pages are dated alike by a history and by `doit stamp`."""

import json
import re
import shutil

import pytest

from harness import ORIGIN, canonical, json_ld, page
from pipeline import START, time_of

FILE = "config/lastmod.toml"
NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"
PROSE = "This paragraph is about subject {}, and it goes on for long enough to count as prose. "


class Site:
    """Each deployment is a day after the last, and writes the whole site again."""

    def __init__(self, project, store, no_cache=False):
        self.removed = ["site", ".pagedeck"] if no_cache else ["site"]
        self.project, self.store, self.day, self.dates = project, store, 0, {}
        project.configure(["en"], {"lastmod": "content"}, routes=None)
        project.set({"build.history": "live" if store == "history" else None})
        (project / "live").mkdir()

    def write(self, pages):
        for folder in self.removed:
            shutil.rmtree(self.project / folder, ignore_errors=True)
        self.project.html({f"{path[1:]}/index.html": text for path, text in pages.items()})

    def deploy(self, pages, *words):
        """Return the pages that get this deployment's time."""
        self.write(pages)
        if self.store == "history":
            words = ("sitemap", *words, *["history=fresh"][self.day :])
        else:
            words = ("stamp", "sitemap", *words)
        self.day += 1
        self.printed = self.project.doit(*words, env=self.clock)
        shutil.rmtree(self.project / "live")
        shutil.copytree(self.project / "site", self.project / "live")
        urls = (url for name in self.project.children() for url in self.project.xml(name))
        self.dates = {u[0].text[len(ORIGIN) : -1]: u.findtext("{*}lastmod") for u in urls}
        return {path for path, date in self.dates.items() if date == self.now}

    def why(self, path):
        printed = self.project.tool("why", f"{path}/", env=self.clock).out
        return re.search("dated: +(.*)", printed)[1]

    @property
    def now(self):
        return time_of(START + self.day * 86400)

    @property
    def clock(self):
        return {"SOURCE_DATE_EPOCH": str(START + self.day * 86400)}


@pytest.fixture(params=["history", "history, no cache", "stamp", "stamp, no cache"])
def site(project, request):
    return Site(project, *request.param.split(", "))


def post(number, more="", head=""):
    body = f"<main><h1>Post {number}</h1><p>{PROSE.format(number) * 3}</p>{more}</main>"
    return page(head, body, f"Post {number}")


def posts(more="", folder="", number=8):
    return {f"{folder}/p{n}": post(n, more) for n in range(number)}


def test_a_change_of_template_is_named_and_an_edit_beside_it_is_dated(site):
    site.deploy(posts())
    pages = posts("<p>Now free</p>") | {"/p1": post(1, "<p>More</p><p>Now free</p>")}
    assert site.deploy(pages) == {"/p1"}
    site.printed.says("A change to 7 built pages", "'Now free' on 8 pages", "`redate=yes`")
    assert site.deploy(pages) == set()
    assert site.deploy(pages, "redate=yes") == pages.keys() - {"/p1"}
    assert site.deploy(pages, "redate=yes") == set()


def test_redate_dates_only_the_pages_of_the_latest_change(site):
    def shop(label, offer):
        return posts(label, "/blog") | {f"/tea{n}": post(f"t{n}", label + offer) for n in range(5)}

    site.deploy(shop("", "<p>Two for one</p>"))
    assert site.deploy(shop("<p>Share</p>", "<p>Two for one</p>")) == set()
    assert site.deploy(shop("<p>Share</p>", "")) == set()
    site.printed.says("A change to 5 built pages", "a text was removed")
    assert site.deploy(shop("<p>Share</p>", ""), "redate=yes") == {f"/tea{n}" for n in range(5)}


def test_a_shared_text_that_one_page_gains_is_an_edit(site):
    pages = posts("<p>Sold out</p>") | {"/a": post("a")}
    site.deploy(pages)
    assert site.deploy(pages | {"/a": post("a", "<p>Sold out</p>")}) == {"/a"}


def test_a_small_locale_follows_the_template_of_a_large_one(site):
    site.project.set({"locales.en.prefix": "", "locales.de": {}})
    link = '<a href="#top">Up</a>'
    site.deploy(posts() | posts("", "/de", 2))
    assert site.deploy(posts(link) | posts(link, "/de", 2)) == set()


def test_a_fallback_copy_is_dated_with_its_original(site):
    site.project.set({"locales.en.prefix": "", "locales.de.fallback": "en", "build.html": True})
    site.project.set({"build.routes": "config/routes.csv"}).routes("en /p0/")
    site.deploy(posts() | posts("", "/de", 1))
    pages = posts("<p>Share</p>") | {"/p1": post(1, "<p>More</p>")} | posts("", "/de", 1)
    assert site.deploy(pages) == {"/p1", "/de/p1"}


def manual(folder, head=lambda _: ""):
    def text(n):
        link = f'<p>See <a href="{folder}/p{(n + 1) % 12}/#top">part {n}</a> for more.</p>'
        return post(n, f'{link}<img src="{folder}/img/{n}.png">', head(n))

    index = "".join(f'<p><a href="{folder}/p{n}/">Post {n}</a></p>' for n in range(12))
    pages = {f"{folder}/p{n}": text(n) for n in range(12)}
    return pages | {"/contents": page(body=f"<h1>Contents</h1>{index}")}


@pytest.mark.parametrize("way", ["canonical", "redirect", "nothing"])
def test_a_link_that_moved_with_its_target_is_no_edit(site, way):
    site.deploy({"/a": post("a")})
    site.deploy({"/a": post("a")} | manual("/v1"))
    first, new = site.now, {"/a": post("a")} | manual("/v2")
    new["/v2/p3"] = new["/v2/p3"].replace("subject", "topic") if way != "nothing" else new["/v2/p3"]
    new["/v2/p5"] = new["/v2/p5"].replace("/v2/p6/", "/v2/p9/")
    if way == "canonical":
        new = manual("/v1", lambda n: canonical(f"/v2/p{n}/")) | new
    elif way == "redirect":
        site.project.set({"build.routing.redirects": [{"from": "/v1/*", "to": "/v2/*"}]})
    edited = site.deploy(new, *["shrink=yes"] * (way == "nothing"))
    assert edited == {"/v2/p5", *["/v2/p3"] * (way != "nothing")}
    assert {site.dates[path] for path in site.dates.keys() - edited - {"/a"}} == {first}


def test_why_says_what_has_changed_since_the_date(site):
    link = '<p>See <a href="/{}">this</a>.</p>'.format
    site.deploy({"/a": post("a")})
    site.deploy(posts() | {"/a": post("a"), "/p2": post(2, link("a"))})
    label = "<p>Share</p>"
    changes = {
        "/p0": post(0, f"<p>More</p>{label}"),
        "/p1": post(1, label).replace("<title>", "<title>New "),
        "/p2": post(2, link("b") + label),
        "/new": post("new"),
    }
    site.write(posts(label) | {"/a": post("a")} | changes)
    assert {path: site.why(path) for path in ("/a", "/p3", *changes)} == {
        "/a": "never; its text and links have not changed since",
        "/p0": f"{site.now}; changed since: its text",
        "/p1": f"{site.now}; changed since: its title, description or structured data",
        "/p2": f"{site.now}; changed since: its links or images",
        "/p3": f"{site.now}; only its template has changed since",
        "/new": "not yet, since it is new",
    }


def test_the_store_reveals_no_text(site):
    site.deploy(posts("<p>Share</p>"))
    stored = site.project / ("site/sitemap-history.json" if site.store == "history" else FILE)
    assert re.search(r'"?en"? ?[=:] "([\w+/=]+)"', stored.read_text().partition("template")[2])
    assert not re.search("Share|subject", stored.read_text())


@pytest.mark.parametrize("version", ["version = 1", 'version = 2\nconfig = "config/pagedeck.toml"'])
def test_every_stamped_date_of_an_earlier_release_is_kept(site, version):
    dates = {f"/p{n}": f"2020-01-0{n + 1}" for n in range(8)}
    lines = "".join(f'"{path}/" = "d63bd9a826af91c1 {date}"\n' for path, date in dates.items())
    method = 'method = "text 3 of the content"'
    site.project.write(FILE, f"{version}\n{method}\n[pages.en]\n{lines}[files]\n[end]\n")
    site.deploy(posts("<p>Share</p>"))
    assert site.dates == dates
    assert site.deploy(posts("<p>Send</p>") | {"/p1": post(1, "<p>More</p>")}) == {"/p1"}


def test_every_date_in_the_history_of_an_earlier_release_is_kept(project):
    site = Site(project, "history")
    site.deploy({"/a": post("a")})
    site.deploy(posts("<p>Share</p>"))
    dates, file = site.dates, project / "live/sitemap-history.json"
    keys = "format", "version", "url", "prefixes", "changes", "sitemaps", "parts"
    main = {key: json.loads(file.read_text())[key] for key in keys}
    file.write_text(json.dumps(main | {"method": "text 3 of the content"}))
    site.deploy({path: text.replace("subject", "topic") for path, text in posts().items()})
    assert (site.dates, main["version"]) == (dates, 1)
    assert site.deploy(posts()) == dates.keys()


def test_a_damaged_template_is_an_error(site):
    site.deploy(posts("<p>Share</p>"))
    file = site.project / ("live/sitemap-history.json" if site.store == "history" else FILE)
    start, mark, rest = file.read_text().partition("template")
    file.write_text(start + mark + re.sub(r'([=:] ")\w', r"\1", rest, count=1))
    site.project.build(code=1).says(file.name, "is damaged", "template")


def test_a_change_of_template_costs_no_date_before_the_next_stamp(project):
    site = Site(project, "stamp")
    site.deploy({"/a": post("a")})
    site.deploy(posts())
    site.write(posts("<p>Share</p>") | {"/p1": post(1, "<p>More</p>")})
    assert [path for path, extras in project.listed().items() if not extras.lastmod] == ["/p1/"]


def declaring(date_of, more=lambda _: ""):
    return {f"/p{n}": post(n, more(n), json_ld({"dateModified": date_of(n)})) for n in range(8)}


@pytest.mark.parametrize("shape", ["2020-01-0{day}", "2020-01-0{day}T10:00:0{n}Z"])
def test_declared_dates_that_move_with_every_build_are_not_published(project, shape):
    def built(day, more=lambda _: ""):
        return declaring(lambda n: shape.format(day=day, n=n), more)

    site = Site(project, "history")
    project.set({"build.sitemap.lastmod": "declared"})
    site.deploy(built(1))
    first = site.dates
    site.deploy(built(2, lambda n: "<p>More</p>" * (n == 1)))
    assert site.dates == first | {"/p1": shape.format(day=2, n=1)}
    site.printed.says("7 pages now declare 2020-01-02, but their content has not changed")
    site.deploy(built(3, lambda n: "<p>More</p>" * (n == 1)), "redate=yes")
    assert {date[:10] for date in site.dates.values()} == {"2020-01-03"}


def test_a_first_history_does_not_drop_stamped_dates_whose_file_is_gone(project):
    site = Site(project, "stamp")
    site.deploy(posts())
    site.deploy(posts() | posts("", "/new"))
    (project / FILE).unlink()
    shutil.rmtree(project / ".pagedeck")
    shutil.rmtree(project / "live")
    refusal = project.set({"build.history": "live"}).doit("sitemap", "history=fresh", code=1)
    refusal.says("would lose the dates of all 8", f"No history is deployed, and {FILE} has no")


def test_corrected_declared_dates_are_published(project):
    site = Site(project, "history")
    project.set({"build.sitemap.lastmod": "declared"})
    site.deploy(declaring(lambda _: "2020-01-01"))
    site.deploy(declaring(lambda n: f"2020-02-0{n + 1}"))
    assert sorted(site.dates.values()) == [f"2020-02-0{n + 1}" for n in range(8)]


@pytest.mark.parametrize("lastmod", ["declared", "content"])
@pytest.mark.parametrize(
    ("published", "date"),
    [("2020-12-22", "2020-12-22"), *((day, "2020-12-15") for day in ("2020-12-01", "2999-01-01"))],
)
def test_a_scheduled_post_is_dated_when_it_was_published(site, lastmod, published, date):
    site.project.set({"build.sitemap.lastmod": lastmod})
    node = {"@type": "Article", "dateModified": "2020-12-15", "datePublished": published}
    site.deploy({"/a": post("a", head=json_ld(node))})
    assert site.dates == {"/a": date}


def test_an_old_sitemaps_date_outranks_the_time_of_a_build(site):
    dates = {f"/p{n}": f"2019-01-0{n + 1}" for n in range(8)}
    urls = "".join(
        f"<url><loc>{ORIGIN}{p}/</loc><lastmod>{dates[p]}</lastmod></url>" for p in dates
    )
    site.project.write("live/sitemap.xml", f'<urlset xmlns="{NAMESPACE}">{urls}</urlset>')
    words = ["--from", "live"] if site.store == "stamp" else []
    site.write(pages := declaring(lambda n: f"2020-01-01T10:00:0{n}Z"))
    site.project.doit("stamp", *words)
    site.day = 1
    site.deploy(pages)
    assert site.dates == dates
