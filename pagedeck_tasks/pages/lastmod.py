"""Dates pages. A page keeps the date from `doit stamp` for as long as its digest is the same."""

from dataclasses import replace
from typing import NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.dates import EARLIEST
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.model import Extras, Omit, Pages

DIGEST_LENGTH = 16

UNKNOWN = "0" * DIGEST_LENGTH
"""The digest of a known page whose content has not been hashed by the current method."""

# Raise this when the text that is taken from a page changes: every date is then kept.
_TEXT_REVISION = 3

DatedDigest = tuple[str, str]
"""A digest and the date on which it was first seen, which is empty if unknown."""

Lines = dict[str, DatedDigest]


class Lastmods(NamedTuple):
    pages: dict[str, Lines] | None = None
    """Pages are by locale and path. This is None until they are first stamped."""
    files: Lines = {}  # noqa: RUF012
    method: str = ""
    config: str = ""
    """The config that the file belongs to, or empty for the default config."""

    def of(self, code: str) -> Lines:
        return (self.pages or {}).get(code, {})


def method_of(config: Config) -> str:
    """Describe how the digests of the pages' content are made."""
    selector = config.sitemap and config.sitemap.content_selector
    methods = ["digest column"] if config.has_rows else []
    if config.reads_html:
        methods.append(f"text {_TEXT_REVISION} of {selector or 'the content'}")
    return ", else ".join(methods)


def with_stamped_dates(
    pages: dict[str, Pages], lastmods: Lastmods, method: str
) -> dict[str, Pages]:
    """Replace the declared dates with the recorded ones."""
    is_comparable = lastmods.method == method
    return {
        code: with_dates(without_date_faults(own), _dates(own, lastmods.of(code), is_comparable))
        for code, own in pages.items()
    }


def with_dates(own: Pages, dates: dict[str, str]) -> Pages:
    """Give the pages these dates, by path, in place of those that they have."""
    extras = {path: Extras(date) for path, date in dates.items() if date >= EARLIEST}
    for path, each in own.extras.items():
        if any(each[1:]):
            extras[path] = each._replace(lastmod=extras[path].lastmod if path in extras else "")
    return replace(own, extras=extras)


def without_date_faults(own: Pages) -> Pages:
    omissions = {p: each for p, each in own.omissions.items() if each.kind is not Omit.MISDATED}
    return replace(own, omissions=omissions)


def unstamped(own: Pages, lastmods: Lastmods, code: str, method: str) -> list[str]:
    """Return the paths of the pages that are new or changed since the last stamp."""
    return sorted(own.digests.keys() - _dates(own, lastmods.of(code), lastmods.method == method))


def _dates(own: Pages, recorded: Lines, is_comparable: bool) -> dict[str, str]:
    """Return the valid dates. After a change of method, each is kept until the next stamp."""
    lines = ((path, recorded[name]) for path, name in line_names(own, recorded).items())
    return {
        path: date
        for path, (digest, date) in lines
        if path in own.digests
        if not is_comparable or digest in (short_digest(own.digests[path]), UNKNOWN)
    }


def line_names(own: Pages, recorded: Lines) -> dict[str, str]:
    """Find each page's line, in any spelling: `/a/`, `/a` and `/a.html` have the same content."""
    names = {path: path or "/" for path in own.paths.values() if (path or "/") in recorded}
    if len(names) < min(len(own.paths), len(recorded)):
        free = {stem(name).lower(): name for name in sorted(recorded.keys() - set(names.values()))}
        for path in sorted(set(own.paths.values()) - names.keys()):
            if stem(path).lower() in free:
                names[path] = free.pop(stem(path).lower())
    return names


def short_digest(digest: str) -> str:
    """A table's digest can be any text, even the page's body, and that must not reach the file."""
    return blake3(digest.encode("utf-8", "surrogatepass")).hexdigest()[:DIGEST_LENGTH]
