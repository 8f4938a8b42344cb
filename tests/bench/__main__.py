"""The benchmark: `python tests/bench`. docs/performance.md has its method and its figures."""

import argparse
import compileall
import itertools
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import inputs
from compare import summary
from measure import BUILD, DOIT, TOOL, apart, once, row, target, timed
from scaling import scaling

HERE = Path(__file__).parent
GATED = [DOIT, "--continue"]
QUICK_RUNS = 15
WALK = """import os
for folder, _, names in os.walk("site"):
    for name in names:
        os.stat(os.path.join(folder, name))
"""


def wipe(folder, *names):
    for name in names or ("site", ".pagedeck"):
        shutil.rmtree(folder / name, ignore_errors=True)


def first_build(folder, runs, command=BUILD):
    return timed(command, folder, runs, partial(wipe, folder))


def npm_peer(work, folder, runs):
    """Time the peer on a folder's table, and see that it wrote what we did."""
    home = work / "npm"
    if not home.exists():
        home.mkdir()
        shutil.copy(HERE / "peer.mjs", home)
        subprocess.run(["npm", "install", "--silent", "--prefix", home, "sitemap@9"], check=True)
    command = ["node", "peer.mjs", folder / "config/routes.csv", "site"]
    figures = timed(command, home, runs, partial(wipe, home))
    assert_agree(folder / "site", home / "site")
    wipe(home)
    return figures


def assert_agree(ours, theirs, links=True):
    found = apart(summary, ours, links), apart(summary, theirs, links)
    if found[0] != found[1] or not found[0][0]:
        sys.exit(f"The outputs differ: {found[0][0]:,} and {found[1][0]:,} entries.")


def faster(ours, peer, least):
    ratio = peer.seconds / ours.seconds
    return target(f"{ratio:.1f}x the peer's speed; at least {least}x", ratio >= least)


def slower(ours, other, what, most):
    ratio = ours.seconds / other.seconds
    return target(f"{ratio:.2f}x {what}; at most {most}x", ratio <= most)


def within(figures, mib):
    return target(f"at most {mib:,} MiB", figures.mib <= mib)


def identities(folder):
    return {(file.stat().st_ino, file.stat().st_mtime_ns): file for file in folder.iterdir()}


def table(work, options):
    folder, runs = work / "table", options.runs
    apart(inputs.plain_table, folder, options.paths)
    ours = first_build(folder, runs)
    peer = row("npm `sitemap`, any build", npm_peer(work, folder, runs), "same URLs and links")
    row("first build", ours, f"{faster(ours, peer, 12)}. {within(ours, 400)}")

    numbers = itertools.count()
    added = timed(BUILD, folder, runs, lambda: inputs.add_page(folder, next(numbers)))
    before = identities(folder / "site")
    inputs.add_page(folder, next(numbers))
    row("`doit info`, with that page to explain", timed([DOIT, "info", "sitemap:de"], folder, runs))
    once(BUILD, folder)
    sizes = {key: file.stat().st_size for key, file in identities(folder / "site").items()}
    share = sum(size for key, size in sizes.items() if key not in before) / sum(sizes.values())
    rewritten = target(f"{share:.1%} of the bytes; at most 10%", share <= 0.1)
    row("one page added in every locale", added, f"{faster(added, peer, 30)}. {rewritten}")

    (work / "dodo.py").write_text("def task_nothing():\n    return {'actions': [lambda: None]}\n")
    trivial = row("a trivial `doit` run", timed([DOIT], work, QUICK_RUNS))
    idle = timed(BUILD, folder, QUICK_RUNS)
    row("nothing changed", idle, slower(idle, trivial, "the trivial run", 2))
    row("`doit info`, up to date", timed([DOIT, "info", "sitemap:de"], folder, QUICK_RUNS))

    def check_out():
        wipe(work, "copy")
        shutil.copytree(folder, work / "copy")

    row("fresh checkout with restored state", timed(BUILD, work / "copy", runs, check_out))
    wipe(work, "copy")
    row("first build, `-n 2`", first_build(folder, runs, [DOIT, "-n", "2", "sitemap"]))

    gated = first_build(folder, runs, GATED)
    row("`doit --continue`, first build", gated, f"{faster(gated, peer, 4)}. {within(gated, 400)}")
    gated = timed(GATED, folder, runs, lambda: inputs.add_page(folder, next(numbers)))
    row("`doit --continue`, one page added", gated, faster(gated, peer, 10))
    gated = timed(GATED, folder, QUICK_RUNS)
    row("`doit --continue`, nothing changed", gated, slower(gated, trivial, "the trivial run", 2.5))
    reading_back(folder, runs, peer)
    wipe(folder)

    if options.large:
        apart(inputs.plain_table, folder, options.paths * 10)
        large = first_build(folder, runs)
        note = f"{slower(large, ours, 'the first build', 12)}. {within(large, 2560)}"
        row("first build, ten times the rows", large, note)


def translated(work, options):
    folder = work / "translated"
    apart(inputs.translated_table, folder, options.paths)
    ours = first_build(folder, options.runs)
    peer = row("npm `sitemap`, translated slugs", npm_peer(work, folder, options.runs))
    note = f"{faster(ours, peer, 4)}. {within(ours, 400)}"
    row("first build, shuffled, with `key` and translated slugs", ours, note)


def images(work, options):
    folder = work / "images"
    apart(inputs.with_images, folder, options.paths // 5)
    ours = first_build(folder, options.runs)
    peer = row("npm `sitemap`, with images", npm_peer(work, folder, options.runs))
    row("first build, a fifth of the URLs with three images each", ours, faster(ours, peer, 4))


def jsonl(work, options):
    apart(inputs.json_lines, work / "jsonl", options.paths)
    row("first build, JSON Lines", first_build(work / "jsonl", options.runs))


def html(work, options):
    folder, runs = work / "html", options.runs
    apart(inputs.built_site, folder, options.paths // 2)
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    install = [folder / "venv/bin/pip", "install", "--quiet", "hugesitemap==2.*"]
    subprocess.run(install, check=True, stderr=subprocess.DEVNULL)

    def unbuild():
        wipe(folder, ".pagedeck")
        for file in (folder / "site").glob("sitemap*"):
            file.unlink()

    def regenerate():
        for file in (folder / "site").glob("*/*/*.html"):
            file.write_bytes(file.read_bytes())

    def edit():
        with open(folder / f"site/en{inputs.path(7)}.html", "a") as page:
            page.write("<p>More.</p>")

    def unstamp():
        unbuild()
        (folder / "config/lastmod.toml").unlink(missing_ok=True)

    def beside(ours, task, before, least):
        """Time another release in the same way. It leaves its own state, so ours is made anew."""
        if not options.released:
            return ""
        unstamp(), once([options.released, task], folder)
        ratio = timed([options.released, task], folder, runs, before).seconds / ours.seconds
        unstamp(), once([DOIT, task], folder)
        return ". " + target(f"{ratio:.2f}x the released speed; at least {least}x", ratio >= least)

    generate = ["env", f"XDG_CONFIG_HOME={folder}/peer", "venv/bin/hugesitemap", "generate"]
    peer = row("`hugesitemap`, any build", timed(generate, folder, runs), "opens no page")
    ours = timed(BUILD, folder, runs, unbuild)
    assert_agree(folder / "site", folder / "peer", links=False)
    row("first build from HTML", ours, faster(ours, peer, 1) + beside(ours, "sitemap", unbuild, 1))
    bare = row("a bare walk and stat", timed([sys.executable, "-c", WALK], folder, QUICK_RUNS))
    idle = timed(BUILD, folder, QUICK_RUNS)
    row("nothing changed, HTML", idle, slower(idle, bare, "the bare walk", 2))
    once(GATED, folder)
    row("`doit --continue`, nothing changed, HTML", timed(GATED, folder, QUICK_RUNS))
    row("`doit --continue`, all written again, HTML", timed(GATED, folder, runs, regenerate))
    row("one page edited, HTML", timed(BUILD, folder, runs, edit))
    row("`doit --continue`, one page edited, HTML", timed(GATED, folder, runs, edit))

    inputs.project(folder, None, inputs.CODES[:5], 'lastmod = "content"')
    ours = timed([DOIT, "stamp"], folder, runs, unstamp)
    row("first `doit stamp`, reading all text", ours, beside(ours, "stamp", unstamp, 1.8)[2:])
    ours = timed([DOIT, "stamp"], folder, runs, regenerate)
    note = beside(ours, "stamp", regenerate, 5)[2:]
    row("`doit stamp`, all pages written again with the same bytes", ours, note)


def dates(work, options):
    folder, runs, editions = work / "dates", options.runs, itertools.count(1)
    stamp, file = [DOIT, "stamp"], folder / "config/lastmod.toml"

    def edit():
        inputs.with_digests(folder, options.paths, next(editions))

    edit()
    row("first `doit stamp`", timed(stamp, folder, runs, lambda: file.unlink(missing_ok=True)))
    row("`doit stamp`, one page edited", timed(stamp, folder, runs, edit))
    row("first build with `lastmod.toml`", first_build(folder, runs))
    row("one new date", timed(BUILD, folder, runs, lambda: (edit(), once(stamp, folder))))
    row("nothing changed, with `lastmod.toml`", timed(BUILD, folder, QUICK_RUNS))


def reading_back(folder, runs, peer):
    handler = partial(QuietFiles, directory=folder / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        via = ["--via", f"http://127.0.0.1:{server.server_port}"]
        audited = timed([DOIT, "audit", "--url", "https://example.com/", *via], folder, 1)
        server.shutdown()
    note = f"{faster(audited, peer, 2)}. {within(audited, 1024)}"
    row("`doit audit`, complete and clean", audited, note)
    shutil.copytree(folder / "site", folder / "old")
    inputs.add_page(folder, -1)
    once(BUILD, folder)
    diffed = timed([DOIT, "diff", "--against", "old"], folder, runs)
    row("`doit diff`, one page added", diffed, faster(diffed, peer, 10))
    config = folder / "config/pagedeck.toml"
    config.write_text(config.read_text().replace('xDefault = "en"', 'xDefault = "de"'))
    once(BUILD, folder)
    diffed = timed([TOOL, "diff", "old", "site"], folder, 1)
    row("`pagedeck-tasks diff`, every entry changed", diffed, within(diffed, 1024))
    wipe(folder, "old")
    reported = timed([DOIT, "report"], folder, 1)
    size = (folder / ".pagedeck/report.html").stat().st_size
    row("`doit report`", reported, f"a page of {size / 1024:.0f} KiB")


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def real(work, options):
    if options.table:
        inputs.real_table(work / "real", options.table)
        row(f"first build, `{options.table.name}`", first_build(work / "real", options.runs))
        row(f"nothing changed, `{options.table.name}`", timed(BUILD, work / "real", QUICK_RUNS))


CASES = {
    case.__name__: case for case in (table, translated, images, jsonl, real, html, dates, scaling)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--runs", type=int, default=5, help="of each slow case")
    parser.add_argument("--paths", type=int, default=100_000, help="in each of ten locales")
    parser.add_argument("--table", type=Path, help="a real table with the columns locale,path")
    parser.add_argument("--large", action="store_true", help="also ten times the rows: 12 GB")
    parser.add_argument("--released", help="the doit command of an install of release 0.1.0")
    options = parser.parse_args()
    # An install has its bytecode, even where Python is told to write none.
    compileall.compile_dir(HERE.parent.parent / "pagedeck_tasks", quiet=1)
    print("| Case | Seconds | CPU seconds | Peak MiB | Against the target |\n|---|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as work:
        for name in options.only:
            CASES[name](Path(work), options)
            wipe(Path(work), name)


if __name__ == "__main__":
    main()
