"""Which settings changed between two builds, of those that matter to one locale."""

import json
from collections.abc import Collection, Iterator

from pagedeck_tasks.config.model import ARM, NOT_FOUND, REDIRECT, Config
from pagedeck_tasks.faults import few
from pagedeck_tasks.files.shards import Shard
from pagedeck_tasks.paths import stem
from pagedeck_tasks.reasons.pages import Change
from pagedeck_tasks.version import __version__

Settings = dict[str, str | list[str]]

SHARDING = {"build.sitemap.maxUrls", "build.sitemap.sections"}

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


def changed_settings(old: Settings, new: Settings, names: Collection[str]) -> Iterator[str]:
    for name, now in new.items():
        if name in names and (was := old.get(name, now)) != now:
            yield f"{name} changed from {was} to {now}"


def shaping_settings(
    config: Config, old: Settings, new: Settings, changes: list[Change]
) -> Iterator[str]:
    """The changed settings that can be why these very pages came or went."""
    if not changes:
        return
    paths = {path for change in changes for path in change.pages}
    locales = (config.locales.get(change.code) for change in changes)
    codes = {code for each in locales if each for code in (each.code, *each.fallbacks)}
    names = {"build.routes", "build.trailingSlash", *(f"locales.{code}.fallback" for code in codes)}
    yield from changed_settings(old, new, names)

    if (was := old["build.exclude"]) != (now := new["build.exclude"]):
        from pagedeck_tasks.config.exclude import excluder

        before, after = excluder(was), excluder(now)
        if any(before(path) != after(path) for path in paths):
            yield _changed_list("build.exclude", set(was), set(now))

    for name in (f"build.routing.{table}" for table in _RULE_TABLES.values()):
        if old[name] != new[name]:
            rules = {f"{stem(path)} in {code}" for path in paths for code in (*codes, "all")}
            one, other = ({r for r in each[name] if _stemmed(r) in rules} for each in (old, new))
            if one != other:
                yield _changed_list(name, one, other)


def _stemmed(rule: str) -> str:
    path, rest = rule.split(" ", 1)
    return f"{stem(path)} {rest}"


def _changed_list(name: str, was: set[str], now: set[str]) -> str:
    differences = {"added": now - was, "removed": was - now}
    told = [f"{what} {few(sorted(items))}" for what, items in differences.items() if items]
    return f"{name} changed: {'; '.join(told) or 'its order'}"
