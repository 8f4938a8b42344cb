"""Reads `_redirects`, `_headers` and `netlify.toml`. Cloudflare's dialect differs a little."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import InputError, not_utf8
from pagedeck_tasks.base.paths import in_lower_case, normalize_pattern
from pagedeck_tasks.config.toml import parse_toml
from pagedeck_tasks.pages.hosting import Header, Redirect, Source, compile_pattern
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.directives import Directives, read_directives
from pagedeck_tasks.sources.hosts.places import Places, tables_in

REDIRECTS = (301, 302, 303, 307, 308)
WILDCARD = re.compile(r"(\*|:[A-Za-z]\w*)", re.ASCII)
_HEADER = "x-robots-tag"


class Dialect(NamedTuple):
    hosting: str | None
    """Without one, only forced redirects count, as Netlify reads them."""
    origin: str
    lower_case: bool = False

    def redirects(self, file: str, data: bytes) -> Iterator[Redirect]:
        for place, line in lines_of(file, data):
            source, *rest = re.split(r"\s#", line)[0].split()
            status = re.fullmatch(r"([0-9]{3})(!?)", rest[1] if rest[1:] else "301")
            # A line with more parts has conditions, on the query or on the visitor.
            if status and 1 <= len(rest) <= 2:
                yield from self.redirect(place, source, rest[0], int(status[1]), bool(status[2]))

    def headers(self, file: str, data: bytes) -> Iterator[Header]:
        path = ""
        for place, line in lines_of(file, data):
            name, _, value = line.partition(":")
            if line.startswith(("/", "http://", "https://")):
                path = line
            elif name.strip().lower() == _HEADER:
                yield from self._header(place, path, value)
            elif line.lower().split() == ["!", _HEADER] and self.hosting != "netlify":
                for source in self._sources(place, path, is_header=True):
                    yield Header(source, Directives(), replaces=True)

    def toml(self, file: str, data: bytes) -> tuple[list[Redirect], list[Header]]:
        """Return the redirects and the headers of `netlify.toml`."""
        values, places = parse_toml(data, file, "Fix that line."), Places(file, data)
        redirects: list[Redirect] = []
        for rule in tables_in(values, "redirects", "from", file):
            place, status = places.of("from", rule["from"]), rule.get("status", 301)
            if isinstance(status, str) and re.fullmatch("[0-9]{3}", status):
                status = int(status)
            if isinstance(status, int) and not (rule.get("conditions") or rule.get("query")):
                target = rule["to"] if isinstance(rule.get("to"), str) else ""
                is_forced = rule.get("force") is True
                redirects += self.redirect(place, rule["from"], target, status, is_forced)
        headers: list[Header] = []
        for rule in tables_in(values, "headers", "for", file):
            place, given = places.of("for", rule["for"]), rule.get("values")
            if isinstance(given, dict):
                for name, value in given.items():
                    texts = value if isinstance(value, list) else [value]
                    if name.lower() == _HEADER:
                        text = ",".join(each for each in texts if isinstance(each, str))
                        headers += self._header(place, rule["for"], text)
        return redirects, headers

    def redirect(
        self, place: str, path: str, target: str, status: int, is_forced: bool
    ) -> Iterator[Redirect]:
        # An unforced 404, as in `/* /404/ 404`, is for addresses that nothing else serves.
        keeps_out = status in REDIRECTS or (is_forced and status >= 400)
        ends = {
            self._spelled(each.removeprefix(self.origin)).rstrip("/") for each in (path, target)
        }
        if self.hosting != "cloudflare" and len(ends) == 1 and status in REDIRECTS:
            keeps_out = False
        keeps_out = keeps_out and (is_forced or bool(self.hosting))
        for source in self._sources(place, path):
            passes_path = status < 400 and (":" in target or not WILDCARD.search(path))
            leads_to = target if status in REDIRECTS else ""
            yield Redirect(source, keeps_out, is_forced, leads_to, passes_path)

    def _header(self, place: str, path: str, value: str) -> Iterator[Header]:
        if any(directives := read_directives(value)):
            for source in self._sources(place, path, is_header=True):
                yield Header(source, directives)

    def _sources(self, place: str, path: str, is_header: bool = False) -> Iterator[Source]:
        """Yield nothing for a rule of another host, or with a query."""
        if full := re.match(r"(https?://[^/]+)(.*)", path):
            if not compile_pattern(_expression(full[1].lower(), "[^./]+")).fullmatch(self.origin):
                return
            path = full[2] or "/"
        if not path.startswith("/") or "?" in path or len(path) > limits.URL_LENGTH:
            return
        path, ending = normalize_pattern(path), ""
        if self.hosting != "cloudflare":
            path = path if is_header else re.sub(r"/\*(?=/)", "/:any", path)
            if "*" in path[:-1] and not is_header:
                return
            # Netlify ignores a trailing slash, and `/news/*` matches `/news` too.
            ending = "(?:/(?P<splat>.*))?" if path.endswith("/*") else "/?"
            path = path.removesuffix("/*").rstrip("/")
        pieces = WILDCARD.split(path)
        pieces[::2] = map(self._spelled, pieces[::2])
        taken = {"splat"} if "splat" in ending else set()
        yield Source(place, _expression("".join(pieces), "[^/]+", taken) + ending, pieces[::2])

    def _spelled(self, path: str) -> str:
        return in_lower_case(path) if self.lower_case else path


def lines_of(file: str, data: bytes) -> Iterator[tuple[str, str]]:
    if b"\0" in data:
        raise InputError(not_utf8(file))
    for number, line in enumerate(data.decode("utf-8-sig", "replace").splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            yield f"{file}, line {number}", line.strip()


def _expression(source: str, placeholder: str, taken: Collection[str] = ()) -> str:
    """A wildcard becomes a named group, unless that name is `taken` or has been used."""
    names, parts = set(taken), []
    for at, piece in enumerate(WILDCARD.split(source)):
        name, value = ("splat", ".*") if piece == "*" else (piece[1:], placeholder)
        if at % 2:
            parts.append(value if name in names else f"(?P<{name}>{value})")
            names.add(name)
        else:
            parts.append(re.escape(piece))
    return "".join(parts)
