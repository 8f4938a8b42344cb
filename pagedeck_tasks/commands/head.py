"""`doit head` manages some tags in each built page, between two marker comments."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator

from pagedeck_tasks.base import limits
from pagedeck_tasks.base.faults import BadValue, Fault, Refusal, refusing
from pagedeck_tasks.base.files import read_limited, write_file
from pagedeck_tasks.base.state import State
from pagedeck_tasks.base.terminal import progress
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.model.links import Links
from pagedeck_tasks.model.listing import faults_of
from pagedeck_tasks.model.lookup import Lookup
from pagedeck_tasks.model.losses import Shrink
from pagedeck_tasks.model.pages import Omit
from pagedeck_tasks.publish.guard import refuse_losses
from pagedeck_tasks.publish.ownership import listed_by_others
from pagedeck_tasks.sources.html.markup import split
from pagedeck_tasks.sources.html.site import HtmlFile, HtmlSite
from pagedeck_tasks.sources.html.tags import has_managed_head
from pagedeck_tasks.sources.project import Project

_NONE = Links(None, [])
_BINARY = re.compile(r"[\0-\x08\x0e-\x1a]")


def keep_heads(project: Project, shrink: Shrink) -> int:
    """Bring every page's managed tags up to date, and return the number of pages that changed."""
    config, html = project.config, project.html
    lookup = Lookup(config, project.read(declared=False))
    # While a locale has faults its pages are in doubt, and right tags might be taken out.
    if faults := faults_of(lookup.listings):
        raise Refusal(*faults)
    refuse_losses(project, lookup.listings, shrink)
    for walk in html.walks.values():
        for path in walk.temporaries:
            with refusing("removed", os.path.relpath(path, config.root)):
                os.unlink(path)
    theirs = {html.site.locate(url) for url in listed_by_others(config, project.state)}
    wanted = _wanted_tags(lookup, html.site, theirs)
    _write_tags(config, wanted)
    return len(wanted)


def remove_tags(config: Config, state: State) -> list[str]:
    """Take the managed tags out, unless the state is read-only, and say where."""
    site = Project(config, state).html.site
    theirs = {site.locate(url) for url in listed_by_others(config, state)}
    managed = (each for each in site.files if each.tags.managed != "" and each not in theirs)
    files = [each.file for each in managed if not _is_linked(site, each)]
    if not state.read_only:
        _write_tags(config, dict.fromkeys(files, ""))
    return [f"the tags in {file}" for file in files]


def _wanted_tags(lookup: Lookup, site: HtmlSite, theirs: set[HtmlFile | None]) -> dict[str, str]:
    """Return the files whose managed tags are not right, each with the tags that it should have."""
    links = dict(_links_by_file(lookup, site))
    sharing: dict[object, list[HtmlFile]] = defaultdict(list)
    for built in (
        each for each in site.files if each.omit is not Omit.ALIAS and not each.is_document
    ):
        sharing[_identity(lookup.config, built.file)].append(built)
    wanted = {}
    for files in sharing.values():
        # A file that symlinks lead to has several URLs, so it gets the tags that hold for all.
        common = _common([links.get(built, _NONE) for built in files])
        for built in files:
            tags = _lacking(built, common).html()
            is_ours = bool(tags) or built not in theirs
            if is_ours and tags != built.tags.managed and not _is_linked(site, built):
                wanted[built.file] = tags
    return wanted


def _identity(config: Config, file: str) -> object:
    """Tell files apart as `realpath` would, without its look at every folder on the way."""
    path = config.at(file)
    folder, name = os.path.split(os.path.realpath(path) if os.path.islink(path) else path)
    with refusing("read", file):
        status = os.stat(folder)
    return status.st_dev, status.st_ino, name


def _is_linked(site: HtmlSite, built: HtmlFile) -> bool:
    return built.file.startswith(site.aliases) or os.path.islink(site.config.at(built.file))


def _write_tags(config: Config, wanted: dict[str, str]) -> None:
    """Write the pages that can be edited safely, and then refuse the others."""
    faults = []
    with progress("Writing heads", len(wanted), "page") as advance:
        for file, tags in wanted.items():
            try:
                data = _edited(read_limited(config.root, file, limits.PAGE_BYTES), tags)
            except BadValue as bad:
                faults.append(Fault(file, *bad.args))
                continue
            with refusing("written", file):
                write_file(config.at(file), data, users=True)
            advance(1)
    if faults:
        raise Refusal(*faults)


def _edited(data: bytes, tags: str) -> bytes:
    parts = split(data)
    if _BINARY.search(data[:512].decode(parts.codec, "replace")):
        remedy = "Save it as UTF-8, and compress pages only after `doit head`."
        raise BadValue("is compressed, or is UTF-16 without a BOM, and is left as it is", remedy)
    if tags and not has_managed_head(parts.joined(tags)):
        remedy = "Look for a script or comment that is not closed, or add the tags in the template."
        raise BadValue("has a head in which no safe place for the tags was found", remedy)
    return parts.joined(tags)


def _links_by_file(lookup: Lookup, site: HtmlSite) -> Iterator[tuple[HtmlFile, Links]]:
    for code, listing in lookup.listings.items():
        locale = lookup.config.locales[code]
        for path in (*listing.omissions, *listing.paths.values()):
            if (built := site.locate(locale.url(path))) and (links := lookup.links(code, path)):
                yield built, links


def _common(all_links: list[Links]) -> Links:
    first = all_links[0]
    return Links(
        first.canonical if all(each.canonical == first.canonical for each in all_links) else None,
        first.alternates if all(each.alternates == first.alternates for each in all_links) else [],
        all(each.noindex for each in all_links),
    )


def _lacking(built: HtmlFile, links: Links) -> Links:
    tags = built.tags
    present = {tag.lower() for tag, _ in tags.alternates}
    return Links(
        None if tags.canonical else links.canonical,
        [(tag, url) for tag, url in links.alternates if tag.lower() not in present],
        links.noindex and not tags.noindex,
    )
