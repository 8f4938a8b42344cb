"""Loads the config file into a `Config`, or reports all its faults at once."""

import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from blake3 import blake3

from pagedeck_tasks.base.diagnostics import InputError
from pagedeck_tasks.base.files import read_limited
from pagedeck_tasks.base.paths import normalize_pattern
from pagedeck_tasks.base.store import Cache, Store
from pagedeck_tasks.base.text import nearest
from pagedeck_tasks.base.urls import Origin, exact_url, origin_of
from pagedeck_tasks.config.conflicts import refuse_conflicts
from pagedeck_tasks.config.hosts import HOSTS
from pagedeck_tasks.config.locales import (
    Layout,
    read_code,
    read_file_path,
    read_locales,
    read_mount,
)
from pagedeck_tasks.config.lower_case import with_lower_case_paths
from pagedeck_tasks.config.model import (
    DEPLOYED,
    USUAL_FILE,
    CheckSettings,
    Config,
    IndexNow,
    Robots,
)
from pagedeck_tasks.config.routing import read_rules
from pagedeck_tasks.config.sitemap import read_sitemap
from pagedeck_tasks.config.toml import TomlTable, parse_toml
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.version import __version__

Overrides = Mapping[str, Any]

_VALIDATED = Cache("validated-config", bool)
_NO_ORIGIN = Origin("https", "", "")


def load_config(
    path: str | os.PathLike[str],
    root: str,
    has_function: bool,
    overrides: Overrides | None,
    read_only: bool = False,
) -> tuple[Config, Store]:
    """Read and check a site's config in the project at `root`, and return it with its store."""
    file = os.path.relpath(path, root).replace(os.sep, "/")
    data = read_limited(root, file, limits.CONFIG_BYTES)
    store = Store.of_site(root, "" if file == USUAL_FILE else file.removesuffix(".toml"))
    store = store._replace(read_only=read_only)
    return parse_config(data, file, root, has_function, overrides, store), store


def parse_config(
    data: bytes,
    file: str,
    root: str,
    has_function: bool = False,
    overrides: Overrides | None = None,
    store: Store | None = None,
) -> Config:
    """Checks that need a library are cached in `store`: importing it would slow down a no-op."""
    remedy = 'Fix that line. Text goes in straight "quotes", and paths take / and not \\.'
    values = _merged(parse_toml(data, file, remedy), overrides or {})
    digest = blake3(ascii((values, has_function, __version__)).encode()).hexdigest()

    def read(is_validated: bool) -> Config:
        top = TomlTable(values, f"{file} with its overrides" if overrides else file, "", [])
        config = _config(top, root, has_function, is_validated)._replace(file=file, digest=digest)
        refuse_conflicts(config, top)
        if top.faults:
            raise InputError(*dict.fromkeys(top.faults))
        is_lower_case = config.host.spelling.lower_case and config.reads_html
        return with_lower_case_paths(config) if is_lower_case else config

    if store is None:
        return read(is_validated=False)
    checked: list[Config] = []

    def validate() -> bool:
        checked.append(read(is_validated=False))
        return True

    store.memo(_VALIDATED, digest, validate)
    return checked[0] if checked else read(is_validated=True)


def _merged(value: Any, override: Any) -> Any:
    """Tables are merged key by key, and None removes a key. Any other value is replaced."""
    if isinstance(override, Mapping):
        table = dict(value) if isinstance(value, dict) else {}
        table |= {str(key): _merged(table.get(key), each) for key, each in override.items()}
        return {key: each for key, each in table.items() if each is not None}
    if isinstance(override, list | tuple):
        return [_merged(None, each) for each in override]
    return os.fspath(override) if isinstance(override, os.PathLike) else override


def _config(top: TomlTable, root: str, has_function: bool, is_validated: bool) -> Config:
    top.allow_only("build", "locales", "check")
    build = top.table("build")
    build.allow_only(
        *("outDir", "origin", "base", "xDefault", "trailingSlash", "cleanUrls", "hosting"),
        *("routes", "html", "documents", "dynamic", "exclude", "history"),
        *("sitemap", "routing", "head", "robots", "indexNow"),
    )
    build.require("outDir", 'Name the folder of the built site, as in outDir = "./site".')
    build.table("head").allow_only()
    origin = _origin(build)
    layout = Layout(
        root=root,
        out_dir=read_file_path(build, "outDir", root) or ".",
        origin=origin or _NO_ORIGIN,
        base=read_mount(build, "base"),
        trailing_slash=build.choice("trailingSlash", ("always", "never")),
    )
    locales, trees = read_locales(top, layout, is_validated)
    has_rows = has_function or "routes" in build
    return Config(
        root=root,
        file=top.file,
        digest="",
        out_dir=layout.out_dir,
        origin=str(origin or ""),
        base=layout.base,
        x_default=read_code(build, "xDefault", locales),
        routes=read_file_path(build, "routes", root),
        has_rows=has_rows,
        reads_html=bool(build.get("html", bool)) or not has_rows,
        documents=build.patterns("documents", is_validated),
        dynamic=build.patterns("dynamic", is_validated),
        trailing_slash=layout.trailing_slash,
        clean_urls=build.get("cleanUrls", bool),
        hosting=build.choice("hosting", list(filter(None, HOSTS))),
        exclude=build.patterns("exclude", is_validated),
        rules=tuple(read_rules(build.table("routing"), locales, layout.trailing_slash)),
        sitemap=read_sitemap(build.table("sitemap"), root, is_validated)
        if "sitemap" in build
        else None,
        history=_history(build, root),
        head="head" in build,
        robots=_robots(build.table("robots")) if "robots" in build else None,
        index_now=_index_now(build.table("indexNow")) if "indexNow" in build else None,
        gate=_gate(top.table("check"), build) if "check" in top else CheckSettings(),
        locales=locales,
        trees=trees,
    )


def _origin(build: TomlTable) -> Origin | None:
    text = build.text("origin")
    if text is None:
        return None
    origin = origin_of(text)
    if origin is None or "?" in text or "#" in text:
        # The value is shown in the report, and a report may end up in a public log.
        build.values["origin"] = re.sub("(?<=//).*@", "***@", text)
        remedy = "Give a scheme, a host and at most a port, as in 'https://example.com'."
        build.refuse("origin", "is not an origin", remedy)
    elif (path := urlsplit(text).path) not in ("", "/"):
        remedy = f'Write origin = "{origin}" and base = "{path.rstrip("/")}".'
        build.refuse("origin", "has a path", remedy)
    return origin


def _history(build: TomlTable, root: str) -> str | None:
    text = build.text("history")
    if text and "sitemap" not in build:
        build.refuse("history", "needs sitemaps", "Add [build.sitemap], or remove it.")
    if text is None or text == DEPLOYED:
        return text
    if "://" not in text:
        return read_file_path(build, "history", root)
    if not (url := exact_url(text)) or "?" in url:
        build.values["history"] = re.sub("(?<=//).*@", "***@", text)
        remedy = f'Give "{DEPLOYED}", a folder, or the address of the site\'s top folder.'
        build.refuse("history", "is not an http(s) URL without a password or a query", remedy)
    elif "/" in (address := url.partition("//")[2]) and address.endswith((".json", ".xml", ".gz")):
        build.refuse("history", "names a file", f'Give its folder, "{url.rpartition("/")[0]}".')
    return url and url.rstrip("/")


def _robots(table: TomlTable) -> Robots:
    table.allow_only("allow", "disallow")
    lists = []
    for key in ("allow", "disallow"):
        patterns = table.texts(key)
        if not all(pattern.startswith(("/", "*")) for pattern in patterns):
            table.refuse(key, "holds something that is not a path", "Start each with '/' or '*'.")
        lists.append(tuple(map(normalize_pattern, patterns)))
    return Robots(*lists)


def _index_now(table: TomlTable) -> IndexNow:
    table.allow_only("key", "endpoint")
    table.require("key", "Make up a key of 8 to 128 letters, digits and '-'.")
    table.require("endpoint", "Give a search engine's IndexNow address; indexnow.org lists them.")
    key, endpoint = table.text("key"), table.text("endpoint")
    if key and not re.fullmatch("[A-Za-z0-9-]{8,128}", key):
        table.refuse("key", "is not an IndexNow key", "Use 8 to 128 letters, digits and '-'.")
    if endpoint and not exact_url(endpoint):
        table.values["endpoint"] = re.sub("(?<=//).*@", "***@", endpoint)
        table.refuse("endpoint", "is not a full http(s) URL without a password", "Give it in full.")
    return IndexNow(key or "", exact_url(endpoint or "") or "")


def _gate(table: TomlTable, build: TomlTable) -> CheckSettings:
    from pagedeck_tasks.config.ages import read_max_ages
    from pagedeck_tasks.protocol.kinds import Kind

    table.allow_only("ignore", "fail", "maxDrift", "maxAgeDays")
    gate, known = (
        CheckSettings(table.texts("ignore"), table.texts("fail")),
        [kind.value for kind in Kind],
    )
    for key, labels in (("ignore", gate.ignore), ("fail", gate.fail)):
        for label in (label for label in labels if label not in known):
            table.refuse(
                key, f"holds {label!r}, which is not a kind of finding", nearest(label, known)
            )
    if both := set(gate.ignore) & set(gate.fail):
        table.refuse(
            "fail", f"holds {min(both)!r}, which is also ignored", "Remove one of the two."
        )
    return gate._replace(
        max_drift=table.share("maxDrift", gate.max_drift), max_ages=read_max_ages(table, build)
    )
