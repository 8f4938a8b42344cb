"""A tree's locales are told from its folders and tags."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from pagedeck_tasks.base.languages import X_DEFAULT, is_tag, normalize_tag
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.base.urls import resolve
from pagedeck_tasks.commands.init.evidence import (
    Files,
    by_folder,
    is_code,
    is_short_code,
    lang_of,
    own_tags,
    same_language,
    self_links,
)
from pagedeck_tasks.sources.html.files import address_of

_CODE_IN_NAME = re.compile(r"[._-]([a-z]{2}(?:[-_][A-Za-z]{2}|[-_][Hh]an[st])?)(?=\.html?$)")
_LIKE_A_CODE = re.compile("[A-Za-z]{2}(?:[-_][A-Za-z]{2,4})?|[A-Za-z]{3}")


class Found(NamedTuple):
    code: str
    prefix: str
    tags: tuple[str, ...]


def locales_in(files: Files, url: str, hint: str, has_picker: bool) -> list[Found]:
    """Return the locales of the tree at `url`. `hint` may be a code.

    `has_picker` says that the home page links to other home pages, as a language picker does.
    """
    files = _without_second_address(files, url)
    found = _by_country(files, url)
    taken = tuple(f"{_first_folder(each.prefix)}/" for each in found)
    found += _prefixed({n: tags for n, tags in files.items() if not n.startswith(taken)}, url)
    found = found or _below_folders(files, url) or _in_file_names(files)
    rest = _unowned(files, found)
    if not rest:
        return found
    own = own_tags(rest, url)
    tags = own or (lang_of(rest) or (normalize_tag(hint) if is_code(hint) else "en"),)
    same = [each for each in found if tags[0] in (*each.tags, normalize_tag(each.code))]
    is_alone = rest.keys() == {"index.html"} and not own and len(found) > 1
    is_neutral = X_DEFAULT in self_links("index.html", rest.get("index.html"), url) and not own
    if found and "index.html" in rest and (has_picker or is_neutral) and (same or is_alone):
        return [Found("picker", "", (X_DEFAULT,)), *found]
    # Of locales that share a prefix, the first is given the pages that tell nothing.
    if same:
        return same + [each for each in found if each not in same]
    root = Found(hint if is_code(hint) else tags[0], "", tags)
    return _with_mingled([root, *found], rest, files, url)


def _with_mingled(found: list[Found], rest: Files, files: Files, url: str) -> list[Found]:
    """Let the locales that have pages among the first one's, as at `blog/de/`, share its prefix."""
    found, by_code = list(found), _by_own_code(rest, url)
    for code, own in by_code.items():
        tags = own_tags(own, url) or (_more_specific(code, lang_of(own)),)
        at = next((at for at, each in enumerate(found) if set(tags) & set(each.tags)), None)
        if at is None:
            found.append(Found(code, "", tags))
        elif at > 0:
            # Under a shared prefix, a page that is not yet translated would change its locale.
            langs = {page.lang for name, page in files.items() if _owns(found[at], name)} - {""}
            if all(same_language(lang, tags[0]) for lang in langs):
                found[at] = found[at]._replace(prefix="")
        elif len(by_code) > 1 and any(f"/{code}/" in f"/{name}" for name in own):
            # Paths are paired without their locale's code, so that must be the folder's name.
            found[0] = found[0]._replace(code=code)
    return found


def _by_own_code(files: Files, url: str) -> dict[str, Files]:
    """Group pages by a folder that names their `lang`, or else by their link to themselves."""
    by_code: dict[str, Files] = defaultdict(dict)
    for name, page in files.items():
        folders = name.split("/")[:-1]
        codes = [each for each in folders if same_language(page.lang, each) and is_code(each)]
        codes += filter(is_tag, self_links(name, page, url))
        if codes:
            by_code[codes[0]][name] = page
    return by_code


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
            if prefixed == f"/{code}{plain}" and same_language(files[original].lang, code):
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


def _unowned(files: Files, found: list[Found]) -> Files:
    return {name: tags for name, tags in files.items() if not any(_owns(e, name) for e in found)}


def _owns(locale: Found, name: str) -> bool:
    if locale.prefix:
        return name.startswith((f"{locale.prefix[1:]}/", f"{locale.prefix[1:]}.html"))
    return f"/{locale.code}/" in f"/{name}" or _code_in_name(name) == locale.code


def _by_country(files: Files, url: str) -> list[Found]:
    """Find locales with one folder for the country and one for the language, as in `ch/fr/`."""
    folders = by_folder(files)[0]
    inner = {
        (first, second): own
        for first, inside in folders.items()
        for second, own in by_folder(inside)[0].items()
        if len(first) == len(second) == 2
    }
    spoken = {at: own for at, own in inner.items() if same_language(lang_of(own), at[1])}
    found = []
    for (first, second), own in inner.items():
        tags = own_tags(own, f"{url}/{first}/{second}") or (lang_of(own),)
        meant = _with_country(second, first), _with_country(first, second)
        # A bare language fits every country, so a first folder is one only if another repeats it.
        others = (each for (name, _), each in spoken.items() if name != first)
        if tags == (second,) and is_tag(meant[0]) and _repeats(own, others):
            tags = meant[:1]
        if tag := next((tag for tag in meant if tag in tags), None):
            found.append(Found(tag, f"/{first}/{second}", tags))
    # Beside other pages in its language, `en/us/` is a section, as in a newspaper.
    mixed = {
        name.partition("/")[0]
        for name in _unowned(files, found)
        if name.partition("/")[2] != "index.html"
    }
    return [each for each in found if _first_folder(each.prefix) not in mixed]


def _with_country(language: str, country: str) -> str:
    return normalize_tag(f"{language}-{'gb' if country.lower() == 'uk' else country}")


def _repeats(own: Files, models: Iterable[Files]) -> bool:
    return any(len(own.keys() & each.keys()) > 0.7 * len(own) for each in models)


def _prefixed(files: Files, url: str) -> list[Found]:
    """Find the first-level folders that are locales."""
    folders, loose = by_folder(files)
    spoken = {name: _tags_of(name, inside, f"{url}/{name}") for name, inside in folders.items()}
    top = own_tags(loose, url) or (lang_of(loose),)
    voices = Counter(tags[0] for tags in (*spoken.values(), top))
    found = []
    for name, tags in spoken.items():
        tag, is_linked = tags[0], bool(own_tags(folders[name], f"{url}/{name}"))
        if is_code(name) and same_language(tag, name):
            found.append(Found(name, f"/{name}", tags))
        elif voices[tag] > 1 and not is_linked and _is_mirror(name, folders, files):
            found.append(Found(name, f"/{name}", (normalize_tag(name),)))
        elif (
            tag
            and voices[tag] == 1
            and len(voices.keys() - {""}) > 1
            and _is_whole(name, folders, files, url)
        ):
            found.append(Found(tag, f"/{name}", tags))
    return found


def _below_folders(files: Files, url: str) -> list[Found]:
    """Find locales one level down, as in `docs/de/`, or in `13.0/de/` and `14.0/de/`."""
    found = []
    for name, inside in by_folder(files)[0].items():
        within = [each for each in _prefixed(inside, f"{url}/{name}") if is_code(each.prefix[1:])]
        rest = _unowned(inside, within)
        if within[1:] or (
            within and lang_of(rest) and not same_language(lang_of(rest), within[0].tags[0])
        ):
            found += [each._replace(prefix=f"/{name}{each.prefix}") for each in within]
    strays = _unowned(files, found).keys() - {"index.html"}
    by_code = {each.code: each._replace(prefix="") for each in found}
    # A locale has one prefix, so with several folders, or pages outside them, all must share none.
    return list(by_code.values()) if strays or len(by_code) < len(found) else found


def _in_file_names(files: Files) -> list[Found]:
    """Find codes that stand before the ending of files which also exist with another, or none."""
    plain = {name: _CODE_IN_NAME.sub("", name) for name in files}
    twins = Counter(plain.values())
    by_code: dict[str, Files] = defaultdict(dict)
    for name, tags in files.items():
        if (code := _code_in_name(name)) and is_short_code(code):
            by_code[code][name] = tags
    found = []
    for code, own in sorted(by_code.items()):
        paired, lang = sum(twins[plain[name]] > 1 for name in own), lang_of(own)
        others = {name: files[name] for name in files.keys() - own}
        is_spoken = same_language(lang, code) and lang != lang_of(others)
        if paired * 2 > len(own) and (is_spoken or paired > 1 or f".{code}." in min(own)):
            found.append(Found(code, "", (_more_specific(code, lang),)))
    return found


def _code_in_name(name: str) -> str:
    return match[1] if (match := _CODE_IN_NAME.search(name)) else ""


def _tags_of(name: str, files: Files, url: str) -> tuple[str, ...]:
    """What a folder's pages say outranks its name: `/it/` may be IT, and `/uk/` in English."""
    if tags := own_tags(files, url):
        return tags
    kindred = {n: tags for n, tags in files.items() if same_language(tags.lang, name)}
    if is_code(name) and kindred:
        return (_more_specific(name, lang_of(kindred)),)
    return (lang_of(files) or (normalize_tag(name) if is_short_code(name) else ""),)


def _more_specific(code: str, lang: str) -> str:
    """`pt/` with lang="pt-BR" is pt-BR, and so is `pt_BR/` with lang="pt"."""
    tag = normalize_tag(code)
    return lang if lang.startswith(f"{tag}-") else tag


def _is_mirror(name: str, folders: dict[str, Files], files: Files) -> bool:
    """Tell whether a folder repeats the top or a sibling, as a locale with a wrong `lang` does."""
    if not is_short_code(name):
        return False
    own = folders[name]
    siblings = [
        each
        for other, each in folders.items()
        if other != name and same_language(other, lang_of(each))
    ]
    return _repeats(own, [*siblings, files] if len(own) > 1 else siblings)


def _is_whole(name: str, folders: dict[str, Files], files: Files, url: str) -> bool:
    """Tell whether a folder is a site of its own, and not a few pages such as `impressum/`."""
    own = folders[name]
    inner = by_folder(own)[0]
    if "index.html" not in own or sum(map(is_code, inner)) >= max(2, len(inner)):
        return False
    links = (resolve(href, f"{url}/{name}/") or "" for _, href in own["index.html"].alternates)
    homes = {url, *(f"{url}/{other}" for other in folders if other != name and len(own) > 1)}
    models = [files, *(each for other, each in folders.items() if other != name)]
    return (
        bool(_LIKE_A_CODE.fullmatch(name))
        or not homes.isdisjoint(map(stem, links))
        or (len(own) > 1 and _repeats(own, models))
    )
