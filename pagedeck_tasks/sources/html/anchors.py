"""Reads a page's links. Those of the home pages show how the site spells its addresses."""

from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError
from pagedeck_tasks.sources.html.file import HtmlFile
from pagedeck_tasks.sources.html.files import HtmlFiles
from pagedeck_tasks.sources.html.scan import out_of_memory, read_page


def anchors_of(root: str, file: str) -> list[str]:
    try:
        page = LexborHTMLParser(read_page(root, file), encoding=True)
    except (MemoryError, SelectolaxError):
        raise out_of_memory(file) from None
    # The selector also matches `xlink:href` in SVG.
    return [node.attrs.get("href") or "" for node in page.css("a[href], area[href]")]


def links_without_ending(html: HtmlFiles) -> list[tuple[HtmlFile, str]]:
    """Return the home pages' links to unsettled `.html` files, if most of them drop the ending."""
    unsettled = {
        built
        for built in html.files
        if built.path.endswith(".html") and not (built.omit or built.tags.canonical)
    }
    links = list(_home_links(html, unsettled)) if unsettled else []
    bare = [(home, url) for home, url in links if not url.endswith(".html")]
    return bare if len(bare) * 2 > len(links) else []


def refuse_unsettled_addresses(html: HtmlFiles) -> None:
    if html.config.clean_urls is None and (bare := links_without_ending(html)):
        home, url = bare[0]
        problem = f"is not set, and {home.file} links to {url}, whose file ends in .html"
        remedy = "Set cleanUrls = true to list such pages without the ending, or false to keep it."
        raise InputError(Diagnostic(f"{html.config.file}, build.cleanUrls", problem, remedy))


def _home_links(html: HtmlFiles, targets: set[HtmlFile]) -> Iterator[tuple[HtmlFile, str]]:
    for home in (built for built in html.files if built.identity == "/" and not built.is_document):
        for href in anchors_of(html.config.root, home.file):
            url = (home.resolve(href) or "").partition("?")[0]
            if not href.startswith("#") and html.locate(url) in targets:
                yield home, url
