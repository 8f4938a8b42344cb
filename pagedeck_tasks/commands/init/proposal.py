"""Proposes a host's locales, and says where its pages disagree with them.

1. A first-level folder is a locale if it is named after a language, or translates the site.
2. The other pages are the root's. Translations among them are locales that share its prefix.
3. A folder in the language of such a locale is a part of it.

Whatever speaks against the result is a doubt, and with any doubt `init` asks.
"""

import re
from collections import defaultdict

from pagedeck_tasks.base.diagnostics import count
from pagedeck_tasks.base.languages import (
    X_DEFAULT,
    is_tag,
    language_of,
    language_of_country,
    likely_subtags,
    normalize_tag,
)
from pagedeck_tasks.base.urls import bare_host, stem
from pagedeck_tasks.commands.init.evidence import PageEvidence, usual_tags
from pagedeck_tasks.commands.init.locales import (
    LocalePlace,
    codes_in,
    commonest,
    is_national,
    marker_of,
    plain_paths,
    same_language,
    stands_for,
    tag_of_code,
    with_distinct_tags,
)

_Pages = list[PageEvidence]

MOST_OTHERS = 0.2
"""The share of the root's pages that may disagree with it. A folder's name allows half."""
_MANY_PATHS = 0.1
_COUNTRY_AND_LANGUAGE = re.compile(r"/[A-Za-z]{2}/[A-Za-z]{2}(?=/|$)")


class Proposal:
    def __init__(self, pages: _Pages, url: str) -> None:
        self.doubts: list[str] = []
        self._url, self._pages = url, {stem(page.address): page for page in pages}
        self._home, self._root_tag = self._pages.get(""), ""
        self._found: dict[LocalePlace, _Pages] = {}
        self._versions: dict[str, _Pages] = defaultdict(list)
        """The pages that have each path, apart from a language's code."""
        for page in pages:
            for path in plain_paths(page.address):
                self._versions[path].append(page)
        rest = []
        for prefix, own in sorted(_by_folder(pages).items(), key=lambda item: -len(item[1])):
            if prefix and (tags := self._tags_of_folder(prefix, own)):
                self._add(LocalePlace(tags, prefix), own)
            else:
                rest += own
        if rest:
            self._add_root(sorted(rest, key=lambda page: page.address))
            self._doubt_other_languages(rest)
        # The build gives a page with no language to the first locale at its prefix.
        self.locales = sorted(
            with_distinct_tags(self._found, self.doubts),
            key=lambda each: (each.prefix, not same_language(each.tags[0], self._root_tag)),
        )

    def _tags_of_folder(self, prefix: str, pages: _Pages) -> tuple[str, ...]:
        """Return nothing for a folder that is no locale."""
        tags = _declared_tags(prefix, pages) or self._linked_tags(prefix, pages)
        tags = tags or self._tags_by_name(prefix, pages)
        if not (tags and is_tag(tags[0])):
            return ()
        self._doubt_agreement(LocalePlace(tags, prefix), pages, 0.5)
        return tags

    def _linked_tags(self, prefix: str, pages: _Pages) -> tuple[str, ...]:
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

    def _tags_by_name(self, prefix: str, pages: _Pages) -> tuple[str, ...]:
        """No page declares the language that the folder's name may mean."""
        name = prefix.rpartition("/")[2]
        tag = tag_of_code("-".join(reversed(prefix[1:].split("/"))))
        is_translated = self._look_translated(name, pages)
        if not (tag and (is_translated or is_national(tag))):
            return ()
        # `/uk/` may be Britain's, but a site with `/en/` names its folders after languages.
        spoken = language_of_country(name.replace("uk", "gb")) or tag
        is_language = same_language(spoken, tag) or (is_national(tag) and "/en" in self._pages)
        if not (usual_tags(pages) or (is_translated and is_language)):
            self.doubts.append(f"Only its name says that {self._url}{prefix}/ is in {tag}.")
        return (tag,)

    def _look_translated(self, code: str, pages: _Pages) -> bool:
        """Return whether these pages mostly have the path of another page, apart from a code."""
        if not (tag := tag_of_code(code)):
            return False
        paths = (codes_in(page.address).get(code) for page in pages)
        twins = [path for path in paths if path is not None and self._versions[path][1:]]
        is_most = len(twins) * 2 > len(pages)
        return (is_most or "" in twins) if is_national(tag) else is_most and len(twins) > 1

    def _add_root(self, rest: _Pages) -> None:
        home, languages = self._home, self._languages()
        # A lone home page only offers a choice, unless it is the only one in its language.
        is_alone = rest == [home] and len(self._found) > 1
        homeless = {language_of(e.tags[0]) for e in self._found if e.prefix not in self._pages}
        spare = {"", *languages} - homeless
        if home and is_alone and not home.is_linked and home.language in spare:
            self._found[LocalePlace((X_DEFAULT,), "")] = rest
            return
        translations = set(filter(self._is_translation, rest))
        tags = usual_tags(page for page in rest if home and page.language == home.language)
        tags = tags or usual_tags(page for page in rest if page not in translations)
        # Once a language shares the root, the build gives it every page that declares it.
        sharing = {tag for page in translations for tag in page.tags}
        others = [page for page in rest if page.has_any(sharing) and not page.has_any(tags)]
        if own := [page for page in rest if page.has_any(tags) or not page.has_any(sharing)]:
            root = LocalePlace(self._root_tags(tags, own), "")
            self._root_tag = root.tags[0]
            is_judged = tags and (home or not self._rival(root, own))
            if is_judged and self._doubt_agreement(root._replace(tags=tags), own, MOST_OTHERS):
                strangers = [page for page in own if page.language not in languages]
                tags = usual_tags(p for p in strangers if not same_language(p.language, tags[0]))
                others += [page for page in strangers if page.has_any(tags)]
            self._add(root, own)
        while tags := usual_tags(page for page in others if is_tag(page.tags[0])):
            own = [page for page in others if page.has_any(tags)]
            # A theme's sample pages can be translated too, but the home page then is not.
            if all(page.is_overruled and page not in self._versions[""] for page in own):
                self.doubts.append(
                    f"Only its text says that {self._url}{own[0].address} is in {tags[0]}."
                )
            self._add(LocalePlace(tags, ""), own)
            others = [page for page in others if not page.has_any(tags)]

    def _is_translation(self, page: PageEvidence) -> bool:
        """Return whether a link, or its language's code in its path, pairs it with another page."""
        marker = page.tags and marker_of(page.tags[0], page.address)
        twins = self._versions[codes_in(page.address)[marker]] if marker else []
        is_marked = any(each.language != page.language for each in twins)
        return is_marked or (page.is_linked and bool(page.versions))

    def _root_tags(self, tags: tuple[str, ...], pages: _Pages) -> tuple[str, ...]:
        """Return the declared tags, or a better guess."""
        largest = max(self._found, key=lambda each: len(self._found[each]), default=None)
        # A few loose pages with no language can join the largest folder.
        if largest and not (tags or self._home) and len(pages) * 2 <= len(self._found[largest]):
            return largest.tags
        tags = tags if tags and is_tag(tags[0]) else ()
        is_silent = sum(not page.tags for page in pages) * 2 > len(pages)
        if not tags or (is_silent and not (self._home and self._home.tags)):
            self.doubts.append(f"The language of most pages at {self._url}/ is not given.")
        written = [p.text for p in pages if not (tags and p.is_written_in(tags[0]))]
        # A large section in another language, such as API docs, must not cost the site its own.
        is_homes = tags and self._home and self._home.is_written_in(tags[0])
        if is_homes or (tags and sum(map(bool, written)) * 2 <= len(pages)):
            return tags
        labels = bare_host(f"{self._url}/").split(".")
        by_host = tag_of_code(labels[0]) or language_of_country(labels[-1])
        return (commonest(written) or by_host or "en",)

    def _add(self, locale: LocalePlace, pages: _Pages) -> None:
        rival = self._rival(locale, pages)
        if rival and not locale.prefix:
            self._join(locale, pages, rival)
            return
        if rival:
            self._doubt_rivals(rival, locale)
        self._found[locale] = pages

    def _rival(self, locale: LocalePlace, pages: _Pages) -> LocalePlace | None:
        """Return a locale of the same language that nothing distinguishes from this one."""
        paths = {path for page in pages for path in page.versions}
        linked = {self._pages[path].tags for path in paths & self._pages.keys()}
        for other in (each for each in self._found if same_language(each.tags[0], locale.tags[0])):
            is_apart = (
                other.tags in linked
                or len({likely_subtags(each.tags[0]).script for each in (locale, other)}) > 1
                or any(map(_names_its_region, (locale, other)))
            )
            # A text shows neither region nor script.
            is_apart = is_apart and (bool(locale.prefix) or not all(p.is_overruled for p in pages))
            if set(other.tags) & set(locale.tags) or not is_apart:
                return other
        return None

    def _join(self, root: LocalePlace, own: _Pages, folder: LocalePlace) -> None:
        """Make one locale of a folder and the root's pages, which have the same language."""
        pages, paths = self._found.pop(folder), {stem(page.address): page for page in own}
        below = {stem(page.address).removeprefix(folder.prefix) for page in pages}
        # The root may instead be in another language, under a template's fixed `lang`.
        has_picker = self._found and len(own) < len(pages)
        repeated = [paths[path] for path in below & paths.keys() if path or not has_picker]
        is_confirmed = all(page.is_written_in(root.tags[0]) for page in repeated)
        # Its own `lang` and the folder's both speak against the text.
        if all(page.is_overruled and page.lang for page in own):
            is_confirmed = is_confirmed and any(page.is_overruled for page in pages)
        is_mostly_loose = not self._home and len(own) > len(pages)
        if is_mostly_loose or not (is_confirmed or any(page.is_linked for page in repeated)):
            self._doubt_rivals(
                root, folder, f" If not, give the first its own tag, and add {folder}."
            )
        # A code in a path is ignored in pairing only where locales share their prefix.
        twins = (each.prefix + path for each in self._found for path in below - paths.keys())
        if all(each.prefix for each in self._found) and any(p in self._pages for p in twins):
            self._found = {each._replace(prefix=""): own for each, own in self._found.items()}
        self._found[root if len(own) > len(pages) else root._replace(tags=folder.tags)] = (
            own + pages
        )

    def _doubt_rivals(self, one: LocalePlace, other: LocalePlace, advice: str = "") -> None:
        self.doubts.append(f"{self._at(one)} and {self._at(other)} have the same language.{advice}")

    def _doubt_agreement(self, locale: LocalePlace, pages: _Pages, most: float) -> bool:
        """Return whether there is a doubt."""
        against = {page: why for page in pages if (why := _objection(page, locale))}
        claiming = sum(bool(page.tags or page in against) for page in pages)
        if len(against) <= most * claiming:
            return False
        usual = commonest(against.values())
        first = next(page for page, why in against.items() if why == usual)
        self.doubts.append(
            f"{self._at(locale)} has {count(len(against), 'page')} of {len(pages):,} in another "
            f"language: {self._url}{first.address} {usual}."
        )
        return True

    def _doubt_other_languages(self, rest: _Pages) -> None:
        """Look for folders and paths among the root's pages whose language has no locale."""
        for prefix, pages in _by_folder([] if self.doubts else rest).items():
            for tag in usual_tags(pages)[:1] if prefix else ():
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
            is_new = language_of(tag := tag_of_code(code)) not in self._languages()
            if is_new or all(self._repeats_language(page, code) for page in pages):
                self.doubts.append(
                    f"Paths such as {self._url}{pages[0].address} look like translations into "
                    f"{tag}, but the pages do not say so."
                )
            if is_new:
                self._found[LocalePlace((tag,), "")] = pages

    def _repeats_language(self, page: PageEvidence, code: str) -> bool:
        """Return whether all versions of a path give one language, as a fixed `lang` does."""
        versions = self._versions[codes_in(page.address)[code]]
        return all(each.language == page.language for each in versions)

    def _languages(self) -> set[str]:
        return {language_of(each.tags[0]) for each in self._found}

    def _at(self, locale: LocalePlace) -> str:
        return f"{locale.tags[0]} at {self._url}{locale.prefix}/"


def _by_folder(pages: _Pages) -> dict[str, _Pages]:
    """Group pages by first-level folder, or by two such as `/ch/fr` if the first has no others."""
    first, folders = defaultdict(list), defaultdict(list)
    for page in pages:
        name, slash, _ = page.address[1:].partition("/")
        # `de.html` is the home page of the folder `de`.
        is_folder = slash or tag_of_code(name := name.removesuffix(".html"))
        first[f"/{name}" if is_folder else ""].append(page)
    for prefix, own in first.items():
        has_pairs = all(_COUNTRY_AND_LANGUAGE.match(page.address) for page in own)
        for page in own:
            folders[page.address[: len("/ch/fr")] if has_pairs else prefix].append(page)
    return folders


def _declared_tags(prefix: str, pages: _Pages) -> tuple[str, ...]:
    """Return the language that a folder is named after, if some of its pages declare it."""
    names = prefix[1:].split("/")
    own = [page for page in pages if same_language(names[-1], page.language)]
    own = own or [p for p in pages if p.tags and any(stands_for(n, p.tags[0]) for n in names)]
    if not (tags := usual_tags(own)) or any(page.is_linked for page in own):
        return tags
    spelled = (normalize_tag("-".join(n).replace("-uk", "-gb")) for n in (names, names[::-1]))
    named = next((t for t in spelled if same_language(t, tags[0]) and is_tag(t)), tags[0])
    # `pt/` with lang="pt-BR" is pt-BR, and so is `pt_BR/` with lang="pt".
    return tags if f"{tags[0]}-".startswith(f"{named}-") else (named,)


def _objection(page: PageEvidence, locale: LocalePlace) -> str:
    """Say what speaks against a page's locale. More counts at the root, which has no name."""
    tag = locale.tags[0]
    if page.tags and not same_language(page.language, tag):
        return f"{'is written in' if page.is_overruled else 'says'} {page.tags[0]}"
    if locale.prefix or page.is_written_in(tag):
        return ""
    if page.lang and not same_language(page.lang, tag):
        return f"says {page.lang}, but links say {tag}"
    return f"is written in {page.text}" if page.text else ""


def _names_its_region(locale: LocalePlace) -> bool:
    region = locale.tags[0].partition("-")[2].lower()
    return bool(region) and region in re.split("[/_-]", locale.prefix.lower().replace("uk", "gb"))
