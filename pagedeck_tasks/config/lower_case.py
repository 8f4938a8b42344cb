"""Converts the config's paths to lower case, since Netlify redirects built pages to that."""

from pagedeck_tasks.base.paths import in_lower_case
from pagedeck_tasks.config.model import Config, Locale, Tree


def with_lower_case_paths(config: Config) -> Config:
    sitemap = config.sitemap
    if sitemap:
        news = sitemap.media.news
        sitemap = sitemap._replace(
            sections={name: in_lower_case(path) for name, path in sitemap.sections.items()},
            media=sitemap.media._replace(news=news and news._replace(paths=_all(news.paths))),
        )
    return config._replace(
        base=in_lower_case(config.base),
        documents=_all(config.documents),
        dynamic=_all(config.dynamic),
        exclude=_all(config.exclude),
        rules=tuple(
            rule._replace(path=in_lower_case(rule.path), target=in_lower_case(rule.target))
            for rule in config.rules
        ),
        sitemap=sitemap,
        locales={code: _locale(locale) for code, locale in config.locales.items()},
        trees=tuple(map(_tree, config.trees)),
    )


def _all(patterns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(in_lower_case, patterns))


def _locale(locale: Locale) -> Locale:
    prefix, base_url = in_lower_case(locale.prefix), in_lower_case(locale.base_url)
    return locale._replace(prefix=prefix, base_url=base_url, lower_case=True)


def _tree(tree: Tree) -> Tree:
    return tree._replace(base_url=in_lower_case(tree.base_url), lower_case=True)
