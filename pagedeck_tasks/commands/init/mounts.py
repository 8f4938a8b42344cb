"""Infers a built site's hosts and base path from its pages' own URLs."""

from collections import Counter
from typing import NamedTuple

from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.base.urls import split_url
from pagedeck_tasks.commands.init.evidence import (
    Files,
    by_folder,
    is_code,
    same_language,
)
from pagedeck_tasks.sources.html.files import address_of


class Mount(NamedTuple):
    origin: str
    base: str


def mount_of(files: Files, language: str = "") -> Mount | None:
    """Return where most pages say that they are, if their URLs end in their own paths."""
    votes: Counter[Mount] = Counter()
    for name, tags in files.items():
        own = (url for tag, url in tags.alternates if same_language(tag, language or tags.lang))
        if parts := split_url(tags.canonical or next(own, "")):
            path, tail = stem(parts[1]), stem(address_of(name))
            if path.endswith(tail):
                votes[Mount(parts[0], path.removesuffix(tail))] += 1
    return next((mount for mount, _ in votes.most_common(1)), None)


def trees_in(files: Files, origin: str) -> dict[str, Mount]:
    """Return the folders that are each a whole host's, as Hugo's multihost mode makes them."""
    folders, loose = by_folder(files)
    mounts = {
        name: mount_of(inside, name if is_code(name) else "") for name, inside in folders.items()
    }
    roots = {name: m for name, m in mounts.items() if m and not m.base.endswith(f"/{name}")}
    claims = Counter(mount.origin for mount in roots.values())
    trees = {name: mount for name, mount in roots.items() if claims[mount.origin] == 1}
    alone = not loose and trees.keys() == folders.keys()
    return {name: mount for name, mount in trees.items() if alone or mount.origin != origin}
