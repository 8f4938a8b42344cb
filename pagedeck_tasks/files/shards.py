"""Which file holds which entries."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pagedeck_tasks import limits
from pagedeck_tasks.config.model import Config, Locale, Sitemap
from pagedeck_tasks.config.names import file_name
from pagedeck_tasks.files import xml
from pagedeck_tasks.files.blocks import Block
from pagedeck_tasks.pages.model import Listing


@dataclass
class Shard:
    """All it takes to write one file. A locale within the caps has a single shard."""

    name: str
    locale: Locale
    blocks: list[Block]
    dates: dict[str, str]
    """Key to `lastmod`."""

    @cached_property
    def entries(self) -> int:
        return sum(len(block.keys) for block in self.blocks)

    @cached_property
    def size(self) -> int:
        """In bytes, uncompressed, and known without rendering."""
        frame = xml.URL_START + xml.escape(self.locale.root) + xml.LOC_END + xml.URL_END
        size = len(xml.urlset_start(self.name) + xml.URLSET_END) + self.entries * len(frame)
        for block in self.blocks:
            size += block.link_bytes + block.column_bytes[block.column_of(self.locale.code)]
        return size + sum(map(len, map(xml.lastmod, self.dates.values())))


def shards_by_locale(
    config: Config, blocks: list[Block], listings: dict[str, Listing]
) -> dict[str, list[Shard]]:
    assert config.sitemap, "there are no shards without [build.sitemap]"
    own = _regroup([dict.fromkeys(block.codes, block) for block in blocks])
    return {
        code: _shards(config.sitemap, locale, own.get(code, []), listings[code].dates)
        for code, locale in config.locales.items()
    }


def _shards(
    sitemap: Sitemap, locale: Locale, blocks: list[Block], dates: dict[str, str]
) -> list[Shard]:
    """A locale's files. An over-full one is split 16 ways by its keys' digests, and so on down.

    That depends on no history, and a page stays in its shard whatever happens to the others.
    """

    def fill(section: str, digits: str, blocks: list[Block]) -> Iterator[Shard]:
        keys = (key for block in blocks for key in block.keys) if dates else ()
        dated = {key: dates[key] for key in keys if key in dates}
        shard = Shard(file_name(sitemap, locale.code, section, digits), locale, blocks, dated)
        if shard.entries <= sitemap.max_urls and shard.size <= limits.FILE_BYTES:
            yield shard
            return
        for digit, parts in _regroup([block.by_digit(len(digits)) for block in blocks]).items():
            yield from fill(section, digits + digit, parts)

    sections = {"": blocks}
    if sitemap.sections:
        splits = [block.by_section(locale.code, sitemap.sections) for block in blocks]
        sections = {"": [], **_regroup(splits)}
    shards = [shard for name, parts in sections.items() for shard in fill(name, "", parts)]
    return sorted(shards, key=lambda shard: shard.name)


def _regroup(splits: list[dict[str, Block]]) -> dict[str, list[Block]]:
    groups = defaultdict(list)
    for split in splits:
        for label, block in split.items():
            groups[label].append(block)
    return groups
