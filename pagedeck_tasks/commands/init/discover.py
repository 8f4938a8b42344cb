"""A built site's hosts, base and locales are told from its folders and tags."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from pagedeck_tasks.base.languages import X_DEFAULT, is_tag, normalize_tag
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.base.urls import resolve, split_url
from pagedeck_tasks.config.toml import PLAIN_NAME
from pagedeck_tasks.sources.html.site import address_of, unlisted_by_name
from pagedeck_tasks.sources.html.tags import PageTags

_T = TypeVar("_T")
_CODE_IN_NAME = re.compile(r"[._-]([a-z]{2}(?:[-_][A-Za-z]{2}|[-_][Hh]an[st])?)(?=\.html?$)")

Files = dict[str, PageTags]


class Mount(NamedTuple):
    origin: str
    base: str


class Found(NamedTuple):
    code: str
    prefix: str
    tags: tuple[str, ...]


def public(files: Files) -> Files:
    return {
        name: tags
        for name, tags in files.items()
        if not (tags.refresh or tags.noindex or tags.no_page or _is_special(name))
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


def locales_in(files: Files, url: str, hint: str, has_picker: bool) -> list[Found]:
    """Return the locales of the tree at `url`. `hint` may be a code.

    `has_picker` says that the home page links to other home pages, as a language picker does.
    """
    files = _without_second_address(files, url)
    found = _prefixed(files, url) or _below_folders(files, url) or _in_file_names(files)
    rest = {
        name: tags for name, tags in files.items() if not any(_owns(each, name) for each in found)
    }
    if not rest:
        return found
    own = _own_tags(rest, url)
    tags = own or (_lang(rest) or (normalize_tag(hint) if _is_code(hint) else "en"),)
    same = [each for each in found if tags[0] in (*each.tags, normalize_tag(each.code))]
    is_alone = rest.keys() == {"index.html"} and not own and len(found) > 1
    is_neutral = X_DEFAULT in _self_links("index.html", rest.get("index.html"), url) and not own
    if found and "index.html" in rest and (has_picker or is_neutral) and (same or is_alone):
        return [Found("picker", "", (X_DEFAULT,)), *found]
    # Of locales that share a prefix, the first is given the pages that tell nothing.
    if same:
        return same + [each for each in found if each not in same]
    return [Found(hint if _is_code(hint) else tags[0], "", tags), *found]


def _without_second_address(files: Files, url: str) -> Files:
    """Some sites serve the default locale as both `/a` and `/en/a`, and canonicals pick one."""
    paths = {name: stem(address_of(name)) for name in files}
    originals = {url + path: name for name, path in paths.items()}
    copies = set()
    for name, tags in files.items():
        canonical = tags.canonical and resolve(tags.canonical, url + address_of(name))
        if original := originals.get(stem(canonical or "")):
            plain, prefixed = sorted([paths[name], paths[original]], key=len)
            code = _first_folder(prefixed)
            if prefixed == f"/{code}{plain}" and _same_language(files[original].lang, code):
                copies.add(name)
    # What else lies among such copies does not make their folder a locale.
    sizes = Counter(map(_first_folder, paths.values()))
    copied = Counter(_first_folder(paths[name]) for name in copies)
    dropped = {code for code, number in copied.items() if number * 2 > sizes[code] and code}
    return {
        name: tags
        for name, tags in files.items()
        if name not in copies and _first_folder(paths[name]) not in dropped
    }


def _first_folder(path: str) -> str:
    return path[1:].partition("/")[0]


def _owns(locale: Found, name: str) -> bool:
    if locale.prefix:
        return name.startswith((f"{locale.prefix[1:]}/", f"{locale.prefix[1:]}.html"))
    return f"/{locale.code}/" in f"/{name}" or _code_in_name(name) == locale.code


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


def _prefixed(files: Files, url: str) -> list[Found]:
    """Find the first-level folders that are locales."""
    folders, loose = by_folder(files)
    spoken = {name: _tags_of(name, inside, f"{url}/{name}") for name, inside in folders.items()}
    top = _own_tags(loose, url) or (_lang(loose),)
    voices = Counter(tags[0] for tags in (*spoken.values(), top))
    found = []
    for name, tags in spoken.items():
        tag, is_linked = tags[0], bool(_own_tags(folders[name], f"{url}/{name}"))
        if _is_code(name) and _same_language(tag, name):
            found.append(Found(name, f"/{name}", tags))
        elif voices[tag] > 1 and not is_linked and _is_mirror(name, folders, files):
            found.append(Found(name, f"/{name}", (normalize_tag(name),)))
        elif (
            tag and voices[tag] == 1 and len(voices.keys() - {""}) > 1 and _is_whole(name, folders)
        ):
            found.append(Found(tag, f"/{name}", tags))
    return found


def _below_folders(files: Files, url: str) -> list[Found]:
    """Find locales one level down, as in `docs/de/`, or in `13.0/de/` and `14.0/de/`."""
    found = []
    for name, inside in by_folder(files)[0].items():
        within = [each for each in _prefixed(inside, f"{url}/{name}") if _is_code(each.prefix[1:])]
        rest = {n: tags for n, tags in inside.items() if not any(_owns(e, n) for e in within)}
        if within[1:] or (
            within and _lang(rest) and not _same_language(_lang(rest), within[0].tags[0])
        ):
            found += [each._replace(prefix=f"/{name}{each.prefix}") for each in within]
    strays = [
        name for name in files if name != "index.html" and not any(_owns(e, name) for e in found)
    ]
    by_code = {each.code: each._replace(prefix="") for each in found}
    # A locale has one prefix, so with several folders, or pages outside them, all must share none.
    return list(by_code.values()) if strays or len(by_code) < len(found) else found


def _in_file_names(files: Files) -> list[Found]:
    """Find codes that stand before the ending of files which also exist with another, or none."""
    plain = {name: _CODE_IN_NAME.sub("", name) for name in files}
    twins = Counter(plain.values())
    by_code: dict[str, Files] = defaultdict(dict)
    for name, tags in files.items():
        if (code := _code_in_name(name)) and _is_short_code(code):
            by_code[code][name] = tags
    found = []
    for code, own in sorted(by_code.items()):
        paired, lang = sum(twins[plain[name]] > 1 for name in own), _lang(own)
        others = {name: files[name] for name in files.keys() - own}
        is_spoken = _same_language(lang, code) and lang != _lang(others)
        if paired * 2 > len(own) and (is_spoken or paired > 1 or f".{code}." in min(own)):
            found.append(Found(code, "", (_more_specific(code, lang),)))
    return found


def _code_in_name(name: str) -> str:
    return match[1] if (match := _CODE_IN_NAME.search(name)) else ""


def _tags_of(name: str, files: Files, url: str) -> tuple[str, ...]:
    """What a folder's pages say outranks its name: `/it/` may be IT, and `/uk/` in English."""
    if tags := _own_tags(files, url):
        return tags
    kindred = {n: tags for n, tags in files.items() if _same_language(tags.lang, name)}
    if _is_code(name) and kindred:
        return (_more_specific(name, _lang(kindred)),)
    return (_lang(files) or (normalize_tag(name) if _is_short_code(name) else ""),)


def _more_specific(code: str, lang: str) -> str:
    """`pt/` with lang="pt-BR" is pt-BR, and so is `pt_BR/` with lang="pt"."""
    tag = normalize_tag(code)
    return lang if lang.startswith(f"{tag}-") else tag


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
    models = [*siblings, files] if len(own) > 1 else siblings
    return any(len(own & each.keys()) > 0.7 * len(own) for each in models)


def _is_whole(name: str, folders: dict[str, Files]) -> bool:
    """Tell whether a folder could be a site: it has a home page, and no language folders."""
    inner = by_folder(folders[name])[0]
    return "index.html" in folders[name] and sum(map(_is_code, inner)) < max(2, len(inner))


def _own_tags(files: Files, url: str) -> tuple[str, ...]:
    """Return the tags under which most pages link to themselves, the commonest first."""
    votes = Counter(tag for name, tags in files.items() for tag in _self_links(name, tags, url))
    valid = [(tag, number) for tag, number in votes.most_common() if is_tag(tag)]
    return tuple(tag for tag, number in valid if number * 2 > valid[0][1])


def _self_links(name: str, tags: PageTags | None, url: str) -> list[str]:
    own = url + address_of(name)
    links = tags.alternates if tags else []
    found = (
        normalize_tag(tag) for tag, href in links if stem(resolve(href, own) or "") == stem(own)
    )
    return list(dict.fromkeys(found))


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
