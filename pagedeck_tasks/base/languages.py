"""Normalizes and validates BCP 47 language tags."""

import re
from functools import lru_cache
from typing import NamedTuple

X_DEFAULT = "x-default"

_NEW_LANGUAGES = {"isv", "tok"}
"""These were registered after langcodes copied the registry."""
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

    if tag[:4].rstrip("-") in _NEW_LANGUAGES:
        tag = f"en{tag[3:]}"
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
    from langcodes import standardize_tag

    language, dash, rest = tag.partition("-")
    if not is_tag(language) and (spoken := language_of_country(language)):
        tag = f"{spoken}{dash}{rest}"
    try:
        better = standardize_tag(tag)
    except ValueError:
        return None
    return better if is_tag(better) else None


class Subtags(NamedTuple):
    language: str
    script: str
    country: str


@lru_cache(maxsize=4096)
def likely_subtags(tag: str) -> Subtags:
    """Fill in what a valid tag leaves out: `ja` is likely `ja-Jpan-JP`."""
    from langcodes import Language

    full = Language.get(tag).maximize()
    return Subtags(full.language or "", full.script or "", full.territory or "")


def language_of_country(code: str) -> str:
    """Return a country's main language, or nothing if the code is not a country's."""
    is_country = len(code) == 2 and is_tag(f"en-{code.upper()}")
    return likely_subtags(f"und-{code}").language if is_country else ""


def is_of_country(tag: str, code: str) -> bool:
    """Return whether a valid tag names this country, or a language that is mainly spoken there."""
    return likely_subtags(tag).country == code.upper().replace("UK", "GB")


@lru_cache(maxsize=4096)
def are_close(one: str, other: str) -> bool:
    """Return whether two tags' languages are the same, or as alike as Croatian and Bosnian."""
    from langcodes import tag_distance

    pair = language_of(one), language_of(other)
    # Serbian is usually Cyrillic, but in Latin letters it reads as Croatian.
    distances = (tag_distance(a, b, ignore_script=True) for a, b in (pair, pair[::-1]))
    return all(map(is_tag, pair)) and min(distances) <= 15


def language_of(tag: str) -> str:
    return tag.strip().lower().replace("_", "-").partition("-")[0]
