"""Keeping each built page's block of tags."""

import os
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import defaultdict
from collections.abc import Iterator

from pagedeck_tasks import limits
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.faults import Refusal, refusing
from pagedeck_tasks.pages.links import Links
from pagedeck_tasks.pages.listing import faults_of
from pagedeck_tasks.pages.lookup import Pages
from pagedeck_tasks.project import Project
from pagedeck_tasks.sources.html.judge import ALIAS, Built, BuiltSite
from pagedeck_tasks.sources.html.markup import with_block
from pagedeck_tasks.sources.html.source import HtmlSource
from pagedeck_tasks.store.atomic import read_limited, write_file
from pagedeck_tasks.store.state import State
from pagedeck_tasks.terminal import progress

_NONE = Links(None, [])


def keep_heads(project: Project) -> int:
    """Bring every page's block up to date, and give the number of pages that changed."""
    config, html = project.config, project.html
    pages = Pages(config, project.source.read(declared=False))
    # With a locale's rows in doubt, right tags might be taken out.
    if faults := faults_of(pages.listings):
        raise Refusal(*faults)
    for walk in html.walks.values():
        for path in walk.temporaries:
            with refusing("removed", os.path.relpath(path, config.root)):
                os.unlink(path)
    blocks = _wanted_blocks(pages, html.site)
    _write_blocks(config, blocks)
    return len(blocks)


def remove_blocks(config: Config, state: State) -> list[str]:
    """Take every block out, unless the state is read-only, and name the files."""
    site = HtmlSource(config, state).site
    files = [each.file for each in site.files if each.facts.block and not _is_linked(site, each)]
    if not state.read_only:
        _write_blocks(config, dict.fromkeys(files, ""))
    return files


def _wanted_blocks(pages: Pages, site: BuiltSite) -> dict[str, str]:
    """The files whose block is not right, each with the tags that it should hold."""
    links = dict(_links_by_file(pages, site))
    sharing: dict[str, list[Built]] = defaultdict(list)
    for built in (each for each in site.files if each.reason != ALIAS):
        sharing[os.path.realpath(pages.config.at(built.file))].append(built)
    blocks = {}
    for files in sharing.values():
        # A file that links lead to is served at several URLs, so it can say only what all would.
        common = _common([links.get(built, _NONE) for built in files])
        for built in files:
            tags = _lacking(built, common).html()
            if tags != built.facts.block and not _is_linked(site, built):
                blocks[built.file] = tags
    return blocks


def _is_linked(site: BuiltSite, built: Built) -> bool:
    return built.file.startswith(site.aliases) or os.path.islink(site.config.at(built.file))


def _write_blocks(config: Config, blocks: dict[str, str]) -> None:
    with progress("Writing heads", len(blocks), "page") as advance:
        for file, tags in blocks.items():
            data = read_limited(config.root, file, limits.PAGE_BYTES)
            # The block is ASCII, and these codecs give back every other byte as it came.
            codec = {BOM_UTF16_LE: "utf-16-le", BOM_UTF16_BE: "utf-16-be"}.get(data[:2], "latin-1")
            whole = len(data) if codec == "latin-1" else len(data) // 2 * 2
            text = with_block(data[:whole].decode(codec, "surrogatepass"), tags)
            with refusing("written", file):
                mode = os.stat(config.at(file)).st_mode & 0o777
                write_file(
                    config.at(file), text.encode(codec, "surrogatepass") + data[whole:], mode
                )
            advance(1)


def _links_by_file(pages: Pages, site: BuiltSite) -> Iterator[tuple[Built, Links]]:
    for code, listing in pages.listings.items():
        root = pages.config.locales[code].root
        for path in (*listing.left_out, *listing.paths.values()):
            if (built := site.locate(root + path)) and (links := pages.links(code, path)):
                yield built, links


def _common(all_links: list[Links]) -> Links:
    first = all_links[0]
    return Links(
        first.canonical if all(each.canonical == first.canonical for each in all_links) else None,
        first.alternates if all(each.alternates == first.alternates for each in all_links) else [],
        all(each.noindex for each in all_links),
    )


def _lacking(built: Built, links: Links) -> Links:
    facts = built.facts
    present = {tag.lower() for tag, _ in facts.alternates}
    return Links(
        None if facts.canonical else links.canonical,
        [(tag, url) for tag, url in links.alternates if tag.lower() not in present],
        links.noindex and not facts.noindex,
    )
