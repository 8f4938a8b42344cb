"""`diff` compares two sets of sitemaps. Under doit, the new one is the built trees."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from tempfile import TemporaryDirectory

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError
from pagedeck_tasks.base.urls import exact_url, origin_in
from pagedeck_tasks.base.workers import gc_disabled
from pagedeck_tasks.commands.diff_output import Outcome, Removal
from pagedeck_tasks.commands.notify import expect_changes
from pagedeck_tasks.config.model import DEPLOYED, Config, Shrink, Tree
from pagedeck_tasks.network.options import Options
from pagedeck_tasks.network.server import Servers
from pagedeck_tasks.read.discovery import RemoteDiscovery, built_files, names_a_file
from pagedeck_tasks.site import Site
from pagedeck_tasks.state.delta import compare
from pagedeck_tasks.state.deployment import place_of
from pagedeck_tasks.state.files import in_site
from pagedeck_tasks.state.guard import guard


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
        difference = compare(old.state, new.state)
    unread = list(dict.fromkeys(old.state.unread + new.state.unread))
    return Outcome(None if unread else difference, unread, lambda _, name: name)


@gc_disabled()
def diff_site(site: Site, place: str, options: Options, shrink: Shrink) -> Outcome:
    config, code_of = site.config, site.sources.locales.code_of
    if not config.has_sitemap:
        remedy = "To compare any two sets, use `pagedeck-tasks diff OLD NEW`."
        raise InputError(Diagnostic(config.file, "has no [build.sitemap]", remedy))
    with discoveries(options, config.sitemap.external) as discovery:
        old = discovery()
        new = built_files(config, add_place(old, config, "--against", place))
        delta = compare(old.state, new, site.sources.successor)
        if unread := list(dict.fromkeys(old.state.unread + new.unread)):
            return Outcome(None, unread, code_of)
    if place == DEPLOYED and not config.history:
        expect_changes(site.store, delta)
    faults = []
    # Without any loss, the pages need not be read.
    if any(locale.fallbacks for locale in config.locales.values()) or delta.has_losses():
        pages = in_site(site.build, delta)
        faults = guard(site.build, [(pages, config.locales)], shrink, "diff")
        for url, target in list(delta.moved.items()):
            # A page only seems to have moved if a fallback copy has taken its place.
            was, now = pages.old.get(url), pages.new.get(target)
            if was and now and now.is_fallback and not was.is_fallback:
                delta.undo_move(url)
    return Outcome(delta, faults, code_of, partial(_absence, site))


def add_place(discovery: RemoteDiscovery, config: Config, option: str, place: str) -> list[Tree]:
    """Add the sitemaps at a place, and return the trees that they stand for."""
    if not place:
        remedy = f"Give a folder, a sitemap file, a URL, or `{DEPLOYED}` for the site's own hosts."
        raise InputError(Diagnostic(option, "is missing", remedy))
    url = (exact_url(place) or "").rstrip("/")
    own = {t: t.base_url for t in config.trees if place == DEPLOYED or url == t.base_url}
    if place == DEPLOYED and "://" in (config.history or ""):
        own = {tree: place_of(config, tree) for tree in own}
    elif url and not (own or names_a_file(url) or any(t.holds(url) for t in config.trees)):
        # The site at another address stands for this one, as production does for a preview.
        own = {t: url for t in config.trees if t.folder == config.out_dir or len(config.trees) == 1}
    for tree, base_url in own.items():
        index = f"{base_url}/{config.sitemap.index_name}"
        if base_url == tree.base_url:
            discovery.add_host(base_url, index)
        else:
            discovery.add_copy(base_url, index, tree.base_url)
    if not own:
        discovery.add(place)
    return [*own] or [t for t in config.trees if url.startswith(f"{t.origin}/")] or [*config.trees]


@contextmanager
def discoveries(
    options: Options, skipped: tuple[str, ...] = ()
) -> Iterator[Callable[[], RemoteDiscovery]]:
    """Yield a factory. What its discoveries download is kept until the block ends."""
    with closing(Servers(options)) as servers, TemporaryDirectory() as scratch:
        yield partial(RemoteDiscovery, servers, scratch, skipped)


def _absence(site: Site, url: str) -> Removal:
    page = site.page_at(url)
    why = "the source no longer has it" if page else "it is in no locale now"
    if page and page.omission and page.has_source:
        why = f"it is {page.omission}"
    return Removal(why, site.redirect(url))
