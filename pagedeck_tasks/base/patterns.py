"""Matches `.gitignore`-style patterns against the paths of pages."""

import re
from collections.abc import Sequence
from functools import cache
from urllib.parse import unquote

from pathspec import GitIgnoreSpec

from pagedeck_tasks.base.substrings import SubstringIndex

# A gitignore pattern cannot match `/`, so the home page is matched under this name.
_HOME = "/\x01"
_WILDCARD = re.compile(r"\[.*\]|\\.?|[*?\[]")


class Patterns:
    """A page matches with or without its trailing slash and its query.

    Both are decoded, so a pattern may say `é` or `%C3%A9`.
    """

    def __init__(self, patterns: Sequence[str]) -> None:
        self.used: set[int] = set()
        """The positions of the patterns that have matched a path."""
        lines = [_decoded(pattern) for pattern in patterns]
        self._spec = cache(lambda chosen: GitIgnoreSpec.from_lines([lines[at] for at in chosen]))
        self.matches = cache(self._matches)
        self._index = SubstringIndex(list(map(_literals, lines)))

    def _matches(self, path: str) -> bool:
        bare = path.partition("?")[0].rstrip("/")
        forms = {unquote(form) for form in ((bare, f"{bare}/") if bare else (_HOME,))}
        forms |= {unquote(path)} if "?" in path else set()
        chosen = tuple(self._index.candidates(max(forms, key=len) + _HOME * (not bare)))
        if not chosen:
            return False
        for at in set(chosen) - self.used:
            if any(self._spec((at,)).patterns[0].match_file(f.lstrip("/")) for f in forms):
                self.used.add(at)
        results = [self._spec(chosen).check_file(form) for form in forms]
        return bool(max(results, key=lambda each: -1 if each.index is None else each.index).include)


def check_patterns(patterns: Sequence[str]) -> None:
    """Raise `ValueError` or `re.error` if a pattern cannot be used."""
    GitIgnoreSpec.from_lines(map(_decoded, patterns))


def _literals(line: str) -> list[str]:
    """Return texts that a matching path must hold. `**/` can match nothing, so none has a `/`."""
    pieces = _WILDCARD.split(line.strip().removeprefix("!")) if "[" not in line else []
    return [text for piece in pieces for text in piece.split("/")]


def _decoded(pattern: str) -> str:
    if pattern in ("/", "!/"):
        return pattern[:-1] + _HOME
    first, *rest = pattern.split("%")
    # An escaped `*`, `?`, `[`, `\` or `]` is a literal character, not a wildcard.
    special = ("2A", "3F", "5B", "5C", "5D")
    return unquote(first + "".join(("\\%" if p[:2].upper() in special else "%") + p for p in rest))
