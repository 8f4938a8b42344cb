"""Guesses a config from a route table's columns and locales."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import InputError, shown
from pagedeck_tasks.base.languages import X_DEFAULT, normalize_tag
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.urls import bare_host, split_url
from pagedeck_tasks.base.workers import Advance
from pagedeck_tasks.commands.init.draft import ConfigDraft
from pagedeck_tasks.commands.init.evidence import Mount, PageEvidence
from pagedeck_tasks.commands.init.locales import (
    LocalePlace,
    stands_for,
    usable_tag,
    with_distinct_tags,
)
from pagedeck_tasks.commands.init.proposal import Proposal
from pagedeck_tasks.config.model import Config, fold
from pagedeck_tasks.sources.table.rows import Rows
from pagedeck_tasks.sources.table.shapes import (
    LIKE_A_TAG,
    Columns,
    Form,
    Shape,
    Shapes,
    addresses_in,
    is_address,
    text_in,
)
from pagedeck_tasks.sources.table.source import FileSource

ENDINGS = (".csv", ".tsv", ".jsonl")
_OUT_DIR = "site"
_DEEPEST_PREFIX = 3


class _Place(NamedTuple):
    origin: str
    """It is empty where the table gives only a path."""
    path: str
    """It has no base, and may have a locale's prefix."""


class _Contents(Rows):
    """Collects a table's addresses under the locales that it names, whichever those are."""

    def __init__(
        self, base: str, names: set[str], config: Config, source: str, unit: str, advance: Advance
    ) -> None:
        """`names` can head a locale's column, as any language's code can."""
        super().__init__(config, source, unit, advance)
        self.shapes = Shapes(
            ["key", "noindex", "lastmod", "images", "videos"],
            lambda name: (
                name in names
                or bool(name != "id" and LIKE_A_TAG.fullmatch(name) and usable_tag(name))
            ),
        )
        self.places: dict[str, list[_Place]] = defaultdict(list)
        self.filled: set[str] = set()
        """The columns that have a value in some row."""
        self.form, self._base = Form.PATHS, base
        self._spellings: dict[str, str] = {}

    def read(self, shape: Shape, columns: Columns, numbers: Sequence[int]) -> None:
        self._advance(len(numbers))
        self.form = shape.form
        self.filled.update(name for name, cells in columns.items() if any(map(text_in, cells)))
        for _, label, text in addresses_in(shape, columns):
            if is_address(text) or shape.form is Form.PATHS:
                origin, path = split_url(text) or ("", f"/{text.removeprefix('/')}")
                if f"{path}/".startswith(f"{self._base}/"):
                    path = path.removeprefix(self._base)
                label = self._spellings.setdefault(fold(label), label)
                self.places[label].append(_Place(origin, path))


class TableGuess:
    def __init__(self, file: str, mount: Mount, given: Sequence[LocalePlace]) -> None:
        if not file.lower().endswith(ENDINGS):
            remedy = "Name the built site's folder, or save the table as .csv, .tsv or .jsonl."
            raise InputError(file, "is neither a folder nor a table", remedy)
        self.draft, self._mount = ConfigDraft(), mount
        draft = self.draft
        draft.set("outDir", _OUT_DIR, "The sitemaps are written here: name the folder you deploy.")
        draft.build |= {"origin": mount.origin, **({"base": mount.base} if mount.base else {})}
        draft.build["routes"], draft.locales = file, {"en": {}}
        config = draft.config()
        names = {fold(n) for each in given for n in (*each.tags, each.folder) if n}
        source = FileSource(config, Store(config.root, read_only=True))
        self._table = source.gather(partial(_Contents, mount.base, names | {X_DEFAULT}))
        self._places = dict(self._table.places)
        self._defaults = self._places.pop(X_DEFAULT, [])
        origins = Counter(place.origin for own in self._places.values() for place in own)
        if not origins:
            remedy = "Export it again, with a URL or a path in each row."
            raise InputError(file, "has no pages", remedy)
        if origins.keys().isdisjoint(["", mount.origin]):
            remedy = f"Most are at {origins.most_common(1)[0][0]}: give that as --origin."
            raise InputError(file, f"has no URL at {mount.origin}", remedy)

    def propose(self) -> tuple[list[LocalePlace], list[str]]:
        """Return the likeliest locales, and the reasons to doubt them."""
        doubts: list[str] = []
        labels = list(filter(None, self._places))
        found = self._named_locales(labels, doubts) if labels else self._by_address(doubts)
        home = self._mount.origin
        found = (each._replace(origin="") if each.origin == home else each for each in found)
        return with_distinct_tags(found, doubts), doubts

    def complete(self, locales: list[LocalePlace]) -> list[str]:
        """Fill in the draft, and return the lines to print about it."""
        draft, filled = self.draft, self._table.filled
        self._add_locales(locales)
        paths = {place.path for own in self._places.values() for place in own}
        has_bare_home = not paths.isdisjoint(each.prefix for each in locales)
        if has_bare_home and not any(path.endswith("/") for path in paths - {"/"}):
            draft.set("trailingSlash", "never", "The table's URLs are spelled so.")
        for name, value in (("lastmod", "declared"), ("images", True), ("videos", True)):
            if name in filled:
                draft.sitemap[name], draft.comments[name] = value, "The table has such a column."
        return [f"The sitemaps will be written to {_OUT_DIR}/, which `build.outDir` sets."]

    def _named_locales(self, labels: list[str], doubts: list[str]) -> Iterable[LocalePlace]:
        """The table names the locales, and their addresses show where each is."""
        found: dict[str, LocalePlace] = {}
        for label in labels:
            places, tag = self._places[label], usable_tag(label) or "en"
            if tag != normalize_tag(label):
                doubts.append(f"The table's locale {shown(label)} is not a language's tag.")
            # Two columns with the same URLs are one locale with two tags.
            twins = (other for other in found if places[0].origin and self._places[other] == places)
            if self._table.form is Form.WIDE and (twin := next(twins, None)):
                found[twin] = found[twin]._replace(tags=(*found[twin].tags, tag))
                continue
            starts = Counter((each.origin, _prefix_of(each.path, label, tag)) for each in places)
            (origin, prefix), number = starts.most_common(1)[0]
            if prefix and number < len(places):
                doubts.append(
                    f"Only {number:,} of {len(places):,} pages of {label} are at {prefix}."
                )
            found[label] = LocalePlace((tag,), prefix, origin)
        unplaced = [label for label, each in found.items() if not (each.origin or each.prefix)]
        if unplaced[1:]:
            doubts.append("The table's paths do not show each locale's prefix (/ for none).")
            for label in unplaced:
                found[label] = found[label]._replace(prefix=f"/{label}")
        return found.values()

    def _by_address(self, doubts: list[str]) -> Iterator[LocalePlace]:
        """The table names no locale, so only a folder such as `/de/` can settle one."""
        home, paths = self._mount.origin, defaultdict(set)
        for origin, path in self._places[""]:
            # A URL with `http:` or without `www.` is a mistake, which the build reports.
            is_home = not origin or bare_host(origin) == bare_host(home)
            paths[home if is_home else origin].add(path.partition("?")[0] or "/")
        for origin in sorted(paths, key=lambda each: (each != home, each)):
            pages = list(map(PageEvidence, sorted(paths[origin])))
            proposal = Proposal(pages, origin + self._mount.base)
            doubts += proposal.doubts
            yield from (each._replace(origin=origin) for each in proposal.locales)

    def _add_locales(self, locales: list[LocalePlace]) -> None:
        """A locale's code is what the table calls it."""
        tags = {fold(tag) for each in locales for tag in each.tags}
        labels = {each: _label_of(each, list(filter(None, self._places)), tags) for each in locales}
        names = {
            each: label if re.fullmatch(r"[\w-]+", label, re.ASCII) else each.code
            for each, label in labels.items()
        }
        for locale, code in self.draft.set_locales(names).items():
            own = set(self._places.get(labels[locale], ()))
            if sum(place in own for place in self._defaults) * 2 > len(self._defaults):
                self.draft.set("xDefault", code, "The table gives its pages as x-default.")


def _label_of(locale: LocalePlace, labels: list[str], all_tags: set[str]) -> str:
    """Return what the table calls a locale, if it names that locale at all."""
    tags = list(map(fold, locale.tags))
    free = [label for label in labels if fold(label) not in all_tags]
    found = [label for label in labels if fold(label) in tags]
    found += [label for label in free if fold(label) == fold(locale.folder)]
    found += [label for label in free if stands_for(label, locale.tags[0])]
    return next(iter(found), labels[0] if len(labels) == len(all_tags) == 1 else "")


def _prefix_of(path: str, label: str, tag: str) -> str:
    """Return a path's first folders, up to the last of them that is named after its locale."""
    names = path.partition("?")[0].split("/")[: _DEEPEST_PREFIX + 1]
    while names and fold(names[-1]) != fold(label):
        if LIKE_A_TAG.fullmatch(fold(names[-1])) and stands_for(names[-1], tag):
            break
        names.pop()
    return "/".join(names)
