"""Rejects settings that are valid alone, but conflict with others or would have no effect."""

from pagedeck_tasks.config.model import Config, Sitemap, file_in, owner_of
from pagedeck_tasks.config.toml import TomlTable


def refuse_conflicts(config: Config, top: TomlTable) -> None:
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

    _needs(build, "indexNow", bool(config.sitemap), "[build.sitemap]")
    _needs(build, "cleanUrls", config.reads_html, "pages that are read from HTML")
    if config.clean_urls is False and config.host.spelling.clean:
        problem = f"cannot hold on {config.host.title}, which redirects `/a.html`"
        build.refuse("cleanUrls", problem, "Remove it.")

    if config.sitemap:
        _refuse_taken_addresses(config, config.sitemap, top)
        _refuse_unused_settings(config, config.sitemap, build.table("sitemap"))

    if config.robots and config.base:
        index = config.sitemap.index_name if config.sitemap else "sitemap.xml"
        lines = " and ".join(f"'Sitemap: {tree.url(index)}'" for tree in config.trees)
        remedy = f"Remove the table, and add {lines} to the robots.txt at the host's root."
        build.refuse("robots", f"would be under {config.base}, where no crawler reads it", remedy)


def _refuse_taken_addresses(config: Config, sitemap: Sitemap, top: TomlTable) -> None:
    table = top.table("build").table("sitemap")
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


def _refuse_unused_settings(config: Config, sitemap: Sitemap, table: TomlTable) -> None:
    _needs(table, "lastmodFile", bool(sitemap.lastmod), "`lastmod`")
    _needs(table, "dateSelector", bool(sitemap.lastmod), "`lastmod`")
    for key in ("contentSelector", "dateSelector"):
        _needs(table, key, config.reads_html, "pages that are read from HTML")
    has_use = config.reads_content or sitemap.media.images
    _needs(table, "contentSelector", has_use, 'lastmod = "content", `history` or `images`')


def _needs(table: TomlTable, key: str, is_met: bool, what: str) -> None:
    if key in table and not is_met:
        table.refuse(key, f"has no effect without {what}", "Remove it, or add what it needs.")
