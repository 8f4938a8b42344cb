"""Reads the `_redirects` lines that Cloudflare accepts, and Wrangler's URL spelling."""

import re
from collections.abc import Iterator
from typing import Any

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError
from pagedeck_tasks.base.text import shown
from pagedeck_tasks.config.toml import parse_toml
from pagedeck_tasks.pages.hosting import Redirect, Spelling
from pagedeck_tasks.sources.hosts.netlify import REDIRECTS, WILDCARD, Dialect, lines_of

_MOST_STATIC = 2000
_MOST_DYNAMIC = 100
_LONGEST_LINE = 2000
USUAL_SPELLING = Spelling(clean=True, file_slash=False, folder_slash=True)
_SPELLINGS = {
    "auto-trailing-slash": USUAL_SPELLING,
    "force-trailing-slash": Spelling(clean=True, file_slash=True, folder_slash=True),
    "drop-trailing-slash": Spelling(clean=True, file_slash=False, folder_slash=False),
    "none": Spelling(needs_file_name=True),
}


def read_redirects(
    dialect: Dialect, file: str, data: bytes, spelling: Spelling
) -> Iterator[Redirect]:
    static = dynamic = 0
    for place, line in lines_of(file, data):
        source, *rest = re.split(r"\s#", line)[0].split()
        if len(line) > _LONGEST_LINE or not 1 <= len(rest) <= 2 or not source.startswith("/"):
            continue
        # Every rule from the first wildcard on counts as dynamic, even an invalid one.
        if dynamic or WILDCARD.search(source):
            dynamic += 1
        else:
            static += 1
        if dynamic > _MOST_DYNAMIC:
            return
        target, status = rest[0], rest[1] if rest[1:] else "302"
        is_allowed = status in map(str, (200, *REDIRECTS)) and (dynamic or static <= _MOST_STATIC)
        if is_allowed and not _loops(source, target, spelling):
            yield from dialect.redirect(place, source, target, int(status), is_forced=True)


def read_spelling(file: str, data: bytes) -> Spelling:
    values = (
        parse_toml(data, file, "Fix that line.") if file.endswith(".toml") else _json(file, data)
    )
    assets = values.get("assets") if isinstance(values, dict) else None
    if not isinstance(assets, dict) or "html_handling" not in assets:
        return USUAL_SPELLING
    if not isinstance(name := assets["html_handling"], str) or name not in _SPELLINGS:
        problem = f"{shown(name) if isinstance(name, str) else 'it'} is not a known value"
        remedy = f"Use one of: {', '.join(_SPELLINGS)}."
        raise InputError(Diagnostic(f"{file}, assets.html_handling", problem, remedy))
    return _SPELLINGS[name]


def _loops(source: str, target: str, spelling: Spelling) -> bool:
    """Cloudflare redirects `/index.html` back to `/`, which such a rule would match again."""
    is_to_index = "://" not in target and target.endswith(("/index", "/index.html"))
    return is_to_index and source.endswith("/*" if spelling.needs_file_name else ("/*", "/"))


def _json(file: str, data: bytes) -> Any:
    import json5

    try:
        return json5.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(
            Diagnostic(file, f"is not valid JSON: {error}", "Fix that line.")
        ) from None
