"""Normalizes and validates BCP 47 language tags."""

import re
from functools import lru_cache

X_DEFAULT = "x-default"

_WITHDRAWN_LANGUAGES = {"in", "iw", "ji", "jw", "mo", "sh"}
_WITHDRAWN_COUNTRIES = {"AN", "BU", "CS", "DD", "FX", "NT", "SU", "TP", "YD", "YU", "ZR"}

# These subtags are registered, but they stand for no one language or country.
_NOBODY = re.compile(
    r"(?:x|i|und|mul|mis|zxx|q[a-t][a-z])(?:-|$)|.*-(?:AA|Q[M-Z]|X[A-JL-Z]|ZZ|EU|EZ|UN)(?:-|$)"
)


def normalize_tag(code: str) -> str:
    """Write `pt_br` as `pt-BR` and `zh-hant` as `zh-Hant`. No subtag is swapped for another."""
    language, *rest = code.strip().lower().replace("_", "-").split("-")
    subtags = [language]
    for subtag in rest:
        if any(len(earlier) == 1 for earlier in subtags):
            subtags.append(subtag)
        elif len(subtag) == 2:
            subtags.append(subtag.upper())
        else:
            subtags.append(subtag.title() if len(subtag) == 4 and subtag.isalpha() else subtag)
    return "-".join(subtags)


@lru_cache(maxsize=4096)
def is_tag(tag: str) -> bool:
    """Return whether a normalized tag names a real language, and a real region if it has one."""
    from langcodes import Language

    try:
        return not _NOBODY.match(tag) and Language.get(tag, normalize=False).is_valid()
    except ValueError:
        return False


def is_withdrawn(tag: str) -> bool:
    """Return whether a valid tag has a language or a country that ISO no longer lists."""
    language, *rest = tag.split("-")
    return language in _WITHDRAWN_LANGUAGES or not _WITHDRAWN_COUNTRIES.isdisjoint(rest[:2])


def better_tag(tag: str) -> str | None:
    """Return the tag that was likely meant: `en-GB` for `en-UK`, or `ja` for Japan's `jp`."""
    from langcodes import Language, standardize_tag

    language, dash, rest = tag.partition("-")
    try:
        if len(language) == 2 and not is_tag(language) and is_tag(f"en-{language.upper()}"):
            spoken = Language.get(f"und-{language.upper()}").maximize().language
            tag = f"{spoken}{dash}{rest}"
        better = standardize_tag(tag)
    except ValueError:
        return None
    return better if is_tag(better) else None


def is_spoken_in(tag: str, country: str) -> bool:
    """Return whether a valid tag's language is mainly that of a country, given by its code."""
    from langcodes import Language

    return Language.get(language_of(tag)).maximize().territory == country.upper()


def language_of(tag: str) -> str:
    return tag.strip().lower().replace("_", "-").partition("-")[0]
