"""The manifest, read back as any user's tool would read it."""

from typing import cast, get_type_hints

from pagedeck_tasks.config.model import Tree
from pagedeck_tasks.config.table import parse_toml
from pagedeck_tasks.faults import Fault, Refusal, refusing
from pagedeck_tasks.publish.ledger import MANIFEST, Row
from pagedeck_tasks.store.atomic import read_file
from pagedeck_tasks.store.state import FOLDER, State

FILE = f"{FOLDER}/{MANIFEST}"

_REMEDY = "Run `doit sitemap`, which writes it."


def read_manifest(state: State) -> list[Row] | None:
    with refusing("read", FILE):
        data = read_file(state.path(MANIFEST))
    if data is None:
        return None
    rows, shape = parse_toml(data, FILE, _REMEDY).get("sitemap", []), get_type_hints(Row)
    if not isinstance(rows, list) or not all(
        isinstance(row, dict) and {key: type(value) for key, value in row.items()} == shape
        for row in rows
    ):
        raise Refusal(Fault(FILE, "is damaged", _REMEDY))
    return cast("list[Row]", rows)


def rows_of(tree: Tree, rows: list[Row]) -> dict[str, Row]:
    return {row["url"]: row for row in rows if row["url"].startswith(f"{tree.url}/")}
