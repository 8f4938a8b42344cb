"""Routing rules, patterns and robots lines find the pages that people mean."""

import random

import pytest
from pathspec import GitIgnoreSpec

from pagedeck_tasks import Site
from pagedeck_tasks.base.patterns import Patterns

from harness import ORIGIN

PATHS = ["/", "/gone/", "/guide", "/map", "/map?z=1"]
EVERYTHING = {f"/{code}{path}" for code in ("en", "de") for path in PATHS}


def redirect(source, target="/elsewhere", **more):
    return {"build.routing.redirects": [{"from": source, "to": target, **more}]}


def both(*paths):
    return {f"/{code}{path}" for code in ("en", "de") for path in paths}


@pytest.mark.parametrize("fallback", [None, "en"])
@pytest.mark.parametrize(
    ("settings", "left_out"),
    [
        (redirect("/gone"), both("/gone/")),
        (redirect("/guide/"), both("/guide")),
        (redirect("/de/gone"), {"/de/gone/"}),
        (redirect("/de/gone", locale="de"), {"/de/gone/"}),
        (redirect("/map"), both("/map", "/map?z=1")),
        (redirect("/map?z=1"), both("/map?z=1")),
        (redirect("/map", "/map?z=1"), both("/map")),
        (redirect("/gone", "/gone/"), set()),
        (redirect("/de/gone", "/de/gone/"), set()),
        (redirect("/", "/en/"), set()),
        (redirect("/gone/*"), both("/gone/")),
        (redirect("/map/*"), both("/map", "/map?z=1")),
        (redirect("/g*"), both("/gone/", "/guide")),
        (redirect("/g*", "/guide"), both("/gone/")),
        (redirect("/g*", "/go*"), both("/guide")),
        (redirect("/de/g*"), {"/de/gone/", "/de/guide"}),
        (redirect("/de/*", "/en/*"), {f"/de{path}" for path in PATHS}),
        (redirect("/*", "/en/*"), set()),
        ({"build.routing.notFound": [{"locale": "de", "path": "/de/gone"}]}, {"/de/gone/"}),
        ({"build.exclude": ["/guide/"]}, both("/guide")),
        ({"build.exclude": ["/de/guide/"]}, {"/de/guide"}),
        ({"build.exclude": ["/g*", "!/de/guide/"]}, both("/gone/") | {"/en/guide"}),
        ({"build.exclude": ["/de/"]}, {f"/de{path}" for path in PATHS}),
        (
            {"build.robots": {"disallow": ["/de/g", "/*?"], "allow": ["/de/gone/$"]}},
            {"/de/guide"} | both("/map?z=1"),
        ),
    ],
)
def test_what_a_rule_leaves_out(project, settings, left_out, fallback):
    rows = (f"{code} {path}" for code in ["en"] + ["de"] * (not fallback) for path in PATHS)
    project.set(settings | {"locales.de.fallback": fallback}).routes(*rows)
    assert EVERYTHING - project.listed().keys() == left_out


@pytest.mark.parametrize("fallback", [None, "en"])
def test_the_build_and_the_gate_follow_each_kind_of_rule(project, fallback):
    rows = (f"{code} {path}" for code in ["en"] + ["de"] * (not fallback) for path in PATHS)
    project.set(redirect("/map", "/map?z=1") | {"locales.de.fallback": fallback})
    project.set({"build.routing.notFound": [{"locale": "de", "path": "/de/gone"}]})
    project.set({"build.exclude": ["/de/guide/"], "build.robots": {"disallow": ["/en/gone"]}})
    project.routes(*rows).doit()
    assert EVERYTHING - set(project.paths()) == both("/map", "/gone/") | {"/de/guide"}


@pytest.mark.parametrize(
    ("rule", "slash", "old", "new"),
    [
        (("/guides/*", "/tutorials/*"), None, "/de/guides/a/b", "/de/tutorials/a/b"),
        (("/guides/*", "/tutorials/*"), "always", "/en/guides/a/", "/en/tutorials/a/"),
        (("/guides/*", "/tutorials/:splat"), "never", "/en/guides", "/en/tutorials"),
        (("/de/guides/*", "/de/hilfe/*"), None, "/de/guides/a", "/de/hilfe/a"),
        (("/de/guides/*", "/de/hilfe/*"), None, "/en/guides/a", None),
        (("/guides/*", "/*"), None, "/en/guides/a", "/en/a"),
        (("/guides/*", f"{ORIGIN}/x/*"), None, "/en/guides/a", "/x/a"),
        (("/docs/*", "/docs/v2/*"), None, "/en/docs/a", "/en/docs/v2/a"),
        (("/docs/*", "/docs/v2/*"), None, "/en/docs/v2/a", None),
        (("/*.php", "/*/"), None, "/en/a/b.php", "/en/a/b/"),
    ],
)
def test_a_wildcard_redirects_addresses_that_have_no_page(project, rule, slash, old, new):
    site = (
        project.set(redirect(*rule) | {"build.trailingSlash": slash}).routes("en /", "de /").site()
    )
    assert site.redirect(ORIGIN + old) == (new and ORIGIN + new)
    assert bool(site.page_at(ORIGIN + old).omission) == bool(new)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (("/*/a/*", "/b"), "from: '/*/a/*' is not a pattern that can be used"),
        (("/a", "/b/*"), "to: '/b/*' has a `*`, and `from` has none"),
    ],
)
def test_a_wildcard_that_cannot_work_is_refused(project, rule, message):
    project.set(redirect(*rule)).refusal().says(message)


def test_an_arm_must_be_a_page_in_some_spelling(project):
    experiment = {"locale": "de", "path": "/de/plans", "arms": ["/de/plans-b"]}
    project.set({"build.routing.experiments": [experiment]}).routes("en /", "de /plans/")
    assert project.faults().says("arms: '/de/plans-b' is not a page of de").failed == {"de"}
    site = Site.load(project.routes("de /plans/", "de /plans-b/") / "config/pagedeck.toml")
    assert site.links("de", "/plans-b/") == site.links("de", "/plans/")


def test_a_pattern_that_matches_nothing_is_a_note(project):
    project.set({"build.exclude": ["/a", "/de/a", "/darfts/"]}).routes("en /a", "en /b", "de /b")
    for task in (["sitemap", "check"], ["check"]):
        found = project.findings(*task, code=0)["findings"]
        assert [(each["kind"], each["detail"]) for each in found] == [
            ("unused-pattern", "'/de/a' in build.exclude"),
            ("unused-pattern", "'/darfts/' in build.exclude"),
        ]


def test_filing_the_patterns_changes_no_answer():
    chance, matched = random.Random(1), 0
    words = ["a", "ab", "abc", "b.pdf", "c"]
    pieces = [*words, "*", "**", "a*", "*.pdf", "a?", "[ab]c", "*b*"]
    for _ in range(300):
        lines = [
            chance.choice(["", "/", "!", "!/"])
            + "/".join(chance.choices(pieces, k=chance.randint(1, 3)))
            + chance.choice(["", "/"])
            for _ in range(3)
        ]
        ours, plain = Patterns(lines), GitIgnoreSpec.from_lines(lines)
        for _ in range(10):
            path = "/" + "/".join(chance.choices(words, k=chance.randint(1, 3)))
            results = [plain.check_file(form) for form in (path, f"{path}/")]
            last = max(results, key=lambda each: -1 if each.index is None else each.index)
            assert ours.matches(path) == bool(last.include), (lines, path)
            matched += ours.matches(path)
    assert matched > 300
