"""Reads the rule files of Netlify, Cloudflare and Vercel into `HostRules`, as each host does."""

import json
import os
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, not_utf8, shown
from pagedeck_tasks.base.urls import in_lower_case, normalize_pattern
from pagedeck_tasks.config.hosts import Format, Host, Spelling
from pagedeck_tasks.config.model import Config, Tree
from pagedeck_tasks.config.toml import parse_toml
from pagedeck_tasks.pages.rules import (
    LOOKAROUND,
    HeaderRule,
    HostRules,
    Redirect,
    RuleSource,
    compile_pattern,
    wildcard_source,
)
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.robots import Directives, read_directives
from pagedeck_tasks.sources.sources import RuleFiles

_REDIRECTS = (301, 302, 303, 307, 308)
_WILDCARD = re.compile(r"(\*|:[A-Za-z]\w*)", re.ASCII)
_HEADER = "x-robots-tag"
_PAIR = re.compile(r"""\b(source|from|for)["']?[ \t]*[:=][ \t]*("(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')""")

# These are Cloudflare's.
_MOST_STATIC = 2000
_MOST_DYNAMIC = 100
_LONGEST_LINE = 2000
_HTML_HANDLING = {
    "auto-trailing-slash": Spelling(clean=True, file_slash=False, folder_slash=True),
    "force-trailing-slash": Spelling(clean=True, file_slash=True, folder_slash=True),
    "drop-trailing-slash": Spelling(clean=True, file_slash=False, folder_slash=False),
    "none": Spelling(needs_file_name=True),
}


def host_rules(config: Config, tree: Tree, files: RuleFiles) -> HostRules:
    rules = _RuleCollector(config.host, tree)
    for file, data in files.items():
        _READERS[config.host.rule_files[os.path.basename(file)]](rules, file, data)
    return HostRules(config.base, rules.redirects, rules.headers, rules.spelling, rules.unread)


class _RuleCollector:
    """The rules read so far. Its methods take paths in the syntax of `_redirects`."""

    def __init__(self, host: Host, tree: Tree) -> None:
        self.host, self._tree, self.spelling = host, tree, host.spelling
        self.redirects: list[Redirect] = []
        self.headers: list[HeaderRule] = []
        self.unread: list[Diagnostic] = []

    def add_redirect(self, place: str, path: str, target: str, status: int, forced: bool) -> None:
        origin = self._tree.origin
        ends = {self._spelled(each.removeprefix(origin)).rstrip("/") for each in (path, target)}
        if status in _REDIRECTS:
            only_respells = self.host.ignores_slash and len(ends) == 1
            keeps_out = not only_respells and (forced or self.host.redirects_missing_files)
        else:
            # An unforced 404, as in `/* /404/ 404`, is for addresses that nothing else serves.
            keeps_out = forced and status >= 400
        if source := self.source(place, path):
            passes_path = status < 400 and (":" in target or not _WILDCARD.search(path))
            leads_to = target if status in _REDIRECTS else ""
            self.redirects.append(Redirect(source, keeps_out, forced, leads_to, passes_path))

    def add_header(self, place: str, path: str, value: str) -> None:
        directives = read_directives(value)
        if any(directives) and (source := self.source(place, path, is_header=True)):
            self.headers.append(HeaderRule(source, directives))

    def source(self, place: str, path: str, is_header: bool = False) -> RuleSource | None:
        """Return None for a rule that applies to no page here: one of another host, for example."""
        if full := re.match(r"(https?://[^/]+)(.*)", path):
            texts = map(re.escape, re.split(r":[a-z]\w*", full[1].lower()))
            pattern = "[^./]+".join(texts).replace(r"\*", ".*")
            if not compile_pattern(pattern).fullmatch(self._tree.origin):
                return None
            path = full[2] or "/"
        if not path.startswith("/") or "?" in path or len(path) > limits.URL_LENGTH:
            return None
        path = normalize_pattern(path)
        if self.host.ignores_slash and not is_header:
            path = re.sub(r"/\*(?=/)", "/:any", path)
            if "*" in path[:-1]:
                return None
        pieces = _WILDCARD.split(path)
        pieces[::2] = map(self._spelled, pieces[::2])
        return wildcard_source(place, pieces, self.host.ignores_slash)

    def _spelled(self, path: str) -> str:
        return in_lower_case(path) if self._tree.lower_case else path


def _read_netlify_redirects(rules: _RuleCollector, file: str, data: bytes) -> None:
    for place, line in _lines_of(file, data):
        source, *rest = re.split(r"\s#", line)[0].split()
        status = re.fullmatch(r"([0-9]{3})(!?)", rest[1] if rest[1:] else "301")
        # A line with more parts has conditions, on the query or on the visitor.
        if status and 1 <= len(rest) <= 2:
            rules.add_redirect(place, source, rest[0], int(status[1]), forced=bool(status[2]))


def _read_cloudflare_redirects(rules: _RuleCollector, file: str, data: bytes) -> None:
    static = dynamic = 0
    for place, line in _lines_of(file, data):
        written, *rest = re.split(r"\s#", line)[0].split()
        if len(line) > _LONGEST_LINE or not 1 <= len(rest) <= 2 or written.startswith("https://"):
            continue
        # Cloudflare adds a missing first slash, and drops a query or a fragment.
        source = "/" + re.split("[?#]", written)[0].removeprefix("/")
        wildcards = _WILDCARD.findall(source)
        # Every rule from the first wildcard on counts as dynamic, even an invalid one.
        if dynamic or wildcards:
            dynamic += 1
        else:
            static += 1
        if dynamic > _MOST_DYNAMIC:
            return
        target, status = rest[0], rest[1] if rest[1:] else "302"
        if target.startswith("/"):
            is_valid = status in map(str, (200, *_REDIRECTS))
            is_valid = is_valid and not _loops(source, target, rules.spelling)
        else:
            is_valid = status in map(str, _REDIRECTS) and bool(re.match("https://+[^/]", target))
        has_repeats = len(set(wildcards)) < len(wildcards)
        if is_valid and not has_repeats and (dynamic or static <= _MOST_STATIC):
            rules.add_redirect(place, source, target, int(status), forced=True)


def _loops(source: str, target: str, spelling: Spelling) -> bool:
    """Cloudflare redirects `/index.html` back to `/`, which such a rule would match again."""
    is_to_index = target.endswith(("/index", "/index.html"))
    return is_to_index and source.endswith("/*" if spelling.needs_file_name else ("/*", "/"))


def _read_headers(rules: _RuleCollector, file: str, data: bytes) -> None:
    path = ""
    for place, line in _lines_of(file, data):
        name, _, value = line.partition(":")
        removes = rules.host.removes_headers and line.lower().split() == ["!", _HEADER]
        if line.startswith(("/", "http://", "https://")):
            path = line
        elif name.strip().lower() == _HEADER:
            rules.add_header(place, path, value)
        elif removes and (source := rules.source(place, path, is_header=True)):
            rules.headers.append(HeaderRule(source, Directives(), replaces=True))


def _read_netlify(rules: _RuleCollector, file: str, data: bytes) -> None:
    values, lines = _parsed(file, data), _RuleLines(file, data)
    for rule in _tables_in(values, "redirects", "from", file):
        place, status = lines.place_of("from", rule["from"]), rule.get("status", 301)
        if isinstance(status, str) and re.fullmatch("[0-9]{3}", status):
            status = int(status)
        if isinstance(status, int) and not (rule.get("conditions") or rule.get("query")):
            target = rule["to"] if isinstance(rule.get("to"), str) else ""
            rules.add_redirect(place, rule["from"], target, status, rule.get("force") is True)
    for rule in _tables_in(values, "headers", "for", file):
        place, given = lines.place_of("for", rule["for"]), rule.get("values")
        for name, value in given.items() if isinstance(given, dict) else ():
            if name.lower() == _HEADER:
                texts = value if isinstance(value, list) else [value]
                text = ",".join(each for each in texts if isinstance(each, str))
                rules.add_header(place, rule["for"], text)


def _read_wrangler(rules: _RuleCollector, file: str, data: bytes) -> None:
    assets = _parsed(file, data, has_comments=True).get("assets")
    name = assets.get("html_handling") if isinstance(assets, dict) else None
    if name is not None and not (isinstance(name, str) and name in _HTML_HANDLING):
        problem = f"{shown(name) if isinstance(name, str) else 'it'} is not a known value"
        remedy = f"Use one of: {', '.join(_HTML_HANDLING)}."
        raise InputError(f"{file}, assets.html_handling", problem, remedy)
    rules.spelling = _HTML_HANDLING[name] if name else rules.host.spelling


def _read_vercel(rules: _RuleCollector, file: str, data: bytes) -> None:
    values, lines = _parsed(file, data), _RuleLines(file, data)
    placed: dict[str, list[tuple[str, dict[str, Any]]]] = defaultdict(list)
    # The rules are taken in the file's order, in which their lines are found.
    for key in (key for key in values if key in ("redirects", "rewrites", "headers")):
        for rule in _tables_in(values, key, "source", file):
            place = lines.place_of("source", rule["source"])
            if not (rule.get("has") or rule.get("missing")):
                placed[key].append((place, rule))
    for place, rule in placed["redirects"]:
        source, target = _vercel_source(place, rule["source"]), str(rule.get("destination", ""))
        keeps_out = rule["source"] != target
        rules.redirects.append(Redirect(source, keeps_out, target=target, passes_path=True))
    for place, rule in placed["rewrites"]:
        # A rewrite keeps nothing out, so one that cannot be read does no harm.
        with suppress(InputError):
            if re.search("[:$]", str(rule.get("destination"))):
                source = _vercel_source(place, rule["source"])
                rules.redirects.append(Redirect(source, keeps_out=False, passes_path=True))
    for place, rule in placed["headers"]:
        for header in _tables_in(rule, "headers", "key", file):
            if header["key"].lower() == _HEADER:
                source, value = _vercel_source(place, rule["source"]), str(header.get("value"))
                rules.headers.append(HeaderRule(source, read_directives(value), replaces=True))
    for key in filter(values.get, ("bulkRedirectsPath", "routes")):
        rules.unread.append(Diagnostic(file, f"the rules under `{key}`"))
    slash = values.get("trailingSlash") if isinstance(values.get("trailingSlash"), bool) else None
    rules.spelling = Spelling(values.get("cleanUrls") is True, slash, slash, dot_means_file=True)


def _read_code(rules: _RuleCollector, file: str, _data: bytes) -> None:
    rules.unread.append(Diagnostic(file, "it is a program, which is not run"))


_READERS: dict[Format, Callable[[_RuleCollector, str, bytes], None]] = {
    "netlify-redirects": _read_netlify_redirects,
    "cloudflare-redirects": _read_cloudflare_redirects,
    "headers": _read_headers,
    "netlify": _read_netlify,
    "wrangler": _read_wrangler,
    "vercel": _read_vercel,
    "code": _read_code,
}


def _lines_of(file: str, data: bytes) -> Iterator[tuple[str, str]]:
    if b"\0" in data:
        raise not_utf8(file)
    for number, line in enumerate(data.decode("utf-8-sig", "replace").splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            yield f"{file}, line {number}", line.strip()


def _parsed(file: str, data: bytes, has_comments: bool = False) -> dict[str, Any]:
    """Parse a config in TOML or in JSON."""
    if file.endswith(".toml"):
        return parse_toml(data, file, "Fix that line.")
    try:
        if has_comments:
            import json5

            values = json5.loads(data.decode("utf-8-sig"))
        else:
            values = json.loads(data)
    except (ValueError, RecursionError) as error:
        problem = f"is not valid JSON: {error}"
        raise InputError(file, problem, "Fix that line.") from None
    if not isinstance(values, dict):
        raise InputError(file, "is not a JSON object", "Put its settings in {braces}.")
    return values


def _tables_in(values: dict[str, Any], key: str, needed: str, file: str) -> list[dict[str, Any]]:
    """Return the rules under `key`, each of which must have a text under `needed`."""
    tables = values.get(key, [])
    if not isinstance(tables, list) or not all(
        isinstance(each, dict) and isinstance(each.get(needed), str) for each in tables
    ):
        problem = f"has no list under `{key}` whose items each have a `{needed}`"
        raise InputError(file, problem, "Fix it as the host's documentation shows.")
    return tables


class _RuleLines:
    """Finds a rule's line number by its text, since TOML and JSON parsers do not keep it."""

    def __init__(self, file: str, data: bytes) -> None:
        self._file = file
        self._lines: dict[tuple[str, str], deque[int]] = defaultdict(deque)
        for number, line in enumerate(data.decode(errors="replace").splitlines(), 1):
            if not line.lstrip().startswith("#"):
                for key, quoted in _PAIR.findall(line):
                    self._lines[key, _unquoted(quoted)].append(number)

    def place_of(self, key: str, value: str) -> str:
        """Name the next line that gives `key` this value. Rules are asked for in their order."""
        if lines := self._lines[key, value]:
            return f"{self._file}, line {lines.popleft()}"
        return f"{self._file}, the rule for {shown(value)}"


def _unquoted(text: str) -> str:
    try:
        return str(json.loads(text))
    except ValueError:
        return text[1:-1]


# The sources of Vercel's rules use the syntax of path-to-regexp.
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


def _vercel_source(place: str, source: str) -> RuleSource:
    try:
        if len(source) > 2 * limits.URL_LENGTH:
            raise ValueError("it is too long")
        compile_pattern(pattern := _expression(source))
    except ValueError as error:
        problem = f"{shown(source)} cannot be read: {error}"
        remedy = "Write the source as Vercel documents it."
        raise InputError(place, problem, remedy) from None
    if LOOKAROUND.search(pattern) and _may_be_slow(source):
        problem = f"{shown(source)} could take very long to match"
        remedy = "Beside a lookahead, use no repeated group and few other repetitions."
        raise InputError(place, problem, remedy)
    letters = "".join(_encoded(token["letter"] or "\0") for token in _TOKEN.finditer(source))
    required = (t["group"] for t in _TOKEN.finditer(source) if t["modifier"] in ("", "+"))
    words = max(filter(_WORDS.fullmatch, filter(None, required)), key=len, default="()")
    return RuleSource(place, pattern, letters.split("\0"), words[1:-1].split("|"))


def _may_be_slow(source: str) -> bool:
    """A pattern with a lookaround needs a backtracking matcher."""
    plain = _NOT_CONTAINING.sub(".", re.sub(r"\\.|\[[^\]]*\]", "x", source))
    repeats = max(len(re.findall("[*+{]", part)) for part in plain.split("|"))
    options = len(re.findall(r"(?<!\()\?|\(", plain))
    has_repeated_group = bool(re.search(r"[)}][*+{]", plain))
    return has_repeated_group or repeats > _MOST_REPEATS or options > _MOST_OPTIONS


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
