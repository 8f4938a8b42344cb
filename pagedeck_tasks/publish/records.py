"""What is remembered of each locale's last good build."""

from typing import NamedTuple

from pagedeck_tasks.config.model import Locale
from pagedeck_tasks.store.digests import Known
from pagedeck_tasks.store.state import State


class Child(NamedTuple):
    """A published file of a locale."""

    name: str
    signature: str
    entries: int
    size: int
    content: str
    """The digest of its uncompressed bytes."""
    file: Known


class Basis(NamedTuple):
    """What a locale's files were made from, or were last found to agree with."""

    inputs: str
    signature: list[str]
    snapshot: str
    """The name of the note with all pages and settings of that moment."""
    reach: list[str]


class History(NamedTuple):
    why: list[str]
    """Why the bytes last changed."""
    written: list[str]
    restored: list[str]
    """What was last put back since then."""


class Record(NamedTuple):
    folder: str
    children: list[Child]
    basis: Basis
    history: History

    def children_for(self, locale: Locale) -> list[Child]:
        """None of them if the locale has since moved to another tree."""
        return self.children if self.folder == locale.folder else []


def load_record(state: State, code: str) -> Record | None:
    note = state.load(record_name(code))
    if note is None:
        return None
    folder, children, basis, history = note
    children = [Child._make([*child[:-1], Known(*child[-1])]) for child in children]
    return Record(folder, children, Basis(*basis), History(*history))


def record_name(code: str) -> str:
    return f"locales/{code}"
