"""The build keeps some lines in each tree's robots.txt, between two marker comments."""

import os
import re

from pagedeck_tasks.base import limits
from pagedeck_tasks.base.faults import Fault, Refusal, not_utf8, refusing
from pagedeck_tasks.base.files import read_limited, write_file
from pagedeck_tasks.config.model import Config, Robots, file_in

_START = "# pagedeck-tasks start"
_END = "# pagedeck-tasks end"


def keep_robots(config: Config, folder: str, robots: Robots | None, index_url: str = "") -> None:
    """Bring our lines up to date; without `robots`, take them out."""
    file = file_in(folder, "robots.txt")
    exists = os.path.isfile(config.at(file))
    # Latin-1 gives back every byte as it came.
    before = (
        read_limited(config.root, file, limits.ROBOTS_BYTES).decode("latin-1") if exists else ""
    )
    if robots is None and _START not in before:
        return
    if "\0" in before:
        raise Refusal(not_utf8(file))
    after = _without_ours(before, file)
    if robots:
        after = _with_ours(after, robots, index_url)
    if after != before:
        if os.path.islink(config.at(file)):
            remedy = "Copy the file into the tree, or remove [build.robots]."
            raise Refusal(Fault(file, "is a symlink, which is never written through", remedy))
        with refusing("written", file):
            if after:
                write_file(config.at(file), after.encode("latin-1"))
            else:
                os.unlink(config.at(file))


def _without_ours(text: str, file: str) -> str:
    """Our lines end as the file did, with a line break or without, so that this restores it."""
    ours = rf"{_START}\s(?:(?!{_START}).)*?{_END}"
    text = re.sub(rf"(?:\r?\n)?{ours}\Z|{ours}\r?\n", "", text, flags=re.DOTALL)
    if _START in text or _END in text:
        remedy = f"Remove the lines that we wrote, from {_START!r} to {_END!r}."
        raise Refusal(Fault(file, "has lost one of our two marks", remedy))
    return text


def _with_ours(text: str, robots: Robots, index_url: str) -> str:
    lines = []
    if robots.allow or robots.disallow:
        fields = re.findall(r"(?im)^\W*(user-agent|allow|disallow)\s*:", text)
        if fields and fields[-1].lower() == "user-agent":
            # An empty rule ends the user's last group, which would otherwise share our rules.
            lines.append("Disallow:")
        lines.append("User-agent: *")
        lines += [f"Allow: {pattern}" for pattern in robots.allow]
        lines += [f"Disallow: {pattern}" for pattern in robots.disallow]
    if index_url:
        lines.append(f"Sitemap: {index_url}")
    if not lines:
        return text
    newline = "\r\n" if "\r\n" in text else "\n"
    ours = newline.join([_START, *lines, _END])
    return text + ours + newline if text.endswith("\n") or not text else text + newline + ours
