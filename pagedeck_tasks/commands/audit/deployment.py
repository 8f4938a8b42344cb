"""Collects the URLs and dates that the site's own indexes lead to, while an audit reads them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from pagedeck_tasks.base.urls import exact_url
from pagedeck_tasks.read.crawl import SitemapFile
from pagedeck_tasks.read.parser import RawEntry
from pagedeck_tasks.site import Site

NO_LOCALE = ""

ByLocale = dict[str, dict[str, str]]
"""Each locale's paths, with their dates."""


class Deployment:
    def __init__(self, indexes: Iterable[str]) -> None:
        self.dates: dict[str, dict[str, str]] = {index: {} for index in indexes}
        self._files: dict[str, list[SitemapFile]] = defaultdict(list)

    def watch(self, file: SitemapFile, index: str) -> None:
        if index in self.dates:
            self._files[index].append(file)
            file.entries = self._recorded(file.entries, self.dates[index])

    def is_complete(self, index: str) -> bool:
        return all(file.complete for file in self._files[index])

    def _recorded(self, entries: Iterator[RawEntry], dates: dict[str, str]) -> Iterator[RawEntry]:
        for entry in entries:
            # An article's entry in a news sitemap has no date.
            if entry.lastmod or entry.loc not in dates:
                dates[entry.loc] = entry.lastmod or ""
            yield entry


def by_locale(
    site: Site, dates: Iterable[tuple[str, str]], source: dict[str, set[str]]
) -> ByLocale:
    """Prefixes may be shared or nested, so a URL belongs to the locale whose source has it."""
    found: ByLocale = defaultdict(dict)
    locales = site.config.locales
    for loc, date in dates:
        url = loc if loc.count("/") == 2 else exact_url(loc) or loc
        paths = {
            code: locale.local(url[len(locale.base_url) :])
            for code, locale in locales.items()
            if url.startswith(locale.base_url)
        }
        owners = (code for code, path in paths.items() if path in source.get(code, ()))
        code = next(owners, NO_LOCALE) or site.locales.code_of(url, "")
        if code in paths:
            found[code][paths[code]] = date
        else:
            found[NO_LOCALE][url] = date
    return found
