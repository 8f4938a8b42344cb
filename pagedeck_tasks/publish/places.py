"""Where the build may have written, and tidying the places that it has left."""

import os

from pagedeck_tasks.config.model import Config
from pagedeck_tasks.config.names import locale_in
from pagedeck_tasks.publish.ledger import Ledger
from pagedeck_tasks.publish.records import Record, record_name
from pagedeck_tasks.publish.robots import keep_robots
from pagedeck_tasks.publish.sweep import leftovers, remove
from pagedeck_tasks.store.state import State

Places = dict[str, list[str]]
"""A tree's folder to the codes of the locales that may have files in it."""


def load_places(state: State) -> Places:
    return dict(state.load("places") or {})


def note_places(config: Config, state: State) -> None:
    """Before anything is written, so that not even a killed run leaves a file unaccounted for."""
    places = load_places(state)
    now = {t.folder: sorted({*t.codes, *places.get(t.folder, ())}) for t in config.trees}
    if places != places | now:
        state.save("places", places | now)


def abandoned(config: Config, state: State, ledger: Ledger, living: set[str]) -> list[str]:
    """The folders that may hold files of ours and are none of `living`, by any name."""
    known = {config.out_dir, *(tree.folder for tree in config.trees), *ledger, *load_places(state)}
    real = {os.path.realpath(config.at(folder)) for folder in living}
    return sorted(f for f in known - living if os.path.realpath(config.at(f)) not in real)


def retire(config: Config, state: State, ledger: Ledger, records: dict[str, Record | None]) -> None:
    """Every index task ends with this, so the last of them sees all locales' records settled."""
    declared = config.locales if config.sitemap else {}
    # A locale that has yet to be built in its new tree keeps its last good files in the old one.
    homes = {(locale.folder, code) for code, locale in declared.items()}
    homes |= {(record.folder, code) for code, record in records.items() if record}
    living, trees = {folder for folder, _ in homes}, {tree.folder for tree in config.trees}

    for folder in abandoned(config, state, ledger, living):
        # Without a sitemap, a declared tree still wants its `allow` and `disallow`.
        keep_robots(config, folder, config.robots if folder in trees else None)
        remove(config, folder, leftovers(config, folder, (), None))
    for folder in ledger.keys() - living:
        del ledger[folder]

    places = load_places(state)
    left = {
        folder: [c for c in codes if (folder, c) in homes or not _vacate(config, ledger, folder, c)]
        for folder, codes in places.items()
        if folder in living
    }
    if left != places:
        state.save("places", left)
    for code in set(state.names("locales")) - declared.keys():
        state.forget(record_name(code))


def _vacate(config: Config, ledger: Ledger, folder: str, code: str) -> bool:
    """Remove a departed locale's files from a tree, once its index has stopped naming them."""
    shelf = ledger.get(folder)
    if shelf is None or any(row["locale"] == code for row in shelf["rows"]):
        return False
    ours = leftovers(config, folder, [shelf["index"]], [code])
    remove(config, folder, [name for name in ours if locale_in(name) == code])
    return True
