"""The build keeps some lines in each tree's robots.txt, between two marker comments."""

import os
import re
from collections.abc import Container

from pagedeck_tasks.base import limits
from pagedeck_tasks.base.faults import Fault, Refusal, not_utf8, refusing
from pagedeck_tasks.base.files import read_file, read_limited, write_file
from pagedeck_tasks.base.robots import READ_BYTES, fields
from pagedeck_tasks.config.model import Config, Robots, Tree, file_in

_START = "# pagedeck-tasks start"
_END = "# pagedeck-tasks end"
_MANAGED = rf"{_START}\s(?:(?!{_START}).)*?{_END}"


def crawled_robots(config: Config, tree: Tree) -> bytes:
    """Crawlers read robots.txt only at a host's root, so under a base there is none to obey."""
    return b"" if config.base else read_file(config.at(tree.file("robots.txt")), READ_BYTES) or b""


def keep_robots(
    config: Config, folder: str, robots: Robots | None, others: Container[str], index_url: str = ""
) -> bool:
    """Bring our lines up to date, or without `robots` take them out. Tell if the file is removed.

    Lines that name an index among `others` are another site's, and stay.
    """
    file = file_in(folder, "robots.txt")
    exists = os.path.isfile(config.at(file))
    # Our lines are only ever in a file within the limit.
    if robots is None and exists and os.path.getsize(config.at(file)) > limits.ROBOTS_BYTES:
        return False
    # Latin-1 gives back every byte as it came.
    before = (
        read_limited(config.root, file, limits.ROBOTS_BYTES).decode("latin-1") if exists else ""
    )
    if robots is None and _START not in before:
        return False
    if "\0" in before:
        raise Refusal(not_utf8(file))
    users = _without_managed(before, file)
    found = [each.splitlines() for each in re.findall(_MANAGED, before, re.DOTALL)]
    managed = [lines for lines in found if lines[-2].rpartition("/")[2] in others]
    managed += filter(None, [robots and _our_lines(users, robots, index_url)])
    # Our lines end as the user's file did, with a line break or without, so that taking them out
    # restores it. An empty file of the user's has no line break, and one that we made has.
    is_ended = (users or before).endswith("\n") or not exists
    after = _joined(users, [line for lines in sorted(managed) for line in lines], is_ended)
    if after == before:
        return False
    if os.path.islink(config.at(file)):
        remedy = "Copy the file into the tree, or remove [build.robots]."
        raise Refusal(Fault(file, "is a symlink, which is never written through", remedy))
    with refusing("written", file):
        if after or not is_ended:
            write_file(config.at(file), after.encode("latin-1"), users=True)
            return False
        os.unlink(config.at(file))
        return True


def _without_managed(text: str, file: str) -> str:
    text = re.sub(rf"{_MANAGED}\r?\n", "", text, flags=re.DOTALL)
    text = re.sub(rf"(?:\r?\n)?{_MANAGED}\Z", "", text, flags=re.DOTALL)
    if _START in text or _END in text:
        remedy = f"Remove the lines that we wrote, from {_START!r} to {_END!r}."
        raise Refusal(Fault(file, "has lost one of our two marks", remedy))
    return text


def _our_lines(users: str, robots: Robots, index_url: str) -> list[str]:
    lines = []
    if robots.allow or robots.disallow:
        names = [name for name, _ in fields(users.encode("latin-1")) if name != "sitemap"]
        if names[-1:] == ["user-agent"]:
            # An empty rule ends the user's last group, which would otherwise share our rules.
            lines.append("Disallow:")
        lines.append("User-agent: *")
        lines += [f"Allow: {pattern}" for pattern in robots.allow]
        lines += [f"Disallow: {pattern}" for pattern in robots.disallow]
    if index_url:
        lines.append(f"Sitemap: {index_url}")
    return [_START, *lines, _END] if lines else []


def _joined(users: str, managed: list[str], is_ended: bool) -> str:
    newline = "\r\n" if "\r\n" in users else "\n"
    if is_ended:
        return users + "".join(line + newline for line in managed)
    return newline.join([users, *managed] if users else managed)
