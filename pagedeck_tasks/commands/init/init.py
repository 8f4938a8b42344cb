"""`pagedeck-tasks init` writes a `dodo.py` and a config for a site that is already built."""

import os
import sys

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, os_errors
from pagedeck_tasks.base.files import write_file
from pagedeck_tasks.base.text import shown
from pagedeck_tasks.base.urls import split_url
from pagedeck_tasks.commands.init.guess import Guess
from pagedeck_tasks.commands.init.mounts import Mount
from pagedeck_tasks.commands.init.takeover import save_copies
from pagedeck_tasks.config.model import USUAL_FILE

_DODO = f'''from pagedeck_tasks import DOIT_CONFIG, SitemapRules

sitemaps = SitemapRules("{USUAL_FILE}")
'''
_QUESTION = """Where should each locale's sitemap go? Its address should never change.
  suffix     /sitemap-de.xml
  directory  /de/sitemap.xml
Pattern: """


def init(folder: str, address: str, pattern: str | None) -> str:
    """Write both files or neither, and say what was found."""
    if taken := [file for file in ("dodo.py", USUAL_FILE) if os.path.lexists(file)]:
        remedy = "Nothing was written. Move it away, or run `init` in another folder."
        raise InputError(*(Diagnostic(file, "already exists", remedy) for file in taken))
    if os.fsencode(name := os.path.relpath(folder)).decode(errors="replace") != name:
        remedy = "Rename the folder, since the config could not hold its name."
        raise InputError(Diagnostic(folder, "has a name that is not UTF-8", remedy))
    parts = split_url(address)
    if parts is None or "?" in address:
        remedy = "Write it as https://example.com."
        raise InputError(Diagnostic("--origin", "is not a site's address", remedy))
    guess = Guess(
        os.path.relpath(folder).replace(os.sep, "/"), Mount(parts[0], parts[1].rstrip("/"))
    )
    guess.draft.sitemap["pattern"] = pattern or _ask_pattern()
    lines = [*guess.complete(), *save_copies(guess.old, folder)]
    for file, text in ((USUAL_FILE, guess.draft.text()), ("dodo.py", _DODO)):
        with os_errors("written", file):
            write_file(os.path.abspath(file), text.encode())
    closing = f"Wrote dodo.py and {USUAL_FILE}. Read the config, then run `doit --continue`."
    return "\n".join([*lines, closing])


def _ask_pattern() -> str:
    try:
        answer = input(_QUESTION).strip().lower()
    except EOFError:
        answer = ""
        print(file=sys.stderr)
    for pattern in ("suffix", "directory"):
        if answer and pattern.startswith(answer):
            return pattern
    remedy = "Answer suffix or directory, or give it as --pattern."
    raise InputError(
        Diagnostic("pattern", f"{shown(answer)} is none" if answer else "is missing", remedy)
    )
