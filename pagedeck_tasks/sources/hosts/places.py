"""Finds a rule's line number by its text, since TOML and JSON parsers do not keep it."""

import json
import re
from collections import defaultdict, deque
from typing import Any

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError
from pagedeck_tasks.base.text import shown

_PAIR = re.compile(r"""\b(source|from|for)["']?[ \t]*[:=][ \t]*("(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')""")


class Places:
    def __init__(self, file: str, data: bytes) -> None:
        self._file = file
        self._lines: dict[tuple[str, str], deque[int]] = defaultdict(deque)
        for number, line in enumerate(data.decode(errors="replace").splitlines(), 1):
            if not line.lstrip().startswith("#"):
                for key, quoted in _PAIR.findall(line):
                    self._lines[key, _unquoted(quoted)].append(number)

    def of(self, key: str, value: str) -> str:
        """Name the next line that gives `key` this value. Rules are asked for in their order."""
        if lines := self._lines[key, value]:
            return f"{self._file}, line {lines.popleft()}"
        return f"{self._file}, the rule for {shown(value)}"


def _unquoted(text: str) -> str:
    try:
        return str(json.loads(text))
    except ValueError:
        return text[1:-1]


def tables_in(values: Any, key: str, needed: str, file: str) -> list[dict[str, Any]]:
    """Return the rules under `key`, each of which must have a text under `needed`."""
    tables = values.get(key, []) if isinstance(values, dict) else None
    if not isinstance(tables, list) or not all(
        isinstance(each, dict) and isinstance(each.get(needed), str) for each in tables
    ):
        problem = f"has no list under `{key}` whose items each have a `{needed}`"
        raise InputError(Diagnostic(file, problem, "Fix it as the host's documentation shows."))
    return tables
