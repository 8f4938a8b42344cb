"""The benchmark's cases. Each plays one round on a new project, and yields what it measured.

It yields a label with `Figures` for a row of the table, or with a text for a line below it.
"""

import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import inputs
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


def history(folder):
    """Time the first run with a history, and then a run that has only the last deployment."""
    site, previous = folder / "site", folder / "previous"
    inputs.project(folder, "routes.csv", sitemap=inputs.SHOP_SETTINGS, build='history = "previous"')
    previous.mkdir()
    yield "`doit sitemap` with `history`, first run", once(BUILD, folder)
    remove(previous, folder / ".pagedeck")
    site.rename(previous)
    inputs.change_row(folder)
    yield "`doit sitemap` with `history`, fresh checkout, one row changed", once(BUILD, folder)
    old, new = ({f.name: f for f in each.glob("sitemap-history.*")} for each in (previous, site))
    size = sum(file.stat().st_size for file in new.values())
    rewritten = sum(
        file.stat().st_size
        for name, file in new.items()
        if name not in old or old[name].read_bytes() != file.read_bytes()
    )
    with open(folder / inputs.TABLE, "rb") as table:
        urls = sum(1 for _ in table) - 1
    yield "The history's bytes per URL", f"{size / urls:.1f}"
    yield "The share of its bytes that one changed row rewrites", f"{rewritten / size:.2%}"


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
    handler = partial(_QuietFiles, directory=folder / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        via = ["--via", f"http://127.0.0.1:{server.server_port}"]
        try:
            return once([DOIT, "audit", "--url", "https://example.com/", *via], folder)
        finally:
            server.shutdown()


class _QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass
