"""Locales as `--locales` gives them, and the codes by which paths and tables name languages."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import InputError, InvalidValue, shown
from pagedeck_tasks.base.languages import (
    X_DEFAULT,
    better_tag,
    is_of_country,
    is_tag,
    is_withdrawn,
    language_of,
    language_of_country,
    likely_subtags,
    normalize_tag,
)
from pagedeck_tasks.base.urls import normalize_path, split_url, stem

_CODE = r"[A-Za-z]{2,3}(?:[-_][A-Za-z]{4})?(?:[-_][A-Za-z]{2}|-\d{3})?"
_FOLDER_CODE = re.compile(rf"/({_CODE})(?=/|\.html?$|$)")
_ENDING_CODE = re.compile(
    r"[._-]([a-z]{2}(?:[a-z]|[-_][a-z]{2}|[-_]han[st])?)(?=\.html?$|/$)", re.IGNORECASE
)
_EXAMPLE = "Write each as a language's tag and its prefix, as in en=/,pt-BR=/pt."


class LocalePlace(NamedTuple):
    """A locale as `--locales` gives it."""

    tags: tuple[str, ...]
    prefix: str
    origin: str = ""
    """It is empty for a locale on the site's own host."""

    def __str__(self) -> str:
        return f"{'+'.join(self.tags)}={self.origin + self.prefix or '/'}"

    @property
    def folder(self) -> str:
        return self.prefix.rpartition("/")[2]

    @property
    def code(self) -> str:
        """Its name in the config is that of its folder, if that is a code of its language."""
        if self.tags[0] == X_DEFAULT:
            return "picker"
        is_code = same_language(self.folder, self.tags[0]) and re.fullmatch(r"[\w-]+", self.folder)
        return self.folder if is_code else self.tags[0]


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
            raise InputError("--locales", problem, _EXAMPLE) from None
        for tag in tags:
            if tag != X_DEFAULT and (not is_tag(tag) or is_withdrawn(tag)):
                remedy = f"Did you mean {better}?" if (better := better_tag(tag)) else _EXAMPLE
                raise InputError("--locales", f"{shown(tag)} is not a language", remedy)
            if any(tag in each.tags for each in found):
                remedy = "Give each locale a tag of its own, such as en-GB and en-US."
                raise InputError("--locales", f"gives {tag} twice", remedy)
        found.append(LocalePlace(tags, path.rstrip("/"), origin))
    return found


def with_distinct_tags(locales: Iterable[LocalePlace], doubts: list[str]) -> list[LocalePlace]:
    """Of two locales with one tag, the second gets the country that its folder or host names."""
    found: list[LocalePlace] = []
    for locale in locales:
        taken = {tag for each in found for tag in each.tags}
        if taken.isdisjoint(locale.tags):
            found.append(locale)
            continue
        doubts.append(
            f"Another locale has the tag of {locale}. "
            "Each needs its own, such as en-GB, and one that has none is left out."
        )
        country = re.split("[./_-]", locale.origin + locale.prefix)[-1]
        regional = len(country) == 2 and better_tag(f"{language_of(locale.tags[0])}-{country}")
        if free := [tag for tag in (*locale.tags, regional) if tag and tag not in taken]:
            found.append(locale._replace(tags=(free[0],)))
    return found


def usable_tag(written: str) -> str:
    """Return a valid tag, corrected as `jp` is to `ja`, or else nothing."""
    tag = normalize_tag(written)
    return tag if is_tag(tag) and not is_withdrawn(tag) else better_tag(tag) or ""


def tag_of_code(code: str) -> str:
    """Return the language that a name would mean. `css` and `api` are not taken for languages."""
    tag = usable_tag(code) if re.fullmatch(_CODE, code) else ""
    # `jp` may be Japanese, but `ai` is not English for Anguilla.
    is_meant = is_tag(language_of(code)) or stands_for(code, tag)
    return tag if len(language_of(tag)) == 2 and is_meant else ""


def codes_in(address: str) -> dict[str, str]:
    """Map each folder and ending that could be a language's code to the path without it."""
    found = list(_FOLDER_CODE.finditer(address))
    ending = _ENDING_CODE.search(address)
    # In `about-us-fr`, the code is only `fr`.
    if ending and ending[1][3:] and not is_tag(normalize_tag(ending[1])):
        ending = _ENDING_CODE.search(address, ending.start(1)) or ending
    return {
        each[1]: stem(address[: each.start()] + address[each.end() :])
        for each in filter(None, [*found, ending])
    }


def plain_paths(address: str) -> set[str]:
    """Return the stems of a path with and without each code. Its versions share one of them."""
    return {stem(address), *codes_in(address).values()}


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


def is_national(tag: str) -> bool:
    """A country's main language needs less evidence: `/it/` may be Italian, but `/cv/` is a CV."""
    return same_language(language_of_country(likely_subtags(language_of(tag)).country), tag)


def same_language(one: str, other: str) -> bool:
    return bool(one) and language_of(one) == language_of(other)


def commonest(items: Iterable[str]) -> str:
    return next((item for item, _ in Counter(filter(None, items)).most_common(1)), "")
