"""Checks the rules between entries: each URL is listed once, and each link is returned."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.base.urls import are_exact, exact_url, origin_in, stem
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.protocol.kinds import Kind


class LinkSet:
    """The links of an entry. Entries with the same links share one instance."""

    __slots__ = ("is_exact", "tags", "urls")

    def __init__(self, tags: tuple[str, ...], hrefs: tuple[str, ...]) -> None:
        self.tags = tags
        self.is_exact = are_exact(hrefs)
        self.urls = hrefs if self.is_exact else tuple(exact_url(url) or url for url in hrefs)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """Yield each tag in lower case, with its URL."""
        return zip(map(str.lower, self.tags), self.urls, strict=True)


class LinkSets(dict[tuple[str, ...], LinkSet]):
    """Maps an entry's links to their set. Sets with the same tags share those too."""

    def __init__(self) -> None:
        self._tags: dict[tuple[str, ...], tuple[str, ...]] = {}

    def __missing__(self, links: tuple[str, ...]) -> LinkSet:
        tags = links[::2]
        found = self[links] = LinkSet(self._tags.setdefault(tags, tags), links[1::2])
        return found


Listing = tuple[str, LinkSet, bool]
"""An entry's normalized URL, its links, and whether it is a news article."""


class CatalogEntry(NamedTuple):
    file: str
    links: LinkSet


class Catalog:
    """Every entry of a site, or of the part of it that was read."""

    def __init__(self, findings: Findings) -> None:
        self.listed: dict[str, CatalogEntry] = {}
        self.findings = findings
        self.found_through: dict[str, str] = {}
        """Each file maps to the index or sitemap that a crawler finds it by."""
        self._news_only: set[str] = set()

    def add(self, file: str, listings: list[Listing]) -> int:
        """Add a file's entries, and return the number of those that are not repeated."""
        unique = len(listings)
        for url, links, is_news in listings:
            if url in self.listed:
                unique -= not self._add_again(url, CatalogEntry(file, links), is_news)
                continue
            self.listed[url] = CatalogEntry(file, links)
            if is_news:
                self._news_only.add(url)
        return unique

    def check_links(self, read_in_full: Collection[str] | None) -> int:
        """Return the number of links that lead to an origin which was not read in full.

        None stands for all origins: the whole site was read, so any other host is not its own.
        """
        sound: set[LinkSet] = set()
        unchecked = 0
        for url, (file, links) in self.listed.items():
            if links in sound and url in links.urls:
                continue
            agreed = True
            for tag, target in links:
                other = self.listed.get(target)
                agreed = agreed and other is not None and other.links is links
                if other is None and _would_be_seen(target, read_in_full):
                    self.findings.add(Kind.UNLISTED_LINK, file, url, f"{tag}: {target!r}")
                elif other is None:
                    unchecked += 1
                elif other.links is not links and url not in other.links.urls and tag != X_DEFAULT:
                    self.findings.add(Kind.NOT_RETURNED, file, url, f"{tag}: {target}")
            if agreed:
                sound.add(links)
        return unchecked

    def check_spellings(self) -> None:
        """Find pages that are listed under two spellings, such as `/a/` and `/a/index.html`."""
        for url, (file, _) in self.listed.items():
            if url.endswith(("/", ".html", "/index.htm")):
                bare = stem(url.removesuffix("/index.htm"))
                shorter = (each for each in (f"{bare}/", bare) if each != url)
                if other := next((each for each in shorter if each in self.listed), None):
                    self.findings.add(Kind.DUPLICATE, file, url, f"it is also listed as {other}")

    def _add_again(self, url: str, listed: CatalogEntry, is_news: bool) -> bool:
        """Return whether a repeat is allowed: in a news sitemap, or in that of another tool."""
        first = self.listed[url].file
        if first != listed.file and is_news != (url in self._news_only):
            if not is_news:
                self._news_only.remove(url)
                self.listed[url] = listed
        elif self.found_through.get(first) == self.found_through.get(listed.file):
            self.findings.add(Kind.REPEATED, listed.file, url, f"also in {first}")
            return False
        return True


def _would_be_seen(url: str, origins: Collection[str] | None) -> bool:
    return origins is None or exact_url(url) is None or origin_in(url) in origins
