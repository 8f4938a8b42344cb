"""`check` and `audit` read sitemaps as crawlers do."""

import json
import os
import shutil
import ssl
import threading
from functools import partial
from http.server import ThreadingHTTPServer

import pytest
import trustme

from pagedeck_tasks.protocol.robots import RobotsTxt

from harness import ORIGIN, QuietFiles, data, nginx, page
from servers import CHILD, answer, audit, audit_any, deployed, found, urlset

XHTML = 'xmlns:xhtml="http://www.w3.org/1999/xhtml"'
LOC = f"<loc>{ORIGIN}/a</loc>"


def test_googles_own_cases_of_robots_txt():
    cases = list(map(json.loads, data("robots.jsonl").read_text().splitlines()))
    assert len(cases) == 135
    for case in cases:
        rules = RobotsTxt(case["robots"].encode("latin-1")).groups["googlebot"]
        assert rules.allows("/" + "".join(case["url"].split("/", 3)[3:])) == case["allowed"], case


@pytest.mark.parametrize(
    ("robots", "is_blocked"),
    [
        ("User-agent: Googlebot/2.1\nDisallow: /", True),
        ("User-agent: bingbot\nDisallow: /", True),
        ("User-agent: Googlebot\nContent-Signal: x\nUser-agent: other\nDisallow: /", True),
        ("User-agent: *\rDisallow: /", True),
        ("User-agent: *\nDisallow: /\nUser-agent: Googlebot\nAllow: /", True),
        ("User-agent: *\nDisallow: /\nUser-agent: Googlebot\nUser-agent: Bingbot\nAllow: /", False),
        ("User-agent: *\nDisallow: /*?", False),
        ("#" * 500 * 1024 + "\nUser-agent: *\nDisallow: /" + "\n" * 5_000_000, False),
    ],
    ids=range(8),
)
def test_what_robots_txt_blocks(built_site, robots, is_blocked):
    built_site.html("why?.html", "de/a.html", {"robots.txt": robots}).build()
    assert (f"{ORIGIN}/why%3F.html" in found(built_site.findings(), "blocked")) == is_blocked


@pytest.mark.parametrize(
    "theirs", ["\ufeffUser-agent: Googlebot\n", "User-agent: Googlebot\n# Disallow: /x\n"]
)
def test_our_rules_never_join_their_last_group(project, theirs):
    project.configure(robots={"disallow": ["/private"]}).routes("en /a").html(
        {"robots.txt": theirs}
    )
    project.build()
    groups = RobotsTxt(project.files()["robots.txt"]).groups
    assert [groups[name].allows("/private") for name in ("googlebot", "bingbot")] == [True, False]


@pytest.mark.parametrize(
    ("headers", "head", "kind"),
    [
        ({"X_Robots_Tag": "otherbot: nofollow, googlebot: noindex"}, "", "noindex"),
        ({"X_Robots_Tag": "noarchive, GPTBot: noindex"}, "", None),
        ({"X_Robots_Tag": "unavailable_after: Fri, 25 Jun 2010 15:00:00 PST"}, "", "noindex"),
        ({"X_Robots_Tag": "unavailable_after: 2999-01-01"}, "", None),
        ({}, '<meta name="robots" content="unavailable_after: 2020-09-21">', "noindex"),
        ({"Link": '</x>; rel="Canonical"'}, "", "canonical"),
        ({"Link": '</x>; rel="canonical alternate"'}, "", "canonical"),
        ({"Link": '</s>; rel=preload, </x>; title="a=b"; rel=canonical'}, "", "canonical"),
        ({"Link": "</f>; type=font/woff2; crossorigin, </x>; rel=canonical;"}, "", "canonical"),
        ({"Link": "</de/b/;x>; rel=canonical"}, "", "canonical"),
        ({"Link": '</de/b/>; rel=canonical, </x>; title="; rel=canonical"'}, "", None),
        ({"Refresh": "0; url=/de/a/"}, "", "redirect"),
        ({"Refresh": "300"}, "", None),
    ],
)
def test_headers(project, server, headers, head, kind):
    server.planted["/de/b/"] = answer(200, page(head).encode(), **headers)
    assert audit(project, server, "--pages", "all")["counts"] == ({kind: 1} if kind else {})


def test_no_cookie_is_sent_back_and_a_header_is_never_told(project, server):
    server.planted["/sitemap.xml"] = answer(200, deployed(server, "/sitemap.xml"), Set_Cookie="a=b")
    options = "--all", "--via", server.origin, "--header", "Authorization: Basic c2VjcmV0=="
    printed = project.doit("audit", *options, "--header", "X-B: 2", "report")
    sent = {(each["Cookie"], each["Authorization"], each["X-B"]) for each in server.headers}
    assert sent == {(None, "Basic c2VjcmV0==", "2")}
    printed.says("no page was fetched")
    refused = project.tool("audit", ORIGIN, "--via", server.origin, "--header", "c2VjcmV0", code=3)
    texts = [printed.text.encode(), refused.text.encode(), *project.files(".pagedeck").values()]
    assert not any(b"c2VjcmV0" in text for text in texts)


@pytest.mark.parametrize("name", ["example.com", "127.0.0.1"])
def test_a_preview_with_its_own_authority(project, server, name):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    file = project.write("ca.pem", authority.cert_pem.bytes())
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=server.folder)) as tls:
        tls.socket = context.wrap_socket(tls.socket, server_side=True)
        threading.Thread(target=tls.serve_forever, args=(0.01,), daemon=True).start()
        command = "audit", ORIGIN, "--via", f"https://127.0.0.1:{tls.server_port}", "--retries", "0"
        try:
            project.tool(*command, env={"SSL_CERT_FILE": str(file)}).says("Complete audit")
            project.tool(*command, code=1).says("CERTIFICATE_VERIFY_FAILED")
            project.tool(*command, env={"SSL_CERT_FILE": "no.pem"}, code=3).says("SSL_CERT_FILE")
        finally:
            tls.shutdown()


def test_odd_proxy_settings_do_not_matter_on_loopback(project, servers):
    server = servers(project / "site")
    project.configure(origin=server.origin).routes("en /a", "de /a").build()
    odd = {"ALL_PROXY": "socks5://127.0.0.1:1", "NO_PROXY": "[::1]", "SSL_CERT_FILE": "no.pem"}
    project.tool("audit", server.origin, env=odd).says("Complete audit")


def test_urls_are_requested_as_written(project, server):
    paths = "/a//b", "/w/https://x.org/y"
    server.planted = {"/sitemap.php": answer(200, urlset(*paths).encode())}
    server.planted |= {"/robots.txt": answer(204)} | dict.fromkeys(paths, answer(200))
    verdict = audit_any(project, server, f"{ORIGIN}/sitemap.php", "--pages", "all")
    assert (verdict["counts"], verdict["pages"]["fetched"]) == ({}, 2)
    assert server.requests.keys() == server.planted.keys()


def test_links_between_hosts_are_checked_when_every_tree_is_read(example):
    example.build()
    with nginx(example) as via:
        one = example.findings("audit", "--url", "https://example.de/", "--via", via, code=0)
        assert f"{one['unjudgedLinks']} links could not be judged" in one["summary"]
        assert example.findings("audit", "--all", "--via", via, code=0)["unjudgedLinks"] == 0
        example.write("site/example.de/sitemap-de.xml", urlset())
        assert "unlisted-link" in example.findings("audit", "--all", "--via", via)["counts"]


@pytest.mark.parametrize(
    ("entry", "namespace", "kind"),
    [
        (f'<xhtml:link hreflang="en" href="{ORIGIN}/a"/>', XHTML.replace("p:", "ps:"), "bad-link"),
        ('<xhtml:link rel="alternate" hreflang="en"/>', XHTML, "bad-link"),
        (f"<loc>{ORIGIN}/b</loc>", "", "bad-loc"),
        ("<priority>1.1</priority>", "", "bad-priority"),
        ("<priority>high</priority>", "", "bad-priority"),
        ("<priority>0.5</priority><changefreq>daily</changefreq>", "", None),
        ("<lastmod>2020-01</lastmod>", "", "bad-lastmod"),
        ("<lastmod>1969-12-31</lastmod>", "", "bad-lastmod"),
    ],
)
def test_entries(project, server, entry, namespace, kind):
    server.planted[CHILD] = answer(200, urlset(LOC + entry, namespaces=namespace).encode())
    assert audit_any(project, server, ORIGIN + CHILD)["counts"] == ({kind: 1} if kind else {})


def test_an_index_with_other_dates_than_this_builds(project, server):
    index = deployed(server, "/sitemap.xml").replace(
        b"</loc>", b"</loc><lastmod>2020-01-02</lastmod>", 1
    )
    project.write("site/sitemap.xml", index), project.write("deployed/sitemap.xml", index)
    assert audit(project, server)["counts"] == project.findings()["counts"] == {"stale": 1}


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{ORIGIN}/a\r\n\r\n{ORIGIN}/b\n",
        f'<rss version="2.0"><channel><link>{ORIGIN}/</link><item><link>{ORIGIN}/a</link>'
        f"<pubDate>Tue, 10 Jun 2003 04:00:00 GMT</pubDate></item>"
        f"<item><link>{ORIGIN}/b</link></item></channel></rss>",
        f'<feed xmlns="http://www.w3.org/2005/Atom"><entry><link href="{ORIGIN}/a"/></entry>'
        f'<entry><link rel="edit" href="/x"/><link href="{ORIGIN}/b"/></entry></feed>',
    ],
    ids=["text", "rss", "atom"],
)
def test_the_protocols_other_formats(project, server, text):
    server.planted["/feed"] = answer(200, text.encode())
    verdict = audit_any(project, server, f"{ORIGIN}/feed")
    assert (verdict["counts"], verdict["children"][0]["unique"]) == ({}, 2)


def test_every_sitemap_that_robots_txt_names_is_read(project, server):
    lines = (
        deployed(server, "/robots.txt") + f"Sitemap: /x.xml\nSitemap: {ORIGIN}/shop.xml".encode()
    )
    server.planted["/robots.txt"] = answer(200, lines)
    assert audit(project, server)["partial"]
    server.planted["/shop.xml"] = answer(200, urlset("/de/b/", "/shop").encode())
    verdict = audit(project, server)
    assert (verdict["partial"], verdict["counts"]) == (False, {"relative-sitemap": 1})


def test_a_folder_name_that_is_not_utf_8(built_site):
    built_site.html("a.html", "de/a.html", os.fsdecode(b"caf\xe9/a.html"))
    built_site.set({"build.head": {}}).doit("sitemap", "head", "check", "report")
    assert "/caf%E9/a.html" in built_site.paths()
    shutil.rmtree(built_site / "config"), (built_site / "dodo.py").unlink()
    assert built_site.init()["locales"]
    shutil.rmtree(built_site / "config"), (built_site / "dodo.py").unlink()
    folder = (built_site / "site").rename(built_site / os.fsdecode(b"sit\xe9")).name
    options = "--origin", ORIGIN, "--pattern", "suffix"
    built_site.tool("init", folder, *options, code=3).says("is not UTF-8")


def test_a_project_in_a_folder_whose_name_is_not_utf_8(built_site):
    built_site.html("a.html", "de/a.html")
    built_site.root = built_site.root.rename(built_site.root.with_name(os.fsdecode(b"caf\xe9")))
    built_site.doit("sitemap", "check", "report").says("Checked 2 URLs")
