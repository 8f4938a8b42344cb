"""Shapes of site whose cost could grow faster than their size. Each is timed at two sizes."""

import json
import shutil

import inputs
from measure import BUILD, DOIT, TOOL, once, print_header, row, timed

PAGE = "<!doctype html><html lang=en><head><title>T</title>{}</head><body><h1>T</h1></body></html>"


def write(folder, name, text):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text)


def configure(folder, old, new):
    file = folder / "config/pagedeck.toml"
    file.write_text(file.read_text().replace(old, new, 1))


def domains(folder, size):
    codes = [f"en-x-{at}" for at in range(size)]
    inputs.project(folder, "routes.csv", ["en"], "")
    tables = "".join(f'[locales.{code}]\ndomain = "{code}.example"\n' for code in codes)
    configure(folder, "[locales.en]\n", f"[locales.en]\n{tables}")
    write(folder, "config/routes.csv", "locale,path\n" + "".join(f"{c},/{c}\n" for c in codes))
    once([DOIT], folder)
    return [DOIT]


def blank_lines(folder, size):
    inputs.simple_table(folder, 10)
    write(folder, "site/robots.txt", "User-agent: *\n" + "\n" * size + "Disallow: /x\n")
    once(BUILD, folder)
    return [DOIT, "check"]


def deep_folders(folder, size):
    inputs.project(folder, None, ["en"], "[build.head]")
    for depth in range(size):
        write(folder, f"site/{'a/' * depth}index.html", PAGE.format(""))
    return [DOIT, "head"]


def html_locales(folder, size):
    codes = ["en", *(f"en-x-{at}" for at in range(size - 1))]
    inputs.project(folder, None, codes)
    for code in codes:
        for name in "ab":
            write(folder, f"site/{code}/{name}.html", PAGE.format(""))
    return BUILD


def patterns(folder, size):
    inputs.simple_table(folder, 20_000)
    listed = [f"/drafts-{at}/*" if at % 2 else f"/section-{at}/old-*" for at in range(size)]
    configure(folder, "[build]", f"[build]\nexclude = {listed}")
    return BUILD


def sections(folder, size):
    inputs.simple_table(folder, 20_000)
    lines = "".join(f'part{at} = "/section-{at + 45}/"\n' for at in range(size))
    configure(folder, "[locales.", f"[build.sitemap.sections]\n{lines}[locales.")
    return BUILD


def redirects(folder, size):
    inputs.simple_table(folder, 20_000)
    configure(folder, "[build]", '[build]\nhosting = "netlify"')
    lines = (f"/de/section-1/old-{at} /de/section-1/article-1 301\n" for at in range(size))
    write(folder, "site/_redirects", "".join(lines))
    return BUILD


def vercel_redirects(folder, size):
    inputs.simple_table(folder, 20_000)
    configure(folder, "[build]", '[build]\nhosting = "vercel"')
    rules = [{"source": rf"\/de\/old-{at}/:rest*", "destination": "/de/"} for at in range(size)]
    write(folder, "vercel.json", json.dumps({"redirects": rules}))
    return BUILD


def wildcard_disallows(folder, size):
    inputs.simple_table(folder, 20_000)
    lines = "".join(f"Disallow: /*/old-{at}*\n" for at in range(size))
    write(folder, "site/robots.txt", f"User-agent: *\n{lines}")
    return [DOIT]


def folders(folder, size):
    for at in range(size):
        write(folder, f"site/topic-{at}/index.html", PAGE.format(""))
    write(folder, "site/index.html", PAGE.format(""))
    return [TOOL, "init", "site", "--origin", "https://example.com", "--pattern", "suffix"]


SHAPES = {
    domains: (30, "domains, nothing changed", ()),
    blank_lines: (4000, "blank lines in robots.txt, `check`", (".pagedeck/cache",)),
    deep_folders: (90, "folders deep, `head`", (".pagedeck",)),
    html_locales: (50, "locales from HTML", (".pagedeck",)),
    patterns: (100, "`exclude` patterns over 20,000 pages", (".pagedeck", "site")),
    sections: (200, "sections over 20,000 pages", (".pagedeck", "site")),
    redirects: (200, "literal redirects over 20,000 pages", (".pagedeck",)),
    vercel_redirects: (200, "escaped patterns in vercel.json over 20,000 pages", (".pagedeck",)),
    wildcard_disallows: (
        200,
        "wildcard `Disallow` lines over 20,000 pages, checked",
        (".pagedeck",),
    ),
    folders: (500, "folders, `init`", ("config", "dodo.py")),
}
"""Each shape has its smaller size, its description, and what is removed before each run."""


def scaling(folder, runs):
    print_header("Odd shapes", "Growth")
    for shape, (size, what, removed) in SHAPES.items():
        small, large = (_timed(shape, folder, n, removed, runs) for n in (size, size * 10))
        row(f"{size * 10:,} {what}", large, f"{large.cpu / small.cpu:.1f}x the CPU of {size:,}")


def _timed(shape, folder, size, removed, runs):
    def remove():
        for path in (folder / name for name in removed):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)

    shutil.rmtree(folder, ignore_errors=True)
    return timed(shape(folder, size), folder, runs, remove)
