"""Fetches a sample of listed pages, and checks them against their sitemap entries."""

import re
from collections.abc import Iterator
from email.message import Message
from functools import partial
from itertools import groupby
from typing import Any

from pagedeck_tasks.base.urls import normalize_url, origin_in, resolve
from pagedeck_tasks.base.workers import progress
from pagedeck_tasks.check.links import Catalog
from pagedeck_tasks.check.pages import PageChecks
from pagedeck_tasks.network.bodies import unpack
from pagedeck_tasks.network.server import Answer, Servers
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.directives import read_directives
from pagedeck_tasks.protocol.kinds import Kind, UnreadableFile
from pagedeck_tasks.sources.html.tags import (
    PageTags,
    ReadOptions,
    as_served,
    read_tags,
    refresh_target,
)

# The tags that we check are near the start of a page, so no more than this is read.
_READ_BYTES = 2 * limits.MIB
_FEED = re.compile("rss|atom|json", re.IGNORECASE)


def sample_pages(servers: Servers, origins: list[str], catalog: Catalog) -> dict[str, Any]:
    """Check pages that are spread evenly over all files, and return the counts and rates."""
    listed = catalog.listed if servers.options.pages != 0 else ()
    urls = [url for url in listed if origin_in(url) in origins]
    wanted = len(urls) if servers.options.pages is None else min(servers.options.pages, len(urls))
    chosen = (urls[at * len(urls) // wanted] for at in range(wanted))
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
