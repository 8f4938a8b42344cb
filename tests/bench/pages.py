"""Measures built pages with head tags, dates and images on: `python tests/bench/pages.py [PAGES]`.

The baseline is the CPU time to read each page and parse it once with selectolax. With glibc it
varies by about a third, depending on whether `free` returns each page's memory to the system.
`MALLOC_TRIM_THRESHOLD_=100000000` prevents that, and gives the lowest baseline.
"""

import json
import random
import re
import shutil
import sys
import tempfile
import time
from functools import cache
from html import escape
from multiprocessing import get_context
from pathlib import Path
from pydoc_data.topics import topics
from statistics import median
from typing import NamedTuple

from measure import DOIT, once
from selectolax.lexbor import LexborHTMLParser

CODES = ["de", "en", "es", "fr", "ja"]
COMMAND = [DOIT, "stamp", "sitemap", "head", "check"]

DODO = """\
from pagedeck_tasks import DOIT_CONFIG, SitemapRules

sitemaps = SitemapRules("config/pagedeck.toml")
"""
CONFIG = """\
[build]
outDir = "site"
origin = "https://example.com"
xDefault = "en"
[build.head]
[build.sitemap]
pattern = "suffix"
lastmod = "content"
images = true
"""
PAGE = """\
<!doctype html>
<html lang="{code}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<meta name="description" content="{summary}">
<meta property="og:title" content="{title}">
<meta property="og:type" content="article">
<link rel="stylesheet" href="/assets/site.3f9a1c0e.css">
<link rel="icon" href="/favicon.ico">
<script src="/assets/site.81b2d4f7.js" defer></script>
<script type="application/ld+json">{data}</script>
</head>
<body class="docs">
<header class="site-header"><a href="/{code}/"><img src="/images/0.png" alt="Home"></a></header>
<nav class="sidebar"><ul class="menu">{menu}</ul></nav>
<main id="content"><article class="post">
<ol class="breadcrumbs"><li><a href="/{code}/">Home</a></li><li>{title}</li></ol>
<h1 class="post-title">{title}</h1>
{sections}
<p class="meta">Last updated on {date}</p>
<div class="pagination"><a rel="prev" href="../">Back</a> <a rel="next" href="../">Next</a></div>
</article></main>
<footer class="site-footer"><p>Example, Inc.</p></footer>
</body>
</html>
"""


class CpuSeconds(NamedTuple):
    baseline: float
    first: float
    rewritten: float
    """A run after the generator wrote every page again, with the same bytes."""
    unchanged: float


def measure_pages(folder, pages=5000, runs=3):
    """Return the medians of runs that alternate with the baseline. `folder` is overwritten."""
    samples = []
    for _ in range(runs):
        shutil.rmtree(folder, ignore_errors=True)
        write_project(folder, pages)
        with get_context("spawn").Pool(1) as pool:
            baseline = pool.apply(parse_all, [folder])
        first = once(COMMAND, folder).cpu
        write_pages(folder, pages)
        samples.append((baseline, first, once(COMMAND, folder).cpu, once(COMMAND, folder).cpu))
    return CpuSeconds(*map(median, zip(*samples, strict=True)))


def parse_all(folder):
    files = list((folder / "site").rglob("*.html"))
    start = time.process_time()
    for file in files:
        LexborHTMLParser(file.read_bytes())
    return time.process_time() - start


def write_project(folder, pages):
    for name in ("config", "site/images"):
        (folder / name).mkdir(parents=True)
    (folder / "dodo.py").write_text(DODO)
    (folder / "config/pagedeck.toml").write_text(
        CONFIG + "".join(f"[locales.{code}]\n" for code in CODES)
    )
    for number in range(100):
        (folder / f"site/images/{number}.png").touch()
    write_pages(folder, pages)


def write_pages(folder, pages):
    per_locale = pages // len(CODES)
    for code in CODES:
        for number in range(per_locale):
            file = folder / f"site{path(code, number)}index.html"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(page(code, number, per_locale), encoding="utf-8")


def path(code, number):
    return f"/{code}/section-{number % 20}/article-{number}/"


def page(code, number, per_locale):
    chance = random.Random(f"{code}{number}")
    title, date = f"Article {number}", f"2025-{number % 12 + 1:02}-{number % 28 + 1:02}"

    def section(at):
        first, second, third, fourth = chance.sample(paragraphs(), 4)
        link = f'<a href="{path(code, chance.randrange(per_locale))}">another article</a>'
        image = f'<figure><img src="/images/{chance.randrange(100)}.png" alt=""></figure>'
        return (
            f'<h2 id="part-{at}">Part {at}<a class="anchor" href="#part-{at}">#</a></h2>\n'
            f"<p>{first} See {link}.</p>\n<p>{second}</p>\n{image * (at % 3 == 0)}"
            f'<div class="note"><p>{third}</p></div>\n<ul><li>{fourth}</li></ul>\n'
        )

    article = {"@type": "Article", "headline": title, "dateModified": date}
    graph = [{"@type": "WebSite", "name": "Example"}, article | {"image": "/images/1.png"}]
    return PAGE.format(
        code=code,
        title=title,
        date=date,
        summary=f"What there is to know about subject {number}.",
        data=json.dumps({"@context": "https://schema.org", "@graph": graph}),
        menu=menu(code),
        sections="".join(map(section, range(10))),
    )


@cache
def menu(code):
    item = '<li class="menu-item"><a class="menu-link" href="{}">Article {}</a></li>\n'
    return "".join(item.format(path(code, number), number) for number in range(270))


@cache
def paragraphs():
    """Return the prose of Python's language reference, which comes with the interpreter."""
    blocks = (" ".join(each.split()) for text in topics.values() for each in text.split("\n\n"))
    prose = (escape(each, quote=False) for each in blocks if 200 < len(each) < 900)
    return [re.sub(r'"(\S+?)"', r"<code>\1</code>", each) for each in prose]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        figures = measure_pages(Path(scratch, "pages"), *map(int, sys.argv[1:]))
    for case, seconds in figures._asdict().items():
        print(f"{case}: {seconds:.2f} s of CPU, {seconds / figures.baseline:.1f}x")
