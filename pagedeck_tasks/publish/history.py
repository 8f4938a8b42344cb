"""Writes a tree's history: its parts first, then the main file, and removes old parts last."""

import os
from collections.abc import Iterator
from contextlib import suppress

from pagedeck_tasks.base.blobs import blob_digest
from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, InvalidValue, os_errors
from pagedeck_tasks.base.files import read_file, update_file
from pagedeck_tasks.base.store import Store, StoredBlobs
from pagedeck_tasks.config.model import Config, Tree, is_history_file
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.site import Site
from pagedeck_tasks.state.deployment import last_deployed
from pagedeck_tasks.state.history import FORMAT, NEXT_HISTORY, read_main
from pagedeck_tasks.state.lastmod import DIGEST_LENGTH, IndexDates


def deployed_index_dates(site: Site) -> IndexDates:
    """A sitemap that differs from the deployed one gets the time of this build."""
    histories = site.deployed.histories if site.deployed else {}
    files: dict[str, tuple[str, str]] = {}
    for tree in (tree for tree in site.config.trees if tree.folder in histories):
        files |= {tree.url(n): line for n, line in histories[tree.folder].main.sitemaps.items()}
    planned = site.store.load(NEXT_HISTORY)
    files = files if histories else site.stored.of_index().files
    return IndexDates(files, default=planned.time if planned else "")


def write_history(
    config: Config, store: Store, tree: Tree, contents: dict[str, str] | None, dates: IndexDates
) -> list[str]:
    """Return the names of the files. `contents` has the digest of each sitemap, by its name.

    It is None after a failure. The deployed history is then written, which erases nothing.
    """
    source = last_deployed(config, store) if contents is None else store.load(NEXT_HISTORY)
    if not source or not (history := source.histories.get(tree.folder)):
        return []
    main, blobs = history.main, StoredBlobs(store)
    if contents is not None:
        main.sitemaps = {
            name: (digest[:DIGEST_LENGTH], dates.of(tree.url(name), [digest]))
            for name, digest in sorted(contents.items())
        }
    files = {config.sitemap.history_file(p.digest): blobs.get(p.packed) for p in history.parts}
    files[name := config.sitemap.history_file()] = main.text().encode()
    _refuse_other_file(config, tree.file(name))
    for name, data in files.items():
        with os_errors("written", tree.file(name)):
            update_file(config.at(tree.file(name)), data)
    return list(files)


def history_files(config: Config, folder: str) -> list[str]:
    with os_errors("read", folder):
        names = os.listdir(config.at(folder)) if os.path.isdir(config.at(folder)) else []
    return [name for name in names if is_history_file(config.sitemap, name)]


def history_faults(config: Config, store: Store, tree: Tree) -> Iterator[Diagnostic]:
    """Yield what is wrong with a tree's history, since deploying it would lose the dates."""
    file, planned = tree.file(config.sitemap.history_file()), store.load(NEXT_HISTORY)
    histories = planned.histories.values() if planned else ()
    known = {part.digest: part.packed.digest for each in histories for part in each.parts}
    try:
        with os_errors("read", file):
            main = read_main(read_file(config.at(file)) or b"")
    except InvalidValue as bad:
        is_there = os.path.exists(config.at(file))
        problem = f"the history {bad.fault.problem}" if is_there else "the history is not there"
        yield Diagnostic(file, problem, "Run `doit sitemap`.", Kind.STALE)
        return
    for part in main.parts:
        file = tree.file(config.sitemap.history_file(part.digest))
        with suppress(OSError):
            data = read_file(config.at(file))
            if data and known.get(part.digest) in (None, blob_digest(data)):
                continue
        problem = "this part of the history is missing or was edited"
        yield Diagnostic(file, problem, "Run `doit sitemap`.", Kind.STALE)


def _refuse_other_file(config: Config, file: str) -> None:
    """A power cut can leave our own file empty, zeroed or cut short."""
    with os_errors("read", file):
        start = (read_file(config.at(file), 64) or b"").rstrip(b"\0")
    ours = f'{{\n"format": "{FORMAT}"'.encode()
    if not (start.startswith(ours) or ours.startswith(start) or FORMAT.encode() in start):
        problem = "was written by another tool, and is left as it is"
        raise InputError(file, problem, "Move it out of the history's way.")
