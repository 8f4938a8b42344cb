"""An audit can fetch listed pages, and judge them against their entries."""

from functools import partial
from typing import Any

from pagedeck_tasks.base import limits
from pagedeck_tasks.base.directives import noindex_from
from pagedeck_tasks.base.kinds import Kind
from pagedeck_tasks.base.terminal import progress
from pagedeck_tasks.base.urls import resolve
from pagedeck_tasks.judge.entries import Listed
from pagedeck_tasks.judge.findings import Findings
from pagedeck_tasks.judge.pages import judge_page
from pagedeck_tasks.read.options import Options
from pagedeck_tasks.read.parser import GZIP_ERRORS, unpacked
from pagedeck_tasks.read.server import Answer, Server
from pagedeck_tasks.sources.html.tags import (
    PageTags,
    ReadOptions,
    as_served,
    read_tags,
)

# A page says what we ask of it near its start, so no more than this is read.
_READ_BYTES = 2 * limits.MIB


def sample_pages(
    server: Server, options: Options, listed: dict[str, Listed], findings: Findings
) -> dict[str, Any]:
    """Judge pages that are spread evenly over all files, and give the counts and rates."""
    urls = [url for url in listed if url.startswith(f"{options.origin}/")]
    wanted = len(urls) if options.pages is None else min(options.pages, len(urls))
    chosen = (urls[at * len(urls) // wanted] for at in range(wanted))
    fetched = errors = redirects = 0
    with progress("Fetching pages", wanted, "page") as advance:
        for answer in server.get_all(chosen, _READ_BYTES, follow=False):
            file, links = listed[answer.url]
            fetched += 1
            with answer.body:
                if answer.redirected_to:
                    redirects += 1
                    findings.add(Kind.REDIRECT, file, answer.url, f"to {answer.redirected_to}")
                elif answer.problem or (tags := _page_tags(answer)) is None:
                    errors += 1
                    kind = Kind.NO_PAGE if answer.status in (404, 410) else Kind.UNREADABLE
                    findings.add(kind, file, answer.url, answer.problem or "broken gzip")
                else:
                    base = resolve(tags.base, answer.url) or answer.url
                    judge_page(findings, file, answer.url, links, tags, partial(resolve, page=base))
            advance(1)
    return {
        "wanted": wanted,
        "fetched": fetched,
        "errorRate": errors / fetched if fetched else None,
        "redirectRate": redirects / fetched if fetched else None,
    }


def _page_tags(answer: Answer) -> PageTags | None:
    """Read a page's tags and its headers together."""
    tags, kind = PageTags(), answer.headers.get("Content-Type", "text/html")
    if "html" in kind.lower():
        try:
            data = unpacked(answer.body)[-1].read(_READ_BYTES)
        except GZIP_ERRORS:
            return None
        tags = as_served(read_tags(_in_utf8(data, answer.charset), ReadOptions()))
    times = [tags.noindex_from, *map(noindex_from, answer.headers.get_list("X-Robots-Tag"))]
    # Of a tag and a header that disagree, the one that leads away is the finding.
    in_header = answer.canonical and resolve(answer.canonical, answer.url)
    canonical = in_header if in_header and in_header != answer.url else tags.canonical
    return tags._replace(noindex_from=min(filter(None, times), default=""), canonical=canonical)


def _in_utf8(data: bytes, charset: str | None) -> bytes:
    """A charset in the header outranks the page's own, and so does the BOM that is put in front."""
    try:
        return data.decode(charset, "replace").encode("utf-8-sig") if charset else data
    except LookupError:
        return data
