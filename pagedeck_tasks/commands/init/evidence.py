"""Collects what each built page says about its language."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from typing import NamedTuple

from pagedeck_tasks.base.languages import X_DEFAULT, better_tag, is_tag, language_of, normalize_tag
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.base.urls import bare_host, origin_in, resolve, split_url
from pagedeck_tasks.config.toml import PLAIN_NAME
from pagedeck_tasks.pages.model import Omit
from pagedeck_tasks.sources.html.files import address_of
from pagedeck_tasks.sources.html.nonpages import SHELL_NAME, may_be_special, special_kind
from pagedeck_tasks.sources.html.tags import PageTags

Files = dict[str, PageTags]

_MANY_COPIES = 3
_FEW_SYNDICATED = 0.1


class Evidence(NamedTuple):
    address: str
    linked_as: tuple[str, ...]
    """The tags under which hreflang links name the page."""
    lang: str
    tags: PageTags
    """What the build needs to place it: its `lang` and its links to itself."""
    links_to_home: bool = False
    """Whether it is a translation of a home page, by its links."""

    @property
    def claim(self) -> tuple[str, ...]:
        languages = tuple(tag for tag in self.linked_as if tag != X_DEFAULT)
        return languages or ((self.lang,) if self.lang else ())


def public(files: Files) -> Files:
    return {
        name: tags
        for name, tags in files.items()
        if not (tags.refresh or tags.noindex or _is_special(name, tags))
        if tags.no_page in ("", Omit.SHELL.name)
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


def evidence_of(files: Files, base_url: str, with_links: Container[str]) -> list[Evidence]:
    """Describe the pages of the tree at `base_url`. Copies of other pages are left out.

    The build will see only the links of the files `with_links`. Others are the old sitemap's.
    """
    addresses = {name: address_of(name) for name in sorted(files)}
    by_stem = {stem(base_url + address): name for name, address in addresses.items()}

    own_origin = origin_in(f"{base_url}/")

    def is_foreign(href: str) -> bool:
        return bare_host(resolve(href, base_url) or own_origin) != bare_host(own_origin)

    def target(href: str, name: str) -> str | None:
        page = base_url + addresses[name]
        url = resolve(href, resolve(files[name].base, page) or page) or ""
        origin, path = split_url(url.partition("?")[0]) or ("", "")
        # Links are often written for another spelling of the host.
        if bare_host(origin) != bare_host(own_origin):
            return None
        return (
            name if stem(own_origin + path) == stem(page) else by_stem.get(stem(own_origin + path))
        )

    votes: dict[str, Counter[str]] = defaultdict(Counter)
    own_links, translations = {}, {}
    for name, tags in files.items():
        links = [(normalize_tag(tag), target(href, name)) for tag, href in tags.alternates]
        links = [(tag, to) for tag, to in dict.fromkeys(links) if to and _is_usable(tag)]
        own_links[name] = [tag for tag, to in links if to == name]
        translations[name] = {
            addresses[to or ""] for tag, to in links if to != name and tag != X_DEFAULT
        }
        # A template that gives every language the page's own URL says nothing about any.
        languages: dict[str | None, set[str]] = defaultdict(set)
        for tag, to in links:
            languages[to].update({language_of(tag)} if tag != X_DEFAULT else ())
        for tag, to in links:
            if len(languages[to]) <= 1 or language_of(tag) == language_of(files[to or ""].lang):
                votes[to or ""][tag] += 1
    originals = {
        name: target(tags.canonical, name) for name, tags in files.items() if tags.canonical
    }
    copies = _copies(originals, addresses)
    copies -= _translations({name: (files[name], files[originals[name] or ""]) for name in copies})
    # If many pages name another host, they were built for it. A few such pages are syndicated.
    elsewhere = {name for name, to in originals.items() if to is None}
    if len(elsewhere) < _FEW_SYNDICATED * len(files):
        copies |= {n for n in elsewhere if is_foreign(files[n].canonical)}
    found = []
    for name, address in addresses.items():
        if name not in copies:
            lang = normalize_tag(files[name].lang)
            links_to_self = "".join(f"{tag}\t{base_url}{address}\n" for tag in own_links[name])
            tags = PageTags(
                hreflangs=links_to_self if name in with_links else "", lang=files[name].lang
            )
            is_home = any(
                each == "/" or is_short_code(stem(each)[1:]) for each in translations[name]
            )
            if not is_tag(lang):
                # A country's code may stand for its language, as `jp` often does.
                lang = (f"/{lang}/" in address and better_tag(lang)) or ""
            found.append(Evidence(address, _agreed(votes[name]), lang, tags, is_home))
    return found


def usual_tags(pages: Iterable[Evidence]) -> tuple[str, ...]:
    """Return the tags that most of these pages have. Links take priority over `lang`."""
    pages = list(pages)
    linked = [page.claim for page in pages if set(page.linked_as) - {X_DEFAULT}]
    claims = linked or [page.claim for page in pages if page.claim]
    for first, most in Counter(tag for claim in claims for tag in claim).most_common(1):
        # Tags that never name the same page are those of several locales.
        together = Counter(tag for claim in claims if first in claim for tag in claim)
        return tuple(tag for tag, number in together.most_common() if number * 2 > most)
    return ()


def is_code(name: str) -> bool:
    return bool(PLAIN_NAME.fullmatch(name)) and is_tag(normalize_tag(name))


def is_short_code(name: str) -> bool:
    """Only two-letter languages count, since `css`, `doc` and `api` are language codes too."""
    return len(language_of(name)) == 2 and is_code(name)


def same_language(one: str, other: str) -> bool:
    return bool(one) and language_of(one) == language_of(other)


def _is_usable(tag: str) -> bool:
    return tag == X_DEFAULT or is_tag(tag)


def _agreed(votes: Counter[str]) -> tuple[str, ...]:
    """Keep the commonest language's tags that are in regular use, and x-default."""
    ranked = [(tag, number) for tag, number in votes.most_common() if tag != X_DEFAULT]
    tags = [tag for tag, n in ranked if n * 2 > ranked[0][1] and same_language(tag, ranked[0][0])]
    return (*tags, *([X_DEFAULT] if votes[X_DEFAULT] else []))


def _copies(originals: dict[str, str | None], addresses: dict[str, str]) -> set[str]:
    """A URL that many pages name is a template's mistake, unless they have its name too."""
    named = Counter(to for name, to in originals.items() if to != name)
    return {
        name
        for name, to in originals.items()
        if to not in (None, name) and originals.get(to or "", to) in (None, to)
        if named[to] < _MANY_COPIES or _is_twin(addresses[name], addresses[to or ""])
    }


def _translations(copies: dict[str, tuple[PageTags, PageTags]]) -> set[str]:
    """Return those of a language's copies that are translated after all, if most of them are."""
    found = {name for name, pair in copies.items() if _is_translation(*pair)}
    total, translated = (Counter(copies[n][0].lang for n in names) for names in (copies, found))
    return {n for n in found if translated[copies[n][0].lang] * 2 > total[copies[n][0].lang]}


def _is_translation(page: PageTags, original: PageTags) -> bool:
    """A page's own name comes before the site's, which even an untranslated copy may translate."""
    names = {re.split(r"\s[|·\u2013\u2014-]\s", each.title)[0] for each in (page, original)}
    return len(names) > 1 and not same_language(page.lang or original.lang, original.lang)


def _is_twin(one: str, other: str) -> bool:
    shorter, longer = sorted(map(stem, (one, other)), key=len)
    return bool(shorter) and longer.endswith(shorter)


def _is_special(name: str, tags: PageTags) -> bool:
    """Detect a 404 page or the like, at the top or in a folder that may be a locale's."""
    if tags.no_page and SHELL_NAME.search(f"/{name}"):
        return True
    paths = (address_of(each) for each in (name, name.partition("/")[2]))
    return any(may_be_special(p, tags.title) and special_kind(p, tags.title) for p in paths)
