"""`doit audit --all` as a scheduled job runs it: in a fresh checkout, after a deployment."""

import shutil
import tomllib
from datetime import UTC, datetime, timedelta

import pytest

from pagedeck_tasks.base.diagnostics import InputError

from examples import PATH, block
from harness import ORIGIN, pages
from servers import CHILD, answer, urlset

DATED = "locale,path,lastmod"


@pytest.fixture
def deploy(project, servers):
    def deploy():
        """Build and deploy, and leave only what is committed. Return the audit to run."""
        project.build()
        server = servers((project / "site").rename(project / "deployed"))
        shutil.rmtree(project / ".pagedeck")
        server.audit = lambda: project.findings("audit", "--all", "--via", server.origin)
        return server

    project.configure(robots={})
    return deploy


def found(verdict, kind):
    return {each["file"]: each["severity"] for each in verdict["findings"] if each["kind"] == kind}


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).date().isoformat()


def test_a_fresh_checkout_that_agrees(project, deploy):
    project.set({"build.trailingSlash": "never", "locales.en.prefix": ""})
    project.routes("en /", "de /", "de /größe", "en /a&b")
    verdict = deploy().audit()
    assert (verdict["ok"], verdict["counts"]) == (True, {"no-manifest": 1})
    assert not (project / "site").exists()


def test_drift_is_an_error_only_past_the_threshold(project, deploy):
    project.routes(*pages("en de", 20))
    server = deploy()
    project.routes(*pages("en", 18), *pages("de", 20))
    verdict = server.audit()
    assert (verdict["ok"], found(verdict, "drifted")) == (True, {"locale en": "note"})
    project.routes(*pages("en", 18), *pages("de", 22, start=1))
    assert found(server.audit(), "drifted") == {"locale de": "error", "locale en": "note"}
    project.doit("--continue", "audit", "--all", "--via", server.origin, "report", code=1).says(
        "1 error, 2 notes",
        f"locale de: 3 of 22 URLs (13.6%). Not deployed: {ORIGIN}/de/p20, {ORIGIN}/de/p21. "
        f"Not in the source: {ORIGIN}/de/p0",
    )
    assert (project / ".pagedeck/report.html").read_text().count("differ from the source") == 2
    project.set({"check.maxDrift": 0.5})
    assert server.audit()["ok"]
    project.set({"check.fail": ["drifted"]})
    assert set(found(server.audit(), "drifted").values()) == {"error"}
    project.set({"check.fail": None, "check.ignore": ["drifted"]})
    assert server.audit()["summary"].endswith("0 errors, 1 note, 2 ignored.")


def test_a_section_drifts_within_a_locale_that_does_not(project, deploy):
    project.set({"build.sitemap.sections": {"shop": "/shop/"}})
    usual = [*pages("en de", 200), "en /shop/a"]
    project.routes(*usual)
    server = deploy()
    project.routes(*usual, "en /shop/b", "en /jobs/a", *(f"en /blog/{at}" for at in range(10)))
    assert found(server.audit(), "drifted") == {
        "section /blog/": "error",
        "section shop": "error",
        "locale en": "note",
    }


def test_a_locale_that_was_never_deployed_or_is_no_longer_declared(project, deploy):
    project.routes("en /a", "de /a")
    server = deploy()
    project.configure(["en", "fr"]).routes("en /a", "fr /a")
    assert found(server.audit(), "drifted") == {"locale fr": "error", "the site": "error"}


def test_what_is_unread_or_another_teams_is_not_drift(project, deploy):
    project.set({"build.sitemap.external": [f"{ORIGIN}/blog.xml"]}).routes("en /a", "de /b")
    server = deploy()
    server.planted["/blog.xml"] = answer(200, urlset("/en/blog/post").encode())
    assert server.audit()["counts"] == {"no-manifest": 1}
    server.planted[CHILD] = answer(404)
    assert server.audit()["counts"] == {"missing": 1, "no-manifest": 1}


def test_without_the_built_pages_it_says_so(project, deploy):
    project.configure(routes=None, robots={}).html("en/index.html", "de/index.html")
    verdict = deploy().audit()
    assert (verdict["ok"], verdict["counts"]) == (True, {"no-source": 1, "no-manifest": 1})


@pytest.mark.parametrize(
    ("limit", "groups"),
    [
        (None, []),
        (60, []),
        (30, ["locale de", "section news"]),
        ({"news": 30, "shop": 1}, ["section news"]),
        ({"news": 60, "/blog": 3}, ["section /blog/"]),
    ],
)
def test_not_updated(project, deploy, limit, groups):
    sitemap = {"lastmod": "declared", "sections": {"news": "/news/", "shop": "/shop/"}}
    project.configure(sitemap=sitemap).set({"check.maxAgeDays": limit})
    rows = [f"en /news/a {days_ago(40)}", f"de /news/a {days_ago(50)}", "en /shop/a "]
    project.routes(*rows, f"en /blog/a {days_ago(5)}T00:00:00Z", columns=DATED)
    server = deploy()
    # The deployed dates count, and not the source's.
    project.routes(*rows, f"en /blog/a {days_ago(0)}", columns=DATED)
    assert found(server.audit(), "not-updated") == dict.fromkeys(groups, "error")


def test_an_age_limit_that_watches_nothing_is_noted(project, deploy):
    project.configure(sitemap={"lastmod": "declared"}).set({"check.maxAgeDays": {"/blgo/": 2}})
    project.routes(f"en /blog/a {days_ago(5)}", "de /a ", columns=DATED)
    assert found(deploy().audit(), "unused-pattern") == {"config/pagedeck.toml": "note"}


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("maxDrift", 10, "is not a share"),
        ("maxAgeDays", "30", "is not a number of days"),
        ("maxAgeDays", {"/blog/": 0}, "is not a number of days"),
        ("maxAgeDays", {"blog": 3}, 'a folder such as "/blog/"'),
    ],
)
def test_bad_thresholds(project, key, value, message):
    with pytest.raises(InputError, match=f"check.{key}") as refusal:
        project.set({f"check.{key}": value}).site()
    assert message in str(refusal.value)


def test_the_manuals_config_and_workflow(project, deploy):
    settings = tomllib.loads(block("docs/audit.md", "toml"))
    project.configure(sitemap=settings["build"]["sitemap"]).set({"check": settings["check"]})
    project.routes("en /a/", "de /a/").html("en/a/index.html")
    server = deploy()
    lines = block("docs/audit.md", "yaml").splitlines()
    audit, summary = [line.partition("run: ")[2] for line in lines if "audit.json" in line]
    project.run("bash", "-c", audit.replace(">", f"--via {server.origin} >"), env=PATH, code=1)
    project.run("bash", "-ec", summary, env={"GITHUB_STEP_SUMMARY": "summary.md"})
    assert '"errorRate": 0.5' in (project / "summary.md").read_text()
