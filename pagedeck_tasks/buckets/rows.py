"""Sorts a table's raw rows into buckets, by the digit that decides which file a page is in."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import repeat

from stringzilla import count

from pagedeck_tasks.base.grouping import append_each
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.plan.parts import digits_of
from pagedeck_tasks.sources.table.cells import key_parser, path_parser
from pagedeck_tasks.sources.table.rows import Rows

_SEPARATOR = "\x1f"
_MOST_REMEMBERED = 1 << 18


class Indivisible(Exception):
    """The table has a fault, or pages of different buckets affect each other."""


class BucketedRows(Rows):
    """Takes the readers' batches as `Rows` does, but parses only the keys."""

    def __init__(self, config: Config) -> None:
        super().__init__(config, config.routes or "", "line", lambda _: None)
        self.lines: dict[str, list[str]] = defaultdict(list)
        """Each bucket's rows, with their cells joined."""
        self.numbers: dict[str, list[int]] = defaultdict(list)
        self._of_key, self._of_path = _digit_tables(config.trailing_slash)

    def take(self, columns: Mapping[str, Sequence[str]], numbers: Sequence[int]) -> None:
        paths, keys = columns["path"], columns.get("key")
        digits = list(map((self._of_key if keys else self._of_path).__getitem__, keys or paths))
        if "" in digits:
            digits = [d or self._of_path[path] for d, path in zip(digits, paths, strict=True)]
        wanted = [columns.get(name) or repeat("") for name in ("locale", *self.wanted)]
        append_each(self.lines, digits, map(_SEPARATOR.join, zip(*wanted, strict=False)))
        append_each(self.numbers, digits, numbers)

    def finish(self) -> None:
        super().finish()
        if any(own.faults for own in self.by_locale.values()):
            raise Indivisible

    def packed(self, digit: str) -> bytes:
        """Return a bucket's cells, for `unpacked`."""
        lines = self.lines[digit]
        data = _SEPARATOR.join([*lines, ""]).encode("utf-8", "surrogatepass")
        if count(data, _SEPARATOR.encode()) != len(lines) * (1 + len(self.wanted)):
            raise Indivisible
        return data


def unpacked(config: Config, batches: Iterable[tuple[bytes, Sequence[int]]]) -> Rows:
    """Return the rows of these packed cells, which come with their line numbers."""
    rows = Rows(config, config.routes or "", "line", lambda _: None)
    names = ["locale", *rows.wanted]
    for data, numbers in batches:
        cells = data.decode("utf-8", "surrogatepass").split(_SEPARATOR)[:-1]
        rows.take({name: cells[at :: len(names)] for at, name in enumerate(names)}, numbers)
    rows.finish()
    return rows


class _Digits(dict[str, str]):
    """Maps a cell to the digit of the key that it gives, or to nothing if it is empty."""

    def __init__(self, parse: Callable[[str], str]) -> None:
        self._parse = parse

    def __missing__(self, cell: str) -> str:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        key = self._parse(cell)
        digit = self[cell] = key and digits_of(key)[0]
        return digit


@cache
def _digit_tables(trailing_slash: str | None) -> tuple[_Digits, _Digits]:
    """A key is in a row for each locale, so the digits are kept from one chunk to the next."""
    return _Digits(key_parser(trailing_slash).parse), _Digits(path_parser(trailing_slash).parse)
