"""Computes a page's canonical and alternates, for both sitemap entries and page heads."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.config.model import Config


class Linking(NamedTuple):
    """Which links a page gets, given the locales that have a version of it."""

    tags: list[tuple[str, str]]
    """Each tag and its locale, in the order of the links."""
    defaults: list[str]
    """The first of these locales that has a version is the x-default."""

    @classmethod
    def of(cls, config: Config, codes: Collection[str]) -> "Linking":
        locales = [config.locales[code] for code in codes]
        tags = [(tag, each.code) for each in locales if not each.is_neutral for tag in each.tags]
        neutral = [each.code for each in locales if each.is_neutral]
        return cls(sorted(tags), [*neutral, *filter(None, [config.x_default])])

    def targets(self, codes: Collection[str]) -> list[tuple[str, str]]:
        """Return the tag and locale of each link."""
        if len(codes) < 2:
            return []
        default = [(X_DEFAULT, code) for code in self.defaults if code in codes]
        return [each for each in self.tags if each[1] in codes] + default[:1]


class Links(NamedTuple):
    """The tags for a page's `<head>`. A page that is left out has no canonical."""

    canonical: str | None
    alternates: list[tuple[str, str]]
    noindex: bool = False

    def html(self) -> str:
        """Return the tags, escaped and one to a line."""
        from html import escape

        tags = ['<meta name="robots" content="noindex"/>'] if self.noindex else []
        if self.canonical:
            tags.append(f'<link rel="canonical" href="{escape(self.canonical)}"/>')
        for tag, url in self.alternates:
            tags.append(f'<link rel="alternate" hreflang="{escape(tag)}" href="{escape(url)}"/>')
        return "\n".join(tags)


def links_of(config: Config, code: str, versions: Mapping[str, str]) -> Links:
    urls = {each: config.locales[each].url(path) for each, path in versions.items()}
    targets = Linking.of(config, urls).targets(urls)
    return Links(urls[code], [(tag, urls[each]) for tag, each in targets])
