"""Removing what the build no longer makes, and nothing else."""

import os
from collections.abc import Collection
from contextlib import suppress

from pagedeck_tasks.config.model import Config, shelved
from pagedeck_tasks.faults import refusing
from pagedeck_tasks.publish.marks import candidates, is_index, is_marked


def leftovers(
    config: Config, folder: str, keep: Collection[str], codes: Collection[str] | None
) -> list[str]:
    """Our files in a tree, but for `keep`. Indexes come first, to go before what they name."""
    at = config.at(folder)
    names = [name for name in candidates(at, codes) if name not in keep]
    # Under -n, a draft in a tree that lies inside this one may be another worker's.
    inner = tuple(f"{os.path.relpath(tree.folder, folder)}/" for tree in config.trees)
    drafts = [name for name in names if name.endswith(".tmp") and not name.startswith(inner)]
    ours = drafts + [name for name in names if not name.endswith(".tmp") and is_marked(at, name)]
    return sorted(ours, key=lambda name: (not is_index(at, name), name))


def remove(config: Config, folder: str, names: list[str]) -> None:
    for name in names:
        with refusing("removed", shelved(folder, name)):
            os.unlink(config.at(folder, name))
    emptied = {os.path.dirname(name) for name in names}
    for inner in sorted(emptied | {""} if names else emptied, reverse=True):
        if inner or folder != config.out_dir:
            with suppress(OSError):  # unless something else is in it
                os.rmdir(config.at(folder, inner))
