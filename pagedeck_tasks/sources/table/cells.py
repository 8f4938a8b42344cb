"""What a cell means, column by column."""

from collections.abc import Callable
from datetime import datetime

from pagedeck_tasks.config.model import Config
from pagedeck_tasks.dates import spell_date
from pagedeck_tasks.faults import BadValue
from pagedeck_tasks.pages.model import NOINDEX
from pagedeck_tasks.paths import spell
from pagedeck_tasks.sources.table.rows import NULL

BAD = "\0"

_TRUE = ("true", "t", "yes", "1")
_FALSE = ("false", "f", "no", "0", "")


class Meanings(dict[str, str]):
    """Cell to meaning, or to `BAD`. Locales repeat most cells, so each is worked out once."""

    def __init__(self, understand: Callable[[str], str]) -> None:
        self.understand = understand
        self.objections: dict[str, tuple[str, str]] = {}

    def __missing__(self, cell: str) -> str:
        try:
            if cell.startswith(BAD):
                raise BadValue("is not a single value", "Give text, a number or a boolean.")
            text = cell.strip()
            meaning = self.understand("" if text == NULL else text)
        except BadValue as bad:
            meaning, self.objections[cell] = BAD, bad.args
        self[cell] = meaning
        return meaning


def column_meanings(config: Config, now: datetime) -> dict[str, Meanings]:
    slash = config.trailing_slash
    return {
        "path": Meanings(lambda text: spell(text, slash)),
        "key": Meanings(lambda text: spell(text, slash) if text.startswith("/") else text),
        "noindex": Meanings(_noindex),
        "lastmod": Meanings(lambda text: text and spell_date(text, now)),
        "digest": Meanings(str),
    }


def _noindex(text: str) -> str:
    if text.lower() not in _TRUE + _FALSE:
        raise BadValue("is neither true nor false", "Write true, false, yes, no, 1, 0 or nothing.")
    return NOINDEX if text.lower() in _TRUE else ""
