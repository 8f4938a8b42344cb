"""Finds the pages of other sites that share a folder with this one."""

from collections.abc import Iterator

from pagedeck_tasks.base.store import Store
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.publish.ownership import claim
from pagedeck_tasks.publish.records import TreeRecord, load_trees
from pagedeck_tasks.read.crawl import Folder, crawl


def listed_by_others(config: Config, store: Store) -> Iterator[str]:
    """Yield the URLs that other sites list in these trees. Those pages are theirs."""
    records = load_trees(store)
    for tree in config.trees:
        _, others = claim(config, tree.folder, records.get(tree.folder, TreeRecord()))
        urls = [*map(tree.url, others), *filter(tree.holds, config.external_of(tree))]
        for file in crawl(Folder(tree.base_url, tree.folder, config.root), urls):
            yield from (entry.loc for entry in file.entries)
