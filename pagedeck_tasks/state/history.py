"""The history that a deployment publishes: its format, and the state that it holds.

A tree has one main file, and parts that hold the rows. A part is named by its digest, so a main
file can never be read with another build's parts.
"""

import gzip
import json
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from io import BytesIO
from itertools import groupby
from operator import itemgetter
from typing import Annotated, Any, NamedTuple

from blake3 import blake3
from msgspec import DecodeError, Meta, Struct, to_builtins
from msgspec.json import decode, encode
from msgspec.structs import astuple

from pagedeck_tasks.base.blobs import Blob, Blobs
from pagedeck_tasks.base.dates import format_time
from pagedeck_tasks.base.diagnostics import InvalidValue
from pagedeck_tasks.base.store import Record
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.plan.settings import hashed_setting
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.state.lastmod import DIGEST_LENGTH, STORED_TEMPLATE
from pagedeck_tasks.state.model import UNKNOWN_VALUE, Block, Entry, Row, StateInParts

FORMAT = "pagedeck-tasks history"
VERSION = 1
RECENT = timedelta(days=3)
"""A change is announced for this long, and a removed URL is named for as long."""

# These are the flags of a row.
DATED, IMAGES, VIDEOS, FALLBACK, HELD, REMOVED = "d", "i", "v", "f", "t", "x"

_KEY_LENGTH = 12
_ROWS_IN_ONE_PART = 10_000
_ROWS_IN_A_PART = 100_000
_MOST_PARTS = 16**3
_DATE = (
    r"(?:[0-9]{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01])"
    r"(?:T(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]Z)?)?"
)
_DIGEST = f"[0-9a-f]{{{DIGEST_LENGTH}}}"
_ADDRESS = "(?:/[!-~]*+)?"
_CELLS = {"key": f"[0-9a-f]{{{_KEY_LENGTH}}}", "address": _ADDRESS, "digest": f"(?:{_DIGEST})?"}
_Date = Annotated[str, Meta(pattern=rf"\A{_DATE}\Z")]


class NewerVersion(InvalidValue):
    """A later release wrote this history, so it must not be replaced."""


class _Start(Struct):
    format: str
    version: int


class _NamedPart(Struct):
    digest: Annotated[str, Meta(pattern=rf"\A{_DIGEST}\Z")]
    change: int
    """The latest change among its rows."""


class Main(_Start, omit_defaults=True):
    """The main file. `docs/history.md` describes its keys."""

    url: str
    prefixes: dict[str, Annotated[str, Meta(pattern=rf"\A{_ADDRESS}\Z")]]
    method: str
    changes: list[tuple[int, _Date]]
    sitemaps: dict[str, tuple[str, _Date]]
    parts: Annotated[list[_NamedPart], Meta(max_length=_MOST_PARTS)]
    settings: dict[str, str] = {}
    locales: list[str] = []
    template: dict[str, Annotated[str, Meta(pattern=rf"\A{STORED_TEMPLATE}\Z")]] = {}

    def text(self) -> str:
        lines = (f"{json.dumps(k)}: {json.dumps(v)}" for k, v in to_builtins(self).items())
        return "{\n" + ",\n".join(lines) + "\n}\n"

    @property
    def latest(self) -> int:
        """The number of the latest change."""
        return max([0, *(part.change for part in self.parts), *(n for n, _ in self.changes)])

    def recent(self, now: datetime) -> list[tuple[int, str]]:
        return [each for each in self.changes if each[1] >= format_time(now - RECENT)]


class HistoryColumns(Struct):
    """A part's rows, which compress far better as columns."""

    key: list[str]
    """A hash of the key that the page shares with its translations."""
    locale: list[str]
    address: list[str]
    """The URL without the tree's origin and base."""
    digest: list[str]
    date: list[str]
    flags: list[str]
    change: list[int]
    """The number of the latest change that included this URL, or 0."""

    def rows(self) -> Iterator[Row]:
        return zip(*astuple(self), strict=True)

    def under(self, digits: str) -> "HistoryColumns":
        """Return the rows whose keys start with these digits. The rows are sorted by key."""
        start, end = (bisect_left(self.key, each) for each in (digits, f"{digits}g"))
        return HistoryColumns(*(column[start:end] for column in astuple(self)))


class HistoryPart(NamedTuple):
    digest: str
    digits: str
    """Its keys all start with these."""
    rows: int
    change: int
    packed: Blob

    def overlaps(self, digits: str) -> bool:
        return digits.startswith(self.digits) or self.digits.startswith(digits)

    def load(self, blobs: Blobs) -> HistoryColumns:
        return decode(gzip.decompress(blobs.get(self.packed)), type=HistoryColumns)


class History(NamedTuple):
    """One tree's history."""

    text: str
    parts: list[HistoryPart]

    @property
    def main(self) -> Main:
        return read_main(self.text.encode())


Histories = dict[str, History]
"""By the folders of their trees."""


def blobs_of(histories: Histories) -> list[Blob]:
    return [part.packed for each in histories.values() for part in each.parts]


class Deployed(NamedTuple):
    """A copy of what is deployed."""

    histories: Histories = {}
    sitemaps: dict[str, dict[str, Blob]] = {}
    """The live sitemaps of each tree that has no history, by folder and name."""
    places: str = ""

    @property
    def digest(self) -> str:
        texts = [history.text for history in self.histories.values()]
        texts += [blob.digest for own in self.sitemaps.values() for blob in own.values()]
        return blake3("".join(texts).encode()).hexdigest()

    def blobs(self) -> Iterator[Blob]:
        yield from blobs_of(self.histories)
        yield from (blob for own in self.sitemaps.values() for blob in own.values())


class NextHistory(NamedTuple):
    """What the index tasks are to publish."""

    histories: Histories
    time: str
    remarks: list[str]


NEXT_HISTORY = Record("next-history", NextHistory)


class Revised(NamedTuple):
    """One part's share of the next history."""

    parts: dict[str, list[HistoryPart]] = {}
    """By the folders of their trees."""
    changes: Blob | None = None
    """As JSON, the deployed rows and the next ones of each page that may have changed."""
    remarks: list[str] = []
    valid_until: str = ""
    """The time at which the first removed URL is no longer to be named."""
    templates: dict[str, str] = {}


def hashed_key(key: str) -> str:
    return blake3(key.encode("utf-8", "surrogatepass")).hexdigest(_KEY_LENGTH // 2)


def read_main(data: bytes) -> Main:
    """Raise `InvalidValue` if the file is not as it was written. So does `read_part`."""
    try:
        start = decode(data, type=_Start)
        if start.format == FORMAT and start.version > VERSION:
            raise NewerVersion(f"has format version {start.version}", "Upgrade pagedeck-tasks.")
        if (start.format, start.version) == (FORMAT, VERSION):
            return decode(data, type=Main)
    except (DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidValue(f"is damaged: {str(error)[:200]}") from None
    raise InvalidValue("is not a history")


def read_part(text: bytes, digest: str, latest: str) -> HistoryColumns:
    """No date may be after `latest`."""
    if _digest(text) != digest:
        raise InvalidValue("is damaged: it does not have the digest in its name")
    try:
        columns = decode(text, type=HistoryColumns)
    except (DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidValue(f"is damaged: {str(error)[:200]}") from None
    if len(set(map(len, astuple(columns)))) > 1:
        raise InvalidValue("is damaged: its columns differ in length")
    for name, pattern in (_CELLS | {"date": _DATE}).items():
        cells = set(getattr(columns, name)) if name in ("key", "date") else getattr(columns, name)
        lines = "\n".join([*cells, ""])
        if lines.count("\n") != len(cells) or not re.fullmatch(f"(?:{pattern}\n)*+", lines):
            raise InvalidValue(f"is damaged: a value of `{name}` is not valid")
    if columns.key != sorted(columns.key):
        raise InvalidValue("is damaged: its rows are not in the order of their keys")
    refuse_future(columns.date, latest)
    return columns


def refuse_future(dates: Iterable[str], latest: str) -> None:
    if (date := max(dates, default="")) > latest:
        raise InvalidValue(f"has a date in the future, {date}, so a build's clock was wrong")


def described(digest: str, keys: Sequence[str], changes: Sequence[int], blob: Blob) -> HistoryPart:
    digits = next((keys[0][:n] for n in (2, 1) if keys and keys[0][:n] == keys[-1][:n]), "")
    return HistoryPart(digest, digits, len(keys), max(changes, default=0), blob)


def write_parts(
    rows: list[Row], depth: int, blobs: Blobs, known: Mapping[str, HistoryPart]
) -> Iterator[HistoryPart]:
    """Split sorted rows by their keys' digits, so that one page's change rewrites one part.

    The keys share `depth` digits. Another zlib may give other bytes, so a part that is `known`
    keeps its own.
    """
    if rows and len(rows) <= _most_rows(depth):
        columns = list(zip(*rows, strict=True))
        text = encode(dict(zip(HistoryColumns.__struct_fields__, columns, strict=True)))
        if len(text) <= limits.FILE_BYTES:
            digest = _digest(text)
            yield known.get(digest) or described(
                digest, columns[0], columns[-1], blobs.put(pack(text))
            )
            return
    for _, own in groupby(rows, lambda row: row[0][depth]):
        yield from write_parts(list(own), depth + 1, blobs, known)


def joined_parts(
    parts: list[HistoryPart], blobs: Blobs, known: Mapping[str, HistoryPart], depth: int = 0
) -> Iterator[HistoryPart]:
    """Join sorted parts that were written apart, where the format has their rows in one."""
    if len(parts) < 2:
        yield from parts
    elif sum(part.rows for part in parts) <= _most_rows(depth):
        rows = [row for part in parts for row in part.load(blobs).rows()]
        yield from write_parts(rows, depth, blobs, known)
    elif all(len(part.digits) > depth for part in parts):
        for _, own in groupby(parts, lambda part: part.digits[depth]):
            yield from joined_parts(list(own), blobs, known, depth + 1)
    else:
        yield from parts


def new_history(parts: list[HistoryPart], **values: Any) -> History:
    named = [_NamedPart(part.digest, part.change) for part in parts]
    return History(Main(FORMAT, VERSION, sitemaps={}, parts=named, **values).text(), parts)


def pack(text: bytes) -> bytes:
    with gzip.GzipFile("", "wb", 6, packed := BytesIO(), mtime=0) as stream:
        stream.write(text)
    return packed.getvalue()


class HistoryState(StateInParts):
    """A history shows only whether an entry has images or videos, and not which.

    Its URLs are taken under the present addresses, so that a preview compares with production.
    """

    def __init__(self, config: Config, histories: Histories, blobs: Blobs) -> None:
        self._blobs, self._mains = blobs, {f: each.main for f, each in histories.items()}
        self._places: dict[str, tuple[str, str, bool]] = {}
        for tree in (tree for tree in config.trees if tree.folder in histories):
            main = self._mains[tree.folder]
            for code, prefix in main.prefixes.items():
                locale = config.locales.get(code)
                base_url = locale.base_url if locale else tree.base_url + prefix
                self._places[code] = prefix, base_url, main.method == config.digest_method
        self.blocks = [
            Block(part.digits, part.digest, partial(self._rows, part))
            for history in histories.values()
            for part in history.parts
        ]

    def entry(self, row: Row) -> tuple[str, Entry] | None:
        key, code, address, digest, date, flags, change = row
        if flags == REMOVED or code not in self._places:
            return None
        prefix, base_url, is_comparable = self._places[code]
        path, shown = address.removeprefix(prefix), date if DATED in flags else ""
        media, digest = (IMAGES in flags, VIDEOS in flags), digest if is_comparable else ""
        entry = Entry(
            code, "", shown, "", *media, "", key, path, FALLBACK in flags, digest, date, change
        )
        return base_url + path, entry

    def digests(self) -> Iterable[tuple[str, str]]:
        return (each for block in self.blocks for each in map(itemgetter(1, 3), block.load()))

    def changed_settings(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        hashes = {name: h for main in self._mains.values() for name, h in main.settings.items()}
        known = (name for name in settings if name in hashes)
        return {n: UNKNOWN_VALUE for n in known if hashed_setting(settings[n]) != hashes[n]}

    def _rows(self, part: HistoryPart) -> Iterable[Row]:
        return part.load(self._blobs).rows()


def _most_rows(depth: int) -> int:
    return _ROWS_IN_A_PART if depth else _ROWS_IN_ONE_PART


def _digest(text: bytes) -> str:
    return blake3(text).hexdigest()[:DIGEST_LENGTH]
