"""Declares and parses the options for reading a server, for doit and for `pagedeck-tasks`."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pagedeck_tasks.base.diagnostics import InputError, shown
from pagedeck_tasks.base.urls import exact_url

MOST_CONCURRENCY = 32

SERVER_OPTIONS: dict[str, tuple[Any, str]] = {
    "via": ("", "send the requests to this server, under the site's own Host"),
    "header": ([], "send this 'Name: value' to the site or to --via, and nowhere else"),
    "max-requests": ("100000", "stop after this many requests"),
    "max-seconds": ("1800", "stop after this many seconds"),
    "timeout": ("20", "give up on a server that is silent for this many seconds"),
    "retries": ("2", "try a request again this often"),
    "concurrency": ("4", f"requests at a time, up to {MOST_CONCURRENCY}"),
}
"""Each option has its default and its help. A default of False makes a flag."""

JSON = {"json": (False, "print the result as JSON, and nothing else, on stdout")}
AUDIT_OPTIONS = (
    {"pages": ("0", "also fetch this many listed pages, or 'all'")} | SERVER_OPTIONS | JSON
)
NOTIFY_OPTIONS = {
    "dry-run": (False, "only print"),
    "wait": ("30", "wait this many seconds for the deployed history to be this build's"),
} | SERVER_OPTIONS
DIFF_OPTIONS = SERVER_OPTIONS | JSON | {"markdown": (False, "print Markdown for a pull request")}


class Options(NamedTuple):
    via: str
    headers: list[tuple[str, bytes]]
    pages: int | None
    """None stands for all pages."""
    max_requests: int
    max_seconds: float
    timeout: float
    retries: int
    concurrency: int
    wait: float
    own: Sequence[str] = ()
    """The site's own origins. Only they get the headers from the environment."""
    is_uncached: bool = False
    """Whether to ask in a way that gets past the caches that allow it."""


def read_options(given: Mapping[str, Any]) -> Options:
    """`given` has each option as text, under its name with `_` for `-`."""

    def number(name: str, kind: type[float], least: float, most: float = 10**9) -> Any:
        text = str(given.get(name.replace("-", "_"), "0"))
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            noun = "whole number" if kind is int else "number"
            remedy = f"Give a {noun} from {least:,} to {most:,}."
            raise InputError(f"--{name}", f"{shown(text)} is out of range", remedy)
        return value

    via = given["via"] and read_url("--via", given["via"])
    if via and via.split("/", 3)[3]:
        remedy = "Give only the scheme, the host and the port."
        raise InputError("--via", "has a path", remedy)
    return Options(
        via=via.removesuffix("/"),
        headers=list(map(_header, given["header"])),
        pages=None if given.get("pages") == "all" else number("pages", int, 0),
        max_requests=number("max-requests", int, 1),
        max_seconds=number("max-seconds", float, 0.001, 10**6),
        timeout=number("timeout", float, 0.001, 10**6),
        retries=number("retries", int, 0, 10),
        concurrency=number("concurrency", int, 1, MOST_CONCURRENCY),
        wait=number("wait", float, 0, 10**6),
    )


def read_url(name: str, text: str) -> str:
    if url := exact_url(text):
        return url
    problem = "is not a full http(s) URL without a password" if text else "is missing"
    raise InputError(name, problem, "Give an address such as https://example.com/.")


def secret_headers() -> list[tuple[str, bytes]]:
    """Return the headers for a protected or filtered host. The variable has one to a line."""
    lines = filter(str.strip, os.environ.get("PAGEDECK_HEADER", "").splitlines())
    return [_header(line, "PAGEDECK_HEADER") for line in lines]


def _header(text: str, place: str = "--header") -> tuple[str, bytes]:
    """Parse a header. The value may be a secret, so no message repeats it."""
    match = re.fullmatch(r"\s*([\w!#$%&'*+.^`|~-]+):\s*([^\0-\x1f\x7f]*?)\s*", text, re.ASCII)
    if not match or match[1].lower() in ("host", "accept-encoding"):
        remedy = "Write it as 'Name: value', on one line. Host and Accept-Encoding cannot be set."
        raise InputError(place, "is not a header that can be sent", remedy)
    return match[1], match[2].encode(errors="surrogateescape")


def default_options() -> Options:
    return read_options({n.replace("-", "_"): value for n, (value, _) in SERVER_OPTIONS.items()})
