"""Random histories of a site with several tags, shared prefixes, and both rows and built pages."""

import os
import random
import shutil
from dataclasses import dataclass

import pytest

from harness import NOINDEX, ORIGIN, Project, page

TAGS = {"de": [["de"], ["de-DE", "de-AT"]], "en": [["en"]], "ch": [["de-CH"], ["x-default"]]}
SEEDS = range(int(os.environ.get("PAGEDECK_SEEDS", 4)))
STEPS = 20


@dataclass
class Version:
    slug: str
    sources: tuple
    noindex_in: str = ""


class History:
    def __init__(self, project, seed):
        self.project, self.random, self.built = project, random.Random(seed), {}
        self.tags = {code: self.random.choice(options) for code, options in TAGS.items()}
        self.shared, self.default = seed % 2 == 0, None
        self.versions = {("home", code): Version("home", ("file",)) for code in TAGS}
        for _ in range(8):
            self.put()

    def play(self):
        for _ in range(STEPS):
            self.verify()
            self.random.choice([self.put, self.put, self.remove, self.retag, self.share])()

    def put(self):
        key, code = self.random.choice("abcd"), self.random.choice(list(TAGS))
        sources = self.random.choice([("row",), ("file",), ("row", "file")])
        # Only a row can pair a translated slug, since these pages have no links.
        slug = key + code * ("row" in sources and self.random.random() < 0.5)
        self.versions[key, code] = Version(slug, sources, self.random.choice(["", "", *sources]))

    def remove(self):
        self.versions.pop((self.random.choice("abcd"), self.random.choice(list(TAGS))), None)

    def retag(self):
        code = self.random.choice(list(TAGS))
        self.tags[code] = self.random.choice(TAGS[code])
        self.default = self.random.choice([None, *TAGS])

    def share(self):
        self.shared = not self.shared

    def path(self, code, version):
        return f"/{version.slug}.{code}.html" if self.shared else f"/{version.slug}.html"

    def address(self, code, version):
        return f"/{code}" * (not self.shared) + self.path(code, version)

    def save(self):
        prefix = {"prefix": ""} if self.shared else {}
        locales = {code: {"hreflang": tags} | prefix for code, tags in self.tags.items()}
        self.project.configure(
            locales, {"maxUrls": 3}, html=True, xDefault=self.default, dynamic=["*"]
        )
        files, rows = {}, []
        for (key, code), version in self.versions.items():
            if "file" in version.sources:
                files[self.address(code, version)[1:]] = page(
                    NOINDEX * (version.noindex_in == "file")
                )
            if "row" in version.sources:
                rows.append(
                    (code, self.path(code, version), f"/{key}.html", version.noindex_in == "row")
                )
        self.project.routes(*rows, columns="locale,path,key,noindex")
        before = {name: data for name, data in self.project.files().items() if ".html" in name}
        for name in before.keys() - files.keys():
            (self.project / "site" / name).unlink()
        self.project.html({n: text for n, text in files.items() if before.get(n) != text.encode()})

    def expected(self):
        listed = {
            at: ORIGIN + self.address(at[1], v)
            for at, v in self.versions.items()
            if not v.noindex_in
        }
        entries = {}
        for (key, _), url in listed.items():
            urls = {code: each for (other, code), each in listed.items() if other == key}
            links = {"x-default": urls[self.default]} if self.default in urls else {}
            links |= {tag: each for code, each in urls.items() for tag in self.tags[code]}
            entries[url] = links if len(urls) > 1 else {}
        return entries

    def verify(self):
        self.save()
        ran = self.project.doit("sitemap", "check", "shrink=yes").ran
        assert self.project.entries() == self.expected()
        twin = Project(self.project.root.with_name("twin"))
        ours = shutil.ignore_patterns("*.xml", ".pagedeck")
        shutil.copytree(self.project.root, twin.root, ignore=ours, dirs_exist_ok=True)
        twin.build()
        files = self.project.files()
        assert files == twin.files(), "the law is broken"
        shutil.rmtree(twin.root)
        built = {code: {n: files[n] for n in files if f"sitemap-{code}." in n} for code in TAGS}
        assert ran == {code for code in built if built[code] != self.built.get(code)}
        self.built = built


@pytest.mark.parametrize("seed", SEEDS)
def test_random_history(project, seed):
    History(project, seed).play()
