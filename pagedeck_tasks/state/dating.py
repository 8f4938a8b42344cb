"""Dates pages: a page keeps its date for as long as the digest of its content is the same."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.dates import EARLIEST
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.model import Extras, Omit, Pages

DIGEST_LENGTH = 16
# Raise this when the text that is taken from a page changes: every date is then kept.
_TEXT_REVISION = 3
_MANY_PAGES = 20
_NO_EXTRAS = Extras()


class Dated(NamedTuple):
    """What a store remembers of one page."""

    digest: str
    """Empty if it is not known, or was made by another method."""
    date: str
    is_held: bool = False
    """Whether it kept its date at a change of template, and has not been edited since."""
    change: int = 0
    """The number of the latest change that included the page, or 0."""


Lines = dict[str, Dated]
"""A locale's pages, by path."""


class Earlier(NamedTuple):
    """What the last state has for the pages that are to be dated, whichever store it is from."""

    lines: Mapping[str, Lines]
    """A page that has moved is here under its new path."""
    complete: Collection[str]
    """In these locales every earlier page has a line, so one without is surely new."""
    moved: Mapping[str, str] = {}
    """The old URL of each page that has moved, by its new one."""
    first: Mapping[str, str] = {}
    """An older sitemap's dates by their URLs' stems, for pages without a better one."""


class Dating:
    """Computes the pages' new lines. The present time is used only if a page has changed."""

    def __init__(
        self,
        config: Config,
        pages: dict[str, Pages],
        earlier: Earlier,
        now: str,
        numbers: Mapping[str, int],
        redate: bool,
    ) -> None:
        """Each locale's new and edited pages get its number of a change.

        `redate` moves dates even after a change of template. If no page has changed, it dates
        those that an earlier run held.
        """
        self._config, self._pages, self._earlier = config, pages, earlier
        self._now, self._numbers = now, numbers
        self.lines: dict[str, Lines] = {}
        edited = {code: self._compare(code, own) for code, own in pages.items()}
        self.held = 0 if redate else self._hold_template_change(edited)
        """The number of built pages that keep their dates, since most changed at once."""
        if redate and not any(edited.values()):
            edited = {c: [p for p in own if own[p].is_held] for c, own in self.lines.items()}
        for code, paths in edited.items():
            for path in paths:
                self.lines[code][path] = Dated(self.lines[code][path][0], now, False, numbers[code])
        for code, own in pages.items():
            self._follow_source(code, own)

    def _compare(self, code: str, own: Pages) -> list[str]:
        """Give each page a line, and return those whose content has changed."""
        earlier, lines, edited = self._earlier.lines.get(code, {}), {}, []
        digests = dict(zip(own.digests, map(short_digest, own.digests.values()), strict=True))
        for path in own.paths.values():
            old, digest = earlier.get(path), digests.get(path, "")
            if old is None:
                if digest or path not in own.omissions:
                    date = self._first_date(code, own, path)
                    lines[path] = Dated(digest, date, False, self._numbers[code])
            elif digest == old.digest or not digest:
                lines[path] = old
            else:
                lines[path] = old._replace(digest=digest)
                edited += [path] if old.digest else []
        self.lines[code] = lines
        return edited

    def _first_date(self, code: str, own: Pages, path: str) -> str:
        if date := own.extras.get(path, _NO_EXTRAS).lastmod or self._older_date(code, path):
            return date
        is_misdated = path in own.omissions and own.omissions[path].kind is Omit.MISDATED
        return self._now if code in self._earlier.complete and not is_misdated else ""

    def _older_date(self, code: str, path: str) -> str:
        first = self._earlier.first
        return first.get(stem(self._config.locales[code].url(path)), "") if first else ""

    def _hold_template_change(self, edited: dict[str, list[str]]) -> int:
        """Take the built pages out of `edited`, if most of them have changed."""
        if not self._config.reads_html:
            return 0
        built = {code: own.digests.keys() - own.row_digests for code, own in self._pages.items()}
        known = [(c, p) for c, own in self._earlier.lines.items() for p in own if own[p].digest]
        held = [(code, path) for code in edited for path in edited[code] if path in built[code]]
        if len(held) < _MANY_PAGES or len(held) * 2 <= sum(p in built.get(c, ()) for c, p in known):
            return 0
        for code, path in held:
            self.lines[code][path] = self.lines[code][path]._replace(is_held=True)
        edited.update({c: [p for p in paths if p not in built[c]] for c, paths in edited.items()})
        return len(held)

    def _follow_source(self, code: str, own: Pages) -> None:
        """A declared date is the page's date, and a fallback copy has that of its original."""
        lines, earlier = self.lines[code], self._earlier.lines.get(code, {})
        for path in [p for p in lines if not lines[p].date] if self._earlier.first else ():
            lines[path] = lines[path]._replace(date=self._older_date(code, path))
        if self._config.lastmod == "declared":
            for path, line in lines.items():
                if (date := own.extras.get(path, _NO_EXTRAS).lastmod) != line.date:
                    is_redated = date and path in earlier and earlier[path].date not in ("", date)
                    change = self._numbers[code] if is_redated else line.change
                    lines[path] = line._replace(date=date, change=change)
        elif self._config.lastmod:
            for path, other in own.fallback_from.items():
                original = self._pages[other].paths.get(own.keys.get(path, "!"))
                if original is not None and path in own.digests:
                    lines[path] = lines[path]._replace(date=self.lines[other][original].date)


def template_remark(held: int) -> str:
    return (
        f"The text of {held:,} built pages changed at once, which looks like a change of template, "
        "so their dates stay. If they were all edited, run this again with `redate=yes`."
    )


def method_of(config: Config) -> str:
    """Describe how the digests of the pages' content are made."""
    methods = ["digest column"] if config.has_rows else []
    if config.reads_html:
        selector = config.sitemap.content_selector
        methods.append(f"text {_TEXT_REVISION} of {selector or 'the content'}")
    return ", else ".join(methods)


def short_digest(digest: str) -> str:
    """A table's digest can be any text, even the page's body, and that must not be published."""
    return blake3(digest.encode("utf-8", "surrogatepass")).hexdigest(DIGEST_LENGTH // 2)


def with_dates(own: Pages, dates: Mapping[str, str]) -> Pages:
    """Give the pages these dates, by path, in place of those that they have."""
    extras = dict(own.extras)
    for path in own.paths.values():
        was, date = extras.get(path, _NO_EXTRAS), dates.get(path, "")
        if (date := date if date >= EARLIEST else "") != was[0]:
            # This skips the Python code in a named tuple's constructor.
            extras[path] = tuple.__new__(Extras, (date, *was[1:]))
    return replace(own, extras=extras)
