"""Splits a locale's entries into shards, which are one file each, and renders them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import repeat

from blake3 import blake3

from pagedeck_tasks.config.model import Config, Locale, News, Sitemap
from pagedeck_tasks.config.names import file_name
from pagedeck_tasks.pages.model import Pages
from pagedeck_tasks.plan import xml
from pagedeck_tasks.plan.cohorts import Cohort
from pagedeck_tasks.protocol import limits


@dataclass
class Shard:
    """Everything needed to write one file. A locale within the limits has a single shard."""

    name: str
    locale: Locale
    cohorts: list[Cohort]
    optional: dict[str, str]
    """A path maps to its optional elements, from which size, signature and bytes all come."""

    @cached_property
    def entries(self) -> int:
        return sum(len(cohort.keys) for cohort in self.cohorts)

    @cached_property
    def _frame(self) -> tuple[str, int]:
        """Return the file's start, and the size of its optional elements."""
        text = "".join(self.optional.values())
        size = len(text) if text.isascii() else len(text.encode())
        return xml.urlset_start(self.name, text), size

    @property
    def start(self) -> str:
        return self._frame[0]

    @cached_property
    def size(self) -> int:
        """Compute the uncompressed size in bytes, without rendering."""
        frame = xml.URL_START + xml.escape(self.locale.base_url) + xml.LOC_END + xml.URL_END
        size = len(self.start + xml.URLSET_END) + self.entries * len(frame)
        for cohort in self.cohorts:
            size += cohort.link_bytes + cohort.column_bytes[cohort.column_of(self.locale.code)]
        return size + self._frame[1]


def shards_by_locale(
    config: Config, cohorts: list[Cohort], listings: dict[str, Pages]
) -> dict[str, list[Shard]]:
    assert config.sitemap, "there are no shards without [build.sitemap]"
    own = _regroup([dict.fromkeys(cohort.codes, cohort) for cohort in cohorts])
    return {
        code: _shards(config.sitemap, locale, own.get(code, []), listings[code])
        for code, locale in config.locales.items()
    }


def _shards(sitemap: Sitemap, locale: Locale, cohorts: list[Cohort], listing: Pages) -> list[Shard]:
    sections = {"": cohorts}
    if sitemap.sections:
        splits = [cohort.by_section(locale.code, sitemap.sections) for cohort in cohorts]
        sections = {"": [], **_regroup(splits)}
    optional = {path: text for path, each in listing.extras.items() if (text := xml.optional(each))}
    shards: list[Shard] = []
    for section, parts in sections.items():
        name = partial(file_name, sitemap, locale.code, section)
        shards += _fill(Shard("", locale, parts, optional), name, sitemap.max_urls)
    if sitemap.media.news and not locale.is_neutral:
        name = partial(file_name, sitemap, locale.code, "", is_news=True)
        news = _news(sitemap.media.news, locale, listing)
        shards += _fill(news, name, min(sitemap.max_urls, limits.FILE_ARTICLES))
    return sorted(shards, key=lambda shard: shard.name)


def _news(news: News, locale: Locale, listing: Pages) -> Shard:
    """An article's links are in its usual entry, so a translation changes nothing here."""
    from pagedeck_tasks.pages.news import language_of

    optional = {
        path: xml.article(news.name, language_of(locale), extras)
        for path, extras in listing.extras.items()
        if extras.published
    }
    paths = sorted(optional)
    cohorts = [Cohort((locale.code,), (), paths, paths, 1)] if paths else []
    return Shard("", locale, cohorts, optional)


def _fill(pages: Shard, name: Callable[[str], str], most: int, digits: str = "") -> Iterator[Shard]:
    """Put pages into files. An over-full one is split 16 ways by its keys' digests, and so on.

    That depends on no history, and a page stays in its shard whatever happens to the others.
    """
    locale, cohorts, rendered = pages.locale, pages.cohorts, pages.optional
    if pages.entries <= most:
        paths = (p for cohort in cohorts if rendered for p in cohort.paths(locale.code))
        shard = Shard(
            name(digits), locale, cohorts, {p: rendered[p] for p in paths if p in rendered}
        )
        if shard.size <= limits.FILE_BYTES:
            yield shard
            return
    for digit, parts in _regroup([cohort.by_digit(len(digits)) for cohort in cohorts]).items():
        yield from _fill(Shard("", locale, parts, rendered), name, most, digits + digit)


def _regroup(splits: list[dict[str, Cohort]]) -> dict[str, list[Cohort]]:
    groups = defaultdict(list)
    for split in splits:
        for label, cohort in split.items():
            groups[label].append(cohort)
    return groups


_ENTRIES_PER_CHUNK = 256  # A chunk this small is hashed and written from the processor's cache.


def render(shard: Shard) -> Iterator[bytes]:
    entries: dict[str, str] = {}
    for cohort in shard.cohorts:
        entries.update(_entries(shard, cohort))
    ordered = [entries[path] for path in sorted(entries)]
    yield shard.start.encode()
    for start in range(0, len(ordered), _ENTRIES_PER_CHUNK):
        yield "".join(ordered[start : start + _ENTRIES_PER_CHUNK]).encode()
    yield xml.URLSET_END.encode()


def content_digest(shard: Shard) -> str:
    hasher = blake3()
    for chunk in render(shard):
        hasher.update(chunk)
    return hasher.hexdigest()


def _entries(shard: Shard, cohort: Cohort) -> Iterator[tuple[str, str]]:
    """Pair paths with entries. Fixed text and columns are joined, so no Python runs per entry."""
    columns = cohort.escaped
    own = columns[cohort.column_of(shard.locale.code)]
    start = xml.URL_START + xml.escape(shard.locale.base_url)
    # One of these texts goes before the path of each link, and the last ends the entry.
    first, *others = [*(text for text, _ in cohort.links), xml.URL_END]
    texts = [first, *(xml.LINK_END + text for text in others)]
    optional = map(shard.optional.get, cohort.paths(shard.locale.code), repeat(""))
    pieces: list[Iterable[str]] = [repeat(start), own, repeat(xml.LOC_END), optional]
    for text, (_, at) in zip(texts, cohort.links, strict=False):
        pieces += [repeat(text), columns[at]]
    pieces.append(repeat(texts[-1]))
    return zip(own, map("".join, zip(*pieces, strict=False)), strict=True)
