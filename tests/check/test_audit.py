"""`audit`, against loopback servers that these tests start."""

import gzip
import threading
import time
from email.utils import formatdate

import pytest

from generators import hugo, mkdocs
from harness import NOINDEX, ORIGIN, QuietFiles, canonical, nginx, page
from servers import CHILD, answer, audit, audit_any, deployed, found, urlset


def test_a_right_deployment(project, server):
    verdict = audit(project, server, "--pages", "all")
    assert verdict["ok"]
    assert verdict["findings"] == []
    assert (verdict["partial"], verdict["truncated"], verdict["stopReason"]) == (False, False, None)
    assert [(each["raw"], each["unique"]) for each in verdict["children"]] == [(2, 2), (1, 1)]
    assert verdict["pages"] == {"wanted": 3, "fetched": 3, "errorRate": 0, "redirectRate": 0}
    assert verdict["budget"]["requests"] == server.requests.total() == 7
    assert server.hosts == {"example.com"}
    project.doit("audit", "--url", ORIGIN, "--via", server.origin).says("Complete audit", "3 URLs")


def stall(server):
    return lambda handler: server.ending.wait(60)


def bomb():
    start = b'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">'
    return gzip.compress(start) + gzip.compress(b"<url/>" + b" " * 2**20) * 2000


def with_entities(server):
    declaration = f'<!DOCTYPE urlset [<!ENTITY e SYSTEM "{server.origin}/entity">]><urlset'
    return deployed(server).decode().replace("<urlset", declaration).replace("/b/", "&e;")


FAULTS = {
    "404": ("missing", lambda s: answer(404)),
    "cut": ("cut-short", lambda s: answer(200, deployed(s)[:-30])),
    "hung-up": ("cut-short", lambda s: answer(200, deployed(s), Content_Length=9999)),
    "cut-gzip": ("cut-short", lambda s: answer(200, gzip.compress(deployed(s))[:-9])),
    "html": ("html", lambda s: answer(200, page().encode())),
    "nested": ("nested-index", lambda s: answer(200, deployed(s, "/sitemap.xml"))),
    "loop": ("redirect", lambda s: answer(302, Location=CHILD)),
    "429": ("unreadable", lambda s: answer(429, Retry_After=0)),
    "500": ("unreadable", lambda s: answer(500)),
    "stall": ("unreadable", stall),
    "bomb": ("over-cap", lambda s: answer(200, bomb())),
    "encoded-bomb": ("over-cap", lambda s: answer(200, bomb(), Content_Encoding="gzip")),
    "entity": ("doctype", lambda s: answer(200, with_entities(s).encode())),
    "hidden-entity": (
        "doctype",
        lambda s: answer(200, with_entities(s).replace("UTF-8", "UTF-16").encode("utf-16")),
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_child_that_cannot_be_read_in_full(project, server, fault):
    kind, plant = FAULTS[fault]
    server.planted[CHILD] = plant(server)
    verdict = audit(project, server, "--retries", "1", *["--timeout", "2"] * (fault == "stall"))
    assert found(verdict, kind) == [ORIGIN + CHILD]
    assert not verdict["ok"]
    assert verdict["partial"]
    assert verdict["truncated"] == (kind == "over-cap")
    assert [each["complete"] for each in verdict["children"]] == [False, True]
    assert verdict["counts"] == {kind: 1}, "what was not read is not known to be absent"
    assert server.requests[CHILD] <= 6
    assert "/entity" not in server.requests


def test_a_stale_child_with_its_removals_and_additions(project, server):
    project.routes("en /a/", "de /a/", "de /c/").build()
    verdict = audit(project, server)
    assert found(verdict, "stale") == [ORIGIN + CHILD]
    assert found(verdict, "removal-deployed") == [f"{ORIGIN}/de/b/"]
    assert found(verdict, "addition-absent") == [f"{ORIGIN}/de/c/"]
    assert not verdict["ok"]
    assert not verdict["partial"]


def test_a_stale_index_that_hides_new_shards(project, server):
    project.set({"build.sitemap.maxUrls": 1}).build()
    assert audit(project, server)["counts"] == {"stale": 1, "not-in-index": 2}


def test_raw_against_unique_counts(project, server):
    server.planted[CHILD] = answer(200, deployed(server).replace(b"/de/b/", b"/de/a/"))
    verdict = audit(project, server)
    assert (verdict["children"][0]["raw"], verdict["children"][0]["unique"]) == (2, 1)
    assert found(verdict, "repeated") == [f"{ORIGIN}/de/a/"]


def test_a_redirect_on_the_host_is_read_and_told(project, server):
    server.planted |= {
        CHILD: answer(301, Location="/moved"),
        "/moved": answer(200, deployed(server)),
    }
    verdict = audit(project, server)
    assert (verdict["ok"], verdict["counts"]) == (False, {"redirect": 1})


def test_gzip_on_disk_and_on_the_wire(project, servers):
    project.configure(sitemap={"gzip": True}, robots={}).routes("en /a", "de /a").build()
    server = servers(project / "site")
    for path in ("/robots.txt", "/sitemap.xml", f"{CHILD}.gz"):
        server.planted[path] = answer(
            200, gzip.compress(deployed(server, path)), Content_Encoding="gzip"
        )
    assert audit(project, server)["findings"] == []


def test_it_asks_no_other_host(project, servers):
    other, own = servers(project / "site"), servers(project / "site")
    project.configure(origin=own.origin).routes("en /a", "de /a").build()
    index = deployed(own, "/sitemap.xml").replace(b"</sitemapindex>", b"")
    index += f"<sitemap><loc>{other.origin}/sitemap-en.xml</loc></sitemap></sitemapindex>".encode()
    own.planted = {
        "/robots.txt": answer(200, f"Sitemap: {other.origin}/sitemap.xml".encode()),
        "/sitemap.xml": answer(200, index),
        CHILD: answer(302, Location=other.origin + CHILD),
        "/sitemap-en.xml": answer(
            200,
            deployed(own, "/sitemap-en.xml").replace(
                b"</urlset>", f"<url><loc>{other.origin}/x</loc></url></urlset>".encode()
            ),
        ),
        "/en/a": answer(301, Location=f"{other.origin}/en/a"),
    }
    proxy = {"HTTP_PROXY": other.origin, "http_proxy": other.origin, "NO_PROXY": "", "no_proxy": ""}
    result = project.tool("audit", own.origin, "--pages", "all", code=1, env=proxy)
    result.says("PARTIAL", "[foreign-child]", "[other-host]", "[redirect]", "[other-sitemap]")
    assert own.requests["/en/a"] == 1
    assert not other.requests


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_beyond_the_budget_is_not_cut_short(project, server, as_date):
    later = formatdate(time.time() + 86_400, usegmt=True) if as_date else 86_400
    server.planted[CHILD] = answer(429, Retry_After=later)
    verdict = audit(project, server)
    assert (verdict["ok"], verdict["partial"], verdict["stopReason"]) == (False, True, "seconds")
    assert server.requests[CHILD] == 1
    assert f"{CHILD} gave status 429" in verdict["findings"][0]["detail"]


def test_a_retry_that_succeeds_is_mentioned(project, server):
    answers = iter([answer(429, Retry_After=1), answer(503), QuietFiles.do_GET])
    server.planted[CHILD] = lambda handler: next(answers)(handler)
    verdict = audit(project, server)
    assert (verdict["ok"], verdict["counts"]) == (True, {"retried": 1})


@pytest.mark.parametrize("requests", [1, 3, 5])
def test_a_spent_budget_of_requests(project, server, requests):
    verdict = audit(project, server, "--max-requests", str(requests), "--pages", "all")
    assert (verdict["ok"], verdict["partial"], verdict["truncated"]) == (False, True, True)
    assert verdict["stopReason"] == "requests"
    assert server.requests.total() <= requests


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\n\r\n", b"HTTP/1.0 200 OK\r\nSlow: "])
def test_a_server_that_drips_spends_the_seconds(project, server, start):
    def drip(handler):
        handler.wfile.write(start)
        while not server.ending.wait(0.1):
            handler.wfile.write(b" ")

    server.planted[CHILD] = drip
    verdict = audit(project, server, "--max-seconds", "1.5")
    assert (verdict["ok"], verdict["partial"], verdict["stopReason"]) == (False, True, "seconds")


def test_concurrency_is_bounded(project, servers):
    project.configure(["en"]).routes(*(f"en /{at}" for at in range(12))).build()
    server, slots, refused = servers(project / "site"), threading.Semaphore(2), []

    def guarded(handler):
        if slots.acquire(blocking=False):
            time.sleep(0.02)
            slots.release()
        else:
            refused.append(handler.path)
        answer(200)(handler)

    server.planted = {f"/{at}": guarded for at in range(12)}
    assert audit(project, server, "--pages", "9", "--concurrency", "2")["pages"]["fetched"] == 9
    assert refused == []


@pytest.mark.parametrize(
    ("kind", "respond", "rates"),
    [
        ("no-page", answer(404), (1 / 3, 0)),
        ("unreadable", answer(403), (1 / 3, 0)),
        ("redirect", answer(301, Location="/de/a/"), (0, 1 / 3)),
        ("noindex", answer(200, page(NOINDEX).encode()), (0, 0)),
        ("noindex", answer(200, X_Robots_Tag="googlebot: noindex"), (0, 0)),
        ("canonical", answer(200, gzip.compress(page(canonical("/")).encode())), (0, 0)),
        (
            "canonical",
            answer(200, Link='</>; rel="canonical"', Content_Type="application/pdf"),
            (0, 0),
        ),
    ],
)
def test_pages(project, server, kind, respond, rates):
    server.planted["/de/b/"] = respond
    verdict = audit(project, server, "--pages", "all")
    assert found(verdict, kind) == [f"{ORIGIN}/de/b/"]
    assert (verdict["pages"]["errorRate"], verdict["pages"]["redirectRate"]) == rates


@pytest.mark.parametrize(
    ("respond", "counts"),
    [
        (answer(200, b"User-agent: *\nDisallow: /de/"), {"blocked": 2, "not-in-robots": 1}),
        (answer(200, b"User-agent: *\nDisallow: /*.xml"), {"blocked": 3, "not-in-robots": 1}),
        (answer(404), {"not-in-robots": 1}),
        (answer(500), {"unreadable": 1}),
    ],
)
def test_robots(project, server, respond, counts):
    server.planted["/robots.txt"] = respond
    assert audit(project, server, "--retries", "0")["counts"] == counts


def test_a_servers_text_cannot_drive_the_terminal(project, server):
    server.planted[CHILD] = answer(
        200, deployed(server).replace(b"https://example.com/de/b", b"&#155;2J")
    )
    text = project.tool("audit", ORIGIN, "--via", server.origin, code=1).says("\\x9b2J").text
    assert "\x9b" not in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "the URL to audit: is missing"),
        (["--url", "https://example.org/"], "is not a tree of this site"),
        (["--url", ORIGIN, "--pages", "some"], "--pages: 'some' is out of range"),
        (["--url", ORIGIN, "--concurrency", "0"], "from 1 to 32"),
    ],
)
def test_refusals_ask_nothing(project, server, arguments, message):
    project.doit("audit", "--via", server.origin, *arguments, code=1).says(message)
    assert not server.requests


@pytest.mark.parametrize(("generator", "files", "urls"), [(hugo, 3, 11), (mkdocs, 1, 9)])
def test_a_generators_own_sitemaps(project, servers, generator, files, urls):
    project.run(*generator(project))
    server = servers(project / "site")
    for url in (ORIGIN, f"{ORIGIN}/sitemap.xml"):
        verdict = audit_any(project, server, url, "--pages", "all")
        assert not verdict["partial"]
        assert len(verdict["children"]) == files
        assert sum(each["unique"] for each in verdict["children"]) == urls
        assert found(verdict, "noindex") == [f"{ORIGIN}/secret/"]


def test_both_trees_of_the_example_behind_nginx(example):
    example.build()
    with nginx(example) as via:
        for url, urls in ((ORIGIN, 6), ("https://example.de/", 2)):
            verdict = example.findings(
                "audit", "--url", url, "--via", via, "--pages", "all", code=0
            )
            assert verdict["pages"]["fetched"] == urls
            assert verdict["counts"] == {"not-in-robots": 1}
        (example / "site/example.de/sitemap-de.xml").unlink()
        assert example.findings("audit", "--url", url, "--via", via, code=1)["partial"]


def test_headers_count_beside_tags_unless_they_speak_to_another_crawler(project, server):
    own = page(canonical("./")).encode()
    server.planted["/de/a/"] = answer(200, own, X_Robots_Tag="GPTBot: noindex")
    server.planted["/de/b/"] = answer(200, own, Link='</>; rel="canonical"')
    assert audit(project, server, "--pages", "all")["counts"] == {"canonical": 1}


def test_an_index_without_children_is_not_clean(project, server):
    start = deployed(server, "/sitemap.xml").split(b"<sitemap>")[0]
    server.planted["/sitemap.xml"] = answer(200, start + b"</sitemapindex>")
    assert audit_any(project, server, ORIGIN)["counts"] == {"not-in-index": 1}


@pytest.mark.parametrize("respond", [answer(404), answer(403), answer(200, page().encode())])
def test_robots_that_names_only_a_sitemap_on_another_host(project, server, respond):
    server.planted["/robots.txt"] = answer(200, b"Sitemap: https://cdn.example/sitemap.xml")
    assert audit_any(project, server, ORIGIN)["counts"] == {"other-sitemap": 1, "not-in-robots": 1}
    server.planted["/sitemap.xml"] = respond
    assert [each["detail"] for each in audit_any(project, server, ORIGIN)["findings"]] == [
        "https://cdn.example/sitemap.xml is on another host, and was not read"
    ]


@pytest.mark.parametrize(
    ("english", "counts"),
    [
        ('</en/a/>; rel="alternate"; hreflang="en"', {}),
        ("</en/b/>; hreflang=en; rel=alternate", {"head-conflict": 1}),
        ('</en.xml>; rel=alternate; hreflang=en; type="application/rss+xml"', {}),
    ],
)
def test_hreflang_links_in_a_header(project, server, english, counts):
    header = f'{english}, <{ORIGIN}/de/a/>; rel="alternate"; hreflang="de"'
    server.planted["/de/a/"] = answer(200, Link=header, Content_Type="application/pdf")
    assert audit(project, server, "--pages", "all")["counts"] == counts


@pytest.mark.parametrize(
    ("dates", "is_noted"),
    [
        (["2024-05-01"] * 20, True),
        (["2024-05-01T10:00:00Z"] * 27 + ["2020-01-01"] * 3, True),
        ([f"2024-05-01T10:{at // 20:02}:{at % 20 * 3:02}.5Z" for at in range(60)], True),
        ([f"2024-05-01T10:{at * 2:02}:00Z" for at in range(30)], False),
        (["2024-05-01"] * 20 + ["2020-01-01"] * 10, False),
        (["2024-05-01"] * 5, False),
    ],
)
def test_entries_that_nearly_all_have_one_time(project, server, dates, is_noted):
    entries = (f"<loc>{ORIGIN}/{n}</loc><lastmod>{date}</lastmod>" for n, date in enumerate(dates))
    server.planted["/sitemap.xml"] = answer(200, urlset(*entries).encode())
    assert audit_any(project, server, ORIGIN)["counts"] == ({"one-time": 1} if is_noted else {})
