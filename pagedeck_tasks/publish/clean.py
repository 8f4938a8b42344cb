"""`doit clean`: taking our files out of the trees, in an order that leaves no index dangling."""

from pagedeck_tasks.config.model import Config, Tree, shelved
from pagedeck_tasks.config.names import locale_in
from pagedeck_tasks.publish.index import write_index
from pagedeck_tasks.publish.ledger import Shelf, open_ledger
from pagedeck_tasks.publish.marks import is_index
from pagedeck_tasks.publish.places import abandoned
from pagedeck_tasks.publish.records import load_record, record_name
from pagedeck_tasks.publish.robots import keep_robots
from pagedeck_tasks.publish.standing import last_good
from pagedeck_tasks.publish.sweep import leftovers, remove
from pagedeck_tasks.store.state import State


def clean_locale(config: Config, state: State, tree: Tree, code: str) -> list[str]:
    """Remove a locale's files, unless the state is read-only, and give their names."""
    ours = leftovers(config, tree.folder, (), tree.codes)
    indexes = [name for name in ours if is_index(config.at(tree.folder), name)]
    doomed = [name for name in ours if locale_in(name) == code and name not in indexes]
    if not state.read_only:
        with open_ledger(state) as ledger:
            if indexes:
                others = {
                    each: last_good(config, config.locales[each], load_record(state, each))
                    for each in tree.codes
                    if each != code
                }
                current = write_index(config, ledger, tree, others, {})
                doomed = [name for name in indexes if name != current] + doomed
            remove(config, tree.folder, doomed)
        state.forget(record_name(code))
    return [shelved(tree.folder, name) for name in doomed]


def clean_index(config: Config, state: State, tree: Tree) -> list[str]:
    """The same for a tree's index, and whatever else of ours is none of its locales'."""
    at = config.at(tree.folder)
    ours = leftovers(config, tree.folder, (), None)
    doomed = [name for name in ours if is_index(at, name) or locale_in(name) not in tree.codes]
    if not state.read_only:
        with open_ledger(state) as ledger:
            keep_robots(config, tree.folder, config.robots)  # it must name no missing index
            remove(config, tree.folder, doomed)
            ledger[tree.folder] = Shelf(index="", digest="", rows=[])
    return [shelved(tree.folder, name) for name in doomed]


def clean_abandoned(config: Config, state: State) -> list[str]:
    """The same for the trees that no locale's task covers."""
    covered = {tree.folder for tree in config.trees} if config.sitemap else set()
    folders = abandoned(config, state, state.load("ledger") or {}, covered)
    doomed = {folder: leftovers(config, folder, (), None) for folder in folders}
    if not state.read_only:
        with open_ledger(state) as ledger:
            for folder, names in doomed.items():
                remove(config, folder, names)
                ledger.pop(folder, None)
    return [shelved(folder, name) for folder, names in doomed.items() for name in names]
