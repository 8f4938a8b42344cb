"""The law for pages from HTML: after any edits, renames and links, a build equals a first one."""

import os
import random
import shutil

import pytest

from harness import NOINDEX, ORIGIN, Twin, alternates, canonical, page, seeds

FOLDERS = ["", "de/", "v2/", "latest/", "de/v2/", "example.fr/"]
NAMES = ["index.html", "a.html", "b.html", "c/index.html"]
STEPS = 20


def url_of(name):
    is_french = name.startswith("example.fr/")
    return (f"https://{name}" if is_french else f"{ORIGIN}/{name}").removesuffix("index.html")


class History:
    def __init__(self, project, seed):
        locales = {"en": {"prefix": ""}, "de": {}, "fr": {"domain": "example.fr"}}
        self.project = project.configure(locales, {"maxUrls": 4}, routes=None, xDefault="en")
        self.site, self.random, self.built = project / "site", random.Random(seed), {}
        # These stay, so that no locale fails for having nothing but copies.
        project.html(
            *(f"{top}keep{n}.html" for top in ("", "de/", "example.fr/") for n in range(3))
        )
        project.html("v2/a.html")
        for _ in range(8):
            self.write()

    def play(self):
        edits = [self.write, self.translate, self.remove, self.rename, self.link, self.relink]
        for _ in range(STEPS):
            self.verify()
            self.random.choice([*edits, self.relink, self.rename_folder])()

    def free_name(self):
        """Return a name with nothing at it, whose folder exists."""
        name = self.random.choice(FOLDERS) + self.random.choice(NAMES)
        if (top := self.site / name.split("/")[0]).is_symlink() and not top.exists():
            top.unlink()
        (self.site / name).parent.mkdir(parents=True, exist_ok=True)
        (self.site / name).unlink(missing_ok=True)
        return name

    def some_file(self):
        names = [folder + name for folder in FOLDERS for name in NAMES]
        return self.random.choice([n for n in names if (self.site / n).exists()] or [None])

    def write(self):
        name = self.free_name()
        heads = ["", "", NOINDEX, canonical(url_of(name)), canonical(url_of(f"latest/{name}"))]
        self.project.html({name: page(self.random.choice(heads))})

    def translate(self):
        names = self.free_name(), self.free_name()
        links = alternates(en=url_of(names[0]), de=url_of(names[1]))
        self.project.html(dict.fromkeys(names, page(links)))

    def remove(self):
        if name := self.some_file():
            (self.site / name).unlink()

    def rename(self):
        new = self.free_name()
        if old := self.some_file():
            (self.site / old).rename(self.site / new)

    def rename_folder(self):
        """The files in a folder that is renamed keep all of their times."""
        old, new = (self.site / top / "c" for top in self.random.sample(FOLDERS[:3], 2))
        if old.is_dir() and new.parent.is_dir() and not new.exists():
            old.rename(new)

    def link(self):
        new = self.site / self.free_name()
        if old := self.some_file():
            new.symlink_to(os.path.relpath(self.site / old, new.parent.resolve()))

    def relink(self):
        """Make `latest` a link to `v2`, or else a folder of links to the same files."""
        latest = self.site / "latest"
        if latest.exists() and not latest.is_symlink():
            shutil.rmtree(latest)
            latest.symlink_to("v2")
            return
        latest.unlink(missing_ok=True)
        for file in (self.site / "v2").rglob("*.html"):
            link = latest / file.relative_to(self.site / "v2")
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(os.path.relpath(file, link.parent))

    def verify(self):
        ran = self.project.build("shrink=yes").ran
        twin = Twin(self.project.root.with_name("twin"))
        ours = shutil.ignore_patterns("*.xml", ".pagedeck")
        shutil.copytree(self.project.root, twin.root, True, ours, dirs_exist_ok=True)
        twin.build()
        files, first = (
            {name: data for name, data in each.files().items() if name.endswith(".xml")}
            for each in (self.project, twin)
        )
        shutil.rmtree(twin.root)
        assert files == first, "the law is broken"
        built = {c: {n: files[n] for n in files if f"-{c}." in n} for c in ("en", "de", "fr")}
        assert ran == {code for code in built if built[code] != self.built.get(code)}
        self.built = built


@pytest.mark.parametrize("seed", seeds(4))
def test_random_history(project, seed):
    History(project, seed).play()


def test_a_folder_of_links_that_becomes_a_link_to_the_folder(project):
    history = History(project, 0)
    shutil.rmtree(project / "site/latest", ignore_errors=True)
    project.html("v2/a.html")
    for is_listed in (True, False):
        history.relink()
        history.verify()
        assert ("/latest/a.html" in project.paths()) == is_listed


def test_a_tree_that_takes_anothers_folder(project):
    locales = {code: {"domain": f"example.{code}", "dir": code} for code in ("de", "fr")}
    project.configure(locales, routes=None).write("de/docs/a.html", page())
    project.build()
    (project / "de/docs").rename(project / "fr/docs")
    assert project.build().ran == {"de", "fr"}
