"""Dates pages. A page keeps the date from `doit stamp` for as long as its digest is the same."""

from dataclasses import replace
from typing import NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.dates import EARLIEST
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.model import Extras, Pages
from pagedeck_tasks.pages.omissions import Omit

DIGEST_LENGTH = 16

_UNKNOWN = "0" * DIGEST_LENGTH
"""The digest of a known page whose content has not been hashed by the current method."""

# Raise this when the text that is taken from a page changes: every date is then kept.
_TEXT_REVISION = 3

DatedDigest = tuple[str, str]
"""A digest and the date on which it was first seen, which is empty if unknown."""

_Lines = dict[str, DatedDigest]


class Lastmods(NamedTuple):
    pages: dict[str, _Lines] | None = None
    """Pages are by locale and path. This is None until they are first stamped."""
    files: _Lines = {}  # noqa: RUF012
    method: str = ""
    config: str = ""
    """The config that the file belongs to, or empty for the default config."""

    def of(self, code: str) -> _Lines:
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
    dated = {}
    for code, own in pages.items():
        dates = _dates(own, lastmods.of(code), lastmods.method == method)
        extras = {path: Extras(date) for path, date in dates.items() if date >= EARLIEST}
        for path, each in own.extras.items():
            if any(each[1:]):
                extras[path] = each._replace(lastmod=extras[path].lastmod if path in extras else "")
        omissions = {p: each for p, each in own.omissions.items() if each.kind is not Omit.MISDATED}
        dated[code] = replace(own, extras=extras, omissions=omissions)
    return dated


def unstamped(own: Pages, lastmods: Lastmods, code: str, method: str) -> list[str]:
    """Return the paths of the pages that are new or changed since the last stamp."""
    return sorted(own.digests.keys() - _dates(own, lastmods.of(code), lastmods.method == method))


class Restamping:
    """Computes the pages' new lines. The current time is used only if a page has changed."""

    def __init__(self, pages: dict[str, Pages], old: Lastmods, method: str, now: str) -> None:
        self.lines: dict[str, _Lines] = {}
        self.new: dict[str, list[str]] = {}
        """The pages that had no line, so their declared date is used."""
        self.missing = {code: dict(lines) for code, lines in (old.pages or {}).items()}
        """The lines of pages that are gone, perhaps only temporarily."""
        self._is_comparable = old.method == method
        for code, own in pages.items():
            self._update_known(code, own, now)
        self._renamed = self._missing_by_content()
        for code, own in pages.items():
            # Under another method, a page may have been there all along without a digest.
            self._add_new(code, own, now if old.of(code) and self._is_comparable else "")
        if not self._is_comparable:
            for lines in self.missing.values():
                lines.update({path: (_UNKNOWN, date) for path, (_, date) in lines.items()})

    def _update_known(self, code: str, own: Pages, now: str) -> None:
        recorded = self.missing.setdefault(code, {})
        names = _line_names(own, recorded)
        lines = self.lines[code] = {}
        for path, name in names.items():
            was, date = recorded.pop(name)
            was = was if self._is_comparable else _UNKNOWN
            digest = _short(own.digests[path]) if path in own.digests else was
            lines[path or "/"] = digest, date if was in (digest, _UNKNOWN) else now
        new = (path for path in own.paths.values() if path not in names)
        self.new[code] = [p for p in new if p in own.digests or p not in own.omissions]

    def _add_new(self, code: str, own: Pages, now: str) -> None:
        for path in self.new[code]:
            digest = _short(own.digests[path]) if path in own.digests else _UNKNOWN
            date = self._date_before_renaming(path, digest)
            if date is None:
                is_misdated = path in own.omissions and own.omissions[path].kind is Omit.MISDATED
                date = own.extras.get(path, Extras()).lastmod or ("" if is_misdated else now)
            self.lines[code][path or "/"] = digest, date

    def _missing_by_content(self) -> dict[tuple[str, str], tuple[str, str]]:
        """A new locale code or prefix gives a page another table, or another first folder."""
        missing = [
            (c, p, line[0]) for c, lines in self.missing.items() for p, line in lines.items()
        ]
        inner = {(digest, _without_first_folder(path)): (c, path) for c, path, digest in missing}
        return inner | {(digest, stem(path)): (c, path) for c, path, digest in missing}

    def _date_before_renaming(self, path: str, digest: str) -> str | None:
        if self._renamed:
            for name in (stem(path), _without_first_folder(path)):
                code, was = self._renamed.get((digest, name), ("", ""))
                is_related = stem(path) == name or stem(was) == name
                if digest != _UNKNOWN and is_related and was in self.missing.get(code, ()):
                    return self.missing[code].pop(was)[1]
        return None


def _dates(own: Pages, recorded: _Lines, is_comparable: bool) -> dict[str, str]:
    """Return the valid dates. After a change of method, each is kept until the next stamp."""
    lines = ((path, recorded[name]) for path, name in _line_names(own, recorded).items())
    return {
        path: date
        for path, (digest, date) in lines
        if path in own.digests
        if not is_comparable or digest in (_short(own.digests[path]), _UNKNOWN)
    }


def _line_names(own: Pages, recorded: _Lines) -> dict[str, str]:
    """Find each page's line, in any spelling: `/a/`, `/a` and `/a.html` have the same content."""
    names = {path: path or "/" for path in own.paths.values() if (path or "/") in recorded}
    if len(names) < min(len(own.paths), len(recorded)):
        free = {stem(name).lower(): name for name in sorted(recorded.keys() - set(names.values()))}
        for path in sorted(set(own.paths.values()) - names.keys()):
            if stem(path).lower() in free:
                names[path] = free.pop(stem(path).lower())
    return names


def _without_first_folder(path: str) -> str:
    return "".join(stem(path)[1:].partition("/")[1:])


def _short(digest: str) -> str:
    """A table's digest can be any text, even the page's body, and that must not reach the file."""
    return blake3(digest.encode("utf-8", "surrogatepass")).hexdigest()[:DIGEST_LENGTH]
