"""Loads the config file into a `Config`, or reports all its faults at once."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from blake3 import blake3

from pagedeck_tasks.base.diagnostics import InputError, nearest
from pagedeck_tasks.base.files import read_limited
from pagedeck_tasks.base.store import Record, Store
from pagedeck_tasks.base.urls import Origin, exact_url, normalize_pattern, normalize_url, origin_of
from pagedeck_tasks.config.hosts import HOSTS
from pagedeck_tasks.config.locales import Layout, read_locales
from pagedeck_tasks.config.model import (
    DEPLOYED,
    USUAL_FILE,
    USUAL_LASTMOD_FILE,
    CheckSettings,
    Config,
    IndexNow,
    Media,
    News,
    Robots,
    Rule,
    Sitemap,
    file_in,
    owner_of,
)
from pagedeck_tasks.config.toml import PLAIN_NAME, PLAIN_REMEDY, TomlTable, parse_toml
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.version import __version__

Overrides = Mapping[str, Any]

_VALIDATED = Record("cache/validated-config", str)
INDEX_NAME = re.compile(r"(?!.*(?:--|\.\.))\w[\w.-]{0,100}\.xml", re.ASCII)

_NO_ORIGIN = Origin("https", "", "")
_MAX_AGE = "maxAgeDays"
_MOST_DAYS = 100_000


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
    is_validated = store is not None and store.load(_VALIDATED) == digest
    place = f"{file} with its overrides" if overrides else file
    top = TomlTable(values, root, place, is_validated)
    config = _config(top, has_function, file, digest)
    _refuse_conflicts(config, top)
    if top.faults:
        raise InputError.of(*dict.fromkeys(top.faults))
    if store and not is_validated:
        store.try_save(_VALIDATED, digest)
    return config


def _merged(value: Any, override: Any) -> Any:
    """Tables are merged key by key, and None removes a key. Any other value is replaced."""
    if isinstance(override, Mapping):
        table = dict(value) if isinstance(value, dict) else {}
        table |= {str(key): _merged(table.get(key), each) for key, each in override.items()}
        return {key: each for key, each in table.items() if each is not None}
    if isinstance(override, list | tuple):
        return [_merged(None, each) for each in override]
    return os.fspath(override) if isinstance(override, os.PathLike) else override


def _config(top: TomlTable, has_function: bool, file: str, digest: str) -> Config:
    top.allow_only("build", "locales", "check")
    build = top.table("build")
    build.allow_only(
        *("outDir", "origin", "base", "xDefault", "trailingSlash", "cleanUrls", "hosting"),
        *("routes", "html", "documents", "dynamic", "exclude", "history"),
        *("sitemap", "routing", "head", "robots", "indexNow"),
    )
    build.require("outDir", 'Name the folder of the built site, as in outDir = "./site".')
    build.table("head").allow_only()
    if "sitemap" in build:
        remedy = "Use 'suffix' for /sitemap-de.xml or 'directory' for /de/sitemap.xml."
        build.table("sitemap").require("pattern", remedy)
    origin, hosting = _origin(build), build.choice("hosting", list(filter(None, HOSTS)))
    has_rows = has_function or "routes" in build
    reads_html = bool(build.get("html", bool)) or not has_rows
    top.lower_case = build.lower_case = HOSTS[hosting].spelling.lower_case and reads_html
    layout = Layout(
        out_dir=build.file_path("outDir") or ".",
        origin=origin or _NO_ORIGIN,
        base=build.mount("base"),
        trailing_slash=build.choice("trailingSlash", ("always", "never")),
    )
    locales, trees = read_locales(top, layout)
    return Config(
        root=top.root,
        file=file,
        digest=digest,
        out_dir=layout.out_dir,
        origin=str(origin or ""),
        base=layout.base,
        x_default=build.locale("xDefault", locales),
        routes=build.file_path("routes"),
        has_rows=has_rows,
        reads_html=reads_html,
        documents=build.patterns("documents"),
        dynamic=build.patterns("dynamic"),
        trailing_slash=layout.trailing_slash,
        clean_urls=build.get("cleanUrls", bool),
        hosting=hosting,
        exclude=build.patterns("exclude"),
        rules=tuple(_routing_rules(build.table("routing"), locales, layout.trailing_slash)),
        has_sitemap="sitemap" in build,
        sitemap=_sitemap(build.table("sitemap")),
        history=_history(build),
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
        remedy = "Give a scheme, a host and at most a port, as in 'https://example.com'."
        build.refuse("origin", "is not an origin", remedy)
    elif (path := urlsplit(text).path) not in ("", "/"):
        remedy = f'Write origin = "{origin}" and base = "{path.rstrip("/")}".'
        build.refuse("origin", "has a path", remedy)
    return origin


def _history(build: TomlTable) -> str | None:
    text = build.text("history")
    if text and "sitemap" not in build:
        build.refuse("history", "needs sitemaps", "Add [build.sitemap], or remove it.")
    if text is None or text == DEPLOYED:
        return text
    if "://" not in text:
        folder = build.file_path("history")
        return f"./{folder}" if folder == DEPLOYED else folder
    if not (url := exact_url(text)) or "?" in url:
        remedy = f'Give "{DEPLOYED}", a folder, or the address of the site\'s top folder.'
        build.refuse("history", "is not an http(s) URL without a password or a query", remedy)
    elif "/" in (address := url.partition("//")[2]) and address.endswith((".json", ".xml", ".gz")):
        build.refuse("history", "names a file", f'Give its folder, "{url.rpartition("/")[0]}".')
    return url and url.rstrip("/")


def _sitemap(table: TomlTable) -> Sitemap:
    table.allow_only(
        *("pattern", "folder", "index", "overwrite", "maxUrls", "maxLoss"),
        *("lastmod", "lastmodFile", "contentSelector", "dateSelector"),
        *("sections", "gzip", "external", "images", "videos", "news"),
    )
    return Sitemap(
        pattern=table.choice("pattern", ("suffix", "directory")) or "",
        folder=_folder(table),
        index_name=_index(table),
        overwrite=bool(table.get("overwrite", bool)),
        max_urls=_max_urls(table),
        max_loss=table.share("maxLoss", 0.25) if "maxLoss" in table else None,
        lastmod=table.choice("lastmod", ("declared", "content")),
        lastmod_file=table.file_path("lastmodFile") or USUAL_LASTMOD_FILE,
        content_selector=_selector(table, "contentSelector"),
        date_selector=_selector(table, "dateSelector"),
        sections=_sections(table.table("sections")),
        gzip=bool(table.get("gzip", bool)),
        external=_external(table),
        media=Media(
            images=bool(table.get("images", bool)),
            videos=bool(table.get("videos", bool)),
            news=_news(table.table("news")) if "news" in table else None,
        ),
    )


def _news(table: TomlTable) -> News:
    table.allow_only("name", "paths")
    table.require("name", "Give the publication's name, as Google News shows it.")
    name = table.text("name") or ""
    if len(name) > limits.MOUNT_LENGTH or re.search("[\0-\x1f\ufffe\uffff]", name):
        remedy = f"Give up to {limits.MOUNT_LENGTH} visible characters on one line."
        table.refuse("name", "is not a valid publication name", remedy)
    return News(name, table.patterns("paths"))


def _folder(table: TomlTable) -> str:
    folder = (table.text("folder") or "").strip("/")
    if folder and not PLAIN_NAME.fullmatch(folder):
        table.refuse("folder", "is not the plain name of one folder", PLAIN_REMEDY)
    elif folder and table.values.get("pattern") == "directory":
        remedy = 'Use pattern = "suffix" with it.'
        table.refuse("folder", "cannot be used where each locale's file is in its own", remedy)
    return folder


def _index(table: TomlTable) -> str:
    index = table.get("index", str)
    if index is not None and not INDEX_NAME.fullmatch(index):
        remedy = "Give a bare name that ends in .xml, without '/', '..' or '--'."
        table.refuse("index", "is not a plain file name", remedy)
    return index or "sitemap.xml"


def _external(table: TomlTable) -> tuple[str, ...]:
    urls = [normalize_url(text.strip()) or "" for text in table.texts("external")]
    if not all(0 < len(url) <= limits.URL_LENGTH for url in urls):
        remedy = "Give each in full, as in 'https://example.com/blog/sitemap.xml'."
        table.refuse("external", "holds something that is not a URL", remedy)
    return tuple(sorted(set(filter(None, urls))))


def _max_urls(table: TomlTable) -> int:
    cap = table.get("maxUrls", int)
    if cap is not None and not 1 <= cap <= limits.FILE_URLS:
        table.refuse("maxUrls", "is out of range", f"Use 1 to {limits.FILE_URLS:,}.")
    return cap or limits.FILE_URLS


def _selector(table: TomlTable, key: str) -> str | None:
    selector = table.text(key)
    if selector and not table.is_validated:
        from selectolax.lexbor import LexborHTMLParser, SelectolaxError

        try:
            LexborHTMLParser("").css(selector)
        except SelectolaxError:
            remedy = "Give a CSS selector, such as 'div.content'."
            table.refuse(key, "is not a selector", remedy)
    return selector


def _sections(table: TomlTable) -> dict[str, str]:
    sections: dict[str, str] = {}
    by_name, by_prefix = dict[str, str](), dict[str, str]()
    for name in sorted(table.values):
        prefix = table.mount(name)
        first = min(by_name.setdefault(name.lower(), name), by_prefix.setdefault(prefix, name))
        if not PLAIN_NAME.fullmatch(name):
            table.refuse(name, "is not under a plain name", PLAIN_REMEDY)
        elif re.fullmatch("[0-9a-fA-F]+", name):
            remedy = f"Use a name with a letter past 'f', such as '{name}-pages'."
            table.refuse(name, "is under a name that could be a shard's id", remedy)
        elif table.values[name] in ("", "/"):
            table.refuse(name, "is the whole site", "Give a prefix such as '/blog/'.")
        elif first != name:
            table.refuse(name, f"repeats section {first!r}", "Remove one of the two.")
        sections[name] = prefix
    return sections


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
        table.refuse("endpoint", "is not a full http(s) URL without a password", "Give it in full.")
    return IndexNow(key or "", exact_url(endpoint or "") or "")


def _gate(table: TomlTable, build: TomlTable) -> CheckSettings:
    from pagedeck_tasks.protocol.kinds import Kind

    table.allow_only("ignore", "fail", "maxDrift", "maxAgeDays")
    ignore, fail, known = table.texts("ignore"), table.texts("fail"), [kind.value for kind in Kind]
    for key, labels in (("ignore", ignore), ("fail", fail)):
        for label in (label for label in labels if label not in known):
            problem = f"holds {label!r}, which is not a kind of finding"
            table.refuse(key, problem, nearest(label, known))
    if both := set(ignore) & set(fail):
        problem = f"holds {min(both)!r}, which is also ignored"
        table.refuse("fail", problem, "Remove one of the two.")
    max_drift = table.share("maxDrift", CheckSettings().max_drift)
    return CheckSettings(ignore, fail, max_drift, _max_ages(table, build))


def _max_ages(check: TomlTable, build: TomlTable) -> tuple[tuple[str, float], ...]:
    if _MAX_AGE not in check:
        return ()
    if not isinstance(check.values[_MAX_AGE], dict):
        return (("", _days(check, _MAX_AGE)),)
    table, sections = check.table(_MAX_AGE), build.table("sitemap").table("sections").values
    return tuple((_aged_section(table, key, sections), _days(table, key)) for key in table.values)


def _aged_section(table: TomlTable, key: str, declared: Collection[str]) -> str:
    if key.startswith("/"):
        return replace(table, values={key: key}).mount(key) + "/"
    if key not in declared:
        guess = f"{nearest(key, declared)} " if declared else ""
        remedy = f'{guess}Name one of build.sitemap.sections, or a folder such as "/{key}/".'
        table.refuse(key, "is under a name that is not a section", remedy)
    return key


def _days(table: TomlTable, key: str) -> float:
    value = table.values[key]
    if type(value) in (int, float) and 0 < value <= _MOST_DAYS:
        return float(value)
    remedy = "Give a number above 0 without quotes, such as 30."
    table.refuse(key, "is not a number of days", remedy)
    return _MOST_DAYS


def _routing_rules(routing: TomlTable, codes: Collection[str], slash: str | None) -> Iterator[Rule]:
    def path_of(table: TomlTable, key: str) -> str:
        table.require(key, "Give the page's path, without base or locale prefix.")
        return normalized(table, key, table.get(key, str))

    def normalized(table: TomlTable, key: str, text: str | None) -> str:
        is_pattern = key in ("from", "to") and "*" in (text or "")
        return table.normalized(key, text, None if is_pattern else slash) or ""

    def code_of(table: TomlTable) -> str | None:
        table.require("locale", "Name the locale that the rule holds in.")
        return table.locale("locale", codes)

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
        code, source = table.locale("locale", codes), path_of(table, "from")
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


def _refuse_conflicts(config: Config, top: TomlTable) -> None:
    """Refuse settings that are valid alone, but conflict with others or would have no effect."""
    build = top.table("build")
    if need_origin := [key for key in ("sitemap", "xDefault", "head") if key in build]:
        remedy = f'`build.{need_origin[0]}` needs full URLs: add origin = "https://example.com".'
        build.require("origin", remedy)

    if config.routes and not config.routes.lower().endswith((".csv", ".tsv", ".jsonl")):
        build.refuse("routes", "is not a known kind of table", "Use a .csv, .tsv or .jsonl file.")

    if not config.has_rows:
        remedy = "What is on disk is what is served: remove it, or set `build.routes`."
        for code in (code for code, locale in config.locales.items() if locale.fallbacks):
            table = top.table("locales").table(code)
            table.refuse("fallback", "has no meaning for pages read from HTML", remedy)
        if build.values.get("html") is False:
            build.refuse("html", "would leave no source of pages", remedy)
        _needs(build, "dynamic", False, "a table or function that lists those pages")

    _needs(build, "indexNow", config.has_sitemap, "[build.sitemap]")
    _needs(build, "cleanUrls", config.reads_html, "pages that are read from HTML")
    if config.clean_urls is False and config.host.spelling.clean:
        problem = f"cannot hold on {config.host.title}, which redirects `/a.html`"
        build.refuse("cleanUrls", problem, "Remove it.")

    if config.has_sitemap:
        _refuse_taken_addresses(config, top)
        _refuse_unused_settings(config, build.table("sitemap"))

    if config.robots and config.base:
        index = config.sitemap.index_name
        lines = " and ".join(f"'Sitemap: {tree.url(index)}'" for tree in config.trees)
        remedy = f"Remove the table, and add {lines} to the robots.txt at the host's root."
        build.refuse("robots", f"would be under {config.base}, where no crawler reads it", remedy)


def _refuse_taken_addresses(config: Config, top: TomlTable) -> None:
    sitemap, table = config.sitemap, top.table("build").table("sitemap")
    if owner := owner_of(sitemap, config.locales, sitemap.index_name):
        table.refuse("index", f"is the name of a sitemap of {owner!r}", "Choose another.")

    if sitemap.pattern == "directory":
        owners = {file_in(each.folder, code): code for code, each in config.locales.items()}
        for tree in (tree for tree in config.trees if tree.folder in owners):
            problem = f"is where the sitemap of {owners[tree.folder]!r} goes"
            top.table("locales").table(tree.codes[0]).refuse("dir", problem, "Choose another.")

    hosts = {url: tree for tree in config.trees for url in config.external_of(tree)}
    for url in sitemap.external:
        name = hosts[url].name_at(url) if url in hosts and hosts[url].holds(url) else ""
        if url not in hosts:
            remedy = "An index may name only files of its own host: name it in that host's."
            table.refuse("external", f"holds {url}, which is on none of the site's hosts", remedy)
        elif name == sitemap.index_name or owner_of(sitemap, hosts[url].codes, name):
            table.refuse("external", f"holds {url}, which this build writes", "Remove it.")


def _refuse_unused_settings(config: Config, table: TomlTable) -> None:
    _needs(table, "lastmodFile", bool(config.lastmod), "`lastmod`")
    _needs(table, "dateSelector", bool(config.lastmod), "`lastmod`")
    for key in ("contentSelector", "dateSelector"):
        _needs(table, key, config.reads_html, "pages that are read from HTML")
    has_use = config.reads_content or config.media.images
    _needs(table, "contentSelector", has_use, 'lastmod = "content", `history` or `images`')


def _needs(table: TomlTable, key: str, is_met: bool, what: str) -> None:
    if key in table and not is_met:
        table.refuse(key, f"has no effect without {what}", "Remove it, or add what it needs.")
