"""Implements `doit head`, which writes tags into each built page between two marker comments."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from pagedeck_tasks.base.diagnostics import InputError, InvalidValue, os_errors
from pagedeck_tasks.base.files import read_limited, write_user_files
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.workers import Advance, gc_disabled, progress
from pagedeck_tasks.config.model import Config, Shrink
from pagedeck_tasks.pages.listing import Lookup
from pagedeck_tasks.pages.model import Links, Omit
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.publish.ownership import listed_by_others
from pagedeck_tasks.site import Site
from pagedeck_tasks.sources.html.files import HtmlFile, HtmlFiles
from pagedeck_tasks.sources.html.markup import split
from pagedeck_tasks.sources.html.tags import has_managed_head
from pagedeck_tasks.survey.last_state import refuse_losses

_NO_LINKS = Links(None, [])
_BINARY = re.compile(r"[\0-\x08\x0e-\x1a]")


@gc_disabled()
def update_heads(site: Site, shrink: Shrink | None) -> int:
    """Bring every page's managed tags up to date, and return the number of pages that changed.

    The guard applies unless `shrink` is None.
    """
    config = site.config
    # While a locale has faults its pages are unreliable, and correct tags might be removed.
    if faults := [fault for own in site.undated.listings.values() for fault in own.faults]:
        raise InputError.of(*faults)
    if shrink is not None:
        refuse_losses(site, shrink)
    for walk in site.sources.html.walks.values():
        for path in walk.temporaries:
            with os_errors("removed", os.path.relpath(path, config.root)):
                os.unlink(path)
    wanted = _changes(site, _wanted_tags(site))
    _write_tags(config, wanted)
    return len(wanted)


def remove_tags(config: Config, store: Store) -> list[str]:
    """Remove the managed tags, unless the store is read-only, and return where they were."""
    site = Site(config, store)
    wanted = _changes(site, ((built, "") for built in site.html.files))
    if not store.read_only:
        _write_tags(config, wanted)
    return [f"the tags in {file}" for file in wanted]


def _changes(site: Site, wanted: Iterable[tuple[HtmlFile, str]]) -> dict[str, str]:
    """Return the files that have other tags, except symlinks and other sites' pages."""
    html, walks = site.html, site.sources.html.walks
    symlinks = {tree.file(name) for tree, walk in walks.items() for name in walk.symlinks}
    theirs = {html.locate(url) for url in listed_by_others(site.config, site.store)}
    return {
        built.file: tags
        for built, tags in wanted
        if tags != built.tags.managed and (tags or built not in theirs)
        if built.file not in symlinks and not built.file.startswith(html.aliases)
    }


def _wanted_tags(site: Site) -> Iterator[tuple[HtmlFile, str]]:
    """Yield each page with the managed tags that it should have."""
    links, walks = dict(_links_by_file(site.undated, site.html)), site.sources.html.walks
    may_share = len(walks) > 1 or any(walk.symlinks for walk in walks.values())
    sharing: dict[object, list[HtmlFile]] = defaultdict(list)
    for built in site.html.files:
        if built.omit is not Omit.ALIAS and not built.is_document:
            sharing[_identity(site.config, built.file) if may_share else built].append(built)
    for files in sharing.values():
        # A file that symlinks lead to has several URLs, so it gets the tags that hold for all.
        common = _common([links.get(built, _NO_LINKS) for built in files])
        yield from ((built, _missing_tags(built, common).html()) for built in files)


def _identity(config: Config, file: str) -> object:
    """Identify a file as `realpath` would, without examining every folder in its path."""
    path = config.at(file)
    folder, name = os.path.split(os.path.realpath(path) if os.path.islink(path) else path)
    with os_errors("read", file):
        status = os.stat(folder)
    return status.st_dev, status.st_ino, name


def _write_tags(config: Config, wanted: dict[str, str]) -> None:
    """Write the pages that can be edited safely, and then refuse the others."""
    faults = []

    def edited(advance: Advance) -> Iterator[tuple[str, bytes]]:
        for file, tags in wanted.items():
            try:
                yield file, _edited(read_limited(config.root, file, limits.PAGE_BYTES), tags)
            except InvalidValue as bad:
                faults.append(bad.at(file))
            advance(1)

    with progress("Writing heads", len(wanted), "page") as advance:
        write_user_files(config.root, edited(advance))
    if faults:
        raise InputError.of(*faults)


def _edited(data: bytes, tags: str) -> bytes:
    parts = split(data)
    if _BINARY.search(data[:512].decode(parts.codec, "replace")):
        remedy = "Save it as UTF-8, and compress pages only after `doit head`."
        raise InvalidValue(
            "is compressed, or is UTF-16 without a BOM, and is left as it is", remedy
        )
    edited = parts.joined(tags)
    if tags and not has_managed_head(edited):
        remedy = "Look for a script or comment that is not closed, or add the tags in the template."
        raise InvalidValue("has a head in which no safe place for the tags was found", remedy)
    return edited


def _links_by_file(lookup: Lookup, html: HtmlFiles) -> Iterator[tuple[HtmlFile, Links]]:
    for code, listing in lookup.listings.items():
        locale = lookup.config.locales[code]
        for path in (*listing.omissions, *listing.paths.values()):
            if (built := html.locate(locale.url(path))) and (links := lookup.links(code, path)):
                yield built, links


def _common(all_links: list[Links]) -> Links:
    first = all_links[0]
    return Links(
        first.canonical if all(each.canonical == first.canonical for each in all_links) else None,
        first.alternates if all(each.alternates == first.alternates for each in all_links) else [],
        all(each.noindex for each in all_links),
    )


def _missing_tags(built: HtmlFile, links: Links) -> Links:
    tags = built.tags
    present = {tag.lower() for tag, _ in tags.alternates}
    return Links(
        None if tags.canonical else links.canonical,
        [(tag, url) for tag, url in links.alternates if tag.lower() not in present],
        links.noindex and not tags.noindex,
    )
