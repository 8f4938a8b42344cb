"""`pagedeck-tasks init` writes a `dodo.py` and a config for a built site or a route table."""

import os
import shlex
import sys
from collections import Counter

from pagedeck_tasks.base.diagnostics import (
    SHOWN,
    Diagnostic,
    InputError,
    count,
    few,
    os_errors,
    report,
    shown,
)
from pagedeck_tasks.base.files import write_file
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.urls import readable, split_url, stem
from pagedeck_tasks.commands.init import old_sitemap
from pagedeck_tasks.commands.init.draft import ROUTES, ConfigDraft
from pagedeck_tasks.commands.init.evidence import Mount
from pagedeck_tasks.commands.init.guess import Guess
from pagedeck_tasks.commands.init.locales import LocalePlace, parse_locales
from pagedeck_tasks.commands.init.old_sitemap import OldSitemap
from pagedeck_tasks.commands.init.table import ENDINGS, TableGuess
from pagedeck_tasks.commands.stamp import stamp
from pagedeck_tasks.config.model import USUAL_FILE
from pagedeck_tasks.site import Site

_DODO = f'''from pagedeck_tasks import DOIT_CONFIG, SitemapRules

sitemaps = SitemapRules("{USUAL_FILE}")
'''
_DATES_LATER = (
    'The old dates are not stored yet. Once that is fixed, make sure that lastmod = "content", '
    f"and run `doit stamp --from {old_sitemap.COPIES}`."
)
_QUESTION = """Where should each locale's sitemap go? Its address should never change.
  suffix     /sitemap-de.xml
  directory  /de/sitemap.xml
Pattern: """


def init(folder: str, address: str, pattern: str | None, locales: str | None) -> str:
    """Write both files or neither, and say what was found."""
    if taken := [file for file in ("dodo.py", USUAL_FILE) if os.path.lexists(file)]:
        remedy = "Nothing was written. Move it away, or run `init` in another folder."
        raise InputError.of(*(Diagnostic(file, "already exists", remedy) for file in taken))
    name = os.path.relpath(folder).replace(os.sep, "/")
    if os.fsencode(name).decode(errors="replace") != name:
        remedy = "Rename the folder, since the config could not hold its name."
        raise InputError(folder, "has a name that is not UTF-8", remedy)
    parts = split_url(address)
    if parts is None or "?" in address:
        remedy = "Write it as https://example.com."
        raise InputError("--origin", "is not a site's address", remedy)
    mount = Mount(parts[0], parts[1].rstrip("/"))
    given = None if locales is None else parse_locales(locales)
    is_table = os.path.isfile(name) or name.lower().endswith(ENDINGS)
    guess = TableGuess(name, mount, given or []) if is_table else Guess(name, mount)
    guess.draft.sitemap["pattern"] = pattern = pattern or _ask_pattern()
    chosen, doubts = (given, []) if given else guess.propose()
    if doubts:
        raise InputError.of(_question(name, mount, pattern, chosen, doubts))
    lines = guess.complete(chosen)
    old = guess.old if isinstance(guess, Guess) else OldSitemap({}, [], [], [], {})
    site, closing = _write(guess.draft)
    try:
        lines += _outcome(site, old, guess.draft.dates)
    except InputError as error:
        lines += ["The build will stop on this:", report(error.faults)]
        if site.config.lastmod != "declared" and any(e.lastmod for e in old.entries.values()):
            lines.append(_DATES_LATER)
    return "\n".join([*lines, closing])


def _question(
    folder: str, mount: Mount, pattern: str, proposal: list[LocalePlace], doubts: list[str]
) -> Diagnostic:
    path = f"./{folder}" if folder.startswith("-") else folder
    options = ["--origin", "".join(mount), "--pattern", pattern]
    locales = ",".join(map(str, proposal))
    command = shlex.join(["pagedeck-tasks", "init", path, *options, "--locales", locales])
    lines = [
        *map(readable, doubts[:SHOWN]),
        "Nothing was written. Check each language and its prefix in this command, and run it:",
        command,
    ]
    return Diagnostic(folder, "the pages do not settle the locales", "\n    ".join(lines))


def _write(draft: ConfigDraft) -> tuple[Site, str]:
    """Write the files. Return their site, and the lines that say what to do next."""
    config = draft.config()
    files = {USUAL_FILE: draft.text(), "dodo.py": _DODO, ROUTES: draft.rows}
    written = list(filter(files.get, files))
    for file in written:
        with os_errors("written", file):
            write_file(os.path.abspath(file), files[file].encode())
    settings = 'history = "deployed"' + ("" if config.lastmod else ' and lastmod = "content"')
    closing = (
        f"Wrote {few(written)}. Read the config, then run `doit --continue`.\n"
        f"Before you deploy, uncomment {settings} in the config."
    )
    return Site(config, Store(config.root, read_only=True)), closing


def _outcome(site: Site, old: OldSitemap, dates: dict[str, str]) -> list[str]:
    """Store the old dates, and say what the build will list."""
    config, lines = site.config, []
    if dates:
        stamp(site, False, False, None, {stem(url): date for url, date in dates.items()})
        # The site has cached the dates from before that file was written.
        site = site.fresh(read_only=True)
    if site.faults:
        raise InputError.of(*site.faults)
    locales_at = Counter(locale.base_url for locale in config.locales.values())
    for code, listing in site.listings.items():
        number = count(len(listing.paths), "page")
        locale, first = config.locales[code], min(listing.paths.values(), key=len, default="")
        is_shared = first and locales_at[locale.base_url] > 1
        where = f", such as {locale.url(first)}" if is_shared else f" at {locale.url('/')}"
        lines.append(f"Locale {code}: {number}{where}")
    if old.entries:
        lines += old_sitemap.differences(site, old)
    if dates:
        lines.append(
            f"Kept {count(len(dates), 'date')} in {config.lastmod_file}. "
            "That file is needed only until a build with a history is deployed."
        )
    return lines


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
        "pattern", f"{shown(answer)} is not a pattern" if answer else "is missing", remedy
    )
