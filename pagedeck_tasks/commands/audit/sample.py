"""An audit can fetch listed pages, and judge them against their entries."""

import re
from functools import partial
from itertools import groupby
from typing import Any

from pagedeck_tasks.base import limits
from pagedeck_tasks.base.directives import noindex_from
from pagedeck_tasks.base.kinds import Kind
from pagedeck_tasks.base.terminal import progress
from pagedeck_tasks.base.urls import normalize_url, origin_in, resolve
from pagedeck_tasks.judge.links import Catalog
from pagedeck_tasks.judge.pages import judge_page
from pagedeck_tasks.read.parser import Unreadable, unpack
from pagedeck_tasks.read.server import Answer, Servers
from pagedeck_tasks.sources.html.tags import (
    PageTags,
    ReadOptions,
    as_served,
    read_tags,
    refresh_target,
)

# A page says what we ask of it near its start, so no more than this is read.
_READ_BYTES = 2 * limits.MIB

# These follow RFC 8288, under which a URL may hold `;` and `,`, and a quoted value anything.
_PARAMETER = re.compile(r'\s*;\s*([^\s=;,]+)\s*(?:=\s*(?:"((?:[^"\\]|\\.)*)"|([^;,]*)))?')
_LINK = re.compile(rf"<([^>]*)>((?:{_PARAMETER.pattern})*+)")


def sample_pages(servers: Servers, origins: list[str], catalog: Catalog) -> dict[str, Any]:
    """Judge pages that are spread evenly over all files, and give the counts and rates."""
    listed = catalog.listed if servers.options.pages != 0 else ()
    urls = [url for url in listed if origin_in(url) in origins]
    wanted = len(urls) if servers.options.pages is None else min(servers.options.pages, len(urls))
    chosen = (urls[at * len(urls) // wanted] for at in range(wanted))
    outcomes = []
    with progress("Fetching pages", wanted, "page") as advance:
        for origin, own in groupby(chosen, origin_in):
            for answer in servers[origin].get_all(own, _READ_BYTES, follow=False):
                with answer.body:
                    outcomes.append(_judge(answer, catalog))
                advance(1)
    return {
        "wanted": wanted,
        "fetched": len(outcomes),
        "errorRate": outcomes.count("error") / len(outcomes) if outcomes else None,
        "redirectRate": outcomes.count("redirect") / len(outcomes) if outcomes else None,
    }


def _judge(answer: Answer, catalog: Catalog) -> str:
    findings, (file, links) = catalog.findings, catalog.listed[answer.url]
    if answer.redirected_to:
        findings.add(Kind.REDIRECT, file, answer.url, f"to {answer.redirected_to}")
        return "redirect"
    if answer.problem or (tags := _page_tags(answer)) is None:
        kind = Kind.NO_PAGE if answer.status in (404, 410) else Kind.UNREADABLE
        findings.add(kind, file, answer.url, answer.problem or "broken gzip")
        return "error"
    base = resolve(tags.base, answer.url) or answer.url
    judge_page(findings, file, answer.url, lambda: links, tags, partial(resolve, page=base))
    return "page"


def _page_tags(answer: Answer) -> PageTags | None:
    """Read a page's tags and headers together. Of two that disagree, the worse is the finding."""
    tags, headers = PageTags(), answer.headers
    if "html" in headers.get("Content-Type", "text/html").lower():
        try:
            data = unpack(answer.body, _READ_BYTES)[-1]
        except Unreadable:
            return None
        tags = as_served(read_tags(_in_utf8(data, answer.charset), ReadOptions()))
    times = [tags.noindex_from, *map(noindex_from, headers.get_list("X-Robots-Tag"))]

    def elsewhere(href: str) -> str | None:
        url = resolve(href, answer.url) if href else None
        return url if url != normalize_url(answer.url) else None

    canonical = elsewhere(_canonical_in(headers.get("Link", "")))
    refresh = elsewhere(refresh_target(headers.get("Refresh", "")))
    return tags._replace(
        noindex_from=min(filter(None, times), default=""),
        canonical=canonical or tags.canonical,
        refresh=refresh or tags.refresh,
    )


def _canonical_in(header: str) -> str:
    for link in _LINK.finditer(header):
        values = {
            name.lower(): quoted or bare for name, quoted, bare in _PARAMETER.findall(link[2])
        }
        if "canonical" in values.get("rel", "").lower().split():
            return link[1].strip()
    return ""


def _in_utf8(data: bytes, charset: str | None) -> bytes:
    """A charset in the header outranks the page's own, and so does the BOM that is put in front."""
    has_bom = data.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"))
    try:
        return (
            data.decode(charset, "replace").encode("utf-8-sig") if charset and not has_bom else data
        )
    except (LookupError, ValueError):
        return data
