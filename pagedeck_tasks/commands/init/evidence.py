"""Collects what the built pages say about their address and their language."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from pagedeck_tasks.base.languages import (
    X_DEFAULT,
    better_tag,
    is_of_country,
    is_tag,
    is_withdrawn,
    language_of,
    likely_subtags,
    normalize_tag,
)
from pagedeck_tasks.base.urls import split_url, stem
from pagedeck_tasks.pages.model import Omit
from pagedeck_tasks.sources.html.files import HtmlFile, HtmlFiles, address_of
from pagedeck_tasks.sources.html.tags import PageTags

Files = dict[str, PageTags]
"""The tags of HTML files, by their names within a folder."""

_CODES = (
    re.compile(r"/([A-Za-z]{2,3}(?:[-_][A-Za-z]{2,4})?)(?=/|\.html?$)"),
    re.compile(r"[._-]([a-z]{2}(?:[-_][A-Za-z]{2}|[-_][Hh]an[st])?)(?=\.html?$|/$)"),
)
_LANGUAGE_OF_SCRIPT = {
    "HIRAGANA": "ja",
    "KATAKANA": "ja",
    "HANGUL": "ko",
    "CJK": "zh",
    "GREEK": "el",
    "HEBREW": "he",
    "THAI": "th",
    "CYRILLIC": "ru",
    "ARABIC": "ar",
    "DEVANAGARI": "hi",
}
"""The commonest language in each script. Japanese also has CJK characters, so it comes first."""
_FEW_SYNDICATED = 0.1


class Mount(NamedTuple):
    origin: str
    base: str


class PageEvidence(NamedTuple):
    address: str
    tags: tuple[str, ...]
    """Its language: the tags under which hreflang links name it, or else its `lang`."""
    lang: str
    is_linked: bool
    versions: frozenset[str]
    """The other pages that its hreflang links name, by the stems of their addresses."""
    title_language: str
    """The commonest language in its title's script, unless that is Latin."""

    @property
    def language(self) -> str:
        return language_of(self.tags[0]) if self.tags else ""

    def is_written_in(self, tag: str) -> bool:
        """Return whether the title is in the script of a language that does not use Latin."""
        own = self.title_language
        return (own, language_of(tag)) in (("zh", "ja"), ("zh", "zh")) or bool(
            own and is_tag(tag) and likely_subtags(own).script == likely_subtags(tag).script
        )


def mount_of(files: Files, language: str = "") -> Mount | None:
    """Return where most pages say that they are, if their URLs end in their own paths."""
    votes: Counter[Mount] = Counter()
    for name, tags in files.items():
        own = (url for tag, url in tags.alternates if same_language(tag, language or tags.lang))
        if parts := split_url(tags.canonical or next(own, "")):
            path, tail = stem(parts[1]), stem(address_of(name))
            if path.endswith(tail):
                votes[Mount(parts[0], path.removesuffix(tail))] += 1
    return next((mount for mount, _ in votes.most_common(1)), None)


def trees_in(files: Files, origin: str) -> dict[str, Mount]:
    """Return the folders that are each a whole host's, as Hugo's multihost mode makes them."""
    folders: dict[str, Files] = defaultdict(dict)
    for name, tags in sorted(files.items()):
        folder, _, inside = name.partition("/")
        folders[folder][inside] = tags
    mounts = {
        name: mount_of(inside, name if is_tag(normalize_tag(name)) else "")
        for name, inside in folders.items()
        if "" not in inside
    }
    roots = {name: m for name, m in mounts.items() if m and not m.base.endswith(f"/{name}")}
    claims = Counter(mount.origin for mount in roots.values())
    trees = {name: mount for name, mount in roots.items() if claims[mount.origin] == 1}
    alone = trees.keys() == folders.keys()
    return {name: mount for name, mount in trees.items() if alone or mount.origin != origin}


def evidence_of(
    html: HtmlFiles, old_tags: Mapping[HtmlFile, str], ignored: Collection[HtmlFile]
) -> list[PageEvidence]:
    """Describe a tree's pages. `old_tags` has the tags that the old sitemap gave them."""
    pages = {
        built: built.address.removeprefix(built.tree.base_url)
        for built in _pages(html)
        if built not in ignored
    }
    votes: dict[HtmlFile, Counter[str]] = defaultdict(Counter)
    versions = {}
    for built in pages:
        named = defaultdict(set)
        for tag, href in built.tags.alternates:
            if (other := html.linked(built, href)) in pages and tag.lower() != X_DEFAULT:
                named[other].add(_valid(tag, pages[other]))
        versions[built] = frozenset(stem(pages[other]) for other in named if other is not built)
        for other, tags in named.items():
            # A template that gives every language the page's own URL says nothing about any.
            is_clear = len(set(map(language_of, tags))) == 1
            votes[other].update(
                t for t in sorted(tags) if t and (is_clear or same_language(t, other.tags.lang))
            )
    found = []
    for built, address in pages.items():
        lang, old = (_valid(tag, address) for tag in (built.tags.lang, old_tags.get(built, "")))
        linked = _agreed(votes[built])
        # Old sitemaps have wrong pairs, so their tag needs the support of the page or its path.
        is_supported = not lang or same_language(old, lang) or bool(marker_of(old, address))
        claim = linked or tuple(filter(None, [old if old and is_supported else lang]))
        title = _title_language(built.tags.title)
        found.append(PageEvidence(address, claim, lang, bool(linked), versions[built], title))
    return found


def usual_tags(pages: Iterable[PageEvidence]) -> tuple[str, ...]:
    """Return the tags of these pages' commonest language. Links take priority over `lang`."""
    claiming = [page for page in pages if page.tags]
    for language, _ in Counter(page.language for page in claiming).most_common(1):
        own = [page for page in claiming if page.language == language]
        claims = [page.tags for page in own if page.is_linked] or [page.tags for page in own]
        first, most = Counter(tag for claim in claims for tag in claim).most_common(1)[0]
        # Tags that never name the same page are those of several locales.
        together = Counter(tag for claim in claims if first in claim for tag in claim)
        return tuple(sorted(tag for tag, number in together.items() if number * 2 > most))
    return ()


def codes_in(address: str) -> dict[str, str]:
    """Map each folder and ending that could be a language's code to the path without it."""
    return {
        found[1]: stem(address[: found.start()] + address[found.end() :])
        for pattern in _CODES
        for found in pattern.finditer(address)
    }


def marker_of(tag: str, address: str) -> str:
    """Return the code by which a path marks a language, if it has one."""
    return next((code for code in codes_in(address) if stands_for(code, tag)), "")


def stands_for(code: str, tag: str) -> bool:
    """A language may go by its own code, such as `ja` or `jpn`, or by its country's, as `jp`."""
    if same_language(code, tag) or not is_tag(tag):
        return same_language(code, tag)
    if len(code) == 2:
        return is_of_country(tag, code)
    return len(code) == 3 and same_language(better_tag(code.lower()) or "", tag)


def same_language(one: str, other: str) -> bool:
    return bool(one) and language_of(one) == language_of(other)


def _pages(html: HtmlFiles) -> list[HtmlFile]:
    """Return the pages, and the copies that are copies only by a wrong canonical."""
    copies = (built for built in html.files if built.omit is Omit.COPY)
    originals = {built: html.linked(built, built.tags.canonical) for built in copies}
    # If many pages name another host, they were built for it. A few such pages are syndicated.
    is_moved = list(originals.values()).count(None) >= _FEW_SYNDICATED * len(html.files)
    return [
        built
        for built in html.files
        if built.omit in (None, Omit.BAD_CANONICAL)
        or (built in originals and is_moved and originals[built] in (None, built))
    ]


def _valid(written: str, address: str) -> str:
    """Correct a tag such as `jp`. An unknown one is kept only if a folder has its name."""
    tag = normalize_tag(written)
    if is_tag(tag) and not is_withdrawn(tag):
        return tag
    return better_tag(tag) or (tag if tag and f"/{tag}/" in address else "")


def _agreed(votes: Counter[str]) -> tuple[str, ...]:
    """Keep the commonest language's tags that are in regular use."""
    ranked = votes.most_common()
    return tuple(t for t, n in ranked if n * 2 > ranked[0][1] and same_language(t, ranked[0][0]))


def _title_language(title: str) -> str:
    if title.isascii():
        return ""
    scripts = Counter(unicodedata.name(each, "?").split()[0] for each in title if each.isalpha())
    is_latin = scripts["LATIN"] > 2 * (scripts.total() - scripts["LATIN"])
    return next(
        (t for name, t in _LANGUAGE_OF_SCRIPT.items() if scripts[name] and not is_latin), ""
    )
