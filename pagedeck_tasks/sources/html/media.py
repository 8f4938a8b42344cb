"""Turns the media that a built page names into the images and videos of its entry."""

import json
import re

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.urls import are_exact, exact_url, normalize_url, origin_in
from pagedeck_tasks.config.model import Config, Tree
from pagedeck_tasks.pages.media import images_of, videos_of
from pagedeck_tasks.pages.model import Extras
from pagedeck_tasks.pages.patterns import PagePatterns
from pagedeck_tasks.pages.rules import HostRules
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.sources.html.files import HtmlFile, HtmlFiles
from pagedeck_tasks.sources.html.walk import Walk

_IMAGE = re.compile(r"\.(?:jpe?g|png|gif|webp|avif|svg|bmp)$", re.IGNORECASE)
_SERVICES = ("cdn-cgi/", ".netlify/", "_vercel/", "_next/image", "_ipx/", "_gatsby/")
"""Hosts generate the images under these paths on request."""


class ImageFiles:
    """Checks that the images which pages show on their own host have files."""

    def __init__(
        self, config: Config, walks: dict[Tree, Walk], hosts: dict[Tree, HostRules]
    ) -> None:
        self._walks, self._hosts = walks, hosts
        self._dynamic = PagePatterns(config, config.dynamic)
        self._names = {
            tree: {
                name.lower() if tree.lower_case else name
                for name in walk.others
                if _IMAGE.search(name)
            }
            for tree, walk in walks.items()
        }
        self._unchecked: dict[Tree, str] = {}
        self._missing: dict[str, bool] = {}

    def is_missing(self, url: str) -> bool:
        if url not in self._missing:
            self._missing[url] = self._has_no_file(url)
        return self._missing[url]

    def _has_no_file(self, url: str) -> bool:
        address = exact_url(url.partition("?")[0]) or ""
        tree = next((each for each in self._walks if each.holds(address)), None)
        if tree is None or not _IMAGE.search(name := tree.name_at(address)):
            return False
        if (name.lower() if tree.lower_case else name) in self._names[tree]:
            return False
        path, host = address.removeprefix(tree.base_url), self._hosts.get(tree)
        is_served = (host is not None and host.has_rule_for(path)) or self._dynamic.matches(
            None, path
        )
        if is_served or name.startswith((*_SERVICES, *self._walks[tree].unseen)):
            return False
        if not self._names[tree]:
            self._unchecked.setdefault(tree, url)
        return bool(self._names[tree])

    def findings(self) -> list[Diagnostic]:
        """A tree without any image gets them from elsewhere, so its pages keep theirs."""
        remedy = "They stay listed. Nothing is wrong if the images are deployed separately."
        return [
            Diagnostic(
                tree.folder,
                f"it holds no images at all, not even {url}",
                remedy,
                Kind.ITEM_LEFT_OUT,
            )
            for tree, url in self._unchecked.items()
        ]


class PageMedia:
    """Resolves each page's media once, however often the pages are listed."""

    def __init__(self, html: HtmlFiles, images: ImageFiles) -> None:
        self._html, self._images = html, images
        self._resolved: dict[HtmlFile, tuple[Extras, list[str]]] = {}

    def of(self, built: HtmlFile) -> tuple[Extras, list[str]]:
        """Return a page's media, and the reason for each item that is left out."""
        if built not in self._resolved:
            self._resolved[built] = self._resolve(built)
        return self._resolved[built]

    def findings(self) -> list[Diagnostic]:
        return self._images.findings()

    def _resolve(self, built: HtmlFile) -> tuple[Extras, list[str]]:
        def is_page(url: str) -> bool:
            return self._html.locate(normalize_url(url)) is built

        hrefs, videos, published, title = json.loads(built.tags.media)
        base, images, problems = built.base, [], list[str]()
        for url in images_of(_with_origin(hrefs, base), base, problems.append).splitlines():
            if self._images.is_missing(url):
                problems.append(f"image {url} has no file")
            else:
                images.append(url)
        listed_videos = videos_of(videos, base, is_page, problems.append)
        return Extras("", "\n".join(images), listed_videos, published, title), problems


def _with_origin(hrefs: list[str], base: str) -> list[str]:
    """Make plain root-relative links absolute, which is much quicker than resolving each."""
    origin = origin_in(base)
    urls = [origin + href if href[:1] == "/" and "//" not in href else href for href in hrefs]
    is_plain = are_exact(urls) and not any(url.endswith(";") for url in urls)
    return urls if is_plain and max(map(len, urls), default=0) <= limits.URL_LENGTH else hrefs
