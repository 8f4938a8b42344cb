"""Fetches a sample of the listed pages, and of the addresses that have recently gone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from email.message import Message
from functools import partial
from itertools import groupby
from typing import Any

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, InvalidValue
from pagedeck_tasks.base.urls import normalize_url, origin_in, resolve
from pagedeck_tasks.base.workers import progress
from pagedeck_tasks.check.links import Catalog
from pagedeck_tasks.check.pages import PageChecks
from pagedeck_tasks.config.model import history_beside
from pagedeck_tasks.network.bodies import unpack
from pagedeck_tasks.network.server import Answer, Server, Servers
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import Kind, UnreadableFile
from pagedeck_tasks.protocol.robots import read_directives
from pagedeck_tasks.site import Site
from pagedeck_tasks.sources.html.tags import (
    PageTags,
    ReadOptions,
    as_served,
    read_tags,
    refresh_target,
)
from pagedeck_tasks.state.history import REMOVED, read_main, read_part

# The tags that we check are near the start of a page, so no more than this is read.
_READ_BYTES = 2 * limits.MIB
_ANY_DATE = "9999"
_FEED = re.compile("rss|atom|json", re.IGNORECASE)


def sample_pages(servers: Servers, origins: list[str], catalog: Catalog) -> dict[str, Any]:
    """Check pages that are spread evenly over all files, and return the counts and rates."""
    listed = catalog.listed if servers.options.pages != 0 else ()
    urls = [url for url in listed if origin_in(url) in origins]
    wanted = len(chosen := _spread(urls, servers.options.pages))
    outcomes = []
    with progress("Fetching pages", wanted, "page") as advance:
        for origin, own in groupby(chosen, origin_in):
            for answer in servers[origin].get_all(own, _READ_BYTES, follow=False):
                with answer.body:
                    outcomes.append(_check_page(answer, catalog))
                advance(1)
    return {
        "wanted": wanted,
        "fetched": len(outcomes),
        "errorRate": outcomes.count("error") / len(outcomes) if outcomes else None,
        "redirectRate": outcomes.count("redirect") / len(outcomes) if outcomes else None,
    }


def sample_old_addresses(
    server: Server, index: str, site: Site | None, catalog: Catalog, most: int | None
) -> int:
    """Ask for the addresses that the history beside an index shows as gone, and count them."""
    findings, file, asked = catalog.findings, history_beside(index), 0
    try:
        gone = _old_addresses(server, index)
    except (UnreadableFile, InvalidValue) as error:
        # Without a config, it is not known that there should be a history.
        if site:
            fault = error.finding if isinstance(error, UnreadableFile) else error.fault
            findings.add(Kind.UNREADABLE, file, detail=fault.problem)
        return 0
    urls = _spread(sorted(gone.keys() - catalog.listed.keys()), most)
    for answer in server.get_all(urls, _READ_BYTES, follow=False):
        url, asked = answer.url, asked + 1
        with answer.body:
            if answer.status == 200 and not answer.problem:
                if _is_indexable(answer):
                    findings.add_grouped(Diagnostic(file, "", "", Kind.STILL_SERVED, url), "")
            # S3 answers 403 for a missing file.
            elif answer.status in (403, 404, 410):
                if target := _intended_target(site, url) or gone[url]:
                    problem = f"it gives {answer.problem}, and should lead to {target}"
                    findings.add_grouped(
                        Diagnostic(file, problem, "", Kind.NOT_REDIRECTED, url), ""
                    )
            elif not answer.redirected_to:
                findings.add(Kind.UNREADABLE, file, url, answer.problem)
    return asked


def _old_addresses(server: Server, index: str) -> dict[str, str]:
    """Map each URL that has gone to the new one of its page, if the page has kept its key."""

    def read(url: str) -> bytes:
        for opener in server.open_all([url]):
            with opener() as body:
                return unpack(body.stream, limits.FILE_BYTES)[-1]
        raise UnreadableFile(Kind.UNREADABLE, "the budget ran out")

    main, base_url, found = read_main(read(history_beside(index))), index.rpartition("/")[0], {}
    recent = {number for number, _ in main.changes}
    for part in (part for part in main.parts if part.change in recent):
        columns = read_part(read(history_beside(index, part.digest)), part.digest, _ANY_DATE)
        changed = [row for row in columns.rows() if row[-1] in recent]
        now = {(row[0], row[1]): base_url + row[2] for row in changed if row[5] != REMOVED}
        for key, code, address, _, _, flags, _ in changed:
            if flags == REMOVED:
                found[base_url + address] = now.get((key, code), "")
    return found


def _intended_target(site: Site | None, url: str) -> str | None:
    # A source that cannot be read has its own finding.
    with suppress(InputError):
        return site.redirect(url) if site else None
    return None


def _is_indexable(answer: Answer) -> bool:
    if (tags := _page_tags(answer)) is None or tags.noindex or tags.refresh:
        return False
    base = resolve(tags.base, answer.url) or answer.url
    return not tags.canonical or resolve(tags.canonical, base) == normalize_url(answer.url)


def _spread(urls: list[str], most: int | None) -> list[str]:
    number = len(urls) if most is None else min(most, len(urls))
    return [urls[at * len(urls) // number] for at in range(number)]


def _check_page(answer: Answer, catalog: Catalog) -> str:
    findings, (file, links) = catalog.findings, catalog.listed[answer.url]
    if answer.redirected_to:
        findings.add(Kind.REDIRECT, file, answer.url, f"to {answer.redirected_to}")
        return "redirect"
    if answer.problem or (tags := _page_tags(answer)) is None:
        kind = Kind.NO_PAGE if answer.status in (404, 410) else Kind.UNREADABLE
        findings.add(kind, file, answer.url, answer.problem or "broken gzip")
        return "error"
    base = resolve(tags.base, answer.url) or answer.url
    PageChecks(findings).check_page(
        file, answer.url, lambda: links, tags, partial(resolve, page=base)
    )
    return "page"


def _page_tags(answer: Answer) -> PageTags | None:
    """Read a page's tags and headers together. If they disagree, the worse one is reported."""
    tags, headers = PageTags(), answer.headers
    if "html" in headers.get("Content-Type", "text/html").lower():
        try:
            data = unpack(answer.body, _READ_BYTES)[-1]
        except UnreadableFile:
            return None
        tags = as_served(read_tags(_in_utf8(data, answer.charset), ReadOptions()))
    directives = map(read_directives, headers.get_list("X-Robots-Tag"))
    times = [tags.noindex_from, *(each.noindex_from for each in directives)]

    def elsewhere(href: str) -> str | None:
        url = resolve(href, answer.url) if href else None
        return url if url != normalize_url(answer.url) else None

    canonical, hreflangs = None, ""
    for href, relations, tag in _links_in(headers.get("Link", "")):
        if "canonical" in relations and not tag:
            canonical = canonical or elsewhere(href)
        elif "alternate" in relations and tag:
            # A page's `<base>` does not apply to its headers.
            hreflangs += f"{tag}\t{resolve(href, answer.url) or href}\n"
    refresh = elsewhere(refresh_target(headers.get("Refresh", "")))
    return tags._replace(
        noindex_from=min(filter(None, times), default=""),
        canonical=canonical or tags.canonical,
        refresh=refresh or tags.refresh,
        hreflangs=tags.hreflangs + hreflangs,
    )


def _links_in(header: str) -> Iterator[tuple[str, list[str], str]]:
    """Yield each link's URL, relations and hreflang tag.

    httpx's own parser stops at a quoted `=` and splits a URL at `;`, so `email` is used.
    """
    parts = re.split(r"(?:^|,)\s*<([^>]*)>", header)
    for url, parameters in zip(parts[1::2], parts[2::2], strict=True):
        link = Message()
        link["Link"] = f"link{parameters}"
        rel, tag, kind = (str(link.get_param(n, "", "Link")) for n in ("rel", "hreflang", "type"))
        # A link to a feed has a language too, and is not a translation.
        yield url.strip(), rel.lower().split(), "" if _FEED.search(kind) else tag.strip()


def _in_utf8(data: bytes, charset: str | None) -> bytes:
    """Apply the header's charset, adding a BOM so that it overrides the page's own charset."""
    has_bom = data.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"))
    try:
        return (
            data.decode(charset, "replace").encode("utf-8-sig") if charset and not has_bom else data
        )
    except (LookupError, ValueError):
        return data
