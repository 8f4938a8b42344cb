"""Distinguishes the site's own files from those of other tools and of other sites.

Every file that the build writes has a mark with its own path, which other tools' files lack.
Among marked files, the site's own are those of its locales, and the indexes that name them.
"""

import os
import zlib
from collections import deque
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from blake3 import blake3

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, os_errors
from pagedeck_tasks.base.files import TEMPORARY, file_digest, verified
from pagedeck_tasks.base.grouping import grouped
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.config.model import Config, Locale, file_in, file_name, locale_in
from pagedeck_tasks.plan import xml
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.publish.records import LocaleRecord, PublishedFile, TreeRecord, load_trees

if TYPE_CHECKING:
    from pagedeck_tasks.read.crawl import SitemapFile


_START = 512


def first_bytes(path: str, most: int = _START) -> bytes:
    """Return the start of a file, uncompressed, or nothing if it is not a readable file."""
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


def obstacle(config: Config, folder: str, name: str, recorded: bool) -> Diagnostic | None:
    """Return a fault if one of our paths is taken by something that we may not replace."""
    path = config.at(folder, name)
    if os.path.isdir(path):
        return Diagnostic(file_in(folder, name), "is a folder", "Move it out of the sitemap's way.")
    free = recorded or config.sitemap.overwrite or not os.path.exists(path)
    # A mark of another path is ours too: a tree can move to where a locale's folder was.
    if free or _is_damaged(config.at(folder), name) or xml.MARK_START.encode() in first_bytes(path):
        return None
    return Diagnostic(
        file_in(folder, name),
        "was written by another tool, and is left as it is",
        "Stop the generator writing it, choose another `index` or `pattern`, "
        "or set `overwrite = true`, all under [build.sitemap].",
    )


def refuse_collisions(config: Config) -> None:
    """Refuse symlinks that would make two of the site's files one."""
    files = [tree.file(config.sitemap.index_name) for tree in config.trees]
    if config.sitemap.pattern == "directory":
        locales = config.locales.values()
        files += [file_in(own.folder, file_name(config.sitemap, own.code)) for own in locales]
    first: dict[tuple[str, str], str] = {}
    for file in files:
        folder, name = os.path.split(config.at(file))
        if (other := first.setdefault((os.path.realpath(folder), name), file)) != file:
            remedy = (
                "Make the link a folder of its own. "
                'Locales of one host can also share a folder under pattern = "suffix".'
            )
            problem = f"is the same file as {other}, through a symlink"
            raise InputError(file, problem, remedy)


def claim(config: Config, folder: str, record: TreeRecord) -> tuple[TreeRecord, set[str]]:
    """Add what the tree's indexes show to its record, and return the files of other sites."""
    at = config.at(folder)
    indexes = {
        name: set() if _digest(at, name) == record.index_digest else _named_by(at, name)
        for name in candidates(at, ())
        if locale_in(name) not in config.locales or name in record.indexes
        if b"<sitemapindex" in first_bytes(os.path.join(at, name)) and is_marked(at, name)
    }
    known = {*record.indexes, config.sitemap.index_name if config.has_sitemap else ""}
    # An index that was renamed while the records were lost is found by the locales that it names.
    ours = indexes.keys() & known or {
        name
        for name, named in indexes.items()
        if any(locale_in(n) in config.locales for n in named)
    }
    external = _names_in(config.sitemap.external)
    named = {each for name in ours for each in indexes[name] - external}
    codes = {code for each in named if (code := locale_in(each))}
    folders = {os.path.dirname(each) for each in named if is_marked(at, each)} - {"", *codes}
    others = {each for name in indexes.keys() - ours for each in (name, *indexes[name])}
    key_files = (_key_file_of(at, name) for name in sorted(ours))
    return record._replace(
        codes=sorted({*record.codes, *codes}),
        folders=sorted({*record.folders, *folders}),
        indexes=sorted({*record.indexes, *ours}),
        key_file=record.key_file or next(filter(None, key_files), ""),
    ), others


def own_files(
    config: Config, folder: str, record: TreeRecord, skipped: Container[str]
) -> list[str]:
    """Return the site's files in a tree. Indexes come first, so that they are removed first."""
    at, codes = config.at(folder), {*record.codes, *config.locales}
    inner_folders = {*codes, *record.folders, *config.sitemap_folders}
    names = sorted(name for name in candidates(at, inner_folders) if name not in skipped)
    found = [name for name in names if name in record.indexes or locale_in(name) in codes]
    found = [name for name in found if is_marked(at, name) or _is_damaged(at, name)]
    for name in (name for name in names if name.endswith(".tmp")):
        # Under -n, a draft in a tree that is inside this one may be another worker's.
        inner = os.path.dirname(name) and file_in(folder, os.path.dirname(name))
        if not any(tree.folder == inner for tree in config.trees):
            found.append(name)
    return sorted(found, key=lambda name: name not in record.indexes)


def restore_case(folder: str, names: Collection[str]) -> None:
    """Give files the case of these names, on a disk that ignores it.

    There the new `sitemap-pt-BR.xml` is the old `sitemap-pt-br.xml`, which must not be removed.
    """
    tops = {top.lower(): top for top in (name.partition("/")[0] for name in names)}
    for inner in {"", *map(os.path.dirname, names)}:
        own = {os.path.basename(n).lower(): n for n in names if inner == os.path.dirname(n)}
        for entry in _entries(os.path.join(folder, inner)):
            wanted = (own if inner else tops).get(entry.name.lower(), entry.name)
            with suppress(OSError):
                is_other = os.path.basename(wanted) != entry.name
                if is_other and os.path.samefile(entry.path, path := os.path.join(folder, wanted)):
                    os.rename(entry.path, path)


def remove(config: Config, folder: str, names: list[str]) -> None:
    """Remove files, and the folders that this empties."""
    for name in names:
        with os_errors("removed", file_in(folder, name)):
            os.unlink(config.at(folder, name))
    for inner in sorted({os.path.dirname(name) for name in names} | {""}, reverse=True):
        if names and (inner or folder != config.out_dir):
            with suppress(OSError):
                os.rmdir(config.at(folder, inner))


def intact_files(
    config: Config, records: Mapping[str, LocaleRecord | None]
) -> dict[str, list[PublishedFile]]:
    """Return each locale's files that are still as they were written, with fresh stat keys."""
    found: dict[str, list[PublishedFile]] = {code: [] for code in records}
    files = [(c, f) for c, r in records.items() if r for f in r.files_for(config.locales[c])]
    on_disk = verified([(config.at(config.locales[c].folder, f.name), f.file) for c, f in files])
    for (code, published), file in zip(files, on_disk, strict=True):
        found[code] += [published._replace(file=file)] if file else []
    return found


def last_good(config: Config, locale: Locale, record: LocaleRecord | None) -> list[PublishedFile]:
    """Return the files that an index may name: whole, ours, and of the last build that left any."""
    code, recorded = locale.code, record.files_for(locale) if record else []
    names = [each.name for each in recorded] or names_in_trees(config, [code])[code]
    intact = {each.name: each for each in intact_files(config, {code: record})[code]}
    found = (intact.get(name) or _whole_file(config, locale.folder, name) for name in names)
    return list(filter(None, found))


def names_in_trees(config: Config, locales: Iterable[str]) -> dict[str, list[str]]:
    """Return each of these locales' marked files, for when there is no record of them."""
    index, by_code = config.sitemap.index_name, {}
    folders = {code: config.locales[code].folder for code in locales}
    for folder, codes in grouped(folders.values(), folders).items():
        at = config.at(folder)
        named = _named_by(at, index) if is_marked(at, index) else set()
        found = [*candidates(at, {*codes, *config.sitemap_folders, *map(os.path.dirname, named)})]
        by_owner = grouped((locale_in(name) or "" for name in found), found)
        for code in codes:
            names = {name for name in by_owner[code] if is_marked(at, name)}
            # An interrupted run can leave files of two builds. The index shows which are current.
            by_code[code] = sorted(names & named or names)
    return by_code


def candidates(folder: str, inner_folders: Collection[str]) -> Iterator[str]:
    """Yield what could be a sitemap or a draft, at a tree's top or in these of its folders."""
    for entry in _entries(folder):
        if _could_be_ours(entry):
            yield entry.name
        elif entry.name in inner_folders:
            inside = filter(_could_be_ours, _entries(entry.path))
            yield from (f"{entry.name}/{each.name}" for each in inside)


def _is_damaged(folder: str, name: str) -> bool:
    """A power cut can leave a file empty, zeroed or cut off before its mark."""
    path = os.path.join(folder, name)
    start = first_bytes(path).rstrip(b"\0")
    return xml.prolog(name).encode().startswith(start) and os.access(path, os.R_OK)


def _digest(folder: str, name: str) -> str:
    return blake3(first_bytes(os.path.join(folder, name), limits.FILE_BYTES)).hexdigest()


def _key_file_of(folder: str, index: str) -> str:
    """Return the IndexNow key file whose digest an index holds, if that file is there."""
    start = first_bytes(os.path.join(folder, index))
    if xml.KEY_MARK_START.encode() not in start:
        return ""
    names = (entry.name for entry in _entries(folder) if entry.name.endswith(".txt"))
    return next((name for name in names if xml.key_mark(name[:-4]).encode() in start), "")


def _read(folder: str, name: str) -> "SitemapFile":
    from pagedeck_tasks.read.crawl import open_file, read_sitemap
    from pagedeck_tasks.read.parser import Parser

    opener = partial(open_file, os.path.join(folder, name))
    file = read_sitemap(name, opener, Parser(), may_be_index=True)
    deque(file.entries, maxlen=0)
    return file


def _named_by(folder: str, index: str) -> set[str]:
    return _names_in(child.loc for child in _read(folder, index).children)


def _names_in(urls: Iterable[str]) -> set[str]:
    """Return the names of the locales' files at these URLs, whatever origin and base they have."""
    names = ("/".join(url.split("/")[-depth:]) for url in urls for depth in (1, 2))
    return set(filter(locale_in, names))


def _whole_file(config: Config, folder: str, name: str) -> PublishedFile | None:
    at = config.at(folder)
    if not is_marked(at, name) or not (file := _read(at, name)).complete or file.is_index:
        return None
    on_disk = file_digest(config.at(folder, name))
    return PublishedFile(name, "", file.count, file.size, file.digests[-1], on_disk)


def _could_be_ours(entry: os.DirEntry[str]) -> bool:
    is_named_so = entry.name.endswith((".xml", ".xml.gz")) or TEMPORARY.fullmatch(entry.name)
    return bool(is_named_so) and entry.is_file()


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []


def listed_by_others(config: Config, store: Store) -> Iterator[str]:
    """Yield the URLs that other sites list in these trees. Those pages are theirs."""
    from pagedeck_tasks.read.crawl import Folder, crawl

    records = load_trees(store)
    for tree in config.trees:
        _, others = claim(config, tree.folder, records.get(tree.folder, TreeRecord()))
        urls = [*map(tree.url, others), *filter(tree.holds, config.external_of(tree))]
        for file in crawl(Folder(tree.base_url, tree.folder, config.root), urls):
            yield from (entry.loc for entry in file.entries)
