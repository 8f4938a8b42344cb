"""The manifest lists the published files, for audits and for users' own tools."""

from typing import Any, NamedTuple, NotRequired, TypedDict, get_type_hints

import tomli_w
from blake3 import blake3

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, os_errors
from pagedeck_tasks.base.files import read_file
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.config.model import Tree
from pagedeck_tasks.config.toml import parse_toml
from pagedeck_tasks.publish.records import PublishedFile

MANIFEST = "manifest.toml"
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


def read_manifest(store: Store) -> Manifest | None:
    with os_errors("read", store.file(MANIFEST)):
        data = read_file(store.path(MANIFEST))
    if data is None:
        return None
    values, shape = parse_toml(data, store.file(MANIFEST), _REMEDY), get_type_hints(Row)
    manifest: list[Any] = [values.get("sitemap", []), values.get("index", [])]
    if not all(isinstance(rows, list) for rows in manifest) or not all(
        isinstance(row, dict)
        and row.keys() >= Row.__required_keys__
        and all(type(value) is shape.get(key) for key, value in row.items())
        for rows in manifest
        for row in rows
    ):
        raise InputError(Diagnostic(store.file(MANIFEST), "is damaged", _REMEDY))
    return Manifest(*manifest)


def rows_of(tree: Tree, rows: list[Row]) -> dict[str, Row]:
    return {row["url"]: row for row in rows if tree.holds(row["url"])}


def manifest_digest(store: Store) -> str:
    with os_errors("read", store.file(MANIFEST)):
        return blake3(read_file(store.path(MANIFEST)) or b"").hexdigest()
