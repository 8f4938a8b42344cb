"""A built site's hosts, base and locales are told from its folders and tags."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from pagedeck_tasks.base.languages import is_tag, normalize_tag
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.base.urls import resolve, split_url
from pagedeck_tasks.config.toml import PLAIN_NAME
from pagedeck_tasks.sources.html.site import address_of, unlisted_by_name
from pagedeck_tasks.sources.html.tags import PageTags

_T = TypeVar("_T")

Files = dict[str, PageTags]


class Mount(NamedTuple):
    origin: str
    base: str


class Found(NamedTuple):
    code: str
    prefix: str
    tag: str
    pages: int


def public(files: Files) -> Files:
    return {
        name: tags
        for name, tags in files.items()
        if not (tags.refresh or tags.noindex or _is_special(name))
    }


def mount_of(files: Files, language: str = "") -> Mount | None:
    """Return where most pages say that they are, if their URLs end in their own paths."""
    votes: Counter[Mount] = Counter()
    for name, tags in files.items():
        own = (url for tag, url in tags.alternates if _same_language(tag, language or tags.lang))
        if parts := split_url(tags.canonical or next(own, "")):
            path, tail = stem(parts[1]), stem(address_of(name))
            if path.endswith(tail):
                votes[Mount(parts[0], path.removesuffix(tail))] += 1
    return _most(votes.elements())


def trees_in(files: Files, origin: str) -> dict[str, Mount]:
    """Return the folders that are each a whole host's, as Hugo's multihost mode makes them."""
    folders, loose = by_folder(files)
    mounts = {
        name: mount_of(inside, name if _is_code(name) else "") for name, inside in folders.items()
    }
    roots = {name: m for name, m in mounts.items() if m and not m.base.endswith(f"/{name}")}
    claims = Counter(mount.origin for mount in roots.values())
    trees = {name: mount for name, mount in roots.items() if claims[mount.origin] == 1}
    alone = not loose and trees.keys() == folders.keys()
    return {name: mount for name, mount in trees.items() if alone or mount.origin != origin}


def locales_in(files: Files, url: str, hint: str) -> tuple[list[Found], list[str]]:
    """Return the locales of the tree at `url`, and the pages of none. `hint` may be a code."""
    found = _prefixed(files, url)
    prefixes = tuple(f"{each.prefix[1:]}{end}" for each in found for end in ("/", ".html"))
    rest = {name: tags for name, tags in files.items() if not name.startswith(prefixes)}
    if not rest:
        return found, []
    tag = _own_tag(rest, url) or _lang(rest) or (normalize_tag(hint) if _is_code(hint) else "en")
    if any(tag in (each.tag, normalize_tag(each.code)) for each in found):
        return found, sorted(rest)
    return [Found(hint if _is_code(hint) else tag, "", tag, len(rest)), *found], []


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


def _prefixed(files: Files, url: str, deeper: bool = True) -> list[Found]:
    """Find the folders that are locales, here or one level down, as `docs/en/` and `docs/de/`."""
    folders, loose = by_folder(files)
    spoken = {name: _tag_of(name, inside, f"{url}/{name}") for name, inside in folders.items()}
    voices = Counter([*spoken.values(), _own_tag(loose, url) or _lang(loose)])
    found = []
    for name, tag in spoken.items():
        if _is_code(name) and _same_language(tag, name):
            found.append(Found(name, f"/{name}", tag, len(folders[name])))
        elif (
            voices[tag] > 1
            and _is_mirror(name, folders, files)
            and not _own_tag(folders[name], f"{url}/{name}")
        ):
            found.append(Found(name, f"/{name}", normalize_tag(name), len(folders[name])))
        elif (
            tag and voices[tag] == 1 and len(voices.keys() - {""}) > 1 and _is_whole(name, folders)
        ):
            found.append(Found(tag, f"/{name}", tag, len(folders[name])))
    for name, inside in folders.items() if deeper and not found else ():
        if len(within := _prefixed(inside, f"{url}/{name}", deeper=False)) > 1:
            return [each._replace(prefix=f"/{name}{each.prefix}") for each in within]
    return found


def _tag_of(name: str, files: Files, url: str) -> str:
    """What a folder's pages say outranks its name: `/it/` may be IT, and `/uk/` in English."""
    if tag := _own_tag(files, url):
        return tag
    if _is_code(name) and any(_same_language(tags.lang, name) for tags in files.values()):
        return normalize_tag(name)
    return _lang(files) or (normalize_tag(name) if _is_short_code(name) else "")


def _is_mirror(name: str, folders: dict[str, Files], files: Files) -> bool:
    """Tell whether a folder repeats the top or a sibling, as a locale with a wrong `lang` does."""
    if not _is_short_code(name):
        return False
    own = folders[name].keys()
    siblings = [
        each
        for other, each in folders.items()
        if other != name and _same_language(other, _lang(each))
    ]
    models = siblings + [files] * (len(own) > 1)
    return any(len(own & each.keys()) > 0.7 * len(own) for each in models)


def _is_whole(name: str, folders: dict[str, Files]) -> bool:
    """Tell whether a folder could be a site: it has a home page, and no language folders."""
    inner = by_folder(folders[name])[0]
    return "index.html" in folders[name] and sum(map(_is_code, inner)) < max(2, len(inner))


def _own_tag(files: Files, url: str) -> str:
    """Return the tag under which most pages link to themselves."""
    tags = (
        normalize_tag(tag)
        for name, each in files.items()
        for tag, href in each.alternates
        if stem(resolve(href, url + address_of(name)) or "") == stem(url + address_of(name))
    )
    return _most(filter(is_tag, tags)) or ""


def _lang(files: Files) -> str:
    tags = Counter(normalize_tag(each.lang) for each in files.values() if each.lang)
    return next((tag for tag, _ in tags.most_common() if is_tag(tag)), "")


def _is_code(name: str) -> bool:
    return bool(PLAIN_NAME.fullmatch(name)) and is_tag(normalize_tag(name))


def _is_short_code(name: str) -> bool:
    """Only two-letter languages count, since `css`, `doc` and `api` are language codes too."""
    return _is_code(name) and len(normalize_tag(name).split("-")[0]) == 2


def _same_language(one: str, other: str) -> bool:
    return bool(one) and normalize_tag(one).split("-")[0] == normalize_tag(other).split("-")[0]


def _is_special(name: str) -> bool:
    """Tell a 404 page or the like, at the top or in a first-level folder that may be a locale's."""
    return any(unlisted_by_name(address_of(each)) for each in (name, name.partition("/")[2]))


def _most(votes: Iterable[_T]) -> _T | None:
    return next((vote for vote, _ in Counter(votes).most_common(1)), None)
