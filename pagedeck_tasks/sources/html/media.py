"""A page shows its images, and tells of its videos and its article in structured data."""

import re
from collections.abc import Iterator
from html import unescape
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from pagedeck_tasks.sources.html.declared import json_ld, meta_content, own_nodes

_LAZY = ("data-src", "data-lazy-src", "data-original", "data-lazy")
_SRCSETS = ("data-srcset", "data-lazy-srcset", "srcset")
_CANDIDATE = re.compile(r"([^\s,](?:\S*[^\s,])?)(?:\s+(\d+(?:\.\d+)?)[wx])?")
_NO_FILE = re.compile(r"\s*(?:$|#|(?:data|blob|about|javascript):)", re.IGNORECASE)
_VIDEO_NAMES = {
    "title": "name",
    "description": "description",
    "content_loc": "contentUrl",
    "player_loc": "embedUrl",
    "duration": "duration",
    "publication_date": "uploadDate",
    "expiration_date": "expires",
    "family_friendly": "isFamilyFriendly",
}


def shown_images(regions: list[LexborNode]) -> Iterator[str]:
    """A lazy-loading attribute outranks `src`, which then holds a placeholder."""
    for image in (each.attributes for region in regions for each in region.css("img")):
        if image.get("width") in ("0", "1") and image.get("height") in ("0", "1"):
            continue
        hrefs = [image.get(name) or "" for name in (*_LAZY, "src")]
        hrefs += [_widest(srcset) for name in _SRCSETS if (srcset := image.get(name))]
        yield from [href for href in hrefs if not _NO_FILE.match(href)][:1]


def declared_images(page: LexborHTMLParser) -> Iterator[str]:
    named = {n["@id"]: n for n in _all_nodes(page) if isinstance(n.get("@id"), str) and _url_of(n)}
    for node in own_nodes(page):
        for image in _listed(node.get("image")):
            # An image may only refer to a node elsewhere in the graph.
            reference = isinstance(image, dict) and named.get(str(image.get("@id")))
            if not _NO_FILE.match(href := _url_of(image) or _url_of(reference)):
                yield href


def declared_videos(page: LexborHTMLParser) -> Iterator[dict[str, Any]]:
    """Yield each video under the names of a video sitemap."""
    for node in _all_nodes(page):
        if any(str(each).endswith("VideoObject") for each in _listed(node.get("@type"))):
            thumbnails = _listed(node.get("thumbnailUrl") or node.get("thumbnail"))
            video = {ours: _decoded(node.get(theirs)) for ours, theirs in _VIDEO_NAMES.items()}
            if any(video.values()):
                yield video | {"thumbnail_loc": list(map(_url_of, thumbnails))}


def declared_article(page: LexborHTMLParser) -> tuple[str, str]:
    """Return the date of publication and the title, as they are written."""
    nodes = sorted(own_nodes(page), key=lambda node: "headline" not in node)

    def first(key: str) -> str:
        return next((str(_decoded(n[key])) for n in nodes if isinstance(n.get(key), str)), "")

    published = first("datePublished") or meta_content(page, "article:published_time")
    return published.strip(), published and (first("headline") or meta_content(page, "og:title"))


def _all_nodes(page: LexborHTMLParser) -> Iterator[dict[str, Any]]:
    """The items of a list, such as one of related videos, are on other pages."""
    pending = json_ld(page)[::-1]
    while pending:
        if isinstance(node := pending.pop(), list):
            pending += reversed(node)
        elif isinstance(node, dict):
            yield node
            pending += (node[key] for key in reversed(node) if key != "itemListElement")


def _widest(srcset: str) -> str:
    candidates = [(href, float(size or 1)) for href, size in _CANDIDATE.findall(srcset)]
    return str(max(candidates, key=lambda each: each[1], default=("", 0))[0])


def _url_of(image: Any) -> str:
    href = image.get("contentUrl") or image.get("url") if isinstance(image, dict) else image
    return str(_decoded(href)) if isinstance(href, str) else ""


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _decoded(value: Any) -> Any:
    """Templates leave entities such as `&amp;` in JSON-LD, and Google decodes them."""
    if isinstance(value, str):
        return re.sub(r"&(?:#?\w{1,32});", lambda entity: unescape(entity[0]), value)
    return value
