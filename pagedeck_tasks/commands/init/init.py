"""`pagedeck-tasks init` writes a `dodo.py` and a config for a site that is already built."""

import os
import sys
from collections import Counter

from pagedeck_tasks.base.diagnostics import SHOWN, Diagnostic, InputError, os_errors, report
from pagedeck_tasks.base.files import write_file
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.text import count, few, shown
from pagedeck_tasks.base.urls import split_url
from pagedeck_tasks.commands.init import migration, takeover
from pagedeck_tasks.commands.init.carry_over import ROUTES, account
from pagedeck_tasks.commands.init.guess import Guess
from pagedeck_tasks.commands.init.mounts import Mount
from pagedeck_tasks.commands.stamp import stamp
from pagedeck_tasks.config.model import USUAL_FILE
from pagedeck_tasks.site import Site

_DODO = f'''from pagedeck_tasks import DOIT_CONFIG, SitemapRules

sitemaps = SitemapRules("{USUAL_FILE}")
'''
_NEXT_STEP = (
    'Next, if CI deploys the site, add history = "deployed" under [build]. The live site then '
    "keeps the dates, guards against lost pages, and has the changes for `doit notify`."
)
_DATES_LATER = (
    'The old dates are not stored yet. Once that is fixed, make sure that lastmod = "content", '
    f"and run `doit stamp --from {takeover.COPIES}`."
)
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
    lines = [*guess.complete(), *takeover.save_copies(guess.old, folder)]
    files = {USUAL_FILE: guess.draft.text(), "dodo.py": _DODO, ROUTES: guess.draft.rows}
    for file in filter(files.get, files):
        with os_errors("written", file):
            write_file(os.path.abspath(file), files[file].encode())
    config = guess.draft.config()
    site = Site(config, Store(config.root, read_only=True))
    try:
        lines += _outcome(site, guess)
    except InputError as error:
        lines += ["The build will stop on this:", report(error.faults)]
        has_dates = any(entry.lastmod for entry in guess.old.entries.values())
        if has_dates and config.lastmod != "declared":
            lines.append(_DATES_LATER)
    unread = guess.old.unread
    lines += [f"The old sitemap {each.place} {each.problem}." for each in unread[:SHOWN]]
    if unread[SHOWN:]:
        lines.append(f"Neither were {few([each.place for each in unread[SHOWN:]])}.")
    lines += takeover.describe(config, guess.old, guess.generator)
    written = few([file for file in files if files[file]])
    lines.append(f"Wrote {written}. Read the config, then run `doit --continue`.")
    return "\n".join([*lines, _NEXT_STEP])


def _outcome(site: Site, guess: Guess) -> list[str]:
    """Store the old dates, and say what the build will list."""
    config, lines = site.config, []
    if guess.dates:
        stamp(site, False, None, {stem(url): date for url, date in guess.dates.items()})
    if site.faults:
        raise InputError(*site.faults)
    locales_at = Counter(locale.base_url for locale in config.locales.values())
    for code, listing in site.listings.items():
        number = count(len(listing.paths), "page")
        locale, first = config.locales[code], min(listing.paths.values(), key=len, default="")
        is_shared = first and locales_at[locale.base_url] > 1
        where = f", such as {locale.url(first)}" if is_shared else f" at {locale.url('/')}"
        lines.append(f"Locale {code}: {number}{where}")
    if strays := [each.file for each in site.html.files if not (each.locale or each.omit)]:
        lines.append(f"Under no locale, so not listed: {few(strays)}. `doit check` will say so.")
    if guess.old.entries:
        lines += migration.differences(guess.old, site)
        lines += account(site, guess.old.entries, guess.old.images)
    if guess.dates:
        lines.append(
            f"Kept {count(len(guess.dates), 'date')} in {config.lastmod_file}: commit it, "
            "and run `doit stamp` after you edit a page."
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
        Diagnostic(
            "pattern", f"{shown(answer)} is not a pattern" if answer else "is missing", remedy
        )
    )
