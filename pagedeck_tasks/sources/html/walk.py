"""Finding a tree's HTML files."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from stat import S_ISREG
from typing import NamedTuple

from pagedeck_tasks.config.model import Config, Tree
from pagedeck_tasks.paths import file_name_of
from pagedeck_tasks.store.atomic import TEMPORARY
from pagedeck_tasks.store.digests import stamp_of

_ENDINGS = (".html", ".htm", ".HTML", ".HTM")


class Walk(NamedTuple):
    stamps: dict[str, int]
    """Each file's name from the tree's folder, with its stamp if it has one."""
    temporaries: list[str]
    """What a killed `head` left."""
    aliases: list[str]
    """The links to other folders of the tree, such as `latest/`, whose files are among the rest."""


def walk_tree(config: Config, tree: Tree) -> Walk:
    skipped = [config.at(other.folder) for other in config.trees if other is not tree]
    prefixes = [file_name_of(config.locales[code].prefix[1:]) for code in tree.codes]
    return walk(config.at(tree.folder), skipped, prefixes)


def walk(folder: str, skipped: Iterable[str] = (), followed: Iterable[str] = ()) -> Walk:
    """A link to a folder is followed if it is among `followed`, or is an alias."""
    found = Walk({}, [], [])
    skipped, followed = set(map(os.path.normpath, skipped)), set(followed)
    now = time.time_ns()
    pending = [(os.path.normpath(folder), "")] if os.path.isdir(folder) else []
    while pending:
        path, inside = pending.pop()
        with _entries(path) as entries:
            for entry in entries:
                name = entry.name
                if name[0] == ".":
                    if TEMPORARY.fullmatch(name):
                        found.temporaries.append(os.path.join(path, name))
                elif entry.is_dir(follow_symlinks=False) or (
                    entry.is_symlink() and os.path.isdir(os.path.join(path, name))
                ):
                    inner, named = os.path.join(path, name), inside + name
                    if entry.is_symlink() and named not in followed:
                        if named.startswith(tuple(found.aliases)) or not _is_alias(folder, inner):
                            continue
                        found.aliases.append(f"{named}/")
                    if inner not in skipped:
                        pending.append((inner, f"{named}/"))
                elif name.endswith(_ENDINGS):
                    try:
                        status = entry.stat()
                    except OSError:
                        continue  # a link that dangles or loops
                    if S_ISREG(status.st_mode):
                        found.stamps[inside + name] = stamp_of(status, now)
    return found


def _is_alias(tree: str, link: str) -> bool:
    """Whether a link stays within the tree, and does not lead back up."""
    root, beside, target = (
        os.path.realpath(each) + os.sep for each in (tree, os.path.dirname(link), link)
    )
    return target.startswith(root) and not beside.startswith(target)


@contextmanager
def _entries(path: str) -> Iterator[Iterable[os.DirEntry[str]]]:
    """By descriptor where that can be, since a `stat` is then a fifth quicker."""
    with ExitStack() as stack:
        folder: str | int = path
        if os.scandir in os.supports_fd:
            folder = os.open(path, os.O_RDONLY)
            stack.callback(os.close, folder)
        yield stack.enter_context(os.scandir(folder))
