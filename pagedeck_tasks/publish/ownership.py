"""This tells the site's own files from those of other tools and of other sites.

Every file that the build writes bears a mark of its own path, which tells it from another tool's.
Among marked files, the site's own are those of its locales, and the indexes that name them.
"""

import os
import re
import zlib
from collections.abc import Collection, Container, Iterator
from contextlib import suppress

from blake3 import blake3

from pagedeck_tasks.base import limits
from pagedeck_tasks.base.digests import examine
from pagedeck_tasks.base.faults import Fault, Refusal, refusing
from pagedeck_tasks.base.files import TEMPORARY
from pagedeck_tasks.base.state import State
from pagedeck_tasks.config.model import Config, Locale, file_in
from pagedeck_tasks.config.names import file_name, is_news_file, locale_in
from pagedeck_tasks.plan import xml
from pagedeck_tasks.publish.records import LocaleRecord, PublishedFile, TreeRecord, load_trees

_START = 512
_NAMED = re.compile(rb"/((?:news-)?sitemap-[\w.-]+|[\w-]+/(?:news-)?sitemap\.[\w.-]+)</loc>")


class Veto(Refusal):
    """This fault is the whole site's, so that no file may change, not even an index."""


def first_bytes(path: str, most: int = _START) -> bytes:
    """Return the start of a file, uncompressed, or nothing if it is no readable file."""
    data = b""
    with suppress(OSError, zlib.error):
        if os.path.isfile(path):
            with open(path, "rb") as stream:
                data = stream.read(most + _START)
        if path.endswith(".gz"):
            data = zlib.decompressobj(wbits=31).decompress(data, most)
    return data[:most]


def is_marked(folder: str, name: str) -> bool:
    return os.fsencode(xml.mark(name)) in first_bytes(os.path.join(folder, name))


def obstacle(config: Config, folder: str, name: str, recorded: bool) -> Fault | None:
    """Return the fault if something that is not ours to replace stands at one of our addresses."""
    path = config.at(folder, name)
    if os.path.isdir(path):
        return Fault(file_in(folder, name), "is a folder", "Move it out of the sitemap's way.")
    free = recorded or (config.sitemap and config.sitemap.overwrite) or not os.path.exists(path)
    start = first_bytes(path).rstrip(b"\0")
    # A power cut can leave a file empty, zeroed or cut off before its mark.
    is_stump = xml.prolog(name).encode().startswith(start) and os.access(path, os.R_OK)
    # A mark of another path is ours too: a tree can move to where a locale's folder was.
    if free or is_stump or xml.MARK_START.encode() in start:
        return None
    return Fault(
        file_in(folder, name),
        "was written by another tool, and is left as it is",
        "Stop the generator writing it, choose another `index` or `pattern`, "
        "or set `overwrite = true`, all under [build.sitemap].",
    )


def refuse_collisions(config: Config) -> None:
    """Refuse symlinks that would make two of the site's files one."""
    assert config.sitemap, "there are no files without [build.sitemap]"
    files = [tree.file(config.sitemap.index_name) for tree in config.trees]
    if config.sitemap.pattern == "directory":
        files += [
            file_in(each.folder, file_name(config.sitemap, c)) for c, each in config.locales.items()
        ]
    first: dict[tuple[str, str], str] = {}
    for file in files:
        folder, name = os.path.split(config.at(file))
        if (other := first.setdefault((os.path.realpath(folder), name), file)) != file:
            remedy = (
                "Make the link a folder of its own. "
                'Locales of one host can also share a folder under pattern = "suffix".'
            )
            raise Veto(Fault(file, f"is the same file as {other}, through a symlink", remedy))


def listed_by_others(config: Config, state: State) -> Iterator[str]:
    """Yield the URLs that other sites list in these trees. Those pages are theirs."""
    from pagedeck_tasks.read.crawl import Folder, crawl

    records = load_trees(state)
    for tree in config.trees:
        _, others = claim(config, tree.folder, records.get(tree.folder, TreeRecord()))
        urls = [*map(tree.url, others), *filter(tree.holds, config.external_of(tree))]
        for file in crawl(Folder(tree.base_url, tree.folder, config.root), urls):
            yield from (entry.loc for entry in file.entries)


def claim(config: Config, folder: str, record: TreeRecord) -> tuple[TreeRecord, set[str]]:
    """Add what the tree's indexes tell to its record, and return the files of other sites."""
    at = config.at(folder)
    indexes = {
        name: _named_by(os.path.join(at, name))
        for name in candidates(at, ())
        if locale_in(name) not in config.locales or name in record.indexes
        if b"<sitemapindex" in first_bytes(os.path.join(at, name)) and is_marked(at, name)
    }
    known = {*record.indexes, config.sitemap.index_name if config.sitemap else ""}
    # An index that was renamed while the state was lost is known by the locales that it names.
    ours = indexes.keys() & known or {
        name
        for name, named in indexes.items()
        if any(locale_in(n) in config.locales for n in named)
    }
    urls = config.sitemap.external if config.sitemap else ()
    external = _named_in("".join(f"{url}</loc>" for url in urls).encode())
    codes = {
        code for name in ours for each in indexes[name] - external if (code := locale_in(each))
    }
    others = {each for name in indexes.keys() - ours for each in (name, *indexes[name])}
    record = record._replace(codes=sorted({*record.codes, *codes}))
    return record._replace(indexes=sorted({*record.indexes, *ours})), others


def own_files(config: Config, folder: str, record: TreeRecord, spared: Container[str]) -> list[str]:
    """Return the site's files in a tree. Indexes come first, to go before what they name."""
    at, codes = config.at(folder), {*record.codes, *config.locales}
    names = sorted(name for name in candidates(at, codes) if name not in spared)
    found = [name for name in names if name in record.indexes or locale_in(name) in codes]
    found = [name for name in found if is_marked(at, name)]
    for name in (name for name in names if name.endswith(".tmp")):
        # Under -n, a draft in a tree that lies inside this one may be another worker's.
        inner = os.path.dirname(name) and file_in(folder, os.path.dirname(name))
        found += [] if any(tree.folder == inner for tree in config.trees) else [name]
    return sorted(found, key=lambda name: name not in record.indexes)


def remove(config: Config, folder: str, names: list[str]) -> None:
    """Remove files, and the folders that this empties."""
    for name in names:
        with refusing("removed", file_in(folder, name)):
            os.unlink(config.at(folder, name))
    for inner in sorted({os.path.dirname(name) for name in names} | {""}, reverse=True):
        if names and (inner or folder != config.out_dir):
            with suppress(OSError):
                os.rmdir(config.at(folder, inner))


def intact(config: Config, folder: str, published: PublishedFile) -> PublishedFile | None:
    """Return a published file with a fresh stat key, if it is still as it was written."""
    try:
        file = examine(config.at(folder, published.name), published.file)
    except OSError:
        return None
    return published._replace(file=file) if file.digest == published.file.digest else None


def last_good(config: Config, locale: Locale, record: LocaleRecord | None) -> list[PublishedFile]:
    """Return the files that an index may name: whole, ours, and of the last build that left any."""
    folder = locale.folder
    if recorded := record and record.files_for(locale):
        found = [intact(config, folder, f) or _whole(config, folder, f.name) for f in recorded]
    else:
        found = [_whole(config, folder, name) for name in names_in_tree(config, locale)]
    return [each for each in found if each]


def contents_in_tree(config: Config, locale: Locale, most: int) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the start of each file that lists a locale's pages. News repeats some."""
    for name in names_in_tree(config, locale):
        if not is_news_file(name):
            yield name, first_bytes(config.at(locale.folder, name), most)


def names_in_tree(config: Config, locale: Locale) -> list[str]:
    """Return a locale's marked files, for when there is no record of them."""
    at = config.at(locale.folder)
    names = {
        n for n in candidates(at, [locale.code]) if locale_in(n) == locale.code and is_marked(at, n)
    }
    # A run that was cut short can leave files of two builds, which the index tells apart.
    index = config.sitemap.index_name if names and config.sitemap else ""
    return sorted(names & _named_by(os.path.join(at, index)) or names)


def candidates(folder: str, codes: Collection[str]) -> Iterator[str]:
    """Yield what could be a sitemap or a draft, at a tree's top or in these locales' folders."""
    for entry in _entries(folder):
        if _could_be_ours(entry):
            yield entry.name
        elif entry.name in codes:
            inside = filter(_could_be_ours, _entries(entry.path))
            yield from (f"{entry.name}/{each.name}" for each in inside)


def _named_by(index: str) -> set[str]:
    return _named_in(first_bytes(index, limits.FILE_BYTES))


def _named_in(index: bytes) -> set[str]:
    return {name.decode() for name in _NAMED.findall(index)}


def _whole(config: Config, folder: str, name: str) -> PublishedFile | None:
    path = config.at(folder, name)
    data = first_bytes(path, limits.FILE_BYTES + 1) if is_marked(config.at(folder), name) else b""
    if not data.rstrip().endswith(xml.URLSET_END.rstrip().encode()):
        return None
    entries = data.count(b"<loc>")
    return PublishedFile(name, "", entries, len(data), blake3(data).hexdigest(), examine(path))


def _could_be_ours(entry: os.DirEntry[str]) -> bool:
    is_named_so = entry.name.endswith((".xml", ".xml.gz")) or TEMPORARY.fullmatch(entry.name)
    return bool(is_named_so) and entry.is_file()


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []
