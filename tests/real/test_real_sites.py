"""Builds of real generators give their right result after `init`, with no edit by hand."""

import shutil

import pytest
from lxml import etree

from harness import ORIGIN, data, nginx

BLOG = ["/de/blog/", "/de/blog/1/", "/en/blog/", "/en/blog/1/", "/en/blog/2/", "/fr/blog/"]

# Each site's right result is its own sitemap, without some paths and with others.
RIGHT = {
    "starlight": (["/thanks/", "/de/thanks/", "/fr/thanks/"], []),
    "docusaurus": ([], []),
    "vitepress-clean": (["/old-install"], []),
    "next": ([], []),
    "eleventy": (["/en/old-install/", "/en/thanks/"], BLOG),
    "sphinx-html": ([f"/{c}/{n}.html" for c in ("de", "en") for n in ("404", "search")], []),
}

WITHOUT_ENDING = r"if ($uri ~ ^(.*/(?=index)|.*?)(index)?\.html$) { return 301 $1; }"
FILE_FIRST = "if (-f $request_filename.html) { rewrite ^(.*)$ $1.html break; }"
HOSTS = {
    "netlify": f"location / {{ {FILE_FIRST} }}",
    "cloudflare": f"location / {{ {WITHOUT_ENDING.replace('$uri', '$request_uri')} {FILE_FIRST} }}",
    "vercel": r"location / { if ($request_uri ~ ^(.+?)(/|/index\.html|\.html)$) { return 308 $1; }"
    " try_files $uri $uri.html $uri/index.html =404; }",
}


def adopt(project, name):
    shutil.rmtree(project.root)
    shutil.copytree(data(f"sites/{name}"), project / "site", copy_function=shutil.copyfile)
    for folder in (project / "site", *(project / "site").rglob("*/")):
        folder.chmod(0o755)
    files = (project / "site").rglob("sitemap*.xml")
    own = {loc.text for file in files for loc in etree.parse(file).iterfind("{*}url/{*}loc")}
    project.init()
    return {url.removeprefix(ORIGIN) for url in own}


def entries(project):
    return project.entries(project.config["build"]["sitemap"].get("index", "sitemap.xml"))


@pytest.mark.parametrize("name", RIGHT)
def test_the_right_urls(project, name):
    own, (without, more) = adopt(project, name), RIGHT[name]
    project.doit("--continue")
    assert {url.removeprefix(ORIGIN) for url in entries(project)} == own - set(without) | set(more)


@pytest.mark.parametrize(
    ("name", "path", "links"),
    [
        (
            "docusaurus",
            "/blog",
            {"de": "/de/blog", "en": "/blog", "fr": "/fr/blog", "x-default": "/blog"},
        ),
        ("vitepress-clean", "/about", {"de": "/de/about", "en": "/about", "fr-FR": "/fr/about"}),
        ("next", "/de", {"de": "/de", "en": "/en", "fr": "/fr"}),
        ("eleventy", "/de/blog/", {"de": "/de/blog/", "en": "/en/blog/", "fr": "/fr/blog/"}),
    ],
)
def test_the_right_links(project, name, path, links):
    adopt(project, name)
    project.build()
    assert entries(project)[ORIGIN + path] == {tag: ORIGIN + each for tag, each in links.items()}


def test_a_translated_slug_that_only_the_old_sitemap_pairs(project):
    adopt(project, "next")
    project.doit("--continue")
    assert entries(project)[f"{ORIGIN}/de/preise"]["en"] == f"{ORIGIN}/en/pricing"


def test_canonicals_that_lack_the_language_fail_the_build(project):
    adopt(project, "sphinx-one-baseurl")
    assert project.fail().says("lack the locale's `prefix`, /de").failed == {"de", "en"}


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("name", RIGHT)
def test_no_listed_url_redirects_on_any_host(project, name, host):
    adopt(project, name)
    project.write("vercel.json", '{"cleanUrls": true, "trailingSlash": false}')
    project.set({"build.hosting": host}).build()
    with nginx(project, HOSTS[host]) as via:
        pages = project.findings("audit", "--url", ORIGIN, "--via", via, "--pages", "all")["pages"]
    assert (pages["fetched"], pages["errorRate"], pages["redirectRate"]) == (
        len(entries(project)),
        0,
        0,
    )
