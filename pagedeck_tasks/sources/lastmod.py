"""Reads and writes `config/lastmod.toml`. It is the user's data, so it is parsed strictly."""

import os
import re
from datetime import datetime
from typing import Any

import tomli_w

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError
from pagedeck_tasks.base.files import read_limited
from pagedeck_tasks.base.text import shown
from pagedeck_tasks.config.model import USUAL_FILE, USUAL_LASTMOD_FILE, Config
from pagedeck_tasks.config.toml import parse_toml
from pagedeck_tasks.pages.lastmod import DIGEST_LENGTH, DatedDigest, Lastmods
from pagedeck_tasks.protocol import limits

# Version 2 is version 1 with the key `config`, and is written only where that is needed.
_VERSIONS = (1, 2)
_HEADING = (
    "# Written by `doit stamp`; commit it. Each line has a digest, and the date it changed.\n"
)
_LINE = re.compile(
    rf"([0-9a-f]{{{DIGEST_LENGTH}}})(?: (\d{{4}}-\d\d-\d\d(?:T\d\d:\d\d:\d\dZ)?))?", re.ASCII
)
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
    lastmods = Lastmods(pages, files, str(values.get("method", "")), str(values.get("config", "")))
    if owner := _other_owner(config, lastmods):
        remedy = (
            f"Give this site a file of its own, as `build.sitemap.lastmodFile` in {config.file}. "
            f'If these dates are this site\'s, put the line config = "{config.file}" at the top.'
        )
        raise InputError(Diagnostic(file, f"holds the dates of {owner}", remedy))
    return lastmods


def lastmods_text(lastmods: Lastmods) -> bytes:
    values: dict[str, Any] = {"version": 1}
    if lastmods.config:
        values = {"version": 2, "config": lastmods.config}
    if lastmods.pages is not None:
        values["method"] = lastmods.method
        values["pages"] = {code: _texts(each) for code, each in sorted(lastmods.pages.items())}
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
    is_foreign = urls and not any(tree.holds(url) for url in urls for tree in config.trees)
    return f"another site, which has {urls[0]}" if is_foreign else ""


def _values(data: bytes, file: str) -> dict[str, Any]:
    if marker := re.search(rb"\n(?:<<<<<<<|=======|>>>>>>>)", b"\n" + data):
        line = data.count(b"\n", 0, marker.start()) + 1
        remedy = "Keep either side of each conflict, then run `doit stamp`."
        raise InputError(Diagnostic(f"{file}, line {line}", "holds a merge conflict", remedy))
    values = parse_toml(data, file, _RESTORE)
    version = values.get("version")
    if isinstance(version, int) and version > max(_VERSIONS):
        raise InputError(
            Diagnostic(file, f"has format version {version}", "Upgrade pagedeck-tasks.")
        )
    if version not in _VERSIONS or values.get("end") != {}:
        problem = "is cut short: it lacks `version` or the last line, [end]"
        raise InputError(Diagnostic(file, problem, _RESTORE))
    if unknown := values.keys() - {"version", "config", "method", "pages", "files", "end"}:
        raise InputError(Diagnostic(file, f"has the unknown key {shown(min(unknown))}", _RESTORE))
    return values


def _texts(lines: dict[str, DatedDigest]) -> dict[str, str]:
    return {name: " ".join(each).strip() for name, each in sorted(lines.items())}


def _table(value: object, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(Diagnostic(place, "is not a table", _RESTORE))
    return value


def _lines(table: object, place: str) -> dict[str, DatedDigest]:
    lines = {}
    for key, text in _table(table, place).items():
        match = _LINE.fullmatch(text) if isinstance(text, str) else None
        if not match or not _is_real(match[2]):
            problem = f"{shown(text)} is not a digest and a date"
            raise InputError(Diagnostic(f"{place}, {shown(key)}", problem, _RESTORE))
        lines[key] = match[1], match[2] or ""
    return lines


def _is_real(date: str | None) -> bool:
    try:
        return date is None or bool(datetime.fromisoformat(date))
    except ValueError:
        return False
