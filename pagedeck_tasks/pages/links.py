"""Computes a page's canonical and alternates, for both sitemap entries and page heads."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.config.model import Config


def link_targets(config: Config, codes: Sequence[str]) -> list[tuple[str, str]]:
    """Return the tag and locale of each link of a page that has versions in these locales."""
    if len(codes) < 2:
        return []
    locales = [config.locales[code] for code in codes]
    targets = sorted(
        (tag, each.code) for each in locales if not each.is_neutral for tag in each.tags
    )
    default = next((each.code for each in locales if each.is_neutral), config.x_default)
    return [*targets, (X_DEFAULT, default)] if default is not None and default in codes else targets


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
    return Links(urls[code], [(tag, urls[each]) for tag, each in link_targets(config, list(urls))])
