"""Publishing a tree's index, and then tidying up behind it."""

from collections.abc import Mapping

from pagedeck_tasks import limits
from pagedeck_tasks.config.model import Config, Tree, shelved
from pagedeck_tasks.faults import Fault, Refusal, refusing
from pagedeck_tasks.files import xml
from pagedeck_tasks.publish.ledger import Ledger, Row, Shelf, open_ledger
from pagedeck_tasks.publish.marks import obstacle
from pagedeck_tasks.publish.records import Child, load_record, record_name
from pagedeck_tasks.publish.robots import keep_robots
from pagedeck_tasks.publish.standing import last_good
from pagedeck_tasks.publish.sweep import leftovers, remove
from pagedeck_tasks.store.atomic import write_file
from pagedeck_tasks.store.state import State

ChildDates = Mapping[str, tuple[str, str]]
"""A child's URL to the digest of its content and the date on which it came to be that."""


def publish_index(config: Config, state: State, tree: Tree, dates: ChildDates) -> None:
    with open_ledger(state) as ledger:
        # With no memory of what was written in this tree, it could be in any folder.
        codes = None
        if shelf := ledger.get(tree.folder):
            codes = {
                *(state.load("codes") or tree.codes),
                *(row["locale"] for row in shelf["rows"]),
            }
        records = {code: load_record(state, code) for code in tree.codes}
        children = {c: last_good(config, config.locales[c], records[c]) for c in tree.codes}
        write_index(config, ledger, tree, children, dates)
        index = ledger[tree.folder]["index"]
        keep_robots(config, tree.folder, config.robots, index and f"{tree.url}/{index}")
        keep = {child.name for each in children.values() for child in each}
        keep.add(index)
        # A failed locale's damaged file is in no index, and waits to be written again.
        for code, record in records.items():
            keep.update(
                c.name for c in (record.children_for(config.locales[code]) if record else ())
            )
        remove(config, tree.folder, leftovers(config, tree.folder, keep, codes))
        _retire(config, state, ledger)


def withdraw(config: Config, state: State) -> None:
    """Remove every sitemap: the config asks for none."""
    with open_ledger(state) as ledger:
        _retire(config, state, ledger)


def write_index(
    config: Config, ledger: Ledger, tree: Tree, children: dict[str, list[Child]], dates: ChildDates
) -> None:
    """Write an index of `children`, if there are any, and note them in the ledger."""
    name = config.sitemap.index_name if config.sitemap else ""
    rows, entries = [], []
    for code, each in children.items():
        for child in each:
            url, file = f"{tree.url}/{child.name}", shelved(tree.folder, child.name)
            rows.append(
                Row(
                    url=url,
                    file=file,
                    locale=code,
                    entries=child.entries,
                    bytes=child.size,
                    blake3=child.file.digest,
                )
            )
            content, date = dates.get(url, ("", ""))
            entries.append((url, date if content and child.content.startswith(content) else None))
    if rows:
        recorded = tree.folder in ledger and ledger[tree.folder]["index"] == name
        _write(config, tree.folder, name, entries, recorded)
    ledger[tree.folder] = Shelf(index=name if rows else "", rows=rows)


def _write(
    config: Config, folder: str, name: str, entries: list[tuple[str, str | None]], recorded: bool
) -> None:
    if fault := obstacle(config, folder, name, recorded):
        raise Refusal(fault)
    data = xml.index(name, entries)
    if len(entries) > limits.FILE_URLS or len(data) > limits.FILE_BYTES:
        problem = f"would name {len(entries):,} files, which is over the caps of an index"
        raise Refusal(Fault(shelved(folder, name), problem, "Raise `build.sitemap.maxUrls`."))
    with refusing("written", shelved(folder, name)):
        write_file(config.at(folder, name), data)


def _retire(config: Config, state: State, ledger: Ledger) -> None:
    """Empty the trees that no locale lives in any more, and forget the locales that are gone."""
    records = {code: load_record(state, code) for code in state.names("locales")}
    declared = config.locales if config.sitemap else {}
    # A locale that has yet to be built in its new tree keeps its last good files in the old one.
    living = {record.folder for code, record in records.items() if record and code in declared}
    living |= {locale.folder for locale in declared.values()}
    trees = {tree.folder for tree in config.trees}
    known = {config.out_dir, *ledger, *trees}
    known |= {record.folder for record in records.values() if record}
    for folder in sorted(known - living):
        # Without a sitemap, a declared tree still wants its `allow` and `disallow`.
        keep_robots(config, folder, config.robots if folder in trees else None)
        remove(config, folder, leftovers(config, folder, (), None))
        ledger.pop(folder, None)
    for code in records.keys() - declared.keys():
        state.forget(record_name(code))
