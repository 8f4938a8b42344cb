"""Installs and runs the peer, npm `sitemap`, and compares its entries with ours."""

import os
import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import inputs
from measure import BUILD, once, remove

HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pagedeck-tasks/peer")


def install():
    HOME.mkdir(parents=True, exist_ok=True)
    if not (HOME / "node_modules/sitemap").exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", HOME, "sitemap@9"], check=True)
    shutil.copy(Path(__file__).with_name("peer.mjs"), HOME)


def run(folder):
    """Time the peer on a project's table. It writes to the project's folder `peer`."""
    return once(["node", HOME / "peer.mjs", inputs.TABLE, "peer"], folder)


def require_same_entries(folder):
    """Build a project with both tools, and exit unless they list the same entries."""
    once(BUILD, folder)
    run(folder)
    ours, theirs = (sorted(_entries(folder / name)) for name in ("site", "peer"))
    if not ours or ours != theirs:
        sys.exit(f"The outputs differ: we wrote {len(ours):,} entries, the peer {len(theirs):,}.")
    remove(folder)


def _entries(folder):
    """Yield each entry's URL and images, its time and its links."""
    from lxml import etree

    for file in folder.glob("sitemap*.xml"):
        for _, url in etree.iterparse(file, tag="{*}url"):
            times = [datetime.fromisoformat(each.text) for each in url.iter("{*}lastmod")]
            links = sorted((each.get("hreflang"), each.get("href")) for each in url.iter("{*}link"))
            yield [each.text for each in url.iter("{*}loc")], times, links
            url.clear()
