"""Recognizes a table's shape by its headings, and converts its rows to the usual columns.

A row is converted by itself, whatever the other rows hold. So a large table can be read in chunks.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import lru_cache
from itertools import compress, repeat
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, InvalidValue, few, shown
from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.base.urls import normalize_path, normalize_url
from pagedeck_tasks.config.model import Config, Locale, fold
from pagedeck_tasks.pages.patterns import without_prefix

NULLS = ("\\N", "NULL")
"""PostgreSQL and MySQL write these for an empty cell."""
MEDIA_COLUMNS = ("images", "videos", "published", "title")
"""Nothing in these can fail a locale."""
BAD = "\0"
"""Starts a cell that is not text, and stands for the meaning of any bad cell."""
OF_LOCALE = "in "
"""A locale's column is named with this and the locale."""

Columns = Mapping[str, Sequence[str]]

_ADDRESSES = ("url", "loc", "permalink", "path", "address")
_OTHER_NAMES = {
    "locale": ("hreflang", "lang", "language", "langcode", "languagecode"),
    "lastmod": ("lastmodified", "updatedat", "modified"),
    "images": ("imageloc", "imagesrc", "imageurl", "productimageurl", "image"),
}
_CRAWLER_COLUMNS = {
    "statuscode": ("statuscode",),
    "contenttype": ("contenttype", "content"),
    "indexability": ("indexability",),
}
_NOT_A_PAGE = {
    "statuscode": re.compile(r"(?!200)\d+"),
    "contenttype": re.compile(r"(?:application|audio|font|image|text|video)/(?!x?html)"),
    "indexability": re.compile(r"no[nt]\W?indexable"),
}
_SHOPIFY_COLUMNS = {
    "handle": ("handle", "urlhandle"),
    "visible": ("published", "publishedononlinestore"),
    "status": ("status",),
}
_HANDLE = re.compile(r"(?!Handle$)(?:[\w.-]|[^\0-\xa0])+")
"""A product's handle, but not the heading of a repeated header."""
_PRODUCTS = "/products/"
_NOT_ON_SALE = ("false", "draft", "archived", "unlisted")
_AROUND_LOCALE = re.compile(r"^(?:url|path|hreflang)[ :-]+|[ -]+(?:url|path)$|[()\ufeff\u200b]")
LIKE_A_TAG = re.compile(r"[a-z]{2}(?:-[a-z]{4})?(?:-[a-z]{2}|-\d{3})?")
_NO_TRANSLATION = ("", "-", "n/a", "#n/a")
_URL = re.compile("https?://", re.IGNORECASE)


class Form(Enum):
    PATHS = auto()
    """The columns `locale` and `path`. No other name counts beside them."""
    URLS = auto()
    WIDE = auto()
    """One column for each locale."""
    SHOPIFY = auto()


class Shape(NamedTuple):
    form: Form
    at: dict[str, int]
    """The position of each column that is read, under its usual name."""
    headings: frozenset[str]
    """A row that repeats these is skipped."""


@lru_cache(maxsize=1024)
def column_name(heading: object) -> str:
    return re.sub(r"[\s_\-\ufeff\u200b]", "", str(heading)).lower()


def text_in(cell: str) -> str:
    return "" if (text := cell.strip()) in NULLS else text


def is_address(text: str) -> bool:
    return text.startswith("/") or bool(_URL.match(text))


class Shapes:
    def __init__(self, wanted: Sequence[str], is_locale: Callable[[str], bool]) -> None:
        """`wanted` has the optional columns that count."""
        self._wanted, self._is_locale = wanted, is_locale

    def of(self, headings: Sequence[object], place: str, least: int = 2) -> Shape | None:
        """Return None if these are not a header. A wide table has at `least` so many locales."""
        if not (found := self._form(headings, least)):
            return None
        (form, spellings, names), at = found, {}
        for name, options in spellings.items():
            if written := next(filter(names.__contains__, options), None):
                if names.count(written) > 1:
                    problem = f"has two `{written}` columns"
                    raise InputError(place, problem, "Remove or rename one.")
                at[name] = names.index(written)
        return Shape(form, at, frozenset(column_name(headings[each]) for each in at.values()))

    def _form(
        self, headings: Sequence[object], least: int
    ) -> tuple[Form, dict[str, tuple[str, ...]], list[str]] | None:
        """Return the form, the names that each column may have, and the headings as such names."""
        names = list(map(column_name, headings))
        exact: dict[str, tuple[str, ...]] = {name: (name,) for name in ("locale", *self._wanted)}
        if "locale" in names and "path" in names:
            return Form.PATHS, exact | {"path": ("path",)}, names
        # A crawler's `Language` and `Last Modified` are what the server sent, and often wrong.
        others = {} if "statuscode" in names else _OTHER_NAMES
        usual = {name: (name, *others.get(name, ())) for name in exact}
        labels = [_AROUND_LOCALE.sub("", fold(str(each))) for each in headings]
        has_address = not set(names).isdisjoint(_ADDRESSES)
        # An undeclared locale's column is read too, to report it. `id` may be Indonesian, or not.
        like = [each for each in labels if self._is_locale(each) or LIKE_A_TAG.fullmatch(each)]
        is_data = any(is_address(str(each).strip()) for each in headings)
        declared = set(filter(self._is_locale, like))
        if len(declared) > has_address and len(set(like)) >= least and not is_data:
            del usual["locale"]
            names = [label if label in like else n for label, n in zip(labels, names, strict=True)]
            return Form.WIDE, usual | {OF_LOCALE + label: (label,) for label in like}, names
        if has_address:
            return Form.URLS, usual | _CRAWLER_COLUMNS | {"path": _ADDRESSES}, names
        if {"handle", "imagesrc"} <= set(names) or {"urlhandle", "productimageurl"} <= set(names):
            usual.pop("published", None)
            return Form.SHOPIFY, usual | _SHOPIFY_COLUMNS, names
        return None


class Address(NamedTuple):
    row: int
    locale: str
    """The locale as the table gives it, if it does."""
    text: str


def addresses_in(shape: Shape, columns: Columns) -> Iterator[Address]:
    """Yield the cells that should name a page."""
    if shape.form is Form.SHOPIFY:
        cells = [
            _PRODUCTS + each.lower() if _HANDLE.fullmatch(each) else each
            for each in map(text_in, columns["handle"])
        ]
        columns = {**columns, "path": cells}
    if shape.form is Form.WIDE:
        found = (
            Address(row, name.removeprefix(OF_LOCALE), text)
            for name in columns
            if name.startswith(OF_LOCALE)
            for row, text in enumerate(map(text_in, columns[name]))
            if text.lower() not in _NO_TRANSLATION
        )
    else:
        locales = map(text_in, columns.get("locale") or repeat(""))
        rows = map(Address, range(len(columns["path"])), locales, map(text_in, columns["path"]))
        skipped = _not_pages(columns)
        found = (
            each
            for each in rows
            if each.row not in skipped
            and (each.text or any(text_in(cells[each.row]) for cells in columns.values()))
        )
    return (a for a in found if is_address(a.text) or column_name(a.text) not in shape.headings)


def _not_pages(columns: Columns) -> set[int]:
    """Return the rows of a crawler's export that are not indexable HTML pages."""
    return {
        row
        for name, pattern in _NOT_A_PAGE.items()
        for row, cell in enumerate(columns.get(name, ()))
        if pattern.match(cell.strip().lower())
    }


class Converter:
    """Gives each page a row with the columns `locale` and `path`."""

    def __init__(self, config: Config, refuse: Callable[[str, int, Diagnostic], None]) -> None:
        """`refuse` takes a locale or nothing, a row's number, and a fault without a place."""
        self._config, self._refuse = config, refuse
        locales = sorted(config.locales.values(), key=lambda each: each.position)
        self._locales, self._wanted = locales_by_name(config), wanted_columns(config)
        self._by_base_url: dict[str, list[Locale]] = {}
        for locale in sorted(locales, key=lambda each: -len(each.base_url)):
            self._by_base_url.setdefault(locale.base_url, []).append(locale)
        self._base_url = re.compile(f"(?:{'|'.join(map(re.escape, self._by_base_url))})(?![^/?])")
        self._rank = {each.code: each.position for each in locales} | {config.x_default or "": -1}

    def convert(
        self, shape: Shape, columns: Columns, numbers: Sequence[int]
    ) -> tuple[Columns, Sequence[int]]:
        if shape.form is Form.PATHS and "://" not in "".join(columns["path"]):
            return columns, numbers
        if not (pages := list(self._pages(shape, columns, numbers))):
            return {}, []
        rows, codes, paths = zip(*sorted(pages) if shape.form is Form.WIDE else pages, strict=True)
        converted: dict[str, Sequence[str]] = {
            name: [cells[row] for row in rows]
            for name, cells in columns.items()
            if name in self._wanted
        }
        if shape.form is Form.WIDE:
            given, keys = converted.get("key") or repeat(""), self._keys(pages)
            converted["key"] = [
                text_in(key) or keys[row] for key, row in zip(given, rows, strict=False)
            ]
        if shape.form is Form.SHOPIFY:
            states = [columns[name] for name in ("visible", "status") if name in columns]
            hidden = (any(s[row].strip().lower() in _NOT_ON_SALE for s in states) for row in rows)
            converted["noindex"] = ["yes" if each else "" for each in hidden]
        return converted | {"locale": codes, "path": paths}, [numbers[row] for row in rows]

    def _pages(self, shape: Shape, columns: Columns, numbers: Sequence[int]) -> Iterator[Address]:
        if shape.form is Form.PATHS:
            rows = range(len(numbers))
            addresses: Iterable[Address] = map(Address, rows, columns["locale"], columns["path"])
        else:
            addresses = addresses_in(shape, columns)
        for address in addresses:
            locale = self._locales.get(fold(address.locale))
            try:
                yield from self._pages_at(shape.form, address, locale)
            except InvalidValue as bad:
                fault = bad.at("", address.text and shown(address.text.removeprefix(BAD)))
                self._refuse(locale.code if locale else "", numbers[address.row], fault)

    def _pages_at(self, form: Form, address: Address, locale: Locale | None) -> list[Address]:
        row, label, text = address
        if form is Form.PATHS and not _URL.match(text := text.strip()):
            return [address]
        if not locale and text_in(label):
            # `Rows` reports the undeclared locale, unless this is a column such as `id`.
            is_other = form is Form.WIDE and not is_address(text)
            is_repeat = form is Form.URLS and fold(label) == X_DEFAULT
            return [] if is_other or is_repeat else [address]
        if form is not Form.SHOPIFY:
            return [Address(row, *self._page(locale, text))]
        if not text.startswith(_PRODUCTS):
            raise InvalidValue(
                "is not a product's handle", "Write it with letters, digits and '-'."
            )
        locales = [locale] if locale else self._config.locales.values()
        return [Address(row, each.code, text) for each in locales if not each.is_neutral]

    def _page(self, locale: Locale | None, text: str) -> tuple[str, str]:
        """Return the locale's code and the path below its prefix."""
        config = self._config
        if not text:
            raise InvalidValue("has no address", "Give the page's URL, or remove the row.")
        if text.startswith("/") and not text.startswith("//"):
            if locale:
                return locale.code, without_prefix(config, locale, text) or text
            has_base = f"{text}/".startswith(f"{config.base}/")
            text = config.origin + ("" if has_base else config.base) + text
        if not (url := normalize_url(text)):
            remedy = "Write a full URL with https://, or a path that starts with '/'."
            raise InvalidValue("is not a URL or a path", remedy)
        locale = locale or self._locale_at(url)
        path = url.removeprefix(locale.base_url)
        if path[:1] not in "/?":
            remedy = "Correct the URL, or `build.origin`, or the locale's `prefix` or `domain`."
            raise InvalidValue(f"is outside locale {locale.code}, at {locale.url('/')}", remedy)
        # A fragment is kept, to be reported as it is in any path.
        return locale.code, f"/{path.removeprefix('/')}{''.join(text.partition('#')[1:])}"

    def _locale_at(self, url: str) -> Locale:
        if not (match := self._base_url.match(url)):
            places = few([f"{each}/" for each in sorted(self._by_base_url)])
            remedy = "Remove the row, or correct `build.origin` or [locales] in the config."
            raise InvalidValue(f"is outside the site, whose locales are at {places}", remedy)
        locale, *others = self._by_base_url[match[0]]
        if others:
            problem = f"could be in {locale.code} or {others[0].code}, which have the same prefix"
            raise InvalidValue(problem, "Give its locale in a `locale` column.")
        return locale

    def _keys(self, pages: list[Address]) -> dict[int, str]:
        """A row's key is its page in the default locale, or else in the first one declared."""
        last_first = sorted(pages, key=lambda page: -self._rank.get(page.locale, 0))
        anchors = {page.row: page for page in last_first}
        return {row: f"{code}:{self._spelled(path)}" for row, code, path in anchors.values()}

    def _spelled(self, path: str) -> str:
        try:
            return normalize_path(path, self._config.trailing_slash)
        except InvalidValue:
            return repr(path)


def locales_by_name(config: Config) -> dict[str, Locale]:
    """A table may name a locale by its code or by its tag. `x-default` repeats another column."""
    locales = config.locales.values()
    by_tag = {fold(tag): each for each in locales for tag in each.tags if not each.is_neutral}
    return by_tag | {fold(each.code): each for each in locales}


def wanted_columns(config: Config) -> list[str]:
    """Return the optional columns that count under these settings."""
    dated = compress(("lastmod", "digest"), (config.lastmod, config.reads_content))
    images, videos, news = config.media
    return ["key", "noindex", *dated, *compress(MEDIA_COLUMNS, (images, videos, news, news))]
