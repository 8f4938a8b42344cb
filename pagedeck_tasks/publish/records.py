"""Records say what the build has written, and the manifest tells the same to users' tools."""

from typing import NamedTuple, NotRequired, TypedDict, get_type_hints

import tomli_w

from pagedeck_tasks.base.digests import FileDigest
from pagedeck_tasks.base.faults import Fault, Refusal, refusing
from pagedeck_tasks.base.files import read_file
from pagedeck_tasks.base.state import State
from pagedeck_tasks.config.model import Locale, Tree
from pagedeck_tasks.config.toml import parse_toml

MANIFEST = "manifest.toml"


class PublishedFile(NamedTuple):
    name: str
    signature: str
    entries: int
    size: int
    content: str
    """This is the digest of its uncompressed bytes."""
    file: FileDigest


class History(NamedTuple):
    """This says why a locale's bytes last changed, and what was put back unchanged since."""

    why: list[str]
    written: list[str]
    restored: list[str]


class LocaleRecord(NamedTuple):
    folder: str
    files: list[PublishedFile]
    snapshot: str
    """This names the latest snapshot that the files are known to agree with."""
    history: History

    def files_for(self, locale: Locale) -> list[PublishedFile]:
        """Return the files, unless the locale has since moved to another tree."""
        return self.files if self.folder == locale.folder else []


class TreeRecord(NamedTuple):
    codes: list[str] = []  # noqa: RUF012
    """These locales may have files in the tree. Each is noted before its first file is written."""
    indexes: list[str] = []  # noqa: RUF012
    manifest: str = ""
    key_file: str = ""
    """The build made this file for IndexNow."""
    out_dir: str = ""
    """A former tree is tidied only under the `outDir` that it was built with."""


def load_record(state: State, code: str) -> LocaleRecord | None:
    if (note := state.load(record_name(code))) is None:
        return None
    folder, files, snapshot, history = note
    files = [PublishedFile._make([*each[:-1], FileDigest(*each[-1])]) for each in files]
    return LocaleRecord(folder, files, snapshot, History(*history))


def record_name(code: str) -> str:
    return f"locales/{code}"


def load_trees(state: State) -> dict[str, TreeRecord]:
    return {folder: TreeRecord(*note) for folder, note in (state.load("trees") or {}).items()}


_REMEDY = "Run `doit sitemap`, which writes it."


class Row(TypedDict):
    url: str
    file: str
    locale: NotRequired[str]
    entries: int
    bytes: int
    blake3: str
    lastmod: NotRequired[str]


class Manifest(NamedTuple):
    sitemaps: list[Row]
    indexes: list[Row]


def row_of(tree: Tree, published: PublishedFile) -> Row:
    url, file, digest = tree.url(published.name), tree.file(published.name), published.file.digest
    return Row(url=url, file=file, entries=published.entries, bytes=published.size, blake3=digest)


def manifest_text(manifest: Manifest) -> str:
    sitemaps = sorted(manifest.sitemaps, key=lambda row: row["url"])
    tables = [
        *(("sitemap", row) for row in sitemaps),
        *(("index", row) for row in manifest.indexes),
    ]
    return "\n".join(f"[[{name}]]\n{tomli_w.dumps(row)}" for name, row in tables)


def read_manifest(state: State) -> Manifest | None:
    with refusing("read", state.file(MANIFEST)):
        data = read_file(state.path(MANIFEST))
    if data is None:
        return None
    values, shape = parse_toml(data, state.file(MANIFEST), _REMEDY), get_type_hints(Row)
    manifest = Manifest(values.get("sitemap", []), values.get("index", []))
    if not all(isinstance(rows, list) for rows in manifest) or not all(
        isinstance(row, dict)
        and row.keys() >= Row.__required_keys__
        and all(type(value) is shape.get(key) for key, value in row.items())
        for rows in manifest
        for row in rows
    ):
        raise Refusal(Fault(state.file(MANIFEST), "is damaged", _REMEDY))
    return manifest


def rows_of(tree: Tree, rows: list[Row]) -> dict[str, Row]:
    return {row["url"]: row for row in rows if tree.holds(row["url"])}
