"""Lists the settings by their config names, and selects those that affect a locale's files."""

import json
from collections.abc import Collection, Iterable
from typing import Any

from blake3 import blake3

from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.rules import RULE_OMITS
from pagedeck_tasks.version import __version__

Settings = dict[str, Any]

RULES = [f"build.routing.{table}" for table in RULE_OMITS]

HISTORY = "the deployed history"

_PUBLIC = [
    *("build.xDefault", "build.cleanUrls", "build.hosting", "build.trailingSlash"),
    *(f"build.sitemap.{key}" for key in ("pattern", "folder", "gzip", "maxUrls", "sections")),
    *(f"build.sitemap.{key}" for key in ("lastmod", "dateSelector", "contentSelector")),
    *(f"build.sitemap.{key}" for key in ("images", "videos", "news.name")),
]
_RELEASE = "the release of pagedeck-tasks"
_SCHEME = "the scheme or port of build.origin"


def settings_of(config: Config, history: str = "") -> Settings:
    """`history` is the digest of the deployed history, if the build reads one."""
    tree = config.trees[0]
    settings: Settings = {
        _RELEASE: __version__,
        HISTORY: history[:8] or None,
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


def public_settings(settings: Settings, codes: Collection[str]) -> dict[str, str]:
    """Return hashes of the settings that a history records, for the locales of its tree.

    They explain a loss or show in the files. Patterns and paths are left out, since a hash would
    confirm a guess at them.
    """
    of_locales = (f"locales.{c}.{key}" for c in codes for key in ("prefix", "hreflang", "fallback"))
    return {name: hashed_setting(settings[name]) for name in (*_PUBLIC, *of_locales)}


def hashed_setting(value: object) -> str:
    return blake3(json.dumps(value).encode()).hexdigest(4)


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


def link_settings(settings: Settings, linked: Collection[str], has_default: bool) -> Settings:
    """Return the settings that show in links to these locales."""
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
