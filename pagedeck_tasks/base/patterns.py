"""Matches paths against many rules at once, and against `.gitignore`-style patterns."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import unquote

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_PIECE = 5
_FEW = 8


class SubstringIndex:
    """Indexes each rule by the rarest short substring of the literal texts that it requires.

    So the cost of matching grows with paths plus rules, and not with their product.
    """

    def __init__(self, needs: Sequence[Iterable[str]]) -> None:
        pieces = [[piece for text in texts if text for piece in _pieces(text)] for texts in needs]
        frequency = Counter(piece for own in pieces for piece in set(own))
        self._always: list[int] = []
        self._by_piece: dict[str, list[int]] = defaultdict(list)
        for at, own in enumerate(pieces):
            if own and len(needs) > _FEW:
                self._by_piece[min(own, key=lambda p: (frequency[p], -len(p)))].append(at)
            else:
                self._always.append(at)
        self._lengths = set(map(len, self._by_piece))

    def candidates(self, path: str) -> list[int]:
        """Return, in order, the positions of the rules that may match."""
        if not self._lengths:
            return self._always
        found = self._by_piece.keys() & [
            path[at : at + length] for length in self._lengths for at in range(len(path))
        ]
        return sorted([*self._always, *(at for piece in found for at in self._by_piece[piece])])


def _pieces(text: str) -> list[str]:
    return [text[at : at + _PIECE] for at in range(max(len(text) - _PIECE, 0) + 1)]


# A gitignore pattern cannot match `/`, so the home page is matched under this name.
_HOME = "/\x01"
_FOLDER = re.compile(r"\*|/(?:[\w-]+/)+", re.ASCII)
_WILDCARD = re.compile(r"\[.*\]|\\.?|[*?\[]")


class Patterns:
    """A page matches with or without its trailing slash and its query.

    Both are decoded, so a pattern may say `é` or `%C3%A9`.
    """

    def __init__(self, patterns: Sequence[str]) -> None:
        self.unused = set(range(len(patterns)))
        """The positions of the patterns that have matched no path given to `mark_used`."""
        self._spec = cache(lambda chosen: compile_patterns([patterns[at] for at in chosen]))
        self._cached = cache(self._matches)
        self._index = SubstringIndex([_literals(_decoded(each)) for each in patterns])
        # Without exceptions, all that is in a named folder matches, which is quick to check.
        plain = () if any(each.lstrip().startswith("!") for each in patterns) else patterns
        self._folders = tuple(each.strip("*") for each in plain if _FOLDER.fullmatch(each))

    def matches(self, path: str) -> bool:
        return path.startswith(self._folders) or self._cached(path)

    def mark_used(self, path: str) -> None:
        forms, chosen = self._candidates(path)
        for at in self.unused.intersection(chosen):
            if any(self._spec((at,)).patterns[0].match_file(f.lstrip("/")) for f in forms):
                self.unused.remove(at)

    def _candidates(self, path: str) -> tuple[set[str], tuple[int, ...]]:
        """Return the path's forms, and the positions of the patterns that may match one."""
        bare = path.partition("?")[0].rstrip("/")
        forms = {unquote(form) for form in ((bare, f"{bare}/") if bare else (_HOME,))}
        forms |= {unquote(path)} if "?" in path else set()
        return forms, tuple(self._index.candidates(max(forms, key=len) + ("" if bare else _HOME)))

    def _matches(self, path: str) -> bool:
        forms, chosen = self._candidates(path)
        if not chosen:
            return False
        results = [self._spec(chosen).check_file(form) for form in forms]
        return bool(max(results, key=lambda each: -1 if each.index is None else each.index).include)


def compile_patterns(patterns: Sequence[str]) -> "GitIgnoreSpec":
    """Raise `ValueError` or `re.error` if a pattern cannot be used."""
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(map(_decoded, patterns))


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
