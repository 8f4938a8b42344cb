"""Random histories with several tags, shared prefixes, media, and both rows and built pages."""

import json
import random
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime

import pytest

from harness import NOINDEX, ORIGIN, Twin, page, seeds

TAGS = {"de": [["de"], ["de-DE", "de-AT"]], "en": [["en"]], "ch": [["de-CH"], ["x-default"]]}
STEPS = 20
START, HOUR = 1_750_000_000, 3600


@dataclass
class Version:
    slug: str
    sources: tuple
    noindex_in: str = ""
    image: str = ""
    video: str = ""
    published: int = 0

    def cells(self):
        """Its images, videos, date and title, as a row gives them."""
        video = {"thumbnail_loc": "/t", "title": self.video, "description": "D", "player_loc": "/v"}
        date = datetime.fromtimestamp(self.published, UTC).isoformat() if self.published else ""
        return self.image, self.video and json.dumps(video), date, self.slug

    def page(self):
        video = {"name": self.video, "description": "D", "thumbnailUrl": "/t", "embedUrl": "/v"}
        nodes = [{"headline": self.slug, "datePublished": self.cells()[2]}]
        nodes += [{"@type": "VideoObject"} | video] * bool(self.video)
        head = f'<script type="application/ld+json">{json.dumps(nodes)}</script>'
        return page(head + NOINDEX * (self.noindex_in == "file"), f'Text <img src="{self.image}">')


class History:
    def __init__(self, project, seed):
        self.project, self.random, self.built = project, random.Random(seed), {}
        self.tags = {code: self.random.choice(options) for code, options in TAGS.items()}
        self.shared, self.default = seed % 2 == 0, None
        self.now, self.media = START, {"images": True, "videos": True, "news": {"name": "N"}}
        self.versions = {("home", code): Version("home", ("file",)) for code in TAGS}
        for _ in range(8):
            self.put()

    def play(self):
        for _ in range(STEPS):
            self.verify()
            steps = [
                self.put,
                self.put,
                self.remove,
                self.retag,
                self.share,
                self.wait,
                self.switch,
            ]
            self.random.choice(steps)()

    def wait(self):
        self.now += self.random.choice([-20, 20, 30]) * HOUR

    def switch(self):
        name = self.random.choice(list(self.media))
        self.media[name] = None if self.media[name] else {"name": "M"} if name == "news" else True

    def put(self):
        key, code = self.random.choice("abcd"), self.random.choice(list(TAGS))
        sources = self.random.choice([("row",), ("file",), ("row", "file")])
        # Only a row can pair a translated slug, since these pages have no links.
        slug = key + code * ("row" in sources and self.random.random() < 0.5)
        choices = ["", "", *sources], ["", "/a.jpg", "/b.jpg"], ["", "é", "<"], [0, self.now - HOUR]
        self.versions[key, code] = Version(slug, sources, *map(self.random.choice, choices))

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
            locales, {"maxUrls": 3} | self.media, html=True, xDefault=self.default, dynamic=["*"]
        )
        files, rows = {}, []
        for (key, code), version in self.versions.items():
            if "file" in version.sources:
                files[self.address(code, version)[1:]] = version.page()
            if "row" in version.sources:
                start = code, self.path(code, version), f"/{key}.html", version.noindex_in == "row"
                rows.append((*start, *version.cells()))
        self.project.routes(*rows, columns="locale,path,key,noindex,images,videos,published,title")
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

    def expected_media(self):
        for (_, code), each in self.versions.items():
            is_news = 0 <= self.now - each.published < 48 * HOUR and self.tags[code] != [
                "x-default"
            ]
            texts = {"images": each.image and ORIGIN + each.image, "videos": each.video}
            for name, text in (texts | {"news": each.slug * is_news}).items():
                if text and self.media[name] and not each.noindex_in:
                    yield ORIGIN + self.address(code, each), text

    def listed_media(self):
        for name in self.project.children():
            for url in self.project.xml(name):
                for each in (*url.iterfind("{*}image/{*}loc"), *url.iter("{*}title")):
                    yield url.findtext("{*}loc"), each.text

    def verify(self):
        self.save()
        clock = {"SOURCE_DATE_EPOCH": str(self.now)}
        ran = self.project.doit("sitemap", "check", "shrink=yes", env=clock).ran
        assert self.project.entries() == self.expected()
        assert sorted(self.listed_media()) == sorted(self.expected_media())
        twin = Twin(self.project.root.with_name("twin"))
        ours = shutil.ignore_patterns("*.xml", ".pagedeck")
        shutil.copytree(self.project.root, twin.root, ignore=ours, dirs_exist_ok=True)
        twin.build(env=clock)
        files = self.project.files()
        assert files == twin.files(), "the law is broken"
        shutil.rmtree(twin.root)
        built = {code: {n: files[n] for n in files if f"sitemap-{code}." in n} for code in TAGS}
        assert ran == {code for code in built if built[code] != self.built.get(code)}
        self.built = built


@pytest.mark.parametrize("seed", seeds(4))
def test_random_history(project, seed):
    History(project, seed).play()
