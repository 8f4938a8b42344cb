"""`config/lastmod.toml` is the user's data, so nothing in it is guessed at."""

import os
import re
from datetime import datetime
from typing import Any

import tomli_w

from pagedeck_tasks.base import limits
from pagedeck_tasks.base.faults import Fault, Refusal, shown
from pagedeck_tasks.base.files import read_limited
from pagedeck_tasks.config.model import LASTMOD_FILE as FILE
from pagedeck_tasks.config.toml import parse_toml
from pagedeck_tasks.model.lastmod import DIGEST_LENGTH, DatedDigest, Lastmods

VERSION = 1

_HEADING = (
    "# Written by `doit stamp`; commit it. Each line has a digest, and the date it changed.\n"
)
_LINE = re.compile(
    rf"([0-9a-f]{{{DIGEST_LENGTH}}})(?: (\d{{4}}-\d\d-\d\d(?:T\d\d:\d\d:\d\dZ)?))?", re.ASCII
)
_RESTORE = "Restore it from version control: its dates cannot be made again."


def read_lastmods(root: str) -> Lastmods:
    if not os.path.lexists(os.path.join(root, FILE)):
        return Lastmods()
    data = read_limited(root, FILE, limits.LASTMOD_BYTES)
    if marker := re.search(rb"\n(?:<<<<<<<|=======|>>>>>>>)", b"\n" + data):
        line = data.count(b"\n", 0, marker.start()) + 1
        remedy = "Keep either side of each conflict, then run `doit stamp`."
        raise Refusal(Fault(f"{FILE}, line {line}", "holds a merge conflict", remedy))
    values = parse_toml(data, FILE, _RESTORE)
    version = values.get("version")
    if isinstance(version, int) and version > VERSION:
        raise Refusal(Fault(FILE, f"has format version {version}", "Upgrade pagedeck-tasks."))
    if version != VERSION or values.get("end") != {}:
        raise Refusal(
            Fault(FILE, "is cut short: it lacks `version` or the last line, [end]", _RESTORE)
        )
    if unknown := values.keys() - {"version", "method", "pages", "files", "end"}:
        raise Refusal(Fault(FILE, f"has the unknown key {shown(min(unknown))}", _RESTORE))
    pages = None
    if "pages" in values:
        tables = _table(values["pages"], "pages")
        pages = {code: _dated_digests(each, f"pages.{code}") for code, each in tables.items()}
    return Lastmods(
        pages, _dated_digests(values.get("files", {}), "files"), str(values.get("method", ""))
    )


def lastmods_text(lastmods: Lastmods) -> bytes:
    values: dict[str, Any] = {"version": VERSION}
    if lastmods.pages is not None:
        values["method"] = lastmods.method
        values["pages"] = {code: _lines(each) for code, each in sorted(lastmods.pages.items())}
    # A file cut at a line's end is still TOML, and only the missing last table tells.
    return (
        _HEADING + tomli_w.dumps(values | {"files": _lines(lastmods.files), "end": {}})
    ).encode()


def _lines(digests: dict[str, DatedDigest]) -> dict[str, str]:
    return {name: " ".join(each).strip() for name, each in sorted(digests.items())}


def _table(value: object, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Refusal(Fault(f"{FILE}, {name}", "is not a table", _RESTORE))
    return value


def _dated_digests(table: object, name: str) -> dict[str, DatedDigest]:
    digests = {}
    for key, line in _table(table, name).items():
        match = _LINE.fullmatch(line) if isinstance(line, str) else None
        if not match or not _is_real(match[2]):
            problem = f"{shown(line)} is not a digest and a date"
            raise Refusal(Fault(f"{FILE}, {name}, {shown(key)}", problem, _RESTORE))
        digests[key] = match[1], match[2] or ""
    return digests


def _is_real(date: str | None) -> bool:
    try:
        return date is None or bool(datetime.fromisoformat(date))
    except ValueError:
        return False
