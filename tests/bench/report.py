"""The report's benchmark: `python tests/bench/report.py [table] [links]`."""

import argparse
import random
import shutil
import tempfile
from functools import partial
from pathlib import Path

import inputs
from measure import BUILD, DOIT, apart, once, print_header, row, timed

REPORT = [DOIT, "report"]


def dated_table(folder, rows):
    """Ten locales with translated slugs, a time in each row, and 15% of translations missing."""
    inputs.project(folder, "routes.csv", sitemap='lastmod = "declared"')
    chance, written, number = random.Random(1), 0, 0
    with open(folder / "config/routes.csv", "w") as table:
        table.write("locale,path,key,lastmod\n")
        while written < rows:
            number += 1
            for code in inputs.CODES:
                if written < rows and (code == "en" or chance.random() < 0.85):
                    written += 1
                    day = f"202{chance.randrange(5)}-{chance.randint(1, 12):02}-15"
                    time = f"{day}T{chance.randrange(24):02}:{chance.randrange(60):02}:00Z"
                    path = inputs.path(number, f"{code}-slug")
                    table.write(f"{code},{path},page-{number},{time}\n")


def linked_site(folder, pages, links=150):
    """Pages of 20 KB in five locales. Half of the links are relative, and none is repeated."""
    codes, chance = inputs.CODES[:5], random.Random(1)
    inputs.project(folder, None, codes)
    paths = ["/", *(f"{inputs.path(number)}/" for number in range(1, pages // len(codes)))]
    paragraph = "<p>Herbs want light, water and <em>room</em> to grow, and little else.</p>\n"
    for code in codes:
        for path in paths:
            starts = f"/{code}", "." if path == "/" else "../.."
            anchors = "".join(
                f'<li><a href="{starts[at % 2]}{other}">Page</a></li>\n'
                for at, other in enumerate(chance.sample(paths, links))
            )
            start = f"<!doctype html>\n<title>{path}</title>\n<ul>\n{anchors}</ul>\n"
            file = folder / f"site/{code}{path}index.html"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(start + paragraph * ((20_000 - len(start)) // len(paragraph)))


def measure(case, folder, runs, before=lambda: None):
    row(case, timed(REPORT, folder, runs, before))


def table(folder, runs):
    apart(dated_table, folder, 1_000_000)
    once(BUILD, folder)
    once(REPORT, folder)  # A later report does more, since it also looks for removed URLs.
    measure("`doit report`, a million rows", folder, runs)


def links(folder, runs):
    apart(linked_site, folder, 50_000)
    once(BUILD, folder)
    forget = partial((folder / ".pagedeck/cache/page-links").unlink, missing_ok=True)
    measure("`doit report`, 50,000 pages with 150 links each", folder, runs, forget)
    measure("the same, with the links cached", folder, runs)


def main():
    cases = {"table": table, "links": links}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases), help="table, links or both")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.cases) - cases.keys():
        parser.error(f"{min(unknown)} is not a case")
    print_header("The report", "")
    with tempfile.TemporaryDirectory() as work:
        for name in options.cases:
            cases[name](Path(work, name), options.runs)
            shutil.rmtree(Path(work, name))


if __name__ == "__main__":
    main()
