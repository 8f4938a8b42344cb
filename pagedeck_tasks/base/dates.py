"""A `lastmod` has one normal form: it is a date, or a time in UTC."""

import re
from datetime import UTC, date, datetime, timedelta

from pagedeck_tasks.base.faults import BadValue

AHEAD = timedelta(hours=24)

_DATE = re.compile(
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)"
    r"(?:[T ](?P<time>\d\d?:\d\d(?::\d\d)?)(?:[.,]\d+)? ?"
    r"(?:(?P<offset>[+-]\d\d(?::?\d\d)?)(?: [A-Z]{3,5}| [+-]\d{2,4})?|(?P<utc>Z|UTC|GMT))?)?",
    re.ASCII | re.IGNORECASE,
)
_REMEDY = "Write it as 2026-01-02, or with a time and zone as 2026-01-02T03:04:05Z."


def normalize_date(text: str, now: datetime) -> str:
    """Normalize a date that a person, a database or a generator wrote, unless it is after `now`."""
    match = _DATE.fullmatch(text.strip())
    if not match:
        ambiguous = re.match(r"\s*\d\d?[-/.]\d\d?[-/.]\d", text)
        raise BadValue("could be day first or month first" if ambiguous else "is no date", _REMEDY)
    if match["time"] and not (match["offset"] or match["utc"]):
        raise BadValue("is a time without a zone", _REMEDY)
    try:
        day = date(int(match["year"]), int(match["month"]), int(match["day"]))
        hour, _, rest = (match["time"] or "0:00").partition(":")
        moment = datetime.fromisoformat(f"{day}T{hour:0>2}:{rest}{match['offset'] or 'Z'}")
        normalized = format_time(moment) if match["time"] else day.isoformat()
    except (ValueError, OverflowError):
        raise BadValue("is no day or time of the calendar", _REMEDY) from None
    if moment > now + AHEAD:
        raise BadValue("is over 24 hours ahead", "Give the time of the page's last change.")
    return normalized


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
