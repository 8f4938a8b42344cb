"""`diff` gathers two sides and compares them. Under doit, the new side is the built trees."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from tempfile import TemporaryDirectory

from pagedeck_tasks.base.faults import Fault, Refusal
from pagedeck_tasks.base.urls import exact_url, origin_in
from pagedeck_tasks.base.workers import without_collector
from pagedeck_tasks.commands.diff.changes import Difference, compare
from pagedeck_tasks.commands.diff.listed import read_differing
from pagedeck_tasks.commands.diff.output import Outcome
from pagedeck_tasks.commands.diff.source import Source
from pagedeck_tasks.config.model import Config, Tree
from pagedeck_tasks.model.losses import Shrink
from pagedeck_tasks.read.options import Options
from pagedeck_tasks.read.server import Servers
from pagedeck_tasks.read.sides import Side
from pagedeck_tasks.sources.project import Project

DEPLOYED = "deployed"


@without_collector()
def diff_places(old_place: str, new_place: str, options: Options) -> Outcome:
    origins = {origin_in(url) for url in map(exact_url, (old_place, new_place)) if url}
    if options.headers and len(origins) > 1 and not options.via:
        raise Refusal(Fault("--header", "would go to two hosts", "Give one side as a folder."))
    with two_sides(options) as (old, new):
        old.add(old_place)
        new.add(new_place)
        before, after = read_differing(old, new)
    if unread := list(dict.fromkeys(old.unread + new.unread)):
        return Outcome(Difference({}, {}), unread, lambda _, code: code)
    return Outcome(compare(before.listed, after.listed, lambda _: None), [], lambda _, code: code)


@without_collector()
def diff_project(project: Project, place: str, options: Options, shrink: Shrink) -> Outcome:
    config, source = project.config, Source(project)
    if config.sitemap is None:
        remedy = "To compare any two sets, use `pagedeck-tasks diff OLD NEW`."
        raise Refusal(Fault(config.file, "has no [build.sitemap]", remedy))
    with two_sides(options, config.sitemap.external) as (old, new):
        trees = add_place(old, config, "--against", place)
        for tree in trees:
            new.add_file(
                os.path.relpath(config.at(tree.file(config.sitemap.index_name))), tree.folder
            )
        before, after = read_differing(old, new)
        if unread := list(dict.fromkeys(old.unread + new.unread)):
            return Outcome(Difference({}, {}), unread, source.locale_of)
        difference = compare(before.listed, after.listed, source.redirect)
        faults = source.losses(difference, before, shrink)
    return Outcome(difference, faults, source.locale_of, source.absence)


def add_place(side: Side, config: Config, option: str, place: str) -> list[Tree]:
    """Add the sitemaps at a place to a side, and return the trees that they stand for."""
    if not place:
        remedy = f"Give a folder, a sitemap file, a URL, or `{DEPLOYED}` for the site's own hosts."
        raise Refusal(Fault(option, "is missing", remedy))
    url = exact_url(place) or ""
    own = [tree for tree in config.trees if place == DEPLOYED or url.rstrip("/") == tree.base_url]
    for tree in own if config.sitemap else ():
        side.add_host(tree.url(""), [tree.url(config.sitemap.index_name if config.sitemap else "")])
    if not own:
        side.add(place)
    return own or [t for t in config.trees if url.startswith(f"{t.origin}/")] or list(config.trees)


@contextmanager
def two_sides(options: Options, skipped: tuple[str, ...] = ()) -> Iterator[tuple[Side, Side]]:
    with closing(Servers(options)) as servers, TemporaryDirectory() as scratch:
        yield Side(servers, scratch, skipped), Side(servers, scratch, skipped)
