"""Which settings changed between two builds, of those that matter to one locale."""

import json
from collections.abc import Collection, Iterator

from pagedeck_tasks.config.model import ARM, NOT_FOUND, REDIRECT, Config
from pagedeck_tasks.faults import few
from pagedeck_tasks.files.shards import Shard
from pagedeck_tasks.version import __version__

Settings = dict[str, str | list[str]]

_RELEASE = "the release of pagedeck-tasks"
_RULE_TABLES = {NOT_FOUND: "notFound", ARM: "experiments", REDIRECT: "redirects"}


def settings_of(config: Config) -> Settings:
    """Each setting's effective value, under its name in the config file."""
    values: dict[str, object] = {
        _RELEASE: __version__,
        "build.outDir": config.out_dir,
        "build.origin": config.origin,
        "build.base": config.base,
        "build.xDefault": config.x_default,
        "build.routes": config.routes,
        "build.trailingSlash": config.trailing_slash,
    }
    if sitemap := config.sitemap:
        values["build.sitemap.pattern"] = sitemap.pattern
        values["build.sitemap.gzip"] = sitemap.gzip
        values["build.sitemap.maxUrls"] = sitemap.max_urls
        values["build.sitemap.sections"] = sitemap.sections
        values["build.sitemap.lastmod"] = sitemap.lastmod
        values["build.sitemap.contentSelector"] = sitemap.content_selector
    for code, locale in config.locales.items():
        apart = locale.folder != config.out_dir
        values[f"locales.{code}.domain"] = locale.host if apart else None
        values[f"locales.{code}.dir"] = locale.folder if apart else None
        values[f"locales.{code}.prefix"] = locale.prefix
        values[f"locales.{code}.hreflang"] = locale.tag
        values[f"locales.{code}.fallback"] = next(iter(locale.fallbacks), None)

    settings: Settings = {k: "unset" if v is None else json.dumps(v) for k, v in values.items()}
    settings["build.exclude"] = list(config.exclude)
    for kind, table in _RULE_TABLES.items():
        rules = (rule for rule in config.rules if rule.kind == kind)
        settings[f"build.routing.{table}"] = [f"{r.path} in {r.code or 'all'}" for r in rules]
    return settings


def reach_of(config: Config, code: str, shards: list[Shard]) -> list[str]:
    """The settings that show in the names and bytes of these files."""
    cohorts = {block.codes for shard in shards for block in shard.blocks}
    linked = {each for codes in cohorts if len(codes) > 1 for each in codes}
    names = {_RELEASE, "build.sitemap.pattern", "build.sitemap.gzip", f"locales.{code}.dir"}
    if config.locales[code].folder == config.out_dir:
        names.add("build.outDir")
    if cohorts:
        names |= {"build.origin", "build.base"}
    for each in (linked | {code}) if cohorts else ():
        names |= {f"locales.{each}.domain", f"locales.{each}.prefix"}
    names |= {f"locales.{each}.hreflang" for each in linked}
    if config.x_default in linked:
        names.add("build.xDefault")
    if any(shard.dates for shard in shards):
        names |= {"build.sitemap.lastmod", "build.sitemap.contentSelector"}
    return sorted(names)


def shaping(codes: Collection[str]) -> set[str]:
    """The settings that can be why these locales list other pages than before."""
    if not codes:
        return set()
    return {
        *("build.routes", "build.trailingSlash", "build.exclude"),
        *(f"build.routing.{table}" for table in _RULE_TABLES.values()),
        *(f"locales.{code}.fallback" for code in codes),
    }


SHARDING = {"build.sitemap.maxUrls", "build.sitemap.sections"}


def changed_settings(old: Settings, new: Settings, names: Collection[str]) -> Iterator[str]:
    for name, now in new.items():
        was = old.get(name, now)
        if name not in names or was == now:
            continue
        if isinstance(was, str) or isinstance(now, str):
            yield f"{name} changed from {was} to {now}"
            continue
        differences = {"added": set(now) - set(was), "removed": set(was) - set(now)}
        told = [f"{what} {few(sorted(items))}" for what, items in differences.items() if items]
        yield f"{name} changed: {'; '.join(told) or 'its order'}"
