"""The inventory of a site's histories, so that the guard can compare with what is deployed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.text import few
from pagedeck_tasks.base.urls import readable
from pagedeck_tasks.config.model import shrink_word
from pagedeck_tasks.inventory.guard import ALL_OF, Shrink
from pagedeck_tasks.inventory.inventory import Entries, Entry, Inventory, links_text
from pagedeck_tasks.pages.history import DATED, FALLBACK, IMAGES, VIDEOS
from pagedeck_tasks.pages.lastmod import method_of
from pagedeck_tasks.pages.revision import Histories
from pagedeck_tasks.site import Site


class HistoryInventory(Inventory):
    """A history shows only that an entry has images or videos, and which pages it links to."""

    def __init__(self, histories: Histories) -> None:
        self._histories = histories
        # URLs are taken under the present origin, so that a preview compares with production.
        self.base_urls = {
            code: tree.base_url + prefix
            for tree, history in histories.items()
            for code, prefix in history.prefixes.items()
        }

    def __iter__(self) -> Iterator[tuple[str, Entry]]:
        return self._entries({key for key, *_ in self._facts()})

    def differing(self, other: Inventory, losses_only: bool) -> tuple[Entries, Entries]:
        if not (losses_only and isinstance(other, HistoryInventory)):
            return super().differing(other, losses_only)
        keys = {key for key, *_ in self._facts() ^ other._facts()}
        return dict(self._entries(keys)), dict(other._entries(keys))

    def _facts(self) -> set[tuple[str, str, str, str]]:
        return {
            (row.key, row.locale, row.address, row.flags)
            for history in self._histories.values()
            for row in history.listed
        }

    def _entries(self, keys: Collection[str]) -> Iterator[tuple[str, Entry]]:
        by_key = defaultdict(list)
        for tree, history in self._histories.items():
            for row in history.listed:
                if row.key in keys:
                    by_key[row.key].append((tree.base_url + row.address, row, history.is_first))
        for key, versions in by_key.items():
            links = (
                links_text((row.locale, url) for url, row, _ in versions) if versions[1:] else ""
            )
            for url, row, is_first in versions:
                yield (
                    url,
                    Entry(
                        locale=row.locale,
                        lastmod=row.date if DATED in row.flags else "",
                        links=links,
                        images=IMAGES in row.flags,
                        videos=VIDEOS in row.flags,
                        key=key,
                        is_fallback=None if is_first else FALLBACK in row.flags,
                    ),
                )


def blank_pages(site: Site, shrink: Shrink) -> Iterator[Diagnostic]:
    """Refuse a locale if most of its built pages have lost their text, or now all have the same."""
    config, revision = site.config, site.revision
    for tree, old in revision.deployed.items():
        if not config.reads_html or old.method != method_of(config):
            continue
        before = {row.address: row.digest for row in old.listed if row.digest}
        for code in (code for code in tree.codes if code not in shrink):
            own, prefix = revision.listings[code], config.locales[code].prefix
            lines = revision.restamping.lines[code]
            known = [p for p in own.paths.values() if prefix + p in before]
            known = [p for p in known if p not in own.row_digests and p not in own.fallback_from]
            changed = {
                path: own.digests.get(path)
                for path in known
                if path not in own.digests or lines[path or "/"][0] != before[prefix + path]
            }
            for digest, number in Counter(changed.values()).most_common(1):
                if number >= ALL_OF and number * 2 > len(known):
                    paths = few(sorted(p or "/" for p, each in changed.items() if each == digest))
                    yield Diagnostic(
                        f"locale {code}",
                        f"{number:,} of its {len(known):,} pages would be blank, or all have the "
                        f"same text, which looks like a broken build: {readable(paths)}",
                        f"If it is meant, run `doit sitemap shrink={shrink_word(code)}`.",
                    )
