"""Reads typed values from a TOML table, and collects all faults instead of raising the first."""

import os
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from pagedeck_tasks.base.diagnostics import (
    Diagnostic,
    InputError,
    InvalidValue,
    nearest,
    not_utf8,
    shown,
)
from pagedeck_tasks.base.patterns import compile_patterns
from pagedeck_tasks.base.urls import CONTROL, in_lower_case, normalize_path
from pagedeck_tasks.config.model import fold
from pagedeck_tasks.protocol import limits

T = TypeVar("T")

PLAIN_NAME = re.compile(rf"(?!.*--)[A-Za-z0-9][A-Za-z0-9_-]{{0,{limits.NAME_LENGTH - 1}}}")
PLAIN_REMEDY = f"Use up to {limits.NAME_LENGTH} letters, digits, '_' and single '-'."

_KINDS = {
    str: "text in quotes",
    bool: "true or false, without quotes",
    int: "a whole number, without quotes",
    list: "a list in [brackets]",
    dict: "a table",
}


def parse_toml(data: bytes, file: str, remedy: str) -> dict[str, Any]:
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise not_utf8(file) from None
    except (ValueError, RecursionError) as error:
        raise InputError(file, f"is not valid TOML: {error}", remedy) from None


@dataclass
class TomlTable:
    values: dict[str, Any]
    root: str
    file: str
    is_validated: bool
    """Whether these values have already passed the checks that need a library."""
    name: str = ""
    lower_case: bool = False
    """Whether paths are converted, for a host that redirects built pages to lower case."""
    faults: list[Diagnostic] = field(default_factory=list)
    """All tables of a file share this list."""

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def place(self, key: str) -> str:
        return f"{self.file}, {self._dotted(key)}"

    def refuse(self, key: str, problem: str, remedy: str) -> None:
        if key in self.values and not isinstance(self.values[key], dict):
            problem = f"{shown(_without_password(self.values[key]))} {problem}"
        self.faults.append(Diagnostic(self.place(key), problem, remedy))

    def allow_only(self, *known: str) -> None:
        for key in self.values:
            if key not in known:
                self.refuse(key, "is under an unknown key", nearest(key, known))

    def require(self, key: str, remedy: str) -> None:
        if key not in self.values:
            self.refuse(key, "is missing", remedy)

    def get(self, key: str, kind: type[T]) -> T | None:
        value = self.values.get(key)
        if value is None or type(value) is kind:
            return value
        self.refuse(key, "is of the wrong type", f"Write {_KINDS[kind]}.")
        return None

    def text(self, key: str) -> str | None:
        """Read a non-empty, single-line string."""
        value = self.get(key, str)
        if value is None or _is_line(value):
            return value and value.strip()
        self.refuse(key, "is empty or holds a control character", "Give a value on one line.")
        return None

    def share(self, key: str, default: float) -> float:
        value = self.values.get(key, default)
        if type(value) in (int, float) and 0 <= value <= 1:
            return float(value)
        self.refuse(key, "is not a share", f"Give a number from 0 to 1, such as {default}.")
        return default

    def choice(self, key: str, options: Iterable[str]) -> str | None:
        value = self.get(key, str)
        if value is None or value in options:
            return value
        self.refuse(key, "is not a known value", f"Use {' or '.join(map(repr, options))}.")
        return None

    def texts(self, key: str) -> tuple[str, ...]:
        values = self.get(key, list) or []
        if all(isinstance(value, str) and _is_line(value) for value in values):
            return tuple(values)
        self.refuse(key, "is not a list of texts", "Give each item in quotes, on one line.")
        return ()

    def patterns(self, key: str) -> tuple[str, ...]:
        patterns = self.texts(key)
        if patterns and not self.is_validated:
            try:
                compile_patterns(patterns)
            except (ValueError, re.error) as error:
                self.refuse(key, f"cannot be used: {error}", "Write it as in .gitignore.")
            for pattern in (each for each in patterns if re.match("!?https?://|#", each)):
                self.refuse(key, f"holds {pattern!r}, which can match no path", "Give a path.")
        return tuple(map(self.folded, patterns))

    def normalized(
        self, key: str, text: str | None, trailing_slash: str | None = None
    ) -> str | None:
        """Normalize `text`, which is a path that was given under `key`."""
        try:
            return None if text is None else self.folded(normalize_path(text, trailing_slash))
        except InvalidValue as bad:
            self.refuse(key, bad.fault.problem, bad.fault.remedy)
            return None

    def folded(self, path: str) -> str:
        return in_lower_case(path) if self.lower_case else path

    def mount(self, key: str) -> str:
        """Read a path prefix. The result has a leading slash and no trailing one, or is empty."""
        text = self.get(key, str)
        mount = self.normalized(key, text or None) or ""
        if "?" in mount or ".." in (text or "").split("/") or len(mount) > limits.MOUNT_LENGTH:
            room = f"in up to {limits.MOUNT_LENGTH} characters"
            remedy = f"Give folder names only, as in '/docs', {room}."
            self.refuse(key, "is not a plain path", remedy)
        return mount.rstrip("/")

    def file_path(self, key: str) -> str | None:
        if (text := self.text(key)) is None:
            return None
        # A config written on Windows is also built in CI.
        path = os.path.join(self.root, text.replace("\\", "/"))
        return os.path.relpath(path, self.root).replace(os.sep, "/")

    def locale(self, key: str, codes: Collection[str]) -> str | None:
        if (text := self.get(key, str)) is None:
            return None
        found = next((code for code in codes if fold(code) == fold(text)), None)
        if found is None and codes:
            self.refuse(key, "is not a declared locale", nearest(text, codes))
        return found

    def table(self, key: str) -> "TomlTable":
        return replace(self, values=self.get(key, dict) or {}, name=self._dotted(key))

    def tables(self, key: str) -> Iterator["TomlTable"]:
        items = self.values.get(key, [])
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            self.refuse(key, "is not a list of tables", f"Head each with [[{self._dotted(key)}]].")
            return
        for number, item in enumerate(items, 1):
            yield replace(self, values=item, name=f"{self._dotted(key)}[{number}]")

    def _dotted(self, key: str) -> str:
        key = key if key.isprintable() else shown(key)
        return f"{self.name}.{key}" if self.name else key


def _is_line(text: str) -> bool:
    return bool(text.strip()) and not CONTROL.search(text)


def _without_password(value: object) -> object:
    """A refused value is shown in the message, which may end up in a public log."""
    if isinstance(value, list):
        return list(map(_without_password, value))
    return re.sub("(?<=//).*@", "***@", value) if isinstance(value, str) else value
