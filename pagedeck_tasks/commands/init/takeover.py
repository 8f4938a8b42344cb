"""`init` puts the new index at the address that crawlers already know."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import count

from pagedeck_tasks.base.files import read_limited, write_user_files
from pagedeck_tasks.base.text import few
from pagedeck_tasks.commands.init.old_sitemap import OldSitemap
from pagedeck_tasks.commands.init.platforms import Generator
from pagedeck_tasks.config.model import Config, owner_of
from pagedeck_tasks.config.sitemap import INDEX_NAME
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.robots import RobotsTxt
from pagedeck_tasks.read.discovery import USUAL_NAMES
from pagedeck_tasks.sources.hosts.files import crawled_robots

COPIES = "config/old-sitemap"


def index_name(config: Config, old: OldSitemap, generator: Generator | None) -> tuple[str, str]:
    """Return the name for the index, and the reason for it."""
    if generator and generator.reads_sitemap:
        return USUAL_NAMES[1], f"{generator.name} reads its own {USUAL_NAMES[0]} in the browser."
    named = list(_usable(config, _named_in_robots(config)))
    if named:
        return min(named, key=lambda name: name not in USUAL_NAMES), "robots.txt names this file."
    known = {n for n in USUAL_NAMES for tree in config.trees if tree.file(n) in old.entry_points}
    if USUAL_NAMES[0] not in known and (usual := [name for name in USUAL_NAMES if name in known]):
        return usual[0], "The old index is at this address."
    return USUAL_NAMES[0], ""


def save_copies(old: OldSitemap, folder: str) -> list[str]:
    """Copy the old files, before a build replaces them. An earlier copy is never overwritten."""
    if not old.files:
        return []
    names = (COPIES + (f"-{number}" if number > 1 else "") for number in count(1))
    target = next(name for name in names if not os.path.lexists(name))
    root = os.getcwd()
    copies = (
        (f"{target}/{os.path.relpath(file, folder)}", read_limited(root, file, limits.TABLE_BYTES))
        for file in old.files
    )
    write_user_files(root, copies)
    return [f"Saved a copy of the old sitemap files in {target}/."]


def describe(config: Config, old: OldSitemap, generator: Generator | None) -> list[str]:
    """Say which of the old addresses the new index takes, and what to do about the others."""
    assert config.sitemap, "init always writes [build.sitemap]"
    index = config.sitemap.index_name
    ours = {tree.file(index) for tree in config.trees}
    how = f" ({generator.sitemap_switch})" if generator and generator.sitemap_switch else ""
    lines = []
    if taken := [file for file in old.files if file in ours]:
        lines.append(
            f"The new index takes over {few(taken)}, and replaces what the generator writes there. "
            f"You can switch the generator's sitemap off{how}."
        )
    if others := [file for file in old.entry_points if file not in ours]:
        lines.append(
            f"The old sitemap at {few(others)} stays beside the new index. "
            f"Submit {config.trees[0].url(index)} to search engines before you remove it."
        )
    if stale := [name for name in _named_in_robots(config) if name != index]:
        lines.append(
            f"robots.txt also names {few(stale)}. `doit check` fails once such a file is gone: "
            f"then have robots.txt name only {index}."
        )
    return lines


def _named_in_robots(config: Config) -> list[str]:
    """Return the files that robots.txt names, on the tree's host in any spelling."""
    names = []
    for tree in config.trees:
        host = re.escape(tree.origin.partition("//")[2].removeprefix("www."))
        for line in RobotsTxt(crawled_robots(config, tree)).sitemaps:
            if found := re.fullmatch(
                rf"(?:https?://(?:www\.)?{host})?/([^/].*)", line, re.IGNORECASE
            ):
                names.append(found[1])
    return list(dict.fromkeys(names))


def _usable(config: Config, names: Iterable[str]) -> Iterator[str]:
    assert config.sitemap, "init always writes [build.sitemap]"
    for name in names:
        if INDEX_NAME.fullmatch(name) and not owner_of(config.sitemap, config.locales, name):
            yield name
