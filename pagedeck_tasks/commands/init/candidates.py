"""Proposes the locales that a tree might have. `layouts` then chooses among them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pagedeck_tasks.base.languages import X_DEFAULT, is_tag, language_of, normalize_tag
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.commands.init.evidence import (
    Evidence,
    is_code,
    is_short_code,
    same_language,
    usual_tags,
)
from pagedeck_tasks.config.toml import PLAIN_NAME

_LIKE_A_CODE = r"[A-Za-z]{2,3}(?:[-_][A-Za-z]{2,4})?"
_CODES_IN_PATH = re.compile(
    rf"/({_LIKE_A_CODE})(?=/|\.html?$)|[._-]([a-z]{{2}}(?:[-_][A-Za-z]{{2}}|[-_][Hh]an[st])?)(?=\.html?$|/$)"
)
_DEEPEST_PARENT = 2
_MOST_PARENTS = 4


class Candidate(NamedTuple):
    code: str
    prefix: str
    tags: tuple[str, ...]


PICKER = Candidate("picker", "", (X_DEFAULT,))


def families(pages: list[Evidence]) -> Iterator[list[Candidate]]:
    """Yield sets of locales that go together. Any of a set's members may be wrong."""
    folders = _folders(pages)
    common = usual_tags(pages)
    paths = Counter(path for page in pages for path in {page.address, _below_first(page.address)})
    by_parent: dict[str, list[Candidate]] = defaultdict(list)
    for prefix, own in folders.items():
        by_parent[prefix.rpartition("/")[0]] += _under_prefix(prefix, own, common, paths)
    yield by_parent.pop("", [])
    largest = sorted(by_parent.values(), key=lambda own: -sum(len(folders[c.prefix]) for c in own))
    yield from filter(None, largest[:_MOST_PARENTS])
    if by_country := list(_by_country(folders)):
        taken = {candidate.prefix.rpartition("/")[0] for candidate in by_country}
        single = (p for p in folders if p.count("/") == 1 and p not in taken)
        yield by_country + [c for p in single for c in _under_prefix(p, folders[p], common, paths)]
    yield _sharing_a_prefix(pages, common)


def codes_in(address: str) -> set[str]:
    """Return the folders and the endings of names that could be a language's code."""
    return {folder or ending for folder, ending in _CODES_IN_PATH.findall(address)}


def without_codes(address: str) -> str:
    def kept(found: re.Match[str]) -> str:
        return "" if is_short_code(found[1] or found[2]) else found[0]

    return stem(_CODES_IN_PATH.sub(kept, address))


def _folders(pages: list[Evidence]) -> dict[str, list[Evidence]]:
    folders = defaultdict(list)
    for page in pages:
        names = page.address.split("/")[1:]
        # `de.html` is the home page of the folder `de`.
        last = [names[-1].removesuffix(".html")] if names[-1].endswith(".html") else []
        names = names[:-1] + [name for name in last if is_short_code(name)]
        for depth in range(1, min(len(names), _DEEPEST_PARENT + 1) + 1):
            folders["/".join(["", *names[:depth]])].append(page)
    return folders


def _under_prefix(
    prefix: str, pages: list[Evidence], common: tuple[str, ...], paths: Counter[str]
) -> Iterator[Candidate]:
    """A folder may be the locale that its pages name, or the one that its own name does."""
    name, tags = prefix.rpartition("/")[2], usual_tags(pages)
    is_linked = any(set(page.linked_as) & set(tags) for page in pages)
    if named := _named_by(name, pages):
        yield Candidate(name, prefix, named)
    if not tags or same_language(tags[0], name):
        return
    has_home = any(page.address in (f"{prefix}/", f"{prefix}.html") for page in pages)
    if re.fullmatch(_LIKE_A_CODE, name):
        if is_linked or has_home or tags != common:
            yield Candidate(tags[0], prefix, tags)
        # The links may give only the language, where `lang` also has the script or the region.
        lang = Counter(page.lang for page in pages).most_common(1)[0][0]
        if lang not in tags and same_language(lang, tags[0]):
            yield Candidate(lang, prefix, (lang,))
    elif has_home and prefix.count("/") == 1 and _is_whole_site(prefix, pages, paths):
        yield Candidate(tags[0], prefix, tags)


def _is_whole_site(prefix: str, pages: list[Evidence], paths: Counter[str]) -> bool:
    """Distinguish `/deutsch/` from a few pages in another language, such as `/impressum/`."""
    home = next(page for page in pages if stem(page.address) == prefix)
    repeated = sum(paths[_below_first(page.address)] > 1 for page in pages if page is not home)
    return home.links_to_home or repeated * 2 > len(pages) - 1 > 0


def _below_first(address: str) -> str:
    return "/" + address[1:].partition("/")[2]


def _named_by(code: str, pages: list[Evidence]) -> tuple[str, ...]:
    """`pt/` with lang="pt-BR" is pt-BR, and so is `pt_BR/` with lang="pt"."""
    if not re.fullmatch(_LIKE_A_CODE, code) or not is_code(code):
        return ()
    tag = normalize_tag(code)
    agreeing = [page for page in pages if page.claim and same_language(page.claim[0], code)]
    if not agreeing:
        return (tag,) if is_short_code(code) else ()
    tags = usual_tags(agreeing)
    is_linked = any(set(page.linked_as) & set(tags) for page in agreeing)
    return tags if is_linked or tags[0].startswith(f"{tag}-") else (tag,)


def _by_country(folders: dict[str, list[Evidence]]) -> Iterator[Candidate]:
    """Propose locales with one folder for the country and one for the language, as `/ch/fr/`."""
    for prefix, pages in folders.items():
        if (found := re.fullmatch(r"/(\w\w)/(\w\w)", prefix)) and (tags := usual_tags(pages)):
            for language, country in (found.groups()[::-1], found.groups()):
                tag = normalize_tag(f"{language}-{'gb' if country.lower() == 'uk' else country}")
                if tag in tags or (tags == (language,) and language == found[2] and is_tag(tag)):
                    yield Candidate(tag, prefix, tags if tag in tags else (tag,))
                    break


def _sharing_a_prefix(pages: list[Evidence], common: tuple[str, ...]) -> list[Candidate]:
    """Propose a locale for each code in the paths, and for each tag that links use."""
    by_code, by_tags = defaultdict(list), defaultdict(list)
    for page in pages:
        for code in codes_in(page.address):
            by_code[code].append(page)
        if set(page.linked_as) - {X_DEFAULT}:
            by_tags[page.claim[0]].append(page)
    found = []
    for code, own in sorted(by_code.items(), key=lambda item: -len(item[1])):
        tags = usual_tags(own)
        if named := _named_by(code, own):
            found.append(Candidate(code, "", named))
        # A code such as `jp` marks a language if the pages of that language mostly bear it.
        in_language = sum(page.claim == tags for page in pages) if tags == common else 0
        is_marker = tags and not same_language(tags[0], code) and len(own) > max(1, in_language / 2)
        # A word such as the Spanish `de` ends a few names, in a language that has its own code.
        is_marker = is_marker and len(own) >= len(by_code.get(language_of(tags[0]), ()))
        if is_marker and PLAIN_NAME.fullmatch(code) and len(language_of(code)) == 2:
            found.append(Candidate(code, "", tags))
    taken = Counter(tag for candidate in found for tag in candidate.tags)
    found += [Candidate(tag, "", usual_tags(own)) for tag, own in by_tags.items() if not taken[tag]]
    has_picker = any(page.address == "/" and page.linked_as == PICKER.tags for page in pages)
    return [*found, PICKER] if has_picker else found
