"""Route tables of real sites."""

import csv
from urllib.parse import unquote

from usp.tree import sitemap_tree_for_homepage

from harness import assert_valid, data, serving


def load(project, name):
    """Use a real table, and give its rows."""
    text = data(f"routes/{name}").read_text(encoding="utf-8")
    project.write("config/routes.csv", text)
    return {tuple(row) for row in csv.reader(text.splitlines()[1:])}


def test_tldr_is_valid_and_an_independent_reader_agrees(project):
    rows = load(project, "tldr.csv")
    with serving(project / "site") as origin:
        project.configure({code for code, _ in rows}, origin=origin, xDefault="en").build()
        found = sitemap_tree_for_homepage(origin, use_robots=False).all_pages()
        read = {page.url: dict(page.alternates or ()) for page in found}
    assert len(read) == len(rows) == 38_404
    assert read == project.entries()
    assert {unquote(url) for url in read} == {
        f"{origin}/{code}{'/common/' if path == '/common/.' else path}" for code, path in rows
    }
    assert_valid(project, project.files())


def test_a_week_of_tldr_runs_the_locales_whose_bytes_change(project):
    old = load(project, "tldr-week-before.csv")
    codes = {code for code, _ in old}
    project.configure(codes, xDefault="en").build()
    before = project.files()
    new = load(project, "tldr.csv")
    explained = project.info("de").out
    ran = project.build().ran
    after = project.files()
    assert ran == {c for c in codes if before[f"sitemap-{c}.xml"] != after[f"sitemap-{c}.xml"]}
    assert "de" in ran < codes
    causes = [(code, path) for code, path in new - old if ("de", path) in new]
    assert causes
    for text in (explained, project.info("de").out):
        assert all(f"added in locale {code}: {path}" in text for code, path in causes)
    project.assert_as_first_build()


def test_astro_docs_with_every_gap_filled(project):
    rows = load(project, "astro-docs.csv")
    locales = {code: {"fallback": "en"} for code, _ in rows} | {"en": {}}
    project.configure(locales).build()
    english = {path for code, path in rows if code == "en"}
    expected = rows | {(code, path) for code in locales for path in english}
    assert project.paths() == sorted(f"/{code}{path}" for code, path in expected)
    assert_valid(project, project.files())
