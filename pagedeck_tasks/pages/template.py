"""Distinguishes an edit of a built page from a change of its template.

A page is a set of items, such as blocks of text, links and images. An item is template if it
repeats across the locale's pages. A page's digest is made of sums of its other items' hashes, so
their order does not matter.
"""

from array import array
from base64 import b64decode, b64encode
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from enum import Flag, auto
from itertools import accumulate, chain, filterfalse, pairwise
from struct import iter_unpack
from typing import Generic, NamedTuple, TypeVar, cast
from zlib import crc32

from pagedeck_tasks.base.urls import stem

T = TypeVar("T")

MANY_PAGES = 5
"""A text is template if this many pages have it."""

_MANY_LISTS = 10
_MOST_COMMON_ITEMS = 5000
_PARAGRAPH = 80
_PROSE_FOR_A_TEASER = 100
_PROSE_OF_AN_ARTICLE = 200


class Items(NamedTuple, Generic[T]):
    """A page's items, as texts or as their hashes."""

    texts: list[T]
    head: list[T]
    """The title, the description, the heading and the facts in the structured data."""
    media: list[T]
    links: list[T]
    """The targets of links within a text, and of links to files and to other sites."""
    link_texts: list[T]
    """For each of `links`, the text that holds it."""
    teasers: list[T]
    """A teaser is a link to another page that stands alone, as in a list of posts."""
    teaser_places: list[T]
    """For each teaser, its target and depth. A list and a sidebar differ in the depth."""
    labels: list[T]
    """The teasers' texts, summaries and images."""
    label_places: list[T]
    details: list[T]
    """Dates, icons' links and links within the page, which a template often generates."""
    names: list[T]
    """What a teaser for this page would say: its heading first, then its title and description."""
    kinds: list[T]
    """This has an item if the page declares itself an article."""


class Changed(Flag):
    """The parts of a page's digest, in their order."""

    PROSE = auto()
    SHORT_TEXTS = auto()
    HEAD = auto()
    LINKS = auto()
    """Its own links and images, and the teasers of a list."""
    ANYTHING = auto()
    """This covers the template and the details too."""


_DIGITS = slice(0, 4), slice(4, 8), slice(8, 11), slice(11, 14), slice(14, 16)


class Comparison(NamedTuple):
    edited: dict[str, Changed]
    others: set[str]
    """The pages that changed only in ways that a template can cause."""
    is_widespread: bool
    """Whether there are enough of those to show that the template has changed."""


def packed_items(items: Items[str]) -> str:
    """Return the items' hashes and the texts' lengths as one string, which is quick to cache."""
    hashes = {text: _hash(text) for text in set().union(*items)}.__getitem__
    columns = [*(list(map(hashes, each)) for each in items), list(map(len, items.texts))]
    return b64encode(array("I", chain(map(len, columns), *columns))).decode()


class Template:
    """The items that one locale's pages have in common, and each page's digest without them."""

    def __init__(self, pages: Mapping[str, str], read: Callable[[str], Items[str]]) -> None:
        """`pages` has the packed items of each path, and `read` gives them again as texts."""
        self._pages = {path: _HashedPage.of(packed) for path, packed in pages.items()}
        self._read, self._names = read, set[int]()
        # The versions of one page, as in versioned docs, count once.
        versions = defaultdict(list)
        for path, page in self._pages.items():
            self._names.update(page.items.names)
            versions[stem(path).rpartition("/")[2], *page.items.names[:1]].append(page.items)
        self._many = min(MANY_PAGES, max(3, len(versions)))
        self._counts = self._count_common(list(versions.values()))
        self._common, self._articles = set(self._counts), set[str]()
        self.stored = b64encode(b"".join(n.to_bytes(4) for n in sorted(self._common))).decode()
        self.digests: dict[str, str] = {}
        for path, page in self._pages.items():
            is_list = not stem(path) or page.is_list(self._common)
            own = page.own_digest(self._common, is_list)
            self.digests[path] = own + page.whole_digest(self._names)
            self._articles.update([] if is_list else [path])

    def compare(self, old: Mapping[str, str], stored: str, moves: Mapping[str, str]) -> Comparison:
        """Compare pages with their `old` digests, which go with the `stored` template.

        `moves` maps the new target of a link to its old one.
        """
        common, moved = _unstored(stored), {_hash(new): _hash(was) for new, was in moves.items()}
        changes = {
            path: changed
            for path, digest in old.items()
            if digest != self.digests[path]
            and (changed := self._changed(path, digest, common, moved))
        }
        others = {path for path, changed in changes.items() if changed is Changed.ANYTHING}
        minor = {p for p in changes if not changes[p] & (Changed.PROSE | Changed.HEAD)}
        articles = self._articles & old.keys()
        # A new theme gives most articles some labels and links of their own.
        is_most = len(articles & (minor - others)) > max(_MANY_LISTS, len(articles) / 2)
        others = minor if is_most and common != self._common else others
        is_everywhere = bool(others) and len(changes) == len(old) >= self._many
        edited = {path: changed for path, changed in changes.items() if path not in others}
        return Comparison(edited, others, is_everywhere or len(others) >= self._many)

    def new_texts(self, paths: Iterable[str], stored: str) -> Iterator[tuple[str, int]]:
        """Yield examples of what these pages newly share, each with its number of pages."""
        added, seen = self._common - _unstored(stored), set[int]()
        for path in sorted(paths) if added else ():
            items = added.intersection(_countable(self._pages[path].items))
            if numbers := set(map(self._counts.__getitem__, items)) - seen:
                seen |= numbers
                texts = sorted(_countable(self._read(path)), key=len)
                longest = {self._counts[_hash(t)]: t for t in texts if _hash(t) in items}
                yield from ((longest[n], n) for n in sorted(numbers & longest.keys()))

    def _count_common(self, versions: list[list[Items[int]]]) -> dict[int, int]:
        counts, places = Counter[int](), Counter[int]()
        for pages in versions:
            counts.update(set().union(*(_countable(each, self._names) for each in pages)))
            places.update(set().union(*(each.teaser_places for each in pages)))
        # A new post appears in several lists, so a teaser must repeat more often than a text.
        total = len(versions)
        lists = min(max(_MANY_LISTS, total / 4), max(self._many, total * 0.8))
        repeated = [(number, item) for item, number in counts.items() if number >= self._many]
        repeated += [(number, item) for item, number in places.items() if number >= lists]
        return {item: number for number, item in sorted(repeated)[-_MOST_COMMON_ITEMS:]}

    def _changed(self, path: str, old: str, common: Set[int], moved: Mapping[int, int]) -> Changed:
        """Return the fewest parts that differ, however the old digest may have been made."""
        page = self._pages[path]
        pages = [page, page.before(moved)] if moved else [page]
        return min((self._differing(each, old, common) for each in pages), key=_severity)

    def _differing(self, page: "_HashedPage", old: str, common: Set[int]) -> Changed:
        whole, found = page.whole_digest(self._names), []
        for template in self._possible_templates(page.items, common):
            for is_list in (False, True):
                new = page.own_digest(template, is_list) + whole
                parts = zip(Changed, _DIGITS, strict=True)
                found.append(Changed(sum(part.value for part, at in parts if new[at] != old[at])))
                if found[-1] in Changed.ANYTHING:
                    return found[-1]
        return min(found, key=_severity)

    def _possible_templates(self, page: Items[int], old: Set[int]) -> Iterator[Set[int]]:
        """An item that has become common is new, or was the page's own until more pages got it.

        The more pages have it, the likelier it is to be new.
        """
        items = {*_countable(page), *page.teaser_places}
        now, template, added = items & self._common, items & old, defaultdict(list)
        yield template
        for item in now - template:
            added[self._counts[item]].append(item)
        for number in sorted(added, reverse=True):
            yield (template := template.union(added[number]))
        if now != template:
            yield now


class _HashedPage(NamedTuple):
    items: Items[int]
    lengths: Sequence[int]
    """The length of each of the texts."""

    @classmethod
    def of(cls, packed: str) -> "_HashedPage":
        numbers, start = array("I", b64decode(packed)), len(Items._fields) + 1
        ends = accumulate(numbers[:start], initial=start)
        # Arrays take a tenth of the memory of lists, and are only read.
        *columns, lengths = (cast("list[int]", numbers[a:b]) for a, b in pairwise(ends))
        return cls(Items(*columns), lengths)

    def before(self, moved: Mapping[int, int]) -> "_HashedPage":
        """Return the page with the targets that its links had before those moved."""
        both = self.items.links, self.items.teasers
        links, teasers = ([moved.get(target, target) for target in each] for each in both)
        return self._replace(items=self.items._replace(links=links, teasers=teasers))

    def own_texts(self, common: Set[int]) -> dict[int, int]:
        pairs = zip(self.items.texts, self.lengths, strict=True)
        return {text: length for text, length in pairs if text not in common}

    def is_list(self, common: Set[int]) -> bool:
        """A list is edited when its teasers change. An article's related posts are no edit."""
        prose = sum(self.own_texts(common).values())
        if self.items.kinds and prose > _PROSE_OF_AN_ARTICLE:
            return False
        return prose <= _PROSE_FOR_A_TEASER * len(_without(self.items.teaser_places, common))

    def own_digest(self, common: Set[int], is_list: bool) -> str:
        items, texts = self.items, self.own_texts(common)
        prose = {text for text, length in texts.items() if length >= _PARAGRAPH}
        head = _without(items.head, common)
        links = _without(items.media, common) | _held_by(items.links, items.link_texts, common)
        if is_list:
            links |= _held_by(items.teasers, items.teaser_places, common)
            links |= _without(_held_by(items.labels, items.label_places, common), common)
        # The guard takes pages with equal first digits for blank ones, which a list is not.
        has_only_teasers = not texts and _without(items.teaser_places, common)
        short = head if has_only_teasers else texts.keys() - prose
        return _hex(prose, 4) + _hex(short, 4) + _hex(head, 3) + _hex(links, 3)

    def whole_digest(self, names: Set[int]) -> str:
        """Leave out the teasers that quote another page, since they change with that page."""
        items = self.items
        pairs = zip(items.labels, items.label_places, strict=True)
        quoting = {place for label, place in pairs if label in names}
        teasers = _held_by(items.teasers, items.teaser_places, quoting)
        labels = _held_by(items.labels, items.label_places, quoting)
        own = items.texts, items.head, items.media, items.links, items.details
        # These are other bits than in the other parts, so they do not collide together.
        return _hex([sum(teasers.union(labels, *own)) >> 24], 2)


def _countable(items: Items[T], names: Set[T] = frozenset()) -> Iterable[T]:
    """A page's name is not template, however many lists have it."""
    return chain(items.texts, items.head, items.media, _without(items.labels, names))


def _without(items: Iterable[T], common: Set[T]) -> set[T]:
    return set(filterfalse(common.__contains__, items))


def _held_by(items: Iterable[int], holders: Iterable[int], common: Set[int]) -> set[int]:
    """Return the items whose holders are not in `common`."""
    return {item for item, holder in zip(items, holders, strict=True) if holder not in common}


def _severity(changed: Changed) -> tuple[int, int]:
    return len(changed & ~Changed.ANYTHING), len(changed)


def _hash(text: str) -> int:
    """The hashes are stored, so this must be the same in every release."""
    return crc32(text.encode(errors="replace"))


def _hex(items: Iterable[int], digits: int) -> str:
    return f"{sum(items) % 16**digits:0{digits}x}"


def _unstored(stored: str) -> set[int]:
    return {item for (item,) in iter_unpack(">I", b64decode(stored))}
