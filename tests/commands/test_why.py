"""`pagedeck-tasks why`."""

import pytest

from harness import NOINDEX, ORIGIN, canonical, page


@pytest.mark.parametrize(
    ("url", "answers"),
    [
        (
            "https://example.de/preise/",
            [
                "Now: the URL is in site/example.de/",
                "is listed",
                "site/example.de/sitemap-de.xml\n",
                "/fr/tarifs/",
            ],
        ),
        ("/fr/care/", ["fallback copy from en", "config/routes.csv, line 4"]),
        (f"{ORIGIN}/care", ["en has no such page", f"but this is: {ORIGIN}/care/"]),
        (f"{ORIGIN}/plans-b/", ["not listed: it is an experiment arm"]),
        (f"{ORIGIN}/fr/404.html", ["a fallback copy of a page that is a not-found page in en"]),
        ("https://example.org/?a=b", ["not listed: the site is at https://example.com/"]),
    ],
)
def test_why_with_a_table(example, url, answers):
    example.build()
    example.tool("why", url).says(*answers)


@pytest.mark.parametrize(
    ("url", "answers"),
    [
        (
            "/café/index.html",
            [f"is listed as {ORIGIN}/caf%C3%A9/", "after the next `doit sitemap`"],
        ),
        ("/de/x.html", ["it is marked noindex", "site/de/x.html"]),
        ("/print.html", ["canonical names another page", f"leads to: {ORIGIN}/caf%C3%A9/"]),
        ("/drafts/a.html", ["excluded by build.exclude"]),
    ],
)
def test_why_with_html(built_site, url, answers):
    built_site.set({"build.exclude": ["drafts"]}).html("café/index.html", "drafts/a.html")
    built_site.html({"de/x.html": page(NOINDEX), "print.html": page(canonical("café/"))})
    built_site.tool("why", url).says(*answers)


def test_why_uses_the_dodo_files_function_and_names_the_shard(project):
    project.configure(["en"], {"maxUrls": 5})
    project.dodo(arguments=", routes=lambda: ({'locale': 'en', 'path': n} for n in range(20))")
    project.build()
    (shard,) = (name for name in project.children() if f"{ORIGIN}/7" in project.locs(name))
    project.tool("why", f"{ORIGIN}/7").says(f"site/{shard}\n")


def test_why_refuses(project):
    project.tool("why", "about", code=3).says("Give a full URL")
    project.set({"build.orign": "x"}).tool("why", "/", code=3).says("Did you mean 'origin'")
    (project / "dodo.py").unlink()
    project.tool("why", "/", code=3).says("dodo.py: is not in this folder")


@pytest.mark.parametrize("path", ["/old", "/old/", "/old?a=b", "/old.html"])
def test_a_rule_applies_to_every_spelling_of_its_path(project, path):
    project.configure(["en"], routing={"redirects": [{"from": "/old", "to": "/new"}]})
    project.routes("en /new").tool("why", path).says("a redirect source", f"leads to: {ORIGIN}/new")
