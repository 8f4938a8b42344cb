"""Reading many pages: only those that changed, and on every core."""

from collections.abc import Iterator
from functools import partial

from pagedeck_tasks import limits
from pagedeck_tasks.sources.html.facts import Depth, Facts, read_facts
from pagedeck_tasks.store.atomic import read_limited
from pagedeck_tasks.store.state import State
from pagedeck_tasks.store.workers import in_processes
from pagedeck_tasks.terminal import progress
from pagedeck_tasks.version import __version__

_BATCH = 200
_WORTH_PROCESSES = 1000


def scan(state: State, stamps: dict[str, int], depth: Depth, parallel: bool) -> dict[str, Facts]:
    """The facts of each file, given by its path from the project's root and its stamp."""
    how = [__version__, *depth]
    note = state.load("facts")
    known = note[1] if note and note[0] == how else {}
    facts = {
        file: Facts(*known[file][1])
        for file, stamp in stamps.items()
        if stamp and file in known and known[file][0] == stamp
    }
    if unread := [file for file in stamps if file not in facts]:
        facts.update(read_pages(state.root, unread, depth, parallel))
        state.cache("facts", [how, {file: (stamp, facts[file]) for file, stamp in stamps.items()}])
    return facts


def read_pages(
    root: str, files: list[str], depth: Depth, parallel: bool
) -> Iterator[tuple[str, Facts]]:
    batches = [files[start : start + _BATCH] for start in range(0, len(files), _BATCH)]
    read = partial(_read_batch, root, depth)
    spread = parallel and len(files) >= _WORTH_PROCESSES
    with progress("Reading pages", len(files), "page") as advance:
        results = in_processes(read, batches) if spread else map(read, batches)
        for batch, facts in zip(batches, results, strict=True):
            yield from zip(batch, map(Facts._make, facts), strict=True)
            advance(len(batch))


def _read_batch(root: str, depth: Depth, files: list[str]) -> list[tuple[object, ...]]:
    """As plain tuples, which pickle more quickly."""
    return [tuple(read_facts(read_limited(root, f, limits.PAGE_BYTES), depth)) for f in files]
