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
