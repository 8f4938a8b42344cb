"""Defines `Diagnostic` for any problem, the exceptions that carry it, and shared wording."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Self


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


SHOWN = 10


class Diagnostic(NamedTuple):
    """A problem with a file, a row or a setting.

    One that stops a task is called a fault, and one that `check` or `audit` reports a finding.
    """

    place: str
    problem: str
    remedy: str = ""
    kind: str = ""
    """A finding's kind, which supplies its severity, heading and usual remedy."""
    page: str = ""
    more: int = 0
    """The number of similar ones that were only counted: a bad export can have one on every row."""
    cause: str = ""
    """Many findings of one kind and cause are printed as one."""
    row: int = 0
    """The number of the table's row that `place` names."""

    def __str__(self) -> str:
        where = f"{self.page} in {self.place}" if self.page else self.place
        headline = ": ".join(filter(None, [where, self.problem]))
        return f"{headline}\n    {self.remedy}" if self.remedy else headline

    def on_one_line(self) -> str:
        return str(self).replace("\n    ", ". ")


class InputError(ValueError):
    """The input cannot be used. The exception's text is the whole message for the user."""

    def __init__(self, place: str, problem: str, remedy: str = "") -> None:
        super().__init__(place, problem, remedy)
        self.faults = [Diagnostic(place, problem, remedy)]

    @classmethod
    def of(cls, *faults: Diagnostic) -> Self:
        error = cls(*faults[0][:3])
        error.faults = list(faults)
        return error

    def with_remedy(self, remedy: str) -> "InputError":
        """Give this remedy to the faults that have none."""
        return InputError.of(*(each._replace(remedy=each.remedy or remedy) for each in self.faults))

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


class InvalidValue(ValueError):
    """A value cannot be used. The caller adds its location with `at`."""

    def __init__(self, problem: str, remedy: str = "") -> None:
        super().__init__(problem, remedy)
        self.fault = Diagnostic("", problem, remedy)

    def at(self, place: str, subject: str = "") -> Diagnostic:
        return self.fault._replace(place=place, problem=f"{subject} {self.fault.problem}".lstrip())


def report(faults: Sequence[Diagnostic]) -> str:
    lines = [str(fault) for fault in faults[:SHOWN]]
    if rest := total(faults) - len(lines):
        lines.append(f"... and {count(rest, 'more fault')}")
    return "\n".join(lines)


def total(diagnostics: Sequence[Diagnostic]) -> int:
    return sum(1 + each.more for each in diagnostics)


def by_row(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Sort them in the order of the table's rows. Any others come first, as they are."""
    return sorted(diagnostics, key=lambda each: each.row)


def counting(first: list[Diagnostic], number: int) -> list[Diagnostic]:
    """Return the first few of so many diagnostics. The last one counts the rest."""
    return [*first[:-1], *(each._replace(more=number - len(first)) for each in first[-1:])]


def os_error(error: OSError, action: str, place: str) -> InputError:
    """Turn an error of the operating system into a fault, which is printed with no traceback."""
    remedy = "Check the path, its permissions and the free space on its disk, then run again."
    return InputError(place, f"cannot be {action}: {error.strerror or error}", remedy)


@contextmanager
def os_errors(action: str, place: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise os_error(error, action, place) from None


def not_utf8(place: str) -> InputError:
    is_table = ".csv" in place.lower() or ".tsv" in place.lower()
    spreadsheet = "; in Excel, choose the file type 'CSV UTF-8'" if is_table else ""
    return InputError(place, "is not UTF-8 text", f"Save it as UTF-8{spreadsheet}.")
