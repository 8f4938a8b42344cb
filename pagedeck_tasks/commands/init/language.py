"""Guesses the language of pages that do not declare one."""

import unicodedata
from collections import Counter

from selectolax.lexbor import LexborHTMLParser

from pagedeck_tasks.base.languages import is_tag, language_of, normalize_tag
from pagedeck_tasks.base.urls import bare_host
from pagedeck_tasks.commands.init.candidates import codes_in
from pagedeck_tasks.commands.init.evidence import Files, is_code, is_short_code
from pagedeck_tasks.sources.html.files import address_of

# Japanese has Han characters too, so it comes first.
_LANGUAGE_OF_SCRIPT = {
    "HIRAGANA": "ja",
    "KATAKANA": "ja",
    "HANGUL": "ko",
    "CJK": "zh",
    "GREEK": "el",
    "HEBREW": "he",
    "THAI": "th",
}
_SHARED_SCRIPTS = {"CYRILLIC": "ru", "ARABIC": "ar"}
_META = "meta[http-equiv=content-language i], meta[property='og:locale']"
_SHARE_OF_LETTERS = 0.1
_SOLD_WORLDWIDE = ("ai", "cc", "co", "fm", "gg", "io", "ly", "me", "sh", "so", "to", "tv")


def language_in_meta(data: bytes) -> str:
    """Return the language that a page's `<meta>` tags give. A template often fixes it."""
    for meta in LexborHTMLParser(data).css(_META):
        if is_tag(tag := normalize_tag((meta.attrs.get("content") or "").strip())):
            return language_of(tag)
    return ""


def undeclared_language(files: Files, folder: str, origin: str, hint: str) -> str:
    """Go by the tree's folder, the titles' script, the home page's hint, and then the domain."""
    if is_code(folder):
        return normalize_tag(folder)
    silent = {name: tags.title for name, tags in files.items() if not tags.lang}
    # Deeper pages may be in any of the site's languages.
    depth = min((name.count("/") for name in silent), default=0)
    titles = (
        title
        for name, title in silent.items()
        if name.count("/") == depth and not any(map(is_short_code, codes_in(address_of(name))))
    )
    letters = (letter for title in titles for letter in title if letter.isalpha())
    scripts = Counter(unicodedata.name(letter, "?").split()[0] for letter in letters)
    used = {name for name, n in scripts.items() if n >= _SHARE_OF_LETTERS * scripts.total()}
    of_script = [tag for name, tag in _LANGUAGE_OF_SCRIPT.items() if name in used]
    usual = [tag for name, tag in _SHARED_SCRIPTS.items() if name in used]
    # English is what a template says if nobody has changed it.
    hints = [hint] if hint not in ("", "en") else []
    return next(iter([*of_script, *hints, *_of_country(origin, used == {"LATIN"}), *usual]), "en")


def _of_country(origin: str, is_latin: bool) -> list[str]:
    from langcodes import Language

    country = bare_host(f"{origin}/").rpartition(".")[2]
    if len(country) != 2 or country in _SOLD_WORLDWIDE or not is_tag(f"en-{country.upper()}"):
        return []
    spoken = Language.get(f"und-{country}").maximize()
    return [] if is_latin and spoken.script != "Latn" else [spoken.language or "en"]
