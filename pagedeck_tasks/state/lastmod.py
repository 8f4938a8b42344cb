"""Reads and writes `config/lastmod.toml`, and gives pages the dates that `doit stamp` stored.

The file is the user's data, so it is parsed strictly. Most runs need only the index's dates.
"""

import os
import re
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.diagnostics import InputError, os_errors, shown
from pagedeck_tasks.base.files import read_limited
from pagedeck_tasks.base.store import Cache, Store
from pagedeck_tasks.base.urls import stem
from pagedeck_tasks.config.model import USUAL_FILE, USUAL_LASTMOD_FILE, Config
from pagedeck_tasks.config.toml import parse_toml
from pagedeck_tasks.protocol import limits

DIGEST_LENGTH = 16
_UNKNOWN = "0" * DIGEST_LENGTH
STORED_TEMPLATE = "(?:[A-Za-z0-9+/]{16})*+(?:[A-Za-z0-9+/]{6}==|[A-Za-z0-9+/]{11}=)?"
"""Matches a template as both stores have it: four bytes for each item, in base64."""


class Dated(NamedTuple):
    """What a store remembers of one page."""

    digest: str
    """Empty if it is not known, or was made by another method."""
    date: str
    is_held: bool = False
    """Whether it kept its date at the latest change of template, and has not been edited since."""
    change: int = 0
    """The number of the latest change that included the page, or 0."""


Lines = dict[str, Dated]
"""A locale's pages, by path."""


class Lastmods(NamedTuple):
    pages: dict[str, Lines] | None = None
    """Pages are by locale and path. This is None until they are first stamped."""
    files: Lines = {}
    method: str = ""
    config: str = ""
    """The config that the file belongs to, or empty for the default config."""
    templates: dict[str, str] = {}

    def of(self, code: str) -> Lines:
        return (self.pages or {}).get(code, {})


# Version 2 adds `config`, and version 3 `template` and `held`. The lowest that fits is written.
_VERSIONS = (1, 2, 3)
_KEYS = {"version", "config", "method", "template", "pages", "files", "end"}
_HEADING = (
    "# Written by `doit stamp`; commit it. Each line has a digest, and the date it changed.\n"
)
_DATE = r"\d{4}-\d\d-\d\d(?:T\d\d:\d\d:\d\dZ)?"
_LINE = re.compile(f"([0-9a-f]{{{DIGEST_LENGTH}}})(?: ({_DATE}))?( held)?", re.ASCII)
_RESTORE = "Restore it from version control: its dates cannot be made again."


def read_lastmods(config: Config) -> Lastmods:
    file = config.lastmod_file
    if not os.path.lexists(config.at(file)):
        return Lastmods()
    values = _values(read_limited(config.root, file, limits.LASTMOD_BYTES), file)
    pages = None
    if "pages" in values:
        tables = _table(values["pages"], f"{file}, pages")
        pages = {code: _lines(each, f"{file}, pages.{code}") for code, each in tables.items()}
    files = _lines(values.get("files", {}), f"{file}, files")
    templates = _table(values.get("template", {}), f"{file}, template")
    for code, text in templates.items():
        if not (isinstance(text, str) and re.fullmatch(STORED_TEMPLATE, text)):
            raise InputError(f"{file}, template.{code}", "is damaged", _RESTORE)
    method, owner = str(values.get("method", "")), str(values.get("config", ""))
    lastmods = Lastmods(pages, files, method, owner, templates)
    if owner := _other_owner(config, lastmods):
        remedy = (
            f"Give this site a file of its own, as `build.sitemap.lastmodFile` in {config.file}. "
            f'If these dates are this site\'s, put the line config = "{config.file}" at the top.'
        )
        raise InputError(file, f"holds the dates of {owner}", remedy)
    return lastmods


def lastmods_text(lastmods: Lastmods) -> bytes:
    import tomli_w

    values: dict[str, Any] = {"version": 1}
    if lastmods.config:
        values = {"version": 2, "config": lastmods.config}
    if lastmods.pages is not None:
        values["method"] = lastmods.method
        values["pages"] = {code: _texts(each) for code, each in sorted(lastmods.pages.items())}
    has_held = any(line.is_held for own in (lastmods.pages or {}).values() for line in own.values())
    if lastmods.templates or has_held:
        values |= {"version": 3, "template": dict(sorted(lastmods.templates.items()))}
    # A file cut at a line's end is still valid TOML. The missing last table shows the cut.
    values |= {"files": _texts(lastmods.files), "end": {}}
    return (_HEADING + tomli_w.dumps(values)).encode()


def other_config(config: Config, lastmods: Lastmods) -> str:
    """Return the config that the file was written for, if that is not this one."""
    owner = lastmods.config or (USUAL_FILE if config.lastmod_file == USUAL_LASTMOD_FILE else "")
    return "" if owner == config.file else owner


def _other_owner(config: Config, lastmods: Lastmods) -> str:
    """A config that no longer exists owns nothing, since it has likely been renamed to this one."""
    if (owner := other_config(config, lastmods)) and os.path.isfile(config.at(owner)):
        return f"the site of {owner}"
    urls = [] if lastmods.config or config.file == USUAL_FILE else list(lastmods.files)
    is_foreign = urls and not any(map(config.tree_at, urls))
    return f"another site, which has {urls[0]}" if is_foreign else ""


def _values(data: bytes, file: str) -> dict[str, Any]:
    if marker := re.search(rb"\n(?:<<<<<<<|=======|>>>>>>>)", b"\n" + data):
        line = data.count(b"\n", 0, marker.start()) + 1
        remedy = "Keep either side of each conflict, then run `doit stamp`."
        raise InputError(f"{file}, line {line}", "holds a merge conflict", remedy)
    values = parse_toml(data, file, _RESTORE)
    version = values.get("version")
    if isinstance(version, int) and version > max(_VERSIONS):
        raise InputError(file, f"has format version {version}", "Upgrade pagedeck-tasks.")
    if version not in _VERSIONS or values.get("end") != {}:
        problem = "is cut short: it lacks `version` or the last line, [end]"
        raise InputError(file, problem, _RESTORE)
    if unknown := values.keys() - _KEYS:
        raise InputError(file, f"has the unknown key {shown(min(unknown))}", _RESTORE)
    return values


def _texts(lines: Lines) -> dict[str, str]:
    return {
        name: f"{digest or _UNKNOWN} {date}".strip() + (" held" if is_held else "")
        for name, (digest, date, is_held, _) in sorted(lines.items())
    }


def _table(value: object, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(place, "is not a table", _RESTORE)
    return value


def _lines(table: object, place: str) -> Lines:
    lines = {}
    for key, text in _table(table, place).items():
        match = _LINE.fullmatch(text) if isinstance(text, str) else None
        if not match or not _is_real(match[2]):
            problem = f"{shown(text)} is not a digest and a date"
            raise InputError(f"{place}, {shown(key)}", problem, _RESTORE)
        lines[key] = Dated(match[1].replace(_UNKNOWN, ""), match[2] or "", bool(match[3]))
    return lines


def _is_real(date: str | None) -> bool:
    try:
        return date is None or bool(datetime.fromisoformat(date))
    except ValueError:
        return False


class IndexDates(NamedTuple):
    files: dict[str, tuple[str, str]] = {}
    """Each sitemap's URL, with the digest of its content and the date on which that changed."""
    needs_stamp: bool = False
    """The pages' digests were made by another method, so no change of content can be detected."""
    owner: str = ""
    """The other config that the file belongs to, if any."""
    default: str = ""
    """The date of a sitemap that has other content than the stored one."""

    def of(self, url: str, digests: list[str]) -> str:
        """A sitemap has its stored date for as long as it has its stored content."""
        content, date = self.files.get(url, ("", ""))
        return (
            date if content and any(each.startswith(content) for each in digests) else self.default
        )


_INDEX_DATES = Cache("index-dates", IndexDates)


class StoredDates:
    def __init__(self, config: Config, store: Store, stamped: Lastmods | None = None) -> None:
        """`stamped` is what the file is about to hold."""
        self._config, self._store, self._stamped = config, store, stamped

    @cached_property
    def digest(self) -> str:
        file = self._config.lastmod_file
        if self._stamped:
            return blake3(repr(self._stamped).encode(errors="replace")).hexdigest()
        if not os.path.lexists(self._config.at(file)):
            return ""
        with os_errors("read", file):
            return self._store.digest_of("lastmod-digest", file)

    @cached_property
    def lastmods(self) -> Lastmods:
        # The digest is taken first, so that it is never newer than what is read.
        return self._stamped or (read_lastmods(self._config) if self.digest else Lastmods())

    def fingerprint(self) -> str:
        """Return a key that changes when the stamped dates may."""
        return self.digest if self._config.lastmod == "content" and not self._config.history else ""

    @cached_property
    def lines(self) -> dict[str, Lines]:
        """The pages' lines, without digests that were made by another method."""
        pages = self.lastmods.pages or {}
        if self.lastmods.method == self._config.digest_method:
            return pages
        return {c: {p: own[p]._replace(digest="") for p in own} for c, own in pages.items()}

    @property
    def complete(self) -> list[str]:
        """Under another method, a page may have been there all along without a digest."""
        is_comparable = self.lastmods.method == self._config.digest_method
        return [code for code, own in self.lines.items() if own and is_comparable]

    def line(self, code: str, path: str) -> Dated | None:
        """Find a page's line, in any spelling: `/a/`, `/a` and `/a.html` have one content."""
        return self.lines[code].get(path or "/") or self._by_stem.get((code, stem(path).lower()))

    @cached_property
    def _by_stem(self) -> dict[tuple[str, str], Dated]:
        return {(c, stem(p).lower()): own[p] for c, own in self.lines.items() for p in own}

    def of_index(self) -> IndexDates:
        config = self._config
        if not (config.lastmod and self.digest):
            return IndexDates()
        return self._store.memo(
            _INDEX_DATES,
            (config.digest, self.digest),
            self._read_index_dates,
            lambda dates: not os.path.isfile(config.at(dates.owner)),
        )

    def _read_index_dates(self) -> IndexDates:
        config, lastmods = self._config, self.lastmods
        is_used = config.lastmod == "content" and lastmods.pages is not None
        needs_stamp = is_used and lastmods.method != config.digest_method
        files = {url: (line.digest, line.date) for url, line in lastmods.files.items()}
        return IndexDates(files, needs_stamp, other_config(config, lastmods))
