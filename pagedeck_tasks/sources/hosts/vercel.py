"""`vercel.json` has redirects and headers, with sources in the syntax of path-to-regexp."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pagedeck_tasks.base.directives import ALWAYS, noindex_from
from pagedeck_tasks.base.faults import Fault, Refusal, shown
from pagedeck_tasks.base.paths import normalize_pattern
from pagedeck_tasks.model.hosting import HostRule, Spelling
from pagedeck_tasks.sources.hosts.places import Places, tables_in

# A group may hold groups of its own, two deep.
_GROUP = r"\((?:\\.|[^()\\]|\((?:\\.|[^()\\]|\((?:\\.|[^()\\])*\))*\))+\)"
_PARAMETER = rf"(?P<name>:\w+)?(?P<group>{_GROUP})?"
_TOKEN = re.compile(
    rf"\{{(?P<braced>[^{{}}]*)\}}(?P<times>[?*+]?)"
    rf"|(?P<prefix>[/.]?)(?=:\w|\(){_PARAMETER}(?P<modifier>[?*+]?)"
    r"|\\?(?P<letter>.)"
)


def read_vercel(file: str, data: bytes) -> tuple[list[HostRule], list[HostRule], Spelling]:
    try:
        values = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise Refusal(Fault(file, f"is not valid JSON: {error}", "Mend that line.")) from None
    redirects = [
        _rule(place, rule["source"], rule["source"] != rule.get("destination"))._replace(
            target=str(rule.get("destination", ""))
        )
        for place, rule in _unconditional(values, "redirects", file, data)
    ]
    headers = [
        _rule(place, rule["source"], noindex_from(str(header.get("value"))) == ALWAYS)
        for place, rule in _unconditional(values, "headers", file, data)
        for header in tables_in(rule, "headers", "key", file)
        if header["key"].lower() == "x-robots-tag"
    ]
    slash = values.get("trailingSlash") if isinstance(values.get("trailingSlash"), bool) else None
    return redirects, headers, Spelling(values.get("cleanUrls") is True, slash, slash)


def _unconditional(values: Any, key: str, file: str, data: bytes) -> Iterator[tuple[str, Any]]:
    places = Places(file, data)
    for rule in tables_in(values, key, "source", file):
        place = places.of("source", rule["source"])
        if not (rule.get("has") or rule.get("missing")):
            yield place, rule


def _rule(place: str, source: str, keeps_out: bool) -> HostRule:
    pattern = _expression(source)
    try:
        re.compile(pattern)
    except re.error as error:
        problem = f"{shown(source)} cannot be read: {error}"
        raise Refusal(Fault(place, problem, "Write the source as Vercel documents it.")) from None
    start = re.split(r"[/.]?[:({\\]", source)[0]
    return HostRule(place, normalize_pattern(start), pattern, keeps_out)


def _expression(source: str) -> str:
    parts = []
    for token in _TOKEN.finditer(source):
        if token["braced"] is not None:
            parts.append(f"(?:{_expression(token['braced'])}){token['times']}")
        elif token["letter"]:
            letter = token["letter"]
            parts.append(re.escape(letter if letter.isascii() else normalize_pattern(letter)))
        else:
            value = token["group"][1:-1] if token["group"] else "[^/]+?"
            prefix, times = re.escape(token["prefix"]), token["modifier"]
            if times in ("*", "+"):
                value = f"(?:{value})(?:{prefix}(?:{value}))*"
            name = f"P<{token['name'][1:]}>" if (token["name"] or "")[1:].isidentifier() else ":"
            optional = "?" if times in ("?", "*") else ""
            parts.append(f"(?:{prefix}(?{name}{value})){optional}")
    return "".join(parts)
