"""Telling our files from others', by the mark that each bears of its own path."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from pagedeck_tasks.config.model import Config, shelved
from pagedeck_tasks.faults import Fault
from pagedeck_tasks.files import xml
from pagedeck_tasks.store.atomic import TEMPORARY

_START = 512
_LIKE_A_TAG = re.compile(r"[a-z]{2,3}(?:[-_]\w{2,8}){0,3}", re.IGNORECASE)


def read_sitemap(path: str, most: int) -> bytes:
    """The first bytes of a file, uncompressed; none if it is no readable file."""
    import gzip
    import zlib

    if os.path.isfile(path):
        opener = gzip.open if path.endswith(".gz") else open
        with suppress(OSError, EOFError, zlib.error), opener(path, "rb") as stream:
            return stream.read(most)
    return b""


def is_marked(folder: str, name: str) -> bool:
    return os.fsencode(xml.mark(name)) in read_sitemap(os.path.join(folder, name), _START)


def is_index(folder: str, name: str) -> bool:
    return b"<sitemapindex" in read_sitemap(os.path.join(folder, name), _START)


def obstacle(config: Config, folder: str, name: str, recorded: bool) -> Fault | None:
    """The fault, if something that is not ours to replace stands at one of our addresses."""
    path = config.at(folder, name)
    if os.path.isdir(path):
        return Fault(shelved(folder, name), "is a folder", "Move it out of the sitemap's way.")
    free = recorded or (config.sitemap and config.sitemap.overwrite) or not os.path.exists(path)
    # A mark of another path is ours too: a tree can move to where a locale's folder was.
    if free or xml.MARK_START.encode() in read_sitemap(path, _START):
        return None
    return Fault(
        shelved(folder, name),
        "was written by another tool, and is left as it is",
        "Stop the generator writing it, choose another `index` or `pattern`, "
        "or set `overwrite = true`, all under [build.sitemap].",
    )


def candidates(folder: str, codes: Collection[str] | None) -> Iterator[str]:
    """The names in a tree that could be sitemaps or our temporary files.

    They lie at its root or in a locale's folder. A site may have a folder for each page, so only
    those of `codes` and those named like a language are opened; with None, all are.
    """
    for entry in _entries(folder):
        if _could_be_ours(entry):
            yield entry.name
        elif codes is None or entry.name in codes or _LIKE_A_TAG.fullmatch(entry.name):
            inside = _entries(entry.path) if os.path.isdir(entry.path) else []
            yield from (f"{entry.name}/{each.name}" for each in inside if _could_be_ours(each))


def _could_be_ours(entry: os.DirEntry[str]) -> bool:
    name = entry.name
    if not name.endswith((".xml", ".xml.gz", ".tmp")):
        return False
    return entry.is_file() and (not name.endswith(".tmp") or bool(TEMPORARY.fullmatch(name)))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []
