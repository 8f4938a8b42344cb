"""Netlify and Cloudflare share `_redirects` and `_headers`, and read them a little differently."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from pagedeck_tasks.base.directives import ALWAYS, noindex_from
from pagedeck_tasks.base.faults import Refusal, not_utf8
from pagedeck_tasks.base.paths import normalize_pattern
from pagedeck_tasks.config.toml import parse_toml
from pagedeck_tasks.model.hosting import HostRule
from pagedeck_tasks.sources.hosts.places import Places, tables_in

_HEADER = "x-robots-tag"
_REDIRECTS = (301, 302, 303, 307, 308)
_WILDCARD = re.compile(r"(\*|:[A-Za-z]\w*)", re.ASCII)


class Dialect(NamedTuple):
    hosting: str | None
    """Without one, only what is forced counts, by Netlify's reading."""
    origin: str

    def redirects(self, file: str, data: bytes) -> Iterator[HostRule]:
        for place, line in _lines(file, data):
            source, *rest = re.split(r"\s#", line)[0].split()
            status = re.fullmatch(r"(\d{3})(!?)", rest[1] if rest[1:] else "301")
            # A line with more parts has conditions, on the query or on the visitor.
            if not (status and 1 <= len(rest) <= 2):
                continue
            code, is_forced = int(status[1]), bool(status[2])
            if self.hosting != "cloudflare":
                yield from self._redirect(place, source, rest[0], code, is_forced)
            elif not is_forced and code in (200, *_REDIRECTS) and source.startswith("/"):
                yield from self._redirect(place, source, rest[0], code, True)

    def headers(self, file: str, data: bytes) -> Iterator[HostRule]:
        source = ""
        for place, line in _lines(file, data):
            name, _, value = line.partition(":")
            if line.startswith(("/", "http://", "https://")):
                source = line
            elif name.strip().lower() == _HEADER and noindex_from(value) == ALWAYS:
                yield from self._rule(place, source, keeps_out=True, is_header=True)
            elif line.lower().split() == ["!", _HEADER] and self.hosting != "netlify":
                yield from self._rule(place, source, keeps_out=False, is_header=True)

    def toml(self, file: str, data: bytes) -> tuple[list[HostRule], list[HostRule]]:
        """Return the redirects and the headers of `netlify.toml`."""
        values, places = parse_toml(data, file, "Mend that line."), Places(file, data)
        redirects: list[HostRule] = []
        for rule in tables_in(values, "redirects", "from", file):
            place, status = places.of("from", rule["from"]), str(rule.get("status", 301))
            if status.isdecimal() and not (rule.get("conditions") or rule.get("query")):
                is_forced = rule.get("force") is True
                redirects += self._redirect(
                    place, rule["from"], str(rule.get("to")), int(status), is_forced
                )
        headers: list[HostRule] = []
        for rule in tables_in(values, "headers", "for", file):
            place, given = places.of("for", rule["for"]), rule.get("values")
            for name, value in given.items() if isinstance(given, dict) else ():
                text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
                if name.lower() == _HEADER and noindex_from(text) == ALWAYS:
                    headers += self._rule(place, rule["for"], keeps_out=True, is_header=True)
        return redirects, headers

    def _redirect(
        self, place: str, source: str, target: str, status: int, is_forced: bool
    ) -> Iterator[HostRule]:
        # An unforced 404, as in `/* /404/ 404`, is for addresses that nothing else serves.
        keeps_out = status in _REDIRECTS or (is_forced and status >= 400)
        ends = (each.removeprefix(self.origin).rstrip("/") for each in (source, target))
        if self.hosting != "cloudflare" and len(set(ends)) == 1 and status in _REDIRECTS:
            keeps_out = False
        for rule in self._rule(place, source, keeps_out and (is_forced or bool(self.hosting))):
            yield rule._replace(
                beats_files=is_forced, target=target if status in _REDIRECTS else ""
            )

    def _rule(
        self, place: str, source: str, keeps_out: bool, is_header: bool = False
    ) -> Iterator[HostRule]:
        """Yield nothing for a rule of another host, or with a query."""
        if full := re.match(r"(https?://[^/]+)(.*)", source):
            if not re.fullmatch(_expression(full[1].lower(), "[^./]+"), self.origin):
                return
            source = full[2] or "/"
        if not source.startswith("/") or "?" in source:
            return
        source = normalize_pattern(source)
        if self.hosting != "cloudflare" and not is_header:
            source = re.sub(r"/\*(?=/)", "/:any", source)
        if self.hosting == "cloudflare":
            start, pattern = _WILDCARD.split(source)[0], _expression(source, "[^/]+")
        elif is_header or "*" not in source[:-1]:
            # Netlify ignores a trailing slash, and `/news/*` matches `/news` too.
            body = source.removesuffix("/*").rstrip("/")
            ending = "(?:/(?P<splat>.*))?" if source.endswith("/*") else "/?"
            start = _WILDCARD.split(body)[0]
            pattern = (
                _expression(body, "[^/]+", taken={"splat"} if "splat" in ending else set()) + ending
            )
        else:
            return
        yield HostRule(place, start, pattern, keeps_out)


def _expression(source: str, placeholder: str, taken: Collection[str] = ()) -> str:
    """A wildcard becomes a named group, unless that name is `taken` or has been used."""
    names, parts = set(taken), []
    for at, piece in enumerate(_WILDCARD.split(source)):
        name, value = ("splat", ".*") if piece == "*" else (piece[1:], placeholder)
        if at % 2:
            parts.append(value if name in names else f"(?P<{name}>{value})")
            names.add(name)
        else:
            parts.append(re.escape(piece))
    return "".join(parts)


def _lines(file: str, data: bytes) -> Iterator[tuple[str, str]]:
    if b"\0" in data:
        raise Refusal(not_utf8(file))
    for number, line in enumerate(data.decode("utf-8-sig", "replace").splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            yield f"{file}, line {number}", line.strip()
