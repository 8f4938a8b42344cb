"""Parses dates and normalizes a `lastmod` to a date, or to a time in UTC."""

import os
import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from pagedeck_tasks.base.diagnostics import InputError, InvalidValue, shown

AHEAD = timedelta(hours=24)
EARLIEST = "1970-01-02"
"""Databases use earlier dates to mean "no date", and search engines treat them as errors."""

_YEAR_FIRST = re.compile(
    r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)"
    r"(?:[T ](\d\d?)(:\d\d(?::\d\d)?)(?:[.,]\d+)? ?"
    r"(?:([+-]\d\d(?::?\d\d)?)(?: [A-Z]{3,5}| [+-]\d{2,4})?|(Z|UTC|GMT))?)?",
    re.ASCII | re.IGNORECASE,
)
_ISO_LINES = re.compile(
    r"(?:(?:2\d{3}-\d\d-\d\d"
    r"(?:[T ](?!24)\d\d:\d\d:\d\d(?:\.\d++)?+(?:Z|[+-]\d\d(?::\d\d)?+)?+)?+)?+\n)*+",
    re.ASCII,
)
_YEAR_LAST = re.compile(r"(?<![\d:/.+-])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d+)", re.ASCII)
_UNIX_TIME = re.compile(r"(\d{9,10})(?:\.\d+)?|(\d{10})\d{3}", re.ASCII)
"""Seconds or milliseconds. Eight, twelve and fourteen digits are a date without separators."""
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_W3C = re.compile(
    r"(\d{4}-\d\d-\d\d)(T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d))?", re.ASCII
)
_NO_DATE = re.compile(r"0+(?:[-/.]0+[-/.]0+(?:[T ].*)?)?|-infinity")
_RFC_2822_ZONES = {"UT": 0, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_MOST_SECONDS = 10**10  # A larger number is a count of milliseconds.
_REMEDY = "Write it as 2026-01-02, or with a time and zone as 2026-01-02T03:04:05Z."


def normalize_date(text: str, now: datetime, day_first: bool | None = None) -> str:
    """Normalize a date that a person, a database or a generator wrote, unless it is after `now`.

    A time without a zone is reduced to its date. The result is empty if the text means "no date".
    """
    text = text.strip()
    if _NO_DATE.fullmatch(text):
        return ""
    try:
        moment = _read(text, day_first)
        if moment.date().isoformat() < EARLIEST:
            return ""
        normal = format_time(moment) if moment.tzinfo else moment.date().isoformat()
    except InvalidValue:
        raise
    except (ValueError, OverflowError):
        raise InvalidValue("is not a day or time of the calendar", _REMEDY) from None
    if normal > format_time(now + AHEAD):
        raise InvalidValue("is over 24 hours ahead", "Give the time of the page's last change.")
    return normal if normal >= EARLIEST else ""


def normalize_iso_dates(texts: list[str], now: datetime) -> list[str] | None:
    """Do what `normalize_date` does to each, or return None unless all are plain and valid."""
    lines = "\n".join([*texts, ""])
    if not _ISO_LINES.fullmatch(lines) or lines.count("\n") != len(texts):
        return None
    try:
        moments = list(map(datetime.fromisoformat, filter(None, texts)))
        in_utc = lines.replace("+00:00\n", "Z\n").replace("+00\n", "Z\n").replace(" ", "T")
        if "." not in lines and in_utc.count("Z") == in_utc.count("T"):
            dates = in_utc.split("\n")[:-1]
        else:
            found = (format_time(m) if m.tzinfo else m.date().isoformat() for m in moments)
            dates = [text and next(found) for text in texts]
    except (ValueError, OverflowError):
        return None
    return dates if max(dates) <= format_time(now + AHEAD) else None


def any_date(text: str, day_first: bool | None = None) -> str:
    """Normalize a date that may be in the future, such as a publication or expiry date."""
    return normalize_date(text, datetime(9000, 1, 1, tzinfo=UTC), day_first)


def puts_day_first(texts: Iterable[str]) -> bool | None:
    orders = date_orders(texts)
    return orders.pop() if len(orders) == 1 else None


def date_orders(texts: Iterable[str]) -> set[bool]:
    """Return whether the day comes first, for the dates of a column that leave no doubt."""
    others = (text for text in texts if not _ISO_LINES.fullmatch(f"{text}\n"))
    numbers = {(int(m[1]), int(m[3])) for text in others for m in _YEAR_LAST.finditer(text)}
    return {first > 12 for first, second in numbers if (first > 12) != (second > 12)}


@lru_cache(maxsize=4096)
def moment_of(text: str) -> datetime | None:
    """Read a W3C date or time strictly, as search engines do: none before 1970."""
    if not (match := _W3C.fullmatch(text)) or text < "1970":
        return None
    try:
        return datetime.fromisoformat(match[1] + (match[2] or "T00:00Z"))
    except ValueError:
        return None


def clock(allow_future: bool = False) -> datetime:
    """Return the present time, which `SOURCE_DATE_EPOCH` sets for a reproducible build."""
    now, text = datetime.now(UTC), os.environ.get("SOURCE_DATE_EPOCH", "").strip()
    latest = _MOST_SECONDS if allow_future else (now + AHEAD).timestamp()
    if text and not (text.isascii() and text.isdigit() and float(text) <= latest):
        remedy = "Give whole seconds since 1970, or unset it."
        problem = "is not a time" if allow_future else "is not a time in the past"
        raise InputError("SOURCE_DATE_EPOCH", f"{shown(text)} {problem}", remedy)
    return datetime.fromtimestamp(int(text), UTC) if text else now


def present() -> str:
    return format_time(datetime.now(UTC))


def has_passed(time: str) -> bool:
    """Return whether a time has passed. An empty time means never."""
    return bool(time) and time <= present()


def earliest(*times: str) -> str:
    """Return the first of some times. An empty time means never."""
    return min(filter(None, times), default="")


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def _read(text: str, day_first: bool | None) -> datetime:
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day, hour, minutes, offset, utc = match.groups("")
        time = f"T{hour:0>2}{minutes}{'Z' if utc else offset}" if hour else ""
        return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}{time}")
    if match := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(match[1] or match[2]), UTC)
    if match := _YEAR_LAST.search(text):
        before, after = text[: match.start()], text[match.end() :]
        # Drupal writes a dash before the time, which would be read as a zone.
        time = re.sub(r"^\s*[-\u2013,]\s+", " ", after)
        text = f"{_day_of(match, before, day_first)}{time} {before.strip(' ,-')}".strip()
    return _read_freely(text)


def _day_of(match: re.Match[str], before: str, day_first: bool | None) -> str:
    """Read a date whose year comes last. A weekday before it can show the order of the rest."""
    first, second, year = int(match[1]), int(match[3]), match[4]
    # With dashes, as in 18-02-19, the year is as likely to come first.
    if len(year) == 2 and match[2] != "-":
        year = f"{19 if year >= '69' else 20}{year}"
    if len(year) != 4:
        raise InvalidValue("has no full year", _REMEDY)
    orders = {True: (second, first), False: (first, second)}
    possible = [order for order in set(orders.values()) if order[0] <= 12] or [orders[True]]
    if possible[1:] and (weekday := before.strip().lower()[:3]) in _WEEKDAYS:
        fitting = [o for o in possible if _WEEKDAYS[date(int(year), *o).weekday()] == weekday]
        possible = fitting or possible
    if possible[1:]:
        # Dates with dots have the day first wherever they are written.
        if day_first is None and match[2] != ".":
            raise InvalidValue("could be day first or month first", _REMEDY)
        possible = [orders[day_first is not False]]
    return "{}-{:02}-{:02}".format(year, *possible[0])


def _read_freely(text: str) -> datetime:
    from dateutil.parser import ParserError, parse

    def zone(name: str | None, offset: int | None) -> int | None:
        hours = _RFC_2822_ZONES.get(name or "")
        return offset if offset is not None or hours is None else hours * 3600

    # dateutil reads `GMT+0100` as POSIX does, with the opposite sign to JavaScript's.
    text = re.sub(r"(?:GMT|UTC)(?=[+-])|\(.*\)$", "", text[:200])
    try:
        # What the text leaves out is taken from the default, and so differs between the two.
        defaults = datetime(2000, 1, 1), datetime(2004, 3, 2)
        one, other = (parse(text, default=each, tzinfos=zone) for each in defaults)
    except ParserError:
        raise InvalidValue("is not a date", _REMEDY) from None
    if one != other or f"{one.year:04}" not in text:
        raise InvalidValue("is not a date", _REMEDY)
    return one
