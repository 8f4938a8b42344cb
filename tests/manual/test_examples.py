"""The manual's examples run, and say what the product does."""

import doctest
import re
import shutil
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing

import pytest

from pagedeck_tasks.protocol.kinds import Kind

from examples import PATH, block, blocks, text_of
from generators import django, hugo
from harness import ORIGIN, REPO, page, serving

pytestmark = pytest.mark.fresh_process


def database(project):
    with closing(sqlite3.connect(project / "site.db")) as db, db:
        db.execute("create table pages (locale, path, article, updated, published)")
        rows = [
            ("en", "/a", 1, "2020-01-02", 1),
            ("de", "/b", 1, None, 1),
            ("de", "/c", 2, None, 0),
        ]
        db.executemany("insert into pages values (?, ?, ?, ?, ?)", rows)


RECIPES = {
    "Hugo": (hugo, 10),
    "Other generators": (lambda project: project.write("dist/index.html", page(lang="en")), 1),
    "A database": (database, 2),
    "Django": (django, 8),
    "Python templates": (lambda project: None, 2),
}


@pytest.mark.parametrize("title", re.findall("^## (.*)", text_of("docs/recipes.md"), re.MULTILINE))
def test_recipe(project, title):
    follow_recipe(project, title)


def test_the_hugo_recipe_keeps_the_old_sitemaps_dates(project):
    def with_a_date(project):
        hugo(project)
        project.write("content/about.md", "---\ntitle: About\nlastmod: 2021-03-04\n---\nText")

    follow_recipe(project, "Hugo", with_a_date)
    assert "/about/</loc>\n<lastmod>2021-03-04" in (project / "public/sitemap-en.xml").read_text()


SERVE_DJANGO = """
import os, sys
from wsgiref.simple_server import make_server
from django.core.wsgi import get_wsgi_application
os.environ["DJANGO_SETTINGS_MODULE"] = "mysite.settings"
application = get_wsgi_application()
def with_files(environ, respond):
    if os.path.isfile(file := "public" + environ["PATH_INFO"]):
        respond("200 OK", [])
        return [open(file, "rb").read()]
    return application(environ, respond)
server = make_server("127.0.0.1", 0, with_files)
print(server.server_port, flush=True)
server.serve_forever()
"""


def test_every_url_of_the_django_recipe_answers(project):
    follow_recipe(project, "Django")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with project.start(sys.executable, "-c", SERVE_DJANGO, **pipes) as server:
        try:
            via = f"http://127.0.0.1:{int(server.stdout.readline())}"
            verdict = project.findings("audit", "--url", ORIGIN, "--via", via, "--pages", "all")
        finally:
            server.terminate()
    assert verdict["pages"] == {"wanted": 8, "fetched": 8, "errorRate": 0, "redirectRate": 0}
    german = project.files("public")["sitemap-de.xml"].decode()
    assert f'hreflang="en" href="{ORIGIN}/products/green-tea/"' in german
    assert f"<loc>{ORIGIN}/de/produkte/gr%C3%BCner-tee/</loc>" in german


def follow_recipe(project, title, prepare=None):
    usual, urls = RECIPES[title]
    if title == "Other generators":
        shutil.rmtree(project.root)
    (prepare or usual)(project)
    if title == "Hugo":  # as the recipe says to, where the config has such a list
        config = (project / "hugo.toml").read_text()
        project.write("hugo.toml", config.replace("disableKinds", "# disableKinds"))
        urls += 6  # the taxonomies' own pages
    recipe = text_of("docs/recipes.md").split(f"## {title}\n")[1].split("\n## ")[0]
    for file, language, code in blocks(recipe):
        if language == "sh":
            result = project.run("bash", "-ec", code, env=PATH)
        else:
            project.write(file, code)
    result.says(f"Checked {urls} URL", "0 errors")


def test_the_readmes_transcript(example):
    def unordered(text):  # doit keeps file_dep in a set
        return sorted(line.rstrip() for line in text.splitlines())

    example.build()
    for step in block("README.md", "console").split("$ ")[1:]:
        command, _, shown = step.partition("\n")
        printed = example.run("bash", "-c", command, env=PATH, code=None).out
        assert unordered(printed) == unordered(shown)


def test_the_readmes_init_needs_no_answer(project):
    shutil.rmtree(project.root)
    project.write("public/index.html", page(lang="en"))
    project.run("bash", "-ec", block("README.md", "sh"), env=PATH).says("Checked 1 URL")


def test_the_tutorial(project):
    shutil.rmtree(project.root), project.root.mkdir()
    printed = [
        project.run("bash", "-ec", code, env=PATH)
        for *_, code in blocks(text_of("docs/tutorial.md"))
    ]
    printed[2].says("Checked 3 URLs in 2 sitemaps: 0 errors, 0 notes")
    assert printed[3].says("Now: the URL is in no sitemap", "1 page added in locale de").ran == {
        "en",
        "de",
    }


def test_site(example, monkeypatch):
    monkeypatch.chdir(example.root)
    examples = doctest.DocTestParser().get_doctest(
        block("docs/commands.md", "pycon"), {}, "", "", 0
    )
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert (failed, attempted) == (0, 6)


def test_config_table_and_stamps(project):
    project.write("config/pagedeck.toml", block("docs/config.md", "toml"))
    project.write(
        "config/routes.csv", block("docs/routes.md", "csv", 1) + "en,/404,,\nen,/guides/a,,\n"
    )
    project.doit()
    assert project.paths() == ["/en/prices", "/fr/prices"]
    project.configure(["en"], {"lastmod": "content"}).write(
        "config/lastmod.toml", block("docs/stamp.md", "toml")
    )
    project.routes("en /prices c", columns="locale,path,digest").build()
    assert b"<lastmod>2026-01-02T03:04:05Z" in project.files()["sitemap-en.xml"]


def test_media(project):
    config = project.configure(sitemap=None) / "config/pagedeck.toml"
    config.write_text(config.read_text() + block("docs/media.md", "toml"))
    project.write("config/routes.csv", block("docs/media.md", "csv"))
    project.doit(env={"SOURCE_DATE_EPOCH": "1750000000"})
    assert project.files()["sitemap-en.xml"].count(b"<image:loc>") == 2
    assert b"Basil is back" in project.files()["news-sitemap-en.xml"]


def test_output_and_robots(example):
    with open(example / "config/pagedeck.toml", "a") as config:
        config.write(block("docs/html.md", "toml"))
    example.build()
    assert example.files()["robots.txt"].decode() == block("docs/html.md", "text")
    start, entry = block("docs/output.md", "xml").split("<url>")
    written = example.files()["example.de/sitemap-de.xml"].decode()
    assert written.startswith(start)
    assert written.endswith(entry)


def test_audit(example):
    example.build()
    with serving(example / "site/example.de") as origin:
        command = block("docs/audit.md", "sh", 1)
        assert "--via http://127.0.0.1:8000" in command
        result = example.run(
            "bash", "-c", command.replace("http://127.0.0.1:8000", origin), env=PATH
        )
    result.says("Complete audit", "2 pages fetched")


def test_every_kind_of_finding_is_in_the_manual():
    manual = text_of("docs/check.md") + text_of("docs/audit.md")
    assert [kind.value for kind in Kind if f"`{kind}`" not in manual] == []


@pytest.mark.parametrize("doc", [REPO / "README.md", *REPO.glob("docs/*.md")], ids=lambda p: p.name)
def test_links_lead_somewhere(doc):
    for target, anchor in re.findall(r"\]\(([\w./]*)(?:#([\w-]+))?\)", doc.read_text("utf-8")):
        path = doc.parent / target if target else doc
        assert path.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_diagram_of_layers_is_the_contract_that_ci_checks():
    contract = tomllib.loads(text_of("pyproject.toml"))["tool"]["importlinter"]["contracts"][0]
    drawn = [line.split("  ")[0] for line in block("docs/design.md", "text").splitlines()]
    assert drawn == contract["layers"]
