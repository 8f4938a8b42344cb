"""The benchmark's sites. All are generated, and the same each time."""

import json
import random

CODES = ["de", "en", "es", "fr", "it", "ja", "ko", "nl", "pl", "pt"]

DODO = """\
from pagedeck_tasks import DOIT_CONFIG, SitemapRules

sitemaps = SitemapRules("config/pagedeck.toml")
"""


def project(folder, table, codes=CODES, sitemap=""):
    (folder / "config").mkdir(parents=True, exist_ok=True)
    (folder / "dodo.py").write_text(DODO)
    routes = f'routes = "config/{table}"\n' if table else ""
    (folder / "config/pagedeck.toml").write_text(
        f'[build]\noutDir = "site"\norigin = "https://example.com"\nxDefault = "en"\n{routes}'
        f'[build.sitemap]\npattern = "suffix"\n{sitemap}\n'
        + "".join(f"[locales.{code}]\n" for code in codes)
    )


def path(number, word="article"):
    return f"/section-{number % 50}/{word}-{number}"


def plain_table(folder, paths):
    project(folder, "routes.csv")
    with open(folder / "config/routes.csv", "w") as table:
        table.write("locale,path\n")
        for code in CODES:
            table.writelines(f"{code},{path(number)}\n" for number in range(paths))


def add_page(folder, number):
    with open(folder / "config/routes.csv", "a") as table:
        table.writelines(f"{code},{path(number, 'news')}\n" for code in CODES)


def translated_table(folder, paths):
    project(folder, "routes.csv")
    rows = [f"{c},{path(n, f'{c}-slug')},page-{n}\n" for c in CODES for n in range(paths)]
    random.Random(1).shuffle(rows)
    (folder / "config/routes.csv").write_text("locale,path,key\n" + "".join(rows))


def with_images(folder, paths):
    project(folder, "routes.csv", sitemap="images = true")
    with open(folder / "config/routes.csv", "w") as table:
        table.write("locale,path,key,images\n")
        for code in CODES:
            for number in range(paths):
                urls = (f"https://cdn.example.com/{code}/{number}-{at}.jpg" for at in range(3))
                table.write(f"{code},{path(number)},,{'|'.join(urls)}\n")


def json_lines(folder, paths):
    project(folder, "routes.jsonl")
    with open(folder / "config/routes.jsonl", "w") as table:
        for code in CODES:
            rows = ({"locale": code, "path": path(number)} for number in range(paths))
            table.writelines(f"{json.dumps(row)}\n" for row in rows)


def real_table(folder, source):
    text = source.read_text(encoding="utf-8")
    project(folder, "routes.csv", sorted({line.split(",")[0] for line in text.splitlines()[1:]}))
    (folder / "config/routes.csv").write_text(text, encoding="utf-8")


def with_digests(folder, pages, edition=0):
    """Two locales, with one page's digest moved by `edition`."""
    project(folder, "routes.csv", CODES[:2], 'lastmod = "content"')
    with open(folder / "config/routes.csv", "w") as table:
        table.write("locale,path,digest,lastmod\n")
        for code in CODES[:2]:
            for number in range(pages // 2):
                digest = f"{number}-{edition if (code, number) == ('en', 7) else 0}"
                table.write(f"{code},{path(number)},{digest},2020-01-{number % 28 + 1:02}\n")


PEER_CONFIG = """\
[[site]]
name = "bench"
base_url = "https://example.com/"
output_path = "{folder}/peer/sitemap.xml"
directory_urls = false
[[site.directory]]
path = "{folder}/site"
url = "https://example.com/"
"""


def built_site(folder, pages):
    """Pages of 20 KB in five locales, each with a canonical and links to its translations."""
    codes = CODES[:5]
    project(folder, None, codes)
    paragraph = '<p>Herbs want <a href="/light">light</a>, water and <em>room</em> to grow.</p>\n'
    for number in range(pages // len(codes)):
        urls = {code: f"https://example.com/{code}{path(number)}.html" for code in codes}
        links = "".join(
            f'<link rel="alternate" hreflang="{c}" href="{u}">\n' for c, u in urls.items()
        )
        for code, url in urls.items():
            start = (
                f'<!doctype html>\n<html lang="{code}">\n<head>\n<meta charset="utf-8">\n'
                f'<title>Page {number}</title>\n<link rel="stylesheet" href="/site.css">\n'
                f'<link rel="canonical" href="{url}">\n{links}</head>\n<body><main><h1>{url}</h1>\n'
            )
            file = folder / "site" / url.removeprefix("https://example.com/")
            file.parent.mkdir(parents=True, exist_ok=True)
            body = paragraph * ((20_000 - len(start)) // len(paragraph))
            file.write_text(f"{start}{body}</main></body></html>\n")
    (folder / "peer/hugesitemap").mkdir(parents=True)
    (folder / "peer/hugesitemap/config.toml").write_text(PEER_CONFIG.format(folder=folder))
