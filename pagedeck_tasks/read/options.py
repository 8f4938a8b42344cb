"""The options for reading a server are declared once, for doit and for `pagedeck-tasks`."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from pagedeck_tasks.base.faults import Fault, Refusal, shown

MOST_CONCURRENCY = 32

OPTIONS = {
    "via": ("", "send the requests to this server, under the site's own Host"),
    "pages": ("0", "also fetch this many listed pages, or 'all'"),
    "max-requests": ("100000", "stop after this many requests"),
    "max-seconds": ("1800", "stop after this many seconds"),
    "timeout": ("20", "give up on a server that is silent for this many seconds"),
    "retries": ("2", "try a request again this often"),
    "concurrency": ("4", f"requests at a time, up to {MOST_CONCURRENCY}"),
}


class Options(NamedTuple):
    url: str
    origin: str
    via: str
    pages: int | None
    """None stands for all pages."""
    max_requests: int
    max_seconds: float
    timeout: float
    retries: int
    concurrency: int


def read_options(url: str, given: Mapping[str, Any]) -> Options:
    """`given` has each of `OPTIONS` as text, under its name with `_` for `-`."""
    from pagedeck_tasks.base.urls import split_url

    def address(name: str, text: str) -> tuple[str, str]:
        if parts := split_url(text):
            return parts
        problem = "is not a full http(s) URL without a password" if text else "is missing"
        raise Refusal(Fault(name, problem, "Give an address such as https://example.com/."))

    def number(name: str, kind: type[float], least: float, most: float = 10**9) -> Any:
        text = str(given[name.replace("-", "_")])
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            remedy = f"Give a {'whole ' * (kind is int)}number from {least:,} to {most:,}."
            raise Refusal(Fault(f"--{name}", f"{shown(text)} is out of range", remedy))
        return value

    origin, path = address("the URL to audit", url)
    via = given["via"] and address("--via", given["via"])
    if via and via[1] != "/":
        raise Refusal(Fault("--via", "has a path", f"Give only the server: {via[0]}."))
    return Options(
        url=origin + path,
        origin=origin,
        via=via[0] if via else "",
        pages=None if given["pages"] == "all" else number("pages", int, 0),
        max_requests=number("max-requests", int, 1),
        max_seconds=number("max-seconds", float, 0.001, 10**6),
        timeout=number("timeout", float, 0.001, 10**6),
        retries=number("retries", int, 0, 10),
        concurrency=number("concurrency", int, 1, MOST_CONCURRENCY),
    )
