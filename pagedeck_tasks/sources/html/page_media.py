"""Turns the media that a built page names into the images and videos of its entry."""

import json

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.urls import are_exact, normalize_url, origin_in
from pagedeck_tasks.pages.media import images_of, videos_of
from pagedeck_tasks.pages.model import Extras
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.sources.html.file import HtmlFile
from pagedeck_tasks.sources.html.files import HtmlFiles
from pagedeck_tasks.sources.html.images import ImageFiles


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
