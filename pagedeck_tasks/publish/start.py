"""Updates the records before any sitemap is written."""

from collections.abc import Collection

from pagedeck_tasks.base.store import Encoded, Store
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.publish.job import Job
from pagedeck_tasks.publish.records import LOCALES, SNAPSHOTS, TREES, TreeRecord, load_trees


def start_publishing(
    config: Config, store: Store, jobs: Collection[Job], snapshot: Encoded | None
) -> None:
    # The locales are recorded first, so that not even a killed run leaves a file unaccounted for.
    trees = load_trees(store)
    for tree in config.trees:
        record = trees.get(tree.folder, TreeRecord())
        codes = sorted({*record.codes, *tree.codes})
        folders = sorted({*record.folders, *config.sitemap_folders})
        trees[tree.folder] = record._replace(codes=codes, out_dir=config.out_dir, folders=folders)
    store.save(TREES, trees)
    if snapshot:
        store.save_encoded(f"{SNAPSHOTS}/{snapshot.digest}", snapshot)
    needed = {job.snapshot for job in jobs}
    for job in jobs:
        if job.record and job.idle:
            # A locale with nothing to do agrees with the new snapshot.
            refreshed = job.record._replace(files=list(job.kept), snapshot=job.snapshot)
            if refreshed != job.record:
                store.save(LOCALES.named(job.code), refreshed)
        elif job.record:
            needed.add(job.record.snapshot)
    store.prune(SNAPSHOTS, needed)
