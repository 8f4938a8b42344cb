"""Turns the media that a built page names into the images and videos of its entry."""

import json
import re
from functools import cache, partial

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.urls import are_exact, exact_url, normalize_url, origin_in
from pagedeck_tasks.config.model import Tree
from pagedeck_tasks.pages.media import images_of, videos_of
from pagedeck_tasks.pages.model import Extras, Pages
from pagedeck_tasks.pages.patterns import PagePatterns
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.sources.html.files import HtmlFile, HtmlFiles
from pagedeck_tasks.sources.html.walk import Walk

_IMAGE = re.compile(r"\.(?:jpe?g|png|gif|webp|avif|svg|bmp)$", re.IGNORECASE)
_SERVICES = ("cdn-cgi/", ".netlify/", "_vercel/", "_next/image", "_ipx/", "_gatsby/")
"""Hosts generate the images under these paths on request."""


class PageMedia:
    """Resolves pages' media, and leaves out an image on the site's own host that has no file."""

    def __init__(self, html: HtmlFiles, walks: dict[Tree, Walk]) -> None:
        self._html, self._walks, self._is_missing = html, walks, cache(self._has_no_file)
        self._dynamic = PagePatterns(html.config, html.config.dynamic)
        self._names = {
            tree: {tree.folded(name) for name in walk.others if _IMAGE.search(name)}
            for tree, walk in walks.items()
        }
        self.findings: dict[Tree, Diagnostic] = {}
        """A tree without any image gets them from elsewhere, so its pages keep theirs."""

    def add(self, pages: Pages, built: HtmlFile) -> None:
        def is_page(url: str) -> bool:
            return self._html.locate(normalize_url(url)) is built

        hrefs, videos, *article = json.loads(built.tags.media)
        base, images, report = built.base, [], partial(pages.note_left_out, built.path)
        for url in images_of(_with_origin(hrefs, base), base, report).splitlines():
            if self._is_missing(url):
                report(f"image {url} has no file")
            else:
                images.append(url)
        date, videos = pages.lastmod(built.path), videos_of(videos, base, is_page, report)
        if any(extras := Extras(date, "\n".join(images), videos, *article)):
            pages.extras[built.path] = extras

    def _has_no_file(self, url: str) -> bool:
        address = exact_url(url.partition("?")[0]) or ""
        tree = self._html.config.tree_at(address)
        if tree is None or not _IMAGE.search(name := tree.name_at(address)):
            return False
        unseen = *_SERVICES, *self._walks[tree].unseen
        if tree.folded(name) in self._names[tree] or name.startswith(unseen):
            return False
        path, host = address.removeprefix(tree.base_url), self._html.hosts.get(tree)
        if (host is not None and host.has_rule_for(path)) or self._dynamic.matches(None, path):
            return False
        if not self._names[tree] and tree not in self.findings:
            problem = f"it holds no images at all, not even {url}"
            remedy = "They stay listed. Nothing is wrong if the images are deployed separately."
            self.findings[tree] = Diagnostic(tree.folder, problem, remedy, Kind.ITEM_LEFT_OUT)
        return bool(self._names[tree])


def _with_origin(hrefs: list[str], base: str) -> list[str]:
    """Make plain root-relative links absolute, which is much quicker than resolving each."""
    origin = origin_in(base)
    urls = [origin + href if href[:1] == "/" and "//" not in href else href for href in hrefs]
    is_plain = are_exact(urls) and not any(url.endswith(";") for url in urls)
    return urls if is_plain and max(map(len, urls), default=0) <= limits.URL_LENGTH else hrefs
