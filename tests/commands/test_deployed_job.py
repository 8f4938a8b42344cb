"""The recommended job fails safe on a bad day at the host, and says what it will change."""

import gzip
import json
import shutil
from functools import partial

import pytest

from harness import NOINDEX, ORIGIN, QuietFiles, page
from pipeline import DAY, Pipeline, numbered
from servers import answer, everywhere, urlset

MAIN = "/sitemap-history.json"
NOTICE = answer(200, page(title="Przerwa techniczna", body="Wracamy za chwilę").encode())
SERVED = QuietFiles.do_GET


def to_locale(handler):
    is_spared = handler.path.endswith((".xml", ".txt")) or handler.path.startswith("/en/")
    (SERVED if is_spared else answer(302, Location=f"/en{handler.path}"))(handler)


def by_path(choose):
    return lambda handler: choose(handler.path)(handler)


BAD_DAYS = {
    "all 404": (answer(404), "none of this site's pages"),
    "notice at home": (by_path(lambda p: NOTICE if p == "/" else answer(404)), "none of this site"),
    "notice everywhere": (by_path(lambda p: SERVED if p == "/robots.txt" else NOTICE), "HTML page"),
    "notice for pages": (
        by_path(lambda p: answer(404) if p.endswith((".xml", ".json", ".txt")) else NOTICE),
        "none of this site's pages",
    ),
    "bot filter": (by_path(lambda p: SERVED if p.endswith(".txt") else answer(403)), "status 403"),
    "filter of JSON": (by_path(lambda p: answer(403) if p == MAIN else SERVED), "status 403"),
    "locale redirect": (to_locale, "/en/sitemap-history.json"),
    "history lost": (by_path(lambda p: answer(404) if p == MAIN else SERVED), "shows that it was"),
}


@pytest.fixture(params=["table", "parts", "html"])
def ci(request, tmp_path, servers):
    ci = Pipeline(tmp_path, servers, request.param == "html", in_parts=request.param == "parts")
    ci.pages = numbered(3)
    return ci


@pytest.fixture
def table(tmp_path, servers):
    ci = Pipeline(tmp_path, servers)
    ci.pages = numbered(3)
    return ci


def edit_history(ci, change):
    """Change the rows of the deployed history's one part."""
    from blake3 import blake3

    main = json.loads((ci.live / f"site{MAIN}").read_text())
    old = ci.live / f"site/sitemap-history.{main['parts'][0]['digest']}.gz"
    text = change(gzip.decompress(old.read_bytes()))
    main["parts"][0]["digest"] = digest = blake3(text).hexdigest(8)
    ci.live.write(f"site/sitemap-history.{digest}.gz", gzip.compress(text))
    ci.live.write(f"site{MAIN}", json.dumps(main))


def history_text(ci):
    files = ci.live.files()
    return b"".join(gzip.decompress(files[name]) for name in files if name.endswith(".gz"))


@pytest.mark.parametrize("day", BAD_DAYS)
def test_a_host_that_cannot_be_read_is_never_a_first_run(ci, day):
    ci.run()
    ci.pages["en /p0"] = "edited"
    edited = ci.run()
    respond, cause = BAD_DAYS[day]
    ci.host.planted = everywhere(respond)
    ci.build(code=2).says(cause, "history=fresh")
    assert [name for name in ci.job.files() if "sitemap" in name] == []
    ci.host.planted = {}
    ci.run()
    assert ci.dates()["en /p0"] == edited


def test_the_sites_own_pages_are_evidence_of_a_first_run(ci):
    ci.live.html({"de/p1.html" if ci.from_html else "de/p1/index.html": page()})
    ci.build().says(f"There is no history at {ci.host.origin}, so this build starts one")


def test_another_sites_page_at_the_same_address_is_no_evidence(tmp_path, servers):
    ci = Pipeline(tmp_path, servers, from_html=True)
    ci.pages = numbered(3)
    ci.live.html({"de/p1.html": page(title="This domain is for sale")})
    ci.build(code=2).says("none of this site's pages")


@pytest.mark.parametrize("missing", [answer(403), NOTICE, answer(302, Location="/")])
def test_a_live_sitemap_is_evidence_however_the_host_says_not_found(table, missing):
    table.live.write("site/sitemap.xml", urlset("/en/p0"))
    table.host.planted = everywhere(
        by_path(lambda p: SERVED if p in ("/sitemap.xml", "/") else missing)
    )
    table.build().says("so this build starts one")


def test_history_fresh_cannot_stay_in_the_command(ci):
    ci.build(code=2).says("If the site was never deployed", "history=fresh")
    ci.run("history=fresh")
    ci.build("history=fresh", code=2).says("the deployed history can be read", "Remove it")


def test_a_run_that_starts_a_history_announces_nothing(ci):
    ci.live.write("site/sitemap.xml", urlset("/en/gone"))
    ci.run()
    assert ci.notify() == []


def test_the_secret_header_goes_to_the_site_alone_and_is_not_kept(table):
    table.run()
    table.pages["en /p0"] = "edited"
    table.host.planted = everywhere(
        lambda handler: (SERVED if handler.headers["X-Pass"] == "s3cret" else answer(403))(handler)
    )
    table.build(code=2).says("status 403", "PAGEDECK_HEADER")
    table.env = {"PAGEDECK_HEADER": "X-Id: 7\nX-Pass: s3cret"}
    table.run()
    printed = table.printed.text
    assert table.notify() == ["en /p0"]
    assert [headers["X-Pass"] for headers in table.engine.headers] == [None]
    assert b"s3cret" not in b"".join([*table.job.files(".").values(), printed.encode()])
    table.env = {"PAGEDECK_HEADER": "s3cret"}
    assert "s3cret" not in table.build(code=2).says("PAGEDECK_HEADER: is not a header").text


def test_notify_waits_for_this_builds_history_and_then_names_the_cache(table):
    table.run()
    stale, asked = answer(200, (table.live / f"site{MAIN}").read_bytes()), []
    table.pages["en /p0"] = "edited"
    table.run()
    table.host.planted[MAIN] = stale
    assert table.notify("--wait", "0", code=1) == []
    table.printed.says("a cache in front of the host")
    table.host.planted[MAIN] = lambda h: (asked.append(1), (SERVED if asked[1:] else stale)(h))
    assert table.notify("--wait", "0.2") == ["en /p0"]


def test_each_request_for_the_history_has_a_new_query(table):
    table.run()
    lines = []
    table.host.planted[MAIN] = lambda h: (lines.append(h.requestline), SERVED(h))
    table.build()
    table.build()
    assert len(set(lines)) == 2


@pytest.mark.parametrize("builds_again", [False, True])
def test_a_rollback_is_announced(ci, builds_again):
    ci.run()
    good, pages = shutil.copytree(ci.live / "site", ci.live / "good"), dict(ci.pages)
    ci.pages |= {"en /p0": "bad", "de /oops": "bad page"}
    ci.run()
    assert ci.notify() == ["de /oops", "en /p0"]
    shutil.rmtree(ci.live / "site")
    shutil.copytree(good, ci.live / "site")
    if builds_again:
        ci.pages, ci.now = pages | {"en /p1": "next"}, ci.now + 5 * DAY
        shutil.rmtree(ci.job / "site")
        ci.checkout(ci.job).doit("--continue")
        ci.deploy()
    assert ci.notify() == ["de /oops", "en /p0", *["en /p1"] * builds_again]
    assert ci.notify() == []


def test_the_index_has_the_time_of_the_run_that_changed_a_declared_date(project):
    from time import sleep

    def index_date():
        return project.xml("sitemap.xml").findtext("{*}sitemap/{*}lastmod")

    dated = partial(project.routes, columns="locale,path,lastmod")
    project.configure(["en"], {"lastmod": "declared"}, history="live")
    dated("en /a 2020-01-01").build("history=fresh")
    shutil.copytree(project / "site", project / "live")
    project.build()
    idle = json.loads((project / ".pagedeck/next-history").read_text().partition("\n")[2])[1]
    sleep(1)  # A time has whole seconds, and a set clock would hide the fault.
    dated("en /a 2020-02-02").build()
    assert index_date() > idle


def test_an_old_sitemap_whose_entries_all_share_their_links(table):
    link = f'<x:link rel="alternate" hreflang="x-default" href="{ORIGIN}/"/>'
    files = [f"old{at}.xml" for at in range(3)]
    for at, name in enumerate(files):
        entries = (f"<loc>{ORIGIN}/en/{at}-{n}</loc>{link}" for n in range(33_334))
        namespace = 'xmlns:x="http://www.w3.org/1999/xhtml"'
        table.live.write(f"site/{name}", urlset(*entries, namespaces=namespace))
    table.live.write(
        "site/robots.txt", "".join(f"Sitemap: {table.host.origin}/{n}\n" for n in files)
    )
    table.build(code=2).says("would lose all of its 100,002 pages")


def test_a_future_date_in_the_history_has_a_way_out_that_keeps_the_others(table):
    table.run()
    table.pages["en /p0"] = "edited"
    first = table.run()
    table.pages["en /p1"] = "edited"
    second = table.run().encode()
    edit_history(table, lambda text: text.replace(second, b"2999-01-01T00:00:00Z"))
    sitemap = table.live / "site/sitemap-en.xml"
    sitemap.write_bytes(sitemap.read_bytes().replace(second, b"2999-01-01T00:00:00Z"))
    table.build(code=2).says("has a date in the future, 2999-01-01", "history=fresh")
    table.run("history=fresh")
    assert [table.dates()[f"en /p{at}"] for at in (0, 1)] == [first, None]


def test_a_removed_url_leaves_the_history_after_three_days(ci):
    ci.pages["en /secret"] = "Secret"
    ci.run()
    del ci.pages["en /secret"]
    ci.run()
    ci.run(after=2 * DAY)
    assert b"secret" in history_text(ci)
    ci.now += DAY + 1
    ci.checkout(ci.job).doit("--continue")
    ci.deploy()
    assert json.loads(history_text(ci))["flags"] == [""] * 6


def test_a_fresh_checkout_says_what_the_deployment_changes(tmp_path, servers):
    ci = Pipeline(tmp_path, servers, from_html=True)
    ci.pages = numbered(3) | {"en /pricing": "Prices", "de /preise": "Preise", "de /a": "Ah"}
    ci.run()
    del ci.pages["de /preise"]
    ci.pages |= {"en /pricing": page(NOINDEX), "en /p0": "edited", "en /new": "New"}
    ci.pages["de /b"] = ci.pages.pop("de /a")
    ci.checkout().doit("info", "sitemap:en", code=None).says(
        "1 page added in locale en: /new.html",
        "1 page removed in locale en: /pricing.html (now marked noindex)",
    )
    result = ci.build().says(
        ".  sitemap:de (1 page added in locale de, 2 pages removed in locale de"
    )
    assert result.out.splitlines()[-3:] == [
        "Pages since the deployment: 1 added, 2 removed, 1 moved, 1 edited.",
        f"  removed {ORIGIN}/de/preise.html: the source no longer has it",
        f"  removed {ORIGIN}/en/pricing.html: it is now marked noindex",
    ]


def test_a_fresh_checkout_names_a_changed_setting_or_says_that_there_is_none(table):
    table.run()
    table.build().says(".  sitemap:de (its pages are as deployed)")
    table.settings["build.xDefault"] = "en"
    table.build().says(".  sitemap:de (build.xDefault changed)")


def test_info_sees_the_first_edit_after_the_first_deployment(ci):
    ci.run()
    ci.pages["en /p0"] = "edited"
    result = ci.checkout(ci.job).doit("info", "sitemap:en", code=None)
    result.says("It will run because", "1 page with another lastmod in locale en")


def test_a_run_that_goes_well_prints_its_tasks_and_the_summary(table):
    table.run()
    table.pages["en /p0"], table.now = "edited", table.now + 60
    result = table.checkout(table.job).doit("sitemap")
    assert [line for line in result.text.splitlines() if not line.startswith((". ", "--"))] == [
        "Pages since the deployment: 0 added, 0 removed, 0 moved, 1 edited."
    ]


@pytest.mark.parametrize("to_prefix", [True, False])
def test_a_locale_that_changes_its_tree_gets_no_false_dates(tmp_path, to_prefix):
    ci, apart = Pipeline(tmp_path), {"domain": "example.de", "dir": "site/de"}
    ci.pages, ci.settings["locales.de"] = numbered(2), apart if to_prefix else {}
    ci.run()
    ci.pages["de /p0"] = "edited"
    edited = ci.run()
    ci.settings["locales.de"] = {} if to_prefix else apart
    ci.run(*[] if to_prefix else ["history=fresh"])
    dates = ci.live.xml("sitemap-de.xml" if to_prefix else "de/sitemap-de.xml").iter("{*}lastmod")
    assert [each.text for each in dates] == ([] if to_prefix else [edited])


def test_a_new_locales_pages_are_new(table):
    table.run()
    table.settings["locales.fr"], table.pages["fr /p0"] = {}, "texte"
    assert table.run() == table.dates()["fr /p0"]
