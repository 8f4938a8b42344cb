"""Proposes a tree's locales, and says where its pages disagree with them.

A first-level folder is a locale if its name and its pages agree on a language. The other pages are
the root's. Languages whose translations lie among those pages share the root's prefix.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, InvalidValue, count, shown
from pagedeck_tasks.base.languages import (
    X_DEFAULT,
    better_tag,
    is_tag,
    is_withdrawn,
    language_of,
    language_of_country,
    likely_subtags,
    normalize_tag,
)
from pagedeck_tasks.base.urls import normalize_path, split_url, stem
from pagedeck_tasks.commands.init.evidence import (
    PageEvidence,
    codes_in,
    marker_of,
    same_language,
    stands_for,
    usual_tags,
)

_MOST_OTHERS = 0.2
"""The share of the root's pages that may be in other languages. A folder's name allows half."""
_MANY_PATHS = 0.1
_COUNTRY_AND_LANGUAGE = re.compile(r"/[A-Za-z]{2}/[A-Za-z]{2}(?=/)")
_EXAMPLE = "Write each as a language's tag and its prefix, as in en=/,pt-BR=/pt."


class LocalePlace(NamedTuple):
    """A locale as `--locales` gives it."""

    tags: tuple[str, ...]
    prefix: str
    origin: str = ""
    """It is empty for a locale on the site's own host."""

    def __str__(self) -> str:
        return f"{'+'.join(self.tags)}={self.origin + self.prefix or '/'}"


def parse_locales(text: str) -> list[LocalePlace]:
    found: list[LocalePlace] = []
    for item in re.split(r",\s*(?=[\w+-]+=)", text.strip().removesuffix(",")):
        written, _, place = item.partition("=")
        tags = tuple(map(normalize_tag, written.split("+")))
        try:
            origin, path = split_url(place) or ("", normalize_path(place))
            if re.search(r"[?\s]", place):
                raise InvalidValue("is not a prefix")
        except InvalidValue:
            problem = f"{shown(item)} is not a locale with a prefix or an origin"
            raise InputError(Diagnostic("--locales", problem, _EXAMPLE)) from None
        for tag in tags:
            if tag != X_DEFAULT and (not is_tag(tag) or is_withdrawn(tag)):
                remedy = f"Did you mean {better}?" if (better := better_tag(tag)) else _EXAMPLE
                raise InputError(Diagnostic("--locales", f"{shown(tag)} is not a language", remedy))
            if any(tag in each.tags for each in found):
                remedy = "Give each locale a tag of its own, such as en-GB and en-US."
                raise InputError(Diagnostic("--locales", f"gives {tag} twice", remedy))
        found.append(LocalePlace(tags, path.rstrip("/"), origin))
    return found


def code_for(locale: LocalePlace, pages: list[PageEvidence], is_shared: bool) -> str:
    """Name a locale as its folder does, or as its pages' paths do, which pairs those pages."""
    tag = locale.tags[0]
    if tag == X_DEFAULT:
        return "picker"
    if not is_shared:
        name = locale.prefix.rpartition("/")[2]
        return name if same_language(name, tag) and re.fullmatch(r"[\w-]+", name) else tag
    own = [page for page in pages if same_language(page.language, tag)] or pages
    markers = [marker_of(tag, page.address) for page in own]
    return tag if tag in map(normalize_tag, markers) else _commonest(markers) or tag


def with_free_tag(
    locale: LocalePlace, others: list[LocalePlace], country: str, lang: str = ""
) -> list[LocalePlace]:
    """Return the locale under a tag that the others lack, if `lang` or a country gives one."""
    taken = {tag for each in others for tag in each.tags}
    if taken.isdisjoint(locale.tags):
        return [locale]
    region = country.upper().replace("UK", "GB")
    regional = f"{language_of(locale.tags[0])}-{region}" if language_of_country(region) else ""
    tags = (*locale.tags, lang, regional)
    free = [tag for tag in tags if same_language(tag, tags[0]) and is_tag(tag) and tag not in taken]
    return [locale._replace(tags=(tag,)) for tag in free[:1]]


class Proposal:
    """`locales` can be used without asking only if there are no `doubts`."""

    def __init__(self, pages: list[PageEvidence], url: str) -> None:
        self.locales: list[LocalePlace] = []
        self.doubts: list[str] = []
        self._url, self._folders = url, _by_folder(pages)
        self._pages = {stem(page.address): page for page in pages}
        self._home = self._pages.get("")
        self._versions: dict[str, list[PageEvidence]] = defaultdict(list)
        """The pages that have each path, apart from a language's code."""
        for page in pages:
            for path in {stem(page.address), *codes_in(page.address).values()}:
                self._versions[path].append(page)
        for prefix, own in sorted(self._folders.items(), key=lambda item: -len(item[1])):
            tags = self._named_tags(prefix, own) or self._unnamed_tags(prefix, own)
            if tags and is_tag(tags[0]):
                self._add_folder(LocalePlace(tags, prefix), own)
            elif own[1:] and _is_national(tag := _tag_of_code(prefix[1:], own)):
                if not usual_tags(own):
                    self.doubts.append(f"Only its name says that {url}{prefix}/ is in {tag}.")
                self._add_folder(LocalePlace((tag,), prefix), own)
        self.locales.sort(key=lambda each: each.prefix)
        inside = {page for each in self.locales for page in self._folders[each.prefix]}
        if rest := [page for page in pages if page not in inside]:
            self._add_root(rest)
            self._doubt_missing_languages(rest)

    def _named_tags(self, prefix: str, pages: list[PageEvidence]) -> tuple[str, ...]:
        """Return the language that a folder is named after, if anything else supports that."""
        names = prefix[1:].split("/")
        own = [page for page in pages if same_language(names[-1], page.language)]
        own = own or [p for p in pages if p.tags and any(stands_for(n, p.tags[0]) for n in names)]
        if not (tags := usual_tags(own)):
            tag = _tag_of_code(names[-1], pages)
            is_written = tag and any(page.is_written_in(tag) for page in pages)
            return (tag,) if is_written or self._look_translated(names[-1], pages) else ()
        spelled = (normalize_tag("-".join(n).replace("-uk", "-gb")) for n in (names, names[::-1]))
        named = next((t for t in spelled if same_language(t, tags[0]) and is_tag(t)), tags[0])
        # `pt/` with lang="pt-BR" is pt-BR, and so is `pt_BR/` with lang="pt".
        is_kept = any(page.is_linked for page in own) or f"{tags[0]}-".startswith(f"{named}-")
        return tags if is_kept else (named,)

    def _unnamed_tags(self, prefix: str, pages: list[PageEvidence]) -> tuple[str, ...]:
        """A folder such as `/deutsch/` is a locale if it translates the site from its home on."""
        home, tags = self._pages.get(prefix), usual_tags(pages)
        if not (home and tags) or (self._home and self._home.tags == tags):
            return ()
        # A missing translation may link to a home page too, but that does not link back.
        if any(prefix in each.versions for each in self._versions[""]) and home.versions:
            return tags
        inner = [page for page in pages if page is not home]
        twins = (self._pages.get(stem(page.address).removeprefix(prefix)) for page in inner)
        translated = [each for each in twins if each and not same_language(each.language, tags[0])]
        return tags if len(translated) * 2 > len(inner) else ()

    def _look_translated(self, code: str, pages: list[PageEvidence]) -> bool:
        """Return whether these pages mostly have the path of another page, apart from a code."""
        if not (tag := _tag_of_code(code, [])):
            return False
        paths = (codes_in(page.address).get(code) for page in pages)
        twins = [path for path in paths if path is not None and self._versions[path][1:]]
        return ("" in twins and _is_national(tag)) or len(twins) > max(1, len(pages) / 2)

    def _add_folder(self, locale: LocalePlace, pages: list[PageEvidence]) -> None:
        found = [locale]
        if rival := self._rival(locale, pages):
            self._doubt_rivals(rival, locale)
            # `lang` may have the script that the links leave out, or the folder's name a country.
            name, lang = locale.prefix[1:], _commonest(page.lang for page in pages)
            country = name if same_language(language_of_country(name), locale.tags[0]) else ""
            found = with_free_tag(locale, self.locales, country, lang)
        self.locales += found
        # A template often has a fixed `lang`, and then the titles' script confirms the name.
        pages = [
            p._replace(tags=locale.tags) if p.is_written_in(locale.tags[0]) else p for p in pages
        ]
        self._doubt_agreement(locale, pages, 0.5)

    def _rival(self, locale: LocalePlace, pages: list[PageEvidence]) -> LocalePlace | None:
        """Return a locale of the same language that nothing distinguishes from this one."""
        linked = {self._pages[path].tags for page in pages for path in page.versions}
        for other in (each for each in self.locales if same_language(each.tags[0], locale.tags[0])):
            is_apart = (
                other.tags in linked
                or len({likely_subtags(each.tags[0]).script for each in (locale, other)}) > 1
                or any(map(_names_its_region, (locale, other)))
            )
            if set(other.tags) & set(locale.tags) or not is_apart:
                return other
        return None

    def _add_root(self, rest: list[PageEvidence]) -> None:
        home = self._home
        # A lone home page that adds no language to those of the folders only offers a choice.
        is_alone = rest == [home] and len(self.locales) > 1
        if home and is_alone and not home.is_linked and home.language in ("", *self._languages()):
            self.locales.insert(0, LocalePlace((X_DEFAULT,), ""))
            return
        translations = set(filter(self._is_translation, rest))
        tags = usual_tags(page for page in rest if home and page.language == home.language)
        tags = tags or usual_tags(page for page in rest if page not in translations)
        others = [page for page in rest if page in translations and not set(page.tags) & set(tags)]
        own = [page for page in rest if page not in translations or set(page.tags) & set(tags)]
        if own:
            root = LocalePlace(self._root_tags(tags, own), "")
            if rival := self._rival(root, own):
                root = self._join(root, rival, own)
            self.locales.insert(0, root)
            if tags and (home or not rival):
                self._doubt_agreement(root._replace(tags=tags), own, _MOST_OTHERS)
        self._share_root([page for page in others if is_tag(page.tags[0])])
        # Where locales share a prefix, the build goes by a page's `lang`.
        if others and home and home.lang and not same_language(home.lang, home.language):
            problem = f"{self._url}/ says {home.lang}, but links say {home.language}"
            self.doubts.append(f"{problem}. Correct the page or the links first.")

    def _share_root(self, translations: list[PageEvidence]) -> None:
        while tags := usual_tags(translations):
            own = [page for page in translations if set(page.tags) & set(tags)]
            translations = [page for page in translations if not set(page.tags) & set(tags)]
            if rival := self._rival(LocalePlace(tags, ""), own):
                self.locales[self.locales.index(rival)] = rival._replace(prefix="")
            else:
                self.locales.append(LocalePlace(tags, ""))

    def _is_translation(self, page: PageEvidence) -> bool:
        """Return whether a link, or its language's code in its path, pairs it with another page."""
        marker = page.tags and marker_of(page.tags[0], page.address)
        twins = self._versions[codes_in(page.address)[marker]] if marker else []
        is_marked = any(each.language != page.language for each in twins)
        return is_marked or (page.is_linked and bool(page.versions))

    def _root_tags(self, tags: tuple[str, ...], pages: list[PageEvidence]) -> tuple[str, ...]:
        """No folder's name confirms the root's language, so all else must agree with it."""
        country = self._url.split("/")[2].rpartition(".")[2]
        unsure = [page for page in pages if not (tags and page.is_written_in(tags[0]))]
        written = [page for page in unsure if page.title_language]
        guess = _commonest(page.title_language for page in written)
        largest = max((self._folders[each.prefix] for each in self.locales), key=len, default=[])
        # A few loose pages with no language can join the largest folder.
        if not (tags or self._home) and len(pages) * 2 <= len(largest):
            return next(c.tags for c in self.locales if self._folders[c.prefix] is largest)
        if not (tags and is_tag(tags[0])):
            self.doubts.append(f"The pages at {self._url}/ give no language in `lang`.")
            return (guess or language_of_country(country) or "en",)
        disputed = [p for p in unsure if p.lang and not same_language(p.lang, p.language)]
        silent = [] if self._home and self._home.tags else [p for p in pages if not p.tags]
        for own, problem in (
            (written, "have titles in another script"),
            (disputed, "give another language in `lang` than in their hreflang links"),
            (silent, "give no language"),
        ):
            if len(own) * 2 > len(pages):
                self.doubts.append(
                    f"Most pages of {self._at(LocalePlace(tags, ''))} {problem}, "
                    f"such as {self._url}{own[0].address}."
                )
        return (guess,) if len(written) * 2 > len(pages) else tags

    def _join(self, root: LocalePlace, folder: LocalePlace, own: list[PageEvidence]) -> LocalePlace:
        """Make one locale of a folder and the root's pages, which have the same language."""
        pages, paths = self._folders.get(folder.prefix, []), {stem(p.address): p for p in own}
        below = {stem(page.address).removeprefix(folder.prefix) for page in pages}
        # The root may instead be in another language, under a template's fixed `lang`.
        has_picker = len(self.locales) > 1 and len(own) < len(pages)
        repeated = [paths[path] for path in below & paths.keys() if path or not has_picker]
        if repeated and not any(page.is_linked for page in repeated):
            self._doubt_rivals(root, folder)
            self.doubts[-1] += f" If not, give the first its own tag, and add {folder}."
        self.locales.remove(folder)
        # A code in a path is ignored in pairing only where locales share their prefix.
        twins = (each.prefix + path for each in self.locales for path in below - paths.keys())
        if any(path in self._pages for path in twins):
            self.locales = [each._replace(prefix="") for each in self.locales]
        return root if len(own) > len(pages) else root._replace(tags=folder.tags)

    def _doubt_rivals(self, one: LocalePlace, other: LocalePlace) -> None:
        self.doubts.append(f"{self._at(one)} and {self._at(other)} have the same language.")

    def _doubt_agreement(self, locale: LocalePlace, pages: list[PageEvidence], most: float) -> None:
        claiming = [page for page in pages if page.tags]
        others = [page for page in claiming if not same_language(page.language, locale.tags[0])]
        if len(others) > most * len(claiming):
            first = next(page for page in others if set(page.tags) & set(usual_tags(others)))
            self.doubts.append(
                f"{self._at(locale)} has {count(len(others), 'page')} of {len(pages):,} in another "
                f"language: {self._url}{first.address} says {first.tags[0]}."
            )
            if not locale.prefix and first.language not in self._languages():
                self._share_root([first] if is_tag(first.tags[0]) else [])

    def _doubt_missing_languages(self, rest: list[PageEvidence]) -> None:
        """Look for folders and paths among the root's pages whose language has no locale."""
        for prefix, pages in _by_folder([] if self.doubts else rest).items():
            for tag in usual_tags(pages)[:1]:
                is_site = prefix in self._pages and (pages[1:] or same_language(prefix[1:], tag))
                if is_site and language_of(tag) not in self._languages():
                    unknown = "" if is_tag(tag) else ", which is not a known language"
                    self.doubts.append(f"The pages at {self._url}{prefix}/ say {tag}{unknown}.")
        by_code = defaultdict(list)
        for page in rest:
            for code in () if page.is_linked else codes_in(page.address):
                by_code[code].append(page)
        for code, pages in sorted(by_code.items()):
            # A few paths such as `/tags/ml/` have a code by chance.
            if len(pages) < _MANY_PATHS * len(rest) or not self._look_translated(code, pages):
                continue
            if language_of(tag := _tag_of_code(code, pages)) not in self._languages():
                self.doubts.append(
                    f"Paths such as {self._url}{pages[0].address} look like translations into "
                    f"{tag}, but the pages do not say so."
                )
                self.locales.append(LocalePlace((tag,), ""))

    def _languages(self) -> set[str]:
        return {language_of(each.tags[0]) for each in self.locales}

    def _at(self, locale: LocalePlace) -> str:
        return f"{locale.tags[0]} at {self._url}{locale.prefix}/"


def _by_folder(pages: list[PageEvidence]) -> dict[str, list[PageEvidence]]:
    """Group pages by first-level folder, or by two such as `/ch/fr` if the first has no others."""
    first, folders = defaultdict(list), defaultdict(list)
    for page in pages:
        name, slash, _ = page.address[1:].partition("/")
        # `de.html` is the home page of the folder `de`.
        if slash or _tag_of_code(name := name.removesuffix(".html"), []):
            first[f"/{name}"].append(page)
    for prefix, own in first.items():
        has_pairs = all(_COUNTRY_AND_LANGUAGE.match(page.address) for page in own)
        for page in own:
            pair = page.address[: len("/ch/fr")]
            is_pair = has_pairs and page.tags and marker_of(page.tags[0], f"{pair}/")
            folders[pair if is_pair else prefix].append(page)
    return dict(folders)


def _tag_of_code(code: str, pages: list[PageEvidence]) -> str:
    """Return the language that a code would mean. `css` and `api` are not taken for languages."""
    tag = normalize_tag(code) if codes_in(f"/{code}/").get(code) == "" else ""
    if not is_tag(tag) or is_withdrawn(tag):
        tag = (tag and better_tag(tag)) or ""
    # `/jp/` may be Japanese, but `/ai/` is not English for Anguilla.
    if not (tag and (is_tag(language_of(code)) or stands_for(code, tag))):
        return ""
    # `/kr/` is more likely Korea's than Kanuri, if its titles are in Korean.
    spoken = language_of_country(code)
    if spoken and any(p.is_written_in(spoken) and not p.is_written_in(tag) for p in pages):
        return spoken
    return tag if len(language_of(tag)) == 2 else ""


def _is_national(tag: str) -> bool:
    """A country's main language needs less evidence: `/it/` may be Italian, but `/cv/` is a CV."""
    return bool(tag) and same_language(language_of_country(likely_subtags(tag).country), tag)


def _names_its_region(locale: LocalePlace) -> bool:
    region = locale.tags[0].partition("-")[2].lower()
    return bool(region) and region in re.split("[/_-]", locale.prefix.lower().replace("uk", "gb"))


def _commonest(items: Iterable[str]) -> str:
    return next((item for item, _ in Counter(filter(None, items)).most_common(1)), "")
