"""Lists the settings by their config names, and selects those that affect a locale's files."""

from collections.abc import Collection, Iterable
from typing import Any

from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.rules import RULE_OMITS
from pagedeck_tasks.version import __version__

Settings = dict[str, Any]

RULES = [f"build.routing.{table}" for table in RULE_OMITS]

HISTORY = "the deployed history"

_RELEASE = "the release of pagedeck-tasks"
_SCHEME = "the scheme or port of build.origin"


def settings_of(config: Config) -> Settings:
    assert config.sitemap, "there is nothing to plan without [build.sitemap]"
    tree = config.trees[0]
    settings: Settings = {
        _RELEASE: __version__,
        "build.outDir": config.out_dir,
        "build.origin": config.origin,
        _SCHEME: tree.origin.replace(f"//{tree.host}", "//*"),
        "build.base": config.base,
        "build.xDefault": config.x_default,
        "build.routes": config.routes,
        "build.cleanUrls": config.clean_urls,
        "build.hosting": config.hosting,
        "build.html": config.reads_html,
        "build.documents": list(config.documents),
        "build.robots.allow": list(config.robots.allow if config.robots else ()),
        "build.robots.disallow": list(config.robots.disallow if config.robots else ()),
        "build.trailingSlash": config.trailing_slash,
        "build.exclude": list(config.exclude),
        "build.sitemap.pattern": config.sitemap.pattern,
        "build.sitemap.folder": config.sitemap.folder or None,
        "build.sitemap.gzip": config.sitemap.gzip,
        "build.sitemap.maxUrls": config.sitemap.max_urls,
        "build.sitemap.sections": config.sitemap.sections,
        "build.sitemap.lastmod": config.sitemap.lastmod,
        "build.sitemap.dateSelector": config.sitemap.date_selector,
        "build.sitemap.contentSelector": config.sitemap.content_selector,
        "build.sitemap.images": config.media.images,
        "build.sitemap.videos": config.media.videos,
        "build.sitemap.news.name": config.media.news and config.media.news.name,
        "build.sitemap.news.paths": list(config.media.news.paths if config.media.news else ()),
    }
    for name, table in zip(RULES, RULE_OMITS, strict=True):
        settings[name] = [[rule.path, rule.code] for rule in config.rules if rule.table == table]
    for code, locale in config.locales.items():
        apart = locale.folder != config.out_dir
        settings[f"locales.{code}.domain"] = locale.host if apart else None
        settings[f"locales.{code}.dir"] = locale.folder if apart else None
        settings[f"locales.{code}.prefix"] = locale.prefix
        settings[f"locales.{code}.hreflang"] = ", ".join(locale.tags)
        settings[f"locales.{code}.fallback"] = next(iter(locale.fallbacks), None)
    return settings


def own_settings(settings: Settings, code: str, has_entries: bool) -> Settings:
    """Return the settings that show in the names of a locale's files and in their `<loc>`s."""
    folder = f"locales.{code}.dir" if settings[f"locales.{code}.dir"] else "build.outDir"
    names = [
        _RELEASE,
        "build.sitemap.pattern",
        "build.sitemap.folder",
        "build.sitemap.gzip",
        folder,
    ]
    return _pick(settings, names + _address(settings, code) if has_entries else names)


def link_settings(settings: Settings, cohorts: Collection[Collection[str]]) -> Settings:
    """Return the settings that show in the links of pages that are in these sets of locales."""
    linked = {code for codes in cohorts for code in codes}
    neutral = next((c for c in linked if settings[f"locales.{c}.hreflang"] == X_DEFAULT), None)
    has_default = any(
        settings["build.xDefault"] in each and neutral not in each for each in cohorts
    )
    names = ["build.xDefault"] if has_default else []
    for code in sorted(linked):
        names += [*_address(settings, code), f"locales.{code}.hreflang"]
    return _pick(settings, names)


def _address(settings: Settings, code: str) -> list[str]:
    domain = f"locales.{code}.domain"
    origin = [_SCHEME, domain] if settings[domain] else ["build.origin"]
    return [*origin, "build.base", f"locales.{code}.prefix"]


def _pick(settings: Settings, names: Iterable[str]) -> Settings:
    return {name: settings[name] for name in names}
