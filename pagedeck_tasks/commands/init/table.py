"""Guesses a config from a route table's columns and locales."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, count, shown
from pagedeck_tasks.base.languages import (
    X_DEFAULT,
    better_tag,
    is_tag,
    is_withdrawn,
    language_of_country,
    normalize_tag,
)
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.urls import bare_host, split_url
from pagedeck_tasks.base.workers import Advance
from pagedeck_tasks.commands.init.draft import ConfigDraft
from pagedeck_tasks.commands.init.evidence import Mount, same_language, stands_for
from pagedeck_tasks.commands.init.locales import LocalePlace, code_for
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
            lambda name: name in names or (name != "id" and bool(_tag_of(name))),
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
            raise InputError(Diagnostic(file, "is neither a folder nor a table", remedy))
        self.draft, self._mount = ConfigDraft(), mount
        draft = self.draft
        draft.set("outDir", _OUT_DIR, "The sitemaps are written here: name the folder you deploy.")
        draft.build |= {"origin": mount.origin, **({"base": mount.base} if mount.base else {})}
        draft.build["routes"], draft.locales = file, {"en": {}}
        config = draft.config()
        names = {fold(n) for each in given for n in (*each.tags, _last_of(each.prefix)) if n}
        source = FileSource(config, Store(config.root, read_only=True))
        self._table = source.gather(partial(_Contents, mount.base, names | {X_DEFAULT}))
        self._places = dict(self._table.places)
        self._defaults = self._places.pop(X_DEFAULT, [])
        origins = Counter(place.origin for own in self._places.values() for place in own)
        if not origins:
            remedy = "Export it again, with a URL or a path in each row."
            raise InputError(Diagnostic(file, "has no pages", remedy))
        if origins.keys().isdisjoint(["", mount.origin]):
            remedy = f"Most are at {origins.most_common(1)[0][0]}: give that as --origin."
            raise InputError(Diagnostic(file, f"has no URL at {mount.origin}", remedy))

    def propose(self) -> tuple[list[LocalePlace], list[str]]:
        """Return the likeliest locales, and the reasons to doubt them."""
        doubts: list[str] = []
        labels = list(filter(None, self._places))
        found = self._named_locales(labels, doubts) if labels else self._by_address(doubts)
        locales: list[LocalePlace] = []
        for locale in found:
            if any(tag in each.tags for each in locales for tag in locale.tags):
                doubts.append(f"{locale} is left out below, since another locale has its tag.")
            else:
                is_home = locale.origin == self._mount.origin
                locales.append(locale._replace(origin="") if is_home else locale)
        return locales, doubts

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

    def _named_locales(self, labels: list[str], doubts: list[str]) -> list[LocalePlace]:
        """The table names the locales, and their addresses show where each is."""
        found: dict[str, LocalePlace] = {}
        for label in labels:
            places, tag = self._places[label], _tag_of(label) or _other_tag(label)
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
        return list(found.values())

    def _by_address(self, doubts: list[str]) -> Iterator[LocalePlace]:
        """The table names no locale, so only a folder such as `/de/` can settle one."""
        home = self._mount.origin
        # A URL with `http:` or without `www.` is a mistake, which the build reports.
        places = [
            each._replace(origin=each.origin or home)
            for each in self._places[""]
            if each.origin in ("", home) or bare_host(each.origin) != bare_host(home)
        ]
        folders = _by_folder(places)
        taken = {_tag_of_prefix(prefix) for _, prefix in folders}
        for origin, prefix in sorted(folders, key=lambda each: (each.origin != home, each)):
            paths, labels = folders[_Place(origin, prefix)], bare_host(origin).split(".")
            if tag := _tag_of_prefix(prefix):
                # `/uk/` is more often Britain's than Ukrainian.
                spoken = language_of_country(prefix[1:].replace("uk", "gb")) or tag
                is_settled = same_language(tag, spoken) and same_language(tag, _last_of(prefix))
            else:
                # A lone home page above several locales only offers a choice.
                is_settled = origin == home and paths <= {"", "/"} and len(folders) > 2
                tag = _tag_of(labels[0]) or language_of_country(labels[-1]) or "en"
                tag = X_DEFAULT if is_settled or tag in taken else tag
            if not is_settled:
                pages, where = count(len(paths), "page"), f"{origin}{self._mount.base}{prefix}/"
                doubts.append(f"The table gives no language for {pages} at {where}.")
            yield LocalePlace((tag,), prefix, origin)

    def _add_locales(self, locales: list[LocalePlace]) -> None:
        draft, home, labels = self.draft, self._mount.origin, list(filter(None, self._places))
        tags = {fold(tag) for each in locales for tag in each.tags}
        origins = Counter(each.origin or home for each in locales)
        draft.locales = {}
        for locale in locales:
            label = _label_of(locale, labels, tags)
            code = (
                label if re.fullmatch(r"[\w-]+", label, re.ASCII) else code_for(locale, [], False)
            )
            code = locale.tags[0] if fold(code) in map(fold, draft.locales) else code
            draft.add_locale(code, locale, origins[locale.origin or home] == 1)
            own = set(self._places.get(label, ()))
            if sum(place in own for place in self._defaults) * 2 > len(self._defaults):
                draft.set("xDefault", code, "The table gives its pages as x-default.")


def _by_folder(places: list[_Place]) -> dict[_Place, set[str]]:
    """Group paths by a folder such as `/de`, or by two such as `/ch/fr` if all have two."""
    first, found = defaultdict(set), defaultdict(set)
    for origin, path in places:
        folder = _start_of(path, 1)
        first[_Place(origin, folder if _tag_of_prefix(folder) else "")].add(path)
    for (origin, folder), paths in first.items():
        pairs = {path: _start_of(path, 2) for path in paths}
        has_pairs = folder and all(
            pair != folder and _tag_of_prefix(pair) for pair in pairs.values()
        )
        for path, pair in pairs.items():
            found[_Place(origin, pair if has_pairs else folder)].add(path)
    return found


def _label_of(locale: LocalePlace, labels: list[str], all_tags: set[str]) -> str:
    """Return what the table calls a locale, if it names that locale at all."""
    tags = list(map(fold, locale.tags))
    free = [label for label in labels if fold(label) not in all_tags]
    found = [label for label in labels if fold(label) in tags]
    found += [label for label in free if fold(label) == fold(_last_of(locale.prefix))]
    found += [label for label in free if stands_for(label, locale.tags[0])]
    return next(iter(found), labels[0] if len(labels) == len(all_tags) == 1 else "")


def _start_of(path: str, folders: int) -> str:
    return "/".join(path.partition("?")[0].split("/")[: folders + 1]).rstrip("/")


def _last_of(prefix: str) -> str:
    return prefix.rpartition("/")[2]


def _tag_of(code: str) -> str:
    """Return the tag of a language's code, or of a country's that is used for one, as `jp` is."""
    tag = normalize_tag(code)
    if not LIKE_A_TAG.fullmatch(fold(code)):
        return ""
    return tag if is_tag(tag) and not is_withdrawn(tag) else better_tag(tag) or ""


def _other_tag(label: str) -> str:
    """A `locale` column may hold a longer code, such as `fil`, or any name, such as `default`."""
    tag = normalize_tag(label)
    return (better_tag(tag) if len(tag.partition("-")[0]) == 3 else None) or "en"


def _tag_of_prefix(prefix: str) -> str:
    """`/ch/fr` is `fr-CH`."""
    return _tag_of("-".join(reversed(prefix[1:].split("/"))))


def _prefix_of(path: str, label: str, tag: str) -> str:
    """Return a path's first folders, up to the last of them that is named after its locale."""
    prefix = _start_of(path, _DEEPEST_PREFIX)
    while prefix and fold(name := _last_of(prefix)) != fold(label):
        if LIKE_A_TAG.fullmatch(fold(name)) and stands_for(name, tag):
            break
        prefix = prefix.rpartition("/")[0]
    return prefix
