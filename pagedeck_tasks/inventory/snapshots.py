"""The inventory of a plan's snapshot, which also has keys and marks fallback copies."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from pagedeck_tasks.inventory.inventory import Entries, Inventory, Listed, links_text
from pagedeck_tasks.plan.changes import Changes, Versions, versions_in
from pagedeck_tasks.plan.snapshot import Element, Snapshot

_ELEMENTS: tuple[Element, ...] = ("lastmod", "images", "videos")


class SnapshotInventory(Inventory):
    def __init__(self, snapshot: Snapshot, changes: Changes | None = None) -> None:
        """`changes` may give the difference from a newer snapshot, if that is known already."""
        self.settings, self.base_urls = snapshot.settings, snapshot.base_urls
        self._snapshot, self._changes = snapshot, changes
        self._links = {cohort.codes: cohort.links for cohort in snapshot.cohorts}

    def __iter__(self) -> Iterator[tuple[str, Listed]]:
        return self._entries(versions_in(self._snapshot.cohorts, []))

    def differing(self, other: Inventory, losses_only: bool) -> tuple[Entries, Entries]:
        if not isinstance(other, SnapshotInventory) or not self._has_same_addresses(other):
            return super().differing(other, losses_only)
        old, new = self._snapshot, other._snapshot
        changes = self._changes if self._changes and self._changes.new is new else Changes(old, new)
        edited = {}
        for code in old.base_urls.keys() & new.base_urls.keys():
            paths = self._fallbacks[code] ^ other._fallbacks[code]
            for name in _ELEMENTS:
                before, after = old.extras[code][name], new.extras[code][name]
                if losses_only:
                    paths |= before.keys() - after.keys()
                else:
                    paths.update(path for path, _ in before.items() ^ after.items())
            if paths := paths - changes.old_keys[code].keys() - changes.new_keys[code].keys():
                edited[code] = paths
        same = list(self._with_paths(edited))
        return (
            dict(self._entries([*changes.old_sets.items(), *same])),
            dict(other._entries([*changes.new_sets.items(), *same])),
        )

    @cached_property
    def _fallbacks(self) -> dict[str, set[str]]:
        return {code: set(paths) for code, paths in self._snapshot.fallbacks.items()}

    def _has_same_addresses(self, other: "SnapshotInventory") -> bool:
        """Check that a page with equal paths has equal URLs and links."""
        return all(
            other.base_urls.get(code, url) == url for code, url in self.base_urls.items()
        ) and all(other._links.get(codes, links) == links for codes, links in self._links.items())

    def _with_paths(self, paths: dict[str, set[str]]) -> Iterator[tuple[str, Versions]]:
        if paths:
            for key, versions in versions_in(self._snapshot.cohorts, []):
                if any(versions.get(code) in own for code, own in paths.items()):
                    yield key, versions

    def _entries(self, pages: Iterable[tuple[str, Versions]]) -> Iterator[tuple[str, Listed]]:
        for key, versions in pages:
            urls = {code: self.base_urls[code] + path for code, path in versions.items()}
            links = links_text((tag, urls[code]) for tag, code in self._links[tuple(versions)])
            for code, path in versions.items():
                extras = self._snapshot.extras[code]
                yield (
                    urls[code],
                    Listed(
                        code,
                        "",
                        extras["lastmod"].get(path, ""),
                        links,
                        int(extras["images"].get(path, "0"), 16),
                        int(extras["videos"].get(path, "0"), 16),
                        self._snapshot.settings["build.sitemap.news.name"]
                        if path in extras["news"]
                        else "",
                        key,
                        path in self._fallbacks[code],
                    ),
                )
