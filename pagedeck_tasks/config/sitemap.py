"""Reads the `[build.sitemap]` table."""

import re

from pagedeck_tasks.base.urls import normalize_url
from pagedeck_tasks.config.locales import read_file_path, read_mount
from pagedeck_tasks.config.model import USUAL_LASTMOD_FILE, Media, News, Sitemap
from pagedeck_tasks.config.toml import PLAIN_NAME, PLAIN_REMEDY, TomlTable
from pagedeck_tasks.protocol import limits

INDEX_NAME = re.compile(r"(?!.*(?:--|\.\.))\w[\w.-]{0,100}\.xml", re.ASCII)


def read_sitemap(table: TomlTable, root: str, is_validated: bool) -> Sitemap:
    table.allow_only(
        *("pattern", "folder", "index", "overwrite", "maxUrls", "maxLoss"),
        *("lastmod", "lastmodFile", "contentSelector", "dateSelector"),
        *("sections", "gzip", "external", "images", "videos", "news"),
    )
    return Sitemap(
        pattern=table.choice("pattern", ("suffix", "directory")) or "",
        folder=_folder(table),
        index_name=_index(table),
        overwrite=bool(table.get("overwrite", bool)),
        max_urls=_max_urls(table),
        max_loss=table.share("maxLoss", 0.25) if "maxLoss" in table else None,
        lastmod=table.choice("lastmod", ("declared", "content")),
        lastmod_file=read_file_path(table, "lastmodFile", root) or USUAL_LASTMOD_FILE,
        content_selector=_selector(table, "contentSelector", is_validated),
        date_selector=_selector(table, "dateSelector", is_validated),
        sections=_sections(table.table("sections")),
        gzip=bool(table.get("gzip", bool)),
        external=_external(table),
        media=Media(
            images=bool(table.get("images", bool)),
            videos=bool(table.get("videos", bool)),
            news=_news(table.table("news"), is_validated) if "news" in table else None,
        ),
    )


def _news(table: TomlTable, is_validated: bool) -> News:
    table.allow_only("name", "paths")
    table.require("name", "Give the publication's name, as Google News shows it.")
    name = table.text("name") or ""
    if len(name) > limits.MOUNT_LENGTH or re.search("[\0-\x1f\ufffe\uffff]", name):
        remedy = f"Give up to {limits.MOUNT_LENGTH} visible characters on one line."
        table.refuse("name", "is not a valid publication name", remedy)
    return News(name, table.patterns("paths", is_validated))


def _folder(table: TomlTable) -> str:
    folder = (table.text("folder") or "").strip("/")
    if folder and not PLAIN_NAME.fullmatch(folder):
        table.refuse("folder", "is not the plain name of one folder", PLAIN_REMEDY)
    elif folder and table.values.get("pattern") == "directory":
        remedy = 'Use pattern = "suffix" with it.'
        table.refuse("folder", "cannot be used where each locale's file is in its own", remedy)
    return folder


def _index(table: TomlTable) -> str:
    index = table.get("index", str)
    if index is not None and not INDEX_NAME.fullmatch(index):
        remedy = "Give a bare name that ends in .xml, without '/', '..' or '--'."
        table.refuse("index", "is not a plain file name", remedy)
    return index or "sitemap.xml"


def _external(table: TomlTable) -> tuple[str, ...]:
    urls = [normalize_url(text.strip()) or "" for text in table.texts("external")]
    if not all(0 < len(url) <= limits.URL_LENGTH for url in urls):
        remedy = "Give each in full, as in 'https://example.com/blog/sitemap.xml'."
        table.refuse("external", "holds something that is not a URL", remedy)
    return tuple(sorted(set(filter(None, urls))))


def _max_urls(table: TomlTable) -> int:
    cap = table.get("maxUrls", int)
    if cap is not None and not 1 <= cap <= limits.FILE_URLS:
        table.refuse("maxUrls", "is out of range", f"Use 1 to {limits.FILE_URLS:,}.")
    return cap or limits.FILE_URLS


def _selector(table: TomlTable, key: str, is_validated: bool) -> str | None:
    selector = table.text(key)
    if selector and not is_validated:
        from selectolax.lexbor import LexborHTMLParser, SelectolaxError

        try:
            LexborHTMLParser("").css(selector)
        except SelectolaxError:
            remedy = "Give a CSS selector, such as 'div.content'."
            table.refuse(key, "is not a selector", remedy)
    return selector


def _sections(table: TomlTable) -> dict[str, str]:
    sections: dict[str, str] = {}
    by_name, by_prefix = dict[str, str](), dict[str, str]()
    for name in sorted(table.values):
        prefix = read_mount(table, name)
        first = min(by_name.setdefault(name.lower(), name), by_prefix.setdefault(prefix, name))
        if not PLAIN_NAME.fullmatch(name):
            table.refuse(name, "is not under a plain name", PLAIN_REMEDY)
        elif re.fullmatch("[0-9a-fA-F]+", name):
            remedy = f"Use a name with a letter past 'f', such as '{name}-pages'."
            table.refuse(name, "is under a name that could be a shard's id", remedy)
        elif table.values[name] in ("", "/"):
            table.refuse(name, "is the whole site", "Give a prefix such as '/blog/'.")
        elif first != name:
            table.refuse(name, f"repeats section {first!r}", "Remove one of the two.")
        sections[name] = prefix
    return sections
