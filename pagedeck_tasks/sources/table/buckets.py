"""Sorts a table's raw rows into buckets, by the digit that decides which file a page is in."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import repeat

from blake3 import blake3

from pagedeck_tasks.base.grouping import grouped
from pagedeck_tasks.base.terminal import Advance
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.sources.table.cells import cell_parsers
from pagedeck_tasks.sources.table.rows import Rows

_SEPARATOR = "\x1f"
_MOST_REMEMBERED = 1 << 18


class Indivisible(Exception):
    """The table has a fault, or pages of different buckets affect each other."""


class Bucket:
    def __init__(self) -> None:
        self.cells = bytearray()
        self.numbers = array("I")

    @property
    def digest(self) -> str:
        return blake3(self.cells).hexdigest()

    def rows(self, config: Config, source: str, unit: str) -> Rows:
        rows = Rows(config, source, unit, lambda _: None)
        names = ["locale", *rows.wanted]
        cells = self.cells.decode("utf-8", "surrogatepass").split(_SEPARATOR)[:-1]
        rows.take({name: cells[at :: len(names)] for at, name in enumerate(names)}, self.numbers)
        rows.finish()
        return rows


class BucketedRows(Rows):
    """Takes the readers' batches as `Rows` does, but parses only the keys."""

    def __init__(
        self,
        config: Config,
        source: str,
        unit: str,
        advance: Advance,
        digit_of: Callable[[str], str],
    ) -> None:
        super().__init__(config, source, unit, advance)
        self.buckets: dict[str, Bucket] = defaultdict(Bucket)
        parsers = cell_parsers(config, datetime.now(UTC), None)
        self._of_key = _Digits(parsers["key"].parse, digit_of)
        self._of_path = _Digits(parsers["path"].parse, digit_of)

    def take(self, columns: Mapping[str, Sequence[str]], numbers: Sequence[int]) -> None:
        self._advance(len(numbers))
        paths, keys = columns["path"], columns.get("key")
        digits = list(
            map(self._of_key.__getitem__, keys) if keys else map(self._of_path.__getitem__, paths)
        )
        if "" in digits:
            # An empty path is a fault, which any bucket can find.
            digits = [d or self._of_path[p] or "0" for d, p in zip(digits, paths, strict=True)]
        wanted = [columns.get(name) or repeat("") for name in ("locale", *self.wanted)]
        lines = map(_SEPARATOR.join, zip(*wanted, strict=False))
        by_digit = grouped(digits, numbers)
        for digit, own in grouped(digits, lines).items():
            data = _SEPARATOR.join([*own, ""]).encode("utf-8", "surrogatepass")
            if data.count(_SEPARATOR.encode()) != len(own) * len(wanted):
                raise Indivisible
            self.buckets[digit].cells += data
            self.buckets[digit].numbers.fromlist(by_digit[digit])

    def finish(self) -> None:
        super().finish()
        if any(own.faults for own in self.by_locale.values()):
            raise Indivisible


class _Digits(dict[str, str]):
    """Maps a cell to the digit of the key that it gives, or to nothing if it is empty."""

    def __init__(self, parse: Callable[[str], str], digit_of: Callable[[str], str]) -> None:
        self._parse, self._digit_of = parse, digit_of

    def __missing__(self, cell: str) -> str:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        key = self._parse(cell)
        digit = self[cell] = key and self._digit_of(key)
        return digit
