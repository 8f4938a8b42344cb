"""Reads a page's images from its content, and its videos and article from structured data."""

import re
from collections.abc import Iterator
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from pagedeck_tasks.sources.html.declared import meta_content
from pagedeck_tasks.sources.html.structured import StructuredData, listed, text_of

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
    """A lazy-loading attribute takes priority over `src`, which then holds a placeholder."""
    for image in (each.attributes for region in regions for each in region.css("img")):
        if image.get("width") in ("0", "1") and image.get("height") in ("0", "1"):
            continue
        hrefs = [image.get(name) or "" for name in (*_LAZY, "src")]
        hrefs += [_widest(srcset) for name in _SRCSETS if (srcset := image.get(name))]
        yield from [href for href in hrefs if not _NO_FILE.match(href)][:1]


def declared_images(structured: StructuredData) -> Iterator[str]:
    for node in structured.own_nodes:
        for image in (*listed(node.get("primaryImageOfPage")), *listed(node.get("image"))):
            if not _NO_FILE.match(href := structured.url_of(image)):
                yield href


def declared_videos(structured: StructuredData) -> Iterator[dict[str, Any]]:
    """Yield each video under the names of a video sitemap."""
    for node in structured.all_nodes:
        if any(str(each).endswith("VideoObject") for each in listed(node.get("@type"))):
            thumbnails = [*listed(node.get("thumbnailUrl")), *listed(node.get("thumbnail"))]
            video = {ours: text_of(node.get(n)) or node.get(n) for ours, n in _VIDEO_NAMES.items()}
            if any(video.values()):
                urls = list(filter(None, map(structured.url_of, thumbnails)))
                yield video | {"thumbnail_loc": urls}


def declared_article(page: LexborHTMLParser, structured: StructuredData) -> tuple[str, str]:
    """Return the date of publication and the title, as they are written."""
    nodes = sorted(structured.own_nodes, key=lambda node: "headline" not in node)

    def first(key: str) -> str:
        return next(filter(None, (text_of(node.get(key)) for node in nodes)), "")

    published = first("datePublished") or meta_content(page, "article:published_time")
    return published.strip(), published and (first("headline") or meta_content(page, "og:title"))


def _widest(srcset: str) -> str:
    candidates = [(href, float(size or 1)) for href, size in _CANDIDATE.findall(srcset)]
    return str(max(candidates, key=lambda each: each[1], default=("", 0))[0])
