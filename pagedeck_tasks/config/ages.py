"""Reads `check.maxAgeDays`, which is a number or a table by section."""

from pagedeck_tasks.base.text import nearest
from pagedeck_tasks.config.locales import read_mount
from pagedeck_tasks.config.toml import TomlTable

_KEY = "maxAgeDays"
_MOST_DAYS = 100_000


def read_max_ages(check: TomlTable, build: TomlTable) -> tuple[tuple[str, float], ...]:
    if _KEY not in check:
        return ()
    if not isinstance(check.values[_KEY], dict):
        return (("", _days(check, _KEY)),)
    table, sections = check.table(_KEY), build.table("sitemap").table("sections").values
    return tuple((_section(table, key, list(sections)), _days(table, key)) for key in table.values)


def _section(table: TomlTable, key: str, declared: list[str]) -> str:
    if key.startswith("/"):
        as_value = TomlTable({key: key}, table.file, table.name, table.faults)
        return f"{read_mount(as_value, key)}/"
    if key not in declared:
        guess = f"{nearest(key, declared)} " if declared else ""
        remedy = f'{guess}Name one of build.sitemap.sections, or a folder such as "/{key}/".'
        table.refuse(key, "is under a name that is not a section", remedy)
    return key


def _days(table: TomlTable, key: str) -> float:
    value = table.values[key]
    if type(value) in (int, float) and 0 < value <= _MOST_DAYS:
        return float(value)
    table.refuse(
        key, "is not a number of days", "Give a number above 0 without quotes, such as 30."
    )
    return _MOST_DAYS
