"""A locale's files as they lie."""

from collections.abc import Iterable

from blake3 import blake3

from pagedeck_tasks import limits
from pagedeck_tasks.config.model import Config, Locale
from pagedeck_tasks.config.names import locale_in
from pagedeck_tasks.files import xml
from pagedeck_tasks.publish.marks import candidates, is_marked, read_sitemap
from pagedeck_tasks.publish.records import Child, Record
from pagedeck_tasks.store.digests import examine


def intact(config: Config, folder: str, child: Child) -> Child | None:
    """The child with a fresh stamp, if its file is as it was written."""
    try:
        file = examine(config.at(folder, child.name), child.file)
    except OSError:
        return None
    return child._replace(file=file) if file.digest == child.file.digest else None


def last_good(config: Config, locale: Locale, record: Record | None) -> list[Child]:
    """The files that an index may name: whole, ours, and of the last build that left any."""
    folder = locale.folder
    if recorded := record and record.children_for(locale):
        found: Iterable[Child | None] = (
            intact(config, folder, child) or _whole(config, folder, child.name)
            for child in recorded
        )
    else:
        found = (_whole(config, folder, name) for name in _names_in_tree(config, locale))
    return [child for child in found if child]


def _names_in_tree(config: Config, locale: Locale) -> list[str]:
    folder = config.at(locale.folder)
    names = sorted(n for n in candidates(folder, [locale.code]) if locale_in(n) == locale.code)
    # A run that was cut short can leave files of two builds, and then the index tells them apart.
    index_name = config.sitemap.index_name if names and config.sitemap else ""
    index = read_sitemap(config.at(locale.folder, index_name), limits.FILE_BYTES)
    return [name for name in names if f"/{name}</loc>".encode() in index] or names


def _whole(config: Config, folder: str, name: str) -> Child | None:
    if not is_marked(config.at(folder), name):
        return None
    path = config.at(folder, name)
    data = read_sitemap(path, limits.FILE_BYTES + 1)
    if not data.rstrip().endswith(xml.URLSET_END.rstrip().encode()):
        return None
    return Child(name, "", data.count(b"<loc>"), len(data), blake3(data).hexdigest(), examine(path))
