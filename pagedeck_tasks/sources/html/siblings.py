"""Recognizes files that are not pages by comparing them with the site's other files."""

import re

from pagedeck_tasks.pages.model import Omit
from pagedeck_tasks.sources.html.file import HtmlFile
from pagedeck_tasks.sources.html.special import has_error_name

SHELL_NAME = re.compile(
    r"/(?:200|index\.\w+|_*(?:app-?)?shell|_*(?:spa-?)?fallback|spa)\.html$"
    r"|app-shell-fallback/$"
)
_NOT_FOUND_NAME = re.compile(
    r"/(?:404\.html|(?:(?:page[-_]?)?not[-_]?found|(?:error|page)[-_]?404|404[-_](?:page|error))"
    r"(?:\.html|/index\.html))$",
    re.IGNORECASE,
)


def mark_non_pages(files: list[HtmlFile]) -> None:
    _mark_shells(files)
    _mark_untitled_not_found_pages(files)
    _mark_translated_error_pages(files)


def _mark_shells(files: list[HtmlFile]) -> None:
    """Leave out an application's empty shell, where it stands beside pages that are rendered.

    An empty page with a title or a canonical of its own is a route, and a home page is one too.
    """
    public = [built for built in files if not (built.omit or built.is_document)]
    empty = [built for built in public if built.tags.no_page and built.identity != "/"]
    titles = {built.tags.title for built in public if built.identity == "/"}
    has_rendered = any(not built.tags.no_page for built in public)
    for built in empty:
        is_generic = has_rendered and built.tags.title in titles and not built.tags.canonical
        if is_generic or SHELL_NAME.search(built.address):
            built.omit = Omit.SHELL


def _mark_untitled_not_found_pages(files: list[HtmlFile]) -> None:
    """Leave out a page that is named as a not-found page and has no title of its own.

    It has the title of a known not-found page, or of the home page beside it.
    """
    named = [(b, m) for b in files if not b.omit and (m := _NOT_FOUND_NAME.search(f"/{b.file}"))]
    if named:
        titles = {built.tags.title for built in files if built.omit is Omit.NOT_FOUND}
        by_file = {f"/{built.file}": built.tags.title for built in files}
        for built, name in named:
            home = by_file.get(f"{name.string[: name.start()]}/index.html")
            if built.tags.title in titles or built.tags.title == home:
                built.omit = Omit.NOT_FOUND


def _mark_translated_error_pages(files: list[HtmlFile]) -> None:
    """Titles are recognized in a few languages, and the other versions have the same path."""
    kinds = Omit.NOT_FOUND, Omit.ERROR_PAGE
    errors = {b.identity: b.omit for b in files if b.omit in kinds and has_error_name(b.identity)}
    for built in files:
        built.omit = built.omit or errors.get(built.identity)
