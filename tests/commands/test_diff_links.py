"""`diff` names the links that changed."""

import shutil

from pagedeck_tasks.state.delta import changed_links
from pagedeck_tasks.state.model import Entry

from harness import ORIGIN


def test_links_that_were_added_removed_and_changed(project):
    project.configure(["en", "de", "fr", "it"])
    project.routes("en /a k", "de /a k", "fr /a k", columns="locale,path,key").build()
    shutil.copytree(project / "site", project / "old")
    project.routes("en /a k", "de /b k", "it /a k", columns="locale,path,key").build()
    links = [
        {"hreflang": "de", "old": f"{ORIGIN}/de/a", "new": f"{ORIGIN}/de/b"},
        {"hreflang": "fr", "old": f"{ORIGIN}/fr/a", "new": None},
        {"hreflang": "it", "old": None, "new": f"{ORIGIN}/it/a"},
    ]
    diff = project.findings("diff", "--against", "old")
    assert diff["relinked"] == [{"url": f"{ORIGIN}/en/a", "links": links}]
    for options in ([], ["--markdown"]):
        project.tool("diff", "old", "site", *options).says(
            f"de changed: {ORIGIN}/de/a -> {ORIGIN}/de/b, fr removed: {ORIGIN}/fr/a, it added: "
        )


def test_a_tag_that_is_repeated():
    old, new = Entry(links="de /a\nde /b"), Entry(links="de /b")
    assert changed_links(old, new) == [("de", "/a", None)]
