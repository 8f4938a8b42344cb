"""Finds a tree's HTML files."""

import os
import time
from collections.abc import Iterable
from stat import S_ISREG
from typing import NamedTuple

from pagedeck_tasks.base.files import TEMPORARY, stat_key
from pagedeck_tasks.base.store import FOLDER
from pagedeck_tasks.base.urls import file_name_of
from pagedeck_tasks.config.model import Config, Tree, file_in

_ENDINGS = (".html", ".htm", ".HTML", ".HTM")


class Walk(NamedTuple):
    stat_keys: dict[str, int]
    """Each file's name within the tree maps to its stat key, which is 0 if it has none."""
    temporaries: list[str]
    others: list[str]
    """The files that are not HTML, which may be documents. They are gathered only on request."""
    aliases: list[str]
    """Links to other folders of the tree, such as `latest/`. Their files are listed too."""
    unseen: list[str]
    """The hidden folders, and the links to folders, that were not entered."""
    symlinks: list[str]
    """The HTML files that are links, and the links to folders that were entered."""


def walk_tree(config: Config, tree: Tree) -> Walk:
    within = file_in(tree.folder, "")
    inner = (other.folder for other in config.trees if other is not tree)
    skipped = [config.at(folder) for folder in inner if folder.startswith(within) or ".." in within]
    prefixes = [file_name_of(config.locales[code].prefix[1:]) for code in tree.codes]
    others = bool(config.documents) or (config.host.redirects_missing_files and config.has_rows)
    others = others or (config.reads_html and config.media.images)
    return walk(config.at(tree.folder), skipped, prefixes, others)


def walk(
    folder: str, skipped: Iterable[str] = (), followed: Iterable[str] = (), others: bool = False
) -> Walk:
    """A link to a folder is followed if it is among `followed`, or is an alias."""
    found = Walk({}, [], [], [], [], [])
    skipped, followed = set(map(os.path.normpath, skipped)), set(followed)
    now = time.time_ns()
    pending = [(os.path.normpath(folder), "")] if os.path.isdir(folder) else []
    while pending:
        path, inside = pending.pop()
        with os.scandir(path) as entries:
            for entry in entries:
                name = entry.name
                if name[0] == ".":
                    if TEMPORARY.fullmatch(name):
                        found.temporaries.append(entry.path)
                    elif others and name != FOLDER:
                        found.unseen.append(inside + name)
                elif entry.is_dir(follow_symlinks=False) or (
                    entry.is_symlink() and os.path.isdir(entry.path)
                ):
                    inner, named = entry.path, inside + name
                    if (
                        entry.is_symlink()
                        and named not in followed
                        and named.lower() not in followed
                    ):
                        if named.startswith(tuple(found.aliases)) or not _is_alias(folder, inner):
                            found.unseen.append(f"{named}/")
                            continue
                        found.aliases.append(f"{named}/")
                    if inner in skipped:
                        found.unseen.append(f"{named}/")
                    else:
                        pending.append((inner, f"{named}/"))
                        if entry.is_symlink():
                            found.symlinks.append(named)
                elif name.endswith(_ENDINGS):
                    try:
                        status = entry.stat()
                    except OSError:
                        # The file is a link that dangles or loops.
                        continue
                    if S_ISREG(status.st_mode):
                        found.stat_keys[inside + name] = stat_key(status, now)
                        if entry.is_symlink():
                            found.symlinks.append(inside + name)
                elif others and os.path.isfile(entry.path):
                    found.others.append(inside + name)
    return found


def _is_alias(tree: str, link: str) -> bool:
    """Check whether a link stays within the tree, and does not lead back up."""
    top, beside, target = (
        os.path.realpath(each) + os.sep for each in (tree, os.path.dirname(link), link)
    )
    return target.startswith(top) and not beside.startswith(target)
