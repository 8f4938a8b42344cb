"""`diff` loads two inventories and compares them. Under doit, the new one is the built trees."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from tempfile import TemporaryDirectory

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError
from pagedeck_tasks.base.urls import exact_url, origin_in
from pagedeck_tasks.base.workers import gc_disabled
from pagedeck_tasks.commands.diff.output import Absence, Outcome
from pagedeck_tasks.commands.outbox import Outbox
from pagedeck_tasks.config.model import DEPLOYED, Config, Tree
from pagedeck_tasks.inventory.compare import compare
from pagedeck_tasks.inventory.files import FileInventory
from pagedeck_tasks.inventory.guard import Shrink, guard
from pagedeck_tasks.inventory.losses import Losses
from pagedeck_tasks.network.options import Options
from pagedeck_tasks.network.server import Servers
from pagedeck_tasks.read.discovery import Discovery, RemoteDiscovery
from pagedeck_tasks.site import Site


@gc_disabled()
def diff_places(old_place: str, new_place: str, options: Options) -> Outcome:
    origins = {origin_in(url) for url in map(exact_url, (old_place, new_place)) if url}
    if options.headers and len(origins) > 1 and not options.via:
        remedy = "Give one of the two as a folder."
        raise InputError(Diagnostic("--header", "would go to two hosts", remedy))
    with discoveries(options) as discovery:
        old, new = discovery(), discovery()
        old.add(old_place)
        new.add(new_place)
        difference = compare(old.inventory, new.inventory)
    unread = list(dict.fromkeys(old.inventory.unread + new.inventory.unread))
    return Outcome(None if unread else difference, unread, lambda _, name: name)


@gc_disabled()
def diff_site(site: Site, place: str, options: Options, shrink: Shrink) -> Outcome:
    config = site.config
    if config.sitemap is None:
        remedy = "To compare any two sets, use `pagedeck-tasks diff OLD NEW`."
        raise InputError(Diagnostic(config.file, "has no [build.sitemap]", remedy))
    with discoveries(options, config.sitemap.external) as discovery:
        old = discovery()
        new = built_files(config, add_place(old, config, "--against", place))
        difference = compare(old.inventory, new, site.redirect)
        if unread := list(dict.fromkeys(old.inventory.unread + new.unread)):
            return Outcome(None, unread, site.locales.code_of)
        if place == DEPLOYED:
            Outbox(site.store).add(difference)
    faults = []
    # Without any loss, the pages need not be read.
    if any(locale.fallbacks for locale in config.locales.values()) or difference.has_losses():
        faults = guard(site, dict.fromkeys(config.locales, difference), shrink, "diff")
        for url in Losses(site, difference, shrink).replaced_by_fallbacks():
            difference.undo_move(url)
    return Outcome(difference, faults, site.locales.code_of, partial(_absence, site))


def built_files(config: Config, trees: list[Tree]) -> FileInventory:
    assert config.sitemap, "there are no files without [build.sitemap]"
    discovery = Discovery(config.sitemap.external)
    for tree in trees:
        index = os.path.relpath(config.at(tree.file(config.sitemap.index_name)))
        discovery.add_file(index, tree.folder)
    return discovery.inventory


def add_place(discovery: RemoteDiscovery, config: Config, option: str, place: str) -> list[Tree]:
    """Add the sitemaps at a place, and return the trees that they stand for."""
    if not place:
        remedy = f"Give a folder, a sitemap file, a URL, or `{DEPLOYED}` for the site's own hosts."
        raise InputError(Diagnostic(option, "is missing", remedy))
    url = exact_url(place) or ""
    own = [tree for tree in config.trees if place == DEPLOYED or url.rstrip("/") == tree.base_url]
    for tree in own:
        discovery.add_host(
            tree.base_url, tree.url(config.sitemap.index_name) if config.sitemap else ""
        )
    if not own:
        discovery.add(place)
    return own or [t for t in config.trees if url.startswith(f"{t.origin}/")] or list(config.trees)


@contextmanager
def discoveries(
    options: Options, skipped: tuple[str, ...] = ()
) -> Iterator[Callable[[], RemoteDiscovery]]:
    """Yield a factory. What its discoveries download is kept until the block ends."""
    with closing(Servers(options)) as servers, TemporaryDirectory() as scratch:
        yield partial(RemoteDiscovery, servers, scratch, skipped)


def _absence(site: Site, url: str) -> Absence:
    page = site.page_at(url)
    why = "the source no longer has it" if page else "it is in no locale now"
    if page and page.omission and page.has_source:
        why = f"it is {page.omission}"
    return Absence(why, site.redirect(url))
