"""Writes a tree's history: its parts first, then the main file, and removes old parts last."""

import os
from collections.abc import Iterator
from contextlib import suppress

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, InvalidValue, os_errors
from pagedeck_tasks.base.files import read_file, update_file
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.config.model import Config, Tree, history_name, is_history_file
from pagedeck_tasks.pages.lastmod import DIGEST_LENGTH
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.sources.dates import IndexDates
from pagedeck_tasks.sources.history.copies import DEPLOYED_SET, NEXT_SET, Copies
from pagedeck_tasks.sources.history.format import FORMAT, read_main


def write_history(
    config: Config, store: Store, tree: Tree, contents: dict[str, str] | None, dates: IndexDates
) -> list[str]:
    """Return the names of the files. `contents` has the digest of each sitemap, by its name.

    It is None after a failure. The deployed history is then written, which erases nothing.
    """
    assert config.sitemap, "there is no history without [build.sitemap]"
    copies = Copies(store)
    histories = copies.load(DEPLOYED_SET if contents is None else NEXT_SET)
    main = histories and read_main(histories.mains[tree.folder].encode())
    if not main or main.method is None:
        return []
    if contents is not None:
        main.sitemaps = {
            name: (digest[:DIGEST_LENGTH], dates.of(tree.url(name), [digest]))
            for name, digest in sorted(contents.items())
        }
    files = {history_name(config.sitemap, p.digest): copies.packed(p.digest) for p in main.parts}
    files[name := history_name(config.sitemap)] = main.text().encode()
    _refuse_other_file(config, tree.file(name))
    for name, data in files.items():
        with os_errors("written", tree.file(name)):
            update_file(config.at(tree.file(name)), data)
    return list(files)


def history_files(config: Config, folder: str) -> list[str]:
    assert config.sitemap, "there is no history without [build.sitemap]"
    with os_errors("read", folder):
        names = os.listdir(config.at(folder)) if os.path.isdir(config.at(folder)) else []
    return [name for name in names if is_history_file(config.sitemap, name)]


def history_faults(config: Config, store: Store, tree: Tree) -> Iterator[Diagnostic]:
    """Yield what is wrong with a tree's history, since deploying it would lose the dates."""
    assert config.sitemap, "there is no history without [build.sitemap]"
    file, copies = tree.file(history_name(config.sitemap)), Copies(store)
    planned = copies.load(NEXT_SET)
    try:
        with os_errors("read", file):
            main = read_main(read_file(config.at(file)) or b"")
    except InvalidValue as bad:
        is_there = os.path.exists(config.at(file))
        problem = f"the history {bad.fault.problem}" if is_there else "the history is not there"
        yield Diagnostic(file, problem, "Run `doit sitemap`.", Kind.STALE)
        return
    for part in main.parts:
        file = tree.file(history_name(config.sitemap, part.digest))
        with suppress(OSError):
            data = read_file(config.at(file))
            is_known = planned and part.digest in planned.parts
            if data and (not is_known or data == copies.packed(part.digest)):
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
        raise InputError(Diagnostic(file, problem, "Move it out of the history's way."))
