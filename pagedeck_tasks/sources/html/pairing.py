"""Which built pages are translations of each other."""

from collections import defaultdict

from pagedeck_tasks.sources.html.judge import Built, BuiltSite

_Group = dict[str, Built]
"""By locale code."""


def translation_keys(site: BuiltSite, pages: dict[Built, str]) -> dict[Built, str]:
    """A key for each page, given with its locale's code."""
    groups = _by_links(site, pages)
    at_path: dict[str, list[_Group]] = defaultdict(list)
    for page, group in groups.items():
        at_path[page.identity].append(group)
    for page, code in pages.items():
        if page not in groups:
            near = at_path[page.identity]
            group = groups[page] = next((each for each in near if code not in each), {})
            if not group:
                near.append(group)
            group[code] = page

    # The key picks the shard, so it is a path that a new translation is unlikely to change.
    keys: dict[Built, str] = {}
    taken: set[str] = set()
    for page in pages:
        if page not in keys:
            group = groups[page]
            anchor = group.get(site.config.x_default or "") or group[min(group)]
            key = anchor.url if anchor.identity in taken else anchor.identity
            taken.add(key)
            keys.update(dict.fromkeys(group.values(), key))
    return keys


def _by_links(site: BuiltSite, pages: dict[Built, str]) -> dict[Built, _Group]:
    """The groups that returned links make. A link that would give a locale two pages is void."""
    named = {page: _named_by(site, page) for page in pages}
    groups: dict[Built, _Group] = {}
    for page, others in named.items():
        for other in others:
            if other in pages and page in named[other]:
                one = groups.get(page) or {pages[page]: page}
                two = groups.get(other) or {pages[other]: other}
                if one is not two and one.keys().isdisjoint(two):
                    one.update(two)
                    groups[page] = one
                    groups.update(dict.fromkeys(two.values(), one))
    return groups


def _named_by(site: BuiltSite, page: Built) -> list[Built]:
    hrefs = (href for tag, href in page.facts.alternates if tag.lower() != "x-default")
    found = (site.at_url(href) or site.locate(page.resolve(href)) for href in hrefs)
    return [other for other in found if other and other is not page]
