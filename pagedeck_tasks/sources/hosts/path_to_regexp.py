"""Translates the sources of Vercel's rules, which use the syntax of path-to-regexp."""

import re
from urllib.parse import quote

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError
from pagedeck_tasks.base.text import shown
from pagedeck_tasks.pages.hosting import LOOKAROUND, RuleSource, compile_pattern
from pagedeck_tasks.protocol import limits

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


def read_source(place: str, source: str) -> RuleSource:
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
    return RuleSource(place, pattern, letters.split("\0"), words[1:-1].split("|"))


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
            name = f"?P<{token['name'][1:]}>" if (token["name"] or "")[1:].isidentifier() else ""
            optional = "?" if times in ("?", "*") else ""
            parts.append(f"(?:{prefix}({name}{value})){optional}")
    return "".join(parts)
