"""Finds which built pages are translations of each other."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from posixpath import dirname

from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.sources.html.file import HtmlFile
from pagedeck_tasks.sources.html.files import HtmlFiles

_Group = dict[str, HtmlFile]


def translation_keys(html: HtmlFiles, pages: dict[HtmlFile, str]) -> dict[HtmlFile, str]:
    """Return a key for each page. `pages` maps each to its locale's code."""
    groups = _by_links(html, pages)
    at_path: dict[str, list[_Group]] = defaultdict(list)
    for page, group in groups.items():
        at_path[page.identity].append(group)
    locales = html.config.locales.values()
    has_prefix_shared = len({each.base_url for each in locales}) < len(locales)
    for page in _likeliest_first(pages) if has_prefix_shared else pages:
        if page not in groups:
            code = pages[page]
            near = at_path[page.identity]
            group = groups[page] = next((each for each in near if code not in each), {})
            if not group:
                near.append(group)
            group[code] = page

    # The key picks the shard, so it is a path that a new translation is unlikely to change.
    keys: dict[HtmlFile, str] = {}
    taken: set[str] = set()
    for page in pages:
        if page not in keys:
            group = groups[page]
            anchor = group.get(html.config.x_default or "") or group[min(group)]
            key = anchor.url if anchor.identity in taken else anchor.identity
            taken.add(key)
            keys.update(dict.fromkeys(group.values(), key))
    return keys


def _likeliest_first(pages: dict[HtmlFile, str]) -> list[HtmlFile]:
    """Order the pages, since a locale that shares its prefix can have two at one path.

    The others mean the one in their own folder, or else the one whose name has its locale's code.
    """
    neighbours = defaultdict(set)
    for page, code in pages.items():
        neighbours[page.identity, dirname(page.file)].add(code)
    return sorted(
        pages, key=lambda p: (-len(neighbours[p.identity, dirname(p.file)]), -len(p.file))
    )


def _by_links(html: HtmlFiles, pages: dict[HtmlFile, str]) -> dict[HtmlFile, _Group]:
    """Group pages that link to each other. A link that would give a locale two pages is ignored."""
    named = dict(_named(html, pages))
    groups: dict[HtmlFile, _Group] = {}
    for page, others in named.items():
        for other in others:
            one, two = groups.get(page), groups.get(other)
            if (one is None or one is not two) and page in named.get(other, ()):
                one, two = one or {pages[page]: page}, two or {pages[other]: other}
                if one.keys().isdisjoint(two):
                    one.update(two)
                    groups.update(dict.fromkeys(one.values(), one))
    return groups


def _named(html: HtmlFiles, pages: Iterable[HtmlFile]) -> Iterator[tuple[HtmlFile, list[HtmlFile]]]:
    """Yield the files that each page's links name. Its versions mostly give the same full URLs."""
    known: dict[str, list[HtmlFile]] = {}
    for page in pages:
        found = known.get(page.tags.hreflangs)
        if found is None:
            found = list(_linked(html, page))
            links = page.tags.alternates
            is_plain = all(href.startswith(("https://", "http://")) for _, href in links)
            if is_plain and len(dict(links)) == len(links):
                known[page.tags.hreflangs] = found
        yield page, found


def _linked(html: HtmlFiles, page: HtmlFile) -> Iterator[HtmlFile]:
    by_tag = defaultdict(list)
    for tag, href in page.tags.alternates:
        other = html.at_url(href) or html.locate(page.resolve(href))
        # An x-default link repeats another link, or leads to the home page, unless it is neutral.
        if other and (tag.lower() != X_DEFAULT or (other.locale and other.locale.is_neutral)):
            by_tag[tag.lower()].append(other)
    # A paginated list may give a tag once for each of its pages, and the same path is meant.
    for others in by_tag.values():
        yield from [each for each in others if each.identity == page.identity] or others
