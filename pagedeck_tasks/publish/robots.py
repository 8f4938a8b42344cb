"""Maintains our lines in each tree's robots.txt, between two marker comments."""

import os
import re
from collections.abc import Container

from pagedeck_tasks.base.diagnostics import InputError, not_utf8, os_errors, shown
from pagedeck_tasks.base.files import read_limited, write_user_files
from pagedeck_tasks.config.model import Config, Robots, file_in
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.robots import fields
from pagedeck_tasks.publish.records import TreeRecord

_START = "# pagedeck-tasks start"
_END = "# pagedeck-tasks end"
_AGENT = "User-agent: *"
_NO_RULE = "Disallow:"
_MANAGED = rf"{_START}\s(?:(?!{_START}).)*?{_END}"


def robots_lines(robots: Robots | None, index_url: str) -> list[str]:
    """Return the lines that the config asks for."""
    if robots is None:
        return []
    rules = [f"Allow: {pattern}" for pattern in robots.allow]
    rules += [f"Disallow: {pattern}" for pattern in robots.disallow]
    return [*([_AGENT, *rules] if rules else []), *([f"Sitemap: {index_url}"] if index_url else [])]


def update_robots(
    config: Config, folder: str, wanted: list[str], record: TreeRecord, others: Container[str]
) -> bool:
    """Make `wanted` the lines of our block, and return whether the whole file was removed.

    A block that names an index among `others` is another site's, and stays.
    """
    file = file_in(folder, "robots.txt")
    exists = os.path.isfile(config.at(file))
    # Our lines are only ever in a file within the limit.
    if not wanted and exists and os.path.getsize(config.at(file)) > limits.ROBOTS_BYTES:
        return False
    # Latin-1 round-trips every byte.
    data = read_limited(config.root, file, limits.ROBOTS_BYTES) if exists else b""
    before = data.decode("latin-1")
    if not wanted and _START not in before:
        return False
    if "\0" in before:
        raise not_utf8(file)
    users = _without_managed(before, file)
    managed = [_block(users, wanted)] if wanted else []
    for block in re.finditer(_MANAGED, before, re.DOTALL):
        lines = block[0].splitlines()
        if any(_index_in(line) in others for line in lines):
            managed.append(lines)
        else:
            _refuse_added_lines(lines, record, file, before.count("\n", 0, block.start()) + 1)
    # Our lines end as the user's file did, with a line break or without, so that taking them out
    # restores it. An empty file of the user's has no line break, and one that we made has.
    is_ended = (users or before).endswith("\n") or not exists
    after = _joined(users, [line for lines in sorted(managed) for line in lines], is_ended)
    if after == before:
        return False
    if os.path.islink(config.at(file)):
        remedy = "Copy the file into the tree, or remove [build.robots]."
        raise InputError(file, "is a symlink, which is never written through", remedy)
    if after or not is_ended:
        write_user_files(config.root, [(file, after.encode("latin-1"))])
        return False
    with os_errors("removed", file):
        os.unlink(config.at(file))
    return True


def _without_managed(text: str, file: str) -> str:
    text = re.sub(rf"{_MANAGED}\r?\n", "", text, flags=re.DOTALL)
    text = re.sub(rf"(?:\r?\n)?{_MANAGED}\Z", "", text, flags=re.DOTALL)
    if _START in text or _END in text:
        remedy = f"Remove the lines that we wrote, from {_START!r} to {_END!r}."
        raise InputError(file, "has lost one of our two marks", remedy)
    return text


def _refuse_added_lines(block: list[str], record: TreeRecord, file: str, first: int) -> None:
    has_one_sitemap = sum(bool(_index_in(line.strip())) for line in block) == 1
    for number, line in enumerate(map(str.strip, block[1:-1]), first + 1):
        # The last build's index line is ours even if the origin has changed since.
        is_index = _index_in(line) in record.indexes and has_one_sitemap
        if line not in ("", _AGENT, _NO_RULE, *record.robots) and not is_index:
            problem = f"{shown(line)} is between our two marks, but does not come from the config"
            remedy = (
                f"Move it above {_START!r}, or give it under [build.robots]. "
                "If an earlier config wrote it, delete it."
            )
            raise InputError(f"{file}, line {number}", problem, remedy)


def _index_in(line: str) -> str:
    return line.rpartition("/")[2] if line.startswith("Sitemap: ") else ""


def _block(users: str, wanted: list[str]) -> list[str]:
    names = [name for name, _ in fields(users.encode("latin-1")) if name != "sitemap"]
    # An empty rule ends the user's last group, which would otherwise share our rules.
    needs_end = wanted[0] == _AGENT and names[-1:] == ["user-agent"]
    return [_START, *([_NO_RULE] if needs_end else []), *wanted, _END]


def _joined(users: str, managed: list[str], is_ended: bool) -> str:
    newline = "\r\n" if "\r\n" in users else "\n"
    if is_ended:
        return users + "".join(line + newline for line in managed)
    return newline.join([users, *managed] if users else managed)
