"""Recognizes a "Last updated" line. Only a bare label and date is one: other text is content."""

import re

_LABEL = re.compile(
    r"\W*+(?:(?:this )?page )?(?:was )?(?:last[ -](?:updat|modifi|edit|chang|revis|built)"
    r"|updated|modified"
    r"|zuletzt|letzte[sr]? (?:update|änderung|aktual)|aktualisiert|geändert"
    r"|derni[eè]re (?:mise|modif)"
    r"|mis à jour|[uú]ltim[ao] (?:actualiza|atualiza|modifica|aggiorna)|laatst (?:bijge|gewij)"
    r"|ostatni[ao] (?:aktual|zmi)|последнее (?:обнов|измен)|обновлено|最終更新|最后更新|最後更新"
    r"|上次更新|更新日|최종 (?:수정|업데이트)|마지막 (?:수정|업데이트))",
    re.IGNORECASE,
)

_WORD = r"[^\W\d_]{3,12}\.?"
_MONTH = (
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:[a-z]?|uary|ruary|ch|il|ust|\w*ber)\.?"
)
_DAY = r"\d\d?(?:\.|st|nd|rd|th|er|º)?"
_DATE = re.compile(
    rf"(?:(?:{_WORD},|\b(?:mon|tue|wed|thu|fri|sat|sun)\w{{0,6}})\s)?(?:"
    r"\d{4}\s?[-/.年년]\s?\d\d?\s?[-/.月월]\s?\d\d?\s?[日일]?|\d\d?[-/.]\s?\d\d?[-/.]\s?\d{2,4}"
    rf"|{_DAY}[\s-](?:de\s|of\s)?{_WORD},?[\s-](?:de\s)?\d{{4}}"
    rf"|{_WORD}\s+{_DAY},?\s(?:[\d:]{{5,8}}\s(?:[a-z]{{3,4}}\s)?)?\d{{4}}"
    rf"|\b{_MONTH},?\s\d{{4}}|\b(?:19|20)\d\d$"
    r"|(?:\d+|an?)\s(?:second|minute|hour|day|week|month|year)s?\sago)",
    re.IGNORECASE,
)
_TIME = re.compile(
    r"T?\d\d?[:h]\d\d(?::\d\d(?:\.\d+)?)?\s?(?i:[ap]\.?m\.?|uhr)?\s?\(?(?:[A-Z]{1,3}T|UTC|Z)?"
    r"\s?(?:[+-]\d\d?:?(?:\d\d)?)?"
)
_BYLINE = re.compile(
    r"\b(?:by|von|par|por|da|door|przez)\s[^\d:€$£]{1,50}"
    r"|:\s.{0,60}\(\b[0-9a-f]{7,40}\)$|\b[0-9a-f]{7,40}\b",
    re.IGNORECASE,
)
_FILLERS = {
    *("on", "at", "in", "date", "time", "about", "over", "am", "um", "aktualisiert", "geändert"),
    *("bearbeitet", "le", "à", "jour", "el", "em", "il", "alle", "op", "om", "w", "dnia", "r"),
    *("a", "las", "às", "vez", "日時", "时间", "時間", "于", "於", "\u0433", "\u0432"),
}
_DATE_AND_TIME = re.compile(rf"(?i:{_DATE.pattern})(?:,?\s?(?:at\s)?{_TIME.pattern})?")
_YEAR = re.compile(r"(?:19|20)\d\d|\d[-/.]\d\d?[-/.]\d")
_AMOUNT = r"(?:\d+|an?|one|eine[mr]|une?|una|uma?)\s[^\W\d]+"
_COUNTER = re.compile(
    rf"\b(?:(?:about\s|over\s)?{_AMOUNT}\s(?:ago|fa|geleden|temu|sedan|siden|önce|atrás|назад)"
    rf"|(?:vor|il y a|hace|há)\s{_AMOUNT}$|yesterday|today|just now|last (?:week|month|year)"
    r"|\d[\d,.]*k?\s?(?:words|Wörter|mots|palabras|palavras|parole|woorden|słów|слов|kelime"
    r"|views|comments?|min(?:ute)?s?\.?[ -](?:to\s)?read))\b"
    r"|\d+\s?[个個ヶか]?(?:[秒分天日周週月年]|分[钟鐘]|小[时時]|時間|週間)前"
    r"|\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}$"
    r"|\d+\w{1,2} 전|\d[\d,.]*k?\s?字",
    re.IGNORECASE,
)
"""Matches what a build computes: a time since some day, a count of words or views, or a commit."""
_SHORT_LINE = 150


def split_dates(text: str) -> tuple[str, list[str]]:
    """Return a short text with `|` in place of each date and counter, and the dates."""
    if not _YEAR.search(text := _COUNTER.sub("|", text)):
        return text, []
    return _DATE_AND_TIME.sub("|", text), _DATE.findall(text)


def is_date_line(line: str) -> bool:
    if len(line) > 10 * _SHORT_LINE or not (label := _LABEL.match(line)):
        return False
    # The label's last word may be only a stem.
    rest = _without_date(re.sub(r"^[^\W\d]*", "", line[label.end() :]))
    return rest is not None and _FILLERS.issuperset(rest)


def has_only_date(text: str) -> bool:
    """Check an element that is marked as a date. Its label may be in any language."""
    rest = _without_date(text)
    return rest is not None and len(rest) <= 3 and not any(map(str.isdigit, rest))


def _without_date(text: str) -> list[str] | None:
    """Return the words beside a date, its time and its author, or None if there is no date."""
    text = " ".join(text.split()).rstrip(".")
    rest, dates = _DATE.subn(" ", text) if len(text) <= _SHORT_LINE else ("", 0)
    return re.findall(r"\w+", _BYLINE.sub("", _TIME.sub(" ", rest)).lower()) if dates else None
