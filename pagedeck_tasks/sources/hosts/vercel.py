"""Reads redirects and headers from `vercel.json`, whose sources use path-to-regexp syntax."""

import json
import re
from contextlib import suppress
from urllib.parse import quote

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError
from pagedeck_tasks.base.text import shown
from pagedeck_tasks.pages.hosting import (
    LOOKAROUND,
    Header,
    Redirect,
    Source,
    Spelling,
    compile_pattern,
)
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.directives import read_directives
from pagedeck_tasks.sources.hosts.places import Places, tables_in

# A group may hold groups of its own, two deep.
_GROUP = r"\((?:\\.|[^()\\]|\((?:\\.|[^()\\]|\((?:\\.|[^()\\])*\))*\))+\)"
_PARAMETER = rf"(?P<name>:\w+)?(?P<group>{_GROUP})?"
_TOKEN = re.compile(
    rf"\{{(?P<braced>[^{{}}]*)\}}(?P<times>[?*+]?)"
    rf"|(?P<prefix>[/.]?)(?=:\w|\(){_PARAMETER}(?P<modifier>[?*+]?)"
    r"|\\?(?P<letter>.)"
)
_NOT_CONTAINING = re.compile(r"\(\?:\(\?![^()*+{]*\)\.\)")
_WORDS = re.compile(r"\([\w/|-]+\)", re.ASCII)
_MOST_REPEATS = 3
_MOST_OPTIONS = 16


def read_vercel(file: str, data: bytes) -> tuple[list[Redirect], list[Header], Spelling]:
    try:
        values = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(
            Diagnostic(file, f"is not valid JSON: {error}", "Fix that line.")
        ) from None
    # The rules are read in the file's order, in which their lines are found.
    places, rules = Places(file, data), {}
    for key in sorted(
        ("redirects", "rewrites", "headers"), key=lambda key: data.find(f'"{key}"'.encode())
    ):
        placed = [
            (places.of("source", r["source"]), r) for r in tables_in(values, key, "source", file)
        ]
        rules[key] = [
            (at, rule) for at, rule in placed if not (rule.get("has") or rule.get("missing"))
        ]
    redirects = [
        Redirect(
            _source(place, rule["source"]),
            keeps_out=rule["source"] != rule.get("destination"),
            target=str(rule.get("destination", "")),
            passes_path=True,
        )
        for place, rule in rules["redirects"]
    ]
    for place, rule in rules["rewrites"]:
        # A rewrite keeps nothing out, so one that cannot be read does no harm.
        with suppress(InputError):
            if re.search("[:$]", str(rule.get("destination"))):
                redirects.append(Redirect(_source(place, rule["source"]), False, passes_path=True))
    headers = [
        Header(_source(place, rule["source"]), read_directives(str(header.get("value"))), True)
        for place, rule in rules["headers"]
        for header in tables_in(rule, "headers", "key", file)
        if header["key"].lower() == "x-robots-tag"
    ]
    slash = values.get("trailingSlash") if isinstance(values.get("trailingSlash"), bool) else None
    spelling = Spelling(values.get("cleanUrls") is True, slash, slash, dot_means_file=True)
    return redirects, headers, spelling


def _source(place: str, source: str) -> Source:
    try:
        if len(source) > 2 * limits.URL_LENGTH:
            raise ValueError("it is too long")
        compile_pattern(pattern := _expression(source))
    except ValueError as error:
        problem = f"{shown(source)} cannot be read: {error}"
        raise InputError(
            Diagnostic(place, problem, "Write the source as Vercel documents it.")
        ) from None
    if LOOKAROUND.search(pattern) and _may_be_slow(source):
        problem = f"{shown(source)} could take very long to match"
        remedy = "Beside a lookahead, use no repeated group and few other repetitions."
        raise InputError(Diagnostic(place, problem, remedy))
    letters = "".join(_encoded(token["letter"] or "\0") for token in _TOKEN.finditer(source))
    required = (t["group"] for t in _TOKEN.finditer(source) if t["modifier"] in ("", "+"))
    words = max(filter(_WORDS.fullmatch, filter(None, required)), key=len, default="()")
    return Source(place, pattern, letters.split("\0"), words[1:-1].split("|"))


def _may_be_slow(source: str) -> bool:
    """A pattern with a lookaround needs a backtracking matcher."""
    plain = _NOT_CONTAINING.sub(".", re.sub(r"\\.|\[[^\]]*\]", "x", source))
    repeats = max(len(re.findall("[*+{]", part)) for part in plain.split("|"))
    options = len(re.findall(r"(?<!\()\?|\(", plain))
    return (
        bool(re.search(r"[)}][*+{]", plain)) or repeats > _MOST_REPEATS or options > _MOST_OPTIONS
    )


def _encoded(letter: str) -> str:
    return letter if letter.isascii() else quote(letter)


def _expression(source: str) -> str:
    parts = []
    for token in _TOKEN.finditer(source):
        if token["braced"] is not None:
            parts.append(f"(?:{_expression(token['braced'])}){token['times']}")
        elif token["letter"]:
            parts.append(re.escape(_encoded(token["letter"])))
        else:
            value = token["group"][1:-1] if token["group"] else "[^/]+?"
            prefix, times = re.escape(token["prefix"]), token["modifier"]
            if times in ("*", "+"):
                value = f"(?:{value})(?:{prefix}(?:{value}))*"
            name = f"P<{token['name'][1:]}>" if (token["name"] or "")[1:].isidentifier() else ":"
            optional = "?" if times in ("?", "*") else ""
            parts.append(f"(?:{prefix}(?{name}{value})){optional}")
    return "".join(parts)
