"""Normalizes hosts, origins and full URLs."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize
from urllib.parse import quote, unquote, urljoin, urlsplit

from pagedeck_tasks.base.diagnostics import InvalidValue
from pagedeck_tasks.base.paths import exact_path, normalize_path, stem

_URL = re.compile(r"(https?://[^/?#]*)([^#]*)", re.IGNORECASE)
_HOST = re.compile(r"(?=.{1,253}\Z)(?:[a-z0-9_](?:[a-z0-9_-]{0,61}[a-z0-9])?(?:\.(?!\Z)|\Z))+")
PLAIN_ORIGIN = r"https?://(?:[a-z0-9](?:-?+[a-z0-9]){0,30}+\.){1,3}+[a-z]{1,60}+"
"""Most origins match this pattern, and any that does is in its normal form."""

_LITERALS = r"[A-Za-z0-9_\-.~!$&'()*+,;=:@/?]*+"
# An escape is in its normal form if it is in upper case and its character is not unreserved.
_ESCAPE = "%(?:[0189A-F][0-9A-F]|2[0-9A-CF]|3[A-F]|[46]0|5[B-E]|7[B-DF])"
# A part of `PLAIN_ORIGIN` that is matched much faster: hosts without a hyphen.
_SIMPLE_ORIGIN = r"https?://(?:[a-z0-9]{1,60}+\.){1,3}+[a-z]{1,60}+"
_ORIGIN = f"(?>{_SIMPLE_ORIGIN}/|{PLAIN_ORIGIN}/)"
_EXACT = re.compile(rf"(?:{_ORIGIN}{_LITERALS}(?:{_ESCAPE}{_LITERALS})*+\n)*+")
_USUAL_PORTS = {"http": 80, "https": 443}


class Origin(NamedTuple):
    scheme: str
    host: str
    port: str
    """The port includes its colon, and is empty if it is the scheme's usual one."""

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}{self.port}"


def normalize_host(text: str) -> str | None:
    """Return a bare host in lower case and punycode, or None if `text` is not a host."""
    if not text.isascii():
        import idna

        try:
            text = idna.encode(text, uts46=True).decode()
        except idna.IDNAError:
            return None
    return text.lower() if _HOST.fullmatch(text.lower()) else None


def origin_of(url: str) -> Origin | None:
    """Return the origin of an http(s) URL that holds no password, else None."""
    try:
        parts = urlsplit(url)
        name, port = parts.hostname or "", parts.port
    except ValueError:
        return None
    host = f"[{name}]" if ":" in name else normalize_host(name)
    if parts.scheme not in _USUAL_PORTS or not host or "@" in parts.netloc:
        return None
    usual = port in (None, _USUAL_PORTS[parts.scheme])
    return Origin(parts.scheme, host, "" if usual else f":{port}")


def split_url(url: str) -> tuple[str, str] | None:
    """Return the normalized origin and path of a full http(s) URL, and None for any other."""
    match = _URL.match(url)
    if not match or not (origin := _origin(match[1])):
        return None
    try:
        return origin, normalize_path("/" + match[2].lstrip("/"))
    except InvalidValue:
        return None


def normalize_url(url: str) -> str | None:
    parts = split_url(url)
    return parts and "".join(parts)


def exact_url(url: str) -> str | None:
    """Normalize a URL from a sitemap or a server. Unlike `normalize_url`, this keeps a `//`."""
    match = _URL.match(url)
    if not match or not (origin := _origin(match[1])):
        return None
    try:
        return origin + exact_path("/" + match[2].removeprefix("/"))
    except InvalidValue:
        return None


def absolute_url(href: str, page: str) -> str | None:
    """Make a link absolute as a browser does.

    Its escapes stay, since a CDN may have signed them.
    """
    href = re.sub("[\t\r\n]", "", href.strip())
    try:
        match = _URL.match(href) or _URL.match(urljoin(page, href))
        if not match or not (origin := _origin(match[1])):
            return None
        rest = quote(re.sub("%(?![0-9A-Fa-f]{2})", "%25", match[2]), safe="%!$&'()*+,;=:@/?")
    except ValueError:
        return None
    url = f"{origin}/{rest.removeprefix('/')}"
    return url if exact_url(url) else None


def are_exact(urls: Sequence[str]) -> bool:
    """Check in bulk that `exact_url` would change none of these. Return False if unsure."""
    lines = "\n".join([*urls, ""])
    return "/." not in lines and lines.count("\n") == len(urls) and bool(_EXACT.fullmatch(lines))


def origin_in(url: str) -> str:
    """Return the origin of a normalized URL."""
    return url[: url.find("/", len("https://"))]


def readable(text: str) -> str:
    """Decode the letters in URLs for people to read. Escapes that are or hide syntax stay."""

    def decoded(escapes: re.Match[str]) -> str:
        letters = unquote(escapes[0])
        return letters if letters.isprintable() and "\ufffd" not in letters else escapes[0]

    return re.sub("(?:%[89A-Fa-f][0-9A-Fa-f])+", decoded, text)


def resolve(href: str, page: str) -> str | None:
    try:
        return normalize_url(href) or normalize_url(urljoin(page, href))
    except ValueError:
        return None


@lru_cache(maxsize=256)
def _origin(text: str) -> str:
    return str(origin_of(text) or "")


def looks_alike(one: str, other: str) -> bool:
    """Check whether two URLs differ only in how letters such as `é` are composed."""
    written = [unquote(stem(url)) for url in (one, other)]
    return written[0] != written[1] and len({normalize("NFC", each) for each in written}) == 1


def bare_host(url: str) -> str:
    """Return the host of a normalized URL or origin, without `www.`."""
    return url.partition("//")[2].partition("/")[0].removeprefix("www.")
