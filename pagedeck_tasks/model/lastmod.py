"""A page keeps the date that `doit stamp` gave it for as long as it keeps its digest."""

from dataclasses import replace
from typing import NamedTuple

from blake3 import blake3

from pagedeck_tasks.config.model import Config
from pagedeck_tasks.model.pages import Extras, Omit, Pages

DIGEST_LENGTH = 16

# Raise this when the text that is taken from a page changes: `stamp` then keeps every date.
_TEXT_REVISION = 1

DatedDigest = tuple[str, str]
"""This is a digest and the date on which it was first seen, which is empty if unknown."""


class Lastmods(NamedTuple):
    pages: dict[str, dict[str, DatedDigest]] | None = None
    """Pages are by locale and path. This is None until they are first stamped."""
    files: dict[str, DatedDigest] = {}  # noqa: RUF012
    method: str = ""

    def of(self, code: str) -> dict[str, DatedDigest]:
        return (self.pages or {}).get(code, {})


def method_of(config: Config, from_html: bool) -> str:
    selector = config.sitemap and config.sitemap.content_selector
    return f"text {_TEXT_REVISION} of {selector or 'the content'}" if from_html else "digest column"


def with_stamped_dates(pages: dict[str, Pages], lastmods: Lastmods) -> dict[str, Pages]:
    """Put the recorded dates in the place of the declared ones."""
    dated = {}
    for code, own in pages.items():
        dates = _matching(own, lastmods.of(code))
        extras = {path: Extras(date) for path, date in dates.items() if date}
        omissions = {p: each for p, each in own.omissions.items() if each.kind is not Omit.MISDATED}
        dated[code] = replace(own, extras=extras, omissions=omissions)
    return dated


def unstamped(own: Pages, recorded: dict[str, DatedDigest]) -> list[str]:
    """Return the paths of the pages that are new or changed since the last stamp."""
    return sorted(own.digests.keys() - _matching(own, recorded).keys())


def restamp(pages: dict[str, Pages], old: Lastmods, method: str, now: str) -> Lastmods:
    stamped: dict[str, dict[str, DatedDigest]] = {}
    for code, own in pages.items():
        recorded, lines = old.of(code), stamped.setdefault(code, {})
        for path in own.paths.values():
            line = _recorded(recorded, path)
            if path in own.digests:
                digest = _short(own.digests[path])
                if old.pages is None:
                    line = digest, own.extras.get(path, Extras()).lastmod
                else:
                    is_same = line and (line[0] == digest or old.method != method)
                    line = digest, line[1] if line and is_same else now
            if line:
                lines[path or "/"] = line
    return Lastmods(stamped, old.files, method)


def _matching(own: Pages, recorded: dict[str, DatedDigest]) -> dict[str, str]:
    found = ((path, _recorded(recorded, path), digest) for path, digest in own.digests.items())
    return {path: line[1] for path, line, digest in found if line and line[0] == _short(digest)}


def _recorded(recorded: dict[str, DatedDigest], path: str) -> DatedDigest | None:
    """Find a page's line in either spelling, since `trailingSlash` does not change content."""
    return recorded.get(path) or recorded.get(path[:-1] if path.endswith("/") else f"{path}/")


def _short(digest: str) -> str:
    """A table's digest can be any text, even the page's body, and that must not reach the file."""
    return blake3(digest.encode("utf-8", "surrogatepass")).hexdigest()[:DIGEST_LENGTH]
