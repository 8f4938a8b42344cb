"""The benchmark's cases. Each plays one round on a new project, and yields what it measured.

It yields a label with `Figures` for a row of the table, or with a text for a line below it.
"""

import shutil
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import inputs
import pages
from measure import BUILD, DOIT, GATED, TOOL, once, remove, timed

SHOP_EDITS = {"one row changed": inputs.change_row, "one row added": inputs.add_row}
SIMPLE_EDITS = {"one page added in every locale": inputs.add_page}
_QUICK_RUNS = 5


def builds(folder, edits):
    """Time a first build, each edit and a no-op, without and with the gate."""
    original = folder / "original.csv"
    shutil.copy(folder / inputs.TABLE, original)
    for name, command in (("`doit sitemap`", BUILD), ("`doit --continue`", GATED)):
        remove(folder / "site", folder / ".pagedeck")
        shutil.copy(original, folder / inputs.TABLE)
        yield f"{name}, first build", once(command, folder)
        for label, edit in edits.items():
            edit(folder)
            yield f"{name}, {label}", once(command, folder)
        once(command, folder)  # The edited table is hashed once more, if it was very new.
        yield f"{name}, nothing changed", timed(command, folder, _QUICK_RUNS)


def deployed(folder, from_function=False, built_pages=0):
    """Time the recommended job: content dates, and a history that is read from a loopback host."""
    site, live = folder / "site", folder / "live"
    name = f"history, {'function, ' * from_function}{'beside built pages, ' * bool(built_pages)}"
    inputs.with_digests(folder)
    with _serving(live) as origin:
        settings = 'lastmod = "content"\nimages = true'
        build = f'history = "{origin}"' + '\nhtml = true\ndynamic = ["*"]' * bool(built_pages)
        inputs.project(folder, "routes.csv", sitemap=settings, build=build)
        pages.write_pages(folder, built_pages)
        (folder / "dodo.py").write_text(inputs.DODO_WITH_FUNCTION if from_function else inputs.DODO)
        yield f"{name}first run", once([*GATED, "history=fresh"], folder)
        _deploy(site, live)
        inputs.add_product(folder, 1)
        yield f"{name}state and output kept, one new row", once(GATED, folder)
        _deploy(site, live)
        once(GATED, folder)
        yield f"{name}state and output kept, nothing changed", once(GATED, folder)
        remove(site, folder / ".pagedeck")
        pages.write_pages(folder, built_pages)
        inputs.add_product(folder, 2)
        yield f"{name}fresh checkout, one new row", once(GATED, folder)
    parts = {file.name: file.stat().st_size for file in site.glob("sitemap-history.*")}
    rewritten = sum(size for file, size in parts.items() if not (live / file).exists())
    with open(folder / inputs.TABLE, "rb") as table:
        urls = sum(1 for _ in table) - 1
    yield "The history's bytes per URL", f"{sum(parts.values()) / urls:.1f}"
    yield (
        "The share of its bytes that one new row rewrites",
        f"{rewritten / sum(parts.values()):.2%}",
    )


def _deploy(site, live):
    """A build reads only the history of a deployment that has one."""
    remove(live)
    live.mkdir()
    for file in site.glob("sitemap-history.*"):
        shutil.copy(file, live)


def commands(folder):
    """Time other ways to build the simple table, and the commands that read its sitemaps."""
    yield "`doit -n 2 sitemap`, first build", once([DOIT, "-n", "2", "sitemap"], folder)
    copy = shutil.copytree(folder, folder.with_name("copy"))
    yield "`doit sitemap`, fresh checkout with restored state", once(BUILD, copy)
    (copy / "site").rename(folder / "old")
    remove(copy)
    yield "`doit audit`, complete and clean", _audit(folder)
    inputs.add_page(folder)
    yield "`doit info`, one page added", once([DOIT, "info", "sitemap:de"], folder)
    once(BUILD, folder)
    yield "`doit diff`, one page added", once([DOIT, "diff", "--against", "old"], folder)
    config = folder / "config/pagedeck.toml"
    config.write_text(config.read_text().replace('xDefault = "en"', 'xDefault = "de"'))
    once(BUILD, folder)
    yield "`pagedeck-tasks diff`, every entry changed", once([TOOL, "diff", "old", "site"], folder)


def _audit(folder):
    with _serving(folder / "site") as origin:
        return once([DOIT, "audit", "--url", "https://example.com/", "--via", origin], folder)


@contextmanager
def _serving(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietFiles, directory=folder)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class _QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass
