"""Origins and host names."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from pagedeck_tasks.config.table import Table

_HOST = re.compile(r"(?=.{1,253}\Z)(?:[a-z0-9_](?:[a-z0-9_-]{0,61}[a-z0-9])?(?:\.(?!\Z)|\Z))+")
_USUAL_PORTS = {"http": 80, "https": 443}


class Origin(NamedTuple):
    scheme: str
    host: str
    port: str
    """With its colon, or empty for the scheme's usual port."""

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}{self.port}"


def spell_host(text: str) -> str | None:
    """A bare host in lower case and punycode, or None if `text` is no host."""
    if not text.isascii():
        import idna

        try:
            text = idna.encode(text, uts46=True).decode()
        except idna.IDNAError:
            return None
    return text.lower() if _HOST.fullmatch(text.lower()) else None


def origin_of(url: str) -> Origin | None:
    """The origin of an http(s) URL that holds no password, else None."""
    try:
        parts = urlsplit(url)
        name, port = parts.hostname or "", parts.port
    except ValueError:
        return None
    host = f"[{name}]" if ":" in name else spell_host(name)
    if parts.scheme not in _USUAL_PORTS or not host or "@" in parts.netloc:
        return None
    usual = port in (None, _USUAL_PORTS[parts.scheme])
    return Origin(parts.scheme, host, "" if usual else f":{port}")


def read_origin(build: Table) -> Origin | None:
    text = build.text("origin")
    if text is None:
        return None
    origin = origin_of(text)
    if origin is None or "?" in text or "#" in text:
        # The value is shown in the report, and a report may end up in a public log.
        build.values["origin"] = re.sub("(?<=//).*@", "***@", text)
        remedy = "Give a scheme, a host and at most a port, as in 'https://example.com'."
        build.refuse("origin", "is not an origin", remedy)
    elif (path := urlsplit(text).path) not in ("", "/"):
        remedy = f'Write origin = "{origin}" and base = "{path.rstrip("/")}".'
        build.refuse("origin", "has a path", remedy)
    return origin
