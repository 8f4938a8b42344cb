"""Sites that real generators built, from `init` on."""

import shutil
from pathlib import Path

import pytest

from generators import HUGO_HOSTS, adopt, generate_with, hugo, markdown, mkdocs, replace_in
from harness import ORIGIN, Project, need

INDEX = "sitemap.xml"
CAFE = "caf%C3%A9"
HUGO_SETS = [
    {"en": "/", "de": "/", "fr": "/"},
    {"en": "/about/", "de": "/%C3%BCber-uns/", "fr": "/about/"},
    {"en": "/blog/", "de": "/blog/"},
    {"en": f"/blog/{CAFE}/", "de": f"/blog/{CAFE}/"},
]
MKDOCS_SETS = [
    dict.fromkeys(["en", "de", "fr"], "/"),
    dict.fromkeys(["en", "de", "fr"], "/about/"),
    dict.fromkeys(["en", "de"], f"/{CAFE}/"),
]
ONE_HOST = {"en": ORIGIN, "de": f"{ORIGIN}/de", "fr": f"{ORIGIN}/fr"}


def entries_for(sets, roots):
    links = [{code: roots[code] + path for code, path in each.items()} for each in sets]
    return {url: each for each in links for url in each.values()}


def sitemaps(project):
    return {name: content for name, content in project.files().items() if b"pagedeck" in content}


@pytest.mark.parametrize("options", [[], ["--minify"]], ids=["plain", "minified"])
def test_hugo(project, options):
    adopt(project, hugo(project) + options)
    project.doit("--continue")
    assert project.entries(INDEX) == entries_for(HUGO_SETS, ONE_HOST)
    assert {"old/index.html", "en/index.html", "secret/index.html"} < project.files().keys()

    before = sitemaps(project)
    replace_in(project, "content/about.md", "Herbs", "All herbs")
    assert project.doit("--continue").ran == set()
    assert sitemaps(project) == before


def test_hugo_multihost(project):
    adopt(project, hugo(project, multihost=True))
    project.set({"build.robots": {}, "build.head": {}}).doit("--continue")
    found = {}
    for code, host in HUGO_HOSTS.items():
        found |= project.entries(f"{code}/{INDEX}")
        assert f"\nSitemap: {host}/{INDEX}" in (project / f"site/{code}/robots.txt").read_text()
    assert found == entries_for(HUGO_SETS, HUGO_HOSTS)
    assert project.doit("--continue").ran == set()


def test_mkdocs(project):
    adopt(project, mkdocs(project))
    project.doit("--continue")
    assert project.entries(INDEX) == entries_for(MKDOCS_SETS, ONE_HOST)
    assert {"old/index.html", "404.html", "secret/index.html"} < project.files().keys()

    before = sitemaps(project)
    replace_in(project, "docs/about.md", "Herbs", "All herbs")
    project.doit("--continue").says("sitemap:de (site/sitemap-de.xml is missing)")
    assert sitemaps(project) == before


class Dating:
    """Stamps a site day after day, and tells which pages each day dated."""

    def __init__(self, project, command):
        self.project, self.day = project, 0
        adopt(project, command)
        project.set({"build.sitemap.lastmod": "content"})
        assert self.dated() == []

    def dated(self):
        self.day += 1
        clock = {"SOURCE_DATE_EPOCH": str(1_577_836_800 + 86_400 * self.day)}
        self.project.doit("stamp", "sitemap", "check", env=clock)
        today = f"2020-01-{self.day + 1:02}T00:00:00Z"
        found = (url for name in self.project.children(INDEX) for url in self.project.xml(name))
        return [
            url[0].text.removeprefix(ORIGIN) for url in found if url.findtext("{*}lastmod") == today
        ]

    def assert_a_fresh_checkout_dates_nothing(self, folder):
        built = shutil.ignore_patterns("site", ".pagedeck")
        before, stamps = sitemaps(self.project), (self.project / "config/lastmod.toml").read_bytes()
        copy = Project(folder)
        shutil.copytree(self.project.root, folder, ignore=built, dirs_exist_ok=True)
        copy.config, self.project = self.project.config, copy
        assert self.dated() == []
        assert sitemaps(copy) == before
        assert (copy / "config/lastmod.toml").read_bytes() == stamps


def test_hugo_dates(project, tmp_path):
    command = hugo(project)
    site = Dating(project, command)
    replace_in(project, "content/about.de.md", "Herbs", "Herb")
    assert site.dated() == ["/de/%C3%BCber-uns/"]
    project.write("content/blog/tea.md", markdown("Tea"))
    assert site.dated() == ["/blog/", "/blog/tea/"]
    replace_in(project, "layouts/_default/baseof.html", "FOOTER", "A new footer")
    assert site.dated() == []
    generate_with(project, [*command, "--minify"])
    assert site.dated() == []
    site.assert_a_fresh_checkout_dates_nothing(tmp_path / "fresh")


def test_mkdocs_dates(project, tmp_path):
    site = Dating(project, mkdocs(project))
    replace_in(project, "docs/about.de.md", "Herbs", "Herb")
    assert site.dated() == ["/de/about/"]
    project.write("docs/tea.md", markdown("Tea"))
    assert site.dated() == ["/tea/"]
    replace_in(project, "mkdocs.yml", "FOOTER", "A new footer")
    replace_in(project, "mkdocs.yml", "plugins:", "plugins:\n  - minify: {minify_html: true}")
    size = len(project.files()["about/index.html"])
    assert site.dated() == []
    assert len(project.files()["about/index.html"]) < size * 0.8
    site.assert_a_fresh_checkout_dates_nothing(tmp_path / "fresh")


def proposal(project):
    asked = project.tool("init", "site", "--origin", ORIGIN, "--pattern", "suffix", code=3)
    return asked.err.partition("--locales ")[2].strip()


def debian_manual(project, package, folder):
    source = Path("/usr/share/doc", package, folder)
    need(source.is_dir(), f"Debian's package {package}")
    shutil.rmtree(project.root)
    images = shutil.ignore_patterns("*.png", "*.svg")
    shutil.copytree(source, project / "site", symlinks=True, ignore=images)
    return sorted(path.name for path in source.iterdir() if (path / "index.html").exists())


def test_apache_manual(project):
    codes = debian_manual(project, "apache2-doc", "manual")
    # Most of its locales hold more English pages than translations.
    assert sorted(project.init(locales=proposal(project))["locales"]) == codes
    project.doit("--continue").says("0 errors, 0 notes")
    files = [path for code in codes for path in (project / "site" / code).rglob("*.html")]
    assert any(path.is_symlink() for path in files)
    names = (path.relative_to(project / "site").as_posix() for path in files)
    assert project.paths() == sorted(f"/{name}".replace("/index.html", "/") for name in names)
    assert len(project.entries()[f"{ORIGIN}/ko/"]) == len(codes)


def test_debian_handbook(project):
    codes = debian_manual(project, "debian-handbook", "html")
    project.init()
    result = project.fail().says("canonicals lead away from every page of de-DE", "`build.origin`")
    assert sorted(result.failed) == codes
    assert not list((project / "site").glob("sitemap*"))


def test_debian_reference(project):
    source = Path("/usr/share/debian-reference")
    need((source / "ch01.fr.html").exists(), "Debian's debian-reference in de, en and fr")
    shutil.rmtree(project.root)
    shutil.copytree(source, project / "site", ignore=shutil.ignore_patterns("images"))
    project.init()
    project.doit("--continue").says("0 errors, 0 notes")
    links = {code: f"{ORIGIN}/ch01.{code}.html" for code in ("de", "en", "fr")}
    assert links.items() <= project.entries()[links["de"]].items()
