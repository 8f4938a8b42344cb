"""The benchmark: `python tests/bench [CASE ...]`. docs/performance.md has its method."""

import argparse
import compileall
import math
import shutil
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import cases
import inputs
import peer
from measure import Figures, apart, print_header, remove, row, summarize
from scaling import scaling

TITLES = {inputs.shop_table: "A shop's table", inputs.simple_table: "A simple table"}
CASES = {
    "shop": (inputs.shop_table, partial(cases.builds, edits=cases.SHOP_EDITS)),
    "history": (inputs.shop_table, cases.deployed),
    "function": (inputs.shop_table, partial(cases.deployed, from_function=True)),
    "mixed": (inputs.shop_table, partial(cases.deployed, built_pages=1500)),
    "simple": (inputs.simple_table, partial(cases.builds, edits=cases.SIMPLE_EDITS)),
    "commands": (inputs.simple_table, cases.commands),
}
"""Each case has a table and a round. Cases with the same table share the runs of the peer."""

USUAL = ["history", "function", "mixed", "shop", "simple"]
PEER = "npm `sitemap`, any build"
COMPARED_ROWS = 5000


def measure_table(work, write_table, rounds, rows, runs, has_peer):
    """Alternate the peer with a round of each case, and print the medians."""
    source, project, results = work / "source", work / "project", defaultdict(list)
    if has_peer:
        peer.install()
        write_table(project, COMPARED_ROWS)
        apart(peer.require_same_entries, project)
    write_table(source, rows)
    for _ in range(runs):
        if has_peer:
            results[PEER].append(peer.run(source))
            remove(source / "peer")
        for play in rounds:
            for label, result in play(shutil.copytree(source, project)):
                results[label].append(result)
            remove(project)
    print_results(f"{TITLES[write_table]}, {rows:,} rows", results)


def print_results(title, results):
    times = {label: summarize(own) for label, own in results.items() if type(own[0]) is Figures}
    print_header(title, "Speed against the peer")
    for label, figures in times.items():
        is_compared = PEER in times and label != PEER
        row(label, figures, ratio(times[PEER].seconds, figures.seconds) if is_compared else "")
    if facts := [f"- {label}: {own[0]}" for label, own in results.items() if label not in times]:
        print("", *facts, sep="\n", flush=True)


def ratio(theirs, ours):
    """Round down: to a tenth below 10, and otherwise to a whole number."""
    times = theirs / ours
    return f"{math.floor(times)}x" if times >= 10 else f"{math.floor(times * 10) / 10}x"


def read_options():
    names = [*CASES, "large", "scaling"]
    parser = argparse.ArgumentParser(description=__doc__)
    described = f"any of {', '.join(names)} (default: {' '.join(USUAL)})"
    parser.add_argument("cases", nargs="*", default=USUAL, metavar="CASE", help=described)
    parser.add_argument("--rows", type=int, default=1_000_000, help="`large` has ten times as many")
    parser.add_argument("--runs", type=int, default=3, help="`large` runs once")
    parser.add_argument("--no-peer", action="store_true", help="time only our own commands")
    options = parser.parse_args()
    if unknown := set(options.cases).difference(names):
        parser.error(f"{min(unknown)} is not a case")
    return options


def main():
    options, rounds = read_options(), defaultdict(list)
    for name, (write_table, play) in CASES.items():
        if name in options.cases:
            rounds[write_table].append(play)
    # An install has its bytecode, even where Python is told to write none.
    compileall.compile_dir(Path(__file__).parents[2] / "pagedeck_tasks", quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for write_table, own in rounds.items():
            measure_table(work, write_table, own, options.rows, options.runs, not options.no_peer)
        if "large" in options.cases:
            write_table, play = CASES["shop"]
            measure_table(work, write_table, [play], options.rows * 10, runs=1, has_peer=False)
        if "scaling" in options.cases:
            scaling(work / "scaling", options.runs)


if __name__ == "__main__":
    main()
