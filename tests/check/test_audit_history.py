"""`audit --pages` asks for the addresses that the deployed history shows as gone."""

import shutil

import pytest

from harness import NOINDEX, ORIGIN, canonical, nginx, page
from servers import answer, audit, audit_any, found

HISTORY = "/sitemap-history.json"


def deploy(project, *words):
    project.doit("--continue", *words)
    shutil.rmtree(project / "live", ignore_errors=True)
    shutil.copytree(project / "site", project / "live")


def test_a_renamed_section_on_a_server_that_ignores_the_redirects_file(built_site):
    names = [f"guides/{name}/index.html" for name in "abcde"]
    built_site.set({"build.history": "live", "build.robots": {}})
    built_site.html({name: page(body=name) for name in ["index.html", "de/index.html", *names]})
    deploy(built_site, "history=fresh")
    (built_site / "site/guides").rename(built_site / "site/tutorials")
    deploy(built_site.html({"_redirects": "/guides/* /tutorials/:splat 301"}))
    command = ["audit", "--url", ORIGIN, "--pages", "all", "--via"]
    with nginx(built_site, root="live") as via:
        verdict = built_site.findings(*command, via, code=1)
    assert (verdict["counts"], verdict["oldAddresses"]) == ({"not-redirected": 5}, 5)
    assert verdict["findings"][0]["detail"] == (
        f"it gives status 404, and should lead to {ORIGIN}/tutorials/a/"
    )
    with nginx(built_site, "rewrite ^/guides/(.*) /tutorials/$1 permanent;", "live") as via:
        assert built_site.findings(*command, via)["counts"] == {}


@pytest.fixture
def host(project, servers):
    """A deployment that has removed /de/gone, and moved /de/old to /de/new."""
    project.configure(history="live", robots={})
    deploy(
        project.routes("en / 1", "de /old 1", "de /gone 2", columns="locale,path,key"),
        "history=fresh",
    )
    deploy(project.routes("en / 1", "de /new 1", columns="locale,path,key"))
    server = servers(project / "live")
    server.planted = {"/en/": answer(200), "/de/new": answer(200)}
    return server


def test_a_page_that_kept_its_key_should_redirect(project, host):
    for verdict in (
        audit(project, host, "--pages", "all"),
        audit_any(project, host, ORIGIN, "--pages", "all"),
    ):
        assert (verdict["counts"], verdict["oldAddresses"]) == ({"not-redirected": 1}, 2)
        assert found(verdict, "not-redirected") == [f"{ORIGIN}/de/old"]
    assert [audit(project, host, "--pages", n)["oldAddresses"] for n in "01"] == [0, 1]


def test_an_index_that_also_names_a_foreign_file_has_its_history_read(project, host):
    foreign = b"<sitemap><loc>https://other.example/s.xml</loc></sitemap></sitemapindex>"
    index = (project / "live/sitemap.xml").read_bytes().replace(b"</sitemapindex>", foreign)
    host.planted["/sitemap.xml"] = answer(200, index)
    counts = audit(project, host, "--pages", "all")["counts"]
    assert counts == {"foreign-child": 1, "not-redirected": 1}


@pytest.mark.parametrize(
    ("respond", "counts"),
    [
        (answer(410), {}),
        (answer(200, page().encode()), {"still-served": 1}),
        (answer(200, page(canonical("gone")).encode()), {"still-served": 1}),
        (answer(200, page(canonical("/")).encode()), {}),
        (answer(200, page(NOINDEX).encode()), {}),
        (answer(500), {"unreadable": 1}),
    ],
)
def test_a_removed_page(project, host, respond, counts):
    host.planted |= {"/de/old": answer(301, Location="/de/new"), "/de/gone": respond}
    assert audit(project, host, "--pages", "all", "--retries", "0")["counts"] == counts


@pytest.mark.parametrize("respond", [answer(404), answer(200, b"{}")])
def test_a_history_that_cannot_be_read_is_an_error_if_the_config_has_one(project, host, respond):
    host.planted[HISTORY] = respond
    assert found(audit(project, host, "--pages", "all"), "unreadable") == [ORIGIN + HISTORY]
    assert audit_any(project, host, ORIGIN, "--pages", "all")["counts"] == {}
