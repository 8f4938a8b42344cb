"""Reads the `[build.routing]` tables."""

from collections.abc import Collection, Iterator

from pagedeck_tasks.config.locales import read_code
from pagedeck_tasks.config.model import Rule
from pagedeck_tasks.config.toml import TomlTable


def read_rules(routing: TomlTable, codes: Collection[str], slash: str | None) -> Iterator[Rule]:
    def path_of(table: TomlTable, key: str) -> str:
        table.require(key, "Give the page's path, without base or locale prefix.")
        return normalized(table, key, table.get(key, str))

    def normalized(table: TomlTable, key: str, text: str | None) -> str:
        is_pattern = key in ("from", "to") and "*" in (text or "")
        return table.normalized(key, text, None if is_pattern else slash) or ""

    def code_of(table: TomlTable) -> str | None:
        table.require("locale", "Name the locale that the rule holds in.")
        return read_code(table, "locale", codes)

    routing.allow_only("notFound", "experiments", "redirects")

    for table in routing.tables("notFound"):
        table.allow_only("locale", "path")
        yield Rule("notFound", table.place("path"), code_of(table), path_of(table, "path"))

    for table in routing.tables("experiments"):
        table.allow_only("locale", "path", "arms")
        table.require("arms", "List the further paths that serve this page's content.")
        code, primary = code_of(table), path_of(table, "path")
        for text in table.texts("arms"):
            arm = table.normalized("arms", text, slash)
            if arm == primary:
                table.refuse("arms", "holds the experiment's own path", "List only the others.")
            yield Rule("experiments", table.place("arms"), code, arm or "", primary)

    for table in routing.tables("redirects"):
        table.allow_only("locale", "from", "to")
        table.require("to", "Give the path or URL that the redirect leads to.")
        code, source = read_code(table, "locale", codes), path_of(table, "from")
        to = (table.text("to") or "").replace(":splat", "*")
        target = to if "://" in to else normalized(table, "to", to.split("#")[0] if to else None)
        if source.count("*") > 1 or ("*" in source and "?" in source):
            remedy = 'Give one `*` and no query, as in from = "/guides/*".'
            table.refuse("from", "is not a pattern that can be used", remedy)
        elif "*" in target and "*" not in source:
            table.refuse("to", "has a `*`, and `from` has none", "Give both one, or remove it.")
        # `/a` to `/a/` is the server's way of applying `trailingSlash`, and the page stays.
        if target != source:
            yield Rule("redirects", table.place("from"), code, source, target)
