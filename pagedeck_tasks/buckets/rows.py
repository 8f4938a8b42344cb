"""Sorts a table's raw rows into buckets, by the digit that decides which file a page is in."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import repeat

from stringzilla import count

from pagedeck_tasks.base.grouping import append_each
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.plan.pieces import digits_of
from pagedeck_tasks.sources.table.cells import CellParser, key_parser, path_parser
from pagedeck_tasks.sources.table.rows import Rows

_SEPARATOR = "\x1f"
_MOST_REMEMBERED = 1 << 18


class Indivisible(Exception):
    """The table has a fault, or pages of different buckets affect each other."""


class BucketedRows(Rows):
    """Takes the readers' batches as `Rows` does, but parses only the keys."""

    def __init__(self, config: Config, has_header: bool) -> None:
        super().__init__(config, config.routes or "", "line", lambda _: None)
        self.lines: dict[str, list[str]] = defaultdict(list)
        """Each bucket's rows, with their cells joined."""
        self.numbers: dict[str, list[int]] = defaultdict(list)
        self.names = [] if has_header else ["locale", *self.wanted]
        """The columns that are kept. Under a header, every batch has the same."""
        self._of_key, self._of_path = _digit_tables(config.trailing_slash)

    def take(self, columns: Mapping[str, Sequence[str]], numbers: Sequence[int]) -> None:
        paths, keys = columns["path"], columns.get("key")
        digits = self._of_key.of(keys) if keys else self._of_path.of(paths)
        if "" in digits:
            digits = [
                own or other for own, other in zip(digits, self._of_path.of(paths), strict=True)
            ]
        self.names = self.names or sorted(columns)
        wanted = [columns.get(name) or repeat("") for name in self.names]
        append_each(self.lines, digits, map(_SEPARATOR.join, zip(*wanted, strict=False)))
        append_each(self.numbers, digits, numbers)

    def finish(self) -> None:
        super().finish()
        if any(own.faults for own in self.by_locale.values()):
            raise Indivisible

    def packed(self, digit: str) -> bytes:
        """Return a bucket's cells and then the columns' names, for `unpacked`."""
        lines = self.lines[digit]
        data = _SEPARATOR.join([*lines, ",".join(self.names)]).encode("utf-8", "surrogatepass")
        if count(data, _SEPARATOR.encode()) != len(lines) * len(self.names):
            raise Indivisible
        return data


def unpacked(config: Config, batches: Iterable[tuple[bytes, Sequence[int]]]) -> Rows:
    """Return the rows of these packed cells, which come with their line numbers."""
    rows = Rows(config, config.routes or "", "line", lambda _: None)
    for data, numbers in batches:
        cells = data.decode("utf-8", "surrogatepass").split(_SEPARATOR)
        names = cells.pop().split(",")
        rows.take({name: cells[at :: len(names)] for at, name in enumerate(names)}, numbers)
    rows.finish()
    return rows


class _Digits:
    """Finds the digit of the key that each cell gives. An empty cell has none."""

    def __init__(self, parser: CellParser) -> None:
        self._parser, self._known = parser, dict[str, str]()

    def of(self, cells: Sequence[str]) -> list[str]:
        with suppress(KeyError):
            return list(map(self._known.__getitem__, cells))
        if len(self._known) > _MOST_REMEMBERED:
            self._known.clear()
            self._parser.clear()
        new = list(set(cells).difference(self._known))
        digits = [key and digits_of(key)[0] for key in self._parser.of(new)]
        self._known.update(zip(new, digits, strict=True))
        return list(map(self._known.__getitem__, cells))


@cache
def _digit_tables(trailing_slash: str | None) -> tuple[_Digits, _Digits]:
    """A key is in a row for each locale, so the digits are kept from one chunk to the next."""
    return _Digits(key_parser(trailing_slash)), _Digits(path_parser(trailing_slash))
