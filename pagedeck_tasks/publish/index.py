"""Publishing a tree's index, and then tidying up behind it."""

from collections.abc import Mapping
from contextlib import suppress

from blake3 import blake3

from pagedeck_tasks import limits
from pagedeck_tasks.config.model import Config, Tree, shelved
from pagedeck_tasks.faults import Fault, Refusal, refusing
from pagedeck_tasks.files import xml
from pagedeck_tasks.publish.ledger import Ledger, Row, Shelf, open_ledger
from pagedeck_tasks.publish.marks import obstacle
from pagedeck_tasks.publish.places import load_places, retire
from pagedeck_tasks.publish.records import Child, load_record
from pagedeck_tasks.publish.robots import keep_robots
from pagedeck_tasks.publish.standing import last_good
from pagedeck_tasks.publish.sweep import leftovers, remove
from pagedeck_tasks.store.atomic import write_file
from pagedeck_tasks.store.digests import examine
from pagedeck_tasks.store.state import State

ChildDates = Mapping[str, tuple[str, str]]
"""A child's URL to the digest of its content and the date on which it came to be that."""


def publish_index(config: Config, state: State, tree: Tree, dates: ChildDates) -> None:
    with open_ledger(state) as ledger:
        codes = _codes_to_sweep(config, state, tree, ledger.get(tree.folder))
        records = {code: load_record(state, code) for code in config.locales}
        children = {c: last_good(config, config.locales[c], records[c]) for c in tree.codes}
        index = write_index(config, ledger, tree, children, dates)
        keep_robots(config, tree.folder, config.robots, index and f"{tree.url}/{index}")
        keep = {index, *(child.name for each in children.values() for child in each)}
        # A failed locale also keeps what no index names: damaged files, and those of its old tree.
        for record in records.values():
            if record and record.folder == tree.folder:
                keep.update(child.name for child in record.children)
        remove(config, tree.folder, leftovers(config, tree.folder, keep, codes))
        retire(config, state, ledger, records)


def _codes_to_sweep(
    config: Config, state: State, tree: Tree, shelf: Shelf | None
) -> list[str] | None:
    """None unless the state is of this very tree: files of another build could be in any folder."""
    with suppress(OSError):
        if shelf and examine(config.at(tree.folder, shelf["index"])).digest == shelf["digest"]:
            return [*load_places(state).get(tree.folder, tree.codes)]
    return None


def withdraw(config: Config, state: State) -> None:
    """Remove every sitemap: the config asks for none."""
    with open_ledger(state) as ledger:
        retire(config, state, ledger, {})


def write_index(
    config: Config, ledger: Ledger, tree: Tree, children: dict[str, list[Child]], dates: ChildDates
) -> str:
    """Write an index of `children` and give its name, if there are any; note it in the ledger."""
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
    recorded = tree.folder in ledger and ledger[tree.folder]["index"] == name
    digest = _write(config, tree.folder, name, entries, recorded) if rows else ""
    ledger[tree.folder] = Shelf(index=name if rows or recorded else "", digest=digest, rows=rows)
    return name if rows else ""


def _write(
    config: Config, folder: str, name: str, entries: list[tuple[str, str | None]], recorded: bool
) -> str:
    if fault := obstacle(config, folder, name, recorded):
        raise Refusal(fault)
    data = xml.index(name, entries)
    if len(entries) > limits.FILE_URLS or len(data) > limits.FILE_BYTES:
        problem = f"would name {len(entries):,} files, which is over the caps of an index"
        raise Refusal(Fault(shelved(folder, name), problem, "Raise `build.sitemap.maxUrls`."))
    with refusing("written", shelved(folder, name)):
        write_file(config.at(folder, name), data)
    return blake3(data).hexdigest()
