"""Replays real sites' deployments: `python tests/bench/replay.py LABELS REPOSITORY [NAME ...]`.

LABELS has one JSON object on a line for each site: `name`, `repo`, `subfolder`, `origin`, the
`commits` in order, the `edited` URLs and an `unchanged_sample` by commit, and the commits that are
`good_deployments` and `broken_deployments`. REPOSITORY is the path of a site's git repository of
built HTML, in which `{owner}` and `{name}` stand for the parts of `repo`. Only its HTML is read,
and no request is sent.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from html import unescape
from pathlib import Path
from urllib.parse import unquote

import tomli_w
from measure import DOIT, TOOL

from pagedeck_tasks.base.urls import stem

START, DAY = 1_780_000_000, 86_400
ENTRY = re.compile(r"<url>\s*<loc>([^<]*)</loc>\s*(?:<lastmod>([^<]*))?")
COLUMNS = {
    "right": "Edits dated",
    "false": "False moves",
    "missed": "Missed edits",
    "good": "Good deployments",
    "stopped": "Wrongly stopped",
    "broken": "Broken",
    "caught": "Caught",
}


class Replay:
    """Runs the recommended job on each commit, with the deployed history in a folder."""

    def __init__(self, site, repository, folder):
        self.site, self.repository, self.folder = site, repository, folder
        self.counts, self.dates, self.day = Counter(), {}, 0

    def run(self):
        first, *later = self.site["commits"]
        self.check_out(first)
        self.configure()
        if not self.deploy("history=fresh"):
            return self.counts
        for commit in later:
            self.check_out(commit)
            result = self.doit()
            is_stopped = result.returncode != 0
            if commit in self.site["broken_deployments"]:
                self.counts.update(broken=1, caught=is_stopped)
                continue
            if commit in self.site["good_deployments"]:
                self.counts.update(good=1, stopped=is_stopped)
            if is_stopped:
                print(f"{self.site['name']} {commit[:7]}: {result.stdout[-600:]}", file=sys.stderr)
            before = self.dates
            if self.deploy("shrink=yes" if is_stopped else None):
                self.count(commit, before)
        return self.counts

    def count(self, commit, before):
        """Only the labelled pages that both deployments list are counted, so no new page is."""
        both = before.keys() & self.dates.keys()
        moved = {url for url in both if self.dates[url] not in ("", before[url])}
        edited, unchanged = (
            both.intersection(map(spelling, self.site[name].get(commit, ())))
            for name in ("edited", "unchanged_sample")
        )
        found = {"right": edited & moved, "false": unchanged & moved, "missed": edited - moved}
        self.counts.update({name: len(urls) for name, urls in found.items()})
        for name in ("false", "missed"):
            for url in sorted(found[name]):
                print(f"{self.site['name']} {commit[:7]}: {name} {url}", file=sys.stderr)

    def check_out(self, commit):
        shutil.rmtree(out := self.folder / "site", ignore_errors=True)
        out.mkdir()
        tree = f"{commit}:{self.site['subfolder'].strip('.')}"
        lines = os.fsdecode(self.git("ls-tree", "-rz", tree)).split("\0")
        files = [line.split(maxsplit=3) for line in lines if re.match(r"100.*\.html$", line)]
        data, at = self.git("cat-file", "--batch", input="\n".join(f[2] for f in files).encode()), 0
        for *_, name in files:
            start = data.index(b"\n", at) + 1
            size, at = data[at:start].split()[-1], start
            if size != b"missing":
                at += int(size) + 1
                (out / name).parent.mkdir(parents=True, exist_ok=True)
                (out / name).write_bytes(data[start : at - 1])

    def configure(self):
        """Where `init` asks, its proposal is taken."""
        options = "--origin", self.site["origin"], "--pattern", "suffix"
        asked = self.command(TOOL, "init", "site", *options).stdout
        if proposal := re.search("^ *pagedeck-tasks (init .*)", asked, re.MULTILINE):
            self.command(TOOL, *shlex.split(proposal[1]))
        config = tomllib.loads((file := self.folder / "config/pagedeck.toml").read_text())
        config["build"]["history"] = "live"
        config["build"]["sitemap"] = {"pattern": "suffix", "lastmod": "content"}
        file.write_text(tomli_w.dumps(config))
        (self.folder / "live").mkdir()

    def deploy(self, word):
        if word and (result := self.doit(word)).returncode:
            print(f"{self.site['name']}: not deployed: {result.stdout[-600:]}", file=sys.stderr)
            return False
        shutil.rmtree(live := self.folder / "live")
        (self.folder / "site").rename(live)
        texts = (file.read_text() for file in live.glob("sitemap-*.xml"))
        self.dates = {spelling(unescape(u)): d for text in texts for u, d in ENTRY.findall(text)}
        return True

    def doit(self, *words):
        self.day += 1
        return self.command(DOIT, "sitemap", *words)

    def command(self, *command):
        env = os.environ | {"SOURCE_DATE_EPOCH": str(START + self.day * DAY)}
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
        return subprocess.run(command, cwd=self.folder, env=env, check=False, **output)

    def git(self, *arguments, **options):
        return subprocess.check_output(["git", "-C", self.repository, *arguments], **options)


def spelling(url):
    return stem(unquote(url))


def share(part, rest):
    return f"{part / (part + rest):.1%}" if part + rest else "not known"


def main(labels, repository, *names):
    total = Counter()
    print(f"| Site | {' | '.join(COLUMNS.values())} |\n|---|{'--:|' * len(COLUMNS)}")
    for site in map(json.loads, Path(labels).read_text(encoding="utf-8").splitlines()):
        if site["name"] in names or not names:
            owner, name = site["repo"].split("/")
            with tempfile.TemporaryDirectory() as folder:
                counts = Replay(site, repository.format(owner=owner, name=name), Path(folder)).run()
            print(f"| {site['name']} |", *(f"{counts[c]:d} |" for c in COLUMNS), flush=True)
            total += counts
    print(f"\nMoves that were real edits: {share(total['right'], total['false'])}")
    print(f"Real edits that moved the date: {share(total['right'], total['missed'])}")
    print(f"Wrongful stops: {total['stopped']} of {total['good']}")
    print(f"Broken deployments that were stopped: {total['caught']} of {total['broken']}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 2 else sys.exit(__doc__)
