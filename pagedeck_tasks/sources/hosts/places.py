"""TOML and JSON parsers keep no lines, so a rule's line is found again by its text."""

from typing import Any

from pagedeck_tasks.base.faults import Fault, Refusal


class Places:
    def __init__(self, file: str, data: bytes) -> None:
        self._file, self._lines = file, data.decode(errors="replace").splitlines()
        self._next: dict[str, int] = {}

    def of(self, key: str, value: str) -> str:
        """Name the next line that gives `key` this value. Rules are asked for in their order."""
        start, quoted = self._next.get(key, 0), (f'"{value}"', f"'{value}'")
        for at in range(start, len(self._lines)):
            if key in self._lines[at] and any(each in self._lines[at] for each in quoted):
                self._next[key] = at
                return f"{self._file}, line {at + 1}"
        return f"{self._file}, the rule for {value}"


def tables_in(values: Any, key: str, needed: str, file: str) -> list[dict[str, Any]]:
    """Return the rules under `key`, each of which must have a text under `needed`."""
    tables = values.get(key, []) if isinstance(values, dict) else None
    if not isinstance(tables, list) or not all(
        isinstance(each, dict) and isinstance(each.get(needed), str) for each in tables
    ):
        problem = f"has no list under `{key}` whose items each have a `{needed}`"
        raise Refusal(Fault(file, problem, "Mend it as the host's documentation shows."))
    return tables
