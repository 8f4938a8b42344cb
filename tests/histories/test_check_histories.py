"""The gate's verdict always equals that of a first check, and it parses only what has changed."""

import random
import re
import shutil

import pytest

from harness import NOINDEX, ORIGIN, Twin, alternates, page, pages, seeds
from servers import audit_any

CODES = ("en", "de", "fr")
BETWEEN_FILES = ("repeated", "not-returned", "unlisted-link", "no-self-link")


class History:
    def __init__(self, project, seed):
        self.project, self.pick = project, random.Random(seed).choice
        self.rows = {(code, f"/{name}.html") for code in CODES for name in "abc"}
        self.has_pages = seed % 2 == 0
        project.configure(CODES, {"maxUrls": 2}, xDefault="en", exclude=["/extra.html"])
        self.build()

    def step(self):
        edits = [self.drop_entry, self.repeat_entry, self.drop_link, self.bend_link, self.cut]
        others = [self.robots, self.page, self.document, self.damage_state, self.ignore]
        self.pick([self.pick(edits), self.pick(others), self.build])()

    def build(self):
        self.rows ^= {(self.pick(CODES), self.pick(["/b.html", "/d.html", "/e.pdf"]))}
        self.project.routes(*sorted(self.rows)).build("shrink=yes")
        if self.has_pages:
            self.project.html(*(code + path for code, path in self.rows if ".html" in path))

    def edit(self, pattern, replacement):
        file = self.pick(sorted((self.project / "site").glob("sitemap-*")))
        text = file.read_text()
        if found := list(re.finditer(pattern, text, re.DOTALL)):
            match = self.pick(found)
            file.write_text(text[: match.start()] + match.expand(replacement) + text[match.end() :])

    def drop_entry(self):
        self.edit("<url>.*?</url>", "")

    def repeat_entry(self):
        self.edit("<url>", f"<url><loc>{ORIGIN}/en/a.html</loc></url><url>")

    def drop_link(self):
        self.edit("<xhtml:link.*?>", "")

    def bend_link(self):
        self.edit(r'\w\.html"', 'c.html"')

    def cut(self):
        self.edit("</urlset>", "")

    def robots(self):
        self.project.write("site/robots.txt", f"User-agent: *\nDisallow: /{self.pick(CODES)}/a")

    def page(self):
        head = self.pick([NOINDEX, alternates(en="/en/a.html", de="/de/b.html"), ""])
        name = self.pick(["en/a.html", "de/new.html", "en/extra.html"])
        self.project.html({name: page(head)} if self.has_pages else {})

    def document(self):
        file = self.project / f"site/{self.pick(CODES)}/e.pdf"
        file.unlink() if file.exists() else self.project.write(file, "")

    def damage_state(self):
        self.pick(sorted((self.project / ".pagedeck").glob("[chl][ai][cs]*/*"))).write_text("?")

    def ignore(self):
        self.project.set({"check.ignore": self.pick([None, ["stale"], ["not-returned"]])})

    def first_check(self):
        twin = Twin(self.project.root.with_name("twin"))
        memos = shutil.ignore_patterns("cache", "listed", "hashed")
        shutil.copytree(self.project.root, twin.root, ignore=memos, dirs_exist_ok=True)
        try:
            return twin.findings()
        finally:
            shutil.rmtree(twin.root)


@pytest.mark.parametrize("seed", seeds(4))
def test_random_history(project, servers, seed):
    history, server = History(project, seed), servers(project / "site")
    auditor = Twin(project.root.with_name("auditor"))
    for _ in range(16):
        history.step()
        verdict = project.findings()
        assert verdict == history.first_check()
        # An audit holds every entry in memory, and so takes no short cut between files.
        audited = audit_any(auditor, server, ORIGIN)["counts"]
        for kind in set(BETWEEN_FILES) - set(project.config.get("check", {}).get("ignore") or ()):
            assert verdict["counts"].get(kind) == audited.get(kind)


TRACE = """
import sys
from pagedeck_tasks.check import summaries
from pagedeck_tasks.read import parser
from pagedeck_tasks.sources.html import scan
def traced(function, is_counted):
    def wrapper(*arguments):
        print("PARSED" * is_counted(*arguments), file=sys.stderr)
        return function(*arguments)
    return wrapper
parser.Parser.parse = traced(parser.Parser.parse, lambda _, data: b"<urlset" in data)
summaries.columns_of = traced(summaries.columns_of, lambda _: True)
scan.read_tags = traced(scan.read_tags, lambda *_: True)
"""


def test_a_file_that_was_checked_is_not_parsed_again(project):
    project.configure(sitemap={"maxUrls": 20}).routes(*pages("en de", 60)).dodo(TRACE)
    assert project.doit().err.count("PARSED") == len(project.children()) > 20
    for name, content in project.files().items():
        project.write(f"site/{name}", content)
    assert "PARSED" not in project.doit().says("Checked 120 URLs").err
    project.routes(*pages("en de", 61))
    assert project.doit().says("Checked 122 URLs").err.count("PARSED") == 2


def test_a_page_with_its_old_bytes_is_not_parsed_again(built_site):
    built_site.dodo(TRACE)
    assert built_site.html("a.html", "de/a.html").build().err.count("PARSED") == 2
    assert "PARSED" not in built_site.html("a.html", "de/a.html").build().err
    assert built_site.html("a.html", {"de/a.html": page(NOINDEX)}).build().err.count("PARSED") == 1


def test_the_gate_parses_nothing_after_a_generator_wrote_the_same_pages(built_site):
    text = page(alternates(en=f"{ORIGIN}/a.html", de=f"{ORIGIN}/de/a.html"))
    linked = dict.fromkeys(["a.html", "de/a.html"], text)
    built_site.dodo(TRACE)
    assert "PARSED" in built_site.html(linked).doit().err
    assert "PARSED" not in built_site.html(linked).doit().says("Checked 2 URLs").err
    built_site.html({"a.html": page(NOINDEX)})
    assert "noindex" in built_site.findings()["counts"]


@pytest.mark.fresh_process
def test_a_bug_in_the_writer_is_caught_by_the_run_that_writes_it(project):
    project.routes(*pages("en de", 3)).doit()
    project.dodo("from pagedeck_tasks.plan import xml; xml.LINK_END = 'x\"/>\\n'")
    assert (
        "unlisted-link" in project.routes(*pages("en de", 4)).findings("sitemap", "check")["counts"]
    )


def test_files_that_are_worth_several_processes(project):
    project.routes(*pages("en de", 45_000)).doit().says("Checked 90,000 URLs in 2 sitemaps: 0 err")
    file = project / "site/sitemap-de.xml"
    file.write_text(file.read_text().replace(f"<loc>{ORIGIN}/de/p7<", f"<loc>{ORIGIN}/de/p8<"))
    shutil.rmtree(project / ".pagedeck/cache")
    counts = project.findings("-n", "2", "check")["counts"]

    assert counts == dict.fromkeys(("stale", *BETWEEN_FILES), 1) | {"unlisted-link": 2}
