"""A CI job that keeps nothing: each run is a fresh checkout, and is deployed by a copy."""

import gzip
import json
import shutil
from datetime import UTC, datetime
from itertools import count

from harness import ORIGIN, Project, page
from stores import IN_PARTS

KEY = "0123-abcd"
DAY = 86400
START = 1_700_000_000


def time_of(epoch):
    return datetime.fromtimestamp(epoch, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def article(text, label="", link="/"):
    return page(body=f'<main><h1>{text}</h1><a href="{link}">More</a> {label}</main>')


def numbered(number):
    return {f"{code} /p{at}": f"{code} text {at}" for code in ("en", "de") for at in range(number)}


class Pipeline:
    """`pages` maps "de /a" to a page's text, which is a table's digest or is built as HTML."""

    def __init__(self, folder, servers=None, from_html=False, lastmod="content", in_parts=False):
        self.live, self.pages, self.now = Project(folder / "live"), {}, START
        (self.live / "site").mkdir()
        self.live.config = {"build": {"origin": ORIGIN, "outDir": "site"}}
        self.from_html, self.files, self.label = from_html, {}, ""
        self.env, self._prelude = {}, IN_PARTS if in_parts else ""
        self.settings = {"build.history": str(self.live / "site"), "build.sitemap.lastmod": lastmod}
        if servers:
            self.host, self.engine = servers(self.live / "site"), servers(self.live / "site")
            self.settings["build.history"] = self.host.origin
            self.settings["build.indexNow"] = {"key": KEY, "endpoint": self.engine.origin}
        self._checkouts = (folder / f"run{number}" for number in count())

    def checkout(self, project=None):
        self.job = job = project or Project(next(self._checkouts)).dodo(self._prelude)
        job.configure(routes=None if self.from_html else "config/routes.csv").set(self.settings)
        if self.from_html:
            for name, text in self.pages.items():
                html = text if "<" in text else article(text, self.label)
                job.html({f"{name.replace(' ', '')}.html": html})
        else:
            rows = ([*name.split(), text] for name, text in self.pages.items())
            job.routes(*rows, columns="locale,path,digest")
        for name, content in self.files.items():
            job.write(name, content)
        return self

    def doit(self, *arguments, **options):
        return self.job.doit(
            *arguments, env={"SOURCE_DATE_EPOCH": str(self.now)} | self.env, **options
        )

    def build(self, *arguments, after=3600, **options):
        """The site's very first job says that it was never deployed, if it is to succeed."""
        self.now += after
        is_first = not (self.live.files() or options.get("code") or "history=fresh" in arguments)
        words = ["history=fresh"] if is_first and self.settings["build.history"] else []
        return self.checkout().doit("--continue", *arguments, *words, **options)

    def deploy(self, job=None):
        shutil.rmtree(self.live / "site")
        shutil.copytree((job or self.job) / "site", self.live / "site")

    def run(self, *arguments, **options):
        """Build and deploy, and return the run's time."""
        self.printed = self.build(*arguments, **options)
        self.deploy()
        return time_of(self.now)

    def notify(self, *arguments, **options):
        """Return the pages that `doit notify` sends."""
        self.engine.posts.clear()
        self.printed = self.doit("notify", *arguments, **options)
        return sorted(self._name(url) for post in self.engine.posts for url in post["urlList"])

    def dates(self):
        urls = (url for name in self.live.children() for url in self.live.xml(name).iter("{*}url"))
        return {self._name(url.findtext("{*}loc")): url.findtext("{*}lastmod") for url in urls}

    def index_dates(self):
        files = self.live.xml("sitemap.xml").iter("{*}sitemap")
        return {each.findtext("{*}loc")[-6:-4]: each.findtext("{*}lastmod") for each in files}

    def latest_change(self):
        """The pages of the deployed history's latest change, read as the manual describes it."""
        main = json.loads((self.live / "site/sitemap-history.json").read_text())
        found = set()
        for part in main["parts"]:
            packed = (self.live / f"site/sitemap-history.{part['digest']}.gz").read_bytes()
            columns = json.loads(gzip.decompress(packed))
            for address, change in zip(columns["address"], columns["change"], strict=True):
                if main["changes"] and change == main["changes"][-1][0]:
                    found.add(self._name(address))
        return found

    def _name(self, url):
        code, path = url.removeprefix(ORIGIN)[1:].removesuffix(".html").split("/", 1)
        return f"{code} /{path}"
