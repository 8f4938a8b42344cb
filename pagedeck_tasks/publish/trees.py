"""Writes each tree's index after its locales' files, and only then removes old files."""

import os
from collections.abc import Callable, Collection

from blake3 import blake3

from pagedeck_tasks.base.diagnostics import InputError, os_errors
from pagedeck_tasks.base.files import read_file, update_file, write_file
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.config.model import Config, Tree, file_in, locale_in
from pagedeck_tasks.plan import xml
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.publish import ownership
from pagedeck_tasks.publish.records import (
    LOCALES,
    MANIFEST,
    TREES,
    Manifest,
    TreeRecord,
    load_record,
    load_trees,
    manifest_text,
    row_of,
)
from pagedeck_tasks.publish.robots import robots_lines, update_robots
from pagedeck_tasks.site import Site
from pagedeck_tasks.state.lastmod import IndexDates


def index_dates(site: Site) -> IndexDates:
    if not site.config.history:
        return site.stored.of_index()
    from pagedeck_tasks.publish.history import deployed_index_dates

    return deployed_index_dates(site)


class Trees:
    """Changes the trees and their records. With a read-only store, it only lists removals."""

    def __init__(self, config: Config, store: Store) -> None:
        self._removed: list[str] = []
        self._config, self._store = config, store
        self._records = load_trees(store)
        self._present = config.trees if config.has_sitemap else ()
        self._key = config.index_now.key if config.index_now else ""

    @classmethod
    def change(
        cls, config: Config, store: Store, step: Callable[..., None], *args: object
    ) -> list[str]:
        """Call one of the public methods, save the records, and return the files that it removed.

        Index tasks under `-n` take turns.
        """
        with os_errors("written", store.file(MANIFEST)), store.lock("trees"):
            trees = cls(config, store)
            try:
                step(trees, *args)
            finally:
                if not store.read_only:
                    store.save(TREES, trees._records)
                    parts = sorted(filter(None, (r.manifest for r in trees._records.values())))
                    update_file(store.path(MANIFEST), "\n".join(parts).encode())
        return trees._removed

    def moved_out(self, tree: Tree) -> set[str]:
        """Return the locales that must be built in their new tree before this is cleaned up."""
        folders = [tree.folder, *(self._former() if tree == self._config.trees[0] else ())]
        codes = {code for f in folders for code in self._records.get(f, TreeRecord()).codes}
        return codes.intersection(self._config.locales).difference(tree.codes)

    def publish(self, tree: Tree, dates: IndexDates, is_built: bool) -> None:
        """Write the index and remove stale files. The first tree also cleans up former ones."""
        others = self._claim(tree.folder)
        contents = self._write_index(tree, tree.codes, dates)
        index = self._config.sitemap.index_name
        if self._config.history:
            from pagedeck_tasks.publish.history import history_files, write_history

            sitemaps = contents if is_built else None
            written = write_history(self._config, self._store, tree, sitemaps, dates)
            self._keep_history(tree.folder, written, history_files(self._config, tree.folder))
        else:
            self._keep_history(tree.folder, [])
        self._update_robots(tree.folder, others, tree.url(index) if contents else "")
        self._update_key_file(tree.folder, self._key)
        named = [index, *contents] if contents else []
        self._remove_stale(tree.folder, {*named, *others}, tree.codes)
        if tree == self._config.trees[0]:
            self.clean_former_trees()

    def clean_former_trees(self) -> None:
        """Clean up the folders that no longer get an index: all, if the config has no sitemap."""
        config, former = self._config, self._former()
        for folder in former:
            others = self._claim(folder)
            self._update_robots(folder, others)
            self._update_key_file(folder, "")
            self._keep_history(folder, [])
            self._remove_stale(folder, others, ())
        for folder in self._records.keys() - {tree.folder for tree in self._present}:
            if (codes := self._records.pop(folder).codes) and folder in former:
                self._records[folder] = TreeRecord(codes, out_dir=config.out_dir)
        self._store.prune(LOCALES.name, config.locales if self._present else ())

    def clean_locale(self, tree: Tree, code: str) -> None:
        """Remove a locale's files, after the index has stopped naming them."""
        ours = self._own(tree.folder, self._claim(tree.folder))
        indexes = [name for name in ours if name in self._records[tree.folder].indexes]
        named = indexes
        if indexes and not self._store.read_only:
            codes = [each for each in tree.codes if each != code]
            contents = self._write_index(tree, codes, IndexDates())
            named = [self._config.sitemap.index_name, *contents] if contents else []
        removable = (name for name in ours if name in indexes or locale_in(name) == code)
        self._remove(tree.folder, [name for name in removable if name not in named])
        self._store.forget(LOCALES.named(code).name)

    def clean_index(self, tree: Tree) -> None:
        """Remove a tree's index and its line in robots.txt, and the files of dropped locales."""
        others = self._claim(tree.folder)
        self._update_key_file(tree.folder, "")
        self._keep_history(tree.folder, [])
        self._update_robots(tree.folder, others)
        ours, record = self._own(tree.folder, others), self._records[tree.folder]
        removable = [n for n in ours if n in record.indexes or locale_in(n) not in tree.codes]
        self._remove(tree.folder, removable)
        self._records[tree.folder] = record._replace(indexes=[], manifest="")

    def _record_first(self, folder: str, record: TreeRecord) -> None:
        """Save a record before the tree changes, in case the run is then killed."""
        before, self._records[folder] = self._records.get(folder, TreeRecord()), record
        if record != before:
            self._store.try_save(TREES, self._records)

    def _former(self) -> list[str]:
        """A folder outside those that the config declares is left alone: it may be a release."""
        declared = {self._config.out_dir, *(tree.folder for tree in self._config.trees)}
        recorded = [f for f, each in self._records.items() if each.out_dir == self._config.out_dir]
        former = {*declared, *recorded} - {tree.folder for tree in self._present}
        if not former:
            return []
        real = {f: os.path.realpath(self._config.at(f)) + os.sep for f in declared | former}
        in_use, within = {real[t.folder] for t in self._present}, tuple(real[f] for f in declared)
        return sorted(f for f in former if real[f] not in in_use and real[f].startswith(within))

    def _claim(self, folder: str) -> set[str]:
        """Record what the old index names before replacing it. Return other sites' files."""
        known = self._records.get(folder, TreeRecord())
        record, others = ownership.claim(self._config, folder, known)
        self._record_first(folder, record)
        return others

    def _write_index(self, tree: Tree, codes: Collection[str], dates: IndexDates) -> dict[str, str]:
        """Write an index of these locales' files, if there are any.

        Return the digest of each named file's content, by its name.
        """
        config, record = self._config, self._records[tree.folder]
        name = config.sitemap.index_name
        manifest, names = Manifest([], []), {}
        for code in codes:
            built = load_record(self._store, code)
            for each in ownership.last_good(config, config.locales[code], built):
                row = row_of(tree, each.name, each.entries, each.size, each.file.digest)
                row["locale"] = code
                if config.lastmod and (date := dates.of(row["url"], [each.content])):
                    row["lastmod"] = date
                manifest.sitemaps.append(row)
                names[each.name] = each.content
        if names:
            if fault := ownership.obstacle(config, tree.folder, name, name in record.indexes):
                raise InputError.of(fault)
            named = {row["url"]: row.get("lastmod") for row in manifest.sitemaps}
            named |= dict.fromkeys(config.external_of(tree))
            history = config.sitemap.history_file() if config.history else ""
            data = xml.index(name, named.items(), self._key, history)
            with os_errors("written", tree.file(name)):
                write_file(config.at(tree.file(name)), data)
            digest = blake3(data).hexdigest()
            manifest.indexes.append(row_of(tree, name, len(named), len(data), digest))
            indexes = sorted({*record.indexes, name})
            record = record._replace(indexes=indexes, index_digest=digest)
        self._records[tree.folder] = record._replace(manifest=manifest_text(manifest))
        return names

    def _keep_history(self, folder: str, kept: list[str], found: Collection[str] = ()) -> None:
        """Remove the history's other files: those on record, and any that were `found`."""
        record = self._records[folder]
        old = sorted({*record.history, *found}.difference(kept))
        old = [name for name in old if os.path.isfile(self._config.at(folder, name))]
        # A part is replaced by every change, which is not worth a line in the log.
        self._remove(folder, old, is_logged=not kept)
        self._records[folder] = record._replace(history=kept)

    def _update_key_file(self, folder: str, key: str) -> None:
        """Keep the file that IndexNow asks for, and remove that of the last key."""
        record, config, name = self._records[folder], self._config, key and f"{key}.txt"

        def content(name: str) -> bytes | None:
            with os_errors("read", file_in(folder, name)):
                data = read_file(config.at(folder, name), limits.MIB)
            # A power cut can leave a file empty or zeroed.
            return data and data.strip(b"\0\t\r\n ")

        old = record.key_file
        if old not in ("", name) and content(old) in (old[:-4].encode(), b""):
            self._remove(folder, [old])
        if name and (found := content(name)) != key.encode():
            if found and old != name:
                remedy = "Choose another `key` under [build.indexNow], or remove the file."
                problem = "holds something other than the key"
                raise InputError(file_in(folder, name), problem, remedy)
            self._record_first(folder, record._replace(key_file=name))
            with os_errors("written", file_in(folder, name)):
                write_file(config.at(folder, name), key.encode())
        self._records[folder] = record._replace(key_file=name)

    def _remove_stale(self, folder: str, keep: set[str], codes: Collection[str]) -> None:
        record, staying, sitemap = self._records[folder], set(codes), self._config.sitemap
        # A failed locale keeps what no index names: its damaged files, and those in its old tree.
        if self._present:
            for code in self._config.locales.keys() & {*record.codes, *codes}:
                if (built := load_record(self._store, code)) and built.folder == folder:
                    keep |= {each.name for each in built.files}
                    staying.add(code)
        ownership.restore_case(self._config.at(folder), keep)
        self._remove(folder, self._own(folder, keep))
        indexes = [name for name in record.indexes if self._present and name == sitemap.index_name]
        self._records[folder] = record._replace(codes=sorted(staying), indexes=indexes)

    def _update_robots(self, folder: str, others: set[str], index_url: str = "") -> None:
        """Even without an index, a declared tree needs its `allow` and `disallow`."""
        config = self._config
        robots = config.robots if any(tree.folder == folder for tree in config.trees) else None
        if self._store.read_only:
            return
        record, wanted = self._records[folder], robots_lines(robots, index_url)
        # Record the lines first, or after a killed run they would look like the user's.
        known = record._replace(robots=sorted({*record.robots, *wanted}))
        self._record_first(folder, known)
        if update_robots(config, folder, wanted, known, others):
            self._removed.append(file_in(folder, "robots.txt"))
        self._records[folder] = record._replace(robots=sorted(wanted))

    def _own(self, folder: str, skipped: set[str]) -> list[str]:
        return ownership.own_files(self._config, folder, self._records[folder], skipped)

    def _remove(self, folder: str, names: list[str], is_logged: bool = True) -> None:
        if not self._store.read_only:
            ownership.remove(self._config, folder, names)
        if is_logged:
            self._removed += [file_in(folder, name) for name in names if not name.endswith(".tmp")]
