"""Normalizes paths, hosts and URLs (RFC 3986, section 6.2.2), and maps paths to file names."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from string import ascii_letters, digits
from typing import NamedTuple
from unicodedata import normalize
from urllib.parse import quote, unquote, unquote_to_bytes, urljoin, urlsplit

from pagedeck_tasks.base.diagnostics import InvalidValue

INDEX_FILES = ("index.html", "index.htm")

_LITERAL = "!$&'()*+,;=:@/?"
_AS_IT_IS = (ascii_letters + digits + "-._~" + _LITERAL.removesuffix("?")).encode()
_NORMALIZED = re.compile(r"(?:/(?![./])[\w\-.~!$&'()*+,;=:@]*+)+", re.ASCII)
_UNSAFE = re.compile(rf"[^\w\-.~{_LITERAL}%]+", re.ASCII)
_ESCAPE = re.compile("%([0-9A-Fa-f]{2})?")
CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
_FULL_URL = re.compile(r"[a-z][a-z0-9+.-]*://|//[^/]*\.[a-z]{2,}(?::\d+)?(?:/|$)", re.IGNORECASE)

# Endings are listed because `/node.js`, `/v1.2` and `/docker.io` only look like files.
_FILE_NAME = re.compile(
    r"\.(?:[xs]?html?|php|aspx?|jsp|cfm|cgi|pdf|txt|md|xml|json|rss|atom|csv|ics|epub|rtf"
    r"|docx?|xlsx?|pptx?|od[tsp]|zip|gz|tgz|png|jpe?g|gif|svg|webp|avif|mp[34]|webm)\Z",
    re.IGNORECASE,
)


def normalize_path(text: str, trailing_slash: str | None = None) -> str:
    """Normalize a path that a person or an export wrote. Doing so again changes nothing."""
    if not _NORMALIZED.fullmatch(text):
        text = _rewrite(text.strip())
    return _with_slash_rule(text, trailing_slash) if trailing_slash else text


def all_normalized(texts: list[str], trailing_slash: str | None) -> bool:
    """Check in bulk that `normalize_path` would change none of these. Return False if unsure."""
    lines = "\n" + "\n".join(texts) + "\n"
    if not lines.isascii() or lines.encode().translate(None, _AS_IT_IS) != b"\n" * (len(texts) + 1):
        return False
    if "//" in lines or "/." in lines or lines.count("\n/") != len(texts):
        return False
    slashed = {"always": len(texts), "never": 0}
    return trailing_slash is None or lines.count("/\n") == slashed[trailing_slash]


def path_of_file(name: str) -> str:
    """Return the URL path of a file name, in which `%`, `?` and `#` are ordinary characters."""
    if _NORMALIZED.fullmatch(name):
        return name
    return quote(os.fsencode(name), safe=_LITERAL.removesuffix("?"))


def file_name_of(path: str) -> str:
    """Return the name on disk that a server looks for when it is asked for a path."""
    return os.fsdecode(unquote_to_bytes(path))


def names_serving(name: str) -> list[str]:
    """Return the HTML files that a server may answer with for a name, the likeliest first."""
    if name.endswith("/") or not name:
        return [*(name + index for index in INDEX_FILES), f"{name[:-1]}.html"]
    return [name, f"{name}.html", *(f"{name}/{index}" for index in INDEX_FILES)]


def stem(path: str) -> str:
    """Return what all spellings of one built page's address share."""
    return path.removesuffix("/index.html").removesuffix(".html").rstrip("/")


def in_lower_case(path: str) -> str:
    """Convert a path to lower case. Percent escapes stay in upper case, their normal form."""
    return re.sub("%[0-9a-f]{2}", lambda escape: escape[0].upper(), path.lower())


def sections_of(paths: Iterable[str], sections: dict[str, str]) -> Iterator[str]:
    """Yield the name of the section with the longest prefix that holds each path, if one does."""
    names = {prefix: name for name, prefix in sections.items()}
    deepest = max((prefix.count("/") for prefix in names), default=0)
    for path in paths:
        folders = path.partition("?")[0].split("/", deepest + 1)[: deepest + 1]
        while folders and (prefix := "/".join(folders)) not in names:
            folders.pop()
        yield names[prefix] if folders else ""


def normalize_pattern(text: str) -> str:
    """Encode a robots.txt pattern like the paths that it is to match."""
    return _encode(text.strip())


def refuse_control_characters(text: str) -> None:
    if CONTROL.search(text):
        raise InvalidValue("holds a control character", "Remove it.")


def _exact_path(text: str) -> str:
    text = "/" + text.removeprefix("/")
    return text if _NORMALIZED.fullmatch(text) else _rewrite(text.strip(), dropped=(".",))


def _rewrite(text: str, dropped: tuple[str, ...] = ("", ".")) -> str:
    if not text:
        raise InvalidValue("is empty", "Give the page's path; the home page is '/'.")
    refuse_control_characters(text)
    if "" in dropped and (url := _FULL_URL.match(text)) and not _FILE_NAME.search(url[0]):
        remedy = "Give only the part after the host, base and locale prefix."
        raise InvalidValue("is a full URL", remedy)
    if "#" in text:
        raise InvalidValue("has a fragment", "Remove it, or write %23 if '#' is part of the name.")
    try:
        path, mark, query = _encode(text).partition("?")
    except UnicodeEncodeError:
        raise InvalidValue("is not valid Unicode", "Export the text again as UTF-8.") from None
    return _resolve_segments(path.removeprefix("/"), dropped) + mark + query


def _encode(text: str) -> str:
    encoded = _UNSAFE.sub(lambda run: f"%{run[0].encode().hex('%').upper()}", text)
    return _ESCAPE.sub(_normalize_escape, encoded) if "%" in text else encoded


def _normalize_escape(match: re.Match[str]) -> str:
    return quote(bytes.fromhex(match[1]), safe="") if match[1] else "%25"


def _resolve_segments(path: str, dropped: tuple[str, ...]) -> str:
    *folders, last = path.split("/")
    if last in (".", ".."):
        folders.append(last)
        last = ""
    kept: list[str] = []
    for folder in folders:
        if folder == "..":
            del kept[-1:]
        elif folder not in dropped:
            kept.append(folder)
    return "/".join(["", *kept, last])


def _with_slash_rule(normalized: str, rule: str) -> str:
    path, mark, query = normalized.partition("?")
    if rule == "never":
        path = path.rstrip("/") or "/"
    elif not path.endswith("/") and not _FILE_NAME.search(path):
        path += "/"
    return path + mark + query


_URL = re.compile(r"(https?://[^/?#]*)([^#]*)", re.IGNORECASE)
_HOST = re.compile(r"(?=.{1,253}\Z)(?:[a-z0-9_](?:[a-z0-9_-]{0,61}[a-z0-9])?(?:\.(?!\Z)|\Z))+")
PLAIN_ORIGIN = r"https?://(?:[a-z0-9](?:-?+[a-z0-9]){0,30}+\.){1,3}+[a-z]{1,60}+"
"""Most origins match this pattern, and any that does is in its normal form."""

_LITERALS = r"[A-Za-z0-9_\-.~!$&'()*+,;=:@/?]*+"
# An escape is in its normal form if it is in upper case and its character is not unreserved.
_NORMAL_ESCAPE = "%(?:[0189A-F][0-9A-F]|2[0-9A-CF]|3[A-F]|[46]0|5[B-E]|7[B-DF])"
# A part of `PLAIN_ORIGIN` that is matched much faster: hosts without a hyphen.
_SIMPLE_ORIGIN = r"https?://(?:[a-z0-9]{1,60}+\.){1,3}+[a-z]{1,60}+"
_ORIGIN = f"(?>{_SIMPLE_ORIGIN}/|{PLAIN_ORIGIN}/)"
_EXACT = re.compile(rf"(?:{_ORIGIN}{_LITERALS}(?:{_NORMAL_ESCAPE}{_LITERALS})*+\n)*+")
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


def normalize_url(url: str) -> str | None:
    """Return a full http(s) URL in its normal form, and None for any other text."""
    return _url_with(url, lambda path: normalize_path("/" + path.lstrip("/")))


def exact_url(url: str) -> str | None:
    """Normalize a URL from a sitemap or a server, where `/a//b` need not be `/a/b`."""
    return _url_with(url, _exact_path)


def split_url(url: str) -> tuple[str, str] | None:
    """Return the normalized origin and path of a full http(s) URL."""
    normal = normalize_url(url)
    return (origin := origin_in(normal), normal.removeprefix(origin)) if normal else None


def _url_with(url: str, normal_path: Callable[[str], str]) -> str | None:
    with suppress(InvalidValue):
        if (match := _URL.match(url)) and (origin := _origin(match[1])):
            return origin + normal_path(match[2])
    return None


def absolute_url(href: str, page: str) -> str | None:
    """Make a link absolute as a browser does. Escapes stay, since a CDN may have signed them."""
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


def resolve(href: str, page: str, form: Callable[[str], str | None] = normalize_url) -> str | None:
    """Return a link's full URL in its normal form."""
    try:
        return form(href) or form(urljoin(page, href))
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
