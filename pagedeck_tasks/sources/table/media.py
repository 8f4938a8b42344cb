"""A cell can hold several images or videos, in the forms that databases and shops export."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from pagedeck_tasks.base.diagnostics import shown
from pagedeck_tasks.base.urls import PLAIN_ORIGIN, stem
from pagedeck_tasks.config.model import Locale
from pagedeck_tasks.pages.media import Report, images_of, videos_of
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.sources.table.shapes import BAD, text_in

_RUN = 256
_ENDING = re.compile(r"\.(?:jpe?g|png|gif|webp|avif|svg|bmp)(?![^?#,\s])", re.IGNORECASE)

_ARRAY_ITEM = re.compile(r'"((?:[^"\\]|\\.)*+)"|([^",{}\s][^,{}]*)', re.DOTALL)
_PLAIN_TEXT = r"[A-Za-z0-9_\-.~!$&'()*+;=:@/?]*+"
_PLAIN_PATH = rf"/{_PLAIN_TEXT}(?:%[2-9A-F][0-9A-F]{_PLAIN_TEXT})*+"
_PLAIN_LIST = re.compile(
    rf"({PLAIN_ORIGIN}){_PLAIN_PATH}(?:\|(?:\1(?=/)|{PLAIN_ORIGIN}){_PLAIN_PATH})*+"
)


def media_columns(
    columns: Mapping[str, list[str]],
    paths: list[str],
    locale: Locale,
    report: Callable[[str, str], None],
) -> dict[str, list[str]]:
    """Parse the media columns that there are. `report` takes a page's path and a problem.

    Where several rows give one page, `BAD` separates their cells.
    """
    parsed = {
        name: list(map(text_in, columns[name]))
        for name in ("published", "title")
        if name in columns
    }
    for name, parse in (("images", images_in), ("videos", videos_in)):
        if (cells := columns.get(name)) is None:
            continue
        own = parsed[name] = []
        for start in range(0, len(cells), _RUN):
            run = cells[start : start + _RUN]
            if name == "images" and _are_single_plain_urls(run):
                own += run
                continue
            for path, cell in zip(paths[start : start + _RUN], run, strict=True):
                own.append(cell and parse(cell, locale.url(path), partial(report, path)))
    return parsed


def _are_single_plain_urls(cells: list[str]) -> bool:
    text = "|".join(filter(None, cells))
    is_single = text.count("|") + 1 + cells.count("") == len(cells)
    return (
        is_single
        and max(map(len, cells)) <= limits.URL_LENGTH
        and bool(_PLAIN_LIST.fullmatch(text))
    )


def images_in(cell: str, page: str, report: Report) -> str:
    # Most cells are short, and have full URLs that need no change.
    if len(cell) <= limits.URL_LENGTH and _PLAIN_LIST.fullmatch(cell):
        return "\n".join(dict.fromkeys(cell.split("|")))
    hrefs = []
    for item in (item for part in cell.split(BAD) for item in _items(text_in(part), report)):
        href = item.get("loc") or item.get("url") if isinstance(item, dict) else item
        href = text_in(href) if isinstance(href, str) else href
        # A word such as "none" would pass for a relative URL.
        if isinstance(href, str) and (href[:1] == "/" or ":" in href or _ENDING.search(href)):
            hrefs.append(href)
        elif item is not None and href != "":
            report(f"image {shown(item)} is not a URL")
    return images_of(hrefs, page, report)


def videos_in(cell: str, page: str, report: Report) -> str:
    given = [v for part in cell.split(BAD) for v in _json(text_in(part) or "[]", "videos", report)]
    return videos_of(given, page, lambda url: stem(url) == stem(page), report)


def _items(text: str, report: Report) -> list[Any]:
    if text.startswith("[") or re.match(r'\{\s*"\w+"\s*:', text):
        return _json(text, "images", report)
    if text.startswith("{") and text.endswith("}"):
        items = _ARRAY_ITEM.findall(text)
        return [re.sub(r"\\(.)", r"\1", quoted) or bare for quoted, bare in items]
    return [href for part in re.split(r"[|\r\n]", text) for href in _divided(part)]


def _divided(text: str) -> Iterator[str]:
    """Divide at a comma or a space only where one URL ends there and another starts."""
    text = text.strip().strip(",")
    start, last_ending = 0, max((each.start() for each in _ENDING.finditer(text)), default=0)
    is_ended, seen = False, 0
    for gap in re.finditer(r"[,\s]+", text):
        is_ended, seen = is_ended or bool(_ENDING.search(text, seen, gap.start())), gap.end()
        is_rooted = text.startswith("/", gap.end())
        # In `https://host/full/200,/0/a.jpg` and in a data URL, the comma is the URL's own.
        has_scheme = re.match("[a-z]+:", text[start : start + 10])
        if (
            re.match("https?://", text[gap.end() : gap.end() + 8], re.IGNORECASE)
            or (is_rooted and (gap[0] != "," or not has_scheme))
            or (is_ended and (is_rooted or last_ending > gap.end()))
        ):
            yield text[start : gap.start()]
            start, is_ended = gap.end(), False
    yield text[start:]


def _json(text: str, column: str, report: Report) -> list[Any]:
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        report(f"{column} {shown(text)} is not JSON")
        return []
    return value if isinstance(value, list) else [] if value is None else [value]
