"""A robots tag or an `X-Robots-Tag` header can keep a page out of search, now or from a date."""

import re

from pagedeck_tasks.base.dates import any_date
from pagedeck_tasks.base.faults import BadValue
from pagedeck_tasks.base.robots import SEARCH_ENGINES

ALWAYS = "0"
"""This sorts before every date."""

_WITH_VALUE = re.compile(r"max-[\w-]+|unavailable_after")
_NAME = re.compile(r"\s*([a-z][\w-]*)\s*:")


def noindex_from(directives: str) -> str:
    """Return from when search engines may not index the page: `ALWAYS`, a date, or nothing.

    A name and a colon, as in `GPTBot: noindex`, address that crawler alone up to the next name.
    """
    found, is_ours = [], True
    # A date can hold a comma too, after the day of the week or of the month.
    for part in re.split(r"[,;](?!\s*\d)(?<!day,)(?!\s*[a-z]+ \d)", directives.lower()):
        while (name := _NAME.match(part)) and not _WITH_VALUE.fullmatch(name[1]):
            is_ours, part = name[1] in ("robots", *SEARCH_ENGINES), part[name.end() :]
        if is_ours and name and name[1] == "unavailable_after":
            found.append(_date(part[name.end() :]))
        # The `none` in `max-image-preview: none` is a value.
        words = re.sub(r"max-[\w-]+\s*:\s*\S*", "", part).split()
        if is_ours and not {"noindex", "none"}.isdisjoint(words):
            return ALWAYS
    return min(filter(None, found), default="")


def _date(text: str) -> str:
    # RFC 850 writes the year in two digits.
    text = re.sub(r"(\d-[a-z]{3}-)(\d\d)\b", r"\g<1>20\2", text)
    try:
        return any_date(text.upper()) or ALWAYS
    except BadValue:
        return ""
