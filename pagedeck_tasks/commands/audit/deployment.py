"""Collects the URLs and dates that the site's own indexes lead to, while an audit reads them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import timedelta

from pagedeck_tasks.base.dates import moment_of
from pagedeck_tasks.base.urls import exact_url
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.read.crawl import SitemapFile
from pagedeck_tasks.read.parser import RawEntry
from pagedeck_tasks.site import Site

NO_LOCALE = ""

ByLocale = dict[str, dict[str, str]]
"""Each locale's paths, with their dates."""


_MANY_ENTRIES = 20
_NEARLY_ALL = 0.9
_LONGEST_PAUSE = timedelta(seconds=30)
"""A build's clock runs while it writes, so times that follow this closely count as one."""


class Deployment:
    def __init__(self, indexes: Iterable[str], findings: Findings) -> None:
        self.dates: dict[str, dict[str, str]] = {index: {} for index in indexes}
        self._files: dict[str, list[SitemapFile]] = defaultdict(list)
        self._findings = findings

    def watch(self, file: SitemapFile, index: str) -> None:
        self._files[index].append(file)
        file.entries = self._recorded(file.url, file.entries, self.dates.get(index))

    def is_complete(self, index: str) -> bool:
        return all(file.complete for file in self._files[index])

    def _recorded(
        self, url: str, entries: Iterator[RawEntry], dates: dict[str, str] | None
    ) -> Iterator[RawEntry]:
        times: Counter[str] = Counter()
        for entry in entries:
            times[entry.lastmod or ""] += 1
            # An article's entry in a news sitemap has no date.
            if dates is not None and (entry.lastmod or entry.loc not in dates):
                dates[entry.loc] = entry.lastmod or ""
            yield entry
        number, time = _commonest_time(times)
        if number >= max(_MANY_ENTRIES, _NEARLY_ALL * times.total()):
            problem = f"{number:,} of its {times.total():,} entries are dated {time}"
            self._findings.add(Kind.ONE_TIME, url, detail=problem)


def _commonest_time(times: Counter[str]) -> tuple[int, str]:
    """Return the number of entries in the longest run of close times, and its first time."""
    runs, start, last = Counter[str](), "", None
    for moment, text in sorted((at, text) for text in times if (at := moment_of(text))):
        if last is None or moment - last > _LONGEST_PAUSE:
            start = text
        runs[start] += times[text]
        last = moment
    return max(((number, text) for text, number in runs.items()), default=(0, ""))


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
        code = next(owners, NO_LOCALE) or site.sources.locales.code_of(url, "")
        if code in paths:
            found[code][paths[code]] = date
        else:
            found[NO_LOCALE][url] = date
    return found
