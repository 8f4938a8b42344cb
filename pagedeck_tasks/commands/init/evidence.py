"""A set of built pages tells its language by its links, its `lang` and its folder's name."""

from collections import Counter, defaultdict
from itertools import chain

from pagedeck_tasks.base.languages import is_tag, normalize_tag
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.base.urls import resolve
from pagedeck_tasks.config.toml import PLAIN_NAME
from pagedeck_tasks.sources.html.files import address_of
from pagedeck_tasks.sources.html.special import special_kind
from pagedeck_tasks.sources.html.tags import PageTags

Files = dict[str, PageTags]


def public(files: Files) -> Files:
    return {
        name: tags
        for name, tags in files.items()
        if not (tags.refresh or tags.noindex or tags.no_page or _is_special(name, tags))
    }


def by_folder(files: Files) -> tuple[dict[str, Files], Files]:
    """Return each first-level folder's files, and those that are in none."""
    folders: dict[str, Files] = defaultdict(dict)
    loose = {}
    for name, tags in sorted(files.items()):
        folder, slash, inside = name.partition("/")
        if slash:
            folders[folder][inside] = tags
        else:
            loose[name] = tags
    return folders, loose


def own_tags(files: Files, url: str) -> tuple[str, ...]:
    """Return the tags under which most pages link to themselves, the commonest first."""
    pages = [list(filter(is_tag, self_links(name, tags, url))) for name, tags in files.items()]
    for first, most in Counter(chain(*pages)).most_common(1):
        # Tags that never stand on one page are of several locales.
        votes = Counter(tag for tags in pages if first in tags for tag in tags)
        return tuple(tag for tag, number in votes.most_common() if number * 2 > most)
    return ()


def self_links(name: str, tags: PageTags | None, url: str) -> list[str]:
    own = url + address_of(name)
    links = tags.alternates if tags else []
    found = (
        normalize_tag(tag) for tag, href in links if stem(resolve(href, own) or "") == stem(own)
    )
    return list(dict.fromkeys(found))


def lang_of(files: Files) -> str:
    tags = Counter(normalize_tag(each.lang) for each in files.values() if each.lang)
    return next((tag for tag, _ in tags.most_common() if is_tag(tag)), "")


def is_code(name: str) -> bool:
    return bool(PLAIN_NAME.fullmatch(name)) and is_tag(normalize_tag(name))


def is_short_code(name: str) -> bool:
    """Only two-letter languages count, since `css`, `doc` and `api` are language codes too."""
    return is_code(name) and len(normalize_tag(name).split("-")[0]) == 2


def same_language(one: str, other: str) -> bool:
    return bool(one) and normalize_tag(one).split("-")[0] == normalize_tag(other).split("-")[0]


def _is_special(name: str, tags: PageTags) -> bool:
    """Tell a 404 page or the like, at the top or in a first-level folder that may be a locale's."""
    return any(
        special_kind(address_of(each), tags.title) for each in (name, name.partition("/")[2])
    )
