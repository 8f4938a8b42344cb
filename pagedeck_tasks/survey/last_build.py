"""Loads the last good build, from its snapshots or else its files, and applies the guard."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from pagedeck_tasks.base.diagnostics import Diagnostic, SiteError
from pagedeck_tasks.config.model import Config, file_in
from pagedeck_tasks.inventory.compare import Difference, compare
from pagedeck_tasks.inventory.guard import Shrink, guard, may_refuse
from pagedeck_tasks.inventory.snapshots import SnapshotInventory
from pagedeck_tasks.plan.blobs import MissingBlob
from pagedeck_tasks.plan.changes import Changes
from pagedeck_tasks.publish.ownership import names_in_trees
from pagedeck_tasks.publish.records import LocaleRecord, load_record
from pagedeck_tasks.publish.snapshots import SNAPSHOT
from pagedeck_tasks.site import Site

if TYPE_CHECKING:
    from pagedeck_tasks.inventory.files import FileInventory


class LastBuild:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._changes = cache(self._load_changes)

    def changes_since(self, record: LocaleRecord | None) -> Changes | None:
        return self._changes(record.snapshot) if record else None

    def refuse_losses(self, records: dict[str, LocaleRecord | None], shrink: Shrink) -> None:
        """Guard the locales of these records. Their own faults are added, as likely causes."""
        site = self._site
        if site.config.history and any(each.rows for each in site.history.deployed.values()):
            faults = _losses_since_deployment(site, shrink)
        else:
            changes = {c: self.changes_since(r) for c, r in records.items() if c not in shrink}
            if not self._may_refuse(set(changes.values())):
                return
            by_changes = {each: self._difference(each) for each in set(changes.values())}
            differences = {c: found for c, each in changes.items() if (found := by_changes[each])}
            faults = guard(site, differences, shrink)
        if faults:
            raise SiteError(*dict.fromkeys([*faults, *site.faults]))

    def _may_refuse(self, changes: set[Changes | None]) -> bool:
        """A table that was planned in buckets is read whole only if the guard needs it."""
        site = self._site
        if not site.buckets or site.plan.is_empty or len(changes) > 1:
            return True
        for each in changes:
            if each is None:
                return self._has_files() and self._files_have_more()
            with suppress(MissingBlob):
                old, new = self._inventories(each)
                return may_refuse(site.config, compare(old, new, losses_only=True), old)
        return bool(changes)

    def _load_changes(self, name: str) -> Changes | None:
        snapshot = self._site.store.load(SNAPSHOT.named(name))
        with suppress(MissingBlob):
            return snapshot and Changes(snapshot, self._site.plan.snapshot, self._site.blobs)
        return None

    def _inventories(self, changes: Changes) -> tuple[SnapshotInventory, SnapshotInventory]:
        blobs = self._site.blobs
        return SnapshotInventory(changes.old, blobs, changes), SnapshotInventory(changes.new, blobs)

    def _files_have_more(self) -> bool:
        files = published_files(self._site.config, self._site.config.locales)
        difference = compare(files, files.of_plan(self._site.plan), losses_only=True)
        has_fallbacks = any(each.fallbacks for each in self._site.config.locales.values())
        return difference.has_losses() or (has_fallbacks and bool(difference.old))

    def _has_files(self) -> bool:
        config = self._site.config
        return any(names_in_trees(config, config.locales.values()).values())

    def _difference(self, changes: Changes | None) -> Difference | None:
        site = self._site
        if changes:
            with suppress(MissingBlob):
                return compare(*self._inventories(changes), site.redirect, losses_only=True)
        if not self._has_files():
            return None
        files = published_files(site.config, site.config.locales)
        return compare(files, files.of_plan(site.plan), site.redirect, losses_only=True)


def _losses_since_deployment(site: Site, shrink: Shrink) -> list[Diagnostic]:
    from pagedeck_tasks.inventory.histories import HistoryInventory, blank_pages

    old, new = map(HistoryInventory, (site.revision.deployed, site.revision.histories))
    difference = compare(old, new, site.redirect, losses_only=True)
    faults = guard(site, dict.fromkeys(site.config.locales, difference), shrink)
    return faults or list(blank_pages(site, shrink))


def published_files(config: Config, codes: Iterable[str]) -> "FileInventory":
    """Return the inventory of these locales' files in their trees."""
    from pagedeck_tasks.inventory.files import FileInventory
    from pagedeck_tasks.read.crawl import Document

    inventory = FileInventory()
    for code, names in names_in_trees(config, map(config.locales.__getitem__, codes)).items():
        for name in names:
            file = file_in(config.locales[code].folder, name)
            inventory.add(Document.on_disk(file, config.at(file)), name)
    return inventory


def refuse_losses(site: Site, shrink: Shrink) -> None:
    """Apply the build's guard for another command that is about to write."""
    if site.config.sitemap:
        records = {code: load_record(site.store, code) for code in site.config.locales}
        LastBuild(site).refuse_losses(records, shrink)
