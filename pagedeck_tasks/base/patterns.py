"""Patterns as in `.gitignore` are matched against the paths of pages."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from urllib.parse import unquote

from pathspec import GitIgnoreSpec

# A gitignore pattern cannot match `/`, so the home page stands in under this name.
_HOME = "/\x01"
_WILDCARD = re.compile(r"\[.*\]|\\.?|[*?\[]")


class Patterns:
    """A page matches with or without its trailing slash and its query.

    Both sides are decoded, so a pattern may say `é` or `%C3%A9`. Each pattern is filed under a
    piece of its literal text, so that a path meets only the few that could match it.
    """

    def __init__(self, patterns: Sequence[str]) -> None:
        self.used: set[int] = set()
        """The patterns at these positions have matched some path."""
        lines = [_decoded(pattern) for pattern in patterns]
        self._spec = cache(lambda chosen: GitIgnoreSpec.from_lines([lines[at] for at in chosen]))
        self.matches = cache(self._matches)
        self._filed: dict[tuple[int, bool], dict[str, list[int]]] = defaultdict(dict)
        for at, line in enumerate(lines):
            text, is_end = _literal(line)
            self._filed[len(text), is_end].setdefault(text, []).append(at)

    def _matches(self, path: str) -> bool:
        bare = path.partition("?")[0].rstrip("/")
        forms = {unquote(form) for form in ((bare, f"{bare}/") if bare else (_HOME,))}
        forms |= {unquote(path)} if "?" in path else set()
        chosen = tuple(sorted(set(self._candidates("/".join(forms)))))
        if not chosen:
            return False
        for at in set(chosen) - self.used:
            if any(self._spec((at,)).patterns[0].match_file(f.lstrip("/")) for f in forms):
                self.used.add(at)
        results = [self._spec(chosen).check_file(form) for form in forms]
        return bool(max(results, key=lambda each: -1 if each.index is None else each.index).include)

    def _candidates(self, path: str) -> Iterator[int]:
        for segment in set(path.split("/")):
            for (length, is_end), by_text in self._filed.items():
                yield from by_text.get(segment[-length:] if is_end else segment[:length], ())


def check_patterns(patterns: Sequence[str]) -> None:
    """Raise `ValueError` or `re.error` if a pattern cannot be used."""
    GitIgnoreSpec.from_lines(map(_decoded, patterns))


def _literal(line: str) -> tuple[str, bool]:
    """Return the longest text that some segment must start with, or else end with."""
    found = [("", False)]
    for segment in line.strip().removeprefix("!").split("/") if "[" not in line else ():
        pieces = _WILDCARD.split(segment)
        found.append((pieces[0], False))
        if pieces[-1]:
            found.append((pieces[-1], True))
    # Of equal lengths the last is taken, since many patterns share their first folders.
    return max(reversed(found), key=lambda each: min(len(each[0]), 3))


def _decoded(pattern: str) -> str:
    if pattern in ("/", "!/"):
        return pattern[:-1] + _HOME
    first, *rest = pattern.split("%")
    # An escaped `*`, `?`, `[`, `\` or `]` is that letter, and no wildcard.
    special = ("2A", "3F", "5B", "5C", "5D")
    return unquote(first + "".join(("\\%" if p[:2].upper() in special else "%") + p for p in rest))
