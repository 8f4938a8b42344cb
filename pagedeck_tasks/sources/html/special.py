"""Recognizes error pages and verification files, by their names and titles."""

import re
from collections.abc import Callable
from functools import lru_cache

from pagedeck_tasks.pages.model import Omit

_VERSION = r"(?:v?\d+(?:\.(?:\d+|x))+[\w.-]*|v\d+|latest|stable|dev|devel|main|master|next|nightly)"
# A version of a manual is a site of its own, and may have a folder for each language.
_LANGUAGE = r"/[a-z]{2}(?:[-_]\w{2,4})?"
_SITE_ROOT = rf"(?:(?:/.*)?/{_VERSION})?(?:{_LANGUAGE})?"
_ERROR_PATH = re.compile(rf"({_SITE_ROOT}/)(404|500|50x)(?:\.html?|/)")
_HAS_ROOT = re.compile(rf"/{_VERSION}/|^/_?error|^{_LANGUAGE}/[^/]*/?$")
_NEAR_ROOT = re.compile(
    rf"{_SITE_ROOT}(?:/_?errors?(?:[-_]?(?:pages|docs))?)?/([^/]+?)(?:\.html?|/)"
)
_ERROR_NAME = re.compile(
    r"(?:^|[\W_])(?:(?:error|page)?[45]\d[\dx]|errors?|(?:page)?not[-_]?found|offline|forbidden"
    r"|unauthorized|maintenance)(?:$|[\W_])",
    re.IGNORECASE,
)
_NOT_FOUND = (
    r"(?:(?:page|file) )?not found|page (?:does not|doesn.t) exist|(?:seite )?nicht gefunden"
    r"|(?:this )?page (?:could not|cannot|can.t) be found"
    r"|page (?:non trouvée|introuvable)|p[aá]gina (?:no encontrada|não encontrada|non trovata"
    r"|niet gevonden)|страница не найдена|ページが見つかりません\w*"
    r"|[页頁]面(?:未找到|不存在|没找到)"
    r"|找不到[页頁]面|페이지를 찾을 수 없\w+|nie znaleziono strony|sayfa bulunamad\w"
)
_NOT_FOUND_TITLE = re.compile(
    rf"(?:(?:error|erreur|fehler|erro|oops)\W*)?(?:404\W*(?:error|page|{_NOT_FOUND})?|{_NOT_FOUND})\W*",
    re.IGNORECASE,
)
_ERROR_TITLE = re.compile(
    rf"{_NOT_FOUND}|\b(?:err(?:or|ore|eur|o)|\w*fehler|fout|błąd|ошибка|oops|went wrong|offline"
    r"|hors ligne|sin conexión|forbidden|unauthorized|access denied|unavailable|bad gateway)\b"
    r"|(?:under|for) maintenance|エラー|错误|錯誤|오류",
    re.IGNORECASE,
)
_STATUS_TITLE = re.compile(
    r"(?:[45]\d[\dx]\W*)?(?:(?:internal )?(?:server )?error|an error occurred"
    r"|(?:you.{1,3}re |modo )?offline(?:[ -]mod(?:e|us))?|hors ligne|sin conexión|oops"
    r"|no (?:internet )?connection|forbidden|unauthorized|access denied"
    r"|service unavailable|bad gateway|under maintenance"
    r"|fehler|erreur|erro|errore)?\W*(?:[45]\d\d|page)?",
    re.IGNORECASE,
)
_NEIGHBOURS = {"404": (399, 405, 406), "500": (498, 499)}
_SEPARATOR = re.compile(r"\s*[|·•]\s*|\s(?:::|[\u2013\u2014-])\s")
_VERIFICATION_PATH = re.compile(
    r"/(?:google[0-9a-f]{6,}|yandex_[0-9a-f]{6,}|naver[0-9a-f]{16,}|pinterest-(?=.*\d)[0-9a-f]{5}"
    r"|baidu_verify_[\w-]+)\.html"
)


_SITEMAP_ROUTE = re.compile(r"/sitemap[\w-]*\.xml/")


def may_be_special(path: str, title: str) -> bool:
    """A quick check. Such files are at the top of a site, a locale or a version."""
    if path.count("/", 1, -1) and not _HAS_ROOT.search(path):
        return False
    names = _ERROR_NAME, _VERIFICATION_PATH, _SITEMAP_ROUTE
    return any(name.search(path) for name in names) or _is_error_title(title)


def has_error_name(path: str) -> bool:
    return bool(_ERROR_NAME.search(path))


def special_kind(
    path: str,
    title: str,
    names_itself: bool = False,
    exists: Callable[[str], bool] = lambda _: False,
) -> Omit | None:
    """Say why the file at this path within its locale is not for search engines, if it is not.

    `names_itself` says that its canonical does, and `exists` checks for a page at another path.
    """
    if _VERIFICATION_PATH.fullmatch(path):
        return Omit.VERIFICATION
    if _SITEMAP_ROUTE.fullmatch(path):
        return Omit.SITEMAP_ROUTE
    if not (named := _NEAR_ROOT.fullmatch(path)):
        return None
    parts = _SEPARATOR.split(title)
    if numbered := _ERROR_PATH.fullmatch(path):
        folder, number = numbered.groups()
        # Themes give their 404 page a canonical too, so that must also be one of a series.
        is_in_series = any(exists(f"{folder}{n}/") for n in _NEIGHBOURS.get(number, ()))
        is_plain = number != "404" and number not in parts
        if not names_itself or _is_error_title(title) or not (is_in_series or is_plain):
            return Omit.NOT_FOUND if number == "404" else Omit.ERROR_PAGE
        return None
    if any(_NOT_FOUND_TITLE.fullmatch(part) for part in parts if part != "404"):
        return Omit.NOT_FOUND
    if not _ERROR_NAME.search(named[1]):
        return None
    is_error = any(map(_STATUS_TITLE.fullmatch, parts))
    return Omit.ERROR_PAGE if is_error else None


@lru_cache(maxsize=256)
def _is_error_title(title: str) -> bool:
    return "404 " in title or bool(_ERROR_TITLE.search(title))
