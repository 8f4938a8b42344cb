"""Implements `doit head`, which writes tags into each built page between two marker comments."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator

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
def update_heads(site: Site, shrink: Shrink) -> int:
    """Bring every page's managed tags up to date, and return the number of pages that changed."""
    config = site.config
    # While a locale has faults its pages are unreliable, and correct tags might be removed.
    if faults := [fault for own in site.undated.listings.values() for fault in own.faults]:
        raise InputError(*faults)
    refuse_losses(site, shrink)
    for walk in site.sources.html.walks.values():
        for path in walk.temporaries:
            with os_errors("removed", os.path.relpath(path, config.root)):
                os.unlink(path)
    theirs = {site.html.locate(url) for url in listed_by_others(config, site.store)}
    wanted = _wanted_tags(site, theirs)
    _write_tags(config, wanted)
    return len(wanted)


def remove_tags(config: Config, store: Store) -> list[str]:
    """Remove the managed tags, unless the store is read-only, and return where they were."""
    site = Site(config, store)
    html, symlinks = site.html, _symlinks(site)
    theirs = {html.locate(url) for url in listed_by_others(config, store)}
    managed = (each for each in html.files if each.tags.managed != "" and each not in theirs)
    files = [each.file for each in managed if not _is_linked(html, symlinks, each)]
    if not store.read_only:
        _write_tags(config, dict.fromkeys(files, ""))
    return [f"the tags in {file}" for file in files]


def _wanted_tags(site: Site, theirs: set[HtmlFile | None]) -> dict[str, str]:
    """Return the files whose managed tags are not right, each with the tags that it should have."""
    html, symlinks = site.html, _symlinks(site)
    links = dict(_links_by_file(site.undated, html))
    may_share = bool(symlinks) or len(site.config.trees) > 1
    sharing: dict[object, list[HtmlFile]] = defaultdict(list)
    for built in html.files:
        if built.omit is not Omit.ALIAS and not built.is_document:
            sharing[_identity(site.config, built.file) if may_share else built].append(built)
    wanted = {}
    for files in sharing.values():
        # A file that symlinks lead to has several URLs, so it gets the tags that hold for all.
        common = _common([links.get(built, _NO_LINKS) for built in files])
        for built in files:
            tags = _missing_tags(built, common).html()
            is_ours = bool(tags) or built not in theirs
            if is_ours and tags != built.tags.managed and not _is_linked(html, symlinks, built):
                wanted[built.file] = tags
    return wanted


def _identity(config: Config, file: str) -> object:
    """Identify a file as `realpath` would, without examining every folder in its path."""
    path = config.at(file)
    folder, name = os.path.split(os.path.realpath(path) if os.path.islink(path) else path)
    with os_errors("read", file):
        status = os.stat(folder)
    return status.st_dev, status.st_ino, name


def _symlinks(site: Site) -> set[str]:
    walks = site.sources.html.walks
    return {tree.file(name) for tree, walk in walks.items() for name in walk.symlinks}


def _is_linked(html: HtmlFiles, symlinks: set[str], built: HtmlFile) -> bool:
    return built.file in symlinks or built.file.startswith(html.aliases)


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
        raise InputError(*faults)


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
    if len(all_links) == 1:
        return first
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
