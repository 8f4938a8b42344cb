"""Builds and parses sitemap file names, which consist of a locale code, section and shard."""

import re
from collections.abc import Container

from pagedeck_tasks.config.model import Sitemap

_NAME = re.compile(
    r"(?:(?:(?P<folder>[\w-]+)/)?(?:news-)?sitemap-(?P<suffix>[\w-]+)"
    r"|(?P<directory>[\w-]+)/(?:news-)?sitemap)"
    r"(?:\.(?P<section>(?![0-9a-f]+\.)[\w-]+))?(?:\.[0-9a-f]+)?\.xml(?P<gzip>\.gz)?",
    re.ASCII,
)


def file_name(
    sitemap: Sitemap, code: str, section: str = "", shard: str = "", is_news: bool = False
) -> str:
    word = "news-sitemap" if is_news else "sitemap"
    stem = f"{word}-{code}" if sitemap.pattern == "suffix" else f"{code}/{word}"
    stem = f"{sitemap.folder}/{stem}" if sitemap.folder else stem
    return ".".join(filter(None, [stem, section, shard, "xml.gz" if sitemap.gzip else "xml"]))


def locale_in(name: str) -> str | None:
    """Return the locale code in a file's name, whichever settings made it."""
    match = _NAME.fullmatch(name)
    return match and (match["suffix"] or match["directory"])


def owner_of(sitemap: Sitemap, codes: Container[str], name: str) -> str | None:
    """Return the locale that has a file of this name under these settings, or would if it grew."""
    match = _NAME.fullmatch(name)
    if not match or bool(match["gzip"]) != sitemap.gzip or not sitemap.pattern:
        return None
    if (match["folder"] or "") != sitemap.folder or (is_news_file(name) and not sitemap.media.news):
        return None
    code = match[sitemap.pattern]
    return code if code in codes and match["section"] in (None, *sitemap.sections) else None


def is_news_file(name: str) -> bool:
    return name.rpartition("/")[2].startswith("news-sitemap")


def shard_in(name: str) -> str:
    """Return a file's name without its locale. Files that agree in this have the same links."""
    return re.sub(r"(?<=sitemap)-[\w-]+|^[\w-]+/", "", name)


def history_name(sitemap: Sitemap, part: str = "") -> str:
    """Return the name of the history's main file, or of the part with this digest."""
    start = f"{sitemap.index_name.removesuffix('.xml')}-history"
    return f"{start}.{part}.gz" if part else f"{start}.json"


def is_history_file(sitemap: Sitemap, name: str) -> bool:
    part = name.removesuffix(".gz").rpartition(".")[2]
    return name == history_name(sitemap, part if re.fullmatch("[0-9a-f]{16}", part) else "")
