"""Collects what the built pages say about their address and their language."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from pagedeck_tasks.base.grouping import grouped
from pagedeck_tasks.base.languages import (
    X_DEFAULT,
    are_close,
    is_tag,
    language_of,
    language_of_country,
    normalize_tag,
)
from pagedeck_tasks.base.urls import split_url, stem
from pagedeck_tasks.commands.init.locales import (
    codes_in,
    commonest,
    is_national,
    marker_of,
    same_language,
    stands_for,
    tag_of_code,
    usable_tag,
)
from pagedeck_tasks.commands.init.text import languages_of
from pagedeck_tasks.pages.model import Omit
from pagedeck_tasks.sources.html.files import HtmlFile, HtmlFiles, address_of
from pagedeck_tasks.sources.html.tags import PageTags

Files = dict[str, PageTags]
"""The tags of HTML files, by their names within a folder."""

_CLEAR_SHARE = 0.75
_SHARE_BESIDE_A_CODE = 0.3
"""A language's folder often has many pages that are not yet translated."""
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
    is_copy: bool = False
    """Whether its canonical names another page, though it may be a translation."""
    text: str = ""
    """The language that most pages of its kind are written in, if that is known."""

    @property
    def language(self) -> str:
        return language_of(self.tags[0]) if self.tags else ""

    @property
    def is_overruled(self) -> bool:
        """Whether its language is known only from its text."""
        return self.language == self.text != "" and not same_language(self.lang, self.text)

    def has_any(self, tags: Collection[str]) -> bool:
        return not set(tags).isdisjoint(self.tags)

    def is_written_in(self, tag: str) -> bool:
        return bool(self.text) and are_close(self.text, tag)


def mount_of(files: Files, language: str = "") -> Mount | None:
    """Return where most pages say that they are, if their URLs end in their own paths."""
    votes, paths = Counter[Mount](), {stem(address_of(name)) for name in files}
    for name, tags in files.items():
        own = (url for tag, url in tags.alternates if same_language(tag, language or tags.lang))
        if parts := split_url(tags.canonical or next(own, "")):
            path, tail = stem(parts[1]), stem(address_of(name))
            # `/en/about` is another page, and not this one under a base, if it has a file too.
            if path == tail or (path.endswith(tail) and path not in paths):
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
    own = _pages(html)
    files = (built for built in html.files if built in own or _may_be_translated(html, built))
    pages = {b: b.address.removeprefix(b.tree.base_url) for b in files if b not in ignored}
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
    by_code: dict[str, dict[str, PageEvidence]] = defaultdict(dict)
    for built, address in pages.items():
        lang, old = (_valid(tag, address) for tag in (built.tags.lang, old_tags.get(built, "")))
        linked = _agreed(claims[built])
        # Old sitemaps have wrong pairs, so their tag needs the support of the page or its path.
        is_supported = not lang or same_language(old, lang) or bool(marker_of(old, address))
        claim = linked or tuple(filter(None, [old if old and is_supported else lang]))
        code = next(filter(tag_of_code, codes_in(address)), "")
        facts = claim, lang, bool(linked), versions[built], built not in own
        by_code[code][built.file] = PageEvidence(address, *facts)
    found = (p for code in by_code for p in _with_text(html.config.root, code, by_code[code]))
    return sorted(found, key=lambda page: page.address)


def _with_text(root: str, code: str, pages: dict[str, PageEvidence]) -> Iterator[PageEvidence]:
    """Read the files whose paths have one code, or none, for each language that they declare.

    Their text overrules that language if a code agrees with the text: the one in the paths, or the
    declared one if it is a country's, as `kr` is. Where no code names a language, the text
    overrules only English, which templates come with, and no link.
    """
    for declared, files in grouped((page.language for page in pages.values()), pages).items():
        shares, is_usual = languages_of(root, files), declared and is_national(declared)
        codes = [code] if is_usual else [code, declared]
        common = [tag for tag, share in shares.items() if share >= _SHARE_BESIDE_A_CODE]
        # A home page may be translated before all others.
        homes = [file for file in files if stem(pages[file].address) == (code and f"/{code}")]
        at_home = list(languages_of(root, homes)) if homes else []
        common += at_home if code else []
        # English is no evidence of a country: `/ca/` may be Catalan that is not yet translated.
        meant = {*map(language_of_country, codes)} - {"en"} | {language_of(tag_of_code(code))}
        named = next((m for tag in common for m in sorted(meant) if are_close(tag, m)), "")
        text = named or next((tag for tag, share in shares.items() if share > 0.5), "")
        is_default = declared in ("", "en") and not (code and is_national(tag_of_code(code)))
        is_clear = is_default and shares.get(text, 0) >= _CLEAR_SHARE
        is_kept = are_close(declared, text) or (is_usual and same_language(code, declared))
        tags = usual_tags(p for p in pages.values() if are_close(p.language, text)) or (text,)
        for file in files:
            page = pages[file]
            if page.is_copy and not named and (text or stands_for(code, page.lang)):
                continue
            if not is_kept and (named or (is_clear and not page.is_linked)):
                page = page._replace(tags=tags)
            yield page._replace(text=at_home[0] if at_home and page.address == "/" else text)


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


def _pages(html: HtmlFiles) -> set[HtmlFile]:
    """Return the pages, and the copies that are copies only by a wrong canonical."""
    copies = (built for built in html.files if built.omit is Omit.COPY)
    originals = {built: html.linked(built, built.tags.canonical) for built in copies}
    # If many pages name another host, they were built for it. A few such pages are syndicated.
    is_moved = list(originals.values()).count(None) >= _FEW_SYNDICATED * len(html.files)
    return {
        built
        for built in html.files
        if built.omit in (None, Omit.BAD_CANONICAL)
        or (built in originals and is_moved and originals[built] in (None, built))
    }


def _may_be_translated(html: HtmlFiles, built: HtmlFile) -> bool:
    """A template may give a page in a language's folder the canonical of its original."""
    if built.omit is not Omit.COPY or not (tag := tag_of_code(built.name.partition("/")[0])):
        return False
    original = html.linked(built, built.tags.canonical)
    return not (original and same_language(original.tags.lang, tag))


def _valid(written: str, address: str) -> str:
    """An unknown tag is kept only if a folder has its name."""
    return usable_tag(written) or (written if written and f"/{written}/" in address else "")
