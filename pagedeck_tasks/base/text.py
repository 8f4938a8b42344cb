"""Wording that many messages share."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Reason(NamedTuple):
    """Why a task runs. A run's log shows only the headline."""

    headline: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.headline}: {self.detail}" if self.detail else self.headline


def printable(text: str) -> str:
    """Escape control characters, since text from any server may be printed on a terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def shown(value: object) -> str:
    """Quote a user's value so that control characters show, and cut it to fit a line."""
    text = repr(value)
    return text if len(text) <= 100 else f"{text[:97]}..."


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def few(names: Sequence[str], most: int = 3) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def nearest(word: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    by_lower = {name.lower(): name for name in known}
    if not by_lower:
        return "Remove it."
    if close := get_close_matches(word.lower(), by_lower, n=1, cutoff=0.5):
        return f"Did you mean {by_lower[close[0]]!r}?"
    return f"Use one of: {few(list(by_lower.values()), 12)}."
