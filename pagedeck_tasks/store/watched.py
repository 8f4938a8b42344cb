"""An input file whose digest is remembered between runs."""

from pagedeck_tasks.store.digests import Known, examine
from pagedeck_tasks.store.state import State


class Watched:
    def __init__(self, path: str, state: State, note: str) -> None:
        self.path = path
        self._state = state
        self._note = note
        saved = state.load(note)
        self._known = Known(*saved) if saved else None

    def digest(self) -> str:
        """The file's digest at this moment."""
        known = examine(self.path, self._known)
        if known != self._known:
            self._known = known
            self._state.cache(self._note, known)
        return known.digest
