"""Merges pages from rows and built files. A row at a built page's address adds to that page."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.model import Omit, Pages

_T = TypeVar("_T")


def merge_sources(
    config: Config, built: dict[str, Pages], rows: dict[str, Pages]
) -> dict[str, Pages]:
    defaults = {
        c: {k for k, path in own.paths.items() if k == (path or "/")} for c, own in rows.items()
    }
    rows = {code: _at_built_addresses(config, code, built[code], own) for code, own in rows.items()}
    named = {
        code: {path: key for key, path in own.paths.items() if key not in defaults[code]}
        for code, own in rows.items()
    }
    # Pages that either source pairs stay paired, so a key of one source can become the other's.
    of_built: dict[str, str] = {}
    of_rows: dict[str, str] = {}
    for code, own in rows.items():
        built_keys = {path: key for key, path in built[code].paths.items()}
        for key, path in sorted(own.paths.items()):
            if path in built_keys and path in named[code]:
                of_built.setdefault(built_keys[path], key)
            elif path in built_keys:
                of_rows.setdefault(key, built_keys[path])

    def final(key: str) -> str:
        key = of_rows.get(key, key)
        return of_built.get(key, key)

    merged = {}
    for code, own in rows.items():
        keys = {path: final(key) for key, path in (*own.paths.items(), *built[code].paths.items())}
        keys |= {path: final(key) if key in of_rows else key for path, key in named[code].items()}
        paths: dict[str, str] = {}
        # A locale has one page under a key. A row that names the key has the first claim to it.
        for path in sorted(keys, key=lambda path: (path not in named[code], path)):
            paths[keys[path] if keys[path] not in paths else f"!{code}{path}"] = path
        merged[code] = replace(_with_both(built[code], own), paths=paths)
    return merged


def _at_built_addresses(config: Config, code: str, built: Pages, rows: Pages) -> Pages:
    """A row for `/about` is the page `/about/`, if that is the file which answers there."""
    locale = config.locales[code]
    found = {path: built.find(locale, path) for path in rows.paths.values()}

    def moved(by_path: Mapping[str, _T]) -> dict[str, _T]:
        return {found[path]: each for path, each in by_path.items()}

    return replace(
        rows,
        paths={key: found[path] for key, path in rows.paths.items()},
        omissions=moved({path: each for path, each in rows.omissions.items() if path in found}),
        extras=moved(rows.extras),
        digests=moved(rows.digests),
        findings=[each._replace(page=found[each.page]) for each in rows.findings],
    )


def _with_both(built: Pages, rows: Pages) -> Pages:
    """Whatever keeps a page out wins. A row's date wins, even over one that cannot be read."""
    both = built.merged(rows)
    both.row_digests = set(rows.digests)
    for path in built.extras.keys() & rows.extras.keys():
        both.extras[path] = rows.extras[path].over(built.extras[path])
    for path, omission in built.omissions.items():
        if omission.kind is not Omit.MISDATED:
            both.omissions[path] = omission
        elif path in rows.extras and rows.extras[path].lastmod and path not in rows.omissions:
            del both.omissions[path]
    return both
