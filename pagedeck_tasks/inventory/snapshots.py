"""The inventory of a plan's snapshot, which also has keys and marks fallback copies."""

from collections.abc import Iterator

from pagedeck_tasks.inventory.inventory import Entries, Entry, Inventory, links_text
from pagedeck_tasks.plan import xml
from pagedeck_tasks.plan.blobs import Blobs
from pagedeck_tasks.plan.changes import Changes
from pagedeck_tasks.plan.snapshot import Snapshot, Versions, differing_pages, rows_of, versions_in


class SnapshotInventory(Inventory):
    def __init__(self, snapshot: Snapshot, blobs: Blobs, changes: Changes | None = None) -> None:
        """`changes` may give the difference from a newer snapshot, if that is known already."""
        self.settings, self.base_urls = snapshot.settings, snapshot.base_urls
        self._snapshot, self._blobs, self._changes = snapshot, blobs, changes

    def __iter__(self) -> Iterator[tuple[str, Entry]]:
        for part in self._snapshot.parts.values():
            yield from self._entries(versions_in(part, self._blobs))

    def differing(self, other: Inventory, losses_only: bool) -> tuple[Entries, Entries]:
        if not isinstance(other, SnapshotInventory) or not self._has_same_addresses(other):
            return super().differing(other, losses_only)
        if self._changes and self._changes.new is other._snapshot:
            old, new = self._changes.old_sets, self._changes.new_sets
        else:
            old, new = differing_pages(self._snapshot.parts, other._snapshot.parts, self._blobs)
        if losses_only:
            same = {
                key for key in old.keys() & new.keys() if _outline(old[key]) == _outline(new[key])
            }
            old, new = ({k: own for k, own in each.items() if k not in same} for each in (old, new))
        return dict(self._entries(old)), dict(other._entries(new))

    def paths_with(self, code: str, what: str) -> Iterator[str]:
        """Yield the paths of a locale's own `pages`, or of its entries with `links`, and so on."""
        for part in self._snapshot.parts.values():
            rows = rows_of(part, code, self._blobs)
            if what == "pages":
                yield from (path for path, _, _, is_fallback in rows if not is_fallback)
            elif what == "links":
                linked = set(self._blobs.columns(part.links)[0])
                yield from (path for path, key, _, _ in rows if key in linked)
            else:
                at = ("dates", "images", "videos").index(what)
                own = ((path, text) for path, _, text, is_fallback in rows if not is_fallback)
                yield from (path for path, text in own if xml.elements_of(text)[at])

    def _has_same_addresses(self, other: "SnapshotInventory") -> bool:
        """Check that a page with equal paths has equal URLs and links."""
        codes = self.base_urls.keys() & other.base_urls.keys()
        ours, theirs = self._snapshot.linking, other._snapshot.linking
        return (
            all(self.base_urls[code] == other.base_urls[code] for code in codes)
            and ours.targets(codes) == theirs.targets(codes)
            and ours.defaults == theirs.defaults
        )

    def _entries(self, pages: dict[str, Versions]) -> Iterator[tuple[str, Entry]]:
        for key, versions in pages.items():
            urls = {code: self.base_urls[code] + row[0] for code, row in versions.items()}
            links = links_text((tag, urls[c]) for tag, c in self._snapshot.linking.targets(urls))
            for code, (_, _, optional, mark) in versions.items():
                date, images, videos = xml.elements_of(optional)
                media = hash(images), hash(videos)
                yield urls[code], Entry(code, "", date, links, *media, "", key, bool(mark))


def _outline(versions: Versions) -> dict[str, tuple[object, ...]]:
    """Return all that a page could lose."""
    return {
        code: (path, mark, *map(bool, xml.elements_of(optional)))
        for code, (path, _, optional, mark) in versions.items()
    }
