"""Collects what the built pages say about their address and their language."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from pagedeck_tasks.base.languages import (
    X_DEFAULT,
    is_tag,
    language_of,
    likely_subtags,
    normalize_tag,
)
from pagedeck_tasks.base.urls import split_url, stem
from pagedeck_tasks.commands.init.locales import (
    commonest,
    marker_of,
    same_language,
    stands_for,
    tag_of_code,
    usable_tag,
)
from pagedeck_tasks.pages.model import Omit
from pagedeck_tasks.sources.html.files import HtmlFile, HtmlFiles, address_of
from pagedeck_tasks.sources.html.tags import PageTags

Files = dict[str, PageTags]
"""The tags of HTML files, by their names within a folder."""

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
    tags: tuple[str, ...] = ()
    """Its language: the tags under which hreflang links name it, or else its `lang`."""
    lang: str = ""
    is_linked: bool = False
    versions: frozenset[str] = frozenset()
    """The other pages that its hreflang links name, by the stems of their addresses."""
    title_language: str = ""
    """The commonest language in its title's script, unless that is Latin."""

    @property
    def language(self) -> str:
        return language_of(self.tags[0]) if self.tags else ""

    def has_any(self, tags: Collection[str]) -> bool:
        return not set(tags).isdisjoint(self.tags)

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
    claims: dict[HtmlFile, list[tuple[str, ...]]] = defaultdict(list)
    versions = {}
    for built in pages:
        named = defaultdict(set)
        for tag, href in built.tags.alternates:
            if (other := html.linked(built, href)) in pages and tag.lower() != X_DEFAULT:
                named[other].add(_valid(tag, pages[other]))
        versions[built] = frozenset(stem(pages[other]) for other in named if other is not built)
        for other, tags in named.items():
            # A template that gives every language the page's own URL says nothing about any.
            if len(set(map(language_of, tags))) > 1:
                tags = {tag for tag in tags if same_language(tag, other.tags.lang)}
            claims[other].append(tuple(sorted(tags - {""})))
    found = []
    for built, address in pages.items():
        lang, old = (_valid(tag, address) for tag in (built.tags.lang, old_tags.get(built, "")))
        linked = _agreed(claims[built])
        # Old sitemaps have wrong pairs, so their tag needs the support of the page or its path.
        is_supported = not lang or same_language(old, lang) or bool(marker_of(old, address))
        claim = linked or tuple(filter(None, [old if old and is_supported else lang]))
        title = _title_language(built.tags.title)
        found.append(PageEvidence(address, claim, lang, bool(linked), versions[built], title))
    return found


def usual_tags(pages: Iterable[PageEvidence]) -> tuple[str, ...]:
    """Return the tags of these pages' commonest language. Links take priority over `lang`."""
    claiming = [page for page in pages if page.tags]
    language = commonest(page.language for page in claiming)
    own = [page for page in claiming if page.language == language]
    return _agreed([page.tags for page in own if page.is_linked] or [page.tags for page in own])


def _agreed(claims: list[tuple[str, ...]]) -> tuple[str, ...]:
    """Return the commonest tag, and those that mostly come with it. Others are another locale's."""
    first = commonest(tag for claim in claims for tag in claim)
    together = Counter(tag for claim in claims if first in claim for tag in claim)
    return tuple(sorted(tag for tag, number in together.items() if number * 2 > together[first]))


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
        or (built in originals and _is_in_other_language(built))
    ]


def _is_in_other_language(built: HtmlFile) -> bool:
    """A template that gives a translation the original's `lang` may give it its canonical too."""
    tag = tag_of_code(built.name.partition("/")[0])
    return bool(tag and built.tags.lang) and not stands_for(tag, normalize_tag(built.tags.lang))


def _valid(written: str, address: str) -> str:
    """An unknown tag is kept only if a folder has its name."""
    return usable_tag(written) or (written if written and f"/{written}/" in address else "")


def _title_language(title: str) -> str:
    """The page's own name also counts by itself, since the site's may be long and in English."""
    own = re.split(r"\s[|·\u2013\u2014-]\s", title)[0]
    for part in () if title.isascii() else (title, own):
        scripts = Counter(unicodedata.name(each, "?").split()[0] for each in part if each.isalpha())
        found = [tag for name, tag in _LANGUAGE_OF_SCRIPT.items() if scripts[name] > 1]
        if found and scripts["LATIN"] * 3 <= scripts.total() * 2:
            return found[0]
    return ""
