"""The config file becomes a `Config`, or one report of all its faults."""

import os
import re
from urllib.parse import urlsplit

from blake3 import blake3

from pagedeck_tasks.base import limits
from pagedeck_tasks.base.faults import Refusal
from pagedeck_tasks.base.files import read_limited
from pagedeck_tasks.base.paths import normalize_pattern
from pagedeck_tasks.base.state import State
from pagedeck_tasks.base.urls import Origin, origin_of
from pagedeck_tasks.config.locales import (
    Layout,
    read_code,
    read_file_path,
    read_locales,
    read_mount,
)
from pagedeck_tasks.config.model import USUAL_FILE, Config, Robots, file_in
from pagedeck_tasks.config.names import owner_of
from pagedeck_tasks.config.routing import read_rules
from pagedeck_tasks.config.sitemap import read_sitemap
from pagedeck_tasks.config.toml import TomlTable, parse_toml
from pagedeck_tasks.version import __version__

_NO_ORIGIN = Origin("https", "", "")


def load_config(
    path: str | os.PathLike[str], root: str, *, has_function: bool = False
) -> tuple[Config, State]:
    """Read and check the config of a site of the project in `root`, and name its state folder.

    If this very config has passed before, the checks that need a library are spared: importing
    those would cost more than the rest of a no-op.
    """
    file = os.path.relpath(path, root).replace(os.sep, "/")
    data = read_limited(root, file, limits.CONFIG_BYTES)
    state = State.of_site(root, "" if file == USUAL_FILE else file.removesuffix(".toml"))
    return parse_config(data, file, root, has_function, state.recall("vetted-config")), state


def parse_config(
    data: bytes, file: str, root: str, has_function: bool = False, vetted: str = ""
) -> Config:
    remedy = 'Mend that line. Text goes in straight "quotes", and paths take / and not \\.'
    values = parse_toml(data, file, remedy)
    digest = blake3(data + __version__.encode()).hexdigest()
    top = TomlTable(values, file, "", [])
    config = _config(top, root, digest, vetted == digest)
    _check_together(config, top, has_function)
    if top.faults:
        raise Refusal(*dict.fromkeys(top.faults))
    return config


def _config(top: TomlTable, root: str, digest: str, vetted: bool) -> Config:
    top.allow_only("build", "locales")
    build = top.table("build")
    build.allow_only(
        *("outDir", "origin", "base", "xDefault", "routes", "trailingSlash", "exclude"),
        *("sitemap", "routing", "head", "robots"),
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
    locales, trees = read_locales(top, layout, vetted)
    return Config(
        root=root,
        file=top.file,
        digest=digest,
        out_dir=layout.out_dir,
        origin=str(origin or ""),
        base=layout.base,
        x_default=read_code(build, "xDefault", locales),
        routes=read_file_path(build, "routes", root),
        trailing_slash=layout.trailing_slash,
        exclude=_exclude(build, vetted),
        rules=tuple(read_rules(build.table("routing"), locales, layout.trailing_slash)),
        sitemap=read_sitemap(build.table("sitemap"), root, vetted) if "sitemap" in build else None,
        head="head" in build,
        robots=_robots(build.table("robots")) if "robots" in build else None,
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


def _exclude(build: TomlTable, vetted: bool) -> tuple[str, ...]:
    patterns = build.texts("exclude")
    if patterns and not vetted:
        from pagedeck_tasks.config.exclude import excluder

        try:
            excluder(patterns)
        except (ValueError, re.error) as error:
            build.refuse("exclude", f"cannot be used: {error}", "Write it as in .gitignore.")
    return patterns


def _robots(table: TomlTable) -> Robots:
    table.allow_only("allow", "disallow")
    lists = []
    for key in ("allow", "disallow"):
        patterns = table.texts(key)
        if not all(pattern.startswith(("/", "*")) for pattern in patterns):
            table.refuse(key, "holds something that is no path", "Start each with '/' or '*'.")
        lists.append(tuple(map(normalize_pattern, patterns)))
    return Robots(*lists)


def _check_together(config: Config, top: TomlTable, has_function: bool) -> None:
    """Refuse settings that are each fine alone, but do not go together."""
    build = top.table("build")
    if needy := [key for key in ("sitemap", "xDefault", "head") if key in build]:
        remedy = f'`build.{needy[0]}` needs full URLs: add origin = "https://example.com".'
        build.require("origin", remedy)

    if config.routes and not config.routes.lower().endswith((".csv", ".tsv", ".jsonl")):
        build.refuse("routes", "is not a known kind of table", "Use a .csv, .tsv or .jsonl file.")

    if "routes" not in build and not has_function:
        remedy = "What is on disk is what is served: remove it, or set `build.routes`."
        for code in (code for code, locale in config.locales.items() if locale.fallbacks):
            table = top.table("locales").table(code)
            table.refuse("fallback", "has no meaning for pages read from HTML", remedy)

    index = config.sitemap.index_name if config.sitemap else "sitemap.xml"
    if config.sitemap and (owner := owner_of(config.sitemap, config.locales, index)):
        table = build.table("sitemap")
        table.refuse("index", f"is the name of a sitemap of {owner!r}", "Choose another.")

    if config.sitemap and config.sitemap.pattern == "directory":
        owners = {file_in(each.folder, code): code for code, each in config.locales.items()}
        for tree in (tree for tree in config.trees if tree.folder in owners):
            problem = f"is where the sitemap of {owners[tree.folder]!r} goes"
            top.table("locales").table(tree.codes[0]).refuse("dir", problem, "Choose another.")

    if config.robots and config.base:
        lines = " and ".join(f"'Sitemap: {tree.url(index)}'" for tree in config.trees)
        remedy = f"Remove the table, and add {lines} to the robots.txt at the host's root."
        build.refuse("robots", f"would be under {config.base}, where no crawler reads it", remedy)
