"""The benchmark's sites. All are generated, and the same each time."""

import random
import shutil
from datetime import UTC, datetime
from string import ascii_lowercase

CODES = ["de", "en", "es", "fr", "it", "ja", "ko", "nl", "pl", "pt"]
TABLE = "config/routes.csv"
SHOP_SETTINGS = 'lastmod = "declared"\nimages = true'
_TIMES = 1_580_000_000, 1_720_000_000

DODO = """\
from pagedeck_tasks import DOIT_CONFIG, SitemapRules

sitemaps = SitemapRules("config/pagedeck.toml")
"""


DODO_WITH_FUNCTION = """\
import csv

from pagedeck_tasks import DOIT_CONFIG, SitemapRules


def rows():
    with open("config/routes.csv", encoding="utf-8", newline="") as table:
        for code, path, key, digest, image in csv.reader(table):
            yield {"locale": code, "path": path, "key": key, "digest": digest, "images": image}


sitemaps = SitemapRules("config/pagedeck.toml", routes=rows)
"""


def project(folder, table, codes=CODES, sitemap="", build=""):
    (folder / "config").mkdir(parents=True, exist_ok=True)
    (folder / "dodo.py").write_text(DODO)
    routes = f'routes = "config/{table}"\n' if table else ""
    (folder / "config/pagedeck.toml").write_text(
        f'[build]\noutDir = "site"\norigin = "https://example.com"\nxDefault = "en"\n{routes}'
        f"{build}\n"
        f'[build.sitemap]\npattern = "suffix"\n{sitemap}\n'
        + "".join(f"[locales.{code}]\n" for code in codes)
    )


def path(number, word="article"):
    return f"/section-{number % 50}/{word}-{number}"


def simple_table(folder, rows):
    """Write a table with the same paths in every locale, and no other column."""
    project(folder, "routes.csv")
    with open(folder / TABLE, "w") as table:
        table.write("locale,path\n")
        for code in CODES:
            table.writelines(f"{code},{path(number)}\n" for number in range(rows // len(CODES)))


def add_page(folder, number=0):
    """Add a page to the simple table, in every locale."""
    with open(folder / TABLE, "a") as table:
        table.writelines(f"{code},{path(number, 'news')}\n" for code in CODES)


def shop_table(folder, rows):
    """Write a table with translated slugs, and with a time and an image in each row.

    Each translation of a product is missing with a chance of 15%. The first product has all but
    the last, which `add_row` adds.
    """
    project(folder, "routes.csv", sitemap=SHOP_SETTINGS)
    chance = random.Random(23)
    words = {code: [_word(chance, code) for _ in range(2000)] for code in CODES}
    with open(folder / TABLE, "w", encoding="utf-8") as table:
        table.write("locale,path,key,lastmod,images\n")
        product, codes = 0, CODES[:-1]
        while rows > 0:
            category, *name = chance.randrange(40), chance.randrange(2000), chance.randrange(2000)
            for code in codes:
                slug = "-".join(words[code][at] for at in name)
                time = chance.randrange(*_TIMES)
                table.write(_shop_row(code, f"/{words[code][category]}/{slug}", product, time))
            rows -= len(codes)
            product += 1
            codes = [code for code in CODES if code == "en" or chance.random() >= 0.15]


def change_row(folder):
    """Change the slug in the shop's first row, and so the links of its translations."""
    table, draft = folder / TABLE, folder / "config/draft.csv"
    with open(table, "rb") as old, open(draft, "wb") as new:
        new.write(old.readline() + old.readline().replace(b",/", b",/new-", 1))
        shutil.copyfileobj(old, new)
    draft.replace(table)


def add_row(folder):
    """Add the translation that the shop's first product lacks."""
    with open(folder / TABLE, "a", encoding="utf-8") as table:
        table.write(_shop_row(CODES[-1], "/novidades/produto", 0, _TIMES[1]))


def add_product(folder, number):
    with open(folder / TABLE, "a", encoding="utf-8") as table:
        table.write(_shop_row("en", "/new/product", f"new-{number}", _TIMES[1]))


def with_digests(folder):
    """Let the shop's times stand for the digests of its products' texts."""
    with open(folder / TABLE, "r+b") as table:
        header = table.readline()
        table.seek(0)
        table.write(header.replace(b",lastmod", b", digest"))


def _shop_row(code, slug, product, time):
    date = f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S}+00"
    image = f"https://cdn.example.com/p/{product}/main.jpg"
    return f"{code},{slug}-{product},sku-{product},{date},{image}\n"


def _word(chance, code):
    """Return a random word. A third of the Japanese ones need percent-encoding."""
    word = "".join(chance.choices(ascii_lowercase, k=chance.randint(4, 9)))
    is_kana = code == "ja" and chance.random() < 1 / 3
    return "".join(chance.choices("あかさたなはまやらわ", k=2)) + word if is_kana else word
