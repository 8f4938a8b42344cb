"""What the report shows. Every list is bounded, so a million URLs make a page of the same size."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from pagedeck_tasks import limits
from pagedeck_tasks.config.model import Config, shelved
from pagedeck_tasks.files.blocks import sections_of
from pagedeck_tasks.pages.model import Listing
from pagedeck_tasks.publish.records import History, Record

SECTIONS = 14
FILES = 32
SAMPLES = 20


class Cell(NamedTuple):
    own: int
    borrowed: int
    of: int


class Coverage(NamedTuple):
    sections: list[tuple[str, int]]
    """Name and number of pages; the first is the whole site."""
    rows: dict[str, list[Cell]]
    """By locale, the fullest first."""


class Bar(NamedTuple):
    file: str
    entries: int
    size: int
    of_entries: float
    of_size: float


class Files(NamedTuple):
    """One locale's."""

    code: str
    fullest: list[Bar]
    number: int
    entries: int
    size: int
    history: History | None


class LeftOut(NamedTuple):
    reason: str
    number: int
    samples: list[str]


def coverage(config: Config, listings: dict[str, Listing]) -> Coverage:
    """A page's section is that of its `xDefault` version, so that translated slugs line up."""
    paths: dict[str, str] = {}
    for code in sorted(
        listings, key=lambda code: (code == config.x_default, len(listings[code].paths))
    ):
        paths.update(listings[code].paths)
    section_of = dict(zip(paths, _sections(config, list(paths.values())), strict=True))
    totals = Counter(section_of.values())
    named = [name for name, _ in totals.most_common(SECTIONS + 1) if name][:SECTIONS]

    def columns(counts: Counter[str]) -> list[int]:
        apart = [counts[name] for name in named]
        rest = [counts.total() - sum(apart)] if len(named) < len(totals) else []
        return [counts.total(), *(apart + rest if named else ())]

    rows = {}
    for code, listing in listings.items():
        listed = Counter(map(section_of.__getitem__, listing.paths))
        borrowed = Counter(section_of[key] for key in listing.lenders if key in listing.paths)
        cells = zip(columns(listed - borrowed), columns(borrowed), columns(totals), strict=True)
        rows[code] = [Cell(*cell) for cell in cells]
    return Coverage(
        list(zip(["All pages", *named, "Other"], columns(totals), strict=False)),
        dict(sorted(rows.items(), key=lambda row: -row[1][0].own)),
    )


def _sections(config: Config, paths: list[str]) -> Iterable[str]:
    """The config's sections, else each first folder that holds more than one page."""
    if config.sitemap and config.sitemap.sections:
        return sections_of(paths, config.sitemap.sections)
    firsts = [path[1:].partition("/")[0] for path in paths]
    names = {name: f"/{unquote(name)}/" for name, n in Counter(firsts).items() if name and n > 1}
    return (names.get(first, "") for first in firsts)


def files_of(config: Config, code: str, record: Record | None) -> Files:
    cap = config.sitemap.max_urls if config.sitemap else limits.FILE_URLS
    folder, children = (record.folder, record.children) if record else ("", [])
    bars = [
        Bar(shelved(folder, c.name), c.entries, c.size, c.entries / cap, c.size / limits.FILE_BYTES)
        for c in children
    ]
    fullest = sorted(bars, key=lambda bar: -max(bar.of_entries, bar.of_size))[:FILES]
    entries, size = sum(bar.entries for bar in bars), sum(bar.size for bar in bars)
    return Files(code, fullest, len(bars), entries, size, record.history if record else None)


def left_out(config: Config, listings: dict[str, Listing]) -> list[LeftOut]:
    urls = defaultdict(list)
    for code, listing in listings.items():
        for path, reason in listing.left_out.items():
            urls[reason].append(config.locales[code].root + path)
    found = (LeftOut(reason, len(each), sorted(each)[:SAMPLES]) for reason, each in urls.items())
    return sorted(found, key=lambda each: -each.number)


def by_kind(verdict: dict[str, Any]) -> Iterator[tuple[int, list[dict[str, Any]]]]:
    """For each kind of finding, how many there are and the first few."""
    for kind, number in verdict["counts"].items():
        yield number, [each for each in verdict["findings"] if each["kind"] == kind][:SAMPLES]
