"""With `build.history`, a CI that keeps nothing has true dates, the guard and IndexNow."""

import gzip
import json
import shutil

import pytest

from harness import ORIGIN, Project, page
from pipeline import DAY, KEY, Pipeline, article, numbered
from servers import answer, everywhere, urlset

MAIN = "/sitemap-history.json"


@pytest.fixture
def table(tmp_path, servers):
    ci = Pipeline(tmp_path, servers)
    ci.pages = numbered(2)
    return ci


@pytest.fixture
def html(tmp_path, servers):
    ci = Pipeline(tmp_path, servers, from_html=True)
    ci.pages = numbered(12)
    return ci


@pytest.fixture
def parts(tmp_path, servers):
    ci = Pipeline(tmp_path, servers, in_parts=True)
    ci.pages = numbered(2)
    return ci


@pytest.fixture(params=["table", "parts", "html"])
def ci(request):
    return request.getfixturevalue(request.param)


def test_an_edit_is_dated_and_announced_and_keeps_its_date(ci):
    first = ci.run()
    assert set(ci.dates().values()) == {None}
    assert ci.notify() == []
    for text in ("edited", "edited again"):
        ci.pages["de /p0"] = text
        edited = ci.run(after=4 * DAY)
        assert ci.notify() == ["de /p0"]
        deployed = ci.live.files()
        ci.run()
        assert ci.live.files() == deployed
        assert {name: date for name, date in ci.dates().items() if date} == {"de /p0": edited}
        assert ci.index_dates() == {"de": edited, "en": first}
    assert not (ci.job / "config/lastmod.toml").exists()
    assert ci.host.headers[0]["Cache-Control"] == "no-cache"


def test_a_links_new_target_is_an_edit(html):
    html.run()
    html.pages["en /p1"] = article("en text 1", link="/prices")
    assert html.run() == html.dates()["en /p1"]


def test_a_page_that_moves_keeps_its_date(ci):
    ci.run()
    ci.pages["en /p0"] = "edited"
    edited = ci.run()
    ci.pages["en /elsewhere"] = ci.pages.pop("en /p0")
    ci.run(after=4 * DAY)
    assert ci.dates()["en /elsewhere"] == edited
    assert ci.notify() == ["en /elsewhere", "en /p0"]


def test_a_first_run_keeps_another_tools_credible_dates(table):
    days = {"/en/p0": "2020-01-02", "/en/p1": "2021-03-04", "/de/p0": "2999-01-01"}
    entries = (f"<loc>{ORIGIN}{path}</loc><lastmod>{day}</lastmod>" for path, day in days.items())
    table.live.write("site/sitemap.xml", urlset(*entries, "/en/gone"))
    table.run()
    assert [table.dates()[name] for name in table.pages] == ["2020-01-02", "2021-03-04", None, None]


@pytest.mark.parametrize("start", ["version = 1", 'version = 2\nconfig = "config/pagedeck.toml"'])
def test_a_first_run_takes_over_the_stamped_dates(ci, start):
    ci.settings["build.history"], history = None, ci.settings["build.history"]
    ci.checkout().doit("stamp")
    ci.pages["en /p0"] = "edited"
    ci.checkout(ci.job).doit("stamp", "sitemap")
    stamped, stored = ci.job.files(), (ci.job / "config/lastmod.toml").read_text()
    ci.files["config/lastmod.toml"] = stored.replace("version = 1", start)
    ci.settings["build.history"] = history
    ci.run()
    ci.printed.says("Delete that once this build is deployed")
    mark = b"<!-- history: sitemap-history.json -->\n"
    for name in (name for name in stamped if ".xml" in name):
        assert ci.live.files()[name].replace(mark, b"") == stamped[name]
    ci.build().says("you can delete that file")
    ci.doit("stamp").says("dates the pages itself")
    dates, ci.files = ci.dates(), {}
    ci.run()
    assert ci.dates() == dates
    assert dates["en /p0"]


def test_a_change_of_template_moves_no_date_unless_it_is_told_to(html):
    html.run()
    html.label = "Share this page"
    html.run(after=4 * DAY)
    html.printed.says("A change to 24 built pages", "redate=yes")
    assert (set(html.dates().values()), html.notify()) == ({None}, [])
    html.pages["en /p0"] = "edited"
    assert html.run() == html.dates()["en /p0"]
    html.label = "Reviewed"
    now = html.run("redate=yes")
    assert (set(html.dates().values()), len(html.notify())) == ({now}, 24)
    html.doit("check")


def test_redate_works_after_the_deployment_and_only_once(html):
    html.run()
    html.label = "Reviewed"
    html.run()
    deployed = html.live.files()
    html.run()
    assert html.live.files() == deployed
    now = html.run("redate=yes", after=4 * DAY)
    assert (set(html.dates().values()), len(html.notify())) == ({now}, 24)
    html.run("redate=yes")
    assert set(html.dates().values()) == {now}


def test_stamp_also_recognizes_a_change_of_template(html):
    html.settings["build.history"] = None
    html.checkout().doit("stamp")
    html.label = "Share this page"
    html.checkout(html.job).doit("stamp").says("redate=yes", "Dated 0 pages")
    html.doit("stamp", "redate=yes").says("Dated 24 pages")
    html.now += 60
    html.doit("stamp", "redate=yes").says("is up to date")
    html.label = "Reviewed"
    html.checkout(html.job).doit("stamp", "redate=yes").says("Dated 24 pages")


def test_a_tables_digests_are_always_believed(table):
    table.pages = numbered(12)
    table.run()
    table.pages = {name: f"new {text}" for name, text in table.pages.items()}
    assert {table.run()} == set(table.dates().values())


def test_lost_pages_are_refused_without_a_diff(ci):
    ci.pages = numbered(12)
    ci.run()
    ci.pages = {name: text for name, text in ci.pages.items() if "en" in name or "p0" in name}
    ci.build(code=2).says("locale de: would lose 11 of its 12 pages")
    assert not [name for name in ci.job.files() if "sitemap" in name]
    ci.run("shrink=de")


def test_a_folder_that_moves_without_redirects_is_refused_for_that_reason(html):
    html.pages = {name.replace("/", "/blog/"): text for name, text in html.pages.items()}
    html.run()
    html.pages = {name.replace("blog", "news"): text for name, text in html.pages.items()}
    html.build(code=2).says("They have moved, as to /news/p0.html", "no redirect")


def test_a_first_run_is_guarded_by_the_deployed_sitemaps(table):
    table.live.write("site/sitemap.xml", urlset(*(f"/de/old{number}" for number in range(12))))
    table.build(code=2).says("locale de: would lose all of its 12 pages")


@pytest.mark.parametrize("lastmod", ["content", None])
@pytest.mark.parametrize("main", ["", "Loading..."])
def test_blank_pages_are_refused(html, main, lastmod):
    html.settings["build.sitemap.lastmod"] = lastmod
    html.run()
    html.pages = dict.fromkeys(html.pages, page(body=f"<h1>Shop</h1><main>{main}</main>"))
    html.build(code=2).says("12 of its 12 pages would be blank")


@pytest.mark.parametrize(
    ("path", "respond", "cause"),
    [
        (MAIN, answer(503, Retry_After="0"), "status 503"),
        (MAIN, answer(301, Location="https://other.example/"), "redirect to https://other"),
        (MAIN, answer(200, b'{"format": "pagedeck-tasks history", "version": 1}'), "is damaged"),
        (MAIN, answer(200, b""), "is damaged"),
        ("part", answer(404), "is missing"),
        ("part", answer(200, gzip.compress(b"{}")), "does not have the digest"),
        ("part", answer(200, gzip.compress(b" " * (51 << 20), 1)), "is over 52,428,800 bytes"),
        ("all", answer(403), "status 403"),
    ],
    ids=range(8),
)
def test_a_history_that_cannot_be_read_stops_the_run(table, monkeypatch, path, respond, cause):
    table.run()
    (part,) = (f"/{name}" for name in table.live.files() if name.endswith(".gz"))
    table.host.planted[part if path == "part" else path] = respond
    if path == "all":
        table.host.planted = everywhere(respond)
    table.build(code=2).says(cause, "history=fresh")
    table.doit("sitemap", code=None).says(cause)
    assert not (table.job / "site").exists()
    table.run("history=fresh")
    assert MAIN[1:] in table.live.files()


def test_the_address_of_a_file_is_refused(table):
    table.settings["build.history"] += MAIN
    table.build(code=3).says(f'Give its folder, "{table.host.origin}"')


def test_notify_waits_for_a_folder_to_hold_this_build(table):
    table.settings["build.history"] = str(table.live / "site")
    table.run()
    table.pages["en /p0"] = "edited"
    table.build(after=4 * DAY)
    assert table.notify(code=1) == []
    table.printed.says("does not hold the build that is in site")
    table.deploy()
    assert table.notify() == ["en /p0"]


def test_a_report_without_a_copy_does_not_call_pages_undated(table):
    result = table.checkout().doit("report").says("the deployed history has not been read")
    assert [line.split()[0] for line in result.text.splitlines()] == [".", *["note:"] * 4, "Wrote"]


def test_a_newer_history_is_never_replaced(table):
    table.live.write(f"site{MAIN}", '{"format": "pagedeck-tasks history", "version": 2}')
    for switch in ([], ["history=fresh"]):
        table.build(*switch, code=2).says("format version 2", "Upgrade")


def test_a_folder_that_is_not_there_is_not_a_first_run(tmp_path):
    ci = Pipeline(tmp_path)
    ci.pages, ci.settings["build.history"] = numbered(1), "last"
    ci.build(code=2).says("last: is not a folder", "history=fresh")


def test_deployed_means_the_sites_own_host(table):
    table.settings |= {"build.history": "deployed", "build.origin": table.host.origin}
    table.run()
    table.pages["en /p0"] = "edited"
    assert f"<lastmod>{table.run()}" in (table.live / "site/sitemap-en.xml").read_text()


def test_a_preview_reads_production_and_harms_nothing(table):
    table.run()
    table.pages["en /p0"] = "edited"
    edited = table.run()
    deployed = table.live.files()
    table.settings["build.origin"] = "https://preview.example"
    table.build()
    assert edited in (table.job / "site/sitemap-en.xml").read_text()
    assert (table.notify(code=1), table.live.files()) == ([], deployed)
    table.printed.says("Do not notify for a preview")


def test_after_a_rollback_the_next_run_goes_on_from_what_is_live(table):
    table.run()
    older = table.job
    table.pages["en /p0"] = "edited"
    table.run()
    table.deploy(older)
    assert table.run() == table.dates()["en /p0"]


def test_changes_are_sent_again_while_indexnow_is_down(table):
    table.run()
    table.pages["en /p0"] = "edited"
    table.run(after=4 * DAY)
    table.engine.replies = [answer(403)]
    table.notify(code=1)
    table.run()
    assert table.notify() == ["en /p0"]
    sent = []
    for name in ("en /p1", "de /p0"):
        table.pages[name] = "edited"
        table.run()
        sent.append(table.notify())
    assert sent == [["en /p0", "en /p1"], ["de /p0", "en /p1"]]
    table.run(after=3 * DAY + 1)
    assert table.notify() == []


def test_with_its_records_kept_each_change_is_sent_once(table):
    table.run()
    table.notify()
    for name in ("en /p0", "en /p1", "de /p0"):
        table.pages[name], table.now = "edited", table.now + 60
        table.checkout(table.job).doit("--continue")
        table.deploy()
    assert table.notify() == ["de /p0", "en /p0", "en /p1"]
    assert table.notify() == []


def test_diff_and_the_history_share_one_queue(table):
    table.run()
    table.notify()
    table.pages["en /new"], via = "new", ("--via", table.host.origin)
    table.checkout(table.job).doit("sitemap", "diff", "--against", "deployed", *via)
    table.deploy()
    table.engine.posts.clear()
    table.doit("notify", *via)
    assert [post["urlList"] for post in table.engine.posts] == [[f"{ORIGIN}/en/new"]]


def test_nothing_is_sent_before_the_key_is_deployed(table):
    table.run()
    (table.live / f"site/{KEY}.txt").unlink()
    assert table.notify(code=1) == []


@pytest.mark.parametrize("lastmod", ["declared", None])
def test_it_works_under_the_other_settings(html, lastmod):
    html.settings["build.sitemap.lastmod"] = lastmod
    html.run()
    declared = '<meta property="article:modified_time" content="2020-01-02">'
    html.pages |= {"en /p0": "edited", "de /p0": page(declared, "<main>Other</main>")}
    now = html.run(after=4 * DAY)
    assert html.notify() == ["de /p0", "en /p0"]
    assert {date for date in html.dates().values() if date} == (
        {"2020-01-02"} if lastmod else set()
    )
    assert html.index_dates()["de"] == (now if lastmod else None)


def test_sitemap_alone_works_offline_with_its_copy_and_a_whole_run_does_not(table):
    table.run()
    table.build()
    table.host.planted[MAIN] = answer(500)
    table.pages["en /p0"] = "edited"
    table.checkout(table.job).doit("sitemap").says("uses the last copy of the history")
    assert "<lastmod>" in (table.job / "site/sitemap-en.xml").read_text()
    table.doit("--continue", code=2).says("status 500")


def test_a_run_is_repeated_with_the_same_time_and_info_names_the_history(table):
    table.run()
    table.pages["en /p0"] = "edited"
    table.checkout().job.doit("--continue")
    local, files = table.job, table.job.files()
    shutil.rmtree(local / "site")
    local.doit("--continue")
    assert local.files() == files
    table.run()
    local.doit("--continue")
    assert local.files() == table.live.files()
    local.info("en").says("the deployed history changed")


def test_a_locale_that_fails_leaves_the_deployed_history_as_it_is(table):
    table.run()
    table.pages |= {"en /p0": "edited", "de /a#b": "bad"}
    table.build(code=2)
    names = [name for name in table.live.files() if "history" in name]
    assert [table.job.files()[name] for name in names] == [table.live.files()[n] for n in names]


def test_the_gate_fails_without_the_history_and_needs_no_cache(ci):
    ci.run()
    ci.pages["en /p0"] = "edited"
    ci.build()
    shutil.rmtree(ci.job / ".pagedeck")
    ci.job.doit("check")
    next((ci.job / "site").glob("*.gz")).unlink()
    ci.job.doit("check", code=1).says("this part of the history is missing")


def test_its_files_go_when_it_is_switched_off(table):
    table.build()
    table.job.set({"build.history": None, "build.sitemap.lastmod": None}).doit()
    assert not [name for name in table.job.files() if "history" in name]


def test_it_reveals_no_key_no_digest_and_no_unlisted_page(tmp_path):
    project = Project(tmp_path).dodo().configure(history="last", exclude=["/private"])
    (project / "last").mkdir()
    rows = "en /a sku-1 body no", "en /private sku-2 body no", "en /draft sku-3 body yes"
    project.routes(*rows, columns="locale,path,key,digest,noindex").doit("history=fresh")
    files = {name: data for name, data in project.files().items() if "history" in name}
    text = b"".join(gzip.decompress(d) if n.endswith(".gz") else d for n, d in files.items())
    assert b'"/en/a"' in text
    assert not [word for word in (b"private", b"draft", b"sku", b"body") if word in text]


def test_one_edit_rewrites_one_part_of_a_large_history(tmp_path):
    ci = Pipeline(tmp_path)
    ci.pages = numbered(5001)
    ci.run()
    before = ci.live.files()
    ci.pages["en /p0"] = "edited"
    ci.run()
    parts = json.loads(ci.live.files()[MAIN[1:]])["parts"]
    assert (len(parts), len(ci.live.files().keys() - before.keys())) == (16, 1)


def test_each_tree_has_a_history_and_a_fallback_copy_has_its_originals_date(tmp_path):
    ci = Pipeline(tmp_path)
    ci.pages = {"en /a": "a", "en /b": "b"}
    ci.settings["locales.de"] = {"domain": "example.de", "dir": "site/de", "fallback": "en"}
    (ci.live / "site/de").mkdir()
    ci.run()
    ci.pages["en /a"] = "edited"
    edited = ci.run()
    ci.run()
    assert (ci.live / "site/de/sitemap-de.xml").read_text().count(edited) == 1
    assert (ci.live / f"site/de{MAIN}").exists()
