"""Finds the few rules that a path could match, so that cost grows with paths plus rules."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

_PIECE = 5
_FEW = 8


class SubstringIndex:
    """Indexes each rule by the rarest short substring of the literal texts that it requires."""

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
