"""The `[build.routing]` tables."""

from collections.abc import Collection, Iterator

from pagedeck_tasks.config.locales import read_code
from pagedeck_tasks.config.model import ARM, NOT_FOUND, REDIRECT, Rule
from pagedeck_tasks.config.table import Table


def read_rules(routing: Table, codes: Collection[str], slash: str | None) -> Iterator[Rule]:
    def path_of(table: Table, key: str) -> str:
        table.require(key, "Give the page's path, without base or locale prefix.")
        return table.spelled(key, table.get(key, str), slash) or ""

    def code_of(table: Table) -> str | None:
        table.require("locale", "Name the locale that the rule holds in.")
        return read_code(table, "locale", codes)

    routing.allow_only("notFound", "experiments", "redirects")

    for table in routing.tables("notFound"):
        table.allow_only("locale", "path")
        yield Rule(NOT_FOUND, table.place("path"), code_of(table), path_of(table, "path"))

    for table in routing.tables("experiments"):
        table.allow_only("locale", "path", "arms")
        table.require("arms", "List the further paths that serve this page's content.")
        code, primary = code_of(table), path_of(table, "path")
        for text in table.texts("arms"):
            arm = table.spelled("arms", text, slash)
            if arm == primary:
                table.refuse("arms", "holds the experiment's own path", "List only the others.")
            yield Rule(ARM, table.place("arms"), code, arm or "", primary)

    for table in routing.tables("redirects"):
        table.allow_only("locale", "from", "to")
        table.require("to", "Give the path or URL that the redirect leads to.")
        code, source, to = (
            read_code(table, "locale", codes),
            path_of(table, "from"),
            table.text("to"),
        )
        target = to if to and "://" in to else table.spelled("to", to and to.split("#")[0], slash)
        # `/a` to `/a/` is the server's way of applying `trailingSlash`, and the page stays.
        if target != source:
            yield Rule(REDIRECT, table.place("from"), code, source, target or "")
