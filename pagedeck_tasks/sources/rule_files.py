"""Finds the rule files that a tree's host reads."""

import os
import re

from pagedeck_tasks.base.files import read_file, read_limited
from pagedeck_tasks.config.hosts import HOSTS
from pagedeck_tasks.config.model import Config, Tree, file_in
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.robots import READ_BYTES

RuleFiles = dict[str, bytes]


def rule_files(config: Config, tree: Tree) -> RuleFiles:
    """Return the bytes of each file that there is, by its path from the project's root."""
    published = [tree.folder]
    if config.base and f"/{tree.folder}".lower().endswith(config.base.lower()):
        published.append(f"/{tree.folder}"[1 : -len(config.base)] or ".")
    # A host's own config is in the project, or in a folder between that and the site.
    parts = tree.folder.split("/") if tree.folder == config.out_dir else []
    above = ["/".join(parts[:depth]) or "." for depth in reversed(range(len(parts)))]
    found = {}
    for name in config.host.rule_files:
        folders = published if name.startswith("_") else published + above
        files = (file_in(folder, name) for folder in folders)
        if file := next((each for each in files if os.path.isfile(config.at(each))), None):
            found[file] = read_limited(config.root, file, limits.CONFIG_BYTES)
    return found


def hosting_of(folder: str) -> tuple[str, str] | None:
    """Return the `hosting` that a project's files show, and the sentence that says how."""
    hosts = {name: host for name, host in HOSTS.items() if name}
    configs = {
        name: file
        for place in (folder, os.path.dirname(folder), "")
        for name, host in hosts.items()
        for each in host.rule_files
        if not each.startswith("_") and os.path.isfile(file := os.path.join(place, each))
    }
    if len(configs) == 1:
        ((name, file),) = configs.items()
        return name, f"There is a {file}."
    for name, host in hosts.items():
        for file, pattern in host.signs:
            if re.search(pattern, read_file(os.path.join(folder, file)) or b"", re.MULTILINE):
                return name, f"{file} has a line that only {host.title} reads."
    return None


def crawled_robots(config: Config, tree: Tree) -> bytes:
    """Crawlers read robots.txt only at a host's root, so under a base there is none to obey."""
    return b"" if config.base else read_file(config.at(tree.file("robots.txt")), READ_BYTES) or b""
