"""Telling a built site's hosts, base and locales from its folders and tags. Pure."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from pagedeck_tasks.config.table import PLAIN_NAME
from pagedeck_tasks.config.tags import is_tag, spell_tag
from pagedeck_tasks.sources.html.facts import Facts
from pagedeck_tasks.sources.html.judge import address_of, unlisted_by_name
from pagedeck_tasks.urls import resolve, split_url

_T = TypeVar("_T")

Files = dict[str, Facts]
"""By name, from some folder."""


class Mount(NamedTuple):
    """Where a folder is served."""

    origin: str
    base: str


class Found(NamedTuple):
    code: str
    prefix: str
    tag: str
    pages: int


def public(files: Files) -> Files:
    return {
        name: facts
        for name, facts in files.items()
        if not (facts.refresh or facts.noindex or _is_special(name))
    }


def mount_of(files: Files, language: str = "") -> Mount | None:
    """Where most pages say that they are, if their URLs end in their own paths."""
    votes: Counter[Mount] = Counter()
    for name, facts in files.items():
        own = (url for tag, url in facts.alternates if _same_language(tag, language or facts.lang))
        if parts := split_url(facts.canonical or next(own, "")):
            path, stem = _stem(parts[1]), _stem(address_of(name))
            if path.endswith(stem):
                votes[Mount(parts[0], path.removesuffix(stem))] += 1
    return _most(votes.elements())


def trees_in(files: Files, origin: str) -> dict[str, Mount]:
    """The folders that are each a whole host's, as Hugo's multihost mode makes them."""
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
    """The locales of the tree at `url`, and the pages that belong to none. `hint` may be a code."""
    folders, rest = by_folder(files)
    found = []
    for name, inside in folders.items():
        tag = _own_tag(inside, f"{url}/{name}")
        if _is_locale(name, tag, folders, rest, url):
            code = name if _is_code(name) else tag
            found.append(Found(code, f"/{name}", tag or spell_tag(code), len(inside)))
    prefixes = tuple(f"{each.prefix[1:]}{end}" for each in found for end in ("/", ".html"))
    rest = {name: facts for name, facts in files.items() if not name.startswith(prefixes)}
    if not rest:
        return found, []
    tag = _own_tag(rest, url) or _lang(rest) or (spell_tag(hint) if _is_code(hint) else "en")
    if any(tag in (each.tag, spell_tag(each.code)) for each in found):
        return found, sorted(rest)
    return [Found(hint if _is_code(hint) else tag, "", tag, len(rest)), *found], []


def by_folder(files: Files) -> tuple[dict[str, Files], Files]:
    """Each first-level folder's files, and those that are in none."""
    folders: dict[str, Files] = defaultdict(dict)
    loose = {}
    for name, facts in sorted(files.items()):
        folder, slash, inside = name.partition("/")
        if slash:
            folders[folder][inside] = facts
        else:
            loose[name] = facts
    return folders, loose


def _is_locale(name: str, tag: str, folders: dict[str, Files], loose: Files, url: str) -> bool:
    """A name is not enough: `css`, `doc` and `api` are languages too, and `/it/` may be IT."""
    inside = folders[name]
    if not _is_code(name):
        return (
            bool(tag and loose) and _own_tag(loose, url) not in ("", tag) and "index.html" in inside
        )
    if tag:
        return _same_language(tag, name)
    if any(_same_language(facts.lang, name) for facts in inside.values()):
        return True
    if len(spell_tag(name).split("-")[0]) > 2:
        return False
    elsewhere = {*loose}
    for other, files in folders.items():
        if other != name:
            elsewhere.update(files if _is_code(other) else (), (f"{other}/{n}" for n in files))
    shared = elsewhere & inside.keys()
    only_locales = all(map(_is_code, folders)) and loose.keys() <= {"index.html"}
    return bool(shared - {"index.html"}) or only_locales or not _lang(inside)


def _own_tag(files: Files, url: str) -> str:
    """The tag under which most pages link to themselves."""
    return (
        _most(
            spell_tag(tag)
            for name, facts in files.items()
            for tag, href in facts.alternates
            if _stem(resolve(href, url + address_of(name)) or "") == _stem(url + address_of(name))
            if is_tag(spell_tag(tag))
        )
        or ""
    )


def _lang(files: Files) -> str:
    tags = {spell_tag(facts.lang) for facts in files.values() if facts.lang}
    valid = set(filter(is_tag, tags))
    return _most(tag for facts in files.values() if (tag := spell_tag(facts.lang)) in valid) or ""


def _is_code(name: str) -> bool:
    return bool(PLAIN_NAME.fullmatch(name)) and is_tag(spell_tag(name))


def _same_language(one: str, other: str) -> bool:
    return bool(one) and spell_tag(one).split("-")[0] == spell_tag(other).split("-")[0]


def _stem(path: str) -> str:
    """What all spellings of one file's address share."""
    return path.removesuffix("/index.html").removesuffix(".html").rstrip("/")


def _is_special(name: str) -> bool:
    """A 404 page or the like, at the root or in a first-level folder, which may be a locale's."""
    return any(unlisted_by_name(address_of(each)) for each in (name, name.partition("/")[2]))


def _most(votes: Iterable[_T]) -> _T | None:
    return next((vote for vote, _ in Counter(votes).most_common(1)), None)
