"""When the product says no, it names the place, the problem and the remedy."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

SHOWN = 10


class Fault(NamedTuple):
    place: str
    problem: str
    remedy: str
    more: int = 0
    """This many faults like it were only counted, since a bad export can have one on every row."""

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}\n    {self.remedy}"


class Reason(NamedTuple):
    """A reason says why a task runs. The log of a run shows its headline alone."""

    headline: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.headline}: {self.detail}" if self.detail else self.headline


class BadValue(ValueError):
    """A value cannot be used, wherever it stands. The arguments are the problem and the remedy."""


class Refusal(ValueError):
    """The input cannot be used. The exception's text is the whole message for the user."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(*faults)
        self.faults = list(faults)

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


def report(faults: Sequence[Fault]) -> str:
    lines = [str(fault) for fault in faults[:SHOWN]]
    if rest := total(faults) - len(lines):
        lines.append(f"... and {count(rest, 'more fault')}")
    return "\n".join(lines)


def total(faults: Sequence[Fault]) -> int:
    return sum(1 + fault.more for fault in faults)


def refusal_of(error: OSError, action: str, place: str) -> Refusal:
    """Turn an error of the operating system into a fault of `place`, which has no traceback."""
    remedy = "Check the path, its permissions and the free space on its disk, then run again."
    return Refusal(Fault(place, f"cannot be {action}: {error.strerror or error}", remedy))


@contextmanager
def refusing(action: str, place: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise refusal_of(error, action, place) from None


def not_utf8(place: str) -> Fault:
    is_table = ".csv" in place.lower() or ".tsv" in place.lower()
    spreadsheet = "; in Excel, choose the file type 'CSV UTF-8'" if is_table else ""
    return Fault(place, "is not UTF-8 text", f"Save it as UTF-8{spreadsheet}.")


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
