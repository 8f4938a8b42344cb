"""Plans one part of a site: the pages whose keys' digests start with one hex digit.

A page's versions share a key, so a part has all that its entries need. Its digests are sums, which
add up to those of a file that takes entries from several parts.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

from pagedeck_tasks.base.grouping import append_each, grouped
from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.links import Linking
from pagedeck_tasks.pages.model import Listings
from pagedeck_tasks.plan import xml
from pagedeck_tasks.plan.blobs import Blob, Blobs
from pagedeck_tasks.plan.pieces import Cutter, Files, Piece, digits_of


class Part(NamedTuple):
    links: Blob
    """Columns of keys, and of the links that all of a page's entries end with."""
    pieces: dict[str, list[Piece]]
    linked: dict[str, tuple[int, bool]]
    """The locales that each one links to, as bits, and whether `xDefault` shows in its links."""

    def blobs(self) -> list[Blob]:
        return [self.links, *(piece.rows for own in self.pieces.values() for piece in own)]


def by_digit(listings: Listings) -> Iterator[tuple[str, Listings]]:
    """Split the listings' pages into parts."""
    keys = set[str]().union(*(own.paths for own in listings.values()))
    digits = {key: digits_of(key)[0] for key in keys}
    parts: dict[str, Listings] = defaultdict(dict)
    for code, own in listings.items():
        for digit, items in grouped(map(digits.__getitem__, own.paths), own.paths.items()).items():
            parts[digit][code] = replace(own, paths=dict(items))
    return iter(sorted(parts.items()))


def plan_part(config: Config, digit: str, listings: Listings, blobs: Blobs, is_news: bool) -> Part:
    """An article's links are in its usual entry, so a news part has none."""
    assert config.sitemap, "there is nothing to plan without [build.sitemap]"
    listings = {code: own for code, own in listings.items() if own.paths}
    links, sets = ({}, set()) if is_news else _links(config, listings)
    cutter = Cutter(digit, links, blobs)
    pieces = {
        code: list(cutter.pieces(Files(config.sitemap, code, is_news), config.locales[code], own))
        for code, own in listings.items()
    }
    keys = sorted(links)
    return Part(blobs.put_columns(keys, [links[k] for k in keys]), pieces, _linked(config, sets))


def _links(config: Config, listings: Listings) -> tuple[dict[str, str], set[tuple[str, ...]]]:
    """Render the links of each page that has several versions, and list the sets of locales."""
    linking, texts = Linking.of(config, listings), defaultdict[str, list[str]](list)
    first, *others = [own.paths for own in listings.values()] or [{}]
    if others and all(paths == first for paths in others):
        starts = [
            xml.link_start(t, config.locales[c].base_url) for t, c in linking.targets(listings)
        ]
        around = [starts[0], *(xml.LINK_END + start for start in starts[1:]), xml.LINK_END]
        return {k: xml.escape(path).join(around) for k, path in first.items()}, {tuple(listings)}
    members: dict[str, list[str]] = defaultdict(list)
    for code, own in listings.items():
        append_each(members, own.paths, repeat(code))

    def rendered(tag: str, code: str) -> list[str]:
        start = xml.link_start(tag, config.locales[code].base_url)
        paths = xml.escape("\0".join(listings[code].paths.values()))
        return (start + paths.replace("\0", f"{xml.LINK_END}\0{start}") + xml.LINK_END).split("\0")

    for tag, code in linking.tags:
        append_each(texts, listings[code].paths, rendered(tag, code))
    defaults: dict[str, str] = {}
    for code in reversed(linking.defaults):
        if code in listings:
            defaults.update(zip(listings[code].paths, rendered(X_DEFAULT, code), strict=True))
    append_each(texts, defaults, defaults.values())
    links = {key: "".join(texts[key]) for key, codes in members.items() if len(codes) > 1}
    return links, set(map(tuple, members.values()))


def _linked(config: Config, sets: set[tuple[str, ...]]) -> dict[str, tuple[int, bool]]:
    bits = {code: 1 << at for at, code in enumerate(config.locales)}
    neutral = {code for code, each in config.locales.items() if each.is_neutral}
    linked: dict[str, tuple[int, bool]] = {}
    for codes in (each for each in sets if len(each) > 1):
        mask = sum(map(bits.__getitem__, codes))
        has_default = config.x_default in codes and neutral.isdisjoint(codes)
        for code in codes:
            others, had_default = linked.get(code, (0, False))
            linked[code] = others | mask, had_default or has_default
    return dict(sorted(linked.items()))
