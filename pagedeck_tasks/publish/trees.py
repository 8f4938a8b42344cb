"""A tree's index is written after its locales' files, and only then is anything removed."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from blake3 import blake3

from pagedeck_tasks.base.digests import FileDigest
from pagedeck_tasks.base.faults import Fault, Refusal, refusing
from pagedeck_tasks.base.files import read_file, update_file, write_file
from pagedeck_tasks.base.state import State
from pagedeck_tasks.config.model import Config, Tree, file_in
from pagedeck_tasks.config.names import locale_in
from pagedeck_tasks.plan import xml
from pagedeck_tasks.publish import records
from pagedeck_tasks.publish.ownership import claim, last_good, obstacle, own_files, remove
from pagedeck_tasks.publish.records import (
    Manifest,
    PublishedFile,
    TreeRecord,
    load_record,
    record_name,
    row_of,
)
from pagedeck_tasks.publish.robots import keep_robots

SitemapDates = Mapping[str, tuple[str, str]]
"""A sitemap's URL maps to the digest of its content and the date on which it came to be that."""


def date_in_index(dates: SitemapDates, url: str, digests: Collection[str]) -> str:
    """A sitemap has its stamped date for as long as it has its stamped content."""
    content, date = dates.get(url, ("", ""))
    return date if content and any(each.startswith(content) for each in digests) else ""


def note_locales(config: Config, state: State) -> None:
    """This precedes all writing, so that not even a killed run leaves a file unaccounted for."""
    trees = records.load_trees(state)
    for tree in config.trees:
        record = trees.get(tree.folder, TreeRecord())
        codes = sorted({*record.codes, *tree.codes})
        trees[tree.folder] = record._replace(codes=codes, out_dir=config.out_dir)
    state.save("trees", trees)


class Trees:
    """This changes the trees and their records. With a read-only state, it only says what goes."""

    def __init__(self, config: Config, state: State) -> None:
        self.removed: list[str] = []
        self._config, self._state = config, state
        self._records = records.load_trees(state)
        self._present = config.trees if config.sitemap else ()

    @classmethod
    @contextmanager
    def open(cls, config: Config, state: State) -> Iterator["Trees"]:
        """Save the records and the manifest at the end. Index tasks under `-n` take turns."""
        with refusing("written", state.file(records.MANIFEST)), state.lock("trees"):
            trees = cls(config, state)
            try:
                yield trees
            finally:
                if not state.read_only:
                    state.save("trees", trees._records)
                    parts = sorted(filter(None, (r.manifest for r in trees._records.values())))
                    update_file(state.path(records.MANIFEST), "\n".join(parts).encode())

    def moved_out(self, tree: Tree) -> set[str]:
        """Return the locales that must be built in their new tree before this one is tidied."""
        folders = [tree.folder, *(self._former() if tree == self._config.trees[0] else ())]
        noted = {code for f in folders for code in self._records.get(f, TreeRecord()).codes}
        return noted.intersection(self._config.locales).difference(tree.codes)

    def publish(self, tree: Tree, dates: SitemapDates) -> None:
        """Write the index, and remove what is no longer made. The first tree tidies former ones."""
        others = self._claim(tree.folder)
        named = self._write_index(tree, tree.codes, dates)
        self._keep_robots(tree.folder, others, tree.url(named[0]) if named else "")
        self._keep_key_file(
            tree.folder, self._config.index_now.key if self._config.index_now else ""
        )
        self._sweep(tree.folder, {*named, *others}, tree.codes)
        if tree == self._config.trees[0]:
            self.tidy_former()

    def tidy_former(self) -> None:
        """Tidy the folders that get no index now, which are all if the config has no sitemap."""
        config, former = self._config, self._former()
        for folder in former:
            others = self._claim(folder)
            self._keep_robots(folder, others)
            self._keep_key_file(folder, "")
            self._sweep(folder, others, ())
        for folder in self._records.keys() - {tree.folder for tree in self._present}:
            if (codes := self._records.pop(folder).codes) and folder in former:
                self._records[folder] = TreeRecord(codes, out_dir=config.out_dir)
        wanted = set(map(record_name, config.locales if self._present else ()))
        for name in set(self._state.names("locales")) - wanted:
            self._state.forget(name)

    def clean_locale(self, tree: Tree, code: str) -> None:
        """Remove a locale's files, after the index has stopped naming them."""
        ours = self._own(tree.folder, self._claim(tree.folder))
        indexes = [name for name in ours if name in self._records[tree.folder].indexes]
        named = indexes
        if indexes and not self._state.read_only:
            named = self._write_index(tree, [each for each in tree.codes if each != code], {})
        doomed = (name for name in ours if name in indexes or locale_in(name) == code)
        self._remove(tree.folder, [name for name in doomed if name not in named])
        self._state.forget(record_name(code))

    def clean_index(self, tree: Tree) -> None:
        """Remove a tree's index and its line in robots.txt, and the files of dropped locales."""
        others = self._claim(tree.folder)
        self._keep_key_file(tree.folder, "")
        ours, record = self._own(tree.folder, others), self._records[tree.folder]
        self._keep_robots(tree.folder, others)
        doomed = [n for n in ours if n in record.indexes or locale_in(n) not in tree.codes]
        self._remove(tree.folder, doomed)
        self._records[tree.folder] = record._replace(indexes=[], manifest="")

    def _former(self) -> list[str]:
        """A folder outside those that the config declares is left alone: it may be a release."""
        declared = {self._config.out_dir, *(tree.folder for tree in self._config.trees)}
        recorded = [f for f, each in self._records.items() if each.out_dir == self._config.out_dir]
        former = {*declared, *recorded} - {tree.folder for tree in self._present}
        if not former:
            return []
        real = {
            each: os.path.realpath(self._config.at(each)) + os.sep for each in declared | former
        }
        in_use, within = {real[t.folder] for t in self._present}, tuple(real[f] for f in declared)
        return sorted(f for f in former if real[f] not in in_use and real[f].startswith(within))

    def _claim(self, folder: str) -> set[str]:
        """Note what the old index names before it is replaced, and return other sites' files."""
        before = self._records.get(folder, TreeRecord())
        self._records[folder], others = claim(self._config, folder, before)
        if self._records[folder] != before:
            self._state.try_save("trees", self._records)
        return others

    def _write_index(self, tree: Tree, codes: Collection[str], dates: SitemapDates) -> list[str]:
        """Write an index of these locales' files, if there are any. Return all their names."""
        config, record = self._config, self._records[tree.folder]
        name = config.sitemap.index_name if config.sitemap else ""
        manifest, names = Manifest([], []), []
        for code in codes:
            for each in last_good(config, config.locales[code], load_record(self._state, code)):
                row = row_of(tree, each) | {"locale": code}
                if date := date_in_index(dates, row["url"], [each.content]):
                    row["lastmod"] = date
                manifest.sitemaps.append(row)
                names.append(each.name)
        if names:
            if fault := obstacle(config, tree.folder, name, name in record.indexes):
                raise Refusal(fault)
            named = {row["url"]: row.get("lastmod") for row in manifest.sitemaps}
            named |= dict.fromkeys(config.external_of(tree))
            data = xml.index(name, named.items())
            with refusing("written", tree.file(name)):
                write_file(config.at(tree.file(name)), data)
            digest = FileDigest(blake3(data).hexdigest())
            manifest.indexes.append(
                row_of(tree, PublishedFile(name, "", len(named), len(data), "", digest))
            )
            record = record._replace(indexes=sorted({*record.indexes, name}))
        self._records[tree.folder] = record._replace(manifest=records.manifest_text(manifest))
        return [name, *names] if names else []

    def _keep_key_file(self, folder: str, key: str) -> None:
        """Keep the file that IndexNow asks for. One that was there before stays the user's."""
        record, config, name = self._records[folder], self._config, key and f"{key}.txt"
        if record.key_file not in ("", name):
            if read_file(config.at(folder, record.key_file)) == record.key_file[:-4].encode():
                self._remove(folder, [record.key_file])
            record = record._replace(key_file="")
        found = read_file(config.at(folder, name)) if name else None
        if name and (found or b"").strip() != key.encode():
            if found and not record.key_file:
                remedy = "Choose another `key` under [build.indexNow], or remove the file."
                raise Refusal(
                    Fault(file_in(folder, name), "holds something else than the key", remedy)
                )
            record = self._records[folder] = record._replace(key_file=name)
            self._state.try_save("trees", self._records)
            with refusing("written", file_in(folder, name)):
                write_file(config.at(folder, name), key.encode())
        self._records[folder] = record

    def _sweep(self, folder: str, keep: set[str], codes: Collection[str]) -> None:
        record, staying, sitemap = self._records[folder], set(codes), self._config.sitemap
        # A failed locale keeps what no index names: its damaged files, and those in its old tree.
        for code in self._config.locales.keys() & {*record.codes, *codes} if sitemap else ():
            if (built := load_record(self._state, code)) and built.folder == folder:
                keep |= {each.name for each in built.files}
                staying.add(code)
        self._remove(folder, self._own(folder, keep))
        indexes = [name for name in record.indexes if sitemap and name == sitemap.index_name]
        self._records[folder] = record._replace(codes=sorted(staying), indexes=indexes)

    def _keep_robots(self, folder: str, others: set[str], index_url: str = "") -> None:
        """Even without an index, a declared tree wants its `allow` and `disallow`."""
        config = self._config
        robots = config.robots if any(tree.folder == folder for tree in config.trees) else None
        if not self._state.read_only and keep_robots(config, folder, robots, others, index_url):
            self.removed.append(file_in(folder, "robots.txt"))

    def _own(self, folder: str, spared: set[str]) -> list[str]:
        return own_files(self._config, folder, self._records[folder], spared)

    def _remove(self, folder: str, names: list[str]) -> None:
        if not self._state.read_only:
            remove(self._config, folder, names)
        self.removed += [file_in(folder, name) for name in names if not name.endswith(".tmp")]
