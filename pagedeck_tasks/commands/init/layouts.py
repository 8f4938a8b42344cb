"""Chooses a tree's locales: the layout that agrees best with what its pages say.

Each layout is scored by placing the pages with the build's own code.
"""

from collections import Counter, defaultdict
from functools import cache
from typing import NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.languages import X_DEFAULT, language_of
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.commands.init.candidates import PICKER, Candidate, codes_in, families
from pagedeck_tasks.commands.init.evidence import (
    Evidence,
    is_code,
    is_short_code,
    same_language,
    usual_tags,
)
from pagedeck_tasks.config.model import Locale, fold
from pagedeck_tasks.pages.patterns import Prefixes
from pagedeck_tasks.sources.html.file import place

# These are the points for one page. Each is also the penalty for a page that says otherwise.
_LINK = 3.0
_LANG = 2.0
_TEMPLATE_LANG = 0.25
"""The site's usual `lang` under another language's code may be fixed in the template."""
_WITHOUT_REGION = 0.9
"""The share of its points that `lang="de"` gets in a locale such as de-CH."""
_CODE_ALONE = 1.5
"""A page that says nothing, under a language's code."""
_TRANSLATION = 1.5
"""A page with the same path as one in a locale that its pages confirm."""
_UNPLACED = -4.0
"""This counts double for the home page."""
_AGAINST_ITS_CODE = -4.0
# Of layouts that explain the pages equally well, the simpler is chosen.
_LOCALE = -1.2
_SHARED_PREFIX = -0.5
_FOLDER_THAT_IS_NO_CODE = -0.5

_CLOSE = 0.5
_SAMPLE = 1500
_MOST_MEMBERS = 150


class Layout(NamedTuple):
    score: float
    locales: list[Candidate]
    placed: list[tuple[str, ...]]
    """The tags of each page's locale."""


def choose_layout(pages: list[Evidence], base_url: str, usual: str) -> tuple[Layout, Layout | None]:
    """Return the best layout, and another if that is close.

    `usual` is the language of the pages that say nothing.
    """
    scorer = _Scorer(pages, base_url, usual)
    for family in families(pages):
        scorer.improve(family[:_MOST_MEMBERS])
    best, *others = sorted(scorer.tried, key=lambda layout: -layout.score)
    for other in others[:20]:
        differing = sum(a != b for a, b in zip(best.placed, other.placed, strict=True))
        if (
            len(other.locales) != len(best.locales)
            and best.score - other.score < _CLOSE * differing
        ):
            return best, other
    return best, None


class _Scorer:
    def __init__(self, pages: list[Evidence], base_url: str, usual_language: str) -> None:
        self.tried: list[Layout] = []
        self._pages, self._base_url, self._usual = _sample(pages), base_url, usual_language
        self._codes = [set(map(fold, codes_in(page.address))) for page in self._pages]
        langs = Counter(language_of(page.lang) for page in pages if page.lang)
        self._usual_lang = max(sorted(langs), key=langs.__getitem__, default="")
        self._evaluate = cache(self._score)

    def improve(self, family: list[Candidate]) -> None:
        """Start from the members that their pages confirm, and add or drop one while that helps."""
        chosen: frozenset[Candidate] = frozenset()
        for candidate in filter(self._is_confirmed, family):
            if not any(_conflict(candidate, other) for other in chosen):
                chosen |= {candidate}
        best, is_better = self._evaluate(chosen), True
        while is_better:
            is_better = False
            for candidate in family:
                others = frozenset(each for each in chosen if not _conflict(candidate, each))
                trial = others if candidate in chosen else others | {candidate}
                if (score := self._evaluate(trial)) > best:
                    chosen, best, is_better = trial, score, True

    def _is_confirmed(self, candidate: Candidate) -> bool:
        if candidate.prefix:
            own = [
                p for p in self._pages if f"{stem(p.address)}/".startswith(f"{candidate.prefix}/")
            ]
        else:
            own = [
                p
                for p, c in zip(self._pages, self._codes, strict=True)
                if fold(candidate.code) in c
            ]
        is_code_itself = same_language(
            candidate.code, candidate.prefix.rpartition("/")[2] or candidate.code
        )
        return is_code_itself and any(
            p.claim and same_language(p.claim[0], candidate.tags[0]) for p in own
        )

    def _score(self, members: frozenset[Candidate]) -> float:
        layouts = [self._placed(locales) for locales in self._completed(sorted(members))]
        self.tried += layouts
        return max(layout.score for layout in layouts)

    def _completed(self, members: list[Candidate]) -> list[list[Candidate]]:
        """Return the ways to add a locale for the pages that the members leave over."""
        prefixes = Prefixes(self._locale(each, 0) for each in members if each.prefix)
        codes = {fold(each.code) for each in members if not each.prefix}
        linked = {tag for each in members if not each.prefix for tag in each.tags}
        rest = [
            page
            for page, own in zip(self._pages, self._codes, strict=True)
            if not (
                prefixes.at(page.address)
                or own & codes
                or linked.intersection(page.linked_as) - {X_DEFAULT}
            )
        ]
        if not rest and members:
            return [members]
        tags = usual_tags(rest) or (self._usual,)
        root, same = Candidate(tags[0], "", tags), [m for m in members if _covers(m, tags)]
        if not same and not any(fold(each.code) == fold(root.code) for each in members):
            ways = [[root, *members]]
        else:
            # Of locales that share a prefix, the first gets the pages that say nothing.
            ways = [[*same, *(each for each in members if each not in same)]]
        if members and not codes and [page.address for page in rest] == ["/"]:
            ways.append([PICKER, *members])
        return ways

    def _placed(self, candidates: list[Candidate]) -> Layout:
        prefixes = Prefixes(self._locale(each, at) for at, each in enumerate(candidates))
        shared = {fold(each.code) for each in candidates if not each.prefix}
        shared = shared if len(shared) > 1 else set()
        score = _LOCALE * len(candidates) + _SHARED_PREFIX * bool(shared)
        folders = (each.prefix.rpartition("/")[2] for each in candidates)
        score += _FOLDER_THAT_IS_NO_CODE * sum(len(n) > 3 and not is_code(n) for n in folders)
        by_identity: dict[str, list[str]] = defaultdict(list)
        confirmed: Counter[str] = Counter()
        placed = []
        for page, codes in zip(self._pages, self._codes, strict=True):
            locale, identity = place(prefixes, self._base_url, page.address, page.tags)
            placed.append(locale.tags if locale else ())
            # A picker is one page, never a tree.
            if locale is None or (locale.is_neutral and page.address != "/"):
                score += _UNPLACED * (2 if page.address == "/" else 1)
                continue
            points = self._points(page, locale, codes)
            score += points
            confirmed[locale.code] += (points > 0) - (points < 0)
            if codes & shared and fold(locale.code) not in codes and not locale.prefix:
                score += _AGAINST_ITS_CODE
            by_identity[stem(identity)].append(locale.code)
        if (used := [each for each in candidates if each.tags in placed]) and used != candidates:
            return self._placed(used)
        score += _TRANSLATION * _translations(by_identity, confirmed, candidates)
        return Layout(score, candidates, placed)

    def _points(self, page: Evidence, locale: Locale, codes: set[str]) -> float:
        is_linked = bool(set(page.linked_as) - {X_DEFAULT})
        if locale.is_neutral:
            # A picker's `lang` is only that of its few words.
            return -_LINK if is_linked else _LINK if page.linked_as else _LANG
        if not page.claim:
            return _CODE_ALONE * bool(codes & {fold(locale.code), fold(locale.prefix[1:])})
        points = _LINK if is_linked else _LANG
        if not is_linked and language_of(page.lang) == self._usual_lang:
            named = {language_of(code) for code in codes if is_short_code(code)}
            points = _TEMPLATE_LANG if named and self._usual_lang not in named else points
        is_its_lang = page.lang in locale.tags and page.claim == (language_of(page.lang),)
        if is_its_lang or set(page.claim) & set(locale.tags):
            return points
        if not is_linked and page.lang == language_of(locale.tags[0]):
            return points * _WITHOUT_REGION
        return points / 2 if same_language(page.claim[0], locale.tags[0]) else -points

    def _locale(self, candidate: Candidate, position: int) -> Locale:
        code, prefix, tags = candidate
        return Locale(code, tags, position, "", "", prefix, self._base_url + prefix, "/", ())


def _translations(
    by_identity: dict[str, list[str]], confirmed: Counter[str], candidates: list[Candidate]
) -> float:
    """Count the pages that are paired by path. `by_identity` has the locale of each page."""
    homes, mirrors, number = set(by_identity.pop("", ())), set[str](), 0.0
    for codes in by_identity.values():
        if len(set(codes)) > 1 and any(confirmed[code] >= 0 for code in codes):
            # A locale's second page at one path counts for less, since only one is paired.
            number += len(set(codes)) - 1 + (len(codes) - len(set(codes))) / 2
            mirrors.update(codes)
    # Any folder has an index, so that counts only beside other evidence.
    homes = {code for code in homes if code in mirrors or confirmed[code] > 0}
    # `/cv/es/` alone is a translation of `/cv/`, not of the home page.
    inner = {each.code for each in candidates if each.prefix.count("/") > 1} - mirrors
    if any(not each.prefix for each in candidates):
        number -= 2 * len(homes & inner)
    return number + max(len(homes) - 1, 0)


def _covers(member: Candidate, tags: tuple[str, ...]) -> bool:
    """Pages that say only `en` belong to en-US, unless a prefix sets that locale apart."""
    is_general = not member.prefix and tags == (language_of(member.tags[0]),)
    return is_general or bool(set(member.tags) & set(tags))


def _conflict(one: Candidate, other: Candidate) -> bool:
    has_same_prefix = bool(one.prefix) and one.prefix == other.prefix
    return (
        has_same_prefix
        or fold(one.code) == fold(other.code)
        or bool(set(one.tags) & set(other.tags))
    )


def _sample(pages: list[Evidence]) -> list[Evidence]:
    """Keep the pages near the top, and others by their last name, so that translations stay."""
    if len(pages) <= _SAMPLE:
        return pages

    def rank(page: Evidence) -> tuple[bool, bytes]:
        names = stem(page.address).split("/")
        is_home = len(names) <= 3 and (not names[-1] or names[-1] in codes_in(page.address))
        return not is_home, blake3(names[-1].partition(".")[0].encode()).digest(4)

    return sorted(pages, key=rank)[:_SAMPLE]
