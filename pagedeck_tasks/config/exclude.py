"""`build.exclude` matches page paths with patterns as in `.gitignore`."""

from collections.abc import Callable, Iterable
from functools import cache
from urllib.parse import unquote

from pathspec import GitIgnoreSpec

# A gitignore pattern cannot match `/`, so the home page stands in under this name.
_HOME = "/\x01"


def excluder(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Return a test for paths. Both sides are decoded, so a pattern may say `é` or `%C3%A9`."""
    spec = GitIgnoreSpec.from_lines(_decoded(pattern) for pattern in patterns)

    @cache
    def excluded(path: str) -> bool:
        forms = {path, path.partition("?")[0]}
        return any(spec.match_file(unquote(_HOME if f in ("", "/") else f)) for f in forms)

    return excluded


def _decoded(pattern: str) -> str:
    if pattern in ("/", "!/"):
        return pattern[:-1] + _HOME
    first, *rest = pattern.split("%")
    # An escaped `*`, `?`, `[`, `\` or `]` is that letter, and no wildcard.
    special = ("2A", "3F", "5B", "5C", "5D")
    return unquote(first + "".join(("\\%" if p[:2].upper() in special else "%") + p for p in rest))
